//! Render passes and dynamic rendering, both turned into the same steps as they are recorded.

use std::sync::Arc;

use ash::vk;

use super::commands::{Command, CommandBuffer};
use super::{Objects, finite};
use crate::format::{self, Clear, ImageCopy, Pass, Step, View, Vk};

/// What happens to the colour or depth of an attachment, and to its stencil.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub loads: [vk::AttachmentLoadOp; 2],
    pub stores: [vk::AttachmentStoreOp; 2],
    /// The layouts before and after the pass; `None` if it changes none.
    pub layouts: Option<[[vk::ImageLayout; 2]; 2]>,
}

/// The numbers of its attachments, where `None` is unused.
#[derive(Clone, Default)]
pub struct Subpass {
    pub colors: Vec<Option<u32>>,
    pub depth_stencil: Option<u32>,
    pub inputs: Vec<Option<u32>>,
    /// From and to.
    pub resolves: Vec<[u32; 2]>,
    pub depth_resolve: Option<DepthResolve>,
    pub view_mask: u32,
}

/// Where a subpass resolves its depth and stencil, and the mode of each.
#[derive(Clone, Copy)]
pub struct DepthResolve {
    pub to: u32,
    pub modes: [vk::ResolveModeFlags; 2],
}

impl Subpass {
    fn uses(&self, attachment: u32) -> bool {
        let mut targets = self.resolves.iter().map(|[_, to]| *to).chain(self.depth_resolve.map(|resolve| resolve.to));
        targets.any(|to| to == attachment)
            || self.colors.iter().chain(&self.inputs).chain([&self.depth_stencil]).any(|&own| own == Some(attachment))
    }
}

pub struct RenderPass {
    pub attachments: Vec<Attachment>,
    pub subpasses: Vec<Subpass>,
}

pub struct Framebuffer {
    /// Empty if it is imageless.
    pub views: Vec<vk::ImageView>,
    pub layers: u32,
}

/// A render pass that is being recorded.
pub struct OpenPass {
    pub render_pass: Arc<RenderPass>,
    /// Each attachment's view and clear value.
    pub views: Vec<(View, vk::ClearValue)>,
    pub area: [u32; 4],
    pub layers: u32,
    pub subpass: usize,
}

/// Colour or depth, and stencil, as [`Attachment`] counts them.
const HALVES: [vk::ImageAspectFlags; 2] = [
    vk::ImageAspectFlags::from_raw(vk::ImageAspectFlags::COLOR.as_raw() | vk::ImageAspectFlags::DEPTH.as_raw()),
    vk::ImageAspectFlags::STENCIL,
];

fn half(view: &View, half: usize) -> Option<View> {
    let aspects = view.aspects.0 & HALVES[half];
    (!aspects.is_empty()).then(|| View { aspects: Vk(aspects), ..view.clone() })
}

/// The parts of `view` that a pass draws to: its first layers, or those of the views in `view_mask`.
pub fn drawn_layers(view: &View, layers: [u32; 2], view_mask: u32) -> Vec<View> {
    let narrowed = |[first, end]: [u32; 2]| View {
        layers: [first, end].map(|layer| view.layers[0].saturating_add(layer).min(view.layers[1])),
        ..view.clone()
    };
    if view_mask == 0 {
        return vec![narrowed(layers)];
    }
    (0..32).filter(|bit| view_mask >> bit & 1 == 1).map(|bit| narrowed([bit, bit + 1])).collect()
}

impl OpenPass {
    /// What a subpass resolves from one attachment to another.
    fn resolved_areas(&self, subpass: &Subpass, numbers: [u32; 2]) -> Vec<ImageCopy> {
        let [x, y, width, height] = self.area;
        let [from, to] = numbers.map(|number| {
            let views = self.views.get(number as usize).into_iter();
            let drawn = views.flat_map(|(view, _)| drawn_layers(view, [0, self.layers], subpass.view_mask));
            drawn.map(|view| format::Part { offset: [x, y, 0], ..view.part() })
        });
        from.zip(to).map(|(from, to)| ImageCopy { from, to, extent: [width, height, 1] }).collect()
    }
}

/// The step for those aspects that have a mode and that both sides have, if there are any.
fn depth_resolve(mut copy: ImageCopy, modes: [vk::ResolveModeFlags; 2]) -> Option<Step> {
    let mut aspects = copy.from.aspects.0 & copy.to.aspects.0;
    let modes = [0, 1].map(|half| {
        if modes[half] == vk::ResolveModeFlags::NONE {
            aspects &= !HALVES[half];
        }
        Vk(if aspects.intersects(HALVES[half]) { modes[half] } else { vk::ResolveModeFlags::NONE })
    });
    copy.from.aspects = Vk(aspects);
    copy.to.aspects = Vk(aspects);
    (!aspects.is_empty()).then_some(Step::ResolveDepth { copy, modes })
}

impl Objects {
    /// The step that clears `rect` of `view`.
    pub fn clear(&self, view: View, rect: Option<[u32; 4]>, value: vk::ClearValue) -> Step {
        let format = view.format.or(self.described(view.image).map(|image| image.format)).unwrap_or_default().0;
        let rect = rect.filter(|&rect| !self.is_covered(&view, rect));
        // SAFETY: every member of the union is plain numbers, and this one spans all of it.
        let words = unsafe { value.color.uint32 };
        let has = |aspect| view.aspects.0.contains(aspect);
        let channel = |word: u32| match format::is_integer(format) {
            Some(true) => f64::from(word as i32),
            Some(false) => f64::from(word),
            // JSON has no NaN, which a channel that the format lacks may well hold.
            None if f32::from_bits(word).is_nan() => 0.0,
            // By way of its shortest decimal form. The greatest `f64` turns back into an infinite `f32`.
            None => f32::from_bits(word).to_string().parse::<f64>().unwrap_or(0.0).clamp(f64::MIN, f64::MAX),
        };
        Step::Clear(Clear {
            rect,
            color: if has(vk::ImageAspectFlags::COLOR) { words.map(channel) } else { [0.0; 4] },
            depth: if has(vk::ImageAspectFlags::DEPTH) { finite(f32::from_bits(words[0])) } else { 0.0 },
            stencil: if has(vk::ImageAspectFlags::STENCIL) { words[1] } else { 0 },
            view,
        })
    }

    fn is_covered(&self, view: &View, [x, y, width, height]: [u32; 4]) -> bool {
        self.described(view.image).is_some_and(|image| {
            let [full_width, full_height, _] = image.level_extent(view.levels[0]);
            [x, y] == [0, 0] && width >= full_width && height >= full_height
        })
    }
}

impl CommandBuffer {
    pub fn begin_pass(&mut self, pass: OpenPass, objects: &Objects) {
        for (attachment, (view, _)) in pass.render_pass.attachments.iter().zip(&pass.views) {
            for (index, [from, to]) in attachment.layouts.into_iter().flatten().enumerate() {
                let range = half(view, index).map(|view| (&view).into());
                self.commands.extend(range.map(|range| Command::Transition { range, from, to }));
            }
        }
        self.begin_subpass(&pass, objects);
        self.pass = Some(pass);
    }

    pub fn next_subpass(&mut self, objects: &Objects) {
        let Some(mut pass) = self.pass.take() else { return };
        self.end_subpass(&pass, objects);
        pass.subpass += 1;
        self.begin_subpass(&pass, objects);
        self.pass = Some(pass);
    }

    pub fn end_pass(&mut self, objects: &Objects) {
        if let Some(pass) = self.pass.take() {
            self.end_subpass(&pass, objects);
        }
    }

    fn begin_subpass(&mut self, pass: &OpenPass, objects: &Objects) {
        let subpasses = &pass.render_pass.subpasses;
        let Some(subpass) = subpasses.get(pass.subpass) else { return };
        for (number, (attachment, (view, value))) in (0..).zip(pass.render_pass.attachments.iter().zip(&pass.views)) {
            if subpasses.iter().position(|subpass| subpass.uses(number)) != Some(pass.subpass) {
                continue;
            }
            let view_mask = subpasses
                .iter()
                .filter(|subpass| subpass.uses(number))
                .fold(0, |mask, subpass| mask | subpass.view_mask);
            let halves = (0..2).filter_map(|index| Some((half(view, index)?, attachment.loads[index])));
            for (view, load) in halves {
                for view in drawn_layers(&view, [0, pass.layers], view_mask) {
                    match load {
                        vk::AttachmentLoadOp::CLEAR => self.push(objects.clear(view, Some(pass.area), *value)),
                        vk::AttachmentLoadOp::DONT_CARE => self.discard(view, pass.area, objects),
                        _ => {}
                    }
                }
            }
        }
        let layers = if subpass.view_mask == 0 { pass.layers } else { 32 - subpass.view_mask.leading_zeros() };
        let view = |number: Option<u32>| drawn_layers(&pass.views.get(number? as usize)?.0, [0, layers], 0).pop();
        self.push(Step::BeginPass(Box::new(Pass {
            area: pass.area,
            layers,
            label: String::new(),
            view_mask: subpass.view_mask,
            colors: subpass.colors.iter().map(|&number| view(number)).collect(),
            depth_stencil: view(subpass.depth_stencil),
        })));
    }

    fn end_subpass(&mut self, pass: &OpenPass, objects: &Objects) {
        let subpasses = &pass.render_pass.subpasses;
        let Some(subpass) = subpasses.get(pass.subpass) else { return };
        self.push(Step::EndPass);
        for &numbers in &subpass.resolves {
            pass.resolved_areas(subpass, numbers).into_iter().for_each(|copy| self.push(Step::Resolve(copy)));
        }
        if let Some((from, DepthResolve { to, modes })) = subpass.depth_stencil.zip(subpass.depth_resolve) {
            let copies = pass.resolved_areas(subpass, [from, to]);
            copies.into_iter().filter_map(|copy| depth_resolve(copy, modes)).for_each(|step| self.push(step));
        }
        let drawn = |view: &View| drawn_layers(view, [0, pass.layers], subpass.view_mask);
        for (number, (attachment, (view, _))) in (0..).zip(pass.render_pass.attachments.iter().zip(&pass.views)) {
            if subpasses.iter().rposition(|subpass| subpass.uses(number)) == Some(pass.subpass) {
                let unstored = (0..2).filter(|&index| attachment.stores[index] == vk::AttachmentStoreOp::DONT_CARE);
                for view in unstored.filter_map(|index| half(view, index)).flat_map(|view| drawn(&view)) {
                    self.discard(view, pass.area, objects);
                }
            }
        }
    }

    /// Only whole subresources are followed. Keeping the texels of a smaller area is one way to leave them undefined.
    fn discard(&mut self, view: View, area: [u32; 4], objects: &Objects) {
        let is_flat = objects.described(view.image).is_some_and(|image| !image.is_volume());
        if is_flat && objects.is_covered(&view, area) {
            self.push(Step::Discard(view));
        }
    }
}
