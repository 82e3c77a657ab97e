//! OpenEXR files, and how float and wide integer formats map to their channels.
//!
//! Floats keep their bits. A 32-bit integer is an unsigned channel, and a 64-bit number is two,
//! such as `R` and `R_high`. 24-bit depth is a float, which holds it exactly.

use std::io::{Cursor, Read, Seek};

use ash::vk;
use exr::meta::MetaData;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, FlatSamples, Image, Layer, LayerAttributes, ReadChannels, ReadLayers,
    Text, WritableImage, f16,
};

use super::read::{Samples, Stored};
use super::{FORMAT_KEY, Fault, Picture, check_size};
use crate::texel::{Channel, Encoding, Format};

/// The channels of a file, by name.
pub(super) struct Planes {
    width: u32,
    height: u32,
    list: Vec<(String, FlatSamples)>,
}

/// The names of the planes that hold a channel, low bits first.
fn plane_names(channel: Channel) -> Vec<String> {
    let name = ["R", "G", "B", "A"][channel.index()];
    [name.to_owned(), format!("{name}_high")].into_iter().take(channel.bits.div_ceil(32) as usize).collect()
}

/// Plane number `part` of a channel.
fn plane_of(picture: &Picture, channel: Channel, part: usize) -> FlatSamples {
    let bits = picture.texels.chunks_exact(picture.format.size()).map(|texel| channel.load(texel));
    match (channel.encoding, channel.bits) {
        (Encoding::Sfloat, 16) => FlatSamples::F16(bits.map(|bits| f16::from_bits(bits as u16)).collect()),
        (Encoding::Ufloat, width) => {
            FlatSamples::F16(bits.map(|bits| f16::from_bits((bits << (15 - width)) as u16)).collect())
        }
        (Encoding::Sfloat, 32) => FlatSamples::F32(bits.map(|bits| f32::from_bits(bits as u32)).collect()),
        (Encoding::Unorm, _) => FlatSamples::F32(bits.map(|bits| channel.value(bits) as f32).collect()),
        _ => FlatSamples::U32(bits.map(|bits| (bits >> (32 * part)) as u32).collect()),
    }
}

/// Undoes [`plane_of`] for sample `at`, if the plane has the type that it writes.
fn bits_in(plane: &FlatSamples, at: usize, channel: Channel) -> Option<u64> {
    Some(match (channel.encoding, channel.bits, plane) {
        (Encoding::Sfloat, 16, FlatSamples::F16(plane)) => plane.get(at)?.to_bits().into(),
        (Encoding::Ufloat, width, FlatSamples::F16(plane)) => (plane.get(at)?.to_bits() >> (15 - width)).into(),
        (Encoding::Sfloat, 32, FlatSamples::F32(plane)) => plane.get(at)?.to_bits().into(),
        (Encoding::Unorm, _, FlatSamples::F32(plane)) => channel.bits_of((*plane.get(at)?).into()),
        (Encoding::Uint | Encoding::Sint, ..) | (_, 64, _) => match plane {
            FlatSamples::U32(plane) => (*plane.get(at)?).into(),
            _ => return None,
        },
        _ => return None,
    })
}

pub(super) fn encode(picture: &Picture) -> Result<Vec<u8>, Fault> {
    let channels = picture.format.channels().iter().flat_map(|&channel| {
        let names = plane_names(channel).into_iter().enumerate();
        names.map(move |(part, name)| AnyChannel::new(name.as_str(), plane_of(picture, channel, part)))
    });
    let mut attributes = LayerAttributes::default();
    attributes.other.insert(FORMAT_KEY.into(), AttributeValue::Text(picture.format.to_string().as_str().into()));
    let size = (picture.width as usize, picture.height as usize);
    let encoding = exr::prelude::Encoding::SMALL_LOSSLESS;
    let layer = Layer::new(size, attributes, encoding, AnyChannels::sort(channels.collect()));
    let mut bytes = Cursor::new(Vec::new());
    Image::from_layer(layer).write().non_parallel().to_buffered(&mut bytes)?;
    Ok(bytes.into_inner())
}

pub(super) fn decode(mut file: impl Read + Seek) -> Result<Stored, Fault> {
    for header in MetaData::read_from_buffered(&mut file, false)?.headers {
        check_size(header.layer_size.width(), header.layer_size.height(), header.channels.bytes_per_pixel.max(16))?;
    }
    file.rewind()?;
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    // Unless it is pedantic, the reader passes over blocks that the file lacks.
    let layer = reader.all_attributes().pedantic().non_parallel().from_buffered(file)?.layer_data;
    let tag = match layer.attributes.other.get(&Text::from(FORMAT_KEY)) {
        Some(AttributeValue::Text(name)) => Some(name.to_string()),
        _ => None,
    };
    let list = layer.channel_data.list.into_iter().map(|channel| (channel.name.to_string(), channel.sample_data));
    let planes = Planes { width: layer.size.width() as u32, height: layer.size.height() as u32, list: list.collect() };
    if planes.colors().iter().all(Option::is_none) {
        return Err("it has no R, G, B, A or Y channel".into());
    }
    Ok(Stored { samples: Samples::Exr(planes), tag })
}

impl Planes {
    fn find(&self, name: &str) -> Option<&FlatSamples> {
        self.list.iter().find(|(known, _)| known == name).map(|(_, samples)| samples)
    }

    fn colors(&self) -> [Option<&FlatSamples>; 4] {
        let color = |name| self.find(name).or(self.find("Y"));
        [color("R"), color("G"), color("B"), self.find("A")]
    }

    fn pixels(&self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The picture in `format` that would be written as these planes, if there is one.
    pub fn unpack(&self, format: Format) -> Option<Picture> {
        if format.channels().iter().map(|&channel| plane_names(channel).len()).sum::<usize>() != self.list.len() {
            return None;
        }
        let mut texels = vec![0; self.pixels() * format.size()];
        for &channel in format.channels() {
            let planes: Vec<_> = plane_names(channel).iter().map(|name| self.find(name)).collect::<Option<_>>()?;
            for (at, texel) in texels.chunks_exact_mut(format.size()).enumerate() {
                let bits = planes.iter().try_rfold(0, |high, plane| Some(high << 32 | bits_in(plane, at, channel)?))?;
                channel.store(bits, texel);
            }
        }
        Some(Picture { width: self.width, height: self.height, format, texels })
    }

    /// Four 32-bit channels: integers if every plane holds integers, and floats otherwise.
    pub fn to_plain(&self) -> Picture {
        let colors = self.colors();
        let integers = colors.iter().flatten().all(|plane| matches!(plane, FlatSamples::U32(_)));
        let mut texels = Vec::with_capacity(self.pixels() * 16);
        for at in 0..self.pixels() {
            for (plane, absent) in colors.iter().zip([0u32, 0, 0, 1]) {
                let sample = plane.map_or(absent.into(), |plane| plane.value_by_flat_index(at));
                texels.extend(if integers { sample.to_u32() } else { sample.to_f32().to_bits() }.to_le_bytes());
            }
        }
        let format = if integers { vk::Format::R32G32B32A32_UINT } else { vk::Format::R32G32B32A32_SFLOAT };
        Picture { width: self.width, height: self.height, format: Format::new(format), texels }
    }
}
