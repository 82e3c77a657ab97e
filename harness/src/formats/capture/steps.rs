//! Makes a scene of a capture's steps.

use ash::vk;
use shaderproof_layer::format::{self, Part, Pass, Step as Recorded};

use super::resources::{Builder, known};
use super::transfers::surface;
use super::{Recording, programs};
use crate::emitter::Options;
use crate::emitter::source::Span;
use crate::scene::{
    Aspect, Check, ColorView, Colors, Framebuffer, FramebufferId, ImageId, ImageRef, OnUnsupported, Plane, Refusal,
    Requirement, Scene, Step, Style, Surface, Tolerance, Unproved, Waiver,
};

type Result<T> = std::result::Result<T, Refusal>;

/// The warning of an output with no attachment, from old and new validation layers.
const UNUSED_OUTPUT: [&str; 2] =
    ["UNASSIGNED-CoreValidation-Shader-OutputNotConsumed", "Undefined-Value-ShaderOutputNotConsumed"];

/// The modes that resolve depth alone, which every device has.
const FIRST_DEPTH: [vk::ResolveModeFlags; 2] = [vk::ResolveModeFlags::SAMPLE_ZERO, vk::ResolveModeFlags::NONE];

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
            (Recorded::Dispatch(dispatch), _) => builder.dispatch(span, dispatch)?,
            (Recorded::Picture(picture), _) => builder.picture(span, picture)?,
            (step, _) => builder.transfer(span, step)?,
        }
    }
    Ok(builder.scene)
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

    /// Multisampled colour is resolved first. Of multisampled depth, the first sample is kept.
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
                part = self.resolved_depth(span, part, image.extent, known(span, image.format)?, FIRST_DEPTH)?;
            } else if image.samples > 1 {
                let [width, height, _] = image.extent;
                let to =
                    self.scratch(span, &part, known(span, image.format)?, [width, height], [surface(view).layers, 1])?;
                self.transfer(span, &Recorded::Resolve(format::ImageCopy { from: part, to, extent: image.extent }))?;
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
