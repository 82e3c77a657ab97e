//! piglit's draws and dispatches, and the attributes that OpenGL feeds them.

use ash::vk;

use super::{Test, unknown};
use crate::emitter::reflection::{Location, Stage};
use crate::emitter::source::Span;
use crate::formats::script::{Corners, Result, Words, invalid, position_stream, topology, unsupported};
use crate::scene::{Bind, Buffer, Dispatch, Draw, Indices, Input, PipelineState, Step, Stream};

/// OpenGL's primitives that Vulkan lacks, and what they are drawn as.
const LEGACY_MODES: [(&str, vk::PrimitiveTopology); 4] = [
    ("GL_LINE_LOOP", vk::PrimitiveTopology::LINE_STRIP),
    ("GL_QUADS", vk::PrimitiveTopology::TRIANGLE_LIST),
    ("GL_QUAD_STRIP", vk::PrimitiveTopology::TRIANGLE_LIST),
    ("GL_POLYGON", vk::PrimitiveTopology::TRIANGLE_LIST),
];

/// What a draw command asks for.
struct Call {
    state: PipelineState,
    /// Streams that the command makes for itself.
    streams: Vec<(Input, Stream)>,
    indices: Option<Indices>,
    first: u32,
    count: u32,
    first_instance: u32,
    instances: u32,
}

fn optional(name: &str) -> Input {
    Input::Name { name: name.into(), column: 0, optional: true }
}

impl Test<'_> {
    /// OpenGL's initial values, where they are not (0, 0, 0, 1).
    pub(super) fn set_default_attributes(&mut self, span: &Span) {
        for (name, value) in [("gl_Color", [1.0; 4]), ("gl_Normal", [0.0, 0.0, 1.0, 1.0])] {
            if !self.programs.has(Stage::Vertex) || self.programs.spells(Stage::Vertex, name) {
                self.set_attribute(name.into(), value, span);
            }
        }
    }

    fn set_attribute(&mut self, name: String, value: [f32; 4], span: &Span) {
        self.constants.insert(name, Stream { stride: 0, ..position_stream(&mut self.scene, span, &[value]) });
    }

    /// Takes the current value of an attribute.
    pub(super) fn attribute(&mut self, name: String, words: &mut Words) -> Result<()> {
        let value = crate::formats::shader_test::probe::numbers(words, 4)?;
        self.set_attribute(name, std::array::from_fn(|index| value[index] as f32), &words.statement());
        Ok(())
    }

    fn binds(&self) -> Vec<Bind> {
        self.textures.binds(&self.scene).chain(self.buffers.binds()).chain(self.uniforms.binds()).collect()
    }

    fn record(&mut self, span: &Span, step: Step) -> Result<()> {
        self.carried.add_step(span, &step)?;
        Ok(self.scene.push(span, step)?)
    }

    pub(super) fn dispatch(&mut self, words: &mut Words) -> Result<()> {
        let groups = words.several(Words::integer)?;
        let span = words.statement();
        let dispatch = Dispatch {
            program: self.programs.compute(&span, &mut self.scene)?,
            binds: self.binds(),
            groups,
            indirect: None,
        };
        self.record(&span, Step::Dispatch(dispatch))
    }

    pub(super) fn draw(&mut self, words: &mut Words) -> Result<()> {
        let call = if words.eat("rect") {
            self.rect(words, false)?
        } else if words.eat("instanced rect") {
            self.rect(words, true)?
        } else if words.eat("arrays") {
            self.arrays(words)?
        } else {
            return unknown(words);
        };
        let span = words.statement();
        if !self.programs.has(Stage::Fragment) && self.textures.enables_fixed_texturing() {
            return unsupported(&span, "fixed-function texturing");
        }
        if self.programs.has_legacy_shadow_lookup() {
            self.gl_state.depth_texture_mode = self.textures.depth_mode(&span)?;
        }
        let program = self.programs.graphics(self.gl_state, &call.state, &span, &mut self.scene)?;
        let Call { state, streams, indices, first, count, first_instance, instances } = call;
        // piglit keeps the window's viewport, whatever it draws to.
        let [width, height] = self.targets.window_size.map(|size| size as f32);
        let mut draw = Draw {
            state,
            viewport: Some(vk::Viewport { x: 0.0, y: 0.0, width, height, min_depth: 0.0, max_depth: 1.0 }),
            binds: self.binds(),
            indices,
            first,
            first_instance,
            instances,
            ..Draw::new(program, self.targets.framebuffer(&span, &mut self.scene), count)
        };
        let mapped = &mut draw.vertices.mapped;
        mapped.extend(self.constants.iter().map(|(name, stream)| (span.with(optional(name)), stream.clone())));
        if streams.is_empty() || count <= self.vertices.rows {
            mapped.extend_from_slice(&self.vertices.streams);
        }
        mapped.extend(streams.into_iter().map(|(input, stream)| (span.with(input), stream)));
        self.record(&span, Step::Draw(Box::new(draw)))
    }

    fn rect(&mut self, words: &mut Words, instanced: bool) -> Result<Call> {
        let [textured, ortho, patch] = ["tex", "ortho", "patch"].map(|option| words.eat(option));
        let instances = if instanced { words.integer()? } else { 1 };
        let given = words.several(Words::float)?;
        let corners = if ortho { Corners::from_pixels(given, self.targets.window_size) } else { Corners(given) };
        let positions = position_stream(&mut self.scene, &words.statement(), &corners.strip());
        let is_named =
            ["piglit_vertex", "gl_Vertex", "ftransform"].iter().any(|name| self.programs.spells(Stage::Vertex, name));
        // Both names stand for attribute 0, which a shader may call something else.
        let inputs = match is_named || !self.programs.has(Stage::Vertex) {
            true => vec![optional("piglit_vertex"), optional("gl_Vertex")],
            false => vec![Input::Location(Location(0))],
        };
        let mut streams: Vec<_> = inputs.into_iter().map(|input| (input, positions.clone())).collect();
        if textured {
            let points = Corners(words.several(Words::float)?).strip();
            let coordinates = position_stream(&mut self.scene, &words.statement(), &points);
            streams.extend(["piglit_texcoord", "gl_MultiTexCoord0"].map(|name| (optional(name), coordinates.clone())));
        }
        let topology = if patch { vk::PrimitiveTopology::PATCH_LIST } else { vk::PrimitiveTopology::TRIANGLE_STRIP };
        let state = PipelineState { topology, patch_control_points: 4, ..self.state.clone() };
        Ok(Call { state, streams, indices: None, first: 0, count: 4, first_instance: 0, instances })
    }

    fn arrays(&mut self, words: &mut Words) -> Result<Call> {
        let instanced = words.eat("instanced");
        let has_base = instanced && words.eat("base");
        let legacy = LEGACY_MODES.iter().find(|(name, _)| words.eat(name));
        let topology = legacy.map_or_else(|| topology(words), |&(_, topology)| Ok(topology))?;
        let [first, count] = words.several(Words::integer::<u32>)?;
        if !self.vertices.streams.is_empty() && first.saturating_add(count) > self.vertices.rows {
            return words.fail(format!("the draw runs past the {} rows of `[vertex data]`", self.vertices.rows));
        }
        let instances = if instanced { words.integer()? } else { 1 };
        let first_instance = if has_base { words.integer()? } else { 0 };
        let state = PipelineState { topology, ..self.state.clone() };
        let call = Call { state, streams: Vec::new(), indices: None, first, count, first_instance, instances };
        match legacy {
            Some((mode, _)) => self.indexed(call, mode, &words.statement()),
            None => Ok(call),
        }
    }

    /// Draws one of [`LEGACY_MODES`] through indices. Each triangle ends on its polygon's provoking vertex.
    fn indexed(&mut self, call: Call, mode: &str, span: &Span) -> Result<Call> {
        let shows_triangles = self.programs.spells(Stage::Fragment, "gl_PrimitiveID")
            || call.state.polygon_mode != vk::PolygonMode::FILL
            || call.state.first_provoking_vertex;
        if mode != "GL_LINE_LOOP" && shows_triangles {
            return unsupported(span, format!("`{mode}` where its triangles would show"));
        }
        let count = call.count;
        self.carried.add(span, count as usize)?;
        let quads = |step, corners: [u32; 6]| {
            (0..count.saturating_sub(3)).step_by(step).flat_map(move |at| corners.map(|it| at + it))
        };
        let indices: Vec<u32> = match mode {
            "GL_LINE_LOOP" => (0..count).chain([0]).collect(),
            "GL_QUADS" => quads(4, [0, 1, 3, 1, 2, 3]).collect(),
            "GL_QUAD_STRIP" => quads(2, [0, 1, 3, 2, 0, 3]).collect(),
            _ => (2..count).flat_map(|at| [at - 1, at, 0]).collect(),
        };
        if count < 2 || indices.is_empty() {
            return invalid(span, "the draw has too few vertices");
        }
        let bytes = indices.iter().flat_map(|index| index.saturating_add(call.first).to_le_bytes()).collect();
        let buffer = self.scene.add_buffer(span.with(Buffer::new("indices", bytes)));
        let list = Indices { buffer, ty: vk::IndexType::UINT32, vertex_offset: 0 };
        Ok(Call { indices: Some(list), first: 0, count: indices.len() as u32, ..call })
    }
}
