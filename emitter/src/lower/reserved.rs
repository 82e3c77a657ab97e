//! The words that Vulkan GLSL 4.50 has and an earlier version leaves free.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::syntax::{Ty, Version};

/// Keywords and reserved words other than type names, and the one macro that only Vulkan defines.
const KEYWORDS: &str = "
    active asm atomic_uint attribute buffer case cast centroid class coherent common default demote enum extern
    external filter fixed flat fvec2 fvec3 fvec4 goto half highp hvec2 hvec3 hvec4 inline input interface invariant
    isubpassInput isubpassInputMS layout long lowp mediump namespace noinline noperspective output packed partition
    patch precise precision public readonly resource restrict sample sampler3DRect shared short
    sizeof smooth static subpassInput subpassInputMS subroutine superp switch template terminateInvocation this
    typedef union unsigned using usubpassInput usubpassInputMS varying volatile writeonly VULKAN";

/// Built-in functions, by the first versions of GLSL and of ESSL that have them. 999 is never.
const FUNCTIONS: [(u32, u32, &str); 13] = [
    (110, 300, "dFdx dFdy fwidth"),
    (120, 300, "outerProduct transpose"),
    (
        130,
        300,
        "sinh cosh tanh asinh acosh atanh trunc round roundEven modf isnan isinf texture textureSize textureProj
         textureLod textureOffset texelFetch texelFetchOffset textureProjOffset textureLodOffset textureProjLod
         textureProjLodOffset textureGrad textureGradOffset textureProjGrad textureProjGradOffset",
    ),
    (140, 300, "inverse"),
    (150, 300, "determinant"),
    (150, 320, "EmitVertex EndPrimitive"),
    (330, 300, "floatBitsToInt floatBitsToUint intBitsToFloat uintBitsToFloat"),
    (
        400,
        310,
        "frexp ldexp packUnorm4x8 packSnorm4x8 unpackUnorm4x8 unpackSnorm4x8 uaddCarry usubBorrow umulExtended
         imulExtended bitfieldExtract bitfieldInsert bitfieldReverse bitCount findLSB findMSB textureGather
         textureGatherOffset barrier",
    ),
    (
        400,
        320,
        "fma textureGatherOffsets interpolateAtCentroid interpolateAtSample interpolateAtOffset packDouble2x32
         unpackDouble2x32 textureQueryLod EmitStreamVertex EndStreamPrimitive",
    ),
    (420, 300, "packUnorm2x16 packSnorm2x16 packHalf2x16 unpackUnorm2x16 unpackSnorm2x16 unpackHalf2x16"),
    (
        420,
        310,
        "imageLoad imageStore imageSize memoryBarrier atomicAdd atomicMin atomicMax atomicAnd atomicOr atomicXor
         atomicExchange atomicCompSwap",
    ),
    (450, 999, "dFdxFine dFdyFine fwidthFine dFdxCoarse dFdyCoarse fwidthCoarse textureQueryLevels textureSamples"),
    // glslang declares those of Vulkan's extensions whether a shader asks for them or not.
    (
        999,
        999,
        "min3 max3 mid3 average averageRounded absoluteDifference addSaturate subtractSaturate countLeadingZeros
         countTrailingZeros multiply32x16 pack16 pack32 pack64 unpack8 unpack16 unpack32 packFloat2x16 unpackFloat2x16
         packInt2x16 packInt2x32 packInt4x16 packUint2x16 packUint2x32 packUint4x16 unpackInt2x16 unpackInt2x32
         unpackInt4x16 unpackUint2x16 unpackUint2x32 unpackUint4x16 atomicLoad atomicStore controlBarrier
         halfBitsToInt16 halfBitsToUint16 int16BitsToHalf uint16BitsToHalf",
    ),
];

pub(super) fn is_keyword(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split_whitespace().collect());
    WORDS.contains(word) || Ty::builtin(word).is_some()
}

/// Whether it may stand in a layout that the output has. glslang takes no struct's name there.
pub(super) fn is_layout_word(word: &str) -> bool {
    ["set", "binding", "location", "component", "index", "offset", "std140", "std430", "row_major", "column_major"]
        .contains(&word)
}

/// Whether Vulkan GLSL has a built-in function of this name, and `version` has none.
pub(super) fn is_later_function(name: &str, version: Version) -> bool {
    static FIRST: LazyLock<HashMap<&str, (u32, u32)>> = LazyLock::new(|| {
        FUNCTIONS
            .iter()
            .flat_map(|&(glsl, essl, names)| names.split_whitespace().map(move |name| (name, (glsl, essl))))
            .collect()
    });
    name.starts_with("subgroup") || FIRST.get(name).is_some_and(|&(glsl, essl)| !version.at_least(glsl, essl))
}
