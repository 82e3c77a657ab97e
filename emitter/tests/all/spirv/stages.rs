//! Mesh and ray stages, work groups and input attachments.

use shaderproof_emitter::reflection::{PipelineKind, ResourceKind, Stage, WorkGroup};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Code, Options, ProgramSource, StageSource};

use crate::support::{COMPILER, assert_contains, compile, refusal, resource};

const MESH: &str = "#version 450
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 4) in;
layout(triangles, max_vertices = 3, max_primitives = 1) out;
layout(location = 0) out vec2 uv[];
layout(location = 1) perprimitiveEXT out vec4 tint[];
void main() { SetMeshOutputsEXT(3, 1); uv[0] = vec2(1); tint[0] = vec4(1); }";

#[test]
fn a_mesh_program_is_in_pipeline_order_with_plain_outputs() {
    let task = "#version 450\n#extension GL_EXT_mesh_shader : require\nvoid main() { EmitMeshTasksEXT(1, 1, 1); }";
    let fragment = "#version 450\nlayout(location = 0) in vec2 uv; void main() {}";
    let reflection = compile(&[(Stage::Fragment, fragment), (Stage::Mesh, MESH), (Stage::Task, task)]).reflection;
    let stages: Vec<_> = reflection.stages.iter().map(|it| (it.stage, it.work_group.map(|group| group.size))).collect();
    assert_eq!(stages, [(Stage::Task, Some([1; 3])), (Stage::Mesh, Some([4, 1, 1])), (Stage::Fragment, None)]);
    let outputs: Vec<_> = reflection.stages[1].outputs.iter().map(|output| output.ty.to_string()).collect();
    assert_eq!(outputs, ["vec2", "vec4"]);
}

#[test]
fn stages_of_two_pipelines_are_refused() {
    assert_contains(&refusal(&[(Stage::Vertex, ""), (Stage::Mesh, MESH)]), "both a vertex and a mesh stage");
    assert_contains(&refusal(&[(Stage::Miss, ""), (Stage::Compute, "")]), "both ray-tracing and compute stages");
}

#[test]
fn a_ray_tracing_program_may_repeat_a_stage() {
    let text = "#version 460\n#extension GL_EXT_ray_tracing : require
        layout(set = 0, binding = 0) uniform accelerationStructureEXT scene; void main() {}";
    let mut wanted: Vec<_> = Stage::ALL.into_iter().filter(|it| it.pipeline() == PipelineKind::RayTracing).collect();
    let declaring = wanted.clone();
    wanted.insert(4, Stage::Miss);
    let source = |&stage: &Stage| StageSource::new(stage, Code::Glsl(vec![SourceFile::new("rays", text).whole()]));
    let source = ProgramSource::Stages { name: "rays".into(), stages: wanted.iter().rev().map(source).collect() };
    let program = COMPILER.compile(&source, &Options::default()).unwrap();
    assert_eq!(program.modules.iter().map(|module| module.stage).collect::<Vec<_>>(), wanted);
    let [scene] = &program.reflection.resources[..] else { panic!("the stages do not share the resource") };
    assert_eq!((&scene.kind, &scene.stages), (&ResourceKind::AccelerationStructure, &declaring));
}

#[test]
fn the_reflection_has_the_work_group_in_both_dialects() {
    let group = |text| compile(&[(Stage::Compute, text)]).reflection.stages[0].work_group.unwrap();
    assert_eq!(
        group("#version 430\nlayout(local_size_x = 17, local_size_y = 3) in; uniform int n; void main() {}"),
        WorkGroup { size: [17, 3, 1], constant_ids: [None; 3] }
    );
    assert_eq!(
        group("#version 450\nlayout(local_size_x = 8, local_size_y = 2, local_size_y_id = 5) in; void main() {}"),
        WorkGroup { size: [8, 2, 1], constant_ids: [None, Some(5), None] }
    );
}

#[test]
fn an_input_attachment_has_its_index() {
    let text = "#version 450\nlayout(input_attachment_index = 2, binding = 1) uniform subpassInput albedo;
        layout(location = 0) out vec4 color; void main() { color = subpassLoad(albedo); }";
    assert_eq!(resource(&compile(&[(Stage::Fragment, text)]), "albedo").input_attachment_index, Some(2));
}
