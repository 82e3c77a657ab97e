//! Decides the type and size of each descriptor binding, and what feeds its elements.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ash::vk::DescriptorType as Ty;

use super::binds::{Bound, Given};
use super::images::Images;
use super::names::Names;
use super::{BindingFeed, Feed, Inputs, Rest, Result, textures, unset};
use crate::emitter::reflection::{Binding, Dimension, ImageType, Resource, ResourceKind, Set};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{
    Aspect, BufferView, Descriptor, ProgramId, Refusal, SamplerState, Strictness, TextureView, UnitKind, UnsetInputs,
};

/// The highest binding number. Drivers take memory for every number below the highest, and may crash.
pub const MAX_BINDING: u32 = 65_535;
/// The most descriptors in one binding.
pub const MAX_DESCRIPTORS: u32 = 65_536;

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

pub fn without_dynamic(ty: Ty) -> Ty {
    match ty {
        Ty::UNIFORM_BUFFER_DYNAMIC => Ty::UNIFORM_BUFFER,
        Ty::STORAGE_BUFFER_DYNAMIC => Ty::STORAGE_BUFFER,
        other => other,
    }
}

/// Whether a descriptor of type `ty` serves a resource.
pub fn serves(ty: Ty, resource: &Resource) -> bool {
    let own = descriptor_type(&resource.kind);
    own == without_dynamic(ty) || (ty == Ty::COMBINED_IMAGE_SAMPLER && matches!(own, Ty::SAMPLER | Ty::SAMPLED_IMAGE))
}

type Units<'a> = HashMap<(UnitKind, u32), Vec<Spanned<&'a Descriptor>>>;

pub(super) fn resolve<'a>(
    images: &mut Images<'a>,
    span: &Span,
    id: ProgramId,
    names: &Names,
    mut bound: Bound<'a>,
) -> Result<Inputs<'a>> {
    let declared = names.reflection().resources.iter().map(|resource| (resource.set, resource.binding));
    let places: BTreeSet<_> = declared.chain(bound.bindings.keys().copied()).collect();
    let mut feeder = Feeder { images, span, names, units: &bound.units };
    let mut bindings = Vec::new();
    for (set, binding) in places {
        let given = bound.bindings.remove(&(set, binding)).unwrap_or_default();
        bindings.push(feeder.binding(set, binding, given)?);
    }
    let inputs = Inputs {
        id,
        program: names.program.clone(),
        bindings,
        push_constants: bound.push_constants,
        constants: bound.constants,
    };
    if images.timeline.is_strict() {
        textures::check_separate_samplers(span, &inputs)?;
    }
    Ok(inputs)
}

/// Feeds the bindings of one draw or dispatch.
struct Feeder<'a, 'f> {
    images: &'f mut Images<'a>,
    span: &'f Span,
    names: &'f Names,
    units: &'f Units<'a>,
}

impl<'a, 'f> Feeder<'a, 'f> {
    fn binding(&mut self, set: Set, binding: Binding, given: Given<'a>) -> Result<BindingFeed<'a>> {
        let mut fed = self.layout(set, binding, &given)?;
        for (element, values) in given.blocks {
            if let Some(descriptor) = given.descriptors.get(&element) {
                let name = fed.label(self.names.reflection(), element);
                let message = format!("`{name}` is given both a buffer and values for its members");
                return Err(descriptor.span.error(message).into());
            }
            fed.elements.insert(element, self.span.with(Feed::Values(values)));
        }
        let mut descriptors = given.descriptors;
        if !self.units.is_empty() {
            for element in (0..fed.count).filter(|element| !fed.elements.contains_key(element)) {
                if let Some(held) = self.in_unit(&fed, element, given.units.get(&element).copied()) {
                    descriptors.entry(element).or_insert(held);
                }
            }
        }
        for (element, descriptor) in descriptors {
            let feed = self.feed(&fed, element, &descriptor, given.samplers.get(&element))?;
            fed.elements.insert(element, descriptor.span.with(feed));
        }
        fed.rest = self.rest(&fed)?;
        Ok(fed)
    }

    /// A binding with nothing in it yet.
    fn layout(&self, set: Set, binding: Binding, given: &Given) -> Result<BindingFeed<'a>> {
        let all = &self.names.reflection().resources;
        let mut resources: Vec<_> =
            (0..all.len()).filter(|&at| (all[at].set, all[at].binding) == (set, binding)).collect();
        resources.sort_by_key(|&index| !all[index].used);
        let first = resources.first().map(|&index| &all[index]);
        if binding.0 > MAX_BINDING {
            let name = first.map(|resource| format!(" of `{}`", resource.label())).unwrap_or_default();
            let message = format!("the binding {binding}{name} is past the limit of {MAX_BINDING}");
            return Err(self.span.error(message).into());
        }
        let used = || resources.iter().map(|&index| &all[index]).filter(|resource| resource.used);
        let is_dynamic = (given.descriptors.values())
            .any(|each| matches!(each.value, Descriptor::Buffer(BufferView { dynamic_offset: Some(_), .. })));
        let ty = match given.ty.or(first.map(|resource| descriptor_type(&resource.kind))).unwrap_or_default() {
            Ty::UNIFORM_BUFFER if is_dynamic => Ty::UNIFORM_BUFFER_DYNAMIC,
            Ty::STORAGE_BUFFER if is_dynamic => Ty::STORAGE_BUFFER_DYNAMIC,
            // A texture and a sampler on one binding are the halves of a combined descriptor.
            ty @ (Ty::SAMPLER | Ty::SAMPLED_IMAGE) if given.ty.is_none() && !used().all(|each| serves(ty, each)) => {
                Ty::COMBINED_IMAGE_SAMPLER
            }
            ty => ty,
        };
        if let Some(odd) = used().find(|resource| !serves(ty, resource)) {
            let span = given.descriptors.values().next().map_or(self.span, |first| &first.span);
            let message = format!(
                "set {set}, binding {binding} holds a {ty:?} descriptor, but `{}` there is a {}",
                odd.label(),
                odd.kind.noun()
            );
            return Err(span.error(message).into());
        }
        resources.retain(|&index| serves(ty, &all[index]));
        let given_count = given.descriptors.last_key_value().map_or(1, |(last, _)| last.saturating_add(1));
        let count = resources.iter().map(|&index| all[index].count()).fold(given_count, u32::max);
        if count > MAX_DESCRIPTORS {
            let message =
                format!("set {set}, binding {binding} has {count} descriptors, past the limit of {MAX_DESCRIPTORS}");
            return Err(Refusal::Unsupported(self.span.error(message)));
        }
        let elements = BTreeMap::new();
        Ok(BindingFeed { set, binding, ty, resources, count, elements, rest: Rest::Unread })
    }

    /// What the elements that nothing sets are to get.
    fn rest(&self, fed: &BindingFeed) -> Result<Rest> {
        let reflection = self.names.reflection();
        let Some(resource) = fed.declared(reflection).next().filter(|resource| resource.used) else {
            return Ok(Rest::Unread);
        };
        let Some(first) = (0..fed.count).find(|element| !fed.elements.contains_key(element)) else {
            return self.require_named(fed, resource).map(|()| Rest::Unread);
        };
        let has_some = !fed.elements.is_empty();
        match self.images.timeline.scene.rules.unset {
            // A script may leave out the end of an array that its shaders never reach.
            UnsetInputs::Zero if has_some => Ok(Rest::Unwritten),
            _ if matches!(fed.ty, Ty::STORAGE_TEXEL_BUFFER | Ty::ACCELERATION_STRUCTURE_KHR) => {
                Err(self.nothing_sets(fed, resource, first))
            }
            UnsetInputs::GlDefaults => Ok(Rest::Default),
            // Which members of a uniform block may be left out has been checked already.
            UnsetInputs::Refused if fed.ty == Ty::UNIFORM_BUFFER && resource.count() > 0 => Ok(Rest::Default),
            UnsetInputs::Refused if has_some => self.require_named(fed, resource).map(|()| Rest::Default),
            UnsetInputs::Refused | UnsetInputs::Zero => Err(self.nothing_sets(fed, resource, first)),
        }
    }

    /// An array may be set in part, but not without an element that the code picks by a constant.
    fn require_named(&self, fed: &BindingFeed, resource: &Resource) -> Result<()> {
        let is_whole = resource.count() > 0 && fed.elements.len() == fed.count as usize;
        if is_whole || self.images.timeline.scene.rules.unset != UnsetInputs::Refused {
            return Ok(());
        }
        let mut named = unset::elements_named(self.names, fed.resources[0]).into_iter();
        match named.find(|element| !fed.elements.contains_key(element)) {
            Some(element) => Err(self.nothing_sets(fed, resource, element)),
            None => Ok(()),
        }
    }

    fn nothing_sets(&self, fed: &BindingFeed, resource: &Resource, element: u32) -> Refusal {
        let name = fed.label(self.names.reflection(), element);
        self.span.error(format!("the program uses the {} `{name}`, which nothing sets", resource.kind.noun())).into()
    }

    /// What the OpenGL unit or binding point of an element holds for it. `chosen` is the unit that the scene set it to.
    fn in_unit(&mut self, fed: &BindingFeed, element: u32, chosen: Option<u32>) -> Option<Spanned<&'a Descriptor>> {
        let resource = fed.declared(self.names.reflection()).next()?;
        let kind = match fed.ty {
            Ty::UNIFORM_BUFFER if resource.name == Resource::GLOBALS => return None,
            Ty::UNIFORM_BUFFER => UnitKind::UniformBuffer,
            Ty::STORAGE_BUFFER if resource.holds_counters() => UnitKind::AtomicCounter,
            Ty::STORAGE_BUFFER => UnitKind::StorageBuffer,
            Ty::STORAGE_IMAGE | Ty::STORAGE_TEXEL_BUFFER => UnitKind::Image,
            _ => UnitKind::Texture,
        };
        let declared_unit = resource.unit.map(|first| first.saturating_add(element));
        let unit = chosen.or(declared_unit).unwrap_or(0);
        let units = self.units;
        let found = units.get(&(kind, unit))?.iter().rev().find(|held| match (held.value, resource.kind.image()) {
            (Descriptor::Texture(view), Some(declared)) => self.suits(&held.span, view, declared),
            (Descriptor::TexelBuffer(..), _) => matches!(fed.ty, Ty::UNIFORM_TEXEL_BUFFER | Ty::STORAGE_TEXEL_BUFFER),
            _ => true,
        });
        found.cloned()
    }

    /// Whether a texture has the shape that a shader declares.
    fn suits(&mut self, span: &Span, view: &TextureView, declared: &ImageType) -> bool {
        self.images.find(span, &view.image).is_ok_and(|found| {
            let image = self.images.timeline.image(found.image);
            textures::view_type(image.shape, image.layers, declared.dimension, declared.arrayed).is_some()
        })
    }

    /// `sampler` is one that was bound apart, to the same binding.
    fn feed(
        &mut self,
        fed: &BindingFeed,
        element: u32,
        given: &Spanned<&Descriptor>,
        sampler: Option<&SamplerState>,
    ) -> Result<Feed<'a>> {
        let span = &given.span;
        let scene = self.images.timeline.scene;
        let reflection = self.names.reflection();
        let declared = fed.declared(reflection).find_map(|resource| resource.kind.image());
        let fault = |fault: String| span.error(format!("`{}` {fault}", fed.label(reflection, element)));
        Ok(match (given.value, without_dynamic(fed.ty)) {
            (Descriptor::Buffer(view), Ty::UNIFORM_BUFFER | Ty::STORAGE_BUFFER) => {
                let buffer = &scene[view.buffer];
                let block = fed.declared(reflection).next().and_then(|resource| resource.kind.block());
                let strict_size =
                    block.filter(|_| scene.rules.strictness == Strictness::Strict).map(|block| block.size);
                let least = u64::from(strict_size.unwrap_or(0).max(1));
                let rest = buffer.size.saturating_sub(view.start());
                let range = view.range.unwrap_or(rest);
                if range > rest || range < least {
                    let needed = view.start().saturating_add(range.max(least));
                    let name = fed.label(reflection, element);
                    let message = format!("`{}` has {} bytes, and `{name}` needs {needed}", buffer.name, buffer.size);
                    return Err(span.error(message).into());
                }
                Feed::Buffer(*view)
            }
            (&Descriptor::TexelBuffer(id, format), Ty::UNIFORM_TEXEL_BUFFER | Ty::STORAGE_TEXEL_BUFFER) => {
                let name = &scene[id].name;
                if let Some(declared) = declared {
                    textures::check_texels(scene.rules.strictness, declared, name, format, Aspect::Color)
                        .map_err(fault)?;
                }
                if scene[id].size < format.size() as u64 {
                    return Err(fault(format!("is given `{name}`, which is too short for one {format} texel")).into());
                }
                Feed::TexelBuffer(id, format)
            }
            (
                Descriptor::Texture(view),
                ty @ (Ty::COMBINED_IMAGE_SAMPLER | Ty::SAMPLED_IMAGE | Ty::STORAGE_IMAGE | Ty::INPUT_ATTACHMENT),
            ) => {
                let found = self.images.find(span, &view.image)?;
                if declared.is_some_and(|declared| declared.dimension == Dimension::Cube) {
                    self.images.timeline.read_as_cube(found.image);
                }
                let mut texture = textures::view(&self.images.timeline, found, view, ty, declared).map_err(fault)?;
                texture.sampler = sampler.copied().unwrap_or(texture.sampler);
                if texture.mips.end > 1 {
                    self.images.timeline.freshen_mips(texture.image);
                }
                Feed::Texture(texture)
            }
            (Descriptor::Sampler(state), Ty::SAMPLER) => Feed::Sampler(*state),
            (Descriptor::Structure(id), Ty::ACCELERATION_STRUCTURE_KHR) => Feed::Structure(*id),
            (other, ty) => {
                let given = match other {
                    Descriptor::Buffer(_) => "a buffer",
                    Descriptor::TexelBuffer(..) => "a texel buffer",
                    Descriptor::Texture(_) => "a texture",
                    Descriptor::Sampler(_) => "a sampler",
                    Descriptor::Structure(_) => "an acceleration structure",
                };
                let noun = fed.declared(reflection).next().map_or(format!("{ty:?}"), |own| own.kind.noun().into());
                return Err(fault(format!("is a {noun}, and is given {given}")).into());
            }
        })
    }
}
