//! The keys that name a program and say how to compile it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::reading::ReadingKeys;
use super::settings::Settings;
use super::state::set;
use super::table::Table;
use super::values::{At, OneOrMore};
use super::words::Word;
use crate::emitter::reflection::{Dialect, Stage};
use crate::emitter::semantic::{Argument, Direction, Semantic, ShaderInformation};
use crate::emitter::source::Span;
use crate::emitter::{ClipDepth, Diagnostic, Options, OutputOrder, ProgramFiles, ProgramSource, ShaderOutline};
use crate::readable::{SETTINGS_FILE, project_root};
use crate::scene::{ProgramId, Shaders};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ProgramKeys {
    /// The source or SPIR-V files of one program, one `.shader` file, or `.sem` files.
    shader: Option<At<OneOrMore<String>>>,
    /// The name of a program that shaderproof.toml lists. `shader` then adds any stages that it lacks.
    program: Option<At<String>>,
    /// A variant of the `.shader` file.
    variant: Option<At<String>>,
    /// Draw so many sprites at once, with the `.shader` file's batched twin.
    batch: Option<At<u16>>,
    #[serde(skip)]
    reading: ReadingKeys,
}

impl ProgramKeys {
    /// Takes them, and the [`ReadingKeys`], out of a table.
    pub fn take(table: &mut Table) -> Result<Self, Diagnostic> {
        Ok(Self { reading: table.take()?, ..table.take()? })
    }

    pub fn names_a_program(&self) -> bool {
        self.shader.is_some() || self.program.is_some()
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct CompileKeys {
    /// Whose conventions GLSL stage files follow, where their text leaves it open.
    dialect: Option<Word<Dialect>>,
    /// Macros. `true` is 1, and `false` leaves one undefined.
    #[serde(default)]
    pub defines: BTreeMap<String, Definition>,
    /// Folders that `#include` searches.
    #[serde(default)]
    include: Vec<At<String>>,
    /// Who converts a GL program's clip z: the pipeline, or the shader (`remap`).
    clip_depth: Option<Word<ClipDepth>>,
    /// Whether the explicit locations of GL fragment outputs are kept.
    outputs: Option<Word<OutputOrder>>,
    /// Put the automatic uniforms of semantic functions in a uniform buffer.
    uniform_buffer: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, a number or a boolean")]
pub(super) enum Definition {
    Flag(bool),
    Whole(i64),
    Float(f64),
    Text(String),
}

impl Definition {
    /// The macro's text, or `None` if it is left undefined.
    pub fn body(&self) -> Option<String> {
        match self {
            Self::Flag(defined) => defined.then(|| "1".into()),
            Self::Whole(value) => Some(value.to_string()),
            Self::Float(value) => Some(format!("{value:?}")),
            Self::Text(text) => Some(text.clone()),
        }
    }
}

/// A program of the scene.
#[derive(Clone)]
pub(super) struct Program {
    pub id: ProgramId,
    /// The topology and number of vertices that a canvas shader is written for.
    pub sprites: Option<(vk::PrimitiveTopology, u32)>,
    /// The attributes of a semantic function, each with the stream that its semantic stands for.
    pub streams: Rc<[(String, &'static str)]>,
    /// The streams that are made on demand, and that its vertex stage speaks of.
    pub mentioned: Vec<&'static str>,
}

impl Builder<'_> {
    /// `options` with these keys on top.
    pub(super) fn options(&self, options: &Options, keys: &CompileKeys) -> Options {
        let mut options = options.clone();
        options.dialect = keys.dialect.map(|Word(dialect)| dialect).or(options.dialect);
        set(&mut options.clip_depth, keys.clip_depth);
        set(&mut options.outputs, keys.outputs);
        options.auto_uniform_buffer = keys.uniform_buffer.unwrap_or(options.auto_uniform_buffer);
        options
            .include_dirs
            .splice(0..0, keys.include.iter().map(|folder| self.span(folder).file().folder().join(&**folder)));
        options.defines.retain(|(name, _)| !keys.defines.contains_key(name));
        let defined = keys.defines.iter().filter_map(|(name, definition)| Some((name.clone(), definition.body()?)));
        options.defines.extend(defined);
        options
    }

    fn named_files(&mut self, shader: &At<OneOrMore<String>>) -> Result<ProgramFiles, Diagnostic> {
        let at = self.span(shader);
        let paths = shader.as_slice().iter().map(|path| self.read(&at, path, |path| Ok(path.to_owned())));
        paths.collect::<Result<_, _>>().map(ProgramFiles::new)
    }

    /// The files of a program that the project lists, whose keys go over `options`.
    fn listed_files(&mut self, name: &At<String>, options: &mut Options) -> Result<ProgramFiles, Diagnostic> {
        let unknown = self.span(name).error(format!("{SETTINGS_FILE} lists no program named `{}`", **name));
        let Some(root) = project_root(self.file.scene().path()) else { return Err(unknown) };
        let settings = Settings::of(&root, options.confinement.as_ref())?;
        let programs = settings.programs(options)?;
        let Some(listed) = programs.iter().find(|program| program.name == **name) else {
            return Err(unknown.suggest(name, programs.iter().map(|program| &program.name)));
        };
        settings.apply_listing(listed.listing, options)?;
        self.scene.files.extend_from_slice(&listed.files.files);
        Ok(listed.files.clone())
    }

    /// The files of a program, and where they are named. Its keys go over `options`.
    fn files_of(
        &mut self,
        span: &Span,
        own: &ProgramKeys,
        inherited: Option<&ProgramKeys>,
        options: &mut Options,
    ) -> Result<(Span, ProgramFiles), Diagnostic> {
        let namer = [Some(own), inherited].into_iter().flatten().find(|keys| keys.names_a_program()).unwrap_or(own);
        let (at, files) = match (&namer.shader, &namer.program) {
            (Some(shader), None) => (self.span(shader), self.named_files(shader)?),
            (None, Some(name)) => (self.span(name), self.listed_files(name, options)?),
            (Some(shader), Some(name)) => {
                let mut files = self.listed_files(name, options)?;
                files.files.extend(self.named_files(shader)?.files);
                (self.span(name), files)
            }
            (None, None) => {
                return Err(span
                    .error("there is no `shader` here")
                    .help("write shader = [\"name.vert\", \"name.frag\"] or shader = \"name.shader\""));
            }
        };
        for keys in inherited.into_iter().chain([own]) {
            keys.reading.apply(self.file, options)?;
        }
        Ok((at, files))
    }

    /// The source of a program, which is not added to the scene.
    pub(super) fn source_of(
        &mut self,
        span: &Span,
        keys: &ProgramKeys,
        mut options: Options,
    ) -> Result<ProgramSource, Diagnostic> {
        let (at, files) = self.files_of(span, keys, None, &mut options)?;
        files.read(&options).map_err(|error| error.at(&at))
    }

    /// The program of a draw, which takes what it leaves out from its pass. Equal ones are added once.
    pub(super) fn program(
        &mut self,
        span: &Span,
        own: &ProgramKeys,
        inherited: Option<&ProgramKeys>,
        mut options: Options,
    ) -> Result<Program, Diagnostic> {
        let (at, files) = self.files_of(span, own, inherited, &mut options)?;
        let variant = own.variant.as_ref().or(inherited.and_then(|keys| keys.variant.as_ref()));
        let batch = own.batch.as_ref().or(inherited.and_then(|keys| keys.batch.as_ref()));
        let name = variant.map(|name| name.as_str());
        let count = batch.map(|count| u32::from(**count));
        let identity = format!("{files:?} {name:?} {count:?} {options:?} {:?}", surrounding_ranges(&options));
        self.spend_on_draw(span, 2 * identity.len())?;
        if let Some(program) = self.programs.get(&identity) {
            return Ok(program.clone());
        }

        files.files.iter().try_for_each(|path| self.budget.spend_on_file(&at, path))?;
        self.scene.files.extend(options.reading.files().map(PathBuf::from));
        if self.budget.is_measuring() {
            let sprites = Some((vk::PrimitiveTopology::TRIANGLE_LIST, 3));
            let stand_in = Program { id: ProgramId(0), sprites, streams: Rc::new([]), mentioned: Vec::new() };
            return Ok(self.programs.entry(identity).or_insert(stand_in).clone());
        }
        let mut source = files.read(&options).map_err(|error| error.at(&at))?;
        let mut sprites = None;
        if let ProgramSource::Shader { file, program, variant: chosen } = &mut source {
            *chosen = name.map(str::to_owned);
            sprites = Some(count.map_or((vk::PrimitiveTopology::TRIANGLE_STRIP, 4), |count| {
                (vk::PrimitiveTopology::TRIANGLE_LIST, 6 * count)
            }));
            // A fault in the file is left for the compiler to report, once the scene's files are known.
            if let Ok(outline) = ShaderOutline::read(file, &options) {
                outline
                    .check(None, name)
                    .map_err(|error| error.at(&variant.map_or(at.clone(), |name| self.span(name))))?;
                if let Some(batch) = batch {
                    let lacking = || self.span(batch).error(format!("`{}` has no `batched` twin", outline.program));
                    *program = Some(outline.twin.clone().ok_or_else(lacking)?);
                }
                sprites = sprites.filter(|_| outline.is_canvas);
            }
        } else if let Some(key) = variant.map(|name| self.span(name)).or(batch.map(|count| self.span(count))) {
            return Err(key
                .error("only a `.shader` file has variants and batches")
                .help("use `defines` or `instances`"));
        }
        let mentioned = super::attributes::mentioned_streams(&source);
        let streams = semantic_streams(&source, &options).into();
        let program =
            Program { id: self.scene.add_program(at.with(Shaders::new(source, options))), sprites, streams, mentioned };
        self.programs.insert(identity, program.clone());
        Ok(program)
    }
}

/// A span prints as its line, which two texts in one scene may share.
fn surrounding_ranges(options: &Options) -> [Option<Range<usize>>; 2] {
    [&options.reading.prelude, &options.reading.epilogue].map(|text| text.as_ref().map(Span::range))
}

fn semantic_streams(source: &ProgramSource, options: &Options) -> Vec<(String, &'static str)> {
    let ProgramSource::Semantic { files, .. } = source else { return Vec::new() };
    // The compiler reports a fault in the files.
    let functions = ShaderInformation::read(files, options).unwrap_or_default();
    let arguments = functions.into_iter().filter(|it| it.stage == Stage::Vertex).flat_map(|it| it.arguments);
    let stream = |Argument { name, semantic, direction, .. }| {
        let stream = match semantic.filter(|_| direction != Direction::Out)? {
            Semantic::Position => "position",
            Semantic::Normal => "normal",
            Semantic::Tangent => "tangent",
            Semantic::TexCoord(0) => "uv",
            Semantic::Color(0) => "color",
            _ => return None,
        };
        Some((name, stream))
    };
    arguments.filter_map(stream).collect()
}
