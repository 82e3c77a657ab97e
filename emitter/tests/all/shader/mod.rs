//! The `.shader` language, rule by rule.

mod canvas;
mod pruning;
mod reading;
mod reflection;

use shaderproof_emitter::reflection::{Stage, Variable};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Options, Program, ProgramSource};

use crate::support::COMPILER;

/// A custom program whose globals start on line 2.
fn custom(globals: &str, vertex: &str, fragment: &str) -> String {
    format!(
        "program P;\n{globals}\nvoid vertex() {{\ngl_Position = vec4(0.0);\n{vertex}\n}}\n\
         void fragment() {{\nCOLOR = vec4(1.0);\n{fragment}\n}}\n"
    )
}

/// A canvas program whose globals start on line 2.
fn canvas(globals: &str, fragment: &str) -> String {
    format!("program P; shader_type canvas_item;\n{globals}\nvoid fragment() {{\n{fragment}\n}}\n")
}

fn source(text: &str) -> ProgramSource {
    ProgramSource::Shader { file: SourceFile::new("test.shader", text), program: None, variant: None }
}

/// Compiles every variant of every program.
#[track_caller]
fn programs(text: &str) -> Vec<Program> {
    let options = Options::default();
    let all = source(text).every_variant(&options);
    let programs = all.and_then(|all| all.iter().map(|source| COMPILER.compile(source, &options)).collect());
    programs.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn dump(text: &str) -> String {
    programs(text);
    COMPILER.dump(&source(text), &Options::default()).unwrap()
}

/// The loose uniforms of every variant, in order.
#[track_caller]
fn uniforms(text: &str) -> String {
    let dump = dump(text);
    let lines = dump.lines().filter(|line| line.starts_with("  uniform "));
    lines.filter_map(|line| line.rsplit(' ').next()).collect::<Vec<_>>().join(" ")
}

fn located(variables: &[Variable]) -> String {
    variables.iter().map(|variable| format!("{}={}", variable.name, variable.location)).collect::<Vec<_>>().join(" ")
}

/// The vertex outputs of the base variant, with their locations.
#[track_caller]
fn varyings(text: &str) -> String {
    located(&programs(text)[0].reflection.stage(Stage::Vertex).unwrap().outputs)
}

#[track_caller]
fn assert_refused(text: &str, line: usize, fragment: &str) {
    let error = COMPILER.compile(&source(text), &Options::default()).map(drop).expect_err(text).to_string();
    let first = error.lines().next().unwrap();
    assert!(first.starts_with(&format!("test.shader:{line}: error: ")) && first.contains(fragment), "{error}");
}
