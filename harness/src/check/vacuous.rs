//! Finds probes that no result could fail. Other tools accept them, so a script may have one; it is named.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::probe::{distance, reach};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::scene::{BufferMetric, Check, Comparison, ImageRef, Margin, PixelProbe, Scene, Step, ValueProbe, ValuesAt};
use crate::texel::{Format, Number};

/// The most that are named for one scene.
const MAX_WARNINGS: usize = 20;

/// A warning at each line whose probe admits any value.
pub(crate) fn warnings(scene: &Scene) -> Vec<Diagnostic> {
    let mut named = HashSet::new();
    let found = scene.steps.iter().filter_map(|step| {
        let Step::Check(check) = &step.value else { return None };
        let help = why_vacuous(scene, check).filter(|_| named.insert(step.span.range()))?;
        Some(step.span.error("this probe admits any value, so it checks nothing").help(help).warning())
    });
    found.take(MAX_WARNINGS).collect()
}

fn why_vacuous(scene: &Scene, check: &Check) -> Option<&'static str> {
    let (is_vacuous, why) = match check {
        Check::Pixels(probe) if probe.expected == [None; 4] => (true, "the image has none of these channels"),
        Check::Pixels(probe) => {
            let ImageRef::Declared(image) = probe.plane.image else { return None };
            let format = scene.images.get(image.0)?.format;
            (admits_any_pixel(probe, format), "a tolerance on pixels counts from 0 to 1: one step in 255 is 0.004")
        }
        Check::Values(probe) => (admits_any_numbers(probe), "every number of this type meets it"),
        Check::Alike(_, _, BufferMetric::HistogramEmd(limit)) => (*limit >= 1.0, "this distance counts from 0 to 1"),
        Check::Alike(_, _, BufferMetric::Rmse { fields, limit, .. }) => {
            let is_within = |&(scalar, _): &(Scalar, u64)| {
                let range = range_of(scalar);
                distance(*range.start(), *range.end()) <= *limit
            };
            (fields.iter().all(is_within), "no two numbers of this type are further apart")
        }
        _ => return None,
    };
    is_vacuous.then_some(why)
}

fn admits_any_pixel(probe: &PixelProbe, format: Format) -> bool {
    let Some(margins) = probe.margins else { return false };
    let format = format.plane(format.aspects()[0]).unwrap_or(format);
    // A channel that the format lacks has one value, whatever was drawn.
    format.channels().iter().all(|channel| {
        let Some(&Some(expected)) = probe.expected.get(channel.index()) else { return true };
        let ends = [f64::MIN, f64::MAX].map(|value| channel.value(channel.bits_of(value)));
        ends.into_iter().all(|end| margins[channel.index()].admits(expected, end))
    })
}

fn admits_any_numbers(probe: &ValueProbe) -> bool {
    let ValuesAt::Offsets(fields) = &probe.at else { return false };
    let admits_any = |(index, (&(scalar, _), &expected)): (usize, (&(Scalar, u64), &Number))| {
        let range = range_of(scalar);
        let furthest = distance(*range.start(), expected).max(distance(*range.end(), expected));
        let is_near = |margin: &Margin| furthest <= reach(*margin, expected);
        match &probe.comparison {
            Comparison::GreaterOrEqual => expected <= *range.start(),
            Comparison::LessOrEqual => expected >= *range.end(),
            Comparison::Near(margins) => margins.get(index % margins.len().max(1)).is_some_and(is_near),
            Comparison::Equal | Comparison::NotEqual | Comparison::Less | Comparison::Greater => false,
        }
    };
    fields.iter().zip(&probe.expected).enumerate().all(admits_any)
}

fn range_of(scalar: Scalar) -> RangeInclusive<Number> {
    let bits = 8 * scalar.size();
    match scalar {
        _ if scalar.is_float() => Number::Float(f64::NEG_INFINITY)..=Number::Float(f64::INFINITY),
        _ if scalar.is_signed() => Number::Int(-(1 << (bits - 1)))..=Number::Int((1 << (bits - 1)) - 1),
        _ => Number::Int(0)..=Number::Int((1 << bits) - 1),
    }
}
