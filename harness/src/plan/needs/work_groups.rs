//! Holds the work groups of compute, task and mesh shaders against the device's limits.

use super::Needs;
use crate::emitter::ModuleNeeds;
use crate::emitter::reflection::Stage;
use crate::emitter::source::Span;
use crate::plan::{DeviceCaps, Result};

/// The limits of one stage.
struct Limits {
    count: [u32; 3],
    total_count: u64,
    size: [u32; 3],
    invocations: u32,
    shared_bytes: u32,
}

impl Limits {
    fn of(stage: Stage, caps: &DeviceCaps) -> Self {
        let DeviceCaps { limits, meshes, .. } = caps;
        match stage {
            Stage::Task => Self {
                count: meshes.max_task_work_group_count,
                total_count: meshes.max_task_work_group_total_count.into(),
                size: meshes.max_task_work_group_size,
                invocations: meshes.max_task_work_group_invocations,
                shared_bytes: meshes.max_task_shared_memory_size,
            },
            Stage::Mesh => Self {
                count: meshes.max_mesh_work_group_count,
                total_count: meshes.max_mesh_work_group_total_count.into(),
                size: meshes.max_mesh_work_group_size,
                invocations: meshes.max_mesh_work_group_invocations,
                shared_bytes: meshes.max_mesh_shared_memory_size,
            },
            _ => Self {
                count: limits.max_compute_work_group_count,
                total_count: u64::MAX,
                size: limits.max_compute_work_group_size,
                invocations: limits.max_compute_work_group_invocations,
                shared_bytes: limits.max_compute_shared_memory_size,
            },
        }
    }
}

impl Needs<'_> {
    pub(in crate::plan) fn require_workgroup(&self, span: &Span, stage: Stage, needs: &ModuleNeeds) -> Result<()> {
        let limits = Limits::of(stage, self.caps);
        for (size, most) in needs.workgroup_size.iter().zip(limits.size) {
            self.within(span, "invocations along an axis of a workgroup", *size, most)?;
        }
        let invocations = needs.workgroup_size.iter().fold(1, |product, size| size.saturating_mul(product));
        self.within(span, "invocations in a workgroup", invocations, limits.invocations)?;
        self.within(span, "bytes of shared memory", needs.shared_bytes, limits.shared_bytes.into())
    }

    /// `stage` is the first of the pipeline.
    pub(in crate::plan) fn require_group_count(&self, span: &Span, stage: Stage, groups: [u32; 3]) -> Result<()> {
        let limits = Limits::of(stage, self.caps);
        for (count, most) in groups.into_iter().zip(limits.count) {
            self.within(span, "workgroups along an axis", count, most)?;
        }
        let total = groups.map(u64::from).into_iter().fold(1, u64::saturating_mul);
        self.within(span, "workgroups", total, limits.total_count)
    }
}
