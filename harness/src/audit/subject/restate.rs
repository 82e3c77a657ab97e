//! Restates a reflection as Vulkan is given it.

use std::collections::{HashMap, HashSet};

use crate::emitter::Reflection;
use crate::emitter::reflection::{Location, Numeric, Resource, ResourceKind, Scalar, Stage, Type, Variable};
use crate::resolve::slots;

/// Where doubles are fed as pairs of `uint`s, makes an attribute of each location. Gives their indices.
pub(super) fn split_doubles(claim: &mut Reflection) -> Vec<usize> {
    let is_split = claim.conventions.split_double_attributes;
    let mut split = Vec::new();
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

/// Makes a texture and a sampler on one binding the combined image sampler that serves both.
pub(super) fn combine_halves(claim: &mut Reflection) {
    let at = |resource: &Resource| (resource.set, resource.binding);
    let is_texture = |resource: &&Resource| {
        matches!(resource.kind, ResourceKind::SampledImage(_) | ResourceKind::CombinedImageSampler(_))
    };
    let textured: HashSet<_> = claim.resources.iter().filter(is_texture).map(at).collect();
    let is_half = |resource: &mut Resource| resource.kind == ResourceKind::Sampler && textured.contains(&at(resource));
    let mut sampler_stages: HashMap<_, Vec<Stage>> = HashMap::new();
    for sampler in claim.resources.extract_if(.., is_half) {
        sampler_stages.entry(at(&sampler)).or_default().extend(sampler.stages);
    }
    for resource in &mut claim.resources {
        if let (Some(stages), ResourceKind::SampledImage(image) | ResourceKind::CombinedImageSampler(image)) =
            (sampler_stages.get(&at(resource)), &resource.kind)
        {
            resource.kind = ResourceKind::CombinedImageSampler(image.clone());
            resource.stages.extend(stages);
            resource.stages.sort();
            resource.stages.dedup();
        }
    }
}
