//! Joins the stages of a Vulkan program into one reflection, keeping every number.

use std::collections::{BTreeMap, HashSet};

use super::StageReflection;
use crate::reflection::{
    Access, Conventions, Dialect, PushConstants, Reflection, Resource, ResourceKind, SpecializationConstant, Stage,
};

/// The reflection of a program made of these stages.
///
/// Stages that declare a resource alike share one entry. Where they differ, each declaration
/// stays, as an alias on the same binding.
pub fn merge<'a>(program: &str, stages: impl IntoIterator<Item = &'a StageReflection>) -> Reflection {
    let mut stages: Vec<_> = stages.into_iter().collect();
    stages.sort_by_key(|stage| stage.interface.stage);
    let mut resources: BTreeMap<_, Vec<Resource>> = BTreeMap::new();
    let mut push_constants: Vec<PushConstants> = Vec::new();
    let mut constants: BTreeMap<_, Vec<SpecializationConstant>> = BTreeMap::new();
    for reflected in &stages {
        let stage = reflected.interface.stage;
        // Two declarations in one module are aliases; two modules of one ray-tracing stage share theirs.
        let mut joined = HashSet::new();
        for new in &reflected.resources {
            let aliases = resources.entry((new.set, new.binding)).or_default();
            let is_free = |at: &usize| !joined.contains(&(new.set, new.binding, *at));
            let at = (0..aliases.len()).filter(is_free).find(|&at| alike(&aliases[at], new)).unwrap_or(aliases.len());
            joined.insert((new.set, new.binding, at));
            match aliases.get_mut(at) {
                Some(old) => {
                    add_stage(&mut old.stages, stage);
                    old.used |= new.used;
                    if old.kind.access() != new.kind.access() {
                        old.kind.set_access(Access::ReadWrite);
                    }
                }
                None => aliases.push(new.clone()),
            }
        }
        let earlier = push_constants.len();
        for new in &reflected.push_constants {
            match push_constants[..earlier].iter_mut().find(|old| old.name == new.name && old.block == new.block) {
                Some(old) => add_stage(&mut old.stages, stage),
                None => push_constants.push(new.clone()),
            }
        }
        for new in &reflected.specialization_constants {
            let aliases = constants.entry(new.id).or_default();
            match aliases.iter_mut().find(|old| old.scalar == new.scalar && old.name == new.name) {
                Some(old) => add_stage(&mut old.stages, stage),
                None => aliases.push(new.clone()),
            }
        }
    }
    Reflection {
        version: Reflection::VERSION,
        program: program.to_owned(),
        variant: None,
        dialect: Dialect::Vulkan,
        conventions: Conventions::VULKAN,
        render_modes: Vec::new(),
        stages: stages.iter().map(|stage| stage.interface.clone()).collect(),
        resources: resources.into_values().flatten().collect(),
        push_constants,
        specialization_constants: constants.into_values().flatten().collect(),
    }
}

fn add_stage(stages: &mut Vec<Stage>, stage: Stage) {
    if !stages.contains(&stage) {
        stages.push(stage);
    }
}

fn alike(a: &Resource, b: &Resource) -> bool {
    let contents = |kind| (ResourceKind::noun(kind), kind.block(), kind.image());
    a.name == b.name && a.array == b.array && contents(&a.kind) == contents(&b.kind)
}
