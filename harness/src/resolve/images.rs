//! Finds the image that a reference stands for, and makes and refreshes the copies that some need.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::outputs::{Output, Outputs};
use super::timeline::Timeline;
use super::{Action, Resolved, Result, Source};
use crate::emitter::Program;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{
    Aspect, Data, Framebuffer, FramebufferId, Image, ImageId, ImageRef, Plane, Scene, Shape, Step, Surface,
};

/// An image, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub image: ImageId,
    /// `None` is all of it.
    pub part: Option<Surface>,
    /// The samples that it was resolved from.
    pub multisampled: Option<ImageId>,
}

impl From<ImageId> for Found {
    fn from(image: ImageId) -> Self {
        Self { image, part: None, multisampled: None }
    }
}

impl From<&Output<'_>> for Found {
    fn from(output: &Output) -> Self {
        let multisampled = output.resolved.map(|_| output.drawn.image);
        Self { image: output.result().image, part: output.target.into, multisampled }
    }
}

/// An image that is made from surfaces of others.
#[derive(PartialEq, Eq, Hash)]
struct Recipe {
    shape: Shape,
    sources: Vec<Surface>,
    has_mips: bool,
}

pub(super) struct Images<'a> {
    pub timeline: Timeline<'a>,
    pub outputs: Outputs<'a>,
    /// The framebuffers that a step has drawn to.
    pub drawn: HashSet<FramebufferId>,
    /// Where each frame leaves a copy of an image for the next.
    previous: BTreeMap<ImageId, ImageId>,
    /// With the sum of its sources' versions when it was last made.
    derived: HashMap<Recipe, (ImageId, Option<usize>)>,
}

impl<'a> Images<'a> {
    /// Every output is made first, since a step may read what a later one drew in the frame before.
    pub fn new(scene: &'a Scene, programs: &[Option<Arc<Program>>]) -> Result<Self> {
        let mut timeline = Timeline::new(scene);
        let mut outputs = Outputs::default();
        for Spanned { value: step, span } in &scene.steps {
            if let Step::Draw(draw) = step
                && let Some(program) = &programs[draw.program.0]
                && outputs.of(draw.framebuffer).is_none()
            {
                outputs.declare(&mut timeline, span, draw.framebuffer, &program.reflection)?;
            }
        }
        Ok(Self { timeline, outputs, drawn: HashSet::new(), previous: BTreeMap::new(), derived: HashMap::new() })
    }

    /// Ends the frame.
    pub fn finish(mut self) -> Resolved<'a> {
        let scene = self.timeline.scene;
        if scene.frames > 1 {
            scene.mipmapped.iter().for_each(|image| self.timeline.freshen_mips(*image));
        }
        for (from, to) in self.previous {
            let span = self.timeline.image(to).span.clone();
            self.timeline.push(&span, Action::CopyImage { from, to });
        }
        self.timeline.finish()
    }

    pub fn output(&self, span: &Span, id: FramebufferId, name: Option<&Spanned<String>>) -> Result<&Output<'a>> {
        self.outputs.find(span, &self.timeline.scene[id].name, id, name)
    }

    pub fn find(&mut self, span: &Span, image: &ImageRef) -> Result<Found> {
        let found = match image {
            ImageRef::Declared(id) => Found::from(*id),
            ImageRef::Surface(surface) => Found { part: Some(*surface), ..surface.image.into() },
            ImageRef::Output { framebuffer, .. } if !self.drawn.contains(framebuffer) => {
                let pass = &self.timeline.scene[*framebuffer].name;
                return Err(span.error(format!("`{pass}` has not been drawn yet")).into());
            }
            ImageRef::Output { framebuffer, name } => self.output(span, *framebuffer, name.as_ref())?.into(),
            ImageRef::DepthStencil(framebuffer) => {
                let Framebuffer { name, depth_stencil, .. } = &self.timeline.scene[*framebuffer].value;
                let surface =
                    depth_stencil.ok_or_else(|| span.error(format!("`{name}` has no depth or stencil buffer")))?;
                Found { part: Some(surface), ..surface.image.into() }
            }
            ImageRef::Previous(source) => self.previous(span, source)?,
            ImageRef::Mipmapped(source) => {
                let source = self.find(span, source)?;
                let level = self.level_of(span, source, 0)?;
                let is_whole = level == self.timeline.level(level.image, level.mip);
                let shape = if is_whole { self.timeline.image(level.image).shape } else { Shape::D2 };
                let sources = vec![level];
                self.derive(span, Recipe { shape, sources, has_mips: true })?.into()
            }
            ImageRef::Stacked(shape, sources) => {
                let sources = sources.iter().map(|source| self.surface(span, &source.clone().into()));
                let sources = sources.collect::<Result<_>>()?;
                self.derive(span, Recipe { shape: *shape, sources, has_mips: false })?.into()
            }
        };
        self.timeline.checked(found.image)?;
        found.part.into_iter().try_for_each(|part| self.timeline.check_surface(span, part))?;
        Ok(found)
    }

    fn previous(&mut self, span: &Span, source: &ImageRef) -> Result<Found> {
        let source = match source {
            ImageRef::Output { framebuffer, name } => self.output(span, *framebuffer, name.as_ref())?.into(),
            ImageRef::Declared(_) | ImageRef::DepthStencil(_) | ImageRef::Surface(_) => self.find(span, source)?,
            _ => return Err(span.error("only an output or a declared image has a frame before").into()),
        };
        let image = *self.previous.entry(source.image).or_insert_with(|| {
            let image = &self.timeline.image(source.image).value;
            self.timeline.add_image(span, Image { name: format!("previous {}", image.name), ..image.clone() })
        });
        Ok(Found { image, part: source.part.map(|part| Surface { image, ..part }), multisampled: None })
    }

    /// The image of a recipe, made again if a source has changed.
    fn derive(&mut self, span: &Span, recipe: Recipe) -> Result<ImageId> {
        let first = *recipe.sources.first().ok_or_else(|| span.error("there is no picture to stack"))?;
        let version = recipe.sources.iter().map(|source| self.timeline.version(source.image)).sum();
        let (image, made_at) = match self.derived.get(&recipe) {
            Some(known) => *known,
            None => {
                let image = recipe.image(self.timeline.image(first.image), first.mip);
                (self.timeline.add_image(span, image), None)
            }
        };
        if made_at != Some(version) {
            let mut layer = 0;
            for &from in &recipe.sources {
                let copy =
                    self.timeline.blit(span, from, Surface { image, mip: 0, layer, layers: from.layers }, None)?;
                self.timeline.push(span, copy);
                layer += from.layers;
            }
            if recipe.has_mips {
                self.timeline.push(span, Action::GenerateMips(image));
            }
        }
        self.derived.insert(recipe, (image, Some(version)));
        Ok(image)
    }

    /// One level of what was found.
    pub fn level_of(&self, span: &Span, found: Found, mip: u32) -> Result<Surface> {
        let surface = match found.part {
            Some(part) if mip == 0 => part,
            Some(_) => {
                return Err(span.error(format!("this is one level of an image, so it has no level {mip}")).into());
            }
            None => self.timeline.level(found.image, mip),
        };
        self.timeline.check_surface(span, surface)?;
        Ok(surface)
    }

    pub fn surface(&mut self, span: &Span, plane: &Plane) -> Result<Surface> {
        let found = self.find(span, &plane.image)?;
        let surface = self.level_of(span, found, plane.mip)?;
        if surface.mip > 0 {
            self.timeline.freshen_mips(surface.image);
        }
        Ok(surface)
    }

    /// The surface and the aspect that a plane stands for, which can be copied to a buffer.
    pub fn plane(&mut self, span: &Span, plane: &Plane) -> Result<(Surface, Aspect)> {
        let surface = self.surface(span, plane)?;
        let Image { name, format, samples, .. } = &self.timeline.image(surface.image).value;
        let aspect = plane.aspect.unwrap_or(format.aspects()[0]);
        let fault = if *samples > 1 {
            "is multisampled, so it must be resolved before it is copied or checked".into()
        } else if format.plane(aspect).is_none() {
            format!("is {format}, which has no {aspect:?} aspect")
        } else {
            return Ok((surface, aspect));
        };
        Err(span.error(format!("`{name}` {fault}")).into())
    }

    /// Bytes that can be copied.
    pub fn source(&mut self, span: &Span, data: &Data) -> Result<Source> {
        match data {
            Data::Buffer(buffer) => Ok(Source::Buffer(*buffer)),
            Data::Image(plane) => {
                let (surface, aspect) = self.plane(span, plane)?;
                if surface != self.timeline.level(surface.image, surface.mip) {
                    return Err(span.error("bytes are copied to or from all the layers of a level").into());
                }
                Ok(Source::Level { image: surface.image, mip: surface.mip, aspect })
            }
        }
    }
}

impl Recipe {
    /// `first` is the image of its first source, which is of the level `mip`.
    fn image(&self, first: &Image, mip: u32) -> Image {
        let [width, height, _] = first.level_extent(mip);
        let count = self.sources.iter().fold(0, |count, source| source.layers.saturating_add(count));
        let mut image = Image { shape: self.shape, ..Image::new(first.name.clone(), first.format, [width, height]) };
        match self.shape {
            Shape::D3 => image.extent[2] = count,
            Shape::D1 | Shape::D2 | Shape::Cube => image.layers = count,
        }
        if self.has_mips {
            image.mips = image.extent.into_iter().max().unwrap_or(1).ilog2() + 1;
        }
        image
    }
}
