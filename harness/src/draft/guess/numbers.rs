//! Values for scalars and vectors. No two inputs get the same first value, unless their meaning demands it.

use super::name::Name;
use crate::draft::code::Hints;
use crate::draft::text::{float, list};
use crate::emitter::reflection::{Numeric, Scalar};

/// Where the camera is.
pub(super) const EYE: [f64; 3] = [0.5, 0.7, 2.7];
/// The width and height of a texture.
pub(super) const TEXTURE_SIDE: u32 = 64;
/// The elements of a long array that get values.
pub(super) const LISTED: u32 = 4;

/// Stems of names, and what a float of such a name usually is.
const USUAL: [(&str, f64); 17] = [
    ("delta step dt", 0.15),
    ("time seconds", 1.3),
    ("near", 0.5),
    ("far", 9.0),
    ("gamma", 2.2),
    ("shininess gloss exponent power", 9.0),
    ("outer", 0.8),
    ("cutoff inner", 0.93),
    ("quadratic bias epsilon", 0.04),
    ("linear ambient", 0.16),
    ("lod mip", 1.5),
    ("tess", 3.0),
    ("count layers samples steps num", 6.0),
    ("fov", 0.9),
    ("exposure zoom aspect ratio intensity", 1.2),
    ("scale constant", 0.85),
    ("range distance", 4.0),
];

/// The components of each value that is worth trying, the likeliest first.
pub(super) type Choices = Vec<Vec<f64>>;

pub(super) struct Numbers {
    /// The width and height of the picture.
    side: f64,
    /// Whether a count may be larger than the arrays that get values.
    may_count_high: bool,
    /// Those of a dispatch, which a count of elements may well be.
    pub invocations: Option<u32>,
    floats: u32,
    integers: u32,
}

/// Components as a scene writes them.
pub(super) fn spelt(scalar: Scalar, components: &[f64]) -> String {
    let number = |value: &f64| match scalar {
        Scalar::Bool => (*value != 0.0).to_string(),
        _ if scalar.is_float() => float(*value),
        _ if scalar.size() == 1 => (value.abs() as i64 % 128).to_string(),
        _ if scalar.is_signed() => (*value as i64).to_string(),
        _ => (*value as i64 as u32).to_string(),
    };
    if let [only] = components { number(only) } else { list(components.iter().map(number)) }
}

pub(super) fn is_resolution(name: &Name, hints: &Hints) -> bool {
    let is_of_picture = name.has("screen viewport window frame render output target canvas");
    hints.is_resolution || name.has("resolution") || is_of_picture && name.has("size dim extent width height")
}

fn scaled(components: &[f64], factor: f64) -> Vec<f64> {
    components.iter().map(|component| component * factor).collect()
}

impl Numbers {
    pub fn new(side: u32, may_count_high: bool) -> Self {
        Self { side: side.into(), may_count_high, invocations: None, floats: 0, integers: 0 }
    }

    /// The next of a sequence that spreads evenly over a range. Values three or four apart lie far from each other.
    pub fn next(&mut self, least: f64, most: f64) -> f64 {
        self.floats += 1;
        let value = least + (most - least) * (f64::from(self.floats) * std::f64::consts::SQRT_2).fract();
        (value * 100.0).round() / 100.0
    }

    pub fn several(&mut self, count: usize, least: f64, most: f64) -> Vec<f64> {
        (0..count).map(|_| self.next(least, most)).collect()
    }

    /// For a scalar or a vector.
    pub fn choices(&mut self, name: &Name, ty: Numeric, hints: &Hints) -> Choices {
        let rows = ty.rows as usize;
        let mut choices = match ty.scalar {
            Scalar::Bool => self.flags(rows),
            scalar if !scalar.is_float() => self.integers(name, rows, hints),
            _ if hints.indexes.is_some() => return self.integers(name, rows, hints),
            _ if hints.is_in_pixels && !is_resolution(name, hints) => self.pixels(name, rows),
            _ if rows == 1 => self.floats(name, hints).into_iter().map(|value| vec![value]).collect(),
            _ => self.vectors(name, rows, hints),
        };
        if ty.scalar.is_float() {
            for threshold in hints.thresholds.iter().take(6) {
                let margin = 0.2 * threshold.abs().max(0.5);
                choices.extend([threshold + margin, threshold - margin, *threshold].map(|value| vec![value; rows]));
            }
        }
        choices
    }

    /// A place in the picture, or a length in it. Four numbers are a rectangle.
    fn pixels(&mut self, name: &Name, rows: usize) -> Choices {
        let is_short = name.has("inner thick border offset soft feather") || (rows == 4 && name.has("radi"));
        let shares = match rows {
            _ if is_short => self.several(rows, 0.03, 0.1),
            1 => self.several(1, 0.15, 0.3),
            4 => [self.several(2, 0.1, 0.25), self.several(2, 0.5, 0.7)].concat(),
            _ => self.several(rows, 0.2, 0.8),
        };
        [1.0, 0.3, 2.5, 0.02].map(|factor| scaled(&shares, factor * self.side)).into()
    }

    fn flags(&mut self, rows: usize) -> Choices {
        [1, 0].map(|first| (0..rows).map(|row| f64::from((row as u32 + first) % 2)).collect()).into()
    }

    fn integers(&mut self, name: &Name, rows: usize, hints: &Hints) -> Choices {
        self.integers += 1;
        let counting_from = |first: f64| Vec::from_iter((0..rows).map(|row| first + row as f64));
        if let Some(length) =
            hints.indexes.or((rows > 1 && name.has("index indices id ids joint bone")).then_some(LISTED))
        {
            let count = length.clamp(1, LISTED);
            let from = |first: u32| (0..rows as u32).map(|row| f64::from((first + row) % count)).collect();
            return (1..=count).map(from).collect();
        }
        let firsts = if is_resolution(name, hints) {
            return vec![vec![self.side; rows], vec![self.side * 0.75; rows]];
        } else if rows > 2 && name.mentions("color colour palette") {
            return (0..2).map(|_| self.several(rows, 40.0, 250.0).into_iter().map(f64::round).collect()).collect();
        } else if hints.is_bound || name.has("count num samples iterations steps size length") {
            let many = [24.0, 64.0].into_iter().filter(|_| self.may_count_high);
            let few = [3.0, 4.0, 2.0, 1.0].into_iter();
            let all = self.invocations.map(f64::from).filter(|_| hints.is_bound);
            match name.has("iterations samples steps") {
                true => many.chain(few).collect(),
                false => few.chain(all).chain(many).collect(),
            }
        } else if hints.thresholds.is_empty() {
            let own = f64::from(1 + self.integers % 3);
            vec![own, 1.0, 0.0, 2.0, 5.0, 40.0]
        } else if hints.lacks_default {
            Vec::new()
        } else {
            vec![1.0, 0.0]
        };
        let cases = hints.thresholds.iter().take(12);
        let beyond = cases.clone().copied().reduce(f64::max).map(|most| most + 1.0).filter(|_| !hints.lacks_default);
        firsts.into_iter().chain(cases.copied()).chain(beyond).map(counting_from).collect()
    }

    fn floats(&mut self, name: &Name, hints: &Hints) -> Vec<f64> {
        if is_resolution(name, hints) {
            return vec![self.side, self.side * 0.75, 8.0];
        }
        let usual = USUAL.iter().find(|(stems, _)| name.has(stems)).map(|(_, usual)| usual);
        let own = match usual {
            Some(usual) => usual * self.next(0.94, 1.04),
            None => self.next(0.25, 0.85),
        };
        // A step that is small makes a loop long.
        let factors: &[f64] =
            if name.has("delta step") { &[1.0, 2.0] } else { &[1.0, 0.2, 4.0, 0.03, 20.0, 150.0, -1.0] };
        factors.iter().map(|factor| own * factor).collect()
    }

    fn vectors(&mut self, name: &Name, rows: usize, hints: &Hints) -> Choices {
        let fitted = |components: &[f64]| components.iter().copied().chain([1.0; 4]).take(rows).collect::<Vec<_>>();
        let own = self.several(rows, 0.25, 0.9);
        let near = |base: [f64; 3]| {
            let components = base.iter().zip(own.iter().cycle()).map(|(base, own)| base + (own - 0.55) * 0.6);
            fitted(&components.collect::<Vec<_>>())
        };
        let texture = f64::from(TEXTURE_SIDE);
        let mut choices = if is_resolution(name, hints) {
            let size = [self.side, self.side, 1.0 / self.side, 1.0 / self.side];
            return vec![
                fitted(&size[..if rows == 4 { 4 } else { 2 }]),
                fitted(&[self.side * 0.75, self.side * 0.625]),
                fitted(&[1280.0, 720.0]),
            ];
        } else if name.has("size") && name.has("texel pixel inv") {
            vec![fitted(&[1.0 / texture; 2])]
        } else if name.has("size dim") && name.has("tex source input image") {
            vec![fitted(&[texture, texture, 1.0 / texture, 1.0 / texture]), fitted(&[48.0, 40.0])]
        } else if name.has("mouse cursor") {
            vec![scaled(&own, self.side)]
        } else if name.has("ambient") {
            vec![scaled(&own, 0.3)]
        } else if name.has("weight") {
            vec![fitted(&[0.4, 0.3, 0.2, 0.1])]
        } else if rows == 2 || name.has("col tint albedo diffuse specular emissi") {
            Vec::new()
        } else if name.has("normal") {
            vec![near([0.1, 0.2, 0.9])]
        } else if name.has("dir") {
            let away = near([-0.2, -0.3, -0.9]);
            vec![away.clone(), scaled(&away, -1.0)]
        } else if name.has("target lookat center centre") {
            vec![near([0.0; 3])]
        } else if name.mentions("light lamp sun") {
            let angle = 0.9 + 2.4 * f64::from(name.element);
            let [x, y] = [angle.cos(), angle.sin()];
            vec![near([x, y, 2.0]), near([0.3 * x, 0.3 * y, 1.0]), near([x, y, -1.2])]
        } else if name.has("eye cam view") || name.mentions("camera") {
            vec![fitted(&EYE), near([0.0, 0.0, -3.0])]
        } else if name.has("pos vertex point") {
            // Any three in a row make a large triangle.
            let angle = 0.4 + 2.3 * f64::from(name.element);
            vec![near([0.9 * angle.cos(), 0.9 * angle.sin(), 0.5])]
        } else {
            Vec::new()
        };
        let alternating = own.iter().zip([1.0, -1.0].iter().cycle()).map(|(own, sign)| own * sign).collect();
        choices.extend([1.0, 0.1, 4.0, -1.0, 60.0].map(|factor| scaled(&own, factor)));
        choices.push(alternating);
        choices
    }
}
