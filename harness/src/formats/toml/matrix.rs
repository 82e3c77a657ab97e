//! Matrices written as projections and transforms, and the camera that sets the automatic uniforms.

use glam::{DMat4, DQuat, DVec3, EulerRot};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Either, List, OrList, OrTable};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Dialect;
#[cfg(feature = "cli")]
use crate::emitter::source::SourceFile;
use crate::emitter::source::Span;
use crate::scene::{Motion, Value};

type Vector = List<f64, 3>;
type Rotation = OrTable<OrList<f64, Vector>, AxisAngle>;

/// The product projection * look_at * translate * rotate * scale of the parts that are given.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Matrix {
    /// A perspective projection, in the clip space of the program's dialect.
    perspective: Option<Perspective>,
    /// An orthographic projection, in the clip space of the program's dialect.
    ortho: Option<Ortho>,
    /// A right-handed view matrix.
    look_at: Option<LookAt>,
    /// A move in x, y and z.
    translate: Option<Vector>,
    /// Degrees about z; degrees about x, then y, then z; or an axis and an angle.
    rotate: Option<Rotation>,
    /// One factor, or one each for x, y and z.
    scale: Option<OrList<f64, Vector>>,
    /// What each frame adds to `translate` and to `rotate`.
    per_frame: Option<Movement>,
    /// Invert the product.
    #[serde(default)]
    inverse: bool,
    /// Transpose it. With `inverse` that gives a normal matrix.
    #[serde(default)]
    transpose: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Perspective {
    /// The vertical field of view in degrees.
    fov: f64,
    /// Width over height; that of the pass by default.
    aspect: Option<f64>,
    /// The distance to the near plane.
    near: f64,
    /// The distance to the far plane.
    far: f64,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ortho {
    left: f64,
    right: f64,
    bottom: f64,
    top: f64,
    /// -1 by default.
    near: Option<f64>,
    /// 1 by default.
    far: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LookAt {
    /// Where the viewer is.
    eye: Vector,
    /// What it looks at; the origin by default.
    target: Option<Vector>,
    /// Which way is up; +y by default.
    up: Option<Vector>,
    /// Look so as to draw this face of a cube instead: 0 to 5 for +x, -x, +y, -y, +z and -z.
    face: Option<usize>,
}

/// The line of sight, and which way is up, for each face of a cube.
const FACES: [[DVec3; 2]; 6] = [
    [DVec3::X, DVec3::NEG_Y],
    [DVec3::NEG_X, DVec3::NEG_Y],
    [DVec3::Y, DVec3::Z],
    [DVec3::NEG_Y, DVec3::NEG_Z],
    [DVec3::Z, DVec3::NEG_Y],
    [DVec3::NEG_Z, DVec3::NEG_Y],
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AxisAngle {
    axis: Vector,
    degrees: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Movement {
    /// A move in x, y and z.
    translate: Option<Vector>,
    /// A further turn, written as `rotate` is.
    rotate: Option<Rotation>,
}

/// Sets `g_ViewMatrix` and `g_ProjMatrix` in the programs that have them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Camera {
    /// Where the viewer is.
    eye: Vector,
    /// What it looks at; the origin by default.
    target: Option<Vector>,
    /// Which way is up; +y by default.
    up: Option<Vector>,
    /// Look so as to draw this face of a cube instead: 0 to 5 for +x, -x, +y, -y, +z and -z.
    face: Option<usize>,
    /// Its projection. The default has a field of view of 45 degrees, or 90 for a face, from 0.1 to 100.
    perspective: Option<Perspective>,
    /// An orthographic projection instead.
    ortho: Option<Ortho>,
}

impl Camera {
    pub fn view(&self) -> Matrix {
        Matrix {
            look_at: Some(LookAt { eye: self.eye, target: self.target, up: self.up, face: self.face }),
            ..Matrix::default()
        }
    }

    pub fn projection(&self) -> Matrix {
        let fov = if self.face.is_some() { 90.0 } else { 45.0 };
        let usual = self.ortho.is_none().then_some(Perspective { fov, aspect: None, near: 0.1, far: 100.0 });
        Matrix { perspective: self.perspective.or(usual), ortho: self.ortho, ..Matrix::default() }
    }
}

impl Matrix {
    /// Its value for a pass of the given size.
    pub fn value(&self, span: &Span, [width, height]: [u32; 2]) -> Result<Value, Diagnostic> {
        let projection = match (self.perspective, self.ortho) {
            (Some(_), Some(_)) => return Err(span.error("give `perspective` or `ortho`, not both")),
            (Some(Perspective { fov, aspect, near, far }), None) => {
                if !(fov > 0.0 && fov < 180.0 && near > 0.0 && far > 0.0) {
                    return Err(span.error("a perspective needs `fov` between 0 and 180, and `near` and `far` above 0"));
                }
                let aspect = aspect.unwrap_or(f64::from(width) / f64::from(height));
                Some(DMat4::perspective_rh_gl(fov.to_radians(), aspect, near, far))
            }
            (None, Some(Ortho { left, right, bottom, top, near, far })) => {
                Some(DMat4::orthographic_rh_gl(left, right, bottom, top, near.unwrap_or(-1.0), far.unwrap_or(1.0)))
            }
            (None, None) => None,
        };
        // Vulkan's clip space has y down and z from 0 to w.
        let to_vulkan = DMat4::from_translation(DVec3::Z * 0.5) * DMat4::from_scale(DVec3::new(1.0, -1.0, 0.5));
        let view = self.view(span)?;
        // A face has its rows in one order whoever draws it, so its view undoes the turning of y.
        let is_face = self.look_at.is_some_and(|look_at| look_at.face.is_some());
        let vulkan_view = if is_face { DMat4::from_scale(DVec3::new(1.0, -1.0, 1.0)) * view } else { view };
        let gl = projection.unwrap_or(DMat4::IDENTITY) * view;
        let vulkan = projection.map_or(DMat4::IDENTITY, |projection| to_vulkan * projection) * vulkan_view;
        let model = self.model();
        let Self { inverse, transpose, .. } = *self;
        let at = move |dialect, frame| {
            let product = if dialect == Dialect::Gl { gl } else { vulkan } * model(frame);
            let product = if inverse { product.inverse() } else { product };
            if transpose { product.transpose() } else { product }.to_cols_array()
        };
        if !(0..2).flat_map(|frame| at(Dialect::Gl, frame)).all(f64::is_finite) {
            return Err(span.error("this matrix is not finite").help(
                "look for equal planes, an eye on its target, `up` along the line of sight, or a zero axis or scale",
            ));
        }
        Ok(match self.per_frame {
            Some(_) => Value::Moving(Motion::new(at)),
            None => Value::Matrix { gl: at(Dialect::Gl, 0).into(), vulkan: at(Dialect::Vulkan, 0).into() },
        })
    }

    fn view(&self, span: &Span) -> Result<DMat4, Diagnostic> {
        let Some(LookAt { eye: List(eye), target, up, face }) = self.look_at else { return Ok(DMat4::IDENTITY) };
        match face.map(|face| FACES.get(face).filter(|_| target.or(up).is_none())) {
            None => Ok(DMat4::look_at_rh(eye.into(), vector_or(target, DVec3::ZERO), vector_or(up, DVec3::Y))),
            Some(Some(&[sight, up])) => Ok(DMat4::look_to_rh(eye.into(), sight, up)),
            Some(None) => Err(span.error("`face` is 0 to 5, and settles `target` and `up`")),
        }
    }

    /// The product of `translate`, `rotate` and `scale`, for a frame.
    fn model(&self) -> impl Fn(u32) -> DMat4 + use<> {
        let scale = match self.scale {
            None => DVec3::ONE,
            Some(Either::Short(factor)) => DVec3::splat(factor),
            Some(Either::Long(List(factors))) => factors.into(),
        };
        let rotation = quaternion(self.rotate.as_ref());
        let translation = vector_or(self.translate, DVec3::ZERO);
        let turn = quaternion(self.per_frame.as_ref().and_then(|movement| movement.rotate.as_ref())).to_scaled_axis();
        let step = vector_or(self.per_frame.as_ref().and_then(|movement| movement.translate), DVec3::ZERO);
        move |frame| {
            let turned = DQuat::from_scaled_axis(turn * f64::from(frame)) * rotation;
            DMat4::from_scale_rotation_translation(scale, turned, translation + step * f64::from(frame))
        }
    }
}

fn quaternion(rotation: Option<&Rotation>) -> DQuat {
    match rotation {
        None => DQuat::IDENTITY,
        Some(Either::Short(Either::Short(z))) => DQuat::from_rotation_z(z.to_radians()),
        Some(Either::Short(Either::Long(List([x, y, z])))) => {
            DQuat::from_euler(EulerRot::ZYX, z.to_radians(), y.to_radians(), x.to_radians())
        }
        Some(Either::Long(AxisAngle { axis, degrees })) => {
            DQuat::from_axis_angle(DVec3::from(axis.0).normalize(), degrees.to_radians())
        }
    }
}

fn vector_or(vector: Option<Vector>, default: DVec3) -> DVec3 {
    vector.map_or(default, |List(vector)| vector.into())
}

/// The 16 numbers that the text of a matrix's table stands for in a square pass, if it is one.
#[cfg(feature = "cli")]
pub(crate) fn matrix_columns(table: &str, dialect: Dialect) -> Option<[f64; 16]> {
    let matrix = Matrix::deserialize(toml::de::ValueDeserializer::parse(table).ok()?).ok()?;
    match matrix.value(&SourceFile::new("", table).whole(), [1, 1]).ok()? {
        Value::Matrix { gl, .. } if dialect == Dialect::Gl => Some(*gl),
        Value::Matrix { vulkan, .. } => Some(*vulkan),
        _ => None,
    }
}
