//! Asks a physical device what it offers.

use ash::vk;

use super::arena::image_info;
use super::features::{self, GROUPS};
use super::instance::{Instance, extension_names};
use super::{GpuError, called};
use crate::plan::{DeviceCaps, ImagePlan, NEWEST_VULKAN, describe_shape, feature_key};
use crate::scene::Image;
use crate::texel::{Format, Named};

pub(super) fn query(instance: &Instance, physical: vk::PhysicalDevice) -> Result<DeviceCaps, GpuError> {
    let raw = &instance.raw;
    // SAFETY: `instance` listed `physical`.
    let (properties, extensions) =
        unsafe { (raw.get_physical_device_properties(physical), raw.enumerate_device_extension_properties(physical)) };
    let extensions = extensions.map_err(called("vkEnumerateDeviceExtensionProperties"))?;
    let mut caps = DeviceCaps {
        api_version: properties.api_version,
        extensions: extension_names(&extensions).into_iter().collect(),
        instance_extensions: instance.extensions.iter().cloned().collect(),
        known_features: GROUPS.iter().flat_map(|group| group.members()).map(|(key, _)| key).collect(),
        limits: properties.limits,
        ..DeviceCaps::default()
    };
    for format in Format::all().map(Format::vk) {
        caps.formats.resize(format.as_raw() as usize, vk::FormatProperties::default());
        // SAFETY: as above, and the format is one of Vulkan 1.0.
        caps.formats.push(unsafe { raw.get_physical_device_format_properties(physical, format) });
    }
    for format in Format::all() {
        let (ty, tiling, usage) = (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL, vk::ImageUsageFlags::TRANSFER_DST);
        // SAFETY: as above.
        let found = unsafe {
            raw.get_physical_device_image_format_properties(
                physical,
                format.vk(),
                ty,
                tiling,
                usage,
                vk::ImageCreateFlags::empty(),
            )
        };
        caps.sample_counts.extend(found.map(|found| (format, found.sample_counts)));
    }

    let api_version = caps.api_version.min(NEWEST_VULKAN);
    let groups: Vec<_> =
        GROUPS.iter().filter(|group| group.is_core(api_version) || caps.extensions.contains(group.extension)).collect();
    let mut structs: Vec<_> = groups.iter().map(|group| group.zeroed()).collect();
    // SAFETY: the head is tagged and laid out as `VkPhysicalDeviceFeatures2`. Each struct is one
    // that the device knows, has room for all its members, and stays put during the call.
    unsafe { (raw.fp_v1_1().get_physical_device_features2)(physical, features::chain(&mut structs).cast()) };
    for (group, values) in groups.iter().zip(&structs) {
        caps.features
            .extend(group.members().filter(|(_, index)| values.members[*index] != vk::FALSE).map(|(key, _)| key));
    }
    add_properties(raw, physical, &mut caps);
    // SAFETY: `instance` listed `physical`.
    let memory = unsafe { raw.get_physical_device_memory_properties(physical) };
    let heaps =
        memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    caps.image_memory = heaps.map(|heap| heap.size).max().unwrap_or(0);
    Ok(caps)
}

fn add_properties(instance: &ash::Instance, physical: vk::PhysicalDevice, caps: &mut DeviceCaps) {
    let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut blend = vk::PhysicalDeviceBlendOperationAdvancedPropertiesEXT::default();
    let mut subset = vk::PhysicalDevicePortabilitySubsetPropertiesKHR::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
    if caps.extensions.contains("VK_EXT_blend_operation_advanced") {
        chain = chain.push_next(&mut blend);
    }
    if caps.is_subset() {
        chain = chain.push_next(&mut subset);
    }
    if caps.has_feature("subgroupSizeControl") {
        chain = chain.push_next(&mut sizes);
    }
    if caps.api_version >= vk::API_VERSION_1_2 || caps.extensions.contains("VK_KHR_shader_float_controls") {
        chain = chain.push_next(&mut floats);
    }
    // SAFETY: `instance` listed `physical`, which knows each struct in the chain.
    unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
    caps.subgroup_operations = subgroup.supported_operations;
    caps.subgroup_stages = subgroup.supported_stages;
    caps.subgroup_sizes = [sizes.min_subgroup_size, sizes.max_subgroup_size];
    caps.sized_subgroup_stages = sizes.required_subgroup_size_stages;
    caps.advanced_blend_targets = blend.advanced_blend_max_color_attachments;
    caps.stride_alignment = subset.min_vertex_input_binding_stride_alignment;

    macro_rules! add {
        ($from:ident: $($member:ident)*) => {
            let members = [$((stringify!($member), $from.$member)),*];
            caps.properties.extend(members.iter().filter(|(_, value)| *value != vk::FALSE).map(|(name, _)| feature_key(name)));
        };
    }
    add! { subgroup: quad_operations_in_all_stages }
    add! { blend: advanced_blend_all_operations }
    add! {
        floats:
        shader_signed_zero_inf_nan_preserve_float16 shader_signed_zero_inf_nan_preserve_float32
        shader_signed_zero_inf_nan_preserve_float64 shader_denorm_preserve_float16 shader_denorm_preserve_float32
        shader_denorm_preserve_float64 shader_denorm_flush_to_zero_float16 shader_denorm_flush_to_zero_float32
        shader_denorm_flush_to_zero_float64 shader_rounding_mode_rte_float16 shader_rounding_mode_rte_float32
        shader_rounding_mode_rte_float64 shader_rounding_mode_rtz_float16 shader_rounding_mode_rtz_float32
        shader_rounding_mode_rtz_float64
    }
}

/// What the device lacks to make an image. Its limits and format features, which the planner has
/// checked, only hint at that: a device may have no 3D depth images, say, or no large ones of one format.
pub(super) fn lacked_for(instance: &Instance, physical: vk::PhysicalDevice, plan: &ImagePlan) -> Option<String> {
    let (info, image) = (image_info(plan), &plan.image);
    // SAFETY: `instance` listed `physical`, and the values are those of Vulkan 1.0.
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
    let ([width, height, depth], Image { mips, layers, samples, .. }) = (image.extent, image);
    match () {
        () if width > most.width || height > most.height || depth > most.depth => {
            Some(format!("{} of {width}x{height}x{depth} texels", shape()))
        }
        () if *mips > max_mip_levels || *layers > max_array_layers => {
            Some(format!("{} with {mips} levels and {layers} layers", shape()))
        }
        () if !sample_counts.contains(info.samples) => Some(format!("{} with {samples} samples", shape())),
        () => None,
    }
}
