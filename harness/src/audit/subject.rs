//! A program under audit: what its reflection claims, what its SPIR-V declares, and which is which.
//!
//! The two are paired by name where names allow it, since a wrong number is what the audit looks for.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rspirv::spirv::Op;

use super::leaf::Leaf;
use crate::emitter::reflection::{
    Binding, Dialect, Location, Numeric, PushConstants, Resource, ResourceKind, Scalar, Set, Stage, Type, Variable,
};
use crate::emitter::spirv::{self, Instruction, MembersUsed, StageReflection};
use crate::emitter::{Diagnostic, Program, Reflection};
use crate::plan::PipelinePlan;
use crate::resolve::slots;
use crate::scene::Requirement;

/// A descriptor binding or a push-constant block.
pub(super) struct Entry {
    /// `None` for push constants.
    pub at: Option<(Set, Binding)>,
    pub resource: Resource,
    pub leaves: Vec<Leaf>,
}

/// An entry in the SPIR-V of one stage.
pub(super) struct Declared {
    pub stage: Stage,
    pub entry: Entry,
    /// An index into [`Subject::claimed`].
    pub claimed: Option<usize>,
    /// For each leaf, the claimed entry's leaf.
    pub claimed_leaves: Vec<Option<usize>>,
    members_used: MembersUsed,
}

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

pub(super) struct Subject {
    pub name: String,
    pub program: Arc<Program>,
    /// The program's reflection, with its attributes as Vulkan is to be given them.
    claim: Reflection,
    /// The attributes that are parts of one of doubles.
    pub split: Vec<usize>,
    /// The reflection's resources, then its push constants.
    pub claimed: Vec<Entry>,
    /// What the SPIR-V alone says, in pipeline order.
    pub stages: Vec<StageReflection>,
    pub declared: Vec<Declared>,
    pub ports: Vec<Port>,
    /// What it needs of the device that its SPIR-V does not declare.
    pub requirements: Vec<Requirement>,
}

impl Side {
    pub fn stage(self) -> Stage {
        let (Self::In(stage) | Self::Out(stage)) = self;
        stage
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

impl Entry {
    pub fn of(resource: &Resource) -> Self {
        let leaves = resource.kind.block().map(Leaf::all_in).unwrap_or_default();
        Self { at: Some((resource.set, resource.binding)), resource: resource.clone(), leaves }
    }

    fn of_push(push: &PushConstants, used: bool) -> Self {
        let PushConstants { name, instance, stages, block } = push.clone();
        let (set, binding, kind) = (Set(0), Binding(0), ResourceKind::UniformBuffer(block));
        let resource = Resource { instance, stages, used, ..Resource::new(name, set, binding, kind) };
        Self { at: None, ..Self::of(&resource) }
    }

    pub fn name(&self) -> String {
        match self.at {
            None if self.resource.name.is_empty() => "push_constants".into(),
            _ => self.resource.label(),
        }
    }

    pub fn noun(&self) -> &'static str {
        if self.at.is_some() { self.resource.kind.noun() } else { "push-constant block" }
    }

    pub fn place(&self) -> String {
        self.at.map_or("push constants".into(), |(set, binding)| format!("set {set} binding {binding}"))
    }

    /// A member as the shader writes it.
    pub fn leaf_name(&self, leaf: &Leaf) -> String {
        match &self.resource.instance {
            Some(instance) => format!("{instance}.{}", leaf.name()),
            None if leaf.is_named => leaf.name().into(),
            None => format!("{}.{}", self.name(), leaf.name()),
        }
    }
}

impl Declared {
    pub fn reads(&self, leaf: &Leaf) -> bool {
        self.members_used.contains(&leaf.route)
    }
}

/// What one attempt at pairing goes by. Its flag says whether the item is a claimed one.
type PairKey<'a, T> = &'a dyn Fn(&T, bool) -> Option<String>;

/// For each of `actual`, the one of `claimed` that it is: by the first key that the two share.
fn pair<T>(actual: &[&T], claimed: &[&T], keys: &[PairKey<T>]) -> Vec<Option<usize>> {
    let (mut pairs, mut taken) = (vec![None; actual.len()], vec![false; claimed.len()]);
    for key in keys {
        if !pairs.contains(&None) {
            break;
        }
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, item) in claimed.iter().enumerate().filter(|(index, _)| !taken[*index]) {
            if let Some(key) = key(item, true) {
                free.entry(key).or_default().push_back(index);
            }
        }
        for (item, pair) in actual.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            *pair = key(item, false).and_then(|key| free.get_mut(&key)?.pop_front());
            pair.iter().for_each(|&index| taken[index] = true);
        }
    }
    pairs
}

fn named(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}

fn pair_entries(stage: Stage, actual: &[&Entry], claimed: &[&Entry]) -> Vec<Option<usize>> {
    let name = |entry: &Entry| Some(format!("{} {}", entry.at.is_some(), named(&entry.resource.name)?));
    let in_stage = |entry: &Entry| entry.resource.stages.contains(&stage).then_some(());
    let keys: [PairKey<Entry>; 8] = [
        &|entry, _| in_stage(entry).and(Some(name(entry)? + &entry.place())),
        &|entry, _| in_stage(entry).and(name(entry)),
        &|entry, _| Some(name(entry)? + &entry.place()),
        &|entry, _| name(entry),
        &|entry, _| in_stage(entry).map(|()| entry.place() + entry.noun()),
        &|entry, _| Some(entry.place() + entry.noun()),
        &|entry, _| Some(entry.place()),
        // What is left of stripped SPIR-V can only be told by its kind.
        &|entry, is_claimed| {
            in_stage(entry).filter(|()| is_claimed || entry.resource.name.is_empty()).map(|()| entry.noun().into())
        },
    ];
    pair(actual, claimed, &keys)
}

fn pair_leaves(actual: &Entry, claimed: &Entry, dialect: Dialect) -> Vec<Option<usize>> {
    let route = |leaf: &Leaf| (actual.leaves.len() == claimed.leaves.len()).then(|| format!("{:?}", leaf.route));
    let keys: [PairKey<Leaf>; 3] = [
        &|leaf, _| leaf.is_named.then(|| leaf.name().into()),
        // The emitter renames some members of a GL program, and keeps their order.
        &|leaf, is_claimed| route(leaf).filter(|_| is_claimed || !leaf.is_named || dialect == Dialect::Gl),
        &|leaf, _| Some(leaf.first.offset.to_string()),
    ];
    pair(&Vec::from_iter(&actual.leaves), &Vec::from_iter(&claimed.leaves), &keys)
}

fn pair_variables(actual: &[Variable], claimed: &[Variable]) -> Vec<Option<usize>> {
    let keys: [PairKey<Variable>; 3] = [
        &|variable, _| named(&variable.name),
        &|variable, _| Some(format!("{} {} {}", variable.location, variable.component, variable.index)),
        &|variable, is_claimed| (is_claimed || variable.name.is_empty()).then(|| variable.ty.to_string()),
    ];
    pair(&Vec::from_iter(actual), &Vec::from_iter(claimed), &keys)
}

/// Where doubles are fed as pairs of `uint`s, makes an attribute of each location. Gives their indices.
fn split_doubles(claim: &mut Reflection) -> Vec<usize> {
    let (is_split, mut split) = (claim.conventions.split_double_attributes, Vec::new());
    for interface in claim.stages.iter_mut().filter(|interface| is_split && interface.stage == Stage::Vertex) {
        for variable in std::mem::take(&mut interface.inputs) {
            if !matches!(variable.ty.innermost(), Type::Numeric(Numeric { scalar: Scalar::F64, .. })) {
                interface.inputs.push(variable);
                continue;
            }
            for slot in slots(std::slice::from_ref(&variable)) {
                for half in 0..slot.ty.locations_per_column() {
                    let rows = (slot.ty.rows - 2 * half).min(2);
                    let name = format!("{}.{}", slot.vector_name(), &"xyzw"[2 * half as usize..][..rows as usize]);
                    let ty = Type::Numeric(Numeric::vector(Scalar::U32, 2 * rows));
                    let location = Location(slot.location.0.saturating_add(half));
                    split.push(interface.inputs.len());
                    interface.inputs.push(Variable { name, ty, location, ..variable.clone() });
                }
            }
        }
    }
    split
}

impl Subject {
    /// Reads the program's SPIR-V anew, and pairs that with its reflection.
    pub fn new(program: Arc<Program>) -> Result<Self, Diagnostic> {
        let mut claim = program.reflection.clone();
        let split = split_doubles(&mut claim);
        let variant = claim.variant.as_ref().map(|variant| format!(" {variant}")).unwrap_or_default();
        let name = format!("{}{variant}", claim.program);
        let read = program.modules.iter().map(|module| spirv::read(&module.spirv, module.stage, &module.entry_point));
        let stages: Vec<_> = read.collect::<Result<_, _>>()?;
        let pushed = claim.push_constants.iter().map(|push| Entry::of_push(push, true));
        let claimed: Vec<_> = claim.resources.iter().map(Entry::of).chain(pushed).collect();

        let (mut declared, mut ports) = (Vec::new(), Vec::new());
        for own in &stages {
            let stage = own.interface.stage;
            let pushed = (own.push_constants.iter().zip(&own.push_constant_members))
                .map(|(push, members)| Entry::of_push(push, *members != MembersUsed::default()));
            let entries: Vec<_> = own.resources.iter().map(Entry::of).chain(pushed).collect();
            let pairs = pair_entries(stage, &Vec::from_iter(&entries), &Vec::from_iter(&claimed));
            let members_used = own.resource_members.iter().chain(&own.push_constant_members).cloned();
            for ((entry, pair), members_used) in entries.into_iter().zip(pairs).zip(members_used) {
                let claimed_leaves = match pair {
                    Some(index) => pair_leaves(&entry, &claimed[index], claim.dialect),
                    None => vec![None; entry.leaves.len()],
                };
                declared.push(Declared { stage, entry, claimed: pair, claimed_leaves, members_used });
            }
            for (side, actual) in [(Side::In(stage), &own.interface.inputs), (Side::Out(stage), &own.interface.outputs)]
            {
                let variables = side.variables(&claim);
                for (variable, claimed) in actual.iter().zip(pair_variables(actual, variables)) {
                    let name = claimed.and_then(|index| named(&variables[index].name));
                    let variable = Variable { name: name.unwrap_or_else(|| variable.name.clone()), ..variable.clone() };
                    ports.push(Port { side, variable, claimed });
                }
            }
        }
        let is_scalar = program.modules.iter().any(|module| has_scalar_layout(&module.spirv));
        let requirements = Vec::from_iter(is_scalar.then(|| Requirement::Feature("scalarBlockLayout".into())));
        Ok(Self { name, program, claim, split, claimed, stages, declared, ports, requirements })
    }

    pub fn claim(&self) -> &Reflection {
        &self.claim
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.program.modules.iter().any(|module| module.stage == stage)
    }

    pub fn runs_in(&self, pipeline: &PipelinePlan) -> bool {
        Arc::ptr_eq(&self.program, &pipeline.code.0) || self.program.modules == pipeline.code.0.modules
    }

    pub fn ports(&self, side: Side) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(move |port| port.side == side)
    }

    /// The stage that feeds this one, if the program has it.
    pub fn before(&self, stage: Stage) -> Option<Stage> {
        let earlier = self.stages.iter().map(|own| own.interface.stage).rfind(|earlier| *earlier < stage)?;
        let (is_control, is_evaluation) =
            (earlier == Stage::TessellationControl, stage == Stage::TessellationEvaluation);
        (is_control == is_evaluation).then_some(earlier)
    }

    /// The output of the stage before that has an input's name.
    pub fn namesake(&self, input: &Port) -> Option<&Port> {
        let name = input.variable.name.as_str();
        let side = Side::Out(self.before(input.side.stage())?);
        let find = |is_namesake: &dyn Fn(&str) -> bool| {
            self.ports(side).find(|output| !output.variable.name.is_empty() && is_namesake(&output.variable.name))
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

/// Whether a module says that its source had scalar layout, for which SPIR-V has no capability.
fn has_scalar_layout(words: &[u32]) -> bool {
    let is_extension = |own: &&Instruction| own.opcode == Op::SourceExtension as u16;
    let instructions = spirv::instructions(words).unwrap_or_default();
    let mut names = instructions.iter().filter(is_extension).map(|own| spirv::bytes_from_words(own.operands));
    names.any(|name| name.starts_with(b"GL_EXT_scalar_block_layout\0"))
}
