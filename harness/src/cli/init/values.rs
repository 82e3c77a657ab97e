//! Makes up a different value for each input of a shader, as TOML text.

use crate::emitter::reflection::{Dimension, ImageType, Numeric, Scalar};
use crate::texel::{Format, Named};

#[derive(Default)]
pub(super) struct Values {
    floats: u32,
    integers: u32,
    matrices: u32,
}

impl Values {
    /// The next of a sequence that spreads evenly over a range, with more digits as it fills up.
    /// Its step keeps neighbouring colours, which are three or four values apart, far from each other.
    fn float(&mut self, least: f64, width: f64) -> String {
        self.floats += 1;
        let digits = (self.floats * 3).ilog10() as usize + 2;
        format!("{:.digits$}", least + width * (f64::from(self.floats) * std::f64::consts::SQRT_2).fract())
    }

    pub fn scalar(&mut self, scalar: Scalar) -> String {
        if scalar.is_float() {
            return self.float(0.1, 0.8);
        }
        self.integers += 1;
        match scalar {
            Scalar::Bool => (self.integers % 2 == 1).to_string(),
            _ if scalar.size() == 1 => (self.integers % 128).to_string(),
            _ => self.integers.to_string(),
        }
    }

    pub fn list(&mut self, scalar: Scalar, count: u32) -> String {
        format!("[{}]", (0..count).map(|_| self.scalar(scalar)).collect::<Vec<_>>().join(", "))
    }

    /// Floats from 0.55 to 0.95, for what would hide the picture if it were small.
    pub fn large(&mut self, count: u32) -> String {
        format!("[{}]", (0..count).map(|_| self.float(0.55, 0.4)).collect::<Vec<_>>().join(", "))
    }

    /// A matrix is near the identity, so that what it transforms stays in view.
    pub fn numeric(&mut self, ty: Numeric) -> String {
        match (ty.columns, ty.rows) {
            (1, 1) => self.scalar(ty.scalar),
            (1, rows) => self.list(ty.scalar, rows),
            (columns, rows) => {
                self.matrices += 1;
                let lean = 0.02 + 0.1 * (f64::from(self.matrices) * 0.618_033_988_75).fract();
                let entry = |column: u32, row: u32| match (column, row) {
                    (0, 0) | (1, 1) => format!("{:.3}", 1.0 - lean),
                    (0, 1) => format!("{lean:.3}"),
                    _ => u32::from(column == row).to_string(),
                };
                let column =
                    |column| format!("[{}]", (0..rows).map(|row| entry(column, row)).collect::<Vec<_>>().join(", "));
                format!("[{}]", (0..columns).map(column).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// The keys of a texture that fits `image`.
    pub fn texture(&mut self, image: &ImageType) -> Vec<String> {
        let mut picture = || {
            let (pattern, channels) = if image.shadow { ("gradient", 1) } else { ("checker", 3) };
            let colors = [(); 2].map(|()| self.list(image.sampled, channels)).join(", ");
            vec![format!("pattern = \"{pattern}\""), format!("colors = [{colors}]")]
        };
        let mut stack = |key: &str, count: u32| {
            let pictures: Vec<_> = (0..count).map(|_| format!("{{ {} }}", picture().join(", "))).collect();
            vec![format!("{key} = [{}]", pictures.join(", "))]
        };
        let mut keys = match image.dimension {
            Dimension::Cube => stack("faces", 6),
            Dimension::D3 => stack("slices", 4),
            _ if image.arrayed => stack("layers", 2),
            _ => picture(),
        };
        keys.extend((image.dimension == Dimension::D1).then(|| "size = [64]".into()));
        let format = if image.shadow { Some("d32_sfloat".into()) } else { texel_format(image).map(Named::name) };
        keys.extend(format.map(|format| format!("format = \"{format}\"")));
        keys
    }
}

/// The format that the shader declares or, for integers, one that it can read.
pub(super) fn texel_format(image: &ImageType) -> Option<Format> {
    let declared = image.format.as_deref().and_then(Format::from_name);
    declared.or_else(|| Format::of(image.sampled, 4).filter(|_| !image.sampled.is_float()))
}
