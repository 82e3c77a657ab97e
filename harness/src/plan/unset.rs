//! Finds the uniforms and push constants that a program reads and nothing sets.

use shaderproof_emitter::Diagnostic;
use shaderproof_emitter::reflection::{Resource, ResourceKind};
use shaderproof_emitter::source::Span;
use shaderproof_emitter::spirv::{self, MembersUsed};

use super::binds::{Binder, Packed};
use super::members::Part;
use super::names::Holder;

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
            let is_read = resource.used && matches!(resource.kind, ResourceKind::UniformBuffer(_));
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
        for (index, member) in members.iter().enumerate().filter(|(_, member)| member.initializer.is_none()) {
            let leaves = Part::member(members, index).leaves(&member.name);
            for (path, leaf) in leaves.iter().filter(|(_, leaf)| !is_wholly_set(packed, &leaf.route)) {
                let reads = self.uses(holder).flat_map(|used| used.indices(&leaf.route));
                let missed = reads.filter(|indices| !is_set(packed, &leaf.route, indices));
                unset.extend(missed.map(|indices| format!("{prefix}{}", with_indices(path, indices))));
            }
        }
    }

    /// What each stage's code refers to in a block.
    fn uses(&self, holder: Holder) -> impl Iterator<Item = &MembersUsed> {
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
            resources.map(|(_, members)| members).chain(stage.push_constant_members.iter().filter(move |_| is_pushed))
        })
    }
}
