//! Fills descriptor sets and binds them, with their pipeline and push constants.

use ash::vk;
use vk_sync::AccessType;

use super::record::Recorder;
use super::{GpuError, barriers};
use crate::plan::{Bindings, DescriptorPlan, LayoutBinding, View};
use crate::scene::SamplerState;

impl Recorder<'_> {
    pub(super) fn bind(&mut self, bindings: &Bindings, frame: u32) -> Result<(), GpuError> {
        let plan = &self.plan.pipelines[bindings.pipeline];
        let pipeline = &self.pipelines[bindings.pipeline];
        let sets = self.supplies.descriptor_sets(&plan.bindings, &pipeline.set_layouts, &mut self.batch)?;
        let mut dynamic_offsets = Vec::new();
        for (binding, descriptors) in plan.bindings.iter().zip(&bindings.descriptors) {
            for (element, descriptor) in (0..).zip(descriptors) {
                if matches!(
                    binding.ty,
                    vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC | vk::DescriptorType::STORAGE_BUFFER_DYNAMIC
                ) {
                    dynamic_offsets.push(match descriptor {
                        Some(DescriptorPlan::Buffer { dynamic_offset: Some(offset), .. }) => *offset,
                        _ => 0,
                    });
                }
                if let Some(descriptor) = descriptor {
                    self.write(sets[binding.set.0 as usize], binding, element, descriptor)?;
                }
            }
        }
        let mut push_constants = bindings.push_constants.clone();
        bindings.advances.iter().for_each(|advance| advance.apply(&mut push_constants, frame));
        self.put_addresses(&bindings.addresses, &mut push_constants);
        // SAFETY: the command buffer is recording, and the sets and range are the pipeline layout's.
        unsafe {
            self.device.cmd_bind_pipeline(self.commands, pipeline.point, pipeline.raw);
            if !sets.is_empty() {
                self.device.cmd_bind_descriptor_sets(
                    self.commands,
                    pipeline.point,
                    pipeline.layout,
                    0,
                    &sets,
                    &dynamic_offsets,
                );
            }
            if let Some((stages, _)) = plan.push_range {
                self.device.cmd_push_constants(self.commands, pipeline.layout, stages, 0, &push_constants);
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        set: vk::DescriptorSet,
        binding: &LayoutBinding,
        element: u32,
        descriptor: &DescriptorPlan,
    ) -> Result<(), GpuError> {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding.binding.0)
            .dst_array_element(element)
            .descriptor_type(binding.ty);
        let (buffers, texels, images, structures);
        let mut of_structures = vk::WriteDescriptorSetAccelerationStructureKHR::default();
        let write = match *descriptor {
            DescriptorPlan::Buffer { buffer, offset, range, .. } => {
                buffers = [vk::DescriptorBufferInfo { buffer: self.buffers[buffer.0], offset, range }];
                write.buffer_info(&buffers)
            }
            DescriptorPlan::TexelBuffer(buffer, format) => {
                let info = vk::BufferViewCreateInfo::default()
                    .buffer(self.buffers[buffer.0])
                    .format(format.vk())
                    .range(vk::WHOLE_SIZE);
                texels = [self.batch.buffer_view(&info)?];
                write.texel_buffer_view(&texels)
            }
            DescriptorPlan::Image(view, sampler) => {
                let access = match binding.ty {
                    vk::DescriptorType::STORAGE_IMAGE => AccessType::AnyShaderReadOther,
                    _ => AccessType::AnyShaderReadSampledImageOrUniformTexelBuffer,
                };
                images = [vk::DescriptorImageInfo {
                    sampler: sampler.map(|state| self.sampler(state)).transpose()?.unwrap_or_default(),
                    image_view: self.view(view)?,
                    image_layout: barriers::layout(&self.plan.images[view.image.0], access),
                }];
                write.image_info(&images)
            }
            DescriptorPlan::Structure(index) => {
                structures = [self.structures[index.0].raw];
                of_structures = of_structures.acceleration_structures(&structures);
                write.descriptor_count(1).push_next(&mut of_structures)
            }
            DescriptorPlan::Sampler(state) => {
                images = [vk::DescriptorImageInfo::default().sampler(self.sampler(state)?)];
                write.image_info(&images)
            }
        };
        // SAFETY: the set is not yet bound, and the planner matched the descriptor to the binding's type.
        unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }

    pub(super) fn view(&mut self, view: View) -> Result<vk::ImageView, GpuError> {
        if let Some(known) = self.views.get(&view) {
            return Ok(*known);
        }
        let [r, g, b, a] = view.swizzle;
        let image = &self.plan.images[view.image.0].image;
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(view.aspects)
            .base_mip_level(view.base_mip)
            .level_count(view.mips)
            .base_array_layer(view.base_layer)
            .layer_count(view.layers);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.images[view.image.0])
            .view_type(view.ty)
            .format(view.format.unwrap_or(image.format).vk())
            .components(vk::ComponentMapping { r, g, b, a })
            .subresource_range(range);
        let raw = self.arena.image_view(&info)?;
        self.arena.device.name(raw, &image.name);
        self.views.insert(view, raw);
        Ok(raw)
    }

    fn sampler(&mut self, state: SamplerState) -> Result<vk::Sampler, GpuError> {
        if let Some((_, known)) = self.samplers.iter().find(|(known, _)| *known == state) {
            return Ok(*known);
        }
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(state.mag_filter)
            .min_filter(state.min_filter)
            .mipmap_mode(state.mipmap_mode)
            .address_mode_u(state.address[0])
            .address_mode_v(state.address[1])
            .address_mode_w(state.address[2])
            .border_color(state.border)
            .mip_lod_bias(state.lod_bias)
            .min_lod(state.min_lod)
            .max_lod(state.max_lod)
            .anisotropy_enable(state.anisotropy.is_some())
            .max_anisotropy(state.anisotropy.unwrap_or(1.0))
            .compare_enable(state.compare.is_some())
            .compare_op(state.compare.unwrap_or_default())
            .unnormalized_coordinates(state.unnormalized);
        if state.non_seamless {
            info.flags = vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
        }
        let mut custom = vk::SamplerCustomBorderColorCreateInfoEXT::default();
        if let Some(float32) = state.custom_border {
            custom.custom_border_color = vk::ClearColorValue { float32 };
            info = info.border_color(vk::BorderColor::FLOAT_CUSTOM_EXT).push_next(&mut custom);
        }
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(state.reduction);
        if state.reduction != vk::SamplerReductionMode::WEIGHTED_AVERAGE {
            info = info.push_next(&mut reduction);
        }
        let raw = self.arena.sampler(&info)?;
        self.samplers.push((state, raw));
        Ok(raw)
    }
}
