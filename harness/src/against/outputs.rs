//! Finds every output of a scene, its name, and how its bytes are to be read.

use std::collections::HashMap;

use crate::check::twin_buffers::Layout;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Access;
use crate::emitter::source::Span;
use crate::resolve::{Action, Feed, Inputs, Op, Raster, Read, Resolved, Source, Test};
use crate::scene::{Aspect, BufferId, CallProbe, ImageId, RowOrder, RowOrigin, Surface, Tolerance};

/// One source at one read.
pub(super) struct Output<'o> {
    pub name: String,
    /// The step that last writes it, or else its declaration.
    pub span: &'o Span,
    pub content: Content<'o>,
    pub tolerance: Tolerance,
    pub has_golden: bool,
    /// The scene says that it differs, and why.
    pub is_exempt: bool,
    /// The table of calls whose results it holds.
    pub calls: Option<&'o CallProbe>,
}

#[derive(Clone, Copy)]
pub(super) enum Content<'o> {
    Image(Raster, RowOrigin),
    /// The ways in which shaders may write it.
    Buffer(&'o [Layout]),
}

/// What is known of the outputs before they are drawn.
#[derive(Default)]
pub(super) struct Outputs {
    layouts: HashMap<BufferId, Vec<Layout>>,
    /// Those of the sources that have a golden.
    tolerances: HashMap<Source, Tolerance>,
    writers: HashMap<Source, Span>,
}

impl Outputs {
    /// Also has the scene end by reading whatever it has written since its checks last looked.
    pub fn find(resolved: &mut Resolved) -> Result<Self, Diagnostic> {
        let mut outputs = Self::default();
        let mut unread = Vec::new();
        let frame = resolved.scene.frames.saturating_sub(1);
        for op in &resolved.ops {
            if let Action::Read(read) = &op.action {
                outputs.note_goldens(read);
                unread.retain(|source| read.frame != frame || !read.sources.contains(source));
            }
            for source in outputs.written_by(resolved, &op.action) {
                outputs.writers.insert(source, op.span.clone());
                if !unread.contains(&source) {
                    unread.push(source);
                }
            }
        }
        if let Some(Op { span, step, .. }) = resolved.ops.last().filter(|_| !unread.is_empty()) {
            let read = Read { frame, origin: resolved.scene.rules.rows, sources: unread, checks: Vec::new() };
            resolved.ops.push(Op { span: span.clone(), step: *step, action: Action::Read(read) });
        }
        outputs.check_exemptions(resolved)?;
        Ok(outputs)
    }

    /// Refuses an exemption that names no output.
    fn check_exemptions(&self, resolved: &Resolved) -> Result<(), Diagnostic> {
        let exemptions = &resolved.scene.against.exempt;
        if exemptions.is_empty() {
            return Ok(());
        }
        let mut names = Vec::new();
        for op in &resolved.ops {
            if let Action::Read(read) = &op.action {
                names.extend(read.sources.iter().map(|source| self.describe(resolved, read, *source).name));
            }
        }
        match exemptions.iter().find(|exemption| !names.contains(&exemption.name)) {
            Some(unknown) => {
                let error = unknown.span.error(format!("no output called `{}` is compared with OpenGL", unknown.name));
                Err(error.suggest(&unknown.name, names))
            }
            None => Ok(()),
        }
    }

    pub fn describe<'o>(&'o self, resolved: &'o Resolved, read: &'o Read, source: Source) -> Output<'o> {
        let scene = resolved.scene;
        let own_tolerance = self.tolerances.get(&source).copied();
        let mut tolerance = own_tolerance.unwrap_or(scene.against.tolerance);
        let (mut name, declared, content) = match source {
            Source::Buffer(id) => {
                let layouts = self.layouts.get(&id).map_or(&[][..], Vec::as_slice);
                (scene[id].name.clone(), &scene[id].span, Content::Buffer(layouts))
            }
            Source::Level { image, mip, aspect } => {
                let image = resolved.image(image);
                let format = image.format.plane(aspect).unwrap_or(image.format);
                let [width, layer_height, _] = image.level_extent(mip);
                let height = layer_height * image.level_layers(mip);
                // What suits the scene's pictures may admit anything in a small image, or one of another format.
                if tolerance.check(format, u64::from(width) * u64::from(height), Diagnostic::new).is_err() {
                    tolerance = Tolerance::default();
                }
                let raster = Raster { format, width, height, layer_height, order: RowOrder::TopDown };
                (level_name(&image.name, mip, aspect), &image.span, Content::Image(raster, read.origin))
            }
        };
        if read.frame + 1 != scene.frames {
            name += &format!(".frame-{}", read.frame + 1);
        }
        let name = golden_name(read, source, content).unwrap_or(name);
        Output {
            is_exempt: scene.against.exempt.iter().any(|exemption| exemption.name == name),
            name,
            span: self.writers.get(&source).unwrap_or(declared),
            content,
            tolerance,
            calls: calls_in(read, source),
            has_golden: own_tolerance.is_some(),
        }
    }

    fn note_goldens(&mut self, read: &Read) {
        for check in &read.checks {
            if let Test::Golden { tolerance, .. } | Test::BufferGolden { tolerance, .. } = &check.test {
                self.tolerances.insert(read.sources[check.subject.source], *tolerance);
            }
        }
    }

    fn written_by(&mut self, resolved: &Resolved, action: &Action) -> Vec<Source> {
        let of_surface = |surface: Surface| planes(resolved, surface.image, surface.mip);
        match action {
            Action::Draw(draw) => {
                let mut sources: Vec<_> = draw.attachments.surfaces().flat_map(of_surface).collect();
                sources.extend(self.stored_by(resolved, &draw.inputs));
                sources
            }
            Action::Dispatch(dispatch) => self.stored_by(resolved, &dispatch.inputs),
            // These only move what is compared where a shader wrote it, or where a check reads it.
            Action::Fill(..)
            | Action::CopyImage { .. }
            | Action::Blit { .. }
            | Action::Transfer(_)
            | Action::GenerateMips(_)
            | Action::Write { .. }
            | Action::Copy { .. }
            | Action::Read(_) => Vec::new(),
        }
    }

    /// The storage images and buffers that a program may write.
    fn stored_by(&mut self, resolved: &Resolved, inputs: &Inputs) -> Vec<Source> {
        let mut sources = Vec::new();
        for binding in &inputs.bindings {
            let mut declared = binding.declared(&inputs.program.reflection);
            let Some(resource) = declared.find(|it| it.used && it.kind.access() != Access::Read) else { continue };
            for feed in binding.elements.values() {
                let (buffer, layout) = match (&feed.value, resource.kind.block()) {
                    (Feed::Buffer(view), Some(block)) => (view.buffer, Layout::Block(block.clone(), view.start())),
                    (&Feed::TexelBuffer(buffer, format), _) => (buffer, Layout::Texels(format)),
                    (Feed::Texture(texture), _) => {
                        sources.extend(planes(resolved, texture.image, texture.mips.start));
                        continue;
                    }
                    _ => continue,
                };
                sources.push(Source::Buffer(buffer));
                let layouts = self.layouts.entry(buffer).or_default();
                if !layouts.contains(&layout) {
                    layouts.push(layout);
                }
            }
        }
        sources
    }
}

/// Each aspect of a level. A multisampled image has none that can be read: its resolve target stands for it.
fn planes(resolved: &Resolved, image: ImageId, mip: u32) -> Vec<Source> {
    let declared = resolved.image(image);
    let aspects = declared.format.aspects().iter().filter(|_| declared.samples == 1);
    aspects.map(|&aspect| Source::Level { image, mip, aspect }).collect()
}

fn level_name(image: &str, mip: u32, aspect: Aspect) -> String {
    let mut name = image.to_owned();
    if aspect == Aspect::Stencil {
        name += ".stencil";
    }
    if mip > 0 {
        name += &format!(".level-{mip}");
    }
    name
}

/// The name of the golden that shows all of a source at this read, if one does.
fn golden_name(read: &Read, source: Source, content: Content) -> Option<String> {
    let Content::Image(whole, _) = content else { return None };
    read.checks.iter().filter(|check| read.sources[check.subject.source] == source).find_map(|check| {
        match &check.test {
            Test::Golden { name, .. } if check.subject.raster?.height == whole.height => Some(name.clone()),
            _ => None,
        }
    })
}

fn calls_in(read: &Read, source: Source) -> Option<&CallProbe> {
    read.checks.iter().filter(|check| read.sources[check.subject.source] == source).find_map(|check| {
        match &check.test {
            Test::Calls(table) => Some(&**table),
            _ => None,
        }
    })
}
