//! Judges one capture against another.

use std::path::Path;

use crate::capture::Recording;
use crate::emitter::source::Confinement;
use crate::files;
use crate::judge::judge_recording;
use crate::runner::CaseResult;

pub(crate) fn compare_captures(golden: &Path, actual: &Path, confinement: &Confinement) -> CaseResult {
    let name = files::slashed(actual.file_name().unwrap_or_default().as_ref());
    let judged = Recording::open(golden, confinement)
        .and_then(|golden| judge_recording(&golden, &Recording::open(actual, confinement)?));
    let result = judged
        .map_or_else(|problem| CaseResult::failed(&name, [problem]), |evidence| CaseResult::passed(&name, evidence));
    CaseResult { checks: 1, ..result }
}
