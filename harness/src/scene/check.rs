//! What a scene expects.

use serde::{Deserialize, Serialize};

use super::{BufferId, CallProbe, Data, FramebufferId, Plane, Rect};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::texel::{Aspect, Encoding, Format, Number};

/// One expectation.
#[derive(Clone, Debug)]
pub enum Check {
    /// Pixels have a colour.
    Pixels(PixelProbe),
    /// Numbers in a buffer or image compare as given.
    Values(ValueProbe),
    /// A function gives what the rows of a table expect.
    Calls(std::sync::Arc<CallProbe>),
    /// Two buffers or images of one size are alike.
    Alike(Data, Data, BufferMetric),
    /// An image matches the golden of this name.
    Golden(String, Plane, Tolerance),
    /// The same, of the image as an opaque window shows it: with an alpha of 1.
    OpaqueGolden(String, Plane, Tolerance),
    /// A buffer matches the golden of this name, member by member. The tolerance is that of its floats.
    BufferGolden(String, BufferId, Tolerance),
    /// Each output whose [`Target`](super::Target) asks for it matches the golden of its name.
    Outputs(FramebufferId),
    /// Another check, in this frame instead of the last. Frames count from 1, and a golden's name gains `.frame-N`.
    InFrame(u32, Box<Check>),
}

impl Check {
    /// Whether it compares with goldens in the last frame.
    pub(crate) fn is_golden(&self) -> bool {
        matches!(self, Self::Golden(..) | Self::BufferGolden(..) | Self::Outputs(_))
    }
}

/// How far a value may be from the expected one: `absolute + relative * |expected|`.
/// Normalised channels count from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Margin {
    pub absolute: f64,
    pub relative: f64,
}

impl Margin {
    /// No difference at all.
    pub const EXACT: Self = Self::absolute(0.0);

    /// The default for floats.
    pub const FLOAT: Self = Self { absolute: 1e-3, relative: 1e-3 };

    /// A fixed distance.
    pub const fn absolute(absolute: f64) -> Self {
        Self { absolute, relative: 0.0 }
    }

    /// The widest default for a format: what correct drivers differ by, on values that span 0 to 1.
    pub fn for_format(format: Format) -> Self {
        match format.encoding() {
            Encoding::Unorm | Encoding::Snorm | Encoding::Srgb => Self::absolute(2.0 / 255.0),
            Encoding::Sfloat => Self::FLOAT,
            // One step of a float with five bits of fraction.
            Encoding::Ufloat => Self { relative: 1.0 / 32.0, ..Self::FLOAT },
            Encoding::Uint | Encoding::Sint | Encoding::Uscaled | Encoding::Sscaled => Self::EXACT,
        }
    }

    /// The default for a float that is expected to be `value`. However small that is, zero does not meet it.
    pub fn for_float(value: f64) -> Self {
        Self::FLOAT.no_wider_than(value.abs() / 2.0, value)
    }

    /// The default for each channel of a pixel in `format` that is expected to have these values.
    ///
    /// Half of a value is the most that writing it with one digit can lose. Depth is measured from the nearer
    /// of 0 and 1, and is expected at those only where nothing was drawn, or where it was clamped.
    pub fn for_pixel(format: Format, expected: [Option<f64>; 4]) -> [Self; 4] {
        let mut margins = [Self::for_format(format); 4];
        for channel in format.channels().iter().filter(|channel| channel.is_fine()) {
            let Some(value) = expected[channel.index()] else { continue };
            let at_stake = match channel.letter {
                'D' => value.abs().min((1.0 - value).abs()).max(1e-5),
                _ if value == 0.0 => continue,
                _ => value.abs(),
            };
            let margin = &mut margins[channel.index()];
            *margin = margin.no_wider_than(at_stake / 2.0 + channel.step(value), value);
        }
        margins
    }

    fn no_wider_than(self, most: f64, value: f64) -> Self {
        if most > 0.0 && most < self.absolute + self.relative * value.abs() { Self::absolute(most) } else { self }
    }

    /// Whether `actual` is near enough. NaN is near nothing, and an infinity only itself.
    pub fn admits(self, expected: f64, actual: f64) -> bool {
        // A difference of exactly 2/255 must not fail on the rounding of k/255.
        const ROUNDING: f64 = 1.0 + 1e-9;
        expected == actual
            || (expected.is_finite()
                && (expected - actual).abs() <= (self.absolute + self.relative * expected.abs()) * ROUNDING)
    }
}

/// How far a picture may be from its golden.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// For each channel; `None` is [`Margin::for_format`], narrowed to what the golden holds.
    pub margin: Option<Margin>,
    /// Pixels allowed past the margin.
    pub pixels: u64,
    /// Judge colour by FLIP instead: the greatest mean error allowed. A small patch may have its square root.
    pub flip: Option<f64>,
}

impl Tolerance {
    /// The FLIP limit, if it applies to a picture in `format`. Depth and stencil are no colours.
    pub(crate) fn flip_for(self, format: Format) -> Option<f64> {
        self.flip.filter(|_| format.aspects() == [Aspect::Color])
    }

    /// Refuses a tolerance so wide that it checks nothing in a picture of `format` with so many `pixels`.
    pub(crate) fn check(
        self,
        format: Format,
        pixels: u64,
        error: impl Fn(String) -> Diagnostic,
    ) -> Result<(), Diagnostic> {
        let Margin { absolute, relative } = self.margin.unwrap_or(Margin::EXACT);
        Err(match self.flip_for(format) {
            _ if format.is_normalized() && absolute >= 1.0 => {
                error(format!("every picture is within {absolute}: normalised channels count from 0 to 1"))
                    .help(format!("write \"{absolute}/255\", or name the target's integer or float `format`"))
            }
            _ if relative >= 1.0 => error(format!("zero is within a relative tolerance of {relative} of every value"))
                .help(format!("write {} for {relative}%", relative / 100.0)),
            Some(1.0..) => error("every picture is within that: FLIP counts from 0 to 1".into()),
            None if self.pixels >= pixels => {
                error(format!("this checks nothing: {} pixels may differ, and the picture has {pixels}", self.pixels))
            }
            _ => return Ok(()),
        })
    }
}

/// Every pixel of a rectangle has one colour.
#[derive(Clone, Debug)]
pub struct PixelProbe {
    /// The image.
    pub plane: Plane,
    /// The pixels, which must all lie in the image. Further layers and slices follow below the first.
    pub rect: Rect,
    /// Red, green, blue and alpha as [`Format::decode`] gives them; `None` is not checked.
    pub expected: [Option<f64>; 4],
    /// For each channel; `None` is [`Margin::for_pixel`].
    pub margins: Option<[Margin; 4]>,
    /// Convert sRGB colour to linear before comparing.
    pub linear: bool,
}

/// Numbers in memory compare with expected ones.
#[derive(Clone, Debug)]
pub struct ValueProbe {
    /// The buffer or image.
    pub data: Data,
    /// Where the numbers are.
    pub at: ValuesAt,
    /// How each actual number must relate to its expected one.
    pub comparison: Comparison,
    /// The expected numbers. For a float type they are first rounded to it.
    pub expected: Vec<Number>,
}

/// Where a [`ValueProbe`] reads.
#[derive(Clone, Debug)]
pub enum ValuesAt {
    /// The type and byte offset of each number.
    Offsets(Vec<(Scalar, u64)>),
    /// A member, by path, of the block that the buffer was last bound to.
    Member(String),
}

/// A relation between an actual and an expected number.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Number N is within margin N, and the margins repeat. With none, integers are exact
    /// and floats have [`Margin::for_float`].
    Near(Vec<Margin>),
}

/// How two runs of bytes are compared.
#[derive(Clone, Debug)]
pub enum BufferMetric {
    /// Byte for byte.
    Equal,
    /// The root mean square of the differences is at most `limit`.
    Rmse {
        /// The type and offset of each number in an element.
        fields: Vec<(Scalar, u64)>,
        /// Bytes from one element to the next.
        stride: u64,
        /// The greatest error allowed.
        limit: f64,
    },
    /// For four 8-bit channels: the earth mover's distance between each channel's
    /// histograms, from 0 to 1, is at most this.
    HistogramEmd(f64),
}
