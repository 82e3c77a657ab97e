//! Holds the varyings of HLSL and Slang to their semantics.
//!
//! The compilers number each stage's inputs and outputs in order, whatever their semantics. So an
//! input is moved to the location of the output that has its semantic, unless `[[vk::location]]` placed it.

use rspirv::spirv::{Decoration, StorageClass};

use super::Unlinked;
use super::draft::Draft;
use super::outline::{Field, Outline, Semantic};
use crate::compiler::vulkan::mention;
use crate::reflection::{Stage, Variable};
use crate::{Diagnostic, ErrorKind, StageSource, spirv};

/// An input or output that has a location.
pub(super) struct Port {
    id: u32,
    is_input: bool,
    name: String,
    location: u32,
    semantic: Option<Semantic>,
    /// Whether the source chose the location.
    is_placed: bool,
}

/// Finds the ports, and names each as the source does. DXC names them by semantic, and slangc by path.
pub(super) fn name_ports(draft: &mut Draft, source: &StageSource, outline: &Outline) -> Vec<Port> {
    let returned = format!("entryPointParam_{}", source.entry_point);
    let mut ports = Vec::new();
    for variable in draft.variables() {
        let (is_input, fields, prefix) = match variable.class {
            StorageClass::Input => (true, &outline.inputs, "in.var."),
            StorageClass::Output => (false, &outline.outputs, "out.var."),
            _ => continue,
        };
        let Some(mut location) = draft.number(variable.id, Decoration::Location) else { continue };
        let named_semantic = variable.name.strip_prefix(prefix);
        let path = variable.name.strip_prefix(&returned).unwrap_or(&variable.name).trim_start_matches('.');
        let semantic = named_semantic.map(Semantic::new);
        let field = fields
            .iter()
            .find(|field| if semantic.is_some() { field.semantic == semantic } else { field.path == path });
        let semantic = semantic.or_else(|| field?.semantic.clone());
        let name = match field.map_or(named_semantic.unwrap_or(path), |field| &field.path) {
            "" if source.stage == Stage::Fragment => format!("SV_Target{location}"),
            "" => semantic.as_ref().map(Semantic::to_string).unwrap_or_default(),
            name => name.into(),
        };
        draft.rename(&[variable.id], &name);
        let is_placed = field.map_or(outline.words.contains("location"), |field| field.has_location);
        // A fragment stage is given it as an ordinary input, which takes a location that no output has.
        let is_point_size = |field: &Field| field.semantic.as_ref().is_some_and(Semantic::is_point_size);
        let mut after_point_size = fields.iter().skip_while(|field| !is_point_size(field)).skip(1);
        if source.stage == Stage::Fragment && is_input && !is_placed && after_point_size.any(|later| later.path == path)
        {
            location = location.saturating_sub(1);
            draft.renumber(variable.id, Decoration::Location, location);
        }
        ports.push(Port { id: variable.id, is_input, name, location, semantic, is_placed });
    }
    ports
}

/// `stages` are in pipeline order, with `None` for one in another language.
pub(super) fn link(stages: &mut [Option<Unlinked>]) -> Result<(), Diagnostic> {
    for at in 1..stages.len() {
        if let [Some(earlier), Some(later)] = &mut stages[at - 1..=at] {
            link_pair(earlier, later)?;
        }
    }
    Ok(())
}

fn link_pair(earlier: &Unlinked, later: &mut Unlinked) -> Result<(), Diagnostic> {
    let interface = |stage: &Unlinked| {
        let source = stage.source;
        let read = spirv::read(&stage.draft.words(), source.stage, &source.entry_point);
        read.map(|read| read.interface).map_err(|error| error.about(source.code.path()))
    };
    let written = interface(earlier)?.outputs;
    let read = interface(later)?.inputs;
    let at = |variables: &[Variable], port: &Port| {
        variables.iter().position(|variable| variable.location.0 == port.location)
    };
    let outputs = || earlier.ports.iter().filter(|port| !port.is_input);
    for input in later.ports.iter().filter(|port| port.is_input && !port.is_placed) {
        let Some(semantic) = &input.semantic else { continue };
        // An array or a matrix takes a semantic for each location.
        let location = outputs().find_map(|output| {
            let first = output.semantic.as_ref().filter(|first| first.name == semantic.name)?;
            let offset = semantic.index.checked_sub(first.index)?;
            (offset < written[at(&written, output)?].ty.locations()).then_some(output.location + offset)
        });
        let is_fed_in_order = !semantic.is_point_size()
            && outputs().any(|output| output.location == input.location && output.semantic.is_none());
        match location {
            Some(location) => later.draft.renumber(input.id, Decoration::Location, location),
            None if is_fed_in_order => {}
            None if at(&read, input).is_some_and(|at| !read[at].used) => later.draft.remove(input.id),
            None => return Err(unwritten(input, semantic, earlier, later.source)),
        }
    }
    Ok(())
}

fn unwritten(input: &Port, semantic: &Semantic, earlier: &Unlinked, later: &StageSource) -> Diagnostic {
    let message =
        format!("the {} stage has no output with the semantic {semantic}, for `{}`", earlier.source.stage, input.name);
    let place = mention(later, input.name.rsplit('.').next().unwrap_or_default());
    let written = earlier.ports.iter().filter(|port| !port.is_input).filter_map(|port| port.semantic.as_ref());
    let error = place.map_or_else(|| later.code.error(&message), |place| place.error(&message));
    error.of_kind(ErrorKind::Unlinkable).suggest(&semantic.to_string(), written.map(Semantic::to_string))
}
