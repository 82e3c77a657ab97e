//! Builds images from files, patterns and inline texels.

use std::num::NonZeroU32;
use std::sync::Arc;

use glam::{DVec3, DVec4, UVec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::paint::{Pattern, next_mip, texel_indices};
use super::values::{At, Color, Either, OrList, OrTable};
use super::words::Word;
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::picture::Picture;
use crate::scene::{Image, ImageId, Shape};
use crate::texel::{Encoding, Format};

/// The size of a pattern that states none.
const PATTERN_SIZE: [u32; 3] = [64, 64, 1];

/// One picture: an image file, a pattern, a colour or texels.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PictureKeys {
    /// A PNG, JPEG or EXR file.
    image: Option<String>,
    /// A generated pattern.
    pattern: Option<Pattern>,
    /// The pattern's colours; white and black by default.
    colors: Option<Vec<Color>>,
    /// How often the pattern repeats across the picture; 4 by default.
    cells: Option<u32>,
    /// One colour for every texel.
    fill: Option<Color>,
    /// Rows of texels, from the top.
    texels: Option<Vec<Vec<Color>>>,
}

/// A count, or a list of pictures.
type Pictures = OrList<NonZeroU32, Vec<At<OrTable<String, PictureKeys>>>>;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ImageKeys {
    /// The pictures of an array texture, or how many layers there are.
    layers: Option<Pictures>,
    /// The pictures of a cube: +x, -x, +y, -y, +z, -z. Several sixes make a cube array. Or how many there are.
    faces: Option<Pictures>,
    /// The pictures of a 3D texture, from w = 0, or how many slices there are.
    slices: Option<Pictures>,
    /// One size for a 1D texture, two for 2D, three for 3D. Files and `texels` have their own.
    size: Option<At<Vec<u32>>>,
    /// The format on the device; by default a file's own, or `rgba8`. Values are stored as written.
    format: Option<Word<Format>>,
    /// Make each further mip level from the first, also after a pass has drawn into that.
    #[serde(default)]
    pub mips: bool,
    /// How many mip levels there are. Those that nothing fills are zero.
    levels: Option<At<u32>>,
}

enum Source<'k> {
    File(Picture),
    Texels(&'k [Vec<Color>]),
    Fill(Color),
    Pattern(Pattern, u32, Vec<DVec4>),
}

impl Source<'_> {
    fn size(&self) -> Option<[u32; 3]> {
        match self {
            Self::File(picture) => Some([picture.width, picture.height, 1]),
            Self::Texels(rows) => Some([rows[0].len() as u32, rows.len() as u32, 1]),
            Self::Fill(_) | Self::Pattern(..) => None,
        }
    }

    /// The first value written in the scene that `format` cannot hold.
    fn misfit(&self, format: Format) -> Option<f64> {
        match self {
            Self::File(_) => None,
            Self::Texels(rows) => rows.iter().flatten().find_map(|Color(color)| format.misfit(*color)),
            Self::Fill(Color(color)) => format.misfit(*color),
            Self::Pattern(_, _, colors) => colors.iter().find_map(|color| format.misfit((*color).into())),
        }
    }

    fn append(&self, format: Format, extent: [u32; 3], texels: &mut Vec<u8>) {
        match self {
            Self::File(picture) if picture.format == format => texels.extend(&picture.texels),
            Self::File(picture) => {
                // An integer texture takes the numbers that the file stores.
                let stored = format.is_integer() && picture.format.encoding() == Encoding::Unorm;
                let most = f64::from(picture.format.channels()[0].bits).exp2() - 1.0;
                let map = |value: f64| if stored { (value * most).round() } else { value };
                picture.format.convert(&picture.texels, format, map, texels);
            }
            Self::Texels(rows) => rows.iter().flatten().for_each(|Color(color)| format.encode(*color, texels)),
            Self::Fill(Color(color)) => {
                let mut texel = Vec::new();
                format.encode(*color, &mut texel);
                texels.extend(texel.repeat(extent.map(|size| size as usize).iter().product()));
            }
            Self::Pattern(pattern, cells, colors) => {
                let depth = if extent[2] > 1 { 0.5 } else { 0.0 };
                for index in texel_indices(extent) {
                    let at =
                        (UVec3::from(index).as_dvec3() + DVec3::new(0.5, 0.5, depth)) / UVec3::from(extent).as_dvec3();
                    format.encode(pattern.color(at, *cells, colors).into(), texels);
                }
            }
        }
    }
}

impl Builder<'_> {
    /// Adds the image that the keys describe; `None` if they describe none.
    pub(super) fn image(
        &mut self,
        name: &str,
        span: &Span,
        picture: &PictureKeys,
        keys: &ImageKeys,
    ) -> Result<Option<ImageId>, Diagnostic> {
        let mut sources: Vec<_> = self.source(span, picture)?.map(|source| span.with(source)).into_iter().collect();
        let stacks = [(&keys.layers, Shape::D2), (&keys.faces, Shape::Cube), (&keys.slices, Shape::D3)];
        let stacks: Vec<_> = stacks.into_iter().filter_map(|(stack, shape)| Some((stack.as_ref()?, shape))).collect();
        let stated_count = stacks
            .iter()
            .find_map(|(stack, _)| if let Either::Short(count) = stack { Some(count.get()) } else { None });
        let lists: Vec<_> = stacks
            .iter()
            .filter_map(|(stack, _)| if let Either::Long(list) = stack { Some(list) } else { None })
            .collect();
        if stacks.len() > 1 || sources.len() + lists.len() > 1 {
            return Err(span.error("a texture takes one picture, or one of `layers`, `faces` and `slices`"));
        }
        for entry in lists.iter().copied().flatten() {
            let span = self.span(entry);
            let source = match &**entry {
                Either::Short(path) => Some(self.picture_file(&span, path)?),
                Either::Long(picture) => self.source(&span, picture)?,
            };
            sources.push(span.with(source.ok_or_else(|| span.error("give `image`, `pattern`, `fill` or `texels`"))?));
        }
        if sources.is_empty() && (keys.size.is_none() || !lists.is_empty()) {
            let has_keys = keys.format.is_some() || keys.mips || keys.levels.is_some() || !stacks.is_empty();
            return if has_keys { Err(span.error("these keys need a picture or a `size`")) } else { Ok(None) };
        }

        let (shape, extent) = self.extent(keys, &sources, !stacks.is_empty())?;
        let of_file = sources.iter().filter_map(|source| match &source.value {
            Source::File(picture) => Some(picture.format),
            _ => None,
        });
        let format = keys.format.map(|Word(format)| format).or(of_file.max_by_key(|format| format.size()));
        let mut image = Image { shape, extent, ..Image::new(name, format.unwrap_or(Format::RGBA8), [1, 1]) };
        let count = stated_count.unwrap_or(sources.len().max(1) as u32);
        match stacks.first() {
            Some((_, Shape::D3)) => (image.shape, image.extent[2]) = (Shape::D3, count),
            Some((_, Shape::Cube)) if !count.is_multiple_of(6) || extent[0] != extent[1] => {
                return Err(span.error("a cube takes six square faces"));
            }
            Some((_, Shape::Cube)) => (image.shape, image.layers) = (Shape::Cube, count),
            _ => image.layers = count,
        }
        let most = image.extent.into_iter().max().unwrap_or(1).ilog2() + 1;
        image.mips = match &keys.levels {
            Some(levels) if (1..=most).contains(&**levels) => **levels,
            Some(levels) => {
                return Err(self.span(levels).error(format!("a texture of this size has 1 to {most} levels")));
            }
            None if keys.mips => most,
            None => 1,
        };
        self.budget.spend_on_image(span, &image, !sources.is_empty())?;
        if !sources.is_empty() && !self.budget.is_measuring() {
            let plane = image.format.plane(image.format.aspects()[0]).unwrap_or(image.format);
            if let Some((span, misfit)) = sources.iter().find_map(|source| Some((&source.span, source.misfit(plane)?)))
            {
                let error = span.error(format!("the texture is {}, which cannot hold {misfit}", image.format));
                return Err(
                    error.help("normalised channels count from 0 to 1; `format = \"rgba32f\"` holds any number")
                );
            }
            let mut texels = Vec::new();
            sources.iter().for_each(|source| source.append(plane, extent, &mut texels));
            image.levels.push(Arc::new(if let Some(count) = stated_count {
                texels.repeat(count as usize)
            } else {
                texels
            }));
            for mip in (1..image.mips).filter(|_| keys.mips) {
                let (from, to) = (image.level_extent(mip - 1), image.level_extent(mip));
                image.levels.push(Arc::new(next_mip(plane, &image.levels[mip as usize - 1], from, to)));
            }
        }
        Ok(Some(self.scene.add_image(span.with(image))))
    }

    /// The shape that `size` gives, and the size of each of a texture's pictures.
    fn extent(
        &self,
        keys: &ImageKeys,
        sources: &[Spanned<Source>],
        is_stack: bool,
    ) -> Result<(Shape, [u32; 3]), Diagnostic> {
        let (stated, shape) = match keys.size.as_ref().map(|size| (size, &size[..])) {
            None => (None, Shape::D2),
            Some((_, &[width @ 1..=u32::MAX])) => (Some([width, 1, 1]), Shape::D1),
            Some((_, &[width, height])) if width.min(height) > 0 => (Some([width, height, 1]), Shape::D2),
            Some((_, &[width, height, depth])) if width.min(height).min(depth) > 0 && !is_stack => {
                (Some([width, height, depth]), Shape::D3)
            }
            Some((size, _)) => {
                return Err(self.span(size).error("a size is 1 to 3 numbers above 0, or 2 for a list of pictures"));
            }
        };
        let is_flat = !sources.is_empty() && sources.iter().all(|source| matches!(source.value, Source::Fill(_)));
        let extent = stated.or_else(|| sources.iter().find_map(|source| source.size()));
        let extent = extent.unwrap_or(if is_flat { [1; 3] } else { PATTERN_SIZE });
        for source in sources {
            if let Some([width, height, _]) = source.size().filter(|size| *size != extent) {
                let wanted = extent.map(|size| size.to_string()).join("x");
                return Err(source
                    .span
                    .error(format!("this picture is {width}x{height}x1, and the texture is {wanted}")));
            }
        }
        Ok((shape, extent))
    }

    fn source<'k>(&mut self, span: &Span, keys: &'k PictureKeys) -> Result<Option<Source<'k>>, Diagnostic> {
        if keys.pattern.is_none() && (keys.colors.is_some() || keys.cells.is_some()) {
            return Err(span.error("`colors` and `cells` need a `pattern`"));
        }
        Ok(Some(match (&keys.image, keys.pattern, keys.fill, &keys.texels) {
            (None, None, None, None) => return Ok(None),
            (Some(path), None, None, None) => self.picture_file(span, path)?,
            (None, Some(pattern), None, None) => {
                let colors: Vec<DVec4> = match &keys.colors {
                    Some(colors) => colors.iter().map(|Color(color)| (*color).into()).collect(),
                    None => vec![DVec4::ONE, DVec4::W],
                };
                if colors.is_empty() || (pattern == Pattern::Corners && colors.len() != 4) {
                    return Err(span.error("a pattern takes at least one of `colors`, and `corners` takes four"));
                }
                Source::Pattern(pattern, keys.cells.unwrap_or(4), colors)
            }
            (None, None, Some(color), None) => Source::Fill(color),
            (None, None, None, Some(rows)) => {
                if rows.is_empty() || rows.iter().any(|row| row.is_empty() || row.len() != rows[0].len()) {
                    return Err(span.error("`texels` is a list of rows that have one length"));
                }
                Source::Texels(rows)
            }
            _ => return Err(span.error("give only one of `image`, `pattern`, `fill` and `texels`")),
        }))
    }

    fn picture_file(&mut self, span: &Span, path: &str) -> Result<Source<'static>, Diagnostic> {
        if let Some([width, height]) = self.budget.spend_on_picture(span, &self.path(span, path)?)? {
            return Ok(Source::File(Picture { width, height, format: Format::RGBA8, texels: Vec::new() }));
        }
        let picture = self.read(span, path, Picture::read)?;
        // Its header was counted at four bytes a pixel.
        let counted = 4 * u64::from(picture.width) * u64::from(picture.height);
        self.budget.spend(span, (picture.texels.len() as u64).saturating_sub(counted))?;
        Ok(Source::File(picture))
    }
}
