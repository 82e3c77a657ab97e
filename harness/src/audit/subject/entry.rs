//! A descriptor binding or push-constant block, as the reflection claims it or as one module declares it.

use crate::audit::leaf::Leaf;
use crate::emitter::reflection::{Binding, PushConstants, Resource, ResourceKind, Set, Stage};
use crate::emitter::spirv::MembersUsed;

/// A descriptor binding or a push-constant block.
pub(in crate::audit) struct Entry {
    /// `None` for push constants.
    pub at: Option<(Set, Binding)>,
    pub resource: Resource,
    pub leaves: Vec<Leaf>,
}

/// An entry in the SPIR-V of one stage.
pub(in crate::audit) struct Declaration {
    /// An index into the program's modules.
    pub module: usize,
    pub stage: Stage,
    pub entry: Entry,
    /// An index into the claimed entries.
    pub claimed: Option<usize>,
    /// For each leaf, what the claimed entry has for it.
    pub counterparts: Vec<Option<Counterpart>>,
    pub members_used: MembersUsed,
}

/// The leaf of the claimed entry, by its index, that stands for a leaf of the SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::audit) enum Counterpart {
    /// It has the same type and layout.
    Alike(usize),
    /// The claim has numbers of the right kind in the same bytes, the first of them in this leaf.
    Respelt(usize),
    /// It lies elsewhere, or holds other numbers.
    Unlike(usize),
}

impl Counterpart {
    pub fn index(self) -> usize {
        let (Self::Alike(index) | Self::Respelt(index) | Self::Unlike(index)) = self;
        index
    }
}

impl Entry {
    pub fn of(resource: &Resource) -> Self {
        let leaves = resource.kind.block().map(Leaf::all_in).unwrap_or_default();
        Self { at: Some((resource.set, resource.binding)), resource: resource.clone(), leaves }
    }

    pub fn of_push(push: &PushConstants, used: bool) -> Self {
        let PushConstants { name, instance, stages, block } = push.clone();
        let unplaced = Resource::new(name, Set(0), Binding(0), ResourceKind::UniformBuffer(block));
        Self { at: None, ..Self::of(&Resource { instance, stages, used, ..unplaced }) }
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

    /// One descriptor as the shader writes it: `maps[1]`.
    pub fn descriptor_name(&self, element: u32) -> String {
        let Resource { set, binding, array, .. } = &self.resource;
        let named = Resource::new(self.name(), *set, *binding, ResourceKind::Sampler);
        Resource { array: array.clone(), ..named }.element_name(element)
    }

    /// One element of a member of one of its blocks: `lamps[1].tints[2]`.
    pub fn element_name(&self, descriptor: u32, leaf: &Leaf, indices: &[u32]) -> String {
        let Resource { set, binding, array, instance, .. } = &self.resource;
        if instance.is_none() && leaf.is_named && array.is_empty() {
            return leaf.element_name(indices);
        }
        let named =
            Resource::new(instance.clone().unwrap_or_else(|| self.name()), *set, *binding, ResourceKind::Sampler);
        format!(
            "{}.{}",
            Resource { array: array.clone(), ..named }.element_name(descriptor),
            leaf.element_name(indices)
        )
    }

    /// Whether a descriptor of this entry's type is what `other` needs. A combined one serves either half.
    pub fn serves(&self, other: &Self) -> bool {
        self.noun() == other.noun()
            || matches!(
                (&self.resource.kind, &other.resource.kind),
                (ResourceKind::CombinedImageSampler(_), ResourceKind::SampledImage(_) | ResourceKind::Sampler)
            )
    }
}

impl Declaration {
    pub fn reads(&self, leaf: &Leaf) -> bool {
        self.members_used.contains(&leaf.route)
    }

    /// Whether the code may refer to one element of a leaf, or with none, to one descriptor.
    pub fn reaches(&self, descriptor: u32, leaf: Option<(&Leaf, &[u32])>) -> bool {
        let mut path = Vec::new();
        let mut rest = descriptor;
        for &length in self.entry.resource.array.iter().rev() {
            path.insert(0, rest.checked_rem(length).unwrap_or(rest));
            rest = rest.checked_div(length).unwrap_or(0);
        }
        path.extend(leaf.map_or(&[][..], |(_, indices)| indices));
        let routes = leaf.map_or_else(|| self.routes(), |(leaf, _)| vec![&leaf.route[..]]);
        let mut picks = routes.into_iter().flat_map(|route| self.members_used.indices(route));
        picks.any(|picked| picked.iter().zip(&path).all(|(picked, own)| picked == own))
    }

    /// Whether the code picks among its descriptors by a number that it works out.
    pub fn is_indexed_freely(&self) -> bool {
        let mut picks = self.routes().into_iter().flat_map(|route| self.members_used.indices(route));
        picks.any(|picked| picked.len() < self.entry.resource.array.len())
    }

    /// Those of the whole, and of each leaf.
    fn routes(&self) -> Vec<&[u32]> {
        self.entry.leaves.iter().map(|leaf| &leaf.route[..]).chain([&[][..]]).collect()
    }
}
