//! Gives each resource of a reflection its register, slot or unit on another API.
//!
//! The only place where those numbers are assigned. Reads a reflection and nothing else.

use serde::Serialize;

use super::Target;
use super::names::Names;
use crate::Diagnostic;
use crate::reflection::{
    Binding, Block, Dimension, Location, Reflection, Resource, ResourceKind, Scalar, Set, Type, Variable,
};

/// bgfx's texture and storage stages.
const BGFX_STAGES: u32 = 16;

/// bgfx's vertex attributes: name, id in a package, and what a name for one tends to contain.
pub(super) const BGFX_ATTRIBUTES: [(&str, u16, &[&str]); 18] = [
    ("a_position", 0x01, &["pos", "vertex"]),
    ("a_normal", 0x02, &["norm"]),
    ("a_bitangent", 0x04, &["bitan"]),
    ("a_tangent", 0x03, &["tangent"]),
    ("a_color0", 0x05, &["col"]),
    ("a_color1", 0x06, &["col"]),
    ("a_color2", 0x18, &["col"]),
    ("a_color3", 0x19, &["col"]),
    ("a_indices", 0x0E, &["indices", "joint"]),
    ("a_weight", 0x0F, &["weight"]),
    ("a_texcoord0", 0x10, &[""]),
    ("a_texcoord1", 0x11, &[""]),
    ("a_texcoord2", 0x12, &[""]),
    ("a_texcoord3", 0x13, &[""]),
    ("a_texcoord4", 0x14, &[""]),
    ("a_texcoord5", 0x15, &[""]),
    ("a_texcoord6", 0x16, &[""]),
    ("a_texcoord7", 0x17, &[""]),
];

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

/// The types that a bgfx uniform can have, with their codes in a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum UniformKind {
    Vec4 = 2,
    Mat3 = 3,
    Mat4 = 4,
}

impl UniformKind {
    /// Rows of 16 bytes in one element.
    pub fn rows(self) -> u32 {
        match self {
            Self::Vec4 => 1,
            Self::Mat3 => 3,
            Self::Mat4 => 4,
        }
    }
}

/// The bgfx uniform that holds one member of a block.
///
/// Each scalar, vector and matrix column in the member takes one row of four floats, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UniformSlot {
    /// The block; `None` for the push constants.
    pub descriptor: Option<Descriptor>,
    /// The member's index in it.
    pub member: u32,
    /// The uniform's name.
    pub identifier: String,
    /// Its type.
    pub kind: UniformKind,
    /// Its number of elements.
    pub count: u32,
}

impl UniformSlot {
    /// The room that it takes in a uniform block.
    pub fn bytes(&self) -> u32 {
        16 * self.kind.rows() * self.count
    }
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
                Target::Bgfx => bgfx_attribute(attribute, reflection.attributes(), &mut taken)?,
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
            let identifier = matches!(self.target, Target::Essl | Target::Bgfx).then(|| claim(&mut self.names, name));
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

    fn gather(&mut self, descriptor: Option<Descriptor>, block_name: &str, block: &Block) -> Result<(), Diagnostic> {
        if self.slots.uniforms.last().is_some_and(|last| last.descriptor == descriptor) {
            return Err(self
                .target
                .cannot_express(format_args!("`{block_name}`, which the stages declare differently")));
        }
        for (member, declared) in (0..).zip(&block.members) {
            let name = if declared.name.is_empty() { format!("u_member{member}") } else { declared.name.clone() };
            let kind = match declared.ty.innermost() {
                Type::Numeric(ty) if (ty.columns, ty.rows) == (3, 3) => UniformKind::Mat3,
                Type::Numeric(ty) if (ty.columns, ty.rows) == (4, 4) => UniformKind::Mat4,
                _ => UniformKind::Vec4,
            };
            let count = rows(&declared.ty).map(|rows| rows / kind.rows()).filter(|&count| u8::try_from(count).is_ok());
            let count = count.ok_or_else(|| {
                self.target
                    .cannot_express(format_args!("`{name}`: a uniform holds at most 255 elements of 32-bit components"))
            })?;
            self.slots.uniforms.push(UniformSlot {
                descriptor,
                member,
                identifier: claim(&mut self.names, &name),
                kind,
                count,
            });
        }
        Ok(())
    }
}

fn claim(names: &mut Names, name: &str) -> String {
    if RESERVED.split(' ').any(|word| word == name) { names.claim(&format!("u_{name}")) } else { names.claim(name) }
}

/// The rows of four floats that a type takes in a bgfx uniform.
pub(super) fn rows(ty: &Type) -> Option<u32> {
    match ty {
        Type::Numeric(ty) => {
            matches!(ty.scalar, Scalar::F32 | Scalar::I32 | Scalar::U32 | Scalar::Bool).then_some(ty.columns)
        }
        Type::Array { element, length, .. } => rows(element)?.checked_mul((*length)?),
        Type::Struct { members, .. } => members.iter().try_fold(0u32, |sum, member| sum.checked_add(rows(&member.ty)?)),
    }
}

/// A name that is already bgfx's stays; any other gets the first free one that it suggests.
fn bgfx_attribute(attribute: &Variable, all: &[Variable], taken: &mut Vec<&str>) -> Result<String, Diagnostic> {
    if attribute.ty.locations() != 1 {
        return Err(
            Target::Bgfx.cannot_express(format_args!("`{}`, an attribute of several locations", attribute.label()))
        );
    }
    if attribute.name.starts_with("i_data") || BGFX_ATTRIBUTES.iter().any(|(name, ..)| *name == attribute.name) {
        return Ok(attribute.name.clone());
    }
    let lower = attribute.name.to_ascii_lowercase();
    let free = |name: &str| !taken.contains(&name) && all.iter().all(|other| other.name != name);
    let mut free = BGFX_ATTRIBUTES.iter().filter(|(name, ..)| free(name));
    let suggested = free.clone().find(|(_, _, hints)| hints.iter().any(|hint| lower.contains(hint)));
    let (name, ..) =
        suggested.or_else(|| free.next()).ok_or_else(|| Target::Bgfx.cannot_express("more than 18 attributes"))?;
    taken.push(name);
    Ok((*name).into())
}
