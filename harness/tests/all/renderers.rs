//! What scenes say of real renderers: parts of textures, frames, addresses and buffer goldens, and their faults.

use shaderproof::Config;
use shaderproof::formats::toml::parse_str;
use shaderproof::harness::{Execution, Halt, Harness};
use shaderproof::scene::{Refusal, Step};

use crate::support::{Sandbox, assert_has};

const VULKAN: &str = "#version 450\nlayout(local_size_x = 1) in;\n";

struct Bench {
    sandbox: Sandbox,
    harness: Harness,
}

impl Bench {
    fn new() -> Self {
        let sandbox = Sandbox::project();
        let fragment = |name: &str, inputs: &str, value: &str| {
            let text = format!("#version 330\n{inputs}\nout vec4 color;\nvoid main() {{ color = {value}; }}");
            sandbox.write(&format!("scenes/{name}.frag"), text);
        };
        fragment("flat", "uniform vec4 uColor;", "uColor");
        fragment("white", "", "vec4(1)");
        fragment("last", "uniform sampler2D uImage;", "textureLod(uImage, vec2(0.5), 99.0)");
        fragment("cube", "uniform samplerCube uImage;", "texture(uImage, vec3(0, 1, 0))");
        fragment("add", "uniform sampler2D uImage;", "texelFetch(uImage, ivec2(0), 0) + 1.0");
        let pointers = "#extension GL_EXT_buffer_reference : require
            layout(buffer_reference) buffer Cell { int value; };
            layout(buffer_reference) readonly buffer Link { Cell cell; };
            layout(push_constant) uniform Job { Link link; };
            void main() { link.cell.value = 7; }";
        sandbox.write("scenes/follow.comp", format!("{VULKAN}{pointers}"));
        let fill = "struct Body { vec3 at; uint id; };
            layout(set = 0, binding = 0) buffer Bodies { Body bodies[]; };
            layout(push_constant) uniform Job { float y; };
            void main() { bodies[0] = Body(vec3(0), 5); bodies[1] = Body(vec3(0, y, 0), 6); }";
        sandbox.write("scenes/fill.comp", format!("{VULKAN}{fill}"));
        Self { sandbox, harness: Harness::new(&Config::default()).unwrap() }
    }

    /// `DRAW name` starts a pass that draws `name.frag`.
    fn execute(&mut self, text: &str) -> Result<Execution, String> {
        let line = |line: &str| match line.trim().strip_prefix("DRAW ") {
            Some(name) => format!("[[pass]]\nshader = ['quad.vert', '{name}.frag']\nmesh = 'quad'\n"),
            None => format!("{line}\n"),
        };
        let text = format!("size = [4, 4]\n{}", text.lines().map(line).collect::<String>());
        let scene = parse_str(self.sandbox.path("scenes/s.toml"), &text).map_err(|error| error.to_string())?;
        self.harness.execute(&scene).map_err(|halt| halt.to_string())
    }

    #[track_caller]
    fn holds(&mut self, text: &str) {
        let execution = self.execute(text).unwrap();
        assert!(execution.checks > 0 && execution.failures.is_empty(), "{:?}", execution.failures);
        assert_eq!(execution.messages, []);
    }

    #[track_caller]
    fn refuses(&mut self, text: &str, reason: &str) {
        assert_has(&self.execute(text).map(drop).unwrap_err(), reason);
    }
}

const STACK: &str = "texture.stack = { size = [8, 8], layers = 6, levels = 3 }\n";

#[test]
fn a_pass_draws_into_one_layer_of_one_level_and_the_rest_stays_zero() {
    let mut bench = Bench::new();
    let expect = |layer, level, value| {
        format!(
            "[[expect]]\ntexture = 'stack'\nlayer = {layer}\nlevel = {level}\nat = [0, 0]\nsize = [4, 4]\nvalue = {value}\n"
        )
    };
    let checks = [expect(2, 1, 1), expect(1, 1, 0), expect(2, 0, 0)].concat();
    bench.holds(&format!("{STACK}DRAW white\ninto = {{ texture = 'stack', layer = 2, level = 1 }}\n{checks}"));

    let drawn = format!("{STACK}DRAW white\ninto = {{ texture = 'stack', layer = 2 }}\n");
    let white = "[[expect]]\nat = [0, 0]\nvalue = 1";
    bench.holds(&format!("{drawn}DRAW cube\nbind.uImage = {{ texture = 'stack', level = 0 }}\n{white}"));
    bench.holds(&format!("{drawn}DRAW last\nbind.uImage = {{ texture = 'stack', layer = 2, level = 0 }}\n{white}"));

    for (keys, reason) in [
        ("into = { texture = 'stack', layer = 6 }", "`stack` has no layer 6"),
        ("into = { texture = 'stack', level = 3 }", "`stack` has no level 3"),
        ("into = { texture = 'stack' }\nsize = [2, 2]", "the pass is 2x2, and level 0 of `stack` is 8x8"),
        ("into = { texture = 'stack' }\nformat = 'r32f'", "`into` settles the format"),
        ("each.FACE = 6", "only the last be kept"),
        ("each = { A = 100, B = 100 }", "the limit of 4096 combinations"),
        ("multiview = true", "`multiview` needs layers"),
        ("[[pass.draw]]\ntarget.colour.blend = 'add'", "no fragment output `colour`"),
    ] {
        bench.refuses(&format!("{STACK}DRAW white\n{keys}"), reason);
    }
    let feedback = "DRAW last\ninto = { texture = 'stack' }\nbind.uImage = { texture = 'stack', layer = 0 }";
    bench.refuses(&format!("{STACK}{feedback}"), "reads a target that this draw writes");
}

#[test]
fn each_view_of_a_clipped_triangle_goes_to_its_own_layer() {
    let mut bench = Bench::new();
    let header = "#version 450\n#extension GL_EXT_multiview : require\n";
    // It covers the target, and its far corners lie behind the far plane.
    let vertex = "const vec3 CORNERS[] = { vec3(-1, -1, 0), vec3(99, -1, 2), vec3(-1, 99, 2) };
        void main() { gl_Position = vec4(CORNERS[gl_VertexIndex], 1); }";
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(0.2 * (gl_ViewIndex + 1)); }";
    bench.sandbox.write("scenes/views.vert", format!("{header}{vertex}"));
    bench.sandbox.write("scenes/views.frag", format!("{header}{fragment}"));
    let expect = |(layer, value)| {
        format!("[[expect]]\ntexture = 'eyes'\nlayer = {layer}\nat = [0, 0]\nsize = [4, 4]\nvalue = {value}\n")
    };
    let checks = [(0, 0.2), (1, 0.4), (2, 0.6)].map(expect).concat();
    for samples in [1, 4] {
        bench.holds(&format!(
            "texture.eyes = {{ size = [4, 4], layers = 3 }}
            [[pass]]
            into = {{ texture = 'eyes', layers = 3 }}
            multiview = true
            samples = {samples}
            shader = ['views.vert', 'views.frag']
            vertices = 3
            {checks}"
        ));
    }
}

#[test]
fn outputs_are_read_with_mips_or_as_the_faces_of_a_cube() {
    let mut bench = Bench::new();
    let passes =
        "DRAW white\nname = 'half'\nscissor = [0, 0, 2, 4]\nDRAW flat\nname = 'dim'\nbind.uColor = [0.2, 0, 0, 1]\n";
    let mips = "DRAW last\nbind.uImage = { pass = 'half', mips = true }";
    bench.holds(&format!("{passes}{mips}\n[[expect]]\nat = [0, 0]\nvalue = 0.5"));
    let faces = ["half", "half", "dim", "half", "half", "half"].map(|pass| format!("{{ pass = '{pass}' }}")).join(", ");
    bench.holds(&format!("{passes}DRAW cube\nbind.uImage.faces = [{faces}]\n[[expect]]\nat = [0, 0]\nvalue = 0.2"));
}

#[test]
fn mips_follow_what_a_dispatch_stores_until_a_pass_fills_one_itself() {
    let mut bench = Bench::new();
    let store = "layout(set = 0, binding = 0, rgba8) writeonly uniform image2D level;
        void main() { imageStore(level, ivec2(0), vec4(0.8)); }";
    bench.sandbox.write("scenes/store.comp", format!("{VULKAN}{store}"));
    let scene = |before: &str, last: f64| {
        format!(
            "texture.t = {{ size = [2, 2], mips = true }}\n{before}
            [[pass]]\nshader = 'store.comp'\ndispatch = [1]\nbind.level = {{ texture = 't' }}
            DRAW last\nbind.uImage = {{ texture = 't' }}\n[[expect]]\nat = [0, 0]\nvalue = {last}"
        )
    };
    bench.holds(&scene("", 0.2));
    bench.holds(&scene("DRAW white\ninto = { texture = 't', level = 1 }", 1.0));
}

#[test]
fn only_a_long_array_takes_a_short_list() {
    let mut bench = Bench::new();
    let shader = "#version 330\nuniform sampler2D uAll[N];\nout vec4 color;\nvoid main() { color = texture(uAll[AT], vec2(0)); }";
    bench.sandbox.write("scenes/array.frag", shader);
    let scene = |length: u32, at: u32| {
        format!(
            "DRAW array\ndefines = {{ N = {length}, AT = {at} }}\nbind.uAll = [{{ fill = 0.2 }}, {{ fill = 0.4 }}]
            [[expect]]\nat = [0, 0]\nvalue = 0.4"
        )
    };
    bench.holds(&scene(20, 1));
    bench.refuses(&scene(20, 2), "`uAll[2]`, which nothing sets");
    bench.refuses(&scene(3, 1), "has 3 elements, and 2 are given");
}

#[test]
fn a_thousand_frames_follow_one_another() {
    let mut bench = Bench::new();
    // The first pass reads what the second left, so each frame adds 2.
    let passes = "DRAW add\nname = 'a'\nformat = 'r32f'\nbind.uImage = { pass = 'b', previous = true }
        DRAW add\nname = 'b'\nformat = 'r32f'\nbind.uImage = { pass = 'a' }\n";
    let expect =
        |frame: u32| format!("[[expect]]\nframe = {frame}\nat = [0, 0]\nvalue = {}\ntolerance = 0\n", 2 * frame);
    bench.holds(&format!("frames = 1200\n{passes}{}", [1, 2, 3, 700, 1200].map(expect).concat()));
    bench.refuses(&format!("frames = 4\n{passes}{}", expect(5)), "there is no frame 5");
    bench.refuses(&format!("frames = 0\n{passes}"), "from 1 frame");
    bench.refuses(&passes.replace(", previous = true", ""), "there is no earlier pass called `b`");
}

#[test]
fn a_pointer_is_never_a_raw_number_or_left_out() {
    let mut bench = Bench::new();
    let scene = |link: &str, bind: &str| {
        format!(
            "buffer.cell.bytes = 4\nbuffer.link = {link}\n[[pass]]\nshader = 'follow.comp'\ndispatch = [1]\n{bind}
            [[expect]]\nbuffer = 'cell'\nmember = 'value'\nvalue = 7"
        )
    };
    let sound = "{ bytes = 8, addresses.0 = 'cell' }";
    let bound = "bind.link = { address = 'link' }";
    bench.holds(&scene(sound, bound));
    bench.refuses(&scene(sound, "bind.link = 4096"), "cannot take a number");
    bench.refuses(&scene(sound, "bind.push_constants = { bytes = 8 }"), "is not given an address");
    bench.refuses(&scene(sound, "bind.link = { address = 'link', offset = 8 }"), "`link` has 8 bytes");
    bench.refuses(&scene("{ type = 'uint', data = [4096, 0] }", bound), "holds no address");
}

#[test]
fn a_bind_may_serve_some_draws_and_must_serve_one() {
    let mut bench = Bench::new();
    let scene = |more: &str| {
        format!(
            "[[draws.all]]\nmesh = 'quad'\nbind.uColor = [0.4, 0, 0, 1]\n{more}
            [[pass]]\nshader = ['quad.vert', 'white.frag']\ndraws = 'all'
            [[pass]]\nshader = ['quad.vert', 'flat.frag']\ndraws = 'all'\n[[expect]]\nat = [0, 0]\nvalue = 0.4"
        )
    };
    bench.holds(&scene(""));
    bench.refuses(&scene("attributes = { aPos = 'position', aUv = 'uv' }"), "has no attribute `aUv`");
    bench.refuses(&scene("bind.uColour = 1"), "has no input `uColour`");
}

#[test]
fn a_bind_may_serve_some_cases_and_must_serve_one() {
    let sandbox = Sandbox::project();
    let shader = "#version 330\nout vec4 color;\n#if defined(A) && defined(B)\nuniform float uBoth;\n#else
        const float uBoth = 0.4;\n#endif\nvoid main() { color = vec4(uBoth); }";
    sandbox.write("scenes/both.frag", shader);
    let scene = |exclude: &str| {
        let pass = "[[pass]]\nshader = ['quad.vert', 'both.frag']\nmesh = 'quad'\nbind.uBoth = 0.4";
        let matrix = format!("[matrix]\nA = [false, true]\nB = [false, true]\nexclude = [{exclude}]");
        sandbox
            .write("scenes/m.toml", format!("golden = false\n{matrix}\n{pass}\n[[expect]]\nat = [0, 0]\nvalue = 0.4"));
    };
    scene("");
    assert_has(&sandbox.expect(0, "run --jobs 1 scenes/m.toml:A=false"), "2 passed");
    scene("{ A = true, B = true }");
    let text = sandbox.expect(1, "run --jobs 1");
    assert_has(&text, "has no input `uBoth`");
    assert_has(&text, "0 passed, 3 failed");
}

#[test]
fn a_buffer_golden_names_the_member_that_changed() {
    let Bench { sandbox, .. } = Bench::new();
    let scene = |y: &str| {
        let pass = format!(
            "[[pass]]\nshader = 'fill.comp'\ndispatch = [1]\nbind.Bodies = {{ buffer = 'bodies' }}\nbind.y = {y}"
        );
        sandbox.write("scenes/b.toml", format!("buffer.bodies = {{ bytes = 32, golden = true }}\n{pass}"));
    };
    scene("nan");
    assert_has(&sandbox.expect(1, "bless --jobs 1"), "NaN");
    scene("0.0002");
    sandbox.expect(0, "bless --jobs 1");
    scene("0.0002001");
    sandbox.expect(0, "run --jobs 1");
    scene("0");
    assert_has(&sandbox.expect(1, "run --jobs 1 --retries 0"), "`bodies[1].at.y`: golden 0.0002, actual 0");
}

#[test]
fn a_blank_picture_with_no_expectation_cannot_be_blessed() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("culled", 0.5, "clear = '#204080'\ncull = 'both'");
    assert_has(&sandbox.expect(1, "bless --jobs 1"), "the scene checks nothing");
    assert!(!sandbox.path("golden-images/culled").exists());
}

#[test]
fn a_handle_of_another_scene_is_an_error() {
    let Bench { sandbox, mut harness } = Bench::new();
    let pass = |name| format!("[[pass]]\nshader = ['quad.vert', '{name}.frag']\nmesh = 'quad'\n");
    let read = |text: String| parse_str(sandbox.path("scenes/s.toml"), &text).unwrap();
    let mut scene = read(pass("white"));
    let larger = read(pass("white") + &pass("flat"));
    scene.steps.extend(larger.steps.into_iter().rfind(|step| matches!(step.value, Step::Draw(_))));
    let Err(Halt::Refused(Refusal::Invalid(error))) = harness.execute(&scene) else { panic!("it is refused") };
    assert_eq!(error.message, "this uses a program that is not in the scene");
}
