//! `shaderproof audit`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::session::{ExecutionFlags, Progress, claim, filter, interrupt};
use super::{Exit, Stop, programs};
use crate::emitter::ProgramSource;
use crate::project::{Flags, Project};
use crate::report::{self, Destination, Extras};
use crate::runner::attempt::load;
use crate::runner::audit::{AuditSettings, CoverageOf};
use crate::runner::expectations::Expectations;
use crate::runner::pool::Event;
use crate::runner::schedule::Batch;
use crate::runner::{Case, RunResult, Standing, default_out_of, discover, discover_with};
use crate::{files, formats};

/// Where its results go by default, in the project's output folder.
pub(super) const FOLDER: &str = "audit";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenes, scripts, shader sources and .spv files, or folders of them [default: the project's scenes/]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Hold one program to the layout in this file, as `compile --emit json` writes it
    #[arg(long, value_name = "FILE")]
    reflection: Option<PathBuf>,
    /// Which cases must notice a change of each input
    #[arg(long, value_name = "CASES", default_value = "scenes")]
    coverage: CoverageOf,
    /// Only cases whose name contains this text; repeat it for alternatives
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Print tables only for the cases that fail
    #[arg(long, short)]
    quiet: bool,
    /// The folder for results [default: audit/ in the project's shaderproof-out/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    extras: Extras,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let started = Instant::now();
    let (mut cases, programs) = find(&args.paths, &args.execution.shaders.flags())?;
    if let Some(path) = &args.reflection {
        path.metadata().map_err(|error| Exit::Usage.with(files::cannot_read(path, &error)))?;
        if (cases.len(), programs.len()) != (1, 1) {
            return Err(Exit::Usage.because("--reflection goes with the files of one program, and with no scene"));
        }
    }
    let out = (args.out.clone()).unwrap_or_else(|| default_out_of(&cases).join(FOLDER));
    let _lock = claim(Destination { out: &out, extras: &args.extras, inputs: args.reflection.as_slice() })?;
    filter(&mut cases, &args.filter)?;

    let audit = AuditSettings { programs, reflection: args.reflection, coverage: args.coverage, follows_run: false };
    let mut pool = args.execution.pool(&out).auditing(audit);
    let mut progress = Progress::new(cases.len(), &out, args.execution.verbose).with_every_case();
    let batch = Batch { cases: &cases, expectations: &Expectations::default(), retries: 0, save: false };
    let (results, cut) = pool.run(batch, interrupt(), |event| {
        progress.show(event);
        if let Event::Finished(case) = event {
            let with_tables = !args.quiet || case.standing() == Standing::Failed;
            case.audit.iter().for_each(|audit| progress.say(&report::audit::details(audit, with_tables)));
        }
    });
    pool.finish();
    if let Some(cut) = cut {
        return Err(cut.into());
    }
    progress.say(&report::audit::totals(&results));
    let run = RunResult::new(out, Vec::from_iter(pool.device().cloned()), started.elapsed().as_secs_f64(), results);
    progress.conclude(run, &[], &args.extras)
}

/// The files of each program, by the name of its case.
type Programs = BTreeMap<String, Vec<PathBuf>>;

/// The scenes and scripts, and a case for each program. A folder's shaders that its scenes use are audited with those.
fn find(paths: &[PathBuf], flags: &Flags) -> Result<(Vec<Case>, Programs), Stop> {
    let is_shader = |path: &Path| ProgramSource::is_shader_file(path);
    let is_wanted = |path: &Path| formats::is_case(path) || is_shader(path);
    if let Some(odd) = paths.iter().find(|path| path.is_file() && !is_wanted(path)) {
        return Err(Exit::Usage.because(format!("{} is not named as a scene, script or shader", odd.display())));
    }
    let found = if paths.is_empty() { discover(paths, flags) } else { discover_with(paths, flags, &is_wanted) };
    let (mut shaders, mut cases): (Vec<_>, Vec<_>) =
        found.map_err(|error| Exit::Usage.with(error))?.into_iter().partition(|case| is_shader(&case.path));

    let is_given = |case: &Case| paths.contains(&case.path);
    if !shaders.iter().all(is_given) {
        let scenes = cases.iter().filter(|case| case.goldens.is_some()).flat_map(|case| load(case, flags).scene);
        let used: HashSet<_> = scenes.flat_map(|scene| scene.files).map(|file| files::absolute(&file)).collect();
        shaders.retain(|case| is_given(case) || !used.contains(&files::absolute(&case.path)));
    }
    let groups = programs::group(shaders.iter().map(|case| case.path.clone()));
    let by_path: BTreeMap<_, _> = shaders.iter().map(|case| (&case.path, case)).collect();
    let mut programs = Programs::new();
    for files in groups {
        let first = by_path[&files[0]];
        let others = files[1..].iter().filter_map(|file| file.file_name()).map(|name| format!("+{}", name.display()));
        let name = first.name.clone() + &others.collect::<String>();
        let project = Project::find(&first.path).unwrap_or_else(|| first.project.clone());
        let readable = files.iter().flat_map(|file| by_path[file].readable.clone()).collect();
        cases.push(Case { name: name.clone(), project, goldens: None, readable, ..first.clone() });
        programs.insert(name, files);
    }
    Ok((cases, programs))
}
