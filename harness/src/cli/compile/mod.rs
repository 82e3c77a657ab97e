//! `shaderproof compile`: builds programs in parallel, and writes what was asked for.

mod args;
mod depfile;
mod emit;
mod inputs;
mod rehearsal;
#[cfg(feature = "cross")]
mod translate;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

pub use args::Args;
use emit::Output;
use inputs::Unit;

use super::{Exit, Stop, complain, print};
use crate::emitter::{self, Compiler, Diagnostic, Options, ProgramSource, ShaderOutline};
use crate::project::{Project, SETTINGS_FILE};
use crate::{files, parallel};

pub fn run(args: Args) -> Result<Exit, Stop> {
    let mut units = inputs::find(&args.paths, args.output.as_deref())?;
    if units.is_empty() {
        return Err(Exit::NothingChecked.because("there is no shader in the folders given"));
    }
    if let Some(path) = args.depfile.as_deref().filter(|path| ProgramSource::is_shader_file(path)) {
        return Err(
            Exit::Usage.because(format!("--depfile takes the file to write, and {} names a shader", path.display()))
        );
    }
    let sources = units.iter().flat_map(|unit| unit.files.clone()).collect();
    units.retain(|unit| args.shard.contains(&unit.name));
    let cache = emitter::default_cache_folder().filter(|_| !args.no_cache);
    let compiler = cache.map_or_else(Compiler::new, Compiler::with_cache);
    let build = Build {
        #[cfg(feature = "cross")]
        translator: translate::Translator::new(&args, &compiler)?,
        args: &args,
        compiler: &compiler,
        sources,
        real_sources: OnceLock::new(),
        written: Mutex::default(),
    };
    let reports = parallel::map(&units, args.jobs.map_or_else(parallel::cores, usize::from), |unit| {
        let mut report = Report::default();
        if let Err(error) = build.unit(unit, &mut report) {
            report.fail(&error);
        }
        report
    });
    conclude(&build, &reports.map_err(|error| Exit::Setup.with(error))?)
}

/// What came of one set of files.
#[derive(Default)]
struct Report {
    /// Warnings, errors and explanations, for standard error.
    messages: Vec<String>,
    printed: Vec<Output>,
    outputs: Vec<PathBuf>,
    inputs: Vec<PathBuf>,
    compiled: usize,
    cached: usize,
    failed: usize,
}

impl Report {
    /// The variants of one file mostly have the same things to say.
    fn say(&mut self, message: impl ToString) {
        let message = message.to_string();
        if !self.messages.contains(&message) {
            self.messages.push(message);
        }
    }

    fn fail(&mut self, error: &Diagnostic) {
        self.failed += 1;
        self.say(error);
    }
}

struct Build<'a> {
    args: &'a Args,
    compiler: &'a Compiler,
    #[cfg(feature = "cross")]
    translator: translate::Translator<'a>,
    /// All input files, which no output may replace, and their real paths once those are needed.
    sources: Vec<PathBuf>,
    real_sources: OnceLock<HashSet<PathBuf>>,
    /// The input behind each output so far.
    written: Mutex<HashMap<PathBuf, PathBuf>>,
}

impl Build<'_> {
    fn unit(&self, unit: &Unit, report: &mut Report) -> Result<(), Diagnostic> {
        let source = ProgramSource::from_files(&unit.files)?;
        let options = self.args.options(&unit.files[0])?;
        rehearsal::check(self.args, &unit.files, &source)?;
        report.inputs.extend_from_slice(&unit.files);
        if self.args.depfile.is_some() {
            let settings = Project::find(&unit.files[0]).map(|project| project.root.join(SETTINGS_FILE));
            report.inputs.extend(settings.filter(|path| path.is_file()).map(|path| files::shortened(&path)));
        }
        for variant in self.variants(&source, &options)? {
            if let Err(mut error) = self.program(unit, &variant, &options, report) {
                if let ProgramSource::Shader { variant: Some(name), .. } = &variant {
                    error.message += &format!(" (in the variant {name})");
                }
                report.fail(&error.about(&unit.files[0]));
            }
        }
        for &emit in if report.failed == 0 { &self.args.emit[..] } else { &[] } {
            for output in emit::of_source(emit, self.compiler, unit, &source, &options)? {
                self.deliver(output, unit, report)?;
            }
        }
        Ok(())
    }

    fn variants(&self, source: &ProgramSource, options: &Options) -> Result<Vec<ProgramSource>, Diagnostic> {
        let mut all = source.every_variant(options)?;
        if let (ProgramSource::Shader { file, .. }, wanted @ [_, ..]) = (source, &self.args.variant[..]) {
            let outline = ShaderOutline::read(file, options)?;
            for name in wanted.iter().filter(|name| *name != "base") {
                outline.check(None, Some(name)).map_err(|error| error.about(file.path()))?;
            }
            let is_wanted = |variant: Option<&str>| wanted.iter().any(|name| name == variant.unwrap_or("base"));
            all.retain(
                |source| matches!(source, ProgramSource::Shader { variant, .. } if is_wanted(variant.as_deref())),
            );
        }
        Ok(all)
    }

    fn program(
        &self,
        unit: &Unit,
        source: &ProgramSource,
        options: &Options,
        report: &mut Report,
    ) -> Result<(), Diagnostic> {
        let (program, rebuild) = self.compiler.compile_explained(source, options)?;
        program.warnings.iter().for_each(|warning| report.say(warning));
        report.inputs.extend_from_slice(&program.includes);
        let name = unit.name_for(&program.reflection, source);
        if self.args.explain {
            report.say(match &rebuild {
                Some(reason) => format!("{}: rebuilt, because {reason}", name.program),
                None => format!("{}: up to date", name.program),
            });
        }
        for &emit in self.args.emit.iter().filter(|_| !self.args.spirv_check) {
            let outputs = emit::of_program(emit, &name, &program)?.into_iter();
            #[cfg(feature = "cross")]
            let outputs = outputs.chain(self.translator.outputs(emit, &name, &program, &mut |text| report.say(text))?);
            for output in outputs {
                self.deliver(output, unit, report)?;
            }
        }
        *if rebuild.is_some() { &mut report.compiled } else { &mut report.cached } += 1;
        Ok(())
    }

    fn deliver(&self, output: Output, unit: &Unit, report: &mut Report) -> Result<(), Diagnostic> {
        if output.is_text && self.args.output.is_none() {
            report.printed.push(output);
            return Ok(());
        }
        let path = self.args.output.as_deref().unwrap_or(Path::new("")).join(&output.name);
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        let is_repeated = written.contains_key(&path);
        let first = written.entry(path.clone()).or_insert_with(|| unit.files[0].clone()).clone();
        drop(written);
        if first != unit.files[0] {
            let message = format!("its output {} is also that of {}", path.display(), first.display());
            return Err(
                Diagnostic::new(message).help("rename one, or give their common folder, whose layout -o then keeps")
            );
        }
        if is_repeated && fs::read(&path).is_ok_and(|earlier| earlier != output.bytes) {
            let message = format!("two of its programs have the output {}", path.display());
            return Err(Diagnostic::new(message).help("give the batched twin a name that no variant has"));
        }
        self.write_if_changed(&path, &output.bytes, &report.inputs)?;
        report.outputs.push(path);
        Ok(())
    }

    fn write_if_changed(&self, path: &Path, bytes: &[u8], own_inputs: &[PathBuf]) -> Result<(), Diagnostic> {
        match fs::read(path) {
            Ok(old) if old == bytes => return Ok(()),
            Ok(_) => {
                let real = path.canonicalize().ok();
                let is_included = own_inputs.iter().any(|input| input.canonicalize().ok() == real);
                let real_sources = || self.sources.iter().filter_map(|source| source.canonicalize().ok()).collect();
                if is_included || real.is_some_and(|real| self.real_sources.get_or_init(real_sources).contains(&real)) {
                    return Err(Diagnostic::in_file(path, "an output would replace this input")
                        .help("send the output elsewhere"));
                }
            }
            Err(_) => {}
        }
        files::write(path, bytes)
    }
}

fn conclude(build: &Build, reports: &[Report]) -> Result<Exit, Stop> {
    let args = build.args;
    let several = reports.iter().flat_map(|report| &report.printed).count() > 1;
    for report in reports {
        report.messages.iter().for_each(complain);
        for output in &report.printed {
            if several && output.takes_comments {
                print(format!("// {}\n", output.name.replace(char::is_control, " ")))?;
            }
            print(&output.bytes)?;
        }
    }
    let total = |count: fn(&Report) -> usize| reports.iter().map(count).sum::<usize>();
    let (compiled, cached, failed) = (total(|r| r.compiled), total(|r| r.cached), total(|r| r.failed));
    if let Some(path) = args.depfile.as_deref().filter(|_| failed == 0) {
        let text = depfile::render(reports.iter().map(|report| (&report.outputs[..], &report.inputs[..])))?;
        let inputs: Vec<_> = reports.iter().flat_map(|report| report.inputs.clone()).collect();
        build.write_if_changed(path, text.as_bytes(), &inputs)?;
    }
    if compiled + cached + failed != 1 || args.spirv_check {
        complain(format!("{compiled} compiled, {cached} from the cache, {failed} failed"));
    }
    // A shard may be empty by chance, and the others then hold every program.
    Ok(if failed > 0 { Exit::Failed } else { Exit::Passed })
}
