//! Writes a probe program: stages with the declarations of those under audit, and other code.
//!
//! A graphics probe draws one point to a pixel. Column N shows reading N: its low half in row 0 and
//! its high half in row 1. An added varying carries it from the stage that read it. In row 2 each
//! component of each output shows its own number.

use super::draft::Draft;
use super::lineup::Role;
use super::stage::StageProbe;
use super::{ports, resources};
use crate::audit::agreement::locations;
use crate::audit::subject::Side;
use crate::emitter::reflection::{Stage, Variable};
use crate::plan::DeviceCaps;
use crate::resolve::slots;
use crate::scene::BufferId;

/// The stages of a probe.
pub(super) struct Probe {
    pub stages: Vec<StageProbe>,
    /// Where a compute probe puts its words.
    pub results: Option<BufferId>,
}

/// An error says why there can be no probe.
pub(super) fn write(draft: &mut Draft, roles: &[Role], caps: &DeviceCaps) -> Result<Probe, &'static str> {
    if let [Role { stage: Stage::Compute, module: Some((module, _)) }] = *roles {
        let mut probe = StageProbe::new(Stage::Compute);
        resources::read_module(draft, &mut probe, module);
        let results = resources::write_words(draft, &mut probe);
        return Ok(Probe { stages: vec![probe], results: Some(results) });
    }
    let mut stages = Vec::new();
    let mut written = Vec::new();
    let mut carrier: Option<Variable> = None;
    for (index, role) in roles.iter().enumerate() {
        let mut probe = StageProbe::new(role.stage);
        let first = draft.readings.len() as u32;
        match role.module {
            Some((_, Stage::Vertex)) => ports::read_attributes(draft, &mut probe),
            Some((_, stage)) => ports::read_varyings(draft, &mut probe, stage, &written),
            None => ports::read_as_claimed(draft, &mut probe, &written),
        }
        if let Some((module, _)) = role.module {
            resources::read_module(draft, &mut probe, module);
        }
        // The index of the point, and the word that an earlier stage has read for its column.
        let arrived: Vec<_> = match &carrier {
            Some(carrier) => slots(std::slice::from_ref(carrier)).flat_map(|slot| probe.input(&slot)).collect(),
            None => vec![probe.vertex_index(), probe.code.uint(0)],
        };
        let point = arrived[0];
        let [column, row] = probe.pixel(point);
        let own_words = (first..).zip(&probe.words);
        let word = own_words.fold(arrived[1], |word, (index, own)| probe.code.select(column, index, *own, word));
        match roles.get(index + 1) {
            Some(next) => {
                let room =
                    locations(Side::Out(role.stage), &caps.limits).min(locations(Side::In(next.stage), &caps.limits));
                let (varyings, added) =
                    ports::write_varyings(draft, &mut probe, role.module.map(|(_, stage)| stage), room);
                for slot in slots(std::slice::from_ref(&added)) {
                    probe.output(&slot, &[point, word]);
                }
                written = varyings;
                carrier = Some(added);
            }
            None => ports::write_outputs(draft, &mut probe, row, word, caps.limits.max_color_attachments)?,
        }
        stages.push((probe, point));
    }
    if let [.., (last, point), _fragment] = &mut stages[..] {
        last.place(*point, draft.width());
    }
    if let [(vertex, point), _, _, ..] = &mut stages[..] {
        vertex.place(*point, draft.width());
    }
    Ok(Probe { stages: stages.into_iter().map(|(probe, _)| probe).collect(), results: None })
}
