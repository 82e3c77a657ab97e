//! The compiler flags that every command with shaders takes.

use std::path::PathBuf;

use crate::emitter::reflection::{Dialect, Stage};
use crate::emitter::{EntryPoint, SourceLanguage};
use crate::project::{Flags, ReadingFlags};

#[derive(Clone, clap::Args)]
pub(crate) struct ShaderFlags {
    /// Define a macro; without a value it is 1
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = define)]
    defines: Vec<(String, String)>,
    /// Search a folder for includes
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Whose rules GLSL stage files follow [default: detected]
    #[arg(long)]
    dialect: Option<DialectFlag>,
    /// The language of files whose names give none: glsl, hlsl, slang or wgsl [default: detected]
    #[arg(long)]
    language: Option<SourceLanguage>,
    /// The stage of files whose names give none, or a stage to take from a file with several
    #[arg(long, value_delimiter = ',')]
    stage: Vec<Stage>,
    /// Start at this function; may be repeated
    #[arg(long, value_name = "[STAGE=]NAME")]
    entry: Vec<EntryPoint>,
    /// Define a macro in one stage only; may be repeated
    #[arg(long, value_name = "STAGE=NAME", value_parser = stage_define)]
    stage_define: Vec<(Stage, String)>,
    /// Put this file before each source, after its #version
    #[arg(long, value_name = "FILE")]
    prelude: Option<PathBuf>,
    /// Put this file after each source
    #[arg(long, value_name = "FILE")]
    epilogue: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DialectFlag {
    Gl,
    Vulkan,
}

impl ShaderFlags {
    pub fn flags(&self) -> Flags {
        let dialect = self.dialect.map(|dialect| match dialect {
            DialectFlag::Gl => Dialect::Gl,
            DialectFlag::Vulkan => Dialect::Vulkan,
        });
        let reading = ReadingFlags {
            language: self.language,
            stages: self.stage.clone(),
            entry_points: self.entry.clone(),
            stage_defines: self.stage_define.iter().cloned().collect(),
            prelude: self.prelude.clone(),
            epilogue: self.epilogue.clone(),
        };
        Flags { dialect, reading, defines: self.defines.clone(), include_dirs: self.include.clone() }
    }
}

fn define(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return Err("a macro's name starts with a letter or `_`");
    }
    Ok((name.into(), value.into()))
}

fn stage_define(text: &str) -> Result<(Stage, String), String> {
    let (stage, name) = text.split_once('=').ok_or("expected a stage and a macro, such as vertex=VSH")?;
    Ok((stage.parse()?, name.into()))
}
