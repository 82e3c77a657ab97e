//! Finds the passes of a plan, and what each of them is fed.

use std::collections::{BTreeSet, HashMap};

use crate::audit::leaf::Leaf;
use crate::audit::sheet::{Key, Sheet};
use crate::audit::subject::{Entry, Side, Subject};
use crate::emitter::reflection::{Access, ResourceKind, SpecializationConstant, Stage, Variable};
use crate::emitter::source::Span;
use crate::plan::{Bindings, Plan};
use crate::resolve::{Action, Inputs, Resolved};
use crate::scene::FramebufferId;

/// The draws of one program into one framebuffer, or the draws or dispatches of one line.
pub(super) struct Pass<'a> {
    pub name: String,
    pub span: Span,
    framebuffer: Option<FramebufferId>,
    /// What the scene feeds each of its steps. All have one program.
    pub fed: Vec<&'a Inputs<'a>>,
    /// Indices into the plan's ops.
    pub ops: Vec<usize>,
}

impl Pass<'_> {
    /// An index into the scene's programs.
    pub fn program(&self) -> usize {
        self.fed[0].id.0
    }

    /// What the plan feeds each of its ops.
    pub fn calls<'p>(&self, plan: &'p Plan) -> impl Iterator<Item = &'p Bindings> {
        self.ops.iter().filter_map(|&op| plan.ops[op].command.bindings())
    }
}

pub(super) fn passes<'a>(resolved: &'a Resolved, plan: &Plan) -> Vec<Pass<'a>> {
    let mut passes: Vec<Pass> = Vec::new();
    let mut pass_of_step = HashMap::new();
    for op in &resolved.ops {
        let (inputs, framebuffer) = match &op.action {
            Action::Draw(draw) => (&draw.inputs, Some(draw.given.framebuffer)),
            Action::Dispatch(dispatch) => (&dispatch.inputs, None),
            _ => continue,
        };
        let is_own = |pass: &Pass| {
            let has_target = framebuffer.is_some() && pass.framebuffer == framebuffer;
            let is_alike = std::sync::Arc::ptr_eq(&pass.fed[0].program, &inputs.program);
            pass.fed[0].id == inputs.id && is_alike && (has_target || pass.span.range() == op.span.range())
        };
        let index = passes.iter().rposition(is_own).unwrap_or_else(|| {
            let name = framebuffer.map(|id| resolved.scene[id].name.clone()).unwrap_or_default();
            passes.push(Pass { name, span: op.span.clone(), framebuffer, fed: Vec::new(), ops: Vec::new() });
            passes.len() - 1
        });
        passes[index].fed.push(inputs);
        pass_of_step.insert(op.step, index);
    }
    for (index, op) in plan.ops.iter().enumerate() {
        if let Some(&pass) = op.command.bindings().and_then(|bindings| pass_of_step.get(&bindings.step)) {
            passes[pass].ops.push(index);
        }
    }
    passes.retain(|pass| !pass.ops.is_empty());
    passes
}

/// Something that a pass is fed or draws to, as the reflection has it.
#[derive(Clone, Copy)]
pub(super) enum Wire<'a> {
    Member(&'a Entry, &'a Leaf),
    Resource(&'a Entry),
    /// With whether it holds the bits of doubles.
    Attribute(&'a Variable, bool),
    Output(&'a Variable),
    Constant(&'a SpecializationConstant),
}

impl Wire<'_> {
    /// Two wires of one type can trade places.
    pub fn type_name(self) -> String {
        match self {
            Self::Member(entry, leaf) => {
                let pointee = leaf.first.pointee.as_ref().map(|pointee| &pointee.name);
                format!("member {} {pointee:?} {}", leaf.type_name(), entry.resource.count())
            }
            Self::Resource(Entry { resource, leaves, .. }) => {
                let layout: Vec<_> = leaves.iter().map(Leaf::layout).collect();
                format!("{} {:?} {} {layout:?}", resource.kind.noun(), resource.kind.image(), resource.count())
            }
            Self::Attribute(variable, is_split) => {
                format!("attribute {} {} {is_split}", variable.ty, variable.component)
            }
            Self::Output(variable) => format!("output {} {}", variable.ty, variable.component),
            Self::Constant(constant) => format!("constant {:?} {:?}", constant.scalar, constant.stages),
        }
    }

    /// Whether a scene must notice a change of it, as well as a swap.
    pub fn is_input(self) -> bool {
        match self {
            Self::Resource(entry) => {
                !matches!(entry.resource.kind, ResourceKind::UniformBuffer(_) | ResourceKind::Sampler)
            }
            Self::Member(..) | Self::Attribute(..) | Self::Constant(_) => true,
            Self::Output(_) => false,
        }
    }
}

/// Whether a constant sizes an array or a work group. What the scene binds would not fit another value.
fn is_a_size(subject: &Subject, id: u32) -> bool {
    let lengths = subject.claimed.iter().flat_map(|entry| {
        let mut members: Vec<_> = entry.resource.kind.block().into_iter().flat_map(|block| &block.members).collect();
        members.extend(entry.leaves.iter().map(|leaf| &leaf.first));
        members.into_iter().flat_map(|member| &member.specialized_lengths).chain(&entry.resource.specialized_lengths)
    });
    let groups = subject.claim().stages.iter().flat_map(|interface| interface.work_group);
    lengths.flat_map(|length| &length.constant_ids).any(|own| *own == id)
        || groups.flat_map(|group| group.constant_ids).any(|own| own == Some(id))
}

/// Whether the code takes nothing from a block but pointers, which are wires of their own.
fn holds_only_pointers(sheet: &Sheet, index: usize, entry: &Entry) -> bool {
    let mut read =
        entry.leaves.iter().enumerate().filter(|(at, _)| sheet.is_used(Key::Entry(index, Some(*at)))).peekable();
    read.peek().is_some() && read.all(|(_, leaf)| leaf.is_pointer())
}

/// The wires that the SPIR-V uses. Declarations that share their memory count once.
pub(super) fn wires<'a>(subject: &'a Subject, sheet: &Sheet, pass: &Pass) -> Vec<(Key, Wire<'a>)> {
    let claim = subject.claim();
    let mut places = BTreeSet::new();
    let mut ids = BTreeSet::new();
    let mut wire = |key| match key {
        Key::Entry(index, leaf) => {
            let entry = &subject.claimed[index];
            let leaf = leaf.map(|leaf| &entry.leaves[leaf]);
            let wire = match (leaf, &entry.resource.kind) {
                (Some(leaf), ResourceKind::UniformBuffer(_)) => Wire::Member(entry, leaf),
                (Some(leaf), kind) if leaf.is_pointer() && kind.access() == Access::Read => Wire::Member(entry, leaf),
                (None, kind) if kind.access() == Access::Read && holds_only_pointers(sheet, index, entry) => {
                    return None;
                }
                (None, _) if entry.at.is_some() => Wire::Resource(entry),
                _ => return None,
            };
            places.insert((entry.at, leaf.map(Leaf::offset))).then_some(wire)
        }
        Key::Port(Side::In(Stage::Vertex), index) => {
            Some(Wire::Attribute(&claim.attributes()[index], subject.split.contains(&index)))
        }
        Key::Port(Side::Out(Stage::Fragment), index) => {
            Some(&claim.outputs()[index]).filter(|own| own.index == 0).map(Wire::Output)
        }
        Key::Port(..) => None,
        Key::Constant(index) => {
            let constant = &claim.specialization_constants[index];
            let is_set = pass.fed.iter().any(|fed| fed.constants.keys().any(|(_, id)| *id == constant.id));
            (is_set && !is_a_size(subject, constant.id) && ids.insert(constant.id)).then_some(Wire::Constant(constant))
        }
    };
    let used = sheet.rows().filter(|(_, row)| row.used).map(|(key, _)| key);
    used.filter_map(|key| Some((key, wire(key)?))).collect()
}
