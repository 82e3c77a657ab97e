//! Finds the inputs that no scene could prove: they feed only varyings that the next stage never reads,
//! as where one vertex shader serves many programs.

use std::collections::HashSet;
use std::sync::Arc;

use crate::audit::sheet::{Key, Sheet};
use crate::audit::subject::{Side, Subject};
use crate::emitter::reflection::{Location, Variable};
use crate::emitter::spirv::{self, StageReflection};

fn locations(variable: &Variable) -> std::ops::Range<u32> {
    variable.location.0..variable.location.0.saturating_add(variable.ty.locations())
}

/// The first locations of the outputs of a module that none of `later` takes.
fn lost(subject: &Subject, module: usize, later: &[StageReflection]) -> Vec<Location> {
    let own = &subject.stages[module].interface;
    let next = later.iter().find(|next| subject.before(next.interface.stage) == Some(own.stage));
    let inputs = next.into_iter().flat_map(|next| &next.interface.inputs);
    let taken: HashSet<_> = inputs.filter(|input| input.used).flat_map(locations).collect();
    let outputs = own.outputs.iter().filter(|_| Side::Out(own.stage).has_varyings());
    let (kept, lost): (Vec<_>, Vec<_>) = outputs.partition(|output| locations(output).any(|at| taken.contains(&at)));
    lost.iter().map(|output| output.location).filter(|at| kept.iter().all(|output| output.location != *at)).collect()
}

/// The rows that the program's effects depend on. With `loses_varyings`, those that nothing reads are none.
fn needed(subject: &Subject, loses_varyings: bool) -> Option<HashSet<Key>> {
    let mut stages = Vec::new();
    for (index, module) in subject.program.modules.iter().enumerate().rev() {
        let lost = if loses_varyings { lost(subject, index, &stages) } else { Vec::new() };
        stages.insert(0, spirv::read_needed(&module.spirv, module.stage, &module.entry_point, &lost).ok()?);
    }
    let sheet = Sheet::new(&Subject::of_stages(Arc::clone(&subject.program), subject.spelling, stages), &[]);
    Some(sheet.rows().filter(|(_, row)| row.used).map(|(key, _)| key).collect())
}

pub(super) fn rows(subject: &Subject) -> HashSet<Key> {
    if (0..subject.stages.len()).all(|module| lost(subject, module, &subject.stages).is_empty()) {
        return HashSet::new();
    }
    needed(subject, false).zip(needed(subject, true)).map(|(all, taken)| &all - &taken).unwrap_or_default()
}
