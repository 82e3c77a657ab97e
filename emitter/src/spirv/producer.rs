//! Deals with the marks that a module's compiler has left on it.

use std::borrow::Cow;

use rspirv::spirv::{Op, SourceLanguage};

use super::{Instruction, instructions};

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

/// The module without the name of any source language newer than HLSL, which older validators refuse.
pub fn without_new_languages(words: &[u32]) -> Cow<'_, [u32]> {
    let mut words = Cow::Borrowed(words);
    let is_new =
        |each: &&Instruction| each.op() == Op::Source && each.word(0).is_ok_and(|it| it > SourceLanguage::HLSL as u32);
    let places: Vec<_> =
        instructions(&words).unwrap_or_default().iter().filter(is_new).map(|each| each.offset + 1).collect();
    for at in places {
        words.to_mut()[at] = SourceLanguage::Unknown as u32;
    }
    words
}
