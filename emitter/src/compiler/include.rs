//! Finds the files that Vulkan GLSL, HLSL and Slang include.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use shaderc::ResolvedInclude;

use super::line_directives;
use super::messages::{self, Origins};
use crate::source::Span;
use crate::syntax::{Includes, MAX_INCLUDE_DEPTH};
use crate::{Diagnostic, ErrorKind};

/// The most `#include` directives that one stage of Vulkan GLSL, HLSL or Slang follows.
pub const MAX_INCLUDES: usize = 10_000;

/// The file that `from` includes. A virtual file looks among its virtual neighbours first.
pub(super) fn find_from(
    from: &Span,
    name: &str,
    angled: bool,
    virtual_files: &BTreeMap<String, Span>,
    includes: &mut Includes<'_>,
) -> Result<Span, Diagnostic> {
    let holds = |text: &Span| text.file().path() == from.file().path() && text.range().contains(&from.range().start);
    let includer = virtual_files.iter().find(|(_, text)| holds(text));
    let wanted = includer.map(|(path, _)| Path::new(path).with_file_name("").join(name));
    match virtual_files.iter().find(|(path, _)| Some(Path::new(path)) == wanted.as_deref()) {
        Some((_, text)) => Ok(text.clone()),
        None => includes.find(name, (!angled).then(|| from.file().folder())),
    }
}

/// Answers glslang's requests for includes during one run.
pub(super) struct Search<'a, 'b> {
    pub includes: &'a mut Includes<'b>,
    virtual_files: &'a BTreeMap<String, Span>,
    /// The text behind each name that glslang was given.
    pub files: HashMap<String, Span>,
    pub followed: usize,
    pub failure: Option<Diagnostic>,
    blanks_line_directives: bool,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(
        includes: &'a mut Includes<'b>,
        virtual_files: &'a BTreeMap<String, Span>,
        blanks_line_directives: bool,
    ) -> Self {
        Self { includes, virtual_files, files: HashMap::new(), followed: 0, failure: None, blanks_line_directives }
    }

    pub fn include(
        &mut self,
        name: &str,
        angled: bool,
        from: &str,
        depth: usize,
        origins: &Origins<'_>,
    ) -> Result<ResolvedInclude, String> {
        self.followed += 1;
        let from = self.files.get(from).cloned().unwrap_or_else(|| origins.line(1));
        let found = if let Some(failure) = self.failure.take() {
            Err(failure)
        } else if depth > MAX_INCLUDE_DEPTH {
            Err(Diagnostic::new(format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"))
                .of_kind(ErrorKind::Limit)
                .help(format!("does `{name}` include itself?")))
        } else if self.followed > MAX_INCLUDES {
            Err(Diagnostic::new(format!("there are more includes than the limit of {MAX_INCLUDES}"))
                .of_kind(ErrorKind::Limit))
        } else {
            find_from(&from, name, angled, self.virtual_files, self.includes).and_then(|text| {
                match text.text().contains('\0') {
                    true => Err(text.error("the include contains a NUL character")),
                    false => Ok(text),
                }
            })
        };
        match found {
            Ok(text) => {
                let blanked = self.blanks_line_directives.then(|| line_directives::blanked(text.text())).flatten();
                let content = blanked.unwrap_or_else(|| text.text().into());
                let resolved = ResolvedInclude { resolved_name: messages::name_of(&text), content };
                self.files.insert(resolved.resolved_name.clone(), text);
                Ok(resolved)
            }
            Err(failure) => {
                self.failure = Some(failure);
                Err("not included".into())
            }
        }
    }
}
