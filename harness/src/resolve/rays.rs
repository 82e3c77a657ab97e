//! Holds acceleration structures to their buffers, and binding tables to their programs.

use ash::vk;
use rspirv::spirv::{Op, StorageClass};

use super::{Feed, Inputs, Result};
use crate::emitter::Program;
use crate::emitter::reflection::Stage;
use crate::emitter::source::{Span, Spanned};
use crate::emitter::spirv::{self, Capability};
use crate::scene::{
    BottomLevel, Geometry, HitGroup, Indices, MAX_INSTANCE_NUMBER, Primitives, RayTables, Refusal, Scene, Shaders,
    TopLevelId,
};

/// The bytes of one of [`Primitives::Boxes`].
pub const BOX_BYTES: u64 = size_of::<vk::AabbPositionsKHR>() as u64;

/// Refuses a structure that no device could build.
pub(super) fn check_structures(scene: &Scene) -> Result<()> {
    for instance in scene.top_levels.iter().flat_map(|top| &top.instances) {
        if instance.custom_index.max(instance.hit_group) > MAX_INSTANCE_NUMBER {
            let message = format!("the index and the hit group of an instance are at most {MAX_INSTANCE_NUMBER}");
            return Err(instance.span.error(message).into());
        }
        if !instance.transform.iter().all(|number| number.is_finite()) {
            return Err(instance.span.error("the transform of this instance is not finite").into());
        }
    }
    for Spanned { value: BottomLevel { name, geometries }, span } in &scene.bottom_levels {
        let boxes = geometries.iter().filter(|geometry| matches!(geometry.primitives, Primitives::Boxes(_))).count();
        let fault = match boxes {
            _ if geometries.is_empty() => Some("has no geometry"),
            1.. if boxes < geometries.len() => Some("has both triangles and boxes"),
            _ => geometries.iter().find_map(|geometry| fault_of(scene, geometry)),
        };
        if let Some(fault) = fault {
            return Err(span.error(format!("`{name}` {fault}")).into());
        }
    }
    Ok(())
}

fn fault_of(scene: &Scene, geometry: &Geometry) -> Option<&'static str> {
    let count = u64::from(geometry.count);
    let (positions, indices) = match &geometry.primitives {
        Primitives::Boxes(buffer) => {
            return (count * BOX_BYTES > scene[*buffer].size).then_some("has more boxes than its buffer");
        }
        Primitives::Triangles { positions, indices } => (positions, indices),
    };
    let vertices = positions.values_in(scene[positions.buffer].size);
    let Some(Indices { buffer, ty, vertex_offset }) = *indices else {
        return (3 * count > vertices).then_some("has more triangles than positions for them");
    };
    let size = match ty {
        vk::IndexType::UINT16 => 2,
        vk::IndexType::UINT32 => 4,
        _ => return Some("needs indices of 16 or 32 bits"),
    };
    let Ok(first) = u64::try_from(vertex_offset) else { return Some("has a negative vertex offset") };
    if 3 * count * size > scene[buffer].size {
        return Some("has more triangles than indices for them");
    }
    let indices = scene[buffer].data.chunks(size as usize).take(3 * count as usize);
    let greatest = indices.map(|bytes| bytes.iter().rev().fold(0, |index, &byte| index << 8 | u64::from(byte))).max();
    (first + greatest.unwrap_or(0) >= vertices).then_some("has an index past its last position")
}

/// The tables of a ray-tracing program, in which each number is that of a shader that it has.
/// `traces` says whether any ray is traced with them.
pub(super) fn tables(span: &Span, shaders: &Shaders, program: &Program, traces: bool) -> Result<RayTables> {
    if traces && has_shader_record(program) {
        return Err(Refusal::Unsupported(span.error("shaderproof cannot give data to a `shaderRecordEXT` block")));
    }
    let stages: Vec<_> = program.modules.iter().map(|module| module.stage).collect();
    let tables = shaders.rays.clone().unwrap_or_else(|| RayTables::in_order(&stages));
    let lacked = tables.shaders().find(|&(stage, index)| stages.iter().filter(|own| **own == stage).count() <= index);
    if let Some((stage, index)) = lacked {
        let name = &program.reflection.program;
        let number = if index == 0 { String::new() } else { format!(" number {index}") };
        return Err(span.error(format!("`{name}` has no {stage} shader{number}")).into());
    }
    Ok(tables)
}

fn has_shader_record(program: &Program) -> bool {
    let mut code = program.modules.iter().flat_map(|module| spirv::instructions(&module.spirv)).flatten();
    code.any(|instruction| {
        u32::from(instruction.opcode) == Op::Variable as u32
            && instruction.operands.get(2) == Some(&(StorageClass::ShaderRecordBufferKHR as u32))
    })
}

/// Holds each structure that a program is given to its tables. Ray queries use no hit groups.
pub(super) fn check_bound_structures(scene: &Scene, inputs: &Inputs, tables: &RayTables) -> Result<()> {
    let mut capabilities = inputs.program.modules.iter().flat_map(|module| &module.needs.capabilities);
    if capabilities.any(|capability| *capability == Capability::RayQueryKHR) {
        return Ok(());
    }
    inputs.bindings.iter().flat_map(|binding| binding.elements.values()).try_for_each(|feed| match feed.value {
        Feed::Structure(top_level) => check_hit_groups(scene, top_level, tables),
        _ => Ok(()),
    })
}

/// Refuses an instance whose hit group the tables lack, or is for the other kind of primitive.
fn check_hit_groups(scene: &Scene, top_level: TopLevelId, tables: &RayTables) -> Result<()> {
    for instance in &scene[top_level].instances {
        let number = instance.hit_group;
        let only = (tables.hit.is_empty() && number == 0).then_some(HitGroup::default());
        let Some(group) = tables.hit.get(number as usize).copied().or(only) else {
            let message = format!("this is in hit group {number}, and the program has {}", tables.hit.len());
            return Err(instance.span.error(message).help("hit groups count from 0").into());
        };
        let mut geometries = scene[instance.bottom_level].geometries.iter();
        let has_boxes = geometries.any(|geometry| matches!(geometry.primitives, Primitives::Boxes(_)));
        if has_boxes != group.intersection.is_some() {
            let (primitives, has) = if has_boxes { ("boxes", "no") } else { ("triangles", "an") };
            let stage = Stage::Intersection;
            let message = format!("these are {primitives}, and hit group {number} has {has} {stage} shader");
            return Err(instance.span.error(message).into());
        }
    }
    Ok(())
}
