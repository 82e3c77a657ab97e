//! Pictures for textures. They are smooth, they tile and they hold floats, so that drivers filter them alike.

use super::Guesser;
use super::name::Name;
use crate::draft::FINE_TEXTURE;
use crate::draft::text::{float, list};
use crate::emitter::reflection::{Dimension, ImageType};
use crate::texel::{Format, Named};

/// The least and greatest value of red, green, blue and alpha.
type Ranges = [[f64; 2]; 4];

const COLORS: Ranges = [[0.15, 0.95], [0.15, 0.95], [0.15, 0.95], [0.6, 1.0]];
/// Whatever is dark, bright or clear enough to take another branch.
const EXTREMES: Ranges = [[0.0, 1.0]; 4];
const SIGNED: Ranges = [[-1.5, 2.5], [-1.5, 2.5], [-1.5, 2.5], [0.2, 1.0]];
const FAINT: Ranges = [[0.01, 0.2], [0.01, 0.2], [0.01, 0.2], [0.1, 0.5]];
const NORMALS: Ranges = [[0.3, 0.7], [0.3, 0.7], [0.8, 1.0], [0.6, 1.0]];
const INTEGERS: Ranges = [[0.0, 3.0]; 4];

/// The format that the shader declares or, for integers, one that it can read.
pub(super) fn texel_format(image: &ImageType) -> Option<Format> {
    let declared = image.format.as_deref().and_then(Format::from_name);
    declared.or_else(|| Format::of(image.sampled, 4).filter(|_| !image.sampled.is_float()))
}

impl Guesser<'_> {
    /// Tables for a texture that is sampled, the likeliest first.
    pub(super) fn sampled(&mut self, name: &str, image: &ImageType, has_sampler: bool) -> Vec<String> {
        let usual = if Name::new(name).has("normal bump") { NORMALS } else { COLORS };
        let format = texel_format(image).map_or("rgba32f".into(), Named::name);
        let mut rest = vec![format!("format = \"{}\"", if image.shadow { "d32_sfloat" } else { &format })];
        let is_filtered = image.sampled.is_float() && matches!(image.dimension, Dimension::D2 | Dimension::Cube);
        rest.extend(is_filtered.then(|| FINE_TEXTURE.to_owned()));
        if has_sampler {
            rest.push(sampler_keys(image.shadow, image.sampled.is_float()));
        }
        let looks: &[(Ranges, bool)] = match () {
            () if !image.sampled.is_float() => &[(INTEGERS, false), (INTEGERS, false)],
            () if image.shadow => &[(COLORS, false), (EXTREMES, false)],
            () if self.code.has_variable_level => &[(usual, true), (EXTREMES, true), (SIGNED, true), (FAINT, true)],
            () => &[(usual, false), (EXTREMES, false), (SIGNED, false), (FAINT, false), (usual, true)],
        };
        let table = |(ranges, has_mips): &(Ranges, bool)| {
            let mips = has_mips.then(|| "mips = true".to_owned());
            let keys = self.picture_keys(image, *ranges).into_iter().chain(rest.clone()).chain(mips);
            format!("{{ {} }}", keys.collect::<Vec<_>>().join(", "))
        };
        looks.iter().map(table).collect()
    }

    /// The lines of a storage image that starts with a picture.
    pub(super) fn stored(&mut self, image: &ImageType) -> Vec<Vec<String>> {
        let looks = if image.sampled.is_float() { [COLORS, EXTREMES] } else { [INTEGERS; 2] };
        looks.into_iter().map(|ranges| self.picture_keys(image, ranges)).collect()
    }

    fn picture_keys(&mut self, image: &ImageType, ranges: Ranges) -> Vec<String> {
        let mut stack = |key: &str, count: u32| {
            let pictures = (0..count).map(|_| format!("    {{ {} }},\n", self.pattern(image, ranges).join(", ")));
            vec![format!("{key} = [\n{}]", pictures.collect::<String>())]
        };
        let mut keys = match image.dimension {
            Dimension::Cube => stack("faces", if image.arrayed { 18 } else { 6 }),
            Dimension::D3 => stack("slices", 4),
            _ if image.arrayed => stack("layers", 4),
            _ => self.pattern(image, ranges),
        };
        keys.extend((image.dimension == Dimension::D1).then(|| "size = [64]".into()));
        keys
    }

    fn pattern(&mut self, image: &ImageType, ranges: Ranges) -> Vec<String> {
        let mut colors: Vec<[f64; 4]> =
            (0..3).map(|_| ranges.map(|[least, most]| self.numbers.next(least, most))).collect();
        if ranges == EXTREMES {
            colors = vec![[0.0; 4], [0.0; 4], colors[0], [1.0; 4]];
        }
        let color = |color: &[f64; 4]| match () {
            () if image.shadow => float(color[0]),
            () if !image.sampled.is_float() => list(color.map(|channel| channel.round().to_string())),
            () if ranges == SIGNED => list(color.map(float)),
            () => format!("\"#{}\"", color.map(|channel| format!("{:02x}", (channel * 255.0) as u8)).concat()),
        };
        let pattern = if image.sampled.is_float() { "waves" } else { "checker" };
        let cells = if image.sampled.is_float() { 1 + (self.numbers.next(0.0, 1.0) > 0.5) as u32 } else { 4 };
        vec![
            format!("pattern = \"{pattern}\""),
            format!("cells = {cells}"),
            format!("colors = {}", list(colors.iter().map(color))),
        ]
    }
}

pub(super) fn sampler_keys(compares: bool, may_filter: bool) -> String {
    match (compares, may_filter) {
        (true, _) => "compare = \"less_or_equal\"",
        (false, true) => "filter = \"linear\", wrap = \"repeat\"",
        (false, false) => "wrap = \"repeat\"",
    }
    .into()
}
