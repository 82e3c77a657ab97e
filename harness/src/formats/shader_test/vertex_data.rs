//! The `[vertex data]` section: a row of column headers, then a row of numbers for each vertex.

use super::sections::Sections;
use crate::emitter::reflection::{Location, Numeric, Packing, Scalar};
use crate::emitter::source::{Span, Spanned};
use crate::formats::script::{Element, Literals, Result, Words, check_bindings, invalid};
use crate::scene::{Buffer, Input, Naming, Scene, Stream};
use crate::texel::{Format, Named, Number};

const GL_TYPES: [(&str, Scalar); 11] = [
    ("byte", Scalar::I8),
    ("ubyte", Scalar::U8),
    ("short", Scalar::I16),
    ("ushort", Scalar::U16),
    ("int", Scalar::I32),
    ("uint", Scalar::U32),
    ("half", Scalar::F16),
    ("float", Scalar::F32),
    ("double", Scalar::F64),
    ("int64_t", Scalar::I64),
    ("uint64_t", Scalar::U64),
];

#[derive(Default)]
pub(super) struct VertexData {
    pub streams: Vec<(Spanned<Input>, Stream)>,
    pub rows: u32,
}

struct Column {
    input: Spanned<Input>,
    /// How its numbers are written.
    written: Element,
    /// How they are stored: as written, unless OpenGL would convert them to floats.
    format: Format,
    bytes: Vec<u8>,
}

/// Reads `LOCATION/FORMAT`, or `ATTRIBUTE/GL_TYPE/GLSL_TYPE[/COLUMN]`.
fn column(header: &Span, naming: Naming) -> Option<Column> {
    let parts: Vec<_> = header.text().split('/').collect();
    let input = match parts[0].parse() {
        Ok(location) => Input::Location(Location(location)),
        Err(_) if naming == Naming::OpenGl => {
            let column = parts.get(3).map_or(Some(0), |column| column.parse().ok())?;
            Input::Name { name: parts[0].into(), column, optional: false }
        }
        Err(_) => return None,
    };
    let (written, format) = match parts[1..] {
        [format] => Format::from_name(format).map(|format| (format, format))?,
        [gl_type, glsl_type] | [gl_type, glsl_type, _] => {
            let scalar = GL_TYPES.iter().find(|entry| entry.0 == gl_type)?.1;
            // Older scripts give a count in place of the GLSL type.
            let counted = || glsl_type.parse().ok().map(|rows| Numeric::vector(scalar, rows));
            let ty = Numeric::from_glsl(glsl_type).or_else(counted).filter(|ty| (1..=4).contains(&ty.rows))?;
            let converts = naming == Naming::OpenGl && ty.scalar == Scalar::F32;
            (Format::of(scalar, ty.rows)?, Format::of(if converts { Scalar::F32 } else { scalar }, ty.rows)?)
        }
        _ => return None,
    };
    Some(Column { input: header.with(input), written: Element::texel(written), format, bytes: Vec::new() })
}

impl Column {
    /// Rows are aligned, since some devices cannot fetch a value that is not.
    fn stride(&self) -> usize {
        Element::texel(self.format).in_array(Packing::Std430).stride.max(4) as usize
    }
}

pub(super) fn parse(sections: &Sections, literals: Literals, scene: &mut Scene) -> Result<VertexData> {
    let mut bodies = sections.named("vertex data");
    let Some(body) = bodies.next() else { return Ok(VertexData::default()) };
    if let Some(second) = bodies.next() {
        return invalid(second, "the script already has a `[vertex data]` section");
    }
    let mut words = Words::new(body, literals);
    let mut columns = Vec::new();
    words.next_statement();
    while words.peek().is_some() {
        words.word("a column")?;
        let Some(column) = column(&words.here(), scene.rules.naming) else {
            return words.fail("expected a column such as `0/R32G32_SFLOAT`, or in piglit `position/float/vec2`");
        };
        columns.push((Element::texel(column.format), column.stride(), column));
        check_bindings(&words.here(), columns.len())?;
    }
    let mut rows = 0;
    while words.next_statement() {
        for (stored, stride, column) in &mut columns {
            let start = column.bytes.len();
            column.bytes.resize(start + *stride, 0);
            for (&(written, _), &(scalar, offset)) in column.written.fields.iter().zip(stored.fields.iter()) {
                let bits = words.data_bits(written)?;
                let bits = if written == scalar { bits } else { Number::from_bits(written, bits).to_bits(scalar) };
                let size = scalar.size() as usize;
                column.bytes[start + offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
        if scene.rules.naming == Naming::OpenGl {
            words.skip_line();
        }
        words.end_line()?;
        rows += 1;
    }
    let streams = columns.into_iter().filter(|_| rows > 0).map(|(_, stride, Column { input, format, bytes, .. })| {
        let name = input.span.text().to_owned();
        let buffer = scene.add_buffer(input.span.with(Buffer::new(&name, bytes)));
        (input, Stream { name, buffer, format, offset: 0, stride: stride as u32, divisor: None })
    });
    Ok(VertexData { streams: streams.collect(), rows })
}
