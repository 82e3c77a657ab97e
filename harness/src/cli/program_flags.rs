//! What the commands that start the user's program share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::session::{DEFAULT_MEMORY, interrupt, seconds};
use super::{Exit, Stop};
use crate::files;
use crate::gpu::DeviceInfo;
use crate::harness::Config;
use crate::project::Flags;
use crate::report::Extras;
use crate::runner::default_out;
use crate::runner::exec::{Launch, Watch};
use crate::runner::pool::{Pool, Settings};

#[derive(clap::Args)]
pub(super) struct ProgramFlags {
    /// What the case and its goldens are called
    #[arg(long, value_parser = case_name)]
    pub name: String,
    /// Exit 3 unless the program draws on a device with this in its name
    #[arg(long, value_name = "NAME", env = "SHADERPROOF_DEVICE")]
    device: Option<String>,
    /// How long the program may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// The folder for results and pictures [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pub extras: Extras,
    /// Show all that the program prints
    #[arg(long, short)]
    pub verbose: bool,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(super) fn case_name(text: &str) -> Result<String, &'static str> {
    if files::safe_name(text) != text || text.starts_with('-') {
        return Err(r#"a name is that of one folder: it starts with neither `.` nor `-`, and has none of /\:*?"<>|"#);
    }
    Ok(text.into())
}

impl ProgramFlags {
    pub fn out(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| default_out(Path::new("")))
    }

    pub fn launch<'a>(
        &'a self,
        frames: &'a [u32],
        validate: bool,
        cache: Option<&'a Path>,
    ) -> Result<Launch<'a>, Stop> {
        if which::which(&self.command[0]).is_err() {
            return Err(Exit::Usage.because(format!("there is no program `{}`", self.command[0].display())));
        }
        Ok(Launch {
            command: &self.command,
            frames,
            validate,
            // Which device has an index is the program's own affair.
            device: self.device.as_deref().filter(|device| device.parse::<usize>().is_err()),
            cache,
            watch: Watch { timeout: self.timeout, interrupt: interrupt(), echo: self.verbose },
        })
    }

    /// A worker that replays captures on the device that the program drew on.
    pub fn replayer(&self, device: &DeviceInfo, flags: Flags, out: &Path) -> Pool {
        let config = Config { device: Some(device.name.clone()), timeout: self.timeout, ..Config::default() };
        let settings = Settings {
            config,
            flags,
            out: out.into(),
            audit: None,
            lines: None,
            drafts: false,
            keeps_pictures: false,
            memory: DEFAULT_MEMORY.get(),
        };
        Pool::new(settings, Some(std::num::NonZeroUsize::MIN), None, self.verbose)
    }
}
