//! A scene file with the files that it extends, as one TOML table.
//!
//! The files lie end to end in one range of offsets, so a value's range also tells its file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::table::{Raw, diagnose};
use crate::emitter::source::{Confinement, SourceFile, Span};
use crate::emitter::{Diagnostic, ErrorKind};
use crate::formats::Syntax;

/// The most files that one scene extends, through one another.
pub const MAX_BASES: usize = 16;

const EXTENDS: &str = "extends";

/// The scene's own file, and then each that the one before it extends.
#[derive(Clone)]
pub(super) struct Document(Arc<[Part]>);

struct Part {
    file: Arc<SourceFile>,
    /// The offset of its first byte.
    start: usize,
}

impl Document {
    /// Reads the files that `scene` extends.
    pub fn read(scene: &Arc<SourceFile>, confinement: Option<&Confinement>) -> Result<Self, Diagnostic> {
        let mut parts = Vec::new();
        let mut next = Some(Part { file: Arc::clone(scene), start: 0 });
        while let Some(part) = next.take() {
            Syntax::Toml.check_length(part.file.path(), part.file.text().len() as u64)?;
            if let Some((span, name)) = base_of(&part.file)? {
                if parts.len() == MAX_BASES {
                    let error = span.error(format!("the scene extends more than the limit of {MAX_BASES} files"));
                    return Err(error.of_kind(ErrorKind::Limit).help("does a file extend itself?"));
                }
                let file = SourceFile::read(&super::path_named(&span, &name, confinement)?);
                let file = file.map_err(|error| error.note(&span, "the scene extends it"))?;
                next = Some(Part { file, start: part.start + part.file.text().len() + 1 });
            }
            parts.push(part);
        }
        Ok(Self(parts.into()))
    }

    /// One file, which extends nothing.
    pub fn single(file: &Arc<SourceFile>) -> Self {
        Self([Part { file: Arc::clone(file), start: 0 }].into())
    }

    /// The scene's own file.
    pub fn scene(&self) -> &Arc<SourceFile> {
        &self.0[0].file
    }

    /// The scene's path, and then those of the files that it extends.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|part| part.file.path())
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let part = &self.0[self.0.partition_point(|part| part.start <= range.start) - 1];
        part.file.span(range.start - part.start..range.end.saturating_sub(part.start))
    }

    /// The keys of each file, laid over those of the file that it extends.
    pub fn keys(&self) -> Result<DeTable<'_>, Diagnostic> {
        let mut keys = DeTable::new();
        for part in self.0.iter().rev() {
            let mut own = parse(&part.file)?;
            if self.0.len() > 1 {
                own.remove(EXTENDS);
            }
            let mut own = if part.start == 0 { own } else { shifted_table(own, part.start) };
            inherit_passes(&keys, &mut own);
            lay_over(&mut keys, own);
        }
        Ok(keys)
    }
}

fn parse(file: &Arc<SourceFile>) -> Result<DeTable<'_>, Diagnostic> {
    let table = DeTable::parse(file.text());
    Ok(table.map_err(|error| diagnose(file.span(error.span().unwrap_or_default()), &error))?.into_inner())
}

/// The path that a file's `extends` gives, and its place.
fn base_of(file: &Arc<SourceFile>) -> Result<Option<(Span, String)>, Diagnostic> {
    // Most scenes are then parsed only once.
    if !file.text().contains(EXTENDS) {
        return Ok(None);
    }
    let Some(raw) = parse(file)?.remove(EXTENDS) else { return Ok(None) };
    let span = file.span(raw.span());
    let name = raw.get_ref().as_str().ok_or_else(|| span.error("`extends` is the path of one scene file"))?;
    Ok(Some((span, name.into())))
}

/// Tables merge key by key. Any other value takes the place of the old one.
fn lay_over<'t>(base: &mut DeTable<'t>, own: DeTable<'t>) {
    for (key, mut value) in own {
        if let (DeValue::Table(over), Some(DeValue::Table(under))) =
            (value.get_mut(), base.get_mut(&key).map(Raw::get_mut))
        {
            lay_over(under, std::mem::take(over));
        } else {
            base.insert(key, value);
        }
    }
}

/// Lays each of a file's passes over its base's pass of the same name.
fn inherit_passes<'t>(base: &DeTable<'t>, own: &mut DeTable<'t>) {
    let Some(DeValue::Array(inherited)) = base.get("pass").map(Raw::get_ref) else { return };
    let Some(DeValue::Array(passes)) = own.get_mut("pass").map(Raw::get_mut) else { return };
    let name_of = |pass: &DeTable<'_>| Some(pass.get("name")?.get_ref().as_str()?.to_owned());
    let mut by_name = std::collections::HashMap::new();
    for pass in inherited.iter().filter_map(|pass| pass.get_ref().as_table()) {
        by_name.extend(name_of(pass).map(|name| (name, pass)));
    }
    for pass in passes.iter_mut() {
        if let DeValue::Table(keys) = pass.get_mut()
            && let Some(namesake) = name_of(keys).and_then(|name| by_name.remove(&name))
        {
            let over = std::mem::replace(keys, namesake.clone());
            lay_over(keys, over);
        }
    }
}

fn shifted_table(table: DeTable<'_>, by: usize) -> DeTable<'_> {
    let shift = |range: Range<usize>| range.start + by..range.end + by;
    table
        .into_iter()
        .map(|(key, value)| (toml::Spanned::new(shift(key.span()), key.into_inner()), shifted(value, by)))
        .collect()
}

fn shifted(raw: Raw<'_>, by: usize) -> Raw<'_> {
    let range = raw.span();
    let value = match raw.into_inner() {
        DeValue::Table(table) => DeValue::Table(shifted_table(table, by)),
        DeValue::Array(items) => DeValue::Array(items.into_iter().map(|item| shifted(item, by)).collect()),
        scalar => scalar,
    };
    Raw::new(range.start + by..range.end + by, value)
}
