//! Reads what a pass draws into: a target for each fragment output, and its depth and stencil buffer.

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Builder;
use super::expect::ToleranceKey;
use super::image_name::{ImageName, TexturePart};
use super::pass::Round;
use super::state::BlendKeys;
use super::table::Table;
use super::values::{At, Color, List};
use super::words::Word;
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Aspect, Check, Clear, Colors, Draw, Image, ImageId, ImageRef, Plane, Step, Surface, Target};
use crate::texel::Format;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PassKeys {
    /// Width and height; by default those of what it draws `into`, or else the scene's.
    size: Option<At<List<u32, 2>>>,
    /// Samples to a pixel. Outputs are resolved before anything reads them.
    samples: Option<u32>,
    /// Run each draw once for each layer that it draws `into`. Shaders tell them by `gl_ViewIndex`.
    #[serde(default)]
    multiview: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct DepthKeys {
    /// The format of the depth and stencil buffer.
    depth_format: Option<At<Word<Format>>>,
    /// Go on with the depth and stencil buffer of this earlier pass.
    depth_from: Option<At<String>>,
    /// Keep depth and stencil in a part of a `[texture.NAME]`.
    depth_into: Option<At<TexturePart>>,
    /// What depth starts as; 1 by default.
    clear_depth: Option<At<f32>>,
    /// What stencil starts as; 0 by default.
    clear_stencil: Option<u8>,
    /// Compare these with goldens too.
    #[serde(default)]
    golden_attachments: Vec<Word<Aspect>>,
}

/// The image that receives a fragment output.
#[derive(Deserialize, JsonSchema)]
pub(super) struct TargetKeys {
    /// `rgba8` by default, or four 32-bit channels for an integer output.
    format: Option<Word<Format>>,
    /// Draw into a part of a `[texture.NAME]`, over what it holds unless there is a `clear`.
    into: Option<At<TexturePart>>,
    /// What it starts as.
    clear: Option<Color>,
    /// Start as a copy of another image instead.
    over: Option<At<ImageName>>,
    /// Compare it with a golden. By default only the last pass's outputs are.
    golden: Option<bool>,
    /// How far it may be from its golden.
    tolerance: Option<At<ToleranceKey>>,
}

/// What the draws of a pass need to know of its targets.
pub(super) struct Targets {
    pub size: [u32; 2],
    /// The blending of single outputs, by name.
    pub blends: Vec<(Spanned<String>, BlendKeys)>,
    pub multiview: bool,
    pub depth: DepthBuffer,
}

/// What a pass says of its depth and stencil buffer. Whether it has one depends on its draws.
pub(super) struct DepthBuffer {
    keys: DepthKeys,
    /// The tolerance of its goldens.
    tolerance: Option<At<ToleranceKey>>,
    /// What the colour targets have.
    samples: u32,
    layers: u32,
}

impl Builder<'_> {
    /// Takes the keys of a pass's targets, and gives its framebuffer its size and colours.
    pub(super) fn targets(&mut self, table: &mut Table, round: Round) -> Result<Targets, Diagnostic> {
        let span = table.span.clone();
        let keys: PassKeys = table.take()?;
        let mut depth: DepthKeys = table.take()?;
        let mut shared: TargetKeys = table.take()?;
        let samples = keys.samples.unwrap_or(1);
        if !samples.is_power_of_two() || samples > 64 {
            return Err(span.error(format!("`samples` is a power of two up to 64, not {samples}")));
        }
        let into = shared.into.as_ref().map(|part| self.texture_part(part)).transpose()?;
        if depth.depth_into.is_none() && into.is_some_and(|into| !self.has_color(into)) {
            depth.depth_into = shared.into.take();
        }

        let by_default = round.is_final && self.golden;
        let mut others = self.target(&span, &shared, &shared, by_default)?;
        let mut named = Vec::new();
        let mut blends = Vec::new();
        for (_, name, raw) in table.named("target")? {
            let mut table = Table::new(self.file, raw)?;
            let own = table.take()?;
            let blend = table.take()?;
            let name = table.finish()?.with(name);
            named.push((name.clone(), self.target(&name.span, &own, &shared, by_default)?));
            blends.push((name, blend));
        }
        let mut parts: Vec<_> =
            named.iter().map(|(_, target)| target).chain([&others]).filter_map(|target| target.into).collect();
        parts.extend(depth.depth_into.as_ref().map(|part| self.texture_part(part)).transpose()?);
        let size = self.pass_size(&span, &keys, &parts)?;
        let layers = parts.first().map_or(1, |part| part.layers);
        if parts.is_empty() && round.is_repeated {
            let error =
                span.error("each round of this pass would draw into targets of its own, and only the last be kept");
            return Err(error.help("give it `into`, or put `each` in a `[[pass.draw]]`"));
        }
        if parts.is_empty() && keys.multiview {
            return Err(span.error("`multiview` needs layers").help("write into = { texture = \"NAME\", layers = 2 }"));
        }
        self.current_pass().written.extend(parts);

        self.target_goldens(&span, round, &mut named, &mut others)?;
        let framebuffer = &mut self.scene[round.framebuffer].value;
        framebuffer.size = size;
        framebuffer.colors = Colors::PerOutput { samples, named, others };
        let depth = DepthBuffer { keys: depth, tolerance: shared.tolerance, samples, layers };
        Ok(Targets { size, blends, multiview: keys.multiview, depth })
    }

    fn has_color(&self, surface: Surface) -> bool {
        self.scene[surface.image].format.aspects() == [Aspect::Color]
    }

    /// The size of a pass that draws into these parts of textures.
    fn pass_size(&self, span: &Span, keys: &PassKeys, parts: &[Surface]) -> Result<[u32; 2], Diagnostic> {
        let size_of = |part: &Surface| {
            let [width, height, _] = self.scene[part.image].level_extent(part.mip);
            [width, height]
        };
        let stated = keys.size.as_ref().map(|size| self.picture_size(size)).transpose()?;
        let size = stated.or(parts.first().map(size_of)).unwrap_or(self.size);
        let Some(odd) = parts.iter().find(|part| size_of(part) != size) else { return Ok(size) };
        let [pass, level] = [size, size_of(odd)].map(|[width, height]| format!("{width}x{height}"));
        let error = span
            .error(format!("the pass is {pass}, and level {} of `{}` is {level}", odd.mip, self.scene[odd.image].name));
        Err(error.help("a pass takes the size of what it draws into; `viewport` draws to a part of that"))
    }

    fn target(&self, span: &Span, own: &TargetKeys, pass: &TargetKeys, golden: bool) -> Result<Target, Diagnostic> {
        let placed = if own.into.is_some() { own } else { pass };
        let into = placed.into.as_ref().map(|part| self.texture_part(part)).transpose()?;
        let format = match into.map(|into| self.scene[into.image].format) {
            Some(format) if own.format.or(placed.format).is_some_and(|Word(stated)| stated != format) => {
                return Err(span.error(format!("`into` settles the format, which is {format}")));
            }
            Some(format) => Some(format),
            None => own.format.or(pass.format).map(|Word(format)| format),
        };
        if format.is_some_and(|format| format.aspects() != [Aspect::Color]) {
            let error = span.error("a target takes a colour format");
            return Err(error.help("use `depth_format` or `depth_into` for depth and stencil"));
        }
        let start = if own.clear.is_some() || own.over.is_some() { own } else { pass };
        let over = match &start.over {
            Some(_) if start.clear.is_some() => return Err(span.error("give `clear` or `over`, not both")),
            Some(name) => Some(self.required_plane(name)?.image),
            None => None,
        };
        let golden = own.golden.or(pass.golden).unwrap_or(golden);
        let tolerance = golden.then(|| self.tolerance(own.tolerance.as_ref().or(pass.tolerance.as_ref()), format));
        Ok(Target { format, clear: start.clear.map(|Color(color)| color), over, into, golden: tolerance.transpose()? })
    }

    /// Adds the checks of the targets that have goldens.
    fn target_goldens(
        &mut self,
        span: &Span,
        Round { framebuffer, is_final, is_repeated }: Round,
        named: &mut [(Spanned<String>, Target)],
        others: &mut Target,
    ) -> Result<(), Diagnostic> {
        if is_repeated {
            // One round's output would stand for all, so the golden is of the whole texture.
            for target in named.iter_mut().map(|(_, target)| target).chain([others]) {
                if let Some((into, tolerance)) = target.into.zip(target.golden.take()) {
                    self.texture_goldens.entry(into.image).or_insert(span.with(tolerance));
                }
            }
            return Ok(());
        }
        let pass = self.current_pass();
        if is_final {
            let has_golden = others.golden.is_some() || named.iter().any(|(_, target)| target.golden.is_some());
            pass.checks.extend(has_golden.then(|| span.with(Check::Outputs(framebuffer))));
            return Ok(());
        }
        // The bare names of outputs belong to the last pass.
        let mut golden = |name: Option<&Spanned<String>>, target: &mut Target| {
            let title = name.map_or(pass.label.clone(), |name| format!("{}.{}", pass.label, name.value));
            let plane = ImageRef::Output { framebuffer, name: name.cloned() }.into();
            pass.checks.extend(target.golden.take().map(|tolerance| span.with(Check::Golden(title, plane, tolerance))));
        };
        if named.is_empty() {
            golden(None, others);
        } else if others.golden.is_some() {
            return Err(span.error("before the last pass, `golden` goes in each `target` that needs one"));
        }
        named.iter_mut().for_each(|(name, target)| golden(Some(name), target));
        Ok(())
    }

    /// Gives the framebuffer a depth and stencil buffer if it needs one, and adds the step that clears it.
    pub(super) fn attach_depth(
        &mut self,
        span: &Span,
        buffer: &DepthBuffer,
        draws: &[Spanned<Draw>],
        round: Round,
    ) -> Result<(), Diagnostic> {
        let keys = &buffer.keys;
        let uses_depth = draws.iter().any(|draw| draw.state.depth_test) || keys.clear_depth.is_some();
        let uses_stencil = draws.iter().any(|draw| draw.state.stencil_test) || keys.clear_stencil.is_some();
        if let Some(depth) = keys.clear_depth.as_ref().filter(|depth| !(0.0..=1.0).contains(&***depth)) {
            return Err(self.span(depth).error("depth runs from 0 to 1"));
        }
        let usual = if uses_stencil { vk::Format::D32_SFLOAT_S8_UINT } else { vk::Format::D32_SFLOAT };
        let usual = (uses_depth || uses_stencil).then_some(Format::new(usual));
        let Some(surface) = self.depth_surface(span, buffer, usual, round)? else {
            return self.depth_goldens(span, buffer, None, round);
        };
        let format = self.scene[surface.image].format;
        let has = |aspect| format.aspects().contains(&aspect);
        if has(Aspect::Color) || (uses_depth && !has(Aspect::Depth)) || (uses_stencil && !has(Aspect::Stencil)) {
            return Err((span.error(format!("{format} lacks the depth or stencil that this pass uses")))
                .help("set `depth_format` to \"d32_sfloat_s8_uint\" in the pass that makes the buffer"));
        }
        self.scene[round.framebuffer].value.depth_stencil = Some(surface);
        let is_fresh = keys.depth_from.is_none();
        let depth = keys.clear_depth.as_deref().copied().or(is_fresh.then_some(1.0));
        let stencil = keys.clear_stencil.map(u32::from).or(is_fresh.then_some(0));
        if depth.is_some() || stencil.is_some() {
            let clear = Clear { framebuffer: round.framebuffer, color: None, depth, stencil };
            self.current_pass().steps.push(span.with(Step::Clear(clear)));
        }
        self.depth_goldens(span, buffer, Some(surface), round)
    }

    /// Finds or makes the buffer. `usual` is the format that the draws need, if they use one.
    fn depth_surface(
        &mut self,
        span: &Span,
        &DepthBuffer { ref keys, samples, layers, .. }: &DepthBuffer,
        usual: Option<Format>,
        round: Round,
    ) -> Result<Option<Surface>, Diagnostic> {
        let size = self.scene[round.framebuffer].size;
        let surface = match (&keys.depth_from, &keys.depth_into, &keys.depth_format) {
            (Some(_), None, Some(format)) => return Err(self.span(format).error("`depth_from` settles the format")),
            (_, Some(_), Some(format)) => return Err(self.span(format).error("the texture settles the format")),
            (Some(earlier), Some(_), None) => {
                return Err(self.span(earlier).error("give `depth_from` or `depth_into`, not both"));
            }
            (Some(earlier), None, None) => {
                let pass = &self.passes[self.earlier_pass(earlier)?];
                let fits = |surface: &Surface| {
                    let image = &self.scene[surface.image];
                    image.level_extent(surface.mip)[..2] == size && image.samples == samples
                };
                let surface = pass.framebuffer.and_then(|id| self.scene[id].depth_stencil).filter(fits);
                surface.ok_or_else(|| {
                    self.span(earlier).error("that pass has no depth buffer with this pass's size and samples")
                })?
            }
            (None, Some(part), None) if usual.is_none() => {
                return Err(self
                    .span(part)
                    .error("no draw of the pass writes depth or stencil")
                    .help("add `depth = true`"));
            }
            (None, Some(part), None) => self.texture_part(part)?,
            (None, None, format) => {
                let Some(format) = format.as_ref().map(|format| format.0).or(usual) else { return Ok(None) };
                let name = format!("{} depth", self.current_pass().label);
                let image = Image { samples, layers, ..Image::new(name, format, size) };
                Surface { layers, ..self.depth_image(span, image, round).into() }
            }
        };
        Ok(Some(surface))
    }

    /// The rounds of a pass share their depth buffers, since each starts by clearing its own.
    fn depth_image(&mut self, span: &Span, image: Image, round: Round) -> ImageId {
        let layout = |image: &Image| (image.name.clone(), image.format, image.extent, image.layers, image.samples);
        let known = self.scene.images.iter().rposition(|known| round.is_repeated && layout(known) == layout(&image));
        known.map_or_else(|| self.scene.add_image(span.with(image)), ImageId)
    }

    fn depth_goldens(
        &mut self,
        span: &Span,
        buffer: &DepthBuffer,
        surface: Option<Surface>,
        round: Round,
    ) -> Result<(), Diagnostic> {
        for &Word(aspect) in &buffer.keys.golden_attachments {
            if round.is_repeated {
                let error = span.error("`golden_attachments` would be of one round only");
                return Err(error.help("set `golden = true` in the `[texture.NAME]` that the pass draws into"));
            }
            let format = surface.and_then(|surface| self.scene[surface.image].format.plane(aspect));
            let Some((surface, format)) = surface.zip(format) else {
                return Err(span.error("`golden_attachments` names a buffer that no draw of the pass uses"));
            };
            let tolerance = self.tolerance(buffer.tolerance.as_ref(), Some(format))?;
            let plane = Plane { image: ImageRef::Surface(surface), mip: 0, aspect: Some(aspect) };
            let pass = self.current_pass();
            let name = format!("{}.{aspect:?}", pass.label).to_lowercase();
            pass.checks.push(span.with(Check::Golden(name, plane, tolerance)));
        }
        Ok(())
    }
}
