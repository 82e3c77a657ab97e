//! Asks whether the device can use a format in the way that a step does.

use ash::vk::{self, FormatFeatureFlags as Ability, ImageUsageFlags as Usage};

use super::Needs;
use crate::emitter::source::Span;
use crate::plan::{Feature, ImagePlan, Result, Unlisted, lacks};
use crate::scene::{Aspect, Image, Shape, Strictness};
use crate::texel::{Compression, Format};

/// The sample counts that the device's limits allow for one usage of a format.
fn sample_limits(limits: &vk::PhysicalDeviceLimits, format: Format, usage: Usage) -> vk::SampleCountFlags {
    let any = vk::SampleCountFlags::from_raw(!0);
    let of_aspect = |aspect: &Aspect| match (usage, aspect) {
        (Usage::SAMPLED, Aspect::Color) if format.is_integer() => limits.sampled_image_integer_sample_counts,
        (Usage::SAMPLED, Aspect::Color) => limits.sampled_image_color_sample_counts,
        (Usage::SAMPLED, Aspect::Depth) => limits.sampled_image_depth_sample_counts,
        (Usage::SAMPLED, Aspect::Stencil) => limits.sampled_image_stencil_sample_counts,
        (Usage::STORAGE, _) => limits.storage_image_sample_counts,
        (Usage::COLOR_ATTACHMENT, _) => limits.framebuffer_color_sample_counts,
        (Usage::DEPTH_STENCIL_ATTACHMENT, Aspect::Stencil) => limits.framebuffer_stencil_sample_counts,
        (Usage::DEPTH_STENCIL_ATTACHMENT, _) => limits.framebuffer_depth_sample_counts,
        _ => any,
    };
    format.aspects().iter().map(of_aspect).fold(any, |all, counts| all & counts)
}

impl Needs<'_> {
    /// Adds one usage to an image, if the device allows it.
    pub(in crate::plan) fn add_usage(&mut self, span: &Span, plan: &mut ImagePlan, usage: Usage) -> Result<()> {
        if plan.usage.contains(usage) {
            return Ok(());
        }
        plan.usage |= usage;
        let Image { format, samples, layers, .. } = plan.image;
        if format.is_compressed() && !(Usage::SAMPLED | Usage::TRANSFER_DST | Usage::TRANSFER_SRC).contains(usage) {
            return Err(span.error(format!("`{}` is {format}, which can only be sampled", plan.image.name)).into());
        }
        self.require_format(span, format)?;
        let (feature, role) = match usage {
            Usage::SAMPLED => (Ability::SAMPLED_IMAGE, "textures"),
            Usage::STORAGE => (Ability::STORAGE_IMAGE, "storage images"),
            Usage::COLOR_ATTACHMENT => (Ability::COLOR_ATTACHMENT, "colour targets"),
            Usage::DEPTH_STENCIL_ATTACHMENT => (Ability::DEPTH_STENCIL_ATTACHMENT, "depth targets"),
            Usage::INPUT_ATTACHMENT if format.aspects() == [Aspect::Color] => {
                (Ability::COLOR_ATTACHMENT, "input attachments")
            }
            Usage::INPUT_ATTACHMENT => (Ability::DEPTH_STENCIL_ATTACHMENT, "input attachments"),
            Usage::TRANSFER_SRC => (Ability::TRANSFER_SRC, "images"),
            _ => (Ability::TRANSFER_DST, "images"),
        };
        let is_only = |way: Usage| format.aspects() == [Aspect::Color] && (way | Usage::TRANSFER_DST).contains(usage);
        if !self.caps.format(format).optimal_tiling_features.contains(feature) {
            let trial = (samples == 1 && is_only(Usage::SAMPLED)).then_some(Unlisted::Texture(format));
            self.try_unlisted(span, trial, format!("{format} {role}"))?;
            plan.unlisted = true;
        }
        if samples == 1 {
            return Ok(());
        }
        let of_format = self.caps.sample_counts.get(&format).copied().unwrap_or_default();
        if !(of_format & sample_limits(&self.caps.limits, format, usage))
            .contains(vk::SampleCountFlags::from_raw(samples))
        {
            let trial = is_only(Usage::STORAGE).then_some(Unlisted::Samples(format, samples));
            self.try_unlisted(span, trial, format!("{format} {role} with {samples} samples"))?;
            plan.unlisted = true;
        }
        if usage == Usage::STORAGE {
            self.require_feature(span, Feature::ShaderStorageImageMultisample)?;
        }
        self.require_of_subset(span, &[(layers > 1, Feature::MultisampleArrayImage)])
    }

    /// The extension or feature that a format needs, whatever its use.
    pub(in crate::plan) fn require_format(&mut self, span: &Span, format: Format) -> Result<()> {
        if let Some(extension) = format.extension() {
            self.require_extension(span, extension)?;
        }
        let feature = match format.compression() {
            None => return Ok(()),
            Some(Compression::Bc) => Feature::TextureCompressionBC,
            Some(Compression::Etc2) => Feature::TextureCompressionETC2,
            Some(Compression::Astc) => Feature::TextureCompressionASTC_LDR,
        };
        self.require_feature(span, feature)
    }

    /// `usage` is that of a uniform or a storage texel buffer, and the buffer has `size` bytes.
    pub(in crate::plan) fn require_texel_buffer(
        &mut self,
        span: &Span,
        format: Format,
        usage: vk::BufferUsageFlags,
        size: u64,
    ) -> Result<()> {
        self.require_format(span, format)?;
        let (feature, trial) = match usage {
            vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER => (Ability::STORAGE_TEXEL_BUFFER, None),
            _ => (Ability::UNIFORM_TEXEL_BUFFER, Some(Unlisted::TexelBuffer(format))),
        };
        if !self.caps.format(format).buffer_features.contains(feature) {
            self.try_unlisted(span, trial, format!("{format} texel buffers"))?;
        }
        let most = self.caps.limits.max_texel_buffer_elements.into();
        self.within(span, "texels in a buffer", size / format.size() as u64, most)
    }

    pub(in crate::plan) fn require_vertex_format(&mut self, span: &Span, format: Format) -> Result<()> {
        self.require_format(span, format)?;
        let has = self.caps.format(format).buffer_features.contains(Ability::VERTEX_BUFFER);
        if has { Ok(()) } else { Err(lacks(span, format!("{format} vertex attributes"))) }
    }

    pub(in crate::plan) fn require_blending(&self, span: &Span, format: Format) -> Result<()> {
        self.require_of_images(span, format, Ability::COLOR_ATTACHMENT_BLEND, "blending")
    }

    pub(in crate::plan) fn require_filtering(
        &self,
        span: &Span,
        format: Format,
        reduction: vk::SamplerReductionMode,
    ) -> Result<()> {
        if reduction != vk::SamplerReductionMode::WEIGHTED_AVERAGE {
            return self.require_of_images(span, format, Ability::SAMPLED_IMAGE_FILTER_MINMAX, "min and max filtering");
        }
        // Drivers filter more than they list, as lavapipe does depth, and scripts rely on it.
        if self.may_try_unlisted() {
            return Ok(());
        }
        self.require_of_images(span, format, Ability::SAMPLED_IMAGE_FILTER_LINEAR, "linear filtering")
    }

    pub(in crate::plan) fn require_blit(
        &self,
        span: &Span,
        from: Format,
        to: Format,
        filter: vk::Filter,
    ) -> Result<()> {
        self.require_of_images(span, from, Ability::BLIT_SRC, "blits from images")?;
        self.require_of_images(span, to, Ability::BLIT_DST, "blits to images")?;
        if filter == vk::Filter::LINEAR {
            self.require_of_images(span, from, Ability::SAMPLED_IMAGE_FILTER_LINEAR, "linear filtering")?;
        }
        Ok(())
    }

    /// The modes with which to resolve to `format`. Where the device cannot leave an aspect out, it gets the other's.
    pub(in crate::plan) fn require_depth_resolve(
        &mut self,
        span: &Span,
        format: Format,
        mut modes: [vk::ResolveModeFlags; 2],
    ) -> Result<[vk::ResolveModeFlags; 2]> {
        self.require_extension(span, "VK_KHR_create_renderpass2")?;
        self.require_extension(span, "VK_KHR_depth_stencil_resolve")?;
        let offered = &self.caps.depth_resolve;
        let [depth, stencil] = modes;
        if format.aspects().len() > 1 && depth != stencil {
            let is_partial = depth.is_empty() || stencil.is_empty();
            if is_partial && offered.independent_resolve_none == vk::FALSE {
                modes = [depth | stencil; 2];
            } else if !is_partial && offered.independent_resolve == vk::FALSE {
                return Err(lacks(span, "the property independentResolve"));
            }
        }
        let supported = [offered.supported_depth_resolve_modes, offered.supported_stencil_resolve_modes];
        for ((mode, supported), aspect) in modes.into_iter().zip(supported).zip(["depth", "stencil"]) {
            if !supported.contains(mode) {
                return Err(lacks(span, format!("resolves of {format}'s {aspect} by {mode:?}")));
            }
        }
        Ok(modes)
    }

    pub(in crate::plan) fn require_extent(&self, span: &Span, image: &Image) -> Result<()> {
        let limits = &self.caps.limits;
        let most = match image.shape {
            Shape::D1 => limits.max_image_dimension1_d,
            Shape::D2 => limits.max_image_dimension2_d,
            Shape::D3 => limits.max_image_dimension3_d,
            Shape::Cube => limits.max_image_dimension_cube,
        };
        self.within(span, "texels along an image", image.extent.into_iter().max().unwrap_or(0), most)?;
        self.within(span, "image layers", image.layers, limits.max_image_array_layers)
    }

    fn require_of_images(&self, span: &Span, format: Format, feature: Ability, what: &str) -> Result<()> {
        let has = self.caps.format(format).optimal_tiling_features.contains(feature);
        if has { Ok(()) } else { Err(lacks(span, format!("{what} of {format}"))) }
    }

    fn may_try_unlisted(&self) -> bool {
        self.caps.tries_unlisted_textures && self.rules.strictness == Strictness::Trusting
    }

    /// Skips the scene, unless it may go on once the device has passed `trial`.
    fn try_unlisted(&mut self, span: &Span, trial: Option<Unlisted>, what: String) -> Result<()> {
        let trial = trial.filter(|_| self.may_try_unlisted()).ok_or_else(|| lacks(span, what))?;
        if self.unlisted.iter().all(|known| known.value != trial) {
            self.unlisted.push(span.with(trial));
        }
        Ok(())
    }
}
