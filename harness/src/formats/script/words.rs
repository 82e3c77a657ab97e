//! Reads a stretch of a script as lines of words.
//!
//! `#` starts a comment, a backslash joins two lines, and `(`, `)`, `,`, `|` and `;` stand alone.

use std::ops::Range;
use std::sync::Arc;

use super::{Result, invalid};
use crate::emitter::reflection::Scalar;
use crate::emitter::source::{SourceFile, Span};
use crate::scene::Refusal;
use crate::texel::{Named, Number};

/// The longest name, number or path in a script, and the longest path in a scene's `bind`.
pub const MAX_WORD_BYTES: usize = 1024;

/// How a format reads number literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literals {
    /// Hexadecimal is a value like any other.
    Amber,
    /// Hexadecimal gives the bits of a float, and a leading 0 makes an integer octal.
    C,
    /// As in the commands of VkRunner: as [`C`](Self::C), but nothing is octal, and hexadecimal gives the
    /// bits of a float or double only if it has all their digits.
    Commands,
    /// As [`C`](Self::C), and as forgiving as piglit: a comma before a number, a suffix
    /// after it and the fraction of an integer are all dropped.
    Loose,
}

impl Literals {
    fn is_vkrunners(self) -> bool {
        matches!(self, Self::C | Self::Commands)
    }

    /// Whether these hexadecimal digits give the bits of a float of this type, and not its value.
    fn gives_bits_of(self, scalar: Scalar, digits: &str) -> bool {
        match self {
            Self::Amber => false,
            Self::Commands => scalar == Scalar::F16 || digits.len() == 2 * scalar.size() as usize,
            Self::C | Self::Loose => true,
        }
    }
}

/// A position in a script.
#[derive(Clone)]
pub(crate) struct Words<'a> {
    file: &'a Arc<SourceFile>,
    literals: Literals,
    at: usize,
    end: usize,
    last: Range<usize>,
    statement: usize,
}

fn stands_alone(byte: u8) -> bool {
    matches!(byte, b'(' | b')' | b',' | b'|' | b';')
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\x0c' | 0)
}

/// The length of the backslash and line end that `rest` starts with.
fn continuation(rest: &[u8]) -> Option<usize> {
    let blanks = rest.strip_prefix(b"\\")?.iter().take_while(|&&byte| is_blank(byte)).count();
    (rest.get(blanks + 1) == Some(&b'\n')).then_some(blanks + 2)
}

impl<'a> Words<'a> {
    pub fn new(text: &'a Span, literals: Literals) -> Self {
        let Range { start, end } = text.range();
        Self { file: text.file(), literals, at: start, end, last: start..start, statement: start }
    }

    fn rest(&self) -> &'a str {
        &self.file.text()[self.at..self.end]
    }

    /// Moves to the next word, or to the end of the line.
    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest().as_bytes();
            self.at += match rest.first() {
                Some(&byte) if is_blank(byte) => 1,
                Some(b'#') => self.comment_length(),
                _ => match continuation(rest) {
                    Some(length) => length,
                    None => return,
                },
            };
        }
    }

    /// VkRunner joins lines first, so there a backslash carries a comment on.
    fn comment_length(&self) -> usize {
        let rest = self.rest();
        let goes_on = |at: usize| self.literals.is_vkrunners() && rest[..at].trim_end_matches('\r').ends_with('\\');
        rest.match_indices('\n').map(|(at, _)| at).find(|&at| !goes_on(at)).unwrap_or(rest.len())
    }

    /// Takes the next word of this line.
    pub fn take(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let rest = self.rest();
        let bytes = rest.as_bytes();
        let ends_word = |at: usize| {
            let byte = bytes[at];
            is_blank(byte) || stands_alone(byte) || matches!(byte, b'\n' | b'#') || continuation(&bytes[at..]).is_some()
        };
        let length = match *bytes.first()? {
            b'\n' => return None,
            b'"' => rest[1..].find(['"', '\n']).map_or(rest.len(), |at| at + 1 + usize::from(bytes[at + 1] == b'"')),
            byte if stands_alone(byte) => 1,
            _ => (1..bytes.len()).find(|&at| ends_word(at)).unwrap_or(bytes.len()),
        };
        self.last = self.at..self.at + length;
        self.at += length;
        Some(&rest[..length])
    }

    /// The next word of this line.
    pub fn peek(&self) -> Option<&'a str> {
        self.clone().take()
    }

    /// Moves to the next word on this or any later line, where a statement starts.
    pub fn next_statement(&mut self) -> bool {
        self.skip_blanks();
        while self.rest().starts_with('\n') {
            self.at += 1;
            self.skip_blanks();
        }
        self.statement = self.at;
        self.at < self.end
    }

    /// The next word of a block, on any line; `None` at its `END`.
    pub fn in_block(&mut self, opened: &Span) -> Result<Option<&'a str>> {
        if !self.next_statement() {
            return invalid(opened, "this block has no `END`");
        }
        Ok(self.take().filter(|&word| word != "END"))
    }

    /// The text from the next line up to an `END` that is last on its line.
    pub fn text_block(&mut self) -> Result<Span> {
        self.end_line()?;
        let start = (self.at + 1).min(self.end);
        let text = &self.file.text()[start..self.end];
        let closes = |&(at, _): &(usize, &str)| {
            !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && matches!(text[at + 3..].bytes().find(|&byte| !is_blank(byte)), None | Some(b'\n' | b'#'))
        };
        let Some((length, _)) = text.match_indices("END").find(closes) else {
            return invalid(&self.statement(), "this block has no `END`");
        };
        self.at = start + length + 3;
        Ok(self.file.span(start..start + length))
    }

    /// The last word taken.
    pub fn here(&self) -> Span {
        self.file.span(self.last.clone())
    }

    /// The statement, up to the last word taken.
    pub fn statement(&self) -> Span {
        self.file.span(self.statement..self.last.end.max(self.statement))
    }

    /// Takes the rest of the line, and gives the whole statement.
    pub fn skip_line(&mut self) -> Span {
        while self.take().is_some() {}
        self.statement()
    }

    /// Fails at the last word taken.
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        invalid(&self.here(), message)
    }

    /// Fails because the last word taken is none of `choices`.
    pub fn unknown<S: AsRef<str>>(&self, what: &str, choices: impl IntoIterator<Item = S>) -> Refusal {
        let word = self.here();
        word.error(format!("unknown {what} `{}`", shortened(word.text()))).suggest(word.text(), choices).into()
    }

    /// Takes a word, which must be there.
    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        match self.take() {
            None => self.fail(format!("expected {what} after this")),
            Some(word) if word.len() > MAX_WORD_BYTES => {
                self.fail(format!("this word is longer than the limit of {MAX_WORD_BYTES} bytes"))
            }
            Some(word) => Ok(word),
        }
    }

    /// Takes a word that may be in double quotes.
    pub fn quoted(&mut self, what: &str) -> Result<&'a str> {
        Ok(self.word(what)?.trim_matches('"'))
    }

    /// Takes the words of `phrase`, if all of them come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = self.clone();
        let found = phrase.split(' ').all(|word| ahead.take() == Some(word));
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes a keyword, which must be there.
    pub fn expect(&mut self, keyword: &str) -> Result<()> {
        self.parsed(&format!("`{keyword}`"), |word| (word == keyword).then_some(()))
    }

    /// Checks that nothing is left on this line.
    pub fn end_line(&mut self) -> Result<()> {
        match self.take() {
            Some(word) => self.fail(format!("unexpected `{}`", shortened(word))),
            None => Ok(()),
        }
    }

    /// Takes a word that `parse` accepts.
    pub fn parsed<T>(&mut self, what: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let word = self.word(what)?;
        parse(word).map_or_else(|| self.fail(format!("expected {what}, not `{}`", shortened(word))), Ok)
    }

    /// Takes one of the words of a table.
    pub fn choice<T: Copy>(&mut self, what: &str, table: &[(&str, T)]) -> Result<T> {
        let word = self.word(what)?;
        let found = table.iter().find(|entry| entry.0 == word);
        found.map(|entry| entry.1).ok_or_else(|| self.unknown(what, table.iter().map(|entry| entry.0)))
    }

    /// Takes the name of a Vulkan value.
    pub fn named<T: Named>(&mut self, what: &str) -> Result<T> {
        T::from_name(self.word(what)?).ok_or_else(|| self.unknown(what, T::all().map(T::name)))
    }

    pub fn is_loose(&self) -> bool {
        self.literals == Literals::Loose
    }

    /// Whether a number comes next.
    pub fn at_number(&self) -> bool {
        self.peek().and_then(parse_number).is_some()
    }

    /// Takes a number of either kind.
    pub fn number(&mut self) -> Result<Number> {
        if self.is_loose() {
            self.eat(",");
            return self.parsed("a number", |word| {
                parse_number(word).or_else(|| parse_number(word.trim_end_matches(char::is_alphabetic)))
            });
        }
        self.parsed("a number", parse_number)
    }

    /// Takes an integer that `T` holds.
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        match self.number()? {
            Number::Int(value) => T::try_from(value).or_else(|_| self.fail(format!("{value} is out of range here"))),
            Number::Float(_) => self.fail("expected an integer"),
        }
    }

    /// Takes an integer from 1.
    pub fn positive(&mut self) -> Result<u32> {
        match self.integer()? {
            0 => self.fail("this must be at least 1"),
            value => Ok(value),
        }
    }

    /// Takes the integer after `keyword`, if that comes next.
    pub fn option(&mut self, keyword: &str) -> Result<Option<u32>> {
        self.eat(keyword).then(|| self.integer()).transpose()
    }

    /// Takes a float.
    pub fn float(&mut self) -> Result<f32> {
        Ok(f32::from_bits(self.bits(Scalar::F32)? as u32))
    }

    /// Takes `N` of something.
    pub fn several<T: Copy + Default, const N: usize>(&mut self, one: fn(&mut Self) -> Result<T>) -> Result<[T; N]> {
        let mut values = [T::default(); N];
        for value in &mut values {
            *value = one(self)?;
        }
        Ok(values)
    }

    /// As [`bits`](Self::bits), for data, which Amber stores by [`amber_data`].
    pub fn data_bits(&mut self, scalar: Scalar) -> Result<u64> {
        match self.literals {
            Literals::Amber if scalar == Scalar::F16 => {
                Ok(amber_data(Number::Float(self.float()?.into()), scalar).to_bits(scalar))
            }
            Literals::Amber if !scalar.is_float() => self.bits(Scalar::U64),
            _ => self.bits(scalar),
        }
    }

    /// Takes a number, and gives its bits as `scalar`. An integer may have either sign.
    pub fn bits(&mut self, scalar: Scalar) -> Result<u64> {
        let mut number = self.number()?;
        let text = &self.file.text()[self.last.clone()];
        let negative = text.starts_with('-');
        let digits = text.trim_start_matches(['-', '+']);
        let is_hex = hex_digits(digits).is_some();
        let is_bits = hex_digits(digits).is_some_and(|hex| !negative && self.literals.gives_bits_of(scalar, hex));
        if scalar.is_float() && !is_bits {
            let signed = if negative { -number.to_f64().abs() } else { number.to_f64() };
            // VkRunner too rounds a half towards zero, until its exponent overflows.
            let truncates = self.literals.is_vkrunners() && signed.abs() < 65536.0;
            let number = if truncates { amber_data(Number::Float(signed), scalar) } else { Number::Float(signed) };
            return Ok(number.to_bits(scalar));
        }
        if matches!(self.literals, Literals::C | Literals::Loose) && !is_hex && digits.starts_with('0') {
            number = i128::from_str_radix(text, 8).map_or(number, Number::Int);
        }
        if self.is_loose() {
            number = Number::Int(number.to_int());
        }
        let width = 8 * scalar.size();
        match number {
            Number::Int(value) if (-(1 << (width - 1))..1 << width).contains(&value) => {
                Ok(value as u64 & (u64::MAX >> (64 - width)))
            }
            Number::Int(value) => self.fail(format!("{value} does not fit in {width} bits")),
            Number::Float(_) => self.fail("expected an integer"),
        }
    }
}

/// What Amber stores for a number: the low bits of an integer, and a half rounded towards zero.
pub(crate) fn amber_data(number: Number, scalar: Scalar) -> Number {
    let bits = number.to_bits(scalar);
    let nearest = number.cast(scalar).to_f64();
    let overshot = scalar == Scalar::F16 && nearest.abs() > number.to_f64().abs();
    Number::from_bits(scalar, bits - u64::from(overshot))
}

fn shortened(word: &str) -> &str {
    word.char_indices().nth(60).map_or(word, |(at, _)| &word[..at])
}

fn hex_digits(word: &str) -> Option<&str> {
    word.strip_prefix("0x").or_else(|| word.strip_prefix("0X"))
}

fn parse_number(word: &str) -> Option<Number> {
    let (sign, unsigned) = word.strip_prefix('-').map_or((1, word), |rest| (-1, rest));
    if let Some(digits) = hex_digits(unsigned) {
        return u64::from_str_radix(digits, 16).ok().map(|value| Number::Int(sign * i128::from(value)));
    }
    let float = || word.parse().or_else(|_| word.trim_end_matches(['f', 'F']).parse()).ok().map(Number::Float);
    word.parse().ok().map(Number::Int).or_else(float)
}
