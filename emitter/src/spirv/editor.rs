//! The one writer of SPIR-V: a module as lists of instructions, which may be added to and changed.
//!
//! The passes of targets load a module into it, and the audit's probes start from an empty one.
//! Operands stay words: `rspirv::dr` refuses a module with an enumerant newer than its grammar,
//! and looks for a type by searching all of them.

use std::collections::HashMap;
use std::path::PathBuf;

use rspirv::grammar::OperandKind;
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, MAGIC_NUMBER, MemoryModel, Op, StorageClass,
};

use super::index::execution_model;
use super::version::version_word;
use super::words::Instruction;
use crate::SpirvVersion;
use crate::reflection::Stage;

/// An instruction that owns its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inst {
    pub op: Op,
    pub words: Vec<u32>,
}

impl Inst {
    pub fn new(op: Op, words: &[u32]) -> Self {
        Self { op, words: words.to_vec() }
    }

    /// The start of the instruction that decorates an id or a member, without the decoration's operands.
    pub fn decoration(id: u32, member: Option<u32>, decoration: Decoration) -> Self {
        match member {
            None => Self::new(Op::Decorate, &[id, decoration as u32]),
            Some(member) => Self::new(Op::MemberDecorate, &[id, member, decoration as u32]),
        }
    }

    /// An operand, or 0, which is no id.
    pub fn get(&self, at: usize) -> u32 {
        self.words.get(at).copied().unwrap_or(0)
    }

    pub fn view(&self) -> Instruction<'_> {
        Instruction { offset: 0, opcode: self.op as u16, operands: &self.words }
    }

    /// Where its result id stands: after the result's type, if it has one.
    fn result_position(&self) -> usize {
        self.view().grammar().iter().take_while(|operand| operand.kind == OperandKind::IdResultType).count()
    }
}

/// A module with one entry point, `main`.
pub struct Editor {
    /// The stage of its entry point.
    pub stage: Stage,
    header: [u32; 5],
    /// Capabilities, extensions, imports and the memory model.
    pub(crate) preamble: Vec<Inst>,
    /// The entry point's function.
    pub(crate) entry: u32,
    pub(crate) interface: Vec<u32>,
    /// Execution modes, then strings.
    pub(crate) modes: Vec<Inst>,
    pub(crate) names: HashMap<(u32, Option<u32>), String>,
    /// By the id that they decorate.
    pub(crate) decorations: HashMap<u32, Vec<Inst>>,
    /// Types, constants and variables; `Nop` where one was removed.
    pub(crate) declarations: Vec<Inst>,
    pub(crate) positions: HashMap<u32, usize>,
    interned: HashMap<Inst, u32>,
    pub(crate) code: Vec<Inst>,
}

/// The places of the version and of the bound on ids in a module's header.
const VERSION: usize = 1;
const BOUND: usize = 3;

pub(crate) fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Editor {
    /// A module with no instruction.
    pub(crate) fn blank(stage: Stage, header: [u32; 5]) -> Self {
        Self {
            stage,
            header,
            preamble: Vec::new(),
            entry: 0,
            interface: Vec::new(),
            modes: Vec::new(),
            names: HashMap::new(),
            decorations: HashMap::new(),
            declarations: Vec::new(),
            positions: HashMap::new(),
            interned: HashMap::new(),
            code: Vec::new(),
        }
    }

    /// A SPIR-V 1.0 shader whose `main` is begun. The caller ends it with `OpReturn` and `OpFunctionEnd`.
    pub fn begin(stage: Stage) -> Self {
        let mut editor = Self::blank(stage, [MAGIC_NUMBER, version_word(SpirvVersion { minor: 0 }), 0, 1, 0]);
        let models = [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32];
        editor.preamble.push(Inst::new(Op::MemoryModel, &models));
        editor.require(Capability::Shader);
        let void = editor.intern(Op::TypeVoid, &[]);
        let signature = editor.intern(Op::TypeFunction, &[void]);
        editor.entry = editor.emit(Op::Function, void, &[0, signature]);
        let label = editor.fresh_id();
        editor.append(Op::Label, &[label]);
        editor
    }

    /// The module's words.
    pub fn finish(&self) -> Vec<u32> {
        let entry = [&[execution_model(self.stage) as u32, self.entry], &string_words("main")[..], &self.interface];
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort();
        let names = names.into_iter().map(|(&(id, member), name)| match member {
            None => Inst::new(Op::Name, &[&[id], &string_words(name)[..]].concat()),
            Some(member) => Inst::new(Op::MemberName, &[&[id, member], &string_words(name)[..]].concat()),
        });
        let made: Vec<_> =
            [Inst::new(Op::EntryPoint, &entry.concat())].into_iter().chain(self.modes.clone()).chain(names).collect();
        let mut decorations: Vec<_> = self.decorations.values().flatten().collect();
        decorations.sort_by_key(|inst| inst.get(0));
        let mut words = self.header.to_vec();
        for inst in self.preamble.iter().chain(&made).chain(decorations).chain(&self.declarations).chain(&self.code) {
            if inst.op != Op::Nop {
                words.push((inst.words.len() as u32 + 1) << 16 | inst.op as u32);
                words.extend(&inst.words);
            }
        }
        words
    }

    /// Declares a capability, unless the module has it.
    pub fn require(&mut self, capability: Capability) {
        self.add_to_preamble(0, Inst::new(Op::Capability, &[capability as u32]));
    }

    /// Declares an extension, unless the module has it.
    pub fn require_extension(&mut self, name: &str) {
        let capabilities = self.preamble.iter().take_while(|inst| inst.op == Op::Capability).count();
        self.add_to_preamble(capabilities, Inst::new(Op::Extension, &string_words(name)));
    }

    fn add_to_preamble(&mut self, at: usize, inst: Inst) {
        if !self.preamble.contains(&inst) {
            self.preamble.insert(at, inst);
        }
    }

    /// Lets the module follow device addresses.
    pub fn allow_addresses(&mut self) {
        self.require(Capability::PhysicalStorageBufferAddresses);
        self.require_extension("SPV_KHR_physical_storage_buffer");
        for model in self.preamble.iter_mut().filter(|inst| inst.op == Op::MemoryModel) {
            model.words[0] = AddressingModel::PhysicalStorageBuffer64 as u32;
        }
    }

    /// Raises the version of a module that has no variable yet.
    pub fn require_version(&mut self, version: SpirvVersion) {
        self.header[VERSION] = self.header[VERSION].max(version_word(version));
    }

    /// Gives the entry point an execution mode.
    pub fn add_mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.modes.insert(0, Inst::new(Op::ExecutionMode, &[&[self.entry, mode as u32], operands].concat()));
    }

    pub(crate) fn fresh_id(&mut self) -> u32 {
        let id = self.header[BOUND];
        self.header[BOUND] = id.wrapping_add(1);
        id
    }

    pub(crate) fn push_declaration(&mut self, inst: Inst) {
        if let Some(id) = inst.view().shape().result {
            self.positions.insert(id, self.declarations.len());
            let mut key = inst.clone();
            key.words.remove(inst.result_position());
            self.interned.entry(key).or_insert(id);
        }
        self.declarations.push(inst);
    }

    /// A new type, constant or variable. `operands` leave the result id out.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.fresh_id();
        let mut inst = Inst::new(op, operands);
        inst.words.insert(inst.result_position(), id);
        self.push_declaration(inst);
        id
    }

    /// As [`Editor::declare`], unless the module already has the same thing.
    pub fn intern(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.interned.get(&Inst::new(op, operands)).copied().unwrap_or_else(|| self.declare(op, operands))
    }

    /// `Nop` for an id that is not declared outside functions.
    pub(crate) fn declaration(&self, id: u32) -> Inst {
        self.positions.get(&id).map_or(Inst::new(Op::Nop, &[]), |&at| self.declarations[at].clone())
    }

    /// The type of each value that is declared, or that `code` makes.
    pub(crate) fn types_with(&self, code: &[Inst]) -> HashMap<u32, u32> {
        let shapes = code.iter().chain(&self.declarations).map(|inst| inst.view().shape());
        shapes.filter_map(|shape| shape.result.zip(shape.ty)).collect()
    }

    /// The file that each string would name in an `OpLine`.
    pub(crate) fn files(&self) -> HashMap<u32, PathBuf> {
        let strings = self.modes.iter().filter(|inst| inst.op == Op::String);
        strings.map(|inst| (inst.get(0), inst.view().string(1).0.into())).collect()
    }

    /// Changes a declaration where it stands.
    pub(crate) fn redeclare(&mut self, id: u32, inst: Inst) {
        if let Some(&at) = self.positions.get(&id) {
            self.declarations[at] = inst;
        }
    }

    pub(crate) fn is_at_least(&self, version: SpirvVersion) -> bool {
        self.header[VERSION] >= version_word(version)
    }

    /// The type of pointers to `ty`.
    pub fn pointer_type(&mut self, class: StorageClass, ty: u32) -> u32 {
        self.intern(Op::TypePointer, &[class as u32, ty])
    }

    /// A new variable outside all functions.
    pub fn add_variable(&mut self, class: StorageClass, ty: u32, name: &str) -> u32 {
        let pointer = self.pointer_type(class, ty);
        let id = self.declare(Op::Variable, &[pointer, class as u32]);
        self.rename(id, None, name);
        // From SPIR-V 1.4 on, an entry point lists every global that it uses.
        let lists_all = self.is_at_least(SpirvVersion { minor: 4 });
        if lists_all || matches!(class, StorageClass::Input | StorageClass::Output) {
            self.interface.push(id);
        }
        id
    }

    pub(crate) fn rename(&mut self, id: u32, member: Option<u32>, name: &str) {
        self.names.insert((id, member), name.into());
    }

    /// Gives an id, or a member of a struct, a decoration that it does not have.
    pub fn add_decoration(&mut self, id: u32, member: Option<u32>, decoration: Decoration, operands: &[u32]) {
        let mut inst = Inst::decoration(id, member, decoration);
        inst.words.extend(operands);
        self.decorations.entry(id).or_default().push(inst);
    }

    /// Appends an instruction with a result to the code.
    pub fn emit(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.fresh_id();
        self.append(op, &[&[ty, id], operands].concat());
        id
    }

    /// Appends an instruction to the code, with its operands as they are.
    pub fn append(&mut self, op: Op, operands: &[u32]) {
        self.code.push(Inst::new(op, operands));
    }
}
