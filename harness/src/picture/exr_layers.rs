//! Reads every part of an OpenEXR file, and sorts its channels into layers.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::io::{Read, Seek};

use exr::meta::attribute::{IntegerBounds, LevelMode};
use exr::meta::{BlockDescription, MetaData};
use exr::prelude::{AnyChannel, AttributeValue, FlatSamples, ReadChannels, ReadLayers, Text};

use super::Picture;
use super::exr_file::Planes;
use super::fault::{Fault, check_size};
use super::tags::Tags;
use crate::scene::MAX_RESOURCE_BYTES;

/// Colour channels that belong together, or one channel of other data.
pub(super) struct Layer {
    /// Such as `ViewLayer.Combined` or `Z`, after the name of its part if there are several.
    pub name: String,
    pub content: Content,
    pub windows: Windows,
    pub planes: Planes,
}

/// What a layer holds. The first kind that a file has is its picture.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    /// Channels that are called just `R`, `G`, `B` or `Y`.
    MainColor,
    /// Colour, under a name that renderers give to the finished picture.
    Beauty,
    OtherColor,
    Data,
}

/// The rectangle that a file shows, and the one that it has samples for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Windows {
    display: IntegerBounds,
    data: IntegerBounds,
}

pub(super) struct ExrFile {
    /// At least one.
    pub layers: Vec<Layer>,
    pub tags: Tags,
    /// Whether it has smaller levels, which are not read.
    pub has_levels: bool,
}

pub(super) fn decode(mut file: impl Read + Seek) -> Result<ExrFile, Fault> {
    let has_levels = check_headers(&mut file)?;
    file.rewind()?;
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().all_layers();
    // Unless it is pedantic, the reader passes over blocks that the file lacks.
    let image = reader.all_attributes().pedantic().non_parallel().from_buffered(file)?;
    let tags = Tags::read(|key| match image.layer_data.first()?.attributes.other.get(&Text::from(key))? {
        AttributeValue::Text(text) => Some(text.to_string()),
        _ => None,
    });

    let has_parts = image.layer_data.len() > 1;
    let mut layers = Vec::new();
    for part in image.layer_data {
        let part_name = part.attributes.layer_name.as_ref().filter(|_| has_parts).map(Text::to_string);
        let windows = Windows { display: image.attributes.display_window, data: part.absolute_bounds() };
        for Group { name, content, list } in grouped(part.channel_data.list.into_vec(), tags.format.is_some()) {
            let name = match &part_name {
                Some(part) if name.is_empty() => part.clone(),
                Some(part) if !name.starts_with(part) => format!("{part}.{name}"),
                _ => name,
            };
            let planes = Planes { width: part.size.width() as u32, height: part.size.height() as u32, list };
            layers.push(Layer { name, content, windows, planes });
        }
    }
    if layers.is_empty() {
        return Err("it has no channel".into());
    }
    Ok(ExrFile { layers, tags, has_levels })
}

/// Refuses what cannot be read or is too large, and tells whether any part has smaller levels.
fn check_headers(file: impl Read) -> Result<bool, Fault> {
    let headers = MetaData::read_from_buffered(file, false)?.headers;
    let mut bytes = 0;
    for header in &headers {
        if header.deep {
            return Err("it holds deep data, with many samples to a pixel".into());
        }
        if header.channels.list.iter().any(|channel| channel.name == *"RY" || channel.name == *"BY") {
            return Err("it holds luminance and chroma; save it as RGB".into());
        }
        let display = header.shared_attributes.display_window.size;
        check_size(display.width(), display.height(), 16)?;
        check_size(header.layer_size.width(), header.layer_size.height(), header.channels.bytes_per_pixel.max(16))?;
        bytes += header.layer_size.area() * header.channels.bytes_per_pixel;
        if bytes as u64 > MAX_RESOURCE_BYTES {
            return Err(Fault::limit(format!("its parts are past the limit of {} MiB", MAX_RESOURCE_BYTES >> 20)));
        }
    }
    let has_levels = |blocks| matches!(blocks, BlockDescription::Tiles(it) if it.level_mode != LevelMode::Singular);
    Ok(headers.iter().any(|header| has_levels(header.blocks)))
}

struct Group {
    name: String,
    content: Content,
    list: Vec<(String, FlatSamples)>,
}

/// Gathers the colour channels of each prefix. Any other channel stands alone, as grey.
fn grouped(channels: Vec<AnyChannel<FlatSamples>>, is_ours: bool) -> Vec<Group> {
    let names: HashSet<_> = channels.iter().map(|channel| channel.name.to_string()).collect();
    let is_integer = |samples: &FlatSamples| matches!(samples, FlatSamples::U32(_));
    let mut colors = BTreeMap::<String, Vec<(String, FlatSamples)>>::new();
    let mut data = Vec::new();
    for AnyChannel { name, sample_data: samples, .. } in channels {
        let name = name.to_string();
        let (prefix, last) = name.rsplit_once('.').unwrap_or(("", &name));
        let has_sibling = |letter: &str| names.contains(&format!("{}{letter}", &name[..name.len() - last.len()]));
        let role = match last.to_ascii_lowercase().as_str() {
            "r" | "red" => Some("R"),
            "g" | "green" => Some("G"),
            "b" | "blue" => Some("B"),
            "a" | "alpha" => Some("A"),
            "y" if !["R", "G", "B", "X", "x"].into_iter().any(has_sibling) => Some("Y"),
            "r_high" | "g_high" | "b_high" | "a_high" if is_ours => Some(last),
            _ => None,
        };
        let group = colors.entry(prefix.into()).or_default();
        let fits = |role: &&str| {
            group.iter().all(|(taken, others)| taken != role && is_integer(others) == is_integer(&samples))
        };
        match role.filter(fits) {
            Some(role) => group.push((role.into(), samples)),
            None => data.push(Group { name: name.clone(), content: Content::Data, list: vec![("Y".into(), samples)] }),
        }
    }
    let colors = colors.into_iter().filter(|(_, list)| !list.is_empty());
    colors.map(|(name, list)| Group { content: content_of(&name, &list), name, list }).chain(data).collect()
}

fn content_of(prefix: &str, planes: &[(String, FlatSamples)]) -> Content {
    let last = prefix.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    match last.as_str() {
        _ if planes.iter().all(|(role, _)| role == "A") => Content::Data,
        "" => Content::MainColor,
        "combined" | "beauty" | "rgba" | "rgb" | "color" => Content::Beauty,
        _ => Content::OtherColor,
    }
}

impl Windows {
    /// What a viewer shows of the samples: they stay in their place, and the rest is zero.
    pub(super) fn show(self, samples: Picture) -> Picture {
        let Self { display, data } = self;
        if display == data {
            return samples;
        }
        let size = samples.format.size();
        let mut texels = vec![0; display.size.area() * size];
        let left = display.position.x().max(data.position.x());
        let right = display.end().x().min(data.end().x());
        let rows = display.position.y().max(data.position.y())..display.end().y().min(data.end().y());
        for y in rows.filter(|_| left < right) {
            let row_in = |window: IntegerBounds| {
                let row = y.abs_diff(window.position.y()) as usize;
                let start = row * window.size.width() + left.abs_diff(window.position.x()) as usize;
                start * size..(start + right.abs_diff(left) as usize) * size
            };
            texels[row_in(display)].copy_from_slice(&samples.texels[row_in(data)]);
        }
        Picture { width: display.size.width() as u32, height: display.size.height() as u32, texels, ..samples }
    }

    /// Whether the samples are just what is shown, from the origin.
    #[cfg(feature = "cli")]
    pub fn is_plain(self) -> bool {
        self.display == self.data && self.data.position == (0, 0).into()
    }

    /// The same, with nothing to crop or pad.
    #[cfg(feature = "cli")]
    pub(super) fn of_data(self) -> Self {
        Self { display: self.data, ..self }
    }
}

impl fmt::Display for Windows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [data, display] = [self.data, self.display].map(|IntegerBounds { position, size }| {
            format!("{}x{} at ({}, {})", size.width(), size.height(), position.x(), position.y())
        });
        write!(f, "data of {data} in a display of {display}")
    }
}
