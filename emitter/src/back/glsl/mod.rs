//! Prints a linked and lowered stage as Vulkan GLSL 4.50.
//!
//! Declarations of the interface are written afresh, at the top, with the linker's numbers.
//! Everything else is the user's tokens in the user's layout, with the edits of the passes.

mod code;
mod interface;
mod stage_header;

use std::ops::Range;

use crate::front::glsl::ParsedStage;
use crate::link::{Linked, StageNumbers};
use crate::lower::Lowered;
use crate::reflection::Stage;
use crate::source::{Diagnostic, ErrorKind, Span};
use crate::syntax::{Origin, Tree};

/// The most bytes of GLSL that one stage may become.
pub const MAX_EMITTED_BYTES: usize = 32 << 20;

/// The Vulkan GLSL of one stage. It has no includes or macros, and starts at `main`.
pub(crate) struct EmittedStage {
    pub stage: Stage,
    pub text: String,
    /// For each line of `text`, the user's text that it came from.
    pub lines: Vec<Span>,
    /// The lines, from 1, that hold the user's own code.
    pub written: Range<usize>,
}

struct Printer<'p, 'a> {
    source: &'p ParsedStage<'a>,
    tree: &'p Tree<'a>,
    linked: &'p Linked<'a>,
    numbers: &'p StageNumbers,
    lowered: &'p Lowered<'a>,
    text: String,
    lines: Vec<Origin<'a>>,
}

/// Prints the stage with this index.
pub(crate) fn emit<'a>(
    source: &ParsedStage<'a>,
    index: usize,
    linked: &Linked<'a>,
    lowered: &Lowered<'a>,
) -> Result<EmittedStage, Diagnostic> {
    let (tree, numbers) = (&source.tree, &linked.numbers[index]);
    let mut printer = Printer { source, tree, linked, numbers, lowered, text: String::new(), lines: Vec::new() };
    printer.stage_header()?;
    lowered.helpers.iter().for_each(|line| printer.line(source.origin, line));
    printer.interface()?;
    let first_written = printer.lines.len() + 1;
    printer.items()?;
    let written = first_written..printer.lines.len() + 1;
    let main = tree[source.main()?].name.origin;
    lowered.trailer.iter().for_each(|line| printer.line(main, line));
    printer.text.push('\n');
    Ok(EmittedStage {
        stage: source.stage,
        text: printer.text,
        lines: printer.lines.into_iter().map(Origin::span).collect(),
        written,
    })
}

impl<'a> Printer<'_, 'a> {
    /// Starts a line that comes from `origin`.
    fn line(&mut self, origin: Origin<'a>, text: &str) {
        if !self.lines.is_empty() {
            self.text.push('\n');
        }
        self.lines.push(origin);
        self.text.push_str(text);
    }

    fn check_size(&self, at: Origin) -> Result<(), Diagnostic> {
        if self.text.len() > MAX_EMITTED_BYTES {
            return Err(at
                .error(format!("the shader grows past the limit of {} MiB", MAX_EMITTED_BYTES >> 20))
                .of_kind(ErrorKind::Limit));
        }
        Ok(())
    }
}
