//! Holds the declarations that share a binding, or the push constants, against each other.
//!
//! Vulkan lets any number of them stand for one descriptor. A fault is what no descriptor can
//! serve, or what reads one thing as two that have nothing in common.

use std::collections::{BTreeMap, HashMap};

use super::{difference, difference_behind};
use crate::audit::leaf::Leaf;
use crate::audit::sheet::{Item, Sheet};
use crate::audit::subject::{Declaration, Entry, Spelling, Subject};
use crate::emitter::reflection::{ResourceKind, Stage};

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    let mut sharers: BTreeMap<_, Vec<&Declaration>> = BTreeMap::new();
    for declared in &subject.declared {
        overlapping_members(declared, sheet);
        if declared.entry.resource.used {
            sharers.entry(declared.entry.at).or_default().push(declared);
        }
    }
    let spelling = Spelling::beside(&subject.program);
    for group in sharers.values() {
        for (index, second) in group.iter().enumerate() {
            // No program has a use for more than a few declarations of one binding.
            for first in group[..index].iter().take(Stage::ALL.len()) {
                Sharers { both: [first, second], spelling, sheet }.check();
            }
        }
    }
}

fn overlapping_members(declared: &Declaration, sheet: &mut Sheet) {
    let mut extents: Vec<_> = declared.entry.leaves.iter().map(|leaf| leaf.extent()).enumerate().collect();
    extents.sort_by_key(|(_, extent)| extent.start);
    for pair in extents.windows(2).filter(|pair| pair[1].1.start < pair[0].1.end) {
        let [a, b] = [0, 1].map(|at| sheet.declared(declared, Some(pair[at].0)));
        let place = format!("offset {} in the {} SPIR-V", pair[1].1.start, declared.stage);
        sheet.fault(&[&a, &b], format!("`{}` and `{}` overlap at {place}", a.name, b.name));
    }
}

/// Whether a block is one array, as is usual for another view of the same bytes.
fn is_view(entry: &Entry) -> bool {
    entry.resource.kind.block().is_some_and(|block| block.members.len() == 1)
        && entry.leaves.iter().all(|leaf| !leaf.arrays.is_empty())
}

/// The index of each leaf that has a name.
fn by_name(leaves: &[Leaf]) -> HashMap<&str, usize> {
    let named = leaves.iter().enumerate().filter(|(_, leaf)| leaf.is_named);
    named.map(|(index, leaf)| (leaf.plain_name.as_str(), index)).collect()
}

/// Two declarations in use, in one place.
struct Sharers<'a> {
    both: [&'a Declaration; 2],
    spelling: Spelling,
    sheet: &'a mut Sheet,
}

impl Sharers<'_> {
    fn items(&self) -> [Item; 2] {
        self.both.map(|declared| {
            let item = self.sheet.declared(declared, None);
            // Both may stand for one entry of the reflection.
            let is_named = !declared.entry.resource.name.is_empty();
            if is_named { Item { name: declared.entry.name(), ..item } } else { item }
        })
    }

    fn are_both_there(&self) -> String {
        let items = self.items();
        let [first, second] = [0, 1].map(|at| {
            format!("the {} `{}` of the {} stage", self.both[at].entry.noun(), items[at].name, self.both[at].stage)
        });
        format!("{first} and {second} are both at {}", self.both[0].entry.place())
    }

    fn check(&mut self) {
        let [first, second] = self.both;
        let [one, other] = self.both.map(|declared| &declared.entry.resource);
        let [a, b] = self.items();
        let is_in_one_module = first.module == second.module;
        let are_arrays = !one.array.is_empty() && !other.array.is_empty();
        let is_half = |kind: &ResourceKind| {
            matches!(
                kind,
                ResourceKind::Sampler | ResourceKind::SampledImage(_) | ResourceKind::CombinedImageSampler(_)
            )
        };
        let shape = |kind: &ResourceKind| {
            kind.image().map(|image| (image.dimension, image.arrayed, image.multisampled, image.sampled))
        };
        let both = self.are_both_there();
        if one.kind.noun() != other.kind.noun() && !(is_half(&one.kind) && is_half(&other.kind)) {
            self.sheet.fault(&[&a, &b], both);
        } else if one.kind.block().is_some() {
            self.blocks();
        } else if are_arrays || (one.kind == ResourceKind::Sampler) != (other.kind == ResourceKind::Sampler) {
            // Each element of an array may be of another shape, and a combined descriptor serves both its halves.
        } else if shape(&one.kind) != shape(&other.kind) {
            self.sheet.clash(&[&a, &b], both + ", and no image is of both their types");
        } else if is_in_one_module && one.kind == other.kind {
            self.sheet.clash(&[&a, &b], both + ", so one stage reads one descriptor under two names");
        } else if is_in_one_module || a.name != b.name {
            self.sheet.warn(&[&a, &b], both + ", so they are one descriptor");
        }
    }

    fn blocks(&mut self) {
        let [first, second] = self.both;
        let [a, b] = self.items();
        let is_storage = matches!(first.entry.resource.kind, ResourceKind::StorageBuffer { .. });
        let is_view = self.both.iter().any(|declared| is_view(&declared.entry));
        let is_renamed = first.entry.at.is_some() && a.name != b.name;
        let are_arrays = self.both.iter().all(|declared| !declared.entry.resource.array.is_empty());
        let is_in_one_module = first.module == second.module;
        if are_arrays && (is_renamed || is_in_one_module) {
            return;
        }
        if (is_renamed || is_in_one_module) && (is_view || is_storage && is_in_one_module) {
            let layouts = |declared: &Declaration| declared.entry.leaves.iter().map(Leaf::layout).collect::<Vec<_>>();
            if is_in_one_module && layouts(first) == layouts(second) {
                let message = self.are_both_there() + ", so they are one buffer";
                self.sheet.warn(&[&a, &b], message);
            }
            return;
        }
        let names = by_name(&first.entry.leaves);
        let starts: BTreeMap<_, _> =
            first.entry.leaves.iter().enumerate().map(|(at, leaf)| (leaf.offset(), at)).collect();
        for (index, leaf) in second.entry.leaves.iter().enumerate() {
            let extent = leaf.extent();
            let before = starts.range(..extent.end).next_back().map(|(_, at)| *at);
            let overlapped = before.filter(|at| first.entry.leaves[*at].extent().end > extent.start);
            let namesake = names.get(leaf.plain_name.as_str()).copied().filter(|_| leaf.is_named);
            let is_clash = match (namesake, overlapped) {
                (Some(namesake), _) => self.namesakes([namesake, index], overlapped),
                (None, Some(overlapped)) => self.strangers([overlapped, index], is_renamed),
                (None, None) => false,
            };
            if is_clash && is_renamed {
                return;
            }
        }
    }

    /// Holds two members of one name against each other. `overlapped` is what the first block has where
    /// the second has its own.
    fn namesakes(&mut self, indices: [usize; 2], overlapped: Option<usize>) -> bool {
        let [first, second] = self.both;
        let [one, other] = [0, 1].map(|at| &self.both[at].entry.leaves[indices[at]]);
        let is_alike = (one.starts_like(other) || other.starts_like(one))
            && (self.spelling == Spelling::Foreign || one.is_ordered_like(other));
        let found = match is_alike {
            true => difference_behind(one, other, self.spelling),
            false => difference(one.layout(), other.layout()).map(|found| (String::new(), found)),
        };
        let Some((path, (property, in_first, in_second))) = found else { return false };
        let [a, b] = [0, 1].map(|at| self.sheet.declared(self.both[at], Some(indices[at])));
        let message = format!(
            "`{}` has two layouts: `{}{path}` has {property} {in_first} in the {} stage, and {in_second} in the {} stage",
            self.sheet.declared(first, None).name,
            b.name,
            first.stage,
            second.stage
        );
        // Where a stage does not read it, that stage's idea of it does no harm; but of two members that
        // have traded places, either order may be the engine's.
        let has_traded = overlapped.map(|at| &first.entry.leaves[at]).is_some_and(|usurper| {
            let is_moved = |leaf: &Leaf| leaf.plain_name == usurper.plain_name && leaf.offset() == one.offset();
            one.offset() != other.offset() && second.entry.leaves.iter().any(is_moved)
        });
        let readers = usize::from(first.reads(one)) + usize::from(second.reads(other));
        let is_clash = readers == 2 || (readers == 1 && has_traded);
        if is_clash {
            self.sheet.clash(&[&a, &b], message)
        } else {
            self.sheet.warn(&[&a, &b], message)
        }
        is_clash
    }

    /// Holds two members that share bytes, and no name, against each other.
    fn strangers(&mut self, indices: [usize; 2], is_renamed: bool) -> bool {
        let [first, second] = self.both;
        let [one, other] = [0, 1].map(|at| &self.both[at].entry.leaves[indices[at]]);
        // Padding goes by any name and type.
        if !first.reads(one) || !second.reads(other) {
            return false;
        }
        let is_alike = one.ty.is_matrix() == other.ty.is_matrix()
            && (other.lies_within(&first.entry.leaves) || one.lies_within(&second.entry.leaves))
            && one.steps_like(other);
        let [a, b] = [0, 1].map(|at| self.sheet.declared(self.both[at], Some(indices[at])));
        let reads = format!(
            "at offset {} the {} stage reads `{}` ({}), and the {} stage `{}` ({})",
            other.offset(),
            first.stage,
            a.name,
            one.type_name(),
            second.stage,
            b.name,
            other.type_name()
        );
        let blocks = self.items();
        let (items, message) = match is_renamed {
            true => ([&blocks[0], &blocks[1]], format!("{}: {reads}", self.are_both_there())),
            false => ([&a, &b], format!("`{}` has two layouts: {reads}", blocks[0].name)),
        };
        // One stage has no need of two names for the same numbers.
        let is_clash = !is_alike || first.module == second.module;
        if is_clash {
            self.sheet.clash(&items, message);
        } else if one.is_named && other.is_named {
            self.sheet.warn(&items, message);
        }
        is_clash
    }
}
