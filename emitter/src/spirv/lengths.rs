//! Spells out the array lengths that specialization constants decide.

use std::collections::BTreeSet;

use rspirv::spirv::{Decoration, Op};

use super::index::Index;
use super::types::MAX_TYPE_DEPTH;
use crate::reflection::SpecializedLength;

/// The most constants and operations that are visited for one length. The rest are spelt `...`.
const MAX_TERMS: usize = 64;

/// Those of the type with this id, and of the arrays directly inside it.
pub(super) fn specialized_lengths(index: &Index<'_>, mut ty: u32) -> Vec<SpecializedLength> {
    let mut lengths = Vec::new();
    for dimension in 0..MAX_TYPE_DEPTH as u32 {
        let Ok(definition) = index.definition(ty) else { break };
        match (definition.op(), definition.operands) {
            (Op::TypeRuntimeArray, &[_, element]) => ty = element,
            (Op::TypeArray, &[_, element, length]) => {
                ty = element;
                if index.definition(length).is_ok_and(|length| length.op() == Op::Constant) {
                    continue;
                }
                let mut speller = Speller { index, constant_ids: BTreeSet::new(), terms: 0 };
                let expression = speller.spell(length);
                if !speller.constant_ids.is_empty() {
                    let constant_ids = speller.constant_ids.into_iter().collect();
                    lengths.push(SpecializedLength { dimension, expression, constant_ids });
                }
            }
            _ => break,
        }
    }
    lengths
}

struct Speller<'a> {
    index: &'a Index<'a>,
    constant_ids: BTreeSet<u32>,
    terms: usize,
}

impl Speller<'_> {
    fn spell(&mut self, id: u32) -> String {
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return "...".into();
        }
        if let Some(constant_id) = self.index.decoration(id, None, Decoration::SpecId) {
            self.constant_ids.insert(constant_id);
            let name = self.index.name(id, None);
            return if name.is_empty() { format!("constant_{constant_id}") } else { name };
        }
        let operation = self.index.definition(id).ok().filter(|definition| definition.op() == Op::SpecConstantOp);
        let spelt =
            operation.and_then(|operation| self.operation(Op::from_u32(operation.word(2).ok()?)?, operation.rest(3)));
        spelt.unwrap_or_else(|| self.index.integer(id).map_or_else(|| "...".into(), |value| value.to_string()))
    }

    fn operation(&mut self, op: Op, operands: &[u32]) -> Option<String> {
        Some(match (op, operands) {
            (Op::CompositeExtract, [composite, path @ ..]) => self.spell(self.index.part(*composite, path)?),
            (Op::SConvert | Op::UConvert, &[value]) => self.spell(value),
            (Op::Select, &[condition, yes, no]) => {
                format!("({} ? {} : {})", self.spell(condition), self.spell(yes), self.spell(no))
            }
            (_, &[value]) => format!("{}{}", operator(op)?, self.spell(value)),
            (_, &[left, right]) => format!("({} {} {})", self.spell(left), operator(op)?, self.spell(right)),
            _ => return None,
        })
    }
}

fn operator(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Not => "~",
        Op::LogicalNot => "!",
        Op::IAdd => "+",
        Op::ISub | Op::SNegate => "-",
        Op::IMul => "*",
        Op::UDiv | Op::SDiv => "/",
        Op::UMod | Op::SRem | Op::SMod => "%",
        Op::ShiftLeftLogical => "<<",
        Op::ShiftRightLogical | Op::ShiftRightArithmetic => ">>",
        Op::BitwiseAnd => "&",
        Op::BitwiseOr => "|",
        Op::BitwiseXor => "^",
        Op::LogicalAnd => "&&",
        Op::LogicalOr => "||",
        Op::IEqual | Op::LogicalEqual => "==",
        Op::INotEqual | Op::LogicalNotEqual => "!=",
        Op::ULessThan | Op::SLessThan => "<",
        Op::ULessThanEqual | Op::SLessThanEqual => "<=",
        Op::UGreaterThan | Op::SGreaterThan => ">",
        Op::UGreaterThanEqual | Op::SGreaterThanEqual => ">=",
        _ => return None,
    })
}
