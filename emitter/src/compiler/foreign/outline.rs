//! What HLSL and Slang declare, and their SPIR-V does not tell: which numbers the source chose,
//! and the name and semantic of each input and output.
//!
//! Reads words, and checks nothing: the compiler does that.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

/// More than any device has, so that nested structs cannot multiply without end.
const MAX_FIELDS: usize = 1024;
const MAX_DEPTH: usize = 16;

/// Who chose a resource's binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Placement {
    /// `[[vk::binding]]`.
    Binding,
    /// `register`, with its letter.
    Register(char),
    Compiler,
}

/// Such as `TEXCOORD` and 3. Case does not matter, and no number is 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Semantic {
    pub name: String,
    pub index: u32,
}

impl Semantic {
    pub fn new(word: &str) -> Self {
        let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
        Self { name: name.to_ascii_uppercase(), index: word[name.len()..].parse().unwrap_or(0) }
    }

    pub fn is_point_size(&self) -> bool {
        self.name == "SV_POINTSIZE"
    }
}

impl fmt::Display for Semantic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.index)
    }
}

/// An input or output of the entry point.
pub(super) struct Field {
    /// `parameter.field`; of the returned value only `field`, or nothing.
    pub path: String,
    pub semantic: Option<Semantic>,
    pub has_location: bool,
}

#[derive(Default)]
pub(super) struct Outline {
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    placements: HashMap<String, Placement>,
    /// The number in each buffer's `[[vk::counter_binding]]`.
    pub counter_bindings: HashMap<String, u32>,
    /// The global buffers on which `IncrementCounter` or `DecrementCounter` is called.
    pub counted: BTreeSet<String>,
    pub words: BTreeSet<String>,
}

impl Outline {
    pub fn read(words: &[&str], entry_point: &str) -> Self {
        let distinct: BTreeSet<&str> = words.iter().copied().collect();
        let outline = Self { words: distinct.into_iter().map(Into::into).collect(), ..Self::default() };
        let mut reader = Reader { outline, structs: HashMap::new(), signature: None };
        reader.globals(words, entry_point);
        let Reader { mut outline, structs, signature } = reader;
        for declared in signature.into_iter().flatten() {
            let has = |word| declared.type_words.contains(&word);
            let is_stream =
                declared.type_words.iter().any(|word| word.ends_with("Stream") || *word == "OutputVertices");
            let is_only_output = declared.name.is_empty() || has("out") || is_stream;
            if is_only_output || has("inout") {
                flatten(&declared, "", &structs, MAX_DEPTH, &mut outline.outputs);
            }
            if !is_only_output {
                flatten(&declared, "", &structs, MAX_DEPTH, &mut outline.inputs);
            }
        }
        let calls = words.windows(3).filter(|call| matches!(call, [_, ".", "IncrementCounter" | "DecrementCounter"]));
        let receivers: BTreeSet<&str> = calls.map(|call| call[0]).collect();
        // A name that is declared twice may be a parameter's.
        let is_declared_once = |name: &&str| {
            words.windows(2).filter(|pair| matches!(pair[0], ">" | ">>") && pair[1] == *name).count() == 1
        };
        let globals = receivers.into_iter().filter(|name| outline.placements.contains_key(*name));
        outline.counted = globals.filter(is_declared_once).map(Into::into).collect();
        outline
    }

    /// Of a resource, or of the global that holds it.
    pub fn placement(&self, name: &str) -> Placement {
        let global = name.split('.').next().unwrap_or(name);
        self.placements.get(global).copied().unwrap_or(Placement::Compiler)
    }

    /// Whether it has any `[[vk::...]]`.
    pub fn is_for_vulkan(&self) -> bool {
        self.words.contains("vk")
    }
}

/// A variable, field or parameter. A function's returned value has no name.
struct Declarator<'a> {
    attributes: &'a [&'a str],
    /// Its qualifiers and type, with what is in `<>`.
    type_words: Vec<&'a str>,
    name: &'a str,
    /// From its first `:` on.
    after_colon: &'a [&'a str],
}

impl<'a> Declarator<'a> {
    fn read(words: &'a [&'a str]) -> Option<Self> {
        let attributes =
            outermost(words).take_while(|&at| matches!(words[at], "[" | "]")).last().map_or(0, |at| at + 1);
        let (attributes, words) = words.split_at(attributes);
        let is_colon = |at: usize| words.get(at) == Some(&":");
        let ends = |&at: &usize| words[at] == "=" || is_colon(at) && !is_colon(at + 1) && !is_colon(at.wrapping_sub(1));
        let (before, after_colon) = words.split_at(outermost(words).find(ends).unwrap_or(words.len()));
        let is_name = |word: &&str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let mut type_words: Vec<&str> = outermost(before).map(|at| before[at]).filter(is_name).collect();
        let name = type_words.pop()?;
        Some(Self { attributes, type_words, name, after_colon })
    }

    /// The first argument of `[[vk::NAME(...)]]`.
    fn attribute(&self, name: &str) -> Option<&'a str> {
        let call = self.attributes.windows(3).find(|call| call[0].trim_start_matches("vk_") == name && call[1] == "(");
        call.map(|call| call[2])
    }

    fn placement(&self) -> Placement {
        let register = self.after_colon.windows(3).find(|call| call[..2] == ["register", "("]);
        match register.filter(|call| !call[2].starts_with("space")).and_then(|call| call[2].chars().next()) {
            _ if self.attribute("binding").is_some() || self.type_words.contains(&"layout") => Placement::Binding,
            Some(letter) => Placement::Register(letter.to_ascii_lowercase()),
            None => Placement::Compiler,
        }
    }

    fn semantic(&self) -> Option<Semantic> {
        let [":", word, ..] = self.after_colon else { return None };
        Some(Semantic::new(word))
    }
}

/// The places of the words outside all brackets, and of the outermost brackets themselves.
fn outermost(words: &[&str]) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    (0..words.len()).filter(move |&at| {
        depth -= usize::from(depth > 0 && matches!(words[at], ")" | "]" | "}"));
        let is_outside = depth == 0;
        depth += usize::from(matches!(words[at], "(" | "[" | "{"));
        is_outside
    })
}

/// Each declaration, and what it has in braces.
fn declarations<'a>(words: &'a [&'a str]) -> Vec<(&'a [&'a str], &'a [&'a str])> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut open = None;
    for at in outermost(words) {
        match words[at] {
            "{" => open = Some(at),
            ";" | "}" => {
                let head_end = open.take().unwrap_or(at);
                found.push((&words[start..head_end], words.get(head_end + 1..at).unwrap_or_default()));
                start = at + 1;
            }
            _ => {}
        }
    }
    found
}

/// Those that commas part.
fn declarators<'a>(words: &'a [&'a str]) -> Vec<Declarator<'a>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut angles = 0usize;
    for at in outermost(words) {
        match words[at] {
            "<" => angles += 1,
            ">" | ">>" => angles = angles.saturating_sub(words[at].len()),
            "," if angles == 0 => {
                found.extend(Declarator::read(&words[start..at]));
                start = at + 1;
            }
            _ => {}
        }
    }
    found.extend(Declarator::read(&words[start..]));
    found
}

struct Struct<'a> {
    base: Option<&'a str>,
    fields: Vec<Declarator<'a>>,
}

struct Reader<'a> {
    outline: Outline,
    structs: HashMap<&'a str, Struct<'a>>,
    /// The entry point's returned value and parameters.
    signature: Option<Vec<Declarator<'a>>>,
}

impl<'a> Reader<'a> {
    fn globals(&mut self, words: &'a [&'a str], entry_point: &str) {
        for (head, body) in declarations(words) {
            let Some(first) = Declarator::read(head) else { continue };
            let call = outermost(head).find(|&at| head[at] == entry_point && head.get(at + 1) == Some(&"("));
            if first.type_words.contains(&"namespace") {
                self.globals(body, entry_point);
            } else if first.type_words.contains(&"struct") {
                let fields = declarations(body).into_iter().flat_map(|(field, _)| declarators(field)).collect();
                self.structs.insert(first.name, Struct { base: first.after_colon.get(1).copied(), fields });
            } else if first.type_words.contains(&"typedef") {
                self.structs.insert(first.name, Struct { base: first.type_words.last().copied(), fields: Vec::new() });
            } else if let Some(at) = call {
                let list = &head[at + 1..];
                let parameters = list.get(1..outermost(list).nth(1).unwrap_or(0)).unwrap_or_default();
                let returned = Declarator { name: "", ..first };
                self.signature = Some([returned].into_iter().chain(declarators(parameters)).collect());
            } else {
                for global in declarators(head) {
                    self.outline.placements.insert(global.name.into(), global.placement());
                    let counter = global.attribute("counter_binding").and_then(|number| number.parse().ok());
                    self.outline.counter_bindings.extend(counter.map(|number| (global.name.into(), number)));
                }
            }
        }
    }
}

/// The fields of a struct and of its bases; `None` for any other type.
fn fields_of<'s, 'a>(name: &str, structs: &'s HashMap<&str, Struct<'a>>) -> Option<Vec<&'s Declarator<'a>>> {
    let lineage = std::iter::successors(structs.get(name), |derived| structs.get(derived.base?));
    let fields: Vec<_> = lineage.take(MAX_DEPTH).flat_map(|each| &each.fields).collect();
    (!fields.is_empty()).then_some(fields)
}

fn flatten(declared: &Declarator, parent: &str, structs: &HashMap<&str, Struct>, depth: usize, into: &mut Vec<Field>) {
    let path = if parent.is_empty() { declared.name.into() } else { format!("{parent}.{}", declared.name) };
    let fields = declared.type_words.iter().find_map(|word| fields_of(word, structs));
    // A struct's own semantic overrides those of its fields.
    match fields.filter(|_| depth > 0 && declared.semantic().is_none()) {
        Some(fields) => {
            for field in fields {
                if into.len() < MAX_FIELDS {
                    flatten(field, &path, structs, depth - 1, into);
                }
            }
        }
        None => {
            let has_location = declared.attribute("location").is_some() || declared.type_words.contains(&"layout");
            into.push(Field { path, semantic: declared.semantic(), has_location });
        }
    }
}
