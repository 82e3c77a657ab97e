//! Writes a SPIR-V 1.0 module with one function and no branches.

use std::collections::{BTreeSet, HashMap};

use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, MAGIC_NUMBER, MemoryModel, Op, StorageClass,
};

use crate::emitter::reflection::{Dimension, ImageType, Member, Numeric, Scalar, Stage, Type};
use crate::emitter::spirv::image_format_number;
use crate::texel::Number;

/// A result id.
pub(super) type Id = u32;

const MAIN: Id = 1;

pub(super) struct Assembler {
    pub stage: Stage,
    bound: Id,
    capabilities: BTreeSet<u32>,
    modes: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    code: Vec<u32>,
    interface: Vec<Id>,
    /// Types and constants that may be declared only once.
    known: HashMap<(Op, Vec<u32>), Id>,
}

fn push(section: &mut Vec<u32>, op: Op, operands: &[u32]) {
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend(operands);
}

/// Whether the probe can declare it. 8 and 16 bits take features of their own for each use.
pub(super) fn is_carried(scalar: Scalar) -> bool {
    scalar.size() >= 4
}

/// Whether any part of it can be declared.
pub(super) fn has_carried(ty: &Type) -> bool {
    match ty {
        Type::Numeric(numeric) => is_carried(numeric.scalar),
        Type::Array { element, length, .. } => *length != Some(0) && has_carried(element),
        Type::Struct { members, .. } => members.iter().any(|member| has_carried(&member.ty)),
    }
}

impl Assembler {
    pub fn new(stage: Stage) -> Self {
        let (modes, decorations, globals, code, interface, known) = Default::default();
        let capabilities = BTreeSet::from([Capability::Shader as u32]);
        Self { stage, bound: MAIN + 1, capabilities, modes, decorations, globals, code, interface, known }
    }

    fn id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as u32);
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        push(&mut self.modes, Op::ExecutionMode, &[&[MAIN, mode as u32], operands].concat());
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        push(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        push(&mut self.globals, op, &[&[id], operands].concat());
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        let id = self.known.get(&key).copied().unwrap_or_else(|| self.new_type(op, operands));
        *self.known.entry(key).or_insert(id)
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        let bits = scalar.size() * 8;
        if bits == 64 {
            self.require(if scalar.is_float() { Capability::Float64 } else { Capability::Int64 });
        }
        match scalar.is_float() {
            true => self.ty(Op::TypeFloat, &[bits]),
            false => self.ty(Op::TypeInt, &[bits, scalar.is_signed().into()]),
        }
    }

    pub fn vector(&mut self, scalar: Scalar, rows: u32) -> Id {
        let component = self.scalar(scalar);
        if rows == 1 { component } else { self.ty(Op::TypeVector, &[component, rows]) }
    }

    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.ty(Op::TypeArray, &[element, length])
    }

    /// A struct with the offsets and strides of `members`, and without those that cannot be declared.
    pub fn structure(&mut self, members: &[Member], read_only: bool) -> Id {
        let members: Vec<_> = members.iter().filter(|member| has_carried(&member.ty)).collect();
        let types: Vec<_> = members.iter().map(|member| self.laid_out(&member.ty)).collect();
        let id = self.new_type(Op::TypeStruct, &types);
        for (index, member) in (0..).zip(members) {
            let mut decorate = |decoration: Decoration, operands: &[u32]| {
                push(&mut self.decorations, Op::MemberDecorate, &[&[id, index, decoration as u32], operands].concat())
            };
            decorate(Decoration::Offset, &[member.offset]);
            if let Some(matrix) = member.matrix {
                decorate(if matrix.row_major { Decoration::RowMajor } else { Decoration::ColMajor }, &[]);
                decorate(Decoration::MatrixStride, &[matrix.stride]);
            }
            if read_only {
                decorate(Decoration::NonWritable, &[]);
            }
        }
        id
    }

    fn laid_out(&mut self, ty: &Type) -> Id {
        match ty {
            &Type::Numeric(Numeric { scalar, rows, columns }) => {
                let column = self.vector(scalar, rows);
                if columns == 1 { column } else { self.ty(Op::TypeMatrix, &[column, columns]) }
            }
            Type::Array { element, length, stride } => {
                let element = self.laid_out(element);
                let id = match length.map(|length| self.uint(length)) {
                    Some(length) => self.new_type(Op::TypeArray, &[element, length]),
                    None => self.new_type(Op::TypeRuntimeArray, &[element]),
                };
                self.decorate(id, Decoration::ArrayStride, &[*stride]);
                id
            }
            Type::Struct { members, .. } => self.structure(members, false),
        }
    }

    /// `storage` is the format of a storage image, and `None` for one that is sampled.
    pub fn image(&mut self, image: &ImageType, storage: Option<&str>) -> Id {
        use Capability as Cap;
        let (dim, capabilities) = match image.dimension {
            Dimension::D1 => (Dim::Dim1D, Some([Cap::Sampled1D, Cap::Image1D])),
            Dimension::D3 => (Dim::Dim3D, None),
            Dimension::Cube => (Dim::DimCube, image.arrayed.then_some([Cap::SampledCubeArray, Cap::ImageCubeArray])),
            Dimension::Buffer => (Dim::DimBuffer, Some([Cap::SampledBuffer, Cap::ImageBuffer])),
            Dimension::D2 | Dimension::Subpass => (Dim::Dim2D, None),
        };
        self.capabilities.extend(capabilities.map(|both| both[usize::from(storage.is_some())] as u32));
        if storage.is_some() {
            self.require(Cap::StorageImageExtendedFormats);
            let multisampled = [Cap::StorageImageMultisample, Cap::ImageMSArray].map(|capability| capability as u32);
            self.capabilities.extend(multisampled.into_iter().filter(|_| image.multisampled));
        }
        let (texel, format) = (self.scalar(image.sampled), storage.and_then(image_format_number).unwrap_or(0));
        let usage = if storage.is_some() { 2 } else { 1 };
        self.ty(Op::TypeImage, &[texel, dim as u32, 0, image.arrayed.into(), image.multisampled.into(), usage, format])
    }

    fn global_value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let key = (op, [&[ty], operands].concat());
        let id = self.known.get(&key).copied().unwrap_or_else(|| {
            let id = self.id();
            push(&mut self.globals, op, &[&[ty, id], operands].concat());
            id
        });
        *self.known.entry(key).or_insert(id)
    }

    pub fn constant(&mut self, scalar: Scalar, number: Number) -> Id {
        let (ty, bits) = (self.scalar(scalar), number.to_bits(scalar));
        self.global_value(Op::Constant, ty, &[bits as u32, (bits >> 32) as u32][..scalar.size() as usize / 4])
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.constant(Scalar::U32, Number::Int(value.into()))
    }

    pub fn float(&mut self, value: f64) -> Id {
        self.constant(Scalar::F32, Number::Float(value))
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Variable {
        let (pointer, id) = (self.ty(Op::TypePointer, &[class as u32, ty]), self.id());
        push(&mut self.globals, Op::Variable, &[pointer, id, class as u32]);
        self.interface.extend(matches!(class, StorageClass::Input | StorageClass::Output).then_some(id));
        Variable { id, class }
    }

    pub fn built_in(&mut self, class: StorageClass, ty: Id, built_in: BuiltIn) -> Variable {
        let variable = self.variable(class, ty);
        self.decorate(variable.id, Decoration::BuiltIn, &[built_in as u32]);
        variable
    }

    pub fn op(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        push(&mut self.code, op, &[&[ty, id], operands].concat());
        id
    }

    /// An operation whose result is one scalar.
    pub fn compute(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let ty = self.scalar(scalar);
        self.op(op, ty, operands)
    }

    /// A vector of these components, or the only one.
    pub fn gather(&mut self, scalar: Scalar, components: &[Id]) -> Id {
        let ty = self.vector(scalar, components.len() as u32);
        if let [only] = components { *only } else { self.op(Op::CompositeConstruct, ty, components) }
    }

    /// `then` if `value` is `wanted`, and `otherwise` if not; all are `uint`s.
    pub fn select(&mut self, value: Id, wanted: u32, then: Id, otherwise: Id) -> Id {
        let (boolean, wanted) = (self.ty(Op::TypeBool, &[]), self.uint(wanted));
        let is_wanted = self.op(Op::IEqual, boolean, &[value, wanted]);
        self.compute(Op::Select, Scalar::U32, &[is_wanted, then, otherwise])
    }

    fn pointer(&mut self, variable: Variable, indices: &[Id], ty: Id) -> Id {
        let pointer = self.ty(Op::TypePointer, &[variable.class as u32, ty]);
        if indices.is_empty() {
            variable.id
        } else {
            self.op(Op::AccessChain, pointer, &[&[variable.id], indices].concat())
        }
    }

    pub fn load(&mut self, variable: Variable, indices: &[u32], ty: Id) -> Id {
        let indices: Vec<_> = indices.iter().map(|&index| self.uint(index)).collect();
        let pointer = self.pointer(variable, &indices, ty);
        self.op(Op::Load, ty, &[pointer])
    }

    /// Unlike those of [`Self::load`], its indices are ids.
    pub fn store(&mut self, variable: Variable, indices: &[Id], ty: Id, value: Id) {
        let pointer = self.pointer(variable, indices, ty);
        push(&mut self.code, Op::Store, &[pointer, value]);
    }

    pub fn emit_vertex(&mut self) {
        push(&mut self.code, Op::EmitVertex, &[]);
    }

    pub fn finish(mut self) -> Vec<u32> {
        let void = self.ty(Op::TypeVoid, &[]);
        let (signature, label) = (self.ty(Op::TypeFunction, &[void]), self.id());
        let model = crate::emitter::spirv::execution_model(self.stage);
        let mut words = vec![MAGIC_NUMBER, 1 << 16, 0, self.bound, 0];
        self.capabilities.iter().for_each(|capability| push(&mut words, Op::Capability, &[*capability]));
        push(&mut words, Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]);
        let entry = [model as u32, MAIN, u32::from_le_bytes(*b"main"), 0];
        push(&mut words, Op::EntryPoint, &[&entry, &self.interface[..]].concat());
        words.extend([self.modes, self.decorations, self.globals].concat());
        push(&mut words, Op::Function, &[void, MAIN, 0, signature]);
        push(&mut words, Op::Label, &[label]);
        words.extend(self.code);
        push(&mut words, Op::Return, &[]);
        push(&mut words, Op::FunctionEnd, &[]);
        words
    }
}

/// A global variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: Id,
    class: StorageClass,
}
