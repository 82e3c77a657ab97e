//! Copies a stage and the files that it includes or imports, for a compiler to run on.
//!
//! Each file is found through [`Includes`], so it is confined and reaches the cache's list like any
//! include. In the copies, every directive names another copy. The search does not know comments or
//! `#if`: it takes whatever could be a directive, and one that cannot be followed is an error only
//! if the compiler comes to it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use super::Request;
use crate::compiler::include::{MAX_INCLUDES, find_from};
use crate::compiler::line_directives;
use crate::source::Span;
use crate::syntax::Includes;
use crate::{Diagnostic, ErrorKind};

/// Starts the name of each copy, and of each file that stands for one that cannot be read.
const COPY: &str = "shaderproof-source-";
const REFUSED: &str = "shaderproof-refused-";

pub(super) struct Copy {
    pub name: String,
    pub text: String,
    original: Span,
}

pub(super) struct Workspace {
    /// The stage's own file first.
    pub copies: Vec<Copy>,
    /// Files of our own making.
    pub added: Vec<(String, String)>,
    /// Why each directive that names a refused file cannot be followed.
    refusals: Vec<Diagnostic>,
    /// The number of each copy, by its real path and its start there.
    numbers: HashMap<(PathBuf, usize), usize>,
    extension: &'static str,
    followed: usize,
}

/// Text that names a file.
struct Reference {
    /// What to replace with the name of the copy.
    range: Range<usize>,
    kind: ReferenceKind,
}

enum ReferenceKind {
    Include {
        name: String,
        is_angled: bool,
    },
    /// `__has_include(...)` as a whole.
    Question {
        name: String,
        is_angled: bool,
    },
    /// An `#include` whose file a macro names.
    Computed,
    /// Slang's `import`, `__include` or `implementing`, with a path or a dotted name.
    Module {
        name: String,
        is_quoted: bool,
    },
}

impl Workspace {
    pub fn gather(request: &Request, includes: &mut Includes<'_>) -> Result<Self, Diagnostic> {
        let mut workspace = Self {
            copies: Vec::new(),
            added: Vec::new(),
            refusals: Vec::new(),
            numbers: HashMap::new(),
            extension: if request.is_slang() { "slang" } else { "hlsl" },
            followed: 0,
        };
        workspace.name_of(request.text);
        let mut next = 0;
        while let Some(original) = workspace.copies.get(next).map(|copy| copy.original.clone()) {
            workspace.copies[next].text = workspace.rewritten(&original, &request.options.virtual_files, includes)?;
            next += 1;
        }
        Ok(workspace)
    }

    /// The name of a file's copy. Two paths to one file share it, as `#pragma once` needs.
    fn name_of(&mut self, original: &Span) -> String {
        let path = original.file().path();
        let key = (path.canonicalize().unwrap_or_else(|_| path.into()), original.range().start);
        let number = *self.numbers.entry(key).or_insert(self.copies.len());
        if number == self.copies.len() {
            let is_module = number > 0 && path.extension().is_some_and(|extension| extension == "slang");
            let name = format!("{COPY}{number}.{}", if is_module { "slang" } else { self.extension });
            self.copies.push(Copy { name, text: String::new(), original: original.clone() });
        }
        self.copies[number].name.clone()
    }

    /// The text of a copy, line for line.
    fn rewritten(
        &mut self,
        original: &Span,
        virtual_files: &BTreeMap<String, Span>,
        includes: &mut Includes<'_>,
    ) -> Result<String, Diagnostic> {
        let text = original.text();
        let start = original.range().start;
        let place = |range: &Range<usize>| original.file().span(start + range.start..start + range.end);
        if let Some(at) = text.find('\0') {
            return Err(place(&(at..at + 1)).error("the shader contains a NUL character"));
        }
        let mut rewritten = String::new();
        let mut copied = 0;
        for Reference { range, kind } in references(text) {
            self.followed += 1;
            if self.followed > MAX_INCLUDES {
                let message = format!("there are more includes than the limit of {MAX_INCLUDES}");
                return Err(place(&range).error(message).of_kind(ErrorKind::Limit));
            }
            let mut find = |name: &str, is_angled| find_from(original, name, is_angled, virtual_files, includes);
            let replacement = match kind {
                ReferenceKind::Include { name, is_angled } => self.quoted(find(&name, is_angled), &place(&range)),
                ReferenceKind::Question { name, is_angled } => u8::from(find(&name, is_angled).is_ok()).to_string(),
                ReferenceKind::Computed => {
                    let error = Diagnostic::new("`#include` needs the name of a file, and not a macro");
                    self.quoted(Err(error.of_kind(ErrorKind::Unsupported)), &place(&range)) + " "
                }
                ReferenceKind::Module { name, is_quoted } => {
                    let path = if is_quoted { name.trim_end_matches(".slang").into() } else { name.replace('.', "/") };
                    let found = find(&format!("{path}.slang"), false)
                        .or_else(|error| find(&format!("{}.slang", path.replace('_', "-")), false).map_err(|_| error));
                    let is_built_in = !is_quoted && (name == "glsl" || name.starts_with("slang."));
                    if found.is_err() && is_built_in {
                        continue;
                    }
                    self.quoted(found, &place(&range))
                }
            };
            rewritten += &text[copied..range.start];
            rewritten += &replacement;
            rewritten.extend(text[range.clone()].matches('\n').map(|_| "\\\n"));
            copied = range.end;
        }
        rewritten += &text[copied..];
        Ok(line_directives::blanked(&rewritten).unwrap_or(rewritten) + "\n")
    }

    /// What a directive names in the place of a file.
    fn quoted(&mut self, found: Result<Span, Diagnostic>, directive: &Span) -> String {
        match found {
            Ok(file) => format!("\"{}\"", self.name_of(&file)),
            Err(error) => {
                self.refusals.push(error.at(directive));
                format!("\"{REFUSED}{}\"", self.refusals.len() - 1)
            }
        }
    }

    /// The name and text of every file to write.
    pub fn files(&self) -> Vec<(String, String)> {
        self.copies.iter().map(|copy| (copy.name.clone(), copy.text.clone())).chain(self.added.clone()).collect()
    }

    pub fn originals(&self) -> impl Iterator<Item = &Span> {
        self.copies.iter().map(|copy| &copy.original)
    }

    /// The user's text behind a path that the compiler gave.
    pub fn original_of(&self, path: &str) -> Option<&Span> {
        Some(&self.copies.get(number_after(file_name(path), COPY)?)?.original)
    }

    pub fn has(&self, path: &str) -> bool {
        self.original_of(path).is_some() || self.added.iter().any(|(name, _)| name == file_name(path))
    }

    /// Our own error, if a compiler's message is about a file that was refused.
    pub fn refusal_in(&self, message: &str) -> Option<&Diagnostic> {
        self.refusals.get(number_after(message, REFUSED)?)
    }

    /// A compiler's message, with the user's paths for those of the copies.
    pub fn in_users_words(&self, message: &str) -> String {
        let copies = self.copies.iter().filter(|_| message.contains(COPY));
        copies
            .fold(message.into(), |text, copy| text.replace(&copy.name, &copy.original.file().path().to_string_lossy()))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn number_after(text: &str, prefix: &str) -> Option<usize> {
    text.split_once(prefix)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Reads text as a preprocessor does: a backslash at the end of a line joins it to the next.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl Cursor<'_> {
    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let mut rest = &self.text[self.at..];
        while let Some(joined) =
            rest.strip_prefix('\\').and_then(|after| after.trim_start_matches([' ', '\t']).strip_prefix('\n'))
        {
            rest = joined;
        }
        let next = rest.chars().next().filter(|&next| wanted(next))?;
        self.at = self.text.len() - rest.len() + next.len_utf8();
        Some(next)
    }

    /// Moves only if all of `wanted` comes next.
    fn take(&mut self, wanted: &str) -> bool {
        let mut ahead = *self;
        let is_next = wanted.chars().all(|expected| ahead.next_if(|next| next == expected).is_some());
        if is_next {
            *self = ahead;
        }
        is_next
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    /// Skips blanks and `/* */` comments.
    fn skip_blanks(&mut self) {
        self.take_while(|next| next.is_whitespace() && next != '\n');
        while self.take("/*") {
            while !self.take("*/") && self.next_if(|_| true).is_some() {}
            self.take_while(|next| next.is_whitespace() && next != '\n');
        }
    }

    /// `"name"` or `<name>`, and whether it is the latter.
    fn file_name(&mut self) -> Option<(String, bool)> {
        let is_angled = self.next_if(|next| next == '"' || next == '<')? == '<';
        let close = if is_angled { '>' } else { '"' };
        let name = self.take_while(|next| next != close && next != '\n');
        self.next_if(|next| next == close)?;
        // Windows takes either separator, and HLSL is mostly written there.
        Some((name.replace('\\', "/"), is_angled))
    }

    /// What the `#` just read starts.
    fn directive(mut self) -> Option<Reference> {
        self.skip_blanks();
        if !matches!(&*self.take_while(is_in_word), "include" | "include_next" | "import") {
            return None;
        }
        self.skip_blanks();
        let start = self.at;
        Some(match self.file_name() {
            Some((name, is_angled)) => {
                Reference { range: start..self.at, kind: ReferenceKind::Include { name, is_angled } }
            }
            None => Reference { range: start..start, kind: ReferenceKind::Computed },
        })
    }

    /// What follows a `__has_include` that began at `start`.
    fn question(mut self, start: usize) -> Option<Reference> {
        self.skip_blanks();
        self.take("(").then(|| self.skip_blanks())?;
        let (name, is_angled) = self.file_name()?;
        self.skip_blanks();
        self.take(")").then_some(Reference { range: start..self.at, kind: ReferenceKind::Question { name, is_angled } })
    }

    /// What follows an `import`.
    fn module(mut self) -> Option<Reference> {
        self.skip_blanks();
        let start = self.at;
        let quoted = self.file_name().map(|(name, _)| name);
        let is_quoted = quoted.is_some();
        let name = quoted.unwrap_or_else(|| self.take_while(|next| is_in_word(next) || next == '.'));
        let range = start..self.at;
        self.skip_blanks();
        (self.take(";") && !name.is_empty())
            .then_some(Reference { range, kind: ReferenceKind::Module { name, is_quoted } })
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whatever could name a file, in order.
fn references(text: &str) -> impl Iterator<Item = Reference> {
    let mut cursor = Cursor { text, at: 0 };
    std::iter::from_fn(move || {
        loop {
            let start = cursor.at;
            let reference = match &*cursor.take_while(is_in_word) {
                "import" | "__import" | "__include" | "implementing" => cursor.module(),
                "__has_include" => cursor.question(start),
                "" if cursor.take("#") || cursor.take("%:") => cursor.directive(),
                "" => cursor.next_if(|_| true).map(|_| None)?,
                _ => None,
            };
            if let Some(reference) = reference {
                cursor.at = reference.range.end;
                return Some(reference);
            }
        }
    })
}
