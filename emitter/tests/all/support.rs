//! Shorthands for compiling text and looking at the result.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use shaderproof_emitter::reflection::{Resource, Stage};
use shaderproof_emitter::source::SourceFile;
use shaderproof_emitter::{Code, Compiler, Diagnostic, Options, Program, ProgramSource, StageSource};

/// One for all tests, since glslang is slow to start.
pub static COMPILER: LazyLock<Compiler> = LazyLock::new(Compiler::new);

/// Compiles GLSL from files named `test.vert` and so on. A stage that is listed twice has two units.
pub fn try_compile(stages: &[(Stage, &str)], options: &Options) -> Result<Program, Diagnostic> {
    let stages = stages.chunk_by(|a, b| a.0 == b.0).map(|units| {
        let unit = |(stage, text): &(Stage, &str)| SourceFile::new(format!("test.{}", stage.extension()), text).whole();
        StageSource::new(units[0].0, Code::Glsl(units.iter().map(unit).collect()))
    });
    COMPILER.compile(&ProgramSource::Stages { name: "test".into(), stages: stages.collect() }, options)
}

#[track_caller]
pub fn compile_with(stages: &[(Stage, &str)], options: &Options) -> Program {
    match try_compile(stages, options) {
        Ok(program) => program,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
pub fn compile(stages: &[(Stage, &str)]) -> Program {
    compile_with(stages, &Options::default())
}

/// The error, as the user sees it.
#[track_caller]
pub fn refusal(stages: &[(Stage, &str)]) -> String {
    try_compile(stages, &Options::default()).map(drop).expect_err("it compiled").to_string()
}

#[track_caller]
pub fn resource<'a>(program: &'a Program, name: &str) -> &'a Resource {
    program.reflection.resources.iter().find(|resource| resource.name == name).expect("no such resource")
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Replaces, repeats and drops words of `seed`, the same way each time. `read` must not panic, and its errors say where.
pub fn each_mutant_has_a_place(seed: &str, cases: u32, read: impl Fn(&str) -> Result<(), Diagnostic>) {
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() };
    let mutations = prop::collection::vec((any::<Index>(), any::<Index>(), 0..3), 1..4);
    let outcome = TestRunner::new(config).run(&mutations, |mutations| {
        let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
        let mut words: Vec<&str> = seed.split_inclusive(ends_word).collect();
        for (at, from, kind) in mutations {
            let (at, word) = (at.index(words.len()), *from.get(&words));
            match kind {
                0 => words[at] = word,
                1 => words.insert(at, word),
                _ => drop(words.remove(at)),
            }
        }
        if let Err(error) = read(&words.concat()) {
            prop_assert!(error.place.is_some(), "{error}");
        }
        Ok(())
    });
    outcome.unwrap();
}
