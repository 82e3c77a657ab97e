//! Lets shaderc assemble instructions that are newer than SPIR-V 1.0.
//!
//! shaderc always assembles for 1.0, whatever target it is given, and so refuses a newer opcode
//! that no capability or extension brings in. Each of those is assembled as an older opcode with
//! the same operands, and put right in the words.

use rspirv::spirv::Op;

use crate::{Diagnostic, ErrorKind, spirv};

const STAND_INS: [(&str, Op, &str); 5] = [
    ("OpCopyLogical", Op::CopyLogical, "OpCopyObject"),
    ("OpPtrEqual", Op::PtrEqual, "OpIEqual"),
    ("OpPtrNotEqual", Op::PtrNotEqual, "OpINotEqual"),
    ("OpExecutionModeId", Op::ExecutionModeId, "OpExecutionMode"),
    ("OpModuleProcessed", Op::ModuleProcessed, "OpSourceExtension"),
];

/// Assembly that shaderc accepts, line for line.
pub(super) struct Rewritten {
    pub text: String,
    /// The true opcode of each instruction that has a stand-in, by the instruction's number.
    opcodes: Vec<(usize, Op)>,
    instructions: usize,
}

impl Rewritten {
    pub fn new(mut rest: &str) -> Self {
        let mut rewritten = Self { text: String::with_capacity(rest.len()), opcodes: Vec::new(), instructions: 0 };
        while !rest.is_empty() {
            let (mut token, after) = rest.split_at(token_length(rest));
            if let Some((_, op, stand_in)) = STAND_INS.iter().find(|(name, ..)| *name == token) {
                rewritten.opcodes.push((rewritten.instructions, *op));
                token = stand_in;
            }
            rewritten.instructions += usize::from(matches!(token.as_bytes(), [b'O', b'p', b'A'..=b'Z', ..]));
            rewritten.text.push_str(token);
            rest = after;
        }
        rewritten
    }

    /// Puts the true opcodes into what `text` assembled to.
    pub fn restore(&self, words: &mut [u32]) -> Result<(), Diagnostic> {
        let offsets: Vec<usize> = spirv::instructions(words)?.iter().map(|instruction| instruction.offset).collect();
        if !self.opcodes.is_empty() && offsets.len() != self.instructions {
            return Err(Diagnostic::new(
                "instructions written as `!` numbers cannot be mixed with those of newer SPIR-V",
            )
            .of_kind(ErrorKind::Unsupported));
        }
        for &(number, op) in &self.opcodes {
            words[offsets[number]] = words[offsets[number]] & 0xFFFF_0000 | op as u32;
        }
        Ok(())
    }
}

/// The length of the comment, string, word or blank that starts a text.
fn token_length(text: &str) -> usize {
    let mut escaped = false;
    let closes = |c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    };
    let end = match text.as_bytes()[0] {
        b';' => text.find('\n'),
        b'"' => text[1..].find(closes).map(|at| at + 2),
        blank if blank.is_ascii_whitespace() => Some(1),
        _ => text.find(|c: char| c.is_ascii_whitespace() || c == ';' || c == '"'),
    };
    end.unwrap_or(text.len())
}
