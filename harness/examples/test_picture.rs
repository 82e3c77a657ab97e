//! Checks a frame from your own renderer against a golden, as the body of a `#[test]` would.

use shaderproof::{Format, Picture};

fn main() {
    let texels = (0..64u8).flat_map(|y| (0..64u8).flat_map(move |x| [x * 4, y * 4, 128, 255])).collect();
    let frame = Picture { width: 64, height: 64, format: Format::RGBA8, texels };
    // The first run fails, and prints the command that accepts the frame.
    shaderproof::assert_golden(&frame, "tests/goldens/frame.png");
}
