//! Makes a scene of a capture's steps.

use ash::vk;
use shaderproof_layer::format::{self, Part, Pass, Step as Recorded, View};

use super::resources::{Builder, address, known};
use super::{Recording, programs, state};
use crate::emitter::Options;
use crate::emitter::source::Span;
use crate::scene::{
    Aspect, BufferId, Check, ColorView, Colors, Framebuffer, FramebufferId, Image, ImageId, ImageRef, OnUnsupported,
    Plane, Refusal, Requirement, Scene, Step, Style, Surface, Tolerance, Transfer, Unproved, Waiver,
};
use crate::texel::Format;

type Result<T> = std::result::Result<T, Refusal>;

/// The warning of an output with no attachment, from old and new validation layers.
const UNUSED_OUTPUT: [&str; 2] =
    ["UNASSIGNED-CoreValidation-Shader-OutputNotConsumed", "Undefined-Value-ShaderOutputNotConsumed"];

pub(in crate::formats) fn scene(recording: &Recording, project: &Options) -> Result<Scene> {
    let description = &recording.description;
    let mut scene = Scene::new(Style::VulkanScript);
    scene.rules.unsupported = OnUnsupported::Fail;
    scene.rules.unproved = Unproved::List;
    scene.files.push(recording.file.path().into());
    let top = recording.file.line(1);
    scene.requirements.extend(description.features.iter().map(|name| top.with(Requirement::Feature(name.clone()))));
    let reason = "Vulkan allows it, and the program's own run is where it is judged";
    scene.allowed_messages.extend(UNUSED_OUTPUT.map(|id| top.with(Waiver { name: id.into(), reason: reason.into() })));
    programs::add_all(&mut scene, recording, project)?;

    let mut builder = Builder::new(recording, scene)?;
    let mut open = None;
    let mut passes = 0;
    for (index, step) in description.steps.iter().enumerate() {
        let span = &recording.step_span(index);
        match (step, open) {
            (Recorded::BeginPass(pass), _) => {
                passes += 1;
                open = Some((&**pass, builder.framebuffer(span, pass, passes)?));
            }
            (Recorded::Draw(draw), Some((pass, framebuffer))) => builder.draw(span, draw, pass, framebuffer)?,
            (Recorded::EndPass, Some((pass, _))) if description.pass_goldens => {
                builder.pass_goldens(span, pass, passes)?
            }
            (step, _) => builder.step(span, step)?,
        }
    }
    Ok(builder.scene)
}

fn surface(view: &View) -> Surface {
    Surface {
        image: ImageId(view.image),
        mip: view.levels[0],
        layer: view.layers[0],
        layers: view.layers[1] - view.layers[0],
    }
}

fn layers(part: &Part) -> vk::ImageSubresourceLayers {
    let [first, end] = part.layers;
    vk::ImageSubresourceLayers {
        aspect_mask: part.aspects.0,
        mip_level: part.level,
        base_array_layer: first,
        layer_count: end - first,
    }
}

fn offset(corner: [u32; 3]) -> vk::Offset3D {
    let [x, y, z] = corner.map(u32::cast_signed);
    vk::Offset3D { x, y, z }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

fn image_copy(format::ImageCopy { from, to, extent: size }: &format::ImageCopy) -> vk::ImageCopy {
    vk::ImageCopy {
        src_subresource: layers(from),
        src_offset: offset(from.offset),
        dst_subresource: layers(to),
        dst_offset: offset(to.offset),
        extent: extent(*size),
    }
}

fn buffer_image_copy(copy: &format::BufferImageCopy) -> vk::BufferImageCopy {
    vk::BufferImageCopy {
        buffer_offset: copy.buffer.offset,
        buffer_row_length: copy.row_length,
        buffer_image_height: copy.image_height,
        image_subresource: layers(&copy.image),
        image_offset: offset(copy.image.offset),
        image_extent: extent(copy.extent),
    }
}

/// The first aspect of several.
pub(crate) fn aspect_of(flags: vk::ImageAspectFlags) -> Aspect {
    match flags {
        _ if flags.contains(vk::ImageAspectFlags::COLOR) => Aspect::Color,
        _ if flags.contains(vk::ImageAspectFlags::DEPTH) => Aspect::Depth,
        _ => Aspect::Stencil,
    }
}

/// A pass's name. They sort in the order in which they run, so that the first to fail is the first that changed.
fn pass_name(pass: &Pass, number: usize) -> String {
    let label = pass.label.rsplit(" > ").next().unwrap_or_default();
    let words = label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6);
    words.fold(format!("pass-{number:03}"), |name, word| format!("{name}-{word:.24}"))
}

impl Builder<'_> {
    fn step(&mut self, span: &Span, step: &Recorded) -> Result<()> {
        let transfer = match step {
            Recorded::BeginPass(_) | Recorded::EndPass | Recorded::Draw(_) | Recorded::Discard(_) => return Ok(()),
            Recorded::Dispatch(dispatch) => return self.dispatch(span, dispatch),
            Recorded::Clear(clear) => return self.clear(span, clear),
            Recorded::Picture(picture) => return self.picture(span, picture),
            Recorded::Write { buffer, contents } => return Ok(self.write(span, *buffer, contents)?),
            Recorded::CopyBuffer { from, to, size } => {
                return Ok(self.copy(span, address(*from), address(*to), *size)?);
            }
            Recorded::Fill { to, size, word } => {
                let bytes = word.to_le_bytes().repeat(*size as usize / 4);
                return Ok(self
                    .scene
                    .push(span, Step::Write { buffer: BufferId(to.buffer), offset: to.offset, bytes })?);
            }
            Recorded::Upload(copy) => Transfer::Upload {
                from: BufferId(copy.buffer.buffer),
                to: ImageId(copy.image.image),
                region: buffer_image_copy(copy),
            },
            Recorded::Download(copy) => Transfer::Download {
                from: ImageId(copy.image.image),
                to: BufferId(copy.buffer.buffer),
                region: buffer_image_copy(copy),
            },
            Recorded::CopyImage(copy) => return self.copy_texels(span, copy),
            Recorded::Resolve(copy) => Transfer::Resolve {
                from: ImageId(copy.from.image),
                to: ImageId(copy.to.image),
                region: image_copy(copy),
            },
            Recorded::Blit { from, from_end, to, to_end, filter } => {
                let region = vk::ImageBlit {
                    src_subresource: layers(from),
                    src_offsets: [from.offset, *from_end].map(offset),
                    dst_subresource: layers(to),
                    dst_offsets: [to.offset, *to_end].map(offset),
                };
                Transfer::Blit { from: ImageId(from.image), to: ImageId(to.image), region, filter: filter.0 }
            }
        };
        Ok(self.scene.push(span, Step::Transfer(transfer))?)
    }

    fn copy_texels(&mut self, span: &Span, copy: &format::ImageCopy) -> Result<()> {
        let transfer =
            Transfer::Images { from: ImageId(copy.from.image), to: ImageId(copy.to.image), region: image_copy(copy) };
        Ok(self.scene.push(span, Step::Transfer(transfer))?)
    }

    fn framebuffer(&mut self, span: &Span, pass: &Pass, number: usize) -> Result<FramebufferId> {
        let mut colors = Vec::new();
        for view in &pass.colors {
            let format = view.as_ref().and_then(|view| view.format).map(|format| known(span, format)).transpose()?;
            colors.push(view.as_ref().map(|view| ColorView { surface: surface(view), format }));
        }
        let [x, y, width, height] = pass.area;
        Ok(self.scene.add_framebuffer(span.with(Framebuffer {
            name: pass_name(pass, number),
            size: [x + width, y + height].map(|side| side.max(1)),
            colors: Colors::Views(colors),
            depth_stencil: pass.depth_stencil.as_ref().map(surface),
        })))
    }

    /// A new image like another, and all of it.
    fn scratch(
        &mut self,
        span: &Span,
        like: &Part,
        format: Format,
        size: [u32; 2],
        [layers, samples]: [u32; 2],
    ) -> Result<Part> {
        self.spend(span, format.bytes_in([size[0], size[1], layers]).saturating_mul(samples.into()))?;
        let image = Image { layers, samples, ..Image::new(self.recording.image_name(like.image), format, size) };
        let ImageId(image) = self.scene.add_image(span.with(image));
        Ok(Part { image, aspects: like.aspects, layers: [0, layers], level: 0, offset: [0; 3] })
    }

    fn clear(&mut self, span: &Span, clear: &format::Clear) -> Result<()> {
        let view = &clear.view;
        let image = &self.recording.description.images[view.image];
        let has = |aspect| view.aspects.0.contains(aspect);
        let fill = |surface| Step::Fill {
            surface,
            color: has(vk::ImageAspectFlags::COLOR).then_some(clear.color),
            depth: has(vk::ImageAspectFlags::DEPTH).then_some(clear.depth),
            stencil: has(vk::ImageAspectFlags::STENCIL).then_some(clear.stencil),
        };
        for level in format::span(view.levels) {
            let [width, height, depth] = image.level_extent(level);
            let mut cleared = Surface { mip: level, ..surface(view) };
            if image.is_volume() && view.has_all_slices(image) {
                cleared.layers = depth;
            }
            if clear.rect.is_none() && view.format.is_none() {
                self.scene.push(span, fill(cleared))?;
                continue;
            }
            // Vulkan clears a rectangle only inside a pass, so it is copied from an image of its own.
            let whole = [0, 0, width, height];
            let rect = state::intersection(clear.rect.unwrap_or(whole), whole);
            if rect.width == 0 || rect.height == 0 {
                continue;
            }
            let mut to = Part { level, offset: [rect.x, rect.y, 0], ..view.part() };
            let format = known(span, view.format.unwrap_or(image.format))?;
            let from = self.scratch(span, &to, format, [rect.width, rect.height], [cleared.layers, image.samples])?;
            self.scene.push(span, fill(Surface { layers: cleared.layers, ..ImageId(from.image).into() }))?;
            let mut extent = [rect.width, rect.height, 1];
            if image.is_volume() {
                to = Part { layers: [0, 1], offset: [rect.x, rect.y, cleared.layer], ..to };
                extent[2] = cleared.layers;
            }
            self.copy_texels(span, &format::ImageCopy { from, to, extent })?;
        }
        Ok(())
    }

    fn picture(&mut self, span: &Span, picture: &format::Picture) -> Result<()> {
        let image = &self.recording.description.images[picture.from.image];
        let [width, height] = picture.size;
        let mut shown = Part { layers: [picture.from.layers[0], picture.from.layers[0] + 1], ..picture.from };
        if image.level_extent(shown.level) != [width, height, 1] {
            let to = self.scratch(span, &shown, known(span, image.format)?, picture.size, [1, 1])?;
            self.copy_texels(span, &format::ImageCopy { from: shown, to, extent: [width, height, 1] })?;
            shown = to;
        }
        let check = if picture.opaque { Check::OpaqueGolden } else { Check::Golden };
        let check = check(picture.name.clone(), plane(&shown), Tolerance::default());
        Ok(self.scene.push(span, Step::Check(Box::new(check)))?)
    }

    /// Multisampled colour is resolved first. Multisampled depth has no golden.
    fn pass_goldens(&mut self, span: &Span, pass: &Pass, number: usize) -> Result<()> {
        let colors = pass
            .colors
            .iter()
            .enumerate()
            .filter_map(|(location, view)| Some((format!("color{location}"), view.as_ref()?)));
        let depth = pass.depth_stencil.iter().filter(|view| view.aspects.0.contains(vk::ImageAspectFlags::DEPTH));
        for (attachment, view) in colors.chain(depth.map(|view| ("depth".into(), view))) {
            let image = &self.recording.description.images[view.image];
            let mut part = view.part();
            if image.samples > 1 && aspect_of(view.aspects.0) != Aspect::Color {
                continue;
            } else if image.samples > 1 {
                let [width, height, _] = image.extent;
                let to =
                    self.scratch(span, &part, known(span, image.format)?, [width, height], [surface(view).layers, 1])?;
                self.step(span, &Recorded::Resolve(format::ImageCopy { from: part, to, extent: image.extent }))?;
                part = to;
            }
            let name = format!("{}.{attachment}", pass_name(pass, number));
            self.scene.push(span, Step::Check(Box::new(Check::Golden(name, plane(&part), Tolerance::default()))))?;
        }
        Ok(())
    }
}

fn plane(part: &Part) -> Plane {
    let surface = Surface {
        image: ImageId(part.image),
        mip: part.level,
        layer: part.layers[0],
        layers: part.layers[1] - part.layers[0],
    };
    Plane { aspect: Some(aspect_of(part.aspects.0)), ..ImageRef::Surface(surface).into() }
}
