//! Runs a compiler that is a program of its own. The only code in this crate that starts a process.
//!
//! A command comes from the caller or the environment, and never from a shader or a project's files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use wait_timeout::ChildExt;

use crate::cache::hash_of;
use crate::source::read_bytes;
use crate::{Diagnostic, ErrorKind};

/// How long DXC, FXC or slangc may take over one stage.
pub const EXTERNAL_TIMEOUT: Duration = Duration::from_secs(300);

/// A compiler that refuses a shader says why. Wine on a busy machine sometimes fails without a word.
const SILENT_RETRIES: usize = 2;

/// In a command, stands for the folder that holds the input and gets the output.
const FOLDER_MARK: &str = "{dir}";

/// The executables are thin: libraries whose names start so, beside them or in `../lib`, do the compiling.
const LIBRARIES: [&str; 7] = ["dxcompiler", "dxil", "d3dcompiler", "libdxcompiler", "libdxil", "slang", "libslang"];

/// A command that runs a compiler: natively, under Wine or in a container.
pub(crate) struct Tool {
    pub program: PathBuf,
    arguments: Vec<OsString>,
    /// Of the command's words, of every file that they name, and of those files' libraries.
    pub identity: [u8; 32],
    pub timeout: Duration,
}

/// A run that has ended, with the files that it left.
pub(crate) struct Finished {
    pub status: ExitStatus,
    /// Its standard output and error.
    pub log: String,
    folder: TempDir,
}

impl Finished {
    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        read_bytes(&self.folder.path().join(name))
    }
}

/// The words of a command, split as a shell would. A path is taken whole, so its spaces need no quoting.
pub fn command_words(command: &str) -> Option<Vec<String>> {
    if Path::new(command).is_file() {
        return Some(vec![command.into()]);
    }
    // On Windows a backslash parts folders, and escapes nothing.
    shlex::split(&if cfg!(windows) { command.replace('\\', "/") } else { command.into() })
}

impl Tool {
    /// `words` are the program and its first arguments.
    pub fn new(words: &[impl AsRef<str>]) -> Result<Self, Diagnostic> {
        let missing = |message: String| Diagnostic::new(message).of_kind(ErrorKind::MissingTool);
        let (first, rest) = words.split_first().ok_or_else(|| missing("the compiler command is empty".into()))?;
        let first = first.as_ref();
        let unreadable = |error: io::Error| missing(format!("cannot read the files of `{first}`: {error}"));
        let program = which::which(first).map_err(|_| missing(format!("cannot find the program `{first}`")))?;
        let program = std::path::absolute(program).map_err(unreadable)?;
        let mut identity = blake3::Hasher::new();
        hash_executable(&program, &mut identity).map_err(unreadable)?;
        let mut arguments = Vec::new();
        for word in rest.iter().map(AsRef::as_ref) {
            identity.update(word.as_bytes()).update(&[0]);
            if Path::new(word).is_file() {
                hash_executable(Path::new(word), &mut identity).map_err(unreadable)?;
                arguments.push(std::path::absolute(word).map_err(unreadable)?.into());
            } else {
                arguments.push(word.into());
            }
        }
        Ok(Self { program, arguments, identity: identity.finalize().into(), timeout: EXTERNAL_TIMEOUT })
    }

    /// Runs it in a new folder that holds only `files`, each a name and its text.
    pub fn run(&self, files: &[(String, String)], flags: &[String]) -> io::Result<Finished> {
        for _ in 0..SILENT_RETRIES {
            let finished = self.run_once(files, flags)?;
            if finished.status.success() || !finished.log.is_empty() {
                return Ok(finished);
            }
        }
        self.run_once(files, flags)
    }

    fn run_once(&self, files: &[(String, String)], flags: &[String]) -> io::Result<Finished> {
        let folder = tempfile::Builder::new().prefix("shaderproof").tempdir()?;
        for (name, text) in files {
            fs::write(folder.path().join(name), text)?;
        }
        // A file, not a pipe: Wine's server outlives the command and would hold a pipe open.
        let log_path = folder.path().join("log");
        let log = File::create(&log_path)?;
        let arguments = self.arguments.iter().map(|word| match word.to_str() {
            Some(word) => word.replace(FOLDER_MARK, &folder.path().to_string_lossy()).into(),
            None => word.clone(),
        });
        let mut child = (Command::new(&self.program).args(arguments).args(flags))
            .current_dir(folder.path())
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let Some(status) = child.wait_timeout(self.timeout)? else {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::other(format!("it did not finish in {:?}", self.timeout)));
        };
        let log = String::from_utf8_lossy(&read_bytes(&log_path)?).into_owned();
        Ok(Finished { status, log, folder })
    }
}

/// A library is tens of megabytes, so its name, size and time stand for it.
fn hash_executable(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    let path = path.canonicalize()?;
    hasher.update_reader(File::open(&path)?)?;
    let folders = [path.with_file_name("."), path.with_file_name("..").join("lib")];
    let mut stamps = Vec::new();
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if LIBRARIES.iter().any(|start| name.starts_with(start))
            && let Some(library) = entry.path().metadata().ok().filter(fs::Metadata::is_file)
        {
            stamps.push((name, library.len(), library.modified().ok()));
        }
    }
    stamps.sort();
    hasher.update(hash_of(&stamps).as_bytes());
    Ok(())
}
