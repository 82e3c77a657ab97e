//! PNG files, and how formats of up to 16-bit integers map to their samples.
//!
//! A normalised channel is scaled to the file's depth, and an integer is stored as it is. A
//! signed channel is first offset by half its range. One channel is grey.

use std::borrow::Cow;
use std::io::{BufRead, Seek};

use ash::vk;
use png::text_metadata::TEXtChunk;
use png::{BitDepth, ColorType, Transformations};

use super::fault::{Fault, cannot_encode, check_size};
use super::tags::Tags;
use super::{Effort, Picture};
use crate::emitter::Diagnostic;
use crate::texel::{Channel, Encoding, Format};

const RGBA16: Format = Format::new(vk::Format::R16G16B16A16_UNORM);

/// Whether the texels of `format` are a PNG's 8-bit samples as they stand.
pub(super) fn is_verbatim(format: Format) -> bool {
    matches!(format.vk(), vk::Format::R8G8B8A8_UNORM | vk::Format::R8G8B8A8_SRGB | vk::Format::R8G8B8A8_UINT)
}

fn is_deep(format: Format) -> bool {
    format.channels().iter().any(|channel| channel.bits > 8)
}

/// The 16-bit sample for each value of a channel's bits. An 8-bit sample counts 257 times.
fn sample_table(channel: Channel, deep: bool) -> Vec<u16> {
    let most = (1u32 << channel.bits) - 1;
    let white = if deep { 65535 } else { 255 };
    let widen = if deep { 1 } else { 257 };
    let offset = match channel.encoding {
        Encoding::Snorm | Encoding::Sint | Encoding::Sscaled => 1 << (channel.bits - 1),
        _ => 0,
    };
    let sample = |bits: u32| match channel.encoding {
        Encoding::Unorm | Encoding::Snorm | Encoding::Srgb => (bits * white + most / 2) / most,
        _ => bits,
    };
    (0..=most).map(|bits| (sample(bits ^ offset) * widen) as u16).collect()
}

fn sample_tables(format: Format) -> Vec<(Channel, Vec<u16>)> {
    format.channels().iter().map(|&channel| (channel, sample_table(channel, is_deep(format)))).collect()
}

/// Which of a pixel's samples holds a channel. A lone one is the grey, even if it is alpha.
fn sample_of(channel: &Channel, tables: &[(Channel, Vec<u16>)]) -> usize {
    if tables.len() == 1 { 0 } else { channel.index() }
}

/// Red, green, blue and alpha of one texel in the file.
fn samples_of(texel: &[u8], tables: &[(Channel, Vec<u16>)]) -> [u16; 4] {
    let mut samples = [0, 0, 0, u16::MAX];
    for (channel, table) in tables {
        samples[sample_of(channel, tables)] = table[channel.load(texel) as usize];
    }
    if tables.len() == 1 { [samples[0], samples[0], samples[0], u16::MAX] } else { samples }
}

pub(super) fn fits_8_bits(picture: &Picture) -> bool {
    !is_deep(picture.format) || {
        let tables = sample_tables(picture.format);
        let mut samples =
            picture.texels.chunks_exact(picture.format.size()).flat_map(|texel| samples_of(texel, &tables));
        samples.all(|sample| sample.is_multiple_of(257))
    }
}

/// A quickly made PNG with one palette index to a pixel.
pub(crate) fn indexed_png(width: u32, height: u32, palette: &[[u8; 3]], indices: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    let mut header = png::Info::with_size(width, height);
    header.color_type = ColorType::Indexed;
    header.palette = Some(palette.as_flattened().into());
    finish(header, Effort::Fast, indices).map_err(cannot_encode)
}

fn finish(header: png::Info<'_>, effort: Effort, data: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::with_info(&mut bytes, header)?;
    match effort {
        // Level 6 takes twice as long on rendered pictures, and saves under 5%.
        Effort::Small => encoder.set_deflate_compression(png::DeflateCompression::Level(5)),
        Effort::Fast => encoder.set_compression(png::Compression::Fastest),
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(data)?;
    writer.finish()?;
    Ok(bytes)
}

pub(super) fn encode(picture: &Picture, tags: &Tags, effort: Effort) -> Result<Vec<u8>, Fault> {
    let Picture { width, height, format, ref texels } = *picture;
    let deep = is_deep(format);
    let color = match format.channels().len() {
        1 => ColorType::Grayscale,
        2 | 3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    };
    let data = if is_verbatim(format) {
        Cow::from(texels)
    } else {
        let tables = sample_tables(format);
        let mut data = Vec::new();
        for texel in texels.chunks_exact(format.size()) {
            for sample in &samples_of(texel, &tables)[..color.samples()] {
                data.extend_from_slice(&sample.to_be_bytes()[..1 + usize::from(deep)]);
            }
        }
        Cow::from(data)
    };
    let mut header = png::Info::with_size(width, height);
    header.color_type = color;
    header.bit_depth = if deep { BitDepth::Sixteen } else { BitDepth::Eight };
    header.uncompressed_latin1_text.extend(tags.entries().map(|(key, text)| TEXtChunk::new(key, text)));
    finish(header, effort, &data)
}

/// The picture in `format` that would be written as `plain`, if there is one.
pub(super) fn unpack(plain: &Picture, format: Format) -> Option<Picture> {
    let tables = sample_tables(format);
    let inverses: Vec<Vec<u16>> = (tables.iter())
        .map(|(_, table)| {
            let mut inverse = vec![0; 1 << 16];
            table.iter().enumerate().for_each(|(bits, &sample)| inverse[usize::from(sample)] = bits as u16);
            inverse
        })
        .collect();
    let mut texels = vec![0; plain.texels.len() / plain.format.size() * format.size()];
    for (source, texel) in plain.texels.chunks_exact(plain.format.size()).zip(texels.chunks_exact_mut(format.size())) {
        let step = source.len() / 4;
        let samples = std::array::from_fn(|at| u16::from_le_bytes([source[at * step], source[at * step + step - 1]]));
        for ((channel, _), inverse) in tables.iter().zip(&inverses) {
            channel.store(inverse[usize::from(samples[sample_of(channel, &tables)])].into(), texel);
        }
        if samples_of(texel, &tables) != samples {
            return None;
        }
    }
    Some(Picture { format, texels, ..*plain })
}

pub(super) struct PngFile {
    /// Four channels of 8 or 16 bits.
    pub picture: Picture,
    pub tags: Tags,
    /// Whether it has further frames, which are not read.
    pub is_animated: bool,
}

pub(super) fn decode(file: impl BufRead + Seek, mut texels: Vec<u8>) -> Result<PngFile, Fault> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info()?;
    let (width, height) = header.size();
    let format = if header.bit_depth == BitDepth::Sixteen { RGBA16 } else { Format::RGBA8 };
    check_size(width as usize, height as usize, format.size())?;

    let mut reader = decoder.read_info()?;
    match width as usize * height as usize * format.size() {
        // Zeroed pages cost nothing until they are used, so neither does a header with no pixels behind it.
        size if size > texels.capacity() => texels = vec![0; size],
        // What they held is overwritten, or the file is refused.
        size => texels.resize(size, 0),
    }
    // The picture that is read need not be a frame of the animation.
    let frames_read = u32::from(reader.info().frame_control.is_some());
    let is_animated = reader.info().animation_control.is_some_and(|animation| animation.num_frames > frames_read);
    let length = reader.output_buffer_size().ok_or("it is too large")?;
    let color = reader.next_frame(&mut texels[..length])?.color_type;
    widen_to_rgba(&mut texels, width as usize, color, format == RGBA16);
    // Some tools move text behind the pixels.
    reader.finish()?;

    let tags = tags_of(reader.info());
    Ok(PngFile { picture: Picture { width, height, format, texels }, tags, is_animated })
}

pub(super) fn tags_of(info: &png::Info<'_>) -> Tags {
    Tags::read(|key| {
        let plain = info.uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == key);
        plain.map(|chunk| chunk.text.clone()).or_else(|| {
            let mut chunk = info.compressed_latin1_text.iter().find(|chunk| chunk.keyword == key)?.clone();
            chunk.decompress_text().and_then(|()| chunk.get_text()).ok()
        })
    })
}

/// Spreads the decoder's rows, which start `texels`, over all of it as little-endian RGBA.
pub(super) fn widen_to_rgba(texels: &mut [u8], width: usize, color: ColorType, deep: bool) {
    match (color, deep) {
        (ColorType::Rgba, _) => {}
        (ColorType::Rgb | ColorType::Indexed, false) => spread(texels, width, |[r, g, b]| [r, g, b, 255]),
        (ColorType::GrayscaleAlpha, false) => spread(texels, width, |[v, a]| [v, v, v, a]),
        (ColorType::Grayscale, false) => spread(texels, width, |[v]| [v, v, v, 255]),
        (ColorType::Rgb | ColorType::Indexed, true) => {
            spread(texels, width, |[r0, r1, g0, g1, b0, b1]| [r0, r1, g0, g1, b0, b1, 255, 255]);
        }
        (ColorType::GrayscaleAlpha, true) => spread(texels, width, |[v0, v1, a0, a1]| [v0, v1, v0, v1, v0, v1, a0, a1]),
        (ColorType::Grayscale, true) => spread(texels, width, |[v0, v1]| [v0, v1, v0, v1, v0, v1, 255, 255]),
    }
    if deep {
        texels.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
    }
}

/// Widens each pixel in place. Going from the last row, none is overwritten before it is read.
fn spread<const FROM: usize, const TO: usize>(texels: &mut [u8], width: usize, widen: impl Fn([u8; FROM]) -> [u8; TO]) {
    let mut row = vec![[0; FROM]; width];
    for y in (0..texels.len() / TO / width).rev() {
        row.as_flattened_mut().copy_from_slice(&texels[y * width * FROM..][..width * FROM]);
        for (wide, narrow) in texels[y * width * TO..].as_chunks_mut().0.iter_mut().zip(&row) {
            *wide = widen(*narrow);
        }
    }
}
