//! What a device offers, and what a plan asks of it, as plain values.

use std::collections::{BTreeSet, HashMap};

use ash::vk;

use crate::texel::Format;

/// The newest Vulkan whose features shaderproof knows, and so the one that it asks for.
pub(crate) const NEWEST_VULKAN: u32 = vk::API_VERSION_1_3;

/// A device that lists this extension offers less than Vulkan demands, as MoltenVK does.
pub(crate) const PORTABILITY_SUBSET: &str = "VK_KHR_portability_subset";

/// What a device offers. Features and properties go by [`feature_key`].
#[derive(Clone, Debug, Default)]
pub struct DeviceCaps {
    /// The Vulkan version that it has.
    pub api_version: u32,
    /// The features that it has.
    pub features: BTreeSet<String>,
    /// Every feature that shaderproof can enable.
    pub known_features: BTreeSet<String>,
    /// Its true properties, of those that shaders and state may depend on.
    pub properties: BTreeSet<String>,
    /// Its extensions.
    pub extensions: BTreeSet<String>,
    /// The instance's extensions.
    pub instance_extensions: BTreeSet<String>,
    /// Its limits.
    pub limits: vk::PhysicalDeviceLimits,
    /// The properties of each format, by its raw value.
    pub formats: Vec<vk::FormatProperties>,
    /// The sample counts of each format that has 2D images, whatever their usage.
    pub sample_counts: HashMap<Format, vk::SampleCountFlags>,
    /// The bytes of its largest device-local heap.
    pub image_memory: u64,
    /// The most colour attachments of a pipeline that has an advanced blend operation.
    pub advanced_blend_targets: u32,
    /// In the portability subset, what each vertex stride is a multiple of. Elsewhere 0.
    pub stride_alignment: u32,
    /// Let Vulkan scripts use what is [`Unlisted`](super::Unlisted), as Amber does.
    /// That is invalid Vulkan, so it is set only with validation off.
    pub tries_unlisted_textures: bool,
    /// Its subgroup operations.
    pub subgroup_operations: vk::SubgroupFeatureFlags,
    /// The stages that have them.
    pub subgroup_stages: vk::ShaderStageFlags,
    /// The least and greatest subgroup size.
    pub subgroup_sizes: [u32; 2],
    /// The stages whose subgroup size can be required.
    pub sized_subgroup_stages: vk::ShaderStageFlags,
}

impl DeviceCaps {
    /// Whether it has a feature, named as Vulkan names it.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.contains(&feature_key(name))
    }

    /// Whether it has only the [`PORTABILITY_SUBSET`].
    pub fn is_subset(&self) -> bool {
        self.extensions.contains(PORTABILITY_SUBSET)
    }

    /// What it can do with a format.
    pub fn format(&self, format: Format) -> vk::FormatProperties {
        self.formats.get(format.vk().as_raw() as usize).copied().unwrap_or_default()
    }
}

/// What to enable on a device, beyond what the executor itself needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceRequest {
    /// Features, by [`feature_key`].
    pub features: BTreeSet<String>,
    /// Extensions.
    pub extensions: BTreeSet<String>,
}

/// One spelling for `shaderFloat16` and `shader_float16`.
pub fn feature_key(name: &str) -> String {
    name.chars().filter(|&c| c != '_').map(|c| c.to_ascii_lowercase()).collect()
}
