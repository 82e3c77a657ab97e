//! The project root, and its `shaderproof.toml`.

#[cfg(feature = "cli")]
pub(crate) mod programs;
mod reading;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use self::reading::ReadingFlags;
use crate::emitter::reflection::Dialect;
use crate::emitter::source::Confinement;
use crate::emitter::{Diagnostic, Options};
use crate::formats::ProjectDefaults;
use crate::formats::toml::Settings;
pub(crate) use crate::readable::{GOLDENS_FOLDER, SCENES_FOLDER, SETTINGS_FILE};
use crate::{files, readable};

/// Where results go when no other folder is named.
pub const OUT_FOLDER: &str = "shaderproof-out";

/// A folder that holds `shaderproof.toml` or `golden-images/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Project {
    /// The folder's whole path.
    pub root: PathBuf,
}

impl Project {
    /// The nearest project at or above a file or folder.
    pub fn find(path: &Path) -> Option<Self> {
        readable::project_root(path).map(|root| Self { root })
    }

    /// What its `shaderproof.toml`, if it has one, gives to its scenes and shaders.
    fn defaults(&self, confinement: &Confinement) -> Result<ProjectDefaults, Diagnostic> {
        let mut options = Options { confinement: Some(confinement.clone()), ..Options::default() };
        Settings::of(&self.root, Some(confinement))?.apply(&mut options)?;
        Ok(ProjectDefaults { options })
    }
}

/// Compiler flags, which go over the settings of `shaderproof.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flags {
    pub dialect: Option<Dialect>,
    pub defines: Vec<(String, String)>,
    pub include_dirs: Vec<PathBuf>,
    #[serde(default)]
    pub reading: ReadingFlags,
}

impl Flags {
    /// The same flags in a form that compares equal from any folder, and in any checkout of `project`.
    pub fn portable(&self, project: &Project) -> Self {
        let mut defines = self.defines.clone();
        defines.sort_by(|a, b| a.0.cmp(&b.0));
        let whole = self.include_dirs.iter().map(|folder| files::absolute(folder));
        let include_dirs = whole.map(|folder| folder.strip_prefix(&project.root).unwrap_or(&folder).into()).collect();
        Self { dialect: self.dialect, defines, include_dirs, reading: self.reading.portable(&project.root) }
    }

    /// Undoes [`Flags::portable`].
    pub fn rooted(&self, project: &Project) -> Self {
        let include_dirs = self.include_dirs.iter().map(|folder| project.root.join(folder)).collect();
        Self { include_dirs, reading: self.reading.rooted(&project.root), ..self.clone() }
    }

    /// [`Flags::portable`] ones as shell words, each after a space.
    pub fn words(&self, root: &Path) -> String {
        let dialect = self.dialect.map(|dialect| match dialect {
            Dialect::Gl => " --dialect gl".to_owned(),
            Dialect::Vulkan => " --dialect vulkan".to_owned(),
        });
        let define = |(name, body): &(String, String)| {
            format!(" -D {}", shlex::try_quote(&format!("{name}={body}")).unwrap_or_default())
        };
        let include = |folder| format!(" -I {}", files::shell_word(&files::shortened(&root.join(folder))));
        dialect
            .into_iter()
            .chain(self.defines.iter().map(define))
            .chain(self.include_dirs.iter().map(include))
            .chain([self.reading.words(root)])
            .collect()
    }

    /// The files that may be read: those below the `readable` folders and the include folders of these flags.
    pub fn confinement(&self, readable: &[PathBuf]) -> Confinement {
        Confinement::new(readable.iter().chain(&self.include_dirs))
    }

    /// The options of a shader file that `compile` was given. It may read the current folder too.
    #[cfg(feature = "cli")]
    pub fn options_of(&self, file: &Path) -> Result<Options, Diagnostic> {
        let mut readable = readable::opened_by(file);
        readable.push(".".into());
        Ok(self.over(Project::find(file).as_ref(), self.confinement(&readable))?.options)
    }

    /// The defaults of `project`, if there is one, with these flags over them.
    pub fn over(&self, project: Option<&Project>, confinement: Confinement) -> Result<ProjectDefaults, Diagnostic> {
        let mut defaults = project.map(|project| project.defaults(&confinement)).transpose()?.unwrap_or_default();
        let options = &mut defaults.options;
        options.confinement = Some(confinement);
        options.dialect = self.dialect.or(options.dialect);
        options.defines.retain(|(name, _)| self.defines.iter().all(|(given, _)| given != name));
        options.defines.extend_from_slice(&self.defines);
        options.include_dirs.splice(0..0, self.include_dirs.iter().cloned());
        self.reading.apply(&mut options.reading)?;
        Ok(defaults)
    }
}
