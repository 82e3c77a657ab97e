//! Reads tolerances and `[[expect]]` tables.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::buffer::{Types, packed};
use super::image_name::ImageName;
use super::table::Table;
use super::values::{Amount, At, Either, List, Numbers, OrTable};
use super::{Builder, find};
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;
use crate::scene::{
    Check, Colors, Comparison, Data, ImageRef, Margin, PixelProbe, Plane, Rect, Tolerance, ValueProbe, ValuesAt,
};
use crate::texel::Format;

/// An absolute margin, or a table.
pub(super) type ToleranceKey = OrTable<Amount, ToleranceKeys>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ToleranceKeys {
    /// How far each channel may be off, such as "3/255". Normalised channels count from 0 to 1.
    absolute: Option<Amount>,
    /// A further share of the expected value.
    relative: Option<Amount>,
    /// How many pixels may be further off than that.
    pixels: Option<u64>,
    /// Judge by NVIDIA's FLIP instead: the greatest mean error allowed.
    flip: Option<Amount>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ExpectKeys {
    /// The expected channels of a pixel, from red on, or the expected numbers in a buffer.
    value: Option<At<Numbers>>,
    /// How far they may be off.
    tolerance: Option<At<ToleranceKey>>,
    /// Check a `[buffer.NAME]` instead of a picture.
    buffer: Option<At<String>>,
    /// The frame to check, from 1; the last by default.
    frame: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct PixelKeys {
    /// The pixel, from the top left of the saved image.
    at: Option<List<u32, 2>>,
    /// Check a rectangle of this width and height.
    size: Option<At<List<u32, 2>>>,
    /// `value` is linear light, though the target is sRGB.
    #[serde(default)]
    linear: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ValueKeys {
    /// Check after this pass; after the last by default.
    pass: Option<At<String>>,
    /// A member, by path, of the block that the buffer is bound to.
    member: Option<String>,
    /// The type of the numbers, if they are found by `offset` instead.
    #[serde(rename = "type")]
    types: Option<Types>,
    /// The byte at which they start; 0 by default.
    offset: Option<u64>,
}

impl Builder<'_> {
    /// The tolerance of a golden in `format`: `own`, or else the scene's.
    pub(super) fn tolerance(
        &self,
        own: Option<&At<ToleranceKey>>,
        format: Option<Format>,
    ) -> Result<Tolerance, Diagnostic> {
        own.or(self.tolerance.as_ref()).map_or(Ok(Tolerance::default()), |key| {
            let tolerance = self.read_tolerance(key);
            // The planner knows the picture's size.
            tolerance.check(format.unwrap_or(Format::RGBA8), u64::MAX, |message| self.span(key).error(message))?;
            Ok(tolerance)
        })
    }

    pub(super) fn read_tolerance(&self, key: &ToleranceKey) -> Tolerance {
        match *key {
            Either::Short(Amount(absolute)) => {
                Tolerance { margin: Some(Margin::absolute(absolute)), ..Tolerance::default() }
            }
            Either::Long(ToleranceKeys { absolute, relative, pixels, flip }) => {
                let or_zero = |amount: Option<Amount>| amount.map_or(0.0, |Amount(amount)| amount);
                let margin =
                    absolute.or(relative).map(|_| Margin { absolute: or_zero(absolute), relative: or_zero(relative) });
                Tolerance { margin, pixels: pixels.unwrap_or(0), flip: flip.map(|Amount(limit)| limit) }
            }
        }
    }

    /// Adds the check to the steps of the pass that it is about.
    pub(super) fn expect(&mut self, mut table: Table) -> Result<(), Diagnostic> {
        let ExpectKeys { value, tolerance, buffer, frame } = table.take()?;
        let value = |span: &Span| {
            value.filter(|value| !value.0.is_empty()).ok_or_else(|| span.error("there is no `value` here"))
        };
        if let Some(key) = &tolerance
            && let Either::Long(ToleranceKeys { pixels: Some(_), .. } | ToleranceKeys { flip: Some(_), .. }) = **key
        {
            return Err(self.span(key).error("`pixels` and `flip` apply to goldens, not to an expectation"));
        }
        let (span, pass, check) = match buffer {
            Some(buffer) => {
                let keys: ValueKeys = table.take()?;
                let span = table.finish()?;
                let expected = value(&span)?.0.clone();
                let at = match (keys.member, &keys.types, keys.offset) {
                    (Some(member), None, None) => ValuesAt::Member(member),
                    (None, Some(types), offset) => {
                        ValuesAt::Offsets(packed(&span, types, offset.unwrap_or(0), &expected)?)
                    }
                    _ => return Err(span.error("say where the values are: give `member`, or `type` and `offset`")),
                };
                let data = Data::Buffer(*find(&self.buffers, &self.span(&buffer), &buffer, "buffer")?);
                let floats = Some(Format::new(vk::Format::R32_SFLOAT));
                let tolerance = tolerance.map(|key| self.tolerance(Some(&key), floats)).transpose()?;
                let margins = tolerance.and_then(|tolerance| tolerance.margin).into_iter().collect();
                let probe = ValueProbe { data, at, comparison: Comparison::Near(margins), expected };
                (span, self.named_pass(keys.pass.as_ref())?.unwrap_or(self.passes.len() - 1), Check::Values(probe))
            }
            None => {
                let mut name: ImageName = table.take()?;
                let keys: PixelKeys = table.take()?;
                let span = table.finish()?;
                let named = self.named_pass(name.pass.take().as_ref())?;
                let last_drawn = self.passes.iter().rposition(|pass| pass.framebuffer.is_some());
                let pass = named.or(last_drawn.filter(|_| name.texture.is_none())).unwrap_or(self.passes.len() - 1);
                let plane =
                    self.plane(&span, &name, Some(pass))?.ok_or_else(|| span.error("there is no image to check"))?;
                let probe = self.pixel_probe(&span, plane, &keys, &value(&span)?, tolerance.as_ref())?;
                (span, pass, Check::Pixels(probe))
            }
        };
        let check = match frame {
            Some(frame) => Check::InFrame(frame, Box::new(check)),
            None => check,
        };
        self.passes[pass].checks.push(span.with(check));
        Ok(())
    }

    fn named_pass(&self, name: Option<&At<String>>) -> Result<Option<usize>, Diagnostic> {
        name.map(|name| find(&self.pass_names, &self.span(name), name, "pass").copied()).transpose()
    }

    fn pixel_probe(
        &self,
        span: &Span,
        plane: Plane,
        keys: &PixelKeys,
        value: &At<Numbers>,
        tolerance: Option<&At<ToleranceKey>>,
    ) -> Result<PixelProbe, Diagnostic> {
        let List([x, y]) = keys.at.ok_or_else(|| span.error("there is no `at` here").help("write at = [x, y]"))?;
        let [width, height] = keys.size.as_ref().map_or(Ok([1, 1]), |size| self.picture_size(size))?;
        let channels: Vec<f64> = value.floats().collect();
        if channels.len() > 4 {
            return Err(self.span(value).error(format!("a pixel has at most 4 channels, not {}", channels.len())));
        }
        let margin = tolerance.map(|key| self.tolerance(Some(key), self.format_of(&plane))).transpose()?;
        Ok(PixelProbe {
            plane,
            rect: Rect { x, y, width, height },
            expected: std::array::from_fn(|channel| channels.get(channel).copied()),
            margins: margin.and_then(|tolerance| tolerance.margin).map(|margin| [margin; 4]),
            linear: keys.linear,
        })
    }

    /// The format that the scene states for an image.
    fn format_of(&self, plane: &Plane) -> Option<Format> {
        match &plane.image {
            ImageRef::Declared(image) => {
                let format = self.scene.images[image.0].format;
                plane.aspect.map_or(Some(format), |aspect| format.plane(aspect))
            }
            ImageRef::Output { framebuffer, name } => match &self.scene.framebuffers[framebuffer.0].colors {
                Colors::PerOutput { named, others, .. } => {
                    let own = named.iter().find(|(key, _)| name.as_ref().is_none_or(|name| name.value == key.value));
                    own.map_or(others, |(_, target)| target).format
                }
                Colors::Located(_) | Colors::Views(_) => None,
            },
            ImageRef::Surface(surface) => self.format_of(&Plane { image: ImageRef::Declared(surface.image), ..*plane }),
            ImageRef::Previous(source) | ImageRef::Mipmapped(source) => {
                self.format_of(&Plane { image: ImageRef::clone(source), ..*plane })
            }
            ImageRef::DepthStencil(framebuffer) => {
                self.format_of(&Plane { image: ImageRef::Surface(self.scene[*framebuffer].depth_stencil?), ..*plane })
            }
            ImageRef::Stacked(_, sources) => self.format_of(&Plane { image: sources.first()?.clone(), ..*plane }),
        }
    }
}
