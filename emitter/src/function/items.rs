//! Splits a preprocessed file into its top-level items, and finds those that one function needs.
//!
//! It goes by tokens alone, since Vulkan GLSL has syntax that the parser does not know.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::syntax::{Token, Ty};

/// The qualifiers that only a stage's inputs and outputs have.
const INTERFACE_WORDS: [&str; 13] = [
    "in",
    "out",
    "varying",
    "attribute",
    "flat",
    "smooth",
    "noperspective",
    "centroid",
    "sample",
    "patch",
    "invariant",
    "perprimitiveEXT",
    "pervertexEXT",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Definition,
    Prototype,
    /// An input of the stage.
    Input,
    /// An output of the stage.
    Output,
    /// A uniform, buffer, texture or specialization constant.
    Resource,
    /// A struct, constant or plain variable.
    Plain,
    /// A statement such as `precision highp float;`, which bears on all that follows.
    Default,
    /// `layout(local_size_x = 8) in;`.
    GroupSize,
    /// Any other statement about the stage or its built-in variables.
    StageSetting,
}

pub(super) struct Item<'t, 'a> {
    pub kind: Kind,
    pub tokens: &'t [Token<'a>],
    /// The index of each name that it declares.
    names: Vec<usize>,
}

pub(super) fn split<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<Item<'t, 'a>> {
    let varyings_go_out = tokens.iter().any(|token| token.text == "gl_Position");
    let mut items = Vec::new();
    let mut start = 0;
    while start < tokens.len() {
        let rest = &tokens[start..];
        let length = item_length(rest);
        if rest[0].text != ";" {
            items.push(Item::new(&rest[..length], varyings_go_out));
        }
        start += length;
    }
    items
}

fn item_length(tokens: &[Token]) -> usize {
    let mut at = 0;
    while at < tokens.len() {
        let is_body = at > 0 && tokens[at].text == "{" && tokens[at - 1].text == ")";
        let is_last = is_body || tokens[at].text == ";";
        at = after(tokens, at);
        if is_last {
            break;
        }
    }
    at
}

/// The index after the token at `at`, and after all that it opens.
pub(super) fn after(tokens: &[Token], at: usize) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(at) {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return index + 1;
        }
    }
    tokens.len()
}

/// The indices of the tokens that are in no bracket. An opening bracket is one of them.
pub(super) fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), |&at| Some(after(tokens, at))).take_while(|&at| at < tokens.len())
}

/// The names that some declarations declare, less the members of their structs and blocks.
fn declared_names(tokens: &[Token]) -> Vec<usize> {
    let mut names = Vec::new();
    let mut is_initializer = false;
    for at in outermost(tokens) {
        let token = &tokens[at];
        match token.text {
            "=" => is_initializer = true,
            "," | ";" => is_initializer = false,
            _ => {}
        }
        let ends_name = tokens.get(at + 1).is_some_and(|next| matches!(next.text, ";" | "," | "=" | "[" | "{"));
        if token.is_word() && ends_name && !is_initializer && Ty::builtin(token.text).is_none() {
            names.push(at);
        }
    }
    names
}

impl<'t, 'a> Item<'t, 'a> {
    fn new(tokens: &'t [Token<'a>], varyings_go_out: bool) -> Self {
        let head: Vec<_> = outermost(tokens).take_while(|&at| tokens[at].text != "=").collect();
        let opens_parameters = |&at: &usize| at > 0 && tokens[at].text == "(" && tokens[at - 1].text != "layout";
        if let Some(open) = head.iter().copied().find(opens_parameters) {
            let has_body = head.iter().any(|&at| at > open && tokens[at].text == "{");
            return Self {
                kind: if has_body { Kind::Definition } else { Kind::Prototype },
                tokens,
                names: vec![open - 1],
            };
        }

        let mut item = Self { kind: Kind::Plain, tokens, names: declared_names(tokens) };
        let has = |word: &str| head.iter().any(|&at| tokens[at].text == word);
        let mentions = |prefix: &str| tokens.iter().any(|token| token.text.starts_with(prefix));
        if let Some(open) = item.bare_block() {
            item.names.extend(declared_names(&tokens[open + 1..]).into_iter().map(|at| open + 1 + at));
        }
        let is_output = has("out") || (has("varying") && varyings_go_out);
        let first_name = item.names().next();
        item.kind = match first_name {
            _ if has("precision") => Kind::Default,
            Some("uniform" | "buffer") if head.len() == 4 && has("layout") => Kind::Default,
            Some("in") if mentions("local_size") => Kind::GroupSize,
            Some("in" | "out") => Kind::StageSetting,
            Some(name) if name.starts_with("gl_") => Kind::StageSetting,
            _ if matches!(tokens[0].text, "invariant" | "precise") && tokens.len() == 3 => Kind::StageSetting,
            _ if is_output => Kind::Output,
            _ if has("in") || has("varying") || has("attribute") => Kind::Input,
            _ if has("uniform") || has("layout") || (has("buffer") && has("{")) => Kind::Resource,
            _ => Kind::Plain,
        };
        item
    }

    /// Where the members of a block start, if it is one and has no instance name.
    fn bare_block(&self) -> Option<usize> {
        self.block().filter(|&open| after(self.tokens, open) + 1 == self.tokens.len())
    }

    /// The index of the `{` of an interface block.
    fn block(&self) -> Option<usize> {
        let ends_search = |&at: &usize| matches!(self.tokens[at].text, "{" | "struct" | "=");
        outermost(self.tokens).find(ends_search).filter(|&at| at > 0 && self.tokens[at].text == "{")
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.names.iter().map(|&at| self.tokens[at].text)
    }

    /// The index of a function's name.
    pub fn name_index(&self) -> usize {
        self.names[0]
    }

    /// The words that may refer to another item. With `minds_locals`, not those that a function has declared itself.
    pub fn references(&self, minds_locals: bool) -> Vec<&'a str> {
        let mut locals = HashSet::new();
        let mut words = Vec::new();
        for (at, token) in self.tokens.iter().enumerate() {
            let before = at.checked_sub(1).map(|before| &self.tokens[before]);
            if !token.is_word() || self.names.contains(&at) || before.is_some_and(|before| before.text == ".") {
                continue;
            }
            let follows_type =
                before.is_some_and(|it| it.is_word() && !matches!(it.text, "return" | "else" | "case" | "do"));
            let is_declared = follows_type && !self.tokens.get(at + 1).is_some_and(Token::is_word);
            if minds_locals && is_declared {
                locals.insert(token.text);
            }
            if !locals.contains(token.text) {
                words.push(token.text);
            }
        }
        words
    }

    /// Its tokens in the caller, where the stage's inputs and outputs are plain variables.
    pub fn code(&self) -> Vec<Token<'a>> {
        if !matches!(self.kind, Kind::Input | Kind::Output) {
            return self.tokens.to_vec();
        }
        if let Some(open) = self.bare_block() {
            return without_interface_words(&self.tokens[open + 1..self.tokens.len() - 2]);
        }
        let mut code = without_interface_words(self.tokens);
        if self.block().is_some() {
            code.insert(0, Token { text: "struct", ..code[0] });
        }
        code
    }
}

fn without_interface_words<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let token = tokens[at];
        let next = tokens.get(at + 1);
        if token.text == "layout" && next.is_some_and(|next| next.text == "(") {
            at = after(tokens, at + 1);
            continue;
        }
        // Such a word that no other follows is the name of a variable.
        if !INTERFACE_WORDS.contains(&token.text) || !next.is_some_and(Token::is_word) {
            kept.push(token);
        }
        at += 1;
    }
    kept
}

/// The indices of the items that `words` lead to, and of those that these need.
pub(super) fn reached<'a>(items: &[Item<'_, 'a>], mut words: Vec<&'a str>, minds_locals: bool) -> BTreeSet<usize> {
    let mut declaring: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, item) in items.iter().enumerate() {
        if !matches!(item.kind, Kind::Default | Kind::GroupSize | Kind::StageSetting) {
            item.names().for_each(|name| declaring.entry(name).or_default().push(index));
        }
    }
    let mut found = BTreeSet::new();
    while let Some(word) = words.pop() {
        for index in declaring.remove(word).unwrap_or_default() {
            if found.insert(index) {
                words.extend(items[index].references(minds_locals));
            }
        }
    }
    found
}
