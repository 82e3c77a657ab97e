//! Resolves depth and stencil. Vulkan has no command for that, so it is a pass that draws nothing.

use ash::{khr, vk};
use vk_sync::AccessType;

use super::transfers::Transfers;
use super::{GpuError, barriers};
use crate::plan::{ImageIndex, aspect_flags};

impl Transfers<'_> {
    /// `images` are the source and the target, which have one size and one level.
    pub(super) fn resolve_depth(
        &mut self,
        images: [ImageIndex; 2],
        modes: [vk::ResolveModeFlags; 2],
    ) -> Result<(), GpuError> {
        let pass = self.resolving_pass(images, modes)?;
        let views = [self.whole_view(images[0])?, self.whole_view(images[1])?];
        let source = &self.plan.images[images[0].0].image;
        let [width, height, _] = source.extent;
        let begin = self.batch.pass_begin(pass, &views, [width, height], source.layers)?;
        // A resolve counts as an access to colour, which vk-sync cannot say of an image in a depth layout.
        barriers::wait_for_all(self.device, self.commands);
        // SAFETY: the command buffer is recording outside a pass, and both images are in the pass's layouts.
        unsafe {
            self.device.cmd_begin_render_pass(self.commands, &begin, vk::SubpassContents::INLINE);
            self.device.cmd_end_render_pass(self.commands);
        }
        barriers::wait_for_all(self.device, self.commands);
        Ok(())
    }

    fn resolving_pass(
        &mut self,
        images: [ImageIndex; 2],
        [depth_mode, stencil_mode]: [vk::ResolveModeFlags; 2],
    ) -> Result<vk::RenderPass, GpuError> {
        let attachments = images.map(|index| {
            let planned = &self.plan.images[index.0];
            let layout = barriers::layout(planned, AccessType::DepthStencilAttachmentReadWrite);
            vk::AttachmentDescription2::default()
                .format(planned.image.format.vk())
                .samples(vk::SampleCountFlags::from_raw(planned.image.samples))
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)
                .stencil_load_op(vk::AttachmentLoadOp::LOAD)
                .stencil_store_op(vk::AttachmentStoreOp::STORE)
                .initial_layout(layout)
                .final_layout(layout)
        });
        let [source, target] = [0, 1].map(|number| {
            vk::AttachmentReference2::default().attachment(number).layout(attachments[number as usize].initial_layout)
        });
        let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
            .depth_resolve_mode(depth_mode)
            .stencil_resolve_mode(stencil_mode)
            .depth_stencil_resolve_attachment(&target);
        let subpasses = [vk::SubpassDescription2::default().depth_stencil_attachment(&source).push_next(&mut resolve)];
        let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
        let functions = khr::create_renderpass2::Device::new(&self.batch.device.instance.raw, self.device);
        // SAFETY: the planner asked for the extension and for these modes, and `info` borrows all that it points to.
        let created = unsafe { functions.create_render_pass2(&info, None) };
        self.batch.own("vkCreateRenderPass2", created, ash::Device::destroy_render_pass)
    }

    fn whole_view(&mut self, index: ImageIndex) -> Result<vk::ImageView, GpuError> {
        let image = &self.plan.images[index.0].image;
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect_flags(image.format.aspects()))
            .level_count(1)
            .layer_count(image.layers);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.images[index.0])
            .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
            .format(image.format.vk())
            .subresource_range(range);
        self.batch.image_view(&info)
    }
}
