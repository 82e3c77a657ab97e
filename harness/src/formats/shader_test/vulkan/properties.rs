//! Pipeline properties, which Vulkan scripts set by the names of Vulkan's struct members.

use ash::vk;

use crate::formats::script::{Result, Words};
use crate::scene::{Blend, DepthBias, PipelineState, StencilFace};
use crate::texel::Named;

/// Pipeline state, with the values that a switch leaves out of a [`PipelineState`] while it is off.
pub(super) struct Properties {
    pub state: PipelineState,
    blend: Blend,
    bias: (bool, DepthBias),
    bounds: (bool, [f32; 2]),
    logic_op: (bool, vk::LogicOp),
}

fn switch(words: &mut Words) -> Result<bool> {
    if words.at_number() {
        return Ok(words.integer::<i64>()? != 0);
    }
    words.parsed("`true` or `false`", |word| word.to_ascii_lowercase().trim_start_matches("vk_").parse().ok())
}

/// Takes an enum's value, as its number or as its C name.
fn value<T: Named>(words: &mut Words, prefix: &str) -> Result<T> {
    let word = words.word("a value")?;
    let named = || T::from_name(word.strip_prefix(prefix)?.trim_end_matches("_EXT"));
    // The core values of each enum count from 0.
    let numbered = || T::all().take(19).nth(word.parse().ok()?);
    let names = || T::all().map(|value| format!("{prefix}{}", value.name().to_ascii_uppercase()));
    named().or_else(numbered).ok_or_else(|| words.unknown("value", names()))
}

/// Takes numbers and names with `|` between them.
fn mask(words: &mut Words, names: &[(&str, u32)]) -> Result<u32> {
    let mut bits = 0;
    loop {
        bits |= if words.at_number() { words.integer::<i64>()? as u32 } else { words.choice("flag", names)? };
        if !words.eat("|") {
            return Ok(bits);
        }
    }
}

impl Properties {
    pub fn new(state: PipelineState) -> Self {
        let logic_op = (false, vk::LogicOp::CLEAR);
        Self { state, blend: Blend::OFF, bias: Default::default(), bounds: Default::default(), logic_op }
    }

    pub fn state(&self) -> PipelineState {
        PipelineState {
            blend: Some(self.blend),
            depth_bias: self.bias.0.then_some(self.bias.1),
            depth_bounds: self.bounds.0.then_some(self.bounds.1),
            logic_op: self.logic_op.0.then_some(self.logic_op.1),
            ..self.state.clone()
        }
    }

    /// Takes the value of a property, if `name` is one.
    pub fn set(&mut self, name: &str, words: &mut Words) -> Result<bool> {
        const FACTOR: &str = "VK_BLEND_FACTOR_";
        let Self { state, blend, bias, bounds, logic_op } = self;
        match name {
            "topology" => state.topology = value(words, "VK_PRIMITIVE_TOPOLOGY_")?,
            "primitiveRestartEnable" => state.primitive_restart = switch(words)?,
            "patchControlPoints" => state.patch_control_points = words.positive()?,
            "depthClampEnable" => state.depth_clamp = switch(words)?,
            "rasterizerDiscardEnable" => state.rasterizer_discard = switch(words)?,
            "polygonMode" => state.polygon_mode = value(words, "VK_POLYGON_MODE_")?,
            "cullMode" => {
                let names = [
                    ("VK_CULL_MODE_NONE", 0),
                    ("VK_CULL_MODE_FRONT_BIT", 1),
                    ("VK_CULL_MODE_BACK_BIT", 2),
                    ("VK_CULL_MODE_FRONT_AND_BACK", 3),
                ];
                state.cull_mode = vk::CullModeFlags::from_raw(mask(words, &names)? & 3);
            }
            "frontFace" => state.front_face = value(words, "VK_FRONT_FACE_")?,
            "depthBiasEnable" => bias.0 = switch(words)?,
            "depthBiasConstantFactor" => bias.1.constant = words.float()?,
            "depthBiasClamp" => bias.1.clamp = words.float()?,
            "depthBiasSlopeFactor" => bias.1.slope = words.float()?,
            "lineWidth" => state.line_width = words.float()?,
            "logicOpEnable" => logic_op.0 = switch(words)?,
            "logicOp" => logic_op.1 = value(words, "VK_LOGIC_OP_")?,
            "blendEnable" => blend.enable = switch(words)?,
            "srcColorBlendFactor" => blend.src_color = value(words, FACTOR)?,
            "dstColorBlendFactor" => blend.dst_color = value(words, FACTOR)?,
            "srcAlphaBlendFactor" => blend.src_alpha = value(words, FACTOR)?,
            "dstAlphaBlendFactor" => blend.dst_alpha = value(words, FACTOR)?,
            "colorBlendOp" => blend.color_op = value(words, "VK_BLEND_OP_")?,
            "alphaBlendOp" => blend.alpha_op = value(words, "VK_BLEND_OP_")?,
            "colorWriteMask" => {
                let names = [
                    ("VK_COLOR_COMPONENT_R_BIT", 1),
                    ("VK_COLOR_COMPONENT_G_BIT", 2),
                    ("VK_COLOR_COMPONENT_B_BIT", 4),
                    ("VK_COLOR_COMPONENT_A_BIT", 8),
                ];
                state.color_write_mask = vk::ColorComponentFlags::from_raw(mask(words, &names)? & 15);
            }
            "depthTestEnable" => state.depth_test = switch(words)?,
            "depthWriteEnable" => state.depth_write = switch(words)?,
            "depthCompareOp" => state.depth_compare = value(words, "VK_COMPARE_OP_")?,
            "depthBoundsTestEnable" => bounds.0 = switch(words)?,
            "minDepthBounds" => bounds.1[0] = words.float()?,
            "maxDepthBounds" => bounds.1[1] = words.float()?,
            "stencilTestEnable" => state.stencil_test = switch(words)?,
            _ => {
                return match name.split_once('.') {
                    Some(("front", member)) => set_stencil(&mut state.front, member, words),
                    Some(("back", member)) => set_stencil(&mut state.back, member, words),
                    _ => Ok(false),
                };
            }
        }
        Ok(true)
    }

    /// VkRunner starts with every factor at zero, and Amber as Vulkan's samples do.
    pub fn with_zero_blend_factors(mut self) -> Self {
        (self.blend.src_color, self.blend.src_alpha) = (vk::BlendFactor::ZERO, vk::BlendFactor::ZERO);
        self
    }
}

fn set_stencil(face: &mut StencilFace, member: &str, words: &mut Words) -> Result<bool> {
    match member {
        "failOp" => face.fail = value(words, "VK_STENCIL_OP_")?,
        "passOp" => face.pass = value(words, "VK_STENCIL_OP_")?,
        "depthFailOp" => face.depth_fail = value(words, "VK_STENCIL_OP_")?,
        "compareOp" => face.compare = value(words, "VK_COMPARE_OP_")?,
        "compareMask" => face.compare_mask = mask(words, &[])?,
        "writeMask" => face.write_mask = mask(words, &[])?,
        "reference" => face.reference = mask(words, &[])?,
        _ => return Ok(false),
    }
    Ok(true)
}
