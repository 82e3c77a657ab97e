//! Buffers, images and samplers, with what they hold when the frame starts.

use std::ops::Range;

use ash::vk;

use super::{Blob, Vk};

records! {
    /// A buffer, as far as the frame uses it.
    pub struct Buffer {
        pub size: u64,
        ;
        /// The program's debug name for it.
        pub name: String,
        /// What the frame reads of it before writing. The rest starts as zero.
        pub contents: Option<Contents>,
    }

    /// Bytes for some ranges of a buffer.
    pub struct Contents {
        /// The start and end of each range, in rising order.
        pub ranges: Vec<[u64; 2]>,
        /// Their bytes, one range after another.
        pub data: Blob,
        ;
        /// The device addresses among them, which are zero in `data`.
        pub addresses: Vec<Pointer>,
    }

    /// Eight bytes that hold a device address.
    #[derive(Copy)]
    pub struct Pointer {
        /// Their offset.
        pub at: u64,
        pub to: Place,
        ;
    }

    /// A byte of a buffer.
    #[derive(Copy)]
    pub struct Place {
        pub buffer: usize,
        ;
        pub offset: u64,
    }

    pub struct Image {
        pub ty: Vk<vk::ImageType>,
        pub format: Vk<vk::Format>,
        pub extent: [u32; 3],
        pub levels: u32,
        pub layers: u32,
        pub samples: u32,
        ;
        /// The program's debug name for it.
        pub name: String,
        /// Whether it can be seen as a cube.
        pub cube: bool,
        /// What the frame reads of it before writing. Whatever else the frame reads first, nothing ever wrote.
        pub contents: Vec<Texels>,
    }

    /// One aspect of one layer of one level, tightly packed. A 3D image has one layer.
    pub struct Texels {
        pub aspect: Vk<vk::ImageAspectFlags>,
        pub data: Blob,
        ;
        pub level: u32,
        pub layer: u32,
    }

    /// Some levels and layers of an image. The layers of a 2D view of a 3D image are its slices.
    pub struct View {
        pub image: usize,
        pub ty: Vk<vk::ImageViewType>,
        pub aspects: Vk<vk::ImageAspectFlags>,
        /// The first level, and the end.
        pub levels: [u32; 2],
        /// The first layer, and the end.
        pub layers: [u32; 2],
        ;
        /// Where it is not the image's.
        pub format: Option<Vk<vk::Format>>,
        pub swizzle: [Vk<vk::ComponentSwizzle>; 4],
    }

    /// Some layers of one level of an image, and a corner in them.
    #[derive(Copy)]
    pub struct Part {
        pub image: usize,
        pub aspects: Vk<vk::ImageAspectFlags>,
        /// The first layer, and the end.
        pub layers: [u32; 2],
        ;
        pub level: u32,
        pub offset: [u32; 3],
    }

    pub struct Sampler {
        pub mag_filter: Vk<vk::Filter>,
        pub min_filter: Vk<vk::Filter>,
        pub mipmap_mode: Vk<vk::SamplerMipmapMode>,
        pub address: [Vk<vk::SamplerAddressMode>; 3],
        pub lod: [f32; 2],
        ;
        pub lod_bias: f32,
        pub border: Vk<vk::BorderColor>,
        pub custom_border: Option<[f32; 4]>,
        pub anisotropy: Option<f32>,
        pub compare: Option<Vk<vk::CompareOp>>,
        pub unnormalized: bool,
        pub non_seamless: bool,
        pub reduction: Vk<vk::SamplerReductionMode>,
    }
}

/// The numbers from a start up to an end.
pub fn span<T: Copy>([start, end]: [T; 2]) -> Range<T> {
    start..end
}

impl Image {
    pub fn is_volume(&self) -> bool {
        self.ty.0 == vk::ImageType::TYPE_3D
    }

    /// Width, height and depth of a level.
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| size.checked_shr(level).unwrap_or(0).max(1))
    }
}

impl View {
    /// Whether it is more than some slices of a 3D image.
    pub fn has_all_slices(&self, image: &Image) -> bool {
        !image.is_volume() || self.ty.0 == vk::ImageViewType::TYPE_3D
    }

    /// Its first level.
    pub fn part(&self) -> Part {
        Part { image: self.image, aspects: self.aspects, layers: self.layers, level: self.levels[0], offset: [0; 3] }
    }
}
