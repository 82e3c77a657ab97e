//! What an audit found, as plain data.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::emitter::Diagnostic;
use crate::emitter::reflection::Stage;
use crate::emitter::source::Severity;

/// The audit of one scene, or of some programs on their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Audit {
    /// A table for each program.
    pub programs: Vec<ProgramAudit>,
    /// Faults and warnings.
    pub findings: Vec<Finding>,
    /// The totals of binding coverage, if that ran.
    pub coverage: Option<Coverage>,
    /// Why it says nothing of a program or the scene: what the device lacks, or that there is nothing to prove.
    pub skipped: Option<Diagnostic>,
}

impl Audit {
    /// The findings that fail it.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_fault())
    }

    /// The findings that do not.
    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.is_fault())
    }

    /// How much it proved: the rows that a part proved, and the programs that the validation layer accepted.
    pub fn proofs(&self) -> usize {
        let is_proved = |row: &&Row| row.proofs.iter().any(|(_, proof)| matches!(proof, Proof::Proved(_)));
        let count =
            |program: &ProgramAudit| program.rows.iter().filter(is_proved).count() + usize::from(program.validated);
        self.programs.iter().map(count).sum()
    }

    /// Whether it ran on the device, proved something and found no fault.
    pub fn passed(&self) -> bool {
        self.skipped.is_none() && self.proofs() > 0 && self.faults().next().is_none()
    }
}

/// One of the four parts of an audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The reflection, the SPIR-V and the Vulkan layouts are compared.
    Agreement,
    /// The validation layer looks on.
    Validation,
    /// A probe program carries a distinct value through each binding.
    Sentinel,
    /// Each input of a scene is changed, to see whether its checks notice.
    Coverage,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Agreement => "agreement",
            Self::Validation => "validation",
            Self::Sentinel => "sentinel",
            Self::Coverage => "coverage",
        })
    }
}

/// A fault or a warning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The part that found it.
    pub part: Part,
    /// The program that it is about.
    pub program: Option<String>,
    /// The variables that it is about, by their names in the shader.
    pub variables: Vec<String>,
    /// The id of a validation message.
    pub id: Option<String>,
    /// What is wrong, and where.
    pub diagnostic: Diagnostic,
}

impl Finding {
    pub(crate) fn new(part: Part, diagnostic: Diagnostic) -> Self {
        Self { part, program: None, variables: Vec::new(), id: None, diagnostic }
    }

    /// Whether it fails the audit.
    pub fn is_fault(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }

    /// Its diagnostic, with the part and program before the message.
    pub fn labelled(&self) -> Diagnostic {
        let program = self.program.as_ref().map(|program| format!(", {program}")).unwrap_or_default();
        Diagnostic {
            message: format!("[{}{program}] {}", self.part, self.diagnostic.message),
            ..self.diagnostic.clone()
        }
    }
}

/// The bindings of one program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramAudit {
    /// Its name, with its variant.
    pub name: String,
    /// The stages whose SPIR-V `spirv-reflect` read as well.
    pub second_reader: Vec<Stage>,
    /// Whether the validation layer accepted it.
    #[serde(default)]
    pub validated: bool,
    /// Its resources with their members, then its attributes, varyings, outputs and constants.
    pub rows: Vec<Row>,
}

impl ProgramAudit {
    /// The headings of [`ProgramAudit::table`].
    pub const HEADINGS: [&str; 5] = ["name", "kind", "where", "stages", "proved by"];

    /// The text of each row that is in use or at fault.
    pub fn table(&self) -> impl Iterator<Item = [String; 5]> {
        let is_shown = |row: &&Row| row.used || row.proofs.iter().any(|(_, proof)| *proof == Proof::Failed);
        let cells =
            |row: &Row| [row.name.clone(), row.kind.clone(), row.place.clone(), listed(&row.stages), row.verdict()];
        self.rows.iter().filter(is_shown).map(cells)
    }

    /// Its name, with the stages that had a second reader.
    pub fn title(&self) -> String {
        match listed(&self.second_reader) {
            stages if stages.is_empty() => self.name.clone(),
            stages => format!("{} (spirv-reflect also read: {stages})", self.name),
        }
    }

    /// A line that names what the SPIR-V never refers to, if there is any.
    pub fn unused(&self) -> Option<String> {
        let names: Vec<_> = self.rows.iter().filter(|row| !row.used).map(|row| row.name.as_str()).collect();
        (!names.is_empty()).then(|| format!("never read: {}", names.join(", ")))
    }
}

fn listed(stages: &[Stage]) -> String {
    stages.iter().map(|stage| stage.extension()).collect::<Vec<_>>().join(" ")
}

/// One resource, block member, attribute, varying, output or specialization constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// Its name in the shader. An array of structs has `[]`, as in `lights[].power`.
    pub name: String,
    /// What it is, such as "uniform vec4".
    pub kind: String,
    /// Its set, binding and offset, or its location.
    pub place: String,
    /// The stages that declare it.
    pub stages: Vec<Stage>,
    /// Whether the SPIR-V refers to it.
    pub used: bool,
    /// What each part that applies to it showed, in their order.
    pub proofs: Vec<(Part, Proof)>,
}

impl Row {
    /// What one part showed.
    pub fn proof(&self, part: Part) -> Option<&Proof> {
        self.proofs.iter().find_map(|(own, proof)| (*own == part).then_some(proof))
    }

    /// What proved it, and what did not, in a line.
    pub fn verdict(&self) -> String {
        let each = self.proofs.iter().map(|(part, proof)| match proof {
            Proof::Proved(None) => part.to_string(),
            Proof::Proved(Some(check)) => format!("{part} ({check})"),
            Proof::Waived(reason) => format!("{part} waived ({reason})"),
            Proof::NotRun(reason) => format!("{part} not run ({reason})"),
            Proof::Unproved => format!("{part} UNPROVED"),
            Proof::Failed => format!("{part} FAILED"),
        });
        each.collect::<Vec<_>>().join(", ")
    }
}

/// What one part showed of one row. They sort from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// It is wired right; for coverage, with the check that noticed a change.
    Proved(Option<String>),
    /// It is not proved, and a waiver gives this reason.
    Waived(String),
    /// The part could not test it, for this reason.
    NotRun(String),
    /// The scene passes whatever it holds.
    Unproved,
    /// It is wired wrong.
    Failed,
}

/// The totals of binding coverage. An input, or an element of an array, counts once for each pass that reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The inputs that the SPIR-V reads.
    pub inputs: usize,
    /// Those whose change, and each of whose swaps, failed a check.
    pub proved: usize,
    /// Those that the scene waives instead.
    pub waived: usize,
    /// Renders with one input changed.
    pub changes: usize,
    /// Pairs that were swapped.
    pub swaps: usize,
    /// The time that the swaps took.
    pub swap_seconds: f64,
}

/// What a scene leaves unproved, and does not waive, by the names in its shaders.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gaps {
    /// The totals.
    pub totals: Coverage,
    /// The inputs whose change goes unnoticed, with the indices of an element: `lights[1].power`.
    pub inert: Vec<String>,
    /// The pairs that can trade places unnoticed.
    pub alike: Vec<[String; 2]>,
}
