//! Changes and swaps the members of blocks, and what their pointers point to.

use std::ops::Range;
use std::sync::Arc;

use ash::vk::BufferUsageFlags as Usage;
use vk_sync::AccessType;

use super::call::{Call, Edited, Obstacle, there};
use super::values::Change;
use crate::audit::coverage::elements::Input;
use crate::audit::leaf::Leaf;
use crate::audit::subject::Entry;
use crate::plan::{
    AddressPatch, Advance, Bindings, BufferIndex, BufferPlan, Command, DescriptorPlan, Object, Op, Plan,
};
use crate::texel::Number;

/// What one block starts with. Offsets count from its start.
#[derive(Clone)]
pub(in crate::audit::coverage) struct Contents {
    pub bytes: Vec<u8>,
    addresses: Vec<AddressPatch>,
    advances: Vec<Advance>,
    /// Its buffer, and its bytes there. `None` for push constants.
    home: Option<(BufferIndex, Range<u64>)>,
}

impl Contents {
    /// Those of one of an entry's blocks in a call, without their advances in a buffer.
    pub fn of(plan: &Plan, bindings: &Bindings, entry: &Entry, descriptor: u32) -> Option<Self> {
        let Some(at) = entry.at else {
            let Bindings { push_constants, addresses, advances, .. } = bindings;
            return Some(Self {
                bytes: push_constants.clone(),
                addresses: addresses.clone(),
                advances: advances.clone(),
                home: None,
            });
        };
        let binding = plan.pipelines[bindings.pipeline].bindings.iter().position(|own| (own.set, own.binding) == at)?;
        let held = bindings.descriptors[binding].get(descriptor as usize)?.as_ref()?;
        let &DescriptorPlan::Buffer { buffer, offset, range, dynamic_offset } = held else { return None };
        let start = offset + u64::from(dynamic_offset.unwrap_or(0));
        let range = start..start + range;
        let BufferPlan { data, addresses, .. } = &plan.buffers[buffer.0];
        let length = (range.end - start) as usize;
        let mut bytes: Vec<_> = data.iter().skip(start as usize).take(length).copied().collect();
        bytes.resize(length, 0);
        let within = addresses.iter().filter(|patch| range.contains(&patch.offset));
        let addresses = within.map(|patch| AddressPatch { offset: patch.offset - start, ..*patch }).collect();
        Some(Self { bytes, addresses, advances: Vec::new(), home: Some((buffer, range)) })
    }

    fn in_call(call: &Call, entry: &Entry, descriptor: u32) -> Edited<Self> {
        let mut contents = there(Self::of(call.plan, there(call.op.command.bindings())?, entry, descriptor))?;
        if let Some((buffer, _)) = contents.home {
            let is_own = |op: &&Op| op.accesses.contains(&(Object::Buffer(buffer), AccessType::TransferWrite));
            let added = call.before.iter().filter(is_own).find_map(|op| match &op.command {
                Command::Advance { advances, .. } => Some(&advances[..]),
                _ => None,
            });
            contents.advances = added.or(call.original.advances.get(&buffer).copied()).unwrap_or_default().to_vec();
        }
        Ok(contents)
    }

    fn address_at(&self, offset: u64) -> Option<&AddressPatch> {
        self.addresses.iter().find(|patch| patch.offset == offset)
    }

    /// Gives the scalar at `offset` all that `source` has at `from`.
    fn take(&mut self, offset: u64, source: &Self, from: u64, size: usize) {
        self.bytes[offset as usize..][..size].copy_from_slice(&source.bytes[from as usize..][..size]);
        self.addresses.retain(|patch| patch.offset != offset);
        self.addresses.extend(source.address_at(from).map(|patch| AddressPatch { offset, ..*patch }));
        self.advances.retain(|advance| advance.offset != offset);
        let advance = source.advances.iter().find(|advance| advance.offset == from);
        self.advances.extend(advance.map(|advance| Advance { offset, ..advance.clone() }));
    }

    /// Feeds them to the call. Only the scalars of `size` bytes at `offsets` differ from what it had.
    fn feed(self, call: &mut Call, entry: &Entry, descriptor: u32, offsets: &[u64], size: u64) -> Edited {
        let Self { bytes, addresses, advances, home } = self;
        let Some((old, range)) = home else {
            let bindings = call.bindings()?;
            bindings.push_constants = bytes;
            bindings.addresses = addresses;
            bindings.advances = advances;
            return Ok(());
        };
        let is_copy = |op: &Op| matches!(op.command, Command::CopyBuffer { to, .. } if to == old);
        let is_live = call.original.written.contains(&old) || call.before.iter().any(is_copy);
        let new = if is_live {
            // The other members must hold what earlier steps have left in them.
            let new = call.add_buffer(old, Arc::clone(&call.plan.buffers[old.0].data));
            call.copy(old, new, 0);
            for &offset in offsets {
                let data = Arc::new(bytes[offset as usize..][..size as usize].to_vec());
                let patch = addresses.iter().find(|patch| patch.offset == offset);
                let addresses = Vec::from_iter(patch.map(|patch| AddressPatch { offset: 0, ..*patch }));
                call.plan
                    .buffers
                    .push(BufferPlan { addresses, ..BufferPlan::new(&entry.name(), size, data, Usage::empty()) });
                call.copy(BufferIndex(call.plan.buffers.len() - 1), new, range.start + offset);
            }
            new
        } else {
            // An engine keeps the blocks of many draws in one buffer, so only this one is copied.
            let new = call.add_buffer(old, bytes.into());
            call.plan.buffers[new.0].size = range.end - range.start;
            call.plan.buffers[new.0].addresses = addresses;
            new
        };
        if !advances.is_empty() {
            call.plan.buffers[new.0].usage |= Usage::TRANSFER_DST;
            call.op.accesses.push((Object::Buffer(new), AccessType::AnyShaderReadUniformBuffer));
            let accesses = vec![(Object::Buffer(new), AccessType::TransferWrite)];
            call.run_before(accesses, Command::Advance { buffer: new, advances });
        }
        let binding = call.binding(entry)?;
        let held = &mut call.bindings()?.descriptors[binding][descriptor as usize];
        if let Some(DescriptorPlan::Buffer { buffer, offset, dynamic_offset, .. }) = held {
            *buffer = new;
            if !is_live {
                *offset = 0;
                *dynamic_offset = dynamic_offset.map(|_| 0);
            }
        }
        Ok(())
    }
}

/// The blocks of an entry that a call has.
fn descriptors(call: &mut Call, entry: &Entry) -> Edited<Range<u32>> {
    if entry.at.is_none() {
        return Ok(0..1);
    }
    let binding = call.binding(entry)?;
    Ok(0..call.bindings()?.descriptors[binding].len() as u32)
}

/// Edits each of some things, of which at least one must be there.
pub(super) fn each<T>(things: impl IntoIterator<Item = T>, mut edit: impl FnMut(T) -> Edited) -> Edited {
    let mut outcome = Err(Obstacle::NothingThere);
    for thing in things {
        match edit(thing) {
            Ok(()) => outcome = Ok(()),
            Err(Obstacle::NothingThere) => {}
            Err(other) => return Err(other),
        }
    }
    outcome
}

pub(super) fn change_member(call: &mut Call, entry: &Entry, leaf: &Leaf, input: &Input, change: Change) -> Edited {
    let own = input.element.as_ref().map(|element| element.descriptor..element.descriptor + 1);
    each(own.map_or_else(|| descriptors(call, entry), Ok)?, |descriptor| {
        let mut contents = Contents::in_call(call, entry, descriptor)?;
        let size = u64::from(leaf.ty.scalar.size());
        let length = contents.bytes.len() as u64;
        let mut offsets = match &input.element {
            Some(element) => leaf.offsets(&element.indices),
            None => leaf.all_offsets(length),
        };
        offsets.retain(|offset| offset + size <= length);
        let mut patches: Vec<_> =
            contents.addresses.iter_mut().filter(|patch| offsets.contains(&patch.offset)).collect();
        if !patches.is_empty() {
            each(&mut patches, |patch| redirect(call, patch, leaf, &input.behind, change))?;
        } else if leaf.is_pointer() {
            return Err(Obstacle::WrittenAddresses);
        } else {
            there(offsets.first())?;
            change.fields(leaf.ty.scalar, &offsets, &mut contents.bytes);
        }
        contents.feed(call, entry, descriptor, &offsets, size)
    })
}

/// Whether a copy of a buffer's first contents has an address for each pointer of a block at `start`.
pub(super) fn has_all_addresses(call: &Call, buffer: BufferIndex, start: u64, leaves: &[Leaf]) -> bool {
    let BufferPlan { size, addresses, .. } = &call.plan.buffers[buffer.0];
    let mut pointers = leaves.iter().filter(|leaf| leaf.is_pointer()).flat_map(|leaf| leaf.all_offsets(size - start));
    pointers.all(|offset| addresses.iter().any(|patch| patch.offset == start + offset))
}

/// Has an address lead to a changed copy of a buffer: its own, or the one that the pointers `behind` lead to.
fn redirect(call: &mut Call, patch: &mut AddressPatch, pointer: &Leaf, behind: &[&Leaf], change: Change) -> Edited {
    let (old, start) = there(patch.to)?;
    if !has_all_addresses(call, old, start, &pointer.pointee) {
        return Err(Obstacle::WrittenAddresses);
    }
    // A pointer that can be indexed leads to a row of its blocks.
    let stride = pointer.first.pointee.as_ref().and_then(|pointee| pointee.stride).filter(|stride| *stride > 0);
    let is_known = call.substitutes.contains_key(&(Object::Buffer(old), 0));
    let new = call.other_buffer(old, 0, |bytes| {
        let bytes = &mut bytes[start as usize..];
        match stride {
            _ if !behind.is_empty() => {}
            // Nothing says what the bytes are, and zeros are safe as any type.
            _ if pointer.pointee.is_empty() => bytes.fill(0),
            Some(stride) => bytes.chunks_mut(stride as usize).for_each(|block| change.leaves(&pointer.pointee, block)),
            None => change.leaves(&pointer.pointee, bytes),
        }
    });
    patch.to = Some((new, start));
    let Some((next, rest)) = behind.split_first().filter(|_| !is_known) else { return Ok(()) };
    let offsets = next.all_offsets(call.plan.buffers[old.0].size - start);
    let mut patches = call.plan.buffers[new.0].addresses.clone();
    let own = patches.iter_mut().filter(|patch| patch.offset >= start && offsets.contains(&(patch.offset - start)));
    each(own, |patch| redirect(call, patch, next, rest, change))?;
    call.plan.buffers[new.0].addresses = patches;
    Ok(())
}

/// Whether the shader stays within its buffers and arrays when two scalars trade places.
fn can_trade(call: &Call, leaf: &Leaf, [a, b]: [(&Contents, u64); 2], ceiling: Option<i128>) -> bool {
    let room = |(contents, offset): (&Contents, u64)| {
        let patch = contents.address_at(offset)?;
        Some(patch.to.map_or(0, |(buffer, start)| call.plan.buffers[buffer.0].size - start))
    };
    let scalar = leaf.ty.scalar;
    let [first, second] = [a, b].map(|(contents, offset)| Number::read(scalar, &contents.bytes, offset as usize));
    let [first, second] = [first, second].map(|number| number.map_or(0, Number::to_int));
    let is_within = scalar.is_float() || first == second || ceiling.is_none_or(|ceiling| first.max(second) <= ceiling);
    room(a) == room(b) && is_within && (room(a).is_some() || !leaf.is_pointer())
}

pub(super) fn swap_members(call: &mut Call, members: [(&Entry, &Leaf); 2], ceiling: Option<i128>) -> Edited {
    let [(a, leaf_a), (b, leaf_b)] = members;
    let size = leaf_a.ty.scalar.size();
    each(descriptors(call, a)?, |descriptor| {
        let old = [Contents::in_call(call, a, descriptor)?, Contents::in_call(call, b, descriptor)?];
        let offsets = [leaf_a.all_offsets(old[0].bytes.len() as u64), leaf_b.all_offsets(old[1].bytes.len() as u64)];
        let mut pairs = offsets[0].iter().zip(&offsets[1]);
        if !pairs.all(|(&in_a, &in_b)| can_trade(call, leaf_a, [(&old[0], in_a), (&old[1], in_b)], ceiling)) {
            return Err(Obstacle::OutOfBounds);
        }
        // The two may be of one block, so the second is read after the first is fed.
        for (own, other, entry) in [(0, 1, a), (1, 0, b)] {
            let mut contents = Contents::in_call(call, entry, descriptor)?;
            for (&to, &from) in offsets[own].iter().zip(&offsets[other]) {
                contents.take(to, &old[other], from, size as usize);
            }
            contents.feed(call, entry, descriptor, &offsets[own], size.into())?;
        }
        Ok(())
    })
}
