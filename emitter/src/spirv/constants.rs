//! Reads a module's specialization constants.

use std::collections::HashMap;

use rspirv::spirv::{Decoration, Op};

use super::Reader;
use crate::Diagnostic;
use crate::reflection::{Scalar, SpecializationConstant};

impl Reader<'_> {
    /// Each constant, and the type that the code takes its bits as. That is its own, unless all that uses it
    /// casts it to one other, as HLSL's `asfloat` does.
    pub(super) fn specialization_constants(&self) -> Result<Vec<(SpecializationConstant, Scalar)>, Diagnostic> {
        let mut constants = Vec::new();
        for constant in self.index.all(&[Op::SpecConstant, Op::SpecConstantTrue, Op::SpecConstantFalse]) {
            let result = constant.word(1)?;
            if let Some(id) = self.index.decoration(result, None, Decoration::SpecId) {
                let name = self.index.name(result, None);
                let scalar = self.types.scalar(constant.word(0)?)?;
                constants.push((result, SpecializationConstant { name, id, scalar, stages: vec![self.stage] }));
            }
        }
        let casts = self.sole_casts(constants.iter().map(|(result, _)| *result));
        let with_reading = |(result, constant): (u32, SpecializationConstant)| {
            let cast = casts.get(&result).and_then(|&ty| self.types.scalar(ty).ok());
            let read_as = cast.unwrap_or(constant.scalar);
            (constant, read_as)
        };
        Ok(constants.into_iter().map(with_reading).collect())
    }

    /// Those of `values` whose every use is a bit cast to one type, with that type.
    fn sole_casts(&self, values: impl Iterator<Item = u32>) -> HashMap<u32, u32> {
        // The type of the casts so far. A value with any other use leaves the map.
        let mut casts: HashMap<u32, Option<u32>> = values.map(|value| (value, None)).collect();
        for instruction in self.index.instructions.iter().filter(|each| !matches!(each.op(), Op::Name | Op::Decorate)) {
            if casts.is_empty() {
                break;
            }
            let shape = instruction.shape();
            // The shape of this one ends at the opcode that it holds.
            let used = if instruction.op() == Op::SpecConstantOp { instruction.rest(3) } else { shape.ids };
            for value in used {
                let Some(earlier) = casts.remove(value) else { continue };
                if instruction.op() == Op::Bitcast && (earlier.is_none() || earlier == shape.ty) {
                    casts.insert(*value, shape.ty);
                }
            }
        }
        casts.into_iter().filter_map(|(value, ty)| Some((value, ty?))).collect()
    }
}
