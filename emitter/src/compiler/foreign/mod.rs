//! HLSL, Slang and WGSL, each through its makers' compiler.
//!
//! The one seam is [`Compilers`]: it gives a program's SPIR-V, notes in [`Includes`] every file that
//! was read, and has an identity for the cache. Afterwards only names and numbers are changed, so
//! that a scene fits a shader whichever compiler built it.

mod bindings;
mod draft;
mod dxc;
mod log;
mod names;
mod outline;
mod respell;
mod slangc;
mod varyings;
mod wgsl;
mod workspace;

use std::sync::OnceLock;

use draft::Draft;
pub(crate) use dxc::profile;
use outline::Outline;
use workspace::Workspace;

use super::glslang::Compiled;
use super::messages::line_in;
use super::tool::{Tool, command_words};
use super::{guard, user_lines};
use crate::source::Span;
use crate::syntax::{Includes, Store, lex};
use crate::{Code, Diagnostic, ErrorKind, Options, SpirvVersion, StageSource, spirv};

const DXC_VARIABLE: &str = "SHADERPROOF_DXC";
const SLANGC_VARIABLE: &str = "SHADERPROOF_SLANGC";

const GET_SLANGC: &str = "the Vulkan SDK has it, and so has the wheel `slangtorch` on PyPI. \
    Put it on PATH, or give its command in SHADERPROOF_SLANGC";

/// The file that a compiler is told to write.
const OUTPUT: &str = "shader.spv";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    Dxc,
    Slangc,
}

/// The compilers on this machine, each looked for when it is first needed.
#[derive(Default)]
pub(super) struct Compilers {
    /// Takes the place of `SHADERPROOF_DXC`.
    dxc_command: Option<String>,
    dxc: OnceLock<Result<Option<Tool>, Diagnostic>>,
    slangc: OnceLock<Result<Option<Tool>, Diagnostic>>,
}

/// One stage to compile.
struct Request<'a> {
    source: &'a StageSource,
    text: &'a Span,
    options: &'a Options,
}

impl Request<'_> {
    /// The version that was asked for, or else the lowest that the compilers do well.
    fn version(&self) -> SpirvVersion {
        let lowest = SpirvVersion { minor: if self.source.stage.in_opengl() { 3 } else { 4 } };
        self.source.spirv_version.or(self.options.spirv_version).unwrap_or(lowest)
    }

    fn is_slang(&self) -> bool {
        matches!(self.source.code, Code::Slang(_))
    }

    fn define_flags(&self) -> impl Iterator<Item = String> {
        self.options.defines.iter().map(|(name, value)| format!("-D{name}={value}"))
    }
}

/// A stage of HLSL or Slang, compiled, whose numbers may still change.
struct Unlinked<'a> {
    source: &'a StageSource,
    outline: Outline,
    draft: Draft,
    /// The inputs and outputs that have locations.
    ports: Vec<varyings::Port>,
    warnings: Vec<Diagnostic>,
}

impl Compilers {
    pub fn with_dxc(command: String) -> Self {
        Self { dxc_command: Some(command), ..Self::default() }
    }

    /// What the cache must know of the programs that would compile these stages.
    pub fn identity(&self, stages: &[StageSource]) -> Vec<[u8; 32]> {
        let external = stages.iter().filter(|source| matches!(source.code, Code::Hlsl(_) | Code::Slang(_)));
        external.filter_map(|source| Some(self.choose(&source.code).ok()?.1.identity)).collect()
    }

    /// Compiles the stages of one program, which are in pipeline order. One in another language gives `None`.
    pub fn compile(
        &self,
        stages: &[StageSource],
        options: &Options,
        includes: &mut Includes<'_>,
    ) -> Result<Vec<Option<Compiled>>, Diagnostic> {
        let mut unlinked = Vec::new();
        for source in stages {
            unlinked.push(match &source.code {
                Code::Hlsl(text) | Code::Slang(text) => Some(self.run(&Request { source, text, options }, includes)?),
                _ => None,
            });
        }
        varyings::link(&mut unlinked)?;
        bindings::assign(&mut unlinked.iter_mut().flatten().collect::<Vec<_>>())?;
        let finish = |(source, unlinked): (&StageSource, Option<Unlinked>)| match &source.code {
            Code::Wgsl(text) => wgsl::compile(&Request { source, text, options }).map(Some),
            _ => Ok(unlinked.map(|stage| Compiled { words: stage.draft.words(), warnings: stage.warnings })),
        };
        stages.iter().zip(unlinked).map(finish).collect()
    }

    fn choose(&self, code: &Code) -> Result<(Maker, &Tool), Diagnostic> {
        let is_hlsl = matches!(code, Code::Hlsl(_));
        let find_dxc = || find("dxc", DXC_VARIABLE, self.dxc_command.clone());
        if is_hlsl && let Some(dxc) = self.dxc.get_or_init(find_dxc).as_ref().map_err(Clone::clone)? {
            return Ok((Maker::Dxc, dxc));
        }
        match self.slangc.get_or_init(|| find("slangc", SLANGC_VARIABLE, None)).as_ref().map_err(Clone::clone)? {
            Some(slangc) => Ok((Maker::Slangc, slangc)),
            None if is_hlsl => Err(Diagnostic::new("HLSL needs DXC or slangc, and neither is installed")
                .of_kind(ErrorKind::MissingTool)
                .help(format!("put `dxc` on PATH, or install slangc: {GET_SLANGC}"))),
            None => Err(Diagnostic::new("Slang needs slangc, which is not installed")
                .of_kind(ErrorKind::MissingTool)
                .help(GET_SLANGC)),
        }
    }

    fn run<'a>(&self, request: &Request<'a>, includes: &mut Includes<'_>) -> Result<Unlinked<'a>, Diagnostic> {
        let Request { source, text, options } = *request;
        check_arguments(request)?;
        let (maker, tool) = self.choose(&source.code).map_err(|error| error.about(text.file().path()))?;
        let mut workspace = Workspace::gather(request, includes)?;
        let outline = read_outline(request, maker, &workspace, includes)?;
        let flags = match maker {
            Maker::Dxc => dxc::flags(request, &workspace),
            Maker::Slangc => slangc::prepare(request, &outline, &mut workspace),
        };
        let failed = |why: String| text.error(format!("{} failed: {why}", tool.program.display()));
        let finished = tool.run(&workspace.files(), &flags).map_err(|error| failed(error.to_string()))?;
        let messages = match maker {
            Maker::Dxc => dxc::messages(&finished.log),
            Maker::Slangc => slangc::messages(&finished.log),
        };
        let warnings = log::conclude(&messages, &workspace, text).map_err(|error| {
            let lacks_entry_point = error.kind == ErrorKind::Invalid && !outline.words.contains(&source.entry_point);
            let missing = text.error(format!("the source has no function named `{}`", source.entry_point));
            if lacks_entry_point {
                Diagnostic { related: vec![error], ..missing }
            } else if maker == Maker::Slangc && !request.is_slang() && error.help.is_none() {
                error.help("this is from slangc, which is stricter than DXC; HLSL goes to DXC if that is installed")
            } else {
                error
            }
        })?;
        if !finished.status.success() {
            return Err(failed(finished.status.to_string()).of_kind(ErrorKind::Unsupported));
        }
        if maker == Maker::Slangc {
            slangc::check_files_read(&finished, &workspace).map_err(|error| error.at(text))?;
        }
        let bytes = finished.read(OUTPUT).map_err(|_| failed("it wrote no output".into()))?;
        let mut words = spirv::words_from_bytes(&bytes).map_err(|error| failed(error.message))?;
        // slangc may use a capability of a later version than the one that it writes.
        let needed = spirv::lowest_version(&words).map_err(|error| failed(error.message))?;
        if needed > request.version() && source.spirv_version.or(options.spirv_version).is_none() {
            let later = StageSource { spirv_version: Some(needed), ..source.clone() };
            let Unlinked { outline, draft, ports, warnings, .. } =
                self.run(&Request { source: &later, text, options }, includes)?;
            return Ok(Unlinked { source, outline, draft, ports, warnings });
        }
        if options.user_lines {
            words = user_lines::relocate(&words, |file, line| Some(line_in(workspace.original_of(file)?, line)))?;
        }
        let mut draft = Draft::new(&words).map_err(|error| failed(error.message))?;
        draft.forget_unknown_language();
        draft.drop_stray_modes();
        if options.debug_info {
            draft.replace_strings(|string| Some(workspace.original_of(string)?.file().path().display().to_string()));
        }
        names::tidy_resources(&mut draft);
        let ports = varyings::name_ports(&mut draft, source, &outline);
        Ok(Unlinked { source, outline, draft, ports, warnings })
    }
}

/// The command given, or else the variable's, or else `name` if it is on PATH. An empty command means none.
fn find(name: &str, variable: &str, given: Option<String>) -> Result<Option<Tool>, Diagnostic> {
    let Some(command) = given.or_else(|| std::env::var(variable).ok()) else { return Ok(Tool::new(&[name]).ok()) };
    if command.is_empty() {
        return Ok(None);
    }
    let unmatched =
        || Diagnostic::new(format!("the quotes in `{command}` do not match")).of_kind(ErrorKind::MissingTool);
    let tool = Tool::new(&command_words(&command).ok_or_else(unmatched)?);
    tool.map(Some).map_err(|error| error.help(format!("{variable} is the command that runs {name}")))
}

/// What reaches the command line must not be taken for another flag.
fn check_arguments(request: &Request) -> Result<(), Diagnostic> {
    let defines = &request.options.defines;
    let is_name = |name: &str| name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let mut names = defines.iter().map(|(name, _)| name).chain([&request.source.entry_point]);
    if let Some(name) = names.find(|name| !is_name(name) || name.contains(char::is_control)) {
        return Err(request.text.error(format!("`{}` is not a name", name.escape_debug())));
    }
    match defines.iter().find(|(_, value)| value.contains(['\0', '\n'])) {
        Some((_, value)) => {
            Err(request.text.error(format!("`{}` contains a NUL or a line break", value.escape_debug())))
        }
        None => Ok(()),
    }
}

/// Also holds the source to the limits, which the compilers lack.
fn read_outline(
    request: &Request,
    maker: Maker,
    workspace: &Workspace,
    includes: &mut Includes<'_>,
) -> Result<Outline, Diagnostic> {
    let predefined: &[&str] = match maker {
        Maker::Dxc => &["__spirv__", "__hlsl_dx_compiler"],
        Maker::Slangc if request.is_slang() => &["__SLANG__", "__SLANG_COMPILER__"],
        Maker::Slangc => &["__spirv__", "__HLSL__", "__SLANG_COMPILER__"],
    };
    let mut defines: Vec<_> = predefined.iter().map(|&name| (name.to_owned(), "1".to_owned())).collect();
    defines.extend_from_slice(&request.options.defines);
    let store = Store::default();
    let preprocessed = guard::preprocessed(&store, request.text, &defines, includes)?;
    // Slang's modules, and macros that only C's preprocessor has, are read as they are written.
    let unread = match preprocessed {
        None => 0,
        Some(_) if request.is_slang() => 1,
        Some(_) => usize::MAX,
    };
    let mut tokens = preprocessed.unwrap_or_default();
    for original in workspace.originals().skip(unread) {
        tokens.extend(guard::without_directives(&lex(&store, original)?));
    }
    guard::check_depth(&tokens)?;
    let words: Vec<&str> = tokens.iter().map(|token| token.text).collect();
    Ok(Outline::read(&words, &request.source.entry_point))
}
