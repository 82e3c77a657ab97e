//! The text that a real OpenGL driver gets for a GL-style program.
//!
//! Stage files are the user's own text, with includes spliced in and defines put after `#version`.
//! `.shader` and `.sem` files, which no driver reads, are the GLSL that their front ends assemble.
//! Nothing here is lowered or numbered, so a driver that draws it is a check on the translation.

mod splice;
mod text;

use crate::front::{AssembledStage, semantic, shader};
use crate::reflection::Stage;
use crate::source::{Diagnostic, Span};
use crate::syntax::{BATCH_SIZE, Includes, Language, Profile, Store, Unit, Version, preprocess};
use crate::{Code, Options, ProgramSource, StageSource, stack, translate};

use self::text::Text;

/// What becomes of ESSL's precision qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// They stay.
    AsWritten,
    /// Everything is `highp`, as it is in the translation.
    High,
}

/// The kind of OpenGL that a source is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Desktop OpenGL with its fixed-function state: GLSL before 1.40, or the `compatibility` profile.
    Compatibility,
    /// Desktop OpenGL without it.
    Core,
    /// OpenGL ES.
    Es,
}

/// One string for `glShaderSource`.
#[derive(Clone, Debug)]
pub struct ShaderText {
    /// Its stage, which may have other compilation units.
    pub stage: Stage,
    /// The text.
    pub text: String,
    /// The number in its `#version`.
    pub version: u32,
    /// What that version is for.
    pub family: Family,
    /// The extensions that it cannot do without.
    pub required_extensions: Vec<String>,
    /// Where it starts in the user's files.
    pub start: Span,
    /// For each line of `text`, a position on the user's line.
    lines: Vec<Span>,
}

impl ShaderText {
    /// The user's line that stands at a line of the text, counted from 1.
    pub fn line(&self, number: usize) -> Option<Span> {
        let position = self.lines.get(number.checked_sub(1)?)?;
        Some(position.file().line(position.line()))
    }

    /// The text with its `#line` directives blanked, so that a driver's log counts as [`ShaderText::line`] does.
    pub fn without_line_directives(&self) -> String {
        let is_directive =
            |line: &str| line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with("line"));
        self.text.split_inclusive('\n').map(|line| if is_directive(line) { "\n" } else { line }).collect()
    }

    fn new(stage: Stage, start: Span, unit: &Unit, text: Text) -> Self {
        let family = match unit.version.profile {
            Profile::Es => Family::Es,
            Profile::Compatibility if unit.version.number != 140 => Family::Compatibility,
            Profile::Compatibility | Profile::Core => Family::Core,
        };
        let required = unit.extensions.iter().filter(|(name, is_required)| *is_required && !splice::is_ours(name.text));
        Self {
            stage,
            text: text.text,
            version: unit.version.number,
            family,
            required_extensions: required.map(|(name, _)| name.text.to_owned()).collect(),
            start,
            lines: text.lines,
        }
    }
}

/// Every compilation unit of a GL-style program.
pub fn shader_texts(
    source: &ProgramSource,
    options: &Options,
    precision: Precision,
) -> Result<Vec<ShaderText>, Diagnostic> {
    stack::with_room(|| {
        let store = Store::default();
        let includes = &mut Includes::new(options);
        match source {
            ProgramSource::Stages { stages, .. } => {
                let mut texts = Vec::new();
                for stage in stages {
                    texts.extend(stage_files(&store, stage, options, precision, includes)?);
                }
                Ok(texts)
            }
            ProgramSource::Shader { file, program, variant } => {
                let variant = variant.as_deref();
                let translated = translate::shader::translate(file, program.as_deref(), variant, options, includes)?;
                let file = shader::File::read(&store, file, options, includes)?;
                let stages = file.assemble(program.as_ref().unwrap_or(&file.outline.program), includes)?;
                let header = format!(
                    "#version {} compatibility\n#define {BATCH_SIZE} {}\n",
                    Version::SHADER.number,
                    translated.batch_size
                );
                let stages = file.variant(&stages, variant).into_iter();
                stages.map(|stage| assembled(&store, stage, Language::Shader, &header, includes)).collect()
            }
            ProgramSource::Semantic { files, .. } => {
                let stages = semantic::assemble(&store, files, options, includes)?.into_iter();
                stages.map(|stage| assembled(&store, stage, Language::Glsl, "#version 330\n", includes)).collect()
            }
        }
    })
}

fn stage_files(
    store: &Store,
    source: &StageSource,
    options: &Options,
    precision: Precision,
    includes: &mut Includes,
) -> Result<Vec<ShaderText>, Diagnostic> {
    let Code::Glsl(spans) = &source.code else {
        return Err(source.code.error("OpenGL takes only GLSL"));
    };
    let sources = std::slice::from_ref(source);
    let stages = crate::front::glsl::read(store, sources, &options.defines, options.unstated_version, includes)?;
    let units = stages.iter().flat_map(|stage| &stage.units);
    let text_of = |(span, unit): (&Span, &Unit)| {
        let text = splice::unit(store, span, unit, &options.defines, precision)?;
        Ok(ShaderText::new(source.stage, span.clone(), unit, text))
    };
    spans.iter().zip(units).map(text_of).collect()
}

/// A stage that a front end has put together, preprocessed by its language's rules.
fn assembled<'a>(
    store: &'a Store,
    stage: AssembledStage<'a>,
    language: Language,
    header: &str,
    includes: &mut Includes,
) -> Result<ShaderText, Diagnostic> {
    let unit = preprocess(store, &stage.tokens, stage.origin, language, &stage.defines, includes)?;
    let start = stage.origin.span();
    let mut text = Text::default();
    text.add(header, &start);
    for token in &unit.tokens {
        if token.starts_line() {
            text.start_line();
        }
        text.add(token.text, &token.span());
        text.add(" ", &token.span());
    }
    Ok(ShaderText::new(stage.stage, start, &unit, text))
}
