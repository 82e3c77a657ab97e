//! Vulkan GLSL goes to glslang as written, and its errors come back to the user's lines.

use shaderproof_emitter::reflection::Stage;
use shaderproof_emitter::source::{SourceFile, Span};
use shaderproof_emitter::{Code, Optimization, Options, StageSource, spirv};

use super::{assemble, compile_one, vulkan};
use crate::support::{assert_contains, compile_with, refusal, try_compile};

/// The text between `[name]` and the next `[` at the start of a line.
fn section(script: &std::sync::Arc<SourceFile>, name: &str) -> Span {
    let start = script.text().find(&format!("[{name}]\n")).unwrap() + name.len() + 3;
    script.span(start..start + script.text()[start..].find("\n[").unwrap() + 1)
}

#[test]
fn errors_name_the_line_of_the_script_through_includes() {
    let script = SourceFile::new(
        "case.amber",
        "[near.h]\n#error the wrong one\n[lib/near.h]\n\nfloat f() { return missing; }\n[lib/all.h]\n#include \"near.h\"\n\
         [shader]\n#version 450\n#include \"lib/all.h\"\nvoid main() {}\n[end]",
    );
    let mut options = vulkan();
    options.virtual_files =
        ["near.h", "lib/near.h", "lib/all.h"].map(|name| (name.into(), section(&script, name))).into();
    let source = StageSource::new(Stage::Compute, Code::Glsl(vec![section(&script, "shader")]));
    let error = compile_one(source, &options).unwrap_err().to_string();
    assert_contains(
        &error,
        "case.amber:5: error: 'missing' : undeclared identifier\n     5 | float f() { return missing; }",
    );
    assert_contains(&error, "|                    ^^^^^^^");
}

#[test]
fn assembly_errors_have_their_line() {
    let error = assemble("OpCapability Shader\n\n%x = OpNonsense\n").unwrap_err().to_string();
    assert_contains(&error, "test.spvasm:3: error: Invalid Opcode name 'OpNonsense'");
}

#[test]
fn units_of_one_stage_may_repeat_their_declarations() {
    let shared = "layout(binding = 0) buffer B {\n uint total;\n};\nuint twice(uint x);\n";
    let first = format!("#version 430\n{shared}void main() {{ total = twice(total); }}");
    let second = format!("// A comment.\n#version 450\n{shared}uint twice(uint x) {{ return total + x; }}");
    let program = compile_with(&[(Stage::Compute, &first), (Stage::Compute, &second)], &vulkan());
    assert_eq!(program.reflection.resources.len(), 1);
    let broken = second.replace("+ x", "+ y");
    let error = try_compile(&[(Stage::Compute, &first), (Stage::Compute, &broken)], &vulkan()).unwrap_err();
    assert_contains(&error.to_string(), "test.comp:7: error: 'y'");
}

#[test]
fn text_that_shaderc_cannot_take_is_an_error() {
    let error = try_compile(&[(Stage::Compute, "#version 450\n// \0\nvoid main() {}")], &vulkan()).unwrap_err();
    assert_contains(&error.to_string(), "test.comp:2: error");
    assert_contains(&assemble("OpCapability\0").unwrap_err().message, "NUL");
}

#[test]
fn one_binding_for_two_resources_suggests_gl() {
    let text = "#version 450\nlayout(binding = 0) uniform B { vec2 at; };\nlayout(binding = 0) uniform sampler2D image;
        layout(location = 0) out vec4 colour; void main() { colour = texture(image, at); }";
    let error = refusal(&[(Stage::Fragment, text)]);
    assert_contains(&error, "are both at binding 0");
    assert_contains(&error, "--dialect gl");
    assert_eq!(compile_with(&[(Stage::Fragment, text)], &vulkan()).reflection.resources.len(), 2);
}

#[test]
fn optimising_keeps_the_layout_and_the_names_but_not_the_source() {
    let text = "#version 330\nuniform vec4 uTint; uniform sampler2D uUnused; out vec4 colour;
        vec4 half_of(vec4 v) { return v * 0.5; }\nvoid main() { colour = half_of(uTint); /* secret */ }";
    let build = |optimization, debug_info| {
        compile_with(&[(Stage::Fragment, text)], &Options { optimization, debug_info, ..Options::default() })
    };
    let (plain, fast) = (build(Optimization::None, false), build(Optimization::Performance, false));
    assert_eq!(fast.reflection, plain.reflection);
    assert!(fast.modules[0].spirv.len() < plain.modules[0].spirv.len());
    let read = spirv::read(&fast.modules[0].spirv, Stage::Fragment, "main").unwrap();
    assert_eq!(read.resources[0].kind.block().unwrap().members[0].name, "uTint");
    let has_source = |words: &[u32]| String::from_utf8_lossy(&spirv::bytes_from_words(words)).contains("void main");
    assert!(!has_source(&fast.modules[0].spirv) && has_source(&build(Optimization::Size, true).modules[0].spirv));
}

#[test]
fn a_line_directive_changes_the_macro_and_not_the_messages() {
    let library = SourceFile::new("library.glsl", "#line 70 3\n\nfloat f() { return FAULT; }\n").whole();
    let error = |fault: &str, main: &str| {
        let mut options = Options { defines: vec![("FAULT".into(), fault.into())], ..vulkan() };
        options.virtual_files.insert("library.glsl".into(), library.clone());
        let text =
            format!("#version 450\n#line 1\n#include \"library.glsl\"\n  # line 40\nvoid main() {{ {main} }}\n\n\n");
        try_compile(&[(Stage::Fragment, &text)], &options).err().map(|error| error.to_string())
    };
    assert_contains(&error("1.0", "missing;").unwrap(), "test.frag:5: error");
    assert_contains(&error("missing", "").unwrap(), "library.glsl:3: error");
    assert_eq!(error("1.0", "float a[__LINE__ == 40 ? 1 : -1];"), None);
}
