//! Changes to a stage's tokens, kept apart from them until printing, so that passes compose.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Text(String),
    /// Tokens of the source, with the edits inside them.
    Tokens(Range<usize>),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

pub(crate) struct Replacement {
    pub end: usize,
    /// Of two replacements of one range, the later contains the earlier.
    pub serial: usize,
    pub pieces: Vec<Piece>,
}

#[derive(Default)]
pub(crate) struct Edits {
    by_start: HashMap<usize, Vec<Replacement>>,
    count: usize,
}

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, pieces: Vec<Piece>) {
        self.by_start.entry(range.start).or_default().push(Replacement { end: range.end, serial: self.count, pieces });
        self.count += 1;
    }

    pub fn rewrite(&mut self, range: Range<usize>, text: &str) {
        self.replace(range, vec![text.into()]);
    }

    pub fn respell(&mut self, token: usize, text: &str) {
        self.rewrite(token..token + 1, text);
    }

    pub fn wrap(&mut self, range: Range<usize>, before: &str, after: &str) {
        self.replace(range.clone(), vec![before.into(), Piece::Tokens(range), after.into()]);
    }

    /// The outermost replacement that starts `range` and lies in it. When the range is being printed
    /// for a replacement of itself, `inside` is that replacement's serial.
    pub fn at(&self, range: Range<usize>, inside: Option<usize>) -> Option<&Replacement> {
        let fits = |found: &&Replacement| (found.end, found.serial) < (range.end, inside.unwrap_or(usize::MAX));
        self.by_start.get(&range.start)?.iter().filter(fits).max_by_key(|found| (found.end, found.serial))
    }
}
