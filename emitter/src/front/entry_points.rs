//! Finds the entry points that a file of HLSL, Slang or WGSL marks as such. Reads no other file.

use crate::reflection::Stage;
use crate::source::{SourceFile, Span};
use crate::stack::with_room;
use crate::syntax::{Store, lex};
use crate::{Code, Diagnostic};

/// The stage and name of each, in source order. A module that is only imported has none.
pub(crate) fn of(code: &Code) -> Result<Vec<(Stage, String)>, Diagnostic> {
    match code {
        Code::Hlsl(text) | Code::Slang(text) => attributed(text),
        Code::Wgsl(text) => {
            let entry_points = parse_wgsl(&with_enables(text))?.entry_points.into_iter();
            Ok(entry_points.map(|entry| (wgsl_stage(entry.stage), entry.name)).collect())
        }
        Code::Glsl(_) | Code::Assembly(_) | Code::Binary { .. } => Ok(Vec::new()),
    }
}

/// What HLSL and Slang call a stage.
pub(crate) fn hlsl_stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vertex",
        Stage::TessellationControl => "hull",
        Stage::TessellationEvaluation => "domain",
        Stage::Geometry => "geometry",
        Stage::Task => "amplification",
        Stage::Mesh => "mesh",
        Stage::Fragment => "fragment",
        Stage::Compute => "compute",
        Stage::RayGeneration => "raygeneration",
        Stage::Intersection => "intersection",
        Stage::AnyHit => "anyhit",
        Stage::ClosestHit => "closesthit",
        Stage::Miss => "miss",
        Stage::Callable => "callable",
    }
}

/// The functions that have `[shader("STAGE")]`, or else `[numthreads]`, which mesh and task stages have too.
fn attributed(text: &Span) -> Result<Vec<(Stage, String)>, Diagnostic> {
    let store = Store::default();
    let words: Vec<&str> = lex(&store, text)?.iter().map(|token| token.text).collect();
    let mut found = Vec::new();
    let mut stage = None;
    let mut has_threads = false;
    let mut has_topology = false;
    let without_topology = if words.contains(&"DispatchMesh") { Stage::Task } else { Stage::Compute };
    let mut brackets = 0usize;
    for at in 0..words.len() {
        match words[at..] {
            ["[", ..] => brackets += 1,
            ["]", ..] => brackets = brackets.saturating_sub(1),
            ["shader", "(", name, ..] if brackets > 0 => {
                stage = match name.trim_matches('"') {
                    "pixel" => Some(Stage::Fragment),
                    "task" => Some(Stage::Task),
                    name => Stage::ALL.into_iter().find(|&stage| hlsl_stage_name(stage) == name),
                }
            }
            ["numthreads", "(", ..] if brackets > 0 => has_threads = true,
            ["outputtopology", "(", ..] if brackets > 0 => has_topology = true,
            [name, "(", ..] if brackets == 0 => {
                let implied = if std::mem::take(&mut has_topology) { Stage::Mesh } else { without_topology };
                // DXC lets a function that returns a value have the attribute too.
                let is_entry = std::mem::take(&mut has_threads) && words[..at].ends_with(&["void"]);
                stage = stage.or(is_entry.then_some(implied));
                // The branches of an `#if` may each have the function.
                let entry = stage.take().map(|stage| (stage, name.to_owned()));
                found.extend(entry.filter(|entry| !found.contains(entry)));
            }
            _ => {}
        }
    }
    Ok(found)
}

pub(crate) fn wgsl_stage(stage: naga::ShaderStage) -> Stage {
    match stage {
        naga::ShaderStage::Vertex => Stage::Vertex,
        naga::ShaderStage::Task => Stage::Task,
        naga::ShaderStage::Mesh => Stage::Mesh,
        naga::ShaderStage::Fragment => Stage::Fragment,
        naga::ShaderStage::Compute => Stage::Compute,
        naga::ShaderStage::RayGeneration => Stage::RayGeneration,
        naga::ShaderStage::Miss => Stage::Miss,
        naga::ShaderStage::AnyHit => Stage::AnyHit,
        naga::ShaderStage::ClosestHit => Stage::ClosestHit,
    }
}

/// Adds the `enable` lines for what older releases of wgpu take without one.
pub(crate) fn with_enables(text: &Span) -> Span {
    let lacks = |name: &&str| text.text().contains(name) && !text.text().contains(&format!("wgpu_{name}"));
    let lacked = ["binding_array", "ray_query"].into_iter().filter(lacks);
    let mut pieces: Vec<_> = lacked.map(|name| text.file().span(0..0).with(format!("enable wgpu_{name};"))).collect();
    if pieces.is_empty() {
        return text.clone();
    }
    pieces.push(text.with(text.text().to_owned()));
    SourceFile::joined(text.file(), pieces).whole()
}

pub(crate) fn parse_wgsl(text: &Span) -> Result<naga::Module, Diagnostic> {
    with_room(|| naga::front::wgsl::parse_str(text.text())).map_err(|error| {
        let place = error.labels().find_map(|(span, _)| wgsl_span(text, span));
        let help = error.notes().next().map(str::to_owned);
        Diagnostic { help, ..place.as_ref().unwrap_or(text).error(error.message()) }
    })
}

/// The part of `text` that naga means.
pub(crate) fn wgsl_span(text: &Span, span: naga::Span) -> Option<Span> {
    let range = span.to_range()?;
    let start = text.range().start;
    Some(text.file().span(start + range.start..start + range.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_alone_do_not_make_a_compute_stage() {
        let stages = |text| attributed(&SourceFile::new("a.hlsl", text).whole()).unwrap().into_iter().map(|it| it.0);
        assert!(stages("[numthreads(1, 1, 1)] void a() {}").eq([Stage::Compute]));
        assert!(stages("[numthreads(1, 1, 1)] bool is_seen(float4 at) {}").eq([]));
        let both = r#"[numthreads(1, 1, 1)] void a() { DispatchMesh(1, 1, 1, p); }
            [numthreads(1, 1, 1)] [outputtopology("triangle")] void b() {}"#;
        assert!(stages(both).eq([Stage::Task, Stage::Mesh]));
    }
}
