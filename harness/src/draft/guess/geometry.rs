//! What a program draws or dispatches, what feeds its attributes, and what it draws into.

use super::Guesser;
use super::matrices;
use super::name::Name;
use super::numbers::{TEXTURE_SIDE, spelt};
use crate::draft::code::Hints;
use crate::draft::text::{key, quoted};
use crate::draft::{Knob, Layout, Scope};
use crate::emitter::reflection::{Numeric, PipelineKind, ResourceKind, Scalar, Stage, Type, Variable};
use crate::emitter::spirv::{BuiltIn, ExecutionMode};
use crate::texel::{Format, Named};

/// For points, and for patches of four. It has the streams of a built-in mesh.
const FOUR_CORNERS: &str = "{ position = [[-0.7, -0.6, 0.3], [0.6, -0.7, 0.2], [0.7, 0.6, 0.4], [-0.6, 0.7, 0.1]], \
    normal = [[-0.4, -0.3, 0.9], [0.3, -0.4, 0.9], [0.4, 0.3, 0.9], [-0.3, 0.4, 0.9]], uv = [[0, 0], [1, 0], [1, 1], [0, 1]] }";

const TOPOLOGIES: [(ExecutionMode, &str); 4] = [
    (ExecutionMode::InputPoints, "points"),
    (ExecutionMode::InputLines, "lines"),
    (ExecutionMode::InputLinesAdjacency, "line_list_with_adjacency"),
    (ExecutionMode::InputTrianglesAdjacency, "triangle_list_with_adjacency"),
];

/// The stream that an attribute's name asks for.
fn stream_named(name: &Name, rows: u32) -> Option<&'static str> {
    match rows {
        1 => None,
        _ if name.has("instance offset center centre col weight bone joint") => None,
        _ if name.has("uv tex texcoord st") || (rows == 2 && name.has("coord")) => Some("uv"),
        _ if name.has("bitangent binormal") => None,
        _ if name.has("tangent") => Some("tangent"),
        _ if name.has("norm nrm") => Some("normal"),
        _ if name.has("pos vertex vert") => Some("position"),
        _ => None,
    }
}

/// The stream of each attribute: by its name, or else by its type.
fn streams(attributes: &[(String, Numeric)]) -> Vec<Option<&'static str>> {
    let is_vector = |ty: &Numeric| ty.scalar == Scalar::F32 && !ty.is_matrix();
    let named = |(name, ty): &(String, Numeric)| stream_named(&Name::new(name), ty.rows).filter(|_| is_vector(ty));
    let mut streams: Vec<_> = attributes.iter().map(named).collect();
    // One stream in two attributes would hide a swap of them.
    for at in 0..streams.len() {
        streams[at] = streams[at].filter(|stream| !streams[..at].contains(&Some(stream)));
    }
    for (stream, rows) in [("position", 2..=4), ("uv", 2..=2), ("normal", 3..=3)] {
        let fits = |at: &usize| {
            let (name, ty) = &attributes[*at];
            streams[*at].is_none()
                && is_vector(ty)
                && rows.contains(&ty.rows)
                && !Name::new(name).has("col instance offset tangent")
        };
        if let Some(at) = (0..streams.len()).find(fits).filter(|_| !streams.contains(&Some(stream))) {
            streams[at] = Some(stream);
        }
    }
    streams
}

/// The name and type of an attribute, or of each of its elements.
fn add_attribute(name: String, ty: &Type, attributes: &mut Vec<(String, Numeric)>) {
    match ty {
        Type::Numeric(ty) => attributes.push((name, *ty)),
        Type::Array { element, length, .. } => {
            (0..length.unwrap_or(0)).for_each(|at| add_attribute(format!("{name}[{at}]"), element, attributes));
        }
        Type::Struct { .. } => {}
    }
}

fn name_of(variable: &Variable, unnamed: &str) -> String {
    if variable.name.is_empty() { format!("{unnamed}{}", variable.location) } else { variable.name.clone() }
}

impl Guesser<'_> {
    pub(super) fn refers_to(&self, built_in: BuiltIn) -> bool {
        self.program.modules.iter().any(|module| module.needs.built_ins.contains(&built_in))
    }

    fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.program.modules.iter().any(|module| module.needs.has_mode(mode))
    }

    fn set(&mut self, scope: Scope, key: &str, choices: &[&str]) {
        self.add(Knob::new(scope, key, choices.iter().copied()));
    }

    /// The `dispatch` of a compute or ray-tracing pass. It covers any storage image.
    pub(super) fn dispatch(&mut self) {
        let has_image = self.reflection.resources.iter().any(|it| matches!(it.kind, ResourceKind::StorageImage { .. }));
        let groups = match self.reflection.stages.iter().find_map(|stage| stage.work_group) {
            _ if self.reflection.pipeline() == PipelineKind::RayTracing => [self.side; 2],
            Some(group) if has_image => [0, 1].map(|axis| TEXTURE_SIDE.div_ceil(group.size[axis].max(1))),
            Some(group) => [8u32.div_ceil(group.size[0].max(1)), 1],
            None => [1; 2],
        };
        let size = self.reflection.stages.iter().find_map(|stage| stage.work_group).map_or([1; 3], |group| group.size);
        self.invocations = size.into_iter().chain(groups).fold(1, u32::saturating_mul).min(1 << 16);
        self.numbers.invocations = Some(self.invocations);
        self.set(Scope::Pass, "dispatch", &[&format!("[{}, {}]", groups[0], groups[1])]);
    }

    pub(super) fn geometry(&mut self) {
        if self.reflection.stage(Stage::Mesh).is_some() {
            return self.set(Scope::Draw, "dispatch", &["[1]", "[3]"]);
        }
        let mut attributes = Vec::new();
        for attribute in self.reflection.attributes().iter().filter(|attribute| attribute.used) {
            add_attribute(name_of(attribute, ""), &attribute.ty, &mut attributes);
        }
        let streams = streams(&attributes);
        let has_few = self.primitives() && !streams.contains(&Some("tangent"));
        if streams.iter().all(Option::is_none) {
            self.set(Scope::Draw, "vertices", &["3", "6", "4", "36"]);
        } else {
            let is_solid = streams.contains(&Some("normal"));
            let is_placed = self.reflection.resources.iter().any(|it| it.stages.contains(&Stage::Vertex))
                || self.matrices.has_camera();
            let shapes = match (is_solid, is_placed) {
                // Each patch may become thousands of triangles.
                _ if self.reflection.stage(Stage::TessellationEvaluation).is_some() => {
                    ["cube", "quad", "plane", "triangle"]
                }
                (true, true) => ["torus", "cube", "quad", "sphere"],
                (true, false) => ["sphere", "quad", "torus", "triangle"],
                (false, _) if self.matrices.has_camera() => ["cube", "torus", "quad", "sphere"],
                (false, _) => ["quad", "triangle", "sphere", "torus"],
            };
            let few = has_few.then(|| FOUR_CORNERS.to_owned());
            self.add(Knob::new(Scope::Draw, "mesh", few.into_iter().chain(shapes.map(quoted))));
        }
        for ((name, ty), stream) in attributes.iter().zip(streams) {
            self.attribute(name, *ty, stream);
        }
        let has_own_instances = self.knobs.iter().any(|knob| knob.key.starts_with("instances."));
        if self.refers_to(BuiltIn::InstanceIndex) && !has_own_instances {
            self.set(Scope::Draw, "instances", &["2", "3", "1"]);
        }
    }

    /// Chooses the kind of primitive, and says whether a few corners suit it better than a mesh.
    fn primitives(&mut self) -> bool {
        if self.reflection.stage(Stage::TessellationEvaluation).is_some() {
            let is_square = self.has_mode(ExecutionMode::Quads) || self.has_mode(ExecutionMode::Isolines);
            self.set(Scope::Pass, "patch_points", &[if is_square { "4" } else { "3" }]);
            return is_square;
        }
        let has_geometry = self.reflection.stage(Stage::Geometry).is_some();
        let shows_points = self.refers_to(BuiltIn::PointCoord) || self.refers_to(BuiltIn::PointSize);
        let stated = TOPOLOGIES.into_iter().find(|(mode, _)| self.has_mode(*mode)).map(|(_, name)| name);
        let Some(topology) = stated.or((shows_points && !has_geometry).then_some("points")) else { return false };
        self.set(Scope::Pass, "topology", &[&quoted(topology)]);
        topology == "points"
    }

    fn attribute(&mut self, name: &str, ty: Numeric, stream: Option<&str>) {
        let words = Name::new(name);
        let mut values = if ty.is_matrix() {
            let tables = self.matrices.choices(&words, false);
            tables.iter().map(|table| matrices::components(table, ty, self.reflection.dialect)).collect()
        } else {
            let is_index = !ty.scalar.is_float() || words.has("index indices id ids");
            let hints = Hints { indexes: is_index.then_some(u32::MAX), ..Hints::default() };
            self.numbers.choices(&words, ty, &hints)
        };
        if words.has("instance offset") && words.has("pos offset translat") && !ty.is_matrix() {
            values.insert(0, self.numbers.several(ty.rows as usize, 0.05, 0.2));
        }
        let constants = values.iter().take(4).map(|value| spelt(ty.scalar, value));
        let knob = if ty.scalar == Scalar::F32 {
            // Whatever varies over the mesh may show more than a constant does.
            let others =
                ["uv", "normal", "position"].into_iter().filter(|_| ty.rows > 1 && !ty.is_matrix()).map(quoted);
            let choices: Vec<_> = match stream {
                Some("position") => vec![quoted("position")],
                Some(stream) => [quoted(stream)].into_iter().chain(constants.take(1)).collect(),
                None => constants.chain(others).collect(),
            };
            Knob {
                is_settled: stream.is_some(),
                ..Knob::new(Scope::Vertices, format!("attributes.{}", key(name)), choices)
            }
        } else {
            let format = Format::of(ty.scalar, ty.rows).unwrap_or(Format::RGBA8).name();
            let choices = constants.map(|value| format!("{{ format = \"{format}\", data = [{value}] }}"));
            Knob { is_switch: true, ..Knob::new(Scope::Vertices, format!("instances.{}", key(name)), choices) }
        };
        self.add(knob.setting(name));
    }

    /// Sets up the targets. Gives the layout of draws, and the keys that choose the formats of floats.
    pub(super) fn targets(&mut self) -> (Layout, Vec<String>) {
        let outputs = self.reflection.outputs();
        let keeps_depth = outputs.is_empty() || self.refers_to(BuiltIn::FragDepth);
        // A sky is drawn on the far plane.
        let tested = "{ compare = \"less_or_equal\" }";
        if keeps_depth {
            self.set(Scope::Pass, "depth", &[tested]);
        } else if self.matrices.has_camera() || self.reflection.attributes().len() > 2 {
            self.set(Scope::Pass, "depth", &[tested, ""]);
        }
        let layers = [(BuiltIn::ViewIndex, 2), (BuiltIn::Layer, 6)].into_iter().find(|(it, _)| self.refers_to(*it));
        if let Some((built_in, layers)) = layers.filter(|_| outputs.len() < 2) {
            let format = if outputs.is_empty() { "d32_sfloat" } else { "rgba8" };
            let side = self.side;
            let keys = format!("size = [{side}, {side}]\nlayers = {layers}\nformat = \"{format}\"\ngolden = true");
            let name = self.fresh_name("layers", "");
            self.set(Scope::Table, &format!("texture.{name}"), &[&keys]);
            self.set(Scope::Pass, "into", &[&format!("{{ texture = \"{name}\", layers = {layers} }}")]);
            self.set(Scope::Pass, "multiview", &[if built_in == BuiltIn::ViewIndex { "true" } else { "" }]);
            return (Layout::Single, Vec::new());
        }
        if keeps_depth {
            self.set(Scope::Pass, "golden_attachments", &["[\"depth\"]"]);
        }
        let holds_floats =
            |output: &&Variable| matches!(output.ty.innermost(), Type::Numeric(ty) if ty.scalar.is_float());
        let floats: Vec<_> = outputs.iter().filter(holds_floats).collect();
        let format_keys = match floats.len() {
            0 => Vec::new(),
            count if count == outputs.len() => vec!["format".into()],
            _ => floats.iter().map(|output| format!("target.{}.format", key(&name_of(output, "location")))).collect(),
        };
        let knows_pixel = self.refers_to(BuiltIn::FragCoord) || self.feeder.has_outputs();
        (if knows_pixel { Layout::Scissors } else { Layout::Tiles }, format_keys)
    }
}
