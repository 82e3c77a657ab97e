//! The feature that each kind of atomic operation needs. A table only.

use crate::emitter::reflection::Scalar::{F16, F32, F64, I64, U64};
use crate::emitter::{Atomic, AtomicMemory, AtomicOperation};
use crate::plan::Feature;

/// `None` for what every device has, and for what none has, which the validation layer refuses.
pub(super) fn feature_of(atomic: &Atomic) -> Option<Feature> {
    use AtomicMemory::{Buffer, Image, Shared};
    use AtomicOperation::{Basic, FloatAdd, FloatMinMax};
    Some(match (atomic.memory, atomic.scalar, atomic.operation) {
        (Buffer, I64 | U64, _) => Feature::ShaderBufferInt64Atomics,
        (Buffer, F16, Basic) => Feature::ShaderBufferFloat16Atomics,
        (Buffer, F16, FloatAdd) => Feature::ShaderBufferFloat16AtomicAdd,
        (Buffer, F16, FloatMinMax) => Feature::ShaderBufferFloat16AtomicMinMax,
        (Buffer, F32, Basic) => Feature::ShaderBufferFloat32Atomics,
        (Buffer, F32, FloatAdd) => Feature::ShaderBufferFloat32AtomicAdd,
        (Buffer, F32, FloatMinMax) => Feature::ShaderBufferFloat32AtomicMinMax,
        (Buffer, F64, Basic) => Feature::ShaderBufferFloat64Atomics,
        (Buffer, F64, FloatAdd) => Feature::ShaderBufferFloat64AtomicAdd,
        (Buffer, F64, FloatMinMax) => Feature::ShaderBufferFloat64AtomicMinMax,
        (Shared, I64 | U64, _) => Feature::ShaderSharedInt64Atomics,
        (Shared, F16, Basic) => Feature::ShaderSharedFloat16Atomics,
        (Shared, F16, FloatAdd) => Feature::ShaderSharedFloat16AtomicAdd,
        (Shared, F16, FloatMinMax) => Feature::ShaderSharedFloat16AtomicMinMax,
        (Shared, F32, Basic) => Feature::ShaderSharedFloat32Atomics,
        (Shared, F32, FloatAdd) => Feature::ShaderSharedFloat32AtomicAdd,
        (Shared, F32, FloatMinMax) => Feature::ShaderSharedFloat32AtomicMinMax,
        (Shared, F64, Basic) => Feature::ShaderSharedFloat64Atomics,
        (Shared, F64, FloatAdd) => Feature::ShaderSharedFloat64AtomicAdd,
        (Shared, F64, FloatMinMax) => Feature::ShaderSharedFloat64AtomicMinMax,
        (Image, I64 | U64, _) => Feature::ShaderImageInt64Atomics,
        (Image, F32, Basic) => Feature::ShaderImageFloat32Atomics,
        (Image, F32, FloatAdd) => Feature::ShaderImageFloat32AtomicAdd,
        (Image, F32, FloatMinMax) => Feature::ShaderImageFloat32AtomicMinMax,
        _ => return None,
    })
}
