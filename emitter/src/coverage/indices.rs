//! Puts a test before each index into a resource that only a run can show to be in range.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::recorder::Recorder;
use crate::reflection::{Binding, Set};
use crate::spirv::{Editor, Inst};

/// The elements that are bound, of each array of descriptors.
pub type BoundElements = BTreeMap<(Set, Binding), Vec<Range<u32>>>;

/// A place where the code picks an element of a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Index {
    /// The user's file and line, if the code has lines.
    pub line: Option<(PathBuf, u32)>,
    /// The array's name, or else its set and binding.
    pub array: String,
    /// Whether the array is one of descriptors, and not a member of a block.
    pub is_of_descriptors: bool,
}

/// What a pointer into a resource leads to.
#[derive(Clone)]
struct Pointer {
    variable: u32,
    class: StorageClass,
    /// The ids of the indices from the variable on.
    indices: Vec<u32>,
    ty: u32,
    /// The struct that was last entered, and which member of it.
    member: Option<(u32, u32)>,
}

struct Walk<'a> {
    editor: &'a mut Editor,
    recorder: &'a mut Recorder,
    bound: &'a BoundElements,
    types: HashMap<u32, u32>,
    files: HashMap<u32, PathBuf>,
    pointers: HashMap<u32, Pointer>,
    line: Option<(PathBuf, u32)>,
    sites: Vec<(Index, u32)>,
}

/// Gives each index with the bit that shows that it left its range.
pub(super) fn guard(editor: &mut Editor, recorder: &mut Recorder, bound: &BoundElements) -> Vec<(Index, u32)> {
    let code = std::mem::take(&mut editor.code);
    let pointers = editor.declarations.iter().filter_map(|inst| Some((inst.get(1), resource(editor, inst)?))).collect();
    let types = editor.types_with(&code);
    let files = editor.files();
    let mut walk = Walk { editor, recorder, bound, types, files, pointers, line: None, sites: Vec::new() };
    for mut inst in code {
        match inst.op {
            Op::Line => walk.line = walk.files.get(&inst.get(0)).map(|file| (file.clone(), inst.get(1))),
            Op::AccessChain | Op::InBoundsAccessChain => walk.follow(&mut inst),
            _ => {}
        }
        walk.recorder.keep(walk.editor, inst);
    }
    walk.sites
}

/// The pointer that a declaration is, if it is the variable of a descriptor or of push constants.
fn resource(editor: &Editor, inst: &Inst) -> Option<Pointer> {
    use StorageClass::{PushConstant, StorageBuffer, Uniform, UniformConstant};
    let class = StorageClass::from_u32(inst.get(2)).filter(|_| inst.op == Op::Variable)?;
    let ty = editor.declaration(inst.get(0)).get(2);
    matches!(class, Uniform | UniformConstant | StorageBuffer | PushConstant).then(|| Pointer {
        variable: inst.get(1),
        class,
        indices: Vec::new(),
        ty,
        member: None,
    })
}

impl Walk<'_> {
    /// Guards each index of an access chain, and notes where it leads.
    fn follow(&mut self, chain: &mut Inst) {
        let Some(mut pointer) = self.pointers.get(&chain.get(2)).cloned() else { return };
        let result = chain.get(1);
        for index in chain.words.iter_mut().skip(3) {
            let outer = self.editor.declaration(pointer.ty);
            if outer.op == Op::TypeStruct {
                let member = self.editor.declaration(*index).get(2);
                pointer.member = Some((pointer.ty, member));
                pointer.ty = outer.get(member as usize + 1);
            } else {
                *index = self.guarded(&pointer, &outer, *index, result).unwrap_or(*index);
                pointer.ty = outer.get(1);
            }
            pointer.indices.push(*index);
        }
        self.pointers.insert(result, pointer);
    }

    /// Appends the test of an index into `array`, and gives the index to use instead. `None` if it needs no test.
    fn guarded(&mut self, pointer: &Pointer, array: &Inst, index: u32, chain: u32) -> Option<u32> {
        let ty = *self.types.get(&index).filter(|ty| self.editor.declaration(**ty).get(1) == 32)?;
        let is_constant = self.editor.declaration(index).op == Op::Constant;
        let is_of_descriptors = pointer.indices.is_empty();
        let boolean = self.editor.intern(Op::TypeBool, &[]);
        let (is_within, first) = match array.op {
            Op::TypeRuntimeArray if !is_of_descriptors => {
                let length = self.length(pointer, chain)?;
                (self.editor.emit(Op::ULessThan, boolean, &[index, length]), 0)
            }
            _ if is_constant => return None,
            Op::TypeArray | Op::TypeRuntimeArray if is_of_descriptors => {
                let ranges = self.bound.get(&self.slot(pointer.variable)?)?;
                (self.is_in_any(ranges, index, ty)?, ranges.first()?.start)
            }
            Op::TypeArray => (self.editor.emit(Op::ULessThan, boolean, &[index, array.get(2)]), 0),
            _ => return None,
        };
        let is_outside = self.editor.emit(Op::LogicalNot, boolean, &[is_within]);
        let bit = self.recorder.mark(self.editor, Some(is_outside));
        self.sites.push((Index { line: self.line.clone(), array: self.name(pointer), is_of_descriptors }, bit));
        let first = self.editor.intern(Op::Constant, &[ty, first]);
        let safe = self.editor.emit(Op::Select, ty, &[is_within, index, first]);
        self.copy_non_uniform(index, safe);
        Some(safe)
    }

    fn is_in_any(&mut self, ranges: &[Range<u32>], index: u32, ty: u32) -> Option<u32> {
        let editor = &mut *self.editor;
        let boolean = editor.intern(Op::TypeBool, &[]);
        let mut any = None;
        for range in ranges {
            let [start, count] = [range.start, range.len() as u32].map(|it| editor.intern(Op::Constant, &[ty, it]));
            let offset = editor.emit(Op::ISub, ty, &[index, start]);
            let is_here = editor.emit(Op::ULessThan, boolean, &[offset, count]);
            any = Some(any.map_or(is_here, |earlier| editor.emit(Op::LogicalOr, boolean, &[earlier, is_here])));
        }
        any
    }

    /// Appends the length of the array that ends a block, to which `pointer` leads.
    fn length(&mut self, pointer: &Pointer, chain: u32) -> Option<u32> {
        let (block_type, member) = pointer.member?;
        let mut block = pointer.variable;
        if let [descriptor, _] = pointer.indices[..] {
            let ty = self.editor.pointer_type(pointer.class, block_type);
            block = self.editor.emit(Op::AccessChain, ty, &[block, descriptor]);
            self.copy_non_uniform(chain, block);
        }
        let uint = self.editor.intern(Op::TypeInt, &[32, 0]);
        Some(self.editor.emit(Op::ArrayLength, uint, &[block, member]))
    }

    fn decoration(&self, id: u32, kind: Decoration) -> Option<u32> {
        let mut own = self.editor.decorations.get(&id)?.iter();
        own.find(|inst| inst.op == Op::Decorate && inst.get(1) == kind as u32).map(|inst| inst.get(2))
    }

    fn copy_non_uniform(&mut self, from: u32, to: u32) {
        if self.decoration(from, Decoration::NonUniform).is_some() {
            self.editor.add_decoration(to, None, Decoration::NonUniform, &[]);
        }
    }

    fn slot(&self, variable: u32) -> Option<(Set, Binding)> {
        let set = self.decoration(variable, Decoration::DescriptorSet).unwrap_or(0);
        Some((Set(set), Binding(self.decoration(variable, Decoration::Binding)?)))
    }

    fn name(&self, pointer: &Pointer) -> String {
        let member = pointer.member.map(|(ty, member)| (ty, Some(member)));
        let names = member.into_iter().chain([(pointer.variable, None)]).filter_map(|key| self.editor.names.get(&key));
        // A structured buffer's elements are `@data`.
        match (names.into_iter().find(|name| !name.is_empty() && !name.starts_with('@')), self.slot(pointer.variable)) {
            (Some(name), _) => name.clone(),
            (None, Some((set, binding))) => format!("{set}:{binding}"),
            (None, None) => "push_constants".into(),
        }
    }
}
