//! Works out what acceleration structures and ray-tracing pipelines need of the device.

use ash::vk;

use super::Needs;
use crate::emitter::source::Span;
use crate::plan::{Feature, Result, lacks};
use crate::scene::{Geometry, RayTables};
use crate::texel::Format;

impl Needs<'_> {
    pub(super) fn require_structures(&mut self, span: &Span) -> Result<()> {
        self.require_feature(span, Feature::AccelerationStructure)?;
        self.require_feature(span, Feature::BufferDeviceAddress)
    }

    pub(in crate::plan) fn require_for_top_level(&mut self, span: &Span, instances: usize) -> Result<()> {
        self.require_structures(span)?;
        self.within(span, "instances in a structure", instances as u64, self.caps.structures.max_instance_count)
    }

    pub(in crate::plan) fn require_for_bottom_level(&self, span: &Span, geometries: &[Geometry]) -> Result<()> {
        let limits = &self.caps.structures;
        let primitives = geometries.iter().map(|geometry| u64::from(geometry.count)).sum();
        self.within(span, "geometries in a structure", geometries.len() as u64, limits.max_geometry_count)?;
        self.within(span, "primitives in a structure", primitives, limits.max_primitive_count)
    }

    pub(in crate::plan) fn require_position_format(&self, span: &Span, format: Format) -> Result<()> {
        let abilities = self.caps.format(format).buffer_features;
        if !abilities.contains(vk::FormatFeatureFlags::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR) {
            return Err(lacks(span, format!("{format} positions in an acceleration structure")));
        }
        Ok(())
    }

    /// Gives the depth to which the pipeline's rays may nest.
    pub(in crate::plan) fn require_for_trace(
        &mut self,
        span: &Span,
        tables: &RayTables,
        size: [u32; 3],
    ) -> Result<u32> {
        self.require_feature(span, Feature::RayTracingPipeline)?;
        self.require_structures(span)?;
        let limits = &self.caps.limits;
        let axes = limits.max_compute_work_group_count.into_iter().zip(limits.max_compute_work_group_size);
        for (length, (groups, group_size)) in size.into_iter().zip(axes) {
            self.within(span, "rays along an axis", length, groups.saturating_mul(group_size))?;
        }
        let rays = size.into_iter().fold(1, u32::saturating_mul);
        self.within(span, "rays in a dispatch", rays, self.caps.rays.max_ray_dispatch_invocation_count)?;
        let deepest = self.caps.rays.max_ray_recursion_depth;
        let depth = tables.depth.unwrap_or(deepest);
        self.within(span, "nested rays", depth, deepest)?;
        Ok(depth)
    }
}
