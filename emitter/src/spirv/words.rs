//! Splits a module into instructions, and tells which of their words are ids.

use std::collections::HashMap;
use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::malformed;
use crate::{Diagnostic, ErrorKind};

/// The most instructions in a module.
pub const MAX_INSTRUCTIONS: usize = 2_000_000;

const HEADER_WORDS: usize = 5;

static OPERANDS: LazyLock<HashMap<Op, &[LogicalOperand]>> =
    LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|entry| (entry.opcode, entry.operands)).collect());

/// Reads the contents of a `.spv` file, of either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Diagnostic> {
    let (chunks, rest) = bytes.as_chunks();
    let decode =
        if chunks.first() == Some(&MAGIC_NUMBER.to_be_bytes()) { u32::from_be_bytes } else { u32::from_le_bytes };
    let words: Vec<u32> = chunks.iter().copied().map(decode).collect();
    check_header(&words)?;
    if !rest.is_empty() {
        return Err(Diagnostic::new("the SPIR-V is truncated: its length is not a multiple of 4 bytes"));
    }
    Ok(words)
}

/// The contents of a `.spv` file.
pub fn bytes_from_words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn check_header(words: &[u32]) -> Result<(), Diagnostic> {
    if words.first() != Some(&MAGIC_NUMBER) {
        return Err(Diagnostic::new("this is not SPIR-V: it does not start with the magic number 0x07230203"));
    }
    if words.len() < HEADER_WORDS {
        return Err(Diagnostic::new("the SPIR-V is truncated: it ends inside its header"));
    }
    Ok(())
}

/// One instruction of a module.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    /// The index of its first word in the module.
    pub offset: usize,
    /// Its opcode.
    pub opcode: u16,
    /// The words after the first.
    pub operands: &'a [u32],
}

/// The instructions of a module.
pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>, Diagnostic> {
    check_header(words)?;
    let mut found = Vec::new();
    let mut offset = HEADER_WORDS;
    while let Some(first) = words.get(offset) {
        let length = (first >> 16) as usize;
        if length == 0 {
            return Err(malformed(format_args!("the instruction at word {offset} has no length")));
        }
        let operands = words.get(offset + 1..offset + length).ok_or_else(|| {
            Diagnostic::new(format!("the SPIR-V is truncated: it ends inside the instruction at word {offset}"))
        })?;
        if found.len() == MAX_INSTRUCTIONS {
            return Err(Diagnostic::new(format!(
                "the SPIR-V has more instructions than the limit of {MAX_INSTRUCTIONS}"
            ))
            .of_kind(ErrorKind::Limit));
        }
        found.push(Instruction { offset, opcode: *first as u16, operands });
        offset += length;
    }
    Ok(found)
}

impl<'a> Instruction<'a> {
    /// `Nop` stands for opcodes newer than the grammar.
    pub(crate) fn op(&self) -> Op {
        Op::from_u32(self.opcode.into()).unwrap_or(Op::Nop)
    }

    pub(crate) fn word(&self, at: usize) -> Result<u32, Diagnostic> {
        self.operands
            .get(at)
            .copied()
            .ok_or_else(|| malformed(format_args!("the instruction at word {} is too short", self.offset)))
    }

    /// The operands from `at` on.
    pub(crate) fn rest(&self, at: usize) -> &'a [u32] {
        self.operands.get(at..).unwrap_or_default()
    }

    /// The string operand at `at`, and the words after it.
    pub(crate) fn string(&self, at: usize) -> (String, &'a [u32]) {
        let bytes: Vec<u8> = self.rest(at).iter().flat_map(|word| word.to_le_bytes()).take_while(|&b| b != 0).collect();
        (String::from_utf8_lossy(&bytes).into_owned(), self.rest(at + bytes.len() / 4 + 1))
    }

    /// The operands that its opcode takes; none for an unknown one.
    pub(super) fn grammar(&self) -> &'static [LogicalOperand] {
        OPERANDS.get(&self.op()).copied().unwrap_or_default()
    }

    /// The positions of its result type and result, and the range of the ids that follow them.
    ///
    /// Ids that come after a literal or a mask are left out, as they never name a variable.
    /// Every word of an unknown instruction may be an id.
    pub(crate) fn shape(&self) -> Shape<'a> {
        let mut shape = Shape { ty: None, result: None, ids: self.operands };
        if self.op() == Op::Nop {
            return shape;
        }
        let mut start = 0;
        let mut end = 0;
        for operand in self.grammar() {
            match operand.kind {
                OperandKind::IdResultType => (shape.ty, start) = (self.operands.get(end).copied(), end + 1),
                OperandKind::IdResult => (shape.result, start) = (self.operands.get(end).copied(), end + 1),
                OperandKind::LiteralExtInstInteger => start = end + 1,
                OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => {}
                OperandKind::PairIdRefIdRef => {}
                _ => break,
            }
            end = if operand.quantifier == OperandQuantifier::ZeroOrMore { self.operands.len() } else { end + 1 };
        }
        shape.ids = self.operands.get(start..end.min(self.operands.len())).unwrap_or_default();
        shape
    }
}

/// The ids of an instruction.
pub(crate) struct Shape<'a> {
    pub ty: Option<u32>,
    pub result: Option<u32>,
    pub ids: &'a [u32],
}

/// The module without its embedded source and line numbers; names stay.
pub(crate) fn without_source_text(words: &[u32]) -> Result<Vec<u32>, Diagnostic> {
    let all = instructions(words)?;
    // `debugPrintfEXT` keeps its format in an `OpString`.
    let printed: std::collections::HashSet<u32> =
        all.iter().filter(|each| each.op() == Op::ExtInst).flat_map(|each| each.shape().ids).copied().collect();
    let mut kept = words[..HEADER_WORDS].to_vec();
    for each in &all {
        match each.op() {
            Op::Source | Op::SourceContinued | Op::Line | Op::NoLine | Op::ModuleProcessed => {}
            Op::String if !printed.contains(&each.word(0)?) => {}
            _ => kept.extend_from_slice(&words[each.offset..=each.offset + each.operands.len()]),
        }
    }
    Ok(kept)
}
