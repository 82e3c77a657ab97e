//! OpenEXR files, and how float and wide integer formats map to their channels.
//!
//! Floats keep their bits. A 32-bit integer is an unsigned channel, and a 64-bit number is two,
//! such as `R` and `R_high`. 24-bit depth is a float, which holds it exactly.

use ash::vk;
use exr::prelude::{FlatSamples, SampleType};

use super::Picture;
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

/// One plane of a format's file.
pub(super) struct PlaneLayout {
    pub name: String,
    pub sample_type: SampleType,
    channel: Channel,
    /// 1 for the high half of a 64-bit channel.
    part: usize,
}

/// In order of name, as a file has them.
pub(super) fn plane_layouts(format: Format) -> Vec<PlaneLayout> {
    let mut planes = Vec::new();
    for &channel in format.channels() {
        let sample_type = match (channel.encoding, channel.bits) {
            (Encoding::Sfloat, 16) | (Encoding::Ufloat, _) => SampleType::F16,
            (Encoding::Sfloat, 32) | (Encoding::Unorm, _) => SampleType::F32,
            _ => SampleType::U32,
        };
        let names = plane_names(channel).into_iter().enumerate();
        planes.extend(names.map(|(part, name)| PlaneLayout { name, sample_type, channel, part }));
    }
    planes.sort_by(|a, b| a.name.cmp(&b.name));
    planes
}

impl PlaneLayout {
    /// Whether a sample is all the bytes of its channel.
    #[cfg(feature = "cli")]
    pub fn is_verbatim(&self) -> bool {
        self.channel.bits as usize == 8 * self.sample_type.bytes_per_sample()
    }

    /// Appends its sample of each of some texels, which have `size` bytes.
    pub fn append(&self, texels: &[u8], size: usize, samples: &mut Vec<u8>) {
        let Self { channel, part, .. } = *self;
        let texels = texels.chunks_exact(size);
        let first = channel.shift as usize / 8 + 4 * part;
        match (channel.encoding, self.sample_type) {
            (Encoding::Ufloat, _) => {
                samples.extend(
                    texels.flat_map(|texel| ((channel.load(texel) << (15 - channel.bits)) as u16).to_le_bytes()),
                );
            }
            (Encoding::Unorm, _) => {
                samples.extend(texels.flat_map(|texel| (channel.value(channel.load(texel)) as f32).to_le_bytes()));
            }
            (_, SampleType::F16) => samples.extend(texels.flat_map(|texel| [texel[first], texel[first + 1]])),
            _ => samples.extend(texels.flat_map(|texel| [0, 1, 2, 3].map(|byte| texel[first + byte]))),
        }
    }
}

/// Undoes [`PlaneLayout::append`] for sample `at` of a plane that is not plain floats, if the plane has the type that it writes.
fn bits_in(plane: &FlatSamples, at: usize, channel: Channel) -> Option<u64> {
    Some(match (channel.encoding, channel.bits, plane) {
        (Encoding::Ufloat, width, FlatSamples::F16(plane)) => (plane.get(at)?.to_bits() >> (15 - width)).into(),
        (Encoding::Unorm, _, FlatSamples::F32(plane)) => channel.bits_of((*plane.get(at)?).into()),
        (Encoding::Uint | Encoding::Sint, ..) | (_, 64, _) => match plane {
            FlatSamples::U32(plane) => (*plane.get(at)?).into(),
            _ => return None,
        },
        _ => return None,
    })
}

/// Copies samples that are stored as they are to the start of each `stride` bytes.
fn scatter<const N: usize>(samples: impl Iterator<Item = [u8; N]>, texels: &mut [u8], stride: usize) {
    texels.chunks_mut(stride).zip(samples).for_each(|(texel, sample)| texel[..N].copy_from_slice(&sample));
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
            let first = channel.shift as usize / 8;
            match (channel.encoding, channel.bits, &planes[..]) {
                (Encoding::Sfloat, 16, [FlatSamples::F16(plane)]) if plane.len() == self.pixels() => {
                    scatter(plane.iter().map(|half| half.to_le_bytes()), &mut texels[first..], format.size());
                    continue;
                }
                (Encoding::Sfloat, 32, [FlatSamples::F32(plane)]) if plane.len() == self.pixels() => {
                    scatter(plane.iter().map(|float| float.to_le_bytes()), &mut texels[first..], format.size());
                    continue;
                }
                _ => {}
            }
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
