//! Takes `#line` out of text that goes to glslang as written, so that its messages name the real lines.

use crate::source::SourceFile;
use crate::syntax::{Store, lex, line_end};

/// The text with each `#line` directive left blank; `None` if it has none.
pub(super) fn blanked(text: &str) -> Option<String> {
    let (store, file) = (Store::default(), SourceFile::new("", text));
    let (tokens, text) = (lex(&store, &file.whole()).ok()?, file.text());
    let mut kept = String::new();
    let mut copied = 0;
    for (at, pair) in tokens.windows(2).enumerate() {
        if pair[0].starts_directive() && pair[1].text == "line" && !pair[1].starts_line() {
            let (start, end) = (pair[0].origin.start as usize, tokens[line_end(&tokens, at) - 1].origin.end as usize);
            kept += &text[copied..start];
            kept.extend(text[start..end].matches('\n'));
            copied = end;
        }
    }
    (copied > 0).then(|| kept + &text[copied..])
}
