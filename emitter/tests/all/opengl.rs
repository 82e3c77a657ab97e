//! The text that a real OpenGL driver is given.

use shaderproof_emitter::opengl::{Family, Precision, ShaderText, shader_texts};
use shaderproof_emitter::reflection::Stage;
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Code, Options, ProgramSource, StageSource};

fn with_files(files: &[(&str, &str)]) -> Options {
    let file = |(name, text): &(&str, &str)| (name.to_string(), SourceFile::new(name, text).whole());
    Options { virtual_files: files.iter().map(file).collect(), ..Options::default() }
}

fn text_of(text: &str, options: &Options, precision: Precision) -> ShaderText {
    let stage = StageSource::new(Stage::Fragment, Code::Glsl(vec![SourceFile::new("a.frag", text).whole()]));
    let source = ProgramSource::Stages { name: "a".into(), stages: vec![stage] };
    shader_texts(&source, options, precision).unwrap().remove(0)
}

/// The lines that are not blank, each after the file and line that it came from.
fn placed(text: &ShaderText) -> Vec<String> {
    let lines = (1..).zip(text.text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.map(|(number, line)| format!("{:?} {line}", text.line(number).unwrap())).collect()
}

#[test]
fn only_includes_and_defines_are_resolved() {
    let mut options = with_files(&[("b.glsl", "#pragma once\n#include \"b.glsl\"\nfloat b; // kept")]);
    options.defines.push(("N".into(), "2".into()));
    let source = "// first\n#version 120\n#extension GL_GOOGLE_include_directive : require\n#include \"b.glsl\"\n\
                  #if N == 1\n#include \"absent\"\n#endif\n/* #include \"absent\" */\nvarying float sample[N];\n";
    let text = text_of(source, &options, Precision::High);
    let expected = [
        "a.frag:1 // first",
        "a.frag:2 #version 120",
        "a.frag:2 #define N 2",
        "b.glsl:3 float b; // kept",
        "a.frag:5 #if N == 1",
        "a.frag:7 #endif",
        "a.frag:8 /* #include \"absent\" */",
        "a.frag:9 varying float sample[N];",
    ];
    assert_eq!(placed(&text), expected);
    assert_eq!((text.version, text.family, text.required_extensions.len()), (120, Family::Compatibility, 0));
}

#[test]
fn a_source_with_no_version_gets_the_stated_one() {
    let options = Options { unstated_version: Some(300), ..Options::default() };
    let text = text_of("void main() {}", &options, Precision::AsWritten);
    assert_eq!(text.text, "#version 300 es\nvoid main() {}");
}

#[test]
fn essl_is_raised_to_high_precision_after_its_extensions() {
    let source =
        "#version 100\n#extension GL_EXT_frag_depth : require\nprecision mediump float;\nuniform lowp vec4 lowpass;";
    let text = text_of(source, &Options::default(), Precision::High);
    let lines: Vec<_> = text.text.lines().filter(|line| !line.is_empty()).collect();
    assert!(lines[2].starts_with("precision highp int;") && lines[2].ends_with("; precision highp float;"));
    assert_eq!(lines[3], "uniform highp vec4 lowpass;");
    assert_eq!(text.required_extensions, ["GL_EXT_frag_depth"]);
    assert!(text_of(source, &Options::default(), Precision::AsWritten).text.contains("mediump"));
}

#[test]
fn code_that_reads_its_line_number_keeps_it() {
    let options = with_files(&[("b.glsl", "int b;\n")]);
    let text = text_of("#version 330\n#include \"b.glsl\"\nint a = __LINE__;", &options, Precision::High);
    assert!(text.text.ends_with("#line 1\nint b;\n#line 2\n\nint a = __LINE__;"), "{}", text.text);
    assert!(!text.without_line_directives().contains("#line"));
    assert_eq!(text.without_line_directives().lines().count(), text.text.lines().count());
}
