//! Gives each fragment output of a per-output framebuffer its image and its name.

use std::collections::HashMap;

use super::Result;
use super::members::{Slot, slots};
use super::textures::wide_format;
use super::timeline::Timeline;
use crate::emitter::reflection::Reflection;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Colors, FramebufferId, Image, ImageRef, Surface, Target};
use crate::texel::Format;

/// The target of one fragment output.
#[derive(Clone)]
pub(super) struct Output<'a> {
    pub name: String,
    /// Where its target was written.
    pub span: &'a Span,
    pub target: &'a Target,
    /// What draws render into.
    pub drawn: Surface,
    /// Where that is resolved, if it is multisampled.
    pub resolved: Option<Surface>,
    /// Whether the output that it was made for has a fourth component.
    pub has_alpha: bool,
}

impl Output<'_> {
    /// What later steps see.
    pub fn result(&self) -> Surface {
        self.resolved.unwrap_or(self.drawn)
    }
}

#[derive(Default)]
pub(super) struct Outputs<'a>(HashMap<FramebufferId, Vec<Output<'a>>>);

impl<'a> Outputs<'a> {
    pub fn of(&self, framebuffer: FramebufferId) -> Option<&[Output<'a>]> {
        self.0.get(&framebuffer).map(Vec::as_slice)
    }

    /// The output of this name, or the only one.
    pub fn find(
        &self,
        span: &Span,
        pass: &str,
        id: FramebufferId,
        name: Option<&Spanned<String>>,
    ) -> Result<&Output<'a>> {
        let outputs = self.of(id).ok_or_else(|| span.error(format!("nothing draws to the outputs of `{pass}`")))?;
        let names = outputs.iter().map(|output| &output.name);
        match (name, outputs) {
            (None, [only]) => Ok(only),
            (None, _) => {
                let error = span.error(format!("`{pass}` has {} outputs, so say which is meant", outputs.len()));
                Err(error.suggest("", names).into())
            }
            (Some(name), _) => outputs.iter().find(|output| output.name == name.value).ok_or_else(|| {
                name.span.error(format!("`{pass}` has no fragment output `{}`", name.value)).suggest(name, names).into()
            }),
        }
    }

    /// Makes a framebuffer's outputs from the first program that draws to it, in the step at `span`.
    pub fn declare(
        &mut self,
        timeline: &mut Timeline<'a>,
        span: &'a Span,
        id: FramebufferId,
        reflection: &Reflection,
    ) -> Result<()> {
        let framebuffer = &timeline.scene[id];
        let Colors::PerOutput { samples, named, others } = &framebuffer.colors else { return Ok(()) };
        let stated = named.iter().map(|(_, target)| target).chain([others]).filter_map(|target| target.into);
        let layers = stated.chain(framebuffer.depth_stencil).map(|surface| surface.layers).max().unwrap_or(1);
        let mut outputs = Vec::new();
        for slot in target_slots(reflection) {
            let name = output_name(&slot);
            let given = named.iter().find(|(key, _)| key.value == name);
            let (span, target) = given.map_or((span, others), |(key, target)| (&key.span, target));
            let usual = if slot.ty.scalar.is_float() { Format::RGBA8 } else { wide_format(slot.ty.scalar) };
            let format = match target.into {
                Some(into) => timeline.image(into.image).format,
                None => target.format.or_else(|| self.format_of(timeline, target.over.as_ref()?)).unwrap_or(usual),
            };
            let single =
                Image { layers, ..Image::new(format!("{}.{name}", framebuffer.name), format, framebuffer.size) };
            let mut make = |samples| {
                let image = timeline.add_image(span, Image { samples, ..single.clone() });
                Surface { layers, ..image.into() }
            };
            let multisampled = (*samples > 1).then(|| make(*samples));
            let result = target.into.unwrap_or_else(|| make(1));
            outputs.push(Output {
                name,
                span,
                target,
                drawn: multisampled.unwrap_or(result),
                resolved: multisampled.map(|_| result),
                has_alpha: slot.variable.component + slot.ty.rows >= 4,
            });
        }
        let sharing = outputs.iter().filter(|output| output.target.into == others.into).count();
        if others.into.is_some() && sharing != 1 {
            let message = format!("`into` takes one output, and `{}` has {sharing} for it", reflection.program);
            return Err(span.error(message).help("write `target.OUTPUT.into` for each, or `depth_into`").into());
        }
        self.0.insert(id, outputs);
        named.iter().try_for_each(|(name, _)| self.find(span, &framebuffer.name, id, Some(name)).map(drop))
    }

    /// An image's format, if it is known by now.
    fn format_of(&self, timeline: &Timeline, image: &ImageRef) -> Option<Format> {
        match image {
            &(ImageRef::Declared(image) | ImageRef::Surface(Surface { image, .. })) => {
                Some(timeline.image(image).format)
            }
            ImageRef::Output { framebuffer, name } => {
                let is_meant = |output: &&Output| name.as_ref().is_none_or(|name| name.value == output.name);
                Some(timeline.image(self.of(*framebuffer)?.iter().find(is_meant)?.drawn.image).format)
            }
            ImageRef::DepthStencil(id) => Some(timeline.image(timeline.scene[*id].depth_stencil?.image).format),
            ImageRef::Previous(source) | ImageRef::Mipmapped(source) => self.format_of(timeline, source),
            ImageRef::Stacked(_, sources) => self.format_of(timeline, sources.first()?),
        }
    }
}

/// The outputs that get a target: the first at each location.
pub(super) fn target_slots(reflection: &Reflection) -> Vec<Slot<'_>> {
    let mut outputs: Vec<Slot> = Vec::new();
    for slot in slots(reflection.outputs()).filter(|slot| slot.variable.index == 0) {
        if outputs.iter().all(|known| known.location != slot.location) {
            outputs.push(slot);
        }
    }
    outputs
}

pub(super) fn output_name(slot: &Slot) -> String {
    if slot.variable.name.is_empty() { format!("location{}", slot.location) } else { slot.name.clone() }
}
