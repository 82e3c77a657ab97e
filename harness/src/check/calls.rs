//! Judges the rows of a table of calls, on the picture of their results.

use crate::emitter::Diagnostic;
use crate::emitter::function::{Role, Slot, decode};
use crate::emitter::reflection::Scalar;
use crate::picture::Picture;
use crate::scene::{CallProbe, CallRow};
use crate::texel::Number;

/// The most numbers of one variable that a message spells out.
const MOST_SHOWN: usize = 16;

/// An error for each row that does not hold. `results` is in `R32G32B32A32_SFLOAT`.
pub(crate) fn failures<'p>(probe: &'p CallProbe, results: &'p Picture) -> impl Iterator<Item = Diagnostic> + 'p {
    let scalars: Vec<_> = probe.outputs.iter().flat_map(|slot| &slot.leaves).map(|leaf| leaf.scalar).collect();
    probe.rows.iter().enumerate().filter_map(move |(number, row)| {
        let result =
            |(index, scalar): (usize, &Scalar)| result(probe, results, number * scalars.len() + index, *scalar);
        let actual: Option<Vec<_>> = scalars.iter().enumerate().map(result).collect();
        let fault = match (actual, row.expected.is_empty()) {
            (None, true) => return None,
            (None, false) => "gives nothing: it discards".into(),
            (Some(_), true) => "does not discard".into(),
            (Some(actual), false) => wrong_outputs(&probe.outputs, row, &actual)?,
        };
        Some(row.span.error(format!("{}: {} {fault}", row.title, spell_call(probe, row))))
    })
}

/// `None` if it was not written.
fn result(probe: &CallProbe, results: &Picture, index: usize, scalar: Scalar) -> Option<Number> {
    let columns = (results.width / probe.spacing.max(1)).max(1) as usize;
    let x = (index % columns) as u32 * probe.spacing;
    let y = (index / columns) as u32 * probe.spacing + probe.first_row;
    let texel = (x < results.width && y < results.height).then(|| results.pixel(x, y))?;
    let carrier = if scalar == Scalar::F16 { Scalar::F32 } else { scalar };
    decode(scalar, texel.map(|channel| channel as f32)).map(|bits| Number::from_bits(carrier, bits))
}

/// Each slot with its own part of a list of all their scalars.
fn by_slot<'s, T>(slots: &'s [Slot], mut all: &'s [T]) -> impl Iterator<Item = (&'s Slot, &'s [T])> {
    slots.iter().map_while(move |slot| Some((slot, all.split_off(..slot.leaves.len())?)))
}

fn wrong_outputs(outputs: &[Slot], row: &CallRow, actual: &[Number]) -> Option<String> {
    let wrong = |((slot, expected), (_, actual))| wrong_output(slot, row, expected, actual);
    let faults: Vec<_> = by_slot(outputs, &row.expected).zip(by_slot(outputs, actual)).filter_map(wrong).collect();
    (!faults.is_empty()).then(|| faults.join(", and "))
}

fn wrong_output(slot: &Slot, row: &CallRow, expected: &[Option<Number>], actual: &[Number]) -> Option<String> {
    let is_wrong = |&at: &usize| expected[at].is_some_and(|it| !admits(row, slot.leaves[at].scalar, it, actual[at]));
    let first = (0..actual.len()).find(is_wrong)?;
    let leaf = &slot.leaves[first];
    let wanted = expected[first]?;
    let verb = if slot.role == Role::Result { "returns".into() } else { format!("sets `{}` to", slot.name) };
    let mut text = format!(
        "{verb} {}, expected {}",
        spell(slot, actual.iter().copied().map(Some)),
        spell(slot, expected.iter().copied())
    );
    let mut details = Vec::new();
    if actual.len() > 4 || leaf.path.contains('.') {
        details.push(format!("`{}{}` is {}, not {wanted}", slot.name, leaf.path, actual[first]));
    }
    if row.ulps.is_some() {
        details.extend(ulps_between(leaf.scalar, wanted, actual[first]).map(|ulps| format!("{ulps} ULPs off")));
    }
    if !details.is_empty() {
        text += &format!(" ({})", details.join(", "));
    }
    Some(text)
}

fn admits(row: &CallRow, scalar: Scalar, expected: Number, actual: Number) -> bool {
    if !scalar.is_float() {
        return expected == actual;
    }
    let [wanted, found] = [expected.cast(scalar), actual].map(Number::to_f64);
    let is_near = row.ulps.zip(ulps_between(scalar, expected, actual)).is_some_and(|(most, ulps)| ulps <= most);
    is_near || row.margin.admits(wanted, found) || (wanted.is_nan() && found.is_nan())
}

/// The steps from one finite float of a type to another.
fn ulps_between(scalar: Scalar, a: Number, b: Number) -> Option<u64> {
    let sign = 1 << (8 * scalar.size() - 1);
    let rank = |number: Number| {
        let bits = number.to_bits(scalar);
        let magnitude = (bits & !sign) as i64;
        (scalar.is_float() && number.to_f64().is_finite()).then_some(if bits & sign == 0 {
            magnitude
        } else {
            -magnitude
        })
    };
    Some(rank(a)?.abs_diff(rank(b)?))
}

/// `fogged(color = (1.0, 0.0, 0.0), depth = 5.0)`, and then the stage's inputs.
fn spell_call(probe: &CallProbe, row: &CallRow) -> String {
    let list = |role: Role| {
        let slots = by_slot(&probe.inputs, &row.arguments).filter(|(slot, _)| slot.role == role);
        let spelt =
            slots.map(|(slot, values)| format!("{} = {}", slot.name, spell(slot, values.iter().copied().map(Some))));
        spelt.collect::<Vec<_>>().join(", ")
    };
    let inputs = list(Role::Interface { is_used: true });
    let with = if inputs.is_empty() { "" } else { " with " };
    format!("{}({}){with}{inputs}", probe.function, list(Role::Parameter))
}

/// `_` stands for a number that is not checked.
fn spell(slot: &Slot, values: impl Iterator<Item = Option<Number>>) -> String {
    let word = |(leaf, value): (&crate::emitter::function::Leaf, Option<Number>)| match value {
        None => "_".into(),
        Some(value) if leaf.scalar == Scalar::Bool => (value.to_int() != 0).to_string(),
        Some(value) => value.cast(leaf.scalar).to_string(),
    };
    let mut words: Vec<String> = slot.leaves.iter().zip(values).take(MOST_SHOWN).map(word).collect();
    if slot.leaves.len() > MOST_SHOWN {
        words.push("...".into());
    }
    if slot.leaves.len() == 1 { words.concat() } else { format!("({})", words.join(", ")) }
}
