//! Gives each resource of a reflection its register, slot or unit on another API.
//!
//! The only place where those numbers are assigned. Reads a reflection and nothing else.

pub(super) mod bgfx;

use serde::Serialize;

use bgfx::UniformSlot;

use super::Target;
use super::names::Names;
use crate::Diagnostic;
use crate::reflection::{Binding, Dimension, Location, Reflection, Resource, ResourceKind, Set, Variable};

/// bgfx's texture and storage stages.
const BGFX_STAGES: u32 = 16;

/// Likely names that MSL or newer GLSL reserves. A uniform or texture that has one gets `u_` before it.
const RESERVED: &str = "kernel vertex fragment compute constant device bias level sampler assert buffer shared sample \
    patch precise filter active common input output half fixed texture";

/// Where a resource is on Vulkan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[allow(missing_docs)]
pub struct Descriptor {
    pub set: Set,
    pub binding: Binding,
}

impl Descriptor {
    pub(super) fn of(resource: &Resource) -> Self {
        Self { set: resource.set, binding: resource.binding }
    }
}

/// Where one binding, or the push constants, is on a target. An array starts at these numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Slot {
    /// Its name in the reflection.
    pub name: String,
    /// Its place on Vulkan; `None` for the push constants.
    pub descriptor: Option<Descriptor>,
    /// The name that ESSL and bgfx bind it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identifier: Option<String>,
    /// HLSL's `b`, Metal's `buffer`, or OpenGL's uniform-buffer binding point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer: Option<u32>,
    /// HLSL's `t`, Metal's `texture`, OpenGL's texture unit, or bgfx's stage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texture: Option<u32>,
    /// HLSL's `s` or Metal's `sampler`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampler: Option<u32>,
    /// HLSL's `u`, OpenGL's storage binding point or image unit, or bgfx's stage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<u32>,
}

/// What a target calls a vertex attribute or fragment output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InterfaceSlot {
    /// Its name in the reflection.
    pub name: String,
    /// Its location on Vulkan.
    pub location: Location,
    /// Such as `TEXCOORD0`, `SV_Target1`, `attribute(0)` or `a_position`.
    pub semantic: String,
}

/// The numbers and names of a program on one target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Slots {
    /// One for each binding, then one for the push constants. bgfx has `uniforms` in place of uniform blocks.
    pub resources: Vec<Slot>,
    /// bgfx's uniforms.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uniforms: Vec<UniformSlot>,
    /// The vertex attributes.
    pub attributes: Vec<InterfaceSlot>,
    /// The fragment outputs.
    pub outputs: Vec<InterfaceSlot>,
}

/// The kinds of number in a [`Slot`].
#[derive(Clone, Copy)]
enum Class {
    Buffer,
    Texture,
    Sampler,
    Storage,
}

impl Slots {
    /// Numbers a program for a target, or says what the target has no place for.
    pub fn new(reflection: &Reflection, target: Target) -> Result<Self, Diagnostic> {
        let mut numbering = Numbering { target, slots: Self::default(), names: Names::default(), next: [0; 4] };
        if target == Target::Hlsl {
            // Direct3D 11 keeps render targets and `u` registers in one table.
            let ends =
                reflection.outputs().iter().map(|output| output.location.0.saturating_add(output.ty.locations()));
            numbering.next[Class::Storage as usize] = ends.max().unwrap_or(0);
        }
        for resource in &reflection.resources {
            let (descriptor, name) = (Some(Descriptor::of(resource)), resource.label());
            match (&resource.kind, target) {
                (_, Target::Bgfx) if !resource.array.is_empty() => {
                    return Err(target.cannot_express(format_args!("`{name}`, an array of resources")));
                }
                _ if resource.count() == 0 => {
                    return Err(target.cannot_express(format_args!("`{name}`, an array with no size")));
                }
                (ResourceKind::UniformBuffer(block), Target::Bgfx) => numbering.gather(descriptor, &name, block)?,
                _ => numbering.place(descriptor, &name, classes(resource, target)?, resource.count()),
            }
        }
        for push in &reflection.push_constants {
            match target {
                Target::Bgfx => numbering.gather(None, &push.name, &push.block)?,
                _ => numbering.place(None, &push.name, &[Class::Buffer], 1),
            }
        }
        if target == Target::Bgfx && numbering.next[Class::Texture as usize] > BGFX_STAGES {
            return Err(target.cannot_express(format_args!("more than {BGFX_STAGES} textures and storage resources")));
        }
        let mut slots = numbering.slots;
        let slot = |variable: &Variable, semantic| InterfaceSlot {
            name: variable.name.clone(),
            location: variable.location,
            semantic,
        };
        let mut taken = Vec::new();
        for attribute in reflection.attributes() {
            let semantic = match target {
                Target::Hlsl => format!("TEXCOORD{}", attribute.location),
                Target::Msl => format!("attribute({})", attribute.location),
                Target::Essl => format!("location = {}", attribute.location),
                Target::Bgfx => bgfx::attribute_name(attribute, reflection.attributes(), &mut taken)?,
            };
            slots.attributes.push(slot(attribute, semantic));
        }
        for output in reflection.outputs() {
            let semantic = match target {
                Target::Hlsl => format!("SV_Target{}", output.location.0.saturating_add(output.index)),
                Target::Msl => format!("color({})", output.location),
                Target::Essl | Target::Bgfx => format!("location = {}", output.location),
            };
            slots.outputs.push(slot(output, semantic));
        }
        Ok(slots)
    }

    /// The slot of a binding, or with `None` of the push constants.
    pub fn of(&self, descriptor: Option<Descriptor>) -> Option<&Slot> {
        self.resources.iter().find(|slot| slot.descriptor == descriptor)
    }
}

fn classes(resource: &Resource, target: Target) -> Result<&'static [Class], Diagnostic> {
    use {Class::*, ResourceKind as Kind, Target::*};
    let flat = resource.kind.image().is_some_and(|image| image.dimension == Dimension::D1);
    Ok(match (&resource.kind, target) {
        (_, Essl | Bgfx) if flat => {
            return Err(target.cannot_express(format_args!("the 1D image `{}`", resource.label())));
        }
        (Kind::UniformBuffer(_), _) | (Kind::StorageBuffer { .. }, Msl) => &[Buffer],
        (Kind::CombinedImageSampler(_), Hlsl | Msl) => &[Texture, Sampler],
        (Kind::CombinedImageSampler(_), Essl | Bgfx) | (Kind::SampledImage(_), Hlsl | Msl) => &[Texture],
        (Kind::UniformTexelBuffer(_), Hlsl | Msl | Essl) => &[Texture],
        (Kind::StorageImage { .. } | Kind::StorageTexelBuffer { .. }, Msl) => &[Texture],
        (Kind::Sampler, Hlsl | Msl) => &[Sampler],
        (Kind::StorageBuffer { .. } | Kind::StorageImage { .. }, _)
        | (Kind::StorageTexelBuffer { .. }, Hlsl | Essl) => &[Storage],
        (kind, _) => return Err(target.cannot_express(format_args!("the {} `{}`", kind.noun(), resource.label()))),
    })
}

struct Numbering {
    target: Target,
    slots: Slots,
    names: Names,
    /// The next free number of each class.
    next: [u32; 4],
}

impl Numbering {
    /// Aliases of one binding come in a row, and share a slot.
    fn place(&mut self, descriptor: Option<Descriptor>, name: &str, classes: &[Class], count: u32) {
        let slots = &mut self.slots.resources;
        let mut slot = slots.pop_if(|last| last.descriptor == descriptor).unwrap_or_else(|| {
            let identifier = match self.target {
                Target::Bgfx if bgfx::predefined(name).is_some() => Some(claim(&mut self.names, &format!("u_{name}"))),
                Target::Essl | Target::Bgfx => Some(claim(&mut self.names, name)),
                Target::Hlsl | Target::Msl => None,
            };
            Slot { name: name.into(), descriptor, identifier, ..Slot::default() }
        });
        for &class in classes {
            let counter = &mut self.next[if self.target == Target::Bgfx { Class::Texture } else { class } as usize];
            let number = match class {
                Class::Buffer => &mut slot.buffer,
                Class::Texture => &mut slot.texture,
                Class::Sampler => &mut slot.sampler,
                Class::Storage => &mut slot.storage,
            };
            *counter = (*counter).max(number.get_or_insert(*counter).saturating_add(count));
        }
        slots.push(slot);
    }
}

fn claim(names: &mut Names, name: &str) -> String {
    if RESERVED.split(' ').any(|word| word == name) { names.claim(&format!("u_{name}")) } else { names.claim(name) }
}
