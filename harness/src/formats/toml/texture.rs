//! Builds images from files, patterns and inline texels.

use std::num::NonZeroU32;
use std::sync::Arc;

use glam::{DVec3, DVec4, UVec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::paint::{Pattern, texel_indices};
use super::texture_files::FileImage;
use super::values::{At, Color, Either, OrList, OrTable};
use super::words::Word;
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Image, ImageId, Shape};
use crate::texel::{Format, next_mip};

/// The size of a pattern that states none.
const PATTERN_SIZE: [u32; 3] = [64, 64, 1];

/// One picture: an image file, a pattern, a colour or texels.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PictureKeys {
    /// A picture, KTX or DDS file. `#NAME` after it takes a layer of an EXR file, or a texture of a glTF file.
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
    File(FileImage),
    Texels(&'k [Vec<Color>]),
    Fill(Color),
    Pattern(Pattern, u32, Vec<DVec4>),
}

impl Source<'_> {
    fn size(&self) -> Option<[u32; 3]> {
        match self {
            Self::File(file) => Some(file.image.extent),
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

    fn file(&self) -> Option<&FileImage> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// The texels of one of the levels that it has. `extent` is that of the first.
    fn level(&self, mip: u32, format: Format, extent: [u32; 3]) -> Arc<Vec<u8>> {
        let mut texels = Vec::new();
        match self {
            Self::File(file) => return file.level(mip, format),
            Self::Texels(rows) => rows.iter().flatten().for_each(|Color(color)| format.encode(*color, &mut texels)),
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
                    format.encode(pattern.color(at, *cells, colors).into(), &mut texels);
                }
            }
        }
        Arc::new(texels)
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
                Either::Short(path) => Some(Source::File(self.file_image(&span, path)?)),
                Either::Long(picture) => self.source(&span, picture)?,
            };
            sources.push(span.with(source.ok_or_else(|| span.error("give `image`, `pattern`, `fill` or `texels`"))?));
        }
        if sources.is_empty() && (keys.size.is_none() || !lists.is_empty()) {
            let has_keys = keys.format.is_some() || keys.mips || keys.levels.is_some() || !stacks.is_empty();
            return if has_keys { Err(span.error("these keys need a picture or a `size`")) } else { Ok(None) };
        }

        let (shape, extent) = self.extent(keys, &sources, !stacks.is_empty())?;
        let format = format_of(keys.format.map(|Word(format)| format), &sources)?;
        let mut image = Image { shape, extent, ..Image::new(name, format, [1, 1]) };
        let count = stated_count.unwrap_or(sources.len().max(1) as u32);
        match stacks.first() {
            Some((_, Shape::D3)) => (image.shape, image.extent[2]) = (Shape::D3, count),
            Some((_, Shape::Cube)) if !count.is_multiple_of(6) || extent[0] != extent[1] => {
                return Err(span.error("a cube takes six square faces"));
            }
            Some((_, Shape::Cube)) => (image.shape, image.layers) = (Shape::Cube, count),
            _ => image.layers = count,
        }
        for (span, file) in sources.iter().filter_map(|source| Some((&source.span, &source.file()?.image))) {
            let is_flat = file.layers == 1 && file.shape != Shape::D3;
            if !is_flat && !stacks.is_empty() {
                return Err(span
                    .error("this file has layers, faces or slices of its own")
                    .help("give it alone, as `image`"));
            }
            // A `size` may make a 2D texture of a 1D file, or the other way.
            if stacks.is_empty() && (keys.size.is_none() || matches!(file.shape, Shape::Cube | Shape::D3)) {
                image.shape = file.shape;
            }
            image.layers = image.layers.max(file.layers);
        }
        let most = image.extent.into_iter().max().unwrap_or(1).ilog2() + 1;
        image.mips = match &keys.levels {
            Some(levels) if (1..=most).contains(&**levels) => **levels,
            Some(levels) => {
                return Err(self.span(levels).error(format!("a texture of this size has 1 to {most} levels")));
            }
            None if keys.mips => most,
            None => given_levels(&image, &sources),
        };
        self.budget.spend_on_image(span, &image, !sources.is_empty())?;
        if !sources.is_empty() && !self.budget.is_measuring() {
            fill_levels(&mut image, &sources, extent, stated_count.unwrap_or(1) as usize, keys.mips)?;
        }
        let id = self.scene.add_image(span.with(image));
        self.wraps.extend(sources.first().and_then(|source| Some((id, source.file()?.wrap?))));
        Ok(Some(id))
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
            if let Some([width, height, depth]) = source.size().filter(|size| *size != extent) {
                let wanted = extent.map(|size| size.to_string()).join("x");
                return Err(source
                    .span
                    .error(format!("this picture is {width}x{height}x{depth}, and the texture is {wanted}")));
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
            (Some(path), None, None, None) => Source::File(self.file_image(span, path)?),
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
}

/// The format that is stated, or else the widest of the files'.
fn format_of(stated: Option<Format>, sources: &[Spanned<Source>]) -> Result<Format, Diagnostic> {
    let mut formats = Vec::new();
    for source in sources {
        formats.push(match (source.file(), stated) {
            (Some(file), Some(stated)) => Some(file.format_for(&source.span, stated)?),
            (file, _) => file.map(|file| file.image.format),
        });
    }
    let format = formats.iter().flatten().copied().max_by_key(|format| (format.is_compressed(), format.size()));
    let format = format.or(stated).unwrap_or(Format::RGBA8);
    match sources.iter().zip(formats).find(|(_, own)| format.is_compressed() && *own != Some(format)) {
        Some((source, _)) => {
            Err(source.span.error(format!("another of the texture's pictures is {format}, and this is not")))
        }
        None => Ok(format),
    }
}

/// Gives an image the levels that all of its sources have, each `copies` times. With `mips`, it makes the rest.
fn fill_levels(
    image: &mut Image,
    sources: &[Spanned<Source>],
    extent: [u32; 3],
    copies: usize,
    mips: bool,
) -> Result<(), Diagnostic> {
    let plane = image.format.plane(image.format.aspects()[0]).unwrap_or(image.format);
    if let Some((span, misfit)) = sources.iter().find_map(|source| Some((&source.span, source.misfit(plane)?))) {
        let error = span.error(format!("the texture is {}, which cannot hold {misfit}", image.format));
        return Err(error.help("normalised channels count from 0 to 1; `format = \"rgba32f\"` holds any number"));
    }
    for mip in 0..given_levels(image, sources).min(image.mips) {
        image.levels.push(match sources {
            [only] if copies == 1 => only.level(mip, plane, extent),
            _ => {
                let mut texels = Vec::new();
                sources.iter().for_each(|source| texels.extend(source.level(mip, plane, extent).iter()));
                Arc::new(if copies > 1 { texels.repeat(copies) } else { texels })
            }
        });
    }
    let given = image.levels.len() as u32;
    if given < image.mips && image.format.is_compressed() {
        let error = sources[0].span.error(format!("the file has {given} of the texture's {} levels", image.mips));
        return Err(error.help(format!("{} is taken as it is, so save the file with its levels", image.format)));
    }
    for mip in (given..image.mips).filter(|_| mips) {
        let larger = &image.levels[mip as usize - 1];
        image.levels.push(Arc::new(next_mip(plane, larger, image.level_extent(mip - 1), image.level_extent(mip))));
    }
    Ok(())
}

/// How many levels all the sources have. Those of flat pictures are no levels of the 3D texture that they make.
fn given_levels(image: &Image, sources: &[Spanned<Source>]) -> u32 {
    let fits = |file: &&FileImage| file.image.extent == image.extent;
    sources.iter().map(|source| source.file().filter(fits).map_or(1, |file| file.image.mips)).min().unwrap_or(1)
}
