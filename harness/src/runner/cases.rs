//! A case, which is a file and its parameters, and the cases that a file makes.

use std::collections::HashSet;
#[cfg(feature = "cli")]
use std::path::Path;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::files;
use crate::formats::{self, Parameters};
use crate::project::{Flags, Project};
#[cfg(feature = "cli")]
use crate::readable;

/// Past this, the name of a combination's golden folder ends in a hash.
const MAX_FOLDER_BYTES: usize = 100;

/// One test: a scene or script file, and which of its cases is meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    /// Its path from the project root, or else from the folder given, with `/`; then its parameters.
    pub name: String,
    /// The file.
    pub path: PathBuf,
    pub parameters: Parameters,
    /// Its project. For a case outside any, the one that its first golden will start.
    pub project: Project,
    /// The folder of its goldens. A script has none.
    pub goldens: Option<PathBuf>,
    /// The folders that it may read, besides the include folders of the command line.
    pub readable: Vec<PathBuf>,
    /// Whether `exec` runs it. Its `path` is then its golden folder.
    pub is_program: bool,
}

impl Case {
    /// Such a scene has no file, and goes by its golden folder.
    pub(crate) fn is_built_in_code(&self) -> bool {
        !self.is_program && self.goldens.as_ref() == Some(&self.path)
    }

    /// The frames of a program, in the project of the current folder.
    #[cfg(feature = "cli")]
    pub(crate) fn of_program(name: &str) -> Self {
        let here = files::absolute(Path::new(""));
        let root = readable::project_root(&here).or_else(|| readable::future_project_root(&here));
        let root = root.unwrap_or(here);
        let goldens = root.join(readable::GOLDENS_FOLDER).join(name);
        Self {
            name: name.into(),
            path: files::shortened(&goldens),
            parameters: Parameters::default(),
            goldens: Some(goldens),
            readable: readable::opened_by(&root),
            project: Project { root },
            is_program: true,
        }
    }

    /// The capture `scenes/NAME.capture` of that project, which need not exist.
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub(crate) fn of_capture(name: &str) -> Self {
        let folder = format!("{name}.{}", formats::CAPTURE_EXTENSION);
        let case = Self::of_program(&folder);
        let name = format!("{}/{folder}", readable::SCENES_FOLDER);
        Self { path: case.project.root.join(&name), name, is_program: false, ..case }
    }

    /// The name that its pictures are saved under. A scene's first golden makes a project and so may
    /// rename it, but this stays.
    pub(crate) fn saved_name(&self) -> String {
        let whole = self.goldens.as_ref().filter(|_| !self.is_program).map(|_| files::absolute(&self.argument()));
        let from_root = whole.and_then(|whole| whole.strip_prefix(&self.project.root).ok().map(files::slashed));
        from_root.filter(|path| path.ends_with(&self.name)).unwrap_or_else(|| self.name.clone())
    }

    /// What names it, and no other case of its file, on a command line.
    pub(crate) fn argument(&self) -> PathBuf {
        let mut argument = self.path.clone();
        argument.as_mut_os_string().push(self.parameters.to_string());
        argument
    }

    fn with(&self, parameters: Parameters) -> Self {
        if parameters.is_empty() {
            return self.clone();
        }
        let mut folder = files::safe_name(&parameters.settings().collect::<Vec<_>>().join(","));
        if folder.len() > MAX_FOLDER_BYTES {
            let hash = blake3::hash(folder.as_bytes()).to_hex();
            folder = folder.char_indices().take_while(|(at, _)| *at < MAX_FOLDER_BYTES).map(|(_, c)| c).collect();
            folder += &format!(",hash={}", &hash[..12]);
        }
        let goldens = self.goldens.as_ref().map(|goldens| goldens.join(folder));
        Self { name: format!("{}{parameters}", self.name), parameters, goldens, ..self.clone() }
    }
}

/// Splits `a.toml:FOG=true`, as a path or a name, into the file and what follows it.
pub(crate) fn split_parameters(text: &str) -> (&str, &str) {
    let end = text.to_ascii_lowercase().find(".toml:").map(|at| at + ".toml".len());
    text.split_at(end.unwrap_or(text.len()))
}

/// The cases that `found` files make. One with no pass that another of them extends makes none.
///
/// A file that cannot be read is one case, which says why when it runs.
pub(super) fn expand(found: Vec<Case>, flags: &Flags) -> Vec<Case> {
    let outline = |file: &Case| formats::outline(&file.path, || flags.confinement(&file.readable)).ok();
    let outlines: Vec<_> = found.iter().map(outline).collect();
    let bases: HashSet<_> =
        outlines.iter().flatten().flat_map(|outline| &outline.bases).map(|base| files::absolute(base)).collect();
    let is_only_a_base = |file: &Case| {
        !bases.is_empty()
            && bases.contains(&files::absolute(&file.path))
            && !formats::toml::has_passes(&file.path, &flags.confinement(&file.readable))
    };
    let mut cases = Vec::new();
    for (file, outline) in found.into_iter().zip(outlines).filter(|(file, _)| !is_only_a_base(file)) {
        match outline {
            Some(outline) => cases.extend(outline.cases.into_iter().map(|parameters| file.with(parameters))),
            None => cases.push(file),
        }
    }
    cases
}

/// Whether a golden folder is named as that of one combination of a matrix.
#[cfg(feature = "cli")]
pub(super) fn is_combination(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
}
