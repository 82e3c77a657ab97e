//! Reads the reflection's JSON form. It is written in `target`, which adds each target's slots.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Reflection;
use crate::source::{Diagnostic, SourceFile};

impl Reflection {
    /// Reads the JSON form, refusing any version but [`Reflection::VERSION`].
    pub fn from_json(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        read_versioned(file, "a reflection", Self::VERSION, "json")
    }
}

/// Reads JSON whose `version` is `current`. `emit` is the kind of output that writes it.
pub(crate) fn read_versioned<T: DeserializeOwned>(
    file: &Arc<SourceFile>,
    noun: &str,
    current: u32,
    emit: &str,
) -> Result<T, Diagnostic> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `version`")]
    struct Header {
        version: u64,
    }
    let Header { version } = read_json(file, noun)?;
    if version != u64::from(current) {
        let message = format!("it has version {version}, and this release reads {current}");
        return Err(Diagnostic::in_file(file.path(), message)
            .help(format!("write it again with `shaderproof compile --emit {emit}`")));
    }
    read_json(file, noun)
}

/// Reads JSON that is `noun`. An error has its line.
#[doc(hidden)]
pub fn read_json<T: DeserializeOwned>(file: &Arc<SourceFile>, noun: &str) -> Result<T, Diagnostic> {
    serde_json::from_str(file.text()).map_err(|error| {
        let at = file.line(error.line()).range().start + error.column().saturating_sub(1);
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        file.span(at..at + 1).error(format!("this is not {noun}: {message}"))
    })
}
