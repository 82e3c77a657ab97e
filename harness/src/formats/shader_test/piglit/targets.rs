//! What a piglit test draws to and reads from: its window, or textures.

use std::collections::HashMap;

use ash::vk;

use super::textures::Textures;
use super::unknown;
use crate::emitter::reflection::Location;
use crate::emitter::source::Span;
use crate::formats::script::{Result, Words, check_bindings};
use crate::formats::shader_test::sections::Sections;
use crate::scene::{Attachment, Colors, Framebuffer, FramebufferId, Image, ImageId, Scene, Shape};
use crate::texel::Format;

#[derive(Clone, PartialEq, Eq, Hash)]
struct BoundFramebuffer {
    /// The texture at each location; empty for the window.
    textures: Vec<(Location, ImageId)>,
    size: [u32; 2],
}

pub(super) struct Targets {
    pub window_size: [u32; 2],
    needs_depth: bool,
    /// The window's colour and depth, made on first use.
    window: Option<(ImageId, Option<ImageId>)>,
    draw: BoundFramebuffer,
    read: BoundFramebuffer,
    framebuffers: HashMap<BoundFramebuffer, FramebufferId>,
}

impl Targets {
    pub fn new(sections: &Sections, size: [u32; 2]) -> Self {
        let uses_depth = |body: &Span| body.text().contains("depth") || body.text().contains("DEPTH");
        let needs_depth = sections.named("test").any(uses_depth);
        let window = BoundFramebuffer { textures: Vec::new(), size };
        Self {
            window_size: size,
            needs_depth,
            window: None,
            draw: window.clone(),
            read: window,
            framebuffers: HashMap::new(),
        }
    }

    pub fn draw_size(&self) -> [u32; 2] {
        self.draw.size
    }

    pub fn read_size(&self) -> [u32; 2] {
        self.read.size
    }

    /// Takes the rest of `fb`.
    pub fn bind(&mut self, words: &mut Words, textures: &Textures, scene: &Scene) -> Result<()> {
        let only_draw = words.eat("draw");
        let only_read = !only_draw && words.eat("read");
        let mut target = BoundFramebuffer { textures: Vec::new(), size: self.window_size };
        if words.eat("tex 2d") {
            let mut location = 0;
            while target.textures.is_empty() || words.at_number() {
                if !words.eat("-1") {
                    let id = textures.image(words)?;
                    let image = &scene.images[id.0];
                    if image.shape != Shape::D2 || image.layers > 1 {
                        return words.fail("this is not a 2D texture");
                    }
                    target.size = [image.extent[0], image.extent[1]];
                    target.textures.push((Location(location), id));
                }
                location += 1;
                check_bindings(&words.here(), location as usize)?;
            }
        } else if !words.eat("winsys") {
            return unknown(words);
        }
        if !only_read {
            self.draw = target.clone();
        }
        if !only_draw {
            self.read = target;
        }
        Ok(())
    }

    fn window(&mut self, span: &Span, scene: &mut Scene) -> (ImageId, Option<ImageId>) {
        *self.window.get_or_insert_with(|| {
            let mut add = |name, format| scene.add_image(span.with(Image::new(name, format, self.window_size)));
            (
                add("framebuffer", Format::RGBA8),
                self.needs_depth.then(|| add("depth", Format::new(vk::Format::D32_SFLOAT))),
            )
        })
    }

    /// The colour and depth that probes read.
    pub fn read_images(&mut self, span: &Span, scene: &mut Scene) -> (ImageId, Option<ImageId>) {
        match self.read.textures.first() {
            Some(&(_, image)) => (image, None),
            None => self.window(span, scene),
        }
    }

    /// What draws and clears go to.
    pub fn framebuffer(&mut self, span: &Span, scene: &mut Scene) -> FramebufferId {
        if let Some(&framebuffer) = self.framebuffers.get(&self.draw) {
            return framebuffer;
        }
        let mut colors = self.draw.textures.clone();
        let mut depth_stencil = None;
        if colors.is_empty() {
            let (color, depth) = self.window(span, scene);
            colors = vec![(Location(0), color)];
            depth_stencil = depth.map(Into::into);
        }
        let attachments =
            colors.into_iter().map(|(location, image)| Attachment { location, image, mip: 0, resolve: None });
        let colors = Colors::Located(attachments.collect());
        let framebuffer = Framebuffer { name: "framebuffer".into(), size: self.draw.size, colors, depth_stencil };
        *self.framebuffers.entry(self.draw.clone()).or_insert(scene.add_framebuffer(span.with(framebuffer)))
    }
}
