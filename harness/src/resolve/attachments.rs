//! Finds what a draw renders into, starts each target off, and keeps a draw from reading what it writes.

use ash::vk;

use super::images::Images;
use super::outputs::{Output, output_name, target_slots};
use super::textures::holds;
use super::timeline::Timeline;
use super::{Action, Attachments, ColorAttachment, Draw, Feed, Fill, Result, slots};
use crate::emitter::reflection::{Location, Reflection, Stage};
use crate::emitter::source::{Span, Spanned};
use crate::emitter::spirv::BuiltIn;
use crate::scene::{
    self, Aspect, Blend, Clear, Colors, Framebuffer, FramebufferId, Image, ImageRef, PipelineState, Shape, StencilFace,
    Surface,
};

pub(super) fn clear(images: &mut Images, span: &Span, clear: &Clear) -> Result<()> {
    let framebuffer = &images.timeline.scene[clear.framebuffer];
    let mut surfaces = Vec::new();
    // A resolve target follows its attachment.
    match &framebuffer.colors {
        Colors::Located(colors) => {
            for color in colors {
                surfaces.push(images.timeline.level(color.image, color.mip));
                surfaces.extend(color.resolve.map(|image| images.timeline.level(image, 0)));
            }
        }
        Colors::Views(views) => surfaces.extend(views.iter().flatten().map(|view| view.surface)),
        Colors::PerOutput { .. } if images.drawn.contains(&clear.framebuffer) => {
            let outputs = images.outputs.of(clear.framebuffer).unwrap_or_default();
            surfaces.extend(outputs.iter().flat_map(|output| [Some(output.drawn), output.resolved]).flatten());
        }
        Colors::PerOutput { .. } => {}
    }
    surfaces.extend(framebuffer.depth_stencil);
    let fill = Fill { color: clear.color, depth: clear.depth, stencil: clear.stencil };
    surfaces.into_iter().try_for_each(|surface| images.timeline.fill(span, surface, fill))
}

/// Blending is left off, and each write mask is the channels that the program writes.
pub(super) fn resolve(
    images: &mut Images,
    span: &Span,
    draw: &scene::Draw,
    reflection: &Reflection,
) -> Result<Attachments> {
    let framebuffer = &images.timeline.scene[draw.framebuffer];
    let color = |location, output, surface, resolve| {
        let write_mask = written_channels(reflection, location);
        ColorAttachment { location, output, surface, format: None, resolve, blend: Blend::OFF, write_mask }
    };
    let mut colors = Vec::new();
    match &framebuffer.colors {
        Colors::Located(located) => colors.extend(located.iter().map(|given| {
            color(
                given.location,
                None,
                Surface { mip: given.mip, ..given.image.into() },
                given.resolve.map(Surface::from),
            )
        })),
        Colors::Views(views) => {
            for (location, view) in (0..).map(Location).zip(views) {
                let Some(view) = view else { continue };
                let checked = images.timeline.check_view_format(view.surface.image, view.format);
                checked.map_err(|fault| framebuffer.span.error(format!("this {fault}")))?;
                colors.push(ColorAttachment { format: view.format, ..color(location, None, view.surface, None) });
            }
        }
        Colors::PerOutput { others, .. } => {
            if !images.drawn.contains(&draw.framebuffer) {
                start(images, draw.framebuffer, others.clear)?;
                images.drawn.insert(draw.framebuffer);
            }
            let slots = target_slots(reflection);
            // A lone output suits a lone target, whatever their names.
            let is_lone = slots.len() == 1 && images.outputs.of(draw.framebuffer).is_some_and(|all| all.len() == 1);
            for slot in slots {
                let name = span.with(output_name(&slot));
                let output = images.output(span, draw.framebuffer, (!is_lone).then_some(&name))?;
                let format = images.timeline.image(output.drawn.image).format;
                if !holds(format, slot.ty.scalar) {
                    let message = format!("the output `{}` is {}, which a {format} target cannot hold", *name, slot.ty);
                    return Err(span.error(message).into());
                }
                colors.push(color(slot.location, Some(name.value), output.drawn, output.resolved));
            }
        }
    }
    colors.sort_by_key(|color| color.location);
    let first = colors.first().map(|color| color.surface).or(framebuffer.depth_stencil);
    let attachments = Attachments {
        span: framebuffer.span.clone(),
        size: framebuffer.size,
        layers: first.map_or(1, |first| first.layers),
        samples: first.map_or(1, |first| images.timeline.image(first.image).samples),
        colors,
        depth_stencil: framebuffer.depth_stencil,
    };
    check(&images.timeline, framebuffer, &attachments)?;
    Ok(attachments)
}

/// The channels that a program writes at a location. It leaves the others undefined.
fn written_channels(reflection: &Reflection, location: Location) -> vk::ColorComponentFlags {
    let outputs = slots(reflection.outputs());
    let here = outputs.filter(|slot| slot.variable.used && slot.variable.index == 0 && slot.location == location);
    let bits = here.fold(0, |bits, slot| bits | ((1 << slot.ty.rows.min(4)) - 1) << slot.variable.component.min(3));
    vk::ColorComponentFlags::from_raw(bits) & vk::ColorComponentFlags::RGBA
}

/// Clears or copies into each output, before the first draw. `shared` is the colour of the whole pass.
fn start(images: &mut Images, id: FramebufferId, shared: Option<[f64; 4]>) -> Result<()> {
    let outputs = images.outputs.of(id).unwrap_or_default().to_vec();
    let format_of = |images: &Images, output: &Output| images.timeline.image(output.drawn.image).format;
    // The pass's colour need suit only one of its targets, as when the other holds object ids.
    let suits_one = outputs.iter().any(|output| {
        output.target.clear == shared && shared.is_some_and(|color| format_of(images, output).misfit(color).is_none())
    });
    for output in &outputs {
        let is_kept = output.target.into == Some(output.drawn);
        let usual = [0.0, 0.0, 0.0, if output.has_alpha { 0.0 } else { 1.0 }];
        match (&output.target.over, output.target.clear) {
            (Some(source), _) => start_as(images, output, source)?,
            (None, None) if is_kept => {}
            (None, stated) => {
                let mut color = stated.unwrap_or(usual);
                let format = format_of(images, output);
                if format.misfit(color).is_some() && stated == shared && suits_one {
                    let mut texel = Vec::new();
                    format.encode(color, &mut texel);
                    color = format.decode(&texel);
                }
                let fill = Fill { color: Some(color), ..Fill::default() };
                for surface in [Some(output.drawn), output.resolved].into_iter().flatten() {
                    images.timeline.fill(output.span, surface, fill)?;
                }
            }
        }
    }
    Ok(())
}

fn start_as(images: &mut Images, output: &Output, source: &ImageRef) -> Result<()> {
    let span = output.span;
    let found = images.find(span, source)?;
    let from = if output.resolved.is_some() { found.multisampled.unwrap_or(found.image) } else { found.image };
    let to = images.timeline.checked(output.drawn.image)?;
    let layout = |image: &Image| (image.format, image.shape, image.extent, image.layers, image.mips, image.samples);
    let are_whole = found.part.is_none() && output.target.into != Some(output.drawn);
    let action = if are_whole && layout(images.timeline.image(from)) == layout(images.timeline.image(to)) {
        Action::CopyImage { from, to }
    } else {
        let copy = images.timeline.blit(span, images.level_of(span, found, 0)?, output.drawn, None);
        copy.map_err(|_| {
            let source = &images.timeline.image(from).name;
            span.error(format!(
                "`{}` cannot start as `{source}`, which differs in size, format or samples",
                output.name
            ))
        })?
    };
    images.timeline.push(span, action);
    Ok(())
}

fn check(timeline: &Timeline, framebuffer: &Spanned<Framebuffer>, attachments: &Attachments) -> Result<()> {
    let span = &framebuffer.span;
    let mut drawn = attachments.colors.iter().map(|color| color.surface).chain(attachments.depth_stencil);
    if drawn.any(|surface| timeline.image(surface.image).samples != attachments.samples) {
        return Err(span.error("its attachments differ in their number of samples").into());
    }
    if attachments.surfaces().any(|surface| surface.layers != attachments.layers) {
        return Err(span.error("its attachments differ in their number of layers").into());
    }
    for color in &attachments.colors {
        let from = timeline.image(color.surface.image);
        if let Some(to) = color.resolve.map(|surface| timeline.image(surface.image))
            && (from.samples == 1 || to.samples > 1 || from.format != to.format)
        {
            let error = span.error(format!("`{}` cannot be resolved to `{}`", from.name, to.name));
            return Err(error.help("a resolve goes from several samples to one, in one format").into());
        }
    }
    let surfaces: Vec<_> = attachments.surfaces().collect();
    for (index, &surface) in surfaces.iter().enumerate() {
        let image = timeline.image(timeline.checked(surface.image)?);
        let Image { name, format, .. } = &image.value;
        let [width, height, _] = image.level_extent(surface.mip);
        let is_color = attachments.depth_stencil.is_none() || index + 1 < surfaces.len();
        let fault = if is_color != (format.aspects() == [Aspect::Color]) {
            let role = if is_color { "colour" } else { "depth and stencil" };
            format!("`{name}` is {format}, which cannot be a {role} attachment")
        } else if (image.shape == Shape::D1 && timeline.is_strict()) || (image.shape == Shape::D3 && !is_color) {
            format!("`{name}` is not 2D, so it cannot be drawn to")
        } else if surface.mip >= image.mips || width < framebuffer.size[0] || height < framebuffer.size[1] {
            format!("level {} of `{name}` does not cover the framebuffer", surface.mip)
        } else if timeline.is_strict() && surfaces[..index].iter().any(|other| other.overlaps(surface)) {
            format!("two outputs are drawn into one part of `{name}`")
        } else {
            timeline.check_surface(span, surface)?;
            continue;
        };
        return Err(span.error(fault).into());
    }
    Ok(())
}

/// Refuses a program that picks layers of an image of which only one is attached.
pub(super) fn check_layers(timeline: &Timeline, span: &Span, draw: &Draw) -> Result<()> {
    let mut writers = draw.inputs.program.modules.iter().filter(|module| module.stage != Stage::Fragment);
    let picks_layers = writers.any(|module| module.needs.built_ins.contains(&BuiltIn::Layer));
    if !picks_layers || !timeline.is_strict() || draw.attachments.layers > 1 {
        return Ok(());
    }
    let mut levels = draw.attachments.surfaces().map(|surface| timeline.level(surface.image, surface.mip));
    let Some(level) = levels.find(|level| level.layers > 1) else { return Ok(()) };
    let name = &timeline.image(level.image).name;
    let error = span.error(format!("the program writes `gl_Layer`, and draws into only one layer of `{name}`"));
    Err(error.help(format!("write `layers = {}` beside its `texture`", level.layers)).into())
}

/// Refuses a texture whose texels the draw may change, or an input attachment that does not cover it.
pub(super) fn check_reads(timeline: &Timeline, draw: &Draw) -> Result<()> {
    let attachments = &draw.attachments;
    for binding in &draw.inputs.bindings {
        for (element, feed) in &binding.elements {
            let Feed::Texture(texture) = &feed.value else { continue };
            let fault = |fault: &str| {
                feed.span.error(format!("`{}` {fault}", binding.label(&draw.inputs.program.reflection, *element)))
            };
            let image = timeline.image(texture.image);
            let [width, height, _] = image.level_extent(texture.mips.start);
            if binding.ty == vk::DescriptorType::INPUT_ATTACHMENT
                && (width < attachments.size[0] || height < attachments.size[1] || attachments.layers > 1)
            {
                return Err(
                    fault(&format!("is an input attachment, and `{}` does not cover the pass", image.name)).into()
                );
            }
            if !timeline.is_strict() {
                continue;
            }
            let mut colors = attachments.colors.iter().flat_map(|color| [Some(color.surface), color.resolve]).flatten();
            if colors.any(|surface| texture.sees(surface)) {
                let error = fault("reads a target that this draw writes");
                return Err(error.help("pick another `layer` or `level`, or read it with `previous = true`").into());
            }
            let may_change = writes_depth(&draw.given.state) || binding.ty == vk::DescriptorType::STORAGE_IMAGE;
            if may_change && attachments.depth_stencil.is_some_and(|surface| texture.sees(surface)) {
                let error = fault("reads the depth and stencil buffer that this draw writes");
                return Err(error.help("set `depth = { write = false }`").into());
            }
        }
    }
    Ok(())
}

fn writes_depth(state: &PipelineState) -> bool {
    let changes = |face: &StencilFace| {
        face.write_mask != 0 && [face.fail, face.pass, face.depth_fail] != [vk::StencilOp::KEEP; 3]
    };
    (state.depth_test && state.depth_write) || (state.stencil_test && [state.front, state.back].iter().any(changes))
}
