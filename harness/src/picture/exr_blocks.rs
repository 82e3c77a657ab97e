//! Writes OpenEXR files in blocks of 16 rows with ZIP compression, and finds the blocks of such a file again.
//!
//! The `exr` crate would copy each sample twice more, and has one slow level of compression.

use std::io::Read;

use exr::block::chunk::CompressedScanLineBlock;
use exr::meta::attribute::{self, ChannelDescription, LineOrder};
use exr::meta::header::Header;
use exr::meta::{BlockDescription, MetaData, magic_number, sequence_end};
use exr::prelude::{AttributeValue, Compression};

use super::exr_file::{PlaneLayout, plane_layouts};
use super::fault::Fault;
use super::tags::Tags;
use super::{Effort, Picture};

const BLOCK_ROWS: usize = 16;

fn header_of(width: u32, height: u32, planes: &[PlaneLayout]) -> Header {
    let channels = planes.iter().map(|plane| ChannelDescription::named(plane.name.as_str(), plane.sample_type));
    let header = Header::new("".into(), (width as usize, height as usize), channels.collect());
    header.with_encoding(Compression::ZIP16, BlockDescription::ScanLines, LineOrder::Increasing)
}

pub(super) fn encode(picture: &Picture, tags: &Tags, effort: Effort) -> Result<Vec<u8>, Fault> {
    let planes = plane_layouts(picture.format);
    let header = header_of(picture.width, picture.height, &planes);
    let mut file = Vec::new();
    write_head(&header, tags, &mut file)?;
    let table = file.len();
    file.resize(table + header.chunk_count * size_of::<u64>(), 0);

    let size = picture.format.size();
    let row_bytes = picture.width as usize * size;
    let mut samples = Vec::new();
    for (number, rows) in picture.texels.chunks(BLOCK_ROWS * row_bytes).enumerate() {
        samples.clear();
        for row in rows.chunks(row_bytes) {
            planes.iter().for_each(|plane| plane.append(row, size, &mut samples));
        }
        let start = file.len() as u64;
        file[table..].as_chunks_mut().0[number] = start.to_le_bytes();
        let y_coordinate = (number * BLOCK_ROWS) as i32;
        CompressedScanLineBlock { y_coordinate, compressed_pixels_le: zipped(&samples, effort)? }.write(&mut file)?;
    }
    Ok(file)
}

/// A header keeps other attributes in a hash map, whose order would make equal pictures differ as files.
fn write_head(header: &Header, tags: &Tags, file: &mut Vec<u8>) -> exr::error::UnitResult {
    magic_number::write(file)?;
    MetaData::validate(std::slice::from_ref(header), true)?.write(file)?;
    for (name, value) in header.all_named_attributes() {
        attribute::write(name, &value, file)?;
    }
    for (key, text) in tags.entries() {
        attribute::write(key.as_bytes(), &AttributeValue::Text(text.as_str().into()), file)?;
    }
    sequence_end::write(file)
}

/// Even bytes go before odd ones, each as its step from the last. A block that would not shrink stays as it is.
fn zipped(samples: &[u8], effort: Effort) -> std::io::Result<Vec<u8>> {
    let pairs = samples.as_chunks::<2>().0;
    let mut sorted = vec![128];
    sorted.extend(pairs.iter().map(|pair| pair[0]));
    sorted.extend(pairs.iter().map(|pair| pair[1]));
    let steps: Vec<u8> = sorted[1..].iter().zip(&sorted).map(|(byte, last)| byte.wrapping_sub(*last) ^ 128).collect();
    let level = flate2::Compression::new(if effort == Effort::Small { 4 } else { 1 });
    let mut deflated = Vec::new();
    flate2::bufread::ZlibEncoder::new(&steps[..], level).read_to_end(&mut deflated)?;
    Ok(if deflated.len() < samples.len() { deflated } else { samples.into() })
}

/// A file as [`encode`] writes them, whose samples are the bytes of its texels.
#[cfg(feature = "cli")]
pub(crate) struct ZipBlocks {
    pub width: u32,
    pub height: u32,
    pub format: crate::texel::Format,
    /// Where each block is in the file.
    pub starts: Vec<u64>,
}

#[cfg(feature = "cli")]
impl ZipBlocks {
    pub fn of(file: &[u8]) -> Option<Self> {
        let mut rest = file;
        let meta = MetaData::read_from_buffered(&mut rest, false).ok()?;
        let [header] = &meta.headers[..] else { return None };
        let tags = Tags::read(|key| match header.own_attributes.other.get(&exr::prelude::Text::from(key))? {
            AttributeValue::Text(text) => Some(text.to_string()),
            _ => None,
        });
        let format = tags.format?;
        let width = u32::try_from(header.layer_size.width()).ok()?;
        let height = u32::try_from(header.layer_size.height()).ok()?;
        let planes = plane_layouts(format);
        let ours = header_of(width, height, &planes);
        let layout = |header: &Header| {
            let channels = header.channels.list.iter().map(|it| (it.name.clone(), it.sample_type, it.sampling));
            let windows = [header.data_window(), header.shared_attributes.display_window];
            (channels.collect::<Vec<_>>(), header.compression, header.blocks, windows)
        };
        let starts = rest.as_chunks().0.get(..header.chunk_count)?.iter().map(|bytes| u64::from_le_bytes(*bytes));
        let is_ours = planes.iter().all(PlaneLayout::is_verbatim) && layout(header) == layout(&ours);
        is_ours.then(|| Self { width, height, format, starts: starts.collect() })
    }
}
