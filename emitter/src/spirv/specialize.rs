//! Gives specialization constants other defaults, so that a module can be read as a pipeline sees it.

use rspirv::spirv::{Decoration, Op};

use super::index::Index;
use crate::Diagnostic;

/// The module with the bits that `value` gives for a `constant_id` in place of that constant's default.
pub fn specialize(words: &[u32], value: impl Fn(u32) -> Option<u64>) -> Result<Vec<u32>, Diagnostic> {
    let index = Index::new(words)?;
    let mut words = words.to_vec();
    for instruction in &index.instructions {
        let own = &mut words[instruction.offset..][..=instruction.operands.len()];
        let bits = || value(index.decoration(instruction.word(1).ok()?, None, Decoration::SpecId)?);
        match (instruction.op(), own) {
            (Op::SpecConstant, [_, _, _, literal @ ..]) => {
                let halves = bits().into_iter().flat_map(|bits| [bits as u32, (bits >> 32) as u32]);
                literal.iter_mut().zip(halves).for_each(|(word, half)| *word = half);
            }
            (Op::SpecConstantTrue | Op::SpecConstantFalse, [head, ..]) => {
                let op = bits().map(|bits| if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue });
                *head = op.map_or(*head, |op| *head & !0xffff | op as u32);
            }
            _ => {}
        }
    }
    Ok(words)
}
