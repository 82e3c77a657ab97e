//! Expands SPIR-V types into reflection types, taking every offset and stride from decorations.

use rspirv::spirv::{Decoration, Op};

use super::index::Index;
use super::lengths::specialized_lengths;
use super::malformed;
use crate::reflection::{Access, Block, MatrixLayout, Member, Numeric, Pointee, Scalar, Type};
use crate::{Diagnostic, ErrorKind};

/// The deepest nesting of arrays and structs in a SPIR-V type.
pub const MAX_TYPE_DEPTH: usize = 64;

/// The most members, counted through nested structs, in all the blocks and interfaces of a stage.
pub const MAX_TYPE_PARTS: usize = 250_000;

/// A long name counts as one further part for this many bytes, since each use of a struct copies it.
const NAME_BYTES_PER_PART: usize = 64;

pub(super) struct Types<'a> {
    index: &'a Index<'a>,
    parts: usize,
    /// The types behind the pointers that are being followed.
    pointees: Vec<u32>,
}

impl<'a> Types<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        Self { index, parts: 0, pointees: Vec::new() }
    }

    pub fn scalar(&self, id: u32) -> Result<Scalar, Diagnostic> {
        let ty = self.index.definition(id)?;
        Ok(match (ty.op(), ty.rest(1)) {
            (Op::TypeBool, _) => Scalar::Bool,
            (Op::TypeInt, [8, 0]) => Scalar::U8,
            (Op::TypeInt, [8, _]) => Scalar::I8,
            (Op::TypeInt, [16, 0]) => Scalar::U16,
            (Op::TypeInt, [16, _]) => Scalar::I16,
            (Op::TypeInt, [32, 0]) => Scalar::U32,
            (Op::TypeInt, [32, _]) => Scalar::I32,
            // A pointer in a block is a device address.
            (Op::TypeInt, [64, 0]) | (Op::TypePointer, _) => Scalar::U64,
            (Op::TypeInt, [64, _]) => Scalar::I64,
            (Op::TypeFloat, [16]) => Scalar::F16,
            (Op::TypeFloat, [32]) => Scalar::F32,
            (Op::TypeFloat, [64]) => Scalar::F64,
            // Other encodings of floats are carried as their bits.
            (Op::TypeFloat, [8, _]) => Scalar::U8,
            (Op::TypeFloat, [16, _]) => Scalar::U16,
            _ => return Err(malformed(format_args!("id {id} is not a type that a block or interface can hold"))),
        })
    }

    fn numeric(&self, id: u32) -> Result<Numeric, Diagnostic> {
        let part_of = |id: u32, op: Op| {
            let ty = self.index.definition(id)?;
            match (ty.op() == op, ty.rest(1)) {
                (false, _) => Ok((id, 1)),
                (true, &[part, count @ 2..=4]) => Ok((part, count)),
                (true, _) => Err(malformed("a vector or matrix has a size other than 2, 3 or 4")),
            }
        };
        let (column, columns) = part_of(id, Op::TypeMatrix)?;
        let (component, rows) = part_of(column, Op::TypeVector)?;
        let scalar = self.scalar(component)?;
        if columns > 1 && (rows == 1 || !scalar.is_float()) {
            return Err(malformed("the columns of a matrix are not vectors of floats"));
        }
        Ok(Numeric { scalar, rows, columns })
    }

    /// The element type and length of an array type; `None` for any other type.
    pub fn array(&self, id: u32) -> Result<Option<(u32, Option<u32>)>, Diagnostic> {
        let ty = self.index.definition(id)?;
        Ok(match ty.op() {
            Op::TypeRuntimeArray => Some((ty.word(1)?, None)),
            Op::TypeArray => {
                let length = self.index.integer(ty.word(2)?).and_then(|length| u32::try_from(length).ok());
                let length = length.ok_or_else(|| malformed("an array's length is not a 32-bit constant"))?;
                Some((ty.word(1)?, Some(length)))
            }
            _ => None,
        })
    }

    /// The type inside all arrays, and their sizes; 0 is a size left to run time.
    pub fn without_arrays(&self, mut id: u32) -> Result<(u32, Vec<u32>), Diagnostic> {
        let mut sizes = Vec::new();
        while let Some((element, length)) = self.array(id)? {
            check_depth(sizes.len())?;
            sizes.push(length.unwrap_or(0));
            id = element;
        }
        Ok((id, sizes))
    }

    pub fn expand(&mut self, id: u32, depth: usize) -> Result<Type, Diagnostic> {
        check_depth(depth)?;
        if let Some((element, length)) = self.array(id)? {
            self.count_part("")?;
            let stride = self.index.decoration(id, None, Decoration::ArrayStride).unwrap_or(0);
            return Ok(Type::Array { element: Box::new(self.expand(element, depth + 1)?), length, stride });
        }
        if self.index.definition(id)?.op() == Op::TypeStruct {
            let name = self.index.name(id, None);
            self.count_part(&name)?;
            return Ok(Type::Struct { name, members: self.members(id, depth)? });
        }
        self.numeric(id).map(Type::Numeric)
    }

    fn members(&mut self, id: u32, depth: usize) -> Result<Vec<Member>, Diagnostic> {
        let index = self.index;
        let mut members = Vec::new();
        for (at, &ty) in (0..).zip(index.definition(id)?.rest(1)) {
            let mut member = self.member(index.name(id, Some(at)), ty, depth)?;
            member.offset = index.decoration(id, Some(at), Decoration::Offset).unwrap_or(0);
            if matches!(member.ty.innermost(), Type::Numeric(numeric) if numeric.is_matrix()) {
                let row_major = index.has(id, Some(at), Decoration::RowMajor);
                let stride = index.decoration(id, Some(at), Decoration::MatrixStride);
                member.matrix = stride.map(|stride| MatrixLayout { stride, row_major });
            }
            members.push(member);
        }
        Ok(members)
    }

    /// A member at offset 0.
    fn member(&mut self, name: String, ty: u32, depth: usize) -> Result<Member, Diagnostic> {
        self.count_part(&name)?;
        let mut member = Member::new(name, self.expand(ty, depth + 1)?);
        member.pointee = self.pointee(self.without_arrays(ty)?.0, depth)?.map(Box::new);
        member.specialized_lengths = specialized_lengths(self.index, ty);
        for length in &member.specialized_lengths {
            self.count_part(&length.expression)?;
        }
        Ok(member)
    }

    /// What the type with this id points to, if it is a pointer.
    fn pointee(&mut self, pointer: u32, depth: usize) -> Result<Option<Pointee>, Diagnostic> {
        let index = self.index;
        let definition = index.definition(pointer)?;
        if definition.op() != Op::TypePointer {
            return Ok(None);
        }
        let target = index.definition(definition.word(2)?)?;
        let id = target.word(0)?;
        let is_struct = target.op() == Op::TypeStruct;
        let all_members_have =
            |decoration| is_struct && (0..target.rest(1).len() as u32).all(|at| index.has(id, Some(at), decoration));
        let access = if all_members_have(Decoration::NonWritable) {
            Access::Read
        } else if all_members_have(Decoration::NonReadable) {
            Access::Write
        } else {
            Access::ReadWrite
        };
        let mut block = None;
        if self.pointees.len() < Pointee::MAX_DEPTH && !self.pointees.contains(&id) {
            self.pointees.push(id);
            let members = if is_struct {
                self.members(id, depth + 1)?
            } else {
                vec![self.member(String::new(), id, depth + 1)?]
            };
            self.pointees.pop();
            block = Some(Block { size: extent(&members), members });
        }
        let name = index.name(id, None);
        self.count_part(&name)?;
        Ok(Some(Pointee { name, access, stride: index.decoration(pointer, None, Decoration::ArrayStride), block }))
    }

    pub fn block(&mut self, id: u32) -> Result<Block, Diagnostic> {
        if self.index.definition(id)?.op() != Op::TypeStruct {
            return Err(malformed("a buffer or push-constant variable is not a struct"));
        }
        let members = self.members(id, 0)?;
        Ok(Block { size: extent(&members), members })
    }

    /// Counts one more part against [`MAX_TYPE_PARTS`].
    pub fn count_part(&mut self, name: &str) -> Result<(), Diagnostic> {
        self.parts += 1 + name.len() / NAME_BYTES_PER_PART;
        if self.parts > MAX_TYPE_PARTS {
            return Err(Diagnostic::new(format!("its types have more than the limit of {MAX_TYPE_PARTS} members"))
                .of_kind(ErrorKind::Limit));
        }
        Ok(())
    }
}

fn check_depth(depth: usize) -> Result<(), Diagnostic> {
    if depth > MAX_TYPE_DEPTH {
        return Err(Diagnostic::new(format!("a type nests deeper than the limit of {MAX_TYPE_DEPTH}"))
            .of_kind(ErrorKind::Limit));
    }
    Ok(())
}

/// Where the last of these members ends.
fn extent(members: &[Member]) -> u32 {
    let size = |member: &Member| match (&member.ty, member.matrix) {
        (Type::Numeric(ty), Some(MatrixLayout { stride, row_major })) => {
            stride.saturating_mul(if row_major { ty.rows } else { ty.columns })
        }
        (Type::Numeric(ty), None) => ty.components() * ty.scalar.size(),
        (Type::Array { length, stride, .. }, _) => stride.saturating_mul(length.unwrap_or(0)),
        (Type::Struct { members, .. }, _) => extent(members),
    };
    members.iter().map(|member| member.offset.saturating_add(size(member))).max().unwrap_or(0)
}
