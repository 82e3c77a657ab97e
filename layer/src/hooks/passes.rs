//! Render passes and framebuffers.

use std::sync::Arc;

use ash::vk;

use super::Allocator;
use crate::ffi::{array, find};
use crate::track::passes::{Attachment, DepthResolve, Framebuffer, RenderPass, Subpass};

hooks! { |device, tracked|
    fn vkCreateRenderPass(
        handle: vk::Device, info: *const vk::RenderPassCreateInfo<'_>, allocator: Allocator, pass: *mut vk::RenderPass
    ) -> vk::Result => {
        tracked.objects.render_passes.insert(*pass, Arc::new(first_version(&*info)));
    }
    fn vkCreateRenderPass2 | vkCreateRenderPass2KHR(
        handle: vk::Device, info: *const vk::RenderPassCreateInfo2<'_>, allocator: Allocator, pass: *mut vk::RenderPass
    ) -> vk::Result => {
        tracked.objects.render_passes.insert(*pass, Arc::new(second_version(&*info)));
    }
    fn vkDestroyRenderPass(handle: vk::Device, pass: vk::RenderPass, allocator: Allocator) => {
        tracked.objects.render_passes.remove(&pass);
    }
    fn vkCreateFramebuffer(
        handle: vk::Device,
        info: *const vk::FramebufferCreateInfo<'_>,
        allocator: Allocator,
        framebuffer: *mut vk::Framebuffer
    ) -> vk::Result => {
        let is_imageless = (*info).flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
        let views = array((*info).p_attachments, if is_imageless { 0 } else { (*info).attachment_count }).to_vec();
        tracked.objects.framebuffers.insert(*framebuffer, Framebuffer { views, layers: (*info).layers });
    }
    fn vkDestroyFramebuffer(handle: vk::Device, framebuffer: vk::Framebuffer, allocator: Allocator) => {
        tracked.objects.framebuffers.remove(&framebuffer);
    }
}

fn used(attachment: u32) -> Option<u32> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment)
}

/// The two versions of `VkAttachmentDescription` name their fields alike.
macro_rules! attachment {
    ($given:expr, $stencil_layouts:expr) => {{
        let layouts = [$given.initial_layout, $given.final_layout];
        Attachment {
            loads: [$given.load_op, $given.stencil_load_op],
            stores: [$given.store_op, $given.stencil_store_op],
            layouts: Some([layouts, $stencil_layouts.unwrap_or(layouts)]),
        }
    }};
}

/// So do those of `VkSubpassDescription`.
macro_rules! subpass {
    ($given:expr, $view_mask:expr) => {{
        let numbers =
            |references, count| array(references, count).iter().map(|reference: &Reference| used(reference.attachment));
        let colors: Vec<_> = numbers($given.p_color_attachments, $given.color_attachment_count).collect();
        let targets = numbers($given.p_resolve_attachments, $given.color_attachment_count);
        Subpass {
            resolves: colors.iter().zip(targets).filter_map(|(&from, to)| Some([from?, to?])).collect(),
            colors,
            depth_stencil: numbers($given.p_depth_stencil_attachment, 1).next().flatten(),
            inputs: numbers($given.p_input_attachments, $given.input_attachment_count).collect(),
            depth_resolve: None,
            view_mask: $view_mask,
        }
    }};
}

/// # Safety
/// `info` is valid.
unsafe fn first_version(info: &vk::RenderPassCreateInfo<'_>) -> RenderPass {
    type Reference = vk::AttachmentReference;
    // SAFETY: the caller's promise.
    unsafe {
        let multiview = find::<vk::RenderPassMultiviewCreateInfo<'_>>(info.p_next);
        let view_masks = multiview.map_or(&[][..], |info| array(info.p_view_masks, info.subpass_count));
        let subpasses = array(info.p_subpasses, info.subpass_count).iter().enumerate();
        RenderPass {
            attachments: array(info.p_attachments, info.attachment_count)
                .iter()
                .map(|given| attachment!(given, None))
                .collect(),
            subpasses: subpasses
                .map(|(index, given)| subpass!(given, view_masks.get(index).copied().unwrap_or(0)))
                .collect(),
        }
    }
}

/// # Safety
/// `info` is valid.
unsafe fn second_version(info: &vk::RenderPassCreateInfo2<'_>) -> RenderPass {
    type Reference<'a> = vk::AttachmentReference2<'a>;
    // SAFETY: the caller's promise.
    unsafe {
        let attachments = array(info.p_attachments, info.attachment_count).iter().map(|given| {
            let stencil = find::<vk::AttachmentDescriptionStencilLayout<'_>>(given.p_next);
            attachment!(given, stencil.map(|stencil| [stencil.stencil_initial_layout, stencil.stencil_final_layout]))
        });
        let subpasses = array(info.p_subpasses, info.subpass_count).iter().map(|given| {
            let resolve = find::<vk::SubpassDescriptionDepthStencilResolve<'_>>(given.p_next);
            let depth_resolve = resolve.and_then(|resolve| {
                let to = used(resolve.p_depth_stencil_resolve_attachment.as_ref()?.attachment)?;
                Some(DepthResolve { to, modes: [resolve.depth_resolve_mode, resolve.stencil_resolve_mode] })
            });
            Subpass { depth_resolve, ..subpass!(given, given.view_mask) }
        });
        RenderPass { attachments: attachments.collect(), subpasses: subpasses.collect() }
    }
}
