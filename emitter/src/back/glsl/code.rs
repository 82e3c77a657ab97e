//! Prints functions and plain globals from their tokens.

use std::ops::Range;
use std::sync::Arc;

use super::Printer;
use crate::lower::Piece;
use crate::source::Diagnostic;
use crate::syntax::{Gap, Origin, Role, would_join};

impl<'a> Printer<'_, 'a> {
    pub(super) fn items(&mut self) -> Result<(), Diagnostic> {
        for (index, item) in self.tree.items.iter().enumerate() {
            let first = self.tree.tokens[item.range.start];
            let newlines = if index == 0 { 2 } else { first.gap.newlines.max(1) };
            self.tokens(item.range.clone(), None, &mut Some(Gap { newlines, ..Gap::default() }))?;
        }
        Ok(())
    }

    /// Prints tokens with their edits. `gap` is the white space due before the next text, if that
    /// has been settled; `inside` is as for `Edits::at`.
    fn tokens(&mut self, range: Range<usize>, inside: Option<usize>, gap: &mut Option<Gap>) -> Result<(), Diagnostic> {
        let lowered = self.lowered;
        let mut at = range.start;
        while at < range.end {
            let token = self.tree.tokens[at];
            self.check_size(token.origin)?;
            if gap.is_none_or(|due| at > range.start && due.newlines == 0 && token.starts_line()) {
                *gap = Some(token.gap);
            }
            let Some(replacement) = lowered.edits.at(at..range.end, inside.filter(|_| at == range.start)) else {
                let text = match self.tree.roles[at] {
                    Role::Symbol(id) => lowered.names.symbol(id),
                    Role::Field => lowered.names.member(token.text),
                    Role::Precision => "",
                    Role::Syntax | Role::Builtin => token.text,
                };
                self.write(text, token.origin, gap);
                at += 1;
                continue;
            };
            for piece in &replacement.pieces {
                gap.get_or_insert_default();
                match piece {
                    Piece::Text(text) => self.write(text, token.origin, gap),
                    Piece::Tokens(inner) => {
                        let is_itself = *inner == (at..replacement.end);
                        self.tokens(inner.clone(), is_itself.then_some(replacement.serial), gap)?;
                    }
                }
            }
            *gap = gap.filter(|due| !due.is_empty());
            at = replacement.end;
        }
        Ok(())
    }

    /// Writes the white space that is due, then `text`. Empty text leaves it due.
    fn write(&mut self, text: &str, origin: Origin<'a>, gap: &mut Option<Gap>) {
        if text.is_empty() {
            return;
        }
        let Gap { newlines, blanks, tabs } = gap.take().unwrap_or_default();
        for _ in 0..newlines.min(2) {
            self.line(origin, "");
        }
        let blanks = usize::from(blanks).max(would_join(&self.text, text).into());
        self.text.extend(std::iter::repeat_n(if tabs { '\t' } else { ' ' }, blanks));
        self.text.push_str(text);
        if let Some(line) = self.lines.last_mut().filter(|line| Arc::ptr_eq(line.file, origin.file)) {
            line.end = line.end.max(origin.end);
        }
    }
}
