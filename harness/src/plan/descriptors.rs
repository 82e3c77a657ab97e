//! Builds a pipeline's set layouts from the reflection, and decides what each descriptor holds.

use std::collections::BTreeSet;

use ash::vk::{self, DescriptorType as Ty};
use vk_sync::AccessType;

use super::binds::{Given, Inputs, Packed};
use super::targets::wide_format;
use super::{Accesses, DescriptorPlan, Graphics, LayoutBinding, Object, Planner, Result, lacks, stage_flags};
use crate::emitter::reflection::{Access, Binding, Reflection, Resource, ResourceKind, Set};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{BufferView, Descriptor, PipelineState, ProgramId, StencilFace, Strictness, UnitKind, UnsetInputs};

/// The highest binding number. Drivers take memory for every number below the highest, and may crash.
pub const MAX_BINDING: u32 = 65_535;

/// The descriptor type of a resource, unless a script makes it dynamic.
pub fn descriptor_type(kind: &ResourceKind) -> Ty {
    match kind {
        ResourceKind::UniformBuffer(_) => Ty::UNIFORM_BUFFER,
        ResourceKind::StorageBuffer { .. } => Ty::STORAGE_BUFFER,
        ResourceKind::CombinedImageSampler(_) => Ty::COMBINED_IMAGE_SAMPLER,
        ResourceKind::SampledImage(_) => Ty::SAMPLED_IMAGE,
        ResourceKind::StorageImage { .. } => Ty::STORAGE_IMAGE,
        ResourceKind::UniformTexelBuffer(_) => Ty::UNIFORM_TEXEL_BUFFER,
        ResourceKind::StorageTexelBuffer { .. } => Ty::STORAGE_TEXEL_BUFFER,
        ResourceKind::Sampler => Ty::SAMPLER,
        ResourceKind::InputAttachment(_) => Ty::INPUT_ATTACHMENT,
        ResourceKind::AccelerationStructure => Ty::ACCELERATION_STRUCTURE_KHR,
    }
}

fn without_dynamic(ty: Ty) -> Ty {
    match ty {
        Ty::UNIFORM_BUFFER_DYNAMIC => Ty::UNIFORM_BUFFER,
        Ty::STORAGE_BUFFER_DYNAMIC => Ty::STORAGE_BUFFER,
        other => other,
    }
}

/// Whether a descriptor of type `ty` serves a resource.
pub(crate) fn serves(ty: Ty, resource: &Resource) -> bool {
    let own = descriptor_type(&resource.kind);
    own == without_dynamic(ty) || (ty == Ty::COMBINED_IMAGE_SAMPLER && matches!(own, Ty::SAMPLER | Ty::SAMPLED_IMAGE))
}

/// One binding of the pipeline being planned.
pub(super) struct Site<'a> {
    pub(super) layout: LayoutBinding,
    /// The resources that the shaders declare there, used ones first, with their indices.
    declared: Vec<(usize, &'a Resource)>,
    pub(super) bottom_up: bool,
    /// Whether the draw may change its depth or stencil.
    pub(super) writes_depth: bool,
    program: ProgramId,
}

impl Site<'_> {
    pub(super) fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.declared.iter().map(|(_, resource)| *resource)
    }

    pub(super) fn label(&self, element: u32) -> String {
        match self.resources().next().filter(|resource| !resource.name.is_empty()) {
            Some(resource) => resource.element_name(element),
            None => format!("set {}, binding {}", self.layout.set, self.layout.binding),
        }
    }

    pub(super) fn is_written(&self) -> bool {
        self.resources().any(|resource| resource.used && resource.kind.access() != Access::Read)
    }

    /// Declares how shaders touch a storage resource here.
    pub(super) fn touch_storage(&self, object: Object, accesses: &mut Accesses) {
        accesses.push((object, AccessType::AnyShaderReadOther));
        // The layer goes by the `readonly` decoration, not by what the code does.
        accesses.push((object, AccessType::AnyShaderWrite));
    }
}

fn writes_depth(state: &PipelineState) -> bool {
    let changes = |face: &StencilFace| {
        face.write_mask != 0 && [face.fail, face.pass, face.depth_fail] != [vk::StencilOp::KEEP; 3]
    };
    (state.depth_test && state.depth_write) || (state.stencil_test && [state.front, state.back].iter().any(changes))
}

type Sets = (Vec<LayoutBinding>, Vec<Vec<Option<DescriptorPlan>>>);

impl Planner<'_> {
    pub(super) fn descriptor_sets(
        &mut self,
        span: &Span,
        program: ProgramId,
        reflection: &Reflection,
        graphics: Option<&Graphics>,
        inputs: &mut Inputs,
        accesses: &mut Accesses,
    ) -> Result<Sets> {
        let declared = reflection.resources.iter().map(|resource| (resource.set, resource.binding));
        let mut sites = Vec::new();
        for at in declared.chain(inputs.bindings.keys().copied()).collect::<BTreeSet<_>>() {
            let given = inputs.bindings.remove(&at).unwrap_or_default();
            sites.push((self.site(span, program, reflection, graphics, at, &given)?, given));
        }
        let layouts: Vec<_> = sites.iter().map(|(site, _)| site.layout).collect();
        let colors = graphics.map_or(0, |graphics| graphics.pass.colors.len() as u32);
        self.require_for_layout(span, &layouts, colors)?;
        let mut contents = Vec::new();
        for (site, mut given) in sites {
            let mut elements = Vec::new();
            for element in 0..site.layout.count {
                elements.push(self.element(span, &site, element, &mut given, inputs, accesses)?);
                self.tally.host_bytes += size_of::<DescriptorPlan>() as u64;
                self.require_memory(span)?;
            }
            contents.push(elements);
        }
        Ok((layouts, contents))
    }

    fn site<'r>(
        &self,
        span: &Span,
        program: ProgramId,
        reflection: &'r Reflection,
        graphics: Option<&Graphics>,
        (set, binding): (Set, Binding),
        given: &Given,
    ) -> Result<Site<'r>> {
        let mut declared: Vec<_> =
            reflection.resources.iter().enumerate().filter(|(_, at)| (at.set, at.binding) == (set, binding)).collect();
        declared.sort_by_key(|(_, resource)| !resource.used);
        if binding.0 > MAX_BINDING {
            let name = declared.first().map(|(_, resource)| format!(" of `{}`", resource.label())).unwrap_or_default();
            return Err(span.error(format!("the binding {binding}{name} is past the limit of {MAX_BINDING}")).into());
        }
        let own = declared.first().map(|(_, resource)| descriptor_type(&resource.kind));
        let used = || declared.iter().map(|(_, resource)| *resource).filter(|resource| resource.used);
        let is_dynamic = given
            .descriptors
            .values()
            .any(|each| matches!(each.value, Descriptor::Buffer(BufferView { dynamic_offset: Some(_), .. })));
        let ty = match (given.ty.or(own).unwrap_or_default(), is_dynamic) {
            (Ty::UNIFORM_BUFFER, true) => Ty::UNIFORM_BUFFER_DYNAMIC,
            (Ty::STORAGE_BUFFER, true) => Ty::STORAGE_BUFFER_DYNAMIC,
            // A texture and a sampler on one binding are the halves of a combined descriptor.
            (ty @ (Ty::SAMPLER | Ty::SAMPLED_IMAGE), _)
                if given.ty.is_none() && !used().all(|each| serves(ty, each)) =>
            {
                Ty::COMBINED_IMAGE_SAMPLER
            }
            (ty, _) => ty,
        };
        if let Some(odd) = used().find(|resource| !serves(ty, resource)) {
            let span = given.descriptors.values().next().map_or(span, |first| &first.span);
            let message = format!(
                "set {set}, binding {binding} holds a {ty:?} descriptor, but `{}` there is a {}",
                odd.label(),
                odd.kind.noun()
            );
            return Err(span.error(message).into());
        }
        if matches!(ty, Ty::INPUT_ATTACHMENT | Ty::ACCELERATION_STRUCTURE_KHR) {
            return Err(crate::scene::Refusal::Unsupported(
                span.error(format!("shaderproof cannot bind {ty:?} descriptors")),
            ));
        }
        declared.retain(|(_, resource)| serves(ty, resource));
        let stages = match declared.is_empty() {
            true => stage_flags(reflection.stages.iter().map(|interface| interface.stage)),
            false => stage_flags(declared.iter().flat_map(|(_, resource)| resource.stages.iter().copied())),
        };
        let given_count = given.descriptors.last_key_value().map_or(1, |(last, _)| last + 1);
        let count = declared.iter().map(|(_, resource)| resource.count()).fold(given_count, u32::max);
        self.within(span, "descriptors to a stage", count, self.caps.limits.max_per_stage_resources.min(1 << 16))?;
        let layout = LayoutBinding { set, binding, ty, count, stages };
        let writes_depth = graphics.is_some_and(|graphics| writes_depth(&graphics.state));
        Ok(Site { layout, declared, writes_depth, bottom_up: reflection.conventions.bottom_up, program })
    }

    fn element(
        &mut self,
        span: &Span,
        site: &Site,
        element: u32,
        given: &mut Given,
        inputs: &Inputs,
        accesses: &mut Accesses,
    ) -> Result<Option<DescriptorPlan>> {
        let (resource, packed) = (site.resources().next(), given.blocks.remove(&element));
        let descriptor = match given.descriptors.get(&element) {
            Some(descriptor) if packed.is_some() => {
                let message = format!("`{}` is given both a buffer and values for its members", site.label(element));
                return Err(descriptor.span.error(message).into());
            }
            Some(descriptor) => Some(descriptor),
            None if packed.is_none() => {
                resource.and_then(|resource| self.in_unit(site, resource, element, given, inputs))
            }
            None => None,
        };
        if let Some(descriptor) = descriptor {
            return self.descriptor(site, element, descriptor, accesses).map(Some);
        }
        let Some(resource) = resource.filter(|resource| resource.used || packed.is_some()) else {
            return self.unread(span, site, accesses);
        };
        let has_default = match self.scene.rules.unset {
            UnsetInputs::GlDefaults => true,
            // Which members of a uniform block may be left out has been checked already.
            UnsetInputs::Refused => packed.is_some() || site.layout.ty == Ty::UNIFORM_BUFFER,
            UnsetInputs::Zero => packed.is_some(),
        };
        match (&resource.kind, resource.kind.block()) {
            // A script may leave out the end of an array that its shaders never reach.
            _ if !has_default && self.scene.rules.unset == UnsetInputs::Zero && !given.descriptors.is_empty() => {
                Ok(None)
            }
            _ if !has_default => {
                let (name, noun) = (site.label(element), resource.kind.noun());
                Err(span.error(format!("the program uses the {noun} `{name}`, which nothing sets")).into())
            }
            (_, Some(block)) => {
                self.buffer_range(span, site, block.size.into())?;
                let mut bytes = packed.unwrap_or_else(|| Packed::initial(block)).bytes;
                bytes.resize(bytes.len().max(block.size as usize).max(1).next_multiple_of(4), 0);
                let (name, range) = (site.label(element), self.buffer_range(span, site, bytes.len() as u64)?);
                let buffer = match site.layout.ty {
                    Ty::UNIFORM_BUFFER => self.constant(&name, bytes, vk::BufferUsageFlags::UNIFORM_BUFFER),
                    _ => self.scratch(&name, range, bytes, vk::BufferUsageFlags::STORAGE_BUFFER),
                };
                Ok(Some(DescriptorPlan::Buffer { buffer, offset: 0, range, dynamic_offset: None }))
            }
            (ResourceKind::UniformTexelBuffer(image), _) => {
                let buffer =
                    self.constant(&site.label(element), vec![0; 16], vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER);
                Ok(Some(DescriptorPlan::TexelBuffer(buffer, wide_format(image.sampled))))
            }
            (ResourceKind::Sampler, _) => Ok(Some(DescriptorPlan::Sampler(Default::default()))),
            (kind, _) => match kind.image().filter(|_| site.layout.ty != Ty::STORAGE_TEXEL_BUFFER) {
                Some(image) => self.incomplete_texture(span, site, image, accesses).map(Some),
                None => {
                    Err(span.error(format!("the program uses `{}`, which nothing sets", site.label(element))).into())
                }
            },
        }
    }

    /// What the OpenGL unit or binding point of an element holds for it.
    fn in_unit<'i>(
        &self,
        site: &Site,
        resource: &Resource,
        element: u32,
        given: &Given,
        inputs: &'i Inputs<'i>,
    ) -> Option<&'i Spanned<&'i Descriptor>> {
        let kind = match site.layout.ty {
            Ty::UNIFORM_BUFFER if resource.name == Resource::GLOBALS => return None,
            Ty::UNIFORM_BUFFER => UnitKind::UniformBuffer,
            Ty::STORAGE_BUFFER => UnitKind::StorageBuffer,
            Ty::STORAGE_IMAGE | Ty::STORAGE_TEXEL_BUFFER => UnitKind::Image,
            _ => UnitKind::Texture,
        };
        let unit = given
            .units
            .get(&element)
            .copied()
            .or(resource.unit.map(|first| first.saturating_add(element)))
            .unwrap_or(0);
        inputs.units.get(&(kind, unit))?.iter().rev().find(|held| match (held.value, resource.kind.image()) {
            (Descriptor::Texture(view), Some(image)) => self.suits(&held.span, view, image),
            (Descriptor::TexelBuffer(..), _) => {
                matches!(site.layout.ty, Ty::UNIFORM_TEXEL_BUFFER | Ty::STORAGE_TEXEL_BUFFER)
            }
            _ => true,
        })
    }

    fn descriptor(
        &mut self,
        site: &Site,
        element: u32,
        given: &Spanned<&Descriptor>,
        accesses: &mut Accesses,
    ) -> Result<DescriptorPlan> {
        let span = &given.span;
        match (given.value, without_dynamic(site.layout.ty)) {
            (Descriptor::Buffer(view), Ty::UNIFORM_BUFFER | Ty::STORAGE_BUFFER) => {
                self.buffer_descriptor(span, site, view, accesses)
            }
            (&Descriptor::TexelBuffer(buffer, format), Ty::UNIFORM_TEXEL_BUFFER | Ty::STORAGE_TEXEL_BUFFER) => {
                self.texel_buffer(span, site, element, buffer, format, accesses)
            }
            (Descriptor::Texture(view), Ty::COMBINED_IMAGE_SAMPLER | Ty::SAMPLED_IMAGE | Ty::STORAGE_IMAGE) => {
                self.texture(span, site, element, self.find_image(span, &view.image)?, view, accesses)
            }
            (Descriptor::Sampler(state), Ty::SAMPLER) => {
                self.require_for_sampler(span, state).map(|()| DescriptorPlan::Sampler(*state))
            }
            (other, ty) => {
                let given = match other {
                    Descriptor::Buffer(_) => "a buffer",
                    Descriptor::TexelBuffer(..) => "a texel buffer",
                    Descriptor::Texture(_) => "a texture",
                    Descriptor::Sampler(_) => "a sampler",
                };
                let noun = site.resources().next().map_or(format!("{ty:?}"), |resource| resource.kind.noun().into());
                Err(span.error(format!("`{}` is a {noun}, and is given {given}", site.label(element))).into())
            }
        }
    }

    fn buffer_descriptor(
        &mut self,
        span: &Span,
        site: &Site,
        view: &BufferView,
        accesses: &mut Accesses,
    ) -> Result<DescriptorPlan> {
        let (limits, declared) = (&self.caps.limits, &self.scene.buffers[view.buffer.0]);
        let is_uniform = without_dynamic(site.layout.ty) == Ty::UNIFORM_BUFFER;
        let (usage, alignment) = match is_uniform {
            true => (vk::BufferUsageFlags::UNIFORM_BUFFER, limits.min_uniform_buffer_offset_alignment),
            false => (vk::BufferUsageFlags::STORAGE_BUFFER, limits.min_storage_buffer_offset_alignment),
        };
        let dynamic = u64::from(view.dynamic_offset.unwrap_or(0));
        if !view.offset.is_multiple_of(alignment) || !dynamic.is_multiple_of(alignment) {
            return Err(lacks(span, format!("buffer offsets that are not multiples of {alignment}")));
        }
        let start = view.offset.saturating_add(dynamic);
        let rest = declared.size.saturating_sub(start);
        let range =
            view.range.unwrap_or(if is_uniform { rest.min(limits.max_uniform_buffer_range.into()) } else { rest });
        let block = site.declared.first().and_then(|(index, resource)| Some((*index, resource.kind.block()?)));
        if let Some((_, block)) = block.filter(|_| site.resources().any(|resource| resource.used)) {
            self.buffer_range(span, site, block.size.into())?;
        }
        let least = block
            .filter(|_| self.scene.rules.strictness == Strictness::Strict)
            .map_or(1, |(_, block)| block.size.max(1).into());
        if range > rest || range < least {
            let needed = start.saturating_add(range.max(least));
            let message =
                format!("`{}` has {} bytes, and `{}` needs {needed}", declared.name, declared.size, site.label(0));
            return Err(span.error(message).into());
        }
        let (range, buffer) = (self.buffer_range(span, site, range)?, self.buffer(view.buffer, usage)?);
        self.buffers.bound_as.extend(block.map(|(index, _)| (view.buffer, (site.program, index, start))));
        match is_uniform {
            true => accesses.push((Object::Buffer(buffer), AccessType::AnyShaderReadUniformBuffer)),
            false => site.touch_storage(Object::Buffer(buffer), accesses),
        }
        Ok(DescriptorPlan::Buffer { buffer, offset: view.offset, range, dynamic_offset: view.dynamic_offset })
    }

    fn buffer_range(&self, span: &Span, site: &Site, range: u64) -> Result<u64> {
        let (what, most) = match without_dynamic(site.layout.ty) {
            Ty::UNIFORM_BUFFER => ("bytes in a uniform block", self.caps.limits.max_uniform_buffer_range),
            _ => ("bytes in a storage block", self.caps.limits.max_storage_buffer_range),
        };
        self.within(span, what, range, most.into())?;
        Ok(range)
    }
}
