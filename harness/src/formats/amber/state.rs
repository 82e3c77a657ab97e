//! `SAMPLER`, and the blocks of fixed-function state inside a pipeline.

use ash::vk;

use super::Script;
use crate::formats::script::{Result, Words};
use crate::scene::{Blend, DepthBias, PipelineState, SamplerState, StencilFace, SubgroupControl, SubgroupSize};
use crate::texel::Named;

fn on_off(words: &mut Words) -> Result<bool> {
    words.choice("switch", &[("on", true), ("off", false)])
}

fn float_after(words: &mut Words, keyword: &str) -> Result<f32> {
    words.expect(keyword)?;
    words.float()
}

fn address_mode(words: &mut Words) -> Result<vk::SamplerAddressMode> {
    // The manual's spelling.
    if words.eat("mirrored_clamp_to_edge") {
        return Ok(vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE);
    }
    words.named("address mode")
}

/// The manual writes `color_dodge` for `COLORDODGE`, and misspells two others.
fn blend_op(words: &mut Words) -> Result<vk::BlendOp> {
    let name = words.word("a blend operation")?.replace("substract", "subtract").replace("_org", "_ovg");
    vk::BlendOp::from_name(&name)
        .or_else(|| vk::BlendOp::from_name(&name.replace('_', "")))
        .ok_or_else(|| words.unknown("blend operation", vk::BlendOp::all().map(Named::name)))
}

impl Script<'_> {
    pub(super) fn sampler(&mut self, words: &mut Words) -> Result<()> {
        let name = self.samplers.new_name(words)?;
        let mut sampler =
            SamplerState { address: [vk::SamplerAddressMode::REPEAT; 3], max_lod: 1.0, ..SamplerState::default() };
        let mut compares = false;
        let mut compare_op = vk::CompareOp::NEVER;
        while let Some(option) = words.take() {
            match option {
                "MAG_FILTER" => sampler.mag_filter = words.named("filter")?,
                "MIN_FILTER" => sampler.min_filter = words.named("filter")?,
                "ADDRESS_MODE_U" => sampler.address[0] = address_mode(words)?,
                "ADDRESS_MODE_V" => sampler.address[1] = address_mode(words)?,
                "ADDRESS_MODE_W" => sampler.address[2] = address_mode(words)?,
                "BORDER_COLOR" => sampler.border = words.named("border colour")?,
                "MIN_LOD" => sampler.min_lod = words.float()?,
                "MAX_LOD" => sampler.max_lod = words.float()?,
                "NORMALIZED_COORDS" => sampler.unnormalized = false,
                "UNNORMALIZED_COORDS" => sampler.unnormalized = true,
                "COMPARE" => compares = on_off(words)?,
                "COMPARE_OP" => compare_op = words.named("comparison")?,
                _ => {
                    let common =
                        ["MAG_FILTER", "MIN_FILTER", "ADDRESS_MODE_U", "BORDER_COLOR", "MAX_LOD", "COMPARE_OP"];
                    return Err(words.unknown("sampler option", common));
                }
            }
        }
        if sampler.unnormalized {
            (sampler.min_lod, sampler.max_lod) = (0.0, 0.0);
        }
        if sampler.max_lod < sampler.min_lod {
            return words.fail("`MAX_LOD` is less than `MIN_LOD`");
        }
        self.samplers.add(name, SamplerState { compare: compares.then_some(compare_op), ..sampler });
        Ok(())
    }
}

pub(super) fn viewport(words: &mut Words) -> Result<vk::Viewport> {
    let [x, y] = words.several(Words::float)?;
    words.expect("SIZE")?;
    let [width, height] = words.several(Words::float)?;
    let mut viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
    while let Some(option) = words.take() {
        match option {
            "MIN_DEPTH" => viewport.min_depth = words.float()?,
            "MAX_DEPTH" => viewport.max_depth = words.float()?,
            _ => return Err(words.unknown("viewport option", ["MIN_DEPTH", "MAX_DEPTH"])),
        }
    }
    Ok(viewport)
}

pub(super) fn depth(words: &mut Words, state: &mut PipelineState) -> Result<()> {
    let opened = words.here();
    while let Some(option) = words.in_block(&opened)? {
        match option {
            "TEST" => state.depth_test = on_off(words)?,
            "WRITE" => state.depth_write = on_off(words)?,
            "CLAMP" => state.depth_clamp = on_off(words)?,
            "COMPARE_OP" => state.depth_compare = words.named("comparison")?,
            "BOUNDS" => {
                // AmberScript has no way to turn on the test that these bound.
                float_after(words, "min")?;
                float_after(words, "max")?;
            }
            "BIAS" => {
                state.depth_bias = Some(DepthBias {
                    constant: float_after(words, "constant")?,
                    clamp: float_after(words, "clamp")?,
                    slope: float_after(words, "slope")?,
                });
            }
            _ => return Err(words.unknown("depth option", ["TEST", "WRITE", "CLAMP", "COMPARE_OP", "BOUNDS", "BIAS"])),
        }
    }
    Ok(())
}

pub(super) fn stencil(words: &mut Words, state: &mut PipelineState) -> Result<()> {
    let opened = words.here();
    let chosen =
        words.choice("face", &[("front", [true, false]), ("back", [false, true]), ("front_and_back", [true; 2])])?;
    while let Some(option) = words.in_block(&opened)? {
        if option == "TEST" {
            state.stencil_test = on_off(words)?;
            continue;
        }
        let value = words.clone();
        for (face, _) in [&mut state.front, &mut state.back].into_iter().zip(chosen).filter(|(_, chosen)| *chosen) {
            words.clone_from(&value);
            stencil_option(option, words, face)?;
        }
    }
    Ok(())
}

fn stencil_option(option: &str, words: &mut Words, face: &mut StencilFace) -> Result<()> {
    match option {
        "FAIL_OP" => face.fail = words.named("stencil operation")?,
        "PASS_OP" => face.pass = words.named("stencil operation")?,
        "DEPTH_FAIL_OP" => face.depth_fail = words.named("stencil operation")?,
        "COMPARE_OP" => face.compare = words.named("comparison")?,
        "COMPARE_MASK" => face.compare_mask = words.integer()?,
        "WRITE_MASK" => face.write_mask = words.integer()?,
        "REFERENCE" => face.reference = words.integer()?,
        _ => {
            let options = [
                "TEST",
                "FAIL_OP",
                "PASS_OP",
                "DEPTH_FAIL_OP",
                "COMPARE_OP",
                "COMPARE_MASK",
                "WRITE_MASK",
                "REFERENCE",
            ];
            return Err(words.unknown("stencil option", options));
        }
    }
    Ok(())
}

pub(super) fn blend(words: &mut Words, state: &mut PipelineState) -> Result<()> {
    let opened = words.here();
    let blend = state.blend.get_or_insert(Blend { enable: true, ..Blend::OFF });
    while let Some(option) = words.in_block(&opened)? {
        match option {
            "SRC_COLOR_FACTOR" => blend.src_color = words.named("blend factor")?,
            "DST_COLOR_FACTOR" => blend.dst_color = words.named("blend factor")?,
            "SRC_ALPHA_FACTOR" => blend.src_alpha = words.named("blend factor")?,
            "DST_ALPHA_FACTOR" => blend.dst_alpha = words.named("blend factor")?,
            "COLOR_OP" => blend.color_op = blend_op(words)?,
            "ALPHA_OP" => blend.alpha_op = blend_op(words)?,
            _ => {
                let options = [
                    "SRC_COLOR_FACTOR",
                    "DST_COLOR_FACTOR",
                    "COLOR_OP",
                    "SRC_ALPHA_FACTOR",
                    "DST_ALPHA_FACTOR",
                    "ALPHA_OP",
                ];
                return Err(words.unknown("blend option", options));
            }
        }
    }
    Ok(())
}

pub(super) fn subgroup(words: &mut Words, control: &mut SubgroupControl) -> Result<()> {
    let opened = words.statement();
    while let Some(option) = words.in_block(&opened)? {
        match option {
            "FULLY_POPULATED" => control.fully_populated = on_off(words)?,
            "VARYING_SIZE" => control.varying_size = on_off(words)?,
            "REQUIRED_SIZE" if words.at_number() => {
                let size = words.positive()?;
                if !size.is_power_of_two() || size > 128 {
                    return words.fail("a subgroup size is a power of two up to 128");
                }
                control.required_size = Some(SubgroupSize::Exactly(size));
            }
            "REQUIRED_SIZE" => {
                let sizes = [("MIN", SubgroupSize::Min), ("MAX", SubgroupSize::Max)];
                control.required_size = Some(words.choice("subgroup size", &sizes)?);
            }
            _ => return Err(words.unknown("subgroup option", ["FULLY_POPULATED", "VARYING_SIZE", "REQUIRED_SIZE"])),
        }
    }
    Ok(())
}
