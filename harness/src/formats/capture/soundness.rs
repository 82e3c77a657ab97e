//! Checks a description once, so that later code may index and count with its numbers.
//!
//! Whether the program used Vulkan rightly is left to the audit, the resolver and the validation layer.

use ash::vk;
use shaderproof_layer::format::{self, Contents, Counts, Description, Descriptor, Image, List, Part, Step, View};

use super::{MAX_CAPTURE_BYTES, Recording};
use crate::emitter::Diagnostic;
use crate::emitter::source::ErrorKind;
use crate::scene::{MAX_RESOURCE_BYTES, MAX_STEPS};
use crate::texel::Format;

/// Beyond the limit of any device: for a side of an image or a row of a copy, and for layers.
const MAX_SIDE: u32 = 1 << 17;
const MAX_LAYERS: u32 = 1 << 13;
/// Likewise, for a stride, for descriptor sets, and for colour attachments or viewports.
const MAX_STRIDE: u32 = 1 << 20;
const MAX_SETS: u32 = 64;
const MAX_SLOTS: usize = 32;

enum Flaw {
    Wrong(String),
    Limit(String),
}

type Result = std::result::Result<(), Flaw>;

fn require(holds: bool, flaw: &str) -> Result {
    if holds { Ok(()) } else { Err(Flaw::Wrong(flaw.into())) }
}

struct Checker<'a> {
    description: &'a Description,
    bytes: u64,
    is_in_pass: bool,
}

pub(super) fn check(recording: &Recording) -> std::result::Result<(), Diagnostic> {
    let Recording { description, offsets, file, .. } = recording;
    let at = |offset: usize| {
        move |flaw| match flaw {
            Flaw::Wrong(flaw) => recording.span_at(offset).error(format!("the capture is malformed: {flaw}")),
            Flaw::Limit(flaw) => recording.span_at(offset).error(flaw).of_kind(ErrorKind::Limit),
        }
    };
    if let Some(&offset) = offsets.steps.get(MAX_STEPS) {
        return Err(at(offset)(Flaw::Limit(format!("the capture has more than the limit of {MAX_STEPS} steps"))));
    }
    let mut checker = Checker { description, bytes: 0, is_in_pass: false };
    for (program, &offset) in description.programs.iter().zip(&offsets.programs) {
        checker.program(program).map_err(at(offset))?;
    }
    for (buffer, &offset) in description.buffers.iter().zip(&offsets.buffers) {
        checker.spend(buffer.size).map_err(at(offset))?;
        buffer.contents.iter().try_for_each(|contents| checker.contents(contents, buffer.size)).map_err(at(offset))?;
    }
    for (image, &offset) in description.images.iter().zip(&offsets.images) {
        checker.image(image).map_err(at(offset))?;
    }
    for (step, &offset) in description.steps.iter().zip(&offsets.steps) {
        checker.step(step).map_err(at(offset))?;
    }
    if !description.steps.iter().any(|step| matches!(step, Step::Picture(_))) {
        return Err(Diagnostic::in_file(file.path(), "the capture checks nothing: it has no picture"));
    }
    Ok(())
}

impl Checker<'_> {
    fn spend(&mut self, bytes: u64) -> Result {
        self.bytes = self.bytes.saturating_add(bytes);
        if bytes > MAX_RESOURCE_BYTES {
            return Err(Flaw::Limit(format!("this is larger than the limit of {} MiB", MAX_RESOURCE_BYTES >> 20)));
        }
        if self.bytes > MAX_CAPTURE_BYTES {
            return Err(Flaw::Limit(format!(
                "the capture's data is past the limit of {} MiB",
                MAX_CAPTURE_BYTES >> 20
            )));
        }
        Ok(())
    }

    fn program(&self, program: &format::Program) -> Result {
        require((1..=5).contains(&program.stages.len()), "a program has from one stage to five")?;
        for stage in &program.stages {
            require(stage.shader < self.description.shaders.len(), "this uses a shader that is not there")?;
            let is_scalar = |(_, bytes): &(u32, Vec<u8>)| [1, 2, 4, 8].contains(&bytes.len());
            require(stage.constants.iter().all(is_scalar), "a constant has 1, 2, 4 or 8 bytes")?;
        }
        Ok(())
    }

    fn contents(&self, contents: &Contents, size: u64) -> Result {
        let bounds = contents.ranges.as_flattened();
        require(
            bounds.is_sorted() && bounds.last().is_some_and(|&end| end <= size),
            "its ranges do not rise within the buffer",
        )?;
        for pointer in &contents.addresses {
            require(
                pointer.to.buffer < self.description.buffers.len(),
                "an address leads to a buffer that is not there",
            )?;
            let run = contents.ranges.partition_point(|&[start, _]| start <= pointer.at).checked_sub(1);
            let is_within = run.is_some_and(|run| pointer.at.saturating_add(8) <= contents.ranges[run][1]);
            require(is_within, "an address lies outside its ranges")?;
        }
        Ok(())
    }

    fn image(&mut self, image: &Image) -> Result {
        let [_, height, depth] = image.extent;
        let is_shaped = match image.ty.0 {
            vk::ImageType::TYPE_1D => height == 1 && depth == 1,
            vk::ImageType::TYPE_2D => depth == 1,
            _ => image.layers == 1,
        };
        let has_texels = image.extent.iter().all(|side| (1..=MAX_SIDE).contains(side))
            && (1..=MAX_LAYERS).contains(&image.layers)
            && (1..=MAX_SIDE.ilog2() + 1).contains(&image.levels)
            && (1..=64).contains(&image.samples);
        require(is_shaped && has_texels, "no device has an image of this size")?;
        let format = Format::from_vk(image.format.0);
        let format =
            format.ok_or_else(|| Flaw::Wrong(format!("shaderproof does not know the format {}", image.format)))?;
        let layer =
            (0..image.levels).map(|level| format.bytes_in(image.level_extent(level))).fold(0, u64::saturating_add);
        self.spend(layer.saturating_mul(u64::from(image.layers * image.samples)))?;
        let mut places: Vec<_> =
            image.contents.iter().map(|texels| (texels.aspect, texels.level, texels.layer)).collect();
        places.sort();
        require(places.windows(2).all(|pair| pair[0] != pair[1]), "it has contents twice for one place")?;
        let is_there = |&(aspect, level, layer): &(format::Vk<vk::ImageAspectFlags>, u32, u32)| {
            aspect.0.as_raw().is_power_of_two()
                && format::aspects(image.format.0).contains(aspect.0)
                && level < image.levels
                && layer < image.layers
        };
        require(places.iter().all(is_there), "it has contents for a place that it lacks")
    }

    fn view(&self, view: &View) -> Result {
        let image = &self.description.images[view.image];
        let layers = if view.has_all_slices(image) { image.layers } else { image.level_extent(view.levels[0])[2] };
        let is_within = |[first, end]: [u32; 2], count| first < end && end <= count;
        require(
            is_within(view.levels, image.levels) && is_within(view.layers, layers),
            "a view lies outside its image",
        )?;
        require(format::aspects(image.format.0).intersects(view.aspects.0), "a view has none of its image's aspects")
    }

    /// `size` is from its offset.
    fn part(&self, part: &Part, size: [u32; 3]) -> Result {
        let image = &self.description.images[part.image];
        let extent = image.level_extent(part.level);
        let is_within = part.level < image.levels
            && part.layers[0] < part.layers[1]
            && part.layers[1] <= image.layers
            && format::aspects(image.format.0).intersects(part.aspects.0)
            && (0..3).all(|axis| part.offset[axis].saturating_add(size[axis]) <= extent[axis]);
        require(is_within, "this copies texels that its image does not have")
    }

    fn bytes(&self, place: format::Place, size: u64) -> Result {
        require(
            place.offset.saturating_add(size) <= self.description.buffers[place.buffer].size,
            "this reaches past the end of its buffer",
        )
    }

    fn references(&self, step: &Step) -> Result {
        let description = self.description;
        let mut missing = None;
        step.clone().visit(&mut |list, &mut index| {
            let (count, noun) = match list {
                List::Buffers => (description.buffers.len(), "buffer"),
                List::Images => (description.images.len(), "image"),
                List::Samplers => (description.samplers.len(), "sampler"),
                List::Programs => (description.programs.len(), "program"),
                List::States => (description.states.len(), "state"),
            };
            if index >= count {
                missing = Some(Flaw::Wrong(format!("there is no {noun} {index}")));
            }
        });
        missing.map_or(Ok(()), Err)
    }

    fn step(&mut self, step: &Step) -> Result {
        self.references(step)?;
        match step {
            Step::BeginPass(pass) => {
                require(!std::mem::replace(&mut self.is_in_pass, true), "a pass begins inside another")?;
                let is_sized = pass.area.iter().all(|&side| side <= MAX_SIDE) && pass.colors.len() <= MAX_SLOTS;
                require(is_sized && (1..=MAX_LAYERS).contains(&pass.layers), "no device has a pass of this size")?;
                pass.attachments().try_for_each(|view| self.view(view))
            }
            Step::EndPass => require(std::mem::take(&mut self.is_in_pass), "no pass has begun"),
            Step::Draw(draw) => self.draw(draw),
            Step::Dispatch(dispatch) => self.call(&dispatch.call),
            Step::Clear(clear) => {
                require(
                    clear.rect.into_iter().flatten().all(|side| side <= MAX_SIDE),
                    "no device has an area of this size",
                )?;
                self.view(&clear.view)
            }
            Step::Discard(view) => self.view(view),
            Step::Write { buffer, contents } => {
                self.contents(contents, self.description.buffers[*buffer].size)?;
                self.spend(contents.ranges.iter().map(|[start, end]| end - start).sum())
            }
            Step::Fill { to, size, .. } => self.bytes(*to, *size).and_then(|()| self.spend(*size)),
            Step::CopyBuffer { from, to, size } => self.bytes(*from, *size).and(self.bytes(*to, *size)),
            Step::Upload(copy) | Step::Download(copy) => {
                require(
                    copy.row_length <= MAX_SIDE * 16 && copy.image_height <= MAX_SIDE,
                    "no device has rows of this length",
                )?;
                self.part(&copy.image, copy.extent).and(self.bytes(copy.buffer, 0))
            }
            // The extent counts the source's texels, and slices may stand for layers.
            Step::CopyImage(copy) | Step::Resolve(copy) => {
                require(copy.extent.iter().all(|&side| side <= MAX_SIDE), "no device has an area of this size")?;
                self.part(&copy.from, [copy.extent[0], copy.extent[1], 1]).and(self.part(&copy.to, [1; 3]))
            }
            Step::ResolveDepth { copy, .. } => self.part(&copy.from, copy.extent).and(self.part(&copy.to, copy.extent)),
            Step::Blit { from, from_end, to, to_end, .. } => {
                [(from, from_end), (to, to_end)].into_iter().try_for_each(|(part, &end)| {
                    self.part(part, [0; 3]).and(self.part(&Part { offset: [0; 3], ..*part }, end))
                })
            }
            Step::Picture(picture) => {
                require(!picture.name.is_empty() && !picture.size.contains(&0), "a picture has a name and pixels")?;
                self.part(&picture.from, [picture.size[0], picture.size[1], 1])
            }
        }
    }

    fn draw(&self, draw: &format::Draw) -> Result {
        require(self.is_in_pass, "a draw stands outside any pass")?;
        let state = &self.description.states[draw.state];
        require(
            state.viewports.len() <= MAX_SLOTS && state.blends.len() <= MAX_SLOTS,
            "no device has so many viewports or targets",
        )?;
        let mut strides = draw.attributes.iter().map(|attribute| attribute.stride);
        require(strides.all(|stride| stride <= MAX_STRIDE), "no device has a stride of this size")?;
        let mut places: Vec<_> = draw.attributes.iter().map(|attribute| attribute.from).collect();
        places.extend(draw.indices.map(|indices| indices.from));
        if let Counts::Indirect { commands, count, .. } = draw.counts {
            places.extend([commands].into_iter().chain(count));
        }
        require(
            places.iter().all(|place| place.offset <= MAX_RESOURCE_BYTES),
            "this starts past the end of any buffer",
        )?;
        self.call(&draw.call)
    }

    fn call(&self, call: &format::Call) -> Result {
        require(call.bindings.iter().all(|binding| binding.set < MAX_SETS), "no device has so many descriptor sets")?;
        let is_pushed = |pointer: &format::Pointer| pointer.at.saturating_add(8) <= 4 * call.push.len() as u64;
        require(call.push_addresses.iter().all(is_pushed), "an address lies outside the push constants")?;
        call.descriptors().try_for_each(|descriptor| match descriptor {
            Descriptor::Image { view, .. } => self.view(view),
            Descriptor::Buffer { from, range } | Descriptor::TexelBuffer { from, range, .. } => require(
                from.offset <= MAX_RESOURCE_BYTES && *range <= MAX_RESOURCE_BYTES,
                "this reaches past the end of any buffer",
            ),
            Descriptor::Unset | Descriptor::Null | Descriptor::Sampler(_) => Ok(()),
        })
    }
}
