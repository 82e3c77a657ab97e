//! The flags that say how shader files are read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::emitter::reflection::Stage;
use crate::emitter::source::SourceFile;
use crate::emitter::{Diagnostic, EntryPoint, Reading, SourceLanguage};
use crate::files;

/// A [`Reading`] whose prelude and epilogue are still paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReadingFlags {
    pub language: Option<SourceLanguage>,
    pub stages: Vec<Stage>,
    pub entry_points: Vec<EntryPoint>,
    pub stage_defines: BTreeMap<Stage, String>,
    pub prelude: Option<PathBuf>,
    pub epilogue: Option<PathBuf>,
}

impl ReadingFlags {
    /// Puts them over `reading`.
    pub fn apply(&self, reading: &mut Reading) -> Result<(), Diagnostic> {
        reading.language = self.language.or(reading.language);
        if !self.stages.is_empty() {
            reading.stages.clone_from(&self.stages);
        }
        if !self.entry_points.is_empty() {
            reading.entry_points.clone_from(&self.entry_points);
        }
        reading.stage_defines.extend(self.stage_defines.clone());
        for (path, text) in [(&self.prelude, &mut reading.prelude), (&self.epilogue, &mut reading.epilogue)] {
            if let Some(path) = path {
                *text = Some(SourceFile::read(path)?.whole());
            }
        }
        Ok(())
    }

    /// The same flags with their paths from `root`, where they lie below it.
    pub fn portable(&self, root: &Path) -> Self {
        let from_root = |path: &Option<PathBuf>| {
            let whole = files::absolute(path.as_ref()?);
            Some(whole.strip_prefix(root).unwrap_or(&whole).into())
        };
        Self { prelude: from_root(&self.prelude), epilogue: from_root(&self.epilogue), ..self.clone() }
    }

    /// Undoes [`ReadingFlags::portable`].
    pub fn rooted(&self, root: &Path) -> Self {
        let whole = |path: &Option<PathBuf>| path.as_ref().map(|path| root.join(path));
        Self { prelude: whole(&self.prelude), epilogue: whole(&self.epilogue), ..self.clone() }
    }

    /// [`ReadingFlags::portable`] ones as shell words, each after a space.
    pub fn words(&self, root: &Path) -> String {
        let mut flags = Vec::new();
        flags.extend(self.language.map(|language| ("language", language.extension().to_owned())));
        flags.extend(self.stages.iter().map(|stage| ("stage", stage.extension().to_owned())));
        flags.extend(self.entry_points.iter().map(|entry| ("entry", entry.to_string())));
        flags.extend(
            self.stage_defines.iter().map(|(stage, name)| ("stage-define", format!("{}={name}", stage.extension()))),
        );
        for (flag, path) in [("prelude", &self.prelude), ("epilogue", &self.epilogue)] {
            flags.extend(path.iter().map(|path| (flag, files::shortened(&root.join(path)).display().to_string())));
        }
        flags.iter().map(|(flag, value)| format!(" --{flag} {}", shlex::try_quote(value).unwrap_or_default())).collect()
    }
}
