//! What a frame knows of each image: the texels that it must start with, and those that a replay has by now.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap as Map;

use super::reader::Source;
use super::{Fault, Reader};
use crate::format::{self, Access, Subresource};
use crate::track::{Image, Objects};

#[derive(Clone, Copy, PartialEq)]
enum Knowledge {
    /// The frame has given it up. Only a program that reads it all the same needs what it held.
    Discarded,
    /// A replay starts with what the program had.
    Initial,
    Written,
}

pub struct UsedImage {
    pub description: format::Image,
    pub initial: BTreeMap<Subresource, Vec<u8>>,
    knowledge: Map<Subresource, Knowledge>,
}

#[derive(Default)]
pub struct Images {
    pub used: Map<usize, UsedImage>,
}

impl Images {
    /// Whether the frame has written any of it.
    pub fn is_drawn(&self, serial: usize) -> bool {
        self.used.get(&serial).is_some_and(|used| used.knowledge.values().any(|&known| known == Knowledge::Written))
    }

    /// Reads what a submit with these accesses needs.
    pub fn prepare(
        &mut self,
        accesses: impl Iterator<Item = Access>,
        objects: &Objects,
        reader: &Reader<'_>,
    ) -> Result<(), Fault> {
        let mut wanted = BTreeMap::new();
        for access in accesses {
            let (Access::ReadTexels(range)
            | Access::ChangeTexels(range)
            | Access::ReplaceTexels(range)
            | Access::DiscardTexels(range)) = access
            else {
                continue;
            };
            let image = objects
                .images
                .get(&range.image)
                .ok_or(Fault::Unrecordable("a command whose image has been destroyed"))?;
            let refusal = |what| Fault::Resource(what, image.description.name.clone());
            if let Some(what) = image.unrecordable {
                return Err(refusal(what));
            }
            if matches!(access, Access::ReadTexels(_)) && self.has_drawn_alias(range.image, image, objects) {
                return Err(refusal("a read of an image that is written through an alias"));
            }
            let used = self.used.entry(range.image).or_insert_with(|| UsedImage {
                description: image.description.clone(),
                initial: BTreeMap::new(),
                knowledge: Map::default(),
            });
            let is_host_writable = image.is_linear && image.binding.is_host_visible;
            for subresource in range.each(&image.description) {
                let known = used.knowledge.get(&subresource).copied();
                let (is_needed, now) = match (access, known) {
                    (Access::ReadTexels(_), None | Some(Knowledge::Discarded)) => (true, Knowledge::Initial),
                    (Access::ReadTexels(_), Some(known)) => (known == Knowledge::Initial && is_host_writable, known),
                    (Access::ChangeTexels(_), None) => (true, Knowledge::Written),
                    (Access::DiscardTexels(_), _) => (false, known.unwrap_or(Knowledge::Discarded)),
                    _ => (false, Knowledge::Written),
                };
                used.knowledge.insert(subresource, now);
                if is_needed && image.condition(subresource).is_written {
                    if !image.is_readable {
                        return Err(refusal(
                            "a multisampled or transient image that keeps its texels from an earlier frame",
                        ));
                    }
                    wanted.insert((range.image, subresource), Source::Texels(image, subresource));
                }
            }
        }
        let sources: Vec<_> = wanted.values().copied().collect();
        for ((serial, subresource), bytes) in wanted.into_keys().zip(reader.read(&sources)?) {
            let Some(used) = self.used.get_mut(&serial) else { continue };
            if used.initial.get(&subresource).is_some_and(|before| *before != bytes) {
                return Err(Fault::Resource(
                    "a linear image that the host changes between submits",
                    used.description.name.clone(),
                ));
            }
            used.initial.insert(subresource, bytes);
        }
        Ok(())
    }

    fn has_drawn_alias(&self, serial: usize, image: &Image, objects: &Objects) -> bool {
        let is_twin = |other: &Image| {
            other.is_alias
                && other.binding.memory == image.binding.memory
                && other.binding.offset == image.binding.offset
        };
        let is_drawn_twin =
            |&other: &usize| other != serial && self.is_drawn(other) && objects.images.get(&other).is_some_and(is_twin);
        image.is_alias && !self.is_drawn(serial) && self.used.keys().any(is_drawn_twin)
    }
}
