//! Measures the line coverage of one case. It is a task of its own, so a crash here changes no verdict.

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Ending, Loaded, halted};
use super::{Case, CaseResult};
use crate::emitter::Diagnostic;
use crate::harness::{Halt, Harness};
use crate::line_coverage::LineMeter;

/// What a worker does about a case's lines.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum LineWork {
    /// Renders it.
    Measure,
    /// Only finds its lines, since it cannot be rendered.
    List,
}

/// Its result has the lines, or else the reason that there are none.
pub(super) fn attempt(work: LineWork, harness: &mut Harness, case: &Case, loaded: Loaded) -> Attempt {
    let found = loaded.scene.map_err(Halt::Refused).and_then(|scene| match work {
        LineWork::Measure => LineMeter::default().measure(harness, &scene),
        LineWork::List => Ok(LineMeter::default().list(harness.compiler(), &scene)),
    });
    let (result, ending) = match found {
        Ok(found) => {
            let unjudged = CaseResult::skipped(&case.name, Diagnostic::new("only its lines were measured"));
            (CaseResult { line_coverage: Some(found), ..unjudged }, Ending::Finished)
        }
        Err(halt) => halted(&case.name, halt),
    };
    Attempt { result, ending }
}
