//! The order in which other values are tried.

use std::collections::BTreeMap;

use crate::draft::{Draft, Knob, Values};

/// A new value for one knob, or for one member in every element of an array, by the knobs' indices.
pub(super) type Move<'d> = Vec<(usize, &'d str)>;

/// More than a knob has choices.
pub(super) const ANY_RANK: usize = 64;

pub(super) fn with(values: &Values, change: &[(usize, &str)]) -> Values {
    let mut changed = values.clone();
    change.iter().for_each(|(knob, value)| changed[*knob] = (*value).to_owned());
    changed
}

impl Knob {
    /// Its key without indices, which the elements of an array share.
    pub(super) fn array(&self) -> String {
        self.key.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect()
    }
}

impl Draft {
    /// Each other value of each knob that `is_free`: all the first choices, then the second, and so on.
    ///
    /// The elements of an array change together. With `of_elements`, each then also changes alone.
    pub(super) fn moves(&self, values: &Values, of_elements: bool, is_free: impl Fn(&Knob) -> bool) -> Vec<Move<'_>> {
        let mut arrays: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (at, knob) in self.knobs.iter().enumerate().filter(|(_, knob)| is_free(knob)) {
            arrays.entry(knob.array()).or_default().push(at);
        }
        let mut moves = Vec::new();
        for elements in arrays.into_values() {
            for rank in 0..self.knobs[elements[0]].choices.len() {
                let choices = elements.iter().filter_map(|&at| Some((at, self.knobs[at].choices.get(rank)?.as_str())));
                let change: Move = choices.filter(|(at, choice)| values[*at] != *choice).collect();
                if of_elements && change.len() > 1 {
                    moves.extend(change.iter().map(|one| ((true, rank, one.0), vec![*one])));
                }
                moves.extend((!change.is_empty()).then(|| ((false, rank, elements[0]), change)));
            }
        }
        moves.sort_by_key(|(order, _)| *order);
        moves.into_iter().map(|(_, change)| change).collect()
    }

    /// Several knobs changed at once, for what no single change reaches. Each `seed` gives another mix
    /// of the first `ranks` choices.
    pub(super) fn mixed(&self, values: &Values, seed: u32, ranks: usize, is_free: impl Fn(&Knob) -> bool) -> Values {
        let value = |(at, knob): (usize, &Knob)| {
            let hash = blake3::hash(format!("{seed} {at}").as_bytes());
            let luck = usize::from(u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]]));
            let odds = if knob.is_switch { 2 } else { 3 + self.knobs.len() / 8 };
            let changes = is_free(knob) && luck.is_multiple_of(odds);
            knob.choices.iter().cycle().nth(luck / odds % ranks).filter(|_| changes).unwrap_or(&values[at]).clone()
        };
        self.knobs.iter().enumerate().map(value).collect()
    }
}
