//! slangc's flags, the form of its messages, and what it needs to read HLSL as DXC does.

use super::log::{self, Message, Position};
use super::outline::Outline;
use super::respell::{self, COUNTER};
use super::workspace::Workspace;
use super::{OUTPUT, Request};
use crate::compiler::tool::Finished;
use crate::front::entry_points::hlsl_stage_name;
use crate::reflection::Stage;
use crate::source::Severity;
use crate::{Diagnostic, ErrorKind};

const DEPFILE: &str = "shader.d";
const WRAPPER: &str = "shaderproof-main.hlsl";

/// Warnings about what is valid HLSL, or is settled afterwards: bindings that overlap, loose
/// uniforms, registers with no shift, and a version of SPIR-V that had to rise.
const SILENCED: &str = "39001,39019,39029,41012";

const UNKNOWN_ATTRIBUTE: &str = "31000";

/// In HLSL these have 32 bits, unless a flag says otherwise. slangc would give them 16, and move what follows.
const WIDENED: [(&str, &str); 6] = [
    ("half", "float"),
    ("min16float", "float"),
    ("min10float", "float"),
    ("min16int", "int"),
    ("min12int", "int"),
    ("min16uint", "uint"),
];

/// For Vulkan, DXC counts these from the draw's first vertex and instance.
const INDICES: [(&str, &str); 2] = [("SV_VertexID", "SV_VulkanVertexID"), ("SV_InstanceID", "SV_VulkanInstanceID")];

/// slangc has no `IncrementCounter` for SPIR-V.
const COUNTING: &str = "
uint shaderproofIncrementCounter(RWStructuredBuffer<int> counter) { int old; InterlockedAdd(counter[0], 1, old); return uint(old); }
uint shaderproofDecrementCounter(RWStructuredBuffer<int> counter) { int old; InterlockedAdd(counter[0], -1, old); return uint(old - 1); }
";

/// Readies the files, and gives the flags.
pub(super) fn prepare(request: &Request, outline: &Outline, workspace: &mut Workspace) -> Vec<String> {
    // The wheel's slangc has no optimiser.
    let fixed = "-target spirv -O0 -matrix-layout-column-major -fvk-use-entrypoint-name";
    let version = request.version().minor;
    let stage = hlsl_stage_name(request.source.stage);
    let flags =
        format!("{fixed} -profile spirv_1_{version} -warnings-disable {SILENCED} -depfile {DEPFILE} -o {OUTPUT}");
    let mut flags: Vec<String> = flags.split(' ').map(Into::into).collect();
    if request.options.debug_info {
        flags.push("-g1".into());
    }
    // It passes over the keyword, and has only a switch for the whole shader.
    if outline.words.contains("precise") {
        flags.extend(["-fp-mode".into(), "precise".into()]);
    }
    if request.options.direct3d_layout {
        flags.push("-fvk-use-dx-layout".into());
    }
    // Stages often share the struct that has it, and newer releases refuse it as a fragment's input, even unread.
    if request.source.stage == Stage::Fragment {
        flags.push("-DSV_PointSize=POINT_SIZE".into());
    }
    flags.extend(request.define_flags());
    if request.is_slang() {
        flags.push(workspace.copies[0].name.clone());
    } else {
        wrap_hlsl(outline, workspace);
        flags.push(WRAPPER.into());
    }
    flags.extend(["-entry".into(), request.source.entry_point.clone(), "-stage".into(), stage.into()]);
    flags
}

/// Adds a file that includes the stage, among macros and functions that give it DXC's meaning.
fn wrap_hlsl(outline: &Outline, workspace: &mut Workspace) {
    let mut text = String::from("#define __spirv__ 1\n");
    for word in &outline.words {
        let widened = WIDENED.iter().find_map(|(narrow, wide)| {
            let shape = word.strip_prefix(narrow)?;
            matches!(shape.as_bytes(), [] | [b'1'..=b'4'] | [b'1'..=b'4', b'x', b'1'..=b'4'])
                .then(|| format!("{wide}{shape}"))
        });
        let index = INDICES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, name)| name.to_string());
        if let Some(meaning) = widened.or(index) {
            text += &format!("#define {word} {meaning}\n");
        }
    }
    text += &format!("#include \"{}\"\n", workspace.copies[0].name);
    if !outline.counted.is_empty() {
        text += COUNTING;
        text.extend(outline.counted.iter().map(|buffer| format!("RWStructuredBuffer<int> {buffer}{COUNTER};\n")));
    }
    workspace.copies.iter_mut().for_each(|copy| copy.text = respell::for_slangc(&copy.text, &outline.counted));
    workspace.added.push((WRAPPER.into(), text));
}

/// Refuses a result that drew on a file which was not copied, as a macro can make an `import`.
pub(super) fn check_files_read(finished: &Finished, workspace: &Workspace) -> Result<(), Diagnostic> {
    let depfile = String::from_utf8_lossy(&finished.read(DEPFILE).unwrap_or_default()).replace("\\ ", "_");
    if depfile.split_whitespace().skip(1).all(|path| workspace.has(path) || path.ends_with(".slang-module")) {
        return Ok(());
    }
    Err(Diagnostic::new("slangc read a file that no `#include` or `import` names")
        .of_kind(ErrorKind::Unreadable)
        .help("write the directive out, with no macro"))
}

/// Reads both forms: `FILE(LINE): SEVERITY CODE: TEXT`, and since 2026 `SEVERITY[ECODE]: TITLE`
/// over ` --> FILE:LINE:COLUMN` and a quotation with the details after its carets.
pub(super) fn messages(log: &str) -> Vec<Message> {
    let mut coded: Vec<(&str, Message)> = Vec::new();
    for line in log.lines() {
        if let Some(message) = heading(line) {
            coded.push(message);
        } else if let Some((_, last)) = coded.last_mut() {
            if let Some(position) = line.trim_start().strip_prefix("--> ") {
                last.position = last.position.take().or_else(|| Position::parse(position));
            } else if let Some(marks) = line.trim_start().strip_prefix('|').map(str::trim_start)
                && let Some(details) = marks.strip_prefix('^').map(|rest| rest.trim_start_matches('^').trim())
                && !details.is_empty()
            {
                last.text = details.into();
            }
        }
    }
    coded.into_iter().filter_map(|(code, message)| weighed(code, message)).collect()
}

fn heading(line: &str) -> Option<(&str, Message)> {
    let placed = line.split_once("): ").and_then(|(place, rest)| {
        let (file, line) = place.rsplit_once('(')?;
        Some((Position { file: file.into(), line: line.parse().ok()?, column: 1 }, rest))
    });
    let (position, rest) = placed.map_or((None, line), |(position, rest)| (Some(position), rest));
    let (label, text) = rest.split_once(": ")?;
    let (word, code) = label.split_at(label.find(|c: char| c == '[' || c.is_ascii_digit()).unwrap_or(label.len()));
    let severity = log::severity(word.trim_end())?;
    let position = position.filter(|position| position.line > 0);
    Some((code.trim_matches(['[', 'E', ']']), Message { severity, text: text.into(), position, help: None }))
}

/// slangc only warns of an attribute of Vulkan's that it does not know, and then builds another shader.
fn weighed(code: &str, message: Message) -> Option<Message> {
    if code != UNKNOWN_ATTRIBUTE || !message.text.contains("'vk_") {
        return Some(message);
    }
    let is_handled = message.text.contains("'vk_counter_binding'");
    let help = Some("slangc lacks this attribute; HLSL goes to DXC if that is installed");
    (!is_handled).then_some(Message { severity: Severity::Error, help, ..message })
}
