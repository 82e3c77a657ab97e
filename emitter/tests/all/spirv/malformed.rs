//! Truncated, garbage and hostile modules are errors.

use std::sync::LazyLock;

use proptest::prelude::*;
use shaderproof_emitter::reflection::Stage;
use shaderproof_emitter::spirv;

use super::{Assembly, assemble, vulkan};
use crate::support::{assert_contains, compile_with};

static MODULE: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let text = "#version 450
        layout(constant_id = 0) const int N = 2;
        struct S { mat3 m; vec2 v[N + 1]; };
        layout(binding = 0) buffer B { S s[]; }; layout(binding = 1) uniform sampler2D t[2];
        layout(location = 0) in V { vec2 uv; flat int at; }; layout(location = 0) out vec4 colour;
        vec4 f() { return texture(t[1], s[at].v[1]); }
        void main() { colour = f() + gl_FragCoord; }";
    compile_with(&[(Stage::Fragment, text)], &vulkan()).modules.remove(0).spirv
});

#[test]
fn every_truncation_is_refused() {
    let bytes = spirv::bytes_from_words(&MODULE);
    let read = |bytes| spirv::words_from_bytes(bytes).and_then(|words| spirv::read(&words, Stage::Fragment, "main"));
    assert!(read(&bytes).is_ok());
    for length in 0..bytes.len() {
        assert_contains(&read(&bytes[..length]).unwrap_err().message, "SPIR-V");
    }
}

#[test]
fn either_byte_order_is_read() {
    let swapped: Vec<u8> = MODULE.iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!(spirv::words_from_bytes(&swapped).unwrap(), *MODULE);
}

#[test]
fn types_that_loop_or_explode_are_refused() {
    let refusal = |types: &str| {
        let globals = &format!("{types}\n%pointer = OpTypePointer Uniform %top\n%v = OpVariable %pointer Uniform");
        assemble(&Assembly { globals, ..Assembly::default() }.text()).unwrap_err().message
    };
    assert_contains(&refusal("%top = OpTypeStruct %top"), "nests deeper");
    assert_contains(&refusal("%top = OpTypeArray %top %one"), "nests deeper");
    let doubling: String = (0..40).map(|n| format!("%s{} = OpTypeStruct %s{n} %s{n}\n", n + 1)).collect();
    assert_contains(
        &refusal(&format!("%s0 = OpTypeStruct %uint\n{doubling}%top = OpTypeStruct %s40")),
        "more than the limit",
    );
}

/// Each of these would crash SPIRV-Cross, and the test with it.
#[cfg(feature = "cross")]
#[test]
fn a_module_that_does_not_hang_together_is_not_translated() {
    const LOAD: u16 = 61;
    const ACCESS_CHAIN: u16 = 65;
    const ENTRY_POINT: u16 = 15;
    const CALL: u16 = 57;
    const LABEL: u16 = 248;
    const MEMBER_NAME: u16 = 6;
    let all = spirv::instructions(&MODULE).unwrap();
    let last = |opcode| *all.iter().rfind(|each| each.opcode == opcode).unwrap();
    let main = all.iter().find(|each| each.opcode == ENTRY_POINT).unwrap().operands[1];
    let mut program = compile_with(&[(Stage::Fragment, "#version 450\nvoid main() {}")], &vulkan());
    for (opcode, operand, value, message) in [
        (LOAD, 2, u32::MAX, "names an undefined id"),
        (LOAD, 1, 1 << 20, "out of bounds"),
        (LABEL, 0, main, "is taken"),
        (ACCESS_CHAIN, 2, last(ACCESS_CHAIN).operands[1], "cannot see"),
        (MEMBER_NAME, 1, u32::MAX, "a part that its type does not have"),
        (CALL, 2, main, "calls itself"),
    ] {
        program.modules[0].spirv = MODULE.clone();
        program.modules[0].spirv[last(opcode).offset + 1 + operand] = value;
        assert_contains(&shaderproof_emitter::target::essl(&program).unwrap_err().message, message);
    }
}

#[cfg(feature = "cross")]
#[test]
fn a_loop_without_a_header_is_not_translated() {
    let text = Assembly::default().text().replace("OpReturn", "OpBranch %again\n%again = OpLabel\nOpBranch %again");
    let error = shaderproof_emitter::target::essl(&assemble(&text).unwrap()).unwrap_err();
    assert_contains(&error.message, "heads no loop");
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damage_gives_a_reflection_or_a_message(
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![0..80u32, any::<u32>(), Just(u32::MAX)]), 1..6),
    ) {
        let mut words = MODULE.clone();
        for (at, value) in edits {
            *at.get_mut(&mut words) = value;
        }
        match spirv::read(&words, Stage::Fragment, "main") {
            Ok(stage) => prop_assert!(spirv::merge("damaged", [&stage]).to_json().contains("damaged")),
            Err(error) => prop_assert!(!error.message.is_empty()),
        }
    }
}
