//! What Vulkan demands before it accepts each SPIR-V capability and extension. Tables only.

use ash::vk::SubgroupFeatureFlags as Subgroup;

/// SPIR-V capabilities, and the features that allow them (Vulkan's SPIR-V environment appendix).
/// Where several are listed, any one will do.
pub(super) const CAPABILITY_FEATURES: &[(&str, &[&str])] = &[
    ("Geometry", &["geometryShader"]),
    ("Tessellation", &["tessellationShader"]),
    ("Float64", &["shaderFloat64"]),
    ("Int64", &["shaderInt64"]),
    ("Int16", &["shaderInt16"]),
    ("Int8", &["shaderInt8"]),
    ("Float16", &["shaderFloat16"]),
    ("Int64Atomics", &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"]),
    ("Int64ImageEXT", &["shaderImageInt64Atomics"]),
    (
        "AtomicFloat32AddEXT",
        &["shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd", "shaderImageFloat32AtomicAdd"],
    ),
    ("TessellationPointSize", &["shaderTessellationAndGeometryPointSize"]),
    ("GeometryPointSize", &["shaderTessellationAndGeometryPointSize"]),
    ("ImageGatherExtended", &["shaderImageGatherExtended"]),
    ("StorageImageMultisample", &["shaderStorageImageMultisample"]),
    ("ImageMSArray", &["shaderStorageImageMultisample"]),
    ("StorageImageReadWithoutFormat", &["shaderStorageImageReadWithoutFormat"]),
    ("StorageImageWriteWithoutFormat", &["shaderStorageImageWriteWithoutFormat"]),
    ("ClipDistance", &["shaderClipDistance"]),
    ("CullDistance", &["shaderCullDistance"]),
    ("ImageCubeArray", &["imageCubeArray"]),
    ("SampledCubeArray", &["imageCubeArray"]),
    ("SampleRateShading", &["sampleRateShading"]),
    ("InterpolationFunction", &["sampleRateShading"]),
    ("SparseResidency", &["shaderResourceResidency"]),
    ("MinLod", &["shaderResourceMinLod"]),
    ("MultiViewport", &["multiViewport"]),
    ("MultiView", &["multiview"]),
    ("DrawParameters", &["shaderDrawParameters"]),
    ("VariablePointers", &["variablePointers"]),
    ("VariablePointersStorageBuffer", &["variablePointersStorageBuffer"]),
    ("StorageBuffer16BitAccess", &["storageBuffer16BitAccess"]),
    ("UniformAndStorageBuffer16BitAccess", &["uniformAndStorageBuffer16BitAccess"]),
    ("StoragePushConstant16", &["storagePushConstant16"]),
    ("StorageInputOutput16", &["storageInputOutput16"]),
    ("StorageBuffer8BitAccess", &["storageBuffer8BitAccess"]),
    ("UniformAndStorageBuffer8BitAccess", &["uniformAndStorageBuffer8BitAccess"]),
    ("StoragePushConstant8", &["storagePushConstant8"]),
    ("VulkanMemoryModel", &["vulkanMemoryModel"]),
    ("VulkanMemoryModelDeviceScope", &["vulkanMemoryModelDeviceScope"]),
    ("PhysicalStorageBufferAddresses", &["bufferDeviceAddress"]),
    ("DemoteToHelperInvocation", &["shaderDemoteToHelperInvocation"]),
    ("DotProduct", &["shaderIntegerDotProduct"]),
    ("RuntimeDescriptorArray", &["runtimeDescriptorArray"]),
    ("UniformBufferArrayNonUniformIndexing", &["shaderUniformBufferArrayNonUniformIndexing"]),
    ("SampledImageArrayNonUniformIndexing", &["shaderSampledImageArrayNonUniformIndexing"]),
    ("StorageBufferArrayNonUniformIndexing", &["shaderStorageBufferArrayNonUniformIndexing"]),
    ("StorageImageArrayNonUniformIndexing", &["shaderStorageImageArrayNonUniformIndexing"]),
    ("UniformTexelBufferArrayDynamicIndexing", &["shaderUniformTexelBufferArrayDynamicIndexing"]),
    ("StorageTexelBufferArrayDynamicIndexing", &["shaderStorageTexelBufferArrayDynamicIndexing"]),
    ("CooperativeMatrixKHR", &["cooperativeMatrix"]),
];

pub(super) const CAPABILITY_SUBGROUPS: [(&str, Subgroup); 8] = [
    ("GroupNonUniform", Subgroup::BASIC),
    ("GroupNonUniformVote", Subgroup::VOTE),
    ("GroupNonUniformArithmetic", Subgroup::ARITHMETIC),
    ("GroupNonUniformBallot", Subgroup::BALLOT),
    ("GroupNonUniformShuffle", Subgroup::SHUFFLE),
    ("GroupNonUniformShuffleRelative", Subgroup::SHUFFLE_RELATIVE),
    ("GroupNonUniformClustered", Subgroup::CLUSTERED),
    ("GroupNonUniformQuad", Subgroup::QUAD),
];

/// Capabilities of pipelines that shaderproof does not build.
pub(super) const UNSUPPORTED_CAPABILITIES: [&str; 4] =
    ["TransformFeedback", "GeometryStreams", "RayTracingKHR", "RayQueryKHR"];

/// SPIR-V extensions that are core in a minor version of Vulkan.
pub(super) const CORE_SPIRV_EXTENSIONS: [(&str, u32); 16] = [
    ("SPV_KHR_storage_buffer_storage_class", 1),
    ("SPV_KHR_variable_pointers", 1),
    ("SPV_KHR_shader_draw_parameters", 1),
    ("SPV_KHR_16bit_storage", 1),
    ("SPV_KHR_multiview", 1),
    ("SPV_KHR_device_group", 1),
    ("SPV_KHR_8bit_storage", 2),
    ("SPV_KHR_float_controls", 2),
    ("SPV_EXT_descriptor_indexing", 2),
    ("SPV_KHR_vulkan_memory_model", 2),
    ("SPV_KHR_physical_storage_buffer", 2),
    ("SPV_EXT_physical_storage_buffer", 2),
    ("SPV_KHR_no_integer_wrap_decoration", 2),
    ("SPV_KHR_non_semantic_info", 3),
    ("SPV_EXT_demote_to_helper_invocation", 3),
    ("SPV_KHR_integer_dot_product", 3),
];

/// The Vulkan extensions that might allow a SPIR-V extension; their names follow a few patterns.
pub(super) fn vulkan_extensions(spirv: &str) -> Vec<String> {
    let (vendor, name) = spirv.trim_start_matches("SPV_").split_once('_').unwrap_or_default();
    let short = name.trim_start_matches("shader_").trim_start_matches("subgroup_").trim_end_matches("_add");
    let short = short.replace("image_int64", "image_atomic_int64");
    vec![
        format!("VK_{vendor}_{name}"),
        format!("VK_{vendor}_shader_{name}"),
        format!("VK_{vendor}_shader_{short}"),
        format!("VK_EXT_shader_subgroup_{short}"),
        format!("VK_{vendor}_{}", name.replace("image_int64", "image_atomic_int64")),
    ]
}
