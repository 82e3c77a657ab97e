//! A scratch folder in which to run the `shaderproof` command.

use std::fs;
use std::process::{Command, Output};

pub use crate::scratch::{Sandbox, assert_has};

impl Sandbox {
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The bytes of each file below a folder, by its path from there. Links are not followed.
    pub fn files(&self, folder: &str) -> std::collections::BTreeMap<std::path::PathBuf, Vec<u8>> {
        let top = self.path(folder);
        let files = walkdir::WalkDir::new(&top).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.map(|file| (file.path().strip_prefix(&top).unwrap().into(), fs::read(file.path()).unwrap())).collect()
    }

    /// The command with arguments as a shell would split them, and a shader cache of its own.
    pub fn command(&self, arguments: &str) -> Command {
        self.wrapped(&[], arguments)
    }

    /// The same, started by another command such as `prlimit`.
    pub fn wrapped(&self, wrapper: &[&str], arguments: &str) -> Command {
        let words = [wrapper, &[env!("CARGO_BIN_EXE_shaderproof")]].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).args(shlex::split(arguments).unwrap()).current_dir(self.path(""));
        command.env("SHADERPROOF_CACHE_DIR", self.path(".cache")).env_remove("GITHUB_ACTIONS");
        // The tests share the driver's cache, since they draw much the same.
        command.env("MESA_SHADER_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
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

/// A pixel's colour is `uColor` with its position mixed in, so that a flip or a swap shows.
const GRADIENT: &str = "#version 330
uniform vec4 uColor;
out vec4 color;
void main() { color = uColor * vec4(gl_FragCoord.xy / vec2(16.0, 8.0), 1.0, 1.0); }
";

impl Sandbox {
    /// A project with `scenes/quad.vert` and `scenes/gradient.frag`.
    pub fn project() -> Self {
        let sandbox = Self::new();
        sandbox.write("shaderproof.toml", "");
        sandbox.write(
            "scenes/quad.vert",
            "#version 330\nin vec2 aPos;\nvoid main() { gl_Position = vec4(aPos, 0.0, 1.0); }\n",
        );
        sandbox.write("scenes/gradient.frag", GRADIENT);
        sandbox
    }

    /// Writes `scenes/NAME.toml`: a 16 by 8 gradient with this blue, whose pass ends with `more`.
    pub fn gradient_scene(&self, name: &str, blue: f64, more: &str) {
        let pass =
            format!("shader = ['quad.vert', 'gradient.frag']\nmesh = 'quad'\nbind.uColor = [1.0, 1.0, {blue:?}, 1.0]");
        self.write(&format!("scenes/{name}.toml"), format!("size = [16, 8]\n[[pass]]\n{pass}\n{more}\n"));
    }

    /// Writes a scene that needs no golden, and passes or fails an expectation on its last line.
    pub fn probe_scene(&self, name: &str, passes: bool) {
        let expect = "[[expect]]\noutput = 'color'\nat = [0, 7]\nvalue = [0.03125, 0.0625, 0.5, 1.0]";
        self.gradient_scene(name, if passes { 0.5 } else { 0.9 }, expect);
        let path = format!("scenes/{name}.toml");
        self.write(&path, format!("golden = false\n{}", self.read(&path)));
    }

    /// Writes `scenes/slow.toml`, which lavapipe takes minutes over.
    pub fn slow_scene(&self) {
        let shader = "#version 330\nout vec4 color;\nvoid main() {
            color = gl_FragCoord;
            for (int i = 0; i < 60000; i++) color = sin(color.yzwx);
        }";
        self.write("scenes/slow.frag", shader);
        self.write(
            "scenes/slow.toml",
            "size = [2048, 2048]\n[[pass]]\nshader = ['quad.vert', 'slow.frag']\nmesh = 'quad'",
        );
    }

    /// `name,status` of each case in the results.csv of an output folder, without `scenes/` and `.toml`.
    pub fn statuses(&self, out: &str) -> Vec<String> {
        let table = self.read(&format!("{out}/results.csv")).replace("scenes/", "").replace(".toml", "");
        table.lines().map(|line| line.rsplit_once(',').unwrap().0.to_owned()).collect()
    }
}

/// Waits for what another process does. The limit only ends a test that has failed.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 60, "it never came to this: {what}");
        std::thread::sleep(std::time::Duration::from_millis(30));
    }
}

/// A command that keeps running, and whose output is read as it comes. Dropping it kills it.
pub struct Running {
    process: std::process::Child,
    lines: std::sync::mpsc::Receiver<String>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        use std::io::BufRead;
        let (reader, writer) = std::io::pipe().unwrap();
        let process = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let (sender, lines) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            std::io::BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { process, lines }
    }

    /// The output from here up to the first line that has `part`, with that line.
    #[track_caller]
    pub fn until(&self, part: &str) -> String {
        let mut text = String::new();
        while !text.contains(part) {
            let Ok(line) = self.lines.recv_timeout(std::time::Duration::from_secs(120)) else {
                panic!("`{part}` never came after:\n{text}");
            };
            text += &(line + "\n");
        }
        text
    }

    /// Waits for it to end with this exit code, and gives the rest of its output.
    #[track_caller]
    pub fn ends(mut self, code: i32) -> String {
        eventually("the command's end", || self.process.try_wait().unwrap().is_some());
        let text: String = self.lines.iter().map(|line| line + "\n").collect();
        assert_eq!(self.process.wait().unwrap().code(), Some(code), "{text}");
        text
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.process.id() as i32), nix::sys::signal::SIGTERM)
            .unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Sandbox {
    /// Writes a file as most editors do: by replacing it in one step.
    pub fn save(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.write(".saving/file", contents);
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::rename(self.path(".saving/file"), self.path(name)).unwrap();
    }
}
