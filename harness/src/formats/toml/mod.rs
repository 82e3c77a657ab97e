//! TOML scenes. Reads the scene and the files that it names, and leaves every name that
//! belongs to a shader for the planner to resolve.

mod bind;
mod buffer;
mod document;
mod draw;
mod expect;
mod matrix;
mod mesh;
mod paint;
mod pass;
mod pattern;
mod permutations;
mod program;
mod reading;
mod schema;
mod settings;
mod shapes;
mod shared_draws;
mod state;
mod table;
mod texture;
mod values;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

pub use document::MAX_BASES;
pub use permutations::{MAX_COMBINATIONS, Parameters};
pub use schema::schema;
pub(crate) use settings::Settings;
#[cfg(feature = "cli")]
pub(crate) use values::fraction;

use self::document::Document;
use self::expect::ToleranceKey;
use self::permutations::Permutations;
use self::shared_draws::SharedDraws;
use self::table::{Raw, Table, typed};
use self::values::{At, List};
use super::Outline;
use super::budget::Budget;
use crate::emitter::source::{Confinement, SourceFile, Span, Spanned};
use crate::emitter::{Diagnostic, Options};
use crate::scene::{BufferId, Check, ImageId, ImageRef, Requirement, Scene, Step, Style, Waiver};

/// The largest scene file. Bulky data belongs in image, OBJ and buffer files.
pub const MAX_SCENE_BYTES: usize = 1 << 20;
/// The most bytes in the values, streams and defines of a scene's draws, each of which has its own copy.
pub const MAX_DRAW_BYTES: usize = 32 << 20;
/// The most streams in one mesh.
pub const MAX_STREAMS: usize = 64;

#[derive(Deserialize, JsonSchema)]
struct SceneKeys {
    /// The width and height of each pass; 256 by 256 by default.
    size: Option<At<List<u32, 2>>>,
    /// `false` leaves only the expectations.
    golden: Option<At<bool>>,
    /// How far a picture may be from its golden: an amount for each channel, such as "3/255", or a table.
    tolerance: Option<At<ToleranceKey>>,
    /// The camera of every draw that has none of its own.
    camera: Option<At<matrix::Camera>>,
    /// Device features and extensions without which the scene is skipped.
    #[serde(default)]
    requires: Vec<At<String>>,
    /// Validation message ids that do not fail the scene, each with the reason.
    #[serde(default)]
    allow: BTreeMap<String, At<String>>,
    /// Inputs that the audit's binding coverage need not prove, each with the reason.
    #[serde(default)]
    waive: BTreeMap<String, At<String>>,
    /// Outputs that `run --against gl` does not compare, each with the reason.
    #[serde(default)]
    differs_in_gl: BTreeMap<String, At<String>>,
}

#[derive(Deserialize, JsonSchema)]
struct GoldenKeys {
    /// Compare it with a golden of its name after the last pass.
    #[serde(default)]
    golden: bool,
    /// How far it may be from that golden.
    tolerance: Option<At<ToleranceKey>>,
}

/// A scene as far as it has been read.
struct Builder<'f> {
    file: &'f Document,
    scene: Scene,
    budget: &'f Budget,
    copied: usize,
    size: [u32; 2],
    golden: bool,
    tolerance: Option<At<ToleranceKey>>,
    camera: Option<At<matrix::Camera>>,
    options: Options,
    textures: BTreeMap<String, ImageId>,
    buffers: BTreeMap<String, BufferId>,
    meshes: BTreeMap<String, Rc<mesh::Mesh>>,
    programs: BTreeMap<String, program::Program>,
    pass_names: BTreeMap<String, usize>,
    passes: Vec<pass::Pass>,
}

/// Reads a scene from text. Its paths are relative to the folder of `path`, which need not exist.
pub fn parse_str(path: impl AsRef<Path>, text: &str) -> Result<Scene, Diagnostic> {
    parse(&SourceFile::new(path.as_ref(), text), &Options::default())
}

/// Reads a scene, whose own compiler settings go on top of `options`.
pub fn parse(file: &Arc<SourceFile>, options: &Options) -> Result<Scene, Diagnostic> {
    parse_case(file, options, &Parameters::default())
}

/// As [`parse`], for one combination of its `[matrix]`.
pub(super) fn parse_case(
    file: &Arc<SourceFile>,
    options: &Options,
    parameters: &Parameters,
) -> Result<Scene, Diagnostic> {
    let document = Document::read(file, options.confinement.as_ref())?;
    Budget::around(|budget| parse_within(&document, options, parameters, budget))
}

/// The cases that a scene file makes, and the files that it extends.
pub(super) fn outline(path: &Path, confinement: impl FnOnce() -> Confinement) -> Result<Outline, Diagnostic> {
    let file = SourceFile::read(path)?;
    // Most scenes have neither, and a search reads thousands.
    if !file.text().contains("matrix") && !file.text().contains("extends") {
        return Ok(Outline::default());
    }
    let confinement = confinement();
    confinement.admit(path)?;
    let document = Document::read(&file, Some(&confinement))?;
    let mut outline = Outline { bases: document.paths().skip(1).map(Into::into).collect(), ..Outline::default() };
    if let Some(matrix) = Permutations::take(&document, &mut document.keys()?)? {
        outline.cases = matrix.cases()?;
    }
    Ok(outline)
}

/// Whether a scene file, or one that it extends, has a `[[pass]]`.
pub(crate) fn has_passes(path: &Path, confinement: &Confinement) -> bool {
    let document = SourceFile::read(path).and_then(|file| Document::read(&file, Some(confinement)));
    document.is_ok_and(|document| document.keys().is_ok_and(|keys| keys.contains_key("pass")))
}

fn parse_within(
    file: &Document,
    options: &Options,
    parameters: &Parameters,
    budget: &Budget,
) -> Result<Scene, Diagnostic> {
    let mut entries = file.keys()?;
    let matrix = Permutations::take(file, &mut entries)?;
    let macros = matrix.map(|matrix| matrix.apply(file, parameters, &mut entries)).transpose()?;
    let mut root = Table::root(file, entries);
    root.know(&["extends", "matrix"]);
    let shared_draws = SharedDraws::take(file, &mut root)?;
    let keys: SceneKeys = root.take()?;
    let mut compile: program::CompileKeys = root.take()?;
    compile.defines.extend(macros.unwrap_or_default());
    let (textures, buffers, meshes) = (root.named("texture")?, root.named("buffer")?, root.named("mesh")?);
    let (passes, expectations) = (root.list("pass")?, root.list("expect")?);
    let start = root.finish()?;
    if passes.is_empty() {
        return Err(start.error("the scene has no `[[pass]]`"));
    }

    let golden_key = keys.golden.as_ref().map_or(start, |golden| file.span(golden.range()));
    let mut builder = Builder::new(file, budget, keys)?;
    builder.options = Options { require_clear_dialect: true, ..builder.options(options, &compile) };
    let mut texture_goldens = Vec::new();
    for (span, name, raw) in textures {
        texture_goldens.extend(builder.named_texture(&span, name, raw)?);
    }
    for (span, name, raw) in buffers {
        let buffer = builder.buffer(&span, &name, &typed(file, raw)?)?;
        builder.buffers.insert(name, builder.scene.add_buffer(span.with(buffer)));
    }
    for (_, name, raw) in meshes {
        let mesh = builder.mesh(raw)?;
        builder.meshes.insert(name, mesh);
    }
    let last_drawn = passes.iter().rposition(|pass| !pass.has("dispatch"));
    for (index, mut pass) in passes.into_iter().enumerate() {
        shared_draws.add_to(file, &mut pass)?;
        builder.pass(pass, last_drawn == Some(index))?;
    }
    if expectations.is_empty() && texture_goldens.is_empty() && !builder.passes.iter().any(|pass| pass.has_golden) {
        return Err(golden_key
            .error("the scene checks nothing: it has no golden and no expectation")
            .help("add an `[[expect]]`, or set `golden = true` on a pass or a `[texture.NAME]`"));
    }
    expectations.into_iter().try_for_each(|table| builder.expect(table))?;

    let Builder { mut scene, passes, .. } = builder;
    for Spanned { value, span } in passes.into_iter().flat_map(|pass| pass.steps).chain(texture_goldens) {
        scene.push(&span, value)?;
    }
    scene.files.sort();
    scene.files.dedup();
    Ok(scene)
}

impl<'f> Builder<'f> {
    fn new(file: &'f Document, budget: &'f Budget, keys: SceneKeys) -> Result<Self, Diagnostic> {
        let mut builder = Builder {
            file,
            scene: Scene::new(Style::Scene),
            budget,
            copied: 0,
            size: [256, 256],
            golden: keys.golden.as_deref().copied().unwrap_or(true),
            tolerance: keys.tolerance,
            camera: keys.camera,
            options: Options::default(),
            textures: BTreeMap::new(),
            buffers: BTreeMap::new(),
            meshes: BTreeMap::new(),
            programs: BTreeMap::new(),
            pass_names: BTreeMap::new(),
            passes: Vec::new(),
        };
        builder.size = keys.size.map_or(Ok(builder.size), |size| builder.picture_size(&size))?;
        builder.scene.files.extend(file.paths().map(Into::into));
        builder.scene.requirements =
            keys.requires.iter().map(|name| builder.span(name).with(requirement(name))).collect();
        builder.scene.allowed_messages = builder.waivers(&keys.allow)?;
        builder.scene.unproved_inputs = builder.waivers(&keys.waive)?;
        builder.scene.against.exempt = builder.waivers(&keys.differs_in_gl)?;
        builder.scene.against.tolerance =
            builder.tolerance.as_ref().map(|key| builder.read_tolerance(key)).unwrap_or_default();
        Ok(builder)
    }

    fn span<T>(&self, value: &At<T>) -> Span {
        self.file.span(value.range())
    }

    /// Counts bytes towards [`MAX_DRAW_BYTES`].
    fn spend_on_draw(&mut self, span: &Span, bytes: usize) -> Result<(), Diagnostic> {
        self.copied += bytes;
        if self.copied > MAX_DRAW_BYTES {
            return Err(span.error(format!("the scene's draws are past the limit of {} MiB", MAX_DRAW_BYTES >> 20)));
        }
        Ok(())
    }

    /// As [`read`](Self::read), for a file whose bytes count. `None` if it is only being measured.
    fn read_counted<T>(
        &mut self,
        span: &Span,
        name: &str,
        read: impl FnOnce(&Path) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.budget.spend_on_file(span, &self.path(span, name)?)?;
        (!self.budget.is_measuring()).then(|| self.read(span, name, read)).transpose()
    }

    /// The path of a file that the scene names at `span`, if it may be read.
    fn path(&self, span: &Span, name: &str) -> Result<PathBuf, Diagnostic> {
        path_named(span, name, self.options.confinement.as_ref())
    }

    /// Reads a file that the scene names at `span`.
    fn read<T>(
        &mut self,
        span: &Span,
        name: &str,
        read: impl FnOnce(&Path) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let path = self.path(span, name)?;
        if let Err(error) = path.metadata() {
            return Err((span.error(format!("cannot read {}: {error}", path.display())))
                .help("paths are relative to the scene file"));
        }
        let value = read(&path).map_err(|error| error.note(span, "the scene names it here"));
        self.scene.files.push(path);
        value
    }

    fn picture_size(&self, size: &At<List<u32, 2>>) -> Result<[u32; 2], Diagnostic> {
        let List(both) = **size;
        if both.contains(&0) { Err(self.span(size).error("a width or height is at least 1")) } else { Ok(both) }
    }

    fn waivers(&self, reasons: &BTreeMap<String, At<String>>) -> Result<Vec<Spanned<Waiver>>, Diagnostic> {
        let waiver = |(name, reason): (&String, &At<String>)| match reason.trim() {
            "" => Err(self.span(reason).error(format!("give the reason why `{name}` is acceptable"))),
            text => Ok(self.span(reason).with(Waiver { name: name.clone(), reason: text.into() })),
        };
        reasons.iter().map(waiver).collect()
    }

    /// Adds a `[texture.NAME]`, and gives the check of its golden if it has one.
    fn named_texture(&mut self, span: &Span, name: String, raw: Raw) -> Result<Option<Spanned<Step>>, Diagnostic> {
        let mut table = Table::new(self.file, raw)?;
        let (picture, keys, GoldenKeys { golden, tolerance }) = (table.take()?, table.take()?, table.take()?);
        table.finish()?;
        let image =
            self.image(&name, span, &picture, &keys)?.ok_or_else(|| span.error("give a picture or a `size`"))?;
        self.textures.insert(name.clone(), image);
        if !golden {
            return Ok(None);
        }
        file_safe(span, &name)?;
        let tolerance = self.tolerance(tolerance.as_ref(), Some(self.scene.images[image.0].format))?;
        Ok(Some(span.with(Step::Check(Check::Golden(name, ImageRef::Declared(image).into(), tolerance).into()))))
    }
}

/// The path that `name`, written at `span`, stands for, if it may be read.
fn path_named(span: &Span, name: &str, confinement: Option<&Confinement>) -> Result<PathBuf, Diagnostic> {
    let path = span.file().folder().join(name);
    // Messages then name `common/a.frag`, not `scenes/../common/a.frag`.
    let path = if name.starts_with("..") { crate::files::shortened(&path) } else { path };
    if let Some(confinement) = confinement {
        confinement.admit(&path).map_err(|error| error.at(span))?;
    }
    Ok(path)
}

fn requirement(name: &str) -> Requirement {
    if name.starts_with("VK_") { Requirement::DeviceExtension(name.into()) } else { Requirement::Feature(name.into()) }
}

fn find<'m, T>(known: &'m BTreeMap<String, T>, span: &Span, name: &str, noun: &str) -> Result<&'m T, Diagnostic> {
    known.get(name).ok_or_else(|| span.error(format!("there is no {noun} called `{name}`")).suggest(name, known.keys()))
}

/// Refuses a name that could not be part of a golden's file name.
fn file_safe(span: &Span, name: &str) -> Result<(), Diagnostic> {
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c)) {
        return Err(span.error("this name may hold only letters, digits, spaces, `_` and `-`"));
    }
    Ok(())
}
