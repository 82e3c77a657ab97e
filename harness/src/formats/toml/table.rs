//! Reads a TOML table in parts, so that groups of keys can be shared between tables, and
//! refuses any key that no part took.

use std::ops::Range;

use serde::de::{self, DeserializeOwned, Visitor};
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::document::Document;
use crate::emitter::Diagnostic;
use crate::emitter::source::Span;

/// A TOML value that has no type yet.
pub(super) type Raw<'t> = toml::Spanned<DeValue<'t>>;

#[derive(Clone)]
pub(super) struct Table<'t> {
    pub span: Span,
    document: Document,
    /// Where it lies in the document.
    range: Range<usize>,
    entries: DeTable<'t>,
    known: Vec<&'static str>,
}

impl<'t> Table<'t> {
    pub fn root(document: &Document, entries: DeTable<'t>) -> Self {
        let span = document.scene().line(1);
        Self { range: span.range(), span, document: document.clone(), entries, known: Vec::new() }
    }

    pub fn new(document: &Document, raw: Raw<'t>) -> Result<Self, Diagnostic> {
        let range = raw.span();
        let span = document.span(range.clone());
        match raw.into_inner() {
            DeValue::Table(entries) => Ok(Self { span, document: document.clone(), range, entries, known: Vec::new() }),
            other => Err(span.error(format!("expected a table, found {}", other.type_str()))),
        }
    }

    /// Takes the keys that are fields of `T`.
    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T, Diagnostic> {
        let fields = fields_of::<T>();
        self.known.extend(fields);
        let (taken, left): (DeTable, DeTable) =
            std::mem::take(&mut self.entries).into_iter().partition(|(key, _)| fields.contains(&&**key.get_ref()));
        self.entries = left;
        typed(&self.document, Raw::new(self.range.clone(), DeValue::Table(taken)))
    }

    /// Suggests these keys for a misspelt one, though they have been taken already.
    pub fn know(&mut self, keys: &[&'static str]) {
        self.known.extend(keys);
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub fn peek(&self, key: &str) -> Option<&DeValue<'t>> {
        self.entries.get(key).map(Raw::get_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Raw<'t>> {
        self.entries.iter_mut().map(|(_, raw)| raw)
    }

    /// What two tables share only if they were written in one place, and were given the same values.
    pub fn identity(&self) -> blake3::Hash {
        blake3::hash(format!("{:?}", self.entries).as_bytes())
    }

    /// Takes one key as it stands.
    pub fn raw(&mut self, key: &'static str) -> Option<Raw<'t>> {
        self.known.push(key);
        self.entries.remove(key)
    }

    /// Takes an array of tables, such as `[[pass]]`.
    pub fn list(&mut self, key: &'static str) -> Result<Vec<Self>, Diagnostic> {
        let Some(raw) = self.raw(key) else { return Ok(Vec::new()) };
        let span = self.document.span(raw.span());
        match raw.into_inner() {
            DeValue::Array(items) => items.into_iter().map(|item| Self::new(&self.document, item)).collect(),
            _ => Err(span.error(format!("`{key}` is a list of tables")).help("write its header in double brackets")),
        }
    }

    /// Puts tables before those that the array of tables `key` has.
    pub fn prepend(&mut self, key: &'static str, tables: impl Iterator<Item = Raw<'t>>) {
        let empty = || Raw::new(self.range.clone(), DeValue::Array(Default::default()));
        let list = self.entries.entry(toml::Spanned::new(self.range.clone(), key.into())).or_insert_with(empty);
        if let DeValue::Array(own) = list.get_mut() {
            *own = tables.chain(own.iter().cloned()).collect();
        }
    }

    /// Takes a table whose keys are the user's own names.
    pub fn named(&mut self, key: &'static str) -> Result<Vec<(Span, String, Raw<'t>)>, Diagnostic> {
        self.raw(key).map_or(Ok(Vec::new()), |raw| Ok(Self::new(&self.document, raw)?.into_entries()))
    }

    /// Every key that is left, in the order of the file.
    pub fn into_entries(self) -> Vec<(Span, String, Raw<'t>)> {
        let mut entries: Vec<_> = self.entries.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        entries.into_iter().map(|(key, raw)| (self.document.span(key.span()), key.into_inner().into(), raw)).collect()
    }

    /// Refuses the first key that is left.
    pub fn finish(mut self) -> Result<Span, Diagnostic> {
        let span = self.span.clone();
        let known = std::mem::take(&mut self.known);
        match self.into_entries().first() {
            Some((at, key, _)) => Err(at.error(format!("unknown key `{key}`")).suggest(key, known)),
            None => Ok(span),
        }
    }
}

/// Gives a value its type.
pub(super) fn typed<T: DeserializeOwned>(document: &Document, raw: Raw) -> Result<T, Diagnostic> {
    let range = raw.span();
    T::deserialize(ValueDeserializer::from(raw))
        .map_err(|error| diagnose(document.span(error.span().unwrap_or(range)), &error))
}

/// Turns serde's list of every allowed name into one suggestion.
pub(super) fn diagnose(span: Span, error: &toml::de::Error) -> Diagnostic {
    let message = error.message();
    if message.starts_with("recursion limit") || message.starts_with("cannot recurse") {
        return span.error("tables, lists or a dotted key nest deeper than the limit of 80");
    }
    for (serde_words, ours) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((name, choices)) =
            message.strip_prefix(serde_words).and_then(|rest| rest.rsplit_once("`, expected"))
        {
            return span.error(format!("unknown {ours} `{name}`")).suggest(name, choices.split('`').skip(1).step_by(2));
        }
    }
    span.error(message.replace("missing field", "missing key"))
}

/// The keys of a struct, which serde tells a deserializer before it reads anything.
pub(super) fn fields_of<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> de::Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("there is no data"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut fields: &[&str] = &[];
    drop(T::deserialize(Listener(&mut fields)));
    fields
}
