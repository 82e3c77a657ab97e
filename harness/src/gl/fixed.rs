//! Sets the fixed-function state behind the compatibility profile's built-in uniforms.
//!
//! The translation has each of them as a uniform of its own. OpenGL keeps a few matrices, and derives the rest.

use std::collections::BTreeMap;

use glam::{DMat3, DMat4};
use glow::{self as gl, HasContext};

use super::context::Context;
use super::fault::{Fault, Result};
use super::lighting;
use super::uniforms::{Leaf, split_index};

const MODELVIEW: u32 = 0x1700;
const PROJECTION: u32 = 0x1701;
const TEXTURE_UNITS: u32 = 8;
/// `GL_CURRENT_BIT`, `GL_POINT_BIT`, `GL_LIGHTING_BIT`, `GL_FOG_BIT`, `GL_TRANSFORM_BIT` and `GL_TEXTURE_BIT`.
const SAVED_GROUPS: u32 = 0x1 | 0x2 | 0x40 | 0x80 | 0x1000 | 0x4_0000;

/// How far a derived matrix may be from the scene's, as a share of its greatest element.
const AGREEMENT: f64 = 1e-4;

/// The endings of a matrix's four names, and what each does to it. Each also undoes itself.
type Form = (&'static str, fn(DMat4) -> DMat4);
const FORMS: [Form; 4] = [
    ("", |matrix| matrix),
    ("Transpose", |matrix| matrix.transpose()),
    ("Inverse", |matrix| matrix.inverse()),
    ("InverseTranspose", |matrix| matrix.inverse().transpose()),
];

/// Puts the fixed-function state back as it was, when dropped.
pub(super) struct Saved<'a>(&'a Context);

impl<'a> Saved<'a> {
    /// The context must be a desktop one.
    pub fn new(gl: &'a Context) -> Self {
        // SAFETY: the context is current, in the compatibility profile.
        unsafe { (gl.more.push_attributes)(SAVED_GROUPS) };
        Self(gl)
    }

    /// Sets the state that gives the built-in uniforms these values.
    pub fn set(&self, leaves: &[Leaf]) -> Result<()> {
        let mut matrices = BTreeMap::new();
        load(self.0, MODELVIEW, DMat4::IDENTITY);
        for Leaf { path, ty, numbers, .. } in leaves {
            let mut values = [0.0; 16];
            values.iter_mut().zip(numbers).for_each(|(value, number)| *value = number.to_f64());
            match ty.columns {
                _ if lighting::has(path) => lighting::set(self.0, path, &values.map(|value| value as f32))?,
                4 => drop(matrices.insert(path.as_str(), DMat4::from_cols_array(&values))),
                3 => drop(matrices.insert(path.as_str(), DMat4::from_mat3(DMat3::from_cols_slice(&values)))),
                _ => set_vector(self.0, path, [values[0], values[1], values[2], values[3]])?,
            }
        }
        lighting::check_derived(leaves)?;
        set_matrices(self.0, &matrices)
    }
}

impl Drop for Saved<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is current, and `new` pushed.
        unsafe { (self.0.more.pop_attributes)() };
    }
}

fn load(gl: &Context, mode: u32, matrix: DMat4) {
    // SAFETY: the context is current, in the compatibility profile, and reads the 16 numbers of the matrix.
    unsafe {
        (gl.more.matrix_mode)(mode);
        (gl.more.load_matrix)(matrix.to_cols_array().as_ptr());
    }
}

fn set_matrices(gl: &Context, given: &BTreeMap<&str, DMat4>) -> Result<()> {
    let find = |name: &str, index: &str| {
        FORMS.iter().find_map(|(ending, undo)| given.get(format!("{name}{ending}{index}").as_str()).copied().map(undo))
    };
    let combined = find("gl_ModelViewProjectionMatrix", "");
    let projection = find("gl_ProjectionMatrix", "");
    let model_view = find("gl_ModelViewMatrix", "")
        .or_else(|| Some(projection?.inverse() * combined?).filter(DMat4::is_finite))
        .or_else(|| Some(given.get("gl_NormalMatrix")?.inverse().transpose()))
        .unwrap_or(DMat4::IDENTITY);
    let projection = projection.or(combined.map(|both| both * model_view.inverse())).unwrap_or(DMat4::IDENTITY);
    load(gl, MODELVIEW, model_view);
    load(gl, PROJECTION, projection);

    let normal = DMat4::from_mat3(DMat3::from_mat4(model_view).inverse().transpose());
    let mut derived = BTreeMap::from([("gl_NormalMatrix".to_owned(), normal)]);
    let mut derive = |name: &str, index: &str, matrix: DMat4| {
        derived.extend(FORMS.iter().map(|(ending, form)| (format!("{name}{ending}{index}"), form(matrix))));
    };
    derive("gl_ModelViewMatrix", "", model_view);
    derive("gl_ProjectionMatrix", "", projection);
    derive("gl_ModelViewProjectionMatrix", "", projection * model_view);
    for unit in 0..TEXTURE_UNITS {
        let index = format!("[{unit}]");
        let matrix = find("gl_TextureMatrix", &index).unwrap_or(DMat4::IDENTITY);
        // SAFETY: the context is current, and the call takes no pointer.
        unsafe { gl.active_texture(gl::TEXTURE0 + unit) };
        load(gl, gl::TEXTURE, matrix);
        derive("gl_TextureMatrix", &index, matrix);
    }

    let agrees = |name: &str, matrix: &DMat4| {
        let greatest = matrix.abs().to_cols_array().into_iter().fold(0.0, f64::max);
        derived.get(name).is_some_and(|own| own.abs_diff_eq(*matrix, AGREEMENT * greatest))
    };
    match given.iter().find(|(name, matrix)| !agrees(name, matrix)) {
        Some((name, _)) => Err(Fault::Cannot(format!("give `{name}` this value: it follows from the other matrices"))),
        None => Ok(()),
    }
}

/// Sets a scalar or vector. The model-view matrix must be the identity, as OpenGL applies it to planes.
fn set_vector(gl: &Context, path: &str, values: [f64; 4]) -> Result<()> {
    const TEXTURE_ENV: u32 = 0x2300;
    const TEXTURE_ENV_COLOR: u32 = 0x2201;
    const COORDINATE_S: u32 = 0x2000;
    const OBJECT_PLANE: u32 = 0x2501;
    const EYE_PLANE: u32 = 0x2502;
    const FOG_DENSITY: u32 = 0x0B62;
    const FOG_START: u32 = 0x0B63;
    const FOG_END: u32 = 0x0B64;
    const FOG_COLOR: u32 = 0x0B66;
    const POINT_SIZE_MIN: u32 = 0x8126;
    const POINT_SIZE_MAX: u32 = 0x8127;
    const POINT_DISTANCE_ATTENUATION: u32 = 0x8129;

    let floats = values.map(|value| value as f32);
    let pointer = floats.as_ptr();
    let (name, index) = split_index(path);
    let plane = |prefix: &str| "STRQ".find(name.strip_prefix(prefix)?).map(|axis| COORDINATE_S + axis as u32);
    let attenuations = ["Constant", "Linear", "Quadratic"].map(|term| format!("gl_Point.distance{term}Attenuation"));
    // SAFETY: the context is current, in the compatibility profile. No call reads more than four numbers, and
    // the attenuation is three.
    unsafe {
        gl.active_texture(gl::TEXTURE0 + index.min(TEXTURE_UNITS - 1));
        match name.as_str() {
            "gl_ClipPlane" => (gl.more.clip_plane)(gl::CLIP_DISTANCE0 + index, values.as_ptr()),
            "gl_TextureEnvColor" => (gl.more.texture_environment)(TEXTURE_ENV, TEXTURE_ENV_COLOR, pointer),
            "gl_Fog.color" => (gl.more.fog)(FOG_COLOR, pointer),
            "gl_Fog.density" => (gl.more.fog)(FOG_DENSITY, pointer),
            "gl_Fog.start" => (gl.more.fog)(FOG_START, pointer),
            "gl_Fog.end" => (gl.more.fog)(FOG_END, pointer),
            "gl_Point.size" => (gl.more.point_size)(floats[0]),
            "gl_Point.sizeMin" => (gl.more.point_parameter)(POINT_SIZE_MIN, pointer),
            "gl_Point.sizeMax" => (gl.more.point_parameter)(POINT_SIZE_MAX, pointer),
            "gl_Point.fadeThresholdSize" => (gl.more.point_parameter)(gl::POINT_FADE_THRESHOLD_SIZE, pointer),
            // OpenGL derives these. If the scene has other values, the pictures differ.
            "gl_Fog.scale" | "gl_NormalScale" | "gl_FramebufferHeight" | "gl_NumSamples" | "gl_DrawIsIndexed" => {}
            _ if name.starts_with("gl_DepthRange.") => {}
            _ => {
                if let Some(term) = attenuations.iter().position(|known| *known == name) {
                    let mut terms = [0.0; 3];
                    gl.get_parameter_f32_slice(POINT_DISTANCE_ATTENUATION, &mut terms);
                    terms[term] = floats[0];
                    (gl.more.point_parameter)(POINT_DISTANCE_ATTENUATION, terms.as_ptr());
                } else if let Some(coordinate) = plane("gl_EyePlane") {
                    (gl.more.texture_generation)(coordinate, EYE_PLANE, pointer);
                } else if let Some(coordinate) = plane("gl_ObjectPlane") {
                    (gl.more.texture_generation)(coordinate, OBJECT_PLANE, pointer);
                } else {
                    return Err(Fault::Cannot(format!("set `{path}`")));
                }
            }
        }
    }
    Ok(())
}
