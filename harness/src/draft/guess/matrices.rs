//! Values for matrices: one object, seen by one camera, whichever way a program splits the product.

use super::name::Name;
use super::numbers::EYE;
use crate::emitter::reflection::{Dialect, Numeric};
use crate::formats::toml::matrix_columns;

/// Each draw has a square, whatever the shape of the pass.
const PERSPECTIVE: &str = "perspective = { fov = 42, near = 0.5, far = 9, aspect = 1 }";
const LIGHT: &str = "ortho = { left = -1.5, right = 1.5, bottom = -1.5, top = 1.5, near = 0.5, far = 5 }";

/// The factors that a matrix is the product of.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Factors {
    projection: bool,
    view: bool,
    model: bool,
}

impl Factors {
    const ALL: Self = Self { projection: true, view: true, model: true };

    pub fn named(name: &Name) -> Self {
        if name.has("mvp wvp pvm") {
            return Self::ALL;
        }
        Self {
            projection: name.has("proj persp clip vp pv p"),
            view: name.has("view cam eye vp pv mv wv v"),
            model: name.has("model world object mv wv m"),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            projection: self.projection || other.projection,
            view: self.view || other.view,
            model: self.model || other.model,
        }
    }
}

pub(super) struct Matrices {
    /// The factors that the program's matrices have between them.
    present: Factors,
    /// How many have had a model's part.
    models: u32,
}

impl Matrices {
    pub fn new(present: Factors) -> Self {
        Self { present, models: 0 }
    }

    pub fn has_camera(&self) -> bool {
        self.present.projection || self.present.view
    }

    /// Tables of a scene, the likeliest first.
    pub fn choices(&mut self, name: &Name, is_transposed: bool) -> Vec<String> {
        let mut own = Factors::named(name);
        let is_normal = name.has("normal");
        let is_inverse = name.has("inv");
        let is_light = is_of_light(name);
        // A camera that no matrix is named for goes with the model, or else with the projection.
        if self.present.projection && !self.present.view {
            own.view = if self.present.model { own.model } else { own.projection };
        }
        let is_unnamed = own == Factors::default();
        let is_model = is_unnamed || own == (Factors { model: true, ..Factors::default() });
        let turn = if is_model && !is_normal { self.next_turn() } else { 0 };
        let turn = turn + name.element % 16;
        let eye = format!(
            "look_at = {{ eye = [{:.1}, {}, {}] }}",
            EYE[0] - 0.3 * f64::from(name.element % 8),
            EYE[1],
            EYE[2]
        );
        let tilted =
            format!("translate = [0.05, -0.03, 0.1], rotate = [{}, 15, 10], scale = [1.1, 1.3, 1.05]", 55 + 7 * turn);
        // A quad stays inside the frame, as drivers differ on the edges that they clip.
        let upright =
            format!("translate = [0.04, -0.03, 0.3], rotate = [{}, -9, 6], scale = [0.85, 0.82, 0.4]", 8 + 5 * turn);
        let product = |factors: Factors, model: &str| {
            let parts = [(factors.projection, PERSPECTIVE), (factors.view, &eye), (factors.model, model)];
            Vec::from_iter(parts.into_iter().filter(|(is_in, _)| *is_in).map(|(_, part)| part)).join(", ")
        };
        let mut products = if is_normal {
            vec![tilted.clone(), upright.clone()]
        } else if is_light {
            let lamp = format!("look_at = {{ eye = [{:.1}, 0.8, 2] }}", 0.6 - 0.4 * f64::from(name.element % 8));
            vec![format!("{LIGHT}, {lamp}"), format!("{PERSPECTIVE}, {lamp}")]
        } else if is_unnamed {
            vec![upright.clone(), tilted.clone()]
        } else {
            vec![product(own, &tilted), product(own, &upright)]
        };
        products.extend([upright.clone(), product(Factors::ALL, &tilted)]);
        products.push(product(Factors { projection: false, ..Factors::ALL }, &tilted));
        products.push(format!("rotate = {}, scale = 0.3", 20 + 10 * turn));
        let table = |product: &String, is_transposed: bool| {
            let inverse = if is_inverse || is_normal { ", inverse = true" } else { "" };
            let transpose = if is_transposed != is_normal { ", transpose = true" } else { "" };
            format!("{{ {product}{inverse}{transpose} }}")
        };
        let flipped = table(&products[0], !is_transposed);
        products.iter().map(|product| table(product, is_transposed)).chain([flipped]).collect()
    }

    fn next_turn(&mut self) -> u32 {
        self.models += 1;
        (self.models - 1) % 8
    }
}

/// Whether a matrix is the view from a light.
pub(super) fn is_of_light(name: &Name) -> bool {
    name.mentions("light shadow cascade")
}

/// The numbers that a table stands for, column by column, for where a scene takes no table.
pub(super) fn components(table: &str, ty: Numeric, dialect: Dialect) -> Vec<f64> {
    let all = matrix_columns(table, dialect).unwrap_or_default();
    let columns = all.chunks(4).take(ty.columns as usize);
    columns.flat_map(|column| &column[..ty.rows as usize]).map(|value| (value * 1000.0).round() / 1000.0).collect()
}
