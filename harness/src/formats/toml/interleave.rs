//! Lays a mesh's streams out in one buffer, for shaders that fetch their own vertices.

use ash::vk;

use super::Builder;
use super::mesh::Mesh;
use super::values::{At, Either, Numbers, OrList};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Scalar;
use crate::emitter::source::Span;
use crate::scene::{Indices, Stream};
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
    pub(super) fn interleaved(&self, span: &Span, mesh: &Mesh, columns: &[At<Column>]) -> Result<Vec<u8>, Diagnostic> {
        if matches!(columns, [only] if matches!(&**only, Either::Short(name) if name == "indices")) {
            return self.index_words(span, mesh);
        }
        let fields: Vec<_> = columns.iter().map(|column| self.field(mesh, column)).collect::<Result<_, _>>()?;
        let lengths = fields.iter().filter_map(|field| match field {
            Field::Stream(stream, _) => Some(self.values_in(stream)),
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
        let stream = mesh.streams().find(|stream| stream.name == name).ok_or_else(|| {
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

    /// How many values of a stream its buffer starts with.
    fn values_in(&self, stream: &Stream) -> u64 {
        let first_end = u64::from(stream.offset) + stream.format.size() as u64;
        let after_first = (self.scene[stream.buffer].data.len() as u64).checked_sub(first_end);
        after_first.map_or(0, |bytes| 1 + bytes / u64::from(stream.stride.max(1)))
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

    fn index_words(&self, span: &Span, mesh: &Mesh) -> Result<Vec<u8>, Diagnostic> {
        self.budget.spend(span, 4 * u64::from(mesh.count))?;
        let Some(Indices { buffer, ty, .. }) = mesh.indices else {
            return Ok((0..mesh.count).flat_map(u32::to_le_bytes).collect());
        };
        let size = match ty {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        };
        let indices = self.scene[buffer].data.chunks_exact(size);
        Ok(indices.flat_map(|index| std::array::from_fn::<_, 4, _>(|at| index.get(at).copied().unwrap_or(0))).collect())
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
