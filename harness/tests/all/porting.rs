//! The porting cases, which OpenGL passes, draw the same whoever converts clip z.

use std::fs;
use std::path::Path;

use shaderproof::formats::{self, ProjectDefaults};
use shaderproof::harness::{Config, Harness};
use shaderproof_emitter::ClipDepth;

#[test]
fn each_case_passes_with_depth_converted_by_the_pipeline_and_by_the_shader() {
    let mut harness = Harness::new(&Config::default()).unwrap();
    let cases: Vec<_> =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenes/porting")).unwrap().collect();
    assert!(cases.len() >= 32);
    for path in cases.into_iter().map(|entry| entry.unwrap().path()) {
        for clip_depth in [ClipDepth::Pipeline, ClipDepth::Remap] {
            let mut scene = formats::load(&path, &ProjectDefaults::default()).unwrap();
            scene.programs.iter_mut().for_each(|shaders| shaders.value.options.clip_depth = clip_depth);
            let execution = harness.execute(&scene).unwrap();
            let case = format!("{} with {clip_depth:?}", path.display());
            assert!(execution.checks > 0 && execution.failures.is_empty(), "{case}");
            assert!(!execution.messages.iter().any(|message| message.is_error), "{case}");
            assert_eq!(execution.programs[0].reflection.conventions.depth_remapped, clip_depth == ClipDepth::Remap);
        }
    }
}
