//! TOML scenes. Reads the scene and the files that it names, and leaves every name that
//! belongs to a shader for the planner to resolve.

mod attributes;
mod bind;
mod buffer;
mod call;
mod dispatch;
mod document;
mod draw;
mod each;
mod expect;
mod image_name;
mod interleave;
mod matrix;
mod mesh;
mod model;
mod paint;
mod pass;
mod pattern;
mod permutations;
mod program;
mod reading;
mod resources;
mod schema;
mod settings;
mod shapes;
mod shared_draws;
mod state;
mod streams;
mod structure;
mod table;
mod tangents;
mod targets;
mod texture;
mod texture_files;
mod transfer;
mod values;
mod view;
mod words;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

pub use document::MAX_BASES;
#[cfg(feature = "cli")]
pub(crate) use matrix::matrix_columns;
pub use permutations::{MAX_COMBINATIONS, Parameters};
pub use schema::schema;
pub(crate) use settings::Settings;
#[cfg(feature = "cli")]
pub(crate) use values::fraction;

use self::document::Document;
use self::expect::ToleranceKey;
use self::permutations::Permutations;
use self::resources::Resources;
use self::shared_draws::SharedDraws;
use self::table::Table;
use self::values::{At, List};
use super::Outline;
use super::budget::Budget;
use crate::emitter::source::{Confinement, SourceFile, Span, Spanned};
use crate::emitter::{Diagnostic, Options};
use crate::scene::{
    BufferId, Check, Data, ImageId, MAX_FRAMES, Requirement, Scene, Siblings, Step, Style, Timed, Tolerance,
    TopLevelId, Waiver,
};

/// The largest scene file. Bulky data belongs in image, model and buffer files.
pub const MAX_SCENE_BYTES: usize = 1 << 20;
/// The most bytes in the values, streams and defines of a scene's draws, each of which has its own copy.
pub const MAX_DRAW_BYTES: usize = 128 << 20;
/// The most streams in one mesh.
pub const MAX_STREAMS: usize = 64;

#[derive(Deserialize, JsonSchema)]
struct SceneKeys {
    /// The width and height of each pass; 256 by 256 by default.
    size: Option<At<List<u32, 2>>>,
    /// How many times the passes run; 1 by default. Checks are of the last frame, unless they name one.
    frames: Option<At<u32>>,
    /// Frames, from 1, that have goldens as the last does.
    #[serde(default)]
    golden_frames: BTreeSet<u32>,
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
    structures: BTreeMap<String, TopLevelId>,
    models: model::Models,
    programs: BTreeMap<String, program::Program>,
    pass_names: BTreeMap<String, usize>,
    passes: Vec<pass::Pass>,
    passes_read: usize,
    parameters: &'f Parameters,
    golden_frames: BTreeSet<u32>,
    texture_goldens: BTreeMap<ImageId, Spanned<Tolerance>>,
    buffer_goldens: Vec<Spanned<Check>>,
    /// Where each frame leaves a copy of a buffer for the next.
    previous_buffers: BTreeMap<BufferId, BufferId>,
    /// The image, if any, that each table under a `bind` has made.
    inline_images: HashMap<blake3::Hash, Option<ImageId>>,
    /// How the pictures of models wrap in u and v, unless a `bind` says otherwise.
    wraps: BTreeMap<ImageId, [ash::vk::SamplerAddressMode; 2]>,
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
    let mut scene = Budget::around(|budget| parse_within(&document, options, parameters, budget))?;
    if !parameters.is_empty() {
        scene.siblings = Some(siblings(document, options.clone(), parameters.clone()));
    }
    Ok(scene)
}

/// The other cases of a file, those most like `own` first.
fn siblings(document: Document, options: Options, own: Parameters) -> Siblings {
    Siblings::new(move |visit| {
        let matrix = Permutations::take(&document, &mut document.keys()?)?;
        let mut others = matrix.map_or(Ok(Vec::new()), |matrix| matrix.cases())?;
        others.retain(|other| *other != own);
        others.sort_by_key(|other| own.distance(other));
        for other in others {
            if visit(&Budget::around(|budget| parse_within(&document, &options, &other, budget))?).is_break() {
                break;
            }
        }
        Ok(())
    })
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

/// Whether a scene file, or one that it extends, has a `[[pass]]` or a `[[call]]`.
pub(crate) fn has_passes(path: &Path, confinement: &Confinement) -> bool {
    let document = SourceFile::read(path).and_then(|file| Document::read(&file, Some(confinement)));
    document
        .is_ok_and(|document| document.keys().is_ok_and(|keys| keys.contains_key("pass") || keys.contains_key("call")))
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
    let resources = Resources::take(&mut root)?;
    let mut passes = root.list("pass")?;
    let expectations = root.list("expect")?;
    let calls = root.list("call")?;
    let start = root.finish()?;
    if passes.is_empty() && calls.is_empty() {
        return Err(start.error("the scene has no `[[pass]]`, and no `[[call]]`"));
    }

    if let Some(expectation) = expectations.first().filter(|_| passes.is_empty()) {
        return Err(expectation.span.error("an `[[expect]]` checks a `[[pass]]`, and the scene has none"));
    }

    let golden_key = keys.golden.as_ref().map_or(start, |golden| file.span(golden.range()));
    let mut builder = Builder::new(file, budget, parameters, keys)?;
    builder.options = Options { require_clear_dialect: true, ..builder.options(options, &compile) };
    builder.read_resources(resources)?;
    passes.iter_mut().try_for_each(|pass| shared_draws.add_to(file, pass))?;
    builder.read_passes(passes)?;
    let call_steps = calls.into_iter().map(|table| builder.call(table)).collect::<Result<Vec<_>, _>>()?.concat();
    let last_checks = builder.resource_goldens()?;
    let has_golden = !last_checks.is_empty() || builder.passes.iter().any(|pass| !pass.checks.is_empty());
    if expectations.is_empty() && call_steps.is_empty() && !has_golden {
        return Err(golden_key
            .error("the scene checks nothing: it has no golden and no expectation")
            .help("add an `[[expect]]`, or set `golden = true` on a pass, a `[texture.NAME]` or a `[buffer.NAME]`"));
    }
    expectations.into_iter().try_for_each(|table| builder.expect(table))?;
    builder.finish(call_steps, last_checks)
}

impl<'f> Builder<'f> {
    fn new(
        file: &'f Document,
        budget: &'f Budget,
        parameters: &'f Parameters,
        keys: SceneKeys,
    ) -> Result<Self, Diagnostic> {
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
            structures: BTreeMap::new(),
            models: model::Models::default(),
            programs: BTreeMap::new(),
            pass_names: BTreeMap::new(),
            passes: Vec::new(),
            passes_read: 0,
            parameters,
            golden_frames: keys.golden_frames,
            texture_goldens: BTreeMap::new(),
            buffer_goldens: Vec::new(),
            previous_buffers: BTreeMap::new(),
            inline_images: HashMap::new(),
            wraps: BTreeMap::new(),
        };
        if let Some(frames) = keys.frames {
            if !(1..=MAX_FRAMES).contains(&*frames) {
                return Err(builder
                    .span(&frames)
                    .error(format!("a scene has from 1 frame to the limit of {MAX_FRAMES}")));
            }
            builder.scene.frames = *frames;
        }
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

    /// Puts the steps of a frame in order. The `calls` follow the last pass, and the `last` checks follow them.
    fn finish(self, calls: Vec<Spanned<Step>>, last: Vec<Spanned<Check>>) -> Result<Scene, Diagnostic> {
        let Self { mut scene, passes, previous_buffers, golden_frames, .. } = self;
        let groups = passes.into_iter().map(|pass| (Some(pass.label), pass.steps, pass.checks));
        for (label, steps, checks) in groups.chain([(None, calls, last)]) {
            let start = scene.steps.len();
            scene.timed.extend(label.map(|name| Timed { name, steps: start..start + steps.len() }));
            steps.into_iter().try_for_each(|step| scene.push(&step.span, step.value))?;
            for frame in &golden_frames {
                for Spanned { value: check, span } in checks.iter().filter(|check| check.is_golden()) {
                    scene.push(span, Step::Check(Check::InFrame(*frame, check.clone().into()).into()))?;
                }
            }
            checks.into_iter().try_for_each(|check| scene.push(&check.span, Step::Check(check.value.into())))?;
        }
        for (buffer, twin) in previous_buffers {
            let span = scene[twin].span.clone();
            scene.push(&span, Step::Copy { from: Data::Buffer(buffer), to: Data::Buffer(twin) })?;
        }
        scene.files.sort();
        scene.files.dedup();
        Ok(scene)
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
