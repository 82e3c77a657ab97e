//! Says which of the shader files given to `audit` or `init` belong together.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::emitter::ProgramSource;
use crate::emitter::reflection::Stage;

/// The files of each program: those with one stem, or all of them if they make one pipeline.
pub(super) fn group(files: impl IntoIterator<Item = PathBuf>) -> Vec<Vec<PathBuf>> {
    let groups = ProgramSource::group_files(files);
    if groups.len() > 1 && are_one_program(&groups) { vec![groups.concat()] } else { groups }
}

/// Whether lone files, such as `vert.spv` and `frag.spv`, are the different stages of one pipeline.
fn are_one_program(groups: &[Vec<PathBuf>]) -> bool {
    let mut seen = BTreeSet::from([Stage::Compute]);
    groups.iter().all(|files| match ProgramSource::from_files(files) {
        Ok(ProgramSource::Stages { stages, .. }) => stages.iter().all(|source| seen.insert(source.stage)),
        _ => false,
    }) && seen.contains(&Stage::Vertex)
}
