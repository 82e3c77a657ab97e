//! What a program is held to instead of its own reflection. Each kind of claim becomes a reflection.

mod layout;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::subject::Spelling;
use crate::emitter::reflection::{Access, ResourceKind, Stage};
use crate::emitter::source::SourceFile;
use crate::emitter::{Diagnostic, Program, Reflection, spirv};
use layout::Layout;

/// What an engine gives a program: a whole reflection, its descriptor set layouts alone, or whatever
/// another build of the program takes.
#[derive(Clone, Debug)]
pub struct Claim(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Reflection(Reflection),
    Layout(Layout),
    Build(Program),
}

/// A program, with what it is held to as its reflection.
pub(super) struct Held {
    pub program: Program,
    pub spelling: Spelling,
    /// Warnings about what the claim cannot tell.
    pub doubts: Vec<String>,
}

impl From<Program> for Held {
    fn from(program: Program) -> Self {
        Self { spelling: Spelling::beside(&program), program, doubts: Vec::new() }
    }
}

impl Claim {
    /// Reads a reflection, or a list of bindings with their types and stages.
    pub fn from_json(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let kind = if Layout::is_in(file) {
            Kind::Layout(Layout::read(file)?)
        } else {
            Kind::Reflection(Reflection::from_json(file)?)
        };
        Ok(Self(kind))
    }

    /// That the engine gives what this build takes.
    pub fn of_build(build: Program) -> Self {
        Self(Kind::Build(build))
    }

    /// Whether it may be about this one of a file's programs and variants.
    pub fn is_about(&self, program: &Program) -> bool {
        match &self.0 {
            Kind::Reflection(claim) | Kind::Build(Program { reflection: claim, .. }) => {
                (&claim.program, &claim.variant) == (&program.reflection.program, &program.reflection.variant)
            }
            Kind::Layout(_) => true,
        }
    }

    /// The program with the claim as its reflection.
    pub(super) fn apply(&self, program: Program) -> Held {
        let mut spelling = Spelling::beside(&program);
        let mut doubts = Vec::new();
        let reflection = match &self.0 {
            Kind::Reflection(reflection) => reflection.clone(),
            Kind::Layout(layout) => layout.complete(&program.reflection),
            Kind::Build(build) => {
                if Spelling::beside(build) == Spelling::Foreign {
                    spelling = Spelling::Foreign;
                }
                let mut claim = as_given(&build.reflection, &program.reflection);
                give_constants_as_read(&mut claim, build);
                doubts = add_stages(&mut claim, &program.reflection);
                claim
            }
        };
        Held { program: Program { reflection, ..program }, spelling, doubts }
    }
}

/// What an engine that runs `build` gives it, with all that is a program's own affair taken from `own`.
fn as_given(build: &Reflection, own: &Reflection) -> Reflection {
    let mut claim = Reflection { program: own.program.clone(), variant: own.variant.clone(), ..build.clone() };
    for resource in &mut claim.resources {
        resource.used = true;
        if let ResourceKind::StorageBuffer { access, .. }
        | ResourceKind::StorageImage { access, .. }
        | ResourceKind::StorageTexelBuffer { access, .. } = &mut resource.kind
        {
            *access = Access::ReadWrite;
        }
    }
    let mut others: Vec<_> = own.stages.iter().collect();
    for interface in &mut claim.stages {
        interface.inputs.iter_mut().chain(&mut interface.outputs).for_each(|variable| variable.used = true);
        let Some(at) = others.iter().position(|other| other.stage == interface.stage) else { continue };
        let other = others.remove(at);
        interface.entry_point.clone_from(&other.entry_point);
        // Varyings pass between stages of one build, and the engine never sees them.
        if other.stage != Stage::Vertex {
            interface.inputs.clone_from(&other.inputs);
        }
        if other.stage != Stage::Fragment {
            interface.outputs.clone_from(&other.outputs);
        }
    }
    claim
}

/// An engine gives a constant that `build` only casts in the type that it is cast to.
fn give_constants_as_read(claim: &mut Reflection, build: &Program) {
    let stages = build.modules.iter().flat_map(|module| spirv::read(&module.spirv, module.stage, &module.entry_point));
    for stage in stages {
        let constants = stage.specialization_constants.iter().zip(stage.constants_read_as);
        for (cast, read_as) in constants.filter(|(constant, read_as)| constant.scalar != *read_as) {
            let given = claim.specialization_constants.iter_mut().filter(|given| given.id == cast.id);
            given.for_each(|given| given.scalar = read_as);
        }
    }
}

/// An engine's layout may list more stages than one build needs. Lists those that `own` needs, and says which.
fn add_stages(claim: &mut Reflection, own: &Reflection) -> Vec<String> {
    let mut needs: BTreeMap<_, BTreeSet<Stage>> = BTreeMap::new();
    for resource in own.resources.iter().filter(|resource| resource.used) {
        needs.entry(Some((resource.set, resource.binding))).or_default().extend(&resource.stages);
    }
    needs.insert(None, own.push_constants.iter().flat_map(|push| push.stages.iter().copied()).collect());
    let resources = claim.resources.iter_mut().map(|it| (Some((it.set, it.binding)), it.label(), &mut it.stages));
    let pushed = claim.push_constants.iter_mut().map(|it| (None, it.name.clone(), &mut it.stages));
    let mut lists: Vec<_> = resources.chain(pushed).collect();
    for (place, _, stages) in &lists {
        needs.entry(*place).or_default().retain(|stage| !stages.contains(stage));
    }
    let mut doubts = Vec::new();
    for (place, name, stages) in &mut lists {
        for stage in needs.remove(place).unwrap_or_default() {
            stages.push(stage);
            doubts.push(format!(
                "the other build has no `{name}` in its {stage} stage, so the engine may not list that stage"
            ));
        }
    }
    doubts
}
