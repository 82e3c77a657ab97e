//! The layout of each format, worked out at compile time.

use ash::vk;

use super::{Channel, Encoding};
use Compression::{Astc, Bc, Etc2};

/// A family of compressed formats, which a device has all or none of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Compression {
    Bc,
    Etc2,
    Astc,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub name: &'static str,
    pub encoding: Encoding,
    /// The width and height of a block, in texels.
    pub block: [u32; 2],
    /// Bytes in a block.
    pub size: usize,
    pub packed: bool,
    pub compression: Option<Compression>,
    channels: [Channel; 4],
    channel_count: usize,
}

impl Layout {
    const EMPTY: Self = Self {
        name: "",
        encoding: Encoding::Unorm,
        block: [1, 1],
        size: 0,
        packed: false,
        compression: None,
        channels: [Channel { letter: 'R', shift: 0, bits: 0, encoding: Encoding::Unorm }; 4],
        channel_count: 0,
    };

    pub const fn channels(&self) -> &[Channel] {
        self.channels.split_at(self.channel_count).0
    }

    const fn push(&mut self, letter: u8, shift: u32, bits: u32) {
        self.channels[self.channel_count] = Channel { letter: letter as char, shift, bits, encoding: Encoding::Uint };
        self.channel_count += 1;
    }

    /// Stencil stays an integer.
    const fn named(mut self, name: &'static str, encoding: Encoding) -> Self {
        self.name = name;
        self.encoding = encoding;
        let mut at = 0;
        while at < self.channel_count {
            if self.channels[at].letter != 'S' {
                self.channels[at].encoding = encoding;
            }
            at += 1;
        }
        self
    }
}

/// Channels of one width, one after another in memory.
const fn array(letters: &str, bits: u32) -> Layout {
    let mut layout = Layout { size: letters.len() * bits as usize / 8, ..Layout::EMPTY };
    let mut at = 0;
    while at < letters.len() {
        layout.push(letters.as_bytes()[at], at as u32 * bits, bits);
        at += 1;
    }
    layout
}

/// Channels that share one integer, from its most significant bits down. `X` is unused.
const fn packed(letters: &str, widths: &[u32]) -> Layout {
    let mut total = 0;
    let mut at = 0;
    while at < widths.len() {
        total += widths[at];
        at += 1;
    }
    let mut layout = Layout { size: total as usize / 8, packed: true, ..Layout::EMPTY };
    at = 0;
    while at < widths.len() {
        total -= widths[at];
        if letters.as_bytes()[at] != b'X' {
            layout.push(letters.as_bytes()[at], total, widths[at]);
        }
        at += 1;
    }
    layout
}

const fn depth_stencil(depth_bits: u32) -> Layout {
    let mut layout = Layout { size: depth_bits as usize / 8 + 1, ..Layout::EMPTY };
    layout.push(b'D', 0, depth_bits);
    layout.push(b'S', depth_bits, 8);
    layout
}

/// Bytes that only a device decodes.
const fn block(width: u32, height: u32, size: usize, compression: Option<Compression>) -> Layout {
    Layout { block: [width, height], size, compression, ..Layout::EMPTY }
}

/// The number of the last format of Vulkan 1.0. The first is 1.
const LAST: usize = vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw() as usize;

/// The formats that came later, with `VK_EXT_4444_formats` and `VK_KHR_maintenance5`.
const LATER: [vk::Format; 4] = [
    vk::Format::A4R4G4B4_UNORM_PACK16,
    vk::Format::A4B4G4R4_UNORM_PACK16,
    vk::Format::A1B5G5R5_UNORM_PACK16_KHR,
    vk::Format::A8_UNORM_KHR,
];

/// Every format that has a layout, in Vulkan's order.
pub(super) fn formats() -> impl Iterator<Item = vk::Format> {
    (1..=LAST as i32).map(vk::Format::from_raw).chain(LATER)
}

/// Where a format's layout is in [`LAYOUTS`]. The one at 0 is empty, and stands for all that have none.
pub(super) const fn place(format: vk::Format) -> usize {
    let mut later = 0;
    while later < LATER.len() {
        if LATER[later].as_raw() == format.as_raw() {
            return LAST + 1 + later;
        }
        later += 1;
    }
    match format.as_raw() as usize {
        number @ 1..=LAST => number,
        _ => 0,
    }
}

macro_rules! layouts {
    ($($layout:expr => $($name:ident: $encoding:ident),*;)*) => {
        /// By the [`place`] of the format.
        pub(super) static LAYOUTS: [Layout; 1 + LAST + LATER.len()] = {
            let mut all = [Layout::EMPTY; 1 + LAST + LATER.len()];
            $($(all[place(vk::Format::$name)] = $layout.named(stringify!($name), Encoding::$encoding);)*)*
            all
        };
    };
}

layouts! {
    packed("RG", &[4, 4]) => R4G4_UNORM_PACK8: Unorm;
    packed("RGBA", &[4, 4, 4, 4]) => R4G4B4A4_UNORM_PACK16: Unorm;
    packed("BGRA", &[4, 4, 4, 4]) => B4G4R4A4_UNORM_PACK16: Unorm;
    packed("RGB", &[5, 6, 5]) => R5G6B5_UNORM_PACK16: Unorm;
    packed("BGR", &[5, 6, 5]) => B5G6R5_UNORM_PACK16: Unorm;
    packed("RGBA", &[5, 5, 5, 1]) => R5G5B5A1_UNORM_PACK16: Unorm;
    packed("BGRA", &[5, 5, 5, 1]) => B5G5R5A1_UNORM_PACK16: Unorm;
    packed("ARGB", &[1, 5, 5, 5]) => A1R5G5B5_UNORM_PACK16: Unorm;
    packed("ARGB", &[4, 4, 4, 4]) => A4R4G4B4_UNORM_PACK16: Unorm;
    packed("ABGR", &[4, 4, 4, 4]) => A4B4G4R4_UNORM_PACK16: Unorm;
    packed("ABGR", &[1, 5, 5, 5]) => A1B5G5R5_UNORM_PACK16_KHR: Unorm;
    array("A", 8) => A8_UNORM_KHR: Unorm;
    array("R", 8) => R8_UNORM: Unorm, R8_SNORM: Snorm, R8_USCALED: Uscaled, R8_SSCALED: Sscaled, R8_UINT: Uint,
        R8_SINT: Sint, R8_SRGB: Srgb;
    array("RG", 8) => R8G8_UNORM: Unorm, R8G8_SNORM: Snorm, R8G8_USCALED: Uscaled, R8G8_SSCALED: Sscaled,
        R8G8_UINT: Uint, R8G8_SINT: Sint, R8G8_SRGB: Srgb;
    array("RGB", 8) => R8G8B8_UNORM: Unorm, R8G8B8_SNORM: Snorm, R8G8B8_USCALED: Uscaled, R8G8B8_SSCALED: Sscaled,
        R8G8B8_UINT: Uint, R8G8B8_SINT: Sint, R8G8B8_SRGB: Srgb;
    array("BGR", 8) => B8G8R8_UNORM: Unorm, B8G8R8_SNORM: Snorm, B8G8R8_USCALED: Uscaled, B8G8R8_SSCALED: Sscaled,
        B8G8R8_UINT: Uint, B8G8R8_SINT: Sint, B8G8R8_SRGB: Srgb;
    array("RGBA", 8) => R8G8B8A8_UNORM: Unorm, R8G8B8A8_SNORM: Snorm, R8G8B8A8_USCALED: Uscaled,
        R8G8B8A8_SSCALED: Sscaled, R8G8B8A8_UINT: Uint, R8G8B8A8_SINT: Sint, R8G8B8A8_SRGB: Srgb;
    array("BGRA", 8) => B8G8R8A8_UNORM: Unorm, B8G8R8A8_SNORM: Snorm, B8G8R8A8_USCALED: Uscaled,
        B8G8R8A8_SSCALED: Sscaled, B8G8R8A8_UINT: Uint, B8G8R8A8_SINT: Sint, B8G8R8A8_SRGB: Srgb;
    packed("ABGR", &[8, 8, 8, 8]) => A8B8G8R8_UNORM_PACK32: Unorm, A8B8G8R8_SNORM_PACK32: Snorm,
        A8B8G8R8_USCALED_PACK32: Uscaled, A8B8G8R8_SSCALED_PACK32: Sscaled, A8B8G8R8_UINT_PACK32: Uint,
        A8B8G8R8_SINT_PACK32: Sint, A8B8G8R8_SRGB_PACK32: Srgb;
    packed("ARGB", &[2, 10, 10, 10]) => A2R10G10B10_UNORM_PACK32: Unorm, A2R10G10B10_SNORM_PACK32: Snorm,
        A2R10G10B10_USCALED_PACK32: Uscaled, A2R10G10B10_SSCALED_PACK32: Sscaled, A2R10G10B10_UINT_PACK32: Uint,
        A2R10G10B10_SINT_PACK32: Sint;
    packed("ABGR", &[2, 10, 10, 10]) => A2B10G10R10_UNORM_PACK32: Unorm, A2B10G10R10_SNORM_PACK32: Snorm,
        A2B10G10R10_USCALED_PACK32: Uscaled, A2B10G10R10_SSCALED_PACK32: Sscaled, A2B10G10R10_UINT_PACK32: Uint,
        A2B10G10R10_SINT_PACK32: Sint;
    array("R", 16) => R16_UNORM: Unorm, R16_SNORM: Snorm, R16_USCALED: Uscaled, R16_SSCALED: Sscaled, R16_UINT: Uint,
        R16_SINT: Sint, R16_SFLOAT: Sfloat;
    array("RG", 16) => R16G16_UNORM: Unorm, R16G16_SNORM: Snorm, R16G16_USCALED: Uscaled, R16G16_SSCALED: Sscaled,
        R16G16_UINT: Uint, R16G16_SINT: Sint, R16G16_SFLOAT: Sfloat;
    array("RGB", 16) => R16G16B16_UNORM: Unorm, R16G16B16_SNORM: Snorm, R16G16B16_USCALED: Uscaled,
        R16G16B16_SSCALED: Sscaled, R16G16B16_UINT: Uint, R16G16B16_SINT: Sint, R16G16B16_SFLOAT: Sfloat;
    array("RGBA", 16) => R16G16B16A16_UNORM: Unorm, R16G16B16A16_SNORM: Snorm, R16G16B16A16_USCALED: Uscaled,
        R16G16B16A16_SSCALED: Sscaled, R16G16B16A16_UINT: Uint, R16G16B16A16_SINT: Sint, R16G16B16A16_SFLOAT: Sfloat;
    array("R", 32) => R32_UINT: Uint, R32_SINT: Sint, R32_SFLOAT: Sfloat;
    array("RG", 32) => R32G32_UINT: Uint, R32G32_SINT: Sint, R32G32_SFLOAT: Sfloat;
    array("RGB", 32) => R32G32B32_UINT: Uint, R32G32B32_SINT: Sint, R32G32B32_SFLOAT: Sfloat;
    array("RGBA", 32) => R32G32B32A32_UINT: Uint, R32G32B32A32_SINT: Sint, R32G32B32A32_SFLOAT: Sfloat;
    array("R", 64) => R64_UINT: Uint, R64_SINT: Sint, R64_SFLOAT: Sfloat;
    array("RG", 64) => R64G64_UINT: Uint, R64G64_SINT: Sint, R64G64_SFLOAT: Sfloat;
    array("RGB", 64) => R64G64B64_UINT: Uint, R64G64B64_SINT: Sint, R64G64B64_SFLOAT: Sfloat;
    array("RGBA", 64) => R64G64B64A64_UINT: Uint, R64G64B64A64_SINT: Sint, R64G64B64A64_SFLOAT: Sfloat;
    packed("BGR", &[10, 11, 11]) => B10G11R11_UFLOAT_PACK32: Ufloat;
    block(1, 1, 4, None) => E5B9G9R9_UFLOAT_PACK32: Ufloat;
    array("D", 16) => D16_UNORM: Unorm;
    packed("XD", &[8, 24]) => X8_D24_UNORM_PACK32: Unorm;
    array("D", 32) => D32_SFLOAT: Sfloat;
    array("S", 8) => S8_UINT: Uint;
    depth_stencil(16) => D16_UNORM_S8_UINT: Unorm;
    depth_stencil(24) => D24_UNORM_S8_UINT: Unorm;
    depth_stencil(32) => D32_SFLOAT_S8_UINT: Sfloat;
    block(4, 4, 8, Some(Bc)) => BC1_RGB_UNORM_BLOCK: Unorm, BC1_RGB_SRGB_BLOCK: Srgb, BC1_RGBA_UNORM_BLOCK: Unorm,
        BC1_RGBA_SRGB_BLOCK: Srgb;
    block(4, 4, 16, Some(Bc)) => BC2_UNORM_BLOCK: Unorm, BC2_SRGB_BLOCK: Srgb, BC3_UNORM_BLOCK: Unorm,
        BC3_SRGB_BLOCK: Srgb;
    block(4, 4, 8, Some(Bc)) => BC4_UNORM_BLOCK: Unorm, BC4_SNORM_BLOCK: Snorm;
    block(4, 4, 16, Some(Bc)) => BC5_UNORM_BLOCK: Unorm, BC5_SNORM_BLOCK: Snorm, BC6H_UFLOAT_BLOCK: Ufloat,
        BC6H_SFLOAT_BLOCK: Sfloat, BC7_UNORM_BLOCK: Unorm, BC7_SRGB_BLOCK: Srgb;
    block(4, 4, 8, Some(Etc2)) => ETC2_R8G8B8_UNORM_BLOCK: Unorm, ETC2_R8G8B8_SRGB_BLOCK: Srgb,
        ETC2_R8G8B8A1_UNORM_BLOCK: Unorm, ETC2_R8G8B8A1_SRGB_BLOCK: Srgb;
    block(4, 4, 16, Some(Etc2)) => ETC2_R8G8B8A8_UNORM_BLOCK: Unorm, ETC2_R8G8B8A8_SRGB_BLOCK: Srgb;
    block(4, 4, 8, Some(Etc2)) => EAC_R11_UNORM_BLOCK: Unorm, EAC_R11_SNORM_BLOCK: Snorm;
    block(4, 4, 16, Some(Etc2)) => EAC_R11G11_UNORM_BLOCK: Unorm, EAC_R11G11_SNORM_BLOCK: Snorm;
    block(4, 4, 16, Some(Astc)) => ASTC_4X4_UNORM_BLOCK: Unorm, ASTC_4X4_SRGB_BLOCK: Srgb;
    block(5, 4, 16, Some(Astc)) => ASTC_5X4_UNORM_BLOCK: Unorm, ASTC_5X4_SRGB_BLOCK: Srgb;
    block(5, 5, 16, Some(Astc)) => ASTC_5X5_UNORM_BLOCK: Unorm, ASTC_5X5_SRGB_BLOCK: Srgb;
    block(6, 5, 16, Some(Astc)) => ASTC_6X5_UNORM_BLOCK: Unorm, ASTC_6X5_SRGB_BLOCK: Srgb;
    block(6, 6, 16, Some(Astc)) => ASTC_6X6_UNORM_BLOCK: Unorm, ASTC_6X6_SRGB_BLOCK: Srgb;
    block(8, 5, 16, Some(Astc)) => ASTC_8X5_UNORM_BLOCK: Unorm, ASTC_8X5_SRGB_BLOCK: Srgb;
    block(8, 6, 16, Some(Astc)) => ASTC_8X6_UNORM_BLOCK: Unorm, ASTC_8X6_SRGB_BLOCK: Srgb;
    block(8, 8, 16, Some(Astc)) => ASTC_8X8_UNORM_BLOCK: Unorm, ASTC_8X8_SRGB_BLOCK: Srgb;
    block(10, 5, 16, Some(Astc)) => ASTC_10X5_UNORM_BLOCK: Unorm, ASTC_10X5_SRGB_BLOCK: Srgb;
    block(10, 6, 16, Some(Astc)) => ASTC_10X6_UNORM_BLOCK: Unorm, ASTC_10X6_SRGB_BLOCK: Srgb;
    block(10, 8, 16, Some(Astc)) => ASTC_10X8_UNORM_BLOCK: Unorm, ASTC_10X8_SRGB_BLOCK: Srgb;
    block(10, 10, 16, Some(Astc)) => ASTC_10X10_UNORM_BLOCK: Unorm, ASTC_10X10_SRGB_BLOCK: Srgb;
    block(12, 10, 16, Some(Astc)) => ASTC_12X10_UNORM_BLOCK: Unorm, ASTC_12X10_SRGB_BLOCK: Srgb;
    block(12, 12, 16, Some(Astc)) => ASTC_12X12_UNORM_BLOCK: Unorm, ASTC_12X12_SRGB_BLOCK: Srgb;
}
