//! Walks the reflection's types: to the components of a block member, and to the locations of a variable.

use crate::emitter::reflection::{Block, Location, MatrixLayout, Member, Numeric, Scalar, Type, Variable};

/// Array elements past this many locations are more than any device has.
const MOST_LOCATIONS: u32 = 4096;

/// Where a [`Part`] lies among its block's members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The member index at each level of structs; arrays add no step.
    pub route: Vec<u32>,
    /// The index at each level of arrays.
    pub indices: Vec<u32>,
}

/// An array that a [`Part`] lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayLevel {
    /// `None` for a run-time array.
    pub length: Option<u32>,
    pub stride: u32,
}

/// A member of a block, or a part of one.
#[derive(Clone, Debug)]
pub struct Part<'a> {
    pub ty: &'a Type,
    /// The innermost member or field that it is, or is an element of.
    pub member: &'a Member,
    /// Bytes from the start of the block.
    pub offset: u64,
    /// As the shader would write it: `lights[1].power`. `#N` stands for a member with no name.
    pub path: String,
    pub position: Position,
    /// The array that each of the position's indices is of, outermost first.
    pub arrays: Vec<ArrayLevel>,
}

/// A path that leads nowhere.
pub struct BadPath {
    pub fault: String,
    /// The fields that it could have named.
    pub fields: Vec<String>,
}

impl<'a> Part<'a> {
    /// Member `index` of a block.
    pub fn member(members: &'a [Member], index: usize) -> Self {
        let member = &members[index];
        Self {
            ty: &member.ty,
            member,
            offset: member.offset.into(),
            path: if member.name.is_empty() { format!("#{index}") } else { member.name.clone() },
            position: Position { route: vec![index as u32], indices: Vec::new() },
            arrays: Vec::new(),
        }
    }

    /// The part of `block` that gave this position.
    pub fn at(block: &'a Block, position: &Position) -> Self {
        let mut route = position.route.iter().map(|&index| index as usize);
        let mut indices = position.indices.iter();
        let mut part = Self::member(&block.members, route.next().unwrap_or(0));
        loop {
            let inner = match part.ty {
                Type::Numeric(_) => None,
                Type::Array { .. } => indices.next().and_then(|&index| part.child(index)),
                Type::Struct { .. } => route.next().and_then(|index| part.child(index as u32)),
            };
            match inner {
                Some(inner) => part = inner,
                None => return part,
            }
        }
    }

    /// Each scalar, vector and matrix of a block. An array counts once, by its first element.
    pub fn all_leaves(block: &'a Block) -> Vec<Self> {
        (0..block.members.len()).flat_map(|index| Self::member(&block.members, index).leaves()).collect()
    }

    /// An element of an array, or a field of a struct.
    fn child(&self, index: u32) -> Option<Self> {
        let mut child = self.clone();
        match self.ty {
            Type::Numeric(_) => return None,
            &Type::Array { ref element, length, stride } => {
                if length.is_some_and(|length| index >= length) {
                    return None;
                }
                child.ty = element;
                child.offset = self.offset.saturating_add(u64::from(index) * u64::from(stride));
                child.path += &format!("[{index}]");
                child.position.indices.push(index);
                child.arrays.push(ArrayLevel { length, stride });
            }
            Type::Struct { members, .. } => {
                members.get(index as usize)?;
                let field = Self::member(members, index as usize);
                child.ty = field.ty;
                child.member = field.member;
                child.offset = self.offset.saturating_add(field.offset);
                child.path += &format!(".{}", field.path);
                child.position.route.push(index);
            }
        }
        Some(child)
    }

    fn children(&self) -> impl Iterator<Item = Self> {
        (0..).map_while(|index| self.child(index))
    }

    /// Follows the rest of a path, such as `[1].power`.
    pub fn follow(self, path: &str) -> Result<Self, BadPath> {
        let bad = |fault: String| BadPath { fault, fields: Vec::new() };
        match (self.ty, path.split_at_checked(1)) {
            _ if path.is_empty() => Ok(self),
            (Type::Array { .. }, Some(("[", rest))) => {
                let split = rest.split_once(']').and_then(|(index, rest)| Some((index.trim().parse().ok()?, rest)));
                let (index, rest) = split.ok_or_else(|| bad("an index must be a whole number in brackets".into()))?;
                self.child(index)
                    .ok_or_else(|| bad(format!("index {index} is past the end of {}", self.ty)))?
                    .follow(rest)
            }
            (Type::Struct { members, .. }, Some((".", rest))) => {
                let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                let index = members.iter().position(|member| member.name == name);
                let field = index.and_then(|index| self.child(index as u32)).ok_or_else(|| BadPath {
                    fault: format!("{} has no field `{name}`", self.ty),
                    fields: members.iter().map(|member| member.name.clone()).collect(),
                })?;
                field.follow(rest)
            }
            _ => Err(bad(format!("`{path}` cannot follow a {}", self.ty))),
        }
    }

    /// The number of components; of a run-time array, those in one element.
    pub fn components(&self) -> u64 {
        fn count(ty: &Type) -> u64 {
            match ty {
                Type::Numeric(numeric) => numeric.components().into(),
                Type::Array { element, length, .. } => count(element).saturating_mul(length.unwrap_or(1).into()),
                Type::Struct { members, .. } => {
                    members.iter().fold(0, |sum, member| count(&member.ty).saturating_add(sum))
                }
            }
        }
        count(self.ty)
    }

    /// The type and offset of its first `most` components, in order, matrices by column.
    pub fn fields(&self, most: usize) -> Vec<(Scalar, u64)> {
        let mut fields = Vec::new();
        collect_fields(self.ty, self.member.matrix, self.offset, most, &mut fields);
        fields
    }

    /// Its first `most` scalars, vectors and matrices, in order.
    pub fn uniforms(&self, most: usize) -> Vec<Self> {
        let mut found = Vec::new();
        match self.ty {
            Type::Numeric(_) => found.push(self.clone()),
            _ => {
                for child in self.children().take(most) {
                    if found.len() >= most {
                        break;
                    }
                    found.extend(child.uniforms(most - found.len()));
                }
            }
        }
        found
    }

    /// Each scalar, vector or matrix in it. An array counts once, by its first element.
    pub fn leaves(&self) -> Vec<Self> {
        match self.ty {
            Type::Numeric(_) => vec![self.clone()],
            Type::Array { .. } => self.child(0).map_or_else(Vec::new, |first| first.leaves()),
            Type::Struct { .. } => self.children().flat_map(|field| field.leaves()).collect(),
        }
    }

    /// The path of the element that lies `shift` bytes after the first.
    pub fn element_path(&self, mut shift: u64) -> String {
        let mut parts = self.path.split("[0]");
        let mut path = parts.next().unwrap_or_default().to_owned();
        for (array, after) in self.arrays.iter().zip(parts) {
            let stride = u64::from(array.stride.max(1));
            path += &format!("[{}]{after}", shift / stride);
            shift %= stride;
        }
        path
    }

    /// For one of [`leaves`](Self::leaves): the offset of each element that it stands for, in order, up to `end`.
    pub fn element_offsets(&self, end: u64) -> Vec<u64> {
        let mut offsets = vec![self.offset];
        for array in self.arrays.iter().filter(|array| array.stride > 0) {
            let steps = (0..array.length.unwrap_or(u32::MAX)).map(|index| u64::from(index) * u64::from(array.stride));
            let elements = |first: u64| steps.clone().map(move |step| first + step).take_while(|offset| *offset < end);
            offsets = offsets.into_iter().flat_map(elements).take(end as usize).collect();
        }
        offsets.retain(|offset| *offset < end);
        offsets
    }
}

fn collect_fields(ty: &Type, matrix: Option<MatrixLayout>, offset: u64, most: usize, fields: &mut Vec<(Scalar, u64)>) {
    match ty {
        Type::Numeric(Numeric { scalar, rows, columns }) => {
            let size = u64::from(scalar.size());
            let stride = matrix.map_or(0, |matrix| matrix.stride.into());
            let row_major = *columns > 1 && matrix.is_some_and(|matrix| matrix.row_major);
            let (column_step, row_step) = if row_major { (size, stride) } else { (stride, size) };
            let cells = (0..u64::from(*columns))
                .flat_map(|column| (0..u64::from(*rows)).map(move |row| column * column_step + row * row_step));
            fields.extend(cells.map(|cell| (*scalar, offset.saturating_add(cell))).take(most - fields.len()));
        }
        Type::Array { element, length, stride } => {
            for index in 0..length.unwrap_or(u32::MAX) {
                let before = fields.len();
                let start = offset.saturating_add(u64::from(index) * u64::from(*stride));
                collect_fields(element, matrix, start, most, fields);
                if fields.len() == before {
                    break;
                }
            }
        }
        Type::Struct { members, .. } => {
            for field in members {
                collect_fields(&field.ty, field.matrix, offset.saturating_add(field.offset.into()), most, fields);
            }
        }
    }
}

/// One vector of an attribute or output: an element of an array, a column of a matrix, or all of it.
#[derive(Clone, Debug)]
pub struct Slot<'a> {
    pub variable: &'a Variable,
    /// The variable's name, with the element's indices.
    pub name: String,
    pub column: u32,
    pub location: Location,
    pub ty: Numeric,
}

impl Slot<'_> {
    /// Its name, with the column if it is one of a matrix.
    pub fn vector_name(&self) -> String {
        match self.variable.ty.innermost() {
            Type::Numeric(ty) if ty.is_matrix() => format!("{}[{}]", self.name, self.column),
            _ => self.name.clone(),
        }
    }
}

/// The vectors of some variables, in declaration order.
pub fn slots(variables: &[Variable]) -> impl Iterator<Item = Slot<'_>> {
    fn walk<'a>(variable: &'a Variable, name: String, ty: &Type, first: u32, slots: &mut Vec<Slot<'a>>) {
        match ty {
            Type::Numeric(numeric) => slots.extend((0..numeric.columns).map(|column| Slot {
                variable,
                name: name.clone(),
                column,
                location: Location(first.saturating_add(column * numeric.locations_per_column())),
                ty: Numeric::vector(numeric.scalar, numeric.rows),
            })),
            Type::Array { element, length, .. } => {
                for index in 0..length.unwrap_or(0).min(MOST_LOCATIONS / element.locations().max(1)) {
                    walk(
                        variable,
                        format!("{name}[{index}]"),
                        element,
                        first.saturating_add(index * element.locations()),
                        slots,
                    );
                }
            }
            Type::Struct { members, .. } => {
                members.iter().fold(first, |first, member| {
                    walk(variable, format!("{name}.{}", member.name), &member.ty, first, slots);
                    first.saturating_add(member.ty.locations())
                });
            }
        }
    }
    variables.iter().flat_map(|variable| {
        let mut slots = Vec::new();
        walk(variable, variable.label(), &variable.ty, variable.location.0, &mut slots);
        slots
    })
}
