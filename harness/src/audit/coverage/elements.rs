//! Splits a wire into the inputs that must each be proved: the elements that the scene sets and the
//! code can reach, and the buffers behind its pointers.

use std::collections::BTreeSet;

use super::inputs::{Pass, Wire};
use crate::audit::leaf::Leaf;
use crate::audit::sheet::Key;
use crate::audit::subject::{Counterpart, Declaration, Entry, Subject};
use crate::emitter::spirv::PointeesUsed;
use crate::resolve::{Feed, Inputs, Values};
use crate::scene::Scene;

/// The most elements of one array that are proved. Of more, the first two, the last and others at even steps are.
pub const MAX_ELEMENTS: usize = 16;

/// Elements past this many are not looked for.
const MAX_SEARCHED: usize = 1 << 16;

/// One element of a wire.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Element {
    /// Which of an array of descriptors.
    pub descriptor: u32,
    /// The index in each array around a member.
    pub indices: Vec<u32>,
}

/// What one trial changes.
#[derive(Clone)]
pub(super) struct Input<'a> {
    pub wire: Wire<'a>,
    /// `None` is all of it.
    pub element: Option<Element>,
    /// The further pointers that lead from what the wire points to, to the buffer that is changed.
    pub behind: Vec<&'a Leaf>,
    pub name: String,
}

/// The inputs of the wire in the row `key`, whose name is `name`.
pub(super) fn inputs<'a>(
    scene: &Scene,
    subject: &Subject,
    pass: &Pass,
    (key, wire): (Key, Wire<'a>),
    name: &str,
) -> Vec<Input<'a>> {
    let whole = Input { wire, element: None, behind: Vec::new(), name: name.into() };
    let (entry, leaf) = match wire {
        Wire::Member(entry, leaf) => (entry, Some(leaf)),
        Wire::Resource(entry) => (entry, None),
        Wire::Attribute(..) | Wire::Output(_) | Wire::Constant(_) => return vec![whole],
    };
    let mut elements = BTreeSet::new();
    if !entry.resource.array.is_empty() || leaf.is_some_and(|leaf| !leaf.arrays.is_empty()) {
        pass.fed.iter().for_each(|fed| elements.extend(set_in(scene, fed, entry, leaf)));
    }
    elements.retain(|element| subject.declared.iter().any(|declared| reaches(subject, declared, key, element)));
    let named = |element: Element| {
        let name = match leaf {
            Some(leaf) => entry.element_name(element.descriptor, leaf, &element.indices),
            None => entry.descriptor_name(element.descriptor),
        };
        Input { element: Some(element), name, ..whole.clone() }
    };
    let mut inputs: Vec<_> = sample(elements.into_iter().collect()).into_iter().map(named).collect();
    if inputs.is_empty() {
        inputs.push(whole.clone());
    }
    if let Some(pointer) = leaf.filter(|leaf| leaf.is_pointer()) {
        let used = PointeesUsed::of(subject.program.modules.iter().map(|module| &module.spirv[..]));
        if only_leads_on(&used, pointer) {
            inputs.clear();
        }
        add_pointers(&used, &whole, pointer, &mut inputs);
    }
    inputs
}

/// What the code refers to behind a pointer.
fn read_behind<'a>(used: &PointeesUsed, pointer: &'a Leaf) -> Vec<&'a Leaf> {
    let name = pointer.first.pointee.as_ref().map_or("", |pointee| &pointee.name);
    pointer.pointee.iter().filter(|leaf| used.contains(name, leaf.route[0])).collect()
}

/// Whether the code takes nothing from a pointer but further pointers, which then prove it.
fn only_leads_on(used: &PointeesUsed, pointer: &Leaf) -> bool {
    let read = read_behind(used, pointer);
    !read.is_empty() && read.iter().all(|leaf| !leaf.pointee.is_empty())
}

fn add_pointers<'a>(used: &PointeesUsed, outer: &Input<'a>, pointer: &'a Leaf, inputs: &mut Vec<Input<'a>>) {
    for inner in read_behind(used, pointer).into_iter().filter(|inner| !inner.pointee.is_empty()) {
        let mut input = outer.clone();
        input.behind.push(inner);
        input.name += &format!("->{}", inner.name());
        if !only_leads_on(used, inner) {
            inputs.push(input.clone());
        }
        add_pointers(used, &input, inner, inputs);
    }
}

fn sample(elements: Vec<Element>) -> Vec<Element> {
    if elements.len() <= MAX_ELEMENTS {
        return elements;
    }
    let spread = (0..MAX_ELEMENTS - 1).map(|step| 1 + step * (elements.len() - 2) / (MAX_ELEMENTS - 2));
    [0].into_iter().chain(spread).map(|index| elements[index].clone()).collect()
}

/// Whether a declaration's code may read this element of the row `key`.
fn reaches(subject: &Subject, declared: &Declaration, key: Key, element: &Element) -> bool {
    let Key::Entry(entry, leaf) = key else { return false };
    let Some(leaf) = leaf else {
        return declared.entry.at == subject.claimed[entry].at && declared.reaches(element.descriptor, None);
    };
    let mut own = declared.entry.leaves.iter().zip(&declared.counterparts);
    declared.claimed == Some(entry)
        && own.any(|(own, counterpart)| {
            counterpart.map(Counterpart::index) == Some(leaf)
                && declared.reaches(element.descriptor, Some((own, &element.indices)))
        })
}

/// The elements of a resource, or of one of its leaves, that a step sets.
fn set_in(scene: &Scene, fed: &Inputs, entry: &Entry, leaf: Option<&Leaf>) -> Vec<Element> {
    let binding = fed.bindings.iter().find(|binding| Some((binding.set, binding.binding)) == entry.at);
    let feeds = binding.into_iter().flat_map(|binding| &binding.elements);
    let Some(leaf) = leaf else {
        return feeds.map(|(&descriptor, _)| Element { descriptor, indices: Vec::new() }).collect();
    };
    let at = |descriptor: u32| move |indices| Element { descriptor, indices };
    if entry.at.is_none() {
        return assigned(&fed.push_constants, leaf).into_iter().map(at(0)).collect();
    }
    let of_feed = |feed: &Feed| match feed {
        Feed::Values(values) => assigned(values, leaf),
        Feed::Buffer(view) => filled(scene[view.buffer].data.get(view.start() as usize..).unwrap_or_default(), leaf),
        _ => Vec::new(),
    };
    feeds.flat_map(|(&descriptor, feed)| of_feed(feed).into_iter().map(at(descriptor))).collect()
}

/// The indices of each element that starts with `prefix` and lies within `size` bytes.
fn expand(leaf: &Leaf, prefix: &[u32], size: u64) -> Vec<Vec<u32>> {
    leaf.arrays.iter().skip(prefix.len()).fold(vec![prefix.to_vec()], |outer, array| {
        let length = array.length.unwrap_or_else(|| size.div_ceil(array.stride.max(1).into()) as u32);
        let paths = outer.iter().flat_map(|outer| (0..length).map(move |index| [outer, &[index][..]].concat()));
        paths.take(MAX_SEARCHED).collect()
    })
}

fn assigned(values: &Values, leaf: &Leaf) -> Vec<Vec<u32>> {
    let positions = values.assignments.iter().map(|assignment| &assignment.position);
    let own = positions.filter(|position| leaf.route.starts_with(&position.route));
    let named = own.flat_map(|position| expand(leaf, &position.indices, 0));
    named.chain(values.bytes.into_iter().flat_map(|bytes| filled(bytes, leaf))).collect()
}

/// Of bytes that are laid out already, the elements that are not all zero count as set.
fn filled(bytes: &[u8], leaf: &Leaf) -> Vec<Vec<u32>> {
    let size = leaf.ty.scalar.size() as usize;
    let is_set = |offset: u64| bytes.iter().skip(offset as usize).take(size).any(|byte| *byte != 0);
    let mut elements = expand(leaf, &[], bytes.len() as u64);
    elements.retain(|indices| leaf.offsets(indices).into_iter().any(is_set));
    elements
}
