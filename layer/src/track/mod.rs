//! The program's objects and command buffers, as plain data. Nothing here calls Vulkan.
//!
//! Steps and descriptors refer to buffers and images by serial numbers, which unlike handles are never used twice.

pub mod commands;
pub mod descriptors;
pub mod dynamic;
mod history;
pub mod passes;
pub mod pipelines;
pub mod spirv;

use std::sync::Arc;

use ash::vk;
use rustc_hash::FxHashMap as Map;

use crate::format::{self, Descriptor, Part, Place, Sampler, Subresource, View, Vk};
use descriptors::{DescriptorSet, PipelineLayout, SetLayout, Template};
use passes::{Framebuffer, RenderPass};
use pipelines::{Module, Pipeline};

/// Something that cannot be recorded, as a noun: "a sparse buffer".
pub type Unrecordable = &'static str;

/// Where a resource is bound.
#[derive(Clone, Copy, Default)]
pub struct Binding {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
    pub is_host_visible: bool,
}

pub struct Buffer {
    pub handle: vk::Buffer,
    pub name: String,
    pub size: u64,
    pub binding: Binding,
    /// Its device address, once the program has asked for it.
    pub address: Option<u64>,
    pub unrecordable: Option<Unrecordable>,
}

/// What submitted work has left in a subresource.
#[derive(Clone, Copy)]
pub struct Condition {
    pub layout: vk::ImageLayout,
    pub is_written: bool,
}

#[derive(Clone)]
pub struct Image {
    pub handle: vk::Image,
    /// With no contents.
    pub description: format::Image,
    pub binding: Binding,
    pub is_linear: bool,
    /// Whether it may be the source of a copy.
    pub is_readable: bool,
    /// Whether it may share its texels with another image.
    pub is_alias: bool,
    /// Whether a shader, the host or another process may write it with no command that says so.
    pub has_unseen_writes: bool,
    pub initial_layout: vk::ImageLayout,
    pub conditions: Map<Subresource, Condition>,
    pub unrecordable: Option<Unrecordable>,
}

impl Image {
    pub fn condition(&self, subresource: Subresource) -> Condition {
        let initial = Condition { layout: self.initial_layout, is_written: false };
        let Condition { layout, is_written } = self.conditions.get(&subresource).copied().unwrap_or(initial);
        Condition { layout, is_written: layout != vk::ImageLayout::UNDEFINED && (is_written || self.has_unseen_writes) }
    }
}

pub struct Swapchain {
    /// What each of its images is.
    pub image: Image,
    pub is_opaque: bool,
    pub images: Vec<vk::Image>,
}

#[derive(Default)]
pub struct Queue {
    pub family: u32,
    /// The debug labels that are open.
    pub labels: Vec<Arc<str>>,
}

/// The live objects of one device.
#[derive(Default)]
pub struct Objects {
    last_serial: usize,
    pub buffer_serials: Map<vk::Buffer, usize>,
    pub buffers: Map<usize, Buffer>,
    pub image_serials: Map<vk::Image, usize>,
    pub images: Map<usize, Image>,
    /// Whether each is visible to the host.
    pub memories: Map<vk::DeviceMemory, bool>,
    pub views: Map<vk::ImageView, View>,
    pub buffer_views: Map<vk::BufferView, Descriptor>,
    /// Each different sampler that there has been.
    pub samplers: Vec<Result<Sampler, Unrecordable>>,
    pub sampler_numbers: Map<vk::Sampler, usize>,
    pub modules: Map<vk::ShaderModule, Arc<Module>>,
    pub set_layouts: Map<vk::DescriptorSetLayout, Arc<SetLayout>>,
    pub pipeline_layouts: Map<vk::PipelineLayout, Arc<PipelineLayout>>,
    pub sets: Map<vk::DescriptorSet, DescriptorSet>,
    pub pools: Map<vk::DescriptorPool, rustc_hash::FxHashSet<vk::DescriptorSet>>,
    pub templates: Map<vk::DescriptorUpdateTemplate, Arc<Template>>,
    pub pipelines: Map<vk::Pipeline, Arc<Pipeline>>,
    pub render_passes: Map<vk::RenderPass, Arc<RenderPass>>,
    pub framebuffers: Map<vk::Framebuffer, Framebuffer>,
    pub swapchains: Map<vk::SwapchainKHR, Swapchain>,
    pub timelines: rustc_hash::FxHashSet<vk::Semaphore>,
    pub queues: Map<vk::Queue, Queue>,
}

/// The serial number of nothing.
pub const NO_RESOURCE: usize = 0;

impl Objects {
    pub fn new_serial(&mut self) -> usize {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn add_image(&mut self, image: Image) {
        let serial = self.new_serial();
        self.image_serials.insert(image.handle, serial);
        self.images.insert(serial, image);
    }

    pub fn remove_image(&mut self, handle: vk::Image) {
        if let Some(serial) = self.image_serials.remove(&handle) {
            self.images.remove(&serial);
        }
    }

    pub fn buffer_mut(&mut self, handle: vk::Buffer) -> Option<&mut Buffer> {
        self.buffers.get_mut(self.buffer_serials.get(&handle)?)
    }

    pub fn image_mut(&mut self, handle: vk::Image) -> Option<&mut Image> {
        self.images.get_mut(self.image_serials.get(&handle)?)
    }

    pub fn described(&self, serial: usize) -> Option<&format::Image> {
        self.images.get(&serial).map(|image| &image.description)
    }

    pub fn place(&self, buffer: vk::Buffer, offset: u64) -> Place {
        Place { buffer: self.buffer_serials.get(&buffer).copied().unwrap_or(NO_RESOURCE), offset }
    }

    /// A size that may be `VK_WHOLE_SIZE`.
    pub fn size_from(&self, place: Place, size: u64) -> u64 {
        match self.buffers.get(&place.buffer) {
            Some(buffer) if size == vk::WHOLE_SIZE => buffer.size.saturating_sub(place.offset),
            _ => size,
        }
    }

    /// A view of `range`, in the image's own type and format.
    pub fn range(&self, image: vk::Image, range: &vk::ImageSubresourceRange) -> Option<View> {
        let serial = *self.image_serials.get(&image)?;
        let image = self.described(serial)?;
        let until = |first: u32, count: u32, all: u32| {
            [first, if count == vk::REMAINING_ARRAY_LAYERS { all } else { first.saturating_add(count) }]
        };
        let ty = match image.ty.0 {
            vk::ImageType::TYPE_1D => vk::ImageViewType::TYPE_1D_ARRAY,
            vk::ImageType::TYPE_2D => vk::ImageViewType::TYPE_2D_ARRAY,
            _ => vk::ImageViewType::TYPE_3D,
        };
        Some(View {
            image: serial,
            ty: Vk(ty),
            aspects: Vk(range.aspect_mask),
            levels: until(range.base_mip_level, range.level_count, image.levels),
            layers: until(range.base_array_layer, range.layer_count, image.layers),
            format: None,
            swizzle: Default::default(),
        })
    }

    pub fn part(&self, image: vk::Image, layers: vk::ImageSubresourceLayers, offset: vk::Offset3D) -> Part {
        let range = vk::ImageSubresourceRange {
            aspect_mask: layers.aspect_mask,
            base_mip_level: layers.mip_level,
            level_count: 1,
            base_array_layer: layers.base_array_layer,
            layer_count: layers.layer_count,
        };
        let nothing =
            Part { image: NO_RESOURCE, aspects: Vk(layers.aspect_mask), layers: [0; 2], level: 0, offset: [0; 3] };
        Part { offset: corner(offset), ..self.range(image, &range).map_or(nothing, |view| view.part()) }
    }
}

pub fn corner(offset: vk::Offset3D) -> [u32; 3] {
    [offset.x, offset.y, offset.z].map(|coordinate| coordinate.max(0) as u32)
}

pub fn extent(extent: vk::Extent3D) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

pub fn rect(rect: &vk::Rect2D) -> [u32; 4] {
    [rect.offset.x.max(0) as u32, rect.offset.y.max(0) as u32, rect.extent.width, rect.extent.height]
}

/// JSON has no infinity.
pub fn finite(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(f32::MIN, f32::MAX) }
}
