//! What Vulkan's SPIR-V environment demands before it accepts each capability, mode and extension. Tables only.

use ash::vk::SubgroupFeatureFlags as Subgroup;

use crate::emitter::spirv::{Capability, ExecutionMode};
use crate::plan::registry::LAYER_EXTENSION;
use crate::plan::{Feature, FloatControl};

/// The feature that allows a capability. Those of atomics depend on the instruction, and an extension brings others.
pub(super) fn feature_of(capability: Capability) -> Option<Feature> {
    Some(match capability {
        Capability::Geometry => Feature::GeometryShader,
        Capability::GeometryStreams => Feature::GeometryStreams,
        Capability::Tessellation => Feature::TessellationShader,
        Capability::Float64 => Feature::ShaderFloat64,
        Capability::Int64 => Feature::ShaderInt64,
        Capability::Int16 => Feature::ShaderInt16,
        Capability::Int8 => Feature::ShaderInt8,
        Capability::Float16 => Feature::ShaderFloat16,
        Capability::Int64ImageEXT => Feature::ShaderImageInt64Atomics,
        Capability::TessellationPointSize | Capability::GeometryPointSize => {
            Feature::ShaderTessellationAndGeometryPointSize
        }
        Capability::ImageGatherExtended => Feature::ShaderImageGatherExtended,
        Capability::StorageImageMultisample | Capability::ImageMSArray => Feature::ShaderStorageImageMultisample,
        Capability::StorageImageReadWithoutFormat => Feature::ShaderStorageImageReadWithoutFormat,
        Capability::StorageImageWriteWithoutFormat => Feature::ShaderStorageImageWriteWithoutFormat,
        Capability::ClipDistance => Feature::ShaderClipDistance,
        Capability::CullDistance => Feature::ShaderCullDistance,
        Capability::ImageCubeArray | Capability::SampledCubeArray => Feature::ImageCubeArray,
        Capability::SampleRateShading | Capability::InterpolationFunction => Feature::SampleRateShading,
        Capability::SparseResidency => Feature::ShaderResourceResidency,
        Capability::MinLod => Feature::ShaderResourceMinLod,
        Capability::MultiViewport => Feature::MultiViewport,
        Capability::MultiView => Feature::Multiview,
        Capability::DrawParameters => Feature::ShaderDrawParameters,
        Capability::VariablePointers => Feature::VariablePointers,
        Capability::VariablePointersStorageBuffer => Feature::VariablePointersStorageBuffer,
        Capability::StorageBuffer16BitAccess => Feature::StorageBuffer16BitAccess,
        Capability::UniformAndStorageBuffer16BitAccess => Feature::UniformAndStorageBuffer16BitAccess,
        Capability::StoragePushConstant16 => Feature::StoragePushConstant16,
        Capability::StorageInputOutput16 => Feature::StorageInputOutput16,
        Capability::StorageBuffer8BitAccess => Feature::StorageBuffer8BitAccess,
        Capability::UniformAndStorageBuffer8BitAccess => Feature::UniformAndStorageBuffer8BitAccess,
        Capability::StoragePushConstant8 => Feature::StoragePushConstant8,
        Capability::VulkanMemoryModel => Feature::VulkanMemoryModel,
        Capability::VulkanMemoryModelDeviceScope => Feature::VulkanMemoryModelDeviceScope,
        Capability::PhysicalStorageBufferAddresses => Feature::BufferDeviceAddress,
        Capability::DemoteToHelperInvocation => Feature::ShaderDemoteToHelperInvocation,
        Capability::DotProduct
        | Capability::DotProductInputAll
        | Capability::DotProductInput4x8Bit
        | Capability::DotProductInput4x8BitPacked => Feature::ShaderIntegerDotProduct,
        Capability::RuntimeDescriptorArray => Feature::RuntimeDescriptorArray,
        Capability::UniformBufferArrayNonUniformIndexing => Feature::ShaderUniformBufferArrayNonUniformIndexing,
        Capability::SampledImageArrayNonUniformIndexing => Feature::ShaderSampledImageArrayNonUniformIndexing,
        Capability::StorageBufferArrayNonUniformIndexing => Feature::ShaderStorageBufferArrayNonUniformIndexing,
        Capability::StorageImageArrayNonUniformIndexing => Feature::ShaderStorageImageArrayNonUniformIndexing,
        Capability::UniformTexelBufferArrayDynamicIndexing => Feature::ShaderUniformTexelBufferArrayDynamicIndexing,
        Capability::StorageTexelBufferArrayDynamicIndexing => Feature::ShaderStorageTexelBufferArrayDynamicIndexing,
        Capability::UniformBufferArrayDynamicIndexing => Feature::ShaderUniformBufferArrayDynamicIndexing,
        Capability::SampledImageArrayDynamicIndexing => Feature::ShaderSampledImageArrayDynamicIndexing,
        Capability::StorageBufferArrayDynamicIndexing => Feature::ShaderStorageBufferArrayDynamicIndexing,
        Capability::StorageImageArrayDynamicIndexing => Feature::ShaderStorageImageArrayDynamicIndexing,
        Capability::UniformTexelBufferArrayNonUniformIndexing => {
            Feature::ShaderUniformTexelBufferArrayNonUniformIndexing
        }
        Capability::StorageTexelBufferArrayNonUniformIndexing => {
            Feature::ShaderStorageTexelBufferArrayNonUniformIndexing
        }
        Capability::FragmentShaderSampleInterlockEXT => Feature::FragmentShaderSampleInterlock,
        Capability::FragmentShaderPixelInterlockEXT => Feature::FragmentShaderPixelInterlock,
        Capability::FragmentShaderShadingRateInterlockEXT => Feature::FragmentShaderShadingRateInterlock,
        Capability::WorkgroupMemoryExplicitLayoutKHR => Feature::WorkgroupMemoryExplicitLayout,
        Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR => Feature::WorkgroupMemoryExplicitLayout8BitAccess,
        Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR => Feature::WorkgroupMemoryExplicitLayout16BitAccess,
        Capability::FragmentBarycentricKHR => Feature::FragmentShaderBarycentric,
        Capability::GroupNonUniformRotateKHR => Feature::ShaderSubgroupRotate,
        Capability::ExpectAssumeKHR => Feature::ShaderExpectAssume,
        Capability::FloatControls2 => Feature::ShaderFloatControls2,
        Capability::QuadControlKHR => Feature::ShaderQuadControl,
        Capability::CooperativeMatrixKHR => Feature::CooperativeMatrix,
        Capability::InputAttachmentArrayDynamicIndexing => Feature::ShaderInputAttachmentArrayDynamicIndexing,
        Capability::InputAttachmentArrayNonUniformIndexing => Feature::ShaderInputAttachmentArrayNonUniformIndexing,
        Capability::MeshShadingEXT => Feature::MeshShader,
        Capability::RayTracingKHR => Feature::RayTracingPipeline,
        Capability::RayQueryKHR => Feature::RayQuery,
        Capability::RayCullMaskKHR => Feature::RayTracingMaintenance1,
        Capability::RayTracingPositionFetchKHR | Capability::RayQueryPositionFetchKHR => {
            Feature::RayTracingPositionFetch
        }
        Capability::ComputeDerivativeGroupQuadsKHR => Feature::ComputeDerivativeGroupQuads,
        Capability::ComputeDerivativeGroupLinearKHR => Feature::ComputeDerivativeGroupLinear,
        _ => return None,
    })
}

/// Features that code with a capability may need too, with nothing cheap to give that away.
pub(super) fn companions_of(capability: Capability) -> &'static [Feature] {
    match capability {
        // Before SPIR-V 1.3 a storage block is in the `Uniform` class, and the layer goes by the class.
        Capability::StorageBuffer16BitAccess => &[Feature::UniformAndStorageBuffer16BitAccess],
        Capability::StorageBuffer8BitAccess => &[Feature::UniformAndStorageBuffer8BitAccess],
        // With the first feature on, any module of the device needs these for its scopes.
        Capability::VulkanMemoryModel => {
            &[Feature::VulkanMemoryModelDeviceScope, Feature::VulkanMemoryModelAvailabilityVisibilityChains]
        }
        Capability::RayTraversalPrimitiveCullingKHR => &[Feature::RayTraversalPrimitiveCulling],
        _ => &[],
    }
}

pub(super) fn subgroup_operations_of(capability: Capability) -> Option<Subgroup> {
    Some(match capability {
        Capability::GroupNonUniform => Subgroup::BASIC,
        Capability::GroupNonUniformVote => Subgroup::VOTE,
        Capability::GroupNonUniformArithmetic => Subgroup::ARITHMETIC,
        Capability::GroupNonUniformBallot => Subgroup::BALLOT,
        Capability::GroupNonUniformShuffle => Subgroup::SHUFFLE,
        Capability::GroupNonUniformShuffleRelative => Subgroup::SHUFFLE_RELATIVE,
        Capability::GroupNonUniformClustered => Subgroup::CLUSTERED,
        Capability::GroupNonUniformQuad => Subgroup::QUAD,
        _ => return None,
    })
}

/// Capabilities of pipelines that shaderproof does not build.
pub(super) const UNSUPPORTED_CAPABILITIES: [Capability; 3] =
    [Capability::TransformFeedback, Capability::MeshShadingNV, Capability::RayTracingNV];

pub(super) fn float_control_of(mode: ExecutionMode) -> Option<FloatControl> {
    Some(match mode {
        ExecutionMode::DenormPreserve => FloatControl::DenormPreserve,
        ExecutionMode::DenormFlushToZero => FloatControl::DenormFlushToZero,
        ExecutionMode::SignedZeroInfNanPreserve => FloatControl::SignedZeroInfNanPreserve,
        ExecutionMode::RoundingModeRTE => FloatControl::RoundToEven,
        ExecutionMode::RoundingModeRTZ => FloatControl::RoundToZero,
        _ => return None,
    })
}

/// The SPIR-V extensions whose features shaderproof can enable: the Vulkan extension that allows
/// each, and the minor version of Vulkan that does so by itself.
pub(super) const EXTENSIONS: &[(&str, &str, Option<u32>)] = &[
    ("SPV_AMD_gcn_shader", "VK_AMD_gcn_shader", None),
    ("SPV_AMD_gpu_shader_half_float", "VK_AMD_gpu_shader_half_float", None),
    ("SPV_AMD_gpu_shader_int16", "VK_AMD_gpu_shader_int16", None),
    ("SPV_AMD_shader_ballot", "VK_AMD_shader_ballot", None),
    ("SPV_AMD_shader_early_and_late_fragment_tests", "VK_AMD_shader_early_and_late_fragment_tests", None),
    ("SPV_AMD_shader_explicit_vertex_parameter", "VK_AMD_shader_explicit_vertex_parameter", None),
    ("SPV_AMD_shader_fragment_mask", "VK_AMD_shader_fragment_mask", None),
    ("SPV_AMD_shader_image_load_store_lod", "VK_AMD_shader_image_load_store_lod", None),
    ("SPV_AMD_shader_trinary_minmax", "VK_AMD_shader_trinary_minmax", None),
    ("SPV_AMD_texture_gather_bias_lod", "VK_AMD_texture_gather_bias_lod", None),
    ("SPV_ARM_core_builtins", "VK_ARM_shader_core_builtins", None),
    ("SPV_EXT_demote_to_helper_invocation", "VK_EXT_shader_demote_to_helper_invocation", Some(3)),
    ("SPV_EXT_descriptor_indexing", "VK_EXT_descriptor_indexing", Some(2)),
    ("SPV_EXT_fragment_fully_covered", "VK_EXT_conservative_rasterization", None),
    ("SPV_EXT_fragment_invocation_density", "VK_EXT_fragment_density_map", None),
    ("SPV_EXT_fragment_shader_interlock", "VK_EXT_fragment_shader_interlock", None),
    ("SPV_EXT_mesh_shader", "VK_EXT_mesh_shader", None),
    ("SPV_EXT_opacity_micromap", "VK_EXT_opacity_micromap", None),
    ("SPV_EXT_physical_storage_buffer", "VK_KHR_buffer_device_address", Some(2)),
    ("SPV_EXT_shader_atomic_float16_add", "VK_EXT_shader_atomic_float2", None),
    ("SPV_EXT_shader_atomic_float_add", "VK_EXT_shader_atomic_float", None),
    ("SPV_EXT_shader_atomic_float_min_max", "VK_EXT_shader_atomic_float2", None),
    ("SPV_EXT_shader_image_int64", "VK_EXT_shader_image_atomic_int64", None),
    ("SPV_EXT_shader_stencil_export", "VK_EXT_shader_stencil_export", None),
    ("SPV_EXT_shader_tile_image", "VK_EXT_shader_tile_image", None),
    ("SPV_EXT_shader_viewport_index_layer", LAYER_EXTENSION, None),
    ("SPV_GOOGLE_decorate_string", "VK_GOOGLE_decorate_string", None),
    ("SPV_GOOGLE_hlsl_functionality1", "VK_GOOGLE_hlsl_functionality1", None),
    ("SPV_GOOGLE_user_type", "VK_GOOGLE_user_type", None),
    ("SPV_INTEL_shader_integer_functions2", "VK_INTEL_shader_integer_functions2", None),
    ("SPV_KHR_16bit_storage", "VK_KHR_16bit_storage", Some(1)),
    ("SPV_KHR_8bit_storage", "VK_KHR_8bit_storage", Some(2)),
    ("SPV_KHR_cooperative_matrix", "VK_KHR_cooperative_matrix", None),
    ("SPV_KHR_device_group", "VK_KHR_device_group", Some(1)),
    ("SPV_KHR_expect_assume", "VK_KHR_shader_expect_assume", None),
    ("SPV_KHR_float_controls", "VK_KHR_shader_float_controls", Some(2)),
    ("SPV_KHR_float_controls2", "VK_KHR_shader_float_controls2", None),
    ("SPV_KHR_fragment_shader_barycentric", "VK_KHR_fragment_shader_barycentric", None),
    ("SPV_KHR_fragment_shading_rate", "VK_KHR_fragment_shading_rate", None),
    ("SPV_KHR_integer_dot_product", "VK_KHR_shader_integer_dot_product", Some(3)),
    ("SPV_KHR_maximal_reconvergence", "VK_KHR_shader_maximal_reconvergence", None),
    ("SPV_KHR_multiview", "VK_KHR_multiview", Some(1)),
    ("SPV_KHR_no_integer_wrap_decoration", "VK_KHR_spirv_1_4", Some(2)),
    ("SPV_KHR_non_semantic_info", "VK_KHR_shader_non_semantic_info", Some(3)),
    ("SPV_KHR_physical_storage_buffer", "VK_KHR_buffer_device_address", Some(2)),
    ("SPV_KHR_post_depth_coverage", "VK_EXT_post_depth_coverage", None),
    ("SPV_KHR_quad_control", "VK_KHR_shader_quad_control", None),
    ("SPV_KHR_ray_cull_mask", "VK_KHR_ray_tracing_maintenance1", None),
    ("SPV_KHR_ray_query", "VK_KHR_ray_query", None),
    ("SPV_KHR_ray_tracing", "VK_KHR_ray_tracing_pipeline", None),
    ("SPV_KHR_ray_tracing_position_fetch", "VK_KHR_ray_tracing_position_fetch", None),
    ("SPV_KHR_shader_ballot", "VK_EXT_shader_subgroup_ballot", None),
    ("SPV_KHR_shader_clock", "VK_KHR_shader_clock", None),
    ("SPV_KHR_shader_draw_parameters", "VK_KHR_shader_draw_parameters", Some(1)),
    ("SPV_KHR_storage_buffer_storage_class", "VK_KHR_storage_buffer_storage_class", Some(1)),
    ("SPV_KHR_subgroup_rotate", "VK_KHR_shader_subgroup_rotate", None),
    ("SPV_KHR_subgroup_uniform_control_flow", "VK_KHR_shader_subgroup_uniform_control_flow", None),
    ("SPV_KHR_subgroup_vote", "VK_EXT_shader_subgroup_vote", None),
    ("SPV_KHR_terminate_invocation", "VK_KHR_shader_terminate_invocation", Some(3)),
    ("SPV_KHR_variable_pointers", "VK_KHR_variable_pointers", Some(1)),
    ("SPV_KHR_vulkan_memory_model", "VK_KHR_vulkan_memory_model", Some(2)),
    ("SPV_KHR_workgroup_memory_explicit_layout", "VK_KHR_workgroup_memory_explicit_layout", None),
    ("SPV_NVX_multiview_per_view_attributes", "VK_NVX_multiview_per_view_attributes", None),
    ("SPV_NV_compute_shader_derivatives", "VK_NV_compute_shader_derivatives", None),
    ("SPV_NV_cooperative_matrix", "VK_NV_cooperative_matrix", None),
    ("SPV_NV_fragment_shader_barycentric", "VK_NV_fragment_shader_barycentric", None),
    ("SPV_NV_geometry_shader_passthrough", "VK_NV_geometry_shader_passthrough", None),
    ("SPV_NV_raw_access_chains", "VK_NV_raw_access_chains", None),
    ("SPV_NV_ray_tracing_motion_blur", "VK_NV_ray_tracing_motion_blur", None),
    ("SPV_NV_sample_mask_override_coverage", "VK_NV_sample_mask_override_coverage", None),
    ("SPV_NV_shader_atomic_fp16_vector", "VK_NV_shader_atomic_float16_vector", None),
    ("SPV_NV_shader_image_footprint", "VK_NV_shader_image_footprint", None),
    ("SPV_NV_shader_invocation_reorder", "VK_NV_ray_tracing_invocation_reorder", None),
    ("SPV_NV_shader_sm_builtins", "VK_NV_shader_sm_builtins", None),
    ("SPV_NV_shader_subgroup_partitioned", "VK_NV_shader_subgroup_partitioned", None),
    ("SPV_NV_shading_rate", "VK_NV_shading_rate_image", None),
    ("SPV_NV_viewport_array2", "VK_NV_viewport_array2", None),
    ("SPV_QCOM_image_processing", "VK_QCOM_image_processing", None),
    ("SPV_QCOM_image_processing2", "VK_QCOM_image_processing2", None),
];
