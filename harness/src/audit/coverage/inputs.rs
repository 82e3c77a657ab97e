//! Finds the passes of a plan, and what each of them is fed.

use std::collections::BTreeSet;

use crate::audit::leaf::Leaf;
use crate::audit::sheet::{Key, Sheet};
use crate::audit::subject::{Entry, Side, Subject};
use crate::emitter::reflection::{ResourceKind, Stage, Variable};
use crate::emitter::source::Span;
use crate::plan::Plan;
use crate::scene::{FramebufferId, ProgramId, Scene, Step};

/// The draws of one program into one framebuffer, or the dispatches of one line.
pub(super) struct Pass {
    pub program: ProgramId,
    pub name: String,
    pub span: Span,
    framebuffer: Option<FramebufferId>,
    /// Indices into the plan's ops.
    pub ops: Vec<usize>,
}

pub(super) fn passes(scene: &Scene, plan: &Plan) -> Vec<Pass> {
    let calls = plan.ops.iter().enumerate().filter_map(|(op, planned)| {
        let step = &scene.steps[planned.command.bindings()?.step];
        match &step.value {
            Step::Draw(draw) => Some((op, draw.program, Some(draw.framebuffer), &step.span)),
            Step::Dispatch(dispatch) => Some((op, dispatch.program, None, &step.span)),
            _ => None,
        }
    });
    let mut passes: Vec<Pass> = Vec::new();
    for (op, program, framebuffer, span) in calls {
        let is_own = |pass: &&mut Pass| {
            (pass.program, pass.framebuffer) == (program, framebuffer)
                && (framebuffer.is_some() || pass.span.range() == span.range())
        };
        match passes.iter_mut().rfind(is_own) {
            Some(pass) => pass.ops.push(op),
            None => {
                let name = framebuffer.map(|id| scene.framebuffers[id.0].name.clone()).unwrap_or_default();
                passes.push(Pass { program, name, span: span.clone(), framebuffer, ops: vec![op] });
            }
        }
    }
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
}

impl Wire<'_> {
    /// Two wires of one type can trade places.
    pub fn type_name(self) -> String {
        match self {
            Self::Member(entry, leaf) => format!("member {} {}", leaf.type_name(), entry.resource.count()),
            Self::Resource(Entry { resource, leaves, .. }) => {
                let layout: Vec<_> = leaves.iter().map(Leaf::layout).collect();
                format!("{} {:?} {} {layout:?}", resource.kind.noun(), resource.kind.image(), resource.count())
            }
            Self::Attribute(variable, is_split) => {
                format!("attribute {} {} {is_split}", variable.ty, variable.component)
            }
            Self::Output(variable) => format!("output {} {}", variable.ty, variable.component),
        }
    }

    /// Whether a scene must notice a change of it, as well as a swap.
    pub fn is_input(self) -> bool {
        match self {
            Self::Resource(entry) => {
                !matches!(entry.resource.kind, ResourceKind::UniformBuffer(_) | ResourceKind::Sampler)
            }
            Self::Member(..) | Self::Attribute(..) => true,
            Self::Output(_) => false,
        }
    }
}

/// The wires that the SPIR-V uses. Declarations that share their memory count once.
pub(super) fn wires<'a>(subject: &'a Subject, sheet: &Sheet) -> Vec<(Key, Wire<'a>)> {
    let mut seen = BTreeSet::new();
    let wire = |key| match key {
        Key::Entry(index, leaf) => {
            let entry = &subject.claimed[index];
            let is_uniform = matches!(entry.resource.kind, ResourceKind::UniformBuffer(_));
            let leaf = leaf.map(|leaf| &entry.leaves[leaf]);
            let wire = match leaf {
                Some(leaf) => is_uniform.then_some(Wire::Member(entry, leaf)),
                None => entry.at.map(|_| Wire::Resource(entry)),
            };
            wire.filter(|_| seen.insert((entry.at, leaf.map(|leaf| leaf.first.offset)))).map(|wire| (key, wire))
        }
        Key::Port(Side::In(Stage::Vertex), index) => {
            Some((key, Wire::Attribute(&subject.claim().attributes()[index], subject.split.contains(&index))))
        }
        Key::Port(Side::Out(Stage::Fragment), index) => {
            Some(&subject.claim().outputs()[index]).filter(|own| own.index == 0).map(|own| (key, Wire::Output(own)))
        }
        Key::Port(..) | Key::Constant(_) => None,
    };
    sheet.rows().filter(|(_, row)| row.used).map(|(key, _)| key).filter_map(wire).collect()
}
