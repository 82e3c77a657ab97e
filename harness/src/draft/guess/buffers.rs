//! Contents for storage buffers, for what pointers lead to, and for blocks whose members have no names.

use std::collections::BTreeMap;

use super::Guesser;
use super::blocks::Slot;
use super::leaves::Leaf;
use super::numbers::{Choices, spelt};
use crate::draft::code::{Hints, Input};
use crate::draft::text::{list, quoted};
use crate::draft::{Knob, Scope};
use crate::emitter::reflection::{Access, Block, MatrixLayout, Numeric, PipelineKind, Scalar};
use crate::emitter::spirv::Capability;

/// The elements of a long array that get values. They repeat if the buffer holds nothing else; otherwise the rest are zero.
const LISTED_IN_BUFFER: u32 = 7;
/// The elements of such an array where the code reaches past fewer: one for each pixel of the largest picture.
const MOST_ELEMENTS: u64 = 1 << 16;
/// The fewest elements of an array whose length is left to run time.
const LEAST_ELEMENTS: u32 = 64;
/// How many sets of values a buffer is offered with.
const VARIANTS: usize = 4;
/// The widest gap that is filled with zeros in order to go on listing.
const MAX_GAP: u64 = 256;
const NUMBERS_TO_A_LINE: usize = 8;

/// One scalar, with its value in each variant.
struct Field {
    scalar: Scalar,
    values: [f64; VARIANTS],
}

/// The contents of a buffer.
pub(super) struct Contents {
    /// By offset.
    fields: BTreeMap<u64, Field>,
    /// The quoted name of the buffer whose address lies at an offset, or `false`.
    addresses: BTreeMap<u64, String>,
    bytes: u64,
    /// The offset and stride of an array whose length is left to run time, if it may grow.
    open_array: Option<(u32, u32)>,
}

impl Contents {
    fn zeros(bytes: u64) -> Self {
        Self { fields: BTreeMap::new(), addresses: BTreeMap::new(), bytes, open_array: None }
    }

    /// The bytes that repeat, if it is nothing but an array.
    fn period(&self) -> Option<u64> {
        let (_, stride) = self.open_array.filter(|(offset, _)| *offset == 0)?;
        Some(u64::from(stride) * u64::from(LISTED_IN_BUFFER))
    }

    fn place(&mut self, offset: u64, ty: Numeric, layout: Option<MatrixLayout>, choices: &Choices) {
        let size = u64::from(ty.scalar.size());
        for (at, (column, row)) in
            (0..ty.columns).flat_map(|column| (0..ty.rows).map(move |row| (column, row))).enumerate()
        {
            let (outer, inner) = if layout.is_some_and(|it| it.row_major) { (row, column) } else { (column, row) };
            let within = u64::from(outer) * u64::from(layout.map_or(0, |it| it.stride)) + u64::from(inner) * size;
            let value = |variant: usize| choices.get(variant).or(choices.first()).and_then(|it| it.get(at)).copied();
            let scalar = if ty.scalar == Scalar::Bool { Scalar::U32 } else { ty.scalar };
            let values = std::array::from_fn(|variant| value(variant).unwrap_or(0.0));
            self.fields.insert(offset.saturating_add(within), Field { scalar, values });
        }
    }

    /// The numbers of one variant, one after another, with zeros for padding; and whether they can be repeated.
    fn packed(&self, variant: usize) -> (Vec<(Scalar, f64)>, bool) {
        let padding = |gap: u64, beside: Scalar| {
            let filler = if gap.is_multiple_of(beside.size().into()) { beside } else { Scalar::U8 };
            (0..gap / u64::from(filler.size())).map(move |_| (filler, 0.0))
        };
        let mut numbers = Vec::new();
        let mut end = 0;
        for (&offset, field) in &self.fields {
            let Some(gap) = offset.checked_sub(end).filter(|gap| *gap <= MAX_GAP) else { return (numbers, false) };
            numbers.extend(padding(gap, field.scalar));
            numbers.push((field.scalar, field.values[variant]));
            end = offset + u64::from(field.scalar.size());
        }
        let last_gap = self.period().and_then(|period| period.checked_sub(end)).filter(|gap| *gap <= MAX_GAP);
        if let Some((gap, &(beside, _))) = last_gap.zip(numbers.last()) {
            numbers.extend(padding(gap, beside));
        }
        (numbers, last_gap.is_some())
    }

    /// The keys of each variant, as `KEY = VALUE`.
    pub fn variants(&self) -> impl Iterator<Item = Vec<String>> {
        let longest = self.open_array.map(|(offset, stride)| u64::from(offset) + u64::from(stride) * MOST_ELEMENTS);
        let longer = longest.filter(|bytes| *bytes > self.bytes).map(|bytes| (0, bytes));
        (0..VARIANTS).map(|variant| (variant, self.bytes)).chain(longer).map(|(variant, bytes)| {
            let (numbers, repeats) = self.packed(variant);
            let mut keys = vec![format!("bytes = {bytes}")];
            keys.extend(repeats.then(|| "repeat = true".to_owned()));
            keys.extend(self.addresses.iter().map(|(offset, to)| format!("addresses.{offset} = {to}")));
            if numbers.is_empty() {
                return keys;
            }
            let is_period = |period: &usize| numbers.iter().zip(&numbers[*period..]).all(|(a, b)| a.0 == b.0);
            let period = (1..numbers.len()).find(is_period).unwrap_or(numbers.len());
            let types: Vec<_> =
                numbers[..period].iter().map(|(scalar, _)| quoted(&Numeric::vector(*scalar, 1).to_string())).collect();
            keys.push(format!("type = {}", if period == 1 { types.concat() } else { list(types) }));
            let spelt: Vec<_> = numbers.iter().map(|(scalar, value)| spelt(*scalar, &[*value])).collect();
            keys.push(match spelt.len() {
                ..=NUMBERS_TO_A_LINE => format!("data = {}", list(spelt)),
                _ => {
                    let width = if (4..=16).contains(&period) { period } else { NUMBERS_TO_A_LINE };
                    let lines: String = spelt.chunks(width).map(|line| format!("    {},\n", line.join(", "))).collect();
                    format!("data = [\n{lines}]")
                }
            });
            keys
        })
    }
}

impl Guesser<'_> {
    /// `slot` is given if the code's hints are about this very block.
    pub(super) fn contents(&mut self, block: &Block, slot: Option<Slot>) -> Contents {
        let mut contents = Contents::zeros(block.size.max(4).into());
        let mut open_array = None;
        for leaf in Leaf::all_of(block) {
            let hints =
                slot.map_or_else(Hints::default, |slot| self.code.hints(&Input::Member(slot, leaf.route.clone())));
            let address = self.address_in(&leaf);
            for indices in leaf.elements(&[], LISTED_IN_BUFFER) {
                let offset = leaf.offset(&indices);
                if let Some(address) = &address {
                    contents.addresses.insert(offset, address.clone());
                    continue;
                }
                let mut choices = self.components(&leaf.path(&indices), &leaf, &hints);
                // The elements of an array of integers would otherwise be all alike.
                if !leaf.ty.scalar.is_float() {
                    let turn = indices.iter().sum::<u32>() as usize % choices.len().clamp(1, VARIANTS);
                    choices.rotate_left(turn);
                }
                let layout = leaf.vectors.map(|it| MatrixLayout { row_major: false, ..it }).or(leaf.member.matrix);
                contents.place(offset, leaf.ty, layout, &choices);
            }
            if let (Some((None, stride)), Some(last)) = (leaf.arrays.first(), block.members.last()) {
                open_array = Some((last.offset, *stride));
            }
        }
        if let Some((offset, stride)) = open_array {
            // Every pointer must lead somewhere.
            let count =
                if contents.addresses.is_empty() { self.invocations.max(LEAST_ELEMENTS) } else { LISTED_IN_BUFFER };
            contents.bytes = u64::from(offset) + u64::from(stride) * u64::from(count);
            contents.open_array = open_array.filter(|_| contents.addresses.is_empty());
        }
        contents
    }

    /// Adds a `[buffer]` table, and gives its quoted name.
    pub(super) fn buffer(&mut self, input: &str, contents: &Contents, access: Access) -> String {
        let name = self.fresh_name(input, "data");
        // Fragments are shaded in no fixed order.
        let is_golden = access != Access::Read && self.reflection.pipeline() != PipelineKind::Graphics;
        let golden = is_golden.then(|| "golden = true".to_owned());
        let choices = contents.variants().map(|keys| Vec::from_iter(golden.iter().cloned().chain(keys)).join("\n"));
        self.add(Knob::new(Scope::Table, format!("buffer.{name}"), choices).setting(input));
        quoted(&name)
    }

    /// If a leaf is an address: the quoted name of a buffer to point to, or `false` where a chain must end.
    pub(super) fn address_in(&mut self, leaf: &Leaf) -> Option<String> {
        let Some(pointee) = &leaf.member.pointee else {
            let mut capabilities = self.program.modules.iter().flat_map(|module| &module.needs.capabilities);
            let may_be_one = capabilities.any(|it| *it == Capability::PhysicalStorageBufferAddresses);
            // Nothing says what lies there, and zeros are safe as numbers and as indices.
            let zeros = Contents::zeros(1 << 16);
            let is_address = may_be_one && leaf.ty == Numeric::vector(Scalar::U64, 1);
            return is_address.then(|| self.buffer(&leaf.member.name, &zeros, Access::Read));
        };
        let Some(block) = &pointee.block else { return Some("false".into()) };
        let mut contents = self.contents(block, None);
        let indexed = u64::from(pointee.stride.unwrap_or(0)) * u64::from(self.invocations.max(LEAST_ELEMENTS));
        if contents.addresses.is_empty() {
            contents.bytes = contents.bytes.max(indexed);
        }
        Some(self.buffer(&leaf.member.name, &contents, pointee.access))
    }
}
