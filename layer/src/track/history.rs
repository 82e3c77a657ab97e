//! Follows submitted work, to know the layout of each image and whether anything has written it.

use ash::vk;

use super::commands::{Command, CommandBuffers};
use super::{Condition, Objects};
use crate::format::{Access, Subresources};

impl Objects {
    /// Takes note of all that `submitted` does.
    pub fn follow(&mut self, queue: vk::Queue, buffers: &CommandBuffers, submitted: &[vk::CommandBuffer]) {
        buffers.each_command(submitted, &mut |command| match command {
            Command::Transition { range, from, to } => self.change(*range, |condition| {
                condition.layout = *to;
                condition.is_written &= *from != vk::ImageLayout::UNDEFINED;
            }),
            Command::Step(step) => {
                for access in step.accesses(|serial| self.described(serial)) {
                    match access {
                        Access::ChangeTexels(range) | Access::ReplaceTexels(range) => {
                            self.change(range, |condition| condition.is_written = true);
                        }
                        Access::DiscardTexels(range) => self.change(range, |condition| condition.is_written = false),
                        Access::ReadBytes(..) | Access::WriteBytes(..) | Access::ReadTexels(_) => {}
                    }
                }
            }
            Command::MayStore(serial) => {
                self.images.get_mut(serial).into_iter().for_each(|image| image.has_unseen_writes = true)
            }
            Command::BeginLabel(label) => self.queues.entry(queue).or_default().labels.push(label.clone()),
            Command::EndLabel => drop(self.queues.entry(queue).or_default().labels.pop()),
            _ => {}
        });
    }

    fn change(&mut self, range: Subresources, change: impl Fn(&mut Condition)) {
        let Some(image) = self.images.get_mut(&range.image) else { return };
        let initial = Condition { layout: image.initial_layout, is_written: false };
        for subresource in range.each(&image.description) {
            change(image.conditions.entry(subresource).or_insert(initial));
        }
    }
}
