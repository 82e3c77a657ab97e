//! Takes derivatives out of the loops in which FXC refuses them, and GLSL leaves them undefined.

use std::collections::HashMap;
use std::ops::Range;

use rspirv::spirv::{ImageOperands, Op};

use super::divergence::unbounded_divergent_loops;
use crate::target::editor::{Editor, Inst};

/// Makes such loops, and what they call, read level 0 and see derivatives of 0. Says whether that changed anything.
pub(in crate::target) fn level_zero_in_divergent_loops(editor: &mut Editor) -> bool {
    let mut copies = HashMap::new();
    let mut changed = false;
    for range in unbounded_divergent_loops(editor) {
        changed |= remove_derivatives(editor, range, &mut copies);
    }
    changed
}

/// `copies` has, for each function, the one that does the same with no derivatives.
fn remove_derivatives(editor: &mut Editor, range: Range<usize>, copies: &mut HashMap<u32, u32>) -> bool {
    let mut changed = false;
    for at in range {
        let inst = editor.code[at].clone();
        let replacement = match inst.op {
            Op::ImageSampleImplicitLod => at_level_zero(editor, &inst, Op::ImageSampleExplicitLod),
            Op::ImageSampleProjImplicitLod => at_level_zero(editor, &inst, Op::ImageSampleProjExplicitLod),
            Op::ImageSampleDrefImplicitLod => at_level_zero(editor, &inst, Op::ImageSampleDrefExplicitLod),
            Op::ImageSampleProjDrefImplicitLod => at_level_zero(editor, &inst, Op::ImageSampleProjDrefExplicitLod),
            op if op == Op::ImageQueryLod || (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32)) => {
                let zero = editor.intern(Op::ConstantNull, &[inst.get(0)]);
                Inst::new(Op::CopyObject, &[inst.get(0), inst.get(1), zero])
            }
            Op::FunctionCall if inst.words.len() > 2 => {
                let mut call = inst.clone();
                call.words[2] = without_derivatives(editor, inst.get(2), copies);
                call
            }
            _ => continue,
        };
        changed |= replacement != inst;
        editor.code[at] = replacement;
    }
    changed
}

/// Where the mask of image operands stands in an instruction that has one. Only ids follow it.
fn mask_position(inst: &Inst) -> usize {
    let shape = inst.view().shape();
    usize::from(shape.ty.is_some()) + usize::from(shape.result.is_some()) + shape.ids.len()
}

fn at_level_zero(editor: &mut Editor, sample: &Inst, op: Op) -> Inst {
    let float = editor.float_type();
    let zero = editor.intern(Op::Constant, &[float, 0]);
    let at = mask_position(sample);
    let old = ImageOperands::from_bits_retain(sample.get(at));
    let kept = old & (ImageOperands::CONST_OFFSET | ImageOperands::OFFSET);
    let offset = sample.get(at + 1 + usize::from(old.contains(ImageOperands::BIAS)));
    let mut words = [&sample.words[..at], &[(kept | ImageOperands::LOD).bits(), zero]].concat();
    words.extend((!kept.is_empty()).then_some(offset));
    Inst { op, words }
}

/// The function itself if it takes no derivative, or else a copy that takes none.
fn without_derivatives(editor: &mut Editor, function: u32, copies: &mut HashMap<u32, u32>) -> u32 {
    if let Some(&known) = copies.get(&function) {
        return known;
    }
    copies.insert(function, function);
    let from_start = editor.code.iter().skip_while(|inst| inst.op != Op::Function || inst.get(1) != function);
    let body: Vec<Inst> = from_start.take_while(|inst| inst.op != Op::FunctionEnd).cloned().collect();
    let results = body.iter().filter_map(|inst| inst.view().shape().result);
    let renamed: HashMap<u32, u32> = results.map(|old| (old, editor.fresh_id())).collect();
    let Some(&copy) = renamed.get(&function) else { return function };
    let start = editor.code.len();
    editor.code.extend(body.into_iter().map(|inst| with_ids(inst, &renamed)));
    editor.code.push(Inst::new(Op::FunctionEnd, &[]));
    let range = start..editor.code.len();
    if !remove_derivatives(editor, range, copies) {
        editor.code.truncate(start);
        return function;
    }
    for (&old, &new) in &renamed {
        let name = editor.name(old, None).to_owned();
        editor.rename(new, None, &if old == function { format!("levelZero_{name}") } else { name });
    }
    copies.insert(copy, copy);
    copies.insert(function, copy);
    copy
}

fn with_ids(mut inst: Inst, renamed: &HashMap<u32, u32>) -> Inst {
    let end_of_ids = mask_position(&inst);
    let op = inst.op;
    let takes_image_operands = (Op::ImageSampleImplicitLod as u32..=Op::ImageWrite as u32).contains(&(op as u32));
    for (at, word) in inst.words.iter_mut().enumerate() {
        let is_id = match op {
            Op::ExtInst => at != 3,
            Op::Switch => at == 0 || at % 2 == 1,
            Op::Variable | Op::Function => at == 1,
            _ => at < end_of_ids || takes_image_operands && at > end_of_ids,
        };
        if let Some(&new) = renamed.get(word).filter(|_| is_id) {
            *word = new;
        }
    }
    inst
}
