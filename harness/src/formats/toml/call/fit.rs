//! Gives each number of a row its place in a function, and chooses among overloads.

use std::ops::Range;

use super::given::Given;
use super::rows::{Entry, Row, Side};
use crate::emitter::Diagnostic;
use crate::emitter::function::{Callable, Overload, RESULT, Role, Slot};
use crate::emitter::source::Span;
use crate::texel::Number;

/// What it costs to take a list of arguments as the components of a lone parameter.
const UNWRAPPED: u32 = 1 << 16;

/// A row as one overload takes it. Each list has a place for each scalar.
pub(super) struct Fitted {
    pub arguments: Vec<Option<Number>>,
    /// In x and in y.
    pub slopes: [Vec<Option<Number>>; 2],
    pub expected: Vec<Option<Number>>,
    /// How far the arguments' types are from the literals'.
    distance: u32,
}

/// The index of the overload that a row calls.
pub(super) fn choose(overloads: &[Overload], row: &Row) -> Result<(usize, Fitted), Diagnostic> {
    let mut fits = Vec::new();
    let mut misfits = Vec::new();
    for (index, overload) in overloads.iter().enumerate() {
        match overload.callable.as_ref().map_err(Clone::clone).and_then(|callable| fit(callable, row)) {
            Ok(fitted) => fits.push((index, fitted)),
            Err(error) => misfits.push((overload, error)),
        }
    }
    let least = fits.iter().map(|(_, fitted)| fitted.distance).min();
    fits.retain(|(_, fitted)| Some(fitted.distance) == least);
    match (&fits[..], &misfits[..]) {
        ([_], _) => Ok(fits.remove(0)),
        ([], [(overload, error)]) => {
            Err(error.clone().note(&overload.span, format!("the function is `{}`", overload.signature)))
        }
        ([], _) => {
            let note = |all: Diagnostic, (overload, error): &(&Overload, Diagnostic)| {
                all.note(&overload.span, format!("for `{}`, {}", overload.signature, error.message))
            };
            Err(misfits.iter().fold(row.span.error("this row fits no overload of the function"), note))
        }
        ([(first, _), (second, _), ..], _) => {
            let [first, second] = [first, second].map(|index| &overloads[*index].signature);
            let error = row.span.error(format!("this row fits both `{first}` and `{second}`"));
            Err(error.help(format!("say which, with function = \"{first}\"")))
        }
    }
}

fn fit(callable: &Callable, row: &Row) -> Result<Fitted, Diagnostic> {
    let empty = |slots: &[Slot]| vec![None; slots.iter().map(|slot| slot.leaves.len()).sum()];
    let inputs = empty(&callable.inputs);
    let fitted = Fitted {
        slopes: [inputs.clone(), inputs.clone()],
        arguments: inputs,
        expected: empty(&callable.outputs),
        distance: 0,
    };
    let mut fitter = Fitter { callable, span: &row.span, fitted };
    for entry in &row.entries {
        match entry {
            Entry::Whole(side, given) => fitter.whole(*side, given)?,
            Entry::Cell(column, given) => fitter.cell(column, given)?,
        }
    }
    fitter.require_arguments()?;
    match (row.discards, fitter.fitted.expected.iter().any(Option::is_some)) {
        (true, true) => Err(row.span.error("a call that discards gives no value")),
        (false, false) => Err(row.span.error("this row checks nothing").help("give `value` or `out`")),
        _ => Ok(fitter.fitted),
    }
}

struct Fitter<'f> {
    callable: &'f Callable,
    span: &'f Span,
    fitted: Fitted,
}

/// A slot, and the number of scalars before it on its side.
#[derive(Clone, Copy)]
struct Placed<'f> {
    slot: &'f Slot,
    start: usize,
}

/// For `light.color[1]`, `light` and `.color[1]`.
fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

impl<'f> Fitter<'f> {
    fn slots(&self, side: Side) -> impl Iterator<Item = Placed<'f>> + use<'f> {
        let all = if matches!(side, Side::Result | Side::Out) { &self.callable.outputs } else { &self.callable.inputs };
        let placed = all.iter().scan(0, |next, slot| {
            let start = std::mem::replace(next, *next + slot.leaves.len());
            Some(Placed { slot, start })
        });
        placed.filter(move |placed| (placed.slot.role == Role::Result) == (side == Side::Result))
    }

    fn whole(&mut self, side: Side, given: &Given) -> Result<(), Diagnostic> {
        let parameters: Vec<_> = self.slots(side).filter(|placed| placed.slot.role == Role::Parameter).collect();
        match (given, &parameters[..]) {
            _ if side == Side::Result => self.named(side, RESULT, given),
            (Given::Table(fields), _) => fields.iter().try_for_each(|(path, given)| self.named(side, path, given)),
            (Given::List(items), _) if items.len() == parameters.len() => {
                parameters.iter().zip(items).try_for_each(|(placed, given)| self.fill(side, *placed, "", given))
            }
            (_, [lone]) => {
                self.fitted.distance += UNWRAPPED;
                self.fill(side, *lone, "", given)
            }
            _ => {
                let count = if let Given::List(items) = given { items.len() } else { 1 };
                let names: Vec<_> = parameters.iter().map(|placed| format!("`{}`", placed.slot.name)).collect();
                let wanted =
                    if names.is_empty() { "none".into() } else { format!("{}: {}", names.len(), names.join(", ")) };
                let what = if side == Side::Out { "`out` values" } else { "arguments" };
                Err(self.span.error(format!("the row has {count} {what}, and the function takes {wanted}")))
            }
        }
    }

    /// A bare name is an input if there is one, and else an output.
    fn cell(&mut self, column: &str, given: &Given) -> Result<(), Diagnostic> {
        let (name, rest) = split_name(column);
        let has = |side| self.slots(side).any(|placed| placed.slot.name == name);
        match (name, rest.strip_prefix('.')) {
            _ if has(Side::Argument) => self.named(Side::Argument, column, given),
            _ if has(Side::Out) => self.named(Side::Out, column, given),
            ("dx", Some(path)) => self.named(Side::SlopeX, path, given),
            ("dy", Some(path)) => self.named(Side::SlopeY, path, given),
            ("out", Some(path)) => self.named(Side::Out, path, given),
            (RESULT | "return", _) => self.named(Side::Result, &format!("{RESULT}{rest}"), given),
            _ => {
                let names = self.callable.inputs.iter().chain(&self.callable.outputs).map(|slot| &slot.name);
                Err(self
                    .span
                    .error(format!("the column `{column}` names nothing of the function"))
                    .suggest(name, names))
            }
        }
    }

    fn named(&mut self, side: Side, path: &str, given: &Given) -> Result<(), Diagnostic> {
        let (name, rest) = split_name(path);
        let placed = self.slots(side).find(|placed| placed.slot.name == name).ok_or_else(|| {
            let error = self.span.error(match side {
                Side::Result => "the function returns nothing".into(),
                Side::Out => format!("the function has no `out` parameter `{name}`, and writes no such output"),
                _ => format!("the function has no parameter `{name}`, and reads no such input"),
            });
            error.suggest(name, self.slots(side).map(|placed| &placed.slot.name))
        })?;
        self.fill(side, placed, rest, given)
    }

    /// Sets the part of a slot that `path` leads to.
    fn fill(&mut self, side: Side, placed: Placed, path: &str, given: &Given) -> Result<(), Diagnostic> {
        let Slot { name, type_name, leaves, .. } = placed.slot;
        let literals = match (given, given.flattened()) {
            (Given::Table(fields), _) => {
                return fields
                    .iter()
                    .try_for_each(|(field, it)| self.fill(side, placed, &format!("{path}.{field}"), it));
            }
            (Given::List(items), None) => {
                return (0..).zip(items).try_for_each(|(at, it)| self.fill(side, placed, &format!("{path}[{at}]"), it));
            }
            (_, literals) => literals.unwrap_or_default(),
        };
        let error = |fault: String| self.span.error(format!("`{name}{path}` {fault}"));
        let range = locate(placed.slot, path).ok_or_else(|| error(format!("is no part of a `{type_name}`")))?;
        if range.len() != literals.len() {
            return Err(error(format!("has {} numbers, and the row gives {}", range.len(), literals.len())));
        }
        let Fitted { arguments, slopes: [in_x, in_y], expected, distance } = &mut self.fitted;
        let numbers = match side {
            Side::Argument => arguments,
            Side::SlopeX => in_x,
            Side::SlopeY => in_y,
            Side::Result | Side::Out => expected,
        };
        for (at, literal) in range.zip(literals) {
            let scalar = leaves[at].scalar;
            let number = literal.number();
            if !number.fits(scalar) {
                return Err(error(format!("cannot hold {number}")));
            }
            if matches!(side, Side::SlopeX | Side::SlopeY) && !scalar.is_float() && number.to_f64() != 0.0 {
                return Err(error("is no float, so it has no slope".into()));
            }
            if numbers[placed.start + at].replace(number).is_some() {
                return Err(error("is given twice".into()));
            }
            if side == Side::Argument {
                *distance += literal.distance_to(scalar);
            }
        }
        Ok(())
    }

    fn require_arguments(&self) -> Result<(), Diagnostic> {
        for Placed { slot, start } in self.slots(Side::Argument) {
            let given = &self.fitted.arguments[start..][..slot.leaves.len()];
            let Some(unset) = given.iter().position(Option::is_none) else { continue };
            let path = if given.iter().any(Option::is_some) { &slot.leaves[unset].path } else { "" };
            let error = self.span.error(format!("the row gives no value for `{}{path}`", slot.name));
            match slot.role {
                Role::Interface { is_used: false } => {}
                Role::Interface { .. } => {
                    return Err(error.help(format!("the function reads this input: write inputs.{} = ...", slot.name)));
                }
                Role::Parameter | Role::Result => return Err(error),
            }
        }
        Ok(())
    }
}

/// The scalars that a path leads to. It may end in one letter of a swizzle.
fn locate(slot: &Slot, path: &str) -> Option<Range<usize>> {
    let find = |path: &str| {
        let is_inside = |at: &usize| {
            slot.leaves[*at].path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let start = (0..slot.leaves.len()).find(is_inside)?;
        Some(start..start + (start..slot.leaves.len()).take_while(is_inside).count())
    };
    find(path).or_else(|| {
        let (vector, letter) = path.rsplit_once('.').filter(|(_, letter)| letter.len() == 1)?;
        let index = ["xyzw", "rgba", "stpq"].iter().find_map(|letters| letters.find(letter))?;
        find(&format!("{vector}[{index}]")).filter(|range| range.len() == 1)
    })
}
