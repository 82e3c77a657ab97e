//! The compiler flags that every command with shaders takes.

use std::path::PathBuf;

use crate::emitter::reflection::Dialect;
use crate::project::Flags;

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
        Flags { dialect, defines: self.defines.clone(), include_dirs: self.include.clone() }
    }
}

fn define(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return Err("a macro's name starts with a letter or `_`");
    }
    Ok((name.into(), value.into()))
}
