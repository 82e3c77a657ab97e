//! Reads `each`, which repeats a pass or a draw for each combination of some values.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use toml::de::DeValue;

use super::permutations::substitute;
use super::table::{Raw, Table, typed};
use super::{Builder, MAX_COMBINATIONS, MAX_DRAW_BYTES};
use crate::emitter::source::Span;
use crate::emitter::{Diagnostic, ErrorKind};

/// The values that a count stands for. TOML's parser alone makes them, from text that outlives them.
static INDICES: LazyLock<Vec<String>> = LazyLock::new(|| (0..MAX_COMBINATIONS).map(|at| at.to_string()).collect());

/// A table, and the values that it is repeated with.
pub(super) struct Rounds<'t> {
    table: Table<'t>,
    /// In the order of the file. The last changes fastest.
    axes: Vec<(String, Vec<Raw<'t>>)>,
    /// How many combinations there are.
    pub count: usize,
}

impl Rounds<'_> {
    /// Whether the table has an `each`.
    pub fn is_repeated(&self) -> bool {
        !self.axes.is_empty()
    }
}

impl Builder<'_> {
    /// Takes the `each` out of a table. Without one, the table has one round.
    pub(super) fn rounds<'t>(&self, mut table: Table<'t>) -> Result<Rounds<'t>, Diagnostic> {
        let mut axes = Vec::new();
        let mut count = 1;
        for (span, name, raw) in table.named("each")? {
            if self.parameters.has(&name) {
                return Err(span.error(format!("the `[matrix]` has a key `{name}` too")));
            }
            let values = match raw.get_ref() {
                DeValue::Array(values) => values.to_vec(),
                DeValue::Integer(_) => indices(&span, raw.span(), typed(self.file, raw)?)?,
                _ => Vec::new(),
            };
            if values.is_empty() {
                return Err(span.error("a key of `each` takes a list of values, or a count above 0"));
            }
            count *= values.len();
            if count > MAX_COMBINATIONS {
                return Err(too_many(&span));
            }
            axes.push((name, values));
        }
        Ok(Rounds { table, axes, count })
    }

    /// The table of one round, with its values in the place of each `"$NAME"`.
    pub(super) fn round<'t>(&mut self, rounds: &Rounds<'t>, index: usize) -> Result<Table<'t>, Diagnostic> {
        let mut table = rounds.table.clone();
        if !rounds.is_repeated() {
            return Ok(table);
        }
        let mut values = BTreeMap::new();
        let mut rest = index;
        for (name, axis) in rounds.axes.iter().rev() {
            values.insert(name.as_str(), &axis[rest % axis.len()]);
            rest /= axis.len();
        }
        let mut room = MAX_DRAW_BYTES;
        let fits = table.values_mut().try_for_each(|raw| substitute(raw, &values, &mut room)).is_some();
        let bytes = if fits { table.values_mut().map(|raw| weight(raw.get_ref())).sum() } else { MAX_DRAW_BYTES + 1 };
        self.spend_on_draw(&table.span, bytes)?;
        Ok(table)
    }
}

fn indices<'t>(span: &Span, range: std::ops::Range<usize>, count: usize) -> Result<Vec<Raw<'t>>, Diagnostic> {
    let texts = INDICES.get(..count).ok_or_else(|| too_many(span))?;
    let values = texts.iter().flat_map(|text| DeValue::parse(text));
    Ok(values.map(|value| Raw::new(range.clone(), value.into_inner())).collect())
}

fn too_many(span: &Span) -> Diagnostic {
    span.error(format!("`each` has more than the limit of {MAX_COMBINATIONS} combinations")).of_kind(ErrorKind::Limit)
}

/// About the bytes of a value's text.
fn weight(value: &DeValue) -> usize {
    8 + match value {
        DeValue::Table(keys) => keys.iter().map(|(key, raw)| key.get_ref().len() + weight(raw.get_ref())).sum(),
        DeValue::Array(items) => items.iter().map(|raw| weight(raw.get_ref())).sum(),
        DeValue::String(text) => text.len(),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => 0,
    }
}
