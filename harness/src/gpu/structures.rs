//! Makes acceleration structures, and records their builds.

use ash::vk::{self, AccelerationStructureTypeKHR as Level, BufferUsageFlags as Usage};

use super::arena::Arena;
use super::device::Device;
use super::{GpuError, barriers, called};
use crate::plan::{GeometryPlan, StructureContents, StructurePlan};
use crate::resolve::BOX_BYTES;
use crate::scene::Instance;

/// What Vulkan wants the address of instances to be a multiple of.
const INSTANCE_ALIGNMENT: u64 = 16;

type Geometry = vk::AccelerationStructureGeometryKHR<'static>;

/// A structure that has its memory, and all that a build of it needs.
pub(super) struct Structure {
    pub(super) raw: vk::AccelerationStructureKHR,
    address: vk::DeviceAddress,
    level: Level,
    /// They point to no memory of the host.
    geometries: Vec<Geometry>,
    counts: Vec<u32>,
    scratch: vk::DeviceAddress,
}

impl Structure {
    /// `earlier` are the plan's structures so far, and `buffers` all its buffers.
    pub(super) fn new(
        arena: &mut Arena,
        plan: &StructurePlan,
        earlier: &[Self],
        buffers: &[vk::Buffer],
    ) -> Result<Self, GpuError> {
        let (level, geometries, counts) = match &plan.contents {
            StructureContents::Geometries(planned) => (
                Level::BOTTOM_LEVEL,
                planned.iter().map(|geometry| primitives(&arena.device, geometry, buffers)).collect(),
                planned.iter().map(|geometry| geometry.count).collect(),
            ),
            StructureContents::Instances(planned) => {
                let records = planned.iter().flat_map(|(bottom, instance)| record(instance, earlier[bottom.0].address));
                let usage = Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
                let address = arena.aligned_data(&plan.name, &Vec::from_iter(records), usage, INSTANCE_ALIGNMENT)?;
                (Level::TOP_LEVEL, vec![instances(address)], vec![planned.len() as u32])
            }
        };
        let mut structure = Self { raw: Default::default(), address: 0, level, geometries, counts, scratch: 0 };
        structure.allocate(arena, &plan.name)?;
        Ok(structure)
    }

    fn allocate(&mut self, arena: &mut Arena, name: &str) -> Result<(), GpuError> {
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        // SAFETY: the planner asked for the extension, and there is a count for each geometry.
        unsafe {
            let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
            let functions = arena.device.structures();
            functions.get_acceleration_structure_build_sizes(on_device, &self.build_info(), &self.counts, &mut sizes);
        }
        let alignment = arena.device.scratch_alignment.max(1);
        let scratch = arena.device_buffer(name, sizes.build_scratch_size + alignment, Usage::STORAGE_BUFFER)?;
        self.scratch = arena.device.address_of(scratch).next_multiple_of(alignment);

        let size = sizes.acceleration_structure_size;
        let storage = arena.device_buffer(name, size, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
        let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(storage).size(size).ty(self.level);
        // SAFETY: the buffer is the arena's, and as large as the device asked.
        let created = unsafe { arena.device.structures().create_acceleration_structure(&info, None) };
        let raw = created.map_err(called("vkCreateAccelerationStructureKHR"))?;
        // SAFETY: the arena runs this once, before it frees the buffer, when no work is in flight.
        arena.defer(move |device| unsafe { device.structures().destroy_acceleration_structure(raw, None) });
        arena.device.name(raw, name);
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
        // SAFETY: the structure is alive, and its buffer is bound to memory.
        self.address = unsafe { arena.device.structures().get_acceleration_structure_device_address(&info) };
        self.raw = raw;
        Ok(())
    }

    fn build_info(&self) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(self.level)
            .mode(vk::BuildAccelerationStructureModeKHR::BUILD)
            .geometries(&self.geometries)
            .dst_acceleration_structure(self.raw)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address: self.scratch })
    }

    /// Records a build, outside any render pass. It waits for all before it, and all after wait for it.
    pub(super) fn build(&self, device: &Device, commands: vk::CommandBuffer) {
        let range = |count: &u32| vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(*count);
        let ranges: Vec<_> = self.counts.iter().map(range).collect();
        barriers::wait_for_all(&device.raw, commands);
        // SAFETY: the command buffer is recording, and the buffers hold as many primitives as the ranges count.
        unsafe { device.structures().cmd_build_acceleration_structures(commands, &[self.build_info()], &[&ranges]) };
        barriers::wait_for_all(&device.raw, commands);
    }
}

fn at(device_address: vk::DeviceAddress) -> vk::DeviceOrHostAddressConstKHR {
    vk::DeviceOrHostAddressConstKHR { device_address }
}

fn primitives(device: &Device, plan: &GeometryPlan, buffers: &[vk::Buffer]) -> Geometry {
    let start = device.address_of(buffers[plan.buffer.0]);
    let geometry = Geometry::default().flags(plan.flags);
    let Some(layout) = plan.triangles else {
        let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().data(at(start)).stride(BOX_BYTES);
        return geometry
            .geometry_type(vk::GeometryTypeKHR::AABBS)
            .geometry(vk::AccelerationStructureGeometryDataKHR { aabbs });
    };
    let mut triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(layout.format.vk())
        .vertex_data(at(start + layout.offset))
        .vertex_stride(layout.stride)
        .max_vertex(layout.vertices.saturating_sub(1))
        .index_type(vk::IndexType::NONE_KHR);
    if let Some((indices, ty)) = layout.indices {
        triangles = triangles.index_type(ty).index_data(at(device.address_of(buffers[indices.0])));
    }
    geometry
        .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })
}

fn instances(address: vk::DeviceAddress) -> Geometry {
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(at(address));
    let data = vk::AccelerationStructureGeometryDataKHR { instances };
    Geometry::default().geometry_type(vk::GeometryTypeKHR::INSTANCES).geometry(data)
}

/// The bytes of a `VkAccelerationStructureInstanceKHR`.
fn record(instance: &Instance, bottom_level: vk::DeviceAddress) -> impl Iterator<Item = u8> + use<> {
    let index_and_mask = instance.custom_index | u32::from(instance.mask) << 24;
    let group_and_flags = instance.hit_group | instance.flags.as_raw() << 24;
    let words = instance.transform.map(f32::to_bits).into_iter().chain([index_and_mask, group_and_flags]);
    words.flat_map(u32::to_le_bytes).chain(bottom_level.to_le_bytes())
}
