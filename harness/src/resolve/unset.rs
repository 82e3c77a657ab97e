//! Finds the members and elements that a program reads and nothing sets.

use std::collections::{BTreeMap, BTreeSet};

use super::Values;
use super::binds::Bound;
use super::members::Part;
use super::names::{Holder, Names};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Access, Dialect, Member, Resource, ResourceKind};
use crate::emitter::source::Span;
use crate::emitter::spirv::MembersUsed;

/// The most inputs that one message names.
const LISTED: usize = 12;

/// A uniform of a GL program that OpenGL supplies by itself, and so must any other executor.
#[derive(Clone, Copy, Debug)]
pub enum Supplied {
    DepthNear,
    DepthFar,
    DepthDifference,
    FramebufferHeight,
    DrawIsIndexed,
    Samples,
}

impl Supplied {
    /// The one that has this path, if any.
    pub fn at(path: &str) -> Option<Self> {
        Some(match path {
            "gl_DepthRange.near" => Self::DepthNear,
            "gl_DepthRange.far" => Self::DepthFar,
            "gl_DepthRange.diff" => Self::DepthDifference,
            "gl_FramebufferHeight" => Self::FramebufferHeight,
            "gl_DrawIsIndexed" => Self::DrawIsIndexed,
            "gl_NumSamples" => Self::Samples,
            _ => return None,
        })
    }
}

/// The routes of the members that are set, each with the array indices at which. Empty means all.
struct Coverage<'v>(BTreeMap<&'v [u32], BTreeSet<&'v [u32]>>);

impl<'v> Coverage<'v> {
    fn of(values: Option<&'v Values>) -> Self {
        let mut set: BTreeMap<&[u32], BTreeSet<&[u32]>> = BTreeMap::new();
        if values.is_some_and(|values| values.bytes.is_some()) {
            set.entry(&[]).or_default().insert(&[]);
        }
        for assignment in values.iter().flat_map(|values| &values.assignments) {
            set.entry(&assignment.position.route).or_default().insert(&assignment.position.indices);
        }
        Self(set)
    }

    /// Whether a member is set where the code reads it. Any element will do for an index past `indices`.
    fn has(&self, route: &[u32], indices: &[u32]) -> bool {
        (0..=route.len()).filter_map(|length| self.0.get(&route[..length])).any(|set| {
            (0..indices.len()).any(|length| set.contains(&indices[..length]))
                || set.range(indices..).next().is_some_and(|at| at.starts_with(indices))
        })
    }

    fn has_all(&self, route: &[u32]) -> bool {
        (0..=route.len()).any(|length| self.0.get(&route[..length]).is_some_and(|set| set.contains(&[][..])))
    }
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

/// A leaf's path with these indices, and without those of its own arrays that are not known.
fn with_indices(leaf: &Part, indices: &[u32]) -> String {
    let mut parts = leaf.path.trim_end_matches("[0]").split("[0]");
    let mut indices = indices.iter();
    let mut named = parts.next().unwrap_or_default().to_owned();
    parts.for_each(|part| named += &format!("[{}]{part}", indices.next().unwrap_or(&0)));
    indices.fold(named, |named, index| format!("{named}[{index}]"))
}

/// Refuses a step that leaves a member unset which its program reads.
pub(super) fn require_members(span: &Span, names: &Names, bound: &Bound) -> Result<(), Diagnostic> {
    let reflection = names.reflection();
    let mut unset = Vec::new();
    for (index, resource) in reflection.resources.iter().enumerate() {
        let given = bound.bindings.get(&(resource.set, resource.binding));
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
                let values = given.and_then(|given| given.blocks.get(&element));
                find_unset(names, Holder::Resource(index, element), prefix, values, &mut unset);
            }
            if unset.len() > LISTED {
                break;
            }
        }
    }
    for (index, push) in reflection.push_constants.iter().enumerate() {
        find_unset(names, Holder::Push(index), push.instance.clone(), Some(&bound.push_constants), &mut unset);
    }
    unset.dedup();
    let Some(first) = unset.first() else { return Ok(()) };
    let listed: Vec<_> = unset.iter().take(LISTED).map(|name| format!("`{name}`")).collect();
    let more = if unset.len() > LISTED { " and more" } else { "" };
    let message = format!("the program `{}` reads {}{more}, which nothing sets", reflection.program, listed.join(", "));
    Err(span.error(message).help(format!("add `bind.\"{first}\" = ...`")))
}

/// The matrix stacks from which OpenGL makes the built-in uniform of this name.
fn factors(name: &str) -> Option<&'static [&'static str]> {
    Some(match name.strip_prefix("gl_")?.split_once("Matrix")?.0 {
        "ModelView" | "Normal" => &["model view"],
        "Projection" => &["projection"],
        "ModelViewProjection" => &["model view", "projection"],
        "Texture" => &["texture"],
        _ => return None,
    })
}

fn find_unset(names: &Names, holder: Holder, prefix: Option<String>, values: Option<&Values>, unset: &mut Vec<String>) {
    let reflection = names.reflection();
    let members = holder.block(reflection).map_or(&[][..], |block| &block.members);
    let prefix = prefix.map(|prefix| prefix + ".").unwrap_or_default();
    let element = if let Holder::Resource(_, element) = holder { element } else { 0 };
    let coverage = Coverage::of(values);
    let is_supplied = |leaf: &Part| reflection.dialect == Dialect::Gl && Supplied::at(&leaf.path).is_some();
    let set_matrices = members.iter().zip(0..).filter(|(_, at)| coverage.has(&[*at], &[]));
    let set_matrices: Vec<_> = set_matrices.filter_map(|(member, _)| Some((member, factors(&member.name)?))).collect();
    // OpenGL would derive it from one that is set, so its initialiser no longer holds.
    let is_outdated = |member: &Member| {
        let Some(own) = factors(&member.name) else { return false };
        set_matrices.iter().any(|(set, theirs)| set.name != member.name && theirs.iter().all(|it| own.contains(it)))
    };
    for (index, _) in members.iter().enumerate().filter(|(_, it)| it.initializer.is_none() || is_outdated(it)) {
        if coverage.has_all(&[index as u32]) {
            continue;
        }
        for leaf in Part::member(members, index).leaves() {
            let route = &leaf.position.route;
            if coverage.has_all(route) || is_supplied(&leaf) {
                continue;
            }
            let reads = uses(names, holder).flat_map(|(lengths, used)| {
                used.indices(route).filter_map(move |indices| within_block(indices, lengths, element))
            });
            let missed = reads.filter(|indices| !coverage.has(route, indices));
            unset.extend(missed.map(|indices| format!("{prefix}{}", with_indices(&leaf, indices))));
        }
    }
}

/// The elements of an array of resources that the code picks with constants.
pub(super) fn elements_named(names: &Names, index: usize) -> BTreeSet<u32> {
    let routes: Vec<_> = match names.reflection().resources[index].kind.block() {
        Some(block) => Part::all_leaves(block).into_iter().map(|leaf| leaf.position.route).collect(),
        None => vec![Vec::new()],
    };
    let mut elements = BTreeSet::new();
    for (lengths, used) in uses(names, Holder::Resource(index, 0)) {
        let picks = routes.iter().flat_map(|route| used.indices(route)).filter(|picked| picked.len() >= lengths.len());
        elements.extend(picks.map(|picked| {
            lengths
                .iter()
                .zip(picked)
                .fold(0u32, |outer, (length, at)| outer.saturating_mul(*length).saturating_add(*at))
        }));
    }
    elements
}

/// What each stage's code refers to in a block, after the lengths of the array of blocks that it declares.
pub(super) fn uses(names: &Names, holder: Holder) -> impl Iterator<Item = (&[u32], &MembersUsed)> {
    let reflection = names.reflection();
    names.stages().iter().flat_map(move |stage| {
        let resources = stage.resources.iter().zip(&stage.resource_members).filter(move |(found, _)| {
            let is_here = |own: &Resource| (own.set, own.binding) == (found.set, found.binding);
            matches!(holder, Holder::Resource(index, _) if is_here(&reflection.resources[index]))
        });
        let is_pushed = match holder {
            Holder::Push(index) => reflection.push_constants[index].stages.contains(&stage.interface.stage),
            Holder::Resource(..) => false,
        };
        let pushed = stage.push_constant_members.iter().filter(move |_| is_pushed).map(|members| (&[][..], members));
        resources.map(|(found, members)| (&found.array[..], members)).chain(pushed)
    })
}
