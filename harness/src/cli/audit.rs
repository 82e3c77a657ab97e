//! `shaderproof audit`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::session::{ExecutionFlags, Progress, claim, filter, interrupt};
use super::{Exit, Stop, complain};
use crate::emitter::{Diagnostic, ProgramSource};
use crate::project::programs::{FoundProgram, Search};
use crate::project::{Flags, Project};
use crate::report::{self, Destination, Extras};
use crate::runner::attempt::load;
use crate::runner::audit::{AuditSettings, ClaimSource, CoverageOf};
use crate::runner::expectations::Expectations;
use crate::runner::pool::Event;
use crate::runner::schedule::Batch;
use crate::runner::{Case, RunResult, Standing, default_out_of, discover};
use crate::scene::Waiver;
use crate::{files, formats};

/// Where its results go by default, in the project's output folder.
pub(super) const FOLDER: &str = "audit";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenes, scripts, shader sources and .spv files, or folders of them [default: the project's scenes/ and listed programs]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Hold programs to what an engine gives them: a JSON reflection or list of bindings, or another build's files or folder
    #[arg(long, value_name = "PATH")]
    reflection: Vec<PathBuf>,
    /// Make warnings of the faults about a variable, or with a validation message's id
    #[arg(long, value_name = "NAME=REASON", value_parser = waiver)]
    waive: Vec<Waiver>,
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
    let flags = args.execution.shaders.flags();
    let (mut cases, programs) = find(&args.paths, &flags)?;
    if !args.reflection.is_empty() && cases.len() > programs.len() {
        return Err(Exit::Usage.because("--reflection goes with the files of programs, and with no scene"));
    }
    let claims = claims(&args.reflection, &programs, &flags)?;
    let out = (args.out.clone()).unwrap_or_else(|| default_out_of(&cases).join(FOLDER));
    let _lock = claim(Destination { out: &out, extras: &args.extras, inputs: &args.reflection })?;
    filter(&mut cases, &args.filter)?;

    let audit = AuditSettings { programs, claims, waivers: args.waive, coverage: args.coverage, follows_run: false };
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

fn waiver(text: &str) -> Result<Waiver, &'static str> {
    match text.split_once('=').map(|(name, reason)| (name.trim(), reason.trim())) {
        Some((name, reason)) if !name.is_empty() && !reason.is_empty() => {
            Ok(Waiver { name: name.into(), reason: reason.into() })
        }
        _ => Err("a waiver is a name, `=` and a reason"),
    }
}

/// What `--reflection` holds each program to, by the name of its case.
fn claims(paths: &[PathBuf], programs: &Programs, flags: &Flags) -> Result<BTreeMap<String, ClaimSource>, Stop> {
    for path in paths {
        path.metadata().map_err(|error| Exit::Usage.with(files::cannot_read(path, &error)))?;
    }
    let is_json = |path: &PathBuf| path.is_file() && !ProgramSource::is_shader_file(path);
    let for_all = |claim: ClaimSource| programs.keys().map(|name| (name.clone(), claim.clone())).collect();
    let builds = match paths {
        [] => return Ok(BTreeMap::new()),
        [path] if is_json(path) && programs.len() == 1 => return Ok(for_all(ClaimSource::Json(path.clone()))),
        _ if paths.iter().any(is_json) => {
            let message = format!("one JSON file describes one program, and the files given form {}", programs.len());
            return Err(Exit::Usage.because(message));
        }
        _ => Search::default().find(paths, flags).map_err(|error| Exit::Usage.with(error))?.programs,
    };
    if builds.len() == 1 && programs.len() == 1 {
        return Ok(for_all(ClaimSource::Builds(builds)));
    }
    let is_binary = |found: &FoundProgram| files::has_extension(&found.files.files[0], &["spv"]);
    let mut claims = BTreeMap::new();
    let mut unmatched = Vec::new();
    for (name, found) in programs {
        // A folder may hold both sources and what was built from them.
        let mut namesakes: Vec<_> = builds.iter().filter(|build| build.name == found.name).cloned().collect();
        namesakes.sort_by_key(|build| is_binary(build) != is_binary(found));
        if namesakes.is_empty() {
            unmatched.push(name.as_str());
        } else {
            claims.insert(name.clone(), ClaimSource::Builds(namesakes));
        }
    }
    let help = "two builds of a program have the same folders and stem below the paths given";
    if claims.is_empty() {
        return Err(Exit::Usage.with(Diagnostic::new("--reflection has no other build of any program").help(help)));
    }
    if !unmatched.is_empty() {
        let message =
            format!("--reflection has no other build of these, so they are audited alone: {}", unmatched.join(", "));
        complain(Diagnostic::new(message).help(help).warning());
    }
    Ok(claims)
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
