//! Hands the page the exact texels of a failed picture.
//!
//! A page opened from disk may show an image file, but not read its pixels. It may load a script,
//! so the texels go in one: as the rows of an 8-bit PNG, with the layout of their channels.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::check::golden::golden_picture;
use crate::picture::{FORMAT_KEY, Picture, Stored, indexed_png};
use crate::runner::saved::SavedFolder;
use crate::texel::Format;

/// The most pixels of a picture whose values the report shows. A larger one is shown as an image alone.
const MAX_PIXELS: u64 = 4096 * 4096;

/// Saves the script for two files of a case's folder, unless it is there, and gives its path from the output folder.
///
/// Without it the page still shows the pictures, so a failure here is none of the run.
pub(super) fn save(saved: &mut SavedFolder, actual: &str, golden: Option<&str>) -> Option<String> {
    let file = format!("{actual}.js");
    if !saved.holds(&file) {
        let actual = saved.holds(actual).then_some(actual)?;
        let golden = golden.filter(|golden| saved.holds(golden));
        let [actual, golden] = texels(&saved.path(actual), golden.map(|golden| saved.path(golden)).as_deref())?;
        let script = format!("deliverPixels({});\n", [actual, golden].join(", "));
        saved.put(&file, script.as_bytes()).and_then(|_| saved.commit()).ok()?;
    }
    Some(saved.link(&file))
}

/// The two as arguments of the script.
fn texels(actual: &Path, golden: Option<&Path>) -> Option<[String; 2]> {
    let absent = || "null".to_owned();
    if let (Some(actual), Some(golden)) = (as_it_stands(actual), golden.map_or(Some(Some(absent())), as_it_stands)) {
        return Some([actual?, golden?]);
    }
    let actual = Picture::read(actual).ok()?;
    let golden = golden.and_then(|path| Stored::read(path).ok()).map(|file| golden_picture(file, &actual));
    Some([repacked(&actual)?, golden.and_then(|golden| repacked(&golden)).unwrap_or_else(absent)])
}

/// Most files are PNGs whose rows are their texels already, but for a missing alpha, and need no decoding here.
/// The inner value is `None` for such a file that is too large.
fn as_it_stands(path: &Path) -> Option<Option<String>> {
    let bytes = fs::read(path).ok()?;
    let reader = png::Decoder::new(Cursor::new(&bytes)).read_info().ok()?;
    let info = reader.info();
    let format = Format::RGBA8;
    let is_color = matches!(info.color_type, png::ColorType::Rgb | png::ColorType::Rgba);
    let mut tags = info.uncompressed_latin1_text.iter().filter(|chunk| chunk.keyword == FORMAT_KEY);
    let is_plain = info.bit_depth == png::BitDepth::Eight && !info.interlaced && info.trns.is_none();
    (is_color && is_plain && tags.all(|tag| tag.text == format.to_string()))
        .then(|| is_shown(info.width, info.height).then(|| argument(info.width, info.height, format, &bytes)))
}

fn repacked(Picture { width, height, format, texels }: &Picture) -> Option<String> {
    let greys: Vec<_> = (0..=255).map(|level| [level; 3]).collect();
    let png = is_shown(*width, *height).then(|| indexed_png(width * format.size() as u32, *height, &greys, texels))?;
    Some(argument(*width, *height, *format, &png.ok()?))
}

fn is_shown(width: u32, height: u32) -> bool {
    u64::from(width) * u64::from(height) <= MAX_PIXELS
}

fn argument(width: u32, height: u32, format: Format, png: &[u8]) -> String {
    let channels: Vec<Value> = (format.channels().iter())
        .map(|channel| {
            let encoding = format!("{:?}", channel.encoding).to_lowercase();
            json!({ "letter": channel.letter, "shift": channel.shift, "bits": channel.bits, "encoding": encoding })
        })
        .collect();
    let layout = json!({
        "width": width, "height": height, "format": format.to_string(), "size": format.size(), "channels": channels,
    });
    let mut text = format!("[{layout}, \"");
    BASE64_STANDARD.encode_string(png, &mut text);
    text + "\"]"
}
