//! DXC's flags for SPIR-V, and the form of its messages.

use super::log::{self, Message, Position};
use super::workspace::Workspace;
use super::{OUTPUT, Request};
use crate::Optimization;
use crate::reflection::Stage;

/// What starts the name of a stage's profile.
pub(crate) fn profile(stage: Stage) -> &'static str {
    match stage {
        Stage::Vertex => "vs",
        Stage::TessellationControl => "hs",
        Stage::TessellationEvaluation => "ds",
        Stage::Geometry => "gs",
        Stage::Task => "as",
        Stage::Mesh => "ms",
        Stage::Fragment => "ps",
        Stage::Compute => "cs",
        Stage::RayGeneration
        | Stage::Intersection
        | Stage::AnyHit
        | Stage::ClosestHit
        | Stage::Miss
        | Stage::Callable => "lib",
    }
}

pub(super) fn flags(request: &Request, workspace: &Workspace) -> Vec<String> {
    let environment = match request.version().minor {
        0..=2 => "vulkan1.0",
        3 => "vulkan1.1",
        4 => "vulkan1.1spirv1.4",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    };
    let mut flags = vec![
        "-spirv".into(),
        format!("-fspv-target-env={environment}"),
        "-T".into(),
        format!("{}_6_6", profile(request.source.stage)),
        "-E".into(),
        request.source.entry_point.clone(),
        if request.options.optimization == Optimization::None { "-O0" } else { "-O3" }.into(),
    ];
    if request.options.debug_info {
        flags.push("-fspv-debug=line".into());
    }
    if request.options.direct3d_layout {
        flags.push("-fvk-use-dx-layout".into());
    }
    flags.extend(request.define_flags());
    flags.extend(["-Fo".into(), OUTPUT.into(), workspace.copies[0].name.clone()]);
    flags
}

/// Reads lines of the form `[FILE:LINE:COLUMN: ]SEVERITY: TEXT`.
pub(super) fn messages(log: &str) -> Vec<Message> {
    let message = |line: &str| {
        let (first, rest) = line.split_once(": ")?;
        let position = Position::parse(first);
        let (word, text) = if position.is_some() { rest.split_once(": ")? } else { (first, rest) };
        let severity = log::severity(word.trim_end())?;
        Some(Message { severity, text: text.trim().into(), position, help: None })
    };
    log.lines().filter_map(message).collect()
}
