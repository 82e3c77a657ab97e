//! The keys that name a program and say how to compile it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::state::set;
use super::values::{At, OneOrMore};
use super::words::Word;
use crate::emitter::reflection::{Dialect, Stage};
use crate::emitter::semantic::{Argument, Direction, Semantic, ShaderInformation};
use crate::emitter::source::Span;
use crate::emitter::{ClipDepth, Diagnostic, Options, OutputOrder, ProgramSource, ShaderOutline};
use crate::scene::{ProgramId, Shaders};

#[derive(Deserialize, JsonSchema)]
pub(super) struct ProgramKeys {
    /// The stage files of one program (GLSL, HLSL or SPIR-V), one `.shader` file, or `.sem` files.
    pub shader: Option<At<OneOrMore<String>>>,
    /// A variant of the `.shader` file.
    variant: Option<At<String>>,
    /// Draw so many sprites at once, with the `.shader` file's batched twin.
    batch: Option<At<u16>>,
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
pub(crate) enum Definition {
    Flag(bool),
    Whole(i64),
    Float(f64),
    Text(String),
}

impl Definition {
    /// The macro's text, or `None` if it is left undefined.
    pub(crate) fn body(&self) -> Option<String> {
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

    /// The program of a draw, which takes what it leaves out from its pass. Equal ones are added once.
    pub(super) fn program(
        &mut self,
        span: &Span,
        own: &ProgramKeys,
        inherited: Option<&ProgramKeys>,
        options: Options,
    ) -> Result<Program, Diagnostic> {
        let shader = own.shader.as_ref().or(inherited.and_then(|keys| keys.shader.as_ref())).ok_or_else(|| {
            span.error("there is no `shader` here")
                .help("write shader = [\"name.vert\", \"name.frag\"] or shader = \"name.shader\"")
        })?;
        let variant = own.variant.as_ref().or(inherited.and_then(|keys| keys.variant.as_ref()));
        let batch = own.batch.as_ref().or(inherited.and_then(|keys| keys.batch.as_ref()));
        let (name, count) = (variant.map(|name| name.as_str()), batch.map(|count| u32::from(**count)));
        let identity = format!("{:?} {name:?} {count:?} {options:?}", shader.as_slice());
        self.spend_on_draw(span, 2 * identity.len())?;
        if let Some(program) = self.programs.get(&identity) {
            return Ok(program.clone());
        }

        let at = self.span(shader);
        let paths = shader.as_slice().iter().map(|path| self.read(&at, path, |path| Ok(path.to_owned())));
        let paths: Vec<PathBuf> = paths.collect::<Result<_, _>>()?;
        paths.iter().try_for_each(|path| self.budget.spend_on_file(&at, path))?;
        if self.budget.is_measuring() {
            let sprites = Some((vk::PrimitiveTopology::TRIANGLE_LIST, 3));
            let stand_in = Program { id: ProgramId(0), sprites, streams: Rc::new([]) };
            return Ok(self.programs.entry(identity).or_insert(stand_in).clone());
        }
        let mut source = ProgramSource::from_files(&paths).map_err(|error| error.at(&at))?;
        if let ProgramSource::Stages { name, .. } = &mut source {
            // Scenes often share a vertex stage, so its name would tell programs apart the least.
            let is_fragment = |path: &&PathBuf| {
                path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains(".frag"))
            };
            *name = paths.iter().find(is_fragment).and_then(|path| ProgramSource::stem(path)).unwrap_or(name.clone());
        }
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
        let streams = semantic_streams(&source, &options).into();
        let program = Program { id: self.scene.add_program(at.with(Shaders::new(source, options))), sprites, streams };
        self.programs.insert(identity, program.clone());
        Ok(program)
    }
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
