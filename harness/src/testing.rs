//! Scenes and goldens from a Rust test.
//!
//! Everything runs in the calling process, so a driver's crash ends the test binary. Nothing
//! here writes a golden: a failure names the command that does.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::emitter::Diagnostic;
use crate::files::FolderLock;
use crate::formats::Parameters;
use crate::gpu::SetupError;
use crate::harness::{Config, Harness};
use crate::judge::Golden;
use crate::picture::Picture;
use crate::project::{Flags, Project};
use crate::runner::attempt::{self, Attempt, Loaded};
use crate::runner::expectations::Expectations;
use crate::runner::saved::{SavedFolder, copy_command};
use crate::runner::schedule::{Batch, DEFAULT_RETRIES};
use crate::runner::threads;
use crate::runner::{Case, CaseResult, ImageResult, RunResult, Standing, default_out, default_out_of, discover};
use crate::scene::{Scene, Tolerance};
use crate::{files, parallel};

/// Why cases could not be run at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The machine lacks a loader, a device or the validation layer.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// A path does not exist, two cases clash, or a scene cannot be built.
    #[error(transparent)]
    Cases(#[from] Diagnostic),
}

/// A device that runs scenes and compares their goldens. Keep one for many scenes.
///
/// ```no_run
/// let mut tester = shaderproof::Tester::new(shaderproof::Config::default())?;
/// let run = tester.run("scenes")?;
/// println!("{}", run.summary());
/// run.assert_passed();
/// # Ok::<(), shaderproof::Error>(())
/// ```
pub struct Tester {
    config: Config,
    /// One for each thread, less any that lost its device or hung.
    idle: Mutex<Vec<Harness>>,
    threads: usize,
    out: Option<PathBuf>,
}

impl Tester {
    /// Starts the device.
    pub fn new(config: Config) -> Result<Self, Error> {
        let idle = Mutex::new(vec![Harness::new(&config)?]);
        Ok(Self { idle, threads: parallel::cores(), config, out: None })
    }

    /// Runs up to so many cases at once, instead of one a core.
    #[must_use]
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: threads.get(), ..self }
    }

    /// Saves the pictures of failures below `folder`, instead of the project's `shaderproof-out`.
    #[must_use]
    pub fn saving_to(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// Runs a scene or script file, or all of them below a folder.
    pub fn run(&mut self, path: impl AsRef<Path>) -> Result<RunResult, Error> {
        let cases = discover(&[path.as_ref().into()], &Flags::default())?;
        self.run_cases(&cases, |case| attempt::load(case, &Flags::default()))
    }

    /// Runs a scene that was built in code. Its goldens are `NAME.png` or `NAME.exr` in the folder `goldens`.
    pub fn run_scene(&mut self, scene: &Scene, goldens: impl AsRef<Path>) -> Result<RunResult, Error> {
        let folder = goldens.as_ref();
        let project = Project { root: files::absolute(folder) };
        let case = Case {
            name: name_of(folder),
            path: folder.into(),
            parameters: Parameters::default(),
            project,
            goldens: Some(folder.into()),
            readable: vec![folder.into()],
            is_program: false,
        };
        let mut run = self.run_cases(&[case], |_| Loaded::new(|| Ok(scene.clone())))?;
        for result in &mut run.cases {
            result.accept = result.accept.take().map(|_| copy_commands(&result.images, &run.out));
        }
        Ok(run)
    }

    fn run_cases(&mut self, cases: &[Case], load: impl Fn(&Case) -> Loaded + Sync) -> Result<RunResult, Error> {
        let out = self.out.clone().unwrap_or_else(|| default_out_of(cases));
        let _lock = FolderLock::take(&out, || ());
        let started = Instant::now();
        let threads = if self.config.validation.tells_threads_apart() { self.threads.min(cases.len()) } else { 1 };
        let first = self.take_harness()?;
        let device = first.device().clone();
        let missing = threads.saturating_sub(self.idle().len() + 1);
        self.idle().extend(std::iter::repeat_with(|| first.for_another_thread()).take(missing));
        self.idle().push(first);

        let attempt = |case: &Case, save: bool| -> Result<Attempt, Error> {
            let mut harness = self.take_harness()?;
            let attempt = load(case).run(&mut harness, case, save.then_some(&out));
            if !attempt.ending.is_fatal() {
                self.idle().push(harness);
            }
            Ok(attempt)
        };
        let batch = Batch { cases, expectations: &Expectations::default(), retries: DEFAULT_RETRIES, save: true };
        let results = threads::run(batch, threads, attempt, || self.idle().clear())?;
        Ok(RunResult::new(out, vec![device], started.elapsed().as_secs_f64(), results))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Harness>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_harness(&self) -> Result<Harness, SetupError> {
        let idle = self.idle().pop();
        idle.map_or_else(|| Harness::new(&self.config), Ok)
    }
}

impl RunResult {
    /// Fails a test unless the run [`passed`](Self::passed).
    ///
    /// # Panics
    /// With the details of each failure, or of each skip if nothing was checked.
    #[track_caller]
    pub fn assert_passed(&self) {
        if !self.passed() {
            let shown = if self.count(Standing::Failed) > 0 { Standing::Failed } else { Standing::Skipped };
            let cases = self.cases.iter().filter(|case| case.standing() == shown);
            let text: String =
                cases.map(|case| format!("{} {}\n{}\n\n", case.label(), case.name, case.details(&self.out))).collect();
            panic!("{text}{}{}", if shown == Standing::Skipped { "nothing was checked: " } else { "" }, self.summary());
        }
    }
}

/// Runs a scene or script file, or all of them below a folder, on the default device.
///
/// ```no_run
/// shaderproof::assert_scenes("scenes");
/// ```
///
/// # Panics
/// If a case fails, none is checked, or the machine cannot run them.
#[track_caller]
pub fn assert_scenes(path: impl AsRef<Path>) {
    match Tester::new(Config::default()).and_then(|mut tester| tester.run(path)) {
        Ok(run) => run.assert_passed(),
        Err(error) => panic!("{error}"),
    }
}

/// Compares a picture with the golden file at `golden`, with no device. A missing golden fails.
///
/// A failure saves the picture and the diff in the project's `shaderproof-out`.
pub fn check_golden(picture: &Picture, golden: impl AsRef<Path>, tolerance: Tolerance) -> RunResult {
    let started = Instant::now();
    let golden = golden.as_ref();
    let name = name_of(golden);
    let out = default_out(golden);
    let expected = Golden::read(golden, picture);
    let outcome = expected.judge(picture, tolerance);
    let _lock = (outcome.is_err() || out.is_dir()).then(|| FolderLock::take(&out, || ()));
    let mut saved = SavedFolder::fresh(&out, &name);
    saved.provenance.is_of_test = true;
    let result = match outcome {
        Ok(evidence) => CaseResult::passed(&name, evidence),
        Err(mismatch) => {
            let mut image = ImageResult::new("image", Some(mismatch), Some(golden.into()));
            let written = saved.put_both(&mut image, &expected, picture, tolerance).and_then(|()| saved.commit());
            let images = vec![image];
            let accept = written.is_ok().then(|| copy_commands(&images, &out));
            CaseResult { images, accept, ..CaseResult::failed(&name, written.err()) }
        }
    };
    RunResult::new(out, Vec::new(), started.elapsed().as_secs_f64(), vec![CaseResult { checks: 1, ..result }])
}

/// As [`check_golden`], at the default tolerance.
///
/// ```no_run
/// use shaderproof::{Format, Picture};
///
/// let frame = Picture { width: 2, height: 1, format: Format::RGBA8, texels: vec![255, 0, 0, 255, 0, 0, 255, 255] };
/// shaderproof::assert_golden(&frame, "tests/goldens/frame.png");
/// ```
///
/// # Panics
/// If the picture does not match.
#[track_caller]
pub fn assert_golden(picture: &Picture, golden: impl AsRef<Path>) {
    check_golden(picture, golden, Tolerance::default()).assert_passed();
}

fn name_of(golden: &Path) -> String {
    files::slashed(&files::shortened(golden)).trim_start_matches('/').into()
}

fn copy_commands(images: &[ImageResult], out: &Path) -> String {
    let command =
        |image: &ImageResult| Some(copy_command(&out.join(image.actual.as_ref()?), image.golden_source.as_ref()?));
    images.iter().filter_map(command).collect::<Vec<_>>().join(" && ")
}
