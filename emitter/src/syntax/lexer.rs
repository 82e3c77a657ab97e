//! Splits text into preprocessing tokens. Knows no keywords and opens no files.

use super::token::{Gap, Kind, Origin, Store, Token};
use crate::source::{Diagnostic, ErrorKind, Span};

/// The most tokens in one file, and in one compilation unit after includes and macros.
pub const MAX_TOKENS: usize = 1 << 20;

/// The longest name or number, as in GLSL.
pub const MAX_TOKEN_BYTES: usize = 1024;

/// The tokens of a stretch of a file. The first one starts a line.
pub(crate) fn lex<'a>(store: &'a Store, span: &Span) -> Result<Vec<Token<'a>>, Diagnostic> {
    let file = store.file(span.file());
    let base = span.range().start;
    let origin = |start: usize, end: usize| Origin { file, start: (base + start) as u32, end: (base + end) as u32 };
    tokenize(store, &file.text()[span.range()], origin)
}

/// The tokens of made-up text, all of which messages place at `origin`. The first one starts a line.
pub(crate) fn lex_text<'a>(store: &'a Store, text: &str, origin: Origin<'a>) -> Result<Vec<Token<'a>>, Diagnostic> {
    tokenize(store, store.text(text), |_, _| origin)
}

/// Whether two spellings, written with nothing between them, would be read as other tokens.
pub(crate) fn would_join(left: &str, right: &str) -> bool {
    let (Some(last), Some(first)) = (left.bytes().last(), right.bytes().next()) else { return false };
    (is_word_byte(last) && is_word_byte(first))
        || extends_operator(&[last], first)
        || matches!((last, first), (b'/', b'/' | b'*'))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn extends_operator(operator: &[u8], next: u8) -> bool {
    match (operator, next) {
        (b"<<" | b">>", b'=') => true,
        ([only], b'=') => b"+-*/%<>=!&|^".contains(only),
        ([only], _) => *only == next && b"+-<>&|^#".contains(only),
        _ => false,
    }
}

/// Reads bytes as if line continuations were not there.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    /// Just past the last byte taken.
    taken: usize,
}

impl Cursor<'_> {
    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    fn second(mut self) -> Option<u8> {
        self.advance();
        self.peek()
    }

    fn advance(&mut self) {
        self.at += 1;
        self.taken = self.at;
        self.skip_continuations();
    }

    fn skip_continuations(&mut self) {
        while self.peek() == Some(b'\\') && self.bytes.get(self.at + 1) == Some(&b'\n') {
            self.at += 2;
        }
    }

    fn advance_while(&mut self, mut wanted: impl FnMut(u8) -> bool) {
        while self.peek().is_some_and(&mut wanted) {
            self.advance();
        }
    }

    /// Skips a `/* */` comment, and says whether it was closed.
    fn block_comment(&mut self) -> bool {
        self.advance();
        self.advance();
        while let Some(byte) = self.peek() {
            self.advance();
            if byte == b'*' && self.peek() == Some(b'/') {
                self.advance();
                return true;
            }
        }
        false
    }

    fn number(&mut self) {
        let hexadecimal = self.peek() == Some(b'0') && matches!(self.second(), Some(b'x' | b'X'));
        let mut previous = 0;
        self.advance_while(|byte| {
            let sign = !hexadecimal && matches!((previous, byte), (b'e' | b'E', b'+' | b'-'));
            previous = byte;
            sign || byte == b'.' || is_word_byte(byte)
        });
    }

    fn token(&mut self, first: u8) -> Kind {
        if first.is_ascii_digit() || (first == b'.' && self.second().is_some_and(|byte| byte.is_ascii_digit())) {
            self.number();
            return Kind::Number;
        }
        self.advance();
        if is_word_byte(first) {
            self.advance_while(is_word_byte);
            Kind::Word
        } else if first == b'"' {
            let mut ahead = *self;
            ahead.advance_while(|byte| !matches!(byte, b'"' | b'\n'));
            if ahead.peek() != Some(b'"') {
                return Kind::Other;
            }
            ahead.advance();
            *self = ahead;
            Kind::Quoted
        } else if b"+-*/%<>=!&|^#~?:;,.()[]{}".contains(&first) {
            let mut operator = [first; 3];
            let mut length = 1;
            while let Some(next) = self.peek().filter(|&next| extends_operator(&operator[..length], next)) {
                operator[length] = next;
                length += 1;
                self.advance();
            }
            Kind::Punct
        } else {
            self.advance_while(|byte| byte & 0xc0 == 0x80);
            Kind::Other
        }
    }
}

fn tokenize<'a>(
    store: &'a Store,
    text: &'a str,
    origin: impl Fn(usize, usize) -> Origin<'a>,
) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut cursor = Cursor { bytes: text.as_bytes(), at: 0, taken: 0 };
    cursor.skip_continuations();
    let mut tokens = Vec::new();
    let mut gap = Gap::NEWLINE;
    while let Some(first) = cursor.peek() {
        let start = cursor.at;
        match first {
            b'\n' | b'\r' => {
                gap = Gap { newlines: gap.newlines.saturating_add(1), ..Gap::default() };
                cursor.advance();
            }
            b' ' | b'\t' | 0x0b | 0x0c => {
                gap = Gap { blanks: gap.blanks.saturating_add(1), tabs: first == b'\t', ..gap };
                cursor.advance();
            }
            b'/' if cursor.second() == Some(b'/') => cursor.advance_while(|byte| !matches!(byte, b'\n' | b'\r')),
            b'/' if cursor.second() == Some(b'*') => {
                if !cursor.block_comment() {
                    return Err(origin(start, start + 2).error("this comment is never closed"));
                }
                gap.blanks = gap.blanks.max(1);
            }
            _ => {
                let kind = cursor.token(first);
                let origin = origin(start, cursor.taken);
                if tokens.len() == MAX_TOKENS {
                    return Err(origin
                        .error(format!("the file has more than the limit of {MAX_TOKENS} tokens"))
                        .of_kind(ErrorKind::Limit));
                }
                let written = &text[start..cursor.taken];
                let continued = written.as_bytes().contains(&b'\n');
                let text = if continued { store.text(&written.replace("\\\n", "")) } else { written };
                if text.len() > MAX_TOKEN_BYTES {
                    return Err(origin
                        .error(format!("this token is longer than the limit of {MAX_TOKEN_BYTES} bytes"))
                        .of_kind(ErrorKind::Limit));
                }
                tokens.push(Token { kind, text, gap: std::mem::take(&mut gap), origin });
            }
        }
    }
    Ok(tokens)
}
