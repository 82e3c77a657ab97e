//! Asks a physical device what it offers.

use ash::vk;

use super::arena::image_info;
use super::features::{self, RawFeatures};
use super::instance::{Instance, extension_names};
use super::{GpuError, called};
use crate::plan::{DeviceCaps, FEATURE_GROUPS, Feature, FeatureGroup, FloatControl, ImagePlan, Property};
use crate::resolve::describe_shape;
use crate::scene::Image;
use crate::texel::Format;

pub(super) fn query(instance: &Instance, physical: vk::PhysicalDevice) -> Result<DeviceCaps, GpuError> {
    let raw = &instance.raw;
    // SAFETY: `instance` listed `physical`.
    let properties = unsafe { raw.get_physical_device_properties(physical) };
    // SAFETY: as above.
    let extensions = unsafe { raw.enumerate_device_extension_properties(physical) };
    let extensions = extensions.map_err(called("vkEnumerateDeviceExtensionProperties"))?;
    let mut caps = DeviceCaps {
        api_version: properties.api_version,
        extensions: extension_names(&extensions).into_iter().collect(),
        instance_extensions: instance.extensions.iter().cloned().collect(),
        limits: properties.limits,
        mixes_views: mixes_views(&properties),
        ..DeviceCaps::default()
    };
    let knows = |format: &Format| format.extension().is_none_or(|name| caps.extensions.contains(name));
    let formats: Vec<_> = Format::every().filter(knows).collect();
    for &format in &formats {
        // SAFETY: as above, and the device knows the format.
        caps.formats.insert(format, unsafe { raw.get_physical_device_format_properties(physical, format.vk()) });
    }
    for format in formats.into_iter().filter(|format| !format.is_compressed()) {
        // SAFETY: as above.
        let found = unsafe {
            raw.get_physical_device_image_format_properties(
                physical,
                format.vk(),
                vk::ImageType::TYPE_2D,
                vk::ImageTiling::OPTIMAL,
                vk::ImageUsageFlags::TRANSFER_DST,
                vk::ImageCreateFlags::empty(),
            )
        };
        caps.sample_counts.extend(found.map(|found| (format, found.sample_counts)));
    }

    let is_known = |group: &&FeatureGroup| {
        group.is_core(caps.used_version()) || group.extensions.iter().any(|name| caps.extensions.contains(*name))
    };
    let groups: Vec<_> = FEATURE_GROUPS.iter().filter(is_known).collect();
    let mut structs: Vec<_> = groups.iter().map(|group| RawFeatures::new(group, |_| false)).collect();
    // SAFETY: the head is tagged and laid out as `VkPhysicalDeviceFeatures2`. Each struct is one
    // that the device knows, has room for all its members, and stays put during the call.
    unsafe { (raw.fp_v1_1().get_physical_device_features2)(physical, features::chain(&mut structs).cast()) };
    caps.features = groups.iter().zip(&structs).flat_map(|(group, values)| values.features(group)).collect();
    add_properties(raw, physical, &mut caps);
    // SAFETY: `instance` listed `physical`.
    let memory = unsafe { raw.get_physical_device_memory_properties(physical) };
    let heaps =
        memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    caps.image_memory = heaps.map(|heap| heap.size).max().unwrap_or(0);
    Ok(caps)
}

/// lavapipe 22 draws clipped triangles into the layer of an earlier view. 26 is the oldest known not to.
fn mixes_views(properties: &vk::PhysicalDeviceProperties) -> bool {
    let is_lavapipe = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32;
    is_lavapipe && vk::api_version_major(properties.driver_version) < 26
}

fn add_properties(instance: &ash::Instance, physical: vk::PhysicalDevice, caps: &mut DeviceCaps) {
    let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut blend = vk::PhysicalDeviceBlendOperationAdvancedPropertiesEXT::default();
    let mut subset = vk::PhysicalDevicePortabilitySubsetPropertiesKHR::default();
    let mut multiview = vk::PhysicalDeviceMultiviewProperties::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup).push_next(&mut multiview);
    if caps.extensions.contains("VK_EXT_blend_operation_advanced") {
        chain = chain.push_next(&mut blend);
    }
    let mut meshes = vk::PhysicalDeviceMeshShaderPropertiesEXT::default();
    if caps.has_feature(Feature::MeshShader) {
        chain = chain.push_next(&mut meshes);
    }
    let mut structures = vk::PhysicalDeviceAccelerationStructurePropertiesKHR::default();
    if caps.has_feature(Feature::AccelerationStructure) {
        chain = chain.push_next(&mut structures);
    }
    let mut rays = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default();
    if caps.has_feature(Feature::RayTracingPipeline) {
        chain = chain.push_next(&mut rays);
    }
    let mut depth_resolve = vk::PhysicalDeviceDepthStencilResolveProperties::default();
    if caps.extensions.contains("VK_KHR_depth_stencil_resolve") {
        chain = chain.push_next(&mut depth_resolve);
    }
    if caps.is_subset() {
        chain = chain.push_next(&mut subset);
    }
    if caps.has_feature(Feature::SubgroupSizeControl) {
        chain = chain.push_next(&mut sizes);
    }
    if caps.api_version >= vk::API_VERSION_1_2 || caps.extensions.contains("VK_KHR_shader_float_controls") {
        chain = chain.push_next(&mut floats);
    }
    // SAFETY: `instance` listed `physical`, which knows each struct in the chain.
    unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
    let p_next = std::ptr::null_mut();
    caps.meshes = vk::PhysicalDeviceMeshShaderPropertiesEXT { p_next, ..meshes };
    caps.structures = vk::PhysicalDeviceAccelerationStructurePropertiesKHR { p_next, ..structures };
    caps.rays = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR { p_next, ..rays };
    caps.depth_resolve = vk::PhysicalDeviceDepthStencilResolveProperties { p_next, ..depth_resolve };
    caps.subgroup_operations = subgroup.supported_operations;
    caps.subgroup_stages = subgroup.supported_stages;
    caps.subgroup_sizes = [sizes.min_subgroup_size, sizes.max_subgroup_size];
    caps.sized_subgroup_stages = sizes.required_subgroup_size_stages;
    caps.advanced_blend_targets = blend.advanced_blend_max_color_attachments;
    caps.most_views = multiview.max_multiview_view_count;
    caps.stride_alignment = subset.min_vertex_input_binding_stride_alignment;

    let others = [
        (Property::QuadOperationsInAllStages, subgroup.quad_operations_in_all_stages),
        (Property::AdvancedBlendAllOperations, blend.advanced_blend_all_operations),
    ];
    let all = float_controls(&floats).chain(others);
    caps.properties = all.filter(|(_, value)| *value != vk::FALSE).map(|(property, _)| property).collect();
}

fn float_controls(floats: &vk::PhysicalDeviceFloatControlsProperties) -> impl Iterator<Item = (Property, vk::Bool32)> {
    let controls = [
        (
            FloatControl::SignedZeroInfNanPreserve,
            [
                floats.shader_signed_zero_inf_nan_preserve_float16,
                floats.shader_signed_zero_inf_nan_preserve_float32,
                floats.shader_signed_zero_inf_nan_preserve_float64,
            ],
        ),
        (
            FloatControl::DenormPreserve,
            [
                floats.shader_denorm_preserve_float16,
                floats.shader_denorm_preserve_float32,
                floats.shader_denorm_preserve_float64,
            ],
        ),
        (
            FloatControl::DenormFlushToZero,
            [
                floats.shader_denorm_flush_to_zero_float16,
                floats.shader_denorm_flush_to_zero_float32,
                floats.shader_denorm_flush_to_zero_float64,
            ],
        ),
        (
            FloatControl::RoundToEven,
            [
                floats.shader_rounding_mode_rte_float16,
                floats.shader_rounding_mode_rte_float32,
                floats.shader_rounding_mode_rte_float64,
            ],
        ),
        (
            FloatControl::RoundToZero,
            [
                floats.shader_rounding_mode_rtz_float16,
                floats.shader_rounding_mode_rtz_float32,
                floats.shader_rounding_mode_rtz_float64,
            ],
        ),
    ];
    let of_each_width =
        |(control, values)| [16, 32, 64].map(|bits| Property::Float(control, bits)).into_iter().zip(values);
    controls.into_iter().flat_map(of_each_width)
}

/// What the device lacks to make an image. Its limits and format features, which the planner has
/// checked, only hint at that: a device may have no 3D depth images, say, or no large ones of one format.
pub(super) fn lacked_for(instance: &Instance, physical: vk::PhysicalDevice, plan: &ImagePlan) -> Option<String> {
    let info = image_info(plan);
    let image = &plan.image;
    // SAFETY: `instance` listed `physical`, which knows the format, and the other values are those of Vulkan 1.0.
    let found = unsafe {
        (instance.raw).get_physical_device_image_format_properties(
            physical,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        )
    };
    let shape = || format!("{} as {}", image.format, describe_shape(image));
    let Ok(vk::ImageFormatProperties { max_extent: most, max_mip_levels, max_array_layers, sample_counts, .. }) = found
    else {
        return Some(format!("{}, for {:?}", shape(), info.usage));
    };
    let Image { extent: [width, height, depth], mips, layers, samples, .. } = *image;
    match () {
        () if width > most.width || height > most.height || depth > most.depth => {
            Some(format!("{} of {width}x{height}x{depth} texels", shape()))
        }
        () if mips > max_mip_levels || layers > max_array_layers => {
            Some(format!("{} with {mips} levels and {layers} layers", shape()))
        }
        () if !sample_counts.contains(info.samples) => Some(format!("{} with {samples} samples", shape())),
        () => None,
    }
}
