//! The commands that copy, clear and change layouts. The two versions of each region name their fields alike.

use std::ffi::c_void;

use ash::vk::{self, ImageLayout as Layout};

use crate::ffi::array;
use crate::format::{BufferImageCopy, ImageCopy, Step, Vk};
use crate::track::commands::{Command, CommandBuffer};
use crate::track::{Objects, corner, extent};

macro_rules! buffer_copy {
    ($objects:expr, $from:expr, $to:expr) => {
        |region| Step::CopyBuffer {
            from: $objects.place($from, region.src_offset),
            to: $objects.place($to, region.dst_offset),
            size: region.size,
        }
    };
}

macro_rules! buffer_image_copy {
    ($step:ident, $objects:expr, $buffer:expr, $image:expr) => {
        |region| {
            Step::$step(BufferImageCopy {
                buffer: $objects.place($buffer, region.buffer_offset),
                image: $objects.part($image, region.image_subresource, region.image_offset),
                extent: extent(region.image_extent),
                row_length: region.buffer_row_length,
                image_height: region.buffer_image_height,
            })
        }
    };
}

macro_rules! image_copy {
    ($step:ident, $objects:expr, $from:expr, $to:expr) => {
        |region| {
            Step::$step(ImageCopy {
                from: $objects.part($from, region.src_subresource, region.src_offset),
                to: $objects.part($to, region.dst_subresource, region.dst_offset),
                extent: extent(region.extent),
            })
        }
    };
}

macro_rules! blit {
    ($objects:expr, $from:expr, $to:expr, $filter:expr) => {
        |region| Step::Blit {
            from: $objects.part($from, region.src_subresource, region.src_offsets[0]),
            from_end: corner(region.src_offsets[1]),
            to: $objects.part($to, region.dst_subresource, region.dst_offsets[0]),
            to_end: corner(region.dst_offsets[1]),
            filter: Vk($filter),
        }
    };
}

macro_rules! transitions {
    ($buffer:expr, $objects:expr, $barriers:expr) => {
        for barrier in $barriers.iter().filter(|barrier| barrier.old_layout != barrier.new_layout) {
            if let Some(view) = $objects.range(barrier.image, &barrier.subresource_range) {
                $buffer.commands.push(Command::Transition {
                    range: (&view).into(),
                    from: barrier.old_layout,
                    to: barrier.new_layout,
                });
            }
        }
    };
}

commands! { |buffer, objects|
    fn vkCmdCopyBuffer(from: vk::Buffer, to: vk::Buffer, count: u32, regions: *const vk::BufferCopy) {
        each(buffer, array(regions, count), buffer_copy!(objects, from, to));
    }
    fn vkCmdCopyBuffer2 | vkCmdCopyBuffer2KHR(info: &vk::CopyBufferInfo2<'_>) {
        each(buffer, array(info.p_regions, info.region_count), buffer_copy!(objects, info.src_buffer, info.dst_buffer));
    }
    fn vkCmdCopyBufferToImage(
        from: vk::Buffer, to: vk::Image, layout: Layout, count: u32, regions: *const vk::BufferImageCopy
    ) {
        each(buffer, array(regions, count), buffer_image_copy!(Upload, objects, from, to));
    }
    fn vkCmdCopyBufferToImage2 | vkCmdCopyBufferToImage2KHR(info: &vk::CopyBufferToImageInfo2<'_>) {
        each(
            buffer,
            array(info.p_regions, info.region_count),
            buffer_image_copy!(Upload, objects, info.src_buffer, info.dst_image),
        );
    }
    fn vkCmdCopyImageToBuffer(
        from: vk::Image, layout: Layout, to: vk::Buffer, count: u32, regions: *const vk::BufferImageCopy
    ) {
        each(buffer, array(regions, count), buffer_image_copy!(Download, objects, to, from));
    }
    fn vkCmdCopyImageToBuffer2 | vkCmdCopyImageToBuffer2KHR(info: &vk::CopyImageToBufferInfo2<'_>) {
        each(
            buffer,
            array(info.p_regions, info.region_count),
            buffer_image_copy!(Download, objects, info.dst_buffer, info.src_image),
        );
    }
    fn vkCmdCopyImage(
        from: vk::Image,
        from_layout: Layout,
        to: vk::Image,
        to_layout: Layout,
        count: u32,
        regions: *const vk::ImageCopy
    ) {
        each(buffer, array(regions, count), image_copy!(CopyImage, objects, from, to));
    }
    fn vkCmdCopyImage2 | vkCmdCopyImage2KHR(info: &vk::CopyImageInfo2<'_>) {
        each(
            buffer,
            array(info.p_regions, info.region_count),
            image_copy!(CopyImage, objects, info.src_image, info.dst_image),
        );
    }
    fn vkCmdResolveImage(
        from: vk::Image,
        from_layout: Layout,
        to: vk::Image,
        to_layout: Layout,
        count: u32,
        regions: *const vk::ImageResolve
    ) {
        each(buffer, array(regions, count), image_copy!(Resolve, objects, from, to));
    }
    fn vkCmdResolveImage2 | vkCmdResolveImage2KHR(info: &vk::ResolveImageInfo2<'_>) {
        each(
            buffer,
            array(info.p_regions, info.region_count),
            image_copy!(Resolve, objects, info.src_image, info.dst_image),
        );
    }
    fn vkCmdBlitImage(
        from: vk::Image,
        from_layout: Layout,
        to: vk::Image,
        to_layout: Layout,
        count: u32,
        regions: *const vk::ImageBlit,
        filter: vk::Filter
    ) {
        each(buffer, array(regions, count), blit!(objects, from, to, filter));
    }
    fn vkCmdBlitImage2 | vkCmdBlitImage2KHR(info: &vk::BlitImageInfo2<'_>) {
        each(
            buffer,
            array(info.p_regions, info.region_count),
            blit!(objects, info.src_image, info.dst_image, info.filter),
        );
    }

    fn vkCmdUpdateBuffer(to: vk::Buffer, offset: u64, size: u64, data: *const c_void) {
        buffer.commands.push(Command::Update(objects.place(to, offset), array(data.cast(), size as u32).to_vec()));
    }
    fn vkCmdFillBuffer(to: vk::Buffer, offset: u64, size: u64, word: u32) {
        let to = objects.place(to, offset);
        buffer.push(Step::Fill { to, size: objects.size_from(to, size) / 4 * 4, word });
    }
    fn vkCmdCopyQueryPoolResults(
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        to: vk::Buffer,
        offset: u64,
        stride: u64,
        flags: vk::QueryResultFlags
    ) {
        let least = if flags.contains(vk::QueryResultFlags::TYPE_64) { 8 } else { 4 };
        buffer
            .commands
            .push(Command::QueryResults(objects.place(to, offset), stride.max(least).saturating_mul(count.into())));
    }
    fn vkCmdClearColorImage(
        image: vk::Image,
        layout: Layout,
        color: *const vk::ClearColorValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange
    ) {
        clear(buffer, objects, image, vk::ClearValue { color: *color }, array(ranges, count));
    }
    fn vkCmdClearDepthStencilImage(
        image: vk::Image,
        layout: Layout,
        given: *const vk::ClearDepthStencilValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange
    ) {
        let mut value = vk::ClearValue::default();
        value.depth_stencil = *given;
        clear(buffer, objects, image, value, array(ranges, count));
    }

    fn vkCmdPipelineBarrier(
        before: u32,
        after: u32,
        flags: u32,
        memory_count: u32,
        memory: *const c_void,
        buffer_count: u32,
        buffers: *const c_void,
        count: u32,
        barriers: *const vk::ImageMemoryBarrier<'_>
    ) {
        transitions!(buffer, objects, array(barriers, count));
    }
    fn vkCmdWaitEvents(
        event_count: u32,
        events: *const vk::Event,
        before: u32,
        after: u32,
        memory_count: u32,
        memory: *const c_void,
        buffer_count: u32,
        buffers: *const c_void,
        count: u32,
        barriers: *const vk::ImageMemoryBarrier<'_>
    ) {
        transitions!(buffer, objects, array(barriers, count));
    }
    fn vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(info: &vk::DependencyInfo<'_>) {
        transitions!(buffer, objects, array(info.p_image_memory_barriers, info.image_memory_barrier_count));
    }
    fn vkCmdWaitEvents2 | vkCmdWaitEvents2KHR(
        count: u32, events: *const vk::Event, infos: *const vk::DependencyInfo<'_>
    ) {
        for info in array(infos, count) {
            transitions!(buffer, objects, array(info.p_image_memory_barriers, info.image_memory_barrier_count));
        }
    }
}

fn each<Region>(buffer: &mut CommandBuffer, regions: &[Region], step: impl Fn(&Region) -> Step) {
    regions.iter().for_each(|region| buffer.push(step(region)));
}

fn clear(
    buffer: &mut CommandBuffer,
    objects: &Objects,
    image: vk::Image,
    value: vk::ClearValue,
    ranges: &[vk::ImageSubresourceRange],
) {
    for view in ranges.iter().filter_map(|range| objects.range(image, range)) {
        buffer.push(objects.clear(view, None, value));
    }
}
