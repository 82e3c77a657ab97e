use shaderproof_emitter::reflection::Dialect;
use shaderproof_emitter::reflection::Stage::{Fragment, Geometry, Vertex};
use shaderproof_emitter::{ClipDepth, DepthTextureMode, GlState, Options, spirv};

use super::{emitted, fragment, locations, loose_uniforms, offsets};
use crate::support::{assert_contains, compile, compile_with, refusal, resource};

#[test]
fn function_bodies_keep_their_spelling_and_layout() {
    let body = "float shade(inout float a[2],float distance)\n{\n\tfor (int i=0; i<2; ++i)  a[i] *= .5e0f;\n\n\
                \tswitch (int(distance)) { case 0x1: discard; default: break; }\n\treturn a[0]>1.?a[1]:-distance;\n}\n";
    assert_contains(&fragment(&format!("#version 330\n{body}void main() {{}}")), body);
}

#[test]
fn precision_is_dropped() {
    let text = fragment(
        "#version 300 es\nprecision mediump float;\nout lowp vec4 c;\nvoid main() {\n  precision lowp int;\n  highp float x = 1.0;\n}",
    );
    assert_contains(&text, "void main() {\n  float x = 1.0;\n}");
    assert!(!text.contains("mediump") && !text.contains("lowp"), "{text}");
}

#[test]
fn later_keywords_are_renamed_in_the_code_but_not_the_reflection() {
    let program = compile(&[(
        Fragment,
        "struct buffer { float sample; }; uniform buffer patch; uniform sampler2D texture; varying vec2 layout;
        float uint(float flat) { float sample_ = flat; return sample_; }
        void main() { gl_FragColor = texture2D(texture, layout) * uint(patch.sample); }",
    )]);
    assert_contains(emitted(&program, Fragment), "texture(texture_, layout_) * uint_(patch_.sample_1)");
    assert_eq!(loose_uniforms(&program)[0].ty.to_string(), "buffer");
    assert_eq!(resource(&program, "texture").binding.0, 1);
    assert_eq!(locations(&program.reflection.stages[0].inputs), [("layout", 0)]);
}

#[test]
fn names_may_be_those_that_the_translation_writes() {
    let program = compile(&[(
        Fragment,
        "#version 150\nstruct set { float x; }; struct location { set inner; }; uniform location where;
        uniform patch { float scale; }; out vec4 color;
        vec4 _Globals(float x) { return vec4(x); }
        void main() { color = _Globals(where.inner.x * scale); }",
    )]);
    assert_eq!(loose_uniforms(&program)[0].ty.to_string(), "location");
    assert!(resource(&program, "patch").used);
}

#[test]
fn another_stages_uniform_hides_nothing() {
    let program = compile(&[
        (Vertex, "struct L { int i; }; float gain = 2.0; void main() { gl_Position = vec4(length(vec2(gain))); }"),
        (Fragment, "struct L { vec2 v; }; uniform float gain, length; uniform L l; void main() {}"),
    ]);
    assert_contains(emitted(&program, Vertex), "float gain_1;\n    float length_1;\n    L_1 l;");
    assert_eq!(offsets(loose_uniforms(&program)), [("gain", 0), ("length", 4), ("l", 16)]);
}

#[test]
fn old_scope_rules_hold() {
    let text = fragment(
        "float f(float x) { float x = 2.0; return x; }
        void main() { float sin = 1.0; struct { struct I { float v; } i; } s; for (int i = 0; i < 1; i++) { int i = 1; }
        gl_FragColor = vec4(sin(sin), I(1.0).v, f(1.0), s.i.v); }",
    );
    assert_contains(&text, "{ float x_ = 2.0; return x_; }");
    assert_contains(&text, "vec4(sin(sin_), I_1(1.0).v");
    assert_contains(&fragment("void main() { int i = 1; do int i = 0; while (i < 1); }"), "do { int i = 0; } while");
}

#[test]
fn an_array_is_as_long_as_its_initialiser_or_else_its_highest_index() {
    let text = fragment(
        "#version 430\nfloat[3] three() { return float[](1, 2, 3); } float open[]; out vec4 c;
        void main() { float made[] = three(); c = vec4(made[0], made[int(c.x)], made.length(), open[4] * open.length()); }",
    );
    assert_contains(&text, "made.length(), open[4] * 5)");
}

#[test]
fn a_users_function_wins_and_leaves_the_other_overloads() {
    let text = fragment(
        "#version 100\nint max(int a, int b) { return a; } float round(float x) { return x; }
        const float K = max(1.0, 2.0);
        void main() { gl_FragColor = vec4(max(1, 2), max(K, 2.0), round(K), 1.0); }",
    );
    assert_contains(&text, "float max_(float a, float b) { return max(a, b); }");
    assert_contains(&text, "K = max(1.0, 2.0);");
    assert_contains(&text, "vec4(max_(1, 2), max_(K, 2.0), round_(K), 1.0)");
}

#[test]
fn an_argument_is_read_before_a_later_one_changes_it() {
    let text = fragment(
        "float seed, fixed_seed; float next() { return seed += 1.0; } float f(float a, float b) { return a - b; }
        float set(out float x) { return x = 1.0; }
        void main() { float x = fixed_seed = 1.0;
        f(x, x++); f(x, set(x)); f(seed, next());
        f(x, f(x, x)); f(x++, x); f(fixed_seed, next()); }",
    );
    assert_contains(&text, "f((true ? x : x), x++); f((true ? x : x), set(x)); f((true ? seed : seed), next());");
    assert_contains(&text, "f(x, f(x, x)); f(x++, x); f(fixed_seed, next());");
}

#[test]
fn compatibility_names_are_ordinary_inputs() {
    let program = compile(&[
        (Vertex, "void main() { gl_Position = ftransform(); gl_FrontColor = gl_Color * gl_DepthRange.far; }"),
        (Fragment, "void main() { gl_FragData[2] = gl_Color; }"),
    ]);
    assert_eq!(locations(program.reflection.attributes()), [("gl_Vertex", 0), ("gl_Color", 1)]);
    assert_eq!(locations(program.reflection.outputs()), [("gl_FragData[2]", 2)]);
    let uniforms = loose_uniforms(&program);
    assert_eq!(offsets(uniforms), [("gl_DepthRange", 0), ("gl_ModelViewProjectionMatrix", 16)]);
    assert_eq!(uniforms[1].initializer.as_ref().unwrap()[..6], [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_contains(emitted(&program, Vertex), "_FrontColor = _saturate(_FrontColor);");
}

#[test]
fn texture_functions_and_rectangles_become_modern() {
    let text = fragment(
        "#version 140\nuniform sampler2DShadow depth; uniform sampler2DRect r; uniform samplerCube sky; out vec4 c;
        vec4 at(sampler2DRect s, ivec2 p) { return texelFetch(s, p) / vec4(textureSize(s), 1, 1); }
        void main() { c = shadow2DProj(depth, c) + texture2DRect(r, c.xy) + textureCubeLod(sky, c.xyz, 1.0); }",
    );
    assert_contains(&text, "at(sampler2D s, ivec2 p) { return texelFetch(s, p, 0) / vec4(textureSize(s, 0), 1, 1); }");
    assert_contains(&text, "vec4(vec3(textureProj(depth, c)), 1.0) + texture(r, _from_texels(r, c.xy)) + textureLod(");
}

#[test]
fn the_spellings_of_gpu_shader4_are_known() {
    let text = fragment(
        "#version 120\n#extension GL_EXT_gpu_shader4 : require
        uniform sampler2D s; flat varying unsigned int n; varying out vec4 c;
        void main() { unsigned int m = n; c = truncate(texelFetch2D(s, textureSize2D(s, 0) - int(m), 0)); }",
    );
    assert_contains(&text, "{ uint m = n; c = trunc(texelFetch(s, textureSize(s, 0) - int(m), 0)); }");
}

#[test]
fn samplers_leave_their_structs_and_nested_arrays() {
    let program = compile(&[(
        Fragment,
        "#version 430\nstruct Maps { sampler2D all[3]; }; struct Layer { float gain; sampler2D image; };
        uniform Layer layers[2]; uniform Maps maps[2]; uniform B { vec4 v; } b[2][2]; uniform int i; out vec4 c;
        vec4 fetch(Layer l) { return l.gain * texture(l.image, c.xy); }
        void main() { c = fetch(layers[i]) + texture(maps[1].all[i], c.xy) * maps.length() + b[1][i].v; }",
    )]);
    let expected = "fetch(layers[i], layers_image[i]) + texture(maps_all[int(1) * 3 + int(i)], c.xy) * 2 + b[int(1) * 2 + int(i)].v";
    assert_contains(emitted(&program, Fragment), expected);
    assert_eq!(resource(&program, "maps[].all").element_name(4), "maps[1].all[1]");
    assert_eq!(offsets(loose_uniforms(&program)), [("layers", 0), ("i", 32)]);
}

#[test]
fn built_ins_keep_their_opengl_meaning() {
    let program = compile(&[
        (Vertex, "#version 150\nvoid main() { gl_Position = vec4(gl_VertexID, gl_InstanceID, 0, 1); }"),
        (
            Fragment,
            "#version 150\nlayout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord; out vec4 c;
            void main() { c = gl_FragCoord * gl_PointCoord.y; }",
        ),
    ]);
    assert_contains(emitted(&program, Vertex), "vec4(gl_VertexIndex, (gl_InstanceIndex - gl_BaseInstanceARB), 0, 1)");
    assert_contains(
        emitted(&program, Fragment),
        "_FramebufferHeight - gl_FragCoord.y, gl_FragCoord.zw) - vec4(0.5, 0.5,",
    );
    assert_contains(emitted(&program, Fragment), "1.0 - gl_PointCoord.y");
    assert_eq!(offsets(loose_uniforms(&program)), [("gl_FramebufferHeight", 0)]);
}

#[test]
fn only_the_last_vertex_stage_remaps_depth_and_sizes_points() {
    let options = Options { clip_depth: ClipDepth::Remap, draws_points: true, ..Options::default() };
    let remap = "gl_Position.z = (gl_Position.z + gl_Position.w) * 0.5;";
    let vertex = (Vertex, "#version 150\nvoid main() { gl_Position = vec4(1); return; }");
    let program = compile_with(&[vertex], &options);
    assert_contains(emitted(&program, Vertex), &format!("_main();\n    gl_PointSize = 1.0;\n    {remap}"));
    let conventions = program.reflection.conventions;
    assert!(conventions.depth_remapped && !conventions.negative_one_to_one_depth);

    let geometry = "#version 150\nlayout(points) in; layout(line_strip, max_vertices = 2) out;
        void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); EmitVertex(); }";
    let program = compile_with(&[vertex, (Geometry, geometry)], &options);
    assert!(!emitted(&program, Vertex).contains(remap) && !emitted(&program, Geometry).contains("gl_PointSize"));
    assert_contains(emitted(&program, Geometry), "(_finish_vertex(), EmitVertex(), _next_vertex());");
    assert_contains(emitted(&program, Geometry), "void _finish_vertex() {\n    _kept0 = gl_Position;");
    assert_contains(emitted(&program, Geometry), "void _next_vertex() {\n    gl_Position = _kept0;");
    assert_contains(emitted(&program, Geometry), remap);
}

#[test]
fn doubles_may_arrive_as_pairs_of_uints() {
    let text = "#version 410\nin float f; in dvec3 d[1]; void main() { gl_Position = vec4(d[0], f); }";
    let program = compile_with(&[(Vertex, text)], &Options { split_double_attributes: true, ..Options::default() });
    assert_contains(emitted(&program, Vertex), "layout(location = 2, component = 0) in uvec2 d_bits_1;");
    assert_contains(emitted(&program, Vertex), "dvec3[1] d = dvec3[1](dvec3(_doubles(d_bits), _doubles(d_bits_1)));");
    assert_eq!(program.reflection.attributes()[1].ty.to_string(), "dvec3[1]");
}

#[test]
fn opengl_state_is_compiled_in() {
    let gl_state = GlState {
        clip_planes: Some(0b10),
        two_sided_color: true,
        flat_shading: true,
        extra_draw_buffers: 1,
        depth_texture_mode: DepthTextureMode::Alpha,
    };
    let options = Options { gl_state, ..Options::default() };
    let stages = [
        (Vertex, "void main() { gl_ClipVertex = gl_BackColor = gl_FrontColor = gl_Vertex; }"),
        (Fragment, "uniform sampler1DShadow s; void main() { gl_FragColor = shadow1D(s, gl_Color.xyz); }"),
    ];
    let program = compile_with(&stages, &options);
    let distances = "gl_ClipDistance[0] = 0.0;\n    gl_ClipDistance[1] = _distance(_ClipPlane[1], _ClipVertex);";
    assert_contains(emitted(&program, Vertex), distances);
    assert_eq!(locations(program.reflection.outputs()), [("gl_FragColor", 0), ("gl_FragData[1]", 1)]);
    assert_contains(emitted(&program, Fragment), "_FragData1 = _FragColor;");
    assert_contains(emitted(&program, Fragment), "flat in vec4 _BackColor;");
    assert_contains(
        emitted(&program, Fragment),
        "vec4(0.0, 0.0, 0.0, texture(s, (gl_FrontFacing ? _Color : _BackColor).xyz))",
    );

    let written = "#version 130\nvoid main() { gl_ClipDistance[0] = gl_ClipDistance[1] = -1.0; }";
    assert_contains(emitted(&compile_with(&[(Vertex, written)], &options), Vertex), "gl_ClipDistance[0] = 0.0;\n}");
    assert!(!emitted(&compile(&[(Vertex, written)]), Vertex).contains("= 0.0"));
}

#[test]
fn what_vulkan_cannot_express_is_named() {
    for (text, message) in [
        ("#version 400\nsubroutine float pick();", "test.frag:2: error: Vulkan has no subroutines"),
        ("#version 420\nvoid f(atomic_uint c) {} void main() {}", "test.frag:2: error: an atomic counter cannot be"),
    ] {
        assert_contains(&refusal(&[(Fragment, text)]), message);
    }
}

#[test]
fn mistakes_are_shown_at_the_users_line() {
    for (text, message) in [
        ("uniform float u;\nvoid main() {\n  float x = u\n}", "test.frag:3: error: expected `;`, not `}`"),
        ("uniform float u;\nuniform float u;", "test.frag:2: error: `u` is already declared"),
        ("uniform float u;\n\nvoid main() {\n  u = 1.0;\n}", "test.frag:4: error: "),
        ("#define BAD nothing\nvoid main() {\n  gl_FragColor = BAD;\n}", "test.frag:3: error: "),
        ("uniform float u;", "test.frag:1: error: the fragment shader has no `main` function"),
    ] {
        assert_contains(&refusal(&[(Fragment, text)]), message);
    }
}

#[test]
fn max_passes_over_a_nan_only_in_a_gl_program() {
    const EXTENDED: u16 = 12;
    const F_MAX: u32 = 40;
    const N_MAX: u32 = 80;
    let text = "#version 450\nlayout(location = 0) out float c; void main() { c = max(gl_FragCoord.x, 1.0); }";
    let function = |dialect| {
        let program = compile_with(&[(Fragment, text)], &Options { dialect: Some(dialect), ..Options::default() });
        let all = spirv::instructions(&program.modules[0].spirv).unwrap();
        all.iter().find(|each| each.opcode == EXTENDED).unwrap().operands[3]
    };
    assert_eq!([Dialect::Gl, Dialect::Vulkan].map(function), [N_MAX, F_MAX]);
}

#[test]
fn an_external_texture_is_a_2d_one() {
    let text = "#version 100\n#extension GL_OES_EGL_image_external : require\nuniform samplerExternalOES camera;
        vec4 look(samplerExternalOES s) { return texture2D(s, vec2(0)); } void main() { gl_FragColor = look(camera); }";
    assert_contains(&fragment(text), "uniform sampler2D camera;");
}

#[test]
fn names_that_only_glslang_has_a_use_for_stay_the_users() {
    let text = fragment(
        "#version 330
        struct Ray { float length; }; uniform Ray ray; out vec4 c;
        float max3(float a, float b, float d) { return a; }
        float average(float a, float b) { return a; }
        void main() { c = vec4(max3(1.0, 2.0, 3.0), average(1, 2), ray.length, c.length()); }",
    );
    assert_contains(&text, "vec4(max3_(1.0, 2.0, 3.0), average_(1, 2), ray.length_, c.length())");
    let polyfill = "vec2 mix(vec2 a, vec2 b, bvec2 pick) { return mix(a, b, vec2(pick)); }\nvoid main() {}";
    assert_contains(&fragment(polyfill), "vec2 mix_(vec2 a, vec2 b, bvec2 pick) { return mix_(a, b, vec2(pick)); }");
}

#[test]
fn the_index_of_a_converted_out_argument_is_worked_out_before_the_call() {
    let text = fragment(
        "#version 120
        void f(inout int i, out int x) { x = 4; i = 0; }
        void main() { int i = 1; ivec4 same; f(i, same[i]); f(i, gl_FragColor[i]); }",
    );
    assert_contains(&text, "f(i, same[i]); (_index = int(i), f(i, _FragColor[_index]));");
}

#[test]
fn lights_and_materials_are_uniforms() {
    let text = "void main() { gl_FragColor = gl_LightSource[1].diffuse * gl_FrontMaterial.diffuse + gl_FrontLightProduct[0].ambient; }";
    let program = compile(&[(Fragment, text)]);
    let members = &program.reflection.resources[0].kind.block().unwrap().members;
    let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
    assert_eq!(names, ["gl_LightSource", "gl_FrontMaterial", "gl_FrontLightProduct"]);
}
