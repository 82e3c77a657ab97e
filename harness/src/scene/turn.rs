//! Turns an image's data over, for a program that counts rows from the other edge.

use std::sync::Arc;

use super::Image;
use crate::texel::{Format, decode_blocks, decoded_format, flip_blocks, flip_rows};

impl Image {
    /// The same picture with its last row first. Blocks that cannot be turned are decoded, if they are of a BC format.
    pub(crate) fn upside_down(&self) -> Option<Self> {
        let own = self.format.plane(self.format.aspects()[0])?;
        if own.compression().is_none() {
            return self.with_levels(self.format, |texels, extent| Some(flip_rows(texels, own.size(), extent)));
        }
        self.with_levels(own, |blocks, extent| flip_blocks(own, blocks, extent)).or_else(|| {
            let decoded = decoded_format(own)?;
            self.with_levels(decoded, |blocks, extent| {
                Some(flip_rows(&decode_blocks(own, blocks, extent)?, decoded.size(), extent))
            })
        })
    }

    fn with_levels(&self, format: Format, make: impl Fn(&[u8], [u32; 3]) -> Option<Vec<u8>>) -> Option<Self> {
        let levels = (0..).zip(&self.levels).map(|(mip, level)| make(level, self.level_extent(mip)).map(Arc::new));
        Some(Self { format, levels: levels.collect::<Option<_>>()?, ..self.clone() })
    }
}
