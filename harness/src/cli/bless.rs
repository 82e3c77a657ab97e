//! `shaderproof bless`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::scratch::Scratch;
use super::session::{ExecutionFlags, Progress, Selection, filter, interrupt, lock};
use super::{Exit, Stop, complain, print};
use crate::check::golden::Mismatch;
use crate::emitter::Diagnostic;
use crate::files;
use crate::gpu::Validation;
use crate::project::Flags;
use crate::report::terminal::orphan_lines;
use crate::runner::bless::{Scope, accept, prune};
use crate::runner::expectations::Expectations;
use crate::runner::pool::{Event, Pool};
use crate::runner::saved::{SavedFolder, saved_programs};
use crate::runner::schedule::Batch;
use crate::runner::{Case, CaseResult, Status};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Accept the frames that `exec` saved under this name, and no scene's pictures unless a path is given; may be repeated
    #[arg(long, conflicts_with_all = ["prune", "unseen"])]
    name: Vec<String>,
    /// Write goldens for the device that drew them alone; WORDS are the part of its name to match
    #[arg(long, value_name = "WORDS", require_equals = true)]
    for_device: Option<Option<String>>,
    /// Draw the scenes now, and replace their goldens with pictures that no run has shown
    #[arg(long)]
    unseen: bool,
    /// Accept nothing, and remove the goldens that no scene or output uses
    #[arg(long, conflicts_with_all = ["for_device", "unseen"])]
    prune: bool,
    #[command(flatten)]
    execution: ExecutionFlags,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    if let Some(out) = args.selection.out.as_ref().filter(|out| !out.is_dir()) {
        let error = Diagnostic::in_file(out, "there is no such folder");
        return Err(Exit::Usage.with(error.help("--out names the output folder of an earlier run")));
    }
    let (cases, out) = args.cases()?;
    if cases.is_empty() {
        return Err(Exit::NothingChecked.because("no scene matched; scripts have no goldens"));
    }
    let _lock = out.is_dir().then(|| lock(&out));
    // Nobody sees what is drawn here, so it stays apart from what a run has saved.
    let scratch = Scratch::new()?;
    let mut pool = args.execution.pool(scratch.path());
    if args.prune {
        return remove_orphans(&args.selection.orphans(&cases, &draw(&mut pool, &cases, false, &out)?));
    }

    // A render that was saved without validation stands, but the scene must pass validation now.
    let validates = args.execution.config().validation != Validation::Off;
    let mut unseen = Vec::new();
    let mut unvalidated = Vec::new();
    for case in &cases {
        match SavedFolder::open(&out, &case.saved_name()).record.render.filter(|_| !args.unseen) {
            _ if case.is_program => {}
            None => unseen.push(case.clone()),
            Some(render) if validates && !render.validated => unvalidated.push(case.clone()),
            Some(_) => {}
        }
    }
    let mut drawn = draw(&mut pool, &unseen, true, &out)?;
    drawn.extend(draw(&mut pool, &unvalidated, false, &out)?);
    pool.finish();

    let blessing = Blessing {
        scope: args.for_device.clone().map_or(Scope::AsBefore, Scope::Device),
        flags: args.execution.shaders.flags(),
        replaces_unseen: args.unseen,
        out: &out,
        scratch: scratch.path(),
        unseen: unseen.iter().map(|case| case.name.as_str()).collect(),
    };
    blessing.accept_all(&cases, &drawn, &args.selection)
}

impl Args {
    /// The cases that have goldens, and the output folder. With no path, those of programs that have saved frames too.
    fn cases(&self) -> Result<(Vec<Case>, PathBuf), Stop> {
        let (mut cases, out) = self.selection.discover(&self.execution.shaders.flags())?;
        let is_whole = self.selection.paths.is_empty();
        let mut programs = saved_programs(&out);
        if let Some(name) = self.name.iter().find(|name| programs.iter().all(|case| case.name != **name)) {
            return Err(Exit::NothingChecked.because(format!("`exec` has left no frame of `{name}` to accept")));
        }
        if !self.name.is_empty() {
            programs.retain(|case| self.name.contains(&case.name));
            cases.retain(|_| !is_whole);
        } else if !is_whole || self.prune || self.unseen {
            programs.clear();
        }
        cases.extend(programs);
        filter(&mut cases, &self.selection.filter)?;
        cases.retain(|case| case.goldens.is_some());
        Ok((cases, out))
    }
}

fn draw(pool: &mut Pool, cases: &[Case], save: bool, out: &Path) -> Result<Vec<CaseResult>, Stop> {
    let mut progress = Progress::new(cases.len(), out, false);
    let is_announced = pool.device().is_some();
    let batch = Batch { cases, expectations: &Expectations::default(), retries: 0, save };
    let (results, cut) = pool.run(batch, interrupt(), |event| match event {
        Event::Device(_) if is_announced => {}
        Event::Device(_) => progress.show(event),
        Event::Finished(_) => progress.step(false),
    });
    cut.map_or(Ok(results), |cut| Err(cut.into()))
}

/// Which pictures may become goldens, and where they are.
struct Blessing<'a> {
    scope: Scope,
    flags: Flags,
    replaces_unseen: bool,
    /// Holds the pictures that a run has saved.
    out: &'a Path,
    /// Holds those of the `unseen` cases, which have just been drawn.
    scratch: &'a Path,
    unseen: HashSet<&'a str>,
}

impl Blessing<'_> {
    fn accept_all(&self, cases: &[Case], drawn: &[CaseResult], selection: &Selection) -> Result<Exit, Stop> {
        let results: HashMap<_, _> = drawn.iter().map(|result| (&result.name, result)).collect();
        let [mut blessed, mut unchanged, mut refused, mut skipped] = [0; 4];
        for case in cases {
            let result = results.get(&case.name).copied();
            if let Some(result) = result.filter(|result| result.status == Status::Skip) {
                skipped += 1;
                print(format!("skipped {}: {}\n", case.name, result.reason()))?;
                continue;
            }
            match self.accept(case, result) {
                Ok(goldens) if goldens.is_empty() => unchanged += 1,
                Ok(goldens) => {
                    blessed += 1;
                    let lines = goldens.iter().map(|path| format!("wrote {}\n", files::shortened(path).display()));
                    print(lines.collect::<String>())?;
                }
                Err(why) => {
                    refused += 1;
                    complain(format!("refused {}\n    {}", case.name, why.replace('\n', "\n    ")));
                }
            }
        }
        if cases.iter().any(|case| !case.is_program) {
            print(orphan_lines(&selection.orphans(cases, drawn)))?;
        }
        print(format!("{blessed} blessed, {unchanged} unchanged, {refused} refused, {skipped} skipped\n"))?;
        Ok(match (refused, blessed + unchanged) {
            (0, 0) => Exit::NothingChecked,
            (0, _) => Exit::Passed,
            _ => Exit::Failed,
        })
    }

    /// Gives the goldens that it wrote, or why it wrote none. `drawn` is the case's result, if it has just run.
    fn accept(&self, case: &Case, drawn: Option<&CaseResult>) -> Result<Vec<PathBuf>, String> {
        if let Some(result) = drawn.filter(|result| result.has_faults()) {
            return Err(CaseResult { images: Vec::new(), ..result.clone() }.details(self.out));
        }
        let is_unseen = self.unseen.contains(case.name.as_str());
        let mut images = drawn.iter().flat_map(|result| &result.images);
        let changed = images.find(|image| image.mismatch != Some(Mismatch::Missing));
        if let Some(image) = changed.filter(|_| is_unseen && !self.replaces_unseen) {
            let error = Diagnostic::new(format!("`{}` has changed, and no run has shown its picture", image.name));
            let run = format!("shaderproof run {}", files::shell_word(&case.argument()));
            return Err(error.help(format!("look at it first: {run}; --unseen accepts it as it is")).to_string());
        }
        let folder = if is_unseen { self.scratch } else { self.out };
        accept(case, folder, &self.scope, &self.flags).map_err(|error| error.to_string())
    }
}

fn remove_orphans(orphans: &[PathBuf]) -> Result<Exit, Stop> {
    let mut removed = 0;
    for golden in orphans.iter().map(|golden| files::shortened(golden)) {
        match prune(&golden) {
            Ok(()) => {
                removed += 1;
                print(format!("removed {}\n", golden.display()))?;
            }
            Err(error) => complain(error),
        }
    }
    print(format!("{removed} of {} orphaned goldens removed\n", orphans.len()))?;
    Ok(if removed == orphans.len() { Exit::Passed } else { Exit::Failed })
}
