//! Reads SPIR-V into the same [`Reflection`](crate::Reflection) that the linker produces.
//!
//! Plain Rust over words: nothing here opens files or calls shaderc. It is not a validator,
//! but a truncated or garbage module gives an error, never a panic.

mod block_rules;
mod constants;
mod editor;
mod index;
mod interface;
mod lengths;
mod load;
mod merge;
mod needs;
mod payloads;
mod pointees;
mod producer;
mod resources;
mod sizes;
mod slice;
mod specialize;
#[cfg(feature = "cross")]
mod structure;
mod types;
mod usage;
mod version;
mod words;

use rspirv::spirv::Op;
pub use rspirv::spirv::{BuiltIn, Capability, ExecutionMode};

#[doc(hidden)]
pub use editor::Editor;
pub(crate) use editor::{Inst, string_words};
pub use index::execution_model;
pub use merge::merge;
pub use payloads::{Payload, PayloadKind, payloads};
pub use pointees::PointeesUsed;
pub use producer::{transposes_matrices, without_new_languages};
pub use resources::image_format_number;
pub use specialize::specialize;
#[cfg(feature = "cross")]
pub(crate) use structure::check_structure;
pub use usage::MembersUsed;
pub(crate) use version::{lowest_version, version_word};
pub(crate) use words::without_source_text;
pub use words::{Instruction, bytes_from_words, instructions, words_from_bytes};

/// The limits past which a module is refused.
pub(crate) mod limits {
    pub use super::index::{MAX_GROUPS, MAX_VARIABLES};
    pub use super::types::{MAX_TYPE_DEPTH, MAX_TYPE_PARTS};
    pub use super::words::MAX_INSTRUCTIONS;
}

use crate::reflection::{Location, PushConstants, Resource, Scalar, SpecializationConstant, Stage, StageInterface};
use crate::{Diagnostic, ModuleNeeds};
use index::Index;
use types::Types;
use usage::Usage;

/// What one entry point of one module declares.
#[derive(Clone, Debug, PartialEq)]
pub struct StageReflection {
    /// Its inputs and outputs, by location.
    pub interface: StageInterface,
    /// Its descriptors, by set and binding.
    pub resources: Vec<Resource>,
    /// For each of `resources`, the block members that the code refers to.
    pub resource_members: Vec<MembersUsed>,
    /// Its push-constant blocks.
    pub push_constants: Vec<PushConstants>,
    /// For each of `push_constants`, the members that the code refers to.
    pub push_constant_members: Vec<MembersUsed>,
    /// Its specialization constants.
    pub specialization_constants: Vec<SpecializationConstant>,
    /// For each of `specialization_constants`, the type that the code takes its bits as.
    pub constants_read_as: Vec<Scalar>,
    /// What it needs of a device.
    pub needs: ModuleNeeds,
}

/// The stage and name of each entry point of a module, kernels aside.
pub(crate) fn entry_points(words: &[u32]) -> Result<Vec<(Stage, String)>, Diagnostic> {
    let index = Index::new(words)?;
    Ok(index.entry_points.into_iter().filter_map(|entry| Some((entry.stage?, entry.name))).collect())
}

/// Reflects one entry point. An error has no place yet.
pub fn read(words: &[u32], stage: Stage, entry_point: &str) -> Result<StageReflection, Diagnostic> {
    read_with(words, stage, entry_point, None)
}

/// The same, where only what the stage's effects depend on counts as used, and its outputs at the `lost`
/// locations are no effect.
pub fn read_needed(
    words: &[u32],
    stage: Stage,
    entry_point: &str,
    lost: &[Location],
) -> Result<StageReflection, Diagnostic> {
    read_with(words, stage, entry_point, Some(lost))
}

fn read_with(
    words: &[u32],
    stage: Stage,
    entry_point: &str,
    lost: Option<&[Location]>,
) -> Result<StageReflection, Diagnostic> {
    let index = Index::new(words)?;
    let of_stage = || index.entry_points.iter().filter(|entry| entry.stage == Some(stage));
    let entry = of_stage().find(|entry| entry.name == entry_point).ok_or_else(|| {
        Diagnostic::new(format!("the SPIR-V has no {stage} entry point named `{entry_point}`"))
            .suggest(entry_point, of_stage().map(|entry| &entry.name))
    })?;
    let mut code = usage::reachable(&index, entry.function)?;
    if let Some(lost) = lost {
        code = slice::needed(&index, &code, lost);
    }
    let usage = Usage::of_code(&index, code)?;
    let mut reader = Reader { index: &index, types: Types::new(&index), usage, stage };
    let (resources, resource_members) = reader.resources()?.into_iter().unzip();
    let (push_constants, push_constant_members) = reader.push_constants()?.into_iter().unzip();
    let (mut interface, built_ins) = reader.interface(entry)?;
    let modes: Vec<_> = (index.all(&[Op::ExecutionMode, Op::ExecutionModeId]))
        .filter(|mode| mode.operands.first() == Some(&entry.function))
        .filter_map(|mode| Some((ExecutionMode::from_u32(*mode.operands.get(1)?)?, mode.rest(2))))
        .collect();
    interface.work_group = reader.work_group(&modes);
    let needs = reader.needs(&modes, built_ins);
    let (specialization_constants, constants_read_as) = reader.specialization_constants()?.into_iter().unzip();
    Ok(StageReflection {
        interface,
        resources,
        resource_members,
        push_constants,
        push_constant_members,
        specialization_constants,
        constants_read_as,
        needs,
    })
}

/// The state of reading one entry point.
struct Reader<'a> {
    index: &'a Index<'a>,
    types: Types<'a>,
    usage: Usage,
    stage: Stage,
}

fn malformed(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("the SPIR-V is malformed: {why}"))
}
