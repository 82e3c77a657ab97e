//! Replaces uniform blocks by bgfx's uniforms: widened to rows of four floats, and gathered.
//!
//! Each load from a block becomes loads of rows, narrowed and converted back to the type that
//! the code expects. Nothing is copied ahead of its use.

use std::collections::{BTreeMap, HashMap};

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::Diagnostic;
use crate::reflection::Scalar;
use crate::target::editor::{Editor, Global, Inst};
use crate::target::{Target, UniformKind, UniformSlot};

/// Where the uniforms go.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::target) enum Gathering {
    /// Into one block, at the offsets that all stages share.
    Block { binding: u32 },
    /// Into one block with no gaps, for Metal, whose reflection would list the padding.
    Packed { binding: u32 },
    /// Each into a variable of its own, as OpenGL has them.
    Loose,
}

/// Returns the uniforms that the stage reads, each with its offset in bytes.
pub(in crate::target) fn gather_uniforms<'a>(
    editor: &mut Editor,
    uniforms: &'a [UniformSlot],
    gathering: Gathering,
) -> Result<Vec<(&'a UniformSlot, u32)>, Diagnostic> {
    let mut first_of = HashMap::new();
    for (at, uniform) in uniforms.iter().enumerate() {
        first_of.entry(uniform.descriptor).or_insert(at);
    }
    let blocks: HashMap<u32, (Global, usize)> =
        (editor.globals(&[StorageClass::Uniform, StorageClass::PushConstant]).into_iter())
            .filter_map(|global| Some((global.id, (global, *first_of.get(&editor.descriptor(global))?))))
            .collect();
    let paths = paths(editor, &blocks)?;
    let mut read: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
    for load in editor.code.iter().filter(|inst| inst.op == Op::Load) {
        if let Some((block, steps)) = paths.get(&load.get(2)) {
            let member = steps.first().and_then(|&step| editor.constant(step)).ok_or_else(whole_block)?;
            read.insert(blocks[block].1 + member as usize, Vec::new());
        }
    }
    if read.keys().any(|&at| at >= uniforms.len()) {
        return Err(whole_block());
    }
    let takes_room = |at| read.contains_key(&at) || !matches!(gathering, Gathering::Packed { .. });
    let offsets: Vec<u32> = (uniforms.iter().enumerate())
        .map(|(at, uniform)| if takes_room(at) { uniform.bytes() } else { 0 })
        .scan(0, |next, size| Some(std::mem::replace(next, *next + size)))
        .collect();
    declare(editor, uniforms, &offsets, gathering, &mut read);
    editor.rewrite(|editor, inst| {
        match paths.get(&inst.get(2)) {
            Some(_) if inst.is_access_chain() => editor.forget(inst.get(1)),
            Some((block, steps)) if inst.op == Op::Load => {
                let (global, first) = blocks[block];
                let member = editor.constant(steps[0]).unwrap_or(0) as usize;
                let ty = editor.declaration(global.ty).get(1 + member);
                let class =
                    if gathering == Gathering::Loose { StorageClass::UniformConstant } else { StorageClass::Uniform };
                let mut loader =
                    Loader { editor, uniform: &uniforms[first + member], root: &read[&(first + member)], class };
                let value = loader.load(ty, Row { fixed: 0, variable: None }, &steps[1..]);
                editor.code.push(Inst::new(Op::CopyObject, &[inst.get(0), inst.get(1), value]));
            }
            _ => editor.code.push(inst),
        }
        Ok(())
    })?;
    blocks.keys().for_each(|&id| editor.remove_variable(id));
    Ok(read.keys().map(|&at| (&uniforms[at], offsets[at])).collect())
}

fn whole_block() -> Diagnostic {
    Target::Bgfx.cannot_express("a uniform block that is used as a whole")
}

/// For each pointer into a block, the block's variable and the steps from it.
fn paths(editor: &Editor, blocks: &HashMap<u32, (Global, usize)>) -> Result<HashMap<u32, (u32, Vec<u32>)>, Diagnostic> {
    let mut paths: HashMap<_, _> = blocks.keys().map(|&id| (id, (id, Vec::new()))).collect();
    for inst in &editor.code {
        match paths.get(&inst.get(2)) {
            Some((block, steps)) if inst.is_access_chain() => {
                let path = (*block, [steps, &inst.words[3..]].concat());
                paths.insert(inst.get(1), path);
            }
            _ if inst.op != Op::Load && inst.view().shape().ids.iter().any(|id| paths.contains_key(id)) => {
                return Err(whole_block());
            }
            _ => {}
        }
    }
    Ok(paths)
}

/// Declares the uniforms in `read`, and gives each the start of an access chain to it.
fn declare(
    editor: &mut Editor,
    uniforms: &[UniformSlot],
    offsets: &[u32],
    gathering: Gathering,
    read: &mut BTreeMap<usize, Vec<u32>>,
) {
    let mut types = Vec::new();
    for uniform in read.keys().map(|&at| &uniforms[at]) {
        let mut ty = element_type(editor, uniform.kind);
        if uniform.count > 1 {
            let length = editor.int(uniform.count);
            ty = editor.declare(Op::TypeArray, &[ty, length]);
            editor.decorate(ty, None, Decoration::ArrayStride, Some(&[16 * uniform.kind.rows()]));
        }
        types.push(ty);
    }
    let (Gathering::Block { binding } | Gathering::Packed { binding }) = gathering else {
        for ((&at, root), ty) in read.iter_mut().zip(types) {
            *root = vec![editor.add_variable(StorageClass::UniformConstant, ty, &uniforms[at].identifier)];
        }
        return;
    };
    if read.is_empty() {
        return;
    }
    let block = editor.declare(Op::TypeStruct, &types);
    editor.rename(block, None, "Frame");
    editor.decorate(block, None, Decoration::Block, Some(&[]));
    // The name by which bgfx's Metal renderer finds the block.
    let variable = editor.add_variable(StorageClass::Uniform, block, "_mtl_u");
    editor.bind(variable, 0, binding);
    for (member, (&at, root)) in (0..).zip(read) {
        editor.rename(block, Some(member), &uniforms[at].identifier);
        editor.decorate(block, Some(member), Decoration::Offset, Some(&[offsets[at]]));
        if uniforms[at].kind != UniformKind::Vec4 {
            editor.decorate(block, Some(member), Decoration::ColMajor, Some(&[]));
            editor.decorate(block, Some(member), Decoration::MatrixStride, Some(&[16]));
        }
        *root = vec![variable, editor.int(member)];
    }
}

fn element_type(editor: &mut Editor, kind: UniformKind) -> u32 {
    let column = editor.vector_type(if kind == UniformKind::Mat3 { 3 } else { 4 });
    if kind == UniformKind::Vec4 { column } else { editor.intern(Op::TypeMatrix, &[column, kind.rows()]) }
}

/// An element of a uniform: a number, plus a value worked out at run time.
#[derive(Clone, Copy)]
struct Row {
    fixed: u32,
    variable: Option<u32>,
}

struct Loader<'a> {
    editor: &'a mut Editor,
    uniform: &'a UniformSlot,
    root: &'a [u32],
    class: StorageClass,
}

impl Loader<'_> {
    /// The types of the parts of an array, a struct, or a matrix that is stored as rows.
    fn parts(&self, ty: &Inst) -> Option<Vec<u32>> {
        match ty.op {
            Op::TypeStruct => Some(ty.words[1..].to_vec()),
            Op::TypeArray => Some(vec![ty.get(1); self.editor.declaration(ty.get(2)).get(2).min(255) as usize]),
            Op::TypeMatrix if self.uniform.kind == UniformKind::Vec4 => Some(vec![ty.get(1); ty.get(2) as usize]),
            _ => None,
        }
    }

    /// The elements that a type takes.
    fn size(&self, ty: u32) -> u32 {
        self.parts(&self.editor.declaration(ty)).map_or(1, |parts| parts.iter().map(|&part| self.size(part)).sum())
    }

    /// Loads the part that `steps` name of a value of type `ty` that starts at `row`.
    fn load(&mut self, ty: u32, mut row: Row, steps: &[u32]) -> u32 {
        let Some(parts) = self.parts(&self.editor.declaration(ty)) else { return self.load_element(ty, row, steps) };
        let Some((&step, steps)) = steps.split_first() else {
            let mut values = Vec::new();
            for part in parts {
                values.push(self.load(part, row, &[]));
                row.fixed += self.size(part);
            }
            return self.editor.emit(Op::CompositeConstruct, ty, &values);
        };
        let at = self.editor.constant(step).map(|at| at as usize).filter(|&at| at < parts.len());
        let part = parts.get(at.unwrap_or(0)).copied().unwrap_or(0);
        match at {
            Some(at) => row.fixed += parts[..at].iter().map(|&before| self.size(before)).sum::<u32>(),
            None => {
                let int = self.editor.int_type();
                let size = self.editor.int(self.size(part));
                let scaled = self.editor.emit(Op::IMul, int, &[step, size]);
                row.variable =
                    Some(row.variable.map_or(scaled, |outer| self.editor.emit(Op::IAdd, int, &[outer, scaled])));
            }
        }
        self.load(part, row, steps)
    }

    fn load_element(&mut self, ty: u32, row: Row, steps: &[u32]) -> u32 {
        let mut chain = self.root.to_vec();
        if self.uniform.count > 1 {
            let int = self.editor.int_type();
            let fixed = self.editor.int(row.fixed);
            chain.push(match row.variable {
                Some(variable) if row.fixed == 0 => variable,
                Some(variable) => self.editor.emit(Op::IAdd, int, &[variable, fixed]),
                None => fixed,
            });
        }
        let editor = &mut *self.editor;
        let mut fetch = |editor: &mut Editor, ty: u32, steps: &[u32]| {
            chain.extend(steps);
            let pointer_type = editor.pointer_type(self.class, ty);
            let pointer = if chain.len() == 1 { chain[0] } else { editor.emit(Op::AccessChain, pointer_type, &chain) };
            editor.emit(Op::Load, ty, &[pointer])
        };
        let declared = editor.declaration(ty);
        if declared.op == Op::TypeMatrix {
            let ty = steps.iter().fold(ty, |ty, _| editor.declaration(ty).get(1));
            return fetch(editor, ty, steps);
        }
        let (scalar, length) = if declared.op == Op::TypeVector { (declared.get(1), declared.get(2)) } else { (ty, 1) };
        let (ty, floats) = if length == 1 || !steps.is_empty() {
            let float = editor.float_type();
            let component = steps.first().copied().unwrap_or_else(|| editor.int(0));
            (scalar, fetch(editor, float, &[component]))
        } else {
            let vec4 = editor.vector_type(4);
            let narrow = editor.vector_type(length);
            let wide = fetch(editor, vec4, &[]);
            let shuffle: Vec<u32> = [wide, wide].into_iter().chain(0..length).collect();
            (ty, if length == 4 { wide } else { editor.emit(Op::VectorShuffle, narrow, &shuffle) })
        };
        match editor.declaration(scalar) {
            _ if self.uniform.rows.get(row.fixed as usize) == Some(&Scalar::Bool) => as_boolean(editor, ty, floats),
            int if int.op == Op::TypeInt && int.get(2) == 0 => editor.emit(Op::ConvertFToU, ty, &[floats]),
            int if int.op == Op::TypeInt => editor.emit(Op::ConvertFToS, ty, &[floats]),
            _ => floats,
        }
    }
}

/// 1 where a float is not zero, and 0 where it is; `ty` is an integer scalar or vector.
fn as_boolean(editor: &mut Editor, ty: u32, floats: u32) -> u32 {
    let declared = editor.declaration(ty);
    let mut flags = editor.intern(Op::TypeBool, &[]);
    let (scalar, length) = if declared.op == Op::TypeVector { (declared.get(1), declared.get(2)) } else { (ty, 1) };
    let mut one = editor.intern(Op::Constant, &[scalar, 1]);
    if length > 1 {
        flags = editor.intern(Op::TypeVector, &[flags, length]);
        one = editor.emit(Op::CompositeConstruct, ty, &vec![one; length as usize]);
    }
    let float_type = editor.vector_type(length);
    let [no_floats, zero] = [float_type, ty].map(|ty| editor.intern(Op::ConstantNull, &[ty]));
    let is_set = editor.emit(Op::FUnordNotEqual, flags, &[floats, no_floats]);
    editor.emit(Op::Select, ty, &[is_set, one, zero])
}
