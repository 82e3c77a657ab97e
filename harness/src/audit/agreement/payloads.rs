//! Holds what a mesh or ray stage takes from the stage that starts it against what that stage gives.

use crate::audit::sheet::{Item, Sheet};
use crate::audit::subject::Subject;
use crate::emitter::Module;
use crate::emitter::reflection::{Scalar, Stage, Type};
use crate::emitter::spirv::{self, Payload, PayloadKind};

/// Scalars past this many are not compared.
const MAX_SCALARS: usize = 1 << 16;

fn add_scalars(ty: &Type, scalars: &mut Vec<Scalar>) {
    match ty {
        Type::Numeric(numeric) => scalars.extend((0..numeric.components()).map(|_| numeric.scalar)),
        Type::Array { element, length, .. } => {
            let start = scalars.len();
            add_scalars(element, scalars);
            let one = scalars.split_off(start);
            let count = one.len().saturating_mul(length.unwrap_or(1) as usize);
            scalars.extend(one.iter().cycle().take(count.min(MAX_SCALARS.saturating_sub(start))));
        }
        Type::Struct { members, .. } => members.iter().for_each(|member| add_scalars(&member.ty, scalars)),
    }
}

/// Whether a stage that takes `taken` reads the first scalars of `given`, or all, as what they are.
fn fits(given: &Payload, taken: &Payload) -> bool {
    let [given, taken] = [given, taken].map(|payload| {
        let mut scalars = Vec::new();
        add_scalars(&payload.ty, &mut scalars);
        scalars
    });
    given.starts_with(&taken)
}

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    let has_payloads = |stage: Stage| !matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute);
    let modules = subject.program.modules.iter().filter(|module| has_payloads(module.stage));
    let of_module = |module: &Module| {
        let stage = module.stage;
        spirv::payloads(&module.spirv, stage, &module.entry_point).into_iter().flatten().map(move |own| (stage, own))
    };
    let payloads: Vec<_> = modules.flat_map(of_module).collect();
    for (stage, taken) in payloads.iter().filter(|(_, payload)| payload.is_incoming) {
        let is_source = |payload: &&Payload| !payload.is_incoming && payload.kind == taken.kind;
        let given: Vec<_> = payloads.iter().map(|(_, payload)| payload).filter(is_source).collect();
        let item = Item { key: None, name: if taken.name.is_empty() { "payload".into() } else { taken.name.clone() } };
        let takes = format!("the {stage} stage takes `{}` as {}", item.name, taken.ty);
        if given.is_empty() && taken.kind == PayloadKind::Task && subject.has(Stage::Task) {
            sheet.fault(&[&item], format!("{takes}, and the task stage gives no payload"));
        } else if !given.is_empty() && !given.iter().any(|given| fits(given, taken)) {
            let types: Vec<_> = given.iter().map(|given| format!("`{}` as {}", given.name, given.ty)).collect();
            let message = format!("{takes}, whose numbers are not those of what it can be given: {}", types.join(", "));
            // A ray may be traced by a shader that is not at hand.
            sheet.fault_if(taken.kind == PayloadKind::Task || subject.is_whole(), &[&item], message);
        }
    }
}
