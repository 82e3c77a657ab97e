//! The buffers and images that a plan makes.

use std::sync::Arc;

use ash::vk;

use crate::emitter::reflection::Scalar;
use crate::resolve::{MovingCell, advanced};
use crate::scene::{Image, RowOrder};
use crate::texel::Number;

/// An index into [`Plan::buffers`](super::Plan::buffers).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferIndex(pub usize);

/// An index into [`Plan::images`](super::Plan::images).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageIndex(pub usize);

/// A buffer to make.
#[derive(Clone, Debug)]
pub struct BufferPlan {
    /// Its name in validation messages.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// Bytes after its end that no other buffer may have.
    pub slack: u64,
    /// Its first bytes; the rest start as zero.
    pub data: Arc<Vec<u8>>,
    /// What it is used for.
    pub usage: vk::BufferUsageFlags,
    /// The device addresses that it starts with, over its data.
    pub addresses: Vec<AddressPatch>,
}

/// Eight bytes that are known only once the buffers exist.
#[derive(Clone, Copy, Debug)]
pub struct AddressPatch {
    pub offset: u64,
    /// The buffer and the offset in it; `None` is null.
    pub to: Option<(BufferIndex, u64)>,
}

/// A number that changes from frame to frame.
#[derive(Clone, Debug)]
pub struct Advance {
    pub offset: u64,
    pub scalar: Scalar,
    pub change: Change,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// Each frame adds this.
    Step(Number),
    /// It changes by as much as this does.
    Cell(MovingCell),
}

impl Advance {
    /// Takes the number from the first frame to `frame`.
    pub fn apply(&self, bytes: &mut Vec<u8>, frame: u32) {
        if let Some(first) = Number::read(self.scalar, bytes, self.offset as usize) {
            let now = match &self.change {
                Change::Step(step) => advanced(first, *step, frame),
                Change::Cell(cell) => Number::Float(first.to_f64() - cell.at(0) + cell.at(frame)),
            };
            now.write(self.scalar, bytes, self.offset as usize);
        }
    }
}

impl BufferPlan {
    pub fn new(name: &str, size: u64, data: Arc<Vec<u8>>, usage: vk::BufferUsageFlags) -> Self {
        Self { name: name.into(), size, slack: 0, data, usage, addresses: Vec::new() }
    }

    /// Its data, unless an op so far may have written to it.
    pub fn fixed_data(&self) -> Option<&[u8]> {
        use vk::BufferUsageFlags as Usage;
        let is_written =
            self.usage.intersects(Usage::TRANSFER_DST | Usage::STORAGE_BUFFER | Usage::STORAGE_TEXEL_BUFFER);
        (!is_written).then_some(&self.data)
    }
}

/// An image to make. Ops fill it.
#[derive(Clone, Debug)]
pub struct ImagePlan {
    /// Its name, format and size.
    pub image: Image,
    /// Which way up it holds its picture.
    pub order: RowOrder,
    /// What it is used for.
    pub usage: vk::ImageUsageFlags,
    /// Keep it in the general layout, as one op uses it in two ways.
    pub general: bool,
    /// A view takes it for another format.
    pub mutable: bool,
    /// The device does not list it: see [`Plan::unlisted`](super::Plan::unlisted).
    pub unlisted: bool,
}
