//! Lays a mesh's streams out in one buffer, for shaders that fetch their own vertices.

use std::rc::Rc;

use super::Builder;
use super::mesh::{Mesh, Variant};
use super::values::{At, Either, Numbers, OrList};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::emitter::source::Span;
use crate::scene::Stream;
use crate::texel::{Encoding, Number};

/// A stream's name, with the components wanted if not all (`"uv.x"`); or a list of floats that each vertex gets.
pub(super) type Column = OrList<String, Numbers>;

/// What each vertex takes from one entry of `streams`.
enum Field<'m> {
    /// A stream, and which of its components.
    Stream(&'m Stream, Vec<usize>),
    Constant(&'m Numbers),
}

impl Builder<'_> {
    /// The mesh's indices as `uint`s, or else the columns of each vertex in turn, as 32-bit numbers.
    pub(super) fn interleaved(
        &mut self,
        span: &Span,
        given: &Rc<Mesh>,
        columns: &[At<Column>],
    ) -> Result<Vec<u8>, Diagnostic> {
        let names = columns.iter().filter_map(|column| match &**column {
            Either::Short(text) => text.split('.').next(),
            Either::Long(_) => None,
        });
        let mesh = &self.with_streams(given, &names.collect::<Vec<_>>())?;
        given.stored.set(Some(if Rc::ptr_eq(mesh, given) { Variant::Plain } else { Variant::Completed }));
        if self.budget.is_measuring() {
            return Ok(vec![0; 4]);
        }
        if matches!(columns, [only] if matches!(&**only, Either::Short(name) if name == "indices")) {
            self.budget.spend(span, 4 * u64::from(mesh.count))?;
            return Ok(self.indices_of(mesh).into_iter().flat_map(u32::to_le_bytes).collect());
        }
        let fields: Vec<_> = columns.iter().map(|column| self.field(mesh, column)).collect::<Result<_, _>>()?;
        let lengths = fields.iter().filter_map(|field| match field {
            Field::Stream(stream, _) => Some(stream.values_in(self.scene[stream.buffer].data.len() as u64)),
            Field::Constant(_) => None,
        });
        let vertices = lengths.min().ok_or_else(|| span.error("`streams` names no stream"))?;
        let components: usize = fields.iter().map(Field::components).sum();
        self.budget.spend(span, vertices.saturating_mul(4 * components as u64))?;
        if self.budget.is_measuring() {
            return Ok(vec![0; 4]);
        }
        let mut bytes = Vec::new();
        for vertex in 0..vertices {
            fields.iter().for_each(|field| self.append_field(field, vertex, &mut bytes));
        }
        Ok(bytes)
    }

    fn field<'m>(&self, mesh: &'m Mesh, column: &'m At<Column>) -> Result<Field<'m>, Diagnostic> {
        let span = self.span(column);
        let text = match &**column {
            Either::Long(numbers) => return Ok(Field::Constant(numbers)),
            Either::Short(text) => text,
        };
        let (name, letters) =
            text.split_once('.').map_or((text.as_str(), None), |(name, letters)| (name, Some(letters)));
        let stream = mesh.stream(name).ok_or_else(|| {
            span.error(format!("the mesh has no stream `{name}`"))
                .suggest(name, mesh.streams().map(|stream| &stream.name))
        })?;
        let Some(letters) = letters else {
            return Ok(Field::Stream(stream, (0..stream.format.channels().len()).collect()));
        };
        let components = letters.chars().map(|letter| "xyzw".find(letter).or("rgba".find(letter)));
        let components =
            components.collect::<Option<Vec<_>>>().filter(|components| (1..=4).contains(&components.len()));
        Ok(Field::Stream(stream, components.ok_or_else(|| span.error("one to four of x, y, z and w follow the dot"))?))
    }

    fn append_field(&self, field: &Field, vertex: u64, bytes: &mut Vec<u8>) {
        let mut append = |number: Number, scalar| {
            let end = bytes.len();
            number.write(scalar, bytes, end);
        };
        match field {
            Field::Constant(Numbers(numbers)) => numbers.iter().for_each(|number| append(*number, Scalar::F32)),
            Field::Stream(stream, components) => {
                let start = u64::from(stream.offset) + vertex * u64::from(stream.stride);
                let texel = &self.scene[stream.buffer].data[start as usize..][..stream.format.size()];
                let value = stream.format.decode(texel);
                let scalar = match stream.format.encoding() {
                    Encoding::Uint => Scalar::U32,
                    Encoding::Sint => Scalar::I32,
                    _ => Scalar::F32,
                };
                components.iter().for_each(|&component| append(Number::Float(value[component]), scalar));
            }
        }
    }
}

impl Field<'_> {
    fn components(&self) -> usize {
        match self {
            Self::Stream(_, components) => components.len(),
            Self::Constant(Numbers(numbers)) => numbers.len(),
        }
    }
}
