//! Loads a module into an [`Editor`], and finds and changes what the passes of targets work on.
//!
//! It takes modules that [`spirv::read`] has accepted. Passes look operands up with
//! [`Inst::get`], so that a module that is invalid in other ways stays an error further on.

use std::collections::HashSet;

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::Descriptor;
use crate::reflection::{Binding, Set, Stage};
use crate::spirv;
pub(super) use crate::spirv::{Editor, Inst};
use crate::{Diagnostic, Module};

impl Inst {
    pub(in crate::target) fn is_access_chain(&self) -> bool {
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

impl Editor {
    pub(in crate::target) fn new(module: &Module) -> Result<Self, Diagnostic> {
        Self::from_words(&module.spirv, module.stage, &module.entry_point)
    }

    pub(in crate::target) fn from_words(words: &[u32], stage: Stage, entry_point: &str) -> Result<Self, Diagnostic> {
        spirv::read(words, stage, entry_point)?;
        spirv::check_structure(words)?;
        Self::load(&spirv::without_source_text(words)?, stage, entry_point)
    }

    pub(in crate::target) fn float_type(&mut self) -> u32 {
        self.intern(Op::TypeFloat, &[32])
    }

    /// `float` for a length of 1.
    pub(in crate::target) fn vector_type(&mut self, length: u32) -> u32 {
        let float = self.float_type();
        if length == 1 { float } else { self.intern(Op::TypeVector, &[float, length]) }
    }

    pub(in crate::target) fn int_type(&mut self) -> u32 {
        self.intern(Op::TypeInt, &[32, 1])
    }

    pub(in crate::target) fn int(&mut self, value: u32) -> u32 {
        let ty = self.int_type();
        self.intern(Op::Constant, &[ty, value])
    }

    /// Every id that a function refers to.
    pub(in crate::target) fn ids_in_code(&self) -> HashSet<u32> {
        self.code.iter().flat_map(|inst| inst.view().shape().ids).copied().collect()
    }

    /// Passes each instruction of `code` to `step`, which appends what takes its place.
    pub(in crate::target) fn rewrite(
        &mut self,
        mut step: impl FnMut(&mut Self, Inst) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        std::mem::take(&mut self.code).into_iter().try_for_each(|inst| step(self, inst))
    }

    /// Gives a variable another storage class or type.
    pub(in crate::target) fn retype(&mut self, variable: u32, class: StorageClass, ty: u32) {
        let pointer = self.pointer_type(class, ty);
        self.redeclare(variable, Inst::new(Op::Nop, &[]));
        self.push_declaration(Inst::new(Op::Variable, &[pointer, variable, class as u32]));
    }

    pub(in crate::target) fn constant(&self, id: u32) -> Option<u32> {
        Some(self.declaration(id)).filter(|inst| inst.op == Op::Constant).map(|inst| inst.get(2))
    }

    pub(in crate::target) fn globals(&self, classes: &[StorageClass]) -> Vec<Global> {
        let global = |inst: &Inst| {
            let class = StorageClass::from_u32(inst.get(2)).filter(|class| classes.contains(class))?;
            Some(Global { id: inst.get(1), class, ty: self.declaration(inst.get(0)).get(2) })
        };
        self.declarations.iter().filter(|inst| inst.op == Op::Variable).filter_map(global).collect()
    }

    /// The variables that are descriptors or push constants.
    pub(in crate::target) fn resources(&self) -> Vec<Global> {
        use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
        self.globals(&[UniformConstant, Uniform, StorageBuffer, PushConstant])
    }

    /// The type inside all arrays.
    pub(in crate::target) fn element(&self, mut ty: u32) -> u32 {
        while let Inst { op: Op::TypeArray | Op::TypeRuntimeArray, words } = self.declaration(ty) {
            ty = words.get(1).copied().unwrap_or(0);
        }
        ty
    }

    pub(in crate::target) fn remove_variable(&mut self, id: u32) {
        self.redeclare(id, Inst::new(Op::Nop, &[]));
        self.interface.retain(|&listed| listed != id);
        self.forget(id);
    }

    /// Drops the decorations of a value that a pass has deleted.
    pub(in crate::target) fn forget(&mut self, id: u32) {
        self.names.remove(&(id, None));
        self.decorations.remove(&id);
    }

    pub(in crate::target) fn name(&self, id: u32, member: Option<u32>) -> &str {
        self.names.get(&(id, member)).map_or("", String::as_str)
    }

    /// Moves the names and decorations of a struct's members to their new, no lower, indices.
    pub(in crate::target) fn renumber_members(&mut self, ty: u32, moved: &[u32]) {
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
    pub(in crate::target) fn names_mut(&mut self) -> impl Iterator<Item = (&mut String, bool)> {
        self.names.iter_mut().map(|((_, member), name)| (name, member.is_some()))
    }

    /// Every name, with the id that has it.
    pub(in crate::target) fn names(&self) -> impl Iterator<Item = (u32, &str)> {
        self.names.iter().filter(|((_, member), _)| member.is_none()).map(|((id, _), name)| (*id, name.as_str()))
    }

    /// Its first operand, or 0.
    pub(in crate::target) fn decoration(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        let prefix = Inst::decoration(id, member, decoration);
        let mut all = self.decorations.get(&id)?.iter();
        all.find(|inst| inst.op == prefix.op && inst.words.starts_with(&prefix.words))
            .map(|inst| inst.get(prefix.words.len()))
    }

    /// Whether any id has a decoration.
    pub(in crate::target) fn uses(&self, decoration: Decoration) -> bool {
        self.decorations.keys().any(|&id| self.decoration(id, None, decoration).is_some())
    }

    /// Sets a decoration, or with `None` removes it.
    pub(in crate::target) fn decorate(
        &mut self,
        id: u32,
        member: Option<u32>,
        decoration: Decoration,
        operands: Option<&[u32]>,
    ) {
        let prefix = Inst::decoration(id, member, decoration);
        let all = self.decorations.entry(id).or_default();
        all.retain(|inst| inst.op != prefix.op || !inst.words.starts_with(&prefix.words));
        if let Some(operands) = operands {
            self.add_decoration(id, member, decoration, operands);
        }
    }

    /// `None` for push constants.
    pub(in crate::target) fn descriptor(&self, global: Global) -> Option<Descriptor> {
        let number = |decoration| self.decoration(global.id, None, decoration).unwrap_or(0);
        let set = Set(number(Decoration::DescriptorSet));
        let binding = Binding(number(Decoration::Binding));
        (global.class != StorageClass::PushConstant).then_some(Descriptor { set, binding })
    }

    pub(in crate::target) fn bind(&mut self, variable: u32, set: u32, binding: u32) {
        self.decorate(variable, None, Decoration::DescriptorSet, Some(&[set]));
        self.decorate(variable, None, Decoration::Binding, Some(&[binding]));
    }

    /// The variable that is a built-in, or holds it as a member.
    pub(in crate::target) fn built_in(&self, class: StorageClass, built_in: BuiltIn) -> Option<(Global, Option<u32>)> {
        let is = |id, member| self.decoration(id, member, Decoration::BuiltIn) == Some(built_in as u32);
        self.globals(&[class]).into_iter().filter(|global| self.interface.contains(&global.id)).find_map(|global| {
            let members = 0..self.declaration(global.ty).words.len() as u32;
            let member = || members.map(Some).find(|&member| is(global.ty, member));
            is(global.id, None).then_some(None).or_else(member).map(|member| (global, member))
        })
    }

    /// The inputs or outputs that have locations, each with its first location and component.
    pub(in crate::target) fn located(&self, class: StorageClass) -> Vec<(Global, (u32, u32))> {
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
