//! Finds the members of blocks and the push constants that a program reads and nothing sets.

use super::binds::{Binder, Packed};
use super::members::Part;
use super::names::Holder;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Access, Resource, ResourceKind};
use crate::emitter::source::Span;
use crate::emitter::spirv::{self, MembersUsed};

/// The most inputs that one message names.
const LISTED: usize = 12;

/// Whether a member is set where the code reads it. Any element will do for an index past `indices`.
fn is_set(packed: &Packed, route: &[u32], indices: &[u32]) -> bool {
    (0..=route.len()).filter_map(|length| packed.set.get(&route[..length])).any(|set| {
        (0..indices.len()).any(|length| set.contains(&indices[..length]))
            || set.range(indices.to_vec()..).next().is_some_and(|at| at.starts_with(indices))
    })
}

fn is_wholly_set(packed: &Packed, route: &[u32]) -> bool {
    (0..=route.len()).any(|length| packed.set.get(&route[..length]).is_some_and(|set| set.contains(&[][..])))
}

/// The indices of a read that follow those of an array of blocks. `None` if it is of another block than `element`.
fn within_block<'i>(indices: &'i [u32], lengths: &[u32], element: u32) -> Option<&'i [u32]> {
    let (outer, inner) = indices.split_at(indices.len().min(lengths.len()));
    let mut rest = element;
    for (axis, &length) in lengths.iter().enumerate().rev() {
        if outer.get(axis).is_some_and(|&index| index != rest % length.max(1)) {
            return None;
        }
        rest /= length.max(1);
    }
    Some(inner)
}

/// A leaf's path, in which each array of structs shows as `[0]`, with these indices instead.
fn with_indices(path: &str, indices: &[u32]) -> String {
    let (mut parts, mut indices) = (path.split("[0]"), indices.iter());
    let mut named = parts.next().unwrap_or_default().to_owned();
    parts.for_each(|part| named += &format!("[{}]{part}", indices.next().unwrap_or(&0)));
    indices.fold(named, |named, index| format!("{named}[{index}]"))
}

impl Binder<'_, '_> {
    pub(super) fn require_all_set(&self, span: &Span) -> Result<(), Diagnostic> {
        let (reflection, nothing) = (&self.program.reflection, Packed::default());
        let mut unset = Vec::new();
        for (index, resource) in reflection.resources.iter().enumerate() {
            let given = self.inputs.bindings.get(&(resource.set, resource.binding));
            let is_input = match resource.kind {
                ResourceKind::UniformBuffer(_) => true,
                // One that is written may get its values from the code.
                ResourceKind::StorageBuffer { access: Access::Read, .. } => given.is_some(),
                _ => false,
            };
            let is_read = resource.used && is_input;
            for element in (0..resource.count()).take_while(|_| is_read) {
                if !given.is_some_and(|given| given.descriptors.contains_key(&element)) {
                    let prefix = resource.instance.as_ref().map(|_| resource.element_name(element));
                    let packed = given.and_then(|given| given.blocks.get(&element)).unwrap_or(&nothing);
                    self.find_unset(Holder::Resource(index, element), prefix, packed, &mut unset);
                }
            }
        }
        for (index, push) in reflection.push_constants.iter().enumerate() {
            self.find_unset(Holder::Push(index), push.instance.clone(), &self.inputs.push_constants, &mut unset);
        }
        unset.dedup();
        let Some(first) = unset.first() else { return Ok(()) };
        let names: Vec<_> = unset.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
        let more = if unset.len() > LISTED { " and more" } else { "" };
        let message =
            format!("the program `{}` reads {}{more}, which nothing sets", reflection.program, names.join(", "));
        Err(span.error(message).help(format!("add `bind.\"{first}\" = ...`")))
    }

    fn find_unset(&self, holder: Holder, prefix: Option<String>, packed: &Packed, unset: &mut Vec<String>) {
        let members = holder.block(&self.program.reflection).map_or(&[][..], |block| &block.members);
        let prefix = prefix.map(|prefix| prefix + ".").unwrap_or_default();
        let element = if let Holder::Resource(_, element) = holder { element } else { 0 };
        for (index, member) in members.iter().enumerate().filter(|(_, member)| member.initializer.is_none()) {
            let leaves = Part::member(members, index).leaves(&member.name);
            for (path, leaf) in leaves.iter().filter(|(_, leaf)| !is_wholly_set(packed, &leaf.route)) {
                let reads = self.uses(holder).flat_map(|(lengths, used)| {
                    used.indices(&leaf.route).filter_map(move |indices| within_block(indices, lengths, element))
                });
                let missed = reads.filter(|indices| !is_set(packed, &leaf.route, indices));
                unset.extend(missed.map(|indices| format!("{prefix}{}", with_indices(path, indices))));
            }
        }
    }

    /// What each stage's code refers to in a block, after the lengths of the array of blocks that it declares.
    fn uses(&self, holder: Holder) -> impl Iterator<Item = (&[u32], &MembersUsed)> {
        let (reflection, modules) = (&self.program.reflection, &self.program.modules);
        let read = || {
            modules.iter().flat_map(|module| spirv::read(&module.spirv, module.stage, &module.entry_point)).collect()
        };
        self.names.stages.get_or_init(read).iter().flat_map(move |stage| {
            let resources = stage.resources.iter().zip(&stage.resource_members).filter(move |(found, _)| {
                let is_here = |own: &Resource| (own.set, own.binding) == (found.set, found.binding);
                matches!(holder, Holder::Resource(index, _) if is_here(&reflection.resources[index]))
            });
            let is_pushed = matches!(holder, Holder::Push(index) if reflection.push_constants[index].stages.contains(&stage.interface.stage));
            let pushed = stage.push_constant_members.iter().filter(move |_| is_pushed).map(|members| (&[][..], members));
            resources.map(|(found, members)| (&found.array[..], members)).chain(pushed)
        })
    }
}
