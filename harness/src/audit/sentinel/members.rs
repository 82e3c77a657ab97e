//! The part of the probe that reads the members of blocks, and follows their pointers.

use rspirv::spirv::{Decoration, StorageClass};

use super::assembler::{Assembler, Id, Variable, has_numbers};
use super::draft::{Draft, Reading};
use super::feed::{Memory, Spot};
use super::stage::StageProbe;
use super::values::component_name;
use crate::audit::leaf::Leaf;
use crate::audit::sheet::{Item, Key};
use crate::audit::subject::{Counterpart, Declaration, Entry, pair_leaves};
use crate::emitter::reflection::{Block, Member, Numeric, ResourceKind, Scalar, Type};

/// The indices that lead to one element of a leaf, in a block without the members that have no numbers.
fn access_chain(members: &[Member], route: &[u32], mut indices: &[u32], chain: &mut Vec<u32>) {
    let Some((&index, route)) = route.split_first() else { return };
    chain.push(members[..index as usize].iter().filter(|member| has_numbers(&member.ty)).count() as u32);
    let mut ty = &members[index as usize].ty;
    while let (Type::Array { element, .. }, Some((&first, rest))) = (ty, indices.split_first()) {
        chain.push(first);
        ty = element;
        indices = rest;
    }
    if let Type::Struct { members, .. } = ty {
        access_chain(members, route, indices, chain);
    }
}

fn declare_block(code: &mut Assembler, entry: &Entry, block: &Block, count: u32) -> Variable {
    let is_storage = matches!(entry.resource.kind, ResourceKind::StorageBuffer { .. });
    let is_narrow = entry.leaves.iter().any(|leaf| leaf.ty.scalar.size() < 4);
    let (class, decoration) = if entry.at.is_none() {
        (StorageClass::PushConstant, Decoration::Block)
    } else if !is_storage {
        (StorageClass::Uniform, Decoration::Block)
    } else if is_narrow {
        // SPIR-V 1.0's own form of a storage buffer would need the features of uniform buffers.
        code.module.require_extension("SPV_KHR_storage_buffer_storage_class");
        (StorageClass::StorageBuffer, Decoration::Block)
    } else {
        (StorageClass::Uniform, Decoration::BufferBlock)
    };
    let ty = code.structure(class, &block.members, is_storage);
    code.decorate(ty, decoration, &[]);
    code.resource(class, ty, &entry.resource, count)
}

/// How the probe gets at one element of a leaf.
#[derive(Clone)]
enum Access {
    Chain(Variable, Vec<u32>),
    /// Through the address of its block.
    Address(Id),
}

/// One element of a leaf of the SPIR-V, and the leaf of the claim whose values it must get.
struct Element<'a> {
    leaf: &'a Leaf,
    counterpart: Counterpart,
    claimed: &'a Leaf,
    indices: Vec<u32>,
    /// Where the SPIR-V reads it, and where the claim has put it.
    memories: [Memory; 2],
    access: Access,
    name: String,
}

impl Element<'_> {
    fn load(&self, code: &mut Assembler, component: u32, offset: u64) -> Id {
        let Numeric { scalar, rows, columns } = self.leaf.ty;
        match &self.access {
            Access::Chain(variable, chain) => {
                let inner = [(columns > 1).then_some(component / rows), (rows > 1).then_some(component % rows)];
                let indices: Vec<_> = chain.iter().copied().chain(inner.into_iter().flatten()).collect();
                let ty = code.scalar(scalar);
                code.load(*variable, &indices, ty)
            }
            Access::Address(address) => code.load_at(*address, offset, scalar),
        }
    }
}

/// Reads the block of one declaration.
pub(super) struct BlockReader<'a, 'subject> {
    pub draft: &'a mut Draft<'subject>,
    pub probe: &'a mut StageProbe,
    pub declared: &'subject Declaration,
    /// An index into the claimed entries.
    pub claimed: usize,
}

impl BlockReader<'_, '_> {
    /// Declares `count` of the block, and reads these `descriptors` of them.
    pub fn read(&mut self, block: &Block, count: u32, descriptors: &[u32]) {
        let declared = self.declared;
        let stated = &self.draft.subject.claimed[self.claimed];
        let variable = declare_block(&mut self.probe.code, &declared.entry, block, count);
        for (index, leaf) in declared.entry.leaves.iter().enumerate() {
            let Some(counterpart) = declared.counterparts[index] else { continue };
            // A member that stages share is tested in those that read it.
            let is_read_elsewhere = self.draft.sheet.is_used(Key::Entry(self.claimed, Some(counterpart.index())));
            if !declared.reads(leaf) && (is_read_elsewhere || matches!(counterpart, Counterpart::Unlike(_))) {
                continue;
            }
            let item = self.draft.sheet.declared(declared, Some(index));
            let claimed = &stated.leaves[counterpart.index()];
            for &descriptor in descriptors {
                for indices in leaf.samples() {
                    let mut chain = Vec::from_iter((!declared.entry.resource.array.is_empty()).then_some(descriptor));
                    access_chain(&block.members, &leaf.route, &indices, &mut chain);
                    let name = match counterpart {
                        Counterpart::Respelt(_) => declared.entry.element_name(descriptor, leaf, &indices),
                        _ => stated.element_name(descriptor, claimed, &indices),
                    };
                    let memories = [declared.entry.at, stated.at].map(|at| Memory::Block(at, descriptor));
                    let access = Access::Chain(variable, chain);
                    self.element(&item, &Element { leaf, counterpart, claimed, indices, memories, access, name });
                }
            }
        }
    }

    /// Reads each component of an element, or what it points to.
    fn element(&mut self, item: &Item, element: &Element) {
        let Element { leaf, counterpart, memories: [memory, claimed_memory], .. } = *element;
        let scalar = leaf.ty.scalar;
        let size = self.draft.feed.sizes.get(&memory).copied().unwrap_or(0);
        // A member must get the value of its counterpart, or, if it is spelt otherwise, that of its bytes.
        let is_respelt = matches!(counterpart, Counterpart::Respelt(_));
        let source = if is_respelt { leaf } else { element.claimed };
        let offsets = leaf.offsets(&element.indices).into_iter().zip(source.offsets(&element.indices));
        for (component, (own, offset)) in (0..).zip(offsets) {
            let spot = Spot::Member { entry: self.claimed, memory: claimed_memory, offset };
            let pointed = &self.draft.feed.pointed;
            let buffers = pointed.get(&(memory, own)).copied().zip(pointed.get(&(claimed_memory, offset)).copied());
            let is_within = own.saturating_add(scalar.size().into()) <= size;
            if let Some(buffers) = buffers.filter(|_| is_within && scalar == Scalar::U64) {
                let address = element.load(&mut self.probe.code, component, own);
                return self.follow(item, element, address, [buffers.0, buffers.1].map(Memory::Pointed));
            }
            // The samples of two spellings need not be the same bytes.
            if is_respelt && !self.draft.feed.sent.contains_key(&spot) {
                continue;
            }
            if !is_within {
                self.draft.not_run(item, "it lies outside the buffer that the reflection asks for");
                continue;
            }
            let name = component_name(&element.name, source.ty.rows, source.ty.columns, component);
            let reading = Reading { item: item.clone(), name, stage: self.declared.stage, scalar };
            self.draft.read_spot(self.probe, reading, spot, |code| {
                let value = element.load(code, component, own);
                code.word(value, scalar)
            });
        }
    }

    fn follow(&mut self, item: &Item, pointer: &Element, address: Id, memories: [Memory; 2]) {
        let stated = &pointer.claimed.pointee;
        // What the SPIR-V takes for a plain number is read as the claim describes it.
        let leaves = if pointer.leaf.pointee.is_empty() { stated } else { &pointer.leaf.pointee };
        for (leaf, counterpart) in leaves.iter().zip(pair_leaves(leaves, stated, false, self.draft.subject.spelling)) {
            let Some(counterpart) = counterpart else { continue };
            for indices in leaf.samples() {
                let name = format!("{}->{}", pointer.name, leaf.element_name(&indices));
                let claimed = &stated[counterpart.index()];
                let access = Access::Address(address);
                self.element(item, &Element { leaf, counterpart, claimed, indices, memories, access, name });
            }
        }
    }
}
