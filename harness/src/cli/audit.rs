//! `shaderproof audit`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::session::{ExecutionFlags, Progress, claim, filter, interrupt};
use super::{Exit, Stop, complain};
use crate::emitter::ProgramSource;
use crate::project::programs::{FoundProgram, Search};
use crate::project::{Flags, Project};
use crate::report::{self, Destination, Extras};
use crate::runner::attempt::load;
use crate::runner::audit::{AuditSettings, CoverageOf};
use crate::runner::expectations::Expectations;
use crate::runner::pool::Event;
use crate::runner::schedule::Batch;
use crate::runner::{Case, RunResult, Standing, default_out_of, discover};
use crate::{files, formats};

/// Where its results go by default, in the project's output folder.
pub(super) const FOLDER: &str = "audit";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenes, scripts, shader sources and .spv files, or folders of them [default: the project's scenes/ and listed programs]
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

/// The cases that are programs, by name.
type Programs = BTreeMap<String, FoundProgram>;

/// The scenes and scripts, and a case for each program. A folder's shaders that its scenes use are audited with those.
fn find(paths: &[PathBuf], flags: &Flags) -> Result<(Vec<Case>, Programs), Stop> {
    let usage = |error| Exit::Usage.with(error);
    let is_case = |path: &PathBuf| formats::is_case(path) && !ProgramSource::is_shader_file(path);
    let of_cases: Vec<_> = paths.iter().filter(|path| !path.is_file() || is_case(path)).cloned().collect();
    let of_programs: Vec<_> = paths.iter().filter(|path| path.is_dir() || !of_cases.contains(path)).cloned().collect();
    let mut cases =
        if paths.is_empty() || !of_cases.is_empty() { discover(&of_cases, flags).map_err(usage)? } else { Vec::new() };

    let mut search = Search::default();
    if paths.iter().any(|path| path.is_dir()) {
        let scenes = cases.iter().filter(|case| case.goldens.is_some()).flat_map(|case| load(case, flags).scene);
        search.taken = scenes.flat_map(|scene| scene.files).map(|file| files::absolute(&file)).collect();
    }
    let findings = match Project::find(Path::new("")).filter(|_| paths.is_empty()) {
        Some(project) => Search::listed(project, flags),
        None => search.find(&of_programs, flags),
    };
    let findings = findings.map_err(usage)?;
    findings.warning().iter().for_each(complain);

    let mut programs = Programs::new();
    for found in findings.programs {
        let path = found.files.files[0].clone();
        let is_unnamed = |path: &&PathBuf| !ProgramSource::is_shader_file(path);
        let is_described = found.listing.is_some() || flags.reading != Default::default();
        if let Some(odd) = found.files.files.iter().find(is_unnamed).filter(|_| !is_described) {
            return Err(Exit::Usage.because(format!("{} is not named as a scene, script or shader", odd.display())));
        }
        let mut name = case_name(&found);
        if programs.contains_key(&name) {
            // Its namesake is in another project.
            name += &format!(" ({})", path.display());
        }
        let project =
            found.project.clone().unwrap_or_else(|| Project { root: files::absolute(&path.with_file_name("")) });
        cases.push(Case {
            name: name.clone(),
            path,
            parameters: Default::default(),
            project,
            goldens: None,
            readable: found.readable.clone(),
            is_program: false,
        });
        programs.insert(name, found);
    }
    Ok((cases, programs))
}

/// Its name in the list; or else `shaders/lit.frag+lit.vert`, and `:` and an entry point if those hold other programs too.
fn case_name(found: &FoundProgram) -> String {
    if found.listing.is_some() {
        return found.name.clone();
    }
    let first = files::absolute(&found.files.files[0]);
    let from_root = found.project.as_ref().and_then(|project| first.parent()?.strip_prefix(&project.root).ok());
    let file_names: Vec<_> =
        found.files.files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy()).collect();
    let mut name = files::slashed(&from_root.unwrap_or(found.folder.as_ref()).join(file_names.join("+")));
    if let Some(entry) = found.files.entry_points.first() {
        let stage = entry.stage.filter(|_| entry.name == "main").map(|stage| stage.extension());
        name += &format!(":{}", stage.unwrap_or(&entry.name).escape_debug());
    }
    name
}
