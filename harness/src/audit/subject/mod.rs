//! A program under audit: what its reflection claims, what its SPIR-V declares, and which is which.
//!
//! Plain data, made from the program alone.

mod entry;
mod pairing;
mod restate;

use std::sync::Arc;

pub(super) use entry::{Counterpart, Declaration, Entry};
pub(super) use pairing::leaves as pair_leaves;

use crate::emitter::reflection::{Dialect, PipelineKind, SpecializationConstant, Stage, Variable};
use crate::emitter::spirv::{self, MembersUsed, StageReflection};
use crate::emitter::{Diagnostic, Program, Reflection};
use crate::plan::PipelinePlan;
use crate::scene::Requirement;

/// The inputs or the outputs of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Side {
    In(Stage),
    Out(Stage),
}

/// An input or output in the SPIR-V.
pub(super) struct Port {
    pub side: Side,
    /// With the name that the reflection has for it.
    pub variable: Variable,
    /// An index into the claimed variables of its side.
    pub claimed: Option<usize>,
}

/// A specialization constant in the SPIR-V.
pub(super) struct Constant {
    /// An index into the program's modules.
    pub module: usize,
    pub stage: Stage,
    pub actual: SpecializationConstant,
    /// An index into the claimed constants.
    pub claimed: Option<usize>,
}

/// Whether the claim and the SPIR-V can be expected to spell one thing one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    Shared,
    /// They may come from different languages, which differ in names and in the order of a matrix.
    Foreign,
}

pub(super) struct Subject {
    pub name: String,
    pub program: Arc<Program>,
    /// The program's reflection, with its attributes and descriptors as Vulkan is to be given them.
    claim: Reflection,
    pub spelling: Spelling,
    /// The attributes that are parts of one of doubles.
    pub split: Vec<usize>,
    /// The reflection's resources, then its push constants.
    pub claimed: Vec<Entry>,
    /// What the SPIR-V alone says, for each of the program's modules.
    pub stages: Vec<StageReflection>,
    pub declared: Vec<Declaration>,
    pub ports: Vec<Port>,
    pub constants: Vec<Constant>,
    /// What its scene asks of the device.
    pub requirements: Vec<Requirement>,
}

impl Side {
    pub fn stage(self) -> Stage {
        let (Self::In(stage) | Self::Out(stage)) = self;
        stage
    }

    /// Whether it faces another stage, and not the engine.
    pub fn has_varyings(self) -> bool {
        !matches!(self, Self::In(Stage::Vertex) | Self::Out(Stage::Fragment))
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::In(Stage::Vertex) => "attribute",
            Self::Out(Stage::Fragment) => "output",
            Self::In(_) | Self::Out(_) => "varying",
        }
    }

    pub fn variables(self, reflection: &Reflection) -> &[Variable] {
        reflection.stage(self.stage()).map_or(&[], |interface| match self {
            Self::In(_) => &interface.inputs,
            Self::Out(_) => &interface.outputs,
        })
    }
}

impl Spelling {
    /// That of a reflection which may have been made from GLSL, beside a program's modules.
    pub fn beside(program: &Program) -> Self {
        let is_foreign = program.modules.iter().any(|module| spirv::transposes_matrices(&module.spirv));
        if is_foreign { Self::Foreign } else { Self::Shared }
    }
}

impl Subject {
    /// Reads the program's SPIR-V anew, and pairs that with its reflection.
    pub fn new(program: Arc<Program>, spelling: Spelling) -> Result<Self, Diagnostic> {
        let read = program.modules.iter().map(|module| spirv::read(&module.spirv, module.stage, &module.entry_point));
        let stages = read.collect::<Result<_, _>>()?;
        Ok(Self::of_stages(program, spelling, stages))
    }

    /// `stages` is what has been read from each of its modules.
    pub fn of_stages(program: Arc<Program>, spelling: Spelling, stages: Vec<StageReflection>) -> Self {
        let mut claim = program.reflection.clone();
        let split = restate::split_doubles(&mut claim);
        restate::combine_halves(&mut claim);
        let variant = claim.variant.as_ref().map(|variant| format!(" {variant}")).unwrap_or_default();
        let pushed = claim.push_constants.iter().map(|push| Entry::of_push(push, true));
        let mut subject = Self {
            name: format!("{}{variant}", claim.program),
            claimed: claim.resources.iter().map(Entry::of).chain(pushed).collect(),
            program,
            claim,
            spelling,
            split,
            stages: Vec::new(),
            declared: Vec::new(),
            ports: Vec::new(),
            constants: Vec::new(),
            requirements: Vec::new(),
        };
        for (module, own) in stages.iter().enumerate() {
            subject.add_declarations(module, own);
            subject.add_ports(Side::In(own.interface.stage), &own.interface.inputs);
            subject.add_ports(Side::Out(own.interface.stage), &own.interface.outputs);
            subject.add_constants(module, own);
        }
        Self { stages, ..subject }
    }

    fn add_declarations(&mut self, module: usize, own: &StageReflection) {
        let stage = own.interface.stage;
        let pushed = (own.push_constants.iter().zip(&own.push_constant_members))
            .map(|(push, members)| Entry::of_push(push, *members != MembersUsed::default()));
        let entries: Vec<_> = own.resources.iter().map(Entry::of).chain(pushed).collect();
        let pairs = pairing::entries(stage, &entries, &self.claimed);
        // The emitter renames some members of a GL program, and keeps their order.
        let keeps_order = self.claim.dialect == Dialect::Gl;
        let members_used = own.resource_members.iter().chain(&own.push_constant_members).cloned();
        for ((entry, claimed), members_used) in entries.into_iter().zip(pairs).zip(members_used) {
            let counterparts = match claimed {
                Some(index) => pair_leaves(&entry.leaves, &self.claimed[index].leaves, keeps_order, self.spelling),
                None => vec![None; entry.leaves.len()],
            };
            self.declared.push(Declaration { module, stage, entry, claimed, counterparts, members_used });
        }
    }

    fn add_ports(&mut self, side: Side, actual: &[Variable]) {
        let variables = side.variables(&self.claim);
        for (variable, claimed) in actual.iter().zip(pairing::variables(actual, variables)) {
            let name = claimed.map(|index| &variables[index].name).filter(|name| !name.is_empty());
            let variable = Variable { name: name.unwrap_or(&variable.name).clone(), ..variable.clone() };
            self.ports.push(Port { side, variable, claimed });
        }
    }

    fn add_constants(&mut self, module: usize, own: &StageReflection) {
        let stage = own.interface.stage;
        let pairs = pairing::constants(stage, &own.specialization_constants, &self.claim.specialization_constants);
        let constants = own.specialization_constants.iter().cloned().zip(&own.constants_read_as);
        for ((mut actual, &read_as), claimed) in constants.zip(pairs) {
            // An engine may give a constant in the type that it is declared with, or the one that it is cast to.
            if claimed.is_some_and(|index| self.claim.specialization_constants[index].scalar == read_as) {
                actual.scalar = read_as;
            }
            self.constants.push(Constant { module, stage, actual, claimed });
        }
    }

    pub fn claim(&self) -> &Reflection {
        &self.claim
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.program.modules.iter().any(|module| module.stage == stage)
    }

    pub fn pipeline(&self) -> PipelineKind {
        self.program.modules.first().map_or(PipelineKind::Graphics, |module| module.stage.pipeline())
    }

    /// Whether its stages make a pipeline.
    pub fn is_whole(&self) -> bool {
        [Stage::Vertex, Stage::Mesh, Stage::Compute, Stage::RayGeneration].into_iter().any(|first| self.has(first))
            && self.has(Stage::TessellationControl) == self.has(Stage::TessellationEvaluation)
    }

    pub fn runs_in(&self, pipeline: &PipelinePlan) -> bool {
        Arc::ptr_eq(&self.program, &pipeline.code.0) || self.program.modules == pipeline.code.0.modules
    }

    pub fn ports(&self, side: Side) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(move |port| port.side == side)
    }

    /// The stage whose varyings feed this one, if the program has it.
    pub fn before(&self, stage: Stage) -> Option<Stage> {
        use Stage::{Geometry, Mesh, TessellationControl as Control, TessellationEvaluation as Evaluation, Vertex};
        let nearest_first: &[Stage] = match stage {
            Control => &[Vertex],
            Evaluation => &[Control],
            Geometry => &[Evaluation, Control, Vertex],
            Stage::Fragment => &[Mesh, Geometry, Evaluation, Control, Vertex],
            Vertex | Stage::Task | Mesh | Stage::Compute => &[],
            Stage::RayGeneration
            | Stage::Intersection
            | Stage::AnyHit
            | Stage::ClosestHit
            | Stage::Miss
            | Stage::Callable => &[],
        };
        let nearest = nearest_first.iter().copied().find(|earlier| self.has(*earlier))?;
        // A control stage feeds nothing but an evaluation stage, which is then missing.
        (nearest != Control || stage == Evaluation).then_some(nearest)
    }

    /// The output of the stage before that has an input's name. A translator may give several one name:
    /// then the one in the input's place.
    pub fn namesake(&self, input: &Port) -> Option<&Port> {
        let name = input.variable.name.as_str();
        let side = Side::Out(self.before(input.side.stage())?);
        let place = |port: &Port| (port.variable.location, port.variable.component);
        let find = |is_namesake: &dyn Fn(&str) -> bool| {
            let named = self
                .ports(side)
                .filter(|output| !output.variable.name.is_empty() && is_namesake(&output.variable.name));
            named.min_by_key(|output| place(output) != place(input))
        };
        // In HLSL, DXC has `out.var.NORMAL` for `in.var.NORMAL`, and glslang `@entryPointOutput.n` for `input.n`.
        let semantic = name.strip_prefix("in").filter(|rest| rest.get(1..4) == Some("var"));
        let field = name.split_once('.').map(|(_, field)| field);
        find(&|output| output == name).or_else(|| {
            find(&|output| match semantic {
                Some(_) => output.strip_prefix("out") == semantic,
                None => Some(output.trim_start_matches("@entryPointOutput.")) == field,
            })
        })
    }
}
