//! A program's reflection, and its audit, as tables.

use super::Section;
use crate::audit::{Part, ProgramAudit, Proof, Row};
use crate::emitter::Reflection;
use crate::emitter::reflection::{Member, Stage, Type, Variable};

/// The most rows in one table.
const MAX_ROWS: usize = 500;

/// The binding table, the attributes and outputs, and the specialization constants.
pub(super) fn program_sections(reflection: &Reflection) -> Vec<Section> {
    let mut bindings = Vec::new();
    for resource in &reflection.resources {
        let sizes: String = resource.array.iter().map(|size| format!("[{size}]")).collect();
        let block = resource.kind.block();
        let unused = if resource.used { "" } else { " (unused)" };
        bindings.push(vec![
            resource.label(),
            format!("{}{sizes}", resource.kind.noun()),
            resource.set.to_string(),
            resource.binding.to_string(),
            block.map(|block| format!("{} bytes", block.size)).unwrap_or_default(),
            stage_list(&resource.stages) + unused,
        ]);
        add_members(block.map_or(&[], |block| &block.members), 1, &mut bindings);
    }
    for push in &reflection.push_constants {
        let size = format!("{} bytes", push.block.size);
        let stages = stage_list(&push.stages);
        bindings.push(vec![push.name.clone(), "push constants".into(), String::new(), String::new(), size, stages]);
        add_members(&push.block.members, 1, &mut bindings);
    }

    let located = |role: &'static str| {
        move |variable: &Variable| {
            vec![variable.label(), variable.ty.to_string(), role.into(), variable.location.to_string()]
        }
    };
    let attributes = reflection.attributes().iter().map(located("attribute"));
    let interface = attributes.chain(reflection.outputs().iter().map(located("output"))).collect();
    let constants = (reflection.specialization_constants.iter())
        .map(|constant| vec![constant.name.clone(), constant.id.to_string(), stage_list(&constant.stages)])
        .collect();
    [
        ("Bindings", vec!["Name", "Type", "Set", "Binding", "Offset or size", "Stages"], bindings),
        ("Attributes and outputs", vec!["Name", "Type", "Role", "Location"], interface),
        ("Specialization constants", vec!["Name", "Id", "Stages"], constants),
    ]
    .into_iter()
    .filter(|(.., rows)| !rows.is_empty())
    .map(|(title, head, rows)| table(title.into(), head, rows))
    .collect()
}

/// What each part of an audit showed of each row.
pub(super) fn audit_table(program: &ProgramAudit) -> Section {
    let parts = [
        (Part::Agreement, "Agreement"),
        (Part::Validation, "Validation"),
        (Part::Sentinel, "Sentinel"),
        (Part::Coverage, "Coverage"),
    ];
    let parts: Vec<_> =
        parts.into_iter().filter(|(part, _)| program.rows.iter().any(|row| row.proof(*part).is_some())).collect();
    let proof = |proof: &Proof| match proof {
        Proof::Proved(check) => format!("✓ {}", check.as_deref().unwrap_or_default()),
        Proof::Waived(reason) => format!("○ waived: {reason}"),
        Proof::NotRun(reason) => format!("○ not run: {reason}"),
        Proof::Unproved => "✕ unproved".into(),
        Proof::Failed => "✕ failed".into(),
    };
    let cells = |row: &Row| {
        let stages = stage_list(&row.stages) + if row.used { "" } else { " (unused)" };
        let proofs = parts.iter().map(|(part, _)| row.proof(*part).map(proof).unwrap_or_default());
        [row.name.clone(), row.kind.clone(), row.place.clone(), stages].into_iter().chain(proofs).collect()
    };
    let head = ["Name", "Kind", "Where", "Stages"].into_iter().chain(parts.iter().map(|(_, title)| *title)).collect();
    table(format!("Program {}", program.name), head, program.rows.iter().take(MAX_ROWS + 1).map(cells).collect())
}

/// What the columns and marks of [`audit_table`] mean.
pub(super) fn audit_legend() -> Section {
    let terms = vec![
        ["Agreement", "The reflection, the SPIR-V and the Vulkan layouts say the same"],
        ["Validation", "The validation layer found no fault"],
        ["Sentinel", "A distinct value arrived through the binding"],
        ["Coverage", "Changing the input fails the check that is named"],
        ["✓", "Proved"],
        ["○", "Waived or not run, for the reason given"],
        ["✕", "Failed, or no check notices a change"],
        ["Empty", "That part does not apply to the row"],
    ];
    Section::Legend { terms }
}

fn table(title: String, head: Vec<&'static str>, mut rows: Vec<Vec<String>>) -> Section {
    if rows.len() > MAX_ROWS {
        rows.truncate(MAX_ROWS);
        rows.push(vec!["(cut short)".into()]);
    }
    Section::Table { title, head, rows }
}

fn stage_list(stages: &[Stage]) -> String {
    stages.iter().map(|stage| stage.extension()).collect::<Vec<_>>().join(", ")
}

/// A struct's members follow it, with offsets from its own start.
fn add_members(members: &[Member], depth: usize, rows: &mut Vec<Vec<String>>) {
    for Member { name, ty, offset, .. } in members {
        if rows.len() > MAX_ROWS {
            return;
        }
        let stride = if let Type::Array { stride, .. } = ty { format!(", stride {stride}") } else { String::new() };
        let name = format!("{}{name}", " ".repeat(depth));
        rows.push(vec![name, ty.to_string(), String::new(), String::new(), format!("+{offset}{stride}")]);
        if let Type::Struct { members, .. } = ty.innermost() {
            add_members(members, depth + 1, rows);
        }
    }
}
