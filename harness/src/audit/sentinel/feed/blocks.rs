//! Feeds the members of blocks, and of the buffers that their pointers lead to.

use std::sync::Arc;

use super::{Feed, Memory, Spot, count_of};
use crate::audit::leaf::{Leaf, sampled, stored};
use crate::audit::sentinel::values::{MAX_READINGS, Sent, component_name, survives};
use crate::audit::subject::Entry;
use crate::emitter::reflection::{Member, Resource, ResourceKind, Scalar, Type};
use crate::scene::{Address, Buffer, BufferId, StoredAddress, Value};
use crate::texel::Number;

/// Members past this many values, or this many bytes into their block, get none.
const MAX_SENT: usize = 4 * MAX_READINGS;
const MAX_OFFSET: u64 = 16 << 20;

/// Pointers past this many get a plain number, and are not followed.
const MAX_POINTERS: usize = 256;

const ADDRESS_BYTES: u64 = 8;

/// One scalar, vector or matrix of one block.
struct Element<'a> {
    /// An index into the claimed entries.
    entry: usize,
    memory: Memory,
    leaf: &'a Leaf,
    indices: Vec<u32>,
    /// Its name in the shader.
    name: String,
    /// What it is bound as. `None` behind a pointer, where it is written into its buffer.
    target: Option<String>,
}

/// Leaves the members their layout alone. A pointer becomes a plain 64-bit number, which takes an address too.
fn rename(members: &mut [Member]) {
    for (index, member) in members.iter_mut().enumerate() {
        let plain = Member::new(format!("m{index}"), member.ty.clone());
        *member = Member { offset: member.offset, matrix: member.matrix, ..plain };
        let mut ty = &mut member.ty;
        while let Type::Array { element, .. } = ty {
            ty = element;
        }
        if let Type::Struct { members, .. } = ty {
            rename(members);
        }
    }
}

impl Feed {
    /// Renames the members of `resource`, which is to stand for the entry with this index, and binds each.
    pub(super) fn block(&mut self, index: usize, entry: &Entry, resource: &mut Resource) {
        let (ResourceKind::UniformBuffer(layout) | ResourceKind::StorageBuffer { block: layout, .. }) =
            &mut resource.kind
        else {
            return;
        };
        rename(&mut layout.members);
        let renamed = Leaf::all_in(layout);
        let size = u64::from(layout.size);
        for block in sampled(count_of(&entry.resource)) {
            let memory = Memory::Block(entry.at, block);
            let known = self.sizes.entry(memory).or_default();
            *known = size.max(*known);
            let prefix = resource.element_name(block);
            for (leaf, renamed) in entry.leaves.iter().zip(&renamed) {
                for indices in leaf.samples() {
                    let name = entry.element_name(block, leaf, &indices);
                    let target = Some(format!("{prefix}.{}", renamed.element_name(&indices)));
                    self.member(Element { entry: index, memory, leaf, indices, name, target });
                }
            }
        }
    }

    fn member(&mut self, element: Element) {
        let Element { entry, memory, leaf, .. } = element;
        let scalar = leaf.ty.scalar;
        let offsets = leaf.offsets(&element.indices);
        if self.sent.len() >= MAX_SENT || offsets.iter().any(|offset| *offset >= MAX_OFFSET) {
            return;
        }
        if let Some(buffer) = offsets.first().and_then(|&offset| self.pointed_buffer(&element, offset)) {
            return self.pointer(element, offsets[0], buffer);
        }
        let send = |(component, &offset): (u32, &u64)| {
            let name = component_name(&element.name, leaf.ty.rows, leaf.ty.columns, component);
            if scalar == Scalar::Bool {
                let only_this = (0..leaf.ty.rows).map(|at| Number::Int((at == component).into())).collect();
                return self.add_round(name, element.target.clone()?, only_this);
            }
            let fresh = self.values.next(scalar, name)?;
            self.share(entry, memory, offset, scalar, fresh).map(Sent::Number)
        };
        let Some(sent) = (0..).zip(&offsets).map(send).collect::<Option<Vec<_>>>() else { return };
        let mut numbers = Vec::new();
        for (sent, offset) in sent.into_iter().zip(offsets) {
            let number = match sent {
                Sent::Number(number) => number,
                Sent::TrueIn(_) => Number::Int(0),
            };
            numbers.push(number);
            self.sent.insert(Spot::Member { entry, memory, offset }, sent);
            self.grow(memory, offset + u64::from(scalar.size()));
            if let Memory::Pointed(buffer) = memory {
                number.write(scalar, Arc::make_mut(&mut self.scene[buffer].value.data), offset as usize);
            }
        }
        if let Some(target) = element.target {
            self.bind(target, Value::Numbers(numbers));
        }
    }

    /// Push constants are cut to their claimed size, and a buffer grows with what is put in it.
    fn grow(&mut self, memory: Memory, end: u64) {
        if matches!(memory, Memory::Block(None, _)) {
            return;
        }
        let size = self.sizes.entry(memory).or_default();
        *size = end.max(*size);
        if let Memory::Pointed(buffer) = memory {
            self.scene[buffer].value.size = size.next_multiple_of(4);
        }
    }

    /// The buffer that a pointer is to lead to, unless it cannot have one.
    fn pointed_buffer(&mut self, element: &Element, offset: u64) -> Option<BufferId> {
        let size = u64::from(element.leaf.first.pointee.as_ref()?.block.as_ref()?.size);
        let place = (element.memory, offset);
        let is_taken = (offset..offset + ADDRESS_BYTES).any(|at| self.bytes.contains_key(&(element.memory, at)));
        if !self.pointed.contains_key(&place) && !is_taken && self.pointed.len() < MAX_POINTERS && size < MAX_OFFSET {
            let buffer = self.scene.add_buffer(self.span.with(Buffer::new(&element.name, Vec::new())));
            self.pointed.insert(place, buffer);
        }
        let buffer = *self.pointed.get(&place)?;
        self.grow(Memory::Pointed(buffer), size.clamp(1, MAX_OFFSET));
        Some(buffer)
    }

    fn pointer(&mut self, element: Element, offset: u64, buffer: BufferId) {
        let to = Some(Address { buffer, offset: 0 });
        self.grow(element.memory, offset + ADDRESS_BYTES);
        if let Memory::Pointed(holder) = element.memory {
            self.scene.addresses.push(self.span.with(StoredAddress { at: Address { buffer: holder, offset }, to }));
        }
        if let Some(target) = element.target {
            self.bind(target, Value::Addresses(vec![to]));
        }
        for leaf in &element.leaf.pointee {
            for indices in leaf.samples() {
                let name = format!("{}->{}", element.name, leaf.element_name(&indices));
                let memory = Memory::Pointed(buffer);
                self.member(Element { entry: element.entry, memory, leaf, indices, name, target: None });
            }
        }
    }

    /// `fresh`, but for the bytes that another entry has set in the same memory. `None` if those are an address.
    fn share(&mut self, entry: usize, memory: Memory, offset: u64, scalar: Scalar, fresh: Number) -> Option<Number> {
        let mut near = offset.saturating_sub(ADDRESS_BYTES - 1)..offset + u64::from(scalar.size());
        if !self.pointed.is_empty() && near.any(|at| self.pointed.contains_key(&(memory, at))) {
            return None;
        }
        let mut bytes = fresh.to_bits(scalar).to_le_bytes();
        for (at, byte) in (offset..).zip(&mut bytes[..scalar.size() as usize]) {
            let (owner, held) = *self.bytes.entry((memory, at)).or_insert((entry, *byte));
            if owner != entry {
                *byte = held;
            }
        }
        let bits = u64::from_le_bytes(bytes);
        survives(scalar, bits).then(|| Number::from_bits(stored(scalar), bits))
    }
}
