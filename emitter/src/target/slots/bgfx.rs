//! The uniforms and attributes that a program has in bgfx.

use serde::Serialize;

use super::{Descriptor, Numbering, claim};
use crate::Diagnostic;
use crate::reflection::{Block, Scalar, Type, Variable};
use crate::target::Target;
use crate::target::names::is_metal_word;

/// bgfx's vertex attributes: name, id in a package, and what a name for one tends to contain.
/// Older releases end at `a_texcoord7`, so the later ones go only to those who name them.
pub(in crate::target) const BGFX_ATTRIBUTES: [(&str, u16, &[&str]); 26] = [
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
    ("a_texcoord8", 0x1A, &[]),
    ("a_texcoord9", 0x1B, &[]),
    ("a_texcoord10", 0x1C, &[]),
    ("a_texcoord11", 0x1D, &[]),
    ("a_texcoord12", 0x1E, &[]),
    ("a_texcoord13", 0x1F, &[]),
    ("a_texcoord14", 0x20, &[]),
    ("a_texcoord15", 0x21, &[]),
];

/// The most `i_data` attributes in any release of bgfx.
const INSTANCE_ROWS: u32 = 16;

/// The uniforms that bgfx fills itself, whatever the engine sets.
const PREDEFINED: [(&str, UniformKind); 13] = [
    ("u_viewRect", UniformKind::Vec4),
    ("u_viewTexel", UniformKind::Vec4),
    ("u_alphaRef4", UniformKind::Vec4),
    ("u_view", UniformKind::Mat4),
    ("u_invView", UniformKind::Mat4),
    ("u_proj", UniformKind::Mat4),
    ("u_invProj", UniformKind::Mat4),
    ("u_viewProj", UniformKind::Mat4),
    ("u_invViewProj", UniformKind::Mat4),
    ("u_model", UniformKind::Mat4),
    ("u_modelView", UniformKind::Mat4),
    ("u_invModelView", UniformKind::Mat4),
    ("u_modelViewProj", UniformKind::Mat4),
];

/// What bgfx fills a uniform of this name with.
pub(in crate::target) fn predefined(name: &str) -> Option<UniformKind> {
    PREDEFINED.iter().find(|(known, _)| *known == name).map(|&(_, kind)| kind)
}

/// The N of `i_dataN`.
pub(in crate::target) fn instance_row(name: &str) -> Option<u32> {
    (0..INSTANCE_ROWS).find(|row| name == format!("i_data{row}"))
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
    /// Whether the shader reads any of it as an integer, which is exact only up to [`Self::MAX_EXACT_INTEGER`].
    pub has_integers: bool,
    /// Whether bgfx fills it itself, as it does `u_model`, so that the engine does not set it by name.
    pub predefined: bool,
    /// The scalar type that each row stands for.
    #[serde(skip)]
    pub(crate) rows: Vec<Scalar>,
}

impl UniformSlot {
    /// Past this, a float does not hold every integer.
    pub const MAX_EXACT_INTEGER: u32 = 1 << 24;

    /// The room that it takes in a uniform block.
    pub fn bytes(&self) -> u32 {
        16 * self.kind.rows() * self.count
    }
}

impl Numbering {
    pub(super) fn gather(
        &mut self,
        descriptor: Option<Descriptor>,
        block_name: &str,
        block: &Block,
    ) -> Result<(), Diagnostic> {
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
            if let Some(value) =
                declared.initializer.iter().flatten().find(|&&value| (f64::from(value as f32) - value).abs() >= 1.0)
            {
                let what = format!("the initialiser of `{name}`: integers are set as floats, and no float is {value}");
                return Err(self.target.cannot_express(what));
            }
            let rows = row_scalars(&declared.ty);
            let is_floats = matches!(declared.ty.innermost(), Type::Numeric(ty) if ty.scalar == Scalar::F32);
            let is_predefined = predefined(&name) == Some(kind) && is_floats && (count == 1 || name == "u_model");
            // The Metal renderer finds a uniform by its name in the text.
            let is_taken = is_metal_word(&name) || predefined(&name).is_some() && !is_predefined;
            let name = if is_taken { format!("u_{name}") } else { name };
            let identifier = claim(&mut self.names, &name);
            self.slots.uniforms.push(UniformSlot {
                descriptor,
                member,
                predefined: predefined(&identifier).is_some(),
                identifier,
                kind,
                count,
                has_integers: rows.iter().any(|scalar| matches!(scalar, Scalar::I32 | Scalar::U32)),
                rows,
            });
        }
        Ok(())
    }
}

/// The rows of four floats that a type takes in a bgfx uniform.
pub(in crate::target) fn rows(ty: &Type) -> Option<u32> {
    match ty {
        Type::Numeric(ty) => {
            matches!(ty.scalar, Scalar::F32 | Scalar::I32 | Scalar::U32 | Scalar::Bool).then_some(ty.columns)
        }
        Type::Array { element, length, .. } => rows(element)?.checked_mul((*length)?),
        Type::Struct { members, .. } => members.iter().try_fold(0u32, |sum, member| sum.checked_add(rows(&member.ty)?)),
    }
}

fn row_scalars(ty: &Type) -> Vec<Scalar> {
    match ty {
        Type::Numeric(ty) => vec![ty.scalar; ty.columns as usize],
        Type::Array { length: None | Some(0), .. } => Vec::new(),
        Type::Array { element, length: Some(length), .. } => row_scalars(element).repeat(*length as usize),
        Type::Struct { members, .. } => members.iter().flat_map(|member| row_scalars(&member.ty)).collect(),
    }
}

/// A name that is already bgfx's stays; any other gets the first free one that it suggests.
pub(super) fn attribute_name(
    attribute: &Variable,
    all: &[Variable],
    taken: &mut Vec<&str>,
) -> Result<String, Diagnostic> {
    if attribute.ty.locations() != 1 {
        return Err(
            Target::Bgfx.cannot_express(format_args!("`{}`, an attribute of several locations", attribute.label()))
        );
    }
    let is_instance_data = instance_row(&attribute.name).is_some();
    if is_instance_data && !matches!(attribute.ty, Type::Numeric(ty) if ty.scalar == Scalar::F32) {
        return Err(Target::Bgfx.cannot_express(format_args!("`{}`: instance data is floats", attribute.name)));
    }
    if is_instance_data || BGFX_ATTRIBUTES.iter().any(|(name, ..)| *name == attribute.name) {
        return Ok(attribute.name.clone());
    }
    let lower = attribute.name.to_ascii_lowercase();
    let free = |name: &str| !taken.contains(&name) && all.iter().all(|other| other.name != name);
    let mut free = BGFX_ATTRIBUTES.iter().filter(|(name, _, hints)| free(name) && !hints.is_empty());
    let suggested = free.clone().find(|(_, _, hints)| hints.iter().any(|hint| lower.contains(hint)));
    let (name, ..) =
        suggested.or_else(|| free.next()).ok_or_else(|| Target::Bgfx.cannot_express("more than 18 attributes"))?;
    taken.push(name);
    Ok((*name).into())
}
