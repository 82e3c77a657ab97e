//! The parts of `probe` commands that all three dialects write alike.

use crate::emitter::reflection::{Numeric, Scalar};
use crate::formats::script::{Result, Words};
use crate::scene::{Comparison, Rect};
use crate::texel::Number;

/// Takes `count` numbers, with or without brackets and commas.
pub(super) fn numbers(words: &mut Words, count: usize) -> Result<Vec<f64>> {
    let bracketed = words.eat("(");
    let mut values = Vec::new();
    for _ in 0..count {
        values.push(Number::from_bits(Scalar::F64, words.bits(Scalar::F64)?).to_f64());
        words.eat(",");
    }
    if bracketed {
        // piglit reads no further than it needs, so `rgb` may be given four numbers.
        while words.is_loose() && words.at_number() {
            words.take();
            words.eat(",");
        }
        words.expect(")")?;
    }
    Ok(values)
}

/// The pixels that a probe covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    Point,
    Rect,
    All,
}

impl Region {
    /// Takes `rect` or `all`, if one comes next.
    pub fn read(words: &mut Words) -> Self {
        match () {
            () if words.eat("rect") => Self::Rect,
            () if words.eat("all") => Self::All,
            () => Self::Point,
        }
    }

    /// Takes its coordinates. Relative ones are scaled in single precision and rounded down.
    pub fn pixels(self, words: &mut Words, relative: bool, [width, height]: [u32; 2]) -> Result<Rect> {
        if self == Self::All {
            return if relative {
                words.fail("`all` cannot be relative")
            } else {
                Ok(Rect { x: 0, y: 0, width, height })
            };
        }
        let given = numbers(words, if self == Self::Rect { 4 } else { 2 })?;
        if !given.iter().all(|&value| value >= 0.0) {
            return words.fail("a probe's coordinates cannot be negative");
        }
        let [x, y, width, height] = [0, 1, 2, 3].map(|index| match given.get(index) {
            Some(&value) if relative => (value as f32 * [width, height][index % 2] as f32) as u32,
            Some(&value) => value as u32,
            None => 1,
        });
        if width == 0 || height == 0 {
            return words.fail("the probe covers no pixel");
        }
        Ok(Rect { x, y, width, height })
    }
}

/// Takes `rgb` or `rgba`, and gives the number of channels.
pub(super) fn channels(words: &mut Words) -> Result<usize> {
    words.choice("kind of probe", &[("rgb", 3), ("rgba", 4)])
}

/// Takes the name of a GLSL type. A bare `vec` or `mat` has VkScript's meaning.
pub(super) fn glsl_type(words: &mut Words) -> Result<Numeric> {
    words.parsed("a type such as `vec4`", |name| {
        Numeric::from_glsl(name).or_else(|| Numeric::from_glsl(&format!("{name}4")))
    })
}

/// Takes an operator; `equal` and `near` are what `==` and `~=` mean.
pub(super) fn comparison(words: &mut Words, equal: Comparison, near: Comparison) -> Result<Comparison> {
    Ok(match words.word("a comparison")? {
        "==" => equal,
        "~=" => near,
        "!=" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        _ => return Err(words.unknown("comparison", ["==", "!=", "<", "<=", ">", ">=", "~="])),
    })
}
