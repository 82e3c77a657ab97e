//! Reads the descriptors and push constants of an entry point.

use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use super::index::Global;
use super::lengths::specialized_lengths;
use super::{MembersUsed, Reader, malformed};
use crate::Diagnostic;
use crate::reflection::{Access, Binding, Dimension, ImageType, PushConstants, Resource, ResourceKind, Set};

/// The `VkFormat` of each SPIR-V image format from 1 on (Vulkan, "Compatibility Between SPIR-V
/// Image Formats and Vulkan Formats").
const IMAGE_FORMATS: &str = "R32G32B32A32_SFLOAT R16G16B16A16_SFLOAT R32_SFLOAT R8G8B8A8_UNORM R8G8B8A8_SNORM \
    R32G32_SFLOAT R16G16_SFLOAT B10G11R11_UFLOAT_PACK32 R16_SFLOAT R16G16B16A16_UNORM A2B10G10R10_UNORM_PACK32 \
    R16G16_UNORM R8G8_UNORM R16_UNORM R8_UNORM R16G16B16A16_SNORM R16G16_SNORM R8G8_SNORM R16_SNORM R8_SNORM \
    R32G32B32A32_SINT R16G16B16A16_SINT R8G8B8A8_SINT R32_SINT R32G32_SINT R16G16_SINT R8G8_SINT R16_SINT R8_SINT \
    R32G32B32A32_UINT R16G16B16A16_UINT R8G8B8A8_UINT R32_UINT A2B10G10R10_UINT_PACK32 R32G32_UINT R16G16_UINT \
    R8G8_UINT R16_UINT R8_UINT R64_UINT R64_SINT";

/// The SPIR-V number of an [`ImageType::format`].
pub fn image_format_number(format: &str) -> Option<u32> {
    (1..).zip(IMAGE_FORMATS.split(' ')).find_map(|(number, name)| (name == format).then_some(number))
}

impl Reader<'_> {
    /// In a module with several entry points, each has only the variables that it uses.
    fn declared(&self, classes: &[StorageClass]) -> Vec<Global> {
        let alone = self.index.entry_points.len() == 1;
        let wanted = |global: &Global| classes.contains(&global.class) && (alone || self.usage.of(global.id).is_some());
        self.index.globals.iter().copied().filter(wanted).collect()
    }

    pub(super) fn resources(&mut self) -> Result<Vec<(Resource, MembersUsed)>, Diagnostic> {
        let mut found = Vec::new();
        for global in
            self.declared(&[StorageClass::UniformConstant, StorageClass::Uniform, StorageClass::StorageBuffer])
        {
            let (ty, array) = self.types.without_arrays(global.ty)?;
            let kind = self.kind(global, ty)?;
            let (name, instance) = match kind.block() {
                Some(_) => self.block_names(global, ty)?,
                None => (self.index.name(global.id, None), None),
            };
            let number = |decoration| self.index.decoration(global.id, None, decoration).unwrap_or(0);
            let resource = Resource {
                name,
                instance,
                set: Set(number(Decoration::DescriptorSet)),
                binding: Binding(number(Decoration::Binding)),
                array,
                specialized_lengths: specialized_lengths(self.index, global.ty),
                stages: vec![self.stage],
                used: self.usage.of(global.id).is_some(),
                unit: None,
                input_attachment_index: self.index.decoration(global.id, None, Decoration::InputAttachmentIndex),
                kind,
            };
            found.push((resource, self.usage.members(global.id)));
        }
        found.sort_by_key(|(resource, _)| (resource.set, resource.binding));
        Ok(found)
    }

    pub(super) fn push_constants(&mut self) -> Result<Vec<(PushConstants, MembersUsed)>, Diagnostic> {
        let mut found = Vec::new();
        for global in self.declared(&[StorageClass::PushConstant]) {
            let (name, instance) = self.block_names(global, global.ty)?;
            let block = self.types.block(global.ty)?;
            found.push((
                PushConstants { name, instance, stages: vec![self.stage], block },
                self.usage.members(global.id),
            ));
        }
        Ok(found)
    }

    fn block_names(&mut self, global: Global, block: u32) -> Result<(String, Option<String>), Diagnostic> {
        let instance = Some(self.index.name(global.id, None)).filter(|name| !name.is_empty());
        let name = Some(self.index.name(block, None)).filter(|name| !name.is_empty());
        let name = name.or_else(|| instance.clone()).unwrap_or_default();
        self.types.count_part(&name)?;
        Ok((name, instance))
    }

    fn kind(&mut self, global: Global, id: u32) -> Result<ResourceKind, Diagnostic> {
        let ty = self.index.definition(id)?;
        if global.class != StorageClass::UniformConstant {
            let block = self.types.block(id)?;
            let storage =
                global.class == StorageClass::StorageBuffer || self.index.has(id, None, Decoration::BufferBlock);
            if !storage {
                return Ok(ResourceKind::UniformBuffer(block));
            }
            let members = 0..block.members.len() as u32;
            let access = self.access(global, |wanted| members.clone().all(|at| self.index.has(id, Some(at), wanted)));
            return Ok(ResourceKind::StorageBuffer { block, access });
        }
        Ok(match ty.op() {
            Op::TypeSampler => ResourceKind::Sampler,
            Op::TypeAccelerationStructureKHR => ResourceKind::AccelerationStructure,
            Op::TypeSampledImage => match self.image(ty.word(1)?)? {
                image if image.dimension == Dimension::Buffer => ResourceKind::UniformTexelBuffer(image),
                image => ResourceKind::CombinedImageSampler(image),
            },
            Op::TypeImage => {
                let (image, storage, access) = (self.image(id)?, ty.word(6)? == 2, self.access(global, |_| false));
                match (image.dimension, storage) {
                    (Dimension::Subpass, _) => ResourceKind::InputAttachment(image),
                    (Dimension::Buffer, true) => ResourceKind::StorageTexelBuffer { image, access },
                    (Dimension::Buffer, false) => ResourceKind::UniformTexelBuffer(image),
                    (_, true) => ResourceKind::StorageImage { image, access },
                    (_, false) => ResourceKind::SampledImage(image),
                }
            }
            _ => {
                let name = self.index.name(global.id, None);
                return Err(Diagnostic::new(format!(
                    "the uniform `{name}` has a type that no Vulkan descriptor holds"
                ))
                .help("put plain data in a block, and keep samplers and images out of structs"));
            }
        })
    }

    fn access(&self, global: Global, on_all_members: impl Fn(Decoration) -> bool) -> Access {
        let has = |decoration| self.index.has(global.id, None, decoration) || on_all_members(decoration);
        if has(Decoration::NonWritable) || !self.usage.of(global.id).is_some_and(|used| used.written) {
            Access::Read
        } else if has(Decoration::NonReadable) {
            Access::Write
        } else {
            Access::ReadWrite
        }
    }

    fn image(&self, id: u32) -> Result<ImageType, Diagnostic> {
        let ty = self.index.definition(id)?;
        let (Op::TypeImage, &[_, sampled, dimension, depth, arrayed, multisampled, _, format, ..]) =
            (ty.op(), ty.operands)
        else {
            return Err(malformed(format_args!("id {id} is not an image type")));
        };
        let dimension = match Dim::from_u32(dimension) {
            Some(Dim::Dim1D) => Dimension::D1,
            Some(Dim::Dim2D | Dim::DimRect) => Dimension::D2,
            Some(Dim::Dim3D) => Dimension::D3,
            Some(Dim::DimCube) => Dimension::Cube,
            Some(Dim::DimBuffer) => Dimension::Buffer,
            Some(Dim::DimSubpassData) => Dimension::Subpass,
            _ => return Err(malformed("an image has an unknown dimension")),
        };
        Ok(ImageType {
            dimension,
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            shadow: depth == 1,
            sampled: self.types.scalar(sampled)?,
            format: format.checked_sub(1).and_then(|at| IMAGE_FORMATS.split(' ').nth(at as usize)).map(str::to_owned),
        })
    }
}
