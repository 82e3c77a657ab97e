//! `shaderproof bless`.

use std::collections::HashMap;
use std::path::Path;

use super::session::{Execution, Progress, Selection, interrupt};
use super::{Exit, Stop, complain, print};
use crate::files;
use crate::gpu::Validation;
use crate::project::Flags;
use crate::report::terminal::orphan_lines;
use crate::runner::bless::{Scope, accept, prune};
use crate::runner::expectations::Expectations;
use crate::runner::pool::{Batch, Event, Pool};
use crate::runner::saved::SavedFolder;
use crate::runner::{Case, CaseResult, Status};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Write goldens for the device that drew them alone; WORDS are the part of its name to match
    #[arg(long, value_name = "WORDS", require_equals = true)]
    for_device: Option<Option<String>>,
    /// Accept nothing, and remove the goldens that no scene or output uses
    #[arg(long, conflicts_with = "for_device")]
    prune: bool,
    #[command(flatten)]
    execution: Execution,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let (mut cases, out) = args.selection.resolve()?;
    cases.retain(|case| case.goldens.is_some());
    if cases.is_empty() {
        return Err(Exit::NothingChecked.because("no scene matched; scripts have no goldens"));
    }
    let mut pool = args.execution.pool(&out);
    if args.prune {
        return remove_orphans(&args.selection.orphans(&cases, &draw(&mut pool, &cases, false, &out)?));
    }

    // A render that was saved without validation stands, but the scene must pass validation now.
    let validates = args.execution.config().validation != Validation::Off;
    let (mut unseen, mut unvalidated) = (Vec::new(), Vec::new());
    for case in &cases {
        match SavedFolder::open(&out, &case.saved_name()).record.render {
            None => unseen.push(case.clone()),
            Some(render) if validates && !render.validated => unvalidated.push(case.clone()),
            Some(_) => {}
        }
    }
    let drawn = draw(&mut pool, &unseen, true, &out).and_then(|mut drawn| {
        drawn.extend(draw(&mut pool, &unvalidated, false, &out)?);
        Ok(drawn)
    });
    pool.finish();
    let scope = args.for_device.map_or(Scope::AsBefore, Scope::Device);
    let flags = args.execution.shaders.flags();
    let exit = drawn.and_then(|drawn| accept_all(&cases, &drawn, &out, &scope, &flags, &args.selection));
    // Nobody has looked at these, so the next bless must not take them for a saved render.
    for case in &unseen {
        SavedFolder::fresh(&out, &case.saved_name());
    }
    exit
}

fn draw(pool: &mut Pool, cases: &[Case], save: bool, out: &Path) -> Result<Vec<CaseResult>, Stop> {
    let (mut progress, is_announced) = (Progress::new(cases.len(), out, false), pool.device().is_some());
    let batch = Batch { cases, expectations: &Expectations::default(), retries: 0, save };
    let (results, cut) = pool.run(batch, interrupt(), |event| match event {
        Event::Device(_) if is_announced => {}
        Event::Device(_) => progress.show(event),
        Event::Finished(_) => progress.step(false),
    });
    cut.map_or(Ok(results), |cut| Err(cut.into()))
}

fn accept_all(
    cases: &[Case],
    drawn: &[CaseResult],
    out: &Path,
    scope: &Scope,
    flags: &Flags,
    selection: &Selection,
) -> Result<Exit, Stop> {
    let results: HashMap<_, _> = drawn.iter().map(|result| (&result.name, result)).collect();
    let [mut blessed, mut unchanged, mut refused, mut skipped] = [0; 4];
    for case in cases {
        let outcome = match results.get(&case.name) {
            Some(result) if result.status == Status::Skip => {
                skipped += 1;
                print(format!("skipped {}: {}\n", case.name, result.reason()))?;
                continue;
            }
            Some(&result) if result.has_faults() => {
                Err(CaseResult { images: Vec::new(), ..result.clone() }.details(out))
            }
            _ => accept(case, out, scope, flags).map_err(|error| error.to_string()),
        };
        match outcome {
            Ok(goldens) if goldens.is_empty() => unchanged += 1,
            Ok(goldens) => {
                blessed += 1;
                print(
                    goldens
                        .iter()
                        .map(|path| format!("wrote {}\n", files::shortened(path).display()))
                        .collect::<String>(),
                )?;
            }
            Err(why) => {
                refused += 1;
                complain(format!("refused {}\n    {}", case.name, why.replace('\n', "\n    ")));
            }
        }
    }
    print(orphan_lines(&selection.orphans(cases, drawn)))?;
    print(format!("{blessed} blessed, {unchanged} unchanged, {refused} refused, {skipped} skipped\n"))?;
    Ok(match (refused, blessed + unchanged) {
        (0, 0) => Exit::NothingChecked,
        (0, _) => Exit::Passed,
        _ => Exit::Failed,
    })
}

fn remove_orphans(orphans: &[std::path::PathBuf]) -> Result<Exit, Stop> {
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
