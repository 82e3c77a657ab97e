//! Plans what to read back for each expectation. Neighbouring ones share one read.

use super::images::LogicalId;
use super::names::{Holder, Referent};
use super::{Accesses, Command, PlannedCheck, Planner, Raster, Readback, Result, Source, Test};
use crate::emitter::reflection::{Numeric, Scalar};
use crate::emitter::source::Span;
use crate::scene::{
    Check, Data, ImageId, ImageRef, Margin, PixelProbe, Rect, RowOrder, RowOrigin, ValueProbe, ValuesAt,
};
use crate::texel::Number;

impl Planner<'_> {
    pub(super) fn check(&mut self, span: &Span, check: &Check) -> Result<()> {
        match check {
            Check::Pixels(probe) => self.read(span, &[&Data::Image(probe.plane.clone())], None, |planner, read| {
                planner.pixels(span, probe, &read[0])
            }),
            Check::Values(probe) => {
                self.read(span, &[&probe.data], Some(false), |planner, _| planner.values(span, probe))
            }
            Check::Alike(a, b, metric) => {
                self.read(span, &[a, b], Some(false), |_, read| Ok(Test::Alike(read[1].clone(), metric.clone())))
            }
            Check::Golden(name, plane, tolerance) => {
                self.read(span, &[&Data::Image(plane.clone())], None, |planner, read| {
                    if let Some(Raster { format, width, height, .. }) = read[0].raster {
                        tolerance.check(format, u64::from(width) * u64::from(height), |message| span.error(message))?;
                    }
                    // The picture is kept until the scene ends.
                    planner.tally.host_bytes += read[0].raster.map_or(0, Raster::bytes);
                    Ok(Test::Golden(name.clone(), *tolerance))
                })
            }
            Check::Outputs(framebuffer) => {
                for output in self.outputs.get(framebuffer).cloned().into_iter().flatten() {
                    if let Some(tolerance) = output.golden {
                        self.check(
                            span,
                            &Check::Golden(output.name, ImageRef::Declared(ImageId(output.image.0)).into(), tolerance),
                        )?;
                    }
                }
                Ok(())
            }
        }
    }

    fn read(
        &mut self,
        span: &Span,
        subjects: &[&Data],
        bottom_up: Option<bool>,
        test: impl FnOnce(&mut Self, &[Readback]) -> Result<Test>,
    ) -> Result<()> {
        let mut accesses = Accesses::new();
        let wanted = subjects
            .iter()
            .map(|data| self.source(span, data, bottom_up, &mut accesses))
            .collect::<Result<Vec<_>>>()?;
        let (mut sources, mut checks) = (Vec::new(), Vec::new());
        let mut op_span = span.clone();
        if let Some(op) = self.plan.ops.pop_if(|op| matches!(op.command, Command::Read { .. }))
            && let Command::Read { sources: earlier_sources, checks: earlier_checks } = op.command
        {
            accesses.retain(|access| !op.accesses.contains(access));
            accesses.extend(op.accesses);
            (sources, checks, op_span) = (earlier_sources, earlier_checks, op.span);
        }
        let mut readbacks = Vec::new();
        for (source, data) in wanted.into_iter().zip(subjects) {
            let index = sources.iter().position(|known| *known == source).unwrap_or(sources.len());
            sources.extend((index == sources.len()).then_some(source));
            let logical = match data {
                Data::Image(plane) => Some(self.plane(span, plane)?.0),
                Data::Buffer(_) => None,
            };
            readbacks.push(self.readback(source, index, logical));
        }
        checks.push(PlannedCheck {
            span: span.clone(),
            test: test(self, &readbacks)?,
            subject: readbacks.swap_remove(0),
        });
        self.push(&op_span, accesses, Command::Read { sources, checks });
        Ok(())
    }

    fn readback(&self, source: Source, index: usize, logical: Option<LogicalId>) -> Readback {
        match source {
            Source::Buffer(buffer) => {
                Readback { name: self.plan.buffers[buffer.0].name.clone(), source: index, raster: None }
            }
            Source::Level(level) => {
                let image = &self.plan.images[level.image.0].image;
                let [width, layer_height, depth] = image.level_extent(level.mip);
                let bottom_up = self.scene.rules.rows == RowOrigin::Stored(RowOrder::BottomUp)
                    || logical.is_some_and(|id| self.images[id.0].is_bottom_up(level.image));
                let height = layer_height * depth * image.layers;
                let raster = image.format.plane(level.aspect).map(|format| Raster {
                    format,
                    width,
                    height,
                    layer_height,
                    bottom_up,
                });
                Readback { name: image.name.clone(), source: index, raster }
            }
        }
    }

    fn pixels(&self, span: &Span, probe: &PixelProbe, read: &Readback) -> Result<Test> {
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
        let margins = probe.margins.unwrap_or([Margin::for_format(raster.format); 4]);
        Ok(Test::Pixels {
            rect: probe.rect,
            from_top: self.scene.rules.rows == RowOrigin::Picture,
            expected: probe.expected,
            margins,
            linear: probe.linear,
        })
    }

    fn values(&mut self, span: &Span, probe: &ValueProbe) -> Result<Test> {
        let fields = match (&probe.at, &probe.data) {
            (ValuesAt::Offsets(fields), _) => fields.clone(),
            (ValuesAt::Member(path), data) => {
                let bound =
                    if let Data::Buffer(buffer) = data { self.buffers.bound_as.get(buffer).copied() } else { None };
                let (program, resource, start) =
                    bound.ok_or_else(|| span.error("this has not been bound to a block, so it has no members"))?;
                let names = self.program(span, program)?.1;
                let part = names.find(span, path)?.into_iter().flatten().find_map(|referent| match referent {
                    Referent::Member(Holder::Resource(index, _), part) if index == resource => Some(part),
                    _ => None,
                });
                let part = part.ok_or_else(|| names.missing(span, path))?;
                part.fields(probe.expected.len())
                    .into_iter()
                    .map(|(scalar, offset)| (scalar, offset.saturating_add(start)))
                    .collect()
            }
        };
        if fields.len() != probe.expected.len() {
            return Err(span
                .error(format!("{} values are expected where there are {}", probe.expected.len(), fields.len()))
                .into());
        }
        if fields.is_empty() {
            return Err(span.error("this checks nothing: it expects no value").into());
        }
        // Rounded to its type, such a value would equal an infinity.
        let overflows = |((scalar, _), value): &(&(Scalar, u64), &Number)| scalar.is_float() && !value.fits(*scalar);
        if let Some(((scalar, _), value)) = fields.iter().zip(&probe.expected).find(overflows) {
            return Err(span
                .error(format!("{value} is expected, which a {} cannot hold", Numeric::vector(*scalar, 1)))
                .into());
        }
        Ok(Test::Values { fields, comparison: probe.comparison.clone(), expected: probe.expected.clone() })
    }
}
