//! Finds the data that task, mesh and ray stages hand to each other, which has no location or binding.

use rspirv::spirv::StorageClass;

use super::index::Index;
use super::types::Types;
use super::usage::Usage;
use crate::Diagnostic;
use crate::reflection::{Stage, Type};

/// Between which stages a [`Payload`] passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PayloadKind {
    /// From a task stage to its mesh stage.
    Task,
    /// From a stage that traces a ray to the hit and miss stages.
    Ray,
    /// To a callable stage.
    Callable,
}

/// A variable that one stage hands to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Payload {
    /// Its name; empty in stripped SPIR-V.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Between which stages it passes.
    pub kind: PayloadKind,
    /// Whether this stage takes it, and does not give it.
    pub is_incoming: bool,
}

/// The payloads that the code of one entry point refers to.
pub fn payloads(words: &[u32], stage: Stage, entry_point: &str) -> Result<Vec<Payload>, Diagnostic> {
    let index = Index::new(words)?;
    let entry = index.entry_points.iter().find(|entry| entry.stage == Some(stage) && entry.name == entry_point);
    let Some(entry) = entry else { return Ok(Vec::new()) };
    let usage = Usage::new(&index, entry.function)?;
    let mut types = Types::new(&index);
    let mut payloads = Vec::new();
    for global in index.globals.iter().filter(|global| usage.of(global.id).is_some()) {
        let (kind, is_incoming) = match global.class {
            StorageClass::TaskPayloadWorkgroupEXT => (PayloadKind::Task, stage == Stage::Mesh),
            StorageClass::RayPayloadKHR => (PayloadKind::Ray, false),
            StorageClass::IncomingRayPayloadKHR => (PayloadKind::Ray, true),
            StorageClass::CallableDataKHR => (PayloadKind::Callable, false),
            StorageClass::IncomingCallableDataKHR => (PayloadKind::Callable, true),
            _ => continue,
        };
        payloads.push(Payload {
            name: index.name(global.id, None),
            ty: types.expand(global.ty, 0)?,
            kind,
            is_incoming,
        });
    }
    Ok(payloads)
}
