//! Ties each module of a capture to the project's file of the same content.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use shaderproof_layer::format::{Blob, DESCRIPTION_FILE, module_words};

use super::Recording;
use crate::emitter::Diagnostic;
use crate::emitter::source::{Confinement, read_bytes};
use crate::emitter::spirv::bytes_from_words;
use crate::files;

/// Rewrites the description of the capture at `folder`, and warns of each module that no file below `searched` holds.
pub(crate) fn tie_shaders(folder: &Path, searched: &[PathBuf]) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut modules = HashMap::new();
    for entry in searched.iter().flat_map(|root| walkdir::WalkDir::new(root).sort_by_file_name()) {
        let path = entry.map_err(|error| Diagnostic::new(format!("cannot search for shaders: {error}")))?.into_path();
        if is_spirv(&path) {
            let bytes = read_bytes(&path).map_err(|error| files::cannot_read(&path, &error))?;
            modules.entry(Blob::of(&bytes_from_words(&module_words(&bytes)))).or_insert(path);
        }
    }
    let mut description = Recording::open(folder, &Confinement::new([folder]))?.description;
    let path = folder.join(DESCRIPTION_FILE);
    let mut warnings = Vec::new();
    for (index, shader) in description.shaders.iter_mut().enumerate() {
        shader.file = modules.get(&shader.code).map(|file| relative(&files::absolute(folder), &files::absolute(file)));
        if shader.file.is_none() {
            let stages = description.programs.iter().flat_map(|program| &program.stages);
            let stage =
                stages.filter(|stage| stage.shader == index).map(|stage| stage.stage.to_string().to_lowercase()).next();
            let name = if shader.name.is_empty() { String::new() } else { format!(", `{}`,", shader.name) };
            let message = format!(
                "no file holds the {} shader {index}{name} so the capture draws with its own copy",
                stage.unwrap_or_default()
            );
            warnings.push(
                Diagnostic::new(message)
                    .help(format!("to name its source, give it a \"file\" in {DESCRIPTION_FILE}"))
                    .warning(),
            );
        }
    }
    files::write(&path, description.to_json().as_bytes())?;
    Ok(warnings)
}

/// By its first word, since projects give such files any name.
fn is_spirv(path: &Path) -> bool {
    let mut word = [0; 4];
    let is_read = path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut word)).is_ok();
    is_read && u32::from_le_bytes(word) == rspirv::spirv::MAGIC_NUMBER
}

/// The way from one absolute folder to an absolute path.
fn relative(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(own, other)| own == other).count();
    let upward = from.components().skip(shared).map(|_| std::path::Component::ParentDir);
    files::slashed(&upward.chain(to.components().skip(shared)).collect::<PathBuf>())
}
