//! The commands that begin and end passes. Dynamic rendering is taken as a render pass of one subpass.

use std::sync::Arc;

use ash::vk;

use crate::ffi::{array, find};
use crate::format::{self, View, Vk};
use crate::track::commands::{Command, CommandBuffer};
use crate::track::passes::{Attachment, DepthResolve, OpenPass, RenderPass, Subpass};
use crate::track::{Objects, rect};

commands! { |buffer, objects|
    fn vkCmdBeginRenderPass(info: *const vk::RenderPassBeginInfo<'_>, contents: vk::SubpassContents) {
        begin(buffer, objects, render_pass(objects, &*info));
    }
    fn vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR(
        info: *const vk::RenderPassBeginInfo<'_>, subpass: *const vk::SubpassBeginInfo<'_>
    ) {
        begin(buffer, objects, render_pass(objects, &*info));
    }
    fn vkCmdBeginRendering | vkCmdBeginRenderingKHR(info: *const vk::RenderingInfo<'_>) {
        begin(buffer, objects, Some(rendering(objects, &*info)));
    }
    fn vkCmdNextSubpass(contents: vk::SubpassContents) {
        buffer.next_subpass(objects);
    }
    fn vkCmdNextSubpass2 | vkCmdNextSubpass2KHR(
        begin: *const vk::SubpassBeginInfo<'_>, end: *const vk::SubpassEndInfo<'_>
    ) {
        buffer.next_subpass(objects);
    }
    fn vkCmdEndRenderPass() {
        buffer.end_pass(objects);
    }
    fn vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR(end: *const vk::SubpassEndInfo<'_>) {
        buffer.end_pass(objects);
    }
    fn vkCmdEndRendering | vkCmdEndRenderingKHR() {
        buffer.end_pass(objects);
    }
    fn vkCmdClearAttachments(
        count: u32, attachments: *const vk::ClearAttachment, rect_count: u32, rects: *const vk::ClearRect
    ) {
        for &attachment in array(attachments, count) {
            buffer
                .commands
                .extend(array(rects, rect_count).iter().map(|&rect| Command::ClearAttachment(attachment, rect)));
        }
    }
}

fn begin(buffer: &mut CommandBuffer, objects: &Objects, pass: Option<OpenPass>) {
    match pass {
        Some(pass) => buffer.begin_pass(pass, objects),
        None => buffer.refuse("a render pass whose framebuffer or attachment has been destroyed"),
    }
}

/// An attachment has every aspect of its format, whichever its view names.
fn attached(objects: &Objects, view: vk::ImageView) -> Option<View> {
    let view = objects.views.get(&view)?;
    Some(View { aspects: Vk(format::aspects(objects.described(view.image)?.format.0)), ..view.clone() })
}

/// # Safety
/// `info` is valid.
unsafe fn render_pass(objects: &Objects, info: &vk::RenderPassBeginInfo<'_>) -> Option<OpenPass> {
    let render_pass = objects.render_passes.get(&info.render_pass)?.clone();
    let framebuffer = objects.framebuffers.get(&info.framebuffer)?;
    // SAFETY: the caller's promise. The clear values are read only if an attachment is cleared.
    let (views, clears) = unsafe {
        let given = find::<vk::RenderPassAttachmentBeginInfo<'_>>(info.p_next).filter(|_| framebuffer.views.is_empty());
        let views = given.map_or(&framebuffer.views[..], |given| array(given.p_attachments, given.attachment_count));
        let clears =
            render_pass.attachments.iter().any(|attachment| attachment.loads.contains(&vk::AttachmentLoadOp::CLEAR));
        (views, array(info.p_clear_values, if clears { info.clear_value_count } else { 0 }))
    };
    let view =
        |(index, &view)| Some((attached(objects, view)?, clears.get::<usize>(index).copied().unwrap_or_default()));
    let views = views.iter().enumerate().map(view).collect::<Option<_>>()?;
    Some(OpenPass { render_pass, views, area: rect(&info.render_area), layers: framebuffer.layers, subpass: 0 })
}

/// The attachments of dynamic rendering so far.
struct Attachments<'a> {
    objects: &'a Objects,
    flags: vk::RenderingFlags,
    operations: Vec<Attachment>,
    views: Vec<(View, vk::ClearValue)>,
}

impl Attachments<'_> {
    fn add(
        &mut self,
        view: View,
        loads: [vk::AttachmentLoadOp; 2],
        stores: [vk::AttachmentStoreOp; 2],
        clear: vk::ClearValue,
    ) -> u32 {
        self.operations.push(Attachment {
            loads: if self.flags.contains(vk::RenderingFlags::RESUMING) {
                [vk::AttachmentLoadOp::LOAD; 2]
            } else {
                loads
            },
            stores: if self.flags.contains(vk::RenderingFlags::SUSPENDING) {
                [vk::AttachmentStoreOp::STORE; 2]
            } else {
                stores
            },
            layouts: None,
        });
        self.views.push((view, clear));
        self.views.len() as u32 - 1
    }

    fn resolves(&self, given: &vk::RenderingAttachmentInfo<'_>) -> Option<View> {
        let is_due =
            given.resolve_mode != vk::ResolveModeFlags::NONE && !self.flags.contains(vk::RenderingFlags::SUSPENDING);
        attached(self.objects, given.resolve_image_view).filter(|_| is_due)
    }
}

/// # Safety
/// `info` is valid.
unsafe fn rendering(objects: &Objects, info: &vk::RenderingInfo<'_>) -> OpenPass {
    use vk::{AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspect};
    let mut attachments = Attachments { objects, flags: info.flags, operations: Vec::new(), views: Vec::new() };
    let mut subpass = Subpass { view_mask: info.view_mask, ..Subpass::default() };
    // SAFETY: the caller's promise.
    for given in unsafe { array(info.p_color_attachments, info.color_attachment_count) } {
        let view = attached(objects, given.image_view);
        let number = view.map(|view| attachments.add(view, [given.load_op; 2], [given.store_op; 2], given.clear_value));
        subpass.colors.push(number);
        if let Some((from, target)) = number.zip(attachments.resolves(given)) {
            subpass
                .resolves
                .push([from, attachments.add(target, [Load::LOAD; 2], [Store::STORE; 2], given.clear_value)]);
        }
    }

    // SAFETY: the caller's promise.
    let halves = [info.p_depth_attachment, info.p_stencil_attachment].map(|given| unsafe { given.as_ref() });
    let halves = halves.map(|given| given.filter(|given| objects.views.contains_key(&given.image_view)));
    if let Some(mut view) = halves.iter().flatten().find_map(|given| attached(objects, given.image_view)) {
        for (_, aspect) in halves.iter().zip([Aspect::DEPTH, Aspect::STENCIL]).filter(|(given, _)| given.is_none()) {
            view.aspects.0 &= !aspect;
        }
        // SAFETY: every member of the union is plain numbers.
        let [depth, stencil] =
            halves.map(|given| given.map(|given| unsafe { given.clear_value.depth_stencil }).unwrap_or_default());
        let mut clear = vk::ClearValue::default();
        clear.depth_stencil = vk::ClearDepthStencilValue { depth: depth.depth, stencil: stencil.stencil };
        let loads = halves.map(|given| given.map_or(Load::LOAD, |given| given.load_op));
        let stores = halves.map(|given| given.map_or(Store::STORE, |given| given.store_op));
        subpass.depth_stencil = Some(attachments.add(view, loads, stores, clear));
        // If both halves are resolved, it is to one view.
        if let Some(target) = halves.iter().flatten().find_map(|given| attachments.resolves(given)) {
            let resolved = halves.map(|given| given.filter(|given| attachments.resolves(given).is_some()));
            let modes = resolved.map(|given| given.map_or(vk::ResolveModeFlags::NONE, |given| given.resolve_mode));
            let to = attachments.add(target, [Load::LOAD; 2], [Store::STORE; 2], clear);
            subpass.depth_resolve = Some(DepthResolve { to, modes });
        }
    }
    OpenPass {
        render_pass: Arc::new(RenderPass { attachments: attachments.operations, subpasses: vec![subpass] }),
        views: attachments.views,
        area: rect(&info.render_area),
        layers: info.layer_count.max(1),
        subpass: 0,
    }
}
