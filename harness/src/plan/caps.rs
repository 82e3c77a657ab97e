//! What a device offers, and what a plan asks of it, as plain values.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use ash::vk;

use super::registry::{Feature, is_same_name};
use crate::texel::Format;

/// The newest Vulkan whose features shaderproof knows, and so the one that it asks for.
pub(crate) const NEWEST_VULKAN: u32 = vk::API_VERSION_1_3;

/// A device that lists this extension offers less than Vulkan demands, as MoltenVK does.
pub(crate) const PORTABILITY_SUBSET: &str = "VK_KHR_portability_subset";

/// A packed version of Vulkan, such as `1.3.239`.
pub(crate) fn version_text(packed: u32) -> String {
    format!("{}.{}.{}", vk::api_version_major(packed), vk::api_version_minor(packed), vk::api_version_patch(packed))
}

/// What a device offers.
#[derive(Clone, Debug, Default)]
pub struct DeviceCaps {
    /// The Vulkan version that it has.
    pub api_version: u32,
    /// The features that it has.
    pub features: BTreeSet<Feature>,
    /// Its true properties, of those that shaders and state may depend on.
    pub properties: Vec<Property>,
    /// Its extensions.
    pub extensions: BTreeSet<String>,
    /// The instance's extensions.
    pub instance_extensions: BTreeSet<String>,
    /// Its limits.
    pub limits: vk::PhysicalDeviceLimits,
    /// Those of task and mesh shaders.
    pub meshes: vk::PhysicalDeviceMeshShaderPropertiesEXT<'static>,
    /// Those of acceleration structures.
    pub structures: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static>,
    /// Those of ray-tracing pipelines.
    pub rays: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>,
    /// The ways in which it resolves depth and stencil.
    pub depth_resolve: vk::PhysicalDeviceDepthStencilResolveProperties<'static>,
    /// The properties of each format that it knows.
    pub formats: HashMap<Format, vk::FormatProperties>,
    /// The sample counts of each format that has 2D images, whatever their usage.
    pub sample_counts: HashMap<Format, vk::SampleCountFlags>,
    /// The bytes of its largest device-local heap.
    pub image_memory: u64,
    /// The most colour attachments of a pipeline that has an advanced blend operation.
    pub advanced_blend_targets: u32,
    /// The most views of a multiview pass.
    pub most_views: u32,
    /// It may draw one view of a multiview pass into another's layer, so each view needs a pass of its own.
    pub mixes_views: bool,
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
    /// Whether it has a feature.
    pub fn has_feature(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The version of Vulkan that is used on it.
    pub fn used_version(&self) -> u32 {
        self.api_version.min(NEWEST_VULKAN)
    }

    /// Whether it has only the [`PORTABILITY_SUBSET`].
    pub fn is_subset(&self) -> bool {
        self.extensions.contains(PORTABILITY_SUBSET)
    }

    /// What it can do with a format.
    pub fn format(&self, format: Format) -> vk::FormatProperties {
        self.formats.get(&format).copied().unwrap_or_default()
    }
}

/// What to enable on a device, beyond what the executor itself needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceRequest {
    /// Features.
    pub features: BTreeSet<Feature>,
    /// Extensions.
    pub extensions: BTreeSet<String>,
}

/// A property of a device that shaders or state may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Quad operations are not only for fragment and compute shaders.
    QuadOperationsInAllStages,
    /// It has every advanced blend operation.
    AdvancedBlendAllOperations,
    /// It honours this for floats of so many bits.
    Float(FloatControl, u32),
}

/// How a shader may ask for floats to be treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FloatControl {
    SignedZeroInfNanPreserve,
    DenormPreserve,
    DenormFlushToZero,
    RoundToEven,
    RoundToZero,
}

impl Property {
    /// The property that a script names.
    pub fn from_name(name: &str) -> Option<Self> {
        use FloatControl::*;
        let controls = [SignedZeroInfNanPreserve, DenormPreserve, DenormFlushToZero, RoundToEven, RoundToZero];
        let of_floats = controls.into_iter().flat_map(|control| [16, 32, 64].map(|bits| Self::Float(control, bits)));
        let mut all = of_floats.chain([Self::QuadOperationsInAllStages, Self::AdvancedBlendAllOperations]);
        all.find(|property| is_same_name(&property.to_string(), name))
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::QuadOperationsInAllStages => f.write_str("quadOperationsInAllStages"),
            Self::AdvancedBlendAllOperations => f.write_str("advancedBlendAllOperations"),
            Self::Float(control, bits) => {
                let control = match control {
                    FloatControl::SignedZeroInfNanPreserve => "SignedZeroInfNanPreserve",
                    FloatControl::DenormPreserve => "DenormPreserve",
                    FloatControl::DenormFlushToZero => "DenormFlushToZero",
                    FloatControl::RoundToEven => "RoundingModeRTE",
                    FloatControl::RoundToZero => "RoundingModeRTZ",
                };
                write!(f, "shader{control}Float{bits}")
            }
        }
    }
}
