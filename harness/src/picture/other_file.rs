//! The kinds of file that are read and never written: JPEG, TGA, BMP, WebP, PNM and Radiance.

use std::io::Cursor;

use ash::vk;
use image::codecs::hdr::HdrDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};

use super::Picture;
use super::fault::{Fault, check_size};
use crate::texel::Format;

/// Four channels of the file's depth, turned as a viewer would show them.
pub(super) fn decode(bytes: &[u8], kind: ImageFormat) -> Result<Picture, Fault> {
    if kind == ImageFormat::Jpeg && !jpeg_has_end(bytes) {
        return Err("the JPEG file is cut short".into());
    }
    let mut decoder = decoder_of(bytes, kind)?;
    let format = Format::new(match decoder.color_type() {
        ColorType::Rgb32F | ColorType::Rgba32F => vk::Format::R32G32B32A32_SFLOAT,
        ColorType::L16 | ColorType::La16 | ColorType::Rgb16 | ColorType::Rgba16 => vk::Format::R16G16B16A16_UNORM,
        _ => vk::Format::R8G8B8A8_UNORM,
    });
    let (width, height) = decoder.dimensions();
    check_size(width as usize, height as usize, format.size())?;

    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    let width = image.width();
    let height = image.height();
    let texels = match format.channels()[0].bits {
        8 => image.into_rgba8().into_raw(),
        16 => image.into_rgba16().iter().map(|sample| sample.to_le_bytes()).collect::<Vec<_>>().into_flattened(),
        _ => image.into_rgba32f().iter().map(|sample| sample.to_le_bytes()).collect::<Vec<_>>().into_flattened(),
    };
    Ok(Picture { width, height, format, texels })
}

fn decoder_of(bytes: &[u8], kind: ImageFormat) -> ImageResult<Box<dyn ImageDecoder + '_>> {
    if kind == ImageFormat::Hdr {
        // A strict decoder refuses the signature `#?RGBE`, which many programs write.
        return Ok(Box::new(HdrDecoder::new_nonstrict(bytes)?));
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), kind);
    reader.no_limits();
    Ok(Box::new(reader.into_decoder()?))
}

pub(super) fn is_animated(bytes: &[u8], kind: ImageFormat) -> bool {
    kind == ImageFormat::WebP && WebPDecoder::new(Cursor::new(bytes)).is_ok_and(|decoder| decoder.has_animation())
}

/// Whether an end marker follows the first scan. The decoder paints what a file lacks grey, and says nothing.
fn jpeg_has_end(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END: [u8; 2] = [0xff, 0xd9];
    // Segments are stepped over, since a thumbnail in one has an end of its own.
    let mut rest = bytes.get(2..).unwrap_or_default();
    loop {
        let skipped = match *rest {
            [0xff, START_OF_SCAN, ..] => return rest.windows(2).any(|pair| pair == END),
            [0xff, 0x01..=0xfe, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            [_, ..] => 1,
            [] => return false,
        };
        rest = rest.get(skipped..).unwrap_or_default();
    }
}
