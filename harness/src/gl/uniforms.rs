//! Gives values to uniforms and to the members of blocks, wherever the driver says that their names are.

use glow as gl;

use super::context::Context;
use super::fault::{Fault, Result};
use super::functions::{SetMatrix, SetVector, uniform_setter};
use super::interface::Placement;
use crate::emitter::reflection::{Block, Numeric, Type};
use crate::resolve::{Assigned, Values};
use crate::texel::Number;

/// A value for one scalar, vector or matrix.
pub(super) struct Leaf {
    /// Its path in its block: `lights[1].power`.
    pub path: String,
    pub ty: Numeric,
    /// Its first components, matrices by column.
    pub numbers: Vec<Number>,
    /// Where the reflection has it.
    pub reflected: Placement,
}

/// What a block is assigned in one frame, in order.
pub(super) fn leaves(values: &Values, block: &Block, frame: u32) -> Result<Vec<Leaf>> {
    let mut leaves = Vec::new();
    for assignment in &values.assignments {
        if matches!(assignment.value, Assigned::Addresses(_)) {
            return Err(Fault::Cannot("take the address of a buffer".into()));
        }
        let numbers = assignment.value.numbers(frame);
        let mut rest = &numbers[..];
        for part in assignment.part(block).uniforms(rest.len()) {
            if let Type::Numeric(ty) = *part.ty
                && !rest.is_empty()
            {
                let (own, later) = rest.split_at(rest.len().min(ty.components() as usize));
                let reflected = Placement {
                    offset: part.offset as usize,
                    matrix_stride: part.member.matrix.map_or(0, |layout| layout.stride as usize),
                    is_row_major: part.member.matrix.is_some_and(|layout| layout.row_major),
                };
                leaves.push(Leaf { path: part.path, ty, numbers: own.to_vec(), reflected });
                rest = later;
            }
        }
    }
    Ok(leaves)
}

/// Sets a uniform of the current program that is outside blocks.
pub(super) fn set(gl: &Context, location: gl::UniformLocation, leaf: &Leaf) -> Result<()> {
    let Leaf { ty, numbers, .. } = leaf;
    let setter = uniform_setter(*ty).and_then(|name| gl.address(&name));
    let setter = setter.ok_or_else(|| Fault::Cannot(format!("set a uniform {ty}")))?;
    // The largest uniform is a `dmat4`. Words of 8 bytes keep any scalar aligned.
    let mut bytes = vec![0; 16 * size_of::<u64>()];
    for (index, number) in numbers.iter().enumerate() {
        number.write(ty.scalar, &mut bytes, index * ty.scalar.size() as usize);
    }
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
    let location = location.0 as i32;
    // SAFETY: the context is current, and has the function, since it linked a uniform of this type. The signature
    // is that of the function's family, and it reads one value, for which `words` has room.
    unsafe {
        if ty.is_matrix() {
            std::mem::transmute::<extern "system" fn(), SetMatrix>(setter)(location, 1, 0, words.as_ptr().cast());
        } else {
            std::mem::transmute::<extern "system" fn(), SetVector>(setter)(location, 1, words.as_ptr().cast());
        }
    }
    Ok(())
}

/// Writes the members of a block into its bytes, each where `place` has it, if anywhere.
pub(super) fn pack(leaves: &[Leaf], place: impl Fn(&Leaf) -> Option<Placement>, bytes: &mut Vec<u8>) {
    for leaf @ Leaf { ty, numbers, .. } in leaves {
        let Some(placed) = place(leaf) else { continue };
        let size = ty.scalar.size() as usize;
        let [column_step, row_step] = match placed.is_row_major && ty.is_matrix() {
            true => [size, placed.matrix_stride],
            false => [placed.matrix_stride, size],
        };
        for (index, number) in numbers.iter().enumerate() {
            let column = index / ty.rows as usize;
            let row = index % ty.rows as usize;
            number.write(ty.scalar, bytes, placed.offset + column * column_step + row * row_step);
        }
    }
}

/// The name of an array's element without its index, and that index.
pub(super) fn split_index(path: &str) -> (String, u32) {
    let indexed = path.split_once('[').and_then(|(name, rest)| {
        let (index, field) = rest.split_once(']')?;
        Some((format!("{name}{field}"), index.parse().ok()?))
    });
    indexed.unwrap_or((path.to_owned(), 0))
}
