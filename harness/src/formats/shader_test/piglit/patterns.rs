//! The pictures that piglit's `texture` commands make.

use std::sync::Arc;

use ash::vk;

use super::unknown;
use crate::emitter::reflection::Scalar;
use crate::formats::budget::Budget;
use crate::formats::script::{Result, Words, unsupported};
use crate::formats::shader_test::probe;
use crate::scene::{Image, SamplerState, Shape};
use crate::texel::{Format, Named};

type Color = [f64; 4];

const RGBW: [Color; 4] = [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0], [1.0; 4]];
const YMCK: [Color; 4] = [[1.0, 1.0, 0.0, 1.0], [1.0, 0.0, 1.0, 1.0], [0.0, 1.0, 1.0, 1.0], [0.0, 0.0, 0.0, 1.0]];

/// Each kind of texture: its shape, the sizes that it takes before its layers, and whether it has layers.
const KINDS: [(&str, (Shape, usize, bool)); 6] = [
    ("1D", (Shape::D1, 1, false)),
    ("2D", (Shape::D2, 2, false)),
    ("Rect", (Shape::D2, 2, false)),
    ("3D", (Shape::D3, 3, false)),
    ("1DArray", (Shape::D1, 1, true)),
    ("2DArray", (Shape::D2, 2, true)),
];

/// The colour at a level, column, row, and layer or slice.
type Paint = Box<dyn Fn(u32, [u32; 3]) -> Color>;

/// A new texture.
pub(super) struct Pattern {
    pub unit: u8,
    pub image: Image,
    pub sampler: SamplerState,
    pub mipmapped: bool,
    paint: Option<Paint>,
}

/// Takes an internal format such as `GL_RG32UI`.
pub(super) fn gl_format(words: &mut Words) -> Result<Format> {
    let name = words.word("a format")?;
    let parse = || {
        let name = name.strip_prefix("GL_")?;
        let (channels, kind) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let count = [("R", 1), ("RED", 1), ("RG", 2), ("RGBA", 4)].iter().find(|entry| entry.0 == channels)?.1;
        let (scalar, encoding) = match kind {
            "" | "8" => (Scalar::U8, "UNORM"),
            "16" => (Scalar::U16, "UNORM"),
            "8_SNORM" => (Scalar::U8, "SNORM"),
            "16_SNORM" => (Scalar::U16, "SNORM"),
            _ => {
                use Scalar::*;
                let raw = [
                    ("16F", F16),
                    ("32F", F32),
                    ("8I", I8),
                    ("16I", I16),
                    ("32I", I32),
                    ("8UI", U8),
                    ("16UI", U16),
                    ("32UI", U32),
                ];
                (raw.iter().find(|entry| entry.0 == kind)?.1, "UINT")
            }
        };
        Format::from_name(&Format::of(scalar, count)?.to_string().replace("UINT", encoding))
    };
    parse().map_or_else(|| unsupported(&words.here(), format!("the texture format `{name}`")), Ok)
}

fn sizes(words: &mut Words, count: usize) -> Result<Vec<u32>> {
    let sizes = probe::numbers(words, count)?;
    if !sizes.iter().all(|&size| size >= 1.0) {
        return words.fail("a size is at least 1");
    }
    Ok(sizes.into_iter().map(|size| size as u32).collect())
}

fn colors(words: &mut Words, count: usize) -> Result<Vec<Color>> {
    (0..count).map(|_| probe::numbers(words, 4).map(|color| std::array::from_fn(|index| color[index]))).collect()
}

impl Pattern {
    /// Takes the rest of `texture`.
    pub fn read(words: &mut Words) -> Result<Self> {
        let name = words.word("a kind of texture")?;
        let kind = |name: &str| KINDS.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        let plain = (Shape::D2, 2, false);
        if let Some(kind) = name.strip_prefix("shadow").and_then(kind) {
            return Self::sized(words, kind).map(Self::shadow);
        }
        let array = words.peek().filter(|word| word.ends_with("Array")).and_then(kind);
        match (name, array) {
            ("rgbw" | "junk", Some(kind)) => {
                words.take();
                let paint: Paint = Box::new(|_, [_, _, layer]| RGBW[layer as usize % 4]);
                Ok(Self { paint: (name == "rgbw").then_some(paint), ..Self::sized(words, kind)? })
            }
            ("rgbw", None) if words.at_number() => {
                let mut pattern = Self::sized(words, plain)?;
                if words.peek().is_some_and(|word| word.starts_with("GL_")) {
                    pattern.image.format = gl_format(words)?;
                }
                let [width, height, _] = pattern.image.extent;
                Ok(pattern
                    .painted(move |_, [x, y, _]| RGBW[usize::from(x >= width / 2) + 2 * usize::from(y >= height / 2)]))
            }
            ("rgbw", None) if words.eat("1D") => {
                let mut pattern = Self::new(words.integer()?, [1, 1]);
                pattern.resize((Shape::D1, 1, false), &[4]);
                Ok(pattern.painted(|_, [x, _, _]| RGBW[x as usize]))
            }
            ("rgbw", None) if words.eat("3D") => {
                let mut pattern = Self::new(words.integer()?, [1, 1]);
                pattern.resize((Shape::D3, 3, false), &[2; 3]);
                Ok(pattern.painted(|_, [x, y, z]| [RGBW, YMCK][z as usize][(x + 2 * y) as usize]))
            }
            ("miptree", None) => {
                let mut pattern = Self { mipmapped: true, ..Self::new(words.integer()?, [8, 8]) };
                pattern.image.mips = 4;
                Ok(pattern.painted(|level, _| RGBW[level as usize]))
            }
            ("checkerboard" | "quads", None) => Self::squares(words, name == "quads"),
            ("integer", None) => Self::sized(words, plain)?.integers(words),
            ("storage", None) => Self::storage(words),
            _ => unknown(words),
        }
    }

    fn new(unit: u8, size: [u32; 2]) -> Self {
        let image = Image::new(format!("texture{unit}"), Format::RGBA8, size);
        Self { unit, image, sampler: SamplerState::default(), mipmapped: false, paint: None }
    }

    fn painted(self, paint: impl Fn(u32, [u32; 3]) -> Color + 'static) -> Self {
        Self { paint: Some(Box::new(paint)), ..self }
    }

    /// Takes a unit and sizes.
    fn sized(words: &mut Words, kind: (Shape, usize, bool)) -> Result<Self> {
        let mut pattern = Self::new(words.integer()?, [1, 1]);
        pattern.resize(kind, &sizes(words, kind.1 + usize::from(kind.2))?);
        Ok(pattern)
    }

    fn resize(&mut self, (shape, dimensions, _): (Shape, usize, bool), sizes: &[u32]) {
        self.image.shape = shape;
        self.image.extent[..dimensions].copy_from_slice(&sizes[..dimensions]);
        self.image.layers = sizes.get(dimensions).copied().unwrap_or(1);
    }

    /// Depth runs from 0 at the left to 1 at the right.
    fn shadow(mut self) -> Self {
        // Normalised, so that the reference is clamped as in OpenGL.
        self.image.format = Format::new(vk::Format::D16_UNORM);
        self.sampler.compare = Some(vk::CompareOp::GREATER);
        let last = f64::from(self.image.extent[0] - 1).max(1.0);
        self.painted(move |_, [x, _, _]| [f64::from(x) / last; 4])
    }

    fn squares(words: &mut Words, four_colors: bool) -> Result<Self> {
        let unit = words.integer()?;
        if words.integer::<u32>()? != 0 {
            return unsupported(&words.here(), "a texture without level 0");
        }
        let size = sizes(words, 2)?;
        let square = if four_colors { sizes(words, 2)? } else { size.iter().map(|size| (size / 2).max(1)).collect() };
        let colors = colors(words, if four_colors { 4 } else { 2 })?;
        let order = if four_colors { [0, 1, 2, 3] } else { [0, 1, 1, 0] };
        let paint = move |_, [x, y, _]: [u32; 3]| colors[order[(x / square[0] % 2 + y / square[1] % 2 * 2) as usize]];
        let address = [vk::SamplerAddressMode::CLAMP_TO_BORDER; 3];
        let sampler = SamplerState { address, custom_border: Some([1.0, 0.0, 0.0, 1.0]), ..SamplerState::default() };
        Ok(Self { sampler, ..Self::new(unit, [size[0], size[1]]) }.painted(paint))
    }

    fn integers(mut self, words: &mut Words) -> Result<Self> {
        let given = probe::numbers(words, 2)?;
        self.image.format = gl_format(words)?;
        let b = given[0];
        let a = given[1];
        let channels = self.image.format.channels().len();
        Ok(self.painted(move |_, [x, y, _]| match (channels, f64::from(x), f64::from(y)) {
            (1, x, y) => [x + y * b + a; 4],
            (2, x, y) => [x + b, y + a, 0.0, 1.0],
            (_, x, y) => [x, y, b, a],
        }))
    }

    /// An empty texture, with OpenGL's initial sampling state.
    fn storage(words: &mut Words) -> Result<Self> {
        let mut pattern = Self { mipmapped: true, ..Self::new(words.integer()?, [1, 1]) };
        let Some(&(_, kind)) = KINDS.iter().find(|entry| words.eat(entry.0)) else { return unknown(words) };
        pattern.image.format = gl_format(words)?;
        let sizes = sizes(words, 1 + kind.1 + usize::from(kind.2))?;
        pattern.resize(kind, &sizes[1..]);
        pattern.image.mips = sizes[0].min(32);
        pattern.sampler.address = [vk::SamplerAddressMode::REPEAT; 3];
        if !pattern.image.format.is_integer() {
            (pattern.sampler.mag_filter, pattern.sampler.mipmap_mode) =
                (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR);
        }
        Ok(pattern)
    }

    /// Makes its texels, if they fit the budget.
    pub fn fill(&mut self, budget: &Budget, words: &Words) -> Result<()> {
        let image = &mut self.image;
        budget.spend_on_image(&words.statement(), image, self.paint.is_some())?;
        let Some(paint) = self.paint.as_ref().filter(|_| !budget.is_measuring()) else { return Ok(()) };
        for mip in 0..image.mips {
            let [width, height, depth] = image.level_extent(mip);
            let mut texels = Vec::new();
            for (layer, y) in (0..image.layers * depth).flat_map(|layer| (0..height).map(move |y| (layer, y))) {
                (0..width).for_each(|x| image.format.encode(paint(mip, [x, y, layer]), &mut texels));
            }
            image.levels.push(Arc::new(texels));
        }
        Ok(())
    }
}
