//! Every struct of device features that ash knows. Written by `ci/vulkan-tables`.

features! {
    PhysicalDeviceFeatures2, [], Some(0) =>
        RobustBufferAccess FullDrawIndexUint32 ImageCubeArray IndependentBlend GeometryShader TessellationShader
        SampleRateShading DualSrcBlend LogicOp MultiDrawIndirect DrawIndirectFirstInstance DepthClamp DepthBiasClamp
        FillModeNonSolid DepthBounds WideLines LargePoints AlphaToOne MultiViewport SamplerAnisotropy
        TextureCompressionETC2 TextureCompressionASTC_LDR TextureCompressionBC OcclusionQueryPrecise
        PipelineStatisticsQuery VertexPipelineStoresAndAtomics FragmentStoresAndAtomics
        ShaderTessellationAndGeometryPointSize ShaderImageGatherExtended ShaderStorageImageExtendedFormats
        ShaderStorageImageMultisample ShaderStorageImageReadWithoutFormat ShaderStorageImageWriteWithoutFormat
        ShaderUniformBufferArrayDynamicIndexing ShaderSampledImageArrayDynamicIndexing
        ShaderStorageBufferArrayDynamicIndexing ShaderStorageImageArrayDynamicIndexing ShaderClipDistance
        ShaderCullDistance ShaderFloat64 ShaderInt64 ShaderInt16 ShaderResourceResidency ShaderResourceMinLod
        SparseBinding SparseResidencyBuffer SparseResidencyImage2D SparseResidencyImage3D SparseResidency2Samples
        SparseResidency4Samples SparseResidency8Samples SparseResidency16Samples SparseResidencyAliased
        VariableMultisampleRate InheritedQueries;
    PhysicalDevice16BitStorageFeatures, ["VK_KHR_16bit_storage"], Some(1) =>
        StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess StoragePushConstant16 StorageInputOutput16;
    PhysicalDevice8BitStorageFeatures, ["VK_KHR_8bit_storage"], Some(2) =>
        StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess StoragePushConstant8;
    PhysicalDeviceBufferDeviceAddressFeatures, ["VK_KHR_buffer_device_address"], Some(2) =>
        BufferDeviceAddress BufferDeviceAddressCaptureReplay BufferDeviceAddressMultiDevice;
    PhysicalDeviceDynamicRenderingFeatures, ["VK_KHR_dynamic_rendering"], Some(3) => DynamicRendering;
    PhysicalDeviceImagelessFramebufferFeatures, ["VK_KHR_imageless_framebuffer"], Some(2) => ImagelessFramebuffer;
    PhysicalDeviceMaintenance4Features, ["VK_KHR_maintenance4"], Some(3) => Maintenance4;
    PhysicalDeviceMultiviewFeatures, ["VK_KHR_multiview"], Some(1) =>
        Multiview MultiviewGeometryShader MultiviewTessellationShader;
    PhysicalDeviceSamplerYcbcrConversionFeatures, ["VK_KHR_sampler_ycbcr_conversion"], Some(1) =>
        SamplerYcbcrConversion;
    PhysicalDeviceSeparateDepthStencilLayoutsFeatures, ["VK_KHR_separate_depth_stencil_layouts"], Some(2) =>
        SeparateDepthStencilLayouts;
    PhysicalDeviceShaderAtomicInt64Features, ["VK_KHR_shader_atomic_int64"], Some(2) =>
        ShaderBufferInt64Atomics ShaderSharedInt64Atomics;
    PhysicalDeviceShaderDrawParametersFeatures, ["VK_KHR_shader_draw_parameters"], Some(1) => ShaderDrawParameters;
    PhysicalDeviceShaderFloat16Int8Features, ["VK_KHR_shader_float16_int8"], Some(2) => ShaderFloat16 ShaderInt8;
    PhysicalDeviceShaderIntegerDotProductFeatures, ["VK_KHR_shader_integer_dot_product"], Some(3) =>
        ShaderIntegerDotProduct;
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures, ["VK_KHR_shader_subgroup_extended_types"], Some(2) =>
        ShaderSubgroupExtendedTypes;
    PhysicalDeviceShaderTerminateInvocationFeatures, ["VK_KHR_shader_terminate_invocation"], Some(3) =>
        ShaderTerminateInvocation;
    PhysicalDeviceSynchronization2Features, ["VK_KHR_synchronization2"], Some(3) => Synchronization2;
    PhysicalDeviceTimelineSemaphoreFeatures, ["VK_KHR_timeline_semaphore"], Some(2) => TimelineSemaphore;
    PhysicalDeviceUniformBufferStandardLayoutFeatures, ["VK_KHR_uniform_buffer_standard_layout"], Some(2) =>
        UniformBufferStandardLayout;
    PhysicalDeviceVariablePointersFeatures, ["VK_KHR_variable_pointers"], Some(1) =>
        VariablePointersStorageBuffer VariablePointers;
    PhysicalDeviceVulkanMemoryModelFeatures, ["VK_KHR_vulkan_memory_model"], Some(2) =>
        VulkanMemoryModel VulkanMemoryModelDeviceScope VulkanMemoryModelAvailabilityVisibilityChains;
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures, ["VK_KHR_zero_initialize_workgroup_memory"], Some(3) =>
        ShaderZeroInitializeWorkgroupMemory;
    PhysicalDeviceDescriptorIndexingFeatures, ["VK_EXT_descriptor_indexing"], Some(2) =>
        ShaderInputAttachmentArrayDynamicIndexing ShaderUniformTexelBufferArrayDynamicIndexing
        ShaderStorageTexelBufferArrayDynamicIndexing ShaderUniformBufferArrayNonUniformIndexing
        ShaderSampledImageArrayNonUniformIndexing ShaderStorageBufferArrayNonUniformIndexing
        ShaderStorageImageArrayNonUniformIndexing ShaderInputAttachmentArrayNonUniformIndexing
        ShaderUniformTexelBufferArrayNonUniformIndexing ShaderStorageTexelBufferArrayNonUniformIndexing
        DescriptorBindingUniformBufferUpdateAfterBind DescriptorBindingSampledImageUpdateAfterBind
        DescriptorBindingStorageImageUpdateAfterBind DescriptorBindingStorageBufferUpdateAfterBind
        DescriptorBindingUniformTexelBufferUpdateAfterBind DescriptorBindingStorageTexelBufferUpdateAfterBind
        DescriptorBindingUpdateUnusedWhilePending DescriptorBindingPartiallyBound
        DescriptorBindingVariableDescriptorCount RuntimeDescriptorArray;
    PhysicalDeviceHostQueryResetFeatures, ["VK_EXT_host_query_reset"], Some(2) => HostQueryReset;
    PhysicalDeviceImageRobustnessFeatures, ["VK_EXT_image_robustness"], Some(3) => RobustImageAccess;
    PhysicalDeviceInlineUniformBlockFeatures, ["VK_EXT_inline_uniform_block"], Some(3) =>
        InlineUniformBlock DescriptorBindingInlineUniformBlockUpdateAfterBind;
    PhysicalDevicePipelineCreationCacheControlFeatures, ["VK_EXT_pipeline_creation_cache_control"], Some(3) =>
        PipelineCreationCacheControl;
    PhysicalDevicePrivateDataFeatures, ["VK_EXT_private_data"], Some(3) => PrivateData;
    PhysicalDeviceScalarBlockLayoutFeatures, ["VK_EXT_scalar_block_layout"], Some(2) => ScalarBlockLayout;
    PhysicalDeviceShaderDemoteToHelperInvocationFeatures, ["VK_EXT_shader_demote_to_helper_invocation"], Some(3) =>
        ShaderDemoteToHelperInvocation;
    PhysicalDeviceSubgroupSizeControlFeatures, ["VK_EXT_subgroup_size_control"], Some(3) =>
        SubgroupSizeControl ComputeFullSubgroups;
    PhysicalDeviceTextureCompressionASTCHDRFeatures, ["VK_EXT_texture_compression_astc_hdr"], Some(3) =>
        TextureCompressionASTC_HDR;
    PhysicalDeviceAccelerationStructureFeaturesKHR, ["VK_KHR_acceleration_structure"], None =>
        AccelerationStructure AccelerationStructureCaptureReplay AccelerationStructureIndirectBuild
        AccelerationStructureHostCommands DescriptorBindingAccelerationStructureUpdateAfterBind;
    PhysicalDeviceCooperativeMatrixFeaturesKHR, ["VK_KHR_cooperative_matrix"], None =>
        CooperativeMatrix CooperativeMatrixRobustBufferAccess;
    PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR, ["VK_KHR_dynamic_rendering_local_read"], None =>
        DynamicRenderingLocalRead;
    PhysicalDeviceFragmentShaderBarycentricFeaturesKHR, ["VK_NV_fragment_shader_barycentric", "VK_KHR_fragment_shader_barycentric"], None =>
        FragmentShaderBarycentric;
    PhysicalDeviceFragmentShadingRateFeaturesKHR, ["VK_KHR_fragment_shading_rate"], None =>
        PipelineFragmentShadingRate PrimitiveFragmentShadingRate AttachmentFragmentShadingRate;
    PhysicalDeviceGlobalPriorityQueryFeaturesKHR, ["VK_KHR_global_priority", "VK_EXT_global_priority_query"], None =>
        GlobalPriorityQuery;
    PhysicalDeviceIndexTypeUint8FeaturesKHR, ["VK_EXT_index_type_uint8", "VK_KHR_index_type_uint8"], None =>
        IndexTypeUint8;
    PhysicalDeviceLineRasterizationFeaturesKHR, ["VK_EXT_line_rasterization", "VK_KHR_line_rasterization"], None =>
        RectangularLines BresenhamLines SmoothLines StippledRectangularLines StippledBresenhamLines StippledSmoothLines;
    PhysicalDeviceMaintenance5FeaturesKHR, ["VK_KHR_maintenance5"], None => Maintenance5;
    PhysicalDeviceMaintenance6FeaturesKHR, ["VK_KHR_maintenance6"], None => Maintenance6;
    PhysicalDevicePerformanceQueryFeaturesKHR, ["VK_KHR_performance_query"], None =>
        PerformanceCounterQueryPools PerformanceCounterMultipleQueryPools;
    PhysicalDevicePipelineExecutablePropertiesFeaturesKHR, ["VK_KHR_pipeline_executable_properties"], None =>
        PipelineExecutableInfo;
    PhysicalDevicePortabilitySubsetFeaturesKHR, ["VK_KHR_portability_subset"], None =>
        ConstantAlphaColorBlendFactors Events ImageViewFormatReinterpretation ImageViewFormatSwizzle
        ImageView2DOn3DImage MultisampleArrayImage MutableComparisonSamplers PointPolygons SamplerMipLodBias
        SeparateStencilMaskRef ShaderSampleRateInterpolationFunctions TessellationIsolines TessellationPointMode
        TriangleFans VertexAttributeAccessBeyondStride;
    PhysicalDevicePresentIdFeaturesKHR, ["VK_KHR_present_id"], None => PresentId;
    PhysicalDevicePresentWaitFeaturesKHR, ["VK_KHR_present_wait"], None => PresentWait;
    PhysicalDeviceRayQueryFeaturesKHR, ["VK_KHR_ray_query"], None => RayQuery;
    PhysicalDeviceRayTracingMaintenance1FeaturesKHR, ["VK_KHR_ray_tracing_maintenance1"], None =>
        RayTracingMaintenance1 RayTracingPipelineTraceRaysIndirect2;
    PhysicalDeviceRayTracingPipelineFeaturesKHR, ["VK_KHR_ray_tracing_pipeline"], None =>
        RayTracingPipeline RayTracingPipelineShaderGroupHandleCaptureReplay
        RayTracingPipelineShaderGroupHandleCaptureReplayMixed RayTracingPipelineTraceRaysIndirect
        RayTraversalPrimitiveCulling;
    PhysicalDeviceRayTracingPositionFetchFeaturesKHR, ["VK_KHR_ray_tracing_position_fetch"], None =>
        RayTracingPositionFetch;
    PhysicalDeviceShaderClockFeaturesKHR, ["VK_KHR_shader_clock"], None => ShaderSubgroupClock ShaderDeviceClock;
    PhysicalDeviceShaderExpectAssumeFeaturesKHR, ["VK_KHR_shader_expect_assume"], None => ShaderExpectAssume;
    PhysicalDeviceShaderFloatControls2FeaturesKHR, ["VK_KHR_shader_float_controls2"], None => ShaderFloatControls2;
    PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR, ["VK_KHR_shader_maximal_reconvergence"], None =>
        ShaderMaximalReconvergence;
    PhysicalDeviceShaderQuadControlFeaturesKHR, ["VK_KHR_shader_quad_control"], None => ShaderQuadControl;
    PhysicalDeviceShaderSubgroupRotateFeaturesKHR, ["VK_KHR_shader_subgroup_rotate"], None =>
        ShaderSubgroupRotate ShaderSubgroupRotateClustered;
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR, ["VK_KHR_shader_subgroup_uniform_control_flow"], None =>
        ShaderSubgroupUniformControlFlow;
    PhysicalDeviceVertexAttributeDivisorFeaturesKHR, ["VK_EXT_vertex_attribute_divisor", "VK_KHR_vertex_attribute_divisor"], None =>
        VertexAttributeInstanceRateDivisor VertexAttributeInstanceRateZeroDivisor;
    PhysicalDeviceVideoMaintenance1FeaturesKHR, ["VK_KHR_video_maintenance1"], None => VideoMaintenance1;
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR, ["VK_KHR_workgroup_memory_explicit_layout"], None =>
        WorkgroupMemoryExplicitLayout WorkgroupMemoryExplicitLayoutScalarBlockLayout
        WorkgroupMemoryExplicitLayout8BitAccess WorkgroupMemoryExplicitLayout16BitAccess;
    PhysicalDevice4444FormatsFeaturesEXT, ["VK_EXT_4444_formats"], None => FormatA4R4G4B4 FormatA4B4G4R4;
    PhysicalDeviceASTCDecodeFeaturesEXT, ["VK_EXT_astc_decode_mode"], None => DecodeModeSharedExponent;
    PhysicalDeviceAddressBindingReportFeaturesEXT, ["VK_EXT_device_address_binding_report"], None =>
        ReportAddressBinding;
    PhysicalDeviceAttachmentFeedbackLoopDynamicStateFeaturesEXT, ["VK_EXT_attachment_feedback_loop_dynamic_state"], None =>
        AttachmentFeedbackLoopDynamicState;
    PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT, ["VK_EXT_attachment_feedback_loop_layout"], None =>
        AttachmentFeedbackLoopLayout;
    PhysicalDeviceBlendOperationAdvancedFeaturesEXT, ["VK_EXT_blend_operation_advanced"], None =>
        AdvancedBlendCoherentOperations;
    PhysicalDeviceBorderColorSwizzleFeaturesEXT, ["VK_EXT_border_color_swizzle"], None =>
        BorderColorSwizzle BorderColorSwizzleFromImage;
    PhysicalDeviceBufferDeviceAddressFeaturesEXT, ["VK_EXT_buffer_device_address"], None =>
        BufferDeviceAddressEXT BufferDeviceAddressCaptureReplayEXT BufferDeviceAddressMultiDeviceEXT;
    PhysicalDeviceColorWriteEnableFeaturesEXT, ["VK_EXT_color_write_enable"], None => ColorWriteEnable;
    PhysicalDeviceConditionalRenderingFeaturesEXT, ["VK_EXT_conditional_rendering"], None =>
        ConditionalRendering InheritedConditionalRendering;
    PhysicalDeviceCustomBorderColorFeaturesEXT, ["VK_EXT_custom_border_color"], None =>
        CustomBorderColors CustomBorderColorWithoutFormat;
    PhysicalDeviceDepthBiasControlFeaturesEXT, ["VK_EXT_depth_bias_control"], None =>
        DepthBiasControl LeastRepresentableValueForceUnormRepresentation FloatRepresentation DepthBiasExact;
    PhysicalDeviceDepthClampZeroOneFeaturesEXT, ["VK_EXT_depth_clamp_zero_one"], None => DepthClampZeroOne;
    PhysicalDeviceDepthClipControlFeaturesEXT, ["VK_EXT_depth_clip_control"], None => DepthClipControl;
    PhysicalDeviceDepthClipEnableFeaturesEXT, ["VK_EXT_depth_clip_enable"], None => DepthClipEnable;
    PhysicalDeviceDescriptorBufferFeaturesEXT, ["VK_EXT_descriptor_buffer"], None =>
        DescriptorBuffer DescriptorBufferCaptureReplay DescriptorBufferImageLayoutIgnored
        DescriptorBufferPushDescriptors;
    PhysicalDeviceDeviceMemoryReportFeaturesEXT, ["VK_EXT_device_memory_report"], None => DeviceMemoryReport;
    PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT, ["VK_EXT_dynamic_rendering_unused_attachments"], None =>
        DynamicRenderingUnusedAttachments;
    PhysicalDeviceExtendedDynamicState2FeaturesEXT, ["VK_EXT_extended_dynamic_state2"], None =>
        ExtendedDynamicState2 ExtendedDynamicState2LogicOp ExtendedDynamicState2PatchControlPoints;
    PhysicalDeviceExtendedDynamicState3FeaturesEXT, ["VK_EXT_extended_dynamic_state3"], None =>
        ExtendedDynamicState3TessellationDomainOrigin ExtendedDynamicState3DepthClampEnable
        ExtendedDynamicState3PolygonMode ExtendedDynamicState3RasterizationSamples ExtendedDynamicState3SampleMask
        ExtendedDynamicState3AlphaToCoverageEnable ExtendedDynamicState3AlphaToOneEnable
        ExtendedDynamicState3LogicOpEnable ExtendedDynamicState3ColorBlendEnable ExtendedDynamicState3ColorBlendEquation
        ExtendedDynamicState3ColorWriteMask ExtendedDynamicState3RasterizationStream
        ExtendedDynamicState3ConservativeRasterizationMode ExtendedDynamicState3ExtraPrimitiveOverestimationSize
        ExtendedDynamicState3DepthClipEnable ExtendedDynamicState3SampleLocationsEnable
        ExtendedDynamicState3ColorBlendAdvanced ExtendedDynamicState3ProvokingVertexMode
        ExtendedDynamicState3LineRasterizationMode ExtendedDynamicState3LineStippleEnable
        ExtendedDynamicState3DepthClipNegativeOneToOne ExtendedDynamicState3ViewportWScalingEnable
        ExtendedDynamicState3ViewportSwizzle ExtendedDynamicState3CoverageToColorEnable
        ExtendedDynamicState3CoverageToColorLocation ExtendedDynamicState3CoverageModulationMode
        ExtendedDynamicState3CoverageModulationTableEnable ExtendedDynamicState3CoverageModulationTable
        ExtendedDynamicState3CoverageReductionMode ExtendedDynamicState3RepresentativeFragmentTestEnable
        ExtendedDynamicState3ShadingRateImageEnable;
    PhysicalDeviceExtendedDynamicStateFeaturesEXT, ["VK_EXT_extended_dynamic_state"], None => ExtendedDynamicState;
    PhysicalDeviceFaultFeaturesEXT, ["VK_EXT_device_fault"], None => DeviceFault DeviceFaultVendorBinary;
    PhysicalDeviceFragmentDensityMap2FeaturesEXT, ["VK_EXT_fragment_density_map2"], None => FragmentDensityMapDeferred;
    PhysicalDeviceFragmentDensityMapFeaturesEXT, ["VK_EXT_fragment_density_map"], None =>
        FragmentDensityMap FragmentDensityMapDynamic FragmentDensityMapNonSubsampledImages;
    PhysicalDeviceFragmentShaderInterlockFeaturesEXT, ["VK_EXT_fragment_shader_interlock"], None =>
        FragmentShaderSampleInterlock FragmentShaderPixelInterlock FragmentShaderShadingRateInterlock;
    PhysicalDeviceFrameBoundaryFeaturesEXT, ["VK_EXT_frame_boundary"], None => FrameBoundary;
    PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT, ["VK_EXT_graphics_pipeline_library"], None =>
        GraphicsPipelineLibrary;
    PhysicalDeviceHostImageCopyFeaturesEXT, ["VK_EXT_host_image_copy"], None => HostImageCopy;
    PhysicalDeviceImage2DViewOf3DFeaturesEXT, ["VK_EXT_image_2d_view_of_3d"], None => Image2DViewOf3D Sampler2DViewOf3D;
    PhysicalDeviceImageCompressionControlFeaturesEXT, ["VK_EXT_image_compression_control"], None =>
        ImageCompressionControl;
    PhysicalDeviceImageCompressionControlSwapchainFeaturesEXT, ["VK_EXT_image_compression_control_swapchain"], None =>
        ImageCompressionControlSwapchain;
    PhysicalDeviceImageSlicedViewOf3DFeaturesEXT, ["VK_EXT_image_sliced_view_of_3d"], None => ImageSlicedViewOf3D;
    PhysicalDeviceImageViewMinLodFeaturesEXT, ["VK_EXT_image_view_min_lod"], None => MinLod;
    PhysicalDeviceLegacyDitheringFeaturesEXT, ["VK_EXT_legacy_dithering"], None => LegacyDithering;
    PhysicalDeviceMapMemoryPlacedFeaturesEXT, ["VK_EXT_map_memory_placed"], None =>
        MemoryMapPlaced MemoryMapRangePlaced MemoryUnmapReserve;
    PhysicalDeviceMemoryPriorityFeaturesEXT, ["VK_EXT_memory_priority"], None => MemoryPriority;
    PhysicalDeviceMeshShaderFeaturesEXT, ["VK_EXT_mesh_shader"], None =>
        TaskShader MeshShader MultiviewMeshShader PrimitiveFragmentShadingRateMeshShader MeshShaderQueries;
    PhysicalDeviceMultiDrawFeaturesEXT, ["VK_EXT_multi_draw"], None => MultiDraw;
    PhysicalDeviceMultisampledRenderToSingleSampledFeaturesEXT, ["VK_EXT_multisampled_render_to_single_sampled"], None =>
        MultisampledRenderToSingleSampled;
    PhysicalDeviceMutableDescriptorTypeFeaturesEXT, ["VK_VALVE_mutable_descriptor_type", "VK_EXT_mutable_descriptor_type"], None =>
        MutableDescriptorType;
    PhysicalDeviceNestedCommandBufferFeaturesEXT, ["VK_EXT_nested_command_buffer"], None =>
        NestedCommandBuffer NestedCommandBufferRendering NestedCommandBufferSimultaneousUse;
    PhysicalDeviceNonSeamlessCubeMapFeaturesEXT, ["VK_EXT_non_seamless_cube_map"], None => NonSeamlessCubeMap;
    PhysicalDeviceOpacityMicromapFeaturesEXT, ["VK_EXT_opacity_micromap"], None =>
        Micromap MicromapCaptureReplay MicromapHostCommands;
    PhysicalDevicePageableDeviceLocalMemoryFeaturesEXT, ["VK_EXT_pageable_device_local_memory"], None =>
        PageableDeviceLocalMemory;
    PhysicalDevicePipelineLibraryGroupHandlesFeaturesEXT, ["VK_EXT_pipeline_library_group_handles"], None =>
        PipelineLibraryGroupHandles;
    PhysicalDevicePipelinePropertiesFeaturesEXT, ["VK_EXT_pipeline_properties"], None => PipelinePropertiesIdentifier;
    PhysicalDevicePipelineProtectedAccessFeaturesEXT, ["VK_EXT_pipeline_protected_access"], None =>
        PipelineProtectedAccess;
    PhysicalDevicePipelineRobustnessFeaturesEXT, ["VK_EXT_pipeline_robustness"], None => PipelineRobustness;
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT, ["VK_EXT_primitive_topology_list_restart"], None =>
        PrimitiveTopologyListRestart PrimitiveTopologyPatchListRestart;
    PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT, ["VK_EXT_primitives_generated_query"], None =>
        PrimitivesGeneratedQuery PrimitivesGeneratedQueryWithRasterizerDiscard
        PrimitivesGeneratedQueryWithNonZeroStreams;
    PhysicalDeviceProvokingVertexFeaturesEXT, ["VK_EXT_provoking_vertex"], None =>
        ProvokingVertexLast TransformFeedbackPreservesProvokingVertex;
    PhysicalDeviceRGBA10X6FormatsFeaturesEXT, ["VK_EXT_rgba10x6_formats"], None => FormatRgba10x6WithoutYCbCrSampler;
    PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT, ["VK_ARM_rasterization_order_attachment_access", "VK_EXT_rasterization_order_attachment_access"], None =>
        RasterizationOrderColorAttachmentAccess RasterizationOrderDepthAttachmentAccess
        RasterizationOrderStencilAttachmentAccess;
    PhysicalDeviceRobustness2FeaturesEXT, ["VK_EXT_robustness2"], None =>
        RobustBufferAccess2 RobustImageAccess2 NullDescriptor;
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT, ["VK_EXT_shader_atomic_float2"], None =>
        ShaderBufferFloat16Atomics ShaderBufferFloat16AtomicAdd ShaderBufferFloat16AtomicMinMax
        ShaderBufferFloat32AtomicMinMax ShaderBufferFloat64AtomicMinMax ShaderSharedFloat16Atomics
        ShaderSharedFloat16AtomicAdd ShaderSharedFloat16AtomicMinMax ShaderSharedFloat32AtomicMinMax
        ShaderSharedFloat64AtomicMinMax ShaderImageFloat32AtomicMinMax SparseImageFloat32AtomicMinMax;
    PhysicalDeviceShaderAtomicFloatFeaturesEXT, ["VK_EXT_shader_atomic_float"], None =>
        ShaderBufferFloat32Atomics ShaderBufferFloat32AtomicAdd ShaderBufferFloat64Atomics ShaderBufferFloat64AtomicAdd
        ShaderSharedFloat32Atomics ShaderSharedFloat32AtomicAdd ShaderSharedFloat64Atomics ShaderSharedFloat64AtomicAdd
        ShaderImageFloat32Atomics ShaderImageFloat32AtomicAdd SparseImageFloat32Atomics SparseImageFloat32AtomicAdd;
    PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, ["VK_EXT_shader_image_atomic_int64"], None =>
        ShaderImageInt64Atomics SparseImageInt64Atomics;
    PhysicalDeviceShaderModuleIdentifierFeaturesEXT, ["VK_EXT_shader_module_identifier"], None =>
        ShaderModuleIdentifier;
    PhysicalDeviceShaderObjectFeaturesEXT, ["VK_EXT_shader_object"], None => ShaderObject;
    PhysicalDeviceShaderTileImageFeaturesEXT, ["VK_EXT_shader_tile_image"], None =>
        ShaderTileImageColorReadAccess ShaderTileImageDepthReadAccess ShaderTileImageStencilReadAccess;
    PhysicalDeviceSubpassMergeFeedbackFeaturesEXT, ["VK_EXT_subpass_merge_feedback"], None => SubpassMergeFeedback;
    PhysicalDeviceSwapchainMaintenance1FeaturesEXT, ["VK_EXT_swapchain_maintenance1"], None => SwapchainMaintenance1;
    PhysicalDeviceTexelBufferAlignmentFeaturesEXT, ["VK_EXT_texel_buffer_alignment"], None => TexelBufferAlignment;
    PhysicalDeviceTransformFeedbackFeaturesEXT, ["VK_EXT_transform_feedback"], None =>
        TransformFeedback GeometryStreams;
    PhysicalDeviceVertexInputDynamicStateFeaturesEXT, ["VK_EXT_vertex_input_dynamic_state"], None =>
        VertexInputDynamicState;
    PhysicalDeviceYcbcr2Plane444FormatsFeaturesEXT, ["VK_EXT_ycbcr_2plane_444_formats"], None => Ycbcr2plane444Formats;
    PhysicalDeviceYcbcrImageArraysFeaturesEXT, ["VK_EXT_ycbcr_image_arrays"], None => YcbcrImageArrays;
    PhysicalDeviceAmigoProfilingFeaturesSEC, ["VK_SEC_amigo_profiling"], None => AmigoProfiling;
    PhysicalDeviceClusterCullingShaderFeaturesHUAWEI, ["VK_HUAWEI_cluster_culling_shader"], None =>
        ClustercullingShader MultiviewClusterCullingShader;
    PhysicalDeviceCoherentMemoryFeaturesAMD, ["VK_AMD_device_coherent_memory"], None => DeviceCoherentMemory;
    PhysicalDeviceComputeShaderDerivativesFeaturesNV, ["VK_NV_compute_shader_derivatives"], None =>
        ComputeDerivativeGroupQuads ComputeDerivativeGroupLinear;
    PhysicalDeviceCooperativeMatrixFeaturesNV, ["VK_NV_cooperative_matrix"], None =>
        CooperativeMatrixNV CooperativeMatrixRobustBufferAccessNV;
    PhysicalDeviceCopyMemoryIndirectFeaturesNV, ["VK_NV_copy_memory_indirect"], None => IndirectCopy;
    PhysicalDeviceCornerSampledImageFeaturesNV, ["VK_NV_corner_sampled_image"], None => CornerSampledImage;
    PhysicalDeviceCoverageReductionModeFeaturesNV, ["VK_NV_coverage_reduction_mode"], None => CoverageReductionMode;
    PhysicalDeviceCubicClampFeaturesQCOM, ["VK_QCOM_filter_cubic_clamp"], None => CubicRangeClamp;
    PhysicalDeviceCubicWeightsFeaturesQCOM, ["VK_QCOM_filter_cubic_weights"], None => SelectableCubicWeights;
    PhysicalDeviceCudaKernelLaunchFeaturesNV, ["VK_NV_cuda_kernel_launch"], None => CudaKernelLaunchFeatures;
    PhysicalDeviceDedicatedAllocationImageAliasingFeaturesNV, ["VK_NV_dedicated_allocation_image_aliasing"], None =>
        DedicatedAllocationImageAliasing;
    PhysicalDeviceDescriptorPoolOverallocationFeaturesNV, ["VK_NV_descriptor_pool_overallocation"], None =>
        DescriptorPoolOverallocation;
    PhysicalDeviceDescriptorSetHostMappingFeaturesVALVE, ["VK_VALVE_descriptor_set_host_mapping"], None =>
        DescriptorSetHostMapping;
    PhysicalDeviceDeviceGeneratedCommandsComputeFeaturesNV, ["VK_NV_device_generated_commands_compute"], None =>
        DeviceGeneratedCompute DeviceGeneratedComputePipelines DeviceGeneratedComputeCaptureReplay;
    PhysicalDeviceDeviceGeneratedCommandsFeaturesNV, ["VK_NV_device_generated_commands"], None =>
        DeviceGeneratedCommands;
    PhysicalDeviceDiagnosticsConfigFeaturesNV, ["VK_NV_device_diagnostics_config"], None => DiagnosticsConfig;
    PhysicalDeviceDisplacementMicromapFeaturesNV, ["VK_NV_displacement_micromap"], None => DisplacementMicromap;
    PhysicalDeviceExclusiveScissorFeaturesNV, ["VK_NV_scissor_exclusive"], None => ExclusiveScissor;
    PhysicalDeviceExtendedSparseAddressSpaceFeaturesNV, ["VK_NV_extended_sparse_address_space"], None =>
        ExtendedSparseAddressSpace;
    PhysicalDeviceExternalFormatResolveFeaturesANDROID, ["VK_ANDROID_external_format_resolve"], None =>
        ExternalFormatResolve;
    PhysicalDeviceExternalMemoryRDMAFeaturesNV, ["VK_NV_external_memory_rdma"], None => ExternalMemoryRDMA;
    PhysicalDeviceExternalMemoryScreenBufferFeaturesQNX, ["VK_QNX_external_memory_screen_buffer"], None =>
        ScreenBufferImport;
    PhysicalDeviceFragmentDensityMapOffsetFeaturesQCOM, ["VK_QCOM_fragment_density_map_offset"], None =>
        FragmentDensityMapOffset;
    PhysicalDeviceFragmentShadingRateEnumsFeaturesNV, ["VK_NV_fragment_shading_rate_enums"], None =>
        FragmentShadingRateEnums SupersampleFragmentShadingRates NoInvocationFragmentShadingRates;
    PhysicalDeviceImageProcessing2FeaturesQCOM, ["VK_QCOM_image_processing2"], None => TextureBlockMatch2;
    PhysicalDeviceImageProcessingFeaturesQCOM, ["VK_QCOM_image_processing"], None =>
        TextureSampleWeighted TextureBoxFilter TextureBlockMatch;
    PhysicalDeviceInheritedViewportScissorFeaturesNV, ["VK_NV_inherited_viewport_scissor"], None =>
        InheritedViewportScissor2D;
    PhysicalDeviceInvocationMaskFeaturesHUAWEI, ["VK_HUAWEI_invocation_mask"], None => InvocationMask;
    PhysicalDeviceLinearColorAttachmentFeaturesNV, ["VK_NV_linear_color_attachment"], None => LinearColorAttachment;
    PhysicalDeviceMemoryDecompressionFeaturesNV, ["VK_NV_memory_decompression"], None => MemoryDecompression;
    PhysicalDeviceMeshShaderFeaturesNV, ["VK_NV_mesh_shader"], None => TaskShaderNV MeshShaderNV;
    PhysicalDeviceMultiviewPerViewRenderAreasFeaturesQCOM, ["VK_QCOM_multiview_per_view_render_areas"], None =>
        MultiviewPerViewRenderAreas;
    PhysicalDeviceMultiviewPerViewViewportsFeaturesQCOM, ["VK_QCOM_multiview_per_view_viewports"], None =>
        MultiviewPerViewViewports;
    PhysicalDeviceOpticalFlowFeaturesNV, ["VK_NV_optical_flow"], None => OpticalFlow;
    PhysicalDevicePerStageDescriptorSetFeaturesNV, ["VK_NV_per_stage_descriptor_set"], None =>
        PerStageDescriptorSet DynamicPipelineLayout;
    PhysicalDevicePresentBarrierFeaturesNV, ["VK_NV_present_barrier"], None => PresentBarrier;
    PhysicalDeviceRawAccessChainsFeaturesNV, ["VK_NV_raw_access_chains"], None => ShaderRawAccessChains;
    PhysicalDeviceRayTracingInvocationReorderFeaturesNV, ["VK_NV_ray_tracing_invocation_reorder"], None =>
        RayTracingInvocationReorder;
    PhysicalDeviceRayTracingMotionBlurFeaturesNV, ["VK_NV_ray_tracing_motion_blur"], None =>
        RayTracingMotionBlur RayTracingMotionBlurPipelineTraceRaysIndirect;
    PhysicalDeviceRayTracingValidationFeaturesNV, ["VK_NV_ray_tracing_validation"], None => RayTracingValidation;
    PhysicalDeviceRelaxedLineRasterizationFeaturesIMG, ["VK_IMG_relaxed_line_rasterization"], None =>
        RelaxedLineRasterization;
    PhysicalDeviceRenderPassStripedFeaturesARM, ["VK_ARM_render_pass_striped"], None => RenderPassStriped;
    PhysicalDeviceRepresentativeFragmentTestFeaturesNV, ["VK_NV_representative_fragment_test"], None =>
        RepresentativeFragmentTest;
    PhysicalDeviceSchedulingControlsFeaturesARM, ["VK_ARM_scheduling_controls"], None => SchedulingControls;
    PhysicalDeviceShaderAtomicFloat16VectorFeaturesNV, ["VK_NV_shader_atomic_float16_vector"], None =>
        ShaderFloat16VectorAtomics;
    PhysicalDeviceShaderCoreBuiltinsFeaturesARM, ["VK_ARM_shader_core_builtins"], None => ShaderCoreBuiltins;
    PhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD, ["VK_AMD_shader_early_and_late_fragment_tests"], None =>
        ShaderEarlyAndLateFragmentTests;
    PhysicalDeviceShaderEnqueueFeaturesAMDX, ["VK_AMDX_shader_enqueue"], None => ShaderEnqueue;
    PhysicalDeviceShaderImageFootprintFeaturesNV, ["VK_NV_shader_image_footprint"], None => ImageFootprint;
    PhysicalDeviceShaderIntegerFunctions2FeaturesINTEL, ["VK_INTEL_shader_integer_functions2"], None =>
        ShaderIntegerFunctions2;
    PhysicalDeviceShaderSMBuiltinsFeaturesNV, ["VK_NV_shader_sm_builtins"], None => ShaderSMBuiltins;
    PhysicalDeviceShadingRateImageFeaturesNV, ["VK_NV_shading_rate_image"], None =>
        ShadingRateImage ShadingRateCoarseSampleOrder;
    PhysicalDeviceSubpassShadingFeaturesHUAWEI, ["VK_HUAWEI_subpass_shading"], None => SubpassShading;
    PhysicalDeviceTilePropertiesFeaturesQCOM, ["VK_QCOM_tile_properties"], None => TileProperties;
    PhysicalDeviceYcbcrDegammaFeaturesQCOM, ["VK_QCOM_ycbcr_degamma"], None => YcbcrDegamma;
}
