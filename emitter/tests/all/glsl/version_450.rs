//! What GLSL 4.50 added for SPIR-V, checked on the SPIR-V.

use rspirv::binary::Disassemble;
use shaderproof_emitter::Program;
use shaderproof_emitter::reflection::Stage::{Compute, Fragment, Vertex};
use shaderproof_emitter::reflection::{Access, Dialect};

use super::{members, offsets};
use crate::support::{assert_contains, compile, resource};

/// The assembly of the first stage.
fn assembly(program: &Program) -> String {
    assert_eq!(program.reflection.dialect, Dialect::Gl);
    rspirv::dr::load_words(&program.modules[0].spirv).unwrap().disassemble()
}

#[test]
fn helper_invocation_is_the_built_in() {
    let program = compile(&[(Fragment, "#version 450\nout vec4 c; void main() { c = vec4(gl_HelperInvocation); }")]);
    assert_contains(&assembly(&program), "BuiltIn HelperInvocation");
}

#[test]
fn precise_forbids_contraction() {
    let count = |declarations: &str| {
        let text =
            format!("#version 450\nin vec4 a; {declarations} void main() {{ v = a * a + a; gl_Position = a - a; }}");
        assembly(&compile(&[(Vertex, &text)])).matches("NoContraction").count()
    };
    assert_eq!(count("out vec4 v;"), 0);
    assert_eq!(count("vec4 v; precise v;"), 2);
    assert_eq!(count("precise out vec4 v;"), 2);
    assert_eq!(count("out vec4 v; precise v, gl_Position;"), 3);
}

#[test]
fn memory_qualifiers_and_atomics_survive() {
    let program = compile(&[(
        Compute,
        "#version 450
        layout(local_size_x = 4) in;
        layout(std430) readonly restrict buffer In { uint x; };
        layout(std430) coherent buffer Sum { volatile uint total; };
        layout(r32ui) writeonly uniform uimage2D marks;
        layout(r32ui) uniform uimage2D peaks;
        void main() {
            imageStore(marks, ivec2(0), uvec4(atomicAdd(total, x)));
            memoryBarrierImage();
            imageAtomicMax(peaks, ivec2(0), x);
        }",
    )]);
    let assembly = assembly(&program);
    for part in [
        "NonWritable",
        "Restrict",
        "Coherent",
        "Volatile",
        "NonReadable",
        "OpAtomicIAdd",
        "OpAtomicUMax",
        "OpMemoryBarrier",
    ] {
        assert_contains(&assembly, part);
    }
    let accesses = ["In", "Sum", "marks"].map(|name| resource(&program, name).kind.access());
    assert_eq!(accesses, [Access::Read, Access::ReadWrite, Access::Write]);
}

#[test]
fn offset_and_align_move_members() {
    let program = compile(&[(
        Fragment,
        "#version 450\nconst int GAP = 8;
        layout(std140) uniform B { float a; layout(offset = 3 * GAP) vec2 b; layout(align = 64) float c[2]; mat2 d; };
        void main() {}",
    )]);
    assert_eq!(offsets(members(&program, "B")), [("a", 0), ("b", 24), ("c", 64), ("d", 96)]);
    for part in ["1 Offset 24", "2 Offset 64", "3 Offset 96", "ArrayStride 16", "3 MatrixStride 16"] {
        assert_contains(&assembly(&program), part);
    }
}

#[test]
fn components_share_a_location() {
    let program = compile(&[
        (
            Vertex,
            "#version 450\nlayout(location = 1) out vec3 a; layout(location = 1, component = 3) out float b; void main() {}",
        ),
        (Fragment, "#version 450\nin float b; out vec4 c; void main() { c = vec4(b); }"),
    ]);
    assert_contains(&assembly(&program), "Component 3");
    let input = &program.reflection.stages[1].inputs[0];
    assert_eq!((input.location.0, input.component), (1, 3));
}

#[test]
fn textures_and_samplers_may_be_separate() {
    let program = compile(&[(
        Fragment,
        "#version 450\nuniform sampler how; uniform texture2D what; out vec4 c;
        void main() { c = texture(sampler2D(what, how), vec2(0)); }",
    )]);
    for part in ["OpTypeSampler", "OpTypeImage", "OpSampledImage"] {
        assert_contains(&assembly(&program), part);
    }
    let found = ["what", "how"].map(|name| resource(&program, name)).map(|r| (r.binding.0, r.kind.noun()));
    assert_eq!(found, [(0, "sampled image"), (1, "sampler")]);
}
