//! Vulkan's features and extensions, as far as ash knows them. Tables and look-ups only.

use std::fmt;

use ash::vk::{self, TaggedStructure};

/// One struct of features: a header, and a boolean for each of `features`.
pub(crate) struct FeatureGroup {
    pub s_type: vk::StructureType,
    /// The extensions that bring it.
    pub extensions: &'static [&'static str],
    /// The minor Vulkan version that has it in core.
    core: Option<u32>,
    pub features: &'static [Feature],
}

impl FeatureGroup {
    pub fn is_core(&self, api_version: u32) -> bool {
        is_core(self.core, api_version)
    }
}

macro_rules! features {
    ($($ty:ident, $extensions:expr, $core:expr => $($feature:ident)*;)*) => {
        /// A device feature, by Vulkan's name with a capital. A name that two structs have gets the later's vendor.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[allow(missing_docs, non_camel_case_types)]
        pub enum Feature {
            $($($feature),*),*
        }

        const FEATURE_NAMES: &[&str] = &[$($(stringify!($feature)),*),*];

        /// `VkPhysicalDeviceFeatures2` first, then the rest.
        pub(crate) const FEATURE_GROUPS: &[super::FeatureGroup] = &[$({
            let features: &[Feature] = &[$(Feature::$feature),*];
            assert!(size_of::<super::vk::$ty>() == super::struct_size(features.len()));
            let s_type = <super::vk::$ty as super::TaggedStructure>::STRUCTURE_TYPE;
            super::FeatureGroup { s_type, extensions: &$extensions, core: $core, features }
        }),*];

        impl Feature {
            pub(super) fn capitalized_name(self) -> &'static str {
                FEATURE_NAMES[self as usize]
            }
        }
    };
}

mod extensions;
mod features;

pub(crate) use features::FEATURE_GROUPS;
pub use features::Feature;

/// The size of a features struct with so many booleans.
const fn struct_size(features: usize) -> usize {
    let header = size_of::<vk::BaseOutStructure>();
    (header + features * size_of::<vk::Bool32>()).next_multiple_of(align_of::<vk::BaseOutStructure>())
}

fn is_core(minor: Option<u32>, api_version: u32) -> bool {
    minor.is_some_and(|minor| minor <= vk::api_version_minor(api_version))
}

/// Whether two names are the same but for case and underscores, as `shaderFloat16` and `shader_float16` are.
pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| name.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase()));
    a.eq(b)
}

impl Feature {
    /// Every feature.
    pub fn all() -> impl Iterator<Item = Self> {
        FEATURE_GROUPS.iter().flat_map(|group| group.features).copied()
    }

    /// The feature that a scene or script names.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|feature| is_same_name(feature.capitalized_name(), name))
    }

    /// The feature that Vulkan wants enabled wherever this one is.
    pub(crate) fn base(self) -> Option<Self> {
        use Feature::*;
        Some(match self {
            VariablePointers => VariablePointersStorageBuffer,
            RobustBufferAccess2 => RobustBufferAccess,
            MultiviewGeometryShader | MultiviewTessellationShader | MultiviewMeshShader => Multiview,
            PrimitiveFragmentShadingRateMeshShader => PrimitiveFragmentShadingRate,
            SparseImageInt64Atomics => ShaderImageInt64Atomics,
            SparseImageFloat32Atomics | SparseImageFloat32AtomicMinMax => ShaderImageFloat32Atomics,
            SparseImageFloat32AtomicAdd => ShaderImageFloat32AtomicAdd,
            RayTracingPipelineShaderGroupHandleCaptureReplayMixed => RayTracingPipelineShaderGroupHandleCaptureReplay,
            _ => return None,
        })
    }

    /// Whether naming its extension enables it. Those for debuggers, or for pairs of extensions, must be named.
    pub(crate) fn comes_with_extension(self) -> bool {
        use Feature::*;
        !matches!(
            self,
            AccelerationStructureCaptureReplay
                | AccelerationStructureHostCommands
                | BufferDeviceAddressCaptureReplay
                | BufferDeviceAddressCaptureReplayEXT
                | BufferDeviceAddressMultiDevice
                | BufferDeviceAddressMultiDeviceEXT
                | DescriptorBufferCaptureReplay
                | MicromapCaptureReplay
                | MultiviewMeshShader
                | PrimitiveFragmentShadingRateMeshShader
                | RayTracingPipelineShaderGroupHandleCaptureReplay
                | RayTracingPipelineShaderGroupHandleCaptureReplayMixed
        )
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, rest) = self.capitalized_name().split_at(1);
        write!(f, "{}{rest}", first.to_ascii_lowercase())
    }
}

/// Enabling it also enables Vulkan 1.2's `shaderOutputLayer` and `shaderOutputViewportIndex`.
pub(crate) const LAYER_EXTENSION: &str = "VK_EXT_shader_viewport_index_layer";

/// The extension that stands for a member of `VkPhysicalDeviceVulkan12Features` which no other struct has.
pub(super) fn extension_for_feature(name: &str) -> Option<&'static str> {
    let standing_for = [
        ("descriptorIndexing", "VK_EXT_descriptor_indexing"),
        ("drawIndirectCount", "VK_KHR_draw_indirect_count"),
        ("samplerFilterMinmax", "VK_EXT_sampler_filter_minmax"),
        ("samplerMirrorClampToEdge", "VK_KHR_sampler_mirror_clamp_to_edge"),
        ("shaderOutputLayer", LAYER_EXTENSION),
        ("shaderOutputViewportIndex", LAYER_EXTENSION),
    ];
    standing_for.into_iter().find(|(feature, _)| is_same_name(feature, name)).map(|(_, extension)| extension)
}

/// The extensions, of the device or the instance, that must be enabled with one under a version of Vulkan.
pub(crate) fn dependencies(extension: &str, api_version: u32) -> impl Iterator<Item = &'static str> {
    let own = extensions::DEPENDENCIES.iter().filter(move |(name, ..)| *name == extension);
    own.filter(move |(.., core)| !is_core(*core, api_version)).map(|(_, base, _)| *base)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_go_by_vulkans_names() {
        assert_eq!(Feature::TextureCompressionASTC_LDR.to_string(), "textureCompressionASTC_LDR");
        assert_eq!(Feature::from_name("shader_float16"), Some(Feature::ShaderFloat16));
        assert_eq!(Feature::from_name("shaderFloat"), None);
        assert!(Feature::all().all(|feature| Feature::from_name(&feature.to_string()) == Some(feature)));
    }
}
