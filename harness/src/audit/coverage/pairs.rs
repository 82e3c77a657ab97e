//! Picks the pairs of wires that are swapped.
//!
//! A swap goes unnoticed where two values are close, or where two roles are alike. So in a large
//! group, where all pairs would take a time that grows with its square, each wire is swapped with
//! the one nearest in value, and with the one whose change did most nearly the same to the pictures.

use std::collections::{BTreeMap, BTreeSet};

use super::edit::Contents;
use super::inputs::{Pass, Wire};
use crate::audit::sheet::Key;
use crate::picture::Picture;
use crate::plan::{Command, DescriptorPlan, Plan};
use crate::texel::Number;

/// The most wires of one type in a pass of which all pairs are swapped.
pub const MAX_FULL_GROUP: usize = 12;

/// The most numbers by which two values are compared.
const MAX_NUMBERS: usize = 64;

/// Two effects that are less alike than this are of different roles.
const LEAST_LIKENESS: f32 = 0.5;

/// The difference between two sets of pictures, as a count sketch: it keeps the angle between differences.
#[derive(Clone)]
pub(super) struct Effect(Box<[f32; Self::BUCKETS]>);

impl Effect {
    const BUCKETS: usize = 256;

    pub fn between<'a>(pictures: impl Iterator<Item = (&'a Picture, &'a Picture)>) -> Self {
        let mut buckets = Box::new([0.0; Self::BUCKETS]);
        let mut first = 0;
        for (old, new) in pictures.filter(|(old, new)| old.format == new.format) {
            let size = old.format.size();
            let row = (size * old.width as usize).max(1);
            let rows = (first..).step_by(row).zip(old.texels.chunks(row).zip(new.texels.chunks(row)));
            for (start, (old_row, new_row)) in rows.filter(|(_, (old, new))| old != new) {
                let texels = (start..).step_by(size).zip(old_row.chunks_exact(size).zip(new_row.chunks_exact(size)));
                for (at, (before, after)) in texels.filter(|(_, (before, after))| before != after) {
                    let channels = old.format.decode(before).into_iter().zip(old.format.decode(after));
                    for (channel, (before, after)) in channels.enumerate() {
                        let change = (after - before) as f32;
                        let hash = mix((at * 4 + channel) as u64);
                        let signed = if hash >> 63 == 0 { change } else { -change };
                        buckets[hash as usize % Self::BUCKETS] += if signed.is_finite() { signed } else { 0.0 };
                    }
                }
            }
            first += old.texels.len();
        }
        let length = buckets.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        buckets.iter_mut().for_each(|value| *value /= length);
        Self(buckets)
    }

    /// From 0, for unrelated differences, to 1, where one is a multiple of the other.
    pub fn likeness(&self, other: &Self) -> f32 {
        self.0.iter().zip(other.0.iter()).map(|(a, b)| a * b).sum::<f32>().abs()
    }
}

/// The finaliser of SplitMix64.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// The wires of each type.
pub(super) fn groups<'a>(wires: &[(Key, Wire<'a>)]) -> Vec<Vec<(Key, Wire<'a>)>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    wires.iter().for_each(|wire| groups.entry(wire.1.type_name()).or_default().push(*wire));
    groups.into_values().collect()
}

/// Each pair of so many things.
pub(super) fn all(count: usize) -> Vec<[usize; 2]> {
    (0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b])).collect()
}

/// The pairs of a large group that are the likeliest to go unnoticed.
pub(super) fn likeliest(values: &[Vec<f64>], effects: &[Option<&Effect>]) -> Vec<[usize; 2]> {
    let mut pairs = BTreeSet::new();
    for own in 0..values.len() {
        let others = || (0..values.len()).filter(move |other| *other != own);
        let distance = |other: usize| values[own].iter().zip(&values[other]).map(|(a, b)| (a - b).abs()).sum::<f64>();
        let nearest = others().map(|other| (distance(other), other)).min_by(|a, b| a.0.total_cmp(&b.0));
        let likeness = |other: usize| Some((effects[own]?.likeness(effects[other]?), other));
        let likest = others().filter_map(likeness).max_by(|a, b| a.0.total_cmp(&b.0));
        let partners = [nearest.map(|(_, other)| other), likest.filter(|it| it.0 >= LEAST_LIKENESS).map(|it| it.1)];
        pairs.extend(partners.into_iter().flatten().map(|other| [own.min(other), own.max(other)]));
    }
    pairs.into_iter().collect()
}

/// Some numbers of what the first call of a pass feeds a wire.
pub(super) fn value(plan: &Plan, pass: &Pass, wire: Wire) -> Option<Vec<f64>> {
    let bindings = pass.calls(plan).next()?;
    let pipeline = &plan.pipelines[bindings.pipeline];
    let spread = |bytes: &[u8]| {
        // An odd step meets every channel of a texel.
        let step = (bytes.len() / MAX_NUMBERS) | 1;
        bytes.iter().step_by(step).take(MAX_NUMBERS).map(|&byte| f64::from(byte) / 255.0).collect()
    };
    match wire {
        Wire::Member(entry, leaf) => {
            let bytes = Contents::of(plan, bindings, entry, 0)?.bytes;
            let offsets = leaf.all_offsets(bytes.len() as u64).into_iter().take(MAX_NUMBERS);
            offsets.map(|offset| Number::read(leaf.ty.scalar, &bytes, offset as usize).map(Number::to_f64)).collect()
        }
        Wire::Constant(constant) => {
            let (_, _, bytes) = pipeline.constants.iter().find(|(_, id, _)| *id == constant.id)?;
            Some(vec![Number::read(constant.scalar, bytes, 0)?.to_f64()])
        }
        Wire::Resource(entry) => {
            let binding = pipeline.bindings.iter().position(|own| Some((own.set, own.binding)) == entry.at)?;
            match bindings.descriptors[binding].first()?.as_ref()? {
                DescriptorPlan::Buffer { buffer, .. } | DescriptorPlan::TexelBuffer(buffer, _) => {
                    Some(spread(&plan.buffers[buffer.0].data))
                }
                DescriptorPlan::Image(view, _) => plan.ops.iter().find_map(|op| match &op.command {
                    Command::Upload { from, to, .. } if to.image == view.image => {
                        Some(spread(&plan.buffers[from.0].data))
                    }
                    Command::ClearColor { image, value, .. } if *image == view.image => {
                        Some(value.map(|bits| f32::from_bits(bits).into()).into())
                    }
                    _ => None,
                }),
                _ => None,
            }
        }
        Wire::Attribute(..) | Wire::Output(_) => None,
    }
}
