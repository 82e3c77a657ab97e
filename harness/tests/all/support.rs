//! A scratch folder in which to run the `shaderproof` command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A temporary folder, which is the current one for the commands that it runs.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with arguments as a shell would split them, and a shader cache of its own.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shaderproof"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.path(""));
        command.env("SHADERPROOF_CACHE_DIR", self.path(".cache")).env_remove("GITHUB_ACTIONS");
        command
    }

    /// Runs the command, requires this exit code, and gives its standard error and then its standard output.
    #[track_caller]
    pub fn expect(&self, code: i32, arguments: &str) -> String {
        exited(code, self.command(arguments).output().unwrap())
    }
}

/// Requires this exit code, and gives standard error and then standard output.
#[track_caller]
pub fn exited(code: i32, output: Output) -> String {
    let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
