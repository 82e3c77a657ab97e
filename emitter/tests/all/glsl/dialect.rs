use shaderproof_emitter::Options;
use shaderproof_emitter::reflection::Dialect::{self, Gl, Vulkan};
use shaderproof_emitter::reflection::Stage::{Fragment, Vertex};

use crate::support::{assert_contains, compile_with, refusal, try_compile};

const EITHER: &str = "layout(binding = 3) uniform sampler2D s;\nlayout(location = 0) out vec4 c;\n\
                      void main() { c = texture(s, vec2(0)); }";

#[track_caller]
fn dialect(text: &str, options: &Options) -> Dialect {
    compile_with(&[(Fragment, text)], options).reflection.dialect
}

#[test]
fn constructs_decide_and_then_the_version() {
    for (text, expected) in [
        ("#version 450\nuniform float loose;\nvoid main() {}", Gl),
        ("#version 450\nout vec4 c;\nvoid main() {}", Gl),
        ("#version 450\nuniform sampler2D s;\nvoid main() {}", Gl),
        ("#version 450 compatibility\nvoid main() { gl_FragColor = vec4(1); }", Gl),
        ("#version 430\nlayout(set = 1, binding = 0) uniform sampler2D s;\nvoid main() {}", Vulkan),
        ("#version 430\nlayout(push_constant) uniform P { float set; };\nvoid main() {}", Vulkan),
        ("#version 450\n#ifndef VULKAN\n#error\n#endif\nvoid main() {}", Vulkan),
        (&format!("#version 440\n{EITHER}"), Gl),
        (&format!("#version 450\n{EITHER}"), Vulkan),
    ] {
        assert_eq!(dialect(text, &Options::default()), expected, "{text}");
    }
}

#[test]
fn an_option_settles_it_or_demands_that_it_be_clear() {
    let text = format!("#version 450\n{EITHER}");
    let program = compile_with(&[(Fragment, &text)], &Options { dialect: Some(Gl), ..Options::default() });
    let sampler = &program.reflection.resources[0];
    assert_eq!((program.reflection.dialect, sampler.binding.0, sampler.unit), (Gl, 0, Some(3)));

    let strict = Options { require_clear_dialect: true, ..Options::default() };
    assert_contains(&try_compile(&[(Fragment, &text)], &strict).unwrap_err().message, "fits both");
    assert_eq!(dialect(&format!("#version 440\n{EITHER}"), &strict), Gl);
}

#[test]
fn a_mixture_shows_both_lines() {
    let error = refusal(&[
        (Vertex, "#version 450\n\nvoid main() { gl_Position = vec4(gl_VertexIndex); }"),
        (Fragment, "#version 450\nuniform vec4 tint;\nvoid main() {}"),
    ]);
    assert_contains(&error, "test.frag:2: error: the program mixes dialects: the loose uniform `tint`");
    assert_contains(&error, "test.vert:3: note: `gl_VertexIndex`");
}
