//! Holds a buffer to its golden. Both are pictures of 32-bit words, so they are stored and shown as any other.

use ash::vk;

use super::golden::{Mismatch, ValueDifference};
use crate::emitter::reflection::Scalar;
use crate::picture::{MAX_PICTURE_SIDE, Picture};
use crate::resolve::{BufferLayout, Leaf};
use crate::scene::{Margin, Tolerance};
use crate::texel::{Format, Number};

/// The words in a row, unless there would be too many rows.
const ROW: usize = 256;
/// The most numbers that one failure names.
const NAMED: usize = 8;

/// The words of a buffer, with zeros for its device addresses and for all that follows `bytes`.
pub(crate) fn picture(layout: &BufferLayout, bytes: &[u8]) -> Picture {
    let words = (layout.size as usize).div_ceil(4).max(1);
    let width = words.min(ROW).max(words.div_ceil(MAX_PICTURE_SIDE as usize));
    let height = words.div_ceil(width);
    let mut texels = bytes.to_vec();
    texels.resize(4 * width * height, 0);
    for at in layout.pointers() {
        texels.iter_mut().skip(at as usize).take(8).for_each(|byte| *byte = 0);
    }
    Picture { width: width as u32, height: height as u32, format: Format::new(vk::Format::R32_UINT), texels }
}

/// The numbers that are off, with the first of them by offset.
#[derive(Default)]
struct Faults {
    count: u64,
    first: Vec<(u64, ValueDifference)>,
}

impl Faults {
    fn add(&mut self, offset: u64, describe: impl FnOnce() -> ValueDifference) {
        self.count += 1;
        let place = self.first.partition_point(|(earlier, _)| *earlier < offset);
        if place < NAMED {
            self.first.insert(place, (offset, describe()));
            self.first.truncate(NAMED);
        }
    }
}

/// Why `actual` does not match `golden`, or `None` if it does. A NaN matches nothing.
///
/// `tolerance` is that of floats. Integers, and bytes that no member covers, must be equal.
pub(crate) fn compare(
    layout: &BufferLayout,
    golden: &Picture,
    actual: &Picture,
    tolerance: Tolerance,
) -> Option<Mismatch> {
    let shape = |picture: &Picture| (picture.format, picture.texels.len());
    if shape(golden) != shape(actual) {
        let reason = format!("the golden is not that of a buffer of {} bytes", layout.size);
        return Some(Mismatch::Incomparable { reason });
    }
    let [golden, actual] = [golden, actual].map(|picture| &picture.texels[..]);
    let mut faults = Faults::default();
    // Each member is laid over the golden once it is judged, so what then differs lies outside them all.
    let mut rest = golden.to_vec();
    for leaf in layout.leaves() {
        let margin = tolerance.margin.unwrap_or_else(|| usual_margin(&leaf, golden));
        for (start, component, scalar, offset) in numbers_of(&leaf) {
            let read = |bytes| Number::read(scalar, bytes, offset as usize);
            let Some((expected, found)) = read(golden).zip(read(actual)) else { continue };
            let holds =
                if scalar.is_float() { margin.admits(expected.to_f64(), found.to_f64()) } else { expected == found };
            if !holds {
                faults.add(offset, || ValueDifference {
                    name: leaf.name(start, component),
                    golden: expected.to_string(),
                    actual: found.to_string(),
                });
            }
            let range = offset as usize..offset as usize + scalar.size() as usize;
            rest[range.clone()].copy_from_slice(&actual[range]);
        }
    }
    let words = (0..).step_by(4).zip(rest.as_chunks::<4>().0.iter().zip(actual.as_chunks::<4>().0));
    for (offset, (expected, found)) in words.filter(|(_, (expected, found))| expected != found) {
        let [expected, found] = [expected, found].map(|word| format!("{:#010x}", u32::from_le_bytes(*word)));
        faults.add(offset, || ValueDifference { name: format!("byte {offset}"), golden: expected, actual: found });
    }
    let first = faults.first.into_iter().map(|(_, fault)| fault).collect();
    (faults.count > tolerance.pixels).then_some(Mismatch::Values { differing: faults.count, first })
}

/// The start of its element, the index of its component, its type and its offset, for each number of a leaf.
fn numbers_of(leaf: &Leaf) -> impl Iterator<Item = (u64, usize, Scalar, u64)> {
    leaf.starts.iter().flat_map(|&start| {
        leaf.components.iter().enumerate().map(move |(index, &(scalar, offset))| (start, index, scalar, start + offset))
    })
}

/// That of float pictures, scaled down for a member whose values are all small, so that they cannot go to zero.
fn usual_margin(leaf: &Leaf, golden: &[u8]) -> Margin {
    let values = numbers_of(leaf).filter_map(|(.., scalar, offset)| Number::read(scalar, golden, offset as usize));
    let largest = values.map(|value| value.to_f64().abs()).fold(0.0, f64::max);
    Margin { absolute: Margin::FLOAT.absolute * largest.min(1.0), ..Margin::FLOAT }
}
