//! `shaderproof.toml`: the compiler options of a project, and its list of programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::pattern::Pattern;
use super::program::Definition;
use super::reading::ReadingKeys;
use super::table::Table;
use super::values::{At, OneOrMore};
use crate::emitter::reflection::Dialect;
use crate::emitter::source::{Confinement, SourceFile, Span};
use crate::emitter::{Diagnostic, Options, OutputOrder, ProgramFiles};
use crate::files;
use crate::readable::SETTINGS_FILE;
use crate::scene::Waiver;

#[derive(Default, Deserialize)]
struct OptionKeys {
    dialect: Option<Dialect>,
    #[serde(default)]
    include: Vec<PathBuf>,
    #[serde(default)]
    defines: BTreeMap<String, Definition>,
    outputs: Option<OutputOrder>,
}

#[derive(Deserialize)]
struct AuditKeys {
    #[serde(default)]
    waive: BTreeMap<String, At<String>>,
}

#[derive(Deserialize)]
struct FileKeys {
    name: Option<At<String>>,
    shader: Option<At<OneOrMore<String>>>,
    each: Option<At<OneOrMore<String>>>,
    except: Option<At<OneOrMore<String>>>,
}

/// One `[[program]]` table.
struct Listing {
    span: Span,
    files: FileKeys,
    options: OptionKeys,
    reading: ReadingKeys,
}

pub(crate) struct Settings {
    file: Arc<SourceFile>,
    options: OptionKeys,
    reading: ReadingKeys,
    listings: Vec<Listing>,
    audit: AuditKeys,
}

/// One program of the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ListedProgram {
    /// Unique in its project. It may have `/`.
    pub name: String,
    pub files: ProgramFiles,
    /// The index of its table.
    pub listing: usize,
}

impl Settings {
    /// Those of the project at `root`; empty ones if it has no such file.
    pub fn of(root: &Path, confinement: Option<&Confinement>) -> Result<Self, Diagnostic> {
        let path = files::shortened(&root.join(SETTINGS_FILE));
        confinement.iter().try_for_each(|confinement| confinement.admit(&path))?;
        let file = if path.exists() { SourceFile::read(&path)? } else { SourceFile::new(path, "") };
        let document = Document::single(&file);
        let mut top = Table::root(&document, document.keys()?);
        let options = top.take()?;
        let reading = top.take()?;
        let listings = top.list("program")?.into_iter().map(Listing::read).collect::<Result<_, _>>()?;
        let audit = top.take()?;
        top.finish()?;
        Ok(Self { file: Arc::clone(&file), options, reading, listings, audit })
    }

    /// The findings of the audit that the project waives.
    #[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "the library still accepts the key"))]
    pub fn waivers(&self) -> Result<Vec<Waiver>, Diagnostic> {
        let waiver = |(name, reason): (&String, &At<String>)| match reason.trim() {
            "" => Err(Diagnostic::in_file(self.file.path(), format!("the waiver of `{name}` needs a reason"))),
            reason => Ok(Waiver { name: name.clone(), reason: reason.into() }),
        };
        self.audit.waive.iter().map(waiver).collect()
    }

    /// Puts the options for the whole project over `options`.
    pub fn apply(&self, options: &mut Options) -> Result<(), Diagnostic> {
        self.options.apply(&self.file, options);
        self.reading.apply(&Document::single(&self.file), options)
    }

    /// Puts the options of one table over `options`, which have the project's already. A macro that
    /// a flag or a scene has changed since keeps its value.
    pub fn apply_listing(&self, listing: usize, options: &mut Options) -> Result<(), Diagnostic> {
        let Some(listing) = self.listings.get(listing) else {
            return Err(Diagnostic::in_file(self.file.path(), "its list of programs changed while it was in use"));
        };
        let is_changed = |(name, body): &&(String, String)| {
            self.options.defines.get(name).and_then(Definition::body).as_ref() != Some(body)
        };
        let changed: Vec<_> = options.defines.iter().filter(is_changed).cloned().collect();
        listing.options.apply(&self.file, options);
        options.defines.retain(|(name, _)| changed.iter().all(|(other, _)| other != name));
        options.defines.extend(changed);
        listing.reading.apply(&Document::single(&self.file), options)
    }

    /// Every program of the list. `options` have the project's already.
    pub fn programs(&self, options: &Options) -> Result<Vec<ListedProgram>, Diagnostic> {
        let mut programs = Vec::new();
        let mut names = BTreeSet::new();
        for (index, listing) in self.listings.iter().enumerate() {
            let mut options = options.clone();
            self.apply_listing(index, &mut options)?;
            for (name, files) in listing.programs(&options)? {
                if !names.insert(name.clone()) {
                    let error = listing.span.error(format!("two programs are named `{name}`"));
                    return Err(error.help("give this one a `name` of its own"));
                }
                programs.push(ListedProgram { name, files, listing: index });
            }
        }
        Ok(programs)
    }
}

impl OptionKeys {
    fn apply(&self, file: &SourceFile, options: &mut Options) {
        options.dialect = self.dialect.or(options.dialect);
        options.outputs = self.outputs.unwrap_or(options.outputs);
        options.include_dirs.splice(0..0, self.include.iter().map(|folder| file.folder().join(folder)));
        options.defines.retain(|(name, _)| !self.defines.contains_key(name));
        options.defines.extend(self.defines.iter().filter_map(|(name, value)| Some((name.clone(), value.body()?))));
    }
}

impl Listing {
    fn read(mut table: Table) -> Result<Self, Diagnostic> {
        let files: FileKeys = table.take()?;
        let options = table.take()?;
        let reading = table.take()?;
        let span = table.finish()?;
        if files.each.is_none() && files.shader.as_ref().is_none_or(|shader| shader.as_slice().is_empty()) {
            return Err(span.error("a program needs `shader`, `each` or both"));
        }
        if let (Some(except), None) = (&files.except, &files.each) {
            return Err(span.file().span(except.range()).error("`except` goes with `each`"));
        }
        // Outputs are named after it.
        let is_plain =
            |name: &str| !name.is_empty() && Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
        if let Some(name) = files.name.as_ref().filter(|name| !is_plain(name)) {
            return Err(span.file().span(name.range()).error("a program's name is a relative path without `..`"));
        }
        Ok(Self { span, files, options, reading })
    }

    /// Each of its programs, with its name.
    fn programs(&self, options: &Options) -> Result<Vec<(String, ProgramFiles)>, Diagnostic> {
        let root = self.span.file().folder();
        let placed = |path: &Path| files::shortened(&root.join(path));
        let shared: Vec<PathBuf> =
            self.files.shader.iter().flat_map(|key| key.as_slice()).map(|name| placed(name.as_ref())).collect();
        let own_name = self.files.name.as_ref().map(|name| name.to_string());
        let Some(each) = &self.files.each else {
            let files = ProgramFiles::new(shared);
            return Ok(vec![(own_name.unwrap_or_else(|| files.name()), files)]);
        };
        let matched = self.matches(each)?.into_iter().map(|path| placed(&path)).filter(|path| !shared.contains(path));
        let groups = match shared.is_empty() {
            true => ProgramFiles::group(matched, options),
            false => matched.map(|path| ProgramFiles::new(vec![path])).collect(),
        };
        let whole_root = files::absolute(root);
        let named = |mut program: ProgramFiles| {
            let beside = files::absolute(&program.files[0]).with_file_name(program.name());
            let path = beside.strip_prefix(&whole_root).map_or_else(|_| program.name(), files::slashed);
            program.files.splice(0..0, shared.iter().cloned());
            (own_name.as_ref().map_or(path.clone(), |name| format!("{path}.{name}")), program)
        };
        let mut programs: Vec<_> = groups.into_iter().map(named).collect();
        tell_namesakes_apart(&mut programs);
        Ok(programs)
    }

    /// The files of `each`, less those of `except`, from the project's root.
    fn matches(&self, each: &At<OneOrMore<String>>) -> Result<BTreeSet<PathBuf>, Diagnostic> {
        let file = self.span.file();
        let mut matched = BTreeSet::new();
        for text in each.as_slice() {
            let at = file.span(each.range());
            let found = Pattern::new(text, &at)?.files(file.folder());
            if found.is_empty() {
                return Err(at
                    .error(format!("no file matches `{text}`"))
                    .help("a pattern starts at the project's root"));
            }
            matched.extend(found);
        }
        if let Some(except) = &self.files.except {
            for text in except.as_slice() {
                let pattern = Pattern::new(text, &file.span(except.range()))?;
                matched.retain(|path| !pattern.matches(path));
            }
        }
        Ok(matched)
    }
}

/// Adds `.2`, `.3` and so on to a name that comes again, as that of `blur.comp` does beside `blur.frag`.
fn tell_namesakes_apart(programs: &mut [(String, ProgramFiles)]) {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for (name, _) in programs {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *name += &format!(".{count}");
        }
    }
}
