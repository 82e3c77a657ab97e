//! Text that remembers where each of its lines came from.

use std::ops::Range;

use crate::source::Span;

#[derive(Default)]
pub(super) struct Text {
    pub text: String,
    /// For each line, a position on the user's line.
    pub lines: Vec<Span>,
}

impl Text {
    fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    /// Ends the current line, if one is begun.
    pub fn start_line(&mut self) {
        if !self.is_at_line_start() {
            self.text.push('\n');
        }
    }

    /// Appends made-up text, which messages place at `position`.
    pub fn add(&mut self, text: &str, position: &Span) {
        for line in text.split_inclusive('\n') {
            if self.is_at_line_start() {
                self.lines.push(position.clone());
            }
            self.text.push_str(line);
        }
    }

    /// Appends a range of the file that holds `span`.
    pub fn copy(&mut self, span: &Span, range: Range<usize>) {
        let file = span.file();
        let mut start = range.start;
        for line in file.text()[range].split_inclusive('\n') {
            self.add(line, &file.span(start..start));
            start += line.len();
        }
    }
}
