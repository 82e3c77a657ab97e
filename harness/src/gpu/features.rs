//! Vulkan's structs of features, as memory.
//!
//! Every one is a header and a run of booleans, so one raw type serves for all.

use std::ffi::c_void;

use ash::vk;

use crate::plan::{DeviceRequest, FEATURE_GROUPS, Feature, FeatureGroup, LAYER_EXTENSION};

const MOST_MEMBERS: usize = size_of::<vk::PhysicalDeviceFeatures>() / size_of::<vk::Bool32>();

/// Room for any features struct.
#[repr(C)]
pub(super) struct RawFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    members: [vk::Bool32; MOST_MEMBERS],
}

impl RawFeatures {
    /// The struct of a group, with the features set that `is_on`.
    pub(super) fn new(group: &FeatureGroup, is_on: impl Fn(&Feature) -> bool) -> Self {
        let members = std::array::from_fn(|index| group.features.get(index).is_some_and(&is_on).into());
        Self { s_type: group.s_type, p_next: std::ptr::null_mut(), members }
    }

    /// The features that are set, if it is the struct of `group`.
    pub(super) fn features(&self, group: &FeatureGroup) -> impl Iterator<Item = Feature> {
        group.features.iter().zip(self.members).filter(|(_, value)| *value != vk::FALSE).map(|(feature, _)| *feature)
    }
}

/// What some neighbouring members of `VkPhysicalDeviceVulkan12Features` stand for.
enum Promoted {
    Extension(&'static str),
    /// All the features of the struct that this one is in.
    GroupOf(Feature),
}

const REDUCTION: &str = "VK_EXT_sampler_filter_minmax";

/// The members of that struct, in order.
const VULKAN_12: [Promoted; 19] = [
    Promoted::Extension("VK_KHR_sampler_mirror_clamp_to_edge"),
    Promoted::Extension("VK_KHR_draw_indirect_count"),
    Promoted::GroupOf(Feature::StorageBuffer8BitAccess),
    Promoted::GroupOf(Feature::ShaderBufferInt64Atomics),
    Promoted::GroupOf(Feature::ShaderFloat16),
    Promoted::Extension("VK_EXT_descriptor_indexing"),
    Promoted::GroupOf(Feature::RuntimeDescriptorArray),
    Promoted::Extension(REDUCTION),
    Promoted::GroupOf(Feature::ScalarBlockLayout),
    Promoted::GroupOf(Feature::ImagelessFramebuffer),
    Promoted::GroupOf(Feature::UniformBufferStandardLayout),
    Promoted::GroupOf(Feature::ShaderSubgroupExtendedTypes),
    Promoted::GroupOf(Feature::SeparateDepthStencilLayouts),
    Promoted::GroupOf(Feature::HostQueryReset),
    Promoted::GroupOf(Feature::TimelineSemaphore),
    Promoted::GroupOf(Feature::BufferDeviceAddress),
    Promoted::GroupOf(Feature::VulkanMemoryModel),
    Promoted::Extension(LAYER_EXTENSION),
    Promoted::Extension(LAYER_EXTENSION),
];

/// The structs that turn on what is requested, on a device that has this version of Vulkan.
pub(super) fn structs_for(request: &DeviceRequest, api_version: u32) -> Vec<RawFeatures> {
    let is_on = |feature: &Feature| request.features.contains(feature);
    let mut groups: Vec<_> = FEATURE_GROUPS.iter().filter(|group| group.features.iter().any(is_on)).collect();
    let mut merged = None;
    // Layer 1.3.239 admits a reduction sampler, and SPIR-V 1.5's `gl_Layer`, only by the struct of Vulkan 1.2.
    // That must then replace its parts.
    let needs_merging = [REDUCTION, LAYER_EXTENSION].iter().any(|name| request.extensions.contains(*name));
    if api_version >= vk::API_VERSION_1_2 && needs_merging {
        let mut members = Vec::new();
        for promoted in VULKAN_12 {
            match promoted {
                Promoted::Extension(name) => members.push(request.extensions.contains(name)),
                Promoted::GroupOf(feature) => {
                    let holding = FEATURE_GROUPS.iter().filter(|group| group.features.contains(&feature));
                    members.extend(holding.flat_map(|group| group.features).map(is_on));
                    groups.retain(|group| !group.features.contains(&feature));
                }
            }
        }
        merged = Some(RawFeatures {
            s_type: vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
            p_next: std::ptr::null_mut(),
            members: std::array::from_fn(|index| (members.get(index) == Some(&true)).into()),
        });
    }
    groups.into_iter().map(|group| RawFeatures::new(group, is_on)).chain(merged).collect()
}

/// Links structs into a chain and returns its head, which is valid until they move.
pub(super) fn chain(structs: &mut [RawFeatures]) -> *mut c_void {
    structs.iter_mut().rev().fold(std::ptr::null_mut(), |next, item| {
        item.p_next = next;
        std::ptr::from_mut(item).cast()
    })
}
