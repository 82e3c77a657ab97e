//! Another compiler's module, in which names and the numbers in decorations may be changed.
//!
//! Every other word stays where it was, debug information and unknown instructions included.

use std::collections::HashMap;

use rspirv::spirv::{Decoration, Op, SourceLanguage, StorageClass};

use crate::Diagnostic;
use crate::spirv::{self, string_words};

/// A variable outside all functions.
pub(super) struct Variable {
    pub id: u32,
    pub class: StorageClass,
    /// The type that it points to, inside any arrays.
    pub element: u32,
    pub name: String,
}

pub(super) struct Draft {
    header: Vec<u32>,
    /// Each opcode and its operands.
    instructions: Vec<(u16, Vec<u32>)>,
}

fn string_at(operands: &[u32], at: usize) -> String {
    spirv::Instruction { offset: 0, opcode: 0, operands }.string(at).0
}

impl Draft {
    pub fn new(words: &[u32]) -> Result<Self, Diagnostic> {
        let parsed = spirv::instructions(words)?;
        let header = words[..parsed.first().map_or(words.len(), |first| first.offset)].to_vec();
        Ok(Self { header, instructions: parsed.iter().map(|each| (each.opcode, each.operands.to_vec())).collect() })
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = self.header.clone();
        for (opcode, operands) in &self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | u32::from(*opcode));
            words.extend(operands);
        }
        words
    }

    /// The operands of each such instruction that has at least `least` of them.
    fn all(&self, op: Op, least: usize) -> impl Iterator<Item = &[u32]> {
        let found =
            self.instructions.iter().filter(move |(opcode, operands)| *opcode == op as u16 && operands.len() >= least);
        found.map(|(_, operands)| &operands[..])
    }

    fn all_mut(&mut self, op: Op, least: usize) -> impl Iterator<Item = &mut Vec<u32>> {
        let found = self
            .instructions
            .iter_mut()
            .filter(move |(opcode, operands)| *opcode == op as u16 && operands.len() >= least);
        found.map(|(_, operands)| operands)
    }

    pub fn names(&self) -> HashMap<u32, String> {
        self.all(Op::Name, 1).map(|operands| (operands[0], string_at(operands, 1))).collect()
    }

    pub fn variables(&self) -> Vec<Variable> {
        let names = self.names();
        let pointees: HashMap<u32, u32> = self.all(Op::TypePointer, 3).map(|ty| (ty[0], ty[2])).collect();
        let arrays = self.all(Op::TypeArray, 2).chain(self.all(Op::TypeRuntimeArray, 2));
        let elements: HashMap<u32, u32> = arrays.map(|ty| (ty[0], ty[1])).collect();
        let variable = |operands: &[u32]| {
            let class = StorageClass::from_u32(operands[2]).filter(|&class| class != StorageClass::Function)?;
            let levels = std::iter::successors(pointees.get(&operands[0]), |ty| elements.get(ty));
            let element = *levels.take(elements.len() + 1).last()?;
            let id = operands[1];
            Some(Variable { id, class, element, name: names.get(&id).cloned().unwrap_or_default() })
        };
        self.all(Op::Variable, 3).filter_map(variable).collect()
    }

    /// The types of a struct's members.
    pub fn members(&self, ty: u32) -> Option<&[u32]> {
        self.all(Op::TypeStruct, 1).find(|operands| operands[0] == ty).map(|operands| &operands[1..])
    }

    pub fn member_name(&self, ty: u32, member: u32) -> Option<String> {
        self.all(Op::MemberName, 2)
            .find(|operands| operands[..2] == [ty, member])
            .map(|operands| string_at(operands, 2))
    }

    /// Names an id, or with two words a member of it. An empty name removes the one that it has.
    pub fn rename(&mut self, target: &[u32], name: &str) {
        let op = if target.len() == 1 { Op::Name } else { Op::MemberName } as u16;
        let is_name = |opcode: u16| opcode == Op::Name as u16 || opcode == Op::MemberName as u16;
        let Some(names_start) = self.instructions.iter().position(|(opcode, _)| is_name(*opcode)) else { return };
        self.instructions.retain(|(opcode, operands)| *opcode != op || !operands.starts_with(target));
        if !name.is_empty() {
            self.instructions.insert(names_start, (op, [target, &string_words(name)].concat()));
        }
    }

    pub fn number(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.all(Op::Decorate, 3).find(|operands| operands[..2] == [id, decoration as u32]).map(|operands| operands[2])
    }

    /// Changes the number in a decoration that is there.
    pub fn renumber(&mut self, id: u32, decoration: Decoration, number: u32) {
        for operands in self.all_mut(Op::Decorate, 3).filter(|operands| operands[..2] == [id, decoration as u32]) {
            operands[2] = number;
        }
    }

    /// Drops a variable that no code uses.
    pub fn remove(&mut self, id: u32) {
        for entry_point in self.all_mut(Op::EntryPoint, 3) {
            let interface = entry_point.split_off((3 + string_at(entry_point, 2).len() / 4).min(entry_point.len()));
            entry_point.extend(interface.into_iter().filter(|&listed| listed != id));
        }
        self.instructions.retain(|(opcode, operands)| match Op::from_u32((*opcode).into()) {
            Some(Op::Name | Op::Decorate) => operands.first() != Some(&id),
            Some(Op::Variable) => operands.get(1) != Some(&id),
            _ => true,
        });
    }

    /// Older validators refuse a module for the numbers of newer source languages.
    pub fn forget_unknown_language(&mut self) {
        for source in self.all_mut(Op::Source, 1).filter(|source| source[0] > SourceLanguage::HLSL as u32) {
            source[0] = SourceLanguage::Unknown as u32;
        }
    }

    /// slangc gives a work group size to any function that has `[numthreads]`, and only an entry point may have one.
    pub fn drop_stray_modes(&mut self) {
        let entries: Vec<u32> = self.all(Op::EntryPoint, 2).map(|operands| operands[1]).collect();
        self.instructions.retain(|(opcode, operands)| {
            let is_mode = matches!(Op::from_u32((*opcode).into()), Some(Op::ExecutionMode | Op::ExecutionModeId));
            !is_mode || operands.first().is_some_and(|function| entries.contains(function))
        });
    }

    pub fn replace_strings(&mut self, replacement: impl Fn(&str) -> Option<String>) {
        for operands in self.all_mut(Op::String, 1) {
            if let Some(text) = replacement(&string_at(operands, 1)) {
                operands.splice(1.., string_words(&text));
            }
        }
    }
}
