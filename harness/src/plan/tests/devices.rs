//! Devices poorer than the one at hand: each lack is a skip that names it.

use ash::vk::{self, FormatFeatureFlags as Ability};

use super::{Bench, LIT_BINDS};
use crate::gpu::PipelineCache;
use crate::harness::Halt;
use crate::plan::{DeviceCaps, Feature, PORTABILITY_SUBSET, Plan, Property, Unlisted};
use crate::scene::{Refusal, Step};
use crate::scratch::assert_has;
use crate::{Format, Scene, trial};

type Change<'a> = &'a dyn Fn(&mut DeviceCaps);

impl Bench {
    fn plan_on(&self, scene: &Scene, change: Change) -> Result<Plan, Refusal> {
        let mut caps = self.harness.caps().clone();
        change(&mut caps);
        Plan::new(scene, &self.harness.compile(scene).unwrap(), &caps)
    }

    /// The scene runs here, and is skipped for `reason` after `change`.
    #[track_caller]
    fn skips(&self, scene: &Scene, reason: &str, change: Change) {
        self.plan(scene).unwrap();
        match self.plan_on(scene, change) {
            Err(Refusal::Lacking(skip)) => assert_has(&skip.message, reason),
            other => panic!("not skipped for {reason}: {:?}", other.map(drop)),
        }
    }

    /// An Amber script that runs a compute shader. `before` declares things, and `binds` go in its pipeline.
    fn compute(&self, shader: &str, before: &str, binds: &str) -> Scene {
        let pipeline = format!("PIPELINE compute p\nATTACH s {binds}\nEND\nRUN p 1 1 1\n");
        self.load(
            "c.amber",
            &format!("#!amber\nSHADER compute s GLSL\n#version 450\n{shader}\nEND\n{before}\n{pipeline}"),
        )
    }

    /// A quad whose Vulkan fragment shader has `declarations` and gives `color`.
    pub(super) fn quad(&self, declarations: &str, color: &str, keys: &str) -> Scene {
        let main = format!("layout(location = 0) out vec4 color; void main() {{ color = {color}; }}");
        self.sandbox.write("q.frag", format!("#version 450\n{declarations}\n{main}"));
        let pass = "[[pass]]\nshader = ['vk.vert', 'q.frag']\ndialect = 'vulkan'\nmesh = 'quad'";
        self.load("q.toml", &format!("size = [4, 4]\n{pass}\n{keys}"))
    }
}

fn without(feature: Feature) -> impl Fn(&mut DeviceCaps) {
    move |caps| assert!(caps.features.remove(&feature))
}

fn format_of(caps: &mut DeviceCaps, format: vk::Format) -> &mut vk::FormatProperties {
    caps.formats.entry(crate::Format::new(format)).or_default()
}

/// Makes it a portability-subset device with none of the optional features.
fn subset(caps: &mut DeviceCaps) {
    caps.extensions.insert(PORTABILITY_SUBSET.into());
    caps.stride_alignment = 4;
}

const STORAGE: &str = "layout(set = 0, binding = 0) buffer B { float values[]; };";
const BUFFER: &str = "BUFFER b DATA_TYPE float SIZE 256 FILL 0";
const AS_STORAGE: &str = "\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0";

#[test]
fn a_workgroup_must_fit() {
    let bench = Bench::new();
    let code = "shared float row[4][250]; shared vec4 spare[999];
        void main() { row[1][gl_LocalInvocationIndex] = 1.0; barrier(); values[0] = row[1][7]; }";
    let scene =
        bench.compute(&format!("{STORAGE} layout(local_size_x = 16, local_size_z = 9) in; {code}"), BUFFER, AS_STORAGE);
    bench.skips(&scene, "144 invocations in a workgroup", &|caps| caps.limits.max_compute_work_group_invocations = 128);
    bench.skips(&scene, "9 invocations along an axis", &|caps| caps.limits.max_compute_work_group_size[2] = 8);
    bench.skips(&scene, "4000 bytes of shared memory", &|caps| caps.limits.max_compute_shared_memory_size = 3999);

    let shader = format!("{STORAGE} layout(local_size_x_id = 3) in; void main() {{ values[0] = 1.0; }}");
    let scene = bench.compute(&shader, BUFFER, &format!("SPECIALIZE 3 AS uint32 256{AS_STORAGE}"));
    bench.skips(&scene, "256 invocations in a workgroup", &|caps| caps.limits.max_compute_work_group_invocations = 128);
}

#[test]
fn descriptors_must_fit() {
    let bench = Bench::new();
    let shader = format!("{STORAGE} void main() {{ values[0] = 1.0; }}");
    let scene = bench.compute(&shader, BUFFER, AS_STORAGE);
    bench.skips(&scene, "storage blocks in a pipeline", &|caps| caps.limits.max_descriptor_set_storage_buffers = 0);
    let scene =
        bench.compute(&shader, BUFFER, "\nBIND BUFFER b AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 OFFSET 0");
    bench.skips(&scene, "dynamic storage blocks", &|caps| caps.limits.max_descriptor_set_storage_buffers_dynamic = 0);
    bench.skips(&bench.lit(LIT_BINDS), "2 resources in a stage", &|caps| caps.limits.max_per_stage_resources = 1);

    let shader = format!(
        "{STORAGE} layout(set = 0, binding = 1) uniform U {{ vec4 v[64]; }}; void main() {{ values[0] = v[63].x; }}"
    );
    let scene =
        bench.compute(&shader, BUFFER, &format!("{AS_STORAGE}\nBIND BUFFER b AS uniform DESCRIPTOR_SET 0 BINDING 1"));
    bench.skips(&scene, "1024 bytes in a uniform block", &|caps| caps.limits.max_uniform_buffer_range = 512);

    let shader = "layout(set = 0, binding = 0, r32f) uniform imageBuffer t; void main() { imageStore(t, 0, vec4(1)); }";
    let scene = bench.compute(shader, BUFFER, "\nBIND BUFFER b AS storage_texel_buffer DESCRIPTOR_SET 0 BINDING 0");
    bench.skips(&scene, "256 texels in a buffer", &|caps| caps.limits.max_texel_buffer_elements = 255);
}

#[test]
fn state_must_fit() {
    let bench = Bench::new();
    let lit = |keys: &str| bench.lit(&format!("{LIT_BINDS}{keys}"));
    bench.skips(&lit("line_width = 3"), "3 pixels across a line", &|caps| caps.limits.line_width_range[1] = 2.0);
    bench.skips(&lit("viewport = [0, 0, 99, 4]"), "99 pixels along", &|caps| {
        caps.limits.max_viewport_dimensions[0] = 64
    });
    bench.skips(&lit("viewport = [-99, 0, 4, 4]"), "reach -99", &|caps| caps.limits.viewport_bounds_range[0] = -64.0);
    bench.skips(&lit("samples = 4\nstencil = {}"), "depth targets with 4 samples", &|caps| {
        caps.limits.framebuffer_stencil_sample_counts = vk::SampleCountFlags::TYPE_1
    });
    let large = bench.load(
        "l.toml",
        &std::fs::read_to_string(bench.sandbox.path("lit.toml")).unwrap().replace("[4, 4]", "[1024, 1024]"),
    );
    bench.skips(&large, "MiB of images", &|caps| caps.image_memory = 8 << 20);

    let mut advanced = lit("blend = { src = 'one', dst = 'one' }");
    let Step::Draw(draw) = &mut advanced.steps[0].value else { panic!("not a draw") };
    draw.state.blend.as_mut().unwrap().color_op = vk::BlendOp::PLUS_EXT;
    let with_extension = |caps: &mut DeviceCaps| {
        caps.extensions.insert("VK_EXT_blend_operation_advanced".into());
        caps.features.insert(Feature::AdvancedBlendCoherentOperations);
        caps.properties.retain(|property| *property != Property::AdvancedBlendAllOperations);
        caps.advanced_blend_targets = 1;
    };
    assert_has(&bench.plan_on(&advanced, &with_extension).unwrap_err().to_string(), "advancedBlendAllOperations");
}

#[test]
fn shaders_get_what_they_imply() {
    let bench = Bench::new();
    let scene = bench.quad(STORAGE, "vec4(values[0] = 1.0)", "bind.values = [0.0]");
    bench.skips(&scene, "fragmentStoresAndAtomics", &without(Feature::FragmentStoresAndAtomics));
    let scene = bench.quad(&STORAGE.replace("buffer", "readonly buffer"), "vec4(values[0])", "bind.values = [0.0]");
    bench.plan_on(&scene, &without(Feature::FragmentStoresAndAtomics)).unwrap();
    let scene = bench.quad("layout(location = 0) in vec2 vUv;", "vUv.xyxy", "");
    bench.skips(&scene, "4 fragment input components", &|caps| caps.limits.max_fragment_input_components = 0);

    let scene = bench.quad("#extension GL_EXT_fragment_shading_rate : require", "vec4(gl_ShadingRateEXT)", "");
    let offered = bench.plan_on(&scene, &|caps| caps.extensions.extend(["VK_KHR_fragment_shading_rate".into()]));
    assert!(offered.unwrap().device.extensions.contains("VK_KHR_fragment_shading_rate"));
}

#[test]
fn a_vulkan_that_is_not_asked_for_is_not_there() {
    let bench = Bench::new();
    let scene = bench.load("v.shader_test", "[require]\nvulkan 1.4\n[test]\nclear\n");
    let mut caps = bench.harness.caps().clone();
    caps.api_version = vk::make_api_version(0, 1, 4, 300);
    assert!(matches!(Plan::check_requirements(&scene, &caps), Err(Refusal::Unsupported(_))));
}

#[test]
fn the_portability_subset_skips_only_what_it_lacks() {
    let bench = Bench::new();
    let lit = |keys: &str| bench.lit(&format!("{LIT_BINDS}{keys}"));
    bench.plan_on(&lit(""), &subset).unwrap();
    for (keys, feature) in [
        ("topology = 'triangle_fan'", "triangleFans"),
        ("polygon = 'point'", "pointPolygons"),
        ("stencil = { reference = 1 }\nstencil_back = { reference = 2 }", "separateStencilMaskRef"),
        ("blend = { src = 'constant_alpha', dst = 'one' }", "constantAlphaColorBlendFactors"),
    ] {
        bench.skips(&lit(keys), feature, &subset);
    }
    bench.skips(&lit(""), "a vertex stride of", &|caps| caps.stride_alignment = 7);
    let scene = bench.quad("layout(location = 0) in vec2 vUv;", "interpolateAtCentroid(vUv).xyxy", "");
    bench.skips(&scene, "shaderSampleRateInterpolationFunctions", &subset);

    // An attribute that nothing feeds cannot have a stride of 0 there.
    bench.sandbox.write("gl.vert", super::GL_VERTEX.replace("out vec2", "in vec4 aSpare; out vec2"));
    for (spare, bytes) in [("", 16), (", aSpare = [1, 2, 3]", 12)] {
        let scene = lit(&format!("instances = 3\nattributes = {{ aPosition = 'position', aUv = 'uv'{spare} }}"));
        let plan = bench.plan_on(&scene, &subset).unwrap();
        let spare = plan.pipelines[0].graphics().unwrap().attributes[2];
        assert_eq!((spare.stride, spare.divisor), (bytes, Some(1)));
        assert!(plan.buffers.iter().any(|buffer| buffer.size == 3 * u64::from(bytes)));
    }
}

const SAMPLED: &str =
    "IMAGE i FORMAT R32_SFLOAT DIM_2D WIDTH 2 HEIGHT 2 FILL 1\nBUFFER b DATA_TYPE float SIZE 1 FILL 0";

#[test]
fn a_script_filters_only_what_can_be_filtered() {
    let bench = Bench::new();
    let before = format!("{SAMPLED}\nSAMPLER m MAG_FILTER linear");
    for (declared, read, binds) in [
        ("sampler2D t;", "t", "combined_image_sampler SAMPLER m DESCRIPTOR_SET 0 BINDING 1"),
        (
            "texture2D t; layout(set = 0, binding = 2) uniform sampler m;",
            "sampler2D(t, m)",
            "sampled_image DESCRIPTOR_SET 0 BINDING 1\nBIND SAMPLER m DESCRIPTOR_SET 0 BINDING 2",
        ),
    ] {
        let main = format!("void main() {{ values[0] = textureLod({read}, vec2(0), 0.0).x; }}");
        let shader = format!("{STORAGE} layout(set = 0, binding = 1) uniform {declared} {main}");
        let scene = bench.compute(&shader, &before, &format!("{AS_STORAGE}\nBIND BUFFER i AS {binds}"));
        let unfiltered = |caps: &mut DeviceCaps, tries: bool| {
            format_of(caps, vk::Format::R32_SFLOAT).optimal_tiling_features &= !Ability::SAMPLED_IMAGE_FILTER_LINEAR;
            caps.tries_unlisted_textures = tries;
        };
        bench.skips(&scene, "linear filtering of R32_SFLOAT", &|caps| unfiltered(caps, false));
        bench.plan_on(&scene, &|caps| unfiltered(caps, true)).unwrap();
    }
}

#[test]
fn an_image_that_the_driver_will_not_make_is_a_skip() {
    let mut bench = Bench::new();
    let mut plan = bench.plan(&bench.lit(LIT_BINDS)).unwrap();
    plan.images[0].image.layers = 1 << 20;
    let Err(Halt::Refused(Refusal::Lacking(skip))) = bench.harness.run_plan(&plan, &mut PipelineCache::default())
    else {
        panic!("not a skip");
    };
    assert_has(&skip.message, "R8G8B8A8_UNORM as a 2D array with 1 levels and 1048576 layers");
}

#[test]
fn an_unlisted_format_is_tried_only_as_a_texture_and_after_a_trial() {
    let bench = Bench::new();
    let unlisted = |caps: &mut DeviceCaps| {
        *format_of(caps, vk::Format::R32_SFLOAT) = Default::default();
        caps.tries_unlisted_textures = true;
    };
    let script = |declared: &str, read: &str, bound: &str| {
        let shader =
            format!("{STORAGE} layout(set = 0, binding = 1{declared} t; void main() {{ values[0] = {read}.x; }}");
        let binds = format!("{AS_STORAGE}\nBIND BUFFER i AS {bound} DESCRIPTOR_SET 0 BINDING 1");
        bench.compute(&shader, &format!("{SAMPLED}\nSAMPLER m"), &binds)
    };
    let sampled = script(") uniform sampler2D", "texelFetch(t, ivec2(0), 0)", "combined_image_sampler SAMPLER m");
    let trials = bench.plan_on(&sampled, &unlisted).unwrap().unlisted;
    assert_eq!(Vec::from_iter(trials.iter().map(|trial| trial.to_string())), ["R32_SFLOAT textures"]);
    let stored = script(", r32f) uniform image2D", "imageLoad(t, ivec2(0))", "storage_image");
    bench.skips(&stored, "R32_SFLOAT storage images", &unlisted);
}

#[test]
fn a_trial_tells_a_format_that_works_from_one_that_reads_as_zero() {
    let mut bench = Bench::new();
    let span = bench.lit(LIT_BINDS).steps[0].span.clone();
    for unlisted in [
        Unlisted::Texture(Format::new(vk::Format::R8G8B8A8_SRGB)),
        Unlisted::Texture(Format::new(vk::Format::R16G16_SINT)),
        Unlisted::TexelBuffer(Format::new(vk::Format::R8_SNORM)),
        Unlisted::Samples(Format::RGBA8, 4),
    ] {
        let mut plan = bench.plan(&trial::scene(&span, unlisted)).unwrap();
        let mut failures = |plan: &Plan| {
            let execution = bench.harness.run_plan(plan, &mut PipelineCache::default()).unwrap();
            assert!(execution.checks == 1 && execution.messages.is_empty(), "{unlisted}: {execution:?}");
            execution.failures.len()
        };
        assert_eq!(failures(&plan), 0, "{unlisted}");
        // Its source is the first buffer that it uses.
        plan.buffers[0].data = Default::default();
        assert_eq!(failures(&plan), 1, "{unlisted}");
    }
}

#[test]
fn a_sampler_that_nothing_reads_or_sets_does_no_harm() {
    let mut bench = Bench::new();
    for declared in ["sampler2D", "isamplerCube", "sampler2DShadow[3]", "sampler", "texture2D"] {
        let scene = bench.quad(&format!("layout(set = 0, binding = 0) uniform {declared} spare;"), "vec4(1)", "");
        let execution = bench.harness.execute(&scene).unwrap();
        assert!(execution.failures.is_empty() && execution.messages.is_empty(), "{declared}: {execution:?}");
        assert_eq!(execution.captures[0].picture.pixel(0, 0), [1.0; 4]);
    }
}
