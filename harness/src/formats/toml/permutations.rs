//! Reads `[matrix]`, which makes a case of each combination of its values.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use toml::de::{DeTable, DeValue};

use super::document::Document;
use super::program::Definition;
use super::table::{Raw, Table, typed};
use crate::emitter::source::Span;
use crate::emitter::{Diagnostic, ErrorKind};

/// The most combinations in a `[matrix]`, before its exclusions.
pub const MAX_COMBINATIONS: usize = 4096;
/// The most bytes of values that `"$NAME"`s stand for in one case.
const MAX_SUBSTITUTED_BYTES: usize = super::MAX_SCENE_BYTES;

/// Which of a file's cases is meant: the value, as text, of each key of its `[matrix]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// Whether it is the only case of a file with no `[matrix]`.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `NAME=VALUE` for each key, in order of name.
    pub fn settings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| format!("{name}={value}"))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// How many keys have another value in `other`.
    pub(super) fn distance(&self, other: &Self) -> usize {
        self.0.iter().filter(|(name, value)| other.0.get(*name) != Some(value)).count()
    }

    fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|(name, value)| self.0.get(name) == Some(value))
    }
}

/// As they follow the file in a case's name: `:FOG=true:LIGHTS=4`.
impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings().try_for_each(|setting| write!(f, ":{setting}"))
    }
}

/// A scene's `[matrix]`.
pub(super) struct Permutations<'t> {
    span: Span,
    /// The values of each key, each with its text.
    axes: BTreeMap<String, Vec<(String, Raw<'t>)>>,
    exclusions: Vec<Parameters>,
}

impl<'t> Permutations<'t> {
    /// Takes the `[matrix]` out of a scene's keys, if it has one.
    pub fn take(document: &Document, keys: &mut DeTable<'t>) -> Result<Option<Self>, Diagnostic> {
        let Some(raw) = keys.remove("matrix") else { return Ok(None) };
        let mut table = Table::new(document, raw)?;
        let exclusions = table.list("exclude")?;
        let mut matrix = Self { span: table.span.clone(), axes: BTreeMap::new(), exclusions: Vec::new() };
        for (span, name, raw) in table.into_entries() {
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
                return Err(span.error("a key of `[matrix]` is the name of a macro"));
            }
            matrix.axes.insert(name, axis(document, raw)?);
        }
        let count = matrix.axes.values().fold(1, |count: usize, values| count.saturating_mul(values.len()));
        if matrix.axes.is_empty() {
            return Err(matrix.span.error("the `[matrix]` has no keys"));
        } else if count.max(exclusions.len()) > MAX_COMBINATIONS {
            let message = format!("the `[matrix]` has more than the limit of {MAX_COMBINATIONS} combinations");
            return Err(matrix.span.error(message).of_kind(ErrorKind::Limit));
        }
        matrix.exclusions = exclusions.into_iter().map(|table| matrix.exclusion(table)).collect::<Result<_, _>>()?;
        Ok(Some(matrix))
    }

    fn exclusion(&self, table: Table<'_>) -> Result<Parameters, Diagnostic> {
        let setting = |(span, name, raw): (Span, String, Raw<'_>)| {
            let text = text_of(raw.get_ref());
            self.value(&span, &name, &text)?;
            Ok((name, text))
        };
        table.into_entries().into_iter().map(setting).collect::<Result<_, _>>().map(Parameters)
    }

    fn value(&self, span: &Span, name: &str, text: &str) -> Result<&Raw<'t>, Diagnostic> {
        let values = super::find(&self.axes, span, name, "key of the `[matrix]`")?;
        let found = values.iter().find(|(own, _)| own == text).map(|(_, raw)| raw);
        found.ok_or_else(|| {
            span.error(format!("`{name}` is never {text}")).suggest(text, values.iter().map(|value| &value.0))
        })
    }

    /// Every combination that is not excluded.
    pub fn cases(&self) -> Result<Vec<Parameters>, Diagnostic> {
        let mut cases = vec![Parameters::default()];
        for (name, values) in &self.axes {
            let with = |case: &Parameters, text: &String| {
                let mut case = case.clone();
                case.0.insert(name.clone(), text.clone());
                case
            };
            cases = cases.iter().flat_map(|case| values.iter().map(|(text, _)| with(case, text))).collect();
        }
        cases.retain(|case| !self.exclusions.iter().any(|exclusion| case.includes(exclusion)));
        if cases.is_empty() {
            return Err(self.span.error("`exclude` leaves no combination"));
        }
        Ok(cases)
    }

    /// Puts one case's values in the place of each `"$NAME"` in `keys`, and gives its macros.
    pub fn apply(
        &self,
        document: &Document,
        parameters: &Parameters,
        keys: &mut DeTable<'t>,
    ) -> Result<BTreeMap<String, Definition>, Diagnostic> {
        let mut values = BTreeMap::new();
        for name in self.axes.keys() {
            let Some(text) = parameters.0.get(name) else {
                let first = self.cases()?.swap_remove(0);
                let error = self.span.error("the `[matrix]` makes several cases of this file");
                return Err(error.help(format!("load one of them, such as `{first}`")));
            };
            values.insert(name.as_str(), self.value(&self.span, name, text)?);
        }
        let mut room = MAX_SUBSTITUTED_BYTES;
        if keys.iter_mut().try_for_each(|(_, raw)| substitute(raw, &values, &mut room)).is_none() {
            let limit = MAX_SUBSTITUTED_BYTES >> 20;
            let error = self.span.error(format!("its values add more than the limit of {limit} MiB to the scene"));
            return Err(error.of_kind(ErrorKind::Limit));
        }
        // A list or a table is no macro.
        let macro_of = |(name, raw): (&str, &Raw<'_>)| Some((name.into(), typed(document, raw.clone()).ok()?));
        Ok(values.into_iter().filter_map(macro_of).collect())
    }
}

fn axis<'t>(document: &Document, raw: Raw<'t>) -> Result<Vec<(String, Raw<'t>)>, Diagnostic> {
    let span = document.span(raw.span());
    let values = match raw.into_inner() {
        DeValue::Array(values) if !values.is_empty() => values,
        _ => return Err(span.error("a key of `[matrix]` takes a list of values")),
    };
    let mut seen = HashSet::new();
    let named = |raw: Raw<'t>| {
        let text = text_of(raw.get_ref());
        // On Windows and macOS, names that differ only in case are one folder.
        if !seen.insert(text.to_lowercase()) {
            return Err(document.span(raw.span()).error(format!("two values would both be named `{text}`")));
        }
        Ok((text, raw))
    };
    values.into_iter().map(named).collect()
}

/// A value as the name of a case has it.
fn text_of(value: &DeValue<'_>) -> String {
    let joined = |parts: Vec<String>| parts.join("_");
    match value {
        DeValue::String(text) => text.replace(char::is_control, "_"),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(items) => joined(items.iter().map(|item| text_of(item.get_ref())).collect()),
        DeValue::Table(keys) => joined(keys.values().map(|item| text_of(item.get_ref())).collect()),
    }
}

/// The value that `NAME` or `NAME.KEY` stands for.
fn named_by<'v, 't>(path: &str, values: &BTreeMap<&str, &'v Raw<'t>>) -> Option<&'v Raw<'t>> {
    let mut names = path.split('.');
    let first = *values.get(names.next()?)?;
    names.try_fold(first, |table, key| table.get_ref().get(key))
}

/// Puts its value in the place of each `"$NAME"`. `None` once the values have taken more than `room` bytes.
pub(super) fn substitute<'t>(raw: &mut Raw<'t>, values: &BTreeMap<&str, &Raw<'t>>, room: &mut usize) -> Option<()> {
    match raw.get_mut() {
        DeValue::Table(keys) => keys.iter_mut().try_for_each(|(_, raw)| substitute(raw, values, room))?,
        DeValue::Array(items) => items.iter_mut().try_for_each(|raw| substitute(raw, values, room))?,
        DeValue::String(text) => {
            if let Some(value) = text.strip_prefix('$').and_then(|path| named_by(path, values)) {
                *room = room.checked_sub(value.span().len())?;
                *raw = value.clone();
            }
        }
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => {}
    }
    Some(())
}
