//! Holds the SPIR-V against the set layouts, push range, vertex input and attachments of a pipeline.

use crate::audit::sheet::Sheet;
use crate::audit::subject::{Declaration, Port, Side, Subject};
use crate::emitter::reflection::Stage;
use crate::plan::{Graphics, PipelinePlan, stage_flag};
use crate::resolve::{Slot, holds, serves, slots};

pub(in crate::audit) fn check_pipeline(subject: &Subject, pipeline: &PipelinePlan, sheet: &mut Sheet) {
    for declared in subject.declared.iter().filter(|declared| declared.entry.resource.used) {
        if let Some(fault) = entry_fault(declared, pipeline) {
            let item = sheet.declared(declared, None);
            let stage = declared.stage;
            let place = declared.entry.place();
            let message =
                format!("the {stage} SPIR-V uses `{}` at {place}, where the pipeline layout {fault}", item.name);
            sheet.fault(&[&item], message);
        }
    }
    let Some(graphics) = pipeline.graphics() else { return };
    for port in subject.ports.iter().filter(|port| port.variable.used && port.variable.index == 0) {
        if let Some(fault) = port_fault(port, graphics) {
            let item = Sheet::port(port);
            sheet.fault(&[&item], format!("the {} `{}` {fault}", port.side.noun(), item.name));
        }
    }
}

fn entry_fault(declared: &Declaration, pipeline: &PipelinePlan) -> Option<String> {
    let entry = &declared.entry;
    let resource = &entry.resource;
    // The pipeline's constants may have made it smaller than it is declared.
    let is_sized_later = !resource.specialized_lengths.is_empty()
        || entry.leaves.iter().any(|leaf| !leaf.first.specialized_lengths.is_empty());
    let stages = match entry.at {
        None => {
            let Some((stages, size)) = pipeline.push_range else { return Some("has no range".into()) };
            let needed = resource.kind.block().map_or(0, |block| block.size);
            if size < needed && !is_sized_later {
                return Some(format!("has {size} bytes of the {needed} needed"));
            }
            stages
        }
        Some(at) => match pipeline.bindings.iter().find(|binding| (binding.set, binding.binding) == at) {
            None => return Some("has nothing".into()),
            Some(binding) if !serves(binding.ty, resource) => {
                return Some(format!("has a {:?} descriptor, not a {}", binding.ty, entry.noun()));
            }
            Some(binding) if binding.count < resource.count() && !is_sized_later => {
                return Some(format!("has {} descriptors of the {} needed", binding.count, resource.count()));
            }
            Some(binding) => binding.stages,
        },
    };
    (!stages.contains(stage_flag(declared.stage))).then(|| "leaves out that stage".into())
}

fn port_fault(port: &Port, graphics: &Graphics) -> Option<String> {
    slots(std::slice::from_ref(&port.variable)).find_map(|slot| {
        let Slot { location, ty, .. } = slot;
        let format = match port.side {
            Side::In(Stage::Vertex) => match graphics.attributes.iter().find(|own| own.location == location) {
                Some(attribute) => attribute.format,
                None => return Some(format!("is at location {location}, which the vertex input does not feed")),
            },
            // An output may go nowhere.
            Side::Out(Stage::Fragment) => (*graphics.pass.colors.get(location.0 as usize)?)?.0,
            _ => return None,
        };
        (!holds(format, ty.scalar)).then(|| format!("is a {ty}, and the pipeline has {format} at location {location}"))
    })
}
