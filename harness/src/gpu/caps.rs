//! Asks a physical device what it offers.

use ash::vk;

use super::features::{self, GROUPS};
use super::instance::{API_VERSION, Instance, extension_names};
use super::{GpuError, called};
use crate::plan::{DeviceCaps, feature_key};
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

    let api_version = caps.api_version.min(API_VERSION);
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
    Ok(caps)
}

fn add_properties(instance: &ash::Instance, physical: vk::PhysicalDevice, caps: &mut DeviceCaps) {
    let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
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

    macro_rules! add {
        ($($member:ident)*) => {
            let members = [$((stringify!($member), floats.$member)),*];
            caps.properties.extend(members.iter().filter(|(_, value)| *value != vk::FALSE).map(|(name, _)| feature_key(name)));
        };
    }
    add! {
        shader_signed_zero_inf_nan_preserve_float16 shader_signed_zero_inf_nan_preserve_float32
        shader_signed_zero_inf_nan_preserve_float64 shader_denorm_preserve_float16 shader_denorm_preserve_float32
        shader_denorm_preserve_float64 shader_denorm_flush_to_zero_float16 shader_denorm_flush_to_zero_float32
        shader_denorm_flush_to_zero_float64 shader_rounding_mode_rte_float16 shader_rounding_mode_rte_float32
        shader_rounding_mode_rte_float64 shader_rounding_mode_rtz_float16 shader_rounding_mode_rtz_float32
        shader_rounding_mode_rtz_float64
    }
}
