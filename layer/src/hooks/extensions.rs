//! Which device extensions a program is shown. Any that is not named here is hidden.

/// Those whose commands and state are recorded.
const RECORDED: &str = "\
    KHR_bind_memory2 KHR_buffer_device_address KHR_copy_commands2 KHR_create_renderpass2 KHR_depth_stencil_resolve \
    KHR_descriptor_update_template KHR_draw_indirect_count KHR_dynamic_rendering KHR_imageless_framebuffer \
    KHR_index_type_uint8 KHR_line_rasterization KHR_load_store_op_none KHR_maintenance1 KHR_maintenance2 \
    KHR_maintenance3 KHR_maintenance4 KHR_maintenance5 KHR_multiview KHR_push_descriptor KHR_robustness2 \
    KHR_sampler_mirror_clamp_to_edge KHR_separate_depth_stencil_layouts KHR_swapchain KHR_swapchain_mutable_format \
    KHR_synchronization2 KHR_timeline_semaphore KHR_vertex_attribute_divisor EXT_4444_formats EXT_color_write_enable \
    EXT_custom_border_color EXT_depth_clip_control EXT_depth_clip_enable EXT_descriptor_indexing \
    EXT_extended_dynamic_state EXT_extended_dynamic_state2 EXT_extended_dynamic_state3 EXT_image_robustness \
    EXT_index_type_uint8 EXT_inline_uniform_block EXT_line_rasterization EXT_load_store_op_none EXT_multi_draw \
    EXT_non_seamless_cube_map EXT_primitive_topology_list_restart EXT_provoking_vertex EXT_robustness2 \
    EXT_sampler_filter_minmax EXT_subgroup_size_control EXT_vertex_attribute_divisor EXT_vertex_input_dynamic_state";

/// Those that only let a shader say more, which its SPIR-V shows.
const OF_SHADERS: &str = "\
    KHR_16bit_storage KHR_8bit_storage KHR_fragment_shader_barycentric KHR_relaxed_block_layout \
    KHR_shader_atomic_int64 KHR_shader_clock KHR_shader_draw_parameters KHR_shader_float16_int8 \
    KHR_shader_float_controls KHR_shader_integer_dot_product KHR_shader_non_semantic_info \
    KHR_shader_subgroup_extended_types KHR_shader_terminate_invocation KHR_spirv_1_4 \
    KHR_storage_buffer_storage_class KHR_uniform_buffer_standard_layout KHR_variable_pointers \
    KHR_vulkan_memory_model KHR_zero_initialize_workgroup_memory EXT_fragment_shader_interlock \
    EXT_post_depth_coverage EXT_scalar_block_layout EXT_shader_atomic_float EXT_shader_atomic_float2 \
    EXT_shader_demote_to_helper_invocation EXT_shader_image_atomic_int64 EXT_shader_stencil_export \
    EXT_shader_subgroup_ballot EXT_shader_subgroup_vote EXT_shader_viewport_index_layer GOOGLE_decorate_string \
    GOOGLE_hlsl_functionality1 GOOGLE_user_type";

/// Those that change nothing that is drawn.
const HARMLESS: &str = "\
    KHR_calibrated_timestamps KHR_dedicated_allocation KHR_device_group KHR_driver_properties KHR_external_fence \
    KHR_external_fence_fd KHR_external_memory KHR_external_memory_fd KHR_external_semaphore \
    KHR_external_semaphore_fd KHR_format_feature_flags2 KHR_get_memory_requirements2 KHR_global_priority \
    KHR_image_format_list KHR_incremental_present KHR_map_memory2 KHR_pipeline_executable_properties \
    KHR_portability_subset KHR_present_id KHR_present_wait EXT_calibrated_timestamps EXT_external_memory_host \
    EXT_global_priority EXT_hdr_metadata EXT_host_query_reset EXT_memory_budget EXT_memory_priority \
    EXT_pageable_device_local_memory EXT_pci_bus_info EXT_physical_device_drm EXT_pipeline_creation_cache_control \
    EXT_pipeline_creation_feedback EXT_private_data EXT_queue_family_foreign EXT_separate_stencil_usage \
    EXT_texel_buffer_alignment EXT_tooling_info";

/// Without these Zink offers no OpenGL 3, so it is shown them. A frame that uses one is a fault.
const FOR_ZINK: &str = "EXT_conditional_rendering EXT_transform_feedback";
const ZINK: &str = "mesa zink";

/// Whether a program with this `pEngineName` is shown `extension`.
pub fn is_shown(extension: &str, engine: &str) -> bool {
    let lists = [RECORDED, OF_SHADERS, HARMLESS, if engine == ZINK { FOR_ZINK } else { "" }];
    let mut shown = lists.into_iter().flat_map(str::split_whitespace);
    extension.strip_prefix("VK_").is_some_and(|name| shown.any(|own| own == name))
}
