//! The sentinel run carries every kind of input, and says whose value went astray.

use shaderproof::audit::{Audit, Auditor, MAX_BOOLS, Part, Proof};
use shaderproof::emitter::reflection::{Member, ResourceKind, Stage, Type};
use shaderproof::emitter::source::SourceFile;
use shaderproof::emitter::{Code, Options, Program, ProgramSource, StageSource};

use super::{faults, harness, proof};
use crate::support::assert_has;

fn audit(stages: &[(Stage, &str)], edit: impl FnOnce(&mut Program)) -> Audit {
    let source = |(stage, text): &(Stage, &str)| {
        let file = SourceFile::new(format!("probe.{}", stage.extension()), &format!("#version 450\n{text}"));
        StageSource::new(*stage, Code::Glsl(vec![file.whole()]))
    };
    let source = ProgramSource::Stages { name: "probe".into(), stages: stages.iter().map(source).collect() };
    let mut harness = harness();
    let mut program = harness.compiler().compile(&source, &Options::default()).unwrap();
    edit(&mut program);
    Auditor::new(&mut harness).unwrap().programs([program]).unwrap()
}

#[track_caller]
fn assert_all_proved(audit: &Audit, rows: usize) {
    assert!(audit.passed(), "{}", faults(audit));
    assert_eq!(audit.programs[0].rows.len(), rows);
    for row in &audit.programs[0].rows {
        assert_eq!(row.proof(Part::Sentinel), Some(&Proof::Proved(None)), "{row:?}");
    }
}

const EVERY_RESOURCE: &str = "layout(local_size_x = 1) in;
    layout(set = 0, binding = 0) uniform Lamps { double power; ivec2 cell; } lamps[4];
    layout(set = 0, binding = 1, row_major) buffer Data { mat2x3 basis; uint grid[4][5]; vec2 rest[]; };
    layout(set = 0, binding = 2) uniform sampler1D line;
    layout(set = 0, binding = 3) uniform isampler2DArray layers[5];
    layout(set = 0, binding = 4) uniform usampler3D volume;
    layout(set = 0, binding = 5) uniform samplerCubeShadow shadow;
    layout(set = 0, binding = 6) uniform sampler2DMS samples;
    layout(set = 0, binding = 7) uniform samplerBuffer texels;
    layout(set = 1, binding = 0) uniform textureCube sky;
    layout(set = 1, binding = 1) uniform sampler filters[2];
    layout(set = 1, binding = 2, rgba8) uniform image2D canvas;
    layout(set = 1, binding = 3, r32ui) uniform uimageBuffer counts;
    layout(set = 1, binding = 4) uniform writeonly image3D unformatted;
    layout(push_constant) uniform Push { layout(offset = 16) float fade; };
    void main() {}";

#[test]
fn every_kind_of_resource_is_carried() {
    assert_all_proved(&audit(&[(Stage::Compute, EVERY_RESOURCE)], |_| {}), 20);
}

#[test]
fn varyings_are_carried_through_all_five_stages() {
    let stages = [
        (
            Stage::Vertex,
            "in mat2 aTurn; in ivec3 aCell; uniform float uV; out Data { vec2 uv; float w[3]; } o;
            void main() { o.uv = aTurn * vec2(aCell); o.w = float[3](uV, uV, uV); }",
        ),
        (
            Stage::TessellationControl,
            "layout(vertices = 3) out; uniform int uC; in Data { vec2 uv; float w[3]; } i[];
            out vec2 cUv[]; patch out ivec2 cCell;
            void main() { cUv[gl_InvocationID] = i[0].uv * i[0].w[1]; cCell = ivec2(uC); }",
        ),
        (
            Stage::TessellationEvaluation,
            "layout(quads) in; uniform uint uE; in vec2 cUv[]; patch in ivec2 cCell; out dvec3 eFar;
            void main() { eFar = dvec3(cUv[0] + vec2(cCell), uE); }",
        ),
        (
            Stage::Geometry,
            "layout(triangles) in; layout(points, max_vertices = 1) out; uniform sampler2D uG; in dvec3 eFar[];
            out mat3 gTurn; void main() { gTurn = mat3(texture(uG, vec2(eFar[0])).x); EmitVertex(); }",
        ),
        (
            Stage::Fragment,
            "in mat3 gTurn; out vec3 color; out int id; out uvec2 more[2];
            void main() { color = gTurn[1]; id = 1; more[1] = uvec2(2); }",
        ),
    ];
    assert_all_proved(&audit(&stages, |_| {}), 16);
}

#[test]
fn scalar_layout_is_carried_where_the_source_asks_for_it() {
    let text = "#extension GL_EXT_scalar_block_layout : require
        layout(local_size_x = 1) in; layout(set = 0, binding = 0, scalar) uniform Tight { vec3 a; vec3 b; float c[3]; };
        void main() {}";
    assert_all_proved(&audit(&[(Stage::Compute, text)], |_| {}), 4);
}

const QUAD: (Stage, &str) = (Stage::Vertex, "void main() { gl_Position = vec4(0.0); }");

fn members(program: &mut Program) -> &mut Vec<Member> {
    match &mut program.reflection.resources[0].kind {
        ResourceKind::UniformBuffer(block) => &mut block.members,
        other => panic!("{other:?}"),
    }
}

#[test]
fn crossed_bools_are_told_apart() {
    let text = "uniform bool uLit, uFog, uSky; out vec4 color; void main() { color = vec4(uLit, uFog, uSky, 1); }";
    assert_all_proved(&audit(&[QUAD, (Stage::Fragment, text)], |_| {}), 5);
    let crossed = audit(&[QUAD, (Stage::Fragment, text)], |program| {
        members(program)[0].offset = 8;
        members(program)[2].offset = 0;
    });
    assert_has(&faults(&crossed), "the value of `uSky` arrived in the place of `uLit`");
    assert_eq!(proof(&crossed, "uFog", Part::Sentinel), Some(&Proof::Proved(None)));
}

#[test]
fn a_wrong_stride_shows_in_the_elements_after_the_first() {
    let text = "struct Light { vec4 tint; float power; }; uniform Light lights[40]; out vec4 color;
        void main() { color = lights[7].tint * lights[7].power; }";
    let wrong = audit(&[QUAD, (Stage::Fragment, text)], |program| {
        if let Type::Array { stride, .. } = &mut members(program)[0].ty {
            *stride = 48;
        }
    });
    assert_has(
        &faults(&wrong),
        "`lights[].power` has array stride 48 in the reflection, and 32 in the fragment SPIR-V",
    );
    assert_has(&faults(&wrong), "the value of `lights[1].tint.x` arrived in the place of `lights[1].power`");
}

#[test]
fn what_cannot_be_carried_is_not_run_and_never_proved() {
    let bools: String = (0..=MAX_BOOLS).map(|index| format!("uniform bool b{index};")).collect();
    let text = format!("{bools} in vec2 vUv; out vec4 color; void main() {{ color = vec4(vUv, b0, b{MAX_BOOLS}); }}");
    let alone = audit(&[(Stage::Fragment, &text)], |_| {});
    assert!(alone.passed(), "{}", faults(&alone));
    assert_eq!(proof(&alone, "b0", Part::Sentinel), Some(&Proof::Proved(None)));
    assert_eq!(proof(&alone, "vUv", Part::Sentinel), Some(&Proof::NotRun("the stage before it is not given".into())));
    assert!(matches!(proof(&alone, &format!("b{MAX_BOOLS}"), Part::Sentinel), Some(Proof::NotRun(_))));
}

#[test]
fn a_program_of_which_nothing_is_carried_fails() {
    let text = "layout(local_size_x = 1) in;
        layout(set = 0, binding = 0) buffer Far { layout(offset = 33554432) float last; };
        void main() { last = 1.0; }";
    assert_has(&faults(&audit(&[(Stage::Compute, text)], |_| {})), "the sentinel run proves nothing");
}

#[test]
fn input_attachments_are_carried() {
    let text = "layout(input_attachment_index = 0, set = 0, binding = 0) uniform subpassInput albedo;
        layout(input_attachment_index = 1, set = 0, binding = 1) uniform subpassInput normal;
        layout(location = 0) out vec4 color; void main() { color = subpassLoad(albedo) * subpassLoad(normal); }";
    assert_all_proved(&audit(&[QUAD, (Stage::Fragment, text)], |_| {}), 3);
}

#[test]
fn narrow_values_and_constants_are_carried() {
    let text = "#extension GL_EXT_shader_16bit_storage : require
        #extension GL_EXT_shader_8bit_storage : require
        layout(local_size_x = 1) in;
        layout(set = 0, binding = 0, std430) buffer Packed { float16_t near; float16_t far; int16_t row; uint8_t flags[4]; };
        layout(constant_id = 0) const int COUNT = 1; layout(constant_id = 1) const int STEPS = 2;
        layout(constant_id = 2) const bool FOG = false;
        void main() { near = far; row = int16_t(COUNT * STEPS + int(FOG) + int(uint(flags[1]))); }";
    assert_all_proved(&audit(&[(Stage::Compute, text)], |_| {}), 8);
    let crossed = audit(&[(Stage::Compute, text)], |program| {
        let constants = &mut program.reflection.specialization_constants;
        constants[0].id = 1;
        constants[1].id = 0;
        let ResourceKind::StorageBuffer { block, .. } = &mut program.reflection.resources[0].kind else { panic!() };
        block.members[0].offset = 2;
        block.members[1].offset = 0;
    });
    assert_has(&faults(&crossed), "the value of `STEPS` arrived in the place of `COUNT`");
    assert_has(&faults(&crossed), "the value of `far` arrived in the place of `near`");
}

#[test]
fn pointers_are_followed() {
    let text = "#extension GL_EXT_buffer_reference : require
        layout(local_size_x = 1) in;
        layout(buffer_reference) buffer Paint { float gloss; float metal; };
        layout(buffer_reference) buffer Model { vec4 place; Paint paint; };
        layout(push_constant) uniform Push { Model model; };
        void main() { model.place.x = model.paint.gloss - model.paint.metal; }";
    assert_all_proved(&audit(&[(Stage::Compute, text)], |_| {}), 2);
    let crossed = audit(&[(Stage::Compute, text)], |program| {
        fn behind(member: &mut Member) -> &mut [Member] {
            &mut member.pointee.as_mut().unwrap().block.as_mut().unwrap().members
        }
        let paint = behind(&mut behind(&mut program.reflection.push_constants[0].block.members[0])[1]);
        paint[0].offset = 4;
        paint[1].offset = 0;
    });
    assert_has(&faults(&crossed), "`model->paint->gloss` has offset 4 in the reflection, and 0");
    assert_has(&faults(&crossed), "the value of `model->paint->metal` arrived in the place of `model->paint->gloss`");
}

#[test]
fn a_mesh_stage_is_held_to_its_task_stage() {
    let stage = |payload: &str, rest: &str| {
        format!(
            "#extension GL_EXT_mesh_shader : require
            layout(local_size_x = 1) in; struct Job {{ {payload} }}; taskPayloadSharedEXT Job job; {rest}"
        )
    };
    let task =
        stage("uint first; float scale;", "void main() { job.first = 1; job.scale = 2.0; EmitMeshTasksEXT(1, 1, 1); }");
    let rest = "layout(points, max_vertices = 1, max_primitives = 1) out; layout(set = 0, binding = 0) uniform View { vec4 at; };
        void main() { SetMeshOutputsEXT(1, 1); gl_MeshVerticesEXT[0].gl_Position = at * job.scale + job.first; }";
    let sound = audit(&[(Stage::Task, &task), (Stage::Mesh, &stage("uint first; float scale;", rest))], |_| {});
    assert_eq!(faults(&sound), "");
    assert_eq!(proof(&sound, "at", Part::Sentinel), Some(&Proof::Proved(None)));
    let stale = audit(&[(Stage::Task, &task), (Stage::Mesh, &stage("float scale; uint first;", rest))], |_| {});
    assert_has(&faults(&stale), "the mesh stage takes `job` as Job, whose numbers are not those");
}
