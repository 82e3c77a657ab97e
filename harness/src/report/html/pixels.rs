//! Hands the page the exact texels of a failed picture.
//!
//! A page opened from disk may show an image file, but not read its pixels. It may load a script, so a PNG or
//! OpenEXR file goes in one, with the layout of its channels. Most files need no decoding here.

use std::fs;
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::check::golden::golden_picture;
use crate::picture::{FORMAT_KEY, Picture, Stored, ZipBlocks, indexed_png};
use crate::runner::saved::SavedFolder;
use crate::texel::Format;

/// The most pixels of a picture whose values the report shows. A larger one is shown as an image alone.
const MAX_PIXELS: u64 = 4096 * 4096;
/// The page decodes this much Base64 at a time. A multiple of 3.
const PART_BYTES: usize = 3 << 18;

/// A file that the page can unpack.
struct Packed {
    width: u32,
    height: u32,
    format: Format,
    /// Where the blocks of an OpenEXR file start. `None` for an 8-bit PNG whose rows are the texels.
    blocks: Option<Vec<u64>>,
    bytes: Vec<u8>,
}

/// Saves the script for two files of a case's folder, unless it is there, and gives its name.
///
/// Without it the page still shows the pictures, so a failure here is none of the run.
pub(super) fn save(saved: &mut SavedFolder, actual: &str, golden: Option<&str>) -> Option<String> {
    let file = format!("{actual}.js");
    if !saved.holds(&file) {
        let script = script(saved, actual, golden)?;
        saved.put(&file, script.as_bytes()).and_then(|_| saved.commit()).ok()?;
    }
    Some(file)
}

fn script(saved: &SavedFolder, actual: &str, golden: Option<&str>) -> Option<String> {
    let path_of = |file: &str| saved.holds(file).then(|| saved.path(file));
    let actual_path = path_of(actual)?;
    let golden_path = golden.and_then(path_of);
    let actual = as_it_stands(fs::read(&actual_path).ok()?);
    let golden = golden_path.as_ref().map(|path| as_it_stands(fs::read(path).ok()?));
    let (actual, golden) = match (actual, golden) {
        (Some(actual), None) => (actual, None),
        (Some(actual), Some(Some(golden))) => (actual, Some(golden)),
        _ => {
            let actual = Picture::read(&actual_path).ok()?;
            let golden =
                golden_path.and_then(|path| Stored::read(&path).ok()).map(|file| golden_picture(file, &actual));
            (repacked(&actual)?, golden.and_then(|golden| repacked(&golden)))
        }
    };
    let mut script = String::from("deliverPixels(");
    actual.append_to(&mut script)?;
    if golden.and_then(|golden| golden.append_to(&mut script)).is_none() {
        script += "null";
    }
    Some(script + ");\n")
}

fn as_it_stands(bytes: Vec<u8>) -> Option<Packed> {
    if let Some(ZipBlocks { width, height, format, starts }) = ZipBlocks::of(&bytes) {
        return Some(Packed { width, height, format, blocks: Some(starts), bytes });
    }
    let reader = png::Decoder::new(Cursor::new(&bytes)).read_info().ok()?;
    let info = reader.info();
    let (width, height) = info.size();
    let format = Format::RGBA8;
    let is_color = matches!(info.color_type, png::ColorType::Rgb | png::ColorType::Rgba);
    let is_plain = info.bit_depth == png::BitDepth::Eight && !info.interlaced && info.trns.is_none();
    let mut tags = info.uncompressed_latin1_text.iter().filter(|chunk| chunk.keyword == FORMAT_KEY);
    let is_texels = is_color && is_plain && tags.all(|tag| tag.text == format.to_string());
    is_texels.then_some(Packed { width, height, format, blocks: None, bytes })
}

fn repacked(&Picture { width, height, format, ref texels }: &Picture) -> Option<Packed> {
    let greys: Vec<_> = (0..=255).map(|level| [level; 3]).collect();
    let bytes = is_shown(width, height).then(|| indexed_png(width * format.size() as u32, height, &greys, texels))?;
    Some(Packed { width, height, format, blocks: None, bytes: bytes.ok()? })
}

fn is_shown(width: u32, height: u32) -> bool {
    u64::from(width) * u64::from(height) <= MAX_PIXELS
}

impl Packed {
    /// Adds it to the arguments of the script, unless it is too large.
    fn append_to(&self, script: &mut String) -> Option<()> {
        let Self { width, height, format, blocks, bytes } = self;
        is_shown(*width, *height).then_some(())?;
        let channels = format.channels().iter().map(|channel| {
            let encoding = format!("{:?}", channel.encoding).to_lowercase();
            let plane = &"RGBA"[channel.index()..][..1];
            json!({ "letter": channel.letter, "shift": channel.shift, "bits": channel.bits, "encoding": encoding, "plane": plane })
        });
        let layout = json!({
            "width": width, "height": height, "format": format.to_string(), "size": format.size(),
            "channels": channels.collect::<Vec<_>>(), "blocks": blocks, "fileBytes": bytes.len(),
        });
        script.reserve(bytes.len() / 2 * 3);
        *script += &format!("[{layout}, [");
        for part in bytes.chunks(PART_BYTES) {
            script.push('"');
            BASE64_STANDARD.encode_string(part, script);
            *script += "\",";
        }
        *script += "]], ";
        Some(())
    }
}
