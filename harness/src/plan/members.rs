//! Walks the reflection's types: to the components of a block member, and to the locations of a variable.

use crate::emitter::reflection::{Location, MatrixLayout, Member, Numeric, Scalar, Type, Variable};

/// Array elements past this many locations are more than any device has.
const MOST_LOCATIONS: u32 = 4096;

/// A member of a block, or a part of one.
#[derive(Clone, Debug)]
pub(crate) struct Part<'a> {
    pub(crate) ty: &'a Type,
    /// Bytes from the start of the block.
    pub(crate) offset: u64,
    matrix: Option<MatrixLayout>,
    /// The member index at each level of structs; arrays add no step.
    pub(crate) route: Vec<u32>,
    /// The index at each level of arrays.
    pub(crate) indices: Vec<u32>,
}

impl<'a> Part<'a> {
    /// Member `index` of a block.
    pub(crate) fn member(members: &'a [Member], index: usize) -> Self {
        let member = &members[index];
        Self {
            ty: &member.ty,
            offset: member.offset.into(),
            matrix: member.matrix,
            route: vec![index as u32],
            indices: Vec::new(),
        }
    }

    fn field(&self, members: &'a [Member], index: usize) -> Self {
        let field = Self::member(members, index);
        Self {
            offset: self.offset + field.offset,
            route: [self.route.as_slice(), &field.route].concat(),
            indices: self.indices.clone(),
            ..field
        }
    }

    fn element(&self, element: &'a Type, stride: u32, index: u32) -> Self {
        let offset = self.offset.saturating_add(u64::from(index) * u64::from(stride));
        Self { ty: element, offset, indices: [self.indices.as_slice(), &[index]].concat(), ..self.clone() }
    }

    /// Follows the rest of a path, such as `[1].power`. An error says what is wrong with it.
    pub(crate) fn follow(self, path: &str) -> Result<Self, (String, Vec<String>)> {
        let fault = |message: String| Err((message, Vec::new()));
        match (self.ty, path.split_at_checked(1)) {
            _ if path.is_empty() => Ok(self),
            (Type::Array { element, length, stride }, Some(("[", rest))) => {
                match rest.split_once(']').and_then(|(index, rest)| Some((index.trim().parse::<u32>().ok()?, rest))) {
                    Some((index, rest)) if length.is_none_or(|length| index < length) => {
                        self.element(element, *stride, index).follow(rest)
                    }
                    Some((index, _)) => fault(format!("index {index} is past the end of {}", self.ty)),
                    None => fault("an index must be a whole number in brackets".into()),
                }
            }
            (Type::Struct { members, .. }, Some((".", rest))) => {
                let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                match members.iter().position(|member| member.name == name) {
                    Some(index) => self.field(members, index).follow(rest),
                    None => Err((
                        format!("{} has no field `{name}`", self.ty),
                        members.iter().map(|member| member.name.clone()).collect(),
                    )),
                }
            }
            _ => fault(format!("`{path}` cannot follow a {}", self.ty)),
        }
    }

    /// The number of components; of a run-time array, those in one element.
    pub(crate) fn components(&self) -> u64 {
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
    pub(crate) fn fields(&self, most: usize) -> Vec<(Scalar, u64)> {
        let mut fields = Vec::new();
        self.collect(most, &mut fields);
        fields
    }

    fn collect(&self, most: usize, fields: &mut Vec<(Scalar, u64)>) {
        match self.ty {
            Type::Numeric(Numeric { scalar, rows, columns }) => {
                let (size, stride) = (u64::from(scalar.size()), self.matrix.map_or(0, |matrix| matrix.stride.into()));
                let row_major = *columns > 1 && self.matrix.is_some_and(|matrix| matrix.row_major);
                let (column_step, row_step) = if row_major { (size, stride) } else { (stride, size) };
                let cells = (0..u64::from(*columns))
                    .flat_map(|column| (0..u64::from(*rows)).map(move |row| column * column_step + row * row_step));
                fields.extend(cells.map(|cell| (*scalar, self.offset.saturating_add(cell))).take(most - fields.len()));
            }
            Type::Array { element, length, stride } => {
                for index in 0..length.unwrap_or(u32::MAX) {
                    let before = fields.len();
                    self.element(element, *stride, index).collect(most, fields);
                    if fields.len() == before {
                        break;
                    }
                }
            }
            Type::Struct { members, .. } => {
                (0..members.len()).for_each(|index| self.field(members, index).collect(most, fields))
            }
        }
    }

    /// Its first `most` scalars, vectors and matrices, in order.
    pub(crate) fn uniforms(&self, most: usize) -> Vec<Self> {
        let parts: Box<dyn Iterator<Item = Self>> = match self.ty {
            Type::Numeric(_) => return vec![self.clone()],
            Type::Array { element, length, stride } => {
                Box::new((0..length.unwrap_or(0)).map(|index| self.element(element, *stride, index)))
            }
            Type::Struct { members, .. } => Box::new((0..members.len()).map(|index| self.field(members, index))),
        };
        parts.take(most).flat_map(|part| part.uniforms(most)).take(most).collect()
    }

    /// Each scalar, vector or matrix in it, with its path after `name`. An array counts once, as `[0]`.
    pub(crate) fn leaves(&self, name: &str) -> Vec<(String, Self)> {
        match self.ty {
            Type::Array { element, stride, .. } if matches!(self.ty.innermost(), Type::Struct { .. }) => {
                self.element(element, *stride, 0).leaves(&format!("{name}[0]"))
            }
            Type::Struct { members, .. } => (members.iter().enumerate())
                .flat_map(|(index, member)| self.field(members, index).leaves(&format!("{name}.{}", member.name)))
                .collect(),
            _ => vec![(name.into(), self.clone())],
        }
    }
}

/// One vector of an attribute or output: an element of an array, a column of a matrix, or all of it.
#[derive(Clone, Debug)]
pub(crate) struct Slot<'a> {
    pub(crate) variable: &'a Variable,
    /// The variable's name, with the element's indices.
    pub(crate) name: String,
    pub(crate) column: u32,
    pub(crate) location: Location,
    pub(crate) ty: Numeric,
}

impl Slot<'_> {
    /// Its name, with the column if it is one of a matrix.
    pub(crate) fn vector_name(&self) -> String {
        match self.variable.ty.innermost() {
            Type::Numeric(ty) if ty.is_matrix() => format!("{}[{}]", self.name, self.column),
            _ => self.name.clone(),
        }
    }
}

/// The vectors of some variables, in declaration order.
pub(crate) fn slots(variables: &[Variable]) -> impl Iterator<Item = Slot<'_>> {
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
