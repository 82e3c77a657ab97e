//! Tells what a module's compiler has done to its types.

use rspirv::spirv::{Op, SourceLanguage};

use super::instructions;

/// Numbers in the registry of SPIR-V generators.
const DXC: u32 = 14;
const SLANG: u32 = 40;

/// Whether a module was made from HLSL or Slang. Their rows are SPIR-V's columns, so the bytes
/// of GLSL's column-major `mat3x4` are a row-major `mat4x3` there.
pub fn transposes_matrices(words: &[u32]) -> bool {
    let Ok(all) = instructions(words) else { return false };
    let mut languages = all.iter().filter(|each| each.op() == Op::Source).flat_map(|each| each.word(0));
    [DXC, SLANG].contains(&(words[2] >> 16))
        || languages.any(|language| [SourceLanguage::HLSL as u32, SourceLanguage::Slang as u32].contains(&language))
}
