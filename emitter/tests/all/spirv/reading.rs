//! What the reader finds in a module.

use shaderproof_emitter::reflection::{Access, MatrixLayout, ResourceKind, Stage, Variable};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::spirv::{BuiltIn, Capability, ExecutionMode};
use shaderproof_emitter::{Reflection, spirv};

use super::{Assembly, vulkan};
use crate::support::{assert_contains, compile_with, resource};

const RESOURCES: &str = "#version 450
struct Light { vec3 colour; float power; };
layout(set = 1, binding = 2, std140) uniform Frame { float time; layout(row_major) mat2x3 turn; Light lights[2]; } frame;
layout(binding = 0) buffer Input { uint count; vec2 points[]; };
layout(binding = 1) buffer Output { uint total; };
layout(binding = 2) writeonly buffer Sink { uint sunk; };
layout(binding = 3, r32ui) uniform uimage2D counted;
layout(binding = 4, rgba16f) uniform image2DArray looked_at;
layout(binding = 5) uniform samplerCubeShadow shadows[2][3];
layout(binding = 6) uniform itexture3D volume;
layout(binding = 7) uniform sampler nearest;
layout(binding = 8) uniform samplerBuffer table;
layout(push_constant) uniform Push { layout(offset = 16) ivec2 shift; } push;
layout(constant_id = 7) const bool FAST = true;
void never_called() { count = 1; }
void main() {
    atomicAdd(total, count + uint(frame.lights[count].power) + uint(imageLoad(looked_at, ivec3(push.shift, 0)).x));
    imageAtomicAdd(counted, ivec2(0), FAST ? 1u : 2u);
    sunk = 1;
}";

#[test]
fn every_kind_of_resource_keeps_its_numbers() {
    let program = compile_with(&[(Stage::Compute, RESOURCES)], &vulkan());
    let found: Vec<_> = (program.reflection.resources.iter())
        .map(|r| (r.set.0, r.binding.0, r.name.as_str(), r.kind.noun(), r.count(), r.used, r.kind.access()))
        .collect();
    assert_eq!(
        found,
        [
            (0, 0, "Input", "storage buffer", 1, true, Access::Read),
            (0, 1, "Output", "storage buffer", 1, true, Access::ReadWrite),
            (0, 2, "Sink", "storage buffer", 1, true, Access::Write),
            (0, 3, "counted", "storage image", 1, true, Access::ReadWrite),
            (0, 4, "looked_at", "storage image", 1, true, Access::Read),
            (0, 5, "shadows", "combined image sampler", 6, false, Access::Read),
            (0, 6, "volume", "sampled image", 1, false, Access::Read),
            (0, 7, "nearest", "sampler", 1, false, Access::Read),
            (0, 8, "table", "uniform texel buffer", 1, false, Access::Read),
            (1, 2, "Frame", "uniform buffer", 1, true, Access::Read),
        ]
    );
    let format = |name| resource(&program, name).kind.image().unwrap().format.as_deref();
    assert_eq!((format("counted"), format("looked_at")), (Some("R32_UINT"), Some("R16G16B16A16_SFLOAT")));
    let frame = resource(&program, "Frame").kind.block().unwrap();
    assert_eq!(frame.members.iter().map(|member| member.offset).collect::<Vec<_>>(), [0, 16, 64]);
    assert_eq!((frame.size, frame.members[1].matrix), (96, Some(MatrixLayout { stride: 16, row_major: true })));
    assert_eq!(resource(&program, "Input").kind.block().unwrap().size, 8);
    assert_eq!(program.reflection.push_constants[0].block.size, 24);
    assert_eq!(program.reflection.specialization_constants[0].id, 7);
}

#[test]
fn it_knows_which_members_the_code_reads() {
    let program = compile_with(&[(Stage::Compute, RESOURCES)], &vulkan());
    let stage = spirv::read(&program.modules[0].spirv, Stage::Compute, "main").unwrap();
    let frame = stage.resource_members.last().unwrap();
    let read = [&[0][..], &[1], &[2], &[2, 0], &[2, 1]].map(|path| frame.contains(path));
    assert_eq!(read, [false, false, true, false, true]);
}

#[test]
fn interfaces_lose_their_per_vertex_array() {
    let control = "#version 450
        layout(vertices = 3) out;
        layout(location = 2) in Corner { mat2 turn; layout(component = 1, location = 5) float unread; } corners[];
        layout(location = 0) patch out vec2 pair[2];
        layout(location = 3) out dvec4 wide[];
        void main() { pair[0] = corners[0].turn[0]; gl_out[gl_InvocationID].gl_Position = vec4(0); }";
    let program = compile_with(&[(Stage::TessellationControl, control)], &vulkan());
    let describe = |variables: &[Variable]| -> Vec<_> {
        variables
            .iter()
            .map(|v| format!("{} {} {}.{} {} {}", v.ty, v.name, v.location, v.component, v.patch, v.used))
            .collect()
    };
    let stage = &program.reflection.stages[0];
    assert_eq!(describe(&stage.inputs), ["mat2 Corner.turn 2.0 false true", "float Corner.unread 5.1 false false"]);
    assert_eq!(describe(&stage.outputs), ["vec2[2] pair 0.0 true true", "dvec4 wide 3.0 false false"]);
    let needs = &program.modules[0].needs;
    assert_eq!(needs.built_ins, [BuiltIn::Position, BuiltIn::InvocationId]);
    assert_eq!(needs.capabilities, [Capability::Tessellation, Capability::Float64]);
    assert!(needs.has_mode(ExecutionMode::OutputVertices));
}

#[test]
fn stages_share_what_they_declare_alike_and_alias_the_rest() {
    let vertex = "#version 450\nlayout(binding = 0) uniform A { vec4 a; }; layout(binding = 1) uniform B { vec4 b; };
        void main() { gl_Position = b; }";
    let fragment =
        "#version 450\nlayout(binding = 0) uniform A { vec4 a; }; layout(binding = 1) uniform B { ivec4 b; };
        layout(location = 0) out vec4 colour; void main() { colour = a; }";
    let program = compile_with(&[(Stage::Fragment, fragment), (Stage::Vertex, vertex)], &vulkan());
    let found: Vec<_> = program.reflection.resources.iter().map(|r| (r.binding.0, r.stages.clone(), r.used)).collect();
    let both = vec![Stage::Vertex, Stage::Fragment];
    assert_eq!(found, [(0, both, true), (1, vec![Stage::Vertex], true), (1, vec![Stage::Fragment], false)]);
}

#[test]
fn groups_spec_constant_sizes_and_pointers_are_followed() {
    let program = Assembly {
        capabilities: "OpCapability PhysicalStorageBufferAddresses",
        decorations: "OpDecorate %group DescriptorSet 3\nOpDecorate %group Binding 4\n%group = OpDecorationGroup
            OpGroupDecorate %group %a %b\nOpDecorate %late Offset 32\n%late = OpDecorationGroup
            OpGroupMemberDecorate %late %block 1\nOpMemberDecorate %block 0 Offset 0
            OpDecorate %block BufferBlock\nOpDecorate %array ArrayStride 4\nOpDecorate %n SpecId 9",
        globals: "OpTypeForwardPointer %next PhysicalStorageBuffer\n%n = OpSpecConstant %uint 3
            %square = OpSpecConstantOp %uint IMul %n %n\n%length = OpSpecConstantOp %uint ISub %square %one
            %array = OpTypeArray %uint %length\n%block = OpTypeStruct %array %next
            %next = OpTypePointer PhysicalStorageBuffer %block\n%pointer = OpTypePointer Uniform %block
            %a = OpVariable %pointer Uniform\n%b = OpVariable %pointer Uniform",
        ..Assembly::default()
    }
    .compile();
    let [a, b] = &program.reflection.resources[..] else { panic!("two aliases") };
    assert_eq!((a.set.0, a.binding.0, b.set.0, b.binding.0), (3, 4, 3, 4));
    let ResourceKind::StorageBuffer { block, .. } = &a.kind else { panic!("a storage buffer") };
    let members: Vec<_> = block.members.iter().map(|member| (member.ty.to_string(), member.offset)).collect();
    assert_eq!((members, block.size), (vec![("uint[8]".into(), 0), ("uint64_t".into(), 32)], 40));
}

#[test]
fn a_pointer_that_cannot_be_followed_counts_as_written() {
    let access = |body| {
        let globals = "%block = OpTypeStruct %uint\n%pointer = OpTypePointer Uniform %block
            %part = OpTypePointer Uniform %uint\n%buffer = OpVariable %pointer Uniform\n%yes = OpConstantTrue %bool";
        let body = &format!("%p = OpAccessChain %part %buffer %zero\n{body}");
        let module = Assembly { decorations: "OpDecorate %block BufferBlock", globals, body, ..Assembly::default() };
        module.compile().reflection.resources[0].kind.access()
    };
    assert_eq!(access("%v = OpLoad %uint %p"), Access::Read);
    assert_eq!(access("%q = OpCopyObject %part %p\nOpStore %q %one"), Access::ReadWrite);
    assert_eq!(access("%q = OpSelect %part %yes %p %p\nOpStore %q %one"), Access::ReadWrite);
}

#[test]
fn each_entry_point_has_only_its_own_resources() {
    let text = Assembly {
        interface: "\nOpEntryPoint GLCompute %other \"other\"",
        decorations: "OpDecorate %block Block",
        globals: "%block = OpTypeStruct %uint\n%pointer = OpTypePointer Uniform %block\n%data = OpVariable %pointer Uniform",
        body: "OpReturn\nOpFunctionEnd\n%other = OpFunction %void None %fn\n%label = OpLabel\n%v = OpLoad %block %data",
        ..Assembly::default()
    };
    let words = &text.compile().modules[0].spirv;
    let count = |name| spirv::read(words, Stage::Compute, name).map(|stage| stage.resources.len());
    assert_eq!((count("main"), count("other")), (Ok(0), Ok(1)));
    assert_contains(&count("others").unwrap_err().to_string(), "did you mean `other`?");
}

#[test]
fn json_reads_back_and_refuses_other_versions() {
    let reflection = compile_with(&[(Stage::Compute, RESOURCES)], &vulkan()).reflection;
    let read = |text: &str| Reflection::from_json(&SourceFile::new("r.json", text)).map_err(|error| error.to_string());
    let json = reflection.to_json();
    assert_eq!(read(&json), Ok(reflection));
    assert_contains(&read(&json.replacen("\"version\": 1", "\"version\": 2", 1)).unwrap_err(), "has version 2");
    assert_contains(
        &read(&json.replacen("\"vulkan\"", "\"metal\"", 1)).unwrap_err(),
        "r.json:5: error: this is not a reflection",
    );
    assert_contains(&read("{}").unwrap_err(), "missing field `version`");
}
