//! The textures of a glTF material, and how it moves their coordinates.

use glam::{Affine2, Vec2};
use gltf::json::{Index, Material, Texture};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::emitter::Diagnostic;

/// A texture in one of its roles.
pub(super) struct Role<'a> {
    pub name: &'static str,
    pub texture: Index<Texture>,
    /// The set of coordinates that it is read at.
    set: u32,
    extensions: Option<&'a Map<String, Value>>,
}

/// `KHR_texture_transform`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Transform {
    offset: [f32; 2],
    /// Counter-clockwise in radians, with v growing downwards.
    rotation: f32,
    scale: Option<[f32; 2]>,
    tex_coord: Option<u32>,
}

pub(super) fn roles(material: &Material) -> impl Iterator<Item = Role<'_>> {
    // Normal and occlusion textures have types of their own, with the same fields.
    macro_rules! role {
        ($name:literal, $info:expr) => {
            $info.as_ref().map(|info| Role {
                name: $name,
                texture: info.index,
                set: info.tex_coord,
                extensions: info.extensions.as_ref().map(|extensions| &extensions.others),
            })
        };
    }
    let surface = &material.pbr_metallic_roughness;
    let roles = [
        role!("base_color", surface.base_color_texture),
        role!("metallic_roughness", surface.metallic_roughness_texture),
        role!("normal", material.normal_texture),
        role!("occlusion", material.occlusion_texture),
        role!("emissive", material.emissive_texture),
    ];
    roles.into_iter().flatten()
}

/// The transform that a material's textures have for one set of coordinates. An error if they have several.
pub(super) fn coordinate_transform(material: &Material, set: u32) -> Result<Affine2, Diagnostic> {
    let mut found: Option<(&str, Affine2)> = None;
    for role in roles(material) {
        let stated = role.extensions.and_then(|extensions| extensions.get("KHR_texture_transform"));
        let transform = stated.map_or_else(|| Ok(Transform::default()), Transform::deserialize);
        let Transform { offset, rotation, scale, tex_coord } =
            transform.map_err(|error| Diagnostic::new(format!("a KHR_texture_transform is malformed: {error}")))?;
        let own = Affine2::from_scale_angle_translation(scale.map_or(Vec2::ONE, Vec2::from), -rotation, offset.into());
        if tex_coord.unwrap_or(role.set) != set {
            continue;
        }
        let (first, earlier) = *found.get_or_insert((role.name, own));
        if earlier != own {
            let message = format!("a material moves its `{first}` and `{}` textures differently", role.name);
            return Err(Diagnostic::new(message).help("write `transformed = false`, and have the shader move each"));
        }
    }
    Ok(found.map_or(Affine2::IDENTITY, |(_, transform)| transform))
}
