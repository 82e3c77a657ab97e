//! Times the library's entry points on a small and a large input, and prints Markdown.
//!
//! `ci/bench library` generates the inputs, in the folders that it names as arguments. Each is a project with blessed
//! scenes, a program `shader.vert` and `shader.frag`, and the nearly equal pictures `golden.png` and `actual.png`.
//! `ci/bench features` names scene files instead, and gets the seconds of a rerun of each.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use shaderproof::audit::Auditor;
use shaderproof::emitter::target::{self, ClipY, embed};
use shaderproof::emitter::{Compiler, Options, ProgramSource, spirv};
use shaderproof::formats::{self, ProjectDefaults};
use shaderproof::harness::Harness;
use shaderproof::{Config, Picture, Tester, Tolerance, check_golden};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The time of each piece of work, in order.
#[derive(Default)]
struct Times(Vec<(&'static str, Duration)>);

impl Times {
    fn of<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.0.push((name, started.elapsed()));
        result
    }
}

fn shaders(root: &Path, times: &mut Times) -> Outcome {
    let (compiler, options) = (Compiler::with_cache(root.join("cache")), Options::default());
    compiler.warm_up(450);
    let source = ProgramSource::from_files(&[root.join("shader.vert"), root.join("shader.frag")])?;
    let program = times.of("`Compiler::compile`, glslang started", || compiler.compile(&source, &options))?;
    times.of("The same, from the cache", || compiler.compile(&source, &options))?;
    let module = &program.modules[1];
    times.of("`spirv::read`", || spirv::read(&module.spirv, module.stage, &module.entry_point))?;
    times.of("`embed::rust`", || embed::rust(&program));
    times.of("`target::hlsl`", || target::hlsl(&program, ClipY::default()))?;
    times.of("`target::msl`", || target::msl(&program, ClipY::default()))?;
    times.of("`target::essl`", || target::essl(&program))?;
    let mut harness = Harness::new(&Config::default())?;
    let mut auditor = Auditor::new(&mut harness)?;
    assert!(times.of("`Auditor::programs`", || auditor.programs([program]))?.passed());
    Ok(())
}

fn scenes(root: &Path, times: &mut Times) -> Outcome {
    let mut tester = times.of("`Tester::new`, Vulkan loaded", || Tester::new(Config::default()))?;
    times.of("`Tester::run`, cold", || tester.run(root.join("scenes")))?.assert_passed();
    times.of("The same, rerun", || tester.run(root.join("scenes")))?.assert_passed();
    let path = root.join("draws.toml");
    let mut harness = Harness::new(&Config::default())?;
    let scene = times.of("`formats::load`", || formats::load(&path, &ProjectDefaults::default()))?;
    let execution = times.of("`Harness::execute`, cold", || harness.execute(&scene))?;
    assert!(execution.checks > 0 && execution.failures.is_empty());
    Ok(())
}

fn pictures(root: &Path, times: &mut Times) -> Outcome {
    let picture = times.of("`Picture::read`", || Picture::read(&root.join("actual.png")))?;
    times.of("`Picture::write`", || picture.write(&root.join("copy.png")))?;
    times
        .of("`check_golden`", || check_golden(&picture, root.join("golden.png"), Tolerance::default()))
        .assert_passed();
    Ok(())
}

fn main() -> Outcome {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    for scene in arguments.iter().filter(|argument| argument.is_file()) {
        let mut tester = Tester::new(Config::default())?;
        tester.run(scene)?.assert_passed();
        println!("{}", tester.run(scene)?.seconds);
    }
    let mut columns = Vec::new();
    for root in arguments.iter().filter(|argument| argument.is_dir()) {
        let mut times = Times::default();
        [shaders, scenes, pictures].iter().try_for_each(|group| group(root, &mut times))?;
        columns.push(times.0);
    }
    for (row, (name, _)) in columns.first().into_iter().flatten().enumerate() {
        let cells = columns.iter().map(|column| format!("{:.1} ms", column[row].1.as_secs_f64() * 1000.0));
        println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
    }
    Ok(())
}
