//! Splits each combined image sampler, and each parameter that takes one, into a texture and a sampler.

use std::collections::HashMap;

use rspirv::spirv::{Op, StorageClass};

use crate::Diagnostic;
use crate::target::editor::{Editor, Inst};

/// Returns each variable that is now a texture, with its new sampler. Arrays are left alone.
pub(in crate::target) fn split_samplers(editor: &mut Editor) -> Result<Vec<(u32, u32)>, Diagnostic> {
    let mut split = Vec::new();
    for global in editor.globals(&[StorageClass::UniformConstant]) {
        let combined = editor.declaration(global.ty);
        if combined.op == Op::TypeSampledImage {
            let (sampler_type, name) = (editor.intern(Op::TypeSampler, &[]), editor.name(global.id, None).to_owned());
            editor.retype(global.id, StorageClass::UniformConstant, combined.get(1));
            split.push((
                global.id,
                editor.add_variable(StorageClass::UniformConstant, sampler_type, &format!("{name}Sampler")),
            ));
        }
    }
    let mut sampler_of: HashMap<u32, u32> = split.iter().copied().collect();
    let mut loads = HashMap::new();
    editor.rewrite(|editor, mut inst| {
        match inst.op {
            Op::Function if inst.words.len() == 4 => {
                let old = editor.declaration(inst.get(3));
                let signature: Vec<u32> =
                    old.words.iter().skip(1).flat_map(|&ty| halves(editor, ty).map_or(vec![ty], Vec::from)).collect();
                inst.words[3] = editor.intern(Op::TypeFunction, &signature);
            }
            Op::FunctionParameter => {
                if let Some([texture, sampler]) = halves(editor, inst.get(0)) {
                    editor.code.push(Inst::new(inst.op, &[texture, inst.get(1)]));
                    sampler_of.insert(inst.get(1), editor.emit(inst.op, sampler, &[]));
                    return Ok(());
                }
            }
            Op::FunctionCall => {
                inst.words =
                    inst.words.iter().flat_map(|id| [Some(id), sampler_of.get(id)]).flatten().copied().collect();
            }
            Op::Load if sampler_of.contains_key(&inst.get(2)) => {
                editor.forget(inst.get(1));
                loads.insert(inst.get(1), (inst.get(0), inst.get(2)));
                return Ok(());
            }
            // `OpSampledImage` must be in the block of its consumer, so it is made there.
            _ if inst.view().shape().ids.first() == Some(&inst.get(2)) => {
                if let Some(&(combined, variable)) = loads.get(&inst.get(2)) {
                    let sampler_type = editor.intern(Op::TypeSampler, &[]);
                    let texture = editor.emit(Op::Load, editor.declaration(combined).get(1), &[variable]);
                    let sampler = editor.emit(Op::Load, sampler_type, &[sampler_of[&variable]]);
                    inst.words[2] = editor.emit(Op::SampledImage, combined, &[texture, sampler]);
                }
            }
            _ => {}
        }
        editor.code.push(inst);
        Ok(())
    })?;
    Ok(split)
}

/// The two pointer types that stand for a pointer to a combined image sampler.
fn halves(editor: &mut Editor, ty: u32) -> Option<[u32; 2]> {
    let pointer = Some(editor.declaration(ty)).filter(|ty| ty.op == Op::TypePointer)?;
    let combined = Some(editor.declaration(pointer.get(2))).filter(|ty| ty.op == Op::TypeSampledImage)?;
    let sampler = editor.intern(Op::TypeSampler, &[]);
    Some([combined.get(1), sampler].map(|ty| editor.pointer_type(StorageClass::UniformConstant, ty)))
}
