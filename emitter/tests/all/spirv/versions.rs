//! The lowest SPIR-V version that works is found with no help.

use shaderproof_emitter::reflection::Stage;
use shaderproof_emitter::{Options, SpirvVersion, spirv};

use super::{Assembly, vulkan};
use crate::support::{assert_contains, compile_with, try_compile};

#[track_caller]
fn assert_needs(minor: u8, module: Assembly<'_>) {
    assert_eq!(module.compile().modules[0].needs.version.minor, minor);
}

#[test]
fn assembly_gets_the_version_that_its_contents_need() {
    let plain = Assembly::default;
    let private = "%pointer = OpTypePointer Private %uint\n%v = OpVariable %pointer Private";
    let storage = "%pointer = OpTypePointer StorageBuffer %uint";
    let pair = "%pair = OpTypeStruct %uint %uint\n%none = OpConstantNull %pair\n%yes = OpConstantTrue %bool";
    assert_needs(0, plain());
    assert_needs(3, Assembly { capabilities: "OpCapability GroupNonUniformVote", ..plain() });
    assert_needs(3, Assembly { globals: storage, ..plain() });
    assert_needs(
        0,
        Assembly { globals: storage, capabilities: "OpExtension \"SPV_KHR_variable_pointers\"", ..plain() },
    );
    assert_needs(4, Assembly { globals: private, interface: "%v", ..plain() });
    assert_needs(4, Assembly { globals: private, decorations: "OpDecorate %v NonWritable", ..plain() });
    assert_needs(0, Assembly { globals: private, body: "OpCopyMemory %v %v Aligned 4", ..plain() });
    assert_needs(4, Assembly { globals: private, body: "OpCopyMemory %v %v Aligned 4 None", ..plain() });
    assert_needs(0, Assembly { globals: pair, body: "%s = OpSelect %uint %yes %one %zero", ..plain() });
    assert_needs(4, Assembly { globals: pair, body: "%s = OpSelect %pair %yes %none %none", ..plain() });
    assert_needs(5, Assembly { capabilities: "OpCapability StorageBuffer8BitAccess", ..plain() });
    assert_needs(6, Assembly { capabilities: "OpCapability DemoteToHelperInvocation", ..plain() });
}

#[test]
fn instructions_newer_than_1_0_assemble_to_their_own_opcodes() {
    let module = Assembly {
        decorations: "OpName %main \"OpPtrEqual \\\" OpLoad ; \" ; OpCopyLogical in a comment",
        globals: "%a = OpTypeStruct %uint\n%b = OpTypeStruct %uint\n%none = OpConstantNull %a",
        body: "%plain = OpCopyObject %a %none\n%logical = OpCopyLogical %b %none",
        ..Assembly::default()
    };
    let module = &module.compile().modules[0];
    let opcodes: Vec<_> = spirv::instructions(&module.spirv).unwrap().iter().map(|each| each.opcode).collect();
    assert_eq!((&opcodes[opcodes.len() - 4..][..2], module.needs.version.minor), (&[83, 400][..], 4));
}

#[test]
fn glsl_climbs_only_when_no_version_is_given() {
    let vote = "#version 450\n#extension GL_KHR_shader_subgroup_vote : require\nvoid main() { subgroupAll(true); }";
    let shared =
        "#version 450\n#extension GL_EXT_shared_memory_block : require\nshared S { int a; }; void main() { a = 1; }";
    let minor = |text, options| compile_with(&[(Stage::Compute, text)], &options).modules[0].needs.version.minor;
    let forced = |minor| Options { spirv_version: Some(SpirvVersion { minor }), ..vulkan() };
    assert_eq!(
        [minor("#version 450\nvoid main() {}", vulkan()), minor(vote, vulkan()), minor(shared, vulkan())],
        [0, 3, 4]
    );
    assert_eq!(minor(vote, forced(5)), 5);
    assert_contains(&try_compile(&[(Stage::Compute, vote)], &forced(0)).unwrap_err().to_string(), "SPIR-V 1.3");
}
