//! Turns declared types into reflected ones, with the offsets and strides of std140 or std430.

use crate::reflection::{Block, MatrixLayout, Member, Packing, Placement, Type};
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Field, Length, Qualifiers, Storage, Token, Ty};

/// The largest uniform or storage block, not counting a run-time array.
pub const MAX_BLOCK_BYTES: u32 = 1 << 30;

/// The uniform buffer that `BATCH_SIZE` instances must fit in, and the most that there may be.
const BATCH_BYTES: u32 = 65536;
const MAX_BATCH: u32 = 4096;

const ORDERS: [&str; 2] = ["row_major", "column_major"];

struct Placed {
    ty: Type,
    placement: Placement,
    matrix: Option<MatrixLayout>,
}

#[derive(Clone, Copy)]
struct Layouter {
    /// `None` outside blocks, where offsets and strides are 0.
    packing: Option<Packing>,
    row_major: bool,
}

/// The rules of a block. `shared` and `packed` leave the choice to us, and are std140.
pub(crate) fn packing(block: &Qualifiers) -> Packing {
    match block.last_of(&["std140", "std430", "shared", "packed"]) {
        Some("std430") => Packing::Std430,
        _ => Packing::Std140,
    }
}

/// The type of an input or output.
pub(super) fn plain(ty: &Ty, name: &Token) -> Result<Type, Diagnostic> {
    if ty.has_opaque() {
        return Err(name.error(format!("`{}` holds a sampler or image, so it must be a uniform", name.text)));
    }
    Ok(Layouter { packing: None, row_major: false }.place(ty, name)?.ty)
}

/// A std140 block of these fields, without any samplers and images in them.
pub(super) fn uniform_block(fields: &[Field]) -> Result<Block, Diagnostic> {
    block(fields, &Qualifiers { storage: Storage::Uniform, ..Qualifiers::default() }, 1)
}

/// A block, whose last member may be `batch_size` long.
pub(super) fn block(fields: &[Field], qualifiers: &Qualifiers, batch_size: u32) -> Result<Block, Diagnostic> {
    let packing = packing(qualifiers);
    let layouter = Layouter { packing: Some(packing), row_major: qualifiers.last_of(&ORDERS) == Some("row_major") };
    let mut fields = fields.to_vec();
    let mut is_runtime_sized = false;
    if let Some(Field { ty: Ty::Array(_, length), .. }) = fields.last_mut() {
        is_runtime_sized = qualifiers.storage == Storage::Buffer && matches!(length, Length::Open(_));
        if is_runtime_sized || *length == Length::Batch {
            *length = Length::Known(if is_runtime_sized { 1 } else { batch_size });
        }
    }
    let (mut members, mut whole) = layouter.members(&fields, qualifiers.value("align"))?;
    if let Some(Member { ty: Type::Array { length, .. }, offset, .. }) = members.last_mut().filter(|_| is_runtime_sized)
    {
        (*length, whole.size) = (None, *offset);
    }
    let size = if qualifiers.storage == Storage::Uniform { whole.size.next_multiple_of(16) } else { whole.size };
    Ok(Block { size, members })
}

/// How many instances fit, if the block ends in an array of `BATCH_SIZE`.
pub(super) fn batch_capacity(fields: &[Field], qualifiers: &Qualifiers) -> Result<Option<u32>, Diagnostic> {
    if !matches!(fields.last(), Some(Field { ty: Ty::Array(_, Length::Batch), .. })) {
        return Ok(None);
    }
    Ok(match block(fields, qualifiers, 1)?.members.last() {
        Some(Member { ty: Type::Array { stride, .. }, offset, .. }) => {
            Some((BATCH_BYTES.saturating_sub(*offset) / stride.max(&1)).clamp(1, MAX_BATCH))
        }
        _ => None,
    })
}

/// The number of elements, where the linker must know it.
pub(crate) fn count(length: Length, name: &Token) -> Result<u32, Diagnostic> {
    match length {
        Length::Known(_) | Length::Open(_) => Ok(length.count()),
        Length::Batch => Err(name.error("`BATCH_SIZE` may size only the last member of a block")),
        Length::Unknown => Err(name.error(format!("the size of `{}` is not a constant expression", name.text))),
    }
}

fn too_large(name: &Token) -> Diagnostic {
    name.error(format!("`{}` takes more than the limit of {} MiB", name.text, MAX_BLOCK_BYTES >> 20))
        .of_kind(ErrorKind::Limit)
}

impl Layouter {
    fn padded(self, inner: Placement) -> Placement {
        self.packing.map_or(inner, |packing| packing.padded(inner))
    }

    fn place(self, ty: &Ty, name: &Token) -> Result<Placed, Diagnostic> {
        match ty {
            Ty::Numeric(numeric) => {
                let nowhere = (Placement { align: 1, size: 0 }, None);
                let (placement, matrix) = self.packing.map_or(nowhere, |rules| rules.numeric(*numeric, self.row_major));
                Ok(Placed { ty: Type::Numeric(*numeric), placement, matrix })
            }
            Ty::Array(element, length) => {
                let (element, count) = (self.place(element, name)?, count(*length, name)?);
                let Placement { align, size: stride } = self.padded(element.placement);
                let size = stride.checked_mul(count).filter(|&size| size <= MAX_BLOCK_BYTES);
                Ok(Placed {
                    ty: Type::Array { element: Box::new(element.ty), length: Some(count), stride },
                    placement: Placement { align, size: size.ok_or_else(|| too_large(name))? },
                    matrix: element.matrix,
                })
            }
            Ty::Struct(definition) => {
                let (members, whole) = self.members(&definition.fields, None)?;
                let ty = Type::Struct { name: definition.name.to_owned(), members };
                Ok(Placed { ty, placement: self.padded(whole), matrix: None })
            }
            Ty::Opaque(other) | Ty::Other(other) => {
                Err(name.error(format!("`{other}` is not a type that `{}` can have", name.text)))
            }
        }
    }

    fn members(self, fields: &[Field], default_align: Option<u32>) -> Result<(Vec<Member>, Placement), Diagnostic> {
        let mut whole = Placement { align: 1, size: 0 };
        let mut members = Vec::new();
        for Field { name, ty, qualifiers } in fields.iter().filter(|field| !field.ty.is_all_opaque()) {
            let row_major = qualifiers.last_of(&ORDERS).map_or(self.row_major, |order| order == "row_major");
            let Placed { ty, placement, matrix } = Self { row_major, ..self }.place(ty, name)?;
            let start = qualifiers.value("offset").unwrap_or(whole.size);
            if start < whole.size {
                return Err(name.error(format!("offset {start} lies before the end of the previous member")));
            }
            let align = placement.align.max(qualifiers.value("align").or(default_align).unwrap_or(1));
            let offset = start.checked_next_multiple_of(align).ok_or_else(|| too_large(name))?;
            let end = offset.checked_add(placement.size).filter(|&end| end <= MAX_BLOCK_BYTES);
            whole = Placement { align: whole.align.max(placement.align), size: end.ok_or_else(|| too_large(name))? };
            members.push(Member { offset, matrix, ..Member::new(name.text, ty) });
        }
        Ok((members, whole))
    }
}
