//! One libFuzzer binary for every parser. `FUZZ_TARGET` picks one; see `fuzz/run`.
//!
//! An input's first line is a folder, from which its includes and images are read.
#![no_main]

mod mutate;

use std::cell::{LazyCell, RefCell};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use shaderproof::emitter::reflection::Stage;
use shaderproof::emitter::source::SourceFile;
use shaderproof::emitter::{Code, Options, ProgramSource, StageSource, fuzzing::translate};
use shaderproof::fuzzing::{Planner, read_asset, read_lists};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET"));

/// The targets whose input is a file of that extension, as it is.
const ASSETS: [&str; 6] = ["obj", "gltf", "glb", "ktx", "ktx2", "dds"];

thread_local!(static PLANNER: LazyCell<RefCell<Planner>> = LazyCell::new(|| Planner::open().into()));

thread_local!(static INPUT: RefCell<Vec<u8>> = RefCell::default());

/// Saves the first input to panic at each line, so that the search can go on past it.
fn save_finding(panic: &std::panic::PanicHookInfo) {
    let place = panic.location().map(ToString::to_string).unwrap_or_default().replace(['/', '\\', ':'], "-");
    let path = format!("target/findings/{}-panic-{place}", *TARGET);
    eprintln!("{path}: {panic}");
    if !Path::new(&path).exists() {
        INPUT.with_borrow(|input| std::fs::write(path, input)).expect("a folder for findings");
    }
}

libfuzzer_sys::fuzz_target!(init: std::panic::set_hook(Box::new(save_finding)), |bytes: &[u8]| {
    INPUT.set(bytes.into());
    let _ = std::panic::catch_unwind(|| match ASSETS.contains(&TARGET.as_str()) {
        true => read_asset(&format!("input.{}", *TARGET), bytes),
        false => feed(&String::from_utf8_lossy(bytes)),
    });
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let text = str::from_utf8(&data[..size]).ok();
    match text.and_then(|text| mutate::mutate(text, seed)).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});

fn feed(text: &str) {
    let (folder, text) = text.split_once('\n').unwrap_or_default();
    let file = |extension| SourceFile::new(Path::new(folder).join("input").with_extension(extension), text);
    let plan = |extension| {
        let _ = PLANNER.with(|planner| planner.borrow_mut().plan(&file(extension))).map_err(|it| it.to_string());
    };
    let compile = |source| {
        let _ = translate(&source, &Options::default()).map_err(|error| error.to_string());
    };
    match TARGET.as_str() {
        "shader" => compile(ProgramSource::Shader { file: file("shader"), program: None, variant: None }),
        "semantic" => {
            let extension = if text.starts_with('{') { "sem.json" } else { "sem" };
            compile(ProgramSource::Semantic { name: "input".into(), files: vec![file(extension)] });
        }
        "glsl" => compile(stages(&file("glsl"))),
        "toml" => plan("toml"),
        "amber" => plan("amber"),
        "vkscript" => plan(if text.len() % 2 == 0 { "vkscript" } else { "shader_test" }),
        "capture" => plan("capture"),
        "piglit" => plan("shader_test"),
        "lists" => {
            std::fs::write("target/list", text).expect("a scratch file");
            read_lists(Path::new("target/list"));
        }
        other => panic!("there is no target `{other}`"),
    }
}

/// The stages of a text in which each follows a line such as piglit's `[vertex shader]`.
fn stages(file: &Arc<SourceFile>) -> ProgramSource {
    let names = ["vertex s", "tessellation c", "tessellation e", "geometry s", "fragment s", "compute s"];
    let sections: Vec<_> = file.text().match_indices("\n[").map(|(at, _)| at + 2).collect();
    let units = |name| {
        let named = sections.iter().filter(|&&at| file.text()[at..].starts_with(name));
        let unit = |&at: &usize| {
            let end = sections.iter().find(|&&next| next > at).map_or(usize::MAX, |next| next - 1);
            file.span(file.line(file.line_of(at)).range().end..end)
        };
        named.map(unit).collect::<Vec<_>>()
    };
    let stages = Stage::OPENGL.into_iter().zip(names.map(units)).filter(|(_, units)| !units.is_empty());
    let mut stages: Vec<_> = stages.map(|(stage, units)| StageSource::new(stage, Code::Glsl(units))).collect();
    // The compiler refuses these two before it translates.
    if stages.len() > 1 {
        stages.retain(|source| source.stage != Stage::Compute);
    } else if stages.is_empty() {
        stages.push(StageSource::new(Stage::Fragment, Code::Glsl(vec![file.whole()])));
    }
    ProgramSource::Stages { name: "input".into(), stages }
}
