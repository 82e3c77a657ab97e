//! A SPIR-V module as lists of instructions that passes may change.
//!
//! It takes modules that [`spirv::read`] has accepted. Passes look operands up with
//! [`Inst::get`], so that a module that is invalid in other ways stays an error further on.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::Descriptor;
use crate::reflection::{Binding, Set, Stage};
use crate::spirv::{self, Instruction};
use crate::{Diagnostic, ErrorKind, Module};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Inst {
    pub op: Op,
    pub words: Vec<u32>,
}

impl Inst {
    pub fn new(op: Op, words: &[u32]) -> Self {
        Self { op, words: words.to_vec() }
    }

    /// An operand, or 0, which is no id.
    pub fn get(&self, at: usize) -> u32 {
        self.words.get(at).copied().unwrap_or(0)
    }

    pub fn view(&self) -> Instruction<'_> {
        Instruction { offset: 0, opcode: self.op as u16, operands: &self.words }
    }

    pub fn is_access_chain(&self) -> bool {
        matches!(self.op, Op::AccessChain | Op::InBoundsAccessChain)
    }
}

/// A variable outside all functions.
#[derive(Clone, Copy)]
pub(super) struct Global {
    pub id: u32,
    pub class: StorageClass,
    /// The type that it points to.
    pub ty: u32,
}

pub(super) struct Editor {
    pub stage: Stage,
    header: [u32; 5],
    /// Capabilities, extensions, imports and the memory model.
    pub preamble: Vec<Inst>,
    /// The one entry point that is kept, renamed to `main`: its function and interface.
    pub entry: u32,
    pub interface: Vec<u32>,
    model: u32,
    /// Execution modes, then strings.
    pub modes: Vec<Inst>,
    names: HashMap<(u32, Option<u32>), String>,
    /// By the id that they decorate.
    decorations: HashMap<u32, Vec<Inst>>,
    /// Types, constants and variables; `Nop` where one was removed.
    declarations: Vec<Inst>,
    positions: HashMap<u32, usize>,
    interned: HashMap<Inst, u32>,
    pub code: Vec<Inst>,
}

fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Editor {
    pub fn new(module: &Module) -> Result<Self, Diagnostic> {
        Self::from_words(&module.spirv, module.stage, &module.entry_point)
    }

    pub fn from_words(words: &[u32], stage: Stage, entry_point: &str) -> Result<Self, Diagnostic> {
        spirv::read(words, stage, entry_point)?;
        spirv::check_structure(words)?;
        let words = &spirv::without_source_text(words)?;
        let mut editor = Self {
            stage,
            header: std::array::from_fn(|at| words[at]),
            preamble: Vec::new(),
            entry: 0,
            interface: Vec::new(),
            model: spirv::execution_model(stage) as u32,
            modes: Vec::new(),
            names: HashMap::new(),
            decorations: HashMap::new(),
            declarations: Vec::new(),
            positions: HashMap::new(),
            interned: HashMap::new(),
            code: Vec::new(),
        };
        for instruction in spirv::instructions(words)? {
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
                Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel => editor.preamble.push(inst),
                Op::EntryPoint => {
                    let (name, interface) = instruction.string(2);
                    if inst.get(0) == editor.model && name == entry_point {
                        (editor.entry, editor.interface) = (inst.get(1), interface.to_vec());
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

    pub fn finish(&self) -> Vec<u32> {
        let entry = [&[self.model, self.entry], &string_words("main")[..], &self.interface].concat();
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort();
        let names = names.into_iter().map(|(&(id, member), name)| match member {
            None => Inst::new(Op::Name, &[&[id], &string_words(name)[..]].concat()),
            Some(member) => Inst::new(Op::MemberName, &[&[id, member], &string_words(name)[..]].concat()),
        });
        let made: Vec<_> =
            [Inst::new(Op::EntryPoint, &entry)].into_iter().chain(self.modes.clone()).chain(names).collect();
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

    pub fn fresh_id(&mut self) -> u32 {
        let id = self.header[3];
        self.header[3] = id.wrapping_add(1);
        id
    }

    fn push_declaration(&mut self, inst: Inst) {
        let shape = inst.view().shape();
        if let Some(id) = shape.result {
            self.positions.insert(id, self.declarations.len());
            let mut key = inst.clone();
            key.words.remove(usize::from(shape.ty.is_some()));
            self.interned.entry(key).or_insert(id);
        }
        self.declarations.push(inst);
    }

    /// A new type, constant or variable. `operands` leave the result id out.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.fresh_id();
        let mut inst = Inst::new(op, operands);
        inst.words.insert(usize::from(matches!(op, Op::Constant | Op::ConstantNull | Op::Variable)), id);
        self.push_declaration(inst);
        id
    }

    /// As [`Editor::declare`], unless the module already has the same thing.
    pub fn intern(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.interned.get(&Inst::new(op, operands)).copied().unwrap_or_else(|| self.declare(op, operands))
    }

    pub fn float_type(&mut self) -> u32 {
        self.intern(Op::TypeFloat, &[32])
    }

    /// `float` for a length of 1.
    pub fn vector_type(&mut self, length: u32) -> u32 {
        let float = self.float_type();
        if length == 1 { float } else { self.intern(Op::TypeVector, &[float, length]) }
    }

    pub fn int_type(&mut self) -> u32 {
        self.intern(Op::TypeInt, &[32, 1])
    }

    pub fn pointer_type(&mut self, class: StorageClass, ty: u32) -> u32 {
        self.intern(Op::TypePointer, &[class as u32, ty])
    }

    pub fn int(&mut self, value: u32) -> u32 {
        let ty = self.int_type();
        self.intern(Op::Constant, &[ty, value])
    }

    /// Appends an instruction with a result to `code`.
    pub fn emit(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.fresh_id();
        self.code.push(Inst::new(op, &[&[ty, id], operands].concat()));
        id
    }

    /// Every id that a function refers to.
    pub fn ids_in_code(&self) -> HashSet<u32> {
        self.code.iter().flat_map(|inst| inst.view().shape().ids).copied().collect()
    }

    /// Passes each instruction of `code` to `step`, which appends what takes its place.
    pub fn rewrite(
        &mut self,
        mut step: impl FnMut(&mut Self, Inst) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        std::mem::take(&mut self.code).into_iter().try_for_each(|inst| step(self, inst))
    }

    /// `Nop` for an id that is not declared outside functions.
    pub fn declaration(&self, id: u32) -> Inst {
        self.positions.get(&id).map_or(Inst::new(Op::Nop, &[]), |&at| self.declarations[at].clone())
    }

    /// Changes a declaration where it stands.
    pub fn redeclare(&mut self, id: u32, inst: Inst) {
        if let Some(&at) = self.positions.get(&id) {
            self.declarations[at] = inst;
        }
    }

    /// Gives a variable another storage class or type.
    pub fn retype(&mut self, variable: u32, class: StorageClass, ty: u32) {
        let pointer = self.pointer_type(class, ty);
        self.redeclare(variable, Inst::new(Op::Nop, &[]));
        self.push_declaration(Inst::new(Op::Variable, &[pointer, variable, class as u32]));
    }

    pub fn constant(&self, id: u32) -> Option<u32> {
        Some(self.declaration(id)).filter(|inst| inst.op == Op::Constant).map(|inst| inst.get(2))
    }

    pub fn globals(&self, classes: &[StorageClass]) -> Vec<Global> {
        let global = |inst: &Inst| {
            let class = StorageClass::from_u32(inst.get(2)).filter(|class| classes.contains(class))?;
            Some(Global { id: inst.get(1), class, ty: self.declaration(inst.get(0)).get(2) })
        };
        self.declarations.iter().filter(|inst| inst.op == Op::Variable).filter_map(global).collect()
    }

    /// The variables that are descriptors or push constants.
    pub fn resources(&self) -> Vec<Global> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
        self.globals(&[UniformConstant, Uniform, StorageBuffer, PushConstant])
    }

    /// The type inside all arrays.
    pub fn element(&self, mut ty: u32) -> u32 {
        while let Inst { op: Op::TypeArray | Op::TypeRuntimeArray, words } = self.declaration(ty) {
            ty = words.get(1).copied().unwrap_or(0);
        }
        ty
    }

    pub fn add_variable(&mut self, class: StorageClass, ty: u32, name: &str) -> u32 {
        let pointer = self.pointer_type(class, ty);
        let id = self.declare(Op::Variable, &[pointer, class as u32]);
        self.rename(id, None, name);
        // From SPIR-V 1.4 on, an entry point lists every global that it uses.
        if self.header[1] >= spirv::version_word(crate::SpirvVersion { minor: 4 }) {
            self.interface.push(id);
        }
        id
    }

    pub fn remove_variable(&mut self, id: u32) {
        self.redeclare(id, Inst::new(Op::Nop, &[]));
        self.interface.retain(|&listed| listed != id);
        self.forget(id);
    }

    /// Drops the decorations of a value that a pass has deleted.
    pub fn forget(&mut self, id: u32) {
        self.names.remove(&(id, None));
        self.decorations.remove(&id);
    }

    pub fn name(&self, id: u32, member: Option<u32>) -> &str {
        self.names.get(&(id, member)).map_or("", String::as_str)
    }

    pub fn rename(&mut self, id: u32, member: Option<u32>, name: &str) {
        self.names.insert((id, member), name.into());
    }

    /// Moves the names and decorations of a struct's members to their new, no lower, indices.
    pub fn renumber_members(&mut self, ty: u32, moved: &[u32]) {
        for (old, &new) in moved.iter().enumerate().rev() {
            if let Some(name) = self.names.remove(&(ty, Some(old as u32))) {
                self.names.insert((ty, Some(new)), name);
            }
        }
        let of_members = self.decorations.entry(ty).or_default().iter_mut();
        for member in of_members.filter(|inst| inst.op == Op::MemberDecorate).filter_map(|inst| inst.words.get_mut(1)) {
            *member = moved.get(*member as usize).copied().unwrap_or(*member);
        }
    }

    /// The names of all ids and members, each with whether it is a member's.
    pub fn names_mut(&mut self) -> impl Iterator<Item = (&mut String, bool)> {
        self.names.iter_mut().map(|((_, member), name)| (name, member.is_some()))
    }

    /// Every name, with the id that has it.
    pub fn names(&self) -> impl Iterator<Item = (u32, &str)> {
        self.names.iter().filter(|((_, member), _)| member.is_none()).map(|((id, _), name)| (*id, name.as_str()))
    }

    fn prefix(id: u32, member: Option<u32>, decoration: Decoration) -> Inst {
        match member {
            None => Inst::new(Op::Decorate, &[id, decoration as u32]),
            Some(member) => Inst::new(Op::MemberDecorate, &[id, member, decoration as u32]),
        }
    }

    /// Its first operand, or 0.
    pub fn decoration(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        let prefix = Self::prefix(id, member, decoration);
        let mut all = self.decorations.get(&id)?.iter();
        all.find(|inst| inst.op == prefix.op && inst.words.starts_with(&prefix.words))
            .map(|inst| inst.get(prefix.words.len()))
    }

    /// Whether any id has a decoration.
    pub fn uses(&self, decoration: Decoration) -> bool {
        self.decorations.keys().any(|&id| self.decoration(id, None, decoration).is_some())
    }

    /// Sets a decoration, or with `None` removes it.
    pub fn decorate(&mut self, id: u32, member: Option<u32>, decoration: Decoration, operands: Option<&[u32]>) {
        let prefix = Self::prefix(id, member, decoration);
        let all = self.decorations.entry(id).or_default();
        all.retain(|inst| inst.op != prefix.op || !inst.words.starts_with(&prefix.words));
        all.extend(operands.map(|operands| Inst::new(prefix.op, &[&prefix.words, operands].concat())));
    }

    /// `None` for push constants.
    pub fn descriptor(&self, global: Global) -> Option<Descriptor> {
        let number = |decoration| self.decoration(global.id, None, decoration).unwrap_or(0);
        let (set, binding) = (Set(number(Decoration::DescriptorSet)), Binding(number(Decoration::Binding)));
        (global.class != StorageClass::PushConstant).then_some(Descriptor { set, binding })
    }

    pub fn bind(&mut self, variable: u32, set: u32, binding: u32) {
        self.decorate(variable, None, Decoration::DescriptorSet, Some(&[set]));
        self.decorate(variable, None, Decoration::Binding, Some(&[binding]));
    }

    /// The variable that is a built-in, or holds it as a member.
    pub fn built_in(&self, class: StorageClass, built_in: BuiltIn) -> Option<(Global, Option<u32>)> {
        let is = |id, member| self.decoration(id, member, Decoration::BuiltIn) == Some(built_in as u32);
        self.globals(&[class]).into_iter().filter(|global| self.interface.contains(&global.id)).find_map(|global| {
            let members = 0..self.declaration(global.ty).words.len() as u32;
            let member = || members.map(Some).find(|&member| is(global.ty, member));
            is(global.id, None).then_some(None).or_else(member).map(|member| (global, member))
        })
    }

    /// The inputs or outputs that have locations, each with its first location and component.
    pub fn located(&self, class: StorageClass) -> Vec<(Global, (u32, u32))> {
        let place = |global: Global| {
            let own = |decoration| self.decoration(global.id, None, decoration);
            let first_member = || self.decoration(self.element(global.ty), Some(0), Decoration::Location);
            Some((global, (own(Decoration::Location).or_else(first_member)?, own(Decoration::Component).unwrap_or(0))))
        };
        self.globals(&[class])
            .into_iter()
            .filter(|global| self.interface.contains(&global.id))
            .filter_map(place)
            .collect()
    }
}
