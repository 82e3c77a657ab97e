//! Keeps the resources of HLSL and Slang off each other's bindings.
//!
//! The compilers make `register(xN, spaceM)` binding N of set M, whatever the letter and the stage,
//! though Direct3D keeps those apart. A resource keeps that number unless another has a better
//! claim to it, and then takes the lowest that is free in its set.

use std::collections::HashMap;

use rspirv::spirv::Decoration;

use super::Unlinked;
use super::names::{COUNT, is_resource};
use super::outline::Placement;
use crate::compiler::vulkan::mention;
use crate::reflection::{Member, PipelineKind, Resource, ResourceKind};
use crate::{Diagnostic, spirv};

/// A set and a binding in it.
type Numbers = (u32, u32);

/// Whether one register in two stages means one descriptor.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    /// Direct3D gives each graphics stage registers of its own.
    ByName,
    /// Vulkan's stages share one table of bindings, and a program that was written for it counts on that.
    Likely,
    /// Ray stages share their registers in Direct3D too.
    Always,
}

/// One stage's declaration of a resource.
struct Claim {
    /// The stage's place in the program, and the variable there.
    stage: usize,
    id: u32,
    resource: Resource,
    placement: Placement,
    wanted: Numbers,
}

pub(super) fn assign(stages: &mut [&mut Unlinked]) -> Result<(), Diagnostic> {
    let mut claims = Vec::new();
    for (at, stage) in stages.iter().enumerate() {
        claims.extend(claims_of(at, stage)?);
    }
    claims.sort_by_key(|claim| (rank(claim.placement), claim.stage, claim.wanted));
    let sharing = match () {
        () if stages.iter().any(|stage| stage.source.stage.pipeline() == PipelineKind::RayTracing) => Sharing::Always,
        () if stages.iter().any(|stage| stage.outline.is_for_vulkan()) => Sharing::Likely,
        () => Sharing::ByName,
    };

    let mut holders: HashMap<Numbers, Vec<&Claim>> = HashMap::new();
    let mut displaced = Vec::new();
    for claim in &claims {
        let others = holders.entry(claim.wanted).or_default();
        let fits = |other: &&Claim| is_same(claim, other, sharing) || is_combined(claim, other);
        if claim.placement == Placement::Binding || others.iter().all(fits) {
            others.push(claim);
        } else {
            displaced.push(claim);
        }
    }
    let mut moved: Vec<(&Claim, Numbers)> = Vec::new();
    for claim in displaced {
        let set = claim.wanted.0;
        let twin = moved.iter().find(|(other, _)| other.wanted == claim.wanted && is_same(claim, other, sharing));
        let free = (0..).map(|binding| (set, binding)).find(|numbers| !holders.contains_key(numbers));
        let numbers = twin.map(|(_, numbers)| *numbers).or(free).unwrap_or(claim.wanted);
        holders.entry(numbers).or_default().push(claim);
        moved.push((claim, numbers));
    }

    for (&(set, binding), holders) in &holders {
        for claim in holders {
            stages[claim.stage].draft.renumber(claim.id, Decoration::DescriptorSet, set);
            stages[claim.stage].draft.renumber(claim.id, Decoration::Binding, binding);
        }
    }
    for (claim, numbers) in moved {
        if sharing != Sharing::ByName && claim.placement != Placement::Compiler {
            let warning = moved_warning(claim, numbers, stages[claim.stage]);
            stages[claim.stage].warnings.push(warning);
        }
    }
    Ok(())
}

/// The lower has the better claim.
fn rank(placement: Placement) -> usize {
    match placement {
        Placement::Binding => 0,
        Placement::Register(letter) => 1 + "btsu".find(letter).unwrap_or(0),
        Placement::Compiler => 5,
    }
}

fn claims_of(at: usize, stage: &Unlinked) -> Result<Vec<Claim>, Diagnostic> {
    let Unlinked { source, draft, outline, .. } = stage;
    let read = spirv::read(&draft.words(), source.stage, &source.entry_point);
    let resources = read.map_err(|error| error.about(source.code.path()))?.resources;
    let variable_of = |resource: &Resource| resource.instance.clone().unwrap_or_else(|| resource.name.clone());
    let variables: Vec<_> = draft.variables().into_iter().filter(is_resource).collect();
    let mut claims = Vec::new();
    for resource in &resources {
        let name = variable_of(resource);
        let is_here = |id| draft.number(id, Decoration::Binding) == Some(resource.binding.0);
        let Some(variable) = variables.iter().find(|variable| variable.name == name && is_here(variable.id)) else {
            continue;
        };
        let mut claim = Claim {
            stage: at,
            id: variable.id,
            resource: resource.clone(),
            placement: outline.placement(&name),
            wanted: (resource.set.0, resource.binding.0),
        };
        // A counter is in its buffer's set.
        if let Some(counted) = name.strip_suffix(COUNT) {
            let buffer = resources.iter().find(|buffer| variable_of(buffer) == counted);
            claim.wanted.0 = buffer.unwrap_or(resource).set.0;
            if let Some(&binding) = outline.counter_bindings.get(counted) {
                claim.wanted.1 = binding;
                claim.placement = Placement::Binding;
            }
        }
        claims.push(claim);
    }
    Ok(claims)
}

/// Whether two declarations with one number mean one descriptor.
fn is_same(a: &Claim, b: &Claim, sharing: Sharing) -> bool {
    let is_named_alike = a.resource.name == b.resource.name && a.resource.kind.noun() == b.resource.kind.noun();
    let has_one_register = match (a.placement, b.placement) {
        (Placement::Register(ours), Placement::Register(theirs)) => ours == theirs,
        (Placement::Register(_), Placement::Binding) => {
            a.stage != b.stage && a.resource.kind.noun() == b.resource.kind.noun()
        }
        _ => false,
    };
    if a.stage == b.stage {
        return has_one_register;
    }
    if has_one_register && sharing == Sharing::Always {
        return true;
    }
    let is_meant_to_share = has_one_register && sharing == Sharing::Likely;
    let (ResourceKind::UniformBuffer(ours), ResourceKind::UniformBuffer(theirs)) = (&a.resource.kind, &b.resource.kind)
    else {
        return is_named_alike || is_meant_to_share;
    };
    let starts_alike = ours.members.iter().zip(&theirs.members).all(|(ours, theirs)| ours == theirs);
    let has_namesake = |member: &Member| theirs.members.iter().any(|other| other.name == member.name);
    starts_alike || is_meant_to_share && (is_named_alike || ours.members.iter().any(has_namesake))
}

/// `tN` and `sN` are how HLSL spells a combined image sampler.
fn is_combined(a: &Claim, b: &Claim) -> bool {
    use ResourceKind::{SampledImage, Sampler};
    let are_numbered = a.placement != Placement::Compiler && b.placement != Placement::Compiler;
    are_numbered
        && matches!((&a.resource.kind, &b.resource.kind), (SampledImage(_), Sampler) | (Sampler, SampledImage(_)))
}

/// Its engine may count on the number that DXC alone would give.
fn moved_warning(claim: &Claim, (set, binding): Numbers, stage: &Unlinked) -> Diagnostic {
    let name = &claim.resource.name;
    let message =
        format!("`{name}` is at binding {binding} of set {set}, as another resource has binding {}", claim.wanted.1);
    let warning =
        mention(stage.source, name).map_or_else(|| stage.source.code.error(&message), |place| place.error(&message));
    warning.warning().help("`[[vk::binding(N, SET)]]` chooses the binding")
}
