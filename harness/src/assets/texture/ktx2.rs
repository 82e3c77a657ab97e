//! KTX 2 files, plain or supercompressed with Zstandard or zlib.

use std::io::Read;

use ash::vk;
use ktx2::{ParseError, Reader, SupercompressionScheme as Scheme};

use super::layout::{Header, Layout, Texels, cut_short};
use crate::assets::unsupported;
use crate::emitter::Diagnostic;
use crate::scene::{Image, RowOrder};
use crate::texel::Format;

pub(super) fn parse(bytes: &[u8]) -> Result<Image, Diagnostic> {
    let reader = Reader::new(bytes).map_err(|error| match error {
        ParseError::UnexpectedEnd => cut_short(),
        error => Diagnostic::new(format!("it is no KTX 2 file: {error}")),
    })?;
    let header = reader.header();
    let Some(stated) = header.format else {
        return Err(unsupported("it holds Basis Universal data, or another kind that no device takes")
            .help("convert it first, as with `ktx transcode --target bc7`"));
    };
    let format = Format::from_vk(vk::Format::from_raw(stated.value() as i32))
        .ok_or_else(|| unsupported(format!("its format, {stated:?}, is not one that shaderproof knows")))?;
    let mut layout = Layout::new(Header {
        texels: Texels::of(format),
        extent: [header.pixel_width, header.pixel_height, header.pixel_depth],
        layers: header.layer_count,
        faces: header.face_count,
        levels: header.level_count,
    })?;
    for (mip, level) in (0..).zip(reader.levels()) {
        let needed = layout.layer_bytes(mip) * layout.image.layers as usize;
        let mut texels = Vec::new();
        let read =
            unpacker(header.supercompression_scheme, level.data)?.take(needed as u64 + 1).read_to_end(&mut texels);
        read.map_err(|error| Diagnostic::new(format!("cannot unpack level {mip}: {error}")))?;
        layout.push(texels)?;
    }
    let is_upward = |(key, value): (&str, &[u8])| key == "KTXorientation" && value.get(1) == Some(&b'u');
    layout.finish(if reader.key_value_data().any(is_upward) { RowOrder::BottomUp } else { RowOrder::TopDown })
}

fn unpacker(scheme: Option<Scheme>, data: &[u8]) -> Result<Box<dyn Read + '_>, Diagnostic> {
    Ok(match scheme {
        None => Box::new(data),
        Some(Scheme::Zstandard) => Box::new(
            ruzstd::decoding::StreamingDecoder::new(data)
                .map_err(|error| Diagnostic::new(format!("its Zstandard data is broken: {error}")))?,
        ),
        Some(Scheme::ZLIB) => Box::new(flate2::bufread::ZlibDecoder::new(data)),
        Some(other) => return Err(unsupported(format!("its supercompression, {other:?}, is not read"))),
    })
}
