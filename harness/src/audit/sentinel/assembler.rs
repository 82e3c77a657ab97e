//! Writes one stage of a probe in the reflection's types: a SPIR-V 1.0 module with one function and no branches.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, MemoryAccess, Op, StorageClass};

use super::values::{HIGH_WORD_FACTOR, widened};
use crate::emitter::reflection::{Dimension, ImageType, Member, Numeric, Resource, Scalar, Stage, Type};
use crate::emitter::spirv::{Editor, image_format_number};
use crate::texel::Number;

/// A result id.
pub(super) type Id = u32;

/// A global variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub id: Id,
    class: StorageClass,
}

pub(super) struct Assembler {
    pub module: Editor,
}

/// Whether it can be declared, which an empty array or struct cannot.
pub(super) fn has_numbers(ty: &Type) -> bool {
    match ty {
        Type::Numeric(_) => true,
        Type::Array { element, length, .. } => *length != Some(0) && has_numbers(element),
        Type::Struct { members, .. } => members.iter().any(|member| has_numbers(&member.ty)),
    }
}

/// The instruction that changes the width of a scalar.
fn conversion(scalar: Scalar) -> Op {
    if scalar.is_float() {
        Op::FConvert
    } else if scalar.is_signed() {
        Op::SConvert
    } else {
        Op::UConvert
    }
}

impl Assembler {
    pub fn new(stage: Stage) -> Self {
        Self { module: Editor::begin(stage) }
    }

    pub fn stage(&self) -> Stage {
        self.module.stage
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.module.add_decoration(id, None, decoration, operands);
    }

    /// Declares what it takes to keep a scalar in a storage class.
    pub fn allow_storage(&mut self, class: StorageClass, scalar: Scalar) {
        let capability = match (scalar.size(), class) {
            (1, StorageClass::Uniform) => Capability::UniformAndStorageBuffer8BitAccess,
            (1, StorageClass::PushConstant) => Capability::StoragePushConstant8,
            (1, _) => Capability::StorageBuffer8BitAccess,
            (2, StorageClass::Uniform) => Capability::UniformAndStorageBuffer16BitAccess,
            (2, StorageClass::PushConstant) => Capability::StoragePushConstant16,
            (2, StorageClass::Input | StorageClass::Output) => Capability::StorageInputOutput16,
            (2, _) => Capability::StorageBuffer16BitAccess,
            _ => return,
        };
        self.module.require(capability);
        self.module.require_extension(if scalar.size() == 1 {
            "SPV_KHR_8bit_storage"
        } else {
            "SPV_KHR_16bit_storage"
        });
    }

    /// Declares what it takes to compute with a scalar, or to have a constant of it.
    fn allow_arithmetic(&mut self, scalar: Scalar) {
        self.module.require(match scalar {
            Scalar::I8 | Scalar::U8 => Capability::Int8,
            Scalar::I16 | Scalar::U16 => Capability::Int16,
            Scalar::F16 => Capability::Float16,
            Scalar::I64 | Scalar::U64 => Capability::Int64,
            Scalar::F64 => Capability::Float64,
            Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => Capability::Shader,
        });
    }

    /// A bool is a `uint`, as it is in memory.
    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        let bits = scalar.size() * 8;
        if bits == 64 {
            self.allow_arithmetic(scalar);
        }
        match scalar.is_float() {
            true => self.module.intern(Op::TypeFloat, &[bits]),
            false => self.module.intern(Op::TypeInt, &[bits, scalar.is_signed().into()]),
        }
    }

    pub fn vector(&mut self, scalar: Scalar, rows: u32) -> Id {
        let component = self.scalar(scalar);
        if rows == 1 { component } else { self.module.intern(Op::TypeVector, &[component, rows]) }
    }

    /// A new type each time, since an array in a block has a stride that no other may have.
    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.module.declare(Op::TypeArray, &[element, length])
    }

    /// A struct in `class` with the offsets and strides of `members`, and without those that have no numbers.
    pub fn structure(&mut self, class: StorageClass, members: &[Member], read_only: bool) -> Id {
        let members: Vec<_> = members.iter().filter(|member| has_numbers(&member.ty)).collect();
        let types: Vec<_> = members.iter().map(|member| self.laid_out(class, &member.ty)).collect();
        let id = self.module.declare(Op::TypeStruct, &types);
        for (index, member) in (0..).zip(members) {
            let mut decorate = |decoration, operands: &[u32]| {
                self.module.add_decoration(id, Some(index), decoration, operands);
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

    fn laid_out(&mut self, class: StorageClass, ty: &Type) -> Id {
        match ty {
            &Type::Numeric(Numeric { scalar, rows, columns }) => {
                self.allow_storage(class, scalar);
                let column = self.vector(scalar, rows);
                if columns == 1 { column } else { self.module.intern(Op::TypeMatrix, &[column, columns]) }
            }
            Type::Array { element, length, stride } => {
                let element = self.laid_out(class, element);
                let id = match length {
                    Some(length) => self.array(element, *length),
                    None => self.module.declare(Op::TypeRuntimeArray, &[element]),
                };
                self.decorate(id, Decoration::ArrayStride, &[*stride]);
                id
            }
            Type::Struct { members, .. } => self.structure(class, members, false),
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
            Dimension::D2 => (Dim::Dim2D, None),
            Dimension::Subpass => (Dim::DimSubpassData, Some([Cap::InputAttachment; 2])),
        };
        if let Some([sampled, stored]) = capabilities {
            self.module.require(if storage.is_some() { stored } else { sampled });
        }
        if storage.is_some() {
            self.module.require(Cap::StorageImageExtendedFormats);
        }
        if storage.is_some() && image.multisampled {
            self.module.require(Cap::StorageImageMultisample);
            self.module.require(Cap::ImageMSArray);
        }
        let texel = self.scalar(image.sampled);
        let format = storage.and_then(image_format_number).unwrap_or(0);
        let usage = if storage.is_some() || image.dimension == Dimension::Subpass { 2 } else { 1 };
        let operands = [texel, dim as u32, 0, image.arrayed.into(), image.multisampled.into(), usage, format];
        self.module.intern(Op::TypeImage, &operands)
    }

    /// The operands of a constant of this type and value.
    fn literal(&mut self, scalar: Scalar, number: Number) -> Vec<u32> {
        let bits = number.to_bits(scalar);
        let mut operands = vec![self.scalar(scalar), bits as u32];
        if scalar.size() == 8 {
            operands.push((bits >> 32) as u32);
        }
        operands
    }

    /// One of 8 or 16 bits is converted from a wider constant, which needs no capability of its own.
    pub fn constant(&mut self, scalar: Scalar, number: Number) -> Id {
        let operands = self.literal(widened(scalar), number);
        let wide = self.module.intern(Op::Constant, &operands);
        self.narrow(wide, scalar)
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.constant(Scalar::U32, Number::Int(value.into()))
    }

    pub fn float(&mut self, value: f64) -> Id {
        self.constant(Scalar::F32, Number::Float(value))
    }

    /// The value of a specialization constant whose default is 0; for a bool, as a `uint`.
    pub fn specialized(&mut self, scalar: Scalar, constant_id: u32) -> Id {
        if scalar == Scalar::Bool {
            let boolean = self.module.intern(Op::TypeBool, &[]);
            let constant = self.module.declare(Op::SpecConstantFalse, &[boolean]);
            self.decorate(constant, Decoration::SpecId, &[constant_id]);
            let operands = [constant, self.uint(1), self.uint(0)];
            return self.compute(Op::Select, Scalar::U32, &operands);
        }
        self.allow_arithmetic(scalar);
        let operands = self.literal(scalar, Number::Int(0));
        let constant = self.module.declare(Op::SpecConstant, &operands);
        self.decorate(constant, Decoration::SpecId, &[constant_id]);
        constant
    }

    /// A value of the [`widened`] type as a `scalar`.
    pub fn narrow(&mut self, wide: Id, scalar: Scalar) -> Id {
        if widened(scalar) == scalar { wide } else { self.compute(conversion(scalar), scalar, &[wide]) }
    }

    /// The 32 bits by which the probe reports a value; see [`Sent::word`](super::values::Sent::word).
    pub fn word(&mut self, value: Id, scalar: Scalar) -> Id {
        match scalar {
            Scalar::U32 | Scalar::Bool => value,
            Scalar::I32 | Scalar::F32 => self.compute(Op::Bitcast, Scalar::U32, &[value]),
            Scalar::I8 | Scalar::U8 | Scalar::I16 | Scalar::U16 | Scalar::F16 => {
                let wide = self.compute(conversion(scalar), widened(scalar), &[value]);
                self.word(wide, widened(scalar))
            }
            Scalar::I64 | Scalar::U64 | Scalar::F64 => {
                let pair_type = self.vector(Scalar::U32, 2);
                let pair = self.module.emit(Op::Bitcast, pair_type, &[value]);
                let [low, high] = [0, 1].map(|half| self.compute(Op::CompositeExtract, Scalar::U32, &[pair, half]));
                let factor = self.uint(HIGH_WORD_FACTOR);
                let high = self.compute(Op::IMul, Scalar::U32, &[high, factor]);
                self.compute(Op::IAdd, Scalar::U32, &[low, high])
            }
        }
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Variable {
        Variable { id: self.module.add_variable(class, ty, ""), class }
    }

    /// Declares a resource, or an array of `count` of them, at its set and binding.
    pub fn resource(&mut self, class: StorageClass, ty: Id, resource: &Resource, count: u32) -> Variable {
        let ty = if resource.array.is_empty() { ty } else { self.array(ty, count) };
        let variable = self.variable(class, ty);
        if class != StorageClass::PushConstant {
            self.decorate(variable.id, Decoration::DescriptorSet, &[resource.set.0]);
            self.decorate(variable.id, Decoration::Binding, &[resource.binding.0]);
        }
        if let Some(index) = resource.input_attachment_index {
            self.decorate(variable.id, Decoration::InputAttachmentIndex, &[index]);
        }
        variable
    }

    pub fn built_in(&mut self, class: StorageClass, ty: Id, built_in: BuiltIn) -> Variable {
        let variable = self.variable(class, ty);
        self.decorate(variable.id, Decoration::BuiltIn, &[built_in as u32]);
        variable
    }

    /// An operation whose result is one scalar.
    pub fn compute(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let ty = self.scalar(scalar);
        self.module.emit(op, ty, operands)
    }

    /// A vector of these components, or the only one.
    pub fn gather(&mut self, scalar: Scalar, components: &[Id]) -> Id {
        let ty = self.vector(scalar, components.len() as u32);
        if let [only] = components { *only } else { self.module.emit(Op::CompositeConstruct, ty, components) }
    }

    /// `then` if `value` is `wanted`, and `otherwise` if not; all are `uint`s.
    pub fn select(&mut self, value: Id, wanted: u32, then: Id, otherwise: Id) -> Id {
        let boolean = self.module.intern(Op::TypeBool, &[]);
        let wanted = self.uint(wanted);
        let is_wanted = self.module.emit(Op::IEqual, boolean, &[value, wanted]);
        self.compute(Op::Select, Scalar::U32, &[is_wanted, then, otherwise])
    }

    fn pointer(&mut self, variable: Variable, indices: &[Id], ty: Id) -> Id {
        if indices.is_empty() {
            return variable.id;
        }
        let pointer = self.module.pointer_type(variable.class, ty);
        self.module.emit(Op::AccessChain, pointer, &[&[variable.id], indices].concat())
    }

    pub fn load(&mut self, variable: Variable, indices: &[u32], ty: Id) -> Id {
        let indices: Vec<_> = indices.iter().map(|&index| self.uint(index)).collect();
        let pointer = self.pointer(variable, &indices, ty);
        self.module.emit(Op::Load, ty, &[pointer])
    }

    /// The scalar that lies `offset` bytes after a device address.
    pub fn load_at(&mut self, address: Id, offset: u64, scalar: Scalar) -> Id {
        self.module.allow_addresses();
        self.allow_storage(StorageClass::PhysicalStorageBuffer, scalar);
        let offset = self.constant(Scalar::U64, Number::Int(offset.into()));
        let address = self.compute(Op::IAdd, Scalar::U64, &[address, offset]);
        let ty = self.scalar(scalar);
        let pointer_type = self.module.pointer_type(StorageClass::PhysicalStorageBuffer, ty);
        let pointer = self.module.emit(Op::ConvertUToPtr, pointer_type, &[address]);
        self.module.emit(Op::Load, ty, &[pointer, MemoryAccess::ALIGNED.bits(), scalar.size()])
    }

    /// Unlike those of [`Self::load`], its indices are ids.
    pub fn store(&mut self, variable: Variable, indices: &[Id], ty: Id, value: Id) {
        let pointer = self.pointer(variable, indices, ty);
        self.module.append(Op::Store, &[pointer, value]);
    }

    pub fn finish(mut self) -> Vec<u32> {
        self.module.append(Op::Return, &[]);
        self.module.append(Op::FunctionEnd, &[]);
        self.module.finish()
    }
}
