//! Lifts the language's own statements out of a file. What is left are the globals.

use std::collections::{BTreeMap, BTreeSet};

use super::conditionals::{STAGE_MACROS, pair_up};
use super::text::{append_line, closing_brace, code, declared_names, depth_change, directive, lines};
use crate::reflection::RenderMode;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Origin, Token, integer_value, line_end, spell};

/// The most variants in a `.shader` file.
pub const MAX_VARIANTS: usize = 256;

const MAX_TEXTURE_UNIT: u64 = 31;
const PLAIN_HINTS: [&str; 5] = ["source_color", "filter_nearest", "filter_linear", "repeat_enable", "repeat_disable"];
const FIXED_FUNCTION_TARGETS: [&str; 4] = ["pvr", "gx", "gu", "gs"];
pub(crate) const RENDER_MODES: [(&str, RenderMode); 6] = [
    ("blend_mix", RenderMode::BlendMix),
    ("blend_add", RenderMode::BlendAdd),
    ("blend_sub", RenderMode::BlendSub),
    ("blend_mul", RenderMode::BlendMul),
    ("blend_premul_alpha", RenderMode::BlendPremulAlpha),
    ("unshaded", RenderMode::Unshaded),
];

/// `vertex()` or `fragment()`.
pub(super) struct Entry<'a> {
    pub name: Token<'a>,
    /// What is between its braces.
    pub body: Vec<Token<'a>>,
}

/// A file, sorted into its parts.
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub program: Option<Token<'a>>,
    pub shader_type: Option<Token<'a>>,
    pub variants: Vec<Token<'a>>,
    pub twin: Option<Token<'a>>,
    precision: Option<Token<'a>>,
    pub render_modes: BTreeSet<RenderMode>,
    /// Declarations that still start with `varying`, and the conditionals that they keep.
    pub varyings: Vec<Token<'a>>,
    /// Declarations that still start with `attribute`.
    pub attributes: Vec<Token<'a>>,
    pub vertex: Option<Entry<'a>>,
    pub fragment: Option<Entry<'a>>,
    fixed_functions: BTreeSet<&'a str>,
    pub globals: Vec<Token<'a>>,
    /// The name of each loose uniform, in any branch.
    pub uniforms: BTreeSet<&'a str>,
    /// The `texture_unit` hints, each with the name that it follows.
    pub units: BTreeMap<&'a str, (Token<'a>, u32)>,
}

impl<'a> Parts<'a> {
    /// On success `program` and `fragment` are set, and so is `vertex` unless it is a canvas shader.
    pub fn new(tokens: &[Token<'a>], start: Origin<'a>) -> Result<Self, Diagnostic> {
        let mut parts = Self::default();
        let mut at = 0;
        let mut after_lifted = false;
        let mut parentheses = 0;
        while let Some(token) = tokens.get(at) {
            let may_be_lifted = parentheses == 0 && (after_lifted || token.starts_line());
            if may_be_lifted && let Some(taken) = parts.statement(&tokens[at..])? {
                (at, after_lifted) = (at + taken, true);
                continue;
            }
            let mut end = match token.text {
                _ if token.starts_directive() => line_end(tokens, at),
                "{" => closing_brace(tokens, at)? + 1,
                "}" => return Err(token.error("unbalanced braces: this `}` closes nothing")),
                _ => {
                    parentheses = (parentheses + depth_change(token)).max(0);
                    at + 1
                }
            };
            let without_hints = if token.text == "uniform" { parts.uniform(&tokens[at..], &mut end)? } else { None };
            let kept = without_hints.as_deref().unwrap_or(&tokens[at..end]);
            if after_lifted {
                append_line(&mut parts.globals, kept);
            } else {
                parts.globals.extend_from_slice(kept);
            }
            (at, after_lifted) = (end, without_hints.is_some());
        }
        parts.check(start)?;
        Ok(parts)
    }

    pub fn is_canvas(&self) -> bool {
        self.shader_type.is_some_and(|kind| kind.text == "canvas_item")
    }

    fn check(&self, start: Origin) -> Result<(), Diagnostic> {
        let program = self.program.ok_or_else(|| start.error("the file has no `program NAME;` line"))?;
        match self.twin {
            Some(twin) if !self.is_canvas() => return Err(twin.error("`batched` needs `shader_type canvas_item;`")),
            Some(twin) if twin.text == program.text => {
                return Err(twin.error("the batched twin needs a name of its own"));
            }
            _ => {}
        }
        let bodies = self.vertex.iter().chain(&self.fragment).map(|entry| &entry.body);
        for tokens in bodies.chain([&self.globals]) {
            pair_up(tokens)?;
            for line in lines(tokens).map(|line| &tokens[line]) {
                if let (Some("define" | "undef"), Some(name)) = (directive(line), line.get(2))
                    && STAGE_MACROS.contains(&name.text)
                {
                    return Err(name.error(format!("`{}` cannot be defined or undefined", name.text)));
                }
            }
        }
        if self.fragment.is_none() {
            return Err(program.error("the program has no `void fragment()`"));
        }
        if self.vertex.is_none() && !self.is_canvas() {
            return Err(program
                .error("the program has no `void vertex()`")
                .help("write one, or add `shader_type canvas_item;` to draw sprites"));
        }
        Ok(())
    }

    /// Takes the statement that `tokens` starts with, if it is one of the language's, and gives its length.
    fn statement(&mut self, tokens: &[Token<'a>]) -> Result<Option<usize>, Diagnostic> {
        let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
        let keyword = tokens[0];
        let needs_program = match (keyword.text, text(1), text(2)) {
            ("#", ..) => return self.software_varyings(tokens),
            ("varying" | "attribute", ..) => {
                let declaration = &tokens[..=semicolon(tokens)?];
                append_line(
                    if keyword.text == "varying" { &mut self.varyings } else { &mut self.attributes },
                    declaration,
                );
                return Ok(Some(declaration.len()));
            }
            // One of these words can still name a variable, whose declaration may run over several lines.
            (_, "=" | "," | "." | "[" | "(" | ")", _) => return Ok(None),
            ("program" | "render_mode", ..) => false,
            ("shader_type" | "variant" | "batched", ..) | ("precision", _, ";") => true,
            ("void", "vertex" | "fragment" | "fixed_function", "(") => true,
            _ => return Ok(None),
        };
        if needs_program && self.program.is_none() {
            return Err(keyword.error("`program NAME;` must come before this"));
        }
        match keyword.text {
            "void" => self.function(tokens).map(Some),
            "render_mode" => {
                let end = semicolon(tokens)?;
                for mode in word_list(&keyword, &tokens[1..end])? {
                    let found = RENDER_MODES.iter().find(|(name, _)| *name == mode.text);
                    let unknown = || unknown(&mode, "render mode", RENDER_MODES.map(|(name, _)| name));
                    self.render_modes.insert(found.ok_or_else(unknown)?.1);
                }
                Ok(Some(end + 1))
            }
            _ if text(2) == ";" && tokens[1].is_word() => self.setting(keyword, tokens[1]).map(|()| Some(3)),
            _ => Err(keyword.error(format!("expected `{} NAME;`", keyword.text))),
        }
    }

    fn setting(&mut self, keyword: Token<'a>, value: Token<'a>) -> Result<(), Diagnostic> {
        let slot = match (keyword.text, value.text) {
            ("program", _) => &mut self.program,
            ("batched", _) => &mut self.twin,
            ("shader_type", "custom" | "canvas_item") => &mut self.shader_type,
            ("shader_type", _) => return Err(unknown(&value, "shader type", ["custom", "canvas_item"])),
            ("precision", "mediump" | "highp") => &mut self.precision,
            ("precision", other) => {
                return Err(value.error(format!("unsupported precision `{other}`")).help("use `mediump` or `highp`"));
            }
            (_, name) if STAGE_MACROS.contains(&name) => {
                return Err(value.error(format!("`{name}` cannot be defined or undefined")));
            }
            _ if self.variants.len() == MAX_VARIANTS => {
                return Err(value
                    .error(format!("the file has more than the limit of {MAX_VARIANTS} variants"))
                    .of_kind(ErrorKind::Limit));
            }
            (_, name) => {
                let earlier = self.variants.iter().find(|variant| variant.text == name).copied();
                self.variants.push(value);
                return refuse_second(&value, earlier, &format!("variant {name}"));
            }
        };
        refuse_second(&keyword, slot.replace(value), keyword.text)
    }

    fn function(&mut self, tokens: &[Token<'a>]) -> Result<usize, Diagnostic> {
        let name = tokens[1];
        let close = tokens.iter().position(|token| token.text == ")").unwrap_or(tokens.len());
        let open = close + 1;
        if tokens.get(open).is_none_or(|token| token.text != "{") {
            return Err(name.error(format!("expected `void {}(...) {{`", name.text)));
        }
        let (parameters, end) = (&tokens[3..close], closing_brace(tokens, open)?);
        if name.text == "fixed_function" {
            let targets =
                if parameters.is_empty() { vec![Token { text: "", ..name }] } else { word_list(&name, parameters)? };
            for target in targets {
                if !target.text.is_empty() && !FIXED_FUNCTION_TARGETS.contains(&target.text) {
                    return Err(unknown(&target, "target", FIXED_FUNCTION_TARGETS));
                }
                if !self.fixed_functions.insert(target.text) {
                    return Err(target.error(format!("there is already a `fixed_function({})`", target.text)));
                }
            }
        } else if matches!(parameters, [] | [Token { text: "void", .. }]) {
            let slot = if name.text == "vertex" { &mut self.vertex } else { &mut self.fragment };
            let earlier = slot.replace(Entry { name, body: tokens[open + 1..end].to_vec() });
            refuse_second(&name, earlier.map(|entry| entry.name), &format!("void {}()", name.text))?;
        } else {
            return Err(parameters[0].error(format!("`{}()` takes no parameters", name.text)));
        }
        Ok(end + 1)
    }

    /// Takes a conditional on `SOFTWARE_RENDERER` alone, whose varyings keep it.
    fn software_varyings(&mut self, tokens: &[Token<'a>]) -> Result<Option<usize>, Diagnostic> {
        let mut at = line_end(tokens, 0);
        let words: Vec<_> = tokens[1..at].iter().take(7).map(|token| token.text).collect();
        let must_hold_varyings = match words[..] {
            ["ifdef" | "ifndef" | "if", "SOFTWARE_RENDERER"] | ["if", "!", "SOFTWARE_RENDERER"] => true,
            ["if", ref test @ ..] => match test.strip_prefix(&["!"]).unwrap_or(test) {
                ["defined", "SOFTWARE_RENDERER"] | ["defined", "(", "SOFTWARE_RENDERER", ")"] => false,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let mut has_else = false;
        while let Some(token) = tokens.get(at) {
            match directive(&tokens[at..]) {
                Some("endif") => {
                    let end = line_end(tokens, at);
                    append_line(&mut self.varyings, &tokens[..end]);
                    return Ok(Some(end));
                }
                Some("else") if !has_else => (at, has_else) = (line_end(tokens, at), true),
                None if token.text == "varying" => at += semicolon(&tokens[at..])? + 1,
                _ if must_hold_varyings => {
                    return Err(token.error(
                        "outside functions, a conditional on `SOFTWARE_RENDERER` may hold only `varying` lines",
                    ));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Notes the names in a `uniform` declaration and moves `end` past it, or up to its block.
    /// If it has hints, gives it without them.
    fn uniform(&mut self, tokens: &[Token<'a>], end: &mut usize) -> Result<Option<Vec<Token<'a>>>, Diagnostic> {
        let stop = code(tokens, 0).find(|&at| matches!(tokens[at].text, ";" | "{" | "}")).unwrap_or(tokens.len() - 1);
        let declaration = &tokens[..stop + usize::from(tokens[stop].text == ";").max(usize::from(stop == 0))];
        *end += declaration.len() - 1;
        let colon = code(declaration, 0).find(|&at| matches!(declaration[at].text, ":" | "?"));
        let Some(colon) = colon.filter(|&at| declaration[at].text == ":") else {
            self.uniforms.extend(declared_names(&tokens[..=stop]));
            return Ok(None);
        };
        let hints_end = (colon..stop).find(|&at| tokens[at].text == "=").unwrap_or(stop);
        let names = declared_names(&[&tokens[..colon], &[Token { text: ";", ..tokens[colon] }]].concat());
        let name = tokens[..colon].iter().rfind(|token| Some(&token.text) == names.last());
        let name = name.ok_or_else(|| tokens[colon].error("hints follow the name of a uniform"))?;
        self.uniforms.extend(names);
        let mut depth = 0;
        for hint in tokens[colon + 1..hints_end].split(|token| {
            depth += depth_change(token);
            depth == 0 && token.text == ","
        }) {
            self.hint(name, hint)?;
        }
        Ok(Some([&declaration[..colon], &declaration[hints_end..]].concat()))
    }

    fn hint(&mut self, name: &Token<'a>, hint: &[Token<'a>]) -> Result<(), Diagnostic> {
        match hint {
            [] => Err(name.error("expected a hint")),
            [word] if PLAIN_HINTS.contains(&word.text) => Ok(()),
            [Token { text: "hint_range", .. }, Token { text: "(", .. }, .., Token { text: ")", .. }] => Ok(()),
            [word @ Token { text: "texture_unit", .. }, arguments @ ..] => {
                let unit = match arguments {
                    [Token { text: "(", .. }, unit, Token { text: ")", .. }] => integer_value(unit.text),
                    _ => None,
                };
                let unit = (unit.filter(|&unit| unit <= MAX_TEXTURE_UNIT))
                    .ok_or_else(|| word.error(format!("`texture_unit` takes a number from 0 to {MAX_TEXTURE_UNIT}")))?;
                let earlier = self.units.insert(name.text, (*name, unit as u32));
                refuse_second(word, earlier.map(|(name, _)| name), "texture_unit")
            }
            [word, ..] => Err((word.error(format!("unknown hint `{}`", spell(hint))))
                .suggest(word.text, PLAIN_HINTS.into_iter().chain(["hint_range", "texture_unit"]))),
        }
    }
}

/// The index of the `;` that ends a statement with no braces.
fn semicolon(tokens: &[Token]) -> Result<usize, Diagnostic> {
    (code(tokens, 0).find(|&at| matches!(tokens[at].text, ";" | "{" | "}")).filter(|&at| tokens[at].text == ";"))
        .ok_or_else(|| tokens[0].error(format!("this `{}` has no `;`", tokens[0].text)))
}

fn word_list<'a>(keyword: &Token, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>, Diagnostic> {
    let word = |item: &[Token<'a>]| match item {
        [word] if word.is_word() => Ok(*word),
        _ => Err(keyword.error(format!("`{}` takes names with commas between them", keyword.text))),
    };
    tokens.split(|token| token.text == ",").map(word).collect()
}

fn unknown(word: &Token, noun: &str, known: impl IntoIterator<Item = &'static str>) -> Diagnostic {
    word.error(format!("unknown {noun} `{}`", word.text)).suggest(word.text, known)
}

fn refuse_second(second: &Token, first: Option<Token>, what: &str) -> Result<(), Diagnostic> {
    first.map_or(Ok(()), |first| {
        Err(second.error(format!("`{what}` is given twice")).note(&first.span(), "the first is here"))
    })
}
