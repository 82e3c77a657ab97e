//! The keys that say how shader files are read. Scenes and `shaderproof.toml` share them.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Document;
use super::values::{At, Either, OneOrMore, OrTable};
use crate::emitter::source::{SourceFile, Span};
use crate::emitter::{Diagnostic, EntryPoint, Options};

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct ReadingKeys {
    /// The language of files whose names give none: "glsl", "hlsl", "slang" or "wgsl".
    language: Option<At<String>>,
    /// The stage of each file whose name gives none, or the stages to take from a file with several.
    stage: Option<At<OneOrMore<String>>>,
    /// The entry point's name, or a table with a name for each stage.
    entry: Option<At<OrTable<String, BTreeMap<String, String>>>>,
    /// For each stage, a macro that is defined in it alone.
    stage_defines: Option<At<BTreeMap<String, String>>>,
    /// A file that goes before each source, after its `#version`.
    prelude: Option<At<OrTable<String, InlineText>>>,
    /// A file that goes after each source.
    epilogue: Option<At<OrTable<String, InlineText>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InlineText {
    /// The code itself, in place of a file.
    text: At<String>,
}

impl ReadingKeys {
    /// Puts the keys, which were written in `file`, over `options`.
    pub fn apply(&self, file: &Document, options: &mut Options) -> Result<(), Diagnostic> {
        if let Some(key) = &self.prelude {
            options.reading.prelude = Some(code(file, key, options)?);
        }
        if let Some(key) = &self.epilogue {
            options.reading.epilogue = Some(code(file, key, options)?);
        }
        let reading = &mut options.reading;
        if let Some(key) = &self.language {
            reading.language = Some(parsed(file, key, key)?);
        }
        if let Some(key) = &self.stage {
            reading.stages = key.as_slice().iter().map(|name| parsed(file, key, name)).collect::<Result<_, _>>()?;
        }
        if let Some(key) = &self.entry {
            reading.entry_points = match &**key {
                Either::Short(name) => vec![EntryPoint { stage: None, name: name.clone() }],
                Either::Long(names) => (names.iter())
                    .map(|(stage, name)| Ok(EntryPoint { stage: Some(parsed(file, key, stage)?), name: name.clone() }))
                    .collect::<Result<_, Diagnostic>>()?,
            };
        }
        if let Some(key) = &self.stage_defines {
            for (stage, name) in key.iter() {
                reading.stage_defines.insert(parsed(file, key, stage)?, name.clone());
            }
        }
        Ok(())
    }
}

fn parsed<K, T: FromStr<Err = String>>(file: &Document, key: &At<K>, word: &str) -> Result<T, Diagnostic> {
    word.parse().map_err(|message: String| file.span(key.range()).error(message))
}

fn code(file: &Document, key: &At<OrTable<String, InlineText>>, options: &Options) -> Result<Span, Diagnostic> {
    match &**key {
        Either::Short(name) => {
            let at = file.span(key.range());
            let path = super::path_named(&at, name, options.confinement.as_ref())?;
            Ok(SourceFile::read(&path).map_err(|error| error.note(&at, "it is named here"))?.whole())
        }
        Either::Long(InlineText { text }) => {
            // Without escapes the text stands in the file as it is, and messages can point there.
            let written = file.span(text.range());
            let start = written.text().find(text.as_str()).map(|at| written.range().start + at);
            let apart = || SourceFile::new(format!("<text at {written:?}>"), text).whole();
            Ok(start.map_or_else(apart, |start| written.file().span(start..start + text.len())))
        }
    }
}
