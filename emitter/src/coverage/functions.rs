//! Finds the functions in GLSL from its tokens, since glslang leaves out those that nothing calls.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::reflection::Dialect;
use crate::syntax::{Includes, Language, Origin, Store, Token, lex, preprocess};
use crate::{Code, Options, ProgramSource};

/// A function that a program's source defines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    /// The user's file.
    pub file: PathBuf,
    /// The lines on which its statements start.
    pub lines: BTreeSet<u32>,
}

/// Those of a program's GLSL stages and their includes.
pub fn functions(source: &ProgramSource, options: &Options, dialect: Dialect) -> Vec<Function> {
    let ProgramSource::Stages { stages, .. } = source else { return Vec::new() };
    let mut defines = options.defines.clone();
    if dialect == Dialect::Vulkan {
        defines.push(("VULKAN".into(), "100".into()));
    }
    let mut found = Vec::new();
    for stage in stages {
        let Code::Glsl(units) = &stage.code else { continue };
        for text in units {
            let store = Store::default();
            let start = Origin::start_of(&store, text);
            let mut includes = Includes::new(options);
            let unit = lex(&store, text)
                .and_then(|tokens| preprocess(&store, &tokens, start, Language::Glsl, &defines, &mut includes));
            found.extend(unit.iter().flat_map(|unit| bodies(&unit.tokens)).filter_map(function));
        }
    }
    found
}

/// From each function's `{` to its `}`.
fn bodies<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut bodies = Vec::new();
    let mut depth = 0usize;
    let mut start = None;
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "{" if depth == 0 => start = tokens[..at].last().filter(|last| last.text == ")").map(|_| at),
            "}" if depth == 1 => bodies.extend(start.map(|start| &tokens[start..=at])),
            _ => {}
        }
        depth = (depth + usize::from(token.text == "{")).saturating_sub(usize::from(token.text == "}"));
    }
    bodies
}

fn function(body: &[Token]) -> Option<Function> {
    let file = body.first()?.span().place().file;
    let is_between = |token: &Token| matches!(token.text, "{" | "}" | ";" | "else" | "do");
    let starts =
        body.windows(2).filter(|pair| is_between(&pair[0]) && !is_between(&pair[1])).map(|pair| pair[1].span().place());
    let lines: BTreeSet<u32> =
        starts.filter(|place| place.file == file).filter_map(|place| Some(place.line? as u32)).collect();
    (!lines.is_empty()).then_some(Function { file: file.into(), lines })
}
