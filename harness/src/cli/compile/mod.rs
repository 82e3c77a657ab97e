//! `shaderproof compile`: builds programs in parallel, and writes what was asked for.

mod args;
mod depfile;
mod emit;
mod inputs;
mod outputs;
mod rehearsal;
#[cfg(feature = "cross")]
mod translate;

use std::path::PathBuf;

pub use args::Args;
use emit::Output;
use inputs::Unit;
use outputs::Writer;

use super::{Exit, Stop, complain, print};
use crate::emitter::target::mark::FileForm;
use crate::emitter::{self, Compiler, Diagnostic, ErrorKind, Options, ProgramSource, ShaderOutline};
use crate::project::SETTINGS_FILE;
use crate::{files, parallel};

pub fn run(args: Args) -> Result<Exit, Stop> {
    let mut units = inputs::find(&args.paths, args.output.as_deref(), &args.shaders.flags())?;
    if units.is_empty() {
        return Err(Exit::NothingChecked.because("there is no shader in the folders given"));
    }
    if let Some(path) = args.depfile.as_deref().filter(|path| ProgramSource::is_shader_file(path)) {
        return Err(
            Exit::Usage.because(format!("--depfile takes the file to write, and {} names a shader", path.display()))
        );
    }
    let mut inputs: Vec<_> = units.iter().flat_map(|unit| unit.files().to_vec()).collect();
    units.retain(|unit| args.shard.contains(&unit.found.name));
    let cache = emitter::default_cache_folder().filter(|_| !args.no_cache);
    let mut compiler = cache.map_or_else(Compiler::new, Compiler::with_cache);
    if let Some(command) = &args.dxc {
        compiler = compiler.with_dxc(command);
    }
    let build = Build {
        #[cfg(feature = "cross")]
        translator: translate::Translator::new(&args, &compiler)?,
        args: &args,
        compiler: &compiler,
    };
    let jobs = args.jobs.map_or_else(parallel::cores, usize::from);
    let reports = parallel::map(&units, jobs, |unit| {
        let mut report = Report::default();
        if let Err(error) = build.unit(unit, &mut report) {
            report.fail(&error);
        }
        report
    });
    let mut reports = reports.map_err(|error| Exit::Setup.with(error))?;

    // Nothing is written until every input is known.
    inputs.extend(reports.iter().flat_map(|report| report.inputs.clone()));
    let writer = Writer::new(&args, inputs);
    writer.write_all(&mut reports, jobs).map_err(|error| Exit::Setup.with(error))?;
    conclude(&args, &writer, &reports)
}

/// What came of one set of files.
#[derive(Default)]
struct Report {
    /// Warnings, errors and explanations, for standard error.
    messages: Vec<String>,
    printed: Vec<Output>,
    /// What goes into files.
    outputs: Vec<Output>,
    /// The unit's own files first.
    inputs: Vec<PathBuf>,
    compiled: usize,
    cached: usize,
    failed: usize,
    lacks_tool: bool,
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
        self.lacks_tool |= error.kind == ErrorKind::MissingTool;
        self.say(error);
    }
}

struct Build<'a> {
    args: &'a Args,
    compiler: &'a Compiler,
    #[cfg(feature = "cross")]
    translator: translate::Translator<'a>,
}

impl Build<'_> {
    fn unit(&self, unit: &Unit, report: &mut Report) -> Result<(), Diagnostic> {
        let options = self.args.options(&unit.found)?;
        let source = unit.found.files.read(&options)?;
        rehearsal::check(self.args, unit.files(), &source)?;
        report.inputs.extend_from_slice(unit.files());
        report.inputs.extend(options.reading.files().map(PathBuf::from));
        if self.args.depfile.is_some() {
            let settings = unit.found.project.as_ref().map(|project| project.root.join(SETTINGS_FILE));
            report.inputs.extend(settings.filter(|path| path.is_file()).map(|path| files::shortened(&path)));
        }
        for variant in self.variants(&source, &options)? {
            if let Err(mut error) = self.program(unit, &variant, &options, report) {
                if let ProgramSource::Shader { variant: Some(name), .. } = &variant {
                    error.message += &format!(" (in the variant {name})");
                }
                report.fail(&error.about(&unit.files()[0]));
            }
        }
        for &emit in if report.failed == 0 { &self.args.emit[..] } else { &[] } {
            for output in emit::of_source(emit, self.compiler, unit, &source, &options)? {
                self.deliver(output, report);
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
        program.warnings.iter().chain(&unit.doubt(&program.reflection)).for_each(|warning| report.say(warning));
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
                self.deliver(output, report);
            }
        }
        *if rebuild.is_some() { &mut report.compiled } else { &mut report.cached } += 1;
        Ok(())
    }

    fn deliver(&self, output: Output, report: &mut Report) {
        if output.is_text() && self.args.output.is_none() {
            report.printed.push(output);
        } else {
            report.outputs.push(output);
        }
    }
}

fn conclude(args: &Args, writer: &Writer, reports: &[Report]) -> Result<Exit, Stop> {
    let several = reports.iter().flat_map(|report| &report.printed).count() > 1;
    for report in reports {
        report.messages.iter().for_each(complain);
        for output in &report.printed {
            if several && output.form == FileForm::Code {
                print(format!("// {}\n", output.name.replace(char::is_control, " ")))?;
            }
            print(&output.bytes)?;
        }
    }
    let total = |count: fn(&Report) -> usize| reports.iter().map(count).sum::<usize>();
    let compiled = total(|report| report.compiled);
    let cached = total(|report| report.cached);
    let failed = total(|report| report.failed);
    if let Some(path) = args.depfile.as_deref().filter(|_| failed == 0) {
        writer.write_depfile(path, reports)?;
    }
    if compiled + cached + failed != 1 || args.spirv_check {
        complain(format!("{compiled} compiled, {cached} from the cache, {failed} failed"));
    }
    if reports.iter().any(|report| report.lacks_tool) {
        return Ok(Exit::Setup);
    }
    // A shard may be empty by chance, and the others then hold every program.
    Ok(if failed > 0 { Exit::Failed } else { Exit::Passed })
}
