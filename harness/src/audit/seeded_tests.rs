//! Seeds one fault at a time in a sound scene, and holds the table in docs/audit.md to what catches it.

use std::sync::Arc;

use crate::audit::{Audit, Auditor, Part};
use crate::emitter::reflection::{
    Binding, Dimension, Location, Member, Numeric, Resource, ResourceKind, Scalar, Set, Stage, Type, Variable,
};
use crate::emitter::source::SourceFile;
use crate::emitter::{Program, Reflection, spirv};
use crate::formats::toml::parse_str;
use crate::gpu::PipelineCache;
use crate::harness::{Config, Harness, Message};
use crate::plan::{Command, DrawCall, Plan};
use ash::vk;
use rspirv::spirv::{Decoration, Op};

use crate::scratch::Sandbox;

const VERTEX: &str = "#version 450
layout(location = 0) in vec2 aPos;
layout(location = 1) in vec2 aUv;
layout(location = 0) out vec2 vUv;
layout(location = 1) out vec2 vPos;
layout(set = 0, binding = 0) uniform Camera { mat2 turn; vec4 haze; vec4 sky; };
void main() { vUv = aUv; vPos = aPos; gl_Position = vec4(turn * aPos, 0.0, 1.0); }";

const FRAGMENT: &str = "#version 450
layout(location = 0) in vec2 vUv;
layout(location = 1) in vec2 vPos;
layout(location = 0) out vec4 color;
layout(location = 1) out vec4 glow;
layout(set = 0, binding = 0) uniform Camera { mat2 turn; vec4 haze; vec4 sky; };
layout(set = 0, binding = 1) uniform Material { vec4 tint; vec4 fog; float gain; float weights[3]; };
layout(set = 0, binding = 2) uniform sampler2D uAlbedo;
layout(set = 0, binding = 3) uniform sampler2D uNormal;
layout(set = 0, binding = 4) uniform sampler2D uMaps[2];
layout(push_constant) uniform Push { float fade; float lift; };
void main() {
    color = texture(uAlbedo, vUv) * tint * gain + fog * weights[0] + vec4(vPos * weights[2], vUv) * 0.3;
    glow = texture(uNormal, vUv) * haze * fade + sky * lift + texture(uMaps[0], vUv) * 0.3 - texture(uMaps[1], vUv) * 0.1;
}";

const SCENE: &str = "size = [16, 16]
[[pass]]
shader = ['lit.vert', 'lit.frag']
mesh = 'quad'
attributes = { aPos = 'position', aUv = 'uv' }
bind.turn = [0.9, 0.1, -0.2, 0.8]
bind.haze = [0.9, 0.5, 0.3, 0.6]
bind.sky = [0.2, 0.3, 0.9, 0.4]
bind.tint = [0.7, 0.9, 0.4, 0.5]
bind.fog = [0.3, 0.1, 0.6, 0.2]
bind.gain = 0.6
bind.weights = [0.5, 0.1, 0.3]
bind.uAlbedo = { fill = '#c08040' }
bind.uNormal = { fill = '#4080e0' }
bind.uMaps = [{ fill = '#e02080' }, { fill = '#20e060' }]
bind.fade = 0.8
bind.lift = 0.25
";

/// The release of the layer that the table's last two columns are of.
const DOCUMENTED_LAYER: &str = "1.3.239";

enum Seed {
    /// Replaces text in the file with this extension.
    Source(&'static str, &'static str, &'static str),
    Spirv(fn(&mut Program)),
    Json(fn(&mut Reflection)),
    Path(fn(&mut Plan)),
}

/// Sets a decoration of the variable or member with this name.
fn decorate(program: &mut Program, stage: Stage, name: &str, decoration: Decoration, value: u32) {
    let words = &mut program.modules.iter_mut().find(|module| module.stage == stage).unwrap().spirv;
    let instructions = spirv::instructions(words).unwrap();
    let spelled: Vec<u8> = name.bytes().chain([0]).collect();
    let find = |op: Op, ids: usize| {
        let mut own = instructions.iter().filter(|own| own.opcode == op as u16);
        own.find(|own| spirv::bytes_from_words(&own.operands[ids..]).starts_with(&spelled))
            .map(|own| &own.operands[..ids])
    };
    let mut target = find(Op::Name, 1).or(find(Op::MemberName, 2)).unwrap();
    if decoration == Decoration::ArrayStride {
        let block = instructions.iter().find(|own| own.opcode == Op::TypeStruct as u16 && own.operands[0] == target[0]);
        target = &block.unwrap().operands[1 + target[1] as usize..][..1];
    }
    let op = if target.len() == 1 { Op::Decorate } else { Op::MemberDecorate };
    let wanted = [target, &[decoration as u32]].concat();
    let found = instructions.iter().find(|own| own.opcode == op as u16 && own.operands.starts_with(&wanted)).unwrap();
    let last = found.offset + found.operands.len();
    words[last] = value;
}

fn fragment(program: &mut Program, decoration: Decoration, edits: &[(&str, u32)]) {
    edits.iter().for_each(|(name, value)| decorate(program, Stage::Fragment, name, decoration, *value));
}

fn vertex(program: &mut Program, decoration: Decoration, edits: &[(&str, u32)]) {
    edits.iter().for_each(|(name, value)| decorate(program, Stage::Vertex, name, decoration, *value));
}

fn resource<'a>(reflection: &'a mut Reflection, name: &str) -> &'a mut Resource {
    reflection.resources.iter_mut().find(|resource| resource.name == name).unwrap()
}

fn member<'a>(reflection: &'a mut Reflection, name: &str) -> &'a mut Member {
    let blocks = reflection.resources.iter_mut().filter_map(|resource| match &mut resource.kind {
        ResourceKind::UniformBuffer(block) => Some(block),
        _ => None,
    });
    let blocks = blocks.chain(reflection.push_constants.iter_mut().map(|push| &mut push.block));
    blocks.flat_map(|block| &mut block.members).find(|member| member.name == name).unwrap()
}

fn variable<'a>(reflection: &'a mut Reflection, name: &str) -> &'a mut Variable {
    let variables = reflection.stages.iter_mut().flat_map(|stage| stage.inputs.iter_mut().chain(&mut stage.outputs));
    { variables }.find(|variable| variable.name == name).unwrap()
}

fn draw(plan: &mut Plan) -> &mut DrawCall {
    let draw =
        plan.ops.iter_mut().find_map(|op| if let Command::Draw(draw) = &mut op.command { Some(draw) } else { None });
    draw.unwrap()
}

/// What is wrong, the variable that must be named, and how to seed it.
fn seeds() -> Vec<(&'static str, &'static str, Seed)> {
    use Decoration as D;
    use Seed::{Json, Path, Source, Spirv};
    vec![
        (
            "Two samplers trade bindings",
            "uAlbedo",
            Spirv(|it| fragment(it, D::Binding, &[("uAlbedo", 3), ("uNormal", 2)])),
        ),
        ("A sampler moves to a free binding", "uNormal", Spirv(|it| fragment(it, D::Binding, &[("uNormal", 7)]))),
        ("A sampler moves to another set", "uNormal", Spirv(|it| fragment(it, D::DescriptorSet, &[("uNormal", 1)]))),
        ("A sampler moves onto a block's binding", "uNormal", Spirv(|it| fragment(it, D::Binding, &[("uNormal", 1)]))),
        ("Two members trade offsets", "tint", Spirv(|it| fragment(it, D::Offset, &[("tint", 16), ("fog", 0)]))),
        ("A member moves into padding", "gain", Spirv(|it| fragment(it, D::Offset, &[("gain", 36)]))),
        ("Two members overlap", "gain", Spirv(|it| fragment(it, D::Offset, &[("gain", 20)]))),
        ("An array has another stride", "weights", Spirv(|it| fragment(it, D::ArrayStride, &[("weights", 32)]))),
        (
            "A matrix turns row-major",
            "turn",
            Spirv(|it| decorate(it, Stage::Vertex, "turn", D::ColMajor, D::RowMajor as u32)),
        ),
        ("Two push constants trade offsets", "fade", Spirv(|it| fragment(it, D::Offset, &[("fade", 4), ("lift", 0)]))),
        ("Two attributes trade locations", "aUv", Spirv(|it| vertex(it, D::Location, &[("aPos", 1), ("aUv", 0)]))),
        ("An attribute moves to a free location", "aUv", Spirv(|it| vertex(it, D::Location, &[("aUv", 5)]))),
        (
            "Two varyings trade locations in one stage",
            "vUv",
            Spirv(|it| fragment(it, D::Location, &[("vUv", 1), ("vPos", 0)])),
        ),
        ("Two varyings overlap", "vPos", Spirv(|it| vertex(it, D::Location, &[("vPos", 0)]))),
        ("Two outputs trade locations", "glow", Spirv(|it| fragment(it, D::Location, &[("color", 1), ("glow", 0)]))),
        ("An output moves to a free location", "glow", Spirv(|it| fragment(it, D::Location, &[("glow", 3)]))),
        (
            "Two samplers are listed crossed",
            "uAlbedo",
            Json(|it| (resource(it, "uAlbedo").binding, resource(it, "uNormal").binding) = (Binding(3), Binding(2))),
        ),
        ("A block is listed in another set", "Material", Json(|it| resource(it, "Material").set = Set(1))),
        ("A block lacks a stage", "Camera", Json(|it| resource(it, "Camera").stages = vec![Stage::Vertex])),
        (
            "A uniform block is listed as storage",
            "Material",
            Json(|it| {
                let kind = &mut resource(it, "Material").kind;
                let access = crate::emitter::reflection::Access::Read;
                *kind = ResourceKind::StorageBuffer { block: kind.block().unwrap().clone(), access };
            }),
        ),
        ("A sampler is missing", "uNormal", Json(|it| it.resources.retain(|resource| resource.name != "uNormal"))),
        ("A sampler array is too short", "uMaps", Json(|it| resource(it, "uMaps").array = vec![1])),
        (
            "A 2D sampler is listed as an array texture",
            "uAlbedo",
            Json(|it| {
                if let ResourceKind::CombinedImageSampler(image) = &mut resource(it, "uAlbedo").kind {
                    (image.dimension, image.arrayed) = (Dimension::D2, true);
                }
            }),
        ),
        (
            "An array is packed as std430",
            "weights",
            Json(|it| {
                if let Type::Array { stride, .. } = &mut member(it, "weights").ty {
                    *stride = 4;
                }
            }),
        ),
        ("A matrix is packed tightly", "turn", Json(|it| member(it, "turn").matrix.as_mut().unwrap().stride = 8)),
        (
            "A float is listed as an int",
            "gain",
            Json(|it| member(it, "gain").ty = Type::Numeric(Numeric::vector(Scalar::I32, 1))),
        ),
        ("The push range is too short", "Push", Json(|it| it.push_constants[0].block.size = 4)),
        ("An attribute is listed at another component", "aUv", Json(|it| variable(it, "aUv").component = 2)),
        (
            "Two outputs are listed crossed",
            "color",
            Json(|it| (variable(it, "color").location, variable(it, "glow").location) = (Location(1), Location(0))),
        ),
        (
            "Two varyings are declared in another order",
            "vUv",
            Source(
                "frag",
                "0) in vec2 vUv;\nlayout(location = 1) in vec2 vPos",
                "0) in vec2 vPos;\nlayout(location = 1) in vec2 vUv",
            ),
        ),
        ("An input has no output", "vPos", Source("vert", "layout(location = 1) out vec2 vPos", "vec2 vPos")),
        ("An output is declared and never written", "vPos", Source("vert", " vPos = aPos;", "")),
        (
            "A varying has two types",
            "vPos",
            Source("vert", "vec2 vPos;\n", "uvec2 vPos;\n#define vPos vPos = uvec2(1); vec2 unused\n"),
        ),
        ("Two samplers share a binding", "uNormal", Source("frag", "binding = 3", "binding = 2")),
        ("One block has two layouts", "haze", Source("vert", "vec4 haze; vec4 sky;", "vec4 sky; vec4 haze;")),
        ("A uniform has no effect", "gain", Source("frag", "* gain", "* min(abs(gain) + 1.0, 0.6)")),
        (
            "Two textures are only added",
            "uAlbedo",
            Source(
                "frag",
                "texture(uAlbedo, vUv) * tint",
                "(texture(uAlbedo, vUv) + texture(uNormal, vUv)) * tint * 0.5;\n#define uNormal uMaps[0]\ncolor = color",
            ),
        ),
        ("Two textures are written crossed", "uAlbedo", Path(|it| draw(it).bindings.descriptors.swap(2, 3))),
        (
            "Two vertex buffers are bound crossed",
            "aUv",
            Path(|it| {
                draw(it).vertex_buffers.swap(0, 1);
                let attributes = &mut it.pipelines[0].graphics_mut().unwrap().attributes;
                attributes.swap(0, 1);
                (attributes[0].location, attributes[1].location) = (Location(0), Location(1));
            }),
        ),
        ("Two attachments are crossed", "glow", Path(|it| draw(it).attachments.swap(0, 1))),
        (
            "A set layout lacks a stage",
            "Camera",
            Path(|it| it.pipelines[0].bindings[0].stages = vk::ShaderStageFlags::VERTEX),
        ),
        ("The pipeline has no push range", "Push", Path(|it| it.pipelines[0].push_range = None)),
    ]
}

/// The audit of the scene with one fault, and whether the layer has an error for the scene alone.
fn measure(harness: &mut Harness, seed: Option<&Seed>) -> (Audit, bool) {
    let sandbox = Sandbox::new();
    for (extension, text) in [("vert", VERTEX), ("frag", FRAGMENT)] {
        let text = match seed {
            Some(Seed::Source(file, from, to)) if *file == extension => text.replacen(from, to, 1),
            _ => text.into(),
        };
        sandbox.write(&format!("lit.{extension}"), text);
    }
    let mut scene = parse_str(sandbox.path("lit.toml"), SCENE).unwrap();
    scene.programs[0].value.options.dialect = Some(crate::emitter::reflection::Dialect::Vulkan);
    let mut program = Program::clone(&harness.compile(&scene).unwrap()[0].take().unwrap());
    match seed {
        Some(Seed::Spirv(edit)) => edit(&mut program),
        Some(Seed::Json(edit)) => {
            edit(&mut program.reflection);
            program.reflection =
                Reflection::from_json(&SourceFile::new("lit.json", &program.reflection.to_json())).unwrap();
        }
        _ => {}
    }
    let programs = [Some(Arc::new(program.clone()))];
    let Ok(mut plan) = Plan::new(&scene, &programs, harness.caps()) else {
        let audit = Auditor::new(harness).unwrap().programs([program]).unwrap();
        let is_heard = audit.faults().any(|fault| fault.part == Part::Validation);
        return (audit, is_heard);
    };
    let alone = Auditor::new(harness).unwrap().programs([program]).unwrap();
    let is_refused = |audit: &Audit| audit.faults().any(|fault| fault.part == Part::Validation);
    // As a user would, accept whatever the scene draws before the binding path goes wrong.
    if !is_refused(&alone) {
        for capture in harness.run_plan(&plan, &mut PipelineCache::default()).unwrap().captures {
            capture.picture.write(&sandbox.path(format!("goldens/{}.png", capture.name))).unwrap();
        }
    }
    let tamper = |plan: &mut Plan| {
        if let Some(Seed::Path(edit)) = seed {
            edit(plan);
        }
    };
    tamper(&mut plan);
    let audit =
        Auditor::new(harness).unwrap().audit(&scene, &programs, tamper, Some(&sandbox.path("goldens"))).unwrap();
    let is_heard = is_refused(&audit)
        || harness.run_plan(&plan, &mut PipelineCache::default()).unwrap().messages.iter().any(Message::fails);
    (audit, is_heard)
}

#[test]
fn each_seeded_fault_is_named_by_the_parts_that_the_docs_list() {
    let mut harness = Harness::new(&Config { cache: None, ..Config::default() }).unwrap();
    let (sound, is_heard) = measure(&mut harness, None);
    assert!(sound.passed() && !is_heard, "{:#?}", sound.findings);
    assert_eq!(sound.coverage.map(|totals| (totals.inputs, totals.proved)), Some((16, 16)));

    let is_documented = harness.device().layer.as_deref().is_some_and(|layer| layer.contains(DOCUMENTED_LAYER));
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/audit.md")).unwrap_or_default();
    let mut wrong = Vec::new();
    for (fault, name, seed) in seeds() {
        let (audit, is_heard) = measure(&mut harness, Some(&seed));
        let names =
            |part| audit.faults().any(|fault| fault.part == part && fault.variables.iter().any(|own| own == name));
        let named = [Part::Agreement, Part::Sentinel, Part::Coverage, Part::Validation].map(names);
        assert!(named[..3].contains(&true), "{fault}: nothing names `{name}` in {:#?}", audit.findings);
        let edited = match seed {
            Seed::Source(..) => "source",
            Seed::Spirv(_) => "SPIR-V",
            Seed::Json(_) => "reflection",
            Seed::Path(_) => "binding path",
        };
        let cell = |is: &bool| if *is { " yes |" } else { " |" };
        let cells = named.iter().chain([&is_heard]).take(if is_documented { 5 } else { 3 });
        let row = format!("| {fault} | {edited} |{}", cells.map(cell).collect::<String>());
        if !docs.lines().any(|line| line.starts_with(&row)) {
            wrong.push(row);
        }
    }
    assert!(wrong.is_empty(), "docs/audit.md lacks these rows:\n{}", wrong.join("\n"));
}
