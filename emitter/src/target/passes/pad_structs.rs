//! Pads the structs inside uniform blocks, so that HLSL's tighter packing gives their offsets.
//!
//! `packoffset` places only a block's own members. In a struct, a gap must be filled with fields.

use std::collections::{BTreeSet, HashMap};

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::Diagnostic;
use crate::target::editor::{Editor, Inst};

/// Starts the name of a field that fills the last register of an array or matrix.
const TAIL_PADDING: &str = "shaderproofPadding";

pub(in crate::target) fn pad_structs(editor: &mut Editor) -> Result<(), Diagnostic> {
    let blocks = editor.globals(&[StorageClass::Uniform, StorageClass::PushConstant]).into_iter();
    let blocks = blocks.map(|global| editor.element(global.ty));
    let mut pending: Vec<u32> = blocks.filter(|&ty| editor.decoration(ty, None, Decoration::Block).is_some()).collect();
    let mut nested = BTreeSet::new();
    while let Some(ty) = pending.pop() {
        let members = editor.declaration(ty).words.into_iter().skip(1).map(|member| editor.element(member));
        pending
            .extend(members.filter(|&member| editor.declaration(member).op == Op::TypeStruct && nested.insert(member)));
    }
    // A struct that is built or copied whole would need its padding built too.
    let whole = |inst: &&Inst| matches!(inst.op, Op::CompositeConstruct | Op::CompositeInsert | Op::CopyLogical);
    if editor.code.iter().filter(whole).any(|inst| inst.op == Op::CopyLogical || nested.contains(&inst.get(0))) {
        return Ok(());
    }
    let moved: HashMap<u32, Vec<u32>> = nested.into_iter().map(|ty| (ty, pad(editor, ty))).collect();
    let mut types: HashMap<u32, u32> = HashMap::new();
    editor.rewrite(|editor, mut inst| {
        if inst.is_access_chain() || inst.op == Op::CompositeExtract {
            let is_chain = inst.is_access_chain();
            let mut ty = types.get(&inst.get(2)).copied().unwrap_or_else(|| editor.declaration(inst.get(2)).get(0));
            if is_chain {
                ty = editor.declaration(ty).get(2);
            }
            for step in inst.words.iter_mut().skip(3) {
                let outer = editor.declaration(ty);
                let mut member = if is_chain { editor.constant(*step).unwrap_or(0) } else { *step };
                if let Some(&new) = moved.get(&ty).and_then(|moved| moved.get(member as usize)) {
                    (member, *step) = (new, if is_chain { editor.int(new) } else { new });
                }
                ty = outer.get(1 + if outer.op == Op::TypeStruct { member as usize } else { 0 });
            }
        }
        let shape = inst.view().shape();
        types.extend(shape.result.zip(shape.ty));
        editor.code.push(inst);
        Ok(())
    })
}

/// Returns the new index of each member.
///
/// A struct whose last member is a scalar or vector is made to end on a whole register, since
/// compilers differ over what may follow one that does not.
fn pad(editor: &mut Editor, ty: u32) -> Vec<u32> {
    let old = editor.declaration(ty).words.split_off(1);
    let mut members = Vec::new();
    let mut moved = Vec::new();
    let mut padding = Vec::new();
    for (at, &member) in (0..).zip(&old) {
        moved.push(members.len() as u32);
        members.push(member);
        let offset = |at| editor.decoration(ty, Some(at), Decoration::Offset).filter(|&offset| offset < 1 << 30);
        let Some((start, (component, size))) =
            offset(at).and_then(|start| last_vector(editor, (ty, at), member, start))
        else {
            continue;
        };
        let is_vector = vector_parts(editor, member).is_some();
        let prefix = if is_vector { "padding" } else { TAIL_PADDING };
        let register_end = (start + size).next_multiple_of(16);
        let next_size = old.get(at as usize + 1).map(|&next| vector_parts(editor, next).map_or(16, |(_, size)| size));
        // What does not fit in this register starts the next one with no help.
        if next_size.map_or(is_vector, |next_size| start + size + next_size <= register_end) {
            for offset in (start + size..offset(at + 1).unwrap_or(register_end).min(register_end)).step_by(4) {
                padding.push((members.len() as u32, offset, prefix));
                members.push(component);
            }
        }
    }
    editor.renumber_members(ty, &moved);
    for (at, offset, prefix) in padding {
        editor.rename(ty, Some(at), &format!("{prefix}{offset}"));
        editor.decorate(ty, Some(at), Decoration::Offset, Some(&[offset]));
    }
    editor.redeclare(ty, Inst::new(Op::TypeStruct, &[&[ty], &members[..]].concat()));
    moved
}

/// The offset and the parts of the last scalar, vector or matrix row in a member of type `ty` that lies at `start`.
fn last_vector(editor: &Editor, (owner, at): (u32, u32), mut ty: u32, mut start: u32) -> Option<(u32, (u32, u32))> {
    let mut skip = |count: u32, stride: Option<u32>| {
        let bytes = count.checked_sub(1)?.checked_mul(stride.filter(|stride| stride.is_multiple_of(16))?)?;
        start = start.checked_add(bytes).filter(|&start| start < 1 << 30)?;
        Some(())
    };
    while let array @ Inst { op: Op::TypeArray, .. } = editor.declaration(ty) {
        skip(editor.constant(array.get(2))?, editor.decoration(ty, None, Decoration::ArrayStride))?;
        ty = array.get(1);
    }
    let matrix = editor.declaration(ty);
    if matrix.op != Op::TypeMatrix {
        return Some((start, vector_parts(editor, ty)?));
    }
    let (component, column_bytes) = vector_parts(editor, matrix.get(1))?;
    let (columns, rows) = (matrix.get(2).min(4), column_bytes / 4);
    let is_row_major = editor.decoration(owner, Some(at), Decoration::RowMajor).is_some();
    let (registers, length) = if is_row_major { (rows, columns) } else { (columns, rows) };
    skip(registers, editor.decoration(owner, Some(at), Decoration::MatrixStride))?;
    Some((start, (component, 4 * length)))
}

/// The component type and the bytes of a scalar or vector of 32-bit components.
fn vector_parts(editor: &Editor, ty: u32) -> Option<(u32, u32)> {
    let ty = editor.declaration(ty);
    let (scalar, length) = if ty.op == Op::TypeVector { (editor.declaration(ty.get(1)), ty.get(2)) } else { (ty, 1) };
    (matches!(scalar.op, Op::TypeFloat | Op::TypeInt) && scalar.get(1) == 32).then_some((scalar.get(0), 4 * length))
}
