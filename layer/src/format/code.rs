//! The one way in which a capture's SPIR-V may differ from the program's.

const HEADER_WORDS: usize = 5;
const OP_SOURCE: u32 = 3;
const OP_FUNCTION: u32 = 54;

const UNKNOWN: u32 = 0;
const HLSL: u32 = 5;
const SLANG: u32 = 11;

/// Renames a source language that older validation layers refuse, such as WGSL or Slang. No driver reads it.
fn rename_new_languages(words: &mut [u32]) {
    let mut at = HEADER_WORDS;
    while let Some([first, operand, ..]) = words.get_mut(at..) {
        let length = (*first >> 16) as usize;
        match *first & 0xffff {
            _ if length == 0 => return,
            OP_FUNCTION => return,
            OP_SOURCE if length > 1 && *operand > HLSL => *operand = if *operand == SLANG { HLSL } else { UNKNOWN },
            _ => {}
        }
        at += length;
    }
}

/// The words of a module as a capture holds them.
pub fn module_words(bytes: &[u8]) -> Vec<u32> {
    let mut words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    rename_new_languages(&mut words);
    words
}
