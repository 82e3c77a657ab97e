//! What the commands that run cases share: their flags, the progress display and the ending.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::shader_flags::ShaderFlags;
use super::{Exit, Stop, complain, print};
use crate::emitter::ErrorKind;
use crate::emitter::default_cache_folder;
use crate::emitter::target::Target;
use crate::files::FolderLock;
use crate::gpu::Validation;
use crate::harness::{Against, Config};
use crate::project::{Flags, Project};
use crate::report::terminal::Look;
use crate::report::{self, Destination, Extras};
use crate::runner::bless::goldens_without_scene;
use crate::runner::pool::{Cut, Event, Pool, Settings};
use crate::runner::{Case, CaseResult, RunResult, Standing, default_out_of, discover, keep_named};

/// Which cases, and where their results go.
#[derive(Clone, clap::Args)]
pub(crate) struct Selection {
    /// Files or folders of .toml, .shader_test, .vkscript and .amber cases [default: the project's scenes/]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only cases whose name contains this text; repeat it for alternatives
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<String>,
    /// The folder for results and pictures [default: the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

impl Selection {
    /// The cases below the paths, in order of name and before any filter, and the output folder.
    pub fn discover(&self, flags: &Flags) -> Result<(Vec<Case>, PathBuf), Stop> {
        let cases = discover(&self.paths, flags).map_err(|error| Exit::Usage.with(error))?;
        let out = self.out.clone().unwrap_or_else(|| default_out_of(&cases));
        Ok((cases, out))
    }

    /// The cases that pass the filters, in order of name, and the output folder.
    pub fn resolve(&self, flags: &Flags) -> Result<(Vec<Case>, PathBuf), Stop> {
        let (mut cases, out) = self.discover(flags)?;
        filter(&mut cases, &self.filter)?;
        Ok((cases, out))
    }

    /// The goldens that `results` found unused and, in each whole folder that was asked for, those with no scene.
    pub fn orphans(&self, cases: &[Case], results: &[CaseResult]) -> Vec<PathBuf> {
        let mut orphans: Vec<_> = results.iter().flat_map(|result| &result.orphans).cloned().collect();
        if self.filter.is_empty() && (self.paths.is_empty() || self.paths.iter().any(|path| path.is_dir())) {
            orphans.extend(goldens_without_scene(&self.paths, cases));
        }
        orphans.sort();
        orphans
    }

    /// Ends a command that found no case.
    pub fn nothing_matched(&self) -> Stop {
        Exit::NothingChecked.because(match (self.filter.is_empty(), self.paths.is_empty()) {
            (true, true) => "no case matched in scenes/: name a file or folder, or start with `shaderproof init`",
            _ => "no case matched",
        })
    }
}

/// Keeps the cases that `--filter` asks for.
pub(crate) fn filter(cases: &mut Vec<Case>, texts: &[String]) -> Result<(), Stop> {
    keep_named(cases, texts).map_err(|error| Exit::NothingChecked.with(error))
}

/// Waits until no other run is using an output folder.
pub(crate) fn lock(out: &Path) -> FolderLock {
    FolderLock::take(out, || complain(format!("waiting for another run to finish with {}", out.display())))
}

/// Takes a destination for a run, and withdraws the verdict of the last.
pub(crate) fn claim(destination: Destination<'_>) -> Result<FolderLock, Stop> {
    let lock = lock(destination.out);
    destination.check().map_err(|error| Exit::Usage.with(error))?;
    destination.withdraw();
    Ok(lock)
}

/// A value as the command line spells it.
pub(crate) fn spelt(value: impl clap::ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ValidationFlag {
    /// Core and synchronization checks
    On,
    /// No validation layer
    Off,
    /// As `on`, and checks inside running shaders
    GpuAssisted,
    /// As `on`, and advice, which fails no case
    BestPractices,
    /// All of them
    Full,
}

/// In MiB.
pub(super) const DEFAULT_MEMORY: NonZeroU64 = NonZeroU64::new(8192).unwrap();

/// How cases are executed.
#[derive(Clone, clap::Args)]
pub(crate) struct ExecutionFlags {
    /// A device's index or part of its name [default: the first discrete one, then integrated, then CPU]
    #[arg(long, value_name = "NAME|INDEX", env = "SHADERPROOF_DEVICE")]
    device: Option<String>,
    /// Worker processes [default: one a core for a CPU device, and 2 for a GPU]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Cases that each worker runs at once [default: half the cores for a GPU without --jobs, and otherwise 1]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// How long one case may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// How much memory a worker may hold
    #[arg(long, value_name = "MIB", default_value_t = DEFAULT_MEMORY)]
    memory: NonZeroU64,
    /// The Vulkan validation layer, whose errors fail a case
    #[arg(long, value_name = "MODE", default_value = "on")]
    validation: ValidationFlag,
    /// Compile every shader anew, and keep nothing
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    pub shaders: ShaderFlags,
    /// Show every case, and all that the driver prints
    #[arg(long, short)]
    pub verbose: bool,
    /// Only `run` offers it: a golden never comes from a translation.
    #[arg(skip)]
    pub via: Option<Target>,
    /// Only `run` and `view` offer it.
    #[arg(skip)]
    pub against: Option<Against>,
    /// Only the window wants the pictures that pass.
    #[arg(skip)]
    pub keeps_pictures: bool,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("a timeout is a number of seconds above 0")
}

impl ExecutionFlags {
    pub fn config(&self) -> Config {
        let extended = |gpu_assisted, best_practices| Validation::Extended { gpu_assisted, best_practices };
        let validation = match self.validation {
            ValidationFlag::On => Validation::On,
            ValidationFlag::Off => Validation::Off,
            ValidationFlag::GpuAssisted => extended(true, false),
            ValidationFlag::BestPractices => extended(false, true),
            ValidationFlag::Full => extended(true, true),
        };
        let cache = if self.no_cache { None } else { default_cache_folder() };
        Config {
            device: self.device.clone(),
            validation,
            cache,
            timeout: self.timeout,
            via: self.via,
            against: self.against,
        }
    }

    /// Those of its flags that bear on verdicts and are not at their defaults, as any checkout of `project` has them.
    pub fn settings(&self, project: &Project) -> BTreeMap<String, String> {
        let mut settings = BTreeMap::new();
        if self.validation != ValidationFlag::On {
            settings.insert("--validation".into(), spelt(self.validation));
        }
        let flags = self.shaders.flags().portable(project).words(Path::new(""));
        if !flags.is_empty() {
            settings.insert("shader flags".into(), flags.trim_start().into());
        }
        settings
    }

    pub fn pool(&self, out: &Path) -> Pool {
        Pool::new(
            Settings {
                config: self.config(),
                flags: self.shaders.flags(),
                out: out.into(),
                audit: None,
                drafts: false,
                lines: None,
                keeps_pictures: self.keeps_pictures,
                memory: self.memory.get(),
            },
            self.jobs,
            self.threads,
            self.verbose,
        )
    }
}

/// A flag that Ctrl-C or a request to terminate sets. A second one ends the process.
pub(crate) fn interrupt() -> &'static AtomicBool {
    static FLAG: AtomicBool = AtomicBool::new(false);
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // The handler would undo `nohup`, which leaves no stream on the terminal.
        #[cfg(unix)]
        if !io::stdout().is_terminal() && !io::stderr().is_terminal() {
            let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGHUP).thread_block();
        }
        // Without the handler a signal ends the process at once, and its workers then follow.
        let _ = ctrlc::set_handler(|| {
            if FLAG.swap(true, Ordering::Relaxed) {
                std::process::exit(Exit::Interrupted as i32);
            }
        });
    });
    &FLAG
}

impl From<Cut> for Stop {
    fn from(cut: Cut) -> Self {
        match cut {
            Cut::Interrupted => Exit::Interrupted.because("interrupted"),
            Cut::CannotStart(reason) => Exit::Setup.because(reason),
        }
    }
}

/// Shows a run as it goes: a terminal gets a bar and the surprises, and a log gets a line for each case.
pub(crate) struct Progress {
    bar: Option<ProgressBar>,
    look: Look,
    out: PathBuf,
    failed: usize,
}

impl Progress {
    pub fn new(cases: usize, out: &Path, verbose: bool) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let bar = (is_terminal && !verbose).then(|| {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}");
            let bar = ProgressBar::new(cases as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        });
        let color = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Self { look: Look { color, every_case: bar.is_none(), verbose }, bar, out: out.into(), failed: 0 }
    }

    /// Gives each case a line, on a terminal too.
    pub fn with_every_case(mut self) -> Self {
        self.look.every_case = true;
        self
    }

    pub fn show(&mut self, event: Event<'_>) {
        match event {
            Event::Device(device) => self.say(&format!("device: {device}\n")),
            Event::Finished(case) => {
                self.say(&self.look.case(case, &self.out));
                self.step(case.standing() == Standing::Failed);
            }
        }
    }

    /// Counts a case without showing it.
    pub fn step(&mut self, failed: bool) {
        self.failed += usize::from(failed);
        if let Some(bar) = &self.bar {
            if failed {
                bar.set_message(format!("{} failed", self.failed));
            }
            bar.inc(1);
        }
    }

    /// Makes room for the bar of other work.
    pub fn hide_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    /// Prints above the bar. If printing fails, the summary will too, and that is reported.
    pub fn say(&self, text: &str) {
        let _ = match &self.bar {
            _ if text.is_empty() => Ok(()),
            Some(bar) => bar.suspend(|| print(text)),
            None => print(text),
        };
    }

    /// Writes the reports of a run, prints its summary, and gives its exit code.
    pub fn conclude(self, mut run: RunResult, orphans: &[PathBuf], extras: &Extras) -> Result<Exit, Stop> {
        let look = self.look;
        drop(self);
        report::json::trim(&mut run);
        let written = report::write(&run, extras).inspect_err(|error| complain(error));
        print(look.ending(&run, orphans))?;
        let failed = run.cases.iter().filter(|case| case.standing() == Standing::Failed);
        if failed.flat_map(|case| &case.problems).any(|problem| problem.kind == ErrorKind::MissingTool) {
            Ok(Exit::Setup)
        } else if written.is_err()
            || run.count(Standing::Failed) + run.count(Standing::NotRun) > 0
            || run.coverage_shortfall().is_some()
        {
            Ok(Exit::Failed)
        } else if run.passed() {
            Ok(Exit::Passed)
        } else {
            Err(Exit::NothingChecked.because(if run.cases.is_empty() {
                "no case matched"
            } else {
                "every case was skipped"
            }))
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.hide_bar();
    }
}
