//! Writes shaders for the stages that OpenGL lets a program leave out, and Vulkan does not.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use crate::emitter::reflection::Stage;
use crate::emitter::source::{SourceFile, Span, Spanned};
use crate::emitter::{Code, Options, ProgramSource, StageSource};
use crate::scene::{FixedFunction, Refusal, Shaders};

/// What the fixed vertex stage does for each name that a later stage reads.
const FIXED_VARYINGS: [(&str, &str); 5] = [
    ("gl_Color", "gl_FrontColor = gl_Color;"),
    ("gl_FrontColor", "gl_FrontColor = gl_Color;"),
    ("gl_SecondaryColor", "gl_FrontSecondaryColor = gl_SecondaryColor;"),
    ("gl_FogFragCoord", "gl_FogFragCoord = gl_FogCoord;"),
    (
        "gl_TexCoord",
        "gl_TexCoord[0] = gl_MultiTexCoord0; gl_TexCoord[1] = gl_MultiTexCoord1;
         gl_TexCoord[2] = gl_MultiTexCoord2; gl_TexCoord[3] = gl_MultiTexCoord3;
         gl_TexCoord[4] = gl_MultiTexCoord4; gl_TexCoord[5] = gl_MultiTexCoord5;
         gl_TexCoord[6] = gl_MultiTexCoord6; gl_TexCoord[7] = gl_MultiTexCoord7;",
    ),
];

/// The stages that a program has, and the names of OpenGL and of piglit that each spells.
pub(crate) struct Vocabulary(BTreeMap<Stage, HashSet<String>>);

impl Vocabulary {
    pub fn of(stages: &[StageSource]) -> Self {
        let is_telling =
            |word: &&str| ["gl_", "piglit_", "ftransform", "shadow"].iter().any(|start| word.starts_with(start));
        let words = |source| {
            let all =
                units(source).iter().flat_map(|unit| unit.text().split(|c: char| !c.is_alphanumeric() && c != '_'));
            all.filter(is_telling).map(String::from).collect()
        };
        Self(stages.iter().map(|source| (source.stage, words(source))).collect())
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.0.contains_key(&stage)
    }

    pub fn spells(&self, stage: Stage, name: &str) -> bool {
        self.0.get(&stage).is_some_and(|words| words.contains(name))
    }

    /// The names of all stages.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.0.values().flatten()
    }

    fn is_spelled(&self, name: &str) -> bool {
        self.0.values().any(|words| words.contains(name))
    }
}

fn units(source: &StageSource) -> &[Span] {
    if let Code::Glsl(units) = &source.code { units } else { &[] }
}

/// A program's source and options, with a stand-in for each stage that it leaves to OpenGL's fixed functions.
pub(crate) fn complete(shaders: &Spanned<Shaders>) -> Result<(Cow<'_, ProgramSource>, Options), Refusal> {
    let mut options = shaders.options.clone();
    let (Some(fixed), ProgramSource::Stages { name, stages }) = (&shaders.fixed_function, &shaders.source) else {
        return Ok((Cow::Borrowed(&shaders.source), options));
    };
    let vocabulary = Vocabulary::of(stages);
    let mut stages = stages.clone();
    let mut add = |stage: Stage, text: String| {
        let unit = SourceFile::new(format!("stand-in {stage} shader"), &text).whole();
        stages.push(StageSource::new(stage, Code::Glsl(vec![unit])));
        // OpenGL's rules for linking do not reach its fixed stages.
        options.gl_linker = None;
    };
    if !vocabulary.has(Stage::Vertex) {
        add(Stage::Vertex, vertex(&vocabulary));
    }
    if !vocabulary.has(Stage::Fragment) {
        add(Stage::Fragment, fragment(&vocabulary));
    }
    if vocabulary.has(Stage::TessellationEvaluation) && !vocabulary.has(Stage::TessellationControl) {
        if evaluation_reads_varyings(&shaders.source, &vocabulary) {
            return Err(Refusal::Unsupported(shaders.span.error(
                "shaderproof does not support passing varyings to tessellation evaluation \
                 with no tessellation control shader",
            )));
        }
        add(Stage::TessellationControl, control(fixed));
    }
    stages.sort_by_key(|source| source.stage);
    Ok((Cow::Owned(ProgramSource::Stages { name: name.clone(), stages }), options))
}

fn vertex(vocabulary: &Vocabulary) -> String {
    let is_read = |name: &str| vocabulary.is_spelled(name) || (name == "gl_Color" && !vocabulary.has(Stage::Fragment));
    let copies: String = FIXED_VARYINGS.iter().filter(|(name, _)| is_read(name)).map(|(_, copy)| *copy).collect();
    format!("#version 110\nvoid main() {{ gl_Position = ftransform(); {copies} }}\n")
}

fn fragment(vocabulary: &Vocabulary) -> String {
    let has_color = !vocabulary.has(Stage::Vertex)
        || vocabulary.is_spelled("gl_FrontColor")
        || vocabulary.is_spelled("gl_BackColor");
    let color = if has_color { "gl_Color" } else { "vec4(1.0)" };
    format!("#version 110\nvoid main() {{ gl_FragColor = {color}; }}\n")
}

fn evaluation_reads_varyings(source: &ProgramSource, vocabulary: &Vocabulary) -> bool {
    let ProgramSource::Stages { stages, .. } = source else { return false };
    let evaluation = stages.iter().filter(|source| source.stage == Stage::TessellationEvaluation);
    let mut lines = evaluation.flat_map(units).flat_map(|unit| unit.text().lines());
    let declares_input =
        |line: &str| line.split_whitespace().any(|word| word == "in") && !line.contains("gl_PerVertex");
    let built_ins = ["gl_PointSize", "gl_ClipDistance", "gl_FrontColor"];
    built_ins.iter().any(|name| vocabulary.spells(Stage::Vertex, name)) || lines.any(declares_input)
}

fn control(fixed: &FixedFunction) -> String {
    let levels = |name: &str, levels: &[f32]| -> String {
        levels.iter().enumerate().map(|(index, level)| format!("gl_TessLevel{name}[{index}] = {level:?};\n")).collect()
    };
    format!(
        "#version 400\nlayout(vertices = {}) out;\nvoid main() {{\n\
         gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;\n{}{}}}\n",
        fixed.patch_vertices,
        levels("Outer", &fixed.outer_levels),
        levels("Inner", &fixed.inner_levels),
    )
}
