//! Sampler objects.

use ash::vk;
use glow::{self as gl, HasContext};

use super::context::Context;
use super::fault::{Fault, Result};
use super::state::{comparison, in_order};
use crate::emitter::reflection::ImageType;
use crate::scene::SamplerState;

const TEXTURE_REDUCTION_MODE: u32 = 0x9366;

/// Whether OpenGL ES has all of this state.
pub(super) fn is_in_es(state: &SamplerState) -> bool {
    state.lod_bias == 0.0 && !state.address.contains(&vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE)
}

/// A sampler for a texture that the shader declares so. A rectangle texture has no levels.
pub(super) fn new(gl: &Context, state: &SamplerState, declared: &ImageType, is_rectangle: bool) -> Result<gl::Sampler> {
    if state.unnormalized {
        return Err(Fault::Cannot("sample with unnormalised coordinates".into()));
    }
    if state.non_seamless {
        return Err(Fault::Cannot("give one cube map seams".into()));
    }
    let plain = [gl::NEAREST, gl::LINEAR];
    let minifying = match state.mipmap_mode {
        _ if is_rectangle => plain,
        vk::SamplerMipmapMode::LINEAR => [gl::NEAREST_MIPMAP_LINEAR, gl::LINEAR_MIPMAP_LINEAR],
        _ => [gl::NEAREST_MIPMAP_NEAREST, gl::LINEAR_MIPMAP_NEAREST],
    };
    let wraps = [gl::REPEAT, gl::MIRRORED_REPEAT, gl::CLAMP_TO_EDGE, gl::CLAMP_TO_BORDER, gl::MIRROR_CLAMP_TO_EDGE];
    let mut words = vec![
        (gl::TEXTURE_MAG_FILTER, in_order(&plain, state.mag_filter.as_raw(), state.mag_filter)?),
        (gl::TEXTURE_MIN_FILTER, in_order(&minifying, state.min_filter.as_raw(), state.min_filter)?),
    ];
    for (axis, mode) in [gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T, gl::TEXTURE_WRAP_R].into_iter().zip(state.address) {
        words.push((axis, in_order(&wraps, mode.as_raw(), mode)?));
    }
    if declared.shadow {
        words.push((gl::TEXTURE_COMPARE_MODE, gl::COMPARE_REF_TO_TEXTURE));
        words.push((gl::TEXTURE_COMPARE_FUNC, comparison(state.compare.unwrap_or(vk::CompareOp::LESS_OR_EQUAL))?));
    }

    if state.reduction != vk::SamplerReductionMode::WEIGHTED_AVERAGE {
        gl.require("GL_EXT_texture_filter_minmax").or_else(|_| gl.require("GL_ARB_texture_filter_minmax"))?;
        let is_least = state.reduction == vk::SamplerReductionMode::MIN;
        words.push((TEXTURE_REDUCTION_MODE, if is_least { gl::MIN } else { gl::MAX }));
    }

    let mut numbers = vec![(gl::TEXTURE_MIN_LOD, state.min_lod), (gl::TEXTURE_MAX_LOD, state.max_lod)];
    if state.lod_bias != 0.0 {
        numbers.push((gl::TEXTURE_LOD_BIAS, state.lod_bias));
    }
    if let Some(anisotropy) = state.anisotropy {
        gl.require("GL_EXT_texture_filter_anisotropic")?;
        numbers.push((gl::TEXTURE_MAX_ANISOTROPY, anisotropy));
    }

    let border = state.custom_border.unwrap_or(match state.border {
        vk::BorderColor::FLOAT_OPAQUE_BLACK | vk::BorderColor::INT_OPAQUE_BLACK => [0.0, 0.0, 0.0, 1.0],
        vk::BorderColor::FLOAT_OPAQUE_WHITE | vk::BorderColor::INT_OPAQUE_WHITE => [1.0; 4],
        _ => [0.0; 4],
    });
    // SAFETY: the context is current, the sampler is its own, and a border colour is four numbers.
    unsafe {
        let sampler = gl.create_sampler()?;
        words.into_iter().for_each(|(name, word)| gl.sampler_parameter_i32(sampler, name, word as i32));
        numbers.into_iter().for_each(|(name, number)| gl.sampler_parameter_f32(sampler, name, number));
        if declared.sampled.is_float() {
            gl.sampler_parameter_f32_slice(sampler, gl::TEXTURE_BORDER_COLOR, &border);
        } else {
            let border = border.map(|value| value as i32);
            (gl.more.sampler_integers)(sampler.0.get(), gl::TEXTURE_BORDER_COLOR, border.as_ptr());
        }
        Ok(sampler)
    }
}
