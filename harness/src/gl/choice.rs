//! Whether a scene can run on OpenGL ES, which alone has ESSL's extensions and lacks much else.

use std::collections::HashSet;

use super::context::Context;
use super::inputs::elements;
use super::{formats, sampler, state};
use crate::emitter::reflection::ResourceKind;
use crate::resolve::{Action, Draw, Feed, Inputs, Resolved};
use crate::scene::{Aspect, Image, Shape};

/// What shows textures to shaders, reads depth and stencil back, and lets floats be filtered and blended.
const ES_EXTENSIONS: [&str; 5] = [
    "GL_OES_texture_view",
    "GL_NV_read_depth",
    "GL_NV_read_stencil",
    "GL_OES_texture_float_linear",
    "GL_EXT_float_blend",
];

pub(super) fn has_es_extensions(gl: &Context) -> bool {
    ES_EXTENSIONS.iter().all(|name| gl.has_extension(name))
}

pub(super) fn fits_es(resolved: &Resolved) -> bool {
    let action_fits = |action: &Action| match action {
        Action::Draw(draw) => draw_fits(draw) && inputs_fit(&draw.inputs),
        Action::Dispatch(dispatch) => inputs_fit(&dispatch.inputs),
        _ => true,
    };
    resolved.images.iter().all(|image| image_fits(image)) && resolved.ops.iter().all(|op| action_fits(&op.action))
}

fn image_fits(image: &Image) -> bool {
    let loads_depth = image.format.aspects() != [Aspect::Color] && !image.levels.is_empty();
    image.shape != Shape::D1 && !loads_depth && formats::storage(image.format).is_ok_and(|storage| storage.in_es)
}

fn draw_fits(draw: &Draw) -> bool {
    let given = draw.given;
    state::is_in_es(&given.state)
        && given.viewport.as_ref().is_none_or(state::is_whole)
        && given.first_instance == 0
        && given.indirect.is_none()
}

fn inputs_fit(inputs: &Inputs) -> bool {
    // Only the shader can choose the unit of an image or a storage block, so no two may share one.
    let mut units = HashSet::new();
    elements(inputs).all(|(resource, element, feed)| {
        let unit = resource.unit.map_or(0, |first| first + element);
        let has_own_unit = match resource.kind {
            ResourceKind::StorageImage { .. } | ResourceKind::StorageTexelBuffer { .. } => {
                units.insert(("image", unit))
            }
            ResourceKind::StorageBuffer { .. } if super::inputs::counter_binding(resource).is_none() => {
                units.insert(("block", unit))
            }
            _ => true,
        };
        has_own_unit && !matches!(feed, Some(Feed::Texture(texture)) if !sampler::is_in_es(&texture.sampler))
    })
}
