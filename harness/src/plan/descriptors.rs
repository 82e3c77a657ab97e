//! Builds a pipeline's set layouts, and makes what each descriptor of a draw or dispatch holds.

use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as BufferUsage, DescriptorType as Ty, ImageUsageFlags as ImageUsage};
use vk_sync::AccessType;

use super::blocks::{DrawFacts, Packed};
use super::draft::{Accesses, Draft};
use super::images::{Images, Touch};
use super::{
    BufferIndex, BufferPlan, Command, DescriptorPlan, Feature, LayoutBinding, Object, Result, View, aspect_flags,
    lacks, stage_flags,
};
use crate::emitter::reflection::{Access, ImageType, Reflection, ResourceKind};
use crate::emitter::source::Span;
use crate::resolve::{
    self, Attachments, BindingFeed, Feed, Fill, Inputs, Rest, Texture, Values, filters, wide_format, without_dynamic,
};
use crate::scene::{Aspect, BufferId, BufferView, Image, RowOrder, SamplerState};
use crate::texel::Format;

const SAMPLED: AccessType = AccessType::AnyShaderReadSampledImageOrUniformTexelBuffer;

/// The layout of each of a call's bindings.
pub(super) fn layouts(inputs: &Inputs) -> Vec<LayoutBinding> {
    let reflection = &inputs.program.reflection;
    let layout = |fed: &BindingFeed| {
        let stages = match fed.resources.is_empty() {
            true => stage_flags(reflection.stages.iter().map(|interface| interface.stage)),
            false => stage_flags(fed.declared(reflection).flat_map(|resource| resource.stages.iter().copied())),
        };
        LayoutBinding { set: fed.set, binding: fed.binding, ty: fed.ty, count: fed.count, stages }
    };
    inputs.bindings.iter().map(layout).collect()
}

/// Declares how shaders touch a storage resource.
pub(super) fn touch_storage(accesses: &mut Accesses, object: Object) {
    accesses.push((object, AccessType::AnyShaderReadOther));
    // The layer goes by the `readonly` decoration, not by what the code does.
    accesses.push((object, AccessType::AnyShaderWrite));
}

/// Makes the descriptors of one draw or dispatch.
pub(super) struct Descriptors<'a, 'd> {
    pub draft: &'d mut Draft<'a>,
    pub images: &'d mut Images,
    pub accesses: &'d mut Accesses,
    pub span: &'d Span,
    /// An index into the scene's steps.
    pub step: usize,
    pub inputs: &'d Inputs<'d>,
    pub attachments: Option<&'d Attachments>,
    pub facts: Option<DrawFacts>,
}

impl<'d> Descriptors<'_, 'd> {
    fn reflection(&self) -> &'d Reflection {
        &self.inputs.program.reflection
    }

    /// The descriptors of the binding with this index. `None` is left unwritten.
    pub fn binding(&mut self, index: usize) -> Result<Vec<Option<DescriptorPlan>>> {
        let fed = &self.inputs.bindings[index];
        let element = |element| match (fed.elements.get(&element), fed.rest) {
            (Some(feed), _) => self.given(&feed.span, index, element, feed).map(Some),
            (None, Rest::Default) => self.default(index, element).map(Some),
            (None, Rest::Unread) => self.unread(fed),
            (None, Rest::Unwritten) => Ok(None),
        };
        (0..fed.count).map(element).collect()
    }

    fn given(&mut self, span: &Span, index: usize, element: u32, feed: &Feed) -> Result<DescriptorPlan> {
        let fed = &self.inputs.bindings[index];
        match feed {
            Feed::Values(values) => self.block(index, element, values),
            Feed::Buffer(view) => self.buffer(span, fed, view),
            Feed::TexelBuffer(buffer, format) => self.texel_buffer(span, fed, *buffer, *format),
            Feed::Texture(texture) => self.texture(span, fed, texture),
            Feed::Structure(id) => self.draft.structure(self.span, *id).map(DescriptorPlan::Structure),
            Feed::Sampler(state) => {
                self.draft.needs.require_for_sampler(span, state)?;
                Ok(DescriptorPlan::Sampler(*state))
            }
        }
    }

    fn default(&mut self, index: usize, element: u32) -> Result<DescriptorPlan> {
        let fed = &self.inputs.bindings[index];
        match fed.declared(self.reflection()).find_map(|resource| resource.kind.image()) {
            Some(image) if fed.ty == Ty::UNIFORM_TEXEL_BUFFER => {
                let name = fed.label(self.reflection(), element);
                let buffer = self.draft.buffers.constant(&name, vec![0; 16], BufferUsage::UNIFORM_TEXEL_BUFFER);
                Ok(DescriptorPlan::TexelBuffer(buffer, wide_format(image.sampled)))
            }
            Some(image) => self.black_texture(fed, image),
            None if fed.ty == Ty::SAMPLER => Ok(DescriptorPlan::Sampler(SamplerState::default())),
            None => self.block(index, element, &Values::default()),
        }
    }

    /// What OpenGL reads where no texture is bound: opaque black.
    fn black_texture(&mut self, fed: &BindingFeed, declared: &ImageType) -> Result<DescriptorPlan> {
        let (mut image, ty) = resolve::default_image(declared);
        if let Some(attachments) = self.attachments.filter(|_| fed.ty == Ty::INPUT_ATTACHMENT) {
            image.extent[..2].copy_from_slice(&attachments.size);
        }
        if fed.ty == Ty::STORAGE_IMAGE {
            // What a shader stores there must not show through another binding.
            image.name = format!("unset image {}.{}.{}", self.step, fed.set, fed.binding);
        }
        let texture = Texture {
            ty,
            format: None,
            aspect: image.format.aspects()[0],
            mips: 0..1,
            layers: 0..image.layers,
            swizzle: [vk::ComponentSwizzle::IDENTITY; 4],
            sampler: resolve::adapt(SamplerState::default(), declared),
            image: self.images.own(self.span, image, Fill { color: Some([0.0, 0.0, 0.0, 1.0]), ..Fill::default() }),
        };
        self.texture(self.span, fed, &texture)
    }

    /// What to put in a descriptor that nothing reads or sets. Vulkan lets it stay unwritten, but
    /// lavapipe 22 follows the null sampler of such a one.
    fn unread(&mut self, fed: &BindingFeed) -> Result<Option<DescriptorPlan>> {
        match fed.ty {
            Ty::COMBINED_IMAGE_SAMPLER => {}
            Ty::SAMPLER => return Ok(Some(DescriptorPlan::Sampler(SamplerState::default()))),
            _ => return Ok(None),
        }
        let id = self.images.own(self.span, Image::new("unread texture", Format::RGBA8, [1, 1]), Fill::default());
        let image = self.images.get(self.draft, self.span, id, None, Touch::Read(ImageUsage::SAMPLED))?;
        self.touch(Object::Image(image), SAMPLED);
        Ok(Some(DescriptorPlan::Image(View::flat(image, &[Aspect::Color]), Some(SamplerState::default()))))
    }

    /// Declares an access, unless the one before was the same, as it is for each unset element of a long array.
    fn touch(&mut self, object: Object, access: AccessType) {
        if self.accesses.last() != Some(&(object, access)) {
            self.accesses.push((object, access));
        }
    }

    fn block(&mut self, index: usize, element: u32, values: &Values) -> Result<DescriptorPlan> {
        let fed = &self.inputs.bindings[index];
        let reflection = self.reflection();
        let block = fed.declared(reflection).find_map(|resource| resource.kind.block());
        let size = block.map_or(0, |block| block.size as usize);
        self.require_range(self.span, fed, size as u64)?;
        let mut packed = Packed::default();
        block.into_iter().for_each(|block| packed.start(block, self.facts));
        packed.assign(values, |holder| reflection.resources[holder].kind.block(), &mut self.draft.buffers)?;
        let Packed { mut bytes, advances, addresses } = packed;
        bytes.resize(bytes.len().max(size).max(1).next_multiple_of(4), 0);
        let range = bytes.len() as u64;
        self.require_range(self.span, fed, range)?;

        let name = fed.label(reflection, element);
        let is_uniform = without_dynamic(fed.ty) == Ty::UNIFORM_BUFFER;
        let mut usage = if is_uniform { BufferUsage::UNIFORM_BUFFER } else { BufferUsage::STORAGE_BUFFER };
        let buffer = if is_uniform && advances.is_empty() && addresses.is_empty() {
            self.draft.buffers.constant(&name, bytes, usage)
        } else {
            if !advances.is_empty() {
                usage |= BufferUsage::TRANSFER_DST;
            }
            let plan = BufferPlan { addresses, ..BufferPlan::new(&name, range, Arc::new(bytes), usage) };
            let buffer = self.draft.buffers.block((self.step, index, element), plan);
            if !advances.is_empty() {
                let accesses = vec![(Object::Buffer(buffer), AccessType::TransferWrite)];
                self.draft.push(self.span, accesses, Command::Advance { buffer, advances });
            }
            self.touch_block(fed, buffer);
            buffer
        };
        Ok(DescriptorPlan::Buffer { buffer, offset: 0, range, dynamic_offset: None })
    }

    fn touch_block(&mut self, fed: &BindingFeed, buffer: BufferIndex) {
        match without_dynamic(fed.ty) {
            Ty::UNIFORM_BUFFER => self.touch(Object::Buffer(buffer), AccessType::AnyShaderReadUniformBuffer),
            _ => touch_storage(self.accesses, Object::Buffer(buffer)),
        }
    }

    fn buffer(&mut self, span: &Span, fed: &BindingFeed, view: &BufferView) -> Result<DescriptorPlan> {
        let limits = &self.draft.needs.caps.limits;
        let is_uniform = without_dynamic(fed.ty) == Ty::UNIFORM_BUFFER;
        let (usage, alignment) = match is_uniform {
            true => (BufferUsage::UNIFORM_BUFFER, limits.min_uniform_buffer_offset_alignment),
            false => (BufferUsage::STORAGE_BUFFER, limits.min_storage_buffer_offset_alignment),
        };
        if !view.offset.is_multiple_of(alignment) || !view.start().is_multiple_of(alignment) {
            return Err(lacks(span, format!("buffer offsets that are not multiples of {alignment}")));
        }
        let buffer = self.draft.buffers.declared(view.buffer, usage)?;
        let rest = self.draft.buffers.plans[buffer.0].size - view.start();
        let range =
            view.range.unwrap_or(if is_uniform { rest.min(limits.max_uniform_buffer_range.into()) } else { rest });
        let first = fed.declared(self.reflection()).next().filter(|resource| resource.used);
        let declared_size = first.and_then(|resource| resource.kind.block()).map_or(0, |block| block.size);
        self.require_range(span, fed, declared_size.into())?;
        self.require_range(span, fed, range)?;
        // Only a script may bind so little. Without robustness, an earlier case's data lies past it.
        if range < declared_size.into() {
            self.draft.needs.require_feature(span, Feature::RobustBufferAccess)?;
        }
        self.touch_block(fed, buffer);
        Ok(DescriptorPlan::Buffer { buffer, offset: view.offset, range, dynamic_offset: view.dynamic_offset })
    }

    fn require_range(&self, span: &Span, fed: &BindingFeed, range: u64) -> Result<()> {
        let needs = &self.draft.needs;
        let (what, most) = match without_dynamic(fed.ty) {
            Ty::UNIFORM_BUFFER => ("bytes in a uniform block", needs.caps.limits.max_uniform_buffer_range),
            _ => ("bytes in a storage block", needs.caps.limits.max_storage_buffer_range),
        };
        needs.within(span, what, range, most.into())
    }

    fn texel_buffer(&mut self, span: &Span, fed: &BindingFeed, id: BufferId, format: Format) -> Result<DescriptorPlan> {
        let is_storage = fed.ty == Ty::STORAGE_TEXEL_BUFFER;
        let usage = if is_storage { BufferUsage::STORAGE_TEXEL_BUFFER } else { BufferUsage::UNIFORM_TEXEL_BUFFER };
        let buffer = self.draft.buffers.declared(id, usage)?;
        self.draft.needs.require_texel_buffer(span, format, usage, self.draft.buffers.plans[buffer.0].size)?;
        match is_storage {
            true => touch_storage(self.accesses, Object::Buffer(buffer)),
            false => self.touch(Object::Buffer(buffer), SAMPLED),
        }
        Ok(DescriptorPlan::TexelBuffer(buffer, format))
    }

    fn texture(&mut self, span: &Span, fed: &BindingFeed, texture: &Texture) -> Result<DescriptorPlan> {
        let reflection = self.reflection();
        let sampler = (fed.ty == Ty::COMBINED_IMAGE_SAMPLER).then_some(texture.sampler);
        self.require_for_view(span, fed, texture, sampler.as_ref())?;
        let is_written =
            fed.declared(reflection).any(|resource| resource.used && resource.kind.access() != Access::Read);
        let touch = match fed.ty {
            Ty::STORAGE_IMAGE if is_written => Touch::Write(ImageUsage::STORAGE),
            Ty::STORAGE_IMAGE => Touch::Read(ImageUsage::STORAGE),
            Ty::INPUT_ATTACHMENT => Touch::Read(ImageUsage::INPUT_ATTACHMENT),
            _ => Touch::Read(ImageUsage::SAMPLED),
        };
        let depth = self.attachments.and_then(|attachments| attachments.depth_stencil);
        let id = match depth.filter(|_| self.draft.needs.is_strict()) {
            Some(depth) if texture.sees(depth) => self.images.snapshot(self.draft, span, texture.image)?,
            _ => texture.image,
        };
        let image = self.images.get(self.draft, span, id, Some(row_order(reflection)), touch)?;
        self.images.plans[image.0].mutable |= texture.format.is_some();
        let object = Object::Image(image);
        match (fed.ty, texture.aspect) {
            (Ty::STORAGE_IMAGE, _) => touch_storage(self.accesses, object),
            // The render pass loads and stores it, as it does any attachment.
            (Ty::INPUT_ATTACHMENT, Aspect::Color) => self.accesses.extend(
                [AccessType::FragmentShaderReadColorInputAttachment, AccessType::ColorAttachmentReadWrite]
                    .map(|access| (object, access)),
            ),
            (Ty::INPUT_ATTACHMENT, _) => self.accesses.extend(
                [
                    AccessType::FragmentShaderReadDepthStencilInputAttachment,
                    AccessType::DepthStencilAttachmentReadWrite,
                ]
                .map(|access| (object, access)),
            ),
            _ => self.touch(object, SAMPLED),
        }
        let view = View {
            image,
            ty: texture.ty,
            format: texture.format,
            aspects: aspect_flags(&[texture.aspect]),
            base_mip: texture.mips.start,
            mips: texture.mips.len() as u32,
            base_layer: texture.layers.start,
            layers: texture.layers.len() as u32,
            swizzle: texture.swizzle,
        };
        Ok(DescriptorPlan::Image(view, sampler))
    }

    fn require_for_view(
        &mut self,
        span: &Span,
        fed: &BindingFeed,
        texture: &Texture,
        sampler: Option<&SamplerState>,
    ) -> Result<()> {
        let is_used = fed.is_used(self.reflection());
        let needs = &mut self.draft.needs;
        let Image { format, samples, .. } = self.images.image(texture.image).value;
        if let Some(state) = sampler {
            needs.require_for_sampler(span, state)?;
            let has_integers = format.plane(texture.aspect).is_some_and(Format::is_integer);
            if is_used && filters(state) && !has_integers && samples == 1 {
                needs.require_filtering(span, format, state.reduction)?;
            }
        }
        if texture.ty == vk::ImageViewType::CUBE_ARRAY {
            needs.require_feature(span, Feature::ImageCubeArray)?;
        }
        let is_own = |(place, swizzle): (i32, vk::ComponentSwizzle)| {
            swizzle == vk::ComponentSwizzle::IDENTITY || swizzle.as_raw() == vk::ComponentSwizzle::R.as_raw() + place
        };
        let is_swizzled = !(0..).zip(texture.swizzle).all(is_own);
        if is_swizzled && fed.ty == Ty::INPUT_ATTACHMENT {
            return Err(span.error("an input attachment cannot have a `swizzle`").into());
        }
        needs.require_of_subset(span, &[(is_swizzled, Feature::ImageViewFormatSwizzle)])
    }

    /// Requires that each separate texture can be filtered, where the code is sure to filter it.
    pub fn require_separate_filtering(&self) -> Result<()> {
        let reflection = self.reflection();
        if !reflection.resources.iter().any(|resource| resource.used && resource.kind == ResourceKind::Sampler) {
            return Ok(());
        }
        let used = |ty| self.inputs.bindings.iter().filter(move |fed| fed.ty == ty && fed.is_used(reflection));
        // How the binding's samplers reduce, if all of them filter.
        let filtering = |fed: &BindingFeed| {
            let reductions = fed.elements.values().map(|feed| match &feed.value {
                Feed::Sampler(state) if filters(state) => Some(state.reduction),
                _ => None,
            });
            reductions.collect::<Option<Vec<_>>>()?.into_iter().min()
        };
        let all_filter = used(Ty::SAMPLER).all(|fed| filtering(fed).is_some());
        let pairs: Vec<_> = self.inputs.program.modules.iter().flat_map(|module| &module.needs.sampled_pairs).collect();
        for (textures, samplers) in
            used(Ty::SAMPLED_IMAGE).flat_map(|fed| used(Ty::SAMPLER).map(move |with| (fed, with)))
        {
            let is_pair = pairs.contains(&&[(textures.set, textures.binding), (samplers.set, samplers.binding)]);
            let Some(reduction) = filtering(samplers).filter(|_| is_pair || all_filter) else { continue };
            let reduction = if is_pair { reduction } else { vk::SamplerReductionMode::WEIGHTED_AVERAGE };
            for feed in textures.elements.values() {
                let Feed::Texture(texture) = &feed.value else { continue };
                let Image { format, samples, .. } = self.images.image(texture.image).value;
                if samples == 1 && !format.is_integer() {
                    self.draft.needs.require_filtering(self.span, format, reduction)?;
                }
            }
        }
        Ok(())
    }
}

/// The order in which a program has the rows of its images.
pub(super) fn row_order(reflection: &Reflection) -> RowOrder {
    if reflection.conventions.bottom_up { RowOrder::BottomUp } else { RowOrder::TopDown }
}
