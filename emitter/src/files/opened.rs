//! One shader file: its language, its entry points, and the code of each.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::compose::{Surroundings, stage_text};
use super::name::{FileName, Form};
use super::outline::Outline;
use super::shadertoy;
use crate::front::entry_points;
use crate::reflection::Stage;
use crate::source::{SourceFile, Span, read_bytes};
use crate::{Code, Diagnostic, ErrorKind, Options, Reading, SourceLanguage, spirv};

/// A stage, and the function at which it starts.
pub(super) type Entry = (Stage, String);

pub(super) const MAIN: &str = "main";

enum Contents {
    Text(Arc<SourceFile>),
    Words(Arc<[u32]>),
}

pub(super) struct Opened<'r> {
    pub path: PathBuf,
    pub name: FileName,
    /// Its name's form, with the language of text settled.
    pub form: Form,
    contents: Contents,
    /// Made only when it is needed: most files say all by their names.
    outline: OnceCell<Outline>,
    reading: &'r Reading,
}

/// Reads a text file that the options allow.
pub(super) fn read_text(path: &Path, options: &Options) -> Result<Arc<SourceFile>, Diagnostic> {
    admit(path, options)?;
    SourceFile::read(path)
}

fn admit(path: &Path, options: &Options) -> Result<(), Diagnostic> {
    options.confinement.iter().try_for_each(|confinement| confinement.admit(path))
}

fn read_words(path: &Path, options: &Options) -> Result<Arc<[u32]>, Diagnostic> {
    admit(path, options)?;
    let unreadable = |error| Diagnostic::new(format!("cannot read it: {error}")).of_kind(ErrorKind::Unreadable);
    let words = read_bytes(path).map_err(unreadable).and_then(|bytes| spirv::words_from_bytes(&bytes));
    words.map(Arc::from).map_err(|error| error.about(path))
}

impl<'r> Opened<'r> {
    pub fn read(path: &Path, options: &'r Options) -> Result<Self, Diagnostic> {
        let name = FileName::of_any(path);
        let contents = match name.form {
            Form::Binary => Contents::Words(read_words(path, options)?),
            _ => Contents::Text(read_text(path, options)?),
        };
        let mut opened = Self {
            path: path.to_owned(),
            form: name.form,
            name,
            contents,
            outline: OnceCell::new(),
            reading: &options.reading,
        };
        if let Form::Text(named) = opened.form {
            opened.form = Form::Text(Some(opened.language(named)));
        }
        Ok(opened)
    }

    fn language(&self, named: Option<SourceLanguage>) -> SourceLanguage {
        match named.or(self.reading.language) {
            // RetroArch's `.slang` files are GLSL.
            Some(SourceLanguage::Slang) if self.mentions("#pragma stage") && self.outline().version.is_some() => {
                SourceLanguage::Glsl
            }
            Some(language) => language,
            None if !self.mentions("#version") && self.outline().is_hlsl => SourceLanguage::Hlsl,
            None => SourceLanguage::Glsl,
        }
    }

    /// Whether it was taken as GLSL only for want of a sign of anything else.
    pub fn has_no_sign_of_language(&self) -> bool {
        let is_open = self.name.form == Form::Text(None) && self.reading.language.is_none();
        is_open && self.is_glsl() && !self.mentions("#version")
    }

    pub fn is_glsl(&self) -> bool {
        self.form == Form::Text(Some(SourceLanguage::Glsl))
    }

    pub fn mentions(&self, text: &str) -> bool {
        matches!(&self.contents, Contents::Text(file) if file.text().contains(text))
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| match &self.contents {
            Contents::Text(file) => Outline::of(&file.whole()),
            Contents::Words(_) => Outline::default(),
        })
    }

    /// An epilogue of the user's own takes the place of Shadertoy's.
    pub fn is_shadertoy(&self) -> bool {
        let may_be = self.is_glsl() && (self.mentions("mainImage") || self.mentions("mainSound"));
        may_be && self.reading.epilogue.is_none() && shadertoy::is_tab(self.outline()) && !self.includes_main()
    }

    /// A stage file with `mainImage` and no `main` may have that from an include.
    fn includes_main(&self) -> bool {
        self.name.stage.is_some() && self.outline().version.is_some() && !self.outline().includes.is_empty()
    }

    /// Whether it has, or will be given, a function at which a stage could start.
    pub fn has_entry_point(&self) -> bool {
        let mut names = self.reading.entry_points.iter().map(|entry| entry.name.as_str()).chain([MAIN]);
        self.reading.epilogue.is_some()
            || names.any(|name| self.outline().defines(name))
            || !self.stated_entries().is_ok_and(|entries| entries.is_empty())
    }

    /// The entry points that it marks as such itself.
    fn stated_entries(&self) -> Result<Vec<Entry>, Diagnostic> {
        let file = match &self.contents {
            Contents::Words(words) => return spirv::entry_points(words).map_err(|error| error.about(&self.path)),
            Contents::Text(file) => file,
        };
        if !self.is_glsl() {
            return entry_points::of(&self.wrapped(file.whole()));
        }
        if self.name.stage.is_some() {
            return Ok(Vec::new());
        }
        let outline = self.outline();
        let mut stages: Vec<Stage> = outline.sections.iter().map(|section| section.stage).collect();
        if stages.is_empty() && (outline.defines(MAIN) || self.reading.epilogue.is_some()) {
            stages.extend(outline.stage_macros(&self.reading.stage_defines).into_keys());
        }
        if stages.is_empty() && self.is_shadertoy() {
            stages.push(Stage::Fragment);
        }
        stages.sort();
        stages.dedup();
        Ok(stages.into_iter().map(|stage| (stage, MAIN.into())).collect())
    }

    /// The entry points to choose from. `given` are the stages that the user gave for it.
    pub fn entries(&self, given: &[Stage]) -> Result<Vec<Entry>, Diagnostic> {
        let wanted = if self.name.stage.is_some() { self.name.stage.as_slice() } else { given };
        let mut entries = self.stated_entries()?;
        if entries.is_empty() && self.form != Form::Binary {
            let stages = if wanted.is_empty() { self.implied_stages()? } else { wanted.to_vec() };
            return Ok(stages.into_iter().map(|stage| (stage, self.function_for(stage))).collect());
        }
        entries.retain(|(stage, _)| wanted.is_empty() || wanted.contains(stage));
        if entries.is_empty() {
            let wanted = wanted.first().map(|stage| format!("{stage} ")).unwrap_or_default();
            let holder = if self.form == Form::Binary { "the SPIR-V" } else { "it" };
            return Err(Diagnostic::in_file(&self.path, format!("{holder} has no {wanted}entry point")));
        }
        Ok(entries)
    }

    /// The stages of a file for which neither its name nor the user gives any.
    fn implied_stages(&self) -> Result<Vec<Stage>, Diagnostic> {
        let chosen = self.reading.entry_points.iter().filter(|entry| self.outline().defines(&entry.name));
        let mut stages: Vec<Stage> = chosen.filter_map(|entry| entry.stage).collect();
        if stages.is_empty() && self.has_entry_point() && FileName::of(&self.path).is_some() {
            stages.extend(self.outline().evident_stage().or(self.name.suggested_stage()));
        }
        if stages.is_empty() {
            return Err(Diagnostic::in_file(
                &self.path,
                "neither its name nor its text says what kind of shader it is",
            )
            .help(
                "say `--stage fragment` or the like (in a scene or shaderproof.toml, `stage = \"fragment\"`), \
                 or end its name in a stage, such as .frag or .frag.glsl",
            ));
        }
        Ok(stages)
    }

    /// Where a stage starts in a file that marks no entry point.
    fn function_for(&self, stage: Stage) -> String {
        let choices = || self.reading.entry_points.iter().filter(|_| !self.is_glsl());
        let chosen = choices().find(|entry| entry.stage == Some(stage));
        let fitting = || choices().find(|entry| entry.stage.is_none() && self.mentions(&entry.name));
        chosen.or_else(fitting).map_or(MAIN, |entry| &entry.name).to_owned()
    }

    /// The code of one of its stages.
    pub fn code(&self, stage: Stage) -> Code {
        let file = match &self.contents {
            Contents::Words(words) => return Code::Binary { words: Arc::clone(words), path: self.path.clone() },
            Contents::Text(file) => file,
        };
        let around = self.surroundings(&file.whole(), stage);
        let has_sections = self.name.stage.is_none() && !self.outline().sections.is_empty();
        let is_bare = around.define.is_none() && around.prelude.is_none() && around.epilogue.is_none();
        self.wrapped(if is_bare && !has_sections { file.whole() } else { stage_text(file, stage, &around) })
    }

    fn surroundings(&self, text: &Span, stage: Stage) -> Surroundings {
        let Reading { stage_defines, prelude, epilogue, .. } = self.reading;
        let found = || self.outline().stage_macros(stage_defines).remove(&stage);
        let define = match self.form {
            Form::Assembly => return Surroundings::default(),
            Form::Text(Some(SourceLanguage::Wgsl)) => None,
            _ if self.name.stage.is_some() => stage_defines.get(&stage).cloned(),
            _ => found().or_else(|| stage_defines.get(&stage).cloned()),
        };
        if stage == Stage::Fragment && self.is_shadertoy() {
            return Surroundings {
                define,
                prelude: prelude.clone().or_else(|| Some(shadertoy::prelude(text, self.outline()))),
                epilogue: Some(shadertoy::epilogue(&self.name.stem, self.outline())),
            };
        }
        // A host that supplies `main` has nothing to add to a file that has its own.
        if epilogue.as_ref().is_some_and(|text| Outline::of(text).defines(MAIN)) && self.outline().defines(MAIN) {
            return Surroundings { define, ..Surroundings::default() };
        }
        Surroundings { define, prelude: prelude.clone(), epilogue: epilogue.clone() }
    }

    fn wrapped(&self, text: Span) -> Code {
        match self.form {
            Form::Text(Some(SourceLanguage::Hlsl)) => Code::Hlsl(text),
            Form::Text(Some(SourceLanguage::Slang)) => Code::Slang(text),
            Form::Text(Some(SourceLanguage::Wgsl)) => Code::Wgsl(text),
            Form::Assembly => Code::Assembly(text),
            _ => Code::Glsl(vec![text]),
        }
    }
}
