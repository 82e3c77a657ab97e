//! Makes images as ops first use them, and keeps each upright for whoever uses it.
//!
//! A GL program has row 0 at the bottom and a Vulkan one at the top. An image that both use
//! exists twice, and the stale one is refreshed by a flipped copy.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::{self, ImageUsageFlags as Usage};
use vk_sync::AccessType;

use super::draft::Draft;
use super::{BufferPlan, Command, ImageIndex, ImagePlan, Level, Object, Result, Subresource};
use crate::emitter::source::{ErrorKind, Span, Spanned};
use crate::resolve::{Fill, Resolved, level_bytes};
use crate::scene::{Aspect, Image, ImageId, RowOrder, RowOrigin, Shape, Surface};
use crate::texel::{Encoding, Format, flip_rows};

/// What has become of one of the scene's images.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct State {
    /// What it holds, over its own data, while no copy is fresh.
    fill: Fill,
    /// Its top-down and bottom-up copies, and whether each is fresh.
    copies: [Option<(ImageIndex, bool)>; 2],
}

impl State {
    fn fresh(&self, order: RowOrder) -> Option<ImageIndex> {
        self.copies[order as usize].and_then(|(index, is_fresh)| is_fresh.then_some(index))
    }

    fn mark_stale(&mut self, order: RowOrder) {
        self.copies[order as usize].iter_mut().for_each(|(_, is_fresh)| *is_fresh = false);
    }
}

/// How an op uses an image.
#[derive(Clone, Copy)]
pub(super) enum Touch {
    Read(Usage),
    Write(Usage),
}

pub(super) struct Images {
    pub plans: Vec<ImagePlan>,
    origin: RowOrigin,
    /// The resolved scene's images, then those that the plan needs itself.
    images: Vec<Spanned<Image>>,
    pub states: Vec<State>,
    /// Images of the plan's own, by all that sets them apart.
    own: HashMap<OwnImage, ImageId>,
    /// The upside-down twin of each compressed image that has needed one.
    turned: HashMap<ImageId, ImageId>,
}

type OwnImage = (String, Format, Shape, [u32; 3], [u32; 3]);

impl Images {
    pub fn new(resolved: &Resolved) -> Self {
        Self {
            plans: Vec::new(),
            origin: resolved.scene.rules.rows,
            images: resolved.images.clone(),
            states: vec![State::default(); resolved.images.len()],
            own: HashMap::new(),
            turned: HashMap::new(),
        }
    }

    pub fn image(&self, id: ImageId) -> &Spanned<Image> {
        &self.images[id.0]
    }

    /// An image that the scene does not know of, which starts as `fill`. Equal ones are made once.
    pub fn own(&mut self, span: &Span, image: Image, fill: Fill) -> ImageId {
        let key =
            (image.name.clone(), image.format, image.shape, image.extent, [image.layers, image.mips, image.samples]);
        *self.own.entry(key).or_insert_with(|| {
            self.images.push(span.with(image));
            self.states.push(State { fill, ..State::default() });
            ImageId(self.images.len() - 1)
        })
    }

    /// Whether an image has a copy for each order of rows. Any other is held as if top-down.
    fn can_flip(&self, id: ImageId) -> bool {
        self.origin == RowOrigin::Picture && matches!(self.image(id).shape, Shape::D2 | Shape::D3)
    }

    /// An order of rows that both images can have, and that `from` has if it can.
    pub fn shared_order(&self, from: ImageId, to: ImageId) -> RowOrder {
        let is_bottom_up = self.can_flip(to) && self.states[from.0].fresh(RowOrder::BottomUp).is_some();
        if is_bottom_up { RowOrder::BottomUp } else { RowOrder::TopDown }
    }

    /// The copy of an image that has its rows in the given order, or in either, up to date.
    pub fn get(
        &mut self,
        draft: &mut Draft,
        span: &Span,
        id: ImageId,
        order: Option<RowOrder>,
        touch: Touch,
    ) -> Result<ImageIndex> {
        let order = order.filter(|_| self.can_flip(id)).unwrap_or_else(|| self.shared_order(id, id));
        if order == RowOrder::BottomUp && self.image(id).format.is_compressed() {
            return self.turned_blocks(draft, span, id, touch);
        }
        let state = self.states[id.0];
        let index = match state.fresh(order) {
            Some(index) => index,
            None => {
                let index = self.make(draft, id, order)?;
                match state.fresh(order.flipped()) {
                    Some(from) => self.copy_all(draft, span, from, index, true)?,
                    None => self.initialize(draft, span, id, index)?,
                }
                index
            }
        };
        let (Touch::Read(usage) | Touch::Write(usage)) = touch;
        if let Touch::Write(_) = touch {
            self.states[id.0].mark_stale(order.flipped());
        }
        draft.needs.add_usage(span, &mut self.plans[index.0], usage)?;
        Ok(index)
    }

    /// A compressed image for a GL program. No copy can flip blocks, and nothing writes them, so it is one of its own.
    fn turned_blocks(&mut self, draft: &mut Draft, span: &Span, id: ImageId, touch: Touch) -> Result<ImageIndex> {
        let image = &self.images[id.0];
        if let Touch::Write(_) = touch {
            return Err(span.error(format!("`{}` is {}, which can only be sampled", image.name, image.format)).into());
        }
        if !self.turned.contains_key(&id) {
            draft.needs.require_format(span, image.format)?;
            let turned = image.upside_down().ok_or_else(|| {
                let message =
                    format!("a GL program needs `{}` turned over, which {} cannot be", image.name, image.format);
                span.error(message).of_kind(ErrorKind::Unsupported)
            })?;
            self.images.push(image.span.with(turned));
            self.states.push(State::default());
            self.turned.insert(id, ImageId(self.images.len() - 1));
        }
        self.get(draft, span, self.turned[&id], Some(RowOrder::TopDown), touch)
    }

    /// Gives `to` the contents of `from`, which has its size and format.
    pub fn copy(&mut self, draft: &mut Draft, span: &Span, from: ImageId, to: ImageId) -> Result<()> {
        let order = self.shared_order(from, to);
        let source = self.get(draft, span, from, Some(order), Touch::Read(Usage::TRANSFER_SRC))?;
        let target = self.make(draft, to, order)?;
        self.states[to.0].mark_stale(order.flipped());
        self.copy_all(draft, span, source, target, false)
    }

    /// A copy of an image as it is now, to read while the image itself is attached.
    pub fn snapshot(&mut self, draft: &mut Draft, span: &Span, id: ImageId) -> Result<ImageId> {
        let image = &self.image(id).value;
        let copy = self.own(span, Image { name: format!("copy of {}", image.name), ..image.clone() }, Fill::default());
        self.copy(draft, span, id, copy)?;
        Ok(copy)
    }

    /// Puts off a fill until the image's next use, if it leaves nothing else there. Says whether it has.
    pub fn defer(&mut self, surface: Surface, fill: Fill) -> bool {
        let image = &self.images[surface.image.0];
        let state = &mut self.states[surface.image.0];
        let filled =
            usize::from(fill.color.is_some()) + usize::from(fill.depth.is_some()) + usize::from(fill.stencil.is_some());
        let is_untouched = state.fresh(RowOrder::TopDown).or(state.fresh(RowOrder::BottomUp)).is_none();
        let covers = image.mips == 1 && surface.layers == image.level_layers(0);
        let can_wait = covers && (is_untouched || filled == image.format.aspects().len());
        if can_wait {
            state.fill = fill.over(state.fill);
            state.mark_stale(RowOrder::TopDown);
            state.mark_stale(RowOrder::BottomUp);
        }
        can_wait
    }

    /// Clears a part of one of the plan's images, or all of it.
    pub fn clear(&self, draft: &mut Draft, span: &Span, image: ImageIndex, part: Option<Subresource>, fill: Fill) {
        let command = match fill.color {
            Some(color) => {
                Command::ClearColor { image, part, value: clear_bits(self.plans[image.0].image.format, color) }
            }
            None => Command::ClearDepthStencil { image, part, depth: fill.depth, stencil: fill.stencil },
        };
        draft.push(span, vec![(Object::Image(image), AccessType::TransferWrite)], command);
    }

    /// The copy for one order of rows, marked fresh; the caller fills it.
    fn make(&mut self, draft: &mut Draft, id: ImageId, order: RowOrder) -> Result<ImageIndex> {
        let Spanned { value: image, span } = &self.images[id.0];
        let copy = &mut self.states[id.0].copies[order as usize];
        let index = match *copy {
            Some((index, _)) => index,
            None => {
                draft.needs.require_extent(span, image)?;
                let image = Image { levels: Vec::new(), ..image.clone() };
                self.plans.push(ImagePlan {
                    image,
                    order,
                    usage: Usage::empty(),
                    general: false,
                    mutable: false,
                    unlisted: false,
                });
                ImageIndex(self.plans.len() - 1)
            }
        };
        *copy = Some((index, true));
        draft.needs.add_usage(span, &mut self.plans[index.0], Usage::TRANSFER_DST)?;
        Ok(index)
    }

    /// Writes every texel, so that nothing of an earlier case shows through.
    fn initialize(&self, draft: &mut Draft, span: &Span, id: ImageId, index: ImageIndex) -> Result<()> {
        let image = self.image(id);
        let fill = self.states[id.0].fill;
        let aspects = image.format.aspects();
        let has = |aspect| aspects.contains(&aspect);
        let is_filled = if has(Aspect::Color) { fill.color.is_some() } else { fill.depth.is_some() };
        let levels = if is_filled { &[][..] } else { &image.levels[..] };
        if levels.len() < image.mips as usize || aspects.len() > 1 {
            let start = Fill {
                color: has(Aspect::Color).then(|| fill.color.unwrap_or_default()),
                depth: has(Aspect::Depth).then(|| fill.depth.unwrap_or_default()),
                stencil: has(Aspect::Stencil).then(|| fill.stencil.unwrap_or_default()),
            };
            self.clear(draft, span, index, None, start);
        }
        for (mip, texels) in (0..image.mips).zip(levels) {
            if image.samples > 1 {
                let message = format!("`{}` is multisampled, so it cannot start with data", image.name);
                return Err(image.span.error(message).into());
            }
            let size = level_bytes(image, mip, aspects[0]);
            let texels = match self.plans[index.0].order {
                RowOrder::TopDown => Arc::clone(texels),
                RowOrder::BottomUp => {
                    let texel_size = size / image.level_texels(mip);
                    Arc::new(flip_rows(texels, texel_size as usize, image.level_extent(mip)))
                }
            };
            let staged =
                draft.buffers.add(BufferPlan::new(&image.name, size, texels, vk::BufferUsageFlags::TRANSFER_SRC));
            draft.upload(span, staged, Level { image: index, mip, aspect: aspects[0] });
        }
        Ok(())
    }

    fn copy_all(&mut self, draft: &mut Draft, span: &Span, from: ImageIndex, to: ImageIndex, flip: bool) -> Result<()> {
        draft.needs.add_usage(span, &mut self.plans[from.0], Usage::TRANSFER_SRC)?;
        draft.transfer(span, Object::Image(from), Object::Image(to), Command::CopyImage { from, to, flip });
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
