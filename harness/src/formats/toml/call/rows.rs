//! Reads the rows of a `[[call]]`, from its `cases` or from a CSV file.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::given::Given;
use crate::emitter::Diagnostic;
use crate::emitter::source::{SourceFile, Span};
use crate::formats::toml::values::{Amount, At, Either, OrTable};
use crate::scene::Margin;

/// An absolute margin, or a table.
pub(super) type ToleranceKey = OrTable<Amount, CallToleranceKeys>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::formats::toml) struct CallToleranceKeys {
    /// How far a float may be off.
    absolute: Option<Amount>,
    /// A further share of the expected value.
    relative: Option<Amount>,
    /// A float also passes within so many units in the last place.
    ulps: Option<u32>,
}

/// How far the floats of a row may be off.
#[derive(Clone, Copy)]
pub(super) struct Leeway {
    pub margin: Margin,
    pub ulps: Option<u64>,
}

impl Leeway {
    pub const USUAL: Self = Self { margin: Margin::FLOAT, ulps: None };

    pub fn read(span: &Span, key: &ToleranceKey) -> Result<Self, Diagnostic> {
        let or_zero = |amount: Option<Amount>| amount.map_or(0.0, |Amount(amount)| amount);
        match *key {
            Either::Short(Amount(absolute)) => Ok(Self { margin: Margin::absolute(absolute), ulps: None }),
            Either::Long(CallToleranceKeys { relative: Some(Amount(relative @ 1.0..)), .. }) => Err(span
                .error(format!("zero is within a relative tolerance of {relative} of every value"))
                .help(format!("write {} for {relative}%", relative / 100.0))),
            Either::Long(CallToleranceKeys { absolute, relative, ulps }) => Ok(Self {
                margin: Margin { absolute: or_zero(absolute), relative: or_zero(relative) },
                ulps: ulps.map(u64::from),
            }),
        }
    }
}

/// One call of the function.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::formats::toml) struct RowKeys {
    /// What messages call it, beside its number.
    name: Option<String>,
    /// The `in` and `inout` parameters, in order or by name. Textures are bound instead.
    args: Option<Given>,
    /// The stage's inputs that the function reads, by name.
    inputs: Option<Given>,
    /// How much arguments and inputs grow from one pixel to the next in x, which `dFdx` gives.
    dx: Option<Given>,
    /// The same in y.
    dy: Option<Given>,
    /// What it returns.
    value: Option<Given>,
    /// What it leaves in `out` and `inout` parameters, in order or by name, and in the stage's outputs, by name.
    out: Option<Given>,
    /// It must discard.
    #[serde(default)]
    discards: bool,
    /// How far this row's floats may be off.
    pub(super) tolerance: Option<At<ToleranceKey>>,
}

/// What an entry of a row says something of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Argument,
    SlopeX,
    SlopeY,
    Result,
    Out,
}

pub(super) enum Entry {
    /// All of a side, as a list or a table.
    Whole(Side, Given),
    /// A cell, under the name of its column.
    Cell(Arc<str>, Given),
}

/// A row, before it meets a function.
pub(super) struct Row {
    pub span: Span,
    pub title: String,
    pub entries: Vec<Entry>,
    pub discards: bool,
    pub leeway: Leeway,
}

fn title(number: usize, name: Option<&str>) -> String {
    name.map_or_else(|| format!("row {number}"), |name| format!("row {number}, `{name}`"))
}

impl Row {
    /// `number` counts from 1.
    pub fn new(span: Span, number: usize, keys: RowKeys, leeway: Leeway) -> Self {
        let sides = [
            (Side::Argument, keys.args),
            (Side::Argument, keys.inputs),
            (Side::SlopeX, keys.dx),
            (Side::SlopeY, keys.dy),
            (Side::Result, keys.value),
            (Side::Out, keys.out),
        ];
        let entries = sides.into_iter().filter_map(|(side, given)| Some(Entry::Whole(side, given?))).collect();
        Self { span, title: title(number, keys.name.as_deref()), entries, discards: keys.discards, leeway }
    }
}

/// The rows of a file whose first line names its columns. One called `name` names the rows.
pub(super) fn from_csv(file: &Arc<SourceFile>, leeway: Leeway) -> Result<Vec<Row>, Diagnostic> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(file.text().as_bytes());
    let unreadable = |error: csv::Error| Diagnostic::in_file(file.path(), error.to_string());
    let columns: Vec<Arc<str>> = reader.headers().map_err(unreadable)?.iter().map(Into::into).collect();
    if columns.iter().any(|column| column.is_empty() || Given::from_cell(column).is_some()) {
        return Err(file.line(1).error("the first line must name each column, such as `color.r` or `value`"));
    }
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(unreadable)?;
        // A record's position is that of any blank lines before it.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let rest = file.text()[start..].trim_start_matches('\n');
        let start = file.text().len() - rest.len();
        let span = file.span(start..start + rest.find('\n').unwrap_or(rest.len()));
        if record.iter().all(str::is_empty) {
            continue;
        }
        if record.len() != columns.len() {
            return Err(span.error(format!(
                "this row has {} cells, and there are {} columns",
                record.len(),
                columns.len()
            )));
        }
        let mut name = None;
        let mut entries = Vec::new();
        for (column, cell) in columns.iter().zip(&record).filter(|(_, cell)| !cell.is_empty()) {
            if &**column == "name" {
                name = Some(cell);
                continue;
            }
            let given = Given::from_cell(cell)
                .ok_or_else(|| span.error(format!("`{cell}`, under `{column}`, is not a number")))?;
            entries.push(Entry::Cell(Arc::clone(column), given));
        }
        rows.push(Row { span, title: title(rows.len() + 1, name), entries, discards: false, leeway });
    }
    Ok(rows)
}
