//! What the user says about shader files, where their names and text do not say it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::reflection::Stage;
use crate::source::Span;

/// How files become the stages of a program.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The language of a file whose name gives none, such as `lit.frag`. `None` detects it.
    pub language: Option<SourceLanguage>,
    /// The stages of a file whose name gives none, or those to take from a file that has several.
    pub stages: Vec<Stage>,
    /// The functions at which stages start.
    pub entry_points: Vec<EntryPoint>,
    /// A macro that is defined in just one stage.
    pub stage_defines: BTreeMap<Stage, String>,
    /// Text that goes before each source, after its `#version`.
    pub prelude: Option<Span>,
    /// Text that goes after each source.
    pub epilogue: Option<Span>,
}

impl Reading {
    /// The files on disk that hold its prelude and epilogue.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.prelude, &self.epilogue]
            .into_iter()
            .flatten()
            .map(|text| text.file().path())
            .filter(|path| path.is_file())
    }
}

/// A language that a stage can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum SourceLanguage {
    Glsl,
    Hlsl,
    Slang,
    Wgsl,
}

impl SourceLanguage {
    /// Every language.
    pub const ALL: [Self; 4] = [Self::Glsl, Self::Hlsl, Self::Slang, Self::Wgsl];

    /// The extension of its files, which is also its name in flags and keys.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Glsl => "glsl",
            Self::Hlsl => "hlsl",
            Self::Slang => "slang",
            Self::Wgsl => "wgsl",
        }
    }
}

impl FromStr for SourceLanguage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|language| name.eq_ignore_ascii_case(language.extension()));
        found.ok_or_else(|| format!("`{name}` is not glsl, hlsl, slang or wgsl"))
    }
}

/// A choice of entry point. It is written `NAME`, or `STAGE=NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryPoint {
    /// Needed only where the source does not say which stage the function is.
    pub stage: Option<Stage>,
    /// The function's name.
    pub name: String,
}

impl FromStr for EntryPoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.split_once('=') {
            Some((stage, name)) => Self { stage: Some(stage.parse()?), name: name.into() },
            None => Self { stage: None, name: text.into() },
        })
    }
}

impl fmt::Display for EntryPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stage {
            Some(stage) => write!(f, "{}={}", stage.extension(), self.name),
            None => f.write_str(&self.name),
        }
    }
}
