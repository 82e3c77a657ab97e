//! The images and ops so far, and what the ops have done to each image.

use ash::vk;

use super::{Action, BindingFeed, Feed, Fill, Inputs, Op, Resolved, Result, Source};
use crate::emitter::reflection::Access;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Aspect, End, Image, ImageId, MAX_RESOURCE_BYTES, Scene, Shape, Strictness, Surface};
use crate::texel::Format;

pub(super) struct Timeline<'a> {
    pub scene: &'a Scene,
    /// The index of the step that ops now belong to.
    pub step: usize,
    images: Vec<Spanned<Image>>,
    histories: Vec<History>,
    ops: Vec<Op<'a>>,
}

#[derive(Clone, Copy)]
struct History {
    /// How many ops may have changed it.
    writes: usize,
    /// What it would hold if no shader wrote to it; nothing if it starts with data.
    blank: Fill,
    mips: Mips,
}

/// How an image's further levels stand to its first.
#[derive(Clone, Copy, PartialEq)]
enum Mips {
    /// They hold whatever the scene puts there.
    Own,
    Fresh,
    /// They are to be made again before anything reads them.
    Stale,
}

impl History {
    fn of(image: &Image) -> Self {
        let zero = Fill { color: Some([0.0; 4]), depth: Some(0.0), stencil: Some(0) };
        Self { writes: 0, mips: Mips::Own, blank: if image.levels.is_empty() { zero } else { Fill::default() } }
    }
}

impl<'a> Timeline<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        let mut histories: Vec<_> = scene.images.iter().map(|image| History::of(image)).collect();
        scene.mipmapped.iter().for_each(|image| histories[image.0].mips = Mips::Fresh);
        Self { scene, step: 0, images: scene.images.clone(), histories, ops: Vec::new() }
    }

    pub fn finish(self) -> Resolved<'a> {
        Resolved { scene: self.scene, images: self.images, ops: self.ops }
    }

    pub fn is_strict(&self) -> bool {
        self.scene.rules.strictness == Strictness::Strict
    }

    pub fn image(&self, id: ImageId) -> &Spanned<Image> {
        &self.images[id.0]
    }

    pub fn add_image(&mut self, span: &Span, image: Image) -> ImageId {
        self.histories.push(History::of(&image));
        self.images.push(span.with(image));
        ImageId(self.images.len() - 1)
    }

    /// The id of an image that can exist. One that no step uses is never asked about.
    pub fn checked(&self, id: ImageId) -> Result<ImageId> {
        let image = self.image(id);
        match fault_of(image) {
            Some(fault) => Err(image.span.error(format!("`{}` {fault}", image.name)).into()),
            None => Ok(id),
        }
    }

    /// Makes a cube of square layers that start empty, since a shader reads them as one.
    pub fn read_as_cube(&mut self, id: ImageId) {
        let is_strict = self.is_strict();
        let image = &mut self.images[id.0].value;
        let [width, height, _] = image.extent;
        let is_like_one =
            image.shape == Shape::D2 && width == height && image.layers.is_multiple_of(6) && image.samples == 1;
        if is_strict && is_like_one && image.levels.is_empty() {
            image.shape = Shape::Cube;
        }
    }

    /// All layers of one level.
    pub fn level(&self, image: ImageId, mip: u32) -> Surface {
        Surface { image, mip, layer: 0, layers: self.image(image).level_layers(mip) }
    }

    /// Refuses a surface that its image does not have.
    pub fn check_surface(&self, span: &Span, surface: Surface) -> Result<()> {
        let image = self.image(self.checked(surface.image)?);
        let layers = image.level_layers(surface.mip);
        let fault = if surface.mip >= image.mips {
            format!("has no mip level {}", surface.mip)
        } else if surface.layers == 0 || surface.layer.saturating_add(surface.layers) > layers {
            format!("has no layer {}", surface.layer.max(layers))
        } else {
            return Ok(());
        };
        Err(span.error(format!("`{}` {fault}", image.name)).into())
    }

    /// Refuses to take the texels of an image for a format of another size or kind.
    pub fn check_view_format(&self, id: ImageId, format: Option<Format>) -> Result<(), String> {
        let image = self.image(id);
        let layout = |format: Format| (format.size(), format.block(), format.aspects());
        match format {
            Some(format) if layout(format) != layout(image.format) || format.aspects() != [Aspect::Color] => {
                Err(format!("takes `{}` for {format}, and it is {}", image.name, image.format))
            }
            _ => Ok(()),
        }
    }

    pub fn size_of(&self, source: Source) -> u64 {
        match source {
            Source::Buffer(buffer) => self.scene[buffer].size,
            Source::Level { image, mip, aspect } => level_bytes(self.image(image), mip, aspect),
        }
    }

    /// A number that changes whenever the image may have.
    pub fn version(&self, id: ImageId) -> usize {
        self.histories[id.0].writes
    }

    /// What one aspect of an image would hold if no shader wrote to it, if that is one value.
    pub fn blank(&self, id: ImageId, aspect: Aspect) -> Option<[f64; 4]> {
        let blank = self.histories[id.0].blank;
        match aspect {
            Aspect::Color => blank.color,
            Aspect::Depth => blank.depth.map(|depth| [depth.into(), 0.0, 0.0, 1.0]),
            Aspect::Stencil => blank.stencil.map(|stencil| [stencil.into(), 0.0, 0.0, 1.0]),
        }
    }

    /// Clears those of a surface's aspects that `fill` has a value for.
    pub fn fill(&mut self, span: &Span, surface: Surface, fill: Fill) -> Result<()> {
        self.check_surface(span, surface)?;
        let Image { name, format, .. } = &self.image(surface.image).value;
        let has = |aspect| format.aspects().contains(&aspect);
        let fill = Fill {
            color: fill.color.filter(|_| has(Aspect::Color)),
            depth: fill.depth.filter(|_| has(Aspect::Depth)),
            stencil: fill.stencil.filter(|_| has(Aspect::Stencil)),
        };
        if let Some(misfit) = fill.color.filter(|_| self.is_strict()).and_then(|color| format.misfit(color)) {
            return Err(span.error(format!("`{name}` is {format}, which cannot hold the {misfit} of `clear`")).into());
        }
        if fill != Fill::default() {
            self.push(span, Action::Fill(surface, fill));
        }
        Ok(())
    }

    /// The action that copies one surface to another, if one can.
    pub fn blit(&self, span: &Span, from: Surface, to: Surface, filter: Option<vk::Filter>) -> Result<Action<'a>> {
        self.check_surface(span, from)?;
        self.check_surface(span, to)?;
        let source = self.image(from.image);
        let target = self.image(to.image);
        let is_color = |image: &Image| image.format.aspects() == [Aspect::Color];
        let integers = |image: &Image| image.format.is_integer().then(|| image.format.encoding());
        let are_alike = source.format == target.format;
        let fault = if source.samples > 1 || target.samples > 1 {
            "one is multisampled".into()
        } else if from.layers != to.layers {
            format!("they have {} and {} layers", from.layers, to.layers)
        } else if from.overlaps(to) {
            "they overlap".into()
        } else if (source.shape == Shape::D1) != (target.shape == Shape::D1) {
            "only one is 1D".into()
        } else if filter.is_none() && source.level_extent(from.mip)[..2] != target.level_extent(to.mip)[..2] {
            "they differ in size; a `blit` scales".into()
        } else if filter.is_none() && !are_alike {
            format!("they are {} and {}; a `blit` converts", source.format, target.format)
        } else if !are_alike && (integers(source) != integers(target) || !is_color(source) || !is_color(target)) {
            format!("{} does not convert to {}", source.format, target.format)
        } else if filter == Some(vk::Filter::LINEAR) && (source.format.is_integer() || !is_color(source)) {
            format!("{} cannot be filtered", source.format)
        } else {
            return Ok(Action::Blit { from, to, filter });
        };
        Err(span.error(format!("`{}` cannot be copied to `{}`: {fault}", source.name, target.name)).into())
    }

    /// Makes an image's further levels again, if they follow its first and that has changed.
    pub fn freshen_mips(&mut self, image: ImageId) {
        if self.histories[image.0].mips == Mips::Stale {
            let span = self.image(image).span.clone();
            self.push(&span, Action::GenerateMips(image));
        }
    }

    pub fn last_action(&mut self) -> Option<&mut Action<'a>> {
        self.ops.last_mut().map(|op| &mut op.action)
    }

    pub fn push(&mut self, span: &Span, action: Action<'a>) {
        match &action {
            Action::Fill(surface, fill) => {
                let blank = &mut self.histories[surface.image.0].blank;
                *blank = fill.over(*blank);
            }
            &(Action::CopyImage { from, to }
            | Action::Blit { from: Surface { image: from, .. }, to: Surface { image: to, .. }, .. }) => {
                self.histories[to.0].blank = self.histories[from.0].blank;
            }
            _ => {}
        }
        for (image, mip) in written_by(&action) {
            let history = &mut self.histories[image.0];
            history.writes += 1;
            history.mips = match (&action, history.mips) {
                (_, Mips::Own) => Mips::Own,
                (Action::GenerateMips(_), _) => Mips::Fresh,
                _ if mip > 0 => Mips::Own,
                // The draws that follow it may still read the other levels.
                (Action::Fill(..), mips) => mips,
                _ => Mips::Stale,
            };
        }
        self.ops.push(Op { span: span.clone(), step: self.step, action });
    }
}

/// The images that an action may change, each with the first level that it may.
fn written_by(action: &Action) -> Vec<(ImageId, u32)> {
    match action {
        &(Action::Fill(Surface { image, mip, .. }, _)
        | Action::Blit { to: Surface { image, mip, .. }, .. }
        | Action::Copy { to: Source::Level { image, mip, .. }, .. }) => vec![(image, mip)],
        &Action::CopyImage { to, .. } => vec![(to, 0)],
        &Action::GenerateMips(image) => vec![(image, 1)],
        Action::Draw(draw) => {
            let attached = draw.attachments.surfaces().map(|surface| (surface.image, surface.mip));
            attached.chain(stored_by(&draw.inputs)).collect()
        }
        Action::Transfer(transfer) => match transfer.ends() {
            [_, End::Image(image)] => vec![(image, 0)],
            [_, End::Buffer(_)] => Vec::new(),
        },
        Action::Dispatch(dispatch) => stored_by(&dispatch.inputs).collect(),
        Action::Write { .. } | Action::Copy { to: Source::Buffer(_), .. } | Action::Read(_) => Vec::new(),
    }
}

/// The same, of a program's storage images.
fn stored_by(inputs: &Inputs) -> impl Iterator<Item = (ImageId, u32)> {
    let is_written = |binding: &&BindingFeed| {
        let mut declared = binding.declared(&inputs.program.reflection);
        declared.any(|resource| resource.used && resource.kind.access() != Access::Read)
    };
    let feeds = inputs.bindings.iter().filter(is_written).flat_map(|binding| binding.elements.values());
    feeds.filter_map(|feed| match &feed.value {
        Feed::Texture(texture) => Some((texture.image, texture.mips.start)),
        _ => None,
    })
}

/// The bytes of all levels and samples.
pub fn image_bytes(image: &Image) -> u64 {
    let levels = (0..image.mips.min(u32::BITS)).map(|mip| image.format.bytes_in(image.level_extent(mip)));
    levels.fold(0, u64::saturating_add).saturating_mul(u64::from(image.layers) * u64::from(image.samples))
}

/// The bytes of one aspect of all layers of a level, tightly packed.
pub fn level_bytes(image: &Image, mip: u32, aspect: Aspect) -> u64 {
    let layer = image.format.plane(aspect).map_or(0, |format| format.bytes_in(image.level_extent(mip)));
    layer.saturating_mul(image.layers.into())
}

/// Why no device could make an image.
fn fault_of(image: &Image) -> Option<String> {
    let [width, height, depth] = image.extent;
    Some(if image.extent.contains(&0) || image.layers == 0 {
        "has no texels".into()
    } else if image_bytes(image) > MAX_RESOURCE_BYTES {
        format!("is larger than the limit of {} MiB", MAX_RESOURCE_BYTES >> 20)
    } else if image.mips == 0 || image.mips > width.max(height).max(depth).ilog2() + 1 {
        format!("cannot have {} mip levels", image.mips)
    } else if !image.samples.is_power_of_two() || image.samples > 64 {
        format!("cannot have {} samples", image.samples)
    } else if image.samples > 1 && (image.shape != Shape::D2 || image.mips > 1) {
        "is multisampled, so it must be 2D, with one mip level".into()
    } else if image.shape == Shape::Cube && (width != height || !image.layers.is_multiple_of(6)) {
        "is a cube, so it needs six square faces".into()
    } else {
        return None;
    })
}
