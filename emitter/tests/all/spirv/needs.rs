//! What a module needs that no capability gives away.

use shaderproof_emitter::reflection::{Binding, Scalar, Set, Stage};
use shaderproof_emitter::{Atomic, AtomicMemory, AtomicOperation, BlockRules, ModuleNeeds};

use super::vulkan;
use crate::support::compile_with;

fn needs(code: &str) -> ModuleNeeds {
    let extensions = ["scalar_block_layout", "buffer_reference", "shader_atomic_float"];
    let extensions = extensions.map(|name| format!("#extension GL_EXT_{name} : enable\n")).concat();
    let text = format!("#version 460\n{extensions}{code}");
    compile_with(&[(Stage::Compute, &text)], &vulkan()).modules.remove(0).needs
}

#[test]
fn blocks_follow_the_strictest_rules_that_their_offsets_allow() {
    let cases = [
        ("std140) uniform", "vec3 a; float b[2]; mat2 c; Pair d; float e;", BlockRules::Standard),
        ("std430) buffer", "float a; dvec3 b; mat3 c; Pair d[2]; vec3 e[];", BlockRules::Standard),
        ("scalar) buffer", "float a; vec3 b; vec4 c;", BlockRules::Standard),
        ("std430) uniform", "float a[2];", BlockRules::Std430Uniforms),
        ("std430) uniform", "mat2 a;", BlockRules::Std430Uniforms),
        ("scalar) buffer", "vec3 a[2];", BlockRules::Scalar),
        ("scalar) buffer", "vec2 a; vec3 b;", BlockRules::Scalar),
        ("scalar) buffer", "mat3 a;", BlockRules::Scalar),
        // The vector is within a row of the struct, and crosses one of the block.
        ("scalar) buffer", "vec2 a; Pair b;", BlockRules::Scalar),
    ];
    for (layout, members, rules) in cases {
        let block = format!("layout(binding = 0, {layout} B {{ {members} }};");
        let code = format!("struct Pair {{ float x; vec2 y; float z; }}; {block} void main() {{}}");
        assert_eq!(needs(&code).block_rules, rules, "{block}");
    }
    let pointer = "layout(buffer_reference, scalar) buffer P { vec3 v[]; };
        layout(push_constant) uniform C { P p; }; void main() { p.v[1].x = 1.0; }";
    assert_eq!(needs(pointer).block_rules, BlockRules::Scalar);
}

#[test]
fn atomics_are_told_apart_by_type_memory_and_operation() {
    let code = "layout(binding = 0, r32f) uniform image2D picture; layout(binding = 1) buffer B { uint count; };
        shared float sum;
        void main() {
            atomicAdd(sum, 1.0); atomicAdd(sum, 2.0); atomicMax(count, 1u); imageAtomicExchange(picture, ivec2(0), 1.0);
        }";
    let expected = [
        Atomic { scalar: Scalar::F32, memory: AtomicMemory::Shared, operation: AtomicOperation::FloatAdd },
        Atomic { scalar: Scalar::U32, memory: AtomicMemory::Buffer, operation: AtomicOperation::Basic },
        Atomic { scalar: Scalar::F32, memory: AtomicMemory::Image, operation: AtomicOperation::Basic },
    ];
    assert_eq!(needs(code).atomics, expected);
}

#[test]
fn offsets_and_separate_samplers_are_read_from_the_code() {
    let found = needs(
        "layout(binding = 0) uniform texture2D a; layout(binding = 1) uniform texture2D b;
        layout(binding = 2) uniform sampler s; layout(binding = 3) buffer B { vec4 color; };
        void main() {
            color = textureGradOffset(sampler2D(a, s), vec2(0), vec2(0), vec2(0), ivec2(-3, 1));
            color += texelFetchOffset(sampler2D(b, s), ivec2(0), 0, ivec2(0, 5));
            const ivec2 offsets[4] = { ivec2(0), ivec2(-20, 0), ivec2(0), ivec2(0, 30) };
            color += textureGatherOffsets(sampler2D(b, s), vec2(0), offsets);
        }",
    );
    assert_eq!([found.texel_offsets, found.gather_offsets], [[-3, 5], [-20, 30]]);
    assert_eq!(found.sampled_pairs, [[(Set(0), Binding(0)), (Set(0), Binding(2))]]);
}
