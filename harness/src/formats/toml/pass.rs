//! Reads a `[[pass]]`: its targets, and its draws or its dispatch.

use std::collections::BTreeMap;

use ash::vk;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bind::ImageName;
use super::expect::ToleranceKey;
use super::program::ProgramKeys;
use super::table::Table;
use super::values::{At, Color, List};
use super::words::Word;
use super::{Builder, file_safe, find};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{
    Aspect, Check, Clear, Colors, Dispatch, Draw, Framebuffer, FramebufferId, Image, ImageRef, Plane, Step, Target,
};
use crate::texel::Format;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PassName {
    /// What later passes and expectations call it.
    name: Option<At<String>>,
    /// Makes it a compute pass, with so many workgroups in x, y and z.
    dispatch: Option<At<Vec<u32>>>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct PassKeys {
    /// Width and height; the scene's by default.
    size: Option<At<List<u32, 2>>>,
    /// Samples to a pixel. Outputs are resolved before anything reads them.
    samples: Option<u32>,
    /// Settings for single fragment outputs, by name.
    #[serde(default)]
    target: BTreeMap<String, At<TargetKeys>>,
    /// The format of the depth and stencil buffer.
    depth_format: Option<At<Word<Format>>>,
    /// Go on with the depth and stencil buffer of this earlier pass.
    depth_from: Option<At<String>>,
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
#[serde(deny_unknown_fields)]
pub(super) struct TargetKeys {
    /// `rgba8` by default, or four 32-bit channels for an integer output.
    format: Option<Word<Format>>,
    /// What it starts as.
    clear: Option<Color>,
    /// Start as a copy of another image instead.
    over: Option<At<ImageName>>,
    /// Compare it with a golden. By default only the last pass's outputs are.
    golden: Option<bool>,
    /// How far it may be from its golden.
    tolerance: Option<At<ToleranceKey>>,
}

/// A pass that has been read.
pub(super) struct Pass {
    /// `None` for a compute pass.
    pub framebuffer: Option<FramebufferId>,
    /// What it does, and then what is checked.
    pub steps: Vec<Spanned<Step>>,
    /// Whether an image of it is compared with a golden.
    pub has_golden: bool,
}

impl Builder<'_> {
    /// `is_final` marks the last pass that draws.
    pub(super) fn pass(&mut self, mut table: Table, is_final: bool) -> Result<(), Diagnostic> {
        let PassName { name, dispatch } = table.take()?;
        let label = name.as_ref().map_or_else(|| format!("pass{}", self.passes.len() + 1), |name| name.to_string());
        let pass = match dispatch {
            Some(groups) => self.compute_pass(table, &groups)?,
            None => self.graphics_pass(table, &label, is_final)?,
        };
        if let Some(name) = name {
            file_safe(&self.span(&name), &name)?;
            if self.pass_names.insert(label, self.passes.len()).is_some() {
                return Err(self.span(&name).error(format!("an earlier pass is called `{}` too", *name)));
            }
        } else {
            self.pass_names.entry(label).or_insert(self.passes.len());
        }
        self.passes.push(pass);
        Ok(())
    }

    fn compute_pass(&mut self, mut table: Table, groups: &At<Vec<u32>>) -> Result<Pass, Diagnostic> {
        if !(1..=3).contains(&groups.len()) || groups.contains(&0) {
            return Err(self.span(groups).error("`dispatch` is 1 to 3 numbers of workgroups, each above 0"));
        }
        let program = ProgramKeys::take(&mut table)?;
        let compile = table.take()?;
        let binds = self.binds(&mut table, self.size)?;
        let span = table.finish()?;
        let program = self.program(&span, &program, None, self.options(&self.options, &compile))?.id;
        let groups = std::array::from_fn(|axis| groups.get(axis).copied().unwrap_or(1));
        let steps = vec![span.with(Step::Dispatch(Dispatch { program, binds, groups, indirect: None }))];
        Ok(Pass { framebuffer: None, steps, has_golden: false })
    }

    fn graphics_pass(&mut self, mut table: Table, label: &str, is_final: bool) -> Result<Pass, Diagnostic> {
        let (keys, shared): (PassKeys, TargetKeys) = (table.take()?, table.take()?);
        let size = keys.size.as_ref().map_or(Ok(self.size), |size| self.picture_size(size))?;
        let draw_tables = table.list("draw")?;
        let own = self.draw_table(table, size)?;
        let span = &own.span;
        let samples = keys.samples.unwrap_or(1);
        if !samples.is_power_of_two() || samples > 64 {
            return Err(span.error(format!("`samples` is a power of two up to 64, not {samples}")));
        }

        let by_default = is_final && self.golden;
        let mut others = self.target(span, &shared, &shared, by_default)?;
        let mut named = Vec::new();
        for (name, target) in &keys.target {
            let at = self.span(target);
            named.push((at.with(name.clone()), self.target(&at, target, &shared, by_default)?));
        }
        let mut checks = Vec::new();
        let has_outputs = others.golden.is_some() || named.iter().any(|(_, target)| target.golden.is_some());
        let framebuffer = FramebufferId(self.scene.framebuffers.len());
        if is_final {
            checks.extend(has_outputs.then_some(Check::Outputs(framebuffer)));
        } else {
            // The bare names of outputs belong to the last pass.
            let mut golden = |name: Option<&Spanned<String>>, target: &mut Target| {
                let title = name.map_or(label.into(), |name| format!("{label}.{}", name.value));
                let plane = ImageRef::Output { framebuffer, name: name.cloned() }.into();
                checks.extend(target.golden.take().map(|tolerance| Check::Golden(title, plane, tolerance)));
            };
            if named.is_empty() {
                golden(None, &mut others);
            } else if others.golden.is_some() {
                return Err(span.error("before the last pass, `golden` goes in each `target` that needs one"));
            }
            named.iter_mut().for_each(|(name, target)| golden(Some(name), target));
        }
        let colors = Colors::PerOutput { samples, named, others };
        self.scene.add_framebuffer(span.with(Framebuffer { name: label.into(), size, colors, depth_stencil: None }));

        let mut draws = Vec::new();
        if draw_tables.is_empty() {
            draws.push(span.with(self.draw(&own, None, framebuffer)?));
        }
        for table in draw_tables {
            let table = self.draw_table(table, size)?;
            draws.push(table.span.with(self.draw(&table, Some(&own), framebuffer)?));
        }
        let clear = self.attach_depth(span, &keys, &draws, framebuffer)?;
        for &Word(aspect) in &keys.golden_attachments {
            let name = format!("{label}.{aspect:?}").to_lowercase();
            let image = self.scene[framebuffer].depth_stencil.map(|surface| surface.image);
            let format = image.and_then(|image| self.scene.images[image.0].format.plane(aspect));
            let Some((image, format)) = image.zip(format) else {
                return Err(span.error("`golden_attachments` names a buffer that no draw of the pass uses"));
            };
            let tolerance = self.tolerance(shared.tolerance.as_ref(), Some(format))?;
            let plane = Plane { image: ImageRef::Declared(image), mip: 0, aspect: Some(aspect) };
            checks.push(Check::Golden(name, plane, tolerance));
        }

        let has_golden = !checks.is_empty();
        let mut steps: Vec<_> = clear.map(|clear| span.with(Step::Clear(clear))).into_iter().collect();
        steps.extend(draws.into_iter().map(|draw| draw.span.with(Step::Draw(draw.value.into()))));
        steps.extend(checks.into_iter().map(|check| span.with(Step::Check(check.into()))));
        Ok(Pass { framebuffer: Some(framebuffer), steps, has_golden })
    }

    fn target(&self, span: &Span, own: &TargetKeys, pass: &TargetKeys, golden: bool) -> Result<Target, Diagnostic> {
        let format = own.format.or(pass.format).map(|Word(format)| format);
        if format.is_some_and(|format| format.aspects() != [Aspect::Color]) {
            return Err(span.error("a target takes a colour format").help("use `depth_format` for depth and stencil"));
        }
        let start = if own.clear.is_some() || own.over.is_some() { own } else { pass };
        let over = match &start.over {
            Some(_) if start.clear.is_some() => return Err(span.error("give `clear` or `over`, not both")),
            Some(name) => Some(
                (self.plane(&self.span(name), name, None)?)
                    .ok_or_else(|| self.span(name).error("name a `pass` or a `texture`"))?
                    .image,
            ),
            None => None,
        };
        let golden = own.golden.or(pass.golden).unwrap_or(golden);
        let tolerance = golden.then(|| self.tolerance(own.tolerance.as_ref().or(pass.tolerance.as_ref()), format));
        Ok(Target {
            format,
            clear: start.clear.map(|Color(color)| color),
            over,
            into: None,
            golden: tolerance.transpose()?,
        })
    }

    /// Gives the framebuffer a depth and stencil buffer if it needs one, and says how to clear it.
    fn attach_depth(
        &mut self,
        span: &Span,
        keys: &PassKeys,
        draws: &[Spanned<Draw>],
        framebuffer: FramebufferId,
    ) -> Result<Option<Clear>, Diagnostic> {
        let uses_depth = draws.iter().any(|draw| draw.state.depth_test) || keys.clear_depth.is_some();
        let uses_stencil = draws.iter().any(|draw| draw.state.stencil_test) || keys.clear_stencil.is_some();
        let depth = keys.clear_depth.as_deref().copied();
        if let Some(depth) = keys.clear_depth.as_ref().filter(|depth| !(0.0..=1.0).contains(&***depth)) {
            return Err(self.span(depth).error("depth runs from 0 to 1"));
        }
        let mut clear = Clear { framebuffer, color: None, depth, stencil: keys.clear_stencil.map(u32::from) };
        let Framebuffer { name, size, .. } = &self.scene.framebuffers[framebuffer.0].value;
        let (size, samples) = (*size, keys.samples.unwrap_or(1));
        let image = match (&keys.depth_from, &keys.depth_format) {
            (Some(_), Some(format)) => return Err(self.span(format).error("`depth_from` settles the format")),
            (Some(earlier), None) => {
                let at = self.span(earlier);
                let pass = &self.passes[*find(&self.pass_names, &at, earlier, "earlier pass")?];
                let image = pass.framebuffer.and_then(|id| self.scene[id].depth_stencil).map(|surface| surface.image);
                let fits = |image: &Image| image.extent[..2] == size && image.samples == samples;
                (image.filter(|image| fits(&self.scene.images[image.0])))
                    .ok_or_else(|| at.error("that pass has no depth buffer with this pass's size and samples"))?
            }
            (None, None) if !uses_depth && !uses_stencil => return Ok(None),
            (None, format) => {
                let usual = if uses_stencil { vk::Format::D32_SFLOAT_S8_UINT } else { vk::Format::D32_SFLOAT };
                let format = format.as_ref().map_or(Format::new(usual), |format| format.0);
                clear.depth.get_or_insert(1.0);
                clear.stencil.get_or_insert(0);
                let image = Image { samples, ..Image::new(format!("{name} depth"), format, size) };
                self.scene.add_image(span.with(image))
            }
        };
        let format = self.scene.images[image.0].format;
        let has = |aspect| format.aspects().contains(&aspect);
        if has(Aspect::Color) || (uses_depth && !has(Aspect::Depth)) || (uses_stencil && !has(Aspect::Stencil)) {
            return Err((span.error(format!("{format} lacks the depth or stencil that this pass uses")))
                .help("set `depth_format` to \"d32_sfloat_s8_uint\" in the pass that makes the buffer"));
        }
        self.scene.framebuffers[framebuffer.0].value.depth_stencil = Some(image.into());
        Ok((clear.depth.is_some() || clear.stencil.is_some()).then_some(clear))
    }
}
