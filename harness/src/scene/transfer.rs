//! Copies of regions, as Vulkan's commands give them. Rows count as they are stored.

use ash::vk;

use super::{BufferId, ImageId};

/// One region of one copy between buffers `B` and images `I`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Transfer<B = BufferId, I = ImageId> {
    Buffers {
        from: B,
        to: B,
        region: vk::BufferCopy,
    },
    Upload {
        from: B,
        to: I,
        region: vk::BufferImageCopy,
    },
    Download {
        from: I,
        to: B,
        region: vk::BufferImageCopy,
    },
    Images {
        from: I,
        to: I,
        region: vk::ImageCopy,
    },
    /// From several samples to one.
    Resolve {
        from: I,
        to: I,
        region: vk::ImageCopy,
    },
    /// The same for all of a depth and stencil image, with a mode for each aspect.
    /// One whose mode is `NONE` is left undefined.
    ResolveDepth {
        from: I,
        to: I,
        modes: [vk::ResolveModeFlags; 2],
    },
    Blit {
        from: I,
        to: I,
        region: vk::ImageBlit,
        filter: vk::Filter,
    },
}

/// What a [`Transfer`] reads or writes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum End<B = BufferId, I = ImageId> {
    Buffer(B),
    Image(I),
}

impl<B: Copy, I: Copy> Transfer<B, I> {
    /// Its source and its destination.
    pub(crate) fn ends(&self) -> [End<B, I>; 2] {
        match *self {
            Self::Buffers { from, to, .. } => [End::Buffer(from), End::Buffer(to)],
            Self::Upload { from, to, .. } => [End::Buffer(from), End::Image(to)],
            Self::Download { from, to, .. } => [End::Image(from), End::Buffer(to)],
            Self::Images { from, to, .. }
            | Self::Resolve { from, to, .. }
            | Self::ResolveDepth { from, to, .. }
            | Self::Blit { from, to, .. } => [End::Image(from), End::Image(to)],
        }
    }
}
