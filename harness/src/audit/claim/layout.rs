//! A claim that has only what an engine puts in its pipeline layout: sets, bindings, types and stages.

use std::sync::Arc;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::emitter::reflection::{
    Access, Binding, Block, Dimension, ImageType, PipelineKind, PushConstants, Resource, ResourceKind, Scalar, Set,
    Stage, read_json,
};
use crate::emitter::source::SourceFile;
use crate::emitter::{Diagnostic, Reflection};
use crate::resolve::{descriptor_type, serves};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Layout {
    #[serde(default, rename = "version")]
    _version: IgnoredAny,
    #[serde(default, rename = "program")]
    _program: IgnoredAny,
    #[serde(alias = "bindings")]
    resources: Vec<Descriptor>,
    /// `None` leaves them unchecked.
    push_constants: Option<Vec<PushRange>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Descriptor {
    /// That of the shader's variable or block, which is then held to this place.
    name: Option<String>,
    #[serde(default)]
    set: u32,
    binding: Binding,
    #[serde(rename = "type", alias = "kind", deserialize_with = "kind")]
    kind: ResourceKind,
    #[serde(deserialize_with = "stages")]
    stages: Vec<Stage>,
    /// `None` leaves it unchecked.
    count: Option<u32>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct PushRange {
    #[serde(deserialize_with = "stages")]
    stages: Vec<Stage>,
    #[serde(default)]
    offset: u32,
    size: u32,
}

/// `VK_SHADER_STAGE_VERTEX_BIT` as `vertex`.
fn plain_word(word: &str, prefix: &str) -> String {
    let lower = word.to_lowercase();
    let word = lower.trim_start_matches(prefix).trim_end_matches("_khr").trim_end_matches("_ext");
    word.trim_end_matches("_bit").into()
}

/// A resource of each descriptor type, with nothing in it.
fn blank_kinds() -> [ResourceKind; 10] {
    let block = || Block { size: 0, members: Vec::new() };
    let image = |dimension| ImageType {
        dimension,
        arrayed: false,
        multisampled: false,
        shadow: false,
        sampled: Scalar::F32,
        format: None,
    };
    let access = Access::ReadWrite;
    [
        ResourceKind::UniformBuffer(block()),
        ResourceKind::StorageBuffer { block: block(), access },
        ResourceKind::CombinedImageSampler(image(Dimension::D2)),
        ResourceKind::SampledImage(image(Dimension::D2)),
        ResourceKind::StorageImage { image: image(Dimension::D2), access },
        ResourceKind::UniformTexelBuffer(image(Dimension::Buffer)),
        ResourceKind::StorageTexelBuffer { image: image(Dimension::Buffer), access },
        ResourceKind::Sampler,
        ResourceKind::InputAttachment(image(Dimension::Subpass)),
        ResourceKind::AccelerationStructure,
    ]
}

fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ResourceKind, D::Error> {
    let given = String::deserialize(deserializer)?;
    let word = plain_word(&given, "vk_descriptor_type_");
    // A shader cannot tell these from plain buffers.
    let word = match word.as_str() {
        "uniform_buffer_dynamic" | "inline_uniform_block" => "uniform_buffer",
        "storage_buffer_dynamic" => "storage_buffer",
        word => word,
    };
    let name = |kind: &ResourceKind| kind.noun().replace(' ', "_");
    blank_kinds().into_iter().find(|kind| name(kind) == word).ok_or_else(|| {
        let known = blank_kinds().map(|kind| name(&kind)).join(", ");
        D::Error::custom(format!("`{given}` is not a descriptor type: one of {known}, or a buffer's with `_dynamic`"))
    })
}

fn stages<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Stage>, D::Error> {
    let mut stages = Vec::new();
    for given in Vec::<String>::deserialize(deserializer)? {
        let word = plain_word(&given, "vk_shader_stage_");
        let is_meant = |stage: &Stage| match word.as_str() {
            "all" => true,
            "all_graphics" => stage.pipeline() == PipelineKind::Graphics && ![Stage::Task, Stage::Mesh].contains(stage),
            "raygen" => *stage == Stage::RayGeneration,
            word => word == stage.extension() || serde_json::to_value(stage).is_ok_and(|name| name == word),
        };
        let known = stages.len();
        stages.extend(Stage::ALL.into_iter().filter(is_meant));
        if stages.len() == known {
            return Err(D::Error::custom(format!("`{given}` is not a stage, such as `vertex`, `fragment` or `all`")));
        }
    }
    stages.sort();
    stages.dedup();
    Ok(stages)
}

impl Layout {
    /// Whether a file is meant as one. A whole reflection describes its stages.
    pub fn is_in(file: &SourceFile) -> bool {
        let top: Value = serde_json::from_str(file.text()).unwrap_or_default();
        top.get("stages").is_none() && ["resources", "bindings"].iter().any(|key| top.get(key).is_some())
    }

    pub fn read(file: &Arc<SourceFile>) -> Result<Self, Diagnostic> {
        let layout: Self = read_json(file, "a list of bindings")?;
        let mut places: Vec<_> = layout.resources.iter().map(|own| (own.set, own.binding)).collect();
        places.sort();
        match places.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(&[(set, binding), _]) => {
                Err(Diagnostic::in_file(file.path(), format!("it lists set {set} binding {binding} twice")))
            }
            _ => Ok(layout),
        }
    }

    /// The reflection that it stands for: all that it leaves unsaid is as in `own`.
    pub fn complete(&self, own: &Reflection) -> Reflection {
        let resources = self.resources.iter().flat_map(|descriptor| descriptor.complete(own)).collect();
        let push_constants = match &self.push_constants {
            None => own.push_constants.clone(),
            Some(ranges) => own.push_constants.iter().flat_map(|push| within(ranges, push)).collect(),
        };
        Reflection { resources, push_constants, ..own.clone() }
    }
}

impl Descriptor {
    /// One resource for each declaration that it serves, or else one of its own.
    fn complete(&self, own: &Reflection) -> Vec<Resource> {
        let set = Set(self.set);
        let is_named = |resource: &Resource| {
            self.name.as_ref().is_some_and(|name| *name == resource.name || Some(name) == resource.instance.as_ref())
        };
        let namesake = own.resources.iter().find(|resource| is_named(resource));
        let place = namesake.map_or((set, self.binding), |resource| (resource.set, resource.binding));
        let there = || own.resources.iter().filter(move |resource| (resource.set, resource.binding) == place);
        let restated = |resource: &Resource| {
            let kind = match (&self.kind, &resource.kind) {
                (ResourceKind::CombinedImageSampler(_), ResourceKind::SampledImage(image)) => {
                    ResourceKind::CombinedImageSampler(image.clone())
                }
                (ResourceKind::CombinedImageSampler(_), ResourceKind::Sampler) => return None,
                (_, kind) => serves(descriptor_type(&self.kind), resource).then(|| kind.clone())?,
            };
            Some(Resource { kind, ..resource.clone() })
        };
        let mut resources: Vec<_> = there().filter_map(restated).collect();
        if resources.is_empty() {
            let name = self.name.clone().or_else(|| there().next().map(|resource| resource.name.clone()));
            let blank = Resource::new(name.unwrap_or_default(), set, self.binding, self.kind.clone());
            resources.push(Resource { used: there().any(|resource| resource.used), ..blank });
        }
        for resource in &mut resources {
            resource.set = set;
            resource.binding = self.binding;
            resource.stages.clone_from(&self.stages);
            if let Some(count) = self.count.filter(|count| *count != resource.count()) {
                resource.array = vec![count];
            }
        }
        resources
    }
}

/// What each stage that declares a block has of it, within its range.
fn within(ranges: &[PushRange], push: &PushConstants) -> Vec<PushConstants> {
    let part = |range: &PushRange| {
        let stages: Vec<_> = push.stages.iter().copied().filter(|stage| range.stages.contains(stage)).collect();
        let members = push.block.members.iter().filter(|member| member.offset >= range.offset).cloned().collect();
        let block = Block { size: range.offset.saturating_add(range.size), members };
        (!stages.is_empty()).then(|| PushConstants { stages, block, ..push.clone() })
    };
    ranges.iter().filter_map(part).collect()
}
