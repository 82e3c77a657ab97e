//! Loads one entry point of a module into an [`Editor`].

use rspirv::spirv::Op;

use super::editor::{Editor, Inst};
use super::{execution_model, instructions};
use crate::reflection::Stage;
use crate::{Diagnostic, ErrorKind};

impl Editor {
    /// It takes a module that [`read`](super::read) has accepted. Source text goes; the lines in functions stay.
    pub(crate) fn load(words: &[u32], stage: Stage, entry_point: &str) -> Result<Self, Diagnostic> {
        let mut editor = Self::blank(stage, std::array::from_fn(|at| words[at]));
        for instruction in instructions(words)? {
            let inst = Inst::new(instruction.op(), instruction.operands);
            match inst.op {
                Op::Nop if instruction.opcode != 0 => {
                    return Err(Diagnostic::new(format!("opcode {} is unknown", instruction.opcode))
                        .of_kind(ErrorKind::Unsupported));
                }
                Op::DecorationGroup => {
                    return Err(Diagnostic::new("SPIR-V with decoration groups cannot be translated")
                        .of_kind(ErrorKind::Unsupported));
                }
                _ if inst.op == Op::Function || !editor.code.is_empty() => editor.code.push(inst),
                Op::Source | Op::SourceContinued | Op::ModuleProcessed | Op::Line | Op::NoLine => {}
                Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel => editor.preamble.push(inst),
                Op::EntryPoint => {
                    let (name, interface) = instruction.string(2);
                    if inst.get(0) == execution_model(stage) as u32 && name == entry_point {
                        editor.entry = inst.get(1);
                        editor.interface = interface.to_vec();
                    }
                }
                Op::ExecutionMode | Op::ExecutionModeId if inst.get(0) != editor.entry => {}
                Op::ExecutionMode | Op::ExecutionModeId | Op::String | Op::SourceExtension => editor.modes.push(inst),
                Op::Name => editor.rename(inst.get(0), None, &instruction.string(1).0),
                Op::MemberName => editor.rename(inst.get(0), Some(inst.get(1)), &instruction.string(2).0),
                Op::Decorate | Op::MemberDecorate | Op::DecorateId | Op::DecorateString | Op::MemberDecorateString => {
                    editor.decorations.entry(inst.get(0)).or_default().push(inst);
                }
                _ => editor.push_declaration(inst),
            }
        }
        Ok(editor)
    }
}
