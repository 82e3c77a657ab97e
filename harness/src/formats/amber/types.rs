//! Data types: numbers, vectors, matrices, texel formats and `STRUCT`.

use super::Script;
use crate::emitter::reflection::{Numeric, Packing, Placement, Scalar};
use crate::formats::script::{Element, Result, Words};
use crate::texel::{Format, Named};

/// The most numbers in one AmberScript `STRUCT`, those of nested structs included.
pub const MAX_STRUCT_NUMBERS: usize = 1024;

const PACKINGS: [Packing; 2] = [Packing::Std140, Packing::Std430];

const SCALARS: [(&str, Scalar); 11] = [
    ("int8", Scalar::I8),
    ("int16", Scalar::I16),
    ("int32", Scalar::I32),
    ("int64", Scalar::I64),
    ("uint8", Scalar::U8),
    ("uint16", Scalar::U16),
    ("uint32", Scalar::U32),
    ("uint64", Scalar::U64),
    ("float16", Scalar::F16),
    ("float", Scalar::F32),
    ("double", Scalar::F64),
];

/// A struct's layout under each of [`PACKINGS`].
pub(super) type Struct = [Element; 2];

#[derive(Clone)]
pub(super) enum DataType {
    Numeric { ty: Numeric, array: bool },
    Texel(Format),
    Struct(Struct),
}

impl DataType {
    pub fn element(&self, packing: Packing) -> Element {
        match *self {
            Self::Numeric { ty, array: false } => Element::numeric(ty, packing, false),
            Self::Numeric { ty, array: true } => Element::numeric(ty, packing, false).in_array(packing),
            Self::Texel(format) => Element::texel(format),
            Self::Struct(ref layouts) => layouts[usize::from(packing == Packing::Std430)].clone(),
        }
    }

    /// The format that it has as a texel or attribute.
    pub fn format(&self) -> Option<Format> {
        match *self {
            Self::Numeric { ty, .. } if !ty.is_matrix() => Format::of(ty.scalar, ty.rows),
            Self::Texel(format) => Some(format),
            _ => None,
        }
    }
}

pub(super) fn scalar(words: &mut Words) -> Result<Scalar> {
    words.choice("number type", &SCALARS)
}

fn numeric(name: &str) -> Option<Numeric> {
    let (shape, scalar) = name.strip_suffix('>').and_then(|name| name.split_once('<')).unwrap_or(("float", name));
    let shape = Numeric::from_glsl(shape).filter(|shape| shape.scalar == Scalar::F32)?;
    Some(Numeric { scalar: SCALARS.iter().find(|entry| entry.0 == scalar)?.1, ..shape })
}

/// A struct under one packing, as its members are added.
#[derive(Default)]
struct Layout {
    fields: Vec<(Scalar, u64)>,
    align: u32,
    end: u32,
}

impl Layout {
    fn add(&mut self, member: &Element, offset: Option<u32>) -> Option<()> {
        let offset = offset.or(self.end.checked_next_multiple_of(member.placement.align))?;
        self.fields.extend(member.fields.iter().map(|&(scalar, within)| (scalar, within + u64::from(offset))));
        self.align = self.align.max(member.placement.align);
        self.end = self.end.max(offset.checked_add(member.placement.size)?);
        Some(())
    }

    fn finish(&self, packing: Packing, stride: Option<u32>) -> Element {
        let padded = packing.padded(Placement { align: self.align, size: self.end });
        let placement = Placement { size: stride.unwrap_or(padded.size).max(self.end), ..padded };
        Element {
            fields: self.fields.as_slice().into(),
            rows: self.fields.len(),
            placement,
            stride: placement.size.into(),
        }
    }
}

impl Script<'_> {
    pub(super) fn data_type(&self, words: &mut Words) -> Result<DataType> {
        let name = words.word("a data type")?;
        self.type_named(name, words)
    }

    fn type_named(&self, name: &str, words: &Words) -> Result<DataType> {
        if let Some(&index) = self.structs.names.get(name) {
            return Ok(DataType::Struct(self.structs.items[index].clone()));
        }
        let element = name.strip_suffix("[]");
        numeric(element.unwrap_or(name))
            .map(|ty| DataType::Numeric { ty, array: element.is_some() })
            .or_else(|| Format::from_name(name).map(DataType::Texel))
            .ok_or_else(|| words.unknown("data type", SCALARS.map(|entry| entry.0)))
    }

    pub(super) fn structure(&mut self, words: &mut Words) -> Result<()> {
        let name = self.structs.new_name(words)?;
        let stride = words.option("STRIDE")?;
        let opened = words.statement();
        words.end_line()?;
        let mut layouts = [Layout::default(), Layout::default()];
        let mut members = Vec::new();
        while let Some(type_name) = words.in_block(&opened)? {
            let ty = self.type_named(type_name, words)?;
            let member = words.word("a name for the member")?;
            if members.contains(&member) {
                return words.fail(format!("there is already a member named `{member}`"));
            }
            members.push(member);
            let (elements, offset) = member_layout(&ty, words)?;
            for (layout, element) in layouts.iter_mut().zip(&elements) {
                if layout.add(element, offset).is_none() || layout.fields.len() > MAX_STRUCT_NUMBERS {
                    return words
                        .fail(format!("the struct is past the limit of {MAX_STRUCT_NUMBERS} numbers or 4 GiB"));
                }
            }
        }
        if members.is_empty() {
            return words.fail("the struct has no members");
        }
        if stride.is_some_and(|stride| stride < layouts[1].end) {
            return Err(opened
                .error(format!("the members take {} bytes, more than the stride", layouts[1].end))
                .into());
        }
        self.count_steps(1 + layouts[0].fields.len() / 4, &opened)?;
        self.structs.add(name, [0, 1].map(|index| layouts[index].finish(PACKINGS[index], stride)));
        Ok(())
    }
}

/// Takes what follows a member's name, and gives its layouts and its offset.
fn member_layout(ty: &DataType, words: &mut Words) -> Result<(Struct, Option<u32>)> {
    let mut elements = PACKINGS.map(|packing| ty.element(packing));
    let mut offset = None;
    while let Some(option) = words.take() {
        match (option, ty) {
            ("OFFSET", _) => offset = Some(words.integer()?),
            ("ARRAY_STRIDE", DataType::Numeric { array: true, .. }) => {
                let stride = words.positive()?;
                elements.iter_mut().for_each(|element| element.placement.size = element.placement.size.max(stride));
            }
            ("MATRIX_STRIDE", &DataType::Numeric { ty, .. }) if ty.is_matrix() => {
                let stride = words.positive()?.max(ty.rows * ty.scalar.size());
                let at = |index: u32| {
                    u64::from(index / ty.rows) * u64::from(stride) + u64::from(index % ty.rows * ty.scalar.size())
                };
                for element in &mut elements {
                    element.fields = (0..ty.components()).map(|index| (ty.scalar, at(index))).collect();
                    element.placement.size = stride.saturating_mul(ty.columns);
                }
            }
            ("ARRAY_STRIDE" | "MATRIX_STRIDE", _) => return words.fail("the member's type has no such stride"),
            _ => return Err(words.unknown("member option", ["OFFSET", "ARRAY_STRIDE", "MATRIX_STRIDE"])),
        }
    }
    Ok((elements, offset))
}
