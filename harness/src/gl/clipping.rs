//! Enables the clip distances that a draw uses.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{BuiltIn, Op};

use super::context::{Api, Context};
use crate::emitter::Program;

/// `GlState::clip_planes` has a bit for each.
const DISTANCES: u32 = 8;

/// Enables the distances in `chosen`, or else those that the program writes.
pub(super) fn enable(gl: &Context, chosen: Option<u8>, program: &Program) {
    if gl.api == Api::Es && !gl.has_extension("GL_EXT_clip_cull_distance") {
        return;
    }
    let mask = chosen.map_or_else(|| (1 << written(program).unwrap_or(0).min(DISTANCES)) - 1, u32::from);
    for distance in 0..DISTANCES {
        gl.switch(glow::CLIP_DISTANCE0 + distance, mask & (1 << distance) != 0);
    }
}

/// The length of `gl_ClipDistance` before the rasteriser. OpenGL has no query for it, so it is read from the SPIR-V.
fn written(program: &Program) -> Option<u32> {
    let last = program.modules.iter().rfind(|module| module.stage.feeds_rasterizer())?;
    last.needs.built_ins.iter().find(|built_in| **built_in == BuiltIn::ClipDistance)?;
    let module = dr::load_words(&last.spirv).ok()?;
    let definition = |operand: &Operand| {
        module.types_global_values.iter().find(|instruction| instruction.result_id == operand.id_ref_any())
    };
    let length = |decoration: &dr::Instruction| match &decoration.operands[..] {
        [block, Operand::LiteralBit32(member), _, Operand::BuiltIn(BuiltIn::ClipDistance)] => {
            let array = definition(definition(block)?.operands.get(*member as usize)?)?;
            let constant = definition(array.operands.get(1).filter(|_| array.class.opcode == Op::TypeArray)?)?;
            match constant.operands[..] {
                [Operand::LiteralBit32(length)] => Some(length),
                _ => None,
            }
        }
        _ => None,
    };
    module.annotations.iter().filter_map(length).max()
}
