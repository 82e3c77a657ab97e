//! Types and qualifiers, as the source declares them.

use std::collections::HashMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::Token;
use crate::reflection::{Dimension, ImageType, Numeric, Scalar};

const MAX_LAYOUT_ENTRIES: usize = 24;

/// The entries of a `layout(...) out;` that the outputs after it take. Each starts as 0.
pub(crate) const OUTPUT_DEFAULTS: [&str; 2] = ["stream", "xfb_buffer"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty<'a> {
    Numeric(Numeric),
    /// A sampler, texture, image or atomic counter, by its name in the source.
    Opaque(&'a str),
    Struct(Rc<Struct<'a>>),
    Array(Rc<Ty<'a>>, Length),
    /// `void`, or a name that we do not know.
    Other(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Length {
    Known(u32),
    /// Written `[]`. Constant indices show that it is at least this.
    Open(u32),
    /// A `.shader` file's `BATCH_SIZE`.
    Batch,
    /// An expression that we cannot evaluate.
    Unknown,
}

impl Length {
    /// The number of elements, taking an open array to be as short as it can be.
    pub fn count(self) -> u32 {
        match self {
            Self::Known(count) | Self::Open(count) => count.max(1),
            Self::Batch | Self::Unknown => 1,
        }
    }
}

impl<'a> Ty<'a> {
    pub const fn vector(scalar: Scalar, rows: u32) -> Self {
        Self::Numeric(Numeric::vector(scalar, rows))
    }

    /// The built-in type of this name.
    pub fn builtin(name: &'a str) -> Option<Self> {
        let opaque = || Opaque::parse(name).map(|_| Self::Opaque(name));
        Numeric::from_glsl(name).map(Self::Numeric).or_else(opaque)
    }

    pub fn array(self, length: Length) -> Self {
        Self::Array(Rc::new(self), length)
    }

    /// Wraps it in array dimensions, given outermost first.
    pub fn arrays(self, lengths: &[Length]) -> Self {
        lengths.iter().rev().fold(self, |element, &length| element.array(length))
    }

    pub fn numeric(&self) -> Option<Numeric> {
        if let Self::Numeric(numeric) = self { Some(*numeric) } else { None }
    }

    /// The struct inside all array dimensions.
    pub fn structure(&self) -> Option<&Rc<Struct<'a>>> {
        if let Self::Struct(structure) = self.innermost() { Some(structure) } else { None }
    }

    pub fn innermost(&self) -> &Self {
        match self {
            Self::Array(element, _) => element.innermost(),
            other => other,
        }
    }

    /// Its array dimensions, outermost first.
    pub fn lengths(&self) -> Vec<Length> {
        let mut lengths = Vec::new();
        let mut level = self;
        while let Self::Array(element, length) = level {
            lengths.push(*length);
            level = element;
        }
        lengths
    }

    /// What indexing it gives.
    pub fn element(&self) -> Option<Self> {
        match *self {
            Self::Array(ref element, _) => Some(Self::clone(element)),
            Self::Numeric(matrix) if matrix.is_matrix() => Some(Self::vector(matrix.scalar, matrix.rows)),
            Self::Numeric(vector) if vector.rows > 1 => Some(Self::vector(vector.scalar, 1)),
            _ => None,
        }
    }

    /// The number of scalars in it.
    pub fn components(&self) -> usize {
        match self {
            Self::Numeric(numeric) => numeric.components() as usize,
            Self::Struct(structure) => structure.components,
            Self::Array(element, length) => element.components().saturating_mul(length.count() as usize),
            Self::Opaque(_) | Self::Other(_) => 0,
        }
    }

    pub fn has_opaque(&self) -> bool {
        matches!(self.innermost(), Self::Opaque(_)) || self.structure().is_some_and(|structure| structure.has_opaque)
    }

    /// Whether it is an atomic counter, or an array of them.
    pub fn is_counter(&self) -> bool {
        *self.innermost() == Self::Opaque("atomic_uint")
    }

    /// Whether it holds samplers or images, and nothing else.
    pub fn is_all_opaque(&self) -> bool {
        self.has_opaque() && self.components() == 0
    }

    /// Its fields and theirs, counted through all levels; 1 if it is no struct.
    pub fn nodes(&self) -> usize {
        self.structure().map_or(1, |structure| structure.nodes)
    }

    /// This type, with the array sizes that a value of the same type gives it.
    pub fn sized_by(&self, value: Option<&Self>) -> Self {
        let sized = value.filter(|value| value.innermost() == self.innermost()).and_then(|value| self.merge(value));
        sized.unwrap_or_else(|| self.clone())
    }

    /// The type that agrees with both, if they differ only in open array lengths.
    pub fn merge(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Self::Array(ours, our_length), Self::Array(theirs, their_length)) => {
                let length = match (*our_length, *their_length) {
                    (Length::Open(a), Length::Open(b)) => Length::Open(a.max(b)),
                    (Length::Open(needed), Length::Known(count)) | (Length::Known(count), Length::Open(needed)) => {
                        (needed <= count).then_some(Length::Known(count))?
                    }
                    (a, b) => (a == b).then_some(a)?,
                };
                Some(ours.merge(theirs)?.array(length))
            }
            (Self::Struct(ours), Self::Struct(theirs)) if ours.fields.len() == theirs.fields.len() => {
                let fields = ours.fields.iter().zip(&theirs.fields).map(|(a, b)| {
                    Some(Field { ty: a.ty.merge(&b.ty).filter(|_| a.name.text == b.name.text)?, ..a.clone() })
                });
                Some(Self::Struct(Struct::new(ours.name, fields.collect::<Option<_>>()?)))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.innermost() {
            Self::Numeric(numeric) => numeric.fmt(f)?,
            Self::Opaque(name) | Self::Other(name) => f.write_str(name)?,
            Self::Struct(structure) => f.write_str(structure.name)?,
            Self::Array(..) => {}
        }
        self.lengths().iter().try_for_each(|length| match length {
            Length::Known(count) => write!(f, "[{count}]"),
            _ => f.write_str("[]"),
        })
    }
}

/// A struct, or the members of a block. Two are equal if their names and fields are.
#[derive(Debug)]
pub(crate) struct Struct<'a> {
    /// Empty if it has none.
    pub name: &'a str,
    pub fields: Vec<Field<'a>>,
    /// Its fields and theirs, counted through all levels.
    pub nodes: usize,
    /// Levels of structs and arrays in it.
    pub depth: usize,
    components: usize,
    has_opaque: bool,
    /// Each field's index, and the number of scalars before it.
    positions: HashMap<&'a str, (usize, usize)>,
    signature: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Field<'a> {
    pub name: Token<'a>,
    pub ty: Ty<'a>,
    pub qualifiers: Qualifiers<'a>,
}

impl<'a> Struct<'a> {
    pub fn new(name: &'a str, fields: Vec<Field<'a>>) -> Rc<Self> {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let mut nodes = 1_usize;
        let mut depth = 1;
        let mut components = 0_usize;
        let mut positions = HashMap::new();
        for (index, Field { name, ty, .. }) in fields.iter().enumerate() {
            (name.text, ty).hash(&mut hasher);
            positions.insert(name.text, (index, components));
            components = components.saturating_add(ty.components());
            nodes = nodes.saturating_add(ty.nodes());
            depth = depth.max(1 + ty.lengths().len() + ty.structure().map_or(0, |inner| inner.depth));
        }
        let has_opaque = fields.iter().any(|field| field.ty.has_opaque());
        Rc::new(Self { name, fields, nodes, depth, components, has_opaque, positions, signature: hasher.finish() })
    }

    /// The same for equal structs.
    pub fn signature(&self) -> u64 {
        self.signature
    }

    /// A field, and the number of scalars before it.
    pub fn field(&self, name: &str) -> Option<(&Field<'a>, usize)> {
        self.positions.get(name).map(|&(index, before)| (&self.fields[index], before))
    }
}

impl PartialEq for Struct<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.signature == other.signature
    }
}

impl Eq for Struct<'_> {}

impl Hash for Struct<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.signature.hash(state);
    }
}

/// What the name of an opaque type says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Opaque {
    Combined(ImageType),
    Texture(ImageType),
    Image(ImageType),
    Sampler,
    Counter,
}

impl Opaque {
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "sampler" | "samplerShadow" => return Some(Self::Sampler),
            "atomic_uint" => return Some(Self::Counter),
            "samplerExternalOES" => return Self::parse("sampler2D"),
            _ => {}
        }
        let (family, shape) = name.split_at(name.find(|c: char| !c.is_ascii_lowercase())?);
        let (sampled, family) = match family {
            "isampler" | "itexture" | "iimage" => (Scalar::I32, &family[1..]),
            "usampler" | "utexture" | "uimage" => (Scalar::U32, &family[1..]),
            _ => (Scalar::F32, family),
        };
        let unshadowed = shape.strip_suffix("Shadow").unwrap_or(shape);
        let base = unshadowed.strip_suffix("Array").unwrap_or(unshadowed);
        let dimension = match base {
            "1D" => Dimension::D1,
            "2D" | "2DRect" | "2DMS" => Dimension::D2,
            "3D" => Dimension::D3,
            "Cube" => Dimension::Cube,
            "Buffer" => Dimension::Buffer,
            _ => return None,
        };
        let (arrayed, multisampled, shadow) = (base != unshadowed, base == "2DMS", unshadowed != shape);
        let image = ImageType { dimension, arrayed, multisampled, shadow, sampled, format: None };
        match family {
            "sampler" => Some(Self::Combined(image)),
            "texture" => Some(Self::Texture(image)),
            "image" => Some(Self::Image(image)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    #[default]
    Private,
    Const,
    Shared,
    In,
    Out,
    Uniform,
    Buffer,
}

impl Storage {
    /// Whether the linker numbers it.
    pub fn is_interface(self) -> bool {
        matches!(self, Self::In | Self::Out | Self::Uniform | Self::Buffer)
    }
}

/// One entry of a `layout(...)`, with its name in lower case.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout<'a> {
    pub name: &'a str,
    pub value: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Qualifiers<'a> {
    pub storage: Storage,
    /// Those of interpolation, memory, invariance and so on.
    pub words: Vec<&'a str>,
    /// Never printed. A uniform's is the default for its type, if it states none.
    pub precision: Option<&'a str>,
    /// Each name at most once, the one written last at the end.
    pub layout: Vec<Layout<'a>>,
}

impl<'a> Qualifiers<'a> {
    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub fn add(&mut self, word: &'a str) {
        if !self.has(word) {
            self.words.push(word);
        }
    }

    pub fn value(&self, name: &str) -> Option<u32> {
        self.layout.iter().find(|entry| entry.name == name)?.value
    }

    pub fn has_layout(&self, name: &str) -> bool {
        self.last_of(&[name]).is_some()
    }

    /// Whichever of these layout qualifiers was written last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'a str> {
        self.layout.iter().rev().map(|entry| entry.name).find(|name| names.contains(name))
    }

    pub fn set(&mut self, name: &'a str, value: Option<u32>) {
        self.layout.retain(|entry| entry.name != name);
        // No valid declaration has this many, so glslang will refuse one of those that are left.
        if self.layout.len() == MAX_LAYOUT_ENTRIES {
            self.layout.remove(0);
        }
        self.layout.push(Layout { name, value });
    }

    /// Whether both give a location, binding or the like, and not the same one.
    pub fn contradicts(&self, other: &Self) -> bool {
        let differs = |name| self.value(name).zip(other.value(name)).is_some_and(|(ours, theirs)| ours != theirs);
        ["binding", "location", "component", "index", "offset"].into_iter().any(differs)
    }

    /// Adds everything that `other` says, over what this does.
    pub fn extend(&mut self, other: &Self) {
        other.words.iter().for_each(|word| self.add(word));
        other.layout.iter().for_each(|entry| self.set(entry.name, entry.value));
    }
}
