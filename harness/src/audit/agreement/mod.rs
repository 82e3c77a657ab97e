//! Compares the reflection, the SPIR-V of each stage and the layouts that Vulkan is handed.
//!
//! Works on plain data, and makes no Vulkan call.

mod claimed;
mod layouts;
mod limits;
mod payloads;
#[cfg(feature = "cli")]
mod second_reader;
mod sharing;
mod surplus;
mod varyings;

pub(super) use layouts::check_pipeline;
pub(super) use limits::locations;
#[cfg(feature = "cli")]
pub(super) use second_reader::check as check_with_second_reader;

use super::leaf::Leaf;
use super::sheet::Sheet;
use super::subject::{Counterpart, Spelling, Subject, pair_leaves};
use crate::emitter::reflection::Type;
use crate::plan::DeviceCaps;

/// All that can be told from the program alone.
pub(super) fn check(subject: &Subject, caps: &DeviceCaps, sheet: &mut Sheet) {
    claimed::check(subject, sheet);
    surplus::check(subject, sheet);
    varyings::check(subject, sheet);
    payloads::check(subject, sheet);
    sharing::check(subject, sheet);
    limits::check(subject, &caps.limits, sheet);
}

/// Whether two types of inputs or outputs are one, whatever their structs and fields are called.
fn same_shape(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Numeric(a), Type::Numeric(b)) => a == b,
        (Type::Array { element: a, length, .. }, Type::Array { element: b, length: other, .. }) => {
            length == other && same_shape(a, b)
        }
        (Type::Struct { members: a, .. }, Type::Struct { members: b, .. }) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_shape(&a.ty, &b.ty))
        }
        _ => false,
    }
}

/// A property, and its two values.
type Difference = (&'static str, String, String);

/// The first property on which two descriptions of one thing differ.
fn difference(
    a: impl IntoIterator<Item = (&'static str, String)>,
    b: impl IntoIterator<Item = (&'static str, String)>,
) -> Option<Difference> {
    a.into_iter().zip(b).find(|(a, b)| a != b).map(|((property, a), (_, b))| (property, a, b))
}

/// The first member behind two pointers that does not lie alike, as a path from `own`, and how it differs.
fn difference_behind(other: &Leaf, own: &Leaf, spelling: Spelling) -> Option<(String, Difference)> {
    let counterparts = pair_leaves(&own.pointee, &other.pointee, false, spelling);
    own.pointee.iter().zip(counterparts).find_map(|(leaf, counterpart)| {
        let path = format!("->{}", leaf.name());
        match counterpart? {
            Counterpart::Unlike(index) => Some((path, difference(other.pointee[index].layout(), leaf.layout())?)),
            Counterpart::Alike(index) | Counterpart::Respelt(index) => {
                let (rest, found) = difference_behind(&other.pointee[index], leaf, spelling)?;
                Some((path + &rest, found))
            }
        }
    })
}
