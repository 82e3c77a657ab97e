//! Follows the buffer references that a program is given, so that none is a raw number or leads outside a buffer.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::Op;

use super::members::Part;
use super::names::{Holder, Names};
use super::{Assigned, Feed, Inputs, Result, Values, unset};
use crate::emitter::reflection::{Access, Block, Pointee};
use crate::emitter::source::Span;
use crate::emitter::{Program, spirv};
use crate::scene::{Address, BufferId, Refusal, Scene};

pub(super) struct Pointers<'a> {
    scene: &'a Scene,
    stored: HashMap<Address, Option<Address>>,
    /// The buffers that an earlier step may have put addresses in.
    written: HashSet<BufferId>,
    /// The layout that each buffer was last reached with, and the bytes before it.
    reached: HashMap<BufferId, (Block, u64)>,
}

/// The pointers of one draw or dispatch, as far as they have been followed.
struct Walk<'p> {
    span: &'p Span,
    pending: Vec<(Address, &'p Pointee)>,
    /// The layout of each type met so far, for one that points to its own kind.
    layouts: HashMap<&'p str, &'p Block>,
    /// The buffers that this step may write.
    written: Vec<BufferId>,
    has_address: bool,
}

impl<'a> Pointers<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        let stored = scene.addresses.iter().map(|stored| (stored.at, stored.to)).collect();
        Self { scene, stored, written: HashSet::new(), reached: HashMap::new() }
    }

    pub fn note_write(&mut self, buffer: BufferId) {
        self.written.insert(buffer);
    }

    /// The layout that a pointer last gave a buffer, and the bytes before it.
    pub fn layout_of(&self, buffer: BufferId) -> Option<(&Block, u64)> {
        self.reached.get(&buffer).map(|(block, start)| (block, *start))
    }

    pub fn check(&mut self, span: &Span, names: &Names, inputs: &Inputs) -> Result<()> {
        let reflection = names.reflection();
        let mut walk =
            Walk { span, pending: Vec::new(), layouts: HashMap::new(), written: Vec::new(), has_address: false };
        for binding in &inputs.bindings {
            for (&element, feed) in &binding.elements {
                for &index in binding.resources.iter().filter(|&&index| reflection.resources[index].used) {
                    self.start(&mut walk, names, Holder::Resource(index, element), feed)?;
                }
            }
        }
        for index in 0..reflection.push_constants.len() {
            self.start_in_values(&mut walk, names, Holder::Push(index), &inputs.push_constants)?;
        }
        let mut seen = HashSet::new();
        while let Some((address, pointee)) = walk.pending.pop() {
            if seen.insert((address, std::ptr::from_ref(pointee))) {
                self.follow(&mut walk, address, pointee)?;
            }
        }
        if !walk.has_address && uses_addresses(&inputs.program) && converts_numbers(&inputs.program) {
            let error = span.error("the program makes a pointer of a number, and is given no address");
            return Err(error.help("write { address = \"NAME\" } for a `[buffer.NAME]`").into());
        }
        self.written.extend(walk.written);
        Ok(())
    }

    fn start<'p>(&self, walk: &mut Walk<'p>, names: &'p Names, holder: Holder, feed: &Feed) -> Result<()> {
        let (Holder::Resource(index, _), Some(block)) = (holder, holder.block(names.reflection())) else {
            return Ok(());
        };
        let access = names.reflection().resources[index].kind.access();
        match feed {
            Feed::Values(values) => self.start_in_values(walk, names, holder, values),
            Feed::Buffer(view) => {
                walk.written.extend((access != Access::Read).then_some(view.buffer));
                if access == Access::Write || !uses_addresses(&names.program) {
                    return Ok(());
                }
                walk.has_address |=
                    self.written.contains(&view.buffer) || self.stored.keys().any(|at| at.buffer == view.buffer);
                let start = Address { buffer: view.buffer, offset: view.start() };
                pointers_in(block)
                    .filter(|(leaf, _)| is_read(names, holder, leaf))
                    .try_for_each(|(leaf, pointee)| self.read_stored(walk, start, &leaf, pointee))
            }
            Feed::TexelBuffer(..) | Feed::Texture(_) | Feed::Sampler(_) | Feed::Structure(_) => Ok(()),
        }
    }

    fn start_in_values<'p>(
        &self,
        walk: &mut Walk<'p>,
        names: &'p Names,
        holder: Holder,
        values: &Values,
    ) -> Result<()> {
        let (Holder::Resource(index, _) | Holder::Push(index)) = holder;
        let Some(block) = holder.block(names.reflection()) else { return Ok(()) };
        let mut given = HashSet::new();
        for assignment in values.assignments.iter().filter(|assignment| assignment.holder == index) {
            let Assigned::Addresses(addresses) = &assignment.value else { continue };
            let part = assignment.part(block);
            given.extend(part.uniforms(addresses.len()).into_iter().map(|each| each.offset));
            for &address in addresses.iter().flatten() {
                walk.has_address = true;
                match &part.member.pointee {
                    Some(pointee) => walk.pending.push((address, pointee)),
                    None => self.require_room(walk.span, address, 1, "a value")?,
                }
            }
        }
        if !uses_addresses(&names.program) {
            return Ok(());
        }
        for (leaf, _) in pointers_in(block).filter(|(leaf, _)| is_read(names, holder, leaf)) {
            let offsets = leaf.element_offsets(block.size.into());
            if !offsets.iter().all(|offset| given.contains(offset)) {
                let name = leaf.path.replace("[0]", "[]");
                let error = walk.span.error(format!("the buffer reference `{name}` is not given an address"));
                return Err(error
                    .help("bind it by name to { address = \"NAME\" }, or { address = false } for null")
                    .into());
            }
        }
        Ok(())
    }

    /// Takes up each pointer that a leaf stands for, in a block that starts at `start`.
    fn read_stored<'p>(&self, walk: &mut Walk<'p>, start: Address, leaf: &Part, pointee: &'p Pointee) -> Result<()> {
        let buffer = &self.scene[start.buffer];
        for offset in leaf.element_offsets(buffer.size.saturating_sub(start.offset).saturating_sub(7)) {
            let at = Address { offset: start.offset + offset, ..start };
            match self.stored.get(&at) {
                Some(address) => walk.pending.extend(address.map(|address| (address, pointee))),
                None if self.written.contains(&start.buffer) => {}
                None => {
                    let error = walk.span.error(format!(
                        "byte {} of `{}` is the buffer reference `{}`, and holds no address",
                        at.offset,
                        buffer.name,
                        leaf.path.replace("[0]", "[]")
                    ));
                    let help = format!("give the buffer `addresses.{} = \"NAME\"`, or `false` for null", at.offset);
                    return Err(error.help(help).into());
                }
            }
        }
        Ok(())
    }

    fn follow<'p>(&mut self, walk: &mut Walk<'p>, address: Address, pointee: &'p Pointee) -> Result<()> {
        if pointee.access != Access::Read {
            walk.written.push(address.buffer);
        }
        let Some(block) = pointee.block.as_ref().or_else(|| walk.layouts.get(pointee.name.as_str()).copied()) else {
            return self.require_room(walk.span, address, 1, "a value");
        };
        // Types with no name cannot be told apart.
        if !pointee.name.is_empty() {
            walk.layouts.insert(&pointee.name, block);
        }
        self.require_room(walk.span, address, block.size.max(1).into(), &format!("a `{}`", pointee.name))?;
        if self.reached.get(&address.buffer).is_none_or(|(_, start)| address.offset <= *start) {
            self.reached.insert(address.buffer, (block.clone(), address.offset));
        }
        if pointee.access == Access::Write {
            return Ok(());
        }
        pointers_in(block).try_for_each(|(leaf, inner)| self.read_stored(walk, address, &leaf, inner))
    }

    fn require_room(&self, span: &Span, address: Address, bytes: u64, what: &str) -> Result<(), Refusal> {
        let buffer = &self.scene[address.buffer];
        let needed = address.offset.saturating_add(bytes);
        if needed > buffer.size {
            let message = format!(
                "`{}` has {} bytes, and {what} at byte {} needs {needed}",
                buffer.name, buffer.size, address.offset
            );
            return Err(span.error(message).into());
        }
        Ok(())
    }
}

fn pointers_in(block: &Block) -> impl Iterator<Item = (Part<'_>, &Pointee)> {
    Part::all_leaves(block).into_iter().filter_map(|leaf| leaf.member.pointee.as_deref().map(|pointee| (leaf, pointee)))
}

fn is_read(names: &Names, holder: Holder, leaf: &Part) -> bool {
    unset::uses(names, holder).any(|(_, used)| used.contains(&leaf.position.route))
}

fn converts_numbers(program: &Program) -> bool {
    let mut code = program.modules.iter().flat_map(|module| spirv::instructions(&module.spirv)).flatten();
    code.any(|instruction| u32::from(instruction.opcode) == Op::ConvertUToPtr as u32)
}

/// Whether a program's code can follow a device address.
pub fn uses_addresses(program: &Program) -> bool {
    let mut capabilities = program.modules.iter().flat_map(|module| &module.needs.capabilities);
    capabilities.any(|capability| *capability == spirv::Capability::PhysicalStorageBufferAddresses)
}
