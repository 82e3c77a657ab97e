//! Turns declared accesses into barriers, through vk-sync.

use std::collections::HashMap;

use ash::vk;
use vk_sync::{AccessType, GlobalBarrier, ImageBarrier, ImageLayout};

use crate::plan::{ImageIndex, ImagePlan, Object, Plan, aspect_flags};

/// What has happened to an object since it was last written.
#[derive(Default)]
struct History {
    writes: Vec<AccessType>,
    /// The accesses that barriers have covered since; the last one decides an image's layout.
    since: Vec<AccessType>,
}

#[derive(Default)]
pub(super) struct Barriers {
    histories: HashMap<Object, History>,
}

fn writes(access: AccessType) -> bool {
    use AccessType::*;
    matches!(access, TransferWrite | AnyShaderWrite | ColorAttachmentReadWrite | DepthStencilAttachmentReadWrite)
}

/// The layout that an image is in for an access.
pub(super) fn layout(image: &ImagePlan, access: AccessType) -> vk::ImageLayout {
    let barrier = ImageBarrier { next_accesses: &[access], next_layout: layout_rule(image), ..ImageBarrier::default() };
    vk_sync::get_image_memory_barrier(&barrier).2.new_layout
}

fn layout_rule(image: &ImagePlan) -> ImageLayout {
    if image.general { ImageLayout::General } else { ImageLayout::Optimal }
}

impl Barriers {
    /// Whether an access must wait for earlier ones.
    pub(super) fn needed(&self, object: Object, access: AccessType) -> bool {
        match (self.histories.get(&object), object) {
            // A submission makes the host's writes visible.
            (None, Object::Buffer(_)) => false,
            (None, Object::Image(_)) => true,
            _ if writes(access) => true,
            (Some(History { writes, since }), Object::Buffer(_)) => !writes.is_empty() && !since.contains(&access),
            (Some(History { since, .. }), Object::Image(_)) => since.last() != Some(&access),
        }
    }

    /// Records the barriers that must precede `accesses`, outside any render pass if one is needed.
    pub(super) fn record(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        plan: &Plan,
        images: &[vk::Image],
        accesses: &[(Object, AccessType)],
    ) {
        let mut grouped: Vec<(Object, Vec<AccessType>)> = Vec::new();
        for &(object, access) in accesses {
            match grouped.iter_mut().find(|(seen, _)| *seen == object) {
                Some((_, list)) => list.push(access),
                None => grouped.push((object, vec![access])),
            }
        }
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut transitions = Vec::new();
        for (object, next) in grouped {
            let needed = next.iter().any(|&access| self.needed(object, access));
            let history = self.histories.entry(object).or_default();
            let previous = [history.writes.as_slice(), &history.since].concat();
            if next.iter().copied().any(writes) {
                *history = History { writes: next.clone(), since: Vec::new() };
            } else {
                history.since.retain(|access| !next.contains(access));
                history.since.extend(&next);
            }
            match object {
                _ if !needed => {}
                Object::Image(image) => transitions.push((image, previous, next)),
                Object::Buffer(_) => {
                    before.extend(previous);
                    after.extend(next);
                }
            }
        }
        let global = (!after.is_empty()).then_some(GlobalBarrier { previous_accesses: &before, next_accesses: &after });
        let transitions: Vec<_> = transitions
            .iter()
            .map(|(ImageIndex(index), previous, next)| {
                image_barrier(&plan.images[*index], images[*index], previous, next)
            })
            .collect();
        if global.is_some() || !transitions.is_empty() {
            vk_sync::cmd::pipeline_barrier(device, commands, global, &[], &transitions);
        }
    }
}

fn image_barrier<'a>(
    plan: &ImagePlan,
    image: vk::Image,
    previous: &'a [AccessType],
    next: &'a [AccessType],
) -> ImageBarrier<'a> {
    ImageBarrier {
        previous_accesses: previous,
        next_accesses: next,
        previous_layout: layout_rule(plan),
        next_layout: layout_rule(plan),
        discard_contents: previous.is_empty(),
        src_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
        dst_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
        image,
        range: vk::ImageSubresourceRange::default()
            .aspect_mask(aspect_flags(plan.image.format.aspects()))
            .level_count(plan.image.mips)
            // Newer Vulkan may count the slices of a 3D image as layers here.
            .layer_count(vk::REMAINING_ARRAY_LAYERS),
    }
}

/// Makes the copies so far visible to the host once the submission has finished.
pub(super) fn release_to_host(device: &ash::Device, commands: vk::CommandBuffer) {
    let barrier =
        GlobalBarrier { previous_accesses: &[AccessType::TransferWrite], next_accesses: &[AccessType::HostRead] };
    vk_sync::cmd::pipeline_barrier(device, commands, Some(barrier), &[], &[]);
}

/// Orders all commands so far before all that follow. vk-sync does not know that a build writes its structure.
pub(super) fn wait_for_all(device: &ash::Device, commands: vk::CommandBuffer) {
    let barrier = GlobalBarrier { previous_accesses: &[AccessType::General], next_accesses: &[AccessType::General] };
    vk_sync::cmd::pipeline_barrier(device, commands, Some(barrier), &[], &[]);
}
