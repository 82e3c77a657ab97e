//! Finds the programs among the files and folders given to `compile`, and names their outputs.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::cli::{Exit, Stop};
use crate::emitter::reflection::Stage;
use crate::emitter::{ProgramSource, Reflection};

/// The files of one program, or one `.shader` file.
pub(super) struct Unit {
    pub files: Vec<PathBuf>,
    /// Its stem, after its folders below the one that was given; with `/`.
    pub name: String,
    /// Whether another unit has the same name, as `blur.comp` has beside `blur.frag`.
    shares_name: bool,
}

/// What the outputs of one compiled program start with.
pub(super) struct Name {
    /// Before the extension of a stage.
    pub stem: String,
    /// For an output that covers the whole program.
    pub program: String,
}

impl Unit {
    pub fn name_for(&self, reflection: &Reflection, source: &ProgramSource) -> Name {
        let mut stem = self.name.clone();
        if let ProgramSource::Shader { program, variant, .. } = source {
            // The `.shader` grammar makes both of them identifiers.
            stem.extend(program.iter().chain(variant).map(|part| format!(".{part}")));
        }
        let is_compute = reflection.stage(Stage::Compute).is_some();
        Name { program: if is_compute && self.shares_name { format!("{stem}.comp") } else { stem.clone() }, stem }
    }
}

/// A folder gives its sources, but not its `.spv` files, nor what is hidden or under `output`.
pub(super) fn find(paths: &[PathBuf], output: Option<&Path>) -> Result<Vec<Unit>, Stop> {
    let output = output.and_then(|folder| folder.canonicalize().ok());
    let mut folder_of: HashMap<PathBuf, String> = HashMap::new();
    for given in paths {
        let metadata = given
            .metadata()
            .map_err(|error| Exit::Usage.because(format!("cannot read {}: {error}", given.display())))?;
        if !metadata.is_dir() {
            folder_of.entry(plain(given)).or_default();
            continue;
        }
        let wanted = |entry: &walkdir::DirEntry| {
            let is_output = || entry.file_type().is_dir() && entry.path().canonicalize().ok() == output;
            entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_output())
        };
        for entry in WalkDir::new(given).follow_links(true).into_iter().filter_entry(wanted) {
            let entry = entry.map_err(|error| Exit::Failed.because(error))?;
            let is_binary = entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"));
            if !entry.file_type().is_dir() && !is_binary && ProgramSource::is_shader_file(entry.path()) {
                let below = entry.path().parent().and_then(|folder| folder.strip_prefix(given).ok());
                let folders = below.into_iter().flatten().map(|name| format!("{}/", name.to_string_lossy()));
                folder_of.insert(plain(entry.path()), folders.collect());
            }
        }
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut units = Vec::new();
    for files in ProgramSource::group_files(folder_of.keys().cloned()) {
        let name = format!("{}{}", folder_of[&files[0]], ProgramSource::stem(&files[0]).unwrap_or_default());
        *counts.entry(name.clone()).or_default() += 1;
        units.push(Unit { files, name, shares_name: false });
    }
    units.iter_mut().for_each(|unit| unit.shares_name = counts[&unit.name] > 1);
    Ok(units)
}

/// `./a.vert` and `a.vert` are one file.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|component| *component != Component::CurDir).collect()
}
