//! Tells which of the files in a folder are shaders, which are only included, and which are neither.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::name::{FileName, Form, is_foreign_shader};
use super::opened::{Opened, read_text};
use super::outline::Outline;
use super::shadertoy;
use crate::Options;
use crate::reflection::Stage;

/// The extensions of files that are there only to be included.
const HEADERS: [&str; 7] = ["h", "inc", "glsli", "glslh", "hlsli", "fxh", "slangh"];

/// The files that a search of folders found, less those that have nothing to do with shaders and
/// those that a shader includes.
#[derive(Debug, Default)]
pub struct Sifted {
    /// Those to form programs of.
    pub shaders: Vec<PathBuf>,
    /// Those that are named as shaders, but have no entry point or are in a language that is not read.
    pub passed_over: Vec<PathBuf>,
}

impl Sifted {
    /// Whether a file is of any concern to [`Sifted::new`].
    pub fn concerns(path: &Path) -> bool {
        FileName::of(path).is_some() || is_foreign_shader(path) || is_header(path)
    }

    /// Opens files only if some name leaves a doubt.
    pub fn new(found: &[PathBuf], options: &Options) -> Self {
        let mut sifted = Self::default();
        let mut included = None;
        for path in found {
            let Some(name) = FileName::of(path) else {
                sifted.passed_over.extend(is_foreign_shader(path).then(|| path.clone()));
                continue;
            };
            // Other tools keep models in `.mesh` files.
            let is_model = || read_text(path, options).is_ok_and(|file| file.text().contains('\0'));
            let is_shader = if name.form == Form::Text(None) && name.stage == Some(Stage::Mesh) {
                !is_model()
            } else if name.is_shader() {
                true
            } else if included.get_or_insert_with(|| Included::by(found, options)).has(path) {
                continue;
            } else {
                Opened::read(path, options).ok().is_none_or(|file| file.has_entry_point())
            };
            if is_shader { &mut sifted.shaders } else { &mut sifted.passed_over }.push(path.clone());
        }
        sifted
    }
}

fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| HEADERS.iter().any(|header| extension.eq_ignore_ascii_case(header)))
}

/// The real paths of the files that some others include.
struct Included(HashSet<PathBuf>);

impl Included {
    fn by(files: &[PathBuf], options: &Options) -> Self {
        let mut paths: Vec<PathBuf> = options.reading.files().map(Path::to_owned).collect();
        for path in files.iter().filter(|path| FileName::of_any(path).form != Form::Binary) {
            let Ok(file) = read_text(path, options) else { continue };
            if !["include", "import", "mainImage"].iter().any(|word| file.text().contains(word)) {
                continue;
            }
            let outline = Outline::of(&file.whole());
            if shadertoy::is_tab(&outline) {
                paths.push(path.with_file_name(shadertoy::COMMON));
            }
            paths.extend(outline.includes.iter().filter_map(|name| find(name, path, options)));
        }
        Self(paths.iter().filter_map(|path| path.canonicalize().ok()).collect())
    }

    fn has(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.0.contains(&real))
    }
}

/// Looks where the compiler will. It also looks above the includer, in case an include folder has not been given yet.
fn find(name: &str, includer: &Path, options: &Options) -> Option<PathBuf> {
    let name: PathBuf = Path::new(name).components().filter(|part| *part != Component::RootDir).collect();
    let mut above = includer.ancestors().skip(1);
    let folders = above.next().into_iter().chain(options.include_dirs.iter().map(PathBuf::as_path)).chain(above);
    folders.map(|folder| folder.join(&name)).find(|path| path.is_file())
}
