//! OpenGL's names for the formats of texels and of vertex data.

use ash::vk::Format as Vk;
use glow as gl;

use super::fault::{Fault, Result};
use crate::texel::{Aspect, Channel, Encoding, Format};

/// How OpenGL stores a format.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    /// The sized internal format.
    pub internal: u32,
    /// The format of the bytes that go in and out: the same channels, perhaps in another order.
    pub carrier: Format,
    /// Whether OpenGL ES 3.2 can draw to it, and so read it back.
    pub in_es: bool,
}

/// The formats that OpenGL ES 3.2 can draw to.
const EVERYWHERE: &[(Vk, u32)] = &[
    (Vk::R8_UNORM, gl::R8),
    (Vk::R8G8_UNORM, gl::RG8),
    (Vk::R8G8B8_UNORM, gl::RGB8),
    (Vk::R8G8B8A8_UNORM, gl::RGBA8),
    (Vk::R8G8B8A8_SRGB, gl::SRGB8_ALPHA8),
    (Vk::R8_UINT, gl::R8UI),
    (Vk::R8G8_UINT, gl::RG8UI),
    (Vk::R8G8B8A8_UINT, gl::RGBA8UI),
    (Vk::R8_SINT, gl::R8I),
    (Vk::R8G8_SINT, gl::RG8I),
    (Vk::R8G8B8A8_SINT, gl::RGBA8I),
    (Vk::R16_UINT, gl::R16UI),
    (Vk::R16G16_UINT, gl::RG16UI),
    (Vk::R16G16B16A16_UINT, gl::RGBA16UI),
    (Vk::R16_SINT, gl::R16I),
    (Vk::R16G16_SINT, gl::RG16I),
    (Vk::R16G16B16A16_SINT, gl::RGBA16I),
    (Vk::R16_SFLOAT, gl::R16F),
    (Vk::R16G16_SFLOAT, gl::RG16F),
    (Vk::R16G16B16A16_SFLOAT, gl::RGBA16F),
    (Vk::R32_UINT, gl::R32UI),
    (Vk::R32G32_UINT, gl::RG32UI),
    (Vk::R32G32B32A32_UINT, gl::RGBA32UI),
    (Vk::R32_SINT, gl::R32I),
    (Vk::R32G32_SINT, gl::RG32I),
    (Vk::R32G32B32A32_SINT, gl::RGBA32I),
    (Vk::R32_SFLOAT, gl::R32F),
    (Vk::R32G32_SFLOAT, gl::RG32F),
    (Vk::R32G32B32A32_SFLOAT, gl::RGBA32F),
    (Vk::A2B10G10R10_UNORM_PACK32, gl::RGB10_A2),
    (Vk::A2B10G10R10_UINT_PACK32, gl::RGB10_A2UI),
    (Vk::B10G11R11_UFLOAT_PACK32, gl::R11F_G11F_B10F),
    (Vk::R5G6B5_UNORM_PACK16, gl::RGB565),
    (Vk::R4G4B4A4_UNORM_PACK16, gl::RGBA4),
    (Vk::R5G5B5A1_UNORM_PACK16, gl::RGB5_A1),
    (Vk::D16_UNORM, gl::DEPTH_COMPONENT16),
    (Vk::X8_D24_UNORM_PACK32, gl::DEPTH_COMPONENT24),
    (Vk::D32_SFLOAT, gl::DEPTH_COMPONENT32F),
    (Vk::S8_UINT, gl::STENCIL_INDEX8),
    (Vk::D24_UNORM_S8_UINT, gl::DEPTH24_STENCIL8),
    (Vk::D32_SFLOAT_S8_UINT, gl::DEPTH32F_STENCIL8),
];

const DESKTOP_ONLY: &[(Vk, u32)] = &[
    (Vk::R8G8B8_SRGB, gl::SRGB8),
    (Vk::R8G8B8_UINT, gl::RGB8UI),
    (Vk::R8G8B8_SINT, gl::RGB8I),
    (Vk::R8_SNORM, gl::R8_SNORM),
    (Vk::R8G8_SNORM, gl::RG8_SNORM),
    (Vk::R8G8B8_SNORM, gl::RGB8_SNORM),
    (Vk::R8G8B8A8_SNORM, gl::RGBA8_SNORM),
    (Vk::R16_UNORM, gl::R16),
    (Vk::R16G16_UNORM, gl::RG16),
    (Vk::R16G16B16_UNORM, gl::RGB16),
    (Vk::R16G16B16A16_UNORM, gl::RGBA16),
    (Vk::R16_SNORM, gl::R16_SNORM),
    (Vk::R16G16_SNORM, gl::RG16_SNORM),
    (Vk::R16G16B16_SNORM, gl::RGB16_SNORM),
    (Vk::R16G16B16A16_SNORM, gl::RGBA16_SNORM),
    (Vk::R16G16B16_UINT, gl::RGB16UI),
    (Vk::R16G16B16_SINT, gl::RGB16I),
    (Vk::R16G16B16_SFLOAT, gl::RGB16F),
    (Vk::R32G32B32_UINT, gl::RGB32UI),
    (Vk::R32G32B32_SINT, gl::RGB32I),
    (Vk::R32G32B32_SFLOAT, gl::RGB32F),
];

fn has_same_channels(a: Format, b: Format) -> bool {
    let is_alike = |a: &Channel, b: &Channel| (a.letter, a.bits, a.encoding) == (b.letter, b.bits, b.encoding);
    a.channels().len() == b.channels().len()
        && a.channels().iter().all(|own| b.channels().iter().any(|other| is_alike(own, other)))
}

pub(super) fn storage(format: Format) -> Result<Storage> {
    if let Some(internal) = format.compression().and_then(|_| crate::assets::texture::gl_internal_format(format)) {
        return Ok(Storage { internal, carrier: format, in_es: true });
    }
    let rows = EVERYWHERE.iter().map(|row| (row, true)).chain(DESKTOP_ONLY.iter().map(|row| (row, false)));
    let mut known = rows.map(|(&(vk, internal), in_es)| Storage { internal, carrier: Format::new(vk), in_es });
    known.find(|storage| has_same_channels(storage.carrier, format)).ok_or(Fault::Cannot(format!("store {format}")))
}

/// The type of each channel of a format that is not packed.
fn channel_type(channel: Channel) -> Option<u32> {
    use Encoding::*;
    Some(match (channel.encoding, channel.bits) {
        (Unorm | Uscaled | Uint | Srgb, 8) => gl::UNSIGNED_BYTE,
        (Unorm | Uscaled | Uint, 16) => gl::UNSIGNED_SHORT,
        (Uint, 32) => gl::UNSIGNED_INT,
        (Uint, 64) => UNSIGNED_INT64,
        (Snorm | Sscaled | Sint, 8) => gl::BYTE,
        (Snorm | Sscaled | Sint, 16) => gl::SHORT,
        (Sint, 32) => gl::INT,
        (Sint, 64) => INT64,
        (Sfloat, 16) => gl::HALF_FLOAT,
        (Sfloat, 32) => gl::FLOAT,
        (Sfloat, 64) => gl::DOUBLE,
        _ => return None,
    })
}

const INT64: u32 = 0x140E;
const UNSIGNED_INT64: u32 = 0x140F;

/// The `format` and `type` of a pixel transfer.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub layout: u32,
    pub ty: u32,
}

/// How texels of a [`Storage::carrier`] with one aspect are described to OpenGL.
pub(super) fn transfer(carrier: Format) -> Result<Transfer> {
    let count = carrier.channels().len();
    let layout = match carrier.aspects()[0] {
        Aspect::Depth => gl::DEPTH_COMPONENT,
        Aspect::Stencil => gl::STENCIL_INDEX,
        Aspect::Color if carrier.is_integer() => {
            [gl::RED_INTEGER, gl::RG_INTEGER, gl::RGB_INTEGER, gl::RGBA_INTEGER][count - 1]
        }
        Aspect::Color => [gl::RED, gl::RG, gl::RGB, gl::RGBA][count - 1],
    };
    let ty = match carrier.vk() {
        Vk::A2B10G10R10_UNORM_PACK32 | Vk::A2B10G10R10_UINT_PACK32 => Some(gl::UNSIGNED_INT_2_10_10_10_REV),
        Vk::B10G11R11_UFLOAT_PACK32 => Some(gl::UNSIGNED_INT_10F_11F_11F_REV),
        Vk::R5G6B5_UNORM_PACK16 => Some(gl::UNSIGNED_SHORT_5_6_5),
        Vk::R4G4B4A4_UNORM_PACK16 => Some(gl::UNSIGNED_SHORT_4_4_4_4),
        Vk::R5G5B5A1_UNORM_PACK16 => Some(gl::UNSIGNED_SHORT_5_5_5_1),
        // OpenGL keeps these 24 bits at the top of the word.
        Vk::X8_D24_UNORM_PACK32 => Some(gl::UNSIGNED_INT),
        _ => channel_type(carrier.channels()[0]),
    };
    Ok(Transfer { layout, ty: ty.ok_or(Fault::Cannot(format!("copy {carrier}")))? })
}

/// The format in which OpenGL ES must be able to read a colour attachment back.
pub(super) fn es_readback(carrier: Format) -> Format {
    Format::new(match (carrier.vk(), carrier.encoding()) {
        (Vk::A2B10G10R10_UNORM_PACK32, _) => Vk::A2B10G10R10_UNORM_PACK32,
        (_, Encoding::Uint) => Vk::R32G32B32A32_UINT,
        (_, Encoding::Sint) => Vk::R32G32B32A32_SINT,
        (_, Encoding::Sfloat | Encoding::Ufloat) => Vk::R32G32B32A32_SFLOAT,
        _ => Vk::R8G8B8A8_UNORM,
    })
}

/// The arguments of `glVertexAttribFormat`.
#[derive(Clone, Copy)]
pub(super) struct VertexFormat {
    /// The number of components, or `GL_BGRA`.
    pub size: i32,
    pub ty: u32,
    pub is_normalized: bool,
}

pub(super) fn vertex_format(format: Format) -> Result<VertexFormat> {
    let cannot = || Fault::Cannot(format!("read vertex data in {format}"));
    let mut channels = format.channels().to_vec();
    channels.sort_by_key(|channel| channel.shift);
    let order: String = channels.iter().map(|channel| channel.letter).collect();
    let size = match order.as_str() {
        "BGRA" => gl::BGRA as i32,
        _ if "RGBA".starts_with(&order) => channels.len() as i32,
        _ => return Err(cannot()),
    };
    let ty = match (channels[0].bits, channels[0].encoding) {
        (10, Encoding::Unorm | Encoding::Uscaled) => Some(gl::UNSIGNED_INT_2_10_10_10_REV),
        (10, Encoding::Snorm | Encoding::Sscaled) => Some(gl::INT_2_10_10_10_REV),
        (11, Encoding::Ufloat) => Some(gl::UNSIGNED_INT_10F_11F_11F_REV),
        (_, Encoding::Srgb) => None,
        _ => channel_type(channels[0]),
    };
    Ok(VertexFormat { size, ty: ty.ok_or_else(cannot)?, is_normalized: format.is_normalized() })
}
