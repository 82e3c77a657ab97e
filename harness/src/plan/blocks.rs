//! Packs the values of a block into bytes, at the offsets that the reflection gives.

use ash::vk;

use super::buffers::Buffers;
use super::{AddressPatch, Advance, Change, Result};
use crate::emitter::reflection::Block;
use crate::resolve::{Assigned, Part, Supplied, Values};
use crate::scene::MAX_RESOURCE_BYTES;
use crate::texel::Number;

/// What OpenGL tells a program of the draw.
#[derive(Clone, Copy)]
pub(super) struct DrawFacts {
    pub viewport: vk::Viewport,
    pub height: u32,
    pub is_indexed: bool,
    pub samples: u32,
}

impl DrawFacts {
    fn value(self, supplied: Supplied) -> f64 {
        let vk::Viewport { min_depth, max_depth, .. } = self.viewport;
        match supplied {
            Supplied::DepthNear => min_depth.into(),
            Supplied::DepthFar => max_depth.into(),
            Supplied::DepthDifference => (max_depth - min_depth).into(),
            Supplied::FramebufferHeight => self.height.into(),
            Supplied::DrawIsIndexed => self.is_indexed.into(),
            Supplied::Samples => self.samples.into(),
        }
    }
}

/// The bytes of a block in the first frame, and what is put in them on the device.
#[derive(Default)]
pub(super) struct Packed {
    pub bytes: Vec<u8>,
    pub advances: Vec<Advance>,
    pub addresses: Vec<AddressPatch>,
}

impl Packed {
    /// Starts a block as its zeros and initialisers, with what OpenGL supplies.
    pub fn start(&mut self, block: &Block, facts: Option<DrawFacts>) {
        let size = u64::from(block.size).min(MAX_RESOURCE_BYTES) as usize;
        self.bytes.resize(self.bytes.len().max(size), 0);
        for (index, member) in block.members.iter().enumerate() {
            if let Some(values) = &member.initializer {
                let numbers: Vec<_> = values.iter().map(|&value| Number::Float(value)).collect();
                self.store(&Part::member(&block.members, index), &numbers);
            }
            if let Some(facts) = facts.filter(|_| member.name.starts_with("gl_")) {
                for leaf in Part::member(&block.members, index).leaves() {
                    let value = Supplied::at(&leaf.path).map(|supplied| Number::Float(facts.value(supplied)));
                    self.store(&leaf, value.as_slice());
                }
            }
        }
    }

    /// Lays values over it. `block_of` gives the block of an assignment's holder.
    pub fn assign<'b>(
        &mut self,
        values: &Values,
        block_of: impl Fn(usize) -> Option<&'b Block>,
        buffers: &mut Buffers,
    ) -> Result<()> {
        if let Some(bytes) = values.bytes {
            self.bytes = bytes.to_vec();
        }
        for assignment in &values.assignments {
            let Some(block) = block_of(assignment.holder) else { continue };
            let part = assignment.part(block);
            match &assignment.value {
                Assigned::Numbers(numbers) => self.store(&part, numbers),
                Assigned::Advancing { from, step } => {
                    self.store(&part, from);
                    let fields = part.fields(step.len()).into_iter().zip(step);
                    self.advances.extend(fields.map(|((scalar, offset), &step)| Advance {
                        offset,
                        scalar,
                        change: Change::Step(step),
                    }));
                }
                Assigned::Moving(cells) => {
                    self.store(&part, &assignment.value.numbers(0));
                    let fields = part.fields(cells.len()).into_iter().zip(cells.iter().cloned().map(Change::Cell));
                    self.advances.extend(fields.map(|((scalar, offset), change)| Advance { offset, scalar, change }));
                }
                Assigned::Addresses(addresses) => {
                    for (each, address) in part.uniforms(addresses.len()).iter().zip(addresses) {
                        self.store(each, &[Number::Int(0); 2]);
                        self.addresses.push(buffers.patch(each.offset, *address)?);
                    }
                }
            }
        }
        for &(offset, address) in &values.addresses {
            self.addresses.push(buffers.patch(offset.into(), address)?);
        }
        Ok(())
    }

    fn store(&mut self, part: &Part, numbers: &[Number]) {
        for ((scalar, offset), number) in part.fields(numbers.len()).into_iter().zip(numbers) {
            if offset < MAX_RESOURCE_BYTES {
                number.write(scalar, &mut self.bytes, offset as usize);
            }
            // Of two assignments to one place, the later wins.
            self.advances.retain(|earlier| earlier.offset != offset);
            self.addresses.retain(|earlier| earlier.offset != offset);
        }
    }
}
