//! The device features that shaderproof can enable, by name.
//!
//! Every features struct is a header and a run of booleans, so one raw type serves for all.

use std::ffi::c_void;
use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};

use crate::plan::feature_key;

const MOST_MEMBERS: usize = size_of::<vk::PhysicalDeviceFeatures>() / size_of::<vk::Bool32>();

/// Room for any features struct.
#[repr(C)]
pub(super) struct RawFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub(super) members: [vk::Bool32; MOST_MEMBERS],
}

/// One features struct.
pub(super) struct Group {
    s_type: vk::StructureType,
    /// The extension that brings it.
    pub(super) extension: &'static str,
    /// The minor Vulkan version that has it in core.
    core: Option<u32>,
    /// Each member's name, and its offset among the booleans.
    members: &'static [(&'static str, usize)],
}

impl Group {
    pub(super) fn is_core(&self, api_version: u32) -> bool {
        self.core.is_some_and(|minor| minor <= vk::api_version_minor(api_version))
    }

    /// Each member's key and its index in [`RawFeatures::members`].
    pub(super) fn members(&self) -> impl Iterator<Item = (String, usize)> {
        self.members.iter().map(|(name, offset)| (feature_key(name), offset / size_of::<vk::Bool32>()))
    }

    pub(super) fn zeroed(&self) -> RawFeatures {
        RawFeatures { s_type: self.s_type, p_next: std::ptr::null_mut(), members: [vk::FALSE; MOST_MEMBERS] }
    }
}

/// Links structs into a chain and returns its head, which is valid until they move.
pub(super) fn chain(structs: &mut [RawFeatures]) -> *mut c_void {
    structs.iter_mut().rev().fold(std::ptr::null_mut(), |next, item| {
        item.p_next = next;
        std::ptr::from_mut(item).cast()
    })
}

macro_rules! groups {
    ($($base:ident)*; $($ty:ident, $extension:literal, $core:expr => $($member:ident)*;)*) => {
        /// `VkPhysicalDeviceFeatures2` first, then the rest.
        pub(super) const GROUPS: &[Group] = &[
            Group {
                s_type: vk::PhysicalDeviceFeatures2::STRUCTURE_TYPE,
                extension: "",
                core: Some(0),
                members: &[$((stringify!($base), offset_of!(vk::PhysicalDeviceFeatures, $base))),*],
            },
            $(Group {
                s_type: vk::$ty::STRUCTURE_TYPE,
                extension: $extension,
                core: $core,
                members: &[$((stringify!($member), offset_of!(vk::$ty, $member) - offset_of!(RawFeatures, members))),*],
            }),*
        ];
    };
}

groups! {
    robust_buffer_access full_draw_index_uint32 image_cube_array independent_blend geometry_shader tessellation_shader
    sample_rate_shading dual_src_blend logic_op multi_draw_indirect draw_indirect_first_instance depth_clamp
    depth_bias_clamp fill_mode_non_solid depth_bounds wide_lines large_points alpha_to_one multi_viewport
    sampler_anisotropy texture_compression_etc2 texture_compression_astc_ldr texture_compression_bc
    occlusion_query_precise pipeline_statistics_query vertex_pipeline_stores_and_atomics fragment_stores_and_atomics
    shader_tessellation_and_geometry_point_size shader_image_gather_extended shader_storage_image_extended_formats
    shader_storage_image_multisample shader_storage_image_read_without_format shader_storage_image_write_without_format
    shader_uniform_buffer_array_dynamic_indexing shader_sampled_image_array_dynamic_indexing
    shader_storage_buffer_array_dynamic_indexing shader_storage_image_array_dynamic_indexing shader_clip_distance
    shader_cull_distance shader_float64 shader_int64 shader_int16 shader_resource_residency shader_resource_min_lod
    sparse_binding sparse_residency_buffer sparse_residency_image2_d sparse_residency_image3_d sparse_residency2_samples
    sparse_residency4_samples sparse_residency8_samples sparse_residency16_samples sparse_residency_aliased
    variable_multisample_rate inherited_queries;

    PhysicalDevice16BitStorageFeatures, "VK_KHR_16bit_storage", Some(1) =>
        storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access storage_push_constant16 storage_input_output16;
    PhysicalDeviceMultiviewFeatures, "VK_KHR_multiview", Some(1) =>
        multiview multiview_geometry_shader multiview_tessellation_shader;
    PhysicalDeviceVariablePointersFeatures, "VK_KHR_variable_pointers", Some(1) =>
        variable_pointers_storage_buffer variable_pointers;
    PhysicalDeviceShaderDrawParametersFeatures, "VK_KHR_shader_draw_parameters", Some(1) => shader_draw_parameters;

    PhysicalDevice8BitStorageFeatures, "VK_KHR_8bit_storage", Some(2) =>
        storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access storage_push_constant8;
    PhysicalDeviceShaderFloat16Int8Features, "VK_KHR_shader_float16_int8", Some(2) => shader_float16 shader_int8;
    PhysicalDeviceShaderAtomicInt64Features, "VK_KHR_shader_atomic_int64", Some(2) =>
        shader_buffer_int64_atomics shader_shared_int64_atomics;
    PhysicalDeviceDescriptorIndexingFeatures, "VK_EXT_descriptor_indexing", Some(2) =>
        shader_input_attachment_array_dynamic_indexing shader_uniform_texel_buffer_array_dynamic_indexing
        shader_storage_texel_buffer_array_dynamic_indexing shader_uniform_buffer_array_non_uniform_indexing
        shader_sampled_image_array_non_uniform_indexing shader_storage_buffer_array_non_uniform_indexing
        shader_storage_image_array_non_uniform_indexing shader_input_attachment_array_non_uniform_indexing
        shader_uniform_texel_buffer_array_non_uniform_indexing shader_storage_texel_buffer_array_non_uniform_indexing
        descriptor_binding_partially_bound descriptor_binding_variable_descriptor_count runtime_descriptor_array;
    PhysicalDeviceScalarBlockLayoutFeatures, "VK_EXT_scalar_block_layout", Some(2) => scalar_block_layout;
    PhysicalDeviceUniformBufferStandardLayoutFeatures, "VK_KHR_uniform_buffer_standard_layout", Some(2) =>
        uniform_buffer_standard_layout;
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures, "VK_KHR_shader_subgroup_extended_types", Some(2) =>
        shader_subgroup_extended_types;
    PhysicalDeviceVulkanMemoryModelFeatures, "VK_KHR_vulkan_memory_model", Some(2) =>
        vulkan_memory_model vulkan_memory_model_device_scope vulkan_memory_model_availability_visibility_chains;
    PhysicalDeviceBufferDeviceAddressFeatures, "VK_KHR_buffer_device_address", Some(2) => buffer_device_address;

    PhysicalDeviceShaderDemoteToHelperInvocationFeatures, "VK_EXT_shader_demote_to_helper_invocation", Some(3) =>
        shader_demote_to_helper_invocation;
    PhysicalDeviceShaderTerminateInvocationFeatures, "VK_KHR_shader_terminate_invocation", Some(3) =>
        shader_terminate_invocation;
    PhysicalDeviceSubgroupSizeControlFeatures, "VK_EXT_subgroup_size_control", Some(3) =>
        subgroup_size_control compute_full_subgroups;
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures, "VK_KHR_zero_initialize_workgroup_memory", Some(3) =>
        shader_zero_initialize_workgroup_memory;
    PhysicalDeviceShaderIntegerDotProductFeatures, "VK_KHR_shader_integer_dot_product", Some(3) =>
        shader_integer_dot_product;
    PhysicalDeviceImageRobustnessFeatures, "VK_EXT_image_robustness", Some(3) => robust_image_access;
    PhysicalDeviceMaintenance4Features, "VK_KHR_maintenance4", Some(3) => maintenance4;

    PhysicalDeviceBlendOperationAdvancedFeaturesEXT, "VK_EXT_blend_operation_advanced", None =>
        advanced_blend_coherent_operations;
    PhysicalDeviceCooperativeMatrixFeaturesKHR, "VK_KHR_cooperative_matrix", None => cooperative_matrix;
    PhysicalDeviceDepthClampZeroOneFeaturesEXT, "VK_EXT_depth_clamp_zero_one", None => depth_clamp_zero_one;
    PhysicalDeviceDepthClipControlFeaturesEXT, "VK_EXT_depth_clip_control", None => depth_clip_control;
    PhysicalDeviceFragmentShaderBarycentricFeaturesKHR, "VK_KHR_fragment_shader_barycentric", None =>
        fragment_shader_barycentric;
    PhysicalDeviceFragmentShaderInterlockFeaturesEXT, "VK_EXT_fragment_shader_interlock", None =>
        fragment_shader_sample_interlock fragment_shader_pixel_interlock fragment_shader_shading_rate_interlock;
    PhysicalDeviceIndexTypeUint8FeaturesKHR, "VK_EXT_index_type_uint8", None => index_type_uint8;
    PhysicalDevicePortabilitySubsetFeaturesKHR, "VK_KHR_portability_subset", None =>
        constant_alpha_color_blend_factors image_view_format_swizzle multisample_array_image mutable_comparison_samplers
        point_polygons sampler_mip_lod_bias separate_stencil_mask_ref shader_sample_rate_interpolation_functions
        tessellation_isolines tessellation_point_mode triangle_fans vertex_attribute_access_beyond_stride;
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT, "VK_EXT_primitive_topology_list_restart", None =>
        primitive_topology_list_restart primitive_topology_patch_list_restart;
    PhysicalDeviceProvokingVertexFeaturesEXT, "VK_EXT_provoking_vertex", None => provoking_vertex_last;
    PhysicalDeviceRobustness2FeaturesEXT, "VK_EXT_robustness2", None =>
        robust_buffer_access2 robust_image_access2 null_descriptor;
    PhysicalDeviceShaderAtomicFloatFeaturesEXT, "VK_EXT_shader_atomic_float", None =>
        shader_buffer_float32_atomics shader_buffer_float32_atomic_add shader_buffer_float64_atomics
        shader_buffer_float64_atomic_add shader_shared_float32_atomics shader_shared_float32_atomic_add
        shader_shared_float64_atomics shader_shared_float64_atomic_add shader_image_float32_atomics
        shader_image_float32_atomic_add;
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT, "VK_EXT_shader_atomic_float2", None =>
        shader_buffer_float16_atomics shader_buffer_float16_atomic_add shader_buffer_float16_atomic_min_max
        shader_buffer_float32_atomic_min_max shader_buffer_float64_atomic_min_max shader_shared_float16_atomics
        shader_shared_float16_atomic_add shader_shared_float16_atomic_min_max shader_shared_float32_atomic_min_max
        shader_shared_float64_atomic_min_max shader_image_float32_atomic_min_max;
    PhysicalDeviceShaderClockFeaturesKHR, "VK_KHR_shader_clock", None => shader_subgroup_clock shader_device_clock;
    PhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD, "VK_AMD_shader_early_and_late_fragment_tests", None =>
        shader_early_and_late_fragment_tests;
    PhysicalDeviceShaderExpectAssumeFeaturesKHR, "VK_KHR_shader_expect_assume", None => shader_expect_assume;
    PhysicalDeviceShaderFloatControls2FeaturesKHR, "VK_KHR_shader_float_controls2", None => shader_float_controls2;
    PhysicalDeviceCustomBorderColorFeaturesEXT, "VK_EXT_custom_border_color", None =>
        custom_border_colors custom_border_color_without_format;
    PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, "VK_EXT_shader_image_atomic_int64", None => shader_image_int64_atomics;
    PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR, "VK_KHR_shader_maximal_reconvergence", None =>
        shader_maximal_reconvergence;
    PhysicalDeviceShaderQuadControlFeaturesKHR, "VK_KHR_shader_quad_control", None => shader_quad_control;
    PhysicalDeviceShaderSubgroupRotateFeaturesKHR, "VK_KHR_shader_subgroup_rotate", None =>
        shader_subgroup_rotate shader_subgroup_rotate_clustered;
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR, "VK_KHR_shader_subgroup_uniform_control_flow", None =>
        shader_subgroup_uniform_control_flow;
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR, "VK_KHR_workgroup_memory_explicit_layout", None =>
        workgroup_memory_explicit_layout workgroup_memory_explicit_layout_scalar_block_layout
        workgroup_memory_explicit_layout8_bit_access workgroup_memory_explicit_layout16_bit_access;
}
