//! The result file: a [`RunResult`] as JSON.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::RESULTS_FILE;
use crate::emitter::Diagnostic;
use crate::files;
use crate::runner::{RunResult, Standing};

/// The failed cases, in order of name, that keep their binding tables and GLSL.
const MAX_DETAILED_CASES: usize = 500;

/// Drops what would make the results of a large run large.
pub(crate) fn trim(run: &mut RunResult) {
    let mut detailed = 0;
    for case in &mut run.cases {
        detailed += usize::from(case.standing() == Standing::Failed);
        case.inputs = Vec::new();
        case.fingerprint = None;
        if case.standing() != Standing::Failed || detailed > MAX_DETAILED_CASES {
            case.programs = Vec::new();
        }
    }
}

/// The bytes of the result file at `path`.
pub(super) fn render(run: &RunResult, path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let out = files::absolute(&run.out);
    let file = files::absolute(path);
    let from_file = file.parent().and_then(|folder| out.strip_prefix(folder).ok());
    let stored =
        RunResult { out: from_file.map_or_else(|| out.clone(), |rest| Path::new(".").join(rest)), ..run.clone() };
    let mut bytes = serde_json::to_vec(&stored).map_err(|error| Diagnostic::in_file(path, error.to_string()))?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Reads a result file, or the one in an output folder.
pub(crate) fn read(path: &Path) -> Result<RunResult, Diagnostic> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `version`")]
    struct Header {
        version: u32,
    }
    let in_folder = path.is_dir().then(|| path.join(RESULTS_FILE));
    // The user may name a pipe, but one that merely lies in a folder could block for ever.
    if let Some(path) = in_folder.as_deref().filter(|path| path.exists() && !path.is_file()) {
        return Err(Diagnostic::in_file(path, "cannot read it: it is not a regular file"));
    }
    let path = in_folder.as_deref().unwrap_or(path);
    let bytes = fs::read(path).map_err(|error| files::cannot_read(path, &error))?;
    let malformed = |error| Diagnostic::in_file(path, format!("this is not a result file: {error}"));
    let Header { version } = serde_json::from_slice(&bytes).map_err(malformed)?;
    if version != RunResult::VERSION {
        let message = format!("the results have version {version}, and this release reads {}", RunResult::VERSION);
        return Err(Diagnostic::in_file(path, message));
    }
    let run: RunResult = serde_json::from_slice(&bytes).map_err(malformed)?;
    Ok(RunResult { out: files::shortened(&path.with_file_name(&run.out)), ..run })
}
