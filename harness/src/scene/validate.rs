//! Checks a scene's handles once, so that later code may index with them.

use super::{
    Bind, BufferId, Check, Colors, Data, Descriptor, Draw, End, Framebuffer, FramebufferId, ImageId, ImageRef,
    MAX_FRAMES, Primitives, ProgramId, Scene, Step, Value,
};
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;

type Result = std::result::Result<(), Diagnostic>;

impl Scene {
    /// Refuses a handle that another scene gave out, or whose item has been removed.
    pub(crate) fn validate(&self) -> Result {
        if !(1..=MAX_FRAMES).contains(&self.frames) {
            return Err(Diagnostic::new(format!("a scene has from 1 frame to the limit of {MAX_FRAMES}")));
        }
        if self.mipmapped.iter().any(|image| image.0 >= self.images.len()) {
            return Err(Diagnostic::new("`mipmapped` has an image that is not in the scene"));
        }
        let at = |span| Handles { scene: self, span };
        for stored in &self.addresses {
            let mut addresses = [Some(stored.at), stored.to].into_iter().flatten();
            addresses.try_for_each(|address| at(&stored.span).buffer(address.buffer))?;
        }
        for bottom in &self.bottom_levels {
            bottom.geometries.iter().try_for_each(|geometry| at(&bottom.span).primitives(&geometry.primitives))?;
        }
        for instance in self.top_levels.iter().flat_map(|top| &top.instances) {
            at(&instance.span).within(instance.bottom_level.0, &self.bottom_levels, "a bottom level")?;
        }
        self.framebuffers.iter().try_for_each(|framebuffer| at(&framebuffer.span).attachments(framebuffer))?;
        self.steps.iter().try_for_each(|step| at(&step.span).step(step))
    }
}

/// Looks at the handles that were written in one place.
struct Handles<'a> {
    scene: &'a Scene,
    span: &'a Span,
}

impl Handles<'_> {
    fn within<T>(&self, index: usize, list: &[T], noun: &str) -> Result {
        if index >= list.len() {
            return Err(self.span.error(format!("this uses {noun} that is not in the scene")));
        }
        Ok(())
    }

    fn program(&self, id: ProgramId) -> Result {
        self.within(id.0, &self.scene.programs, "a program")
    }

    fn buffer(&self, id: BufferId) -> Result {
        self.within(id.0, &self.scene.buffers, "a buffer")
    }

    fn image(&self, id: ImageId) -> Result {
        self.within(id.0, &self.scene.images, "an image")
    }

    fn framebuffer(&self, id: FramebufferId) -> Result {
        self.within(id.0, &self.scene.framebuffers, "a framebuffer")
    }

    fn image_ref(&self, image: &ImageRef) -> Result {
        match image {
            ImageRef::Declared(id) => self.image(*id),
            ImageRef::Output { framebuffer, .. } | ImageRef::DepthStencil(framebuffer) => {
                self.framebuffer(*framebuffer)
            }
            ImageRef::Surface(surface) => self.image(surface.image),
            ImageRef::Previous(source) | ImageRef::Mipmapped(source) => self.image_ref(source),
            ImageRef::Stacked(_, sources) => sources.iter().try_for_each(|source| self.image_ref(source)),
        }
    }

    fn data(&self, data: &Data) -> Result {
        match data {
            Data::Buffer(id) => self.buffer(*id),
            Data::Image(plane) => self.image_ref(&plane.image),
        }
    }

    fn primitives(&self, primitives: &Primitives) -> Result {
        match primitives {
            Primitives::Boxes(buffer) => self.buffer(*buffer),
            Primitives::Triangles { positions, indices } => {
                self.buffer(positions.buffer)?;
                indices.iter().try_for_each(|indices| self.buffer(indices.buffer))
            }
        }
    }

    fn attachments(&self, framebuffer: &Framebuffer) -> Result {
        match &framebuffer.colors {
            Colors::Located(colors) => {
                let images = colors.iter().flat_map(|color| [Some(color.image), color.resolve]);
                images.flatten().try_for_each(|id| self.image(id))?;
            }
            Colors::Views(views) => views.iter().flatten().try_for_each(|view| self.image(view.surface.image))?,
            Colors::PerOutput { named, others, .. } => {
                for target in named.iter().map(|(_, target)| target).chain([others]) {
                    target.over.iter().try_for_each(|image| self.image_ref(image))?;
                    target.into.iter().try_for_each(|surface| self.image(surface.image))?;
                }
            }
        }
        framebuffer.depth_stencil.iter().try_for_each(|surface| self.image(surface.image))
    }

    fn step(&self, step: &Step) -> Result {
        match step {
            Step::Clear(clear) => self.framebuffer(clear.framebuffer),
            Step::Draw(draw) => self.draw(draw),
            Step::Dispatch(dispatch) => {
                self.program(dispatch.program)?;
                dispatch.indirect.iter().try_for_each(|address| self.buffer(address.buffer))?;
                dispatch.binds.iter().try_for_each(|bind| self.bind(bind))
            }
            Step::Write { buffer, .. } => self.buffer(*buffer),
            Step::Copy { from, to } => self.data(from).and(self.data(to)),
            Step::Blit { from, to, .. } => self.image_ref(&from.image).and(self.image(to.image)),
            Step::Transfer(transfer) => transfer.ends().into_iter().try_for_each(|end| match end {
                End::Buffer(buffer) => self.buffer(buffer),
                End::Image(image) => self.image(image),
            }),
            Step::Fill { surface, .. } => self.image(surface.image),
            Step::GenerateMips(image) => self.image(*image),
            Step::Check(check) => self.check(check),
        }
    }

    fn draw(&self, draw: &Draw) -> Result {
        self.program(draw.program)?;
        self.framebuffer(draw.framebuffer)?;
        let mapped = draw.vertices.mapped.iter().map(|(_, stream)| stream);
        mapped.chain(&draw.vertices.in_order).try_for_each(|stream| self.buffer(stream.buffer))?;
        draw.indices.iter().try_for_each(|indices| self.buffer(indices.buffer))?;
        let counts = draw.indirect.iter().flat_map(|indirect| [Some(indirect.commands), indirect.count]);
        counts.flatten().try_for_each(|address| self.buffer(address.buffer))?;
        draw.binds.iter().try_for_each(|bind| self.bind(bind))
    }

    fn bind(&self, bind: &Bind) -> Result {
        match &bind.value {
            Value::Descriptors(descriptors) => descriptors.iter().try_for_each(|descriptor| match descriptor {
                Descriptor::Buffer(view) => self.buffer(view.buffer),
                Descriptor::TexelBuffer(buffer, _) => self.buffer(*buffer),
                Descriptor::Texture(view) => self.image_ref(&view.image),
                Descriptor::Sampler(_) => Ok(()),
                Descriptor::Structure(id) => self.within(id.0, &self.scene.top_levels, "a structure"),
            }),
            Value::Addresses(addresses) => {
                addresses.iter().flatten().try_for_each(|address| self.buffer(address.buffer))
            }
            Value::Numbers(_) | Value::Advancing { .. } | Value::Matrix { .. } | Value::Moving(_) | Value::Bytes(_) => {
                Ok(())
            }
        }
    }

    fn check(&self, check: &Check) -> Result {
        match check {
            Check::Pixels(probe) => self.image_ref(&probe.plane.image),
            Check::Calls(probe) => self.image_ref(&probe.plane.image),
            Check::Values(probe) => self.data(&probe.data),
            Check::Alike(a, b, _) => self.data(a).and(self.data(b)),
            Check::Golden(_, plane, _) | Check::OpaqueGolden(_, plane, _) => self.image_ref(&plane.image),
            Check::BufferGolden(_, buffer, _) => self.buffer(*buffer),
            Check::Outputs(framebuffer) => self.framebuffer(*framebuffer),
            Check::InFrame(_, check) => self.check(check),
        }
    }
}
