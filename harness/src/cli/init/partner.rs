//! Finds the stages that a program lacks among the files beside it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::emitter::reflection::{Dialect, Stage, Variable};
use crate::emitter::spirv::BuiltIn;
use crate::emitter::{Compiler, Options, Program, ProgramFiles, ProgramSource, Reflection};
use crate::files;

/// The shaders beside a file that are compiled if it is, and are sources if it is one.
pub(super) fn neighbours(file: &Path) -> Vec<PathBuf> {
    let is_binary = |path: &Path| files::has_extension(path, &["spv"]);
    let entries = files::absolute(&file.with_file_name("")).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = (entries.map(|entry| file.with_file_name(entry.file_name())))
        .filter(|path| ProgramSource::is_shader_file(path) && is_binary(path) == is_binary(file))
        .collect();
    paths.sort();
    paths
}

/// The file beside `files` that is just the vertex or fragment stage which fits their `program` best.
pub(super) fn find(
    wanted: Stage,
    files: &ProgramFiles,
    program: &Program,
    compiler: &Compiler,
    options: &Options,
) -> Option<PathBuf> {
    let own_stem = files.name();
    // Any vertex stage would fit one that goes by the pixel's position alone, and none but its own means anything.
    let reads_varyings = program.reflection.stages.iter().flat_map(|stage| &stage.inputs).any(|input| input.used);
    let knows_pixel = program.modules.iter().any(|module| module.needs.built_ins.contains(&BuiltIn::FragCoord));
    let needs_namesake = knows_pixel && !reads_varyings;
    let program = &program.reflection;
    let mut ranked = Vec::new();
    for path in neighbours(files.files.first()?) {
        let stem = ProgramSource::stem(&path);
        if needs_namesake && stem != own_stem {
            continue;
        }
        let Ok(source) = ProgramFiles::new(vec![path.clone()]).read(options) else { continue };
        if !matches!(&source, ProgramSource::Stages { stages, .. } if stages.iter().all(|it| it.stage == wanted)) {
            continue;
        }
        let Ok(other) = compiler.compile(&source, options) else { continue };
        let pair = if wanted == Stage::Vertex { [&other.reflection, program] } else { [program, &other.reflection] };
        let shared_letters = stem.chars().zip(own_stem.chars()).take_while(|(a, b)| a == b).count();
        ranked.extend(fit(pair).map(|fit| (Reverse((stem == own_stem, fit, shared_letters)), path)));
    }
    ranked.sort();
    ranked.into_iter().map(|(_, path)| path).find(|path| {
        let whole = ProgramFiles::new([&files.files[..], std::slice::from_ref(path)].concat());
        whole.read(options).and_then(|source| compiler.compile(&source, options)).is_ok()
    })
}

/// If the first feeds all that the second reads: how many varyings have one name, and how few go unread.
fn fit([producer, consumer]: [&Reflection; 2]) -> Option<(usize, Reverse<usize>)> {
    let outputs = &producer.stages.last()?.outputs;
    let inputs = Vec::from_iter(consumer.stages.first()?.inputs.iter().filter(|input| input.used));
    let by_location = producer.dialect == Dialect::Vulkan && consumer.dialect == Dialect::Vulkan;
    let feeds = |output: &Variable, input: &Variable| {
        output.ty.to_string() == input.ty.to_string()
            && if by_location { output.location == input.location } else { output.name == input.name }
    };
    // `outNormal` and `inNormal` have one name.
    let bare = |name: &str| name.to_lowercase().trim_start_matches("out").trim_start_matches("in").to_owned();
    let mut namesakes = 0;
    for input in &inputs {
        let output = outputs.iter().find(|output| feeds(output, input))?;
        namesakes += usize::from(bare(&output.name) == bare(&input.name));
    }
    Some((namesakes, Reverse(outputs.len().saturating_sub(inputs.len()))))
}
