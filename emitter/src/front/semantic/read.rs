//! Finds the functions whose signatures carry semantics in preprocessed tokens, and strips them.

use std::ops::Range;

use super::information::{Argument, Direction, Returned, Semantic, ShaderInformation, ValueType};
use crate::front::shader::{closing_brace, depth_change, reachable_from};
use crate::reflection::Stage;
use crate::source::Diagnostic;
use crate::syntax::{Origin, Token};

/// A semantic function, with the tokens of its `source`.
pub(super) struct Function<'a> {
    pub information: ShaderInformation,
    pub tokens: Vec<Token<'a>>,
    /// Where messages about its wrapper point.
    pub origin: Origin<'a>,
}

/// A definition with a semantic in its signature.
struct Definition {
    /// The `(` and the `)` of its parameters.
    parentheses: (usize, usize),
    /// Its `{`.
    body: usize,
    whole: Range<usize>,
}

/// The semantic functions among `tokens`. Each keeps the declarations around it, but not the other functions.
pub(super) fn functions<'a>(tokens: &[Token<'a>]) -> Result<Vec<Function<'a>>, Diagnostic> {
    let definitions = definitions(tokens)?;
    if let Some(third) = definitions.get(2) {
        return Err(tokens[third.whole.start].error("a program has only a vertex and a fragment function"));
    }
    let function = |own: &Definition| {
        let (mut information, signature) = signature(tokens, own)?;
        let mut kept = Vec::new();
        let mut at = 0;
        for definition in &definitions {
            kept.extend_from_slice(&tokens[at..definition.whole.start]);
            if definition.whole == own.whole {
                kept.extend(signature.iter().chain(&tokens[own.body..own.whole.end]));
            }
            at = definition.whole.end;
        }
        kept.extend_from_slice(&tokens[at..]);
        let name = tokens[own.whole.start + 1];
        let tokens = reachable_from(kept, name.text);
        information.source = spell_lines(&tokens);
        Ok(Function { information, tokens, origin: name.origin })
    };
    definitions.iter().map(function).collect()
}

fn definitions(tokens: &[Token]) -> Result<Vec<Definition>, Diagnostic> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let header = &tokens[start..at];
        let end = if token.text == "{" { closing_brace(tokens, at)? + 1 } else { at + 1 };
        if matches!(token.text, "{" | ";") {
            let position = |text: &str| header.iter().position(|token| token.text == text);
            if let (Some(2), Some(_), Some(equals @ 3..), "{") =
                (position("("), position(":"), position("="), token.text)
            {
                return Err(header[equals].error("a parameter cannot have a default value"));
            }
            if let (Some(colon), None) = (position(":"), position("=")) {
                let (Some(2), Some(close), "{") = (position("("), position(")"), token.text) else {
                    return Err(header[colon]
                        .error("a semantic belongs to a parameter or the result of a function's definition"));
                };
                found.push(Definition { parentheses: (start + 2, start + close.max(3)), body: at, whole: start..end });
            }
            start = end;
        }
        at = end;
    }
    Ok(found)
}

/// What the signature says, and its tokens without the semantics.
fn signature<'a>(
    tokens: &[Token<'a>],
    definition: &Definition,
) -> Result<(ShaderInformation, Vec<Token<'a>>), Diagnostic> {
    let (open, close) = definition.parentheses;
    let result = tokens[open - 2];
    let name = tokens[open - 1];
    let mut stripped = tokens[open - 2..=open].to_vec();
    let mut arguments = Vec::new();
    let mut names = Vec::new();
    let mut depth = 0;
    let parameters = tokens[open + 1..close].split_inclusive(|token| {
        depth += depth_change(token);
        depth == 0 && token.text == ","
    });
    for parameter in parameters.filter(|parameter| !matches!(parameter, [Token { text: "void", .. }])) {
        let comma = parameter.last().filter(|last| last.text == ",");
        let (declaration, written) = match &parameter[..parameter.len() - comma.iter().len()] {
            [declaration @ .., Token { text: ":", .. }, semantic] => (declaration, Some(semantic)),
            declaration => (declaration, None),
        };
        arguments.push(argument(&parameter[0], declaration, written)?);
        names.push(declaration[declaration.len() - 1]);
        let first = stripped.len();
        stripped.extend(declaration.iter().filter(|token| token.text != "uniform").chain(comma));
        stripped[first].gap = parameter[0].gap;
    }
    stripped.push(tokens[close]);

    let written = match tokens.get(close + 1..definition.body).unwrap_or_default() {
        [] => None,
        [Token { text: ":", .. }, written] if result.text != "void" => Some(semantic(written, false)?),
        [other, ..] => return Err(other.error("expected `{`, or `: SEMANTIC` after a function that returns a value")),
    };
    let is_of_vertex = |semantic| matches!(semantic, Semantic::Position | Semantic::VertexId | Semantic::InstanceId);
    let is_vertex = arguments.iter().filter_map(|argument| argument.semantic).chain(written).any(is_of_vertex);
    let (stage, usual) =
        if is_vertex { (Stage::Vertex, Semantic::Position) } else { (Stage::Fragment, Semantic::Color(0)) };
    let returns = match result.text {
        "void" => None,
        _ => Some(Returned { semantic: written.unwrap_or(usual), ty: value_type(&result)? }),
    };
    let version = ShaderInformation::VERSION;
    let function = name.text.to_owned();
    let information = ShaderInformation { version, function, stage, arguments, returns, source: String::new() };
    information.check().map_err(|(argument, error)| error.at(&argument.map_or(name, |index| names[index]).span()))?;
    Ok((information, stripped))
}

fn argument(first: &Token, declaration: &[Token], written: Option<&Token>) -> Result<Argument, Diagnostic> {
    let malformed =
        || first.error("expected `in TYPE name : SEMANTIC`, `out TYPE name : SEMANTIC` or `uniform TYPE name`");
    let [qualifiers @ .., ty, name] = declaration else { return Err(malformed()) };
    let words: Vec<_> = qualifiers.iter().map(|token| token.text).filter(|word| *word != "const").collect();
    let direction = match words[..] {
        [] | ["in"] | ["uniform"] | ["in", "uniform"] | ["uniform", "in"] => Direction::In,
        ["out"] => Direction::Out,
        ["inout"] => Direction::InOut,
        _ => return Err(malformed()),
    };
    let ty = value_type(ty)?;
    let is_uniform = words.contains(&"uniform");
    let semantic = written.map(|written| semantic(written, direction == Direction::In)).transpose()?;
    match semantic {
        None if !is_uniform && !ty.is_sampler() => {
            Err(name.error(format!("`{}` has no semantic", name.text)).help("give it one, or declare it `uniform`"))
        }
        Some(semantic) if is_uniform && semantic.auto_uniform().is_none() => {
            Err(name.error(format!("a {semantic} is no uniform")))
        }
        _ => Ok(Argument { name: name.text.into(), semantic, ty, direction }),
    }
}

fn semantic(written: &Token, is_input: bool) -> Result<Semantic, Diagnostic> {
    let found = Semantic::spellings(is_input).find(|(name, _)| name.eq_ignore_ascii_case(written.text));
    found.map(|(_, semantic)| semantic).ok_or_else(|| {
        let known = Semantic::spellings(is_input).map(|(name, _)| name);
        written.error(format!("unknown semantic `{}`", written.text)).suggest(written.text, known)
    })
}

fn value_type(written: &Token) -> Result<ValueType, Diagnostic> {
    let found = ValueType::ALL.iter().find(|(_, own, glsl)| [own, glsl].contains(&&written.text));
    found.map(|(ty, ..)| *ty).ok_or_else(|| {
        (written.error(format!("`{}` cannot be the type of a semantic function's parameter or result", written.text)))
            .suggest(written.text, ValueType::ALL.iter().map(|(_, own, _)| own))
    })
}

/// The tokens with their line breaks and indentation.
fn spell_lines(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        let joins = at > 0 && token.gap.is_empty() && crate::syntax::would_join(tokens[at - 1].text, token.text);
        text += &"\n".repeat(token.gap.newlines.min(2).into());
        text += &if token.gap.tabs { "\t" } else { " " }.repeat(token.gap.blanks.max(joins.into()).into());
        text += token.text;
    }
    text.trim_start().to_owned() + "\n"
}
