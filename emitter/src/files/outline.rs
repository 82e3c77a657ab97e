//! What the tokens of a file show before it is preprocessed: its language, stages and includes.
//!
//! Looks at one text, and follows no include.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use crate::reflection::Stage;
use crate::source::Span;
use crate::syntax::{Kind, Store, Token, lex, line_end, spell};

/// The words from which a project makes a macro for each of [`Stage::OPENGL`].
const STAGE_WORDS: [[&str; 6]; 6] = [
    ["VERTEX", "TESS_CONTROL", "TESS_EVALUATION", "GEOMETRY", "FRAGMENT", "COMPUTE"],
    ["VERTEX", "HULL", "DOMAIN", "GEOMETRY", "PIXEL", "COMPUTE"],
    ["VERT", "TESC", "TESE", "GEOM", "FRAG", "COMP"],
    ["VSH", "TCS", "TES", "GSH", "FSH", "CSH"],
    ["VS", "TCS", "TES", "GS", "FS", "CS"],
    ["VS", "HS", "DS", "GS", "PS", "CS"],
];

/// The shapes of those macros, with `$` for the word.
const MACRO_SHAPES: [&str; 10] =
    ["$", "$_SHADER", "$_STAGE", "$_PROGRAM", "STAGE_$", "SHADER_STAGE_$", "TYPE_$", "COMPILING_$", "_$_", "__$__"];

/// Words that only one stage can have. A stage may also use the words of those after it.
const TELLTALES: [(Stage, &[&str]); 8] = [
    (Stage::Mesh, &["SetMeshOutputsEXT"]),
    (Stage::Task, &["EmitMeshTasksEXT"]),
    (Stage::Compute, &["local_size_x", "local_size_x_id"]),
    (Stage::Geometry, &["EmitVertex", "EmitStreamVertex"]),
    (Stage::TessellationEvaluation, &["gl_TessCoord"]),
    (Stage::TessellationControl, &["gl_TessLevelOuter", "gl_out"]),
    (Stage::Vertex, &["gl_Position"]),
    (Stage::Fragment, &["gl_FragColor", "gl_FragData", "gl_FragCoord", "gl_FragDepth", "discard"]),
];

/// A line such as `#pragma stage vertex`. The text from there to the next such line is that stage's alone.
pub(super) struct Section {
    pub stage: Stage,
    pub line: Range<usize>,
}

/// Ranges are of bytes in the file.
#[derive(Default)]
pub(super) struct Outline {
    pub sections: Vec<Section>,
    /// The first `#version` line outside all conditionals.
    pub version: Option<Range<usize>>,
    /// The names in `#include` lines, and the files that Slang's `import` stands for.
    pub includes: Vec<String>,
    /// Whether it has syntax that only HLSL has, outside all conditionals.
    pub is_hlsl: bool,
    /// For each function that it defines, the number of parameters in each definition.
    functions: BTreeMap<String, Vec<usize>>,
    /// The names in its `uniform` declarations.
    uniforms: HashSet<String>,
    /// The macros that its conditionals test, and that it does not define.
    tested: HashSet<String>,
    /// The stages whose words it has, in the order of [`TELLTALES`].
    telltales: Vec<Stage>,
}

impl Outline {
    /// Text that cannot be split into tokens shows nothing; the compiler will say why.
    pub fn of(text: &Span) -> Self {
        let store = Store::default();
        let tokens = lex(&store, text).unwrap_or_default();
        let mut outline = Self::default();
        let mut code = Vec::new();
        let mut defined = Vec::new();
        let mut conditionals = 0usize;
        let mut has_guarded_section = false;
        let mut at = 0;
        while at < tokens.len() {
            let line = &tokens[at..line_end(&tokens, at)];
            at += line.len();
            let [Token { text: "#", .. }, directive, rest @ ..] = line else {
                outline.is_hlsl |= conditionals == 0 && is_hlsl(line);
                code.extend_from_slice(line);
                continue;
            };
            let bytes = line[0].origin.start as usize..line[line.len() - 1].origin.end as usize;
            match (directive.text, rest) {
                ("if" | "ifdef" | "ifndef" | "elif", _) => {
                    conditionals += usize::from(directive.text != "elif");
                    outline.tested.extend(rest.iter().map(|token| token.text.to_owned()));
                }
                ("endif", _) => conditionals = conditionals.saturating_sub(1),
                ("define", [name, ..]) => defined.push(name.text),
                ("version", _) if conditionals == 0 => _ = outline.version.get_or_insert(bytes),
                ("include", _) => outline.includes.push(spell(rest).trim_matches(['"', '<', '>']).to_owned()),
                ("pragma", [Token { text: "stage", .. }, name])
                | ("pragma", [Token { text: "shader_stage", .. }, _, name, _])
                | ("shader" | "type", [name]) => {
                    has_guarded_section |= conditionals > 0;
                    outline.sections.extend(name.text.parse().map(|stage| Section { stage, line: bytes }));
                }
                _ => {}
            }
        }
        for name in defined {
            outline.tested.remove(name);
        }
        // The conditionals then part the stages, and a cut would break them.
        if has_guarded_section {
            outline.sections.clear();
        }
        outline.read_declarations(&code);
        let words: HashSet<&str> = tokens.iter().map(|token| token.text).collect();
        let shown = TELLTALES.iter().filter(|(_, telltales)| telltales.iter().any(|word| words.contains(word)));
        outline.telltales = shown.map(|(stage, _)| *stage).collect();
        if outline.telltales.is_empty() && outline.includes.is_empty() && has_one_color_output(&code) {
            outline.telltales.push(Stage::Fragment);
        }
        outline
    }

    fn read_declarations(&mut self, code: &[Token]) {
        for statement in code.split_inclusive(|token| matches!(token.text, ";" | "{" | "}")) {
            match statement {
                [Token { text: "import" | "__include", .. }, module @ .., Token { text: ";", .. }] => {
                    let module = spell(module).trim_matches('"').trim_end_matches(".slang").replace('.', "/");
                    self.includes.push(module + ".slang");
                }
                [.., Token { text: ";", .. }] if statement.iter().any(|token| token.text == "uniform") => {
                    self.uniforms.extend(statement.iter().map(|token| token.text.to_owned()));
                }
                [header @ .., Token { text: "{", .. }] => {
                    if let Some((name, parameters)) = function_header(header) {
                        self.functions.entry(name.to_owned()).or_default().push(parameters);
                    }
                }
                _ => {}
            }
        }
    }

    /// The number of parameters in each definition of a function.
    pub fn definitions(&self, function: &str) -> &[usize] {
        self.functions.get(function).map_or(&[], Vec::as_slice)
    }

    pub fn defines(&self, function: &str) -> bool {
        self.functions.contains_key(function)
    }

    pub fn declares_uniform(&self, name: &str) -> bool {
        self.uniforms.contains(name)
    }

    /// The stages that it tells apart by macros, each with its macro. `given` are tried before the usual names.
    pub fn stage_macros(&self, given: &BTreeMap<Stage, String>) -> BTreeMap<Stage, String> {
        let named = |shape: &str, words: [&str; 6]| {
            Stage::OPENGL.into_iter().zip(words.map(|word| shape.replace('$', word))).collect()
        };
        let usual = STAGE_WORDS.iter().flat_map(|words| MACRO_SHAPES.map(|shape| named(shape, *words)));
        let mut found = std::iter::once(given.clone()).chain(usual).map(|macros| self.stages_told_by(macros));
        found.find(|macros| macros.len() > 1).unwrap_or_default()
    }

    fn stages_told_by(&self, mut macros: BTreeMap<Stage, String>) -> BTreeMap<Stage, String> {
        let is_tested = |stage| macros.get(&stage).is_some_and(|name| self.tested.contains(name));
        // With two `main`s, one of the pair may be the other's `#else`.
        let has_pair = match [Stage::Vertex, Stage::Fragment].map(is_tested) {
            [true, true] => true,
            [false, false] => false,
            _ => self.definitions("main").len() > 1,
        };
        macros.retain(|stage, name| match stage {
            Stage::Vertex | Stage::Fragment if has_pair => true,
            // A macro such as `GEOMETRY` may be a mere option.
            _ => self.tested.contains(name) && self.telltales.contains(stage),
        });
        macros
    }

    /// The one stage that its words allow.
    pub fn evident_stage(&self) -> Option<Stage> {
        match self.telltales[..] {
            [.., Stage::Fragment] if self.telltales.len() > 1 => None,
            _ => self.telltales.first().copied(),
        }
    }
}

/// The name and number of parameters in `TYPE NAME(...)`, after which HLSL may have `: SEMANTIC`.
fn function_header<'a>(header: &[Token<'a>]) -> Option<(&'a str, usize)> {
    let close = header.iter().rposition(|token| token.text == ")")?;
    let mut depth = 0;
    let mut commas = 0;
    for open in (2..close).rev() {
        match header[open].text {
            ")" => depth += 1,
            "(" if depth > 0 => depth -= 1,
            "," if depth == 0 => commas += 1,
            "(" => {
                let name = header[open - 1];
                let parameters = commas + usize::from(open + 1 < close);
                return (name.is_word() && header[open - 2].is_word()).then_some((name.text, parameters));
            }
            _ => {}
        }
    }
    None
}

fn has_one_color_output(code: &[Token]) -> bool {
    let outputs = code.windows(4).filter(|tokens| tokens[0].text == "out" && matches!(tokens[3].text, ";" | "["));
    outputs.map(|tokens| tokens[1].text).eq(["vec4"])
}

fn is_hlsl(line: &[Token]) -> bool {
    line.windows(3).any(|tokens| match [tokens[0].text, tokens[1].text, tokens[2].text] {
        [_, ":", semantic] => semantic.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("SV_")),
        [":", "register", "("] | ["[", "numthreads", "("] | ["[", "[", "vk"] => true,
        ["shader", "(", _] => tokens[2].kind == Kind::Quoted,
        _ => false,
    })
}
