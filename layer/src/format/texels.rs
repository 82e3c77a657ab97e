//! How many bytes the texels of a format take when they are copied.

use ash::vk;

/// One texel, or one compressed block of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub bytes: u32,
    pub width: u32,
    pub height: u32,
}

/// The blocks of the ASTC formats, which come in pairs.
const ASTC: [[u32; 2]; 14] = [
    [4, 4],
    [5, 4],
    [5, 5],
    [6, 5],
    [6, 6],
    [8, 5],
    [8, 6],
    [8, 8],
    [10, 5],
    [10, 6],
    [10, 8],
    [10, 10],
    [12, 10],
    [12, 12],
];

impl Block {
    /// That of one aspect of `format`, if a capture can hold the format.
    pub fn of(format: vk::Format, aspect: vk::ImageAspectFlags) -> Option<Self> {
        let texel = |bytes| Some(Self { bytes, width: 1, height: 1 });
        let block = |bytes, [width, height]: [u32; 2]| Some(Self { bytes, width, height });
        // The registry numbers the formats of each size in runs.
        match format.as_raw() {
            _ if aspect == vk::ImageAspectFlags::STENCIL => texel(1),
            1 | 9..=15 | 127 | 1_000_470_001 => texel(1),
            2..=8 | 16..=22 | 70..=76 | 124 | 128 | 1_000_340_000 | 1_000_340_001 | 1_000_470_000 => texel(2),
            23..=36 => texel(3),
            37..=69 | 77..=83 | 98..=100 | 122 | 123 | 125 | 126 | 129 | 130 => texel(4),
            84..=90 => texel(6),
            91..=97 | 101..=103 | 110..=112 => texel(8),
            104..=106 => texel(12),
            107..=109 | 113..=115 => texel(16),
            116..=118 => texel(24),
            119..=121 => texel(32),
            131..=134 | 139 | 140 | 147..=150 | 153 | 154 => block(8, [4, 4]),
            135..=138 | 141..=146 | 151 | 152 | 155 | 156 => block(16, [4, 4]),
            raw @ 157..=184 => block(16, ASTC[(raw as usize - 157) / 2]),
            _ => None,
        }
    }

    /// The bytes of so many texels, tightly packed.
    pub fn packed(self, [width, height, depth]: [u32; 3]) -> u64 {
        let blocks = [width.div_ceil(self.width), height.div_ceil(self.height), depth];
        blocks.iter().fold(u64::from(self.bytes), |bytes, &count| bytes.saturating_mul(count.into()))
    }

    /// The bytes from one row to the next, and from one slice or layer to the next, in a `VkBufferImageCopy`.
    pub fn pitches(self, [width, height, _]: [u32; 3], row_length: u32, image_height: u32) -> [u64; 2] {
        let width = width.max(row_length);
        [self.packed([width, 1, 1]), self.packed([width, height.max(image_height), 1])]
    }
}

/// The aspects of a format.
pub fn aspects(format: vk::Format) -> vk::ImageAspectFlags {
    use vk::{Format as F, ImageAspectFlags as A};
    match format {
        F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => A::DEPTH,
        F::S8_UINT => A::STENCIL,
        F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => A::DEPTH | A::STENCIL,
        _ => A::COLOR,
    }
}

/// For a colour format of integers, whether they are signed.
pub fn is_integer(format: vk::Format) -> Option<bool> {
    let name = format!("{format:?}");
    (name.contains("_SINT") || name.contains("_UINT")).then(|| name.contains("_SINT"))
}
