//! Pictures in memory.

use crate::texel::Format;

/// An upright picture in the format that it was rendered in.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// The format of its texels, which has one aspect.
    pub format: Format,
    /// Its texels, tightly packed, top row first.
    pub texels: Vec<u8>,
}

impl Picture {
    /// The pixel at `x`, `y` from the top left, as [`Format::decode`] gives it.
    ///
    /// # Panics
    /// If that is outside the picture.
    pub fn pixel(&self, x: u32, y: u32) -> [f64; 4] {
        assert!(x < self.width && y < self.height, "pixel ({x}, {y}) is outside the picture");
        self.format.decode(&self.texels[(y as usize * self.width as usize + x as usize) * self.format.size()..])
    }
}
