//! Views an image as the shader declares it.

use ash::vk::{self, DescriptorType as Ty};
use vk_sync::AccessType;

use super::descriptors::Site;
use super::images::{Fill, LogicalId, Use};
use super::samplers::{adapt, filters};
use super::targets::{holds, wide_format};
use super::{Accesses, DescriptorPlan, Feature, Object, Planner, Result, View, aspect_flags};
use crate::emitter::reflection::{Dimension, ImageType, Numeric};
use crate::emitter::source::Span;
use crate::scene::{Aspect, BufferId, Image, ImageId, ImageRef, SamplerState, Shape, Strictness, TextureView};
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

fn is_arrayed(image: &Image) -> bool {
    image.layers > if image.shape == Shape::Cube { 6 } else { 1 }
}

/// Such as "a cube array".
pub(crate) fn describe_shape(image: &Image) -> String {
    describe(dimension_of(image.shape), is_arrayed(image), image.samples > 1)
}

/// The view of `image` that a shader's declaration asks for: its type, layers and aspect. An error is the fault.
fn fit(image: &Image, declared: Option<&ImageType>) -> Result<(vk::ImageViewType, u32, Aspect), String> {
    let own = (dimension_of(image.shape), is_arrayed(image), image.samples > 1);
    let wanted = declared.map_or(own, |declared| (declared.dimension, declared.arrayed, declared.multisampled));
    let Some((ty, layers)) = view_type(image, wanted.0, wanted.1).filter(|_| wanted.2 == own.2) else {
        let wanted = describe(wanted.0, wanted.1, wanted.2);
        return Err(format!("is {wanted}, and `{}` is {}", image.name, describe_shape(image)));
    };
    // An unsigned sampler on a depth and stencil image reads the stencil.
    let aspect = match (image.format.aspects(), declared) {
        ([Aspect::Depth, Aspect::Stencil], Some(declared)) if !declared.sampled.is_float() => Aspect::Stencil,
        (aspects, _) => aspects[0],
    };
    Ok((ty, layers, aspect))
}

/// Whether a shader reads one aspect of the texels of `name` as what they are. Vulkan scripts are trusted.
fn check_texels(
    strictness: Strictness,
    declared: &ImageType,
    name: &str,
    format: Format,
    aspect: Aspect,
) -> Result<(), String> {
    if strictness == Strictness::Trusting {
        return Ok(());
    }
    let stored = declared.format.as_deref().and_then(Format::from_name).filter(|_| strictness == Strictness::Strict);
    if !format.plane(aspect).is_some_and(|plane| holds(plane, declared.sampled))
        || stored.is_some_and(|stored| stored != format)
    {
        let reads = stored.map_or(Numeric::vector(declared.sampled, 1).to_string(), |stored| stored.to_string());
        return Err(format!("reads {reads} texels, and `{name}` is {format}"));
    }
    if declared.shadow && aspect != Aspect::Depth {
        return Err(format!("is a shadow sampler, and `{name}` is {format}, not a depth format"));
    }
    Ok(())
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
        let fault = |fault: String| span.error(format!("`{}` {fault}", site.label(element)));
        let (strictness, format) = (self.scene.rules.strictness, image.format);

        let (ty, layers, aspect) = fit(image, declared).map_err(fault)?;
        let mips = given.mips.unwrap_or(u32::MAX).min(image.mips.saturating_sub(given.base_mip));
        if mips == 0 {
            return Err(fault(format!("starts at mip level {}, which `{}` lacks", given.base_mip, image.name)).into());
        }
        if let Some(declared) = declared {
            check_texels(strictness, declared, &image.name, format, aspect).map_err(fault)?;
        }
        let sampler = (site.layout.ty == Ty::COMBINED_IMAGE_SAMPLER).then(|| match declared {
            Some(declared) if strictness != Strictness::Trusting => adapt(given.sampler, declared),
            _ => given.sampler,
        });
        if let Some(state) = &sampler {
            self.require_for_sampler(span, state)?;
            match format.plane(aspect).is_some_and(Format::is_integer) {
                _ if !filters(state) => {}
                false if !wants_samples && site.resources().any(|resource| resource.used) => {
                    self.require_filtering(span, format)?
                }
                true if strictness != Strictness::Trusting => {
                    return Err(fault("holds integers, which cannot be filtered".into()).into());
                }
                _ => {}
            }
        }
        if ty == vk::ImageViewType::CUBE_ARRAY {
            self.require_feature(span, Feature::ImageCubeArray)?;
        }
        let is_own = |(place, swizzle): (i32, vk::ComponentSwizzle)| {
            swizzle == vk::ComponentSwizzle::IDENTITY || swizzle.as_raw() == vk::ComponentSwizzle::R.as_raw() + place
        };
        self.require_of_subset(span, &[(!(0..).zip(given.swizzle).all(is_own), Feature::ImageViewFormatSwizzle)])?;

        let using = match is_storage {
            true if site.is_written() => Use::Write(vk::ImageUsageFlags::STORAGE),
            true => Use::Read(vk::ImageUsageFlags::STORAGE),
            false => Use::Read(vk::ImageUsageFlags::SAMPLED),
        };
        let mut image = self.instance(span, id, Some(site.bottom_up), using)?;
        if strictness == Strictness::Strict
            && accesses.contains(&(Object::Image(image), AccessType::DepthStencilAttachmentReadWrite))
        {
            if site.writes_depth || is_storage {
                let error = fault("reads the depth and stencil buffer that this draw writes".into());
                return Err(error.help("set `depth = { write = false }`").into());
            }
            image = self.snapshot(span, id, site.bottom_up)?;
        }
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

    pub(super) fn texel_buffer(
        &mut self,
        span: &Span,
        site: &Site,
        element: u32,
        id: BufferId,
        format: Format,
        accesses: &mut Accesses,
    ) -> Result<DescriptorPlan> {
        let (given, is_storage) = (&self.scene.buffers[id.0], site.layout.ty == Ty::STORAGE_TEXEL_BUFFER);
        let fault = |fault: String| span.error(format!("`{}` {fault}", site.label(element)));
        if let Some(declared) = site.resources().find_map(|resource| resource.kind.image()) {
            check_texels(self.scene.rules.strictness, declared, &given.name, format, Aspect::Color).map_err(fault)?;
        }
        if given.size < format.size() as u64 {
            return Err(fault(format!("is given `{}`, which is too short for one {format} texel", given.name)).into());
        }
        let usage = match is_storage {
            true => vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER,
            false => vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER,
        };
        self.require_texel_buffer(span, format, usage, given.size)?;
        let buffer = self.buffer(id, usage)?;
        match is_storage {
            true => site.touch_storage(Object::Buffer(buffer), accesses),
            false => accesses.push((Object::Buffer(buffer), AccessType::AnyShaderReadSampledImageOrUniformTexelBuffer)),
        }
        Ok(DescriptorPlan::TexelBuffer(buffer, format))
    }

    /// What to put in a descriptor that nothing reads or sets. Vulkan lets it stay unwritten, but
    /// lavapipe 22 follows the null sampler of such a one.
    pub(super) fn unread(
        &mut self,
        span: &Span,
        site: &Site,
        accesses: &mut Accesses,
    ) -> Result<Option<DescriptorPlan>> {
        match site.layout.ty {
            Ty::COMBINED_IMAGE_SAMPLER => {}
            Ty::SAMPLER => return Ok(Some(DescriptorPlan::Sampler(SamplerState::default()))),
            _ => return Ok(None),
        }
        let id = self
            .placeholder
            .unwrap_or_else(|| self.add_image(span, Image::new("unread texture", Format::RGBA8, [1, 1])));
        self.placeholder = Some(id);
        let image = self.instance(span, id, None, Use::Read(vk::ImageUsageFlags::SAMPLED))?;
        let access = (Object::Image(image), AccessType::AnyShaderReadSampledImageOrUniformTexelBuffer);
        accesses.extend((!accesses.contains(&access)).then_some(access));
        Ok(Some(DescriptorPlan::Image(View::flat(image, &[Aspect::Color], 0), Some(SamplerState::default()))))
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
