//! Sets the state behind `gl_LightSource`, the materials and the light model.

use glam::DVec3;

use super::context::Context;
use super::fault::{Fault, Result};
use super::uniforms::{Leaf, split_index};

const LIGHT0: u32 = 0x4000;
const LIGHT_MODEL_AMBIENT: u32 = 0x0B53;
const SPOT_CUTOFF: u32 = 0x1206;

/// The fields that OpenGL sets directly, with their parameters.
const FIELDS: [(&str, u32); 12] = [
    ("ambient", 0x1200),
    ("diffuse", 0x1201),
    ("specular", 0x1202),
    ("position", 0x1203),
    ("spotDirection", 0x1204),
    ("spotExponent", 0x1205),
    ("spotCutoff", SPOT_CUTOFF),
    ("constantAttenuation", 0x1207),
    ("linearAttenuation", 0x1208),
    ("quadraticAttenuation", 0x1209),
    ("emission", 0x1600),
    ("shininess", 0x1601),
];

/// How far a derived value may be from the scene's.
const AGREEMENT: f64 = 1e-3;

pub(super) fn has(path: &str) -> bool {
    ["gl_Light", "gl_Front", "gl_Back"].iter().any(|start| path.starts_with(start))
}

/// The context must be a desktop one, whose model-view matrix is the identity: OpenGL applies it to lights.
pub(super) fn set(gl: &Context, path: &str, values: &[f32; 16]) -> Result<()> {
    let (name, index) = split_index(path);
    let (variable, field) = name.split_once('.').unwrap_or((&name, ""));
    let parameter = FIELDS.iter().find(|(known, _)| *known == field).map(|(_, parameter)| *parameter);
    let is_in_range = match field {
        "spotExponent" | "shininess" => (0.0..=128.0).contains(&values[0]),
        "spotCutoff" => (0.0..=90.0).contains(&values[0]) || values[0] == 180.0,
        "spotCosCutoff" => (0.0..=1.0).contains(&values[0]) || values[0] == -1.0,
        _ => !field.ends_with("Attenuation") || values[0] >= 0.0,
    };
    if !is_in_range {
        return Err(Fault::Cannot(format!("give `{path}` the value {}", values[0])));
    }
    let pointer = values.as_ptr();
    // SAFETY: the context is current, in the compatibility profile, and no call reads more than four numbers.
    unsafe {
        match (variable, field, parameter) {
            ("gl_LightSource", _, Some(parameter)) => (gl.more.light)(LIGHT0 + index, parameter, pointer),
            ("gl_LightSource", "spotCosCutoff", _) => {
                (gl.more.light)(LIGHT0 + index, SPOT_CUTOFF, &(f64::from(values[0]).acos().to_degrees() as f32));
            }
            ("gl_LightSource", "halfVector", _) => {}
            ("gl_FrontMaterial", _, Some(parameter)) => (gl.more.material)(glow::FRONT, parameter, pointer),
            ("gl_BackMaterial", _, Some(parameter)) => (gl.more.material)(glow::BACK, parameter, pointer),
            ("gl_LightModel", "ambient", _) => (gl.more.light_model)(LIGHT_MODEL_AMBIENT, pointer),
            _ => return Err(Fault::Cannot(format!("set `{path}`: it follows from the lights and materials"))),
        }
    }
    Ok(())
}

/// Refuses a half vector that does not follow from its light's position.
pub(super) fn check_derived(leaves: &[Leaf]) -> Result<()> {
    let vector =
        |leaf: &Leaf| DVec3::from_array([0, 1, 2].map(|at| leaf.numbers.get(at).map_or(0.0, |it| it.to_f64())));
    for leaf in leaves {
        let Some(light) = leaf.path.strip_suffix("halfVector") else { continue };
        let position = leaves.iter().rfind(|other| other.path == format!("{light}position")).map_or(DVec3::Z, vector);
        if !(position.normalize() + DVec3::Z).normalize().abs_diff_eq(vector(leaf), AGREEMENT) {
            return Err(Fault::Cannot(format!(
                "give `{}` this value: it follows from the light's position",
                leaf.path
            )));
        }
    }
    Ok(())
}
