//! Macro definitions and their expansion, by C's rules. All work is counted against a budget.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::{BATCH_SIZE, Language, MAX_TOKENS, condition, lex_text, macro_name};
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Gap, Kind, Store, Token, Version};

/// The most tokens that the includes and macros of one compilation unit may read and make.
pub const MAX_EXPANSION_TOKENS: usize = 2 << 20;

/// The deepest nesting of macro calls in each other's arguments, and of operators in `#if`.
pub const MAX_MACRO_NESTING: usize = 128;

struct Macro<'a> {
    /// `None` for an object-like macro.
    parameters: Option<usize>,
    /// Each token, and the parameter that it names.
    body: Vec<(Token<'a>, Option<usize>)>,
    expanding: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Piece<'a> {
    token: Token<'a>,
    /// Met while its own macro was being expanded, and so never expanded.
    frozen: bool,
}

/// Text to be scanned: unfinished expansions, innermost last, in front of the rest.
struct Input<'a, I> {
    expansions: Vec<(Rc<Macro<'a>>, std::vec::IntoIter<Piece<'a>>)>,
    rest: I,
    unread: Option<Piece<'a>>,
}

impl<'a, I: Iterator<Item = Piece<'a>>> Input<'a, I> {
    fn next(&mut self) -> Option<Piece<'a>> {
        if self.unread.is_some() {
            return self.unread.take();
        }
        while let Some((definition, pieces)) = self.expansions.last_mut() {
            if let Some(piece) = pieces.next() {
                return Some(piece);
            }
            definition.expanding.set(false);
            self.expansions.pop();
        }
        self.rest.next()
    }
}

pub(super) struct Macros<'a> {
    store: &'a Store,
    pub language: Language,
    pub version: Version,
    /// `__LINE__` minus the line in the file.
    pub line_shift: i64,
    file_number: i64,
    table: HashMap<&'a str, Rc<Macro<'a>>>,
    spent: usize,
    in_condition: bool,
}

impl<'a> Macros<'a> {
    pub fn new(store: &'a Store, language: Language) -> Self {
        let version = if language == Language::Shader { Version::SHADER } else { Version::UNSTATED };
        let table = HashMap::new();
        Self { store, language, version, line_shift: 0, file_number: 0, table, spent: 0, in_condition: false }
    }

    pub fn spend(&mut self, at: &Token, tokens: usize) -> Result<(), Diagnostic> {
        self.spent += tokens;
        if self.spent > MAX_EXPANSION_TOKENS {
            return Err(at
                .error(format!("includes and macros expand past the limit of {MAX_EXPANSION_TOKENS} tokens"))
                .of_kind(ErrorKind::Limit));
        }
        Ok(())
    }

    /// Reads what follows `#define`.
    pub fn define(&mut self, directive: &Token, rest: &[Token<'a>]) -> Result<(), Diagnostic> {
        let name = macro_name(directive, rest)?;
        let mut body = &rest[1..];
        let mut parameters = None;
        if body.first().is_some_and(|open| open.text == "(" && open.gap.is_empty()) {
            let malformed = || name.error("expected a list of distinct parameter names, such as `(a, b)`");
            let close = body.iter().position(|token| token.text == ")").ok_or_else(malformed)?;
            let mut names = HashMap::new();
            for parameter in body[1..close].split(|token| token.text == ",").filter(|_| close > 1) {
                match parameter {
                    [word] if word.is_word() && names.insert(word.text, names.len()).is_none() => {}
                    _ => return Err(malformed()),
                }
            }
            parameters = Some(names);
            body = &body[close + 1..];
        }
        if let Some(paste) = [body.first(), body.last()].into_iter().flatten().find(|token| token.text == "##") {
            return Err(paste.error("`##` needs a token on each side"));
        }
        let parameter = |token: &Token| parameters.as_ref()?.get(token.text).copied();
        let body = body.iter().map(|token| (*token, parameter(token))).collect();
        let definition = Macro { parameters: parameters.map(|names| names.len()), body, expanding: Cell::new(false) };
        self.table.insert(name.text, Rc::new(definition));
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.table.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.table.contains_key(name) || self.predefined(name, || 0).is_some()
    }

    fn predefined(&self, name: &str, line: impl Fn() -> usize) -> Option<i64> {
        match (self.language, name) {
            (Language::Shader, _) => (name == BATCH_SIZE).then_some(1),
            (_, "__VERSION__") => Some(self.version.number.into()),
            (_, "__LINE__") => Some(self.line_shift.wrapping_add(line() as i64)),
            (_, "__FILE__") => Some(self.file_number),
            _ => (name.starts_with("GL_") && self.version.defines(name)).then_some(1),
        }
    }

    /// Follows `#line`. Only `__LINE__` and `__FILE__` change: messages keep the real place.
    pub fn renumber(&mut self, directive: &Token, rest: &[Token<'a>]) -> Result<(), Diagnostic> {
        let mut expanded = Vec::new();
        self.expand_into(rest, &mut expanded)?;
        let (line, after) = condition::evaluate_prefix(directive, &expanded)?;
        if after.first().is_some_and(|file| file.kind != Kind::Quoted) {
            self.file_number = condition::evaluate_prefix(directive, after)?.0;
        }
        // Before GLSL 3.30 the number is that of the directive's own line.
        let numbered = directive.origin.line() + usize::from(self.version.at_least(330, 100));
        self.line_shift = line.wrapping_sub(numbered as i64);
        Ok(())
    }

    /// The value of an `#if` or `#elif` line.
    pub fn evaluate(&mut self, directive: &Token, rest: &[Token<'a>]) -> Result<i64, Diagnostic> {
        let mut expanded = Vec::new();
        self.in_condition = true;
        self.expand_into(rest, &mut expanded)?;
        self.in_condition = false;
        match condition::evaluate_prefix(directive, &expanded)? {
            (value, []) => Ok(value),
            (_, [extra, ..]) => Err(extra.error(format!("unexpected `{}` in the condition", extra.text))),
        }
    }

    pub fn expand_into(&mut self, tokens: &[Token<'a>], output: &mut Vec<Token<'a>>) -> Result<(), Diagnostic> {
        let pieces = &mut tokens.iter().map(|&token| Piece { token, frozen: false });
        self.expand(pieces, 0, &mut |Piece { token, .. }| {
            if output.len() == MAX_TOKENS {
                return Err(token
                    .error(format!("the shader expands past the limit of {MAX_TOKENS} tokens"))
                    .of_kind(ErrorKind::Limit));
            }
            output.push(token);
            Ok(())
        })
    }

    fn expand(
        &mut self,
        pieces: &mut dyn Iterator<Item = Piece<'a>>,
        depth: usize,
        output: &mut dyn FnMut(Piece<'a>) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let mut input = Input { expansions: Vec::new(), rest: pieces, unread: None };
        // The white space before a macro's name goes to whatever comes out next.
        let mut inherited: Option<Gap> = None;
        while let Some(mut piece) = input.next() {
            if let Some(gap) = inherited.take().filter(|_| !piece.token.starts_line()) {
                piece.token.gap = if gap.is_empty() { piece.token.gap } else { gap };
            }
            let name = piece.token;
            if !name.is_word() || piece.frozen {
                output(piece)?;
                continue;
            }
            let Some(definition) = self.table.get(name.text).cloned() else {
                output(self.builtin(piece, &mut input)?)?;
                continue;
            };
            piece.frozen = definition.expanding.get();
            let arguments = match definition.parameters {
                _ if piece.frozen => None,
                Some(count) => self.arguments(&name, count, &mut input)?,
                None => Some(Vec::new()),
            };
            let Some(arguments) = arguments else {
                output(piece)?;
                continue;
            };
            let mut replacement = self.substitute(&name, &definition, &arguments, depth)?;
            let is_flag = definition.body.is_empty() && definition.parameters.is_none();
            if is_flag && self.in_condition && self.language == Language::Shader {
                replacement.push(self.number(name, 1));
            }
            if let Some(first) = replacement.first_mut() {
                first.token.gap = Gap::default();
            }
            inherited = Some(name.gap);
            definition.expanding.set(true);
            input.expansions.push((definition, replacement.into_iter()));
        }
        Ok(())
    }

    fn number(&self, at: Token<'a>, value: i64) -> Piece<'a> {
        Piece { token: Token { kind: Kind::Number, text: self.store.text(&value.to_string()), ..at }, frozen: true }
    }

    /// Replaces `defined` or a predefined macro, and leaves any other word.
    fn builtin(
        &self,
        piece: Piece<'a>,
        input: &mut Input<'a, impl Iterator<Item = Piece<'a>>>,
    ) -> Result<Piece<'a>, Diagnostic> {
        let word = piece.token;
        if self.in_condition && word.text == "defined" {
            let mut next = || input.next().map(|piece| piece.token);
            let name = match next() {
                Some(Token { text: "(", .. }) => next().filter(|_| next().is_some_and(|close| close.text == ")")),
                name => name,
            };
            let name = name.filter(Token::is_word).ok_or_else(|| word.error("`defined` needs the name of a macro"))?;
            return Ok(self.number(word, self.is_defined(name.text).into()));
        }
        let value = self.predefined(word.text, || word.origin.line());
        let value = value.filter(|_| self.in_condition || self.language == Language::Glsl);
        Ok(value.map_or(piece, |value| self.number(word, value)))
    }

    /// The arguments of a call, or `None` if no `(` follows the name.
    fn arguments(
        &mut self,
        name: &Token,
        count: usize,
        input: &mut Input<'a, impl Iterator<Item = Piece<'a>>>,
    ) -> Result<Option<Vec<Vec<Piece<'a>>>>, Diagnostic> {
        let open = input.next();
        if open.is_none_or(|open| open.token.text != "(") {
            input.unread = open;
            return Ok(None);
        }
        let mut arguments = Vec::new();
        let mut current = Vec::new();
        let mut nesting = 0;
        loop {
            let unclosed = || name.error(format!("the arguments of macro `{}` have no closing `)`", name.text));
            let mut piece = input.next().ok_or_else(unclosed)?;
            self.spend(name, 1)?;
            piece.frozen |= self.table.get(piece.token.text).is_some_and(|definition| definition.expanding.get());
            match piece.token.text {
                ")" if nesting == 0 => break,
                "," if nesting == 0 => arguments.push(std::mem::take(&mut current)),
                text => {
                    nesting += i32::from(text == "(") - i32::from(text == ")");
                    current.push(piece);
                }
            }
        }
        if count > 0 || !current.is_empty() || !arguments.is_empty() {
            arguments.push(current);
        }
        if arguments.len() != count {
            return Err(name.error(format!("macro `{}` takes {count} arguments, not {}", name.text, arguments.len())));
        }
        Ok(Some(arguments))
    }

    fn substitute(
        &mut self,
        name: &Token<'a>,
        definition: &Macro<'a>,
        arguments: &[Vec<Piece<'a>>],
        depth: usize,
    ) -> Result<Vec<Piece<'a>>, Diagnostic> {
        if depth == MAX_MACRO_NESTING {
            return Err(name
                .error(format!("macro calls nest deeper than the limit of {MAX_MACRO_NESTING}"))
                .of_kind(ErrorKind::Limit));
        }
        let is_paste = |index: usize| definition.body.get(index).is_some_and(|(token, _)| token.text == "##");
        let mut result: Vec<Piece> = Vec::new();
        // Where the operands that `##` joins begin; an empty argument leaves nothing to join.
        let mut run_start = 0;
        for (index, &(token, parameter)) in definition.body.iter().enumerate().filter(|(index, _)| !is_paste(*index)) {
            let start = result.len();
            let pasted = index > 0 && is_paste(index - 1);
            match parameter.map(|parameter| &arguments[parameter]) {
                None => result.push(Piece { token: Token { origin: name.origin, ..token }, frozen: false }),
                Some(argument) if pasted || is_paste(index + 1) => result.extend_from_slice(argument),
                Some(argument) => {
                    self.spend(name, argument.len())?;
                    self.expand(&mut argument.iter().copied(), depth + 1, &mut |piece| {
                        result.push(piece);
                        Ok(())
                    })?;
                }
            }
            // A long name costs as much to look up as several short ones.
            let weight: usize = result[start..].iter().map(|piece| 1 + piece.token.text.len() / 32).sum();
            self.spend(name, weight.max(1))?;
            if let Some(first) = result.get_mut(start) {
                first.token.gap = token.gap;
            }
            if !pasted {
                run_start = start;
            } else if run_start < start && start < result.len() {
                let right = result.remove(start).token;
                result[start - 1] = self.paste(result[start - 1].token, right)?;
            }
        }
        Ok(result)
    }

    fn paste(&mut self, left: Token<'a>, right: Token) -> Result<Piece<'a>, Diagnostic> {
        let text = [left.text, right.text].concat();
        self.spend(&left, text.len())?;
        match lex_text(self.store, &text, left.origin)?[..] {
            [token] => Ok(Piece { token: Token { gap: left.gap, ..token }, frozen: false }),
            _ => Err(left.error(format!("`##` makes `{text}`, which is not one token"))),
        }
    }
}
