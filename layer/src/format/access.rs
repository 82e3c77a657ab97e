//! What a step refers to, reads and writes.

use ash::vk;

use super::{
    Block, BufferImageCopy, Call, Contents, Counts, Descriptor, Image, ImageCopy, Part, Pass, Place, Step, View,
};

/// The list that a number in a step refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Buffers,
    Images,
    Samplers,
    Programs,
    States,
}

/// Some levels and layers of an image.
#[derive(Clone, Copy, Debug)]
pub struct Subresources {
    pub image: usize,
    pub aspects: vk::ImageAspectFlags,
    pub levels: [u32; 2],
    pub layers: [u32; 2],
}

/// One aspect of one layer of one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Subresource {
    pub aspect: vk::ImageAspectFlags,
    pub level: u32,
    pub layer: u32,
}

/// One way in which a step touches memory.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    /// A buffer, with the first byte and the end.
    ReadBytes(usize, [u64; 2]),
    WriteBytes(usize, [u64; 2]),
    ReadTexels(Subresources),
    /// Writes some of the texels, and keeps the others.
    ChangeTexels(Subresources),
    ReplaceTexels(Subresources),
    DiscardTexels(Subresources),
}

impl From<&View> for Subresources {
    fn from(view: &View) -> Self {
        Self { image: view.image, aspects: view.aspects.0, levels: view.levels, layers: view.layers }
    }
}

impl From<&Part> for Subresources {
    fn from(part: &Part) -> Self {
        let levels = [part.level, part.level.saturating_add(1)];
        Self { image: part.image, aspects: part.aspects.0, levels, layers: part.layers }
    }
}

impl Subresources {
    /// Those of them that `image` has. All slices of a 3D image are its one layer.
    pub fn each(self, image: &Image) -> impl Iterator<Item = Subresource> + use<> {
        use vk::ImageAspectFlags as Aspect;
        let present = self.aspects & super::aspects(image.format.0);
        let aspects =
            [Aspect::COLOR, Aspect::DEPTH, Aspect::STENCIL].into_iter().filter(move |&one| present.contains(one));
        let levels = self.levels[0]..self.levels[1].min(image.levels);
        let layers = if image.is_volume() { 0..1 } else { self.layers[0]..self.layers[1].min(image.layers) };
        aspects.flat_map(move |aspect| {
            let layers = layers.clone();
            levels.clone().flat_map(move |level| layers.clone().map(move |layer| Subresource { aspect, level, layer }))
        })
    }
}

impl Place {
    /// The start and end of `size` bytes from here.
    pub fn range(self, size: u64) -> [u64; 2] {
        [self.offset, self.offset.saturating_add(size)]
    }

    pub fn read(self, size: u64) -> Access {
        Access::ReadBytes(self.buffer, self.range(size))
    }

    pub fn write(self, size: u64) -> Access {
        Access::WriteBytes(self.buffer, self.range(size))
    }
}

impl BufferImageCopy {
    /// The ranges of the buffer that hold texels, in rising order.
    pub fn ranges(&self, image: &Image) -> Vec<[u64; 2]> {
        let Some(block) = Block::of(image.format.0, self.image.aspects.0) else { return Vec::new() };
        let [row_pitch, slice_pitch] = block.pitches(self.extent, self.row_length, self.image_height);
        let [width, height, depth] = self.extent;
        let row = block.packed([width, 1, 1]);
        let rows = u64::from(height.div_ceil(block.height));
        let slices = u64::from(depth) * u64::from(self.image.layers[1].saturating_sub(self.image.layers[0]));
        let (runs, run) = if row == row_pitch { (1, row * rows) } else { (rows, row) };
        let start = |slice: u64, row: u64| self.buffer.offset + slice * slice_pitch + row * row_pitch;
        (0..slices).flat_map(|slice| (0..runs).map(move |row| [start(slice, row), start(slice, row) + run])).collect()
    }
}

impl Pass {
    pub fn attachments(&self) -> impl Iterator<Item = &View> {
        self.colors.iter().flatten().chain(&self.depth_stencil)
    }
}

impl Call {
    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.bindings.iter().flat_map(|binding| &binding.descriptors)
    }
}

impl Contents {
    pub fn visit(&mut self, visit: &mut impl FnMut(List, &mut usize)) {
        self.addresses.iter_mut().for_each(|pointer| visit(List::Buffers, &mut pointer.to.buffer));
    }
}

impl Step {
    /// What it touches, in order. Nothing for a draw or dispatch, where that depends on the shaders.
    pub fn accesses<'a>(&self, image: impl Fn(usize) -> Option<&'a Image>) -> Vec<Access> {
        let written = |part: &Part, extent: [u32; 3]| {
            let is_whole = image(part.image).is_some_and(|image| image.level_extent(part.level) == extent);
            if is_whole { Access::ReplaceTexels(part.into()) } else { Access::ChangeTexels(part.into()) }
        };
        let ranges =
            |copy: &BufferImageCopy| image(copy.image.image).map(|image| copy.ranges(image)).unwrap_or_default();
        match self {
            Self::EndPass | Self::Draw(_) | Self::Dispatch(_) => Vec::new(),
            Self::BeginPass(pass) => pass.attachments().map(|view| Access::ChangeTexels(view.into())).collect(),
            Self::Clear(clear) => match clear.rect {
                None if image(clear.view.image).is_some_and(|image| clear.view.has_all_slices(image)) => {
                    vec![Access::ReplaceTexels((&clear.view).into())]
                }
                _ => vec![Access::ChangeTexels((&clear.view).into())],
            },
            Self::Discard(view) => vec![Access::DiscardTexels(view.into())],
            Self::Write { buffer, contents } => {
                contents.ranges.iter().map(|&range| Access::WriteBytes(*buffer, range)).collect()
            }
            Self::Fill { to, size, .. } => vec![to.write(*size)],
            Self::CopyBuffer { from, to, size } => vec![from.read(*size), to.write(*size)],
            Self::Upload(copy) => {
                let reads = ranges(copy).into_iter().map(|range| Access::ReadBytes(copy.buffer.buffer, range));
                reads.chain([written(&copy.image, copy.extent)]).collect()
            }
            Self::Download(copy) => {
                let writes = ranges(copy).into_iter().map(|range| Access::WriteBytes(copy.buffer.buffer, range));
                [Access::ReadTexels((&copy.image).into())].into_iter().chain(writes).collect()
            }
            Self::CopyImage(copy) | Self::Resolve(copy) | Self::ResolveDepth { copy, .. } => {
                vec![Access::ReadTexels((&copy.from).into()), written(&copy.to, copy.extent)]
            }
            Self::Blit { from, to, to_end, .. } => {
                let extent = std::array::from_fn(|axis| to_end[axis].abs_diff(to.offset[axis]));
                vec![Access::ReadTexels(from.into()), written(to, extent)]
            }
            Self::Picture(picture) => vec![Access::ReadTexels((&picture.from).into())],
        }
    }

    /// Visits each number by which it refers to a list.
    pub fn visit(&mut self, visit: &mut impl FnMut(List, &mut usize)) {
        match self {
            Self::EndPass => {}
            Self::BeginPass(pass) => {
                for view in pass.colors.iter_mut().flatten().chain(&mut pass.depth_stencil) {
                    visit(List::Images, &mut view.image);
                }
            }
            Self::Draw(draw) => {
                visit_call(&mut draw.call, visit);
                visit(List::States, &mut draw.state);
                let attributes = draw.attributes.iter_mut().map(|attribute| &mut attribute.from);
                for place in attributes.chain(draw.indices.as_mut().map(|indices| &mut indices.from)) {
                    visit(List::Buffers, &mut place.buffer);
                }
                if let Counts::Indirect { commands, count, .. } = &mut draw.counts {
                    [commands].into_iter().chain(count).for_each(|place| visit(List::Buffers, &mut place.buffer));
                }
            }
            Self::Dispatch(dispatch) => {
                visit_call(&mut dispatch.call, visit);
                dispatch.indirect.iter_mut().for_each(|place| visit(List::Buffers, &mut place.buffer));
            }
            Self::Clear(clear) => visit(List::Images, &mut clear.view.image),
            Self::Discard(view) => visit(List::Images, &mut view.image),
            Self::Write { buffer, contents } => {
                visit(List::Buffers, buffer);
                contents.visit(visit);
            }
            Self::Fill { to, .. } => visit(List::Buffers, &mut to.buffer),
            Self::CopyBuffer { from, to, .. } => {
                visit(List::Buffers, &mut from.buffer);
                visit(List::Buffers, &mut to.buffer);
            }
            Self::Upload(copy) | Self::Download(copy) => {
                visit(List::Buffers, &mut copy.buffer.buffer);
                visit(List::Images, &mut copy.image.image);
            }
            Self::CopyImage(ImageCopy { from, to, .. })
            | Self::Resolve(ImageCopy { from, to, .. })
            | Self::ResolveDepth { copy: ImageCopy { from, to, .. }, .. }
            | Self::Blit { from, to, .. } => {
                visit(List::Images, &mut from.image);
                visit(List::Images, &mut to.image);
            }
            Self::Picture(picture) => visit(List::Images, &mut picture.from.image),
        }
    }
}

fn visit_call(call: &mut Call, visit: &mut impl FnMut(List, &mut usize)) {
    visit(List::Programs, &mut call.program);
    call.push_addresses.iter_mut().for_each(|pointer| visit(List::Buffers, &mut pointer.to.buffer));
    for descriptor in call.bindings.iter_mut().flat_map(|binding| &mut binding.descriptors) {
        match descriptor {
            Descriptor::Unset | Descriptor::Null => {}
            Descriptor::Buffer { from, .. } | Descriptor::TexelBuffer { from, .. } => {
                visit(List::Buffers, &mut from.buffer);
            }
            Descriptor::Image { view, sampler } => {
                visit(List::Images, &mut view.image);
                sampler.iter_mut().for_each(|sampler| visit(List::Samplers, sampler));
            }
            Descriptor::Sampler(sampler) => visit(List::Samplers, sampler),
        }
    }
}
