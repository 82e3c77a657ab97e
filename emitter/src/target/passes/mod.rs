//! Small passes over a parsed SPIR-V module, each making one change that some target needs.

mod divergence;
mod gather_uniforms;
mod level_zero;
mod pad_structs;
mod split_samplers;

use std::collections::{BTreeMap, HashMap, HashSet};

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

pub(super) use gather_uniforms::{Gathering, gather_uniforms};
pub(super) use level_zero::level_zero_in_divergent_loops;
pub(super) use pad_structs::pad_structs;
pub(super) use split_samplers::split_samplers;

use super::Descriptor;
use super::editor::{Editor, Global, Inst};
use super::names::{Names, identifier};
use crate::Diagnostic;
use crate::reflection::{Member, Reflection, Resource, Stage, StageInterface, Type, Variable};

/// A change to the position that a stage writes.
#[derive(Clone, Copy)]
pub(super) enum Clip {
    NegateY,
    /// From -w..w to 0..w.
    DepthFromZero,
    /// From 0..w to -w..w.
    DepthFromMinusOne,
}

/// SPIRV-Cross declares structs of one name and shape once, even if only one has row-major matrices.
pub(super) fn name_layouts_apart(editor: &mut Editor) {
    let is_laid_out = |&(id, _): &(u32, &str)| {
        editor.decoration(id, Some(0), Decoration::Offset).is_some()
            && editor.decoration(id, None, Decoration::Block).is_none()
    };
    let structs: BTreeMap<u32, String> =
        editor.names().filter(is_laid_out).map(|(id, name)| (id, name.into())).collect();
    let mut seen = HashSet::new();
    for (id, name) in structs.iter().filter(|(_, name)| !seen.insert(*name)) {
        editor.rename(*id, None, &format!("{name}_{id}"));
    }
}

/// Changes the position wherever the stage hands a vertex on.
pub(super) fn convert_clip_space(editor: &mut Editor, change: Clip) -> Result<(), Diagnostic> {
    let Some((position, member)) = editor.built_in(StorageClass::Output, BuiltIn::Position) else { return Ok(()) };
    let (float, vec4) = (editor.float_type(), editor.vector_type(4));
    let pointer_type = editor.pointer_type(StorageClass::Output, vec4);
    let mut function = 0;
    editor.rewrite(|editor, inst| {
        let hands_on = match (inst.op, editor.stage) {
            (Op::EmitVertex | Op::EmitStreamVertex, _) => true,
            (Op::Return, Stage::Vertex | Stage::TessellationEvaluation) => function == editor.entry,
            _ => false,
        };
        if hands_on {
            let steps: Vec<_> = member.map(|member| editor.int(member)).into_iter().collect();
            let pointer = match steps.as_slice() {
                [step] => editor.emit(Op::AccessChain, pointer_type, &[position.id, *step]),
                _ => position.id,
            };
            let old = editor.emit(Op::Load, vec4, &[pointer]);
            let [y, z, w] = [1, 2, 3].map(|at| editor.emit(Op::CompositeExtract, float, &[old, at]));
            let (component, value) = match change {
                Clip::NegateY => (1, editor.emit(Op::FNegate, float, &[y])),
                Clip::DepthFromZero => {
                    let half = editor.intern(Op::Constant, &[float, 0.5f32.to_bits()]);
                    let sum = editor.emit(Op::FAdd, float, &[z, w]);
                    (2, editor.emit(Op::FMul, float, &[sum, half]))
                }
                Clip::DepthFromMinusOne => {
                    let twice = editor.emit(Op::FAdd, float, &[z, z]);
                    (2, editor.emit(Op::FSub, float, &[twice, w]))
                }
            };
            let (scalar_pointer, step) = (editor.pointer_type(StorageClass::Output, float), editor.int(component));
            let target = editor.emit(Op::AccessChain, scalar_pointer, &[pointer, step]);
            editor.code.push(Inst::new(Op::Store, &[target, value]));
        }
        if inst.op == Op::Function {
            function = inst.get(1);
        }
        editor.code.push(inst);
        Ok(())
    })
}

/// Reads the base instance as 0, where the instance index already counts from 0.
pub(super) fn zero_base_instance(editor: &mut Editor) -> Result<(), Diagnostic> {
    let Some((base, None)) = editor.built_in(StorageClass::Input, BuiltIn::BaseInstance) else { return Ok(()) };
    let zero = editor.intern(Op::Constant, &[base.ty, 0]);
    for load in editor.code.iter_mut().filter(|inst| inst.op == Op::Load && inst.get(2) == base.id) {
        *load = Inst::new(Op::CopyObject, &[load.get(0), load.get(1), zero]);
    }
    editor.remove_variable(base.id);
    if [BuiltIn::BaseVertex, BuiltIn::DrawIndex]
        .iter()
        .all(|&other| editor.built_in(StorageClass::Input, other).is_none())
    {
        editor.preamble.retain(|inst| match inst.op {
            Op::Capability => inst.get(0) != Capability::DrawParameters as u32,
            Op::Extension => inst.view().string(0).0 != "SPV_KHR_shader_draw_parameters",
            _ => true,
        });
    }
    Ok(())
}

/// Gives each varying one name on both of its sides, for APIs that link by name.
/// Returns the names that each stage hands to the next.
pub(super) fn name_varyings_alike(stages: &mut [Editor]) -> Vec<Vec<String>> {
    let mut names = Names::default();
    for editor in &*stages {
        let is_varying =
            |class| editor.stage != if class == StorageClass::Input { Stage::Vertex } else { Stage::Fragment };
        let classes = [StorageClass::Input, StorageClass::Output].into_iter().filter(|&class| is_varying(class));
        let varyings: HashSet<u32> =
            classes.flat_map(|class| editor.located(class)).map(|(global, _)| global.id).collect();
        editor.names().filter(|(id, _)| !varyings.contains(id)).for_each(|(_, name)| names.reserve(name));
    }
    // By location and component: the name of a variable, and those of its members.
    let mut incoming: HashMap<(u32, u32), (String, Vec<String>)> = HashMap::new();
    let mut handed_on = Vec::new();
    for editor in stages {
        for (input, place) in editor.located(StorageClass::Input) {
            let Some((name, members)) = incoming.get(&place) else { continue };
            editor.rename(input.id, None, name);
            let ty = editor.element(input.ty);
            (0..member_count(editor, ty)).zip(members).for_each(|(at, name)| editor.rename(ty, Some(at), name));
        }
        incoming.clear();
        let outputs = if editor.stage == Stage::Fragment { Vec::new() } else { editor.located(StorageClass::Output) };
        for (output, place) in outputs {
            let (name, ty) = (names.claim(editor.name(output.id, None)), editor.element(output.ty));
            editor.rename(output.id, None, &name);
            let members = (0..member_count(editor, ty)).map(|at| editor.name(ty, Some(at)).to_owned());
            incoming.insert(place, (name, members.collect()));
        }
        handed_on.push(incoming.values().map(|(name, _)| name.clone()).collect());
    }
    handed_on
}

fn member_count(editor: &Editor, ty: u32) -> u32 {
    let ty = editor.declaration(ty);
    if ty.op == Op::TypeStruct { ty.words.len() as u32 - 1 } else { 0 }
}

/// Gives each block that has no instance name one made from its own name.
pub(super) fn name_instances(editor: &mut Editor) {
    for global in editor.resources() {
        let block = editor.name(editor.element(global.ty), None);
        if editor.name(global.id, None).is_empty() && !block.is_empty() {
            let name = format!("{}Data", identifier(block).trim_start_matches('_'));
            editor.rename(global.id, None, &name);
        }
    }
}

/// Spells the members and structs of each block as the reflection does, since OpenGL links only
/// blocks that are spelt alike, and each stage may have renamed them apart from its own names.
pub(super) fn name_members_alike(editor: &mut Editor, reflection: &Reflection) {
    fn rename(editor: &mut Editor, ty: u32, members: &[Member]) {
        let mut names = Names::default();
        for ((at, member), &inner) in
            (0..member_count(editor, ty)).zip(members).zip(editor.declaration(ty).words.iter().skip(1))
        {
            editor.rename(ty, Some(at), &names.claim(&member.name));
            if let Type::Struct { name, members } = member.ty.innermost() {
                let inner = editor.element(inner);
                editor.rename(inner, None, &format!("{}Layout", identifier(name)));
                rename(editor, inner, members);
            }
        }
    }
    for global in editor.resources() {
        let here = |resource: &&Resource| {
            Some(Descriptor::of(resource)) == editor.descriptor(global) && resource.stages.contains(&editor.stage)
        };
        if let Some(block) = reflection.resources.iter().find(here).and_then(|resource| resource.kind.block()) {
            rename(editor, editor.element(global.ty), &block.members);
        }
    }
}

/// Makes push constants a uniform block, or the reverse.
pub(super) fn move_block(editor: &mut Editor, block: Global, class: StorageClass) -> Result<(), Diagnostic> {
    editor.retype(block.id, class, block.ty);
    let mut pointers = HashSet::from([block.id]);
    editor.rewrite(|editor, mut inst| {
        if inst.is_access_chain() && pointers.contains(&inst.get(2)) {
            pointers.insert(inst.get(1));
            inst.words[0] = editor.pointer_type(class, editor.declaration(inst.get(0)).get(2));
        }
        editor.code.push(inst);
        Ok(())
    })
}

/// Of resources that share a binding, removes those that no code names, since other APIs have no aliases.
pub(super) fn remove_unused_aliases(editor: &mut Editor) {
    let named = editor.ids_in_code();
    for alias in editor.resources().into_iter().filter(|global| !named.contains(&global.id)) {
        let shares = |other: &Global| other.id != alias.id && editor.descriptor(*other) == editor.descriptor(alias);
        if editor.resources().iter().any(shares) {
            editor.remove_variable(alias.id);
        }
    }
}

/// Removes the inputs that the previous stage does not write, since only Vulkan links them.
/// Gives the name of one that cannot go, because the code reads it.
pub(super) fn remove_unwritten_inputs(editor: &mut Editor, previous: &StageInterface) -> Option<String> {
    let named = editor.ids_in_code();
    for (input, (location, _)) in editor.located(StorageClass::Input) {
        let covers =
            |output: &Variable| location.checked_sub(output.location.0).is_some_and(|at| at < output.ty.locations());
        if !previous.outputs.iter().any(covers) {
            if named.contains(&input.id) {
                return Some(format!("`{}` at location {location}", editor.name(input.id, None)));
            }
            editor.remove_variable(input.id);
        }
    }
    None
}
