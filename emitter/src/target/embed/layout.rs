//! Describes each block, and each struct in it or behind a pointer, as a type with explicit padding.
//!
//! Knows no language: every field is a scalar, an array or another such type, and no byte is implicit.

use crate::reflection::{Block, MatrixLayout, Member, Numeric, Scalar, Type};
use crate::target::names::{Names, identifier, is_host_word};

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    Scalar(Scalar),
    Array(Box<Shape>, u32),
    /// A place in [`Layouts::structs`].
    Struct(usize),
}

impl Shape {
    fn bytes(count: u32) -> Self {
        Self::Scalar(Scalar::U8).repeated(count)
    }

    fn repeated(self, count: u32) -> Self {
        Self::Array(Box::new(self), count)
    }
}

#[derive(PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub offset: u32,
    pub shape: Shape,
    pub is_padding: bool,
}

pub(super) struct Struct {
    pub name: String,
    /// The name that it would have if no other type had that.
    wanted_name: String,
    pub size: u32,
    alignment: u32,
    pub fields: Vec<Field>,
    pub is_block: bool,
}

/// Each type comes after those that it holds.
#[derive(Default)]
pub(super) struct Layouts<'a> {
    pub structs: Vec<Struct>,
    /// The strides of arrays, each by its block or struct and its member.
    pub strides: Vec<(String, u32)>,
    names: Names,
    /// Each struct that is the element of an array, with the stride. It has that size wherever there is room.
    elements: Vec<(&'a Type, u32)>,
}

impl<'a> Layouts<'a> {
    pub fn new(blocks: &[(String, &'a Block)]) -> Self {
        let mut layouts = Self::default();
        let mut blocks = blocks.to_vec();
        let mut next = 0;
        while let Some(&(_, block)) = blocks.get(next) {
            layouts.survey(&block.members, &mut blocks);
            next += 1;
        }
        for (name, block) in blocks {
            layouts.add_struct(&name, &block.members, block.size, true);
        }
        layouts
    }

    /// Notes the strides of structs, and adds what pointers point to to `blocks`.
    fn survey(&mut self, members: &'a [Member], blocks: &mut Vec<(String, &'a Block)>) {
        for member in members {
            if let Some(pointee) = &member.pointee
                && let Some(block) = &pointee.block
            {
                let named = (if pointee.name.is_empty() { &member.name } else { &pointee.name }.clone(), block);
                if !blocks.contains(&named) {
                    blocks.push(named);
                }
            }
            let mut ty = &member.ty;
            while let Type::Array { element, stride, .. } = ty {
                ty = element;
                if matches!(ty, Type::Struct { .. }) {
                    self.elements.push((ty, *stride));
                }
            }
            if let Type::Struct { members, .. } = ty {
                self.survey(members, blocks);
            }
        }
    }

    /// `None` if nothing in it has a size, as when a block holds only a run-time array.
    fn add_struct(&mut self, name: &str, members: &[Member], least_size: u32, is_block: bool) -> Option<Shape> {
        let mut members: Vec<_> = members.iter().enumerate().collect();
        members.sort_by_key(|(_, member)| member.offset);
        let mut fields = Fields::default();
        for (at, &(index, member)) in members.iter().enumerate() {
            let label = if member.name.is_empty() { format!("member{index}") } else { member.name.clone() };
            if let Type::Array { stride, .. } = member.ty {
                let stride = (format!("{name}_{label}"), stride);
                self.strides.extend((!self.strides.contains(&stride)).then_some(stride));
            }
            let room = members.get(at + 1).map_or(u32::MAX, |(_, next)| next.offset) - member.offset;
            if let Some(shape) = self.shape(&member.ty, member.matrix, room).filter(|_| room > 0) {
                // Direct3D packs a member into the last element of an array, which no type can say.
                let size = self.size(&shape);
                let fits = size <= room && member.offset.is_multiple_of(self.alignment(&shape));
                fields.add(&label, member.offset, if fits { shape } else { Shape::bytes(size.min(room)) }, self);
            }
        }
        self.finish(name, fields, least_size, is_block)
    }

    fn finish(&mut self, name: &str, mut fields: Fields, least_size: u32, is_block: bool) -> Option<Shape> {
        let alignment = fields.list.iter().map(|field| self.alignment(&field.shape)).max()?;
        let size = fields.end.max(least_size).checked_next_multiple_of(alignment)?;
        fields.pad_to(size);
        let wanted_name = host_name(identifier(name).trim_start_matches('_'));
        let same =
            self.structs.iter().position(|other| other.wanted_name == wanted_name && other.fields == fields.list);
        Some(Shape::Struct(same.unwrap_or_else(|| {
            let name = self.names.claim_as_is(&wanted_name);
            self.structs.push(Struct { name, wanted_name, size, alignment, fields: fields.list, is_block });
            self.structs.len() - 1
        })))
    }

    /// `room` is the most bytes that it may take. A run-time array has no shape, though its element has.
    fn shape(&mut self, ty: &Type, matrix: Option<MatrixLayout>, room: u32) -> Option<Shape> {
        match ty {
            Type::Numeric(numeric) => Some(numeric_shape(*numeric, matrix)),
            Type::Struct { name, members } => {
                let strides = self.elements.iter().filter(|&&(element, stride)| element == ty && stride <= room);
                let size = strides.map(|&(_, stride)| stride).max().unwrap_or(0);
                self.add_struct(name, members, size, false)
            }
            Type::Array { element, length, stride } => {
                let mut shape = self.shape(element, matrix, *stride)?;
                if self.size(&shape) < *stride {
                    let mut fields = Fields::default();
                    fields.add("value", 0, shape, self);
                    shape = self.finish(&format!("{element} in {stride}"), fields, *stride, false)?;
                }
                if self.size(&shape) != *stride {
                    shape = Shape::bytes(*stride);
                }
                length.filter(|&length| length > 0 && *stride > 0).map(|length| shape.repeated(length))
            }
        }
    }

    fn size(&self, shape: &Shape) -> u32 {
        match shape {
            Shape::Scalar(scalar) => scalar.size(),
            Shape::Array(element, length) => self.size(element).saturating_mul(*length),
            Shape::Struct(at) => self.structs[*at].size,
        }
    }

    fn alignment(&self, shape: &Shape) -> u32 {
        match shape {
            Shape::Scalar(scalar) => scalar.size(),
            Shape::Array(element, _) => self.alignment(element),
            Shape::Struct(at) => self.structs[*at].alignment,
        }
    }
}

/// A matrix is an array of its columns, or of its rows, each as long as the stride.
fn numeric_shape(numeric: Numeric, matrix: Option<MatrixLayout>) -> Shape {
    let scalar = Shape::Scalar(numeric.scalar);
    match matrix.filter(|_| numeric.is_matrix()) {
        Some(MatrixLayout { stride, row_major }) => {
            let vectors = if row_major { numeric.rows } else { numeric.columns };
            scalar.repeated((stride / numeric.scalar.size()).max(1)).repeated(vectors)
        }
        None if numeric.components() == 1 => scalar,
        None => scalar.repeated(numeric.components()),
    }
}

fn host_name(name: &str) -> String {
    if is_host_word(name) { format!("{name}_") } else { name.into() }
}

/// The fields of one struct so far.
#[derive(Default)]
struct Fields {
    list: Vec<Field>,
    end: u32,
    names: Names,
}

impl Fields {
    fn add(&mut self, name: &str, offset: u32, shape: Shape, layouts: &Layouts) {
        self.pad_to(offset);
        self.end = offset.saturating_add(layouts.size(&shape));
        let name = self.names.claim_as_is(&host_name(&identifier(name)));
        self.list.push(Field { name, offset, shape, is_padding: false });
    }

    fn pad_to(&mut self, offset: u32) {
        if offset > self.end {
            let name = self.names.claim_as_is(&format!("_pad{}", self.end));
            self.list.push(Field { name, offset: self.end, shape: Shape::bytes(offset - self.end), is_padding: true });
            self.end = offset;
        }
    }
}
