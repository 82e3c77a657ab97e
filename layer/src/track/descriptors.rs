//! Descriptor sets and their layouts.

use std::collections::BTreeMap;
use std::sync::Arc;

use ash::vk;

use crate::format::{Descriptor, PushRange};

pub struct LayoutBinding {
    pub ty: vk::DescriptorType,
    /// For an inline uniform block, its bytes.
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
    pub immutable_samplers: Vec<Option<usize>>,
    pub is_partially_bound: bool,
}

impl LayoutBinding {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.ty, vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC | vk::DescriptorType::STORAGE_BUFFER_DYNAMIC)
    }
}

#[derive(Default)]
pub struct SetLayout(pub BTreeMap<u32, LayoutBinding>);

impl SetLayout {
    /// The dynamic offsets that the bindings before `end` take.
    pub fn dynamic_offsets(&self, end: u32) -> usize {
        self.0.range(..end).filter(|(_, binding)| binding.is_dynamic()).map(|(_, binding)| binding.count as usize).sum()
    }

    /// The binding and element of each descriptor from this one on. An update runs over into later bindings.
    pub fn elements(&self, binding: u32, element: u32) -> impl Iterator<Item = (u32, u32)> + '_ {
        let mut skipped = element;
        self.0.range(binding..).flat_map(move |(&binding, layout)| {
            let first = skipped.min(layout.count);
            skipped -= first;
            (first..layout.count).map(move |element| (binding, element))
        })
    }
}

#[derive(Default)]
pub struct PipelineLayout {
    pub sets: Vec<Arc<SetLayout>>,
    pub push_ranges: Vec<PushRange>,
}

/// What was written to one element of a binding.
#[derive(Clone)]
pub enum Written {
    Descriptor(Descriptor),
    /// Of an inline uniform block.
    Byte(u8),
}

#[derive(Clone)]
pub struct DescriptorSet {
    pub layout: Arc<SetLayout>,
    /// By binding and element.
    pub written: BTreeMap<(u32, u32), Written>,
}

impl DescriptorSet {
    pub fn new(layout: Arc<SetLayout>) -> Self {
        Self { layout, written: BTreeMap::new() }
    }

    pub fn write(&mut self, update: Update) {
        for (at, value) in self.layout.elements(update.binding, update.element).zip(update.values) {
            self.written.insert(at, value);
        }
    }

    /// The serial numbers of the images that a shader may store to through it.
    pub fn storage_images(&self) -> impl Iterator<Item = usize> {
        let is_storage =
            |binding| self.layout.0.get(binding).is_some_and(|own| own.ty == vk::DescriptorType::STORAGE_IMAGE);
        self.written.iter().filter_map(move |((binding, _), value)| match value {
            Written::Descriptor(Descriptor::Image { view, .. }) if is_storage(binding) => Some(view.image),
            _ => None,
        })
    }

    pub fn read(&self, binding: u32, element: u32, count: u32) -> Vec<Written> {
        let value = |at| self.written.get(&at).cloned().unwrap_or(Written::Descriptor(Descriptor::Unset));
        self.layout.elements(binding, element).take(count as usize).map(value).collect()
    }
}

/// Values for neighbouring elements.
pub struct Update {
    pub binding: u32,
    pub element: u32,
    pub values: Vec<Written>,
}

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    pub bind_point: vk::PipelineBindPoint,
}
