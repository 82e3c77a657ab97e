//! The code that remembers which sites an invocation has met, and adds that to the buffer before it ends.
//!
//! Bits gather in private variables, since a store for each line would slow the driver's compiler many times over.

use rspirv::spirv::{Decoration, MemoryModel, Op, Scope, StorageClass};

use crate::SpirvVersion;
use crate::reflection::Binding;
use crate::spirv::{Editor, Inst};

pub(super) struct Recorder {
    uint: u32,
    /// The function that adds the private words to the buffer.
    flush: u32,
    /// The variable of each of this stage's words, which follow those of the stages before.
    variables: Vec<u32>,
    first_word: u32,
    next_bit: u32,
    /// The one that the code is in.
    function: u32,
}

/// After these, an invocation may write nothing more.
pub(super) fn may_end_invocation(op: Op) -> bool {
    matches!(
        op,
        Op::Kill
            | Op::TerminateInvocation
            | Op::DemoteToHelperInvocation
            | Op::IgnoreIntersectionKHR
            | Op::TerminateRayKHR
            | Op::ReportIntersectionKHR
            | Op::EmitMeshTasksEXT
    )
}

impl Recorder {
    pub fn new(editor: &mut Editor, first_word: u32) -> Self {
        let uint = editor.intern(Op::TypeInt, &[32, 0]);
        Self {
            uint,
            flush: editor.fresh_id(),
            variables: Vec::new(),
            first_word,
            next_bit: 32 * first_word,
            function: 0,
        }
    }

    fn number(&self, editor: &mut Editor, value: u32) -> u32 {
        editor.intern(Op::Constant, &[self.uint, value])
    }

    /// Appends code that sets a new bit, always or if a condition holds, and returns the bit's number.
    pub fn mark(&mut self, editor: &mut Editor, condition: Option<u32>) -> u32 {
        let bit = self.next_bit;
        self.next_bit += 1;
        let zero = self.number(editor, 0);
        if bit.is_multiple_of(32) {
            let variable = editor.add_variable(StorageClass::Private, self.uint, "");
            let mut declaration = editor.declaration(variable);
            declaration.words.push(zero);
            editor.redeclare(variable, declaration);
            self.variables.push(variable);
        }
        let variable = self.variables[(bit / 32 - self.first_word) as usize];
        let mut mask = self.number(editor, 1 << (bit % 32));
        if let Some(condition) = condition {
            mask = editor.emit(Op::Select, self.uint, &[condition, mask, zero]);
        }
        let old = editor.emit(Op::Load, self.uint, &[variable]);
        let new = editor.emit(Op::BitwiseOr, self.uint, &[old, mask]);
        editor.append(Op::Store, &[variable, new]);
        bit
    }

    /// Appends one of the module's own instructions. Before one that may be the last, the bits go to the buffer.
    pub fn keep(&mut self, editor: &mut Editor, inst: Inst) {
        if inst.op == Op::Function {
            self.function = inst.get(1);
        }
        if may_end_invocation(inst.op) || inst.op == Op::Return && self.function == editor.entry {
            let void = editor.intern(Op::TypeVoid, &[]);
            editor.emit(Op::FunctionCall, void, &[self.flush]);
        }
        editor.code.push(inst);
    }

    /// Declares the buffer and the function that fills it. Returns the words that the buffer needs.
    pub fn finish(self, editor: &mut Editor, binding: Binding) -> u32 {
        let words = self.first_word + self.variables.len() as u32;
        let (class, buffer) = self.add_buffer(editor, binding, words);
        let pointer_type = editor.pointer_type(class, self.uint);
        let void = editor.intern(Op::TypeVoid, &[]);
        let boolean = editor.intern(Op::TypeBool, &[]);
        let signature = editor.intern(Op::TypeFunction, &[void]);
        let zero = self.number(editor, 0);
        // Under Vulkan's memory model the device's scope needs a feature.
        let is_vulkan_model = |inst: &Inst| inst.op == Op::MemoryModel && inst.get(1) == MemoryModel::Vulkan as u32;
        let scope = if editor.preamble.iter().any(is_vulkan_model) { Scope::QueueFamily } else { Scope::Device };
        let scope = self.number(editor, scope as u32);

        editor.append(Op::Function, &[void, self.flush, 0, signature]);
        let start = editor.fresh_id();
        editor.append(Op::Label, &[start]);
        for (word, &variable) in (self.first_word..).zip(&self.variables) {
            let index = self.number(editor, word);
            let pointer = editor.emit(Op::AccessChain, pointer_type, &[buffer, zero, index]);
            let own = editor.emit(Op::Load, self.uint, &[variable]);
            // Nearly every invocation has nothing new, and so need not contend for the word.
            let known = editor.emit(Op::Load, self.uint, &[pointer]);
            let both = editor.emit(Op::BitwiseOr, self.uint, &[own, known]);
            let has_news = editor.emit(Op::INotEqual, boolean, &[both, known]);
            let add = editor.fresh_id();
            let merge = editor.fresh_id();
            editor.append(Op::SelectionMerge, &[merge, 0]);
            editor.append(Op::BranchConditional, &[has_news, add, merge]);
            editor.append(Op::Label, &[add]);
            editor.emit(Op::AtomicOr, self.uint, &[pointer, scope, zero, own]);
            editor.append(Op::Branch, &[merge]);
            editor.append(Op::Label, &[merge]);
        }
        editor.append(Op::Return, &[]);
        editor.append(Op::FunctionEnd, &[]);
        words
    }

    fn add_buffer(&self, editor: &mut Editor, binding: Binding, words: u32) -> (StorageClass, u32) {
        let (class, block_decoration) = match editor.is_at_least(SpirvVersion { minor: 3 }) {
            true => (StorageClass::StorageBuffer, Decoration::Block),
            false => (StorageClass::Uniform, Decoration::BufferBlock),
        };
        let length = self.number(editor, words);
        let array = editor.declare(Op::TypeArray, &[self.uint, length]);
        let block = editor.declare(Op::TypeStruct, &[array]);
        let buffer = editor.add_variable(class, block, "");
        editor.rename(block, None, "shaderproof record");
        editor.rename(block, Some(0), "sites that were met");
        editor.add_decoration(array, None, Decoration::ArrayStride, &[4]);
        editor.add_decoration(block, None, block_decoration, &[]);
        editor.add_decoration(block, Some(0), Decoration::Offset, &[0]);
        editor.add_decoration(buffer, None, Decoration::DescriptorSet, &[0]);
        editor.add_decoration(buffer, None, Decoration::Binding, &[binding.0]);
        (class, buffer)
    }
}
