//! The part of a file that one function needs, as text on the lines that it came from.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::items::{self, Item, Kind};
use crate::source::{Diagnostic, ErrorKind, SourceFile, Span};
use crate::syntax::{Opaque, Token, would_join};

/// What the file's own `main` is called beside the caller's.
pub(super) const OWN_MAIN: &str = "shaderproof_main";

/// The starts of the words that only a fragment stage has.
const FRAGMENT_WORDS: [&str; 12] = [
    "dFd",
    "fwidth",
    "discard",
    "demote",
    "gl_Frag",
    "gl_FrontFacing",
    "gl_PointCoord",
    "gl_Sample",
    "gl_HelperInvocation",
    "textureQueryLod",
    "textureQueryLOD",
    "subpassLoad",
];
/// The same for a compute stage.
const COMPUTE_WORDS: [&str; 7] = [
    "barrier",
    "groupMemoryBarrier",
    "memoryBarrierShared",
    "gl_GlobalInvocation",
    "gl_LocalInvocation",
    "gl_WorkGroup",
    "gl_NumWorkGroups",
];

pub(super) struct Excerpt<'i, 'a> {
    items: &'i [Item<'a, 'a>],
    kept: BTreeSet<usize>,
    /// The words that it refers to, less the names of locals.
    used: HashSet<&'a str>,
}

impl<'i, 'a> Excerpt<'i, 'a> {
    /// That of the definition at `root`.
    pub fn of(items: &'i [Item<'a, 'a>], root: usize) -> Result<Self, Diagnostic> {
        let closure = |roots: &[usize], minds_locals| {
            let words = roots.iter().flat_map(|&index| items[index].references(minds_locals)).collect();
            let mut reached = items::reached(items, words, minds_locals);
            reached.extend(roots);
            reached
        };
        let surely = closure(&[root], true);
        let used = surely.iter().flat_map(|&index| items[index].references(true)).collect();
        let mut excerpt = Self { items, kept: closure(&[root], false), used };

        let is_compute = excerpt.needs_compute();
        let is_setting = |index: &usize| match items[*index].kind {
            Kind::Default => true,
            Kind::GroupSize => is_compute,
            _ => false,
        };
        let settings: Vec<_> = (0..items.len()).filter(is_setting).collect();
        excerpt.kept.extend(closure(&settings, false));
        excerpt.check_initializers()?;
        Ok(excerpt)
    }

    /// The caller sets the stage's inputs, which is after globals are initialised.
    fn check_initializers(&self) -> Result<(), Diagnostic> {
        for index in self.indices_of(&[Kind::Plain]) {
            let item = &self.items[index];
            let has_initializer = item.tokens.iter().any(|token| token.text == "=");
            let reached = || items::reached(self.items, item.references(true), true);
            if has_initializer && reached().iter().any(|&other| self.items[other].kind == Kind::Input) {
                let error = item.tokens[0].error("a table cannot give an input to the initialiser of a global");
                return Err(error.of_kind(ErrorKind::Unsupported));
            }
        }
        Ok(())
    }

    pub fn indices_of(&self, kinds: &[Kind]) -> Vec<usize> {
        self.kept.iter().copied().filter(|&index| kinds.contains(&self.items[index].kind)).collect()
    }

    fn tokens(&self) -> impl Iterator<Item = &Token<'a>> {
        self.kept.iter().flat_map(|&index| self.items[index].tokens)
    }

    pub fn declares(&self, name: &str) -> bool {
        self.kept.iter().any(|&index| self.items[index].names().any(|own| own == name))
    }

    pub fn uses(&self, name: &str) -> bool {
        self.used.contains(name)
    }

    fn uses_any(&self, starts: &[&str]) -> bool {
        self.used.iter().any(|word| starts.iter().any(|start| word.starts_with(start)) && !self.declares(word))
    }

    pub fn reads_textures(&self) -> bool {
        self.tokens().any(|token| Opaque::parse(token.text).is_some())
    }

    pub fn needs_compute(&self) -> bool {
        let is_shared = |index: &usize| matches!(self.items[*index].tokens, [first, ..] if first.text == "shared");
        self.uses_any(&COMPUTE_WORDS) || self.kept.iter().any(is_shared)
    }

    /// A lookup that states no level takes derivatives, and only a fragment stage lets it have a bias.
    pub fn needs_fragment(&self) -> bool {
        let is_implicit_lookup = |word: &&str| {
            let states_level =
                ["Lod", "Grad", "Size", "Gather", "Query", "Samples"].iter().any(|part| word.contains(part));
            (word.starts_with("texture") || word.starts_with("shadow")) && !states_level && !self.declares(word)
        };
        self.uses_any(&FRAGMENT_WORDS) || (self.used.iter().any(is_implicit_lookup) && !self.needs_compute())
    }

    /// The names of the resources that are left out.
    pub fn unread(&self) -> Vec<String> {
        let left_out = self.items.iter().enumerate().filter(|(index, _)| !self.kept.contains(index));
        left_out
            .filter(|(_, item)| item.kind == Kind::Resource)
            .flat_map(|(_, item)| item.names())
            .map(Into::into)
            .collect()
    }

    /// Its code. Each piece is a file with the path of the one that it came from.
    pub fn pieces(&self) -> Vec<Span> {
        let code = self.kept.iter().flat_map(|&index| self.items[index].code());
        let placed: Vec<_> = code.map(|token| (token, as_written(token.span()))).collect();
        placed.chunk_by(|(_, a), (_, b)| Arc::ptr_eq(a.file(), b.file())).map(piece).collect()
    }
}

fn as_written(span: Span) -> Span {
    span.as_written().map_or(span, as_written)
}

/// The tokens of one file, each with its place there.
fn piece(tokens: &[(Token, Span)]) -> Span {
    let mut text = String::new();
    let mut line = 1;
    for (token, place) in tokens {
        let lines_down = place.line().saturating_sub(line);
        line += lines_down;
        text.extend(std::iter::repeat_n('\n', lines_down));
        let is_apart = would_join(&text, token.text) || (lines_down == 0 && token.starts_line() && !text.is_empty());
        let blanks = usize::from(token.gap.blanks).max(is_apart.into());
        text.extend(std::iter::repeat_n(if token.gap.tabs { '\t' } else { ' ' }, blanks));
        text += if token.text == "main" { OWN_MAIN } else { token.text };
    }
    SourceFile::new(tokens[0].1.file().path(), &(text + "\n")).whole()
}
