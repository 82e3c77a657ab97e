//! The vertex attributes and attachments of one draw.

use ash::vk;
use shaderproof_layer::format::{Counts, Draw, Pass, Subresources};

use super::Subject;
use crate::resolve::{Slot, holds, slots};
use crate::texel::Format;

fn name(slot: &Slot) -> String {
    if slot.variable.name.is_empty() { format!("location {}", slot.location) } else { slot.vector_name() }
}

impl Subject<'_> {
    pub(super) fn attributes(&mut self, draw: &Draw) {
        let recording = self.recording;
        for slot in slots(recording.reflection(self.call.program).attributes()).filter(|slot| slot.variable.used) {
            let name = name(&slot);
            let Some(given) = draw.attributes.iter().find(|given| given.location == slot.location.0) else {
                self.fault(format!(
                    "the attribute `{name}` is at location {}, which no bound vertex buffer feeds",
                    slot.location
                ));
                continue;
            };
            let Some(format) = Format::from_vk(given.format.0) else { continue };
            if !holds(format, slot.ty.scalar) {
                self.fault(format!("the attribute `{name}` is a {}, and is fed {format}", slot.ty));
            }
            let last = match (draw.counts, given.divisor) {
                (Counts::Direct { first, count, .. }, None) if draw.indices.is_none() => {
                    u64::from(first) + u64::from(count)
                }
                (Counts::Direct { first_instance, instances, .. }, Some(1)) => {
                    u64::from(first_instance) + u64::from(instances)
                }
                _ => 1,
            };
            let end = given.from.offset + last.saturating_sub(1) * u64::from(given.stride) + format.size() as u64;
            let size = recording.description.buffers[given.from.buffer].size;
            if end > size {
                let buffer = recording.buffer_name(given.from.buffer);
                self.fault(format!("the attribute `{name}` is read up to byte {end} of `{buffer}`, which has {size}"));
            }
        }
    }

    pub(super) fn attachments(&mut self, draw: &Draw, pass: &Pass) {
        let description = &self.recording.description;
        let state = &description.states[draw.state];
        if state.rasterizer_discard {
            return;
        }
        let outputs = slots(self.recording.reflection(self.call.program).outputs());
        for slot in outputs.filter(|slot| slot.variable.used && slot.variable.index == 0) {
            let location = slot.location.0 as usize;
            let Some((Some(view), blend)) = pass.colors.get(location).zip(state.blends.get(location)) else { continue };
            let format = Format::from_vk(view.format.unwrap_or(description.images[view.image].format).0);
            if let Some(format) =
                format.filter(|&format| !blend.write_mask.0.is_empty() && !holds(format, slot.ty.scalar))
            {
                let image = self.recording.image_name(view.image);
                self.fault(format!(
                    "the output `{}` is a {}, and its attachment `{image}` is {format}",
                    name(&slot),
                    slot.ty
                ));
            }
            let keeps = blend.enable && blend.color.destination.0 != vk::BlendFactor::ZERO;
            if let Some(image) = self.texels.undefined(view.into()).filter(|_| keeps) {
                // An opaque fragment covers whatever was there.
                self.doubt(format!("the output `{}` is blended with {image}", name(&slot)));
            }
        }
        let compares =
            state.depth_test && ![vk::CompareOp::ALWAYS, vk::CompareOp::NEVER].contains(&state.depth_compare.0);
        if let Some(view) =
            pass.depth_stencil.as_ref().filter(|view| compares && view.aspects.0.contains(vk::ImageAspectFlags::DEPTH))
            && let Some(image) =
                self.texels.undefined(Subresources { aspects: vk::ImageAspectFlags::DEPTH, ..view.into() })
        {
            self.fault(format!("the depth test reads {image}"));
        }
    }
}
