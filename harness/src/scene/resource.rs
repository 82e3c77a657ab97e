//! Buffers, images and sampler state.

use std::sync::Arc;

use ash::vk;

use super::{BufferId, FramebufferId, ImageId};
use crate::emitter::source::Spanned;
use crate::texel::{Aspect, Format};

/// A buffer. Its usage follows from the steps that use it.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its name in messages.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// Its first bytes; the rest start as zero.
    pub data: Arc<Vec<u8>>,
}

impl Buffer {
    /// A buffer exactly as large as `data`.
    pub fn new(name: impl Into<String>, data: Vec<u8>) -> Self {
        Self { name: name.into(), size: data.len() as u64, data: Arc::new(data) }
    }
}

/// A place in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The buffer.
    pub buffer: BufferId,
    /// Bytes from its start.
    pub offset: u64,
}

/// Eight bytes of a buffer that start as a device address.
#[derive(Clone, Copy, Debug)]
pub struct StoredAddress {
    /// Where they are.
    pub at: Address,
    /// What they point to; `None` is null.
    pub to: Option<Address>,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Shape {
    D1,
    D2,
    D3,
    /// Six layers to a cube, in the order +x, -x, +y, -y, +z, -z. Never flipped.
    Cube,
}

/// An image. Its usage follows from the steps that use it, and the type of a view from the shader.
#[derive(Clone, Debug)]
pub struct Image {
    /// Its name in messages.
    pub name: String,
    /// Its format.
    pub format: Format,
    /// Its shape.
    pub shape: Shape,
    /// Width, height and depth.
    pub extent: [u32; 3],
    /// Array layers.
    pub layers: u32,
    /// Mip levels.
    pub mips: u32,
    /// Samples to a texel.
    pub samples: u32,
    /// The texels of its first levels, each tightly packed, layer after layer; for a
    /// depth format, those of its depth plane. Levels not given start as zero.
    pub levels: Vec<Arc<Vec<u8>>>,
}

impl Image {
    /// A single-level, single-sample 2D image of zeros.
    pub fn new(name: impl Into<String>, format: Format, [width, height]: [u32; 2]) -> Self {
        let shape = Shape::D2;
        let extent = [width, height, 1];
        Self { name: name.into(), format, shape, extent, layers: 1, mips: 1, samples: 1, levels: Vec::new() }
    }

    /// Width, height and depth of a level.
    pub fn level_extent(&self, mip: u32) -> [u32; 3] {
        self.extent.map(|size| size.checked_shr(mip).unwrap_or(0).max(1))
    }

    /// The layers, faces or slices of a level.
    pub fn level_layers(&self, mip: u32) -> u32 {
        self.layers.saturating_mul(self.level_extent(mip)[2])
    }

    /// Texels in all layers of a level.
    pub fn level_texels(&self, mip: u32) -> u64 {
        self.level_extent(mip).iter().fold(u64::from(self.layers), |count, &size| count.saturating_mul(size.into()))
    }
}

/// Some neighbouring layers, faces or slices of one level of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Surface {
    /// The image.
    pub image: ImageId,
    /// The level.
    pub mip: u32,
    /// The first layer.
    pub layer: u32,
    /// How many there are.
    pub layers: u32,
}

impl Surface {
    /// Whether the two share a texel.
    pub fn overlaps(self, other: Self) -> bool {
        let starts_before_end = |a: Self, b: Self| a.layer < b.layer.saturating_add(b.layers);
        (self.image, self.mip) == (other.image, other.mip)
            && starts_before_end(self, other)
            && starts_before_end(other, self)
    }
}

impl From<ImageId> for Surface {
    /// The first layer of the first level.
    fn from(image: ImageId) -> Self {
        Self { image, mip: 0, layer: 0, layers: 1 }
    }
}

/// An image that the scene declares, or one that is made for it.
#[derive(Clone, Debug)]
pub enum ImageRef {
    /// A declared image.
    Declared(ImageId),
    /// The target of an output in a [`Colors::PerOutput`](super::Colors::PerOutput) framebuffer.
    Output {
        /// The framebuffer, which an earlier step has drawn to.
        framebuffer: FramebufferId,
        /// The output's name; `None` if there is only one.
        name: Option<Spanned<String>>,
    },
    /// The depth and stencil attachment of a framebuffer.
    DepthStencil(FramebufferId),
    /// A part of a declared image.
    Surface(Surface),
    /// An image as the frame before left it. In the first frame an output is zero, and a declared image its own data.
    Previous(Box<ImageRef>),
    /// A copy of an image's first level, with every further level generated.
    Mipmapped(Box<ImageRef>),
    /// A copy of pictures of one size and format, as the layers, faces or slices of one image.
    Stacked(Shape, Vec<ImageRef>),
}

/// One level of one aspect of an image.
#[derive(Clone, Debug)]
pub struct Plane {
    /// The image.
    pub image: ImageRef,
    /// The level.
    pub mip: u32,
    /// `None` is the first that the format has.
    pub aspect: Option<Aspect>,
}

impl From<ImageRef> for Plane {
    fn from(image: ImageRef) -> Self {
        Self { image, mip: 0, aspect: None }
    }
}

/// Bytes that can be copied or checked.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Data {
    Buffer(BufferId),
    Image(Plane),
}

/// How a texture is sampled. The fields are `VkSamplerCreateInfo`'s.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct SamplerState {
    pub mag_filter: vk::Filter,
    pub min_filter: vk::Filter,
    pub mipmap_mode: vk::SamplerMipmapMode,
    pub address: [vk::SamplerAddressMode; 3],
    pub border: vk::BorderColor,
    /// Takes the place of `border`, through `VK_EXT_custom_border_color`.
    pub custom_border: Option<[f32; 4]>,
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub anisotropy: Option<f32>,
    pub compare: Option<vk::CompareOp>,
    pub unnormalized: bool,
    /// Filtering stays on one face of a cube, through `VK_EXT_non_seamless_cube_map`.
    pub non_seamless: bool,
    /// Whether filtering averages texels, or takes their least or greatest.
    pub reduction: vk::SamplerReductionMode,
}

impl Default for SamplerState {
    /// Nearest, clamped to the edge, over all levels.
    fn default() -> Self {
        Self {
            mag_filter: vk::Filter::NEAREST,
            min_filter: vk::Filter::NEAREST,
            mipmap_mode: vk::SamplerMipmapMode::NEAREST,
            address: [vk::SamplerAddressMode::CLAMP_TO_EDGE; 3],
            border: vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
            custom_border: None,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: vk::LOD_CLAMP_NONE,
            anisotropy: None,
            compare: None,
            unnormalized: false,
            non_seamless: false,
            reduction: vk::SamplerReductionMode::WEIGHTED_AVERAGE,
        }
    }
}
