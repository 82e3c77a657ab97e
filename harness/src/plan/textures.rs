//! Views an image as the shader declares it.

use ash::vk::{self, DescriptorType as Ty};
use shaderproof_emitter::reflection::{Dimension, ImageType};
use shaderproof_emitter::source::Span;
use vk_sync::AccessType;

use super::descriptors::Site;
use super::images::{Fill, LogicalId, Use};
use super::targets::{holds, wide_format};
use super::{Accesses, DescriptorPlan, Object, Planner, Result, View, aspect_flags, lacks};
use crate::scene::{Aspect, Image, ImageId, ImageRef, SamplerState, Shape, Style, TextureView};
use crate::texel::{Format, Named};

fn dimension_of(shape: Shape) -> Dimension {
    match shape {
        Shape::D1 => Dimension::D1,
        Shape::D2 => Dimension::D2,
        Shape::D3 => Dimension::D3,
        Shape::Cube => Dimension::Cube,
    }
}

/// The type of view that shows `image` as `dimension`, and its layers.
fn view_type(image: &Image, dimension: Dimension, arrayed: bool) -> Option<(vk::ImageViewType, u32)> {
    use vk::ImageViewType as View;
    Some(match (image.shape, dimension, arrayed) {
        (Shape::D1, Dimension::D1, false) if image.layers == 1 => (View::TYPE_1D, 1),
        (Shape::D1, Dimension::D1, true) => (View::TYPE_1D_ARRAY, image.layers),
        (Shape::D2, Dimension::D2, false) if image.layers == 1 => (View::TYPE_2D, 1),
        (Shape::D2 | Shape::Cube, Dimension::D2, true) => (View::TYPE_2D_ARRAY, image.layers),
        (Shape::D3, Dimension::D3, false) => (View::TYPE_3D, 1),
        (Shape::Cube, Dimension::Cube, false) if image.layers == 6 => (View::CUBE, 6),
        (Shape::Cube, Dimension::Cube, true) => (View::CUBE_ARRAY, image.layers),
        _ => return None,
    })
}

pub(crate) fn describe(dimension: Dimension, arrayed: bool, multisampled: bool) -> String {
    let shape = match dimension {
        Dimension::D1 => "1D",
        Dimension::D2 | Dimension::Subpass => "2D",
        Dimension::D3 => "3D",
        Dimension::Cube => "cube",
        Dimension::Buffer => "buffer",
    };
    format!("a {}{shape} {}", if multisampled { "multisampled " } else { "" }, if arrayed { "array" } else { "image" })
}

impl Planner<'_> {
    /// Whether a texture has the shape that a shader declares.
    pub(super) fn suits(&self, span: &Span, view: &TextureView, declared: &ImageType) -> bool {
        self.find_image(span, &view.image)
            .is_ok_and(|id| view_type(&self.images[id.0].image, declared.dimension, declared.arrayed).is_some())
    }

    pub(super) fn texture(
        &mut self,
        span: &Span,
        site: &Site,
        element: u32,
        id: LogicalId,
        given: &TextureView,
        accesses: &mut Accesses,
    ) -> Result<DescriptorPlan> {
        let declared = site.resources().find_map(|resource| resource.kind.image());
        let wants_samples = declared.is_some_and(|declared| declared.multisampled);
        let id = self.images[id.0].resolved.filter(|_| !wants_samples).unwrap_or(id);
        let (image, is_storage) = (&self.images[id.0].image.value, site.layout.ty == Ty::STORAGE_IMAGE);
        let fault = |fault: String| Err(span.error(format!("`{}` {fault}", site.label(element))).into());

        let own = (
            dimension_of(image.shape),
            image.layers > if image.shape == Shape::Cube { 6 } else { 1 },
            image.samples > 1,
        );
        let wanted = declared.map_or(own, |declared| (declared.dimension, declared.arrayed, declared.multisampled));
        let Some((ty, layers)) = view_type(image, wanted.0, wanted.1).filter(|_| wanted.2 == own.2) else {
            return fault(format!(
                "is {}, and `{}` is {}",
                describe(wanted.0, wanted.1, wanted.2),
                image.name,
                describe(own.0, own.1, own.2)
            ));
        };
        // An unsigned sampler on a depth and stencil image reads the stencil.
        let aspect = match (image.format.aspects(), declared) {
            ([Aspect::Depth, Aspect::Stencil], Some(declared)) if !declared.sampled.is_float() => Aspect::Stencil,
            (aspects, _) => aspects[0],
        };
        let (format, mips) =
            (image.format, given.mips.unwrap_or(u32::MAX).min(image.mips.saturating_sub(given.base_mip)));
        if mips == 0 {
            return fault(format!("starts at mip level {}, which `{}` lacks", given.base_mip, image.name));
        }
        let mut sampler = (site.layout.ty == Ty::COMBINED_IMAGE_SAMPLER).then_some(given.sampler);
        if let Some(declared) = declared.filter(|_| self.scene.style != Style::VulkanScript) {
            let stored =
                declared.format.as_deref().and_then(Format::from_name).filter(|_| self.scene.style == Style::Scene);
            if !format.plane(aspect).is_some_and(|plane| holds(plane, declared.sampled))
                || stored.is_some_and(|stored| stored != format)
            {
                let scalar = shaderproof_emitter::reflection::Numeric::vector(declared.sampled, 1);
                let reads = stored.map_or(scalar.to_string(), |stored| stored.to_string());
                return fault(format!("reads {reads} texels, and `{}` is {format}", image.name));
            }
            if declared.shadow && aspect != Aspect::Depth {
                return fault(format!("is a shadow sampler, and `{}` is {format}, not a depth format", image.name));
            }
            sampler = sampler.map(|state| adapt(state, declared));
        }
        if let Some(state) = sampler {
            self.require_for_sampler(span, state)?;
            let filters = [state.mag_filter, state.min_filter].contains(&vk::Filter::LINEAR)
                || state.mipmap_mode == vk::SamplerMipmapMode::LINEAR;
            let can = self
                .caps
                .format(format)
                .optimal_tiling_features
                .contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR);
            if filters && !can && state.compare.is_none() && self.scene.style != Style::VulkanScript {
                return if format.is_integer() {
                    fault("holds integers, which cannot be filtered".into())
                } else {
                    Err(lacks(span, format!("linear filtering of {format}")))
                };
            }
        }
        if ty == vk::ImageViewType::CUBE_ARRAY {
            self.require_feature(span, "imageCubeArray")?;
        }

        let using = match is_storage {
            true if site.is_written() => Use::Write(vk::ImageUsageFlags::STORAGE),
            true => Use::Read(vk::ImageUsageFlags::STORAGE),
            false => Use::Read(vk::ImageUsageFlags::SAMPLED),
        };
        let image = self.instance(span, id, Some(site.bottom_up), using)?;
        match is_storage {
            true => site.touch_storage(Object::Image(image), accesses),
            false => accesses.push((Object::Image(image), AccessType::AnyShaderReadSampledImageOrUniformTexelBuffer)),
        }
        let (aspects, mips) = (aspect_flags(&[aspect]), if is_storage { 1 } else { mips });
        Ok(DescriptorPlan::Image(
            View { image, ty, aspects, base_mip: given.base_mip, mips, layers, swizzle: given.swizzle },
            sampler,
        ))
    }

    /// What OpenGL reads where no texture is bound: opaque black.
    pub(super) fn incomplete_texture(
        &mut self,
        span: &Span,
        site: &Site,
        declared: &ImageType,
        accesses: &mut Accesses,
    ) -> Result<DescriptorPlan> {
        let format = match declared.format.as_deref().and_then(Format::from_name) {
            Some(format) => format,
            None if declared.shadow => Format::new(vk::Format::D16_UNORM),
            None if declared.sampled.is_float() => Format::RGBA8,
            None => wide_format(declared.sampled),
        };
        let shape = [Shape::D1, Shape::D3, Shape::Cube]
            .into_iter()
            .find(|shape| dimension_of(*shape) == declared.dimension)
            .unwrap_or(Shape::D2);
        let (layers, samples) = (if shape == Shape::Cube { 6 } else { 1 }, if declared.multisampled { 4 } else { 1 });
        let id = self.add_image(span, Image { shape, layers, samples, ..Image::new("unset texture", format, [1, 1]) });
        self.fill(span, id, 0, Fill { color: Some([0.0, 0.0, 0.0, 1.0]), ..Fill::default() })?;
        let view = TextureView::new(ImageRef::Declared(ImageId(id.0)), SamplerState::default());
        self.texture(span, site, 0, id, &view, accesses)
    }
}

/// Makes the parts of a sampler that must agree with the shader's type do so.
fn adapt(state: SamplerState, declared: &ImageType) -> SamplerState {
    // Each integer border colour follows its float one.
    let border = vk::BorderColor::from_raw(state.border.as_raw() & !1 | i32::from(!declared.sampled.is_float()));
    let compare = declared.shadow.then(|| state.compare.unwrap_or(vk::CompareOp::LESS_OR_EQUAL));
    SamplerState { border, compare, ..state }
}
