//! Makes images as steps first use them, and keeps each upright for whoever uses it.
//!
//! A GL program has row 0 at the bottom and a Vulkan one at the top. An image that both use
//! exists twice, and the stale one is refreshed by a flipped copy.

use std::sync::Arc;

use ash::vk;
use vk_sync::AccessType;

use super::needs::image_bytes;
use super::{BufferIndex, Command, ImageIndex, ImagePlan, Level, Object, Planner, Result};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Aspect, Image, ImageRef, MAX_RESOURCE_BYTES, Plane, RowOrigin, Shape, Strictness};
use crate::texel::{Encoding, Format};

/// An index into the planner's images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LogicalId(pub(super) usize);

/// Values to clear aspects to.
#[derive(Clone, Copy, Default)]
pub(super) struct Fill {
    pub(super) color: Option<[f64; 4]>,
    pub(super) depth: Option<f32>,
    pub(super) stencil: Option<u32>,
}

/// One image as the scene sees it.
pub(super) struct Logical {
    pub(super) image: Spanned<Image>,
    /// Where it is resolved, if it is a multisampled output.
    pub(super) resolved: Option<LogicalId>,
    /// Where it is copied for a draw that both samples it and tests against it.
    snapshot: Option<LogicalId>,
    /// What it holds, over its own data, while no copy is fresh.
    fill: Fill,
    /// Its top-down and bottom-up copies, and whether each is fresh.
    copies: [Option<(ImageIndex, bool)>; 2],
}

impl Logical {
    pub(super) fn declared(image: &Spanned<Image>) -> Self {
        Self { image: image.clone(), resolved: None, snapshot: None, fill: Fill::default(), copies: [None; 2] }
    }

    fn fresh(&self, bottom_up: bool) -> Option<ImageIndex> {
        self.copies[usize::from(bottom_up)].and_then(|(index, fresh)| fresh.then_some(index))
    }

    /// Whether `index` is its bottom-up copy.
    pub(super) fn is_bottom_up(&self, index: ImageIndex) -> bool {
        self.copies[1].is_some_and(|(copy, _)| copy == index)
    }
}

/// How an op uses an image.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Read(vk::ImageUsageFlags),
    Write(vk::ImageUsageFlags),
}

impl Planner<'_> {
    pub(super) fn add_image(&mut self, span: &Span, image: Image) -> LogicalId {
        self.images.push(Logical::declared(&span.with(image)));
        LogicalId(self.images.len() - 1)
    }

    pub(super) fn find_image(&self, span: &Span, image: &ImageRef) -> Result<LogicalId> {
        match image {
            ImageRef::Declared(id) => Ok(LogicalId(id.0)),
            ImageRef::Output { framebuffer, name } => Ok(self.find_output(span, *framebuffer, name.as_ref())?.image),
        }
    }

    /// The single-sampled image and the aspect that a plane stands for.
    pub(super) fn plane(&self, span: &Span, plane: &Plane) -> Result<(LogicalId, Aspect)> {
        let id = self.find_image(span, &plane.image)?;
        let id = self.images[id.0].resolved.unwrap_or(id);
        let Image { name, format, mips, samples, .. } = &*self.images[id.0].image;
        let aspect = plane.aspect.unwrap_or(format.aspects()[0]);
        let fault = match () {
            () if *samples > 1 => "is multisampled, so it must be resolved before it is copied or checked".into(),
            () if plane.mip >= *mips => format!("has no mip level {}", plane.mip),
            () if format.plane(aspect).is_none() => format!("is {format}, which has no {aspect:?} aspect"),
            () => return Ok((id, aspect)),
        };
        Err(span.error(format!("`{name}` {fault}")).into())
    }

    /// The copy of an image that has its rows in the given order, or in either, up to date.
    pub(super) fn instance(
        &mut self,
        span: &Span,
        id: LogicalId,
        bottom_up: Option<bool>,
        using: Use,
    ) -> Result<ImageIndex> {
        let logical = &self.images[id.0];
        let can_flip =
            self.scene.rules.rows == RowOrigin::Picture && matches!(logical.image.shape, Shape::D2 | Shape::D3);
        let bottom_up = can_flip && bottom_up.unwrap_or(logical.fresh(true).is_some());
        let index = match (logical.fresh(bottom_up), logical.fresh(!bottom_up)) {
            (Some(index), _) => index,
            (None, flipped) => {
                let index = self.make(id, bottom_up)?;
                match flipped {
                    Some(from) => self.copy_image(span, from, index, true)?,
                    None => self.initialize(span, id, index, bottom_up)?,
                }
                index
            }
        };
        let (Use::Read(usage) | Use::Write(usage)) = using;
        if let (Use::Write(_), Some((_, fresh))) = (using, &mut self.images[id.0].copies[usize::from(!bottom_up)]) {
            *fresh = false;
        }
        self.add_usage(span, index, usage)?;
        Ok(index)
    }

    /// Gives `to` the contents of `from`, which has its size and format.
    pub(super) fn start_from(&mut self, span: &Span, from: LogicalId, to: LogicalId, bottom_up: bool) -> Result<()> {
        let from = self.instance(span, from, Some(bottom_up), Use::Read(vk::ImageUsageFlags::TRANSFER_SRC))?;
        let to = self.make(to, bottom_up)?;
        self.copy_image(span, from, to, false)
    }

    /// A copy of an image as it is now, to sample while the image itself is attached.
    pub(super) fn snapshot(&mut self, span: &Span, id: LogicalId, bottom_up: bool) -> Result<ImageIndex> {
        let Logical { image, snapshot, .. } = &self.images[id.0];
        let (image, known) = (image.value.clone(), *snapshot);
        let copy = known.unwrap_or_else(|| self.add_image(span, image));
        self.images[id.0].snapshot = Some(copy);
        self.start_from(span, id, copy, bottom_up)?;
        self.instance(span, copy, Some(bottom_up), Use::Read(vk::ImageUsageFlags::SAMPLED))
    }

    /// Clears one level. Where that leaves nothing of the image, it waits for the next use.
    pub(super) fn fill(&mut self, span: &Span, id: LogicalId, mip: u32, fill: Fill) -> Result<()> {
        let logical = &mut self.images[id.0];
        let format = logical.image.format;
        let has = |aspect| format.aspects().contains(&aspect);
        let fill = Fill {
            color: fill.color.filter(|_| has(Aspect::Color)),
            depth: fill.depth.filter(|_| has(Aspect::Depth)),
            stencil: fill.stencil.filter(|_| has(Aspect::Stencil)),
        };
        if let Some(misfit) =
            fill.color.filter(|_| self.scene.rules.strictness == Strictness::Strict).and_then(|it| format.misfit(it))
        {
            let message = format!("`{}` is {format}, which cannot hold the {misfit} of `clear`", logical.image.name);
            return Err(span.error(message).into());
        }
        let filled =
            [fill.color.is_some(), fill.depth.is_some(), fill.stencil.is_some()].iter().filter(|&&is| is).count();
        let untouched = logical.fresh(false).or(logical.fresh(true)).is_none();
        if filled > 0 && logical.image.mips == 1 && (untouched || filled == format.aspects().len()) {
            let old = logical.fill;
            logical.fill =
                Fill { color: fill.color, depth: fill.depth.or(old.depth), stencil: fill.stencil.or(old.stencil) };
            logical.copies.iter_mut().flatten().for_each(|(_, fresh)| *fresh = false);
        } else if filled > 0 {
            let image = self.instance(span, id, None, Use::Write(vk::ImageUsageFlags::TRANSFER_DST))?;
            self.push_clear(span, image, Some(mip), fill);
        }
        Ok(())
    }

    pub(super) fn upload(&mut self, span: &Span, from: BufferIndex, to: Level) {
        let accesses = vec![
            (Object::Buffer(from), AccessType::TransferRead),
            (Object::Image(to.image), AccessType::TransferWrite),
        ];
        self.push(span, accesses, Command::Upload { from, to });
    }

    /// The copy for one order of rows, marked fresh; the caller fills it.
    fn make(&mut self, id: LogicalId, bottom_up: bool) -> Result<ImageIndex> {
        let logical = &self.images[id.0];
        let index = match logical.copies[usize::from(bottom_up)] {
            Some((index, _)) => index,
            None => {
                self.check_image(&logical.image)?;
                let image = Image { levels: Vec::new(), ..logical.image.value.clone() };
                self.plan.images.push(ImagePlan {
                    image,
                    usage: vk::ImageUsageFlags::empty(),
                    general: false,
                    unlisted: false,
                });
                ImageIndex(self.plan.images.len() - 1)
            }
        };
        self.images[id.0].copies[usize::from(bottom_up)] = Some((index, true));
        self.add_usage(&self.images[id.0].image.span.clone(), index, vk::ImageUsageFlags::TRANSFER_DST)?;
        Ok(index)
    }

    fn check_image(&self, Spanned { value: image, span }: &Spanned<Image>) -> Result<()> {
        let (limits, [width, height, depth]) = (&self.caps.limits, image.extent);
        let longest = width.max(height).max(depth);
        let fault = match () {
            () if image.extent.contains(&0) || image.layers == 0 => Some("has no texels".into()),
            () if image_bytes(image) > MAX_RESOURCE_BYTES => {
                Some(format!("is larger than the limit of {} MiB", MAX_RESOURCE_BYTES >> 20))
            }
            () if image.mips == 0 || image.mips > longest.ilog2() + 1 => {
                Some(format!("cannot have {} mip levels", image.mips))
            }
            () if !image.samples.is_power_of_two() || image.samples > 64 => {
                Some(format!("cannot have {} samples", image.samples))
            }
            () if image.samples > 1 && (image.shape != Shape::D2 || image.mips > 1) => {
                Some("is multisampled, so it must be 2D, with one mip level".into())
            }
            () if image.shape == Shape::Cube && (width != height || !image.layers.is_multiple_of(6)) => {
                Some("is a cube, so it needs six square faces".into())
            }
            () => None,
        };
        if let Some(fault) = fault {
            return Err(span.error(format!("`{}` {fault}", image.name)).into());
        }
        let most = match image.shape {
            Shape::D1 => limits.max_image_dimension1_d,
            Shape::D2 => limits.max_image_dimension2_d,
            Shape::D3 => limits.max_image_dimension3_d,
            Shape::Cube => limits.max_image_dimension_cube,
        };
        self.within(span, "texels along an image", longest, most)?;
        self.within(span, "image layers", image.layers, limits.max_image_array_layers)
    }

    /// Writes every texel, so that nothing of an earlier case shows through.
    fn initialize(&mut self, span: &Span, id: LogicalId, index: ImageIndex, bottom_up: bool) -> Result<()> {
        let Logical { image, fill, .. } = &self.images[id.0];
        let (image, fill, aspects) = (image.clone(), *fill, image.format.aspects());
        let levels = if fill.color.is_some() || fill.depth.is_some() { &[][..] } else { &image.levels[..] };
        if levels.len() < image.mips as usize || aspects.len() > 1 {
            let zero = Fill {
                color: aspects.contains(&Aspect::Color).then(|| fill.color.unwrap_or_default()),
                depth: aspects.contains(&Aspect::Depth).then(|| fill.depth.unwrap_or_default()),
                stencil: aspects.contains(&Aspect::Stencil).then(|| fill.stencil.unwrap_or_default()),
            };
            self.push_clear(span, index, None, zero);
        }
        for (mip, texels) in (0..image.mips).zip(levels) {
            let level = Level { image: index, mip, aspect: aspects[0] };
            let size = self.plan.size_of(super::Source::Level(level));
            if image.samples > 1 {
                return Err(image
                    .span
                    .error(format!("`{}` is multisampled, so it cannot start with data", image.name))
                    .into());
            }
            let texels = match bottom_up {
                true => Arc::new(flip_rows(
                    texels,
                    size as usize / image.level_texels(mip) as usize,
                    image.level_extent(mip),
                )),
                false => Arc::clone(texels),
            };
            let staged = self.scratch(&image.name, size, texels, vk::BufferUsageFlags::TRANSFER_SRC);
            self.upload(span, staged, level);
        }
        Ok(())
    }

    fn push_clear(&mut self, span: &Span, image: ImageIndex, mip: Option<u32>, Fill { color, depth, stencil }: Fill) {
        let command = match color {
            Some(color) => {
                Command::ClearColor { image, mip, value: clear_bits(self.plan.images[image.0].image.format, color) }
            }
            None => Command::ClearDepthStencil { image, depth, stencil },
        };
        self.push(span, vec![(Object::Image(image), AccessType::TransferWrite)], command);
    }

    fn copy_image(&mut self, span: &Span, from: ImageIndex, to: ImageIndex, flip: bool) -> Result<()> {
        self.add_usage(span, from, vk::ImageUsageFlags::TRANSFER_SRC)?;
        let accesses =
            vec![(Object::Image(from), AccessType::TransferRead), (Object::Image(to), AccessType::TransferWrite)];
        self.push(span, accesses, Command::CopyImage { from, to, flip });
        Ok(())
    }
}

pub(crate) fn clear_bits(format: Format, color: [f64; 4]) -> [u32; 4] {
    color.map(|value| match format.encoding() {
        Encoding::Uint => value as u32,
        Encoding::Sint => value as i32 as u32,
        _ => (value as f32).to_bits(),
    })
}

/// Reverses the rows of each layer or slice.
pub(crate) fn flip_rows(texels: &[u8], texel_size: usize, [width, height, _]: [u32; 3]) -> Vec<u8> {
    let row = width as usize * texel_size;
    let mut flipped = Vec::with_capacity(texels.len());
    texels
        .chunks(row * height as usize)
        .flat_map(|layer| layer.rchunks(row))
        .for_each(|row| flipped.extend_from_slice(row));
    flipped
}
