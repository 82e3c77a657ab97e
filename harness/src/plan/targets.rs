//! Gives each fragment output its attachment, at the location that the reflection says.

use ash::vk;
use vk_sync::AccessType;

use super::images::{Fill, LogicalId, Use};
use super::members::{Slot, slots};
use super::{Accesses, Object, PassLayout, Planner, Result, View};
use crate::emitter::reflection::{Location, Numeric, Reflection, Scalar};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Aspect, Clear, Colors, Framebuffer, FramebufferId, Image, Shape, Target, Tolerance};
use crate::texel::{Encoding, Format};

/// The target made for one fragment output.
#[derive(Clone)]
pub(super) struct Output {
    pub(super) name: String,
    pub(super) image: LogicalId,
    pub(super) golden: Option<Tolerance>,
}

/// The attachments of one draw.
pub(super) struct Attachments {
    pub(super) views: Vec<View>,
    pub(super) pass: PassLayout,
    /// By location, the channels that the program writes. It leaves the others undefined.
    pub(super) written: Vec<vk::ColorComponentFlags>,
}

struct Color {
    location: Location,
    image: LogicalId,
    mip: u32,
    resolve: Option<LogicalId>,
}

/// The outputs that get a target: the first at each location.
fn target_slots(reflection: &Reflection) -> Vec<Slot<'_>> {
    let mut outputs: Vec<Slot> = Vec::new();
    for slot in slots(reflection.outputs()).filter(|slot| slot.variable.index == 0) {
        if outputs.iter().all(|known| known.location != slot.location) {
            outputs.push(slot);
        }
    }
    outputs
}

fn output_name(slot: &Slot) -> String {
    if slot.variable.name.is_empty() { format!("location{}", slot.location) } else { slot.name.clone() }
}

/// By location, the channels that a program writes.
fn written_channels(reflection: &Reflection, locations: usize) -> Vec<vk::ColorComponentFlags> {
    let mut written = vec![vk::ColorComponentFlags::empty(); locations];
    for slot in slots(reflection.outputs()).filter(|slot| slot.variable.used && slot.variable.index == 0) {
        if let Some(mask) = written.get_mut(slot.location.0 as usize) {
            let channels = ((1u32 << slot.ty.rows.min(4)) - 1) << slot.variable.component.min(3);
            *mask |= vk::ColorComponentFlags::from_raw(channels) & vk::ColorComponentFlags::RGBA;
        }
    }
    written
}

/// Whether shaders see the texels of a format as a kind of scalar.
pub(crate) fn holds(format: Format, scalar: Scalar) -> bool {
    match format.encoding() {
        _ if (format.channels()[0].bits == 64) != (scalar.size() == 8) => false,
        Encoding::Uint => !scalar.is_float() && !scalar.is_signed(),
        Encoding::Sint => scalar.is_signed(),
        _ => scalar.is_float(),
    }
}

/// Four 32-bit channels of the kind of `scalar`.
pub(crate) fn wide_format(scalar: Scalar) -> Format {
    Format::new(match scalar {
        _ if scalar.is_float() => vk::Format::R32G32B32A32_SFLOAT,
        _ if scalar.is_signed() => vk::Format::R32G32B32A32_SINT,
        _ => vk::Format::R32G32B32A32_UINT,
    })
}

fn check_attachment(framebuffer: &Spanned<Framebuffer>, image: &Image, mip: u32, is_color: bool) -> Result<()> {
    let (Image { name, format, .. }, [width, height, _]) = (image, image.level_extent(mip));
    let fault = match () {
        () if is_color != (format.aspects() == [Aspect::Color]) => {
            let role = if is_color { "colour" } else { "depth and stencil" };
            format!("`{name}` is {format}, which cannot be a {role} attachment")
        }
        () if matches!(image.shape, Shape::D1 | Shape::D3) => format!("`{name}` is not 2D, so it cannot be drawn to"),
        () if mip >= image.mips || width < framebuffer.size[0] || height < framebuffer.size[1] => {
            format!("level {mip} of `{name}` does not cover the framebuffer")
        }
        () => return Ok(()),
    };
    Err(framebuffer.span.error(fault).into())
}

impl Planner<'_> {
    pub(super) fn clear(&mut self, span: &Span, clear: &Clear) -> Result<()> {
        let framebuffer = &self.scene.framebuffers[clear.framebuffer.0];
        let mut levels: Vec<_> = match &framebuffer.colors {
            Colors::Located(attachments) => {
                attachments.iter().map(|color| (LogicalId(color.image.0), color.mip)).collect()
            }
            Colors::PerOutput { .. } => {
                self.outputs.get(&clear.framebuffer).into_iter().flatten().map(|output| (output.image, 0)).collect()
            }
        };
        // A resolve target follows its attachment.
        match &framebuffer.colors {
            Colors::Located(attachments) => {
                levels.extend(attachments.iter().filter_map(|color| Some((LogicalId(color.resolve?.0), 0))))
            }
            Colors::PerOutput { .. } => {
                levels.extend(levels.clone().iter().filter_map(|(id, _)| Some((self.images[id.0].resolved?, 0))))
            }
        }
        levels.extend(framebuffer.depth_stencil.map(|image| (LogicalId(image.0), 0)));
        let fill = Fill { color: clear.color, depth: clear.depth, stencil: clear.stencil };
        levels.into_iter().try_for_each(|(image, mip)| self.fill(span, image, mip, fill))
    }

    pub(super) fn find_output(
        &self,
        span: &Span,
        framebuffer: FramebufferId,
        name: Option<&Spanned<String>>,
    ) -> Result<&Output> {
        let pass = &self.scene.framebuffers[framebuffer.0].name;
        let outputs =
            self.outputs.get(&framebuffer).ok_or_else(|| span.error(format!("`{pass}` has not been drawn yet")))?;
        let names = outputs.iter().map(|output| &output.name);
        Ok(match (name, outputs.as_slice()) {
            (None, [only]) => only,
            (None, _) => Err(span
                .error(format!("`{pass}` has {} outputs, so say which is meant", outputs.len()))
                .suggest("", names))?,
            (Some(name), _) => outputs.iter().find(|output| output.name == name.value).ok_or_else(|| {
                name.span.error(format!("`{pass}` has no fragment output `{}`", name.value)).suggest(name, names)
            })?,
        })
    }

    pub(super) fn attachments(
        &mut self,
        span: &Span,
        id: FramebufferId,
        reflection: &Reflection,
        accesses: &mut Accesses,
    ) -> Result<Attachments> {
        let (framebuffer, limits) = (&self.scene.framebuffers[id.0], &self.caps.limits);
        self.within(&framebuffer.span, "pixels across a target", framebuffer.size[0], limits.max_framebuffer_width)?;
        self.within(&framebuffer.span, "pixels down a target", framebuffer.size[1], limits.max_framebuffer_height)?;
        let mut colors = match &framebuffer.colors {
            Colors::Located(attachments) => (attachments.iter())
                .map(|color| Color {
                    location: color.location,
                    image: LogicalId(color.image.0),
                    mip: color.mip,
                    resolve: color.resolve.map(|image| LogicalId(image.0)),
                })
                .collect(),
            Colors::PerOutput { samples, named, others } => {
                if !self.outputs.contains_key(&id) {
                    self.make_outputs(span, id, reflection, *samples, named, others)?;
                }
                self.match_outputs(span, id, reflection)?
            }
        };
        colors.sort_by_key(|color| color.location);
        let count = colors.last().map_or(0, |last| last.location.0.saturating_add(1));
        self.within(span, "colour attachments", count, limits.max_color_attachments)?;

        let mut pass = PassLayout { colors: vec![None; count as usize], depth_stencil: None, samples: 1 };
        let mut levels = Vec::new();
        for color in &colors {
            pass.colors[color.location.0 as usize] =
                Some((self.images[color.image.0].image.format, color.resolve.is_some()));
            levels.push((color.image, color.mip));
        }
        levels.extend(colors.iter().filter_map(|color| Some((color.resolve?, 0))));
        let depth = framebuffer.depth_stencil.map(|image| LogicalId(image.0));
        pass.depth_stencil = depth.map(|image| self.images[image.0].image.format);
        let drawn = colors.iter().map(|color| color.image).chain(depth);
        let samples: Vec<_> = drawn.map(|image| self.images[image.0].image.samples).collect();
        pass.samples = samples.first().copied().unwrap_or(1);
        if samples.iter().any(|&count| count != pass.samples) {
            return Err(framebuffer.span.error("its attachments differ in their number of samples").into());
        }

        for color in &colors {
            let drawn = &self.images[color.image.0].image;
            if let Some(to) = color.resolve.map(|id| &self.images[id.0].image)
                && (drawn.samples == 1 || to.samples > 1 || drawn.format != to.format)
            {
                let error = framebuffer.span.error(format!("`{}` cannot be resolved to `{}`", drawn.name, to.name));
                return Err(error.help("a resolve goes from several samples to one, in one format").into());
            }
        }

        let roles = levels.into_iter().map(|level| (level, true)).chain(depth.map(|image| ((image, 0), false)));
        let mut views = Vec::new();
        for ((image, mip), is_color) in roles {
            check_attachment(framebuffer, &self.images[image.0].image, mip, is_color)?;
            views.push(self.attach(span, image, mip, reflection.conventions.bottom_up, accesses)?);
        }
        Ok(Attachments { views, pass, written: written_channels(reflection, count as usize) })
    }

    fn attach(
        &mut self,
        span: &Span,
        id: LogicalId,
        mip: u32,
        bottom_up: bool,
        accesses: &mut Accesses,
    ) -> Result<View> {
        let aspects = self.images[id.0].image.format.aspects();
        let (usage, access) = match aspects {
            [Aspect::Color] => (vk::ImageUsageFlags::COLOR_ATTACHMENT, AccessType::ColorAttachmentReadWrite),
            _ => (vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT, AccessType::DepthStencilAttachmentReadWrite),
        };
        let image = self.instance(span, id, Some(bottom_up), Use::Write(usage))?;
        accesses.push((Object::Image(image), access));
        Ok(View::flat(image, aspects, mip))
    }

    fn make_outputs(
        &mut self,
        span: &Span,
        id: FramebufferId,
        reflection: &Reflection,
        samples: u32,
        named: &[(Spanned<String>, Target)],
        others: &Target,
    ) -> Result<()> {
        let framebuffer = &self.scene.framebuffers[id.0];
        let (mut outputs, mut clears) = (Vec::new(), Vec::new());
        for slot in target_slots(reflection) {
            let name = output_name(&slot);
            let given = named.iter().find(|(key, _)| key.value == name);
            let (span, target) = given.map_or((span, others), |(key, target)| (&key.span, target));
            let over = target.over.as_ref().map(|image| self.find_image(span, image)).transpose()?;
            let format =
                target.format.or(over.map(|image| self.images[image.0].image.format)).unwrap_or(match slot.ty.scalar {
                    scalar if scalar.is_float() => Format::RGBA8,
                    scalar => wide_format(scalar),
                });
            let single = Image::new(format!("{}.{name}", framebuffer.name), format, framebuffer.size);
            let image = self.add_image(span, Image { samples, ..single.clone() });
            if samples > 1 {
                self.images[image.0].resolved = Some(self.add_image(span, single));
            }
            match over {
                Some(over) => {
                    let shape = |image: &Image| (image.format, image.extent, image.layers, image.mips, image.samples);
                    let source = &self.images[over.0].image;
                    if shape(source) != shape(&self.images[image.0].image) {
                        let message = format!(
                            "`{name}` cannot start as `{}`, which differs in size, format or samples",
                            source.name
                        );
                        return Err(span.error(message).into());
                    }
                    self.start_from(span, over, image, reflection.conventions.bottom_up)?;
                }
                None => {
                    let alpha = if slot.variable.component + slot.ty.rows < 4 { 1.0 } else { 0.0 };
                    clears.push((span, image, format, target.clear.unwrap_or([0.0, 0.0, 0.0, alpha])));
                }
            }
            outputs.push(Output { name, image, golden: target.golden });
        }
        // The pass's colour need suit only one of its targets, as when the other holds object ids.
        let suits_one = |color| clears.iter().any(|&(.., format, own)| own == color && format.misfit(own).is_none());
        for &(span, image, format, mut color) in &clears {
            if format.misfit(color).is_some() && others.clear == Some(color) && suits_one(color) {
                let mut texel = Vec::new();
                format.encode(color, &mut texel);
                color = format.decode(&texel);
            }
            self.fill(span, image, 0, Fill { color: Some(color), ..Fill::default() })?;
        }
        self.outputs.insert(id, outputs);
        named.iter().try_for_each(|(name, _)| self.find_output(span, id, Some(name)).map(drop))
    }

    /// Finds a program's outputs among a framebuffer's by name. A lone output suits a lone target.
    fn match_outputs(&self, span: &Span, id: FramebufferId, reflection: &Reflection) -> Result<Vec<Color>> {
        let slots = target_slots(reflection);
        let lone = slots.len() == 1 && self.outputs[&id].len() == 1;
        let color = |slot: &Slot| {
            let name = span.with(output_name(slot));
            let image = self.find_output(span, id, (!lone).then_some(&name))?.image;
            let (Numeric { scalar, .. }, format) = (slot.ty, self.images[image.0].image.format);
            if !holds(format, scalar) {
                return Err(span
                    .error(format!("the output `{}` is {}, which a {format} target cannot hold", name.value, slot.ty))
                    .into());
            }
            Ok(Color { location: slot.location, image, mip: 0, resolve: self.images[image.0].resolved })
        };
        slots.iter().map(color).collect()
    }
}
