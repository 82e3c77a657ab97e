//! OpenEXR files, and how float and wide integer formats map to their channels.
//!
//! Floats keep their bits. A 32-bit integer is an unsigned channel, and a 64-bit number is two,
//! such as `R` and `R_high`. 24-bit depth is a float, which holds it exactly.

use std::io::Cursor;

use ash::vk;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, FlatSamples, Image, Layer, LayerAttributes, WritableImage, f16,
};

use super::Picture;
use super::fault::Fault;
use super::tags::Tags;
use crate::texel::{Channel, Encoding, Format};

/// The channels of one layer, by name.
pub(super) struct Planes {
    pub width: u32,
    pub height: u32,
    pub list: Vec<(String, FlatSamples)>,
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

pub(super) fn encode(picture: &Picture, tags: &Tags) -> Result<Vec<u8>, Fault> {
    let channels = picture.format.channels().iter().flat_map(|&channel| {
        let names = plane_names(channel).into_iter().enumerate();
        names.map(move |(part, name)| AnyChannel::new(name.as_str(), plane_of(picture, channel, part)))
    });
    let mut attributes = LayerAttributes::default();
    for (key, text) in tags.entries() {
        attributes.other.insert(key.into(), AttributeValue::Text(text.as_str().into()));
    }
    let size = (picture.width as usize, picture.height as usize);
    let encoding = exr::prelude::Encoding::SMALL_LOSSLESS;
    let layer = Layer::new(size, attributes, encoding, AnyChannels::sort(channels.collect()));
    let mut bytes = Cursor::new(Vec::new());
    Image::from_layer(layer).write().non_parallel().to_buffered(&mut bytes)?;
    Ok(bytes.into_inner())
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
