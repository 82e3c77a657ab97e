//! What a module needs of a device, as plain data.

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode};
use serde::{Deserialize, Serialize};

use super::SpirvVersion;
use crate::reflection::{Binding, Scalar, Set};

/// What a SPIR-V module needs of a device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleNeeds {
    /// Its SPIR-V version.
    pub version: SpirvVersion,
    /// Its capabilities.
    #[serde(with = "words")]
    pub capabilities: Vec<Capability>,
    /// Its SPIR-V extensions: `SPV_KHR_variable_pointers`.
    pub extensions: Vec<String>,
    /// The execution modes of its entry point.
    #[serde(with = "words")]
    pub modes: Vec<Mode>,
    /// The built-ins that its entry point refers to.
    #[serde(with = "words")]
    pub built_ins: Vec<BuiltIn>,
    /// The size of a workgroup, with specialization constants at their defaults. Empty in a stage that has none.
    pub workgroup_size: Vec<u32>,
    /// The least shared memory that its entry point uses, likewise.
    pub shared_bytes: u64,
    /// Whether a shared variable has an initializer.
    pub initializes_shared_memory: bool,
    /// The strictest rules that the offsets and strides of all its blocks follow.
    pub block_rules: BlockRules,
    /// Its kinds of atomic operation, each once.
    pub atomics: Vec<Atomic>,
    /// The least and greatest constant texel offset of its samples and fetches.
    pub texel_offsets: [i32; 2],
    /// The same of its gathers.
    pub gather_offsets: [i32; 2],
    /// Each separate texture that it is seen to sample, with the sampler. A function's parameters are not followed.
    pub sampled_pairs: Vec<[(Set, Binding); 2]>,
}

impl ModuleNeeds {
    /// Whether its entry point has an execution mode.
    pub fn has_mode(&self, kind: ExecutionMode) -> bool {
        self.modes.iter().any(|mode| mode.kind == kind)
    }

    /// The first operand of an execution mode, if its entry point has that.
    pub fn mode_operand(&self, kind: ExecutionMode) -> Option<u32> {
        self.modes.iter().find(|mode| mode.kind == kind).map(|mode| mode.operand)
    }
}

/// An execution mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// Which one it is.
    pub kind: ExecutionMode,
    /// Its first operand, or 0.
    pub operand: u32,
}

/// Vulkan's rules for offsets and strides in blocks, from the strictest to the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BlockRules {
    /// Those of Vulkan 1.1: std140 in uniform blocks and std430 elsewhere, with vectors packed more tightly.
    Standard,
    /// Uniform blocks may be laid out as storage blocks are.
    Std430Uniforms,
    /// Everything is aligned only to its scalars.
    Scalar,
}

/// A kind of atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Atomic {
    /// The type that it works on.
    pub scalar: Scalar,
    /// Where that is.
    pub memory: AtomicMemory,
    /// What it does.
    pub operation: AtomicOperation,
}

/// The kinds of memory for which a device has atomic operations apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum AtomicMemory {
    Buffer,
    Shared,
    Image,
}

/// The operations that a device has apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AtomicOperation {
    /// A load, store or exchange, or anything on integers.
    Basic,
    /// An addition of floats.
    FloatAdd,
    /// The least or greatest of floats.
    FloatMinMax,
}

/// Stores lists of SPIR-V's enumerants as the words that stand for them.
mod words {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{BuiltIn, Capability, ExecutionMode, Mode};

    pub(super) trait Encoded: Copy {
        type Words: Serialize + for<'de> Deserialize<'de>;

        fn encode(self) -> Self::Words;
        fn decode(words: Self::Words) -> Option<Self>;
    }

    macro_rules! as_one_word {
        ($($enumerant:ty),*) => {$(
            impl Encoded for $enumerant {
                type Words = u32;

                fn encode(self) -> u32 {
                    self as u32
                }

                fn decode(word: u32) -> Option<Self> {
                    Self::from_u32(word)
                }
            }
        )*};
    }

    as_one_word!(BuiltIn, Capability);

    impl Encoded for Mode {
        type Words = [u32; 2];

        fn encode(self) -> [u32; 2] {
            [self.kind as u32, self.operand]
        }

        fn decode([kind, operand]: [u32; 2]) -> Option<Self> {
            Some(Self { kind: ExecutionMode::from_u32(kind)?, operand })
        }
    }

    pub(super) fn serialize<T: Encoded, S: Serializer>(list: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(list.iter().map(|item| item.encode()))
    }

    pub(super) fn deserialize<'de, T: Encoded, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        let decode = |words| T::decode(words).ok_or_else(|| D::Error::custom("an unknown SPIR-V enumerant"));
        Vec::deserialize(deserializer)?.into_iter().map(decode).collect()
    }
}
