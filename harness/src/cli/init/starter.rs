//! Writes the text of a scene from a program's reflection, with every input listed.

use std::path::{Path, PathBuf};

use super::SCHEMA_FILE;
use super::values::{Values, texel_format};
use crate::emitter::reflection::{
    Access, Block, Dialect, Member, Resource, ResourceKind, Scalar, Stage, Type, Variable,
};
use crate::emitter::semantic::Semantic;
use crate::emitter::spirv::ExecutionMode;
use crate::emitter::{Diagnostic, Options, Program, ProgramSource, ShaderOutline};
use crate::files;
use crate::project::programs::FoundProgram;
use crate::project::{Flags, ReadingFlags};
use crate::texel::{Format, Named};

/// A longer array gets values for only so many elements.
const LISTED_ELEMENTS: u32 = 16;
/// The most `bind` lines in a scene that `init` writes.
const MAX_BINDS: usize = 4096;
const SPRITES: u32 = 3;

#[derive(Default)]
struct Starter {
    values: Values,
    /// `[buffer]` and `[texture]` tables.
    resources: Vec<String>,
    pass: Vec<String>,
    binds: Vec<String>,
    /// A buffer that the program writes.
    written_buffer: Option<String>,
    has_golden: bool,
    has_camera: bool,
}

/// The name and text of a scene in `folder`.
pub(super) fn scene(
    folder: &Path,
    found: &FoundProgram,
    source: &ProgramSource,
    program: &Program,
    flags: &Flags,
    options: &Options,
) -> Result<(String, String), Diagnostic> {
    let paths = &found.files.files;
    let reflection = &program.reflection;
    let has = |stage| reflection.stage(stage).is_some();
    if !(has(Stage::Compute) || (has(Stage::Vertex) && has(Stage::Fragment))) {
        return Err(Diagnostic::in_file(&paths[0], "a scene needs a vertex and a fragment stage, or a compute stage")
            .help("name both files: `shaderproof init a.vert b.frag`"));
    }
    let is_canvas = match source {
        ProgramSource::Shader { file, .. } => ShaderOutline::read(file, options)?.is_canvas,
        _ => false,
    };
    let mut starter =
        Starter { pass: program_keys(folder, found, source, reflection.dialect, flags), ..Starter::default() };
    if has(Stage::Compute) {
        starter.pass.push("dispatch = [1, 1, 1]".into());
    } else {
        starter.geometry(program, is_canvas);
        starter.has_golden = !reflection.outputs().is_empty();
    }
    for constant in &reflection.specialization_constants {
        let name = if constant.name.is_empty() { format!("constant:{}", constant.id) } else { constant.name.clone() };
        let value = starter.values.scalar(constant.scalar);
        starter.bind(&name, &value, "specialization constant");
    }
    for push in &reflection.push_constants {
        starter.block("push_constants", push.instance.as_deref(), &push.block);
    }
    reflection.resources.iter().for_each(|resource| starter.resource(resource));
    if starter.binds.len() > MAX_BINDS {
        return Err(Diagnostic::in_file(
            &paths[0],
            format!("it has more than the limit of {MAX_BINDS} inputs to list"),
        ));
    }
    Ok((scene_name(found, source), starter.text()))
}

/// The program's name, with any twin and variant.
fn scene_name(found: &FoundProgram, source: &ProgramSource) -> String {
    let mut name = found.name.replace('/', "-");
    if let ProgramSource::Shader { program, variant, .. } = source {
        name.extend(program.iter().chain(variant).map(|part| format!("-{part}")));
    }
    name
}

/// The lines of a pass that say which program it is, and how to compile it.
fn program_keys(
    folder: &Path,
    found: &FoundProgram,
    source: &ProgramSource,
    dialect: Dialect,
    flags: &Flags,
) -> Vec<String> {
    let listed =
        |paths: &[PathBuf]| toml::Value::from(paths.iter().map(|path| relative(folder, path)).collect::<Vec<_>>());
    let mut keys = vec![match found.listing {
        Some(_) => format!("program = {}", quoted(&found.name)),
        None => format!("shader = {}", listed(&found.files.files)),
    }];
    match source {
        ProgramSource::Shader { program, variant, .. } => {
            keys.extend(variant.iter().map(|variant| format!("variant = {}", quoted(variant))));
            keys.extend(program.iter().map(|_| format!("batch = {SPRITES}")));
        }
        ProgramSource::Stages { .. } if dialect == Dialect::Gl => keys.push("dialect = \"gl\"".into()),
        ProgramSource::Stages { .. } => keys.push("dialect = \"vulkan\"".into()),
        ProgramSource::Semantic { .. } => {}
    }
    keys.extend(flags.defines.iter().map(|(name, body)| format!("defines.{} = {}", key(name), quoted(body))));
    keys.extend((!flags.include_dirs.is_empty()).then(|| format!("include = {}", listed(&flags.include_dirs))));
    keys.extend(reading_keys(folder, &flags.reading));
    let chosen =
        if found.files.entry_points.is_empty() { &flags.reading.entry_points } else { &found.files.entry_points };
    if let (ProgramSource::Stages { stages, .. }, [_, ..]) = (source, &chosen[..]) {
        keys.extend(stages.iter().map(|it| format!("entry.{} = {}", it.stage.extension(), quoted(&it.entry_point))));
    }
    keys
}

fn reading_keys(folder: &Path, flags: &ReadingFlags) -> Vec<String> {
    let mut keys = Vec::new();
    keys.extend(flags.language.map(|language| format!("language = {}", quoted(language.extension()))));
    if !flags.stages.is_empty() {
        keys.push(format!(
            "stage = {}",
            toml::Value::from(Vec::from_iter(flags.stages.iter().map(|stage| stage.extension())))
        ));
    }
    keys.extend(
        flags
            .stage_defines
            .iter()
            .map(|(stage, name)| format!("stage_defines.{} = {}", stage.extension(), quoted(name))),
    );
    for (key, path) in [("prelude", &flags.prelude), ("epilogue", &flags.epilogue)] {
        keys.extend(path.iter().map(|path| format!("{key} = {}", quoted(&relative(folder, path)))));
    }
    keys
}

impl Starter {
    fn text(self) -> String {
        let camera = if self.has_camera { "camera = { eye = [1.5, 2, 4] }\n" } else { "" };
        let expectation = match self.written_buffer.filter(|_| !self.has_golden) {
            Some(buffer) => format!(
                "# This fails until it holds values that are worked out from the shader.\n\
                 [[expect]]\nbuffer = {}\ntype = \"float\"\nvalue = [-12345]\n",
                quoted(&buffer)
            ),
            None => "# A value worked out from the shader guards against blessing a wrong picture.\n\
                     # [[expect]]\n# at = [128, 128]\n# value = [0.0, 0.0, 0.0, 1.0]\n"
                .into(),
        };
        let (resources, pass) = (self.resources.concat(), [self.pass, self.binds].concat().join("\n"));
        format!("#:schema ../{SCHEMA_FILE}\nsize = [256, 256]\n{camera}\n{resources}[[pass]]\n{pass}\n\n{expectation}")
    }

    fn bind(&mut self, path: &str, value: &str, note: &str) {
        let assignment = format!("bind.{} = ", key(path));
        // Stages may each declare one resource.
        if !self.binds.iter().take(MAX_BINDS).any(|line| line.starts_with(&assignment)) {
            self.binds.push(format!("{assignment}{value}  # {}", note.escape_debug()));
        }
    }

    fn geometry(&mut self, program: &Program, is_canvas: bool) {
        let attributes = program.reflection.attributes();
        let is_vector = |attribute: &&Variable, rows: &[u32]| matches!(attribute.ty, Type::Numeric(ty) if ty.scalar == Scalar::F32 && !ty.is_matrix() && rows.contains(&ty.rows));
        let named = |hints: &[&str], rows: &[u32]| {
            let is_hinted =
                |attribute: &&Variable| hints.iter().any(|hint| attribute.name.to_lowercase().contains(hint));
            attributes.iter().filter(|attribute| is_vector(attribute, rows)).find(is_hinted)
        };
        let position = named(&["pos", "vertex"], &[2, 3, 4]).or(named(&[""], &[2, 3, 4])).filter(|_| !is_canvas);
        let (normal, uv) = (named(&["norm"], &[3]), named(&["uv", "tex"], &[2, 3, 4]).or(named(&["coord"], &[2])));
        let streams =
            [(position, "position"), (normal, "normal"), (uv, "uv")].into_iter().filter(|_| position.is_some());
        match (position, normal) {
            (Some(_), Some(_)) => self.pass.extend(["mesh = \"sphere\"".into(), "depth = true".into()]),
            (Some(_), None) => self.pass.push("mesh = \"quad\"".into()),
            (None, _) if is_canvas => {}
            (None, _) => self.pass.push("vertices = 3".into()),
        }
        let has_mode = |mode| program.modules.iter().any(|module| module.needs.has_mode(mode));
        match () {
            () if program.reflection.stage(Stage::TessellationEvaluation).is_some() => {
                self.pass.push("patch_points = 3".into())
            }
            () if has_mode(ExecutionMode::InputPoints) => self.pass.push("topology = \"points\"".into()),
            () if has_mode(ExecutionMode::InputLines) => self.pass.push("topology = \"lines\"".into()),
            () => {}
        }
        for attribute in attributes {
            let name = if attribute.name.is_empty() { attribute.location.to_string() } else { attribute.name.clone() };
            if let Some((_, stream)) = streams.clone().find(|(found, _)| *found == Some(attribute)) {
                self.pass.push(format!("attributes.{} = \"{stream}\"", key(&name)));
            } else {
                self.constant_attribute(&name, &attribute.ty);
            }
        }
    }

    fn constant_attribute(&mut self, name: &str, ty: &Type) {
        match ty {
            Type::Numeric(ty) if ty.scalar == Scalar::F32 && !ty.is_matrix() => {
                self.pass.push(format!("attributes.{} = {}", key(name), self.values.list(ty.scalar, ty.rows)));
            }
            Type::Numeric(ty) => {
                let (format, value) =
                    (Format::of(ty.scalar, ty.rows).unwrap_or(Format::RGBA8).name(), self.values.numeric(*ty));
                self.pass.push(format!("instances.{} = {{ format = \"{format}\", data = [{value}] }}", key(name)));
            }
            Type::Array { element, length, .. } => {
                (0..length.unwrap_or(0).min(LISTED_ELEMENTS))
                    .for_each(|at| self.constant_attribute(&format!("{name}[{at}]"), element));
            }
            Type::Struct { .. } => {}
        }
    }

    /// Sets each member, or if they have no names, the bytes of `whole`.
    fn block(&mut self, whole: &str, prefix: Option<&str>, block: &Block) {
        if block.members.iter().any(|member| member.name.is_empty()) {
            let keys = self.words(block).join(", ");
            return self.bind(whole, &format!("{{ {keys} }}"), "its members have no names");
        }
        self.members(prefix, &block.members);
    }

    fn members(&mut self, prefix: Option<&str>, members: &[Member]) {
        for Member { name, ty, .. } in members {
            self.member(&prefix.map_or(name.clone(), |prefix| format!("{prefix}.{name}")), ty);
        }
    }

    fn member(&mut self, path: &str, ty: &Type) {
        match ty {
            _ if self.binds.len() > MAX_BINDS => {}
            _ if Semantic::AUTO_UNIFORMS.iter().any(|(_, name)| *name == path) => {
                if !std::mem::replace(&mut self.has_camera, true) {
                    self.pass.push("transform = { rotate = [0, 25, 0] }".into());
                }
            }
            Type::Numeric(numeric) => {
                let is_sprites = ["spriteSize", "color"].contains(&path.rsplit('.').next().unwrap_or(path));
                let is_large = is_sprites && numeric.scalar.is_float() && !numeric.is_matrix();
                let value = if is_large { self.values.large(numeric.rows) } else { self.values.numeric(*numeric) };
                self.bind(path, &value, &numeric.to_string());
            }
            Type::Struct { members, .. } => self.members(Some(path), members),
            Type::Array { element, length, .. } => {
                let count = length.filter(|length| *length <= LISTED_ELEMENTS).unwrap_or(SPRITES);
                (0..count).for_each(|index| self.member(&format!("{path}[{index}]"), element));
            }
        }
    }

    /// The keys of a buffer that is large enough for a block, with numbers of its first type.
    fn words(&mut self, block: &Block) -> Vec<String> {
        let mut first = block.members.first().map(|member| member.ty.innermost());
        while let Some(Type::Struct { members, .. }) = first {
            first = members.first().map(|member| member.ty.innermost());
        }
        let scalar = match first {
            Some(Type::Numeric(numeric)) if !numeric.scalar.is_float() => Scalar::U32,
            _ => Scalar::F32,
        };
        let open_ended = match block.members.last() {
            Some(Member { ty: Type::Array { length: None, stride, .. }, .. }) => 1024 * u64::from(*stride),
            _ => 0,
        };
        self.data(scalar, (u64::from(block.size) + open_ended).max(4))
    }

    fn data(&mut self, scalar: Scalar, bytes: u64) -> Vec<String> {
        let data = self.values.list(scalar, (bytes / 4).min(LISTED_ELEMENTS.into()) as u32);
        let name = if scalar.is_float() { "float" } else { "uint" };
        vec![format!("bytes = {bytes}"), format!("type = \"{name}\""), format!("data = {data}")]
    }

    fn resource(&mut self, resource: &Resource) {
        let slot = format!("{}:{}", resource.set, resource.binding);
        let names = (0..resource.count().clamp(1, 256)).map(|index| resource.element_name(index));
        if let (ResourceKind::UniformBuffer(block), false) = (&resource.kind, resource.name.is_empty()) {
            for name in names {
                let prefix = if resource.array.is_empty() { resource.instance.as_deref() } else { Some(name.as_str()) };
                self.block(&name, prefix, block);
            }
            return;
        }
        let descriptors: Vec<_> = names.map(|name| (self.descriptor(resource), name)).collect();
        let note = resource.kind.noun();
        if resource.name.is_empty() {
            let all: Vec<_> = descriptors.into_iter().map(|(descriptor, _)| descriptor).collect();
            return self.bind(&slot, &format!("[{}]", all.join(", ")), note);
        }
        descriptors.iter().for_each(|(descriptor, name)| self.bind(name, descriptor, note));
    }

    fn descriptor(&mut self, resource: &Resource) -> String {
        let plain: String = resource.name.chars().filter(char::is_ascii_alphanumeric).collect();
        let name = format!("{plain}_{}", self.resources.len());
        let is_written = resource.kind.access() != Access::Read;
        let (table, keys, more) = match &resource.kind {
            ResourceKind::UniformBuffer(block) | ResourceKind::StorageBuffer { block, .. } => {
                ("buffer", self.words(block), String::new())
            }
            ResourceKind::UniformTexelBuffer(image) | ResourceKind::StorageTexelBuffer { image, .. } => {
                let format = texel_format(image).map_or("rgba32f".into(), Named::name);
                ("buffer", self.data(image.sampled, 4096), format!(", format = \"{format}\""))
            }
            ResourceKind::StorageImage { image, .. } => {
                self.has_golden |= is_written;
                (
                    "texture",
                    [self.values.texture(image), vec![format!("golden = {is_written}")]].concat(),
                    String::new(),
                )
            }
            ResourceKind::CombinedImageSampler(image)
            | ResourceKind::SampledImage(image)
            | ResourceKind::InputAttachment(image) => {
                let compare = if image.shadow { ", compare = \"less_or_equal\"" } else { "" };
                return format!("{{ {}{compare} }}", self.values.texture(image).join(", "));
            }
            ResourceKind::Sampler | ResourceKind::AccelerationStructure => {
                return "{ sampler = { filter = \"nearest\" } }".into();
            }
        };
        if table == "buffer" && is_written {
            self.written_buffer = Some(name.clone());
        }
        self.resources.push(format!("[{table}.{name}]\n{}\n\n", keys.join("\n")));
        format!("{{ {table} = \"{name}\"{more} }}")
    }
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

/// A TOML key, in quotes unless it is bare.
fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.into() } else { serde_json::Value::from(name).to_string() }
}

/// The way from `folder` to `path`, with `/`.
fn relative(folder: &Path, path: &Path) -> String {
    let path = files::absolute(path);
    let shared = folder.iter().zip(&path).take_while(|(a, b)| a == b).count();
    let way: PathBuf = folder.iter().skip(shared).map(|_| "..".as_ref()).chain(path.iter().skip(shared)).collect();
    files::slashed(&way)
}
