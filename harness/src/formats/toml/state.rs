//! The keys of fixed-function state, and the `PipelineState` that they give.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Color, Either, OrTable};
use super::words::{Word, WriteMask};
use crate::emitter::source::Spanned;
use crate::scene::{Blend, DepthBias, Draw, OutputBlend, PipelineState, StencilFace};

#[derive(Deserialize, JsonSchema)]
pub(super) struct StateKeys {
    /// How vertices form primitives; triangles by default.
    topology: Option<Word<vk::PrimitiveTopology>>,
    /// Vertices to a patch. It makes the topology a patch list.
    patch_points: Option<u32>,
    /// An index of -1 starts a new strip or fan.
    primitive_restart: Option<bool>,
    /// Which faces are dropped; none by default.
    cull: Option<Word<vk::CullModeFlags>>,
    /// The winding of a front face in the upright picture; counter-clockwise by default.
    front_face: Option<Word<vk::FrontFace>>,
    /// Fill triangles, or draw their edges or corners.
    polygon: Option<Word<vk::PolygonMode>>,
    /// The width of lines in pixels.
    line_width: Option<f32>,
    /// `true` tests with `less` and writes. The pass gets a depth buffer if any draw uses one.
    depth: Option<OrTable<bool, Depth>>,
    /// Clamp depth instead of clipping at the near and far planes.
    depth_clamp: Option<bool>,
    /// The stencil test of both faces.
    stencil: Option<Stencil>,
    /// The stencil test of back faces, where it differs.
    stencil_back: Option<Stencil>,
    /// A mode or an equation. By default the shader's `render_mode` decides, and without one it is off.
    blend: Option<OrTable<Word<Blend>, Equation>>,
    /// A logical operation instead of blending.
    logic_op: Option<Word<vk::LogicOp>>,
    /// The channels that are written; "rgba" by default.
    write_mask: Option<WriteMask>,
    /// Turn alpha into sample coverage.
    alpha_to_coverage: Option<bool>,
}

/// Where the blending of one output differs from that of the others.
#[derive(Deserialize, JsonSchema)]
pub(super) struct BlendKeys {
    /// A mode or an equation.
    blend: Option<OrTable<Word<Blend>, Equation>>,
    /// The channels that are written.
    write_mask: Option<WriteMask>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Depth {
    /// `less` by default.
    compare: Option<Word<vk::CompareOp>>,
    /// True by default.
    write: Option<bool>,
    /// A constant bias, in units of the least depth difference.
    bias: Option<f32>,
    /// A bias that grows with the polygon's slope.
    slope_bias: Option<f32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Stencil {
    /// `always` by default.
    compare: Option<Word<vk::CompareOp>>,
    /// The value that is compared, and written by `replace`.
    reference: Option<u8>,
    /// What to do where both tests pass; `keep` by default.
    pass: Option<Word<vk::StencilOp>>,
    /// What to do where the stencil test fails.
    fail: Option<Word<vk::StencilOp>>,
    /// What to do where only the depth test fails.
    depth_fail: Option<Word<vk::StencilOp>>,
    /// The bits that are compared.
    compare_mask: Option<u8>,
    /// The bits that are written.
    write_mask: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Equation {
    /// The factor of the shader's colour.
    src: Word<vk::BlendFactor>,
    /// The factor of the target's colour.
    dst: Word<vk::BlendFactor>,
    /// `add` by default.
    op: Option<Word<vk::BlendOp>>,
    /// `src` by default.
    src_alpha: Option<Word<vk::BlendFactor>>,
    /// `dst` by default.
    dst_alpha: Option<Word<vk::BlendFactor>>,
    /// `op` by default.
    alpha_op: Option<Word<vk::BlendOp>>,
    /// The colour of the `constant` factors.
    constant: Option<Color>,
}

/// Overwrites `field` if the key was given.
pub(super) fn set<T>(field: &mut T, key: Option<Word<T>>) {
    if let Some(Word(value)) = key {
        *field = value;
    }
}

impl StateKeys {
    /// Overwrites the parts of a draw's state that have a key here, for all its outputs.
    pub fn apply(&self, Draw { state, blends, .. }: &mut Draw) {
        for Spanned { value: own, .. } in blends {
            own.blend = own.blend.filter(|_| self.blend.is_none());
            own.write_mask = own.write_mask.filter(|_| self.write_mask.is_none());
        }
        if let Some(points) = self.patch_points {
            state.topology = vk::PrimitiveTopology::PATCH_LIST;
            state.patch_control_points = points;
        }
        set(&mut state.topology, self.topology);
        set(&mut state.cull_mode, self.cull);
        set(&mut state.front_face, self.front_face);
        set(&mut state.polygon_mode, self.polygon);
        state.primitive_restart = self.primitive_restart.unwrap_or(state.primitive_restart);
        state.line_width = self.line_width.unwrap_or(state.line_width);
        state.depth_clamp = self.depth_clamp.unwrap_or(state.depth_clamp);
        state.alpha_to_coverage = self.alpha_to_coverage.unwrap_or(state.alpha_to_coverage);
        state.logic_op = self.logic_op.map(|Word(op)| op).or(state.logic_op);
        state.color_write_mask = self.write_mask.map_or(state.color_write_mask, |WriteMask(mask)| mask);
        match &self.depth {
            None => {}
            Some(Either::Short(false)) => (state.depth_test, state.depth_write) = (false, false),
            Some(Either::Short(true)) => Depth::default().apply(state),
            Some(Either::Long(depth)) => depth.apply(state),
        }
        if let Some(stencil) = &self.stencil {
            state.stencil_test = true;
            state.front = stencil.face();
            state.back = stencil.face();
        }
        if let Some(stencil) = &self.stencil_back {
            state.stencil_test = true;
            state.back = stencil.face();
        }
        match &self.blend {
            None => {}
            Some(Either::Short(Word(mode))) => state.blend = Some(*mode),
            Some(Either::Long(equation)) => {
                state.blend = Some(equation.blend());
                state.blend_constants = equation.constant().unwrap_or_default();
            }
        }
    }
}

impl BlendKeys {
    /// Overwrites the parts of one output's blending that have a key here.
    pub fn apply(&self, output: &Spanned<String>, draw: &mut Draw) {
        let blend = self.blend.as_ref().map(|blend| match blend {
            Either::Short(Word(mode)) => *mode,
            Either::Long(equation) => {
                draw.state.blend_constants = equation.constant().unwrap_or(draw.state.blend_constants);
                equation.blend()
            }
        });
        let earlier = draw.blends.iter().rfind(|earlier| earlier.output == output.value);
        let own = OutputBlend {
            output: output.value.clone(),
            blend: blend.or(earlier.and_then(|earlier| earlier.blend)),
            write_mask: self.write_mask.map(|WriteMask(mask)| mask).or(earlier.and_then(|earlier| earlier.write_mask)),
        };
        draw.blends.push(output.span.with(own));
    }
}

impl Depth {
    fn apply(&self, state: &mut PipelineState) {
        state.depth_test = true;
        state.depth_write = self.write.unwrap_or(true);
        state.depth_compare = self.compare.map_or(vk::CompareOp::LESS, |Word(op)| op);
        state.depth_bias = self.bias.or(self.slope_bias).map(|_| DepthBias {
            constant: self.bias.unwrap_or(0.0),
            clamp: 0.0,
            slope: self.slope_bias.unwrap_or(0.0),
        });
    }
}

impl Stencil {
    fn face(&self) -> StencilFace {
        let mut face = StencilFace {
            reference: self.reference.unwrap_or(0).into(),
            compare_mask: self.compare_mask.unwrap_or(u8::MAX).into(),
            write_mask: self.write_mask.unwrap_or(u8::MAX).into(),
            ..StencilFace::default()
        };
        set(&mut face.compare, self.compare);
        set(&mut face.pass, self.pass);
        set(&mut face.fail, self.fail);
        set(&mut face.depth_fail, self.depth_fail);
        face
    }
}

impl Equation {
    fn blend(&self) -> Blend {
        let op = self.op.unwrap_or(Word(vk::BlendOp::ADD));
        Blend {
            enable: true,
            src_color: self.src.0,
            dst_color: self.dst.0,
            color_op: op.0,
            src_alpha: self.src_alpha.unwrap_or(self.src).0,
            dst_alpha: self.dst_alpha.unwrap_or(self.dst).0,
            alpha_op: self.alpha_op.unwrap_or(op).0,
        }
    }

    fn constant(&self) -> Option<[f32; 4]> {
        self.constant.map(|Color(color)| color.map(|channel| channel as f32))
    }
}
