//! WGSL, through naga. It has no includes, and reads no file.

use std::error::Error;

use naga::back::spv::{self, WriterFlags};
use naga::back::{PipelineConstants, pipeline_constants};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::draft::Draft;
use super::{Compiled, Request, names};
use crate::Diagnostic;
use crate::compiler::messages::line_in;
use crate::compiler::user_lines;
use crate::front::entry_points::{parse_wgsl, wgsl_span, wgsl_stage, with_enables};

pub(super) fn compile(request: &Request) -> Result<Compiled, Diagnostic> {
    let Request { source, text, options } = *request;
    let text = &with_enables(text);
    let module = parse_wgsl(text)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
        let innermost = error.spans().filter_map(|(span, _)| wgsl_span(text, *span)).last();
        innermost.as_ref().unwrap_or(text).error(with_causes(error.as_inner()))
    })?;
    let of_stage = || module.entry_points.iter().filter(|entry| wgsl_stage(entry.stage) == source.stage);
    let entry = of_stage().find(|entry| entry.name == source.entry_point).ok_or_else(|| {
        let error = text.error(format!("the WGSL has no {} entry point named `{}`", source.stage, source.entry_point));
        error.suggest(&source.entry_point, of_stage().map(|entry| &entry.name))
    })?;

    let chosen = Some((entry.stage, entry.name.as_str()));
    let (module, info) = pipeline_constants::process_overrides(&module, &info, chosen, &overrides(request, &module)?)
        .map_err(|error| {
        text.error(with_causes(&error)).help("a define of its name gives an `override` its value")
    })?;
    let path = text.file().path().display().to_string();
    let debug_info =
        spv::DebugInfo { source_code: text.text(), file_name: &path, language: spv::SourceLanguage::Unknown };
    let writing = spv::Options {
        lang_version: (1, request.version().minor),
        // WebGPU's clip y points up, and Vulkan's down.
        flags: WriterFlags::DEBUG
            | WriterFlags::LABEL_VARYINGS
            | WriterFlags::CLAMP_FRAG_DEPTH
            | WriterFlags::ADJUST_COORDINATE_SPACE,
        // WGSL lets no index leave its array.
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            buffer: BoundsCheckPolicy::Restrict,
            ..BoundsCheckPolicies::default()
        },
        debug_info: options.debug_info.then_some(debug_info),
        ..spv::Options::default()
    };
    let pipeline = spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
    let words =
        spv::write_vec(&module, &info, &writing, Some(&pipeline)).map_err(|error| text.error(with_causes(&error)))?;
    let words =
        if options.user_lines { user_lines::relocate(&words, |_, line| Some(line_in(text, line)))? } else { words };
    let mut draft = Draft::new(&words)?;
    names::name_wrappers(&mut draft);
    Ok(Compiled { words: draft.words(), warnings: Vec::new() })
}

/// The values of the defines that are named as an `override` is.
fn overrides(request: &Request, module: &naga::Module) -> Result<PipelineConstants, Diagnostic> {
    let mut constants = PipelineConstants::default();
    for (name, value) in &request.options.defines {
        let mut declared = module.overrides.iter().map(|(_, declared)| declared);
        let Some(declared) = declared.find(|declared| declared.name.as_ref() == Some(name)) else { continue };
        let number = value.parse::<bool>().map(|truth| f64::from(u8::from(truth))).or_else(|_| value.parse());
        let number =
            number.map_err(|_| request.text.error(format!("the override `{name}` takes a number, not `{value}`")))?;
        constants.insert(declared.id.map_or_else(|| name.clone(), |id| id.to_string()), number);
    }
    Ok(constants)
}

fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
