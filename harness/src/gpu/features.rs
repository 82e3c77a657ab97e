//! Vulkan's structs of features, as memory.
//!
//! Every one is a header and a run of booleans, so one raw type serves for all.

use std::ffi::c_void;

use ash::vk;

use crate::plan::{Feature, FeatureGroup};

const MOST_MEMBERS: usize = size_of::<vk::PhysicalDeviceFeatures>() / size_of::<vk::Bool32>();

/// Room for any features struct.
#[repr(C)]
pub(super) struct RawFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    members: [vk::Bool32; MOST_MEMBERS],
}

impl RawFeatures {
    /// The struct of a group, with the features set that `is_on`.
    pub(super) fn new(group: &FeatureGroup, is_on: impl Fn(&Feature) -> bool) -> Self {
        let members = std::array::from_fn(|index| group.features.get(index).is_some_and(&is_on).into());
        Self { s_type: group.s_type, p_next: std::ptr::null_mut(), members }
    }

    /// The features that are set, if it is the struct of `group`.
    pub(super) fn features(&self, group: &FeatureGroup) -> impl Iterator<Item = Feature> {
        group.features.iter().zip(self.members).filter(|(_, value)| *value != vk::FALSE).map(|(feature, _)| *feature)
    }
}

/// Links structs into a chain and returns its head, which is valid until they move.
pub(super) fn chain(structs: &mut [RawFeatures]) -> *mut c_void {
    structs.iter_mut().rev().fold(std::ptr::null_mut(), |next, item| {
        item.p_next = next;
        std::ptr::from_mut(item).cast()
    })
}
