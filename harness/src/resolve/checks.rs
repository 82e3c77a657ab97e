//! Finds the bytes that each expectation looks at. Neighbouring ones share one read.

use std::sync::Arc;

use super::buffers::Buffers;
use super::images::Images;
use super::members::Part;
use super::names::{Holder, Referent};
use super::{Action, Raster, Read, Readback, ResolvedCheck, Result, Source, Test};
use crate::emitter::reflection::{Numeric, Scalar};
use crate::emitter::source::Span;
use crate::scene::{
    BufferId, Check, Data, FramebufferId, ImageRef, Margin, PixelProbe, Plane, Rect, RowOrder, Tolerance, ValueProbe,
    ValuesAt,
};
use crate::texel::{Format, Number};

/// An image this large is read by itself, so that an executor need not hold copies of several at once.
const LARGE_READ_BYTES: u64 = 16 << 20;

pub(super) fn resolve(images: &mut Images, buffers: &Buffers, span: &Span, check: &Check) -> Result<()> {
    let frame = images.timeline.scene.frames - 1;
    Checker { images, buffers, span, frame, suffix: String::new() }.check(check)
}

/// Resolves the check of one step.
struct Checker<'a, 'c> {
    images: &'c mut Images<'a>,
    buffers: &'c Buffers<'c>,
    span: &'c Span,
    /// From 0.
    frame: u32,
    /// What follows the name of a golden.
    suffix: String,
}

/// The bytes that a check looks at, before they have their place in a read.
struct Subject {
    source: Source,
    readback: Readback,
}

impl Checker<'_, '_> {
    fn check(&mut self, check: &Check) -> Result<()> {
        match check {
            Check::Pixels(probe) => {
                let subject = self.image(&probe.plane)?;
                let test = self.pixels(probe, &subject.readback)?;
                self.add(subject, |_| test);
            }
            Check::Values(probe) => {
                let subject = self.subject(&probe.data)?;
                let test = self.values(probe)?;
                self.add(subject, |_| test);
            }
            Check::Calls(probe) => {
                let subject = self.image(&probe.plane)?;
                self.add(subject, |_| Test::Calls(Arc::clone(probe)));
            }
            Check::Alike(a, b, metric) => {
                let subject = self.subject(a)?;
                let other = self.subject(b)?;
                self.add(subject, |read| Test::Alike(other.place_in(read), metric.clone()));
            }
            Check::Golden(name, plane, tolerance) => self.golden(name, plane, *tolerance, false)?,
            Check::OpaqueGolden(name, plane, tolerance) => self.golden(name, plane, *tolerance, true)?,
            Check::BufferGolden(name, buffer, tolerance) => self.buffer_golden(name, *buffer, *tolerance)?,
            Check::Outputs(framebuffer) => self.outputs(*framebuffer)?,
            Check::InFrame(frame, check) => {
                let frames = self.images.timeline.scene.frames;
                if !(1..=frames).contains(frame) {
                    let message = format!("there is no frame {frame}: the scene has frames 1 to {frames}");
                    return Err(self.span.error(message).into());
                }
                self.frame = frame - 1;
                self.suffix = format!(".frame-{frame}");
                self.check(check)?;
            }
        }
        Ok(())
    }

    fn outputs(&mut self, framebuffer: FramebufferId) -> Result<()> {
        let drawn = self.images.outputs.of(framebuffer).filter(|_| self.images.drawn.contains(&framebuffer));
        for output in drawn.unwrap_or_default().to_vec() {
            if let Some(tolerance) = output.target.golden {
                self.golden(&output.name, &ImageRef::Surface(output.result()).into(), tolerance, false)?;
            }
        }
        Ok(())
    }

    fn golden(&mut self, name: &str, plane: &Plane, tolerance: Tolerance, is_opaque: bool) -> Result<()> {
        let subject = self.image(plane)?;
        if let Some(Raster { format, width, height, .. }) = subject.readback.raster {
            tolerance.check(format, u64::from(width) * u64::from(height), |message| self.span.error(message))?;
        }
        let blank = match subject.source {
            Source::Level { image, aspect, .. } => self.images.timeline.blank(image, aspect),
            Source::Buffer(_) => None,
        };
        let name = format!("{name}{}", self.suffix);
        self.add(subject, |_| Test::Golden { name, tolerance, blank, is_opaque });
        Ok(())
    }

    fn buffer_golden(&mut self, name: &str, buffer: BufferId, tolerance: Tolerance) -> Result<()> {
        let layout = Arc::new(self.buffers.layout(buffer));
        if tolerance.flip.is_some() {
            return Err(self.span.error("`flip` applies to pictures, not to a buffer").into());
        }
        let floats = Format::new(ash::vk::Format::R32_SFLOAT);
        tolerance.check(floats, layout.size.div_ceil(4), |message| self.span.error(message))?;
        let name = format!("{name}{}", self.suffix);
        let initial = Arc::clone(&self.images.timeline.scene[buffer].data);
        self.add(self.buffer(buffer), |_| Test::BufferGolden { name, tolerance, layout, initial });
        Ok(())
    }

    fn subject(&mut self, data: &Data) -> Result<Subject> {
        match data {
            Data::Buffer(buffer) => Ok(self.buffer(*buffer)),
            Data::Image(plane) => self.image(plane),
        }
    }

    fn buffer(&self, buffer: BufferId) -> Subject {
        let name = self.images.timeline.scene[buffer].name.clone();
        Subject { source: Source::Buffer(buffer), readback: Readback { name, source: 0, start: 0, raster: None } }
    }

    fn image(&mut self, plane: &Plane) -> Result<Subject> {
        let (surface, aspect) = self.images.plane(self.span, plane)?;
        let image = self.images.timeline.image(surface.image);
        let [width, layer_height, _] = image.level_extent(surface.mip);
        let format = image.format.plane(aspect).unwrap_or(image.format);
        let layer = Raster { format, width, height: layer_height, layer_height, order: RowOrder::TopDown };
        let readback = Readback {
            name: image.name.clone(),
            source: 0,
            start: layer.bytes() * u64::from(surface.layer),
            raster: Some(Raster { height: layer_height * surface.layers, ..layer }),
        };
        Ok(Subject { source: Source::Level { image: surface.image, mip: surface.mip, aspect }, readback })
    }

    fn add(&mut self, subject: Subject, test: impl FnOnce(&mut Read) -> Test) {
        let timeline = &mut self.images.timeline;
        let is_large = subject.readback.raster.is_some_and(|raster| raster.bytes() >= LARGE_READ_BYTES);
        let may_join = |read: &Read| read.frame == self.frame && (!is_large || read.sources.contains(&subject.source));
        if !matches!(timeline.last_action(), Some(Action::Read(read)) if may_join(read)) {
            let origin = timeline.scene.rules.rows;
            timeline.push(
                self.span,
                Action::Read(Read { frame: self.frame, origin, sources: Vec::new(), checks: Vec::new() }),
            );
        }
        if let Some(Action::Read(read)) = timeline.last_action() {
            let subject = subject.place_in(read);
            let test = test(read);
            read.checks.push(ResolvedCheck { span: self.span.clone(), subject, test });
        }
    }

    fn pixels(&self, probe: &PixelProbe, read: &Readback) -> Result<Test> {
        let span = self.span;
        let raster = read.raster.ok_or_else(|| span.error("only an image has pixels"))?;
        let Rect { x, y, width, height } = probe.rect;
        if x.saturating_add(width) > raster.width || y.saturating_add(height) > raster.height {
            let area = if (width, height) == (1, 1) { String::new() } else { format!(" and size {width}x{height}") };
            let message = format!(
                "position ({x}, {y}){area} is outside `{}`, which is {}x{}",
                read.name, raster.width, raster.height
            );
            return Err(span.error(message).into());
        }
        if width == 0 || height == 0 || probe.expected.iter().all(Option::is_none) {
            return Err(span.error(format!("this checks nothing: it covers {width}x{height} pixels")).into());
        }
        let margins = probe.margins.unwrap_or_else(|| Margin::for_pixel(raster.format, probe.expected));
        Ok(Test::Pixels { rect: probe.rect, expected: probe.expected, margins, linear: probe.linear })
    }

    fn values(&self, probe: &ValueProbe) -> Result<Test> {
        let span = self.span;
        let fields = match (&probe.at, &probe.data) {
            (ValuesAt::Offsets(fields), _) => fields.clone(),
            (ValuesAt::Member(path), Data::Buffer(buffer)) => {
                let (part, start) = self.member(*buffer, path)?;
                let fields = part.fields(probe.expected.len()).into_iter();
                fields.map(|(scalar, offset)| (scalar, offset.saturating_add(start))).collect()
            }
            (ValuesAt::Member(_), Data::Image(_)) => return Err(span.error("an image has no members").into()),
        };
        if fields.len() != probe.expected.len() {
            let message = format!("{} values are expected where there are {}", probe.expected.len(), fields.len());
            return Err(span.error(message).into());
        }
        if fields.is_empty() {
            return Err(span.error("this checks nothing: it expects no value").into());
        }
        // Rounded to its type, such a value would equal an infinity.
        let overflows = |((scalar, _), value): &(&(Scalar, u64), &Number)| scalar.is_float() && !value.fits(*scalar);
        if let Some(((scalar, _), value)) = fields.iter().zip(&probe.expected).find(overflows) {
            let ty = Numeric::vector(*scalar, 1);
            return Err(span.error(format!("{value} is expected, which a {ty} cannot hold")).into());
        }
        Ok(Test::Values { fields, comparison: probe.comparison.clone(), expected: probe.expected.clone() })
    }

    /// A member of the block that a buffer was last bound to, or else pointed to as, and the bytes before that block.
    fn member(&self, buffer: BufferId, path: &str) -> Result<(Part<'_>, u64)> {
        let span = self.span;
        if let Some(bound) = self.buffers.bound_as(buffer) {
            let part = bound.names.find(span, path)?.into_iter().find_map(|referent| match referent {
                Referent::Member(Holder::Resource(index, _), part) if index == bound.resource => Some(part),
                _ => None,
            });
            return Ok((part.ok_or_else(|| bound.names.missing(span, path))?, bound.start));
        }
        let layout = self.buffers.pointers.layout_of(buffer);
        let (block, start) =
            layout.ok_or_else(|| span.error("this has not been bound to a block, so it has no members"))?;
        let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        let index = block.members.iter().position(|member| member.name == name).ok_or_else(|| {
            let names = block.members.iter().map(|member| &member.name);
            span.error(format!("the block that points here has no member `{name}`")).suggest(name, names)
        })?;
        let part = Part::member(&block.members, index).follow(rest);
        Ok((part.map_err(|bad| span.error(format!("`{path}`: {}", bad.fault)))?, start))
    }
}

impl Subject {
    fn place_in(self, read: &mut Read) -> Readback {
        let source = read.sources.iter().position(|known| *known == self.source).unwrap_or_else(|| {
            read.sources.push(self.source);
            read.sources.len() - 1
        });
        Readback { source, ..self.readback }
    }
}
