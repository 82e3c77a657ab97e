//! The table of one program, while the parts of the audit fill it in.

use std::collections::BTreeMap;

use super::result::{Finding, Part, ProgramAudit, Proof, Row};
use super::subject::{Counterpart, Declaration, Entry, Port, Side, Subject};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Numeric, ResourceKind, Stage, Variable};
use crate::scene::Waiver;

/// A row, by indices into what the reflection claims. They sort in the order of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    /// An entry, or one of its leaves.
    Entry(usize, Option<usize>),
    Port(Side, usize),
    Constant(usize),
}

/// What a finding is about: a name, and its row if the reflection has it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Item {
    pub key: Option<Key>,
    pub name: String,
}

pub(super) struct Sheet {
    name: String,
    rows: BTreeMap<Key, Row>,
    pub findings: Vec<Finding>,
    pub second_reader: Vec<Stage>,
    /// The device cannot run the program.
    pub is_past_limits: bool,
    /// The validation layer has accepted the program.
    pub is_validated: bool,
    /// A fault has been found, though it may be waived.
    pub is_unsound: bool,
    /// Those that are for this program, by the bare names.
    pub waivers: Vec<Waiver>,
}

/// `location 2`, with the component and index where they are not 0.
pub(super) fn place_of(variable: &Variable) -> String {
    let more = [("component", variable.component), ("index", variable.index)].into_iter();
    let more = more.filter(|(_, number)| *number > 0).map(|(what, number)| format!(" {what} {number}"));
    format!("location {}{}", variable.location, more.collect::<String>())
}

fn entry_rows(index: usize, entry: &Entry, row: impl Fn(String, String, String) -> Row) -> Vec<(Key, Row)> {
    let sizes: String = entry.resource.array.iter().map(|size| format!("[{size}]").replace("[0]", "[]")).collect();
    let mut rows =
        vec![(Key::Entry(index, None), row(entry.name(), format!("{}{sizes}", entry.noun()), entry.place()))];
    let class = match entry.resource.kind {
        _ if entry.at.is_none() => "push",
        ResourceKind::UniformBuffer(_) => "uniform",
        _ => "buffer",
    };
    rows.extend(entry.leaves.iter().enumerate().map(|(at, leaf)| {
        let place = format!("{} offset {}", entry.place(), leaf.first.offset);
        (Key::Entry(index, Some(at)), row(entry.leaf_name(leaf), format!("{class} {}", leaf.type_name()), place))
    }));
    rows
}

impl Sheet {
    /// A row for all that the reflection claims of the stages at hand.
    pub fn new(subject: &Subject, waivers: &[Waiver]) -> Self {
        let row = |stages: &[Stage], name, kind, place| Row {
            name,
            kind,
            place,
            stages: stages.iter().copied().filter(|stage| subject.has(*stage)).collect(),
            used: false,
            proofs: Vec::new(),
        };
        let mut rows = BTreeMap::new();
        for (index, entry) in subject.claimed.iter().enumerate() {
            rows.extend(entry_rows(index, entry, |name, kind, place| row(&entry.resource.stages, name, kind, place)));
        }
        for module in &subject.program.modules {
            for side in [Side::In(module.stage), Side::Out(module.stage)] {
                for (index, variable) in side.variables(subject.claim()).iter().enumerate() {
                    let kind = format!("{} {}", side.noun(), variable.ty);
                    rows.insert(
                        Key::Port(side, index),
                        row(&[module.stage], variable.label(), kind, place_of(variable)),
                    );
                }
            }
        }
        for (index, constant) in subject.claim().specialization_constants.iter().enumerate() {
            let kind = Numeric::vector(constant.scalar, 1);
            let place = format!("constant {}", constant.id);
            let name = if constant.name.is_empty() { place.clone() } else { constant.name.clone() };
            rows.insert(Key::Constant(index), row(&constant.stages, name, format!("constant {kind}"), place));
        }
        let prefix = format!("{}.", subject.claim().program);
        let bare = |waiver: &Waiver| Some(Waiver { name: waiver.name.strip_prefix(&prefix)?.into(), ..waiver.clone() });
        let mut sheet = Self {
            name: subject.name.clone(),
            rows,
            findings: Vec::new(),
            second_reader: Vec::new(),
            is_past_limits: false,
            is_validated: false,
            is_unsound: false,
            waivers: waivers.iter().filter_map(bare).chain(waivers.iter().cloned()).collect(),
        };
        for declared in subject.declared.iter().filter(|declared| declared.entry.resource.used) {
            let read = declared.entry.leaves.iter().enumerate().filter(|(_, leaf)| declared.reads(leaf));
            for leaf in read.map(|(index, _)| Some(index)).chain([None]) {
                sheet.set_used(sheet.declared(declared, leaf).key);
            }
        }
        for port in subject.ports.iter().filter(|port| port.variable.used) {
            sheet.set_used(Self::port(port).key);
        }
        for constant in &subject.constants {
            sheet.set_used(constant.claimed.map(Key::Constant));
        }
        sheet
    }

    fn set_used(&mut self, key: Option<Key>) {
        if let Some(row) = key.and_then(|key| self.rows.get_mut(&key)) {
            row.used = true;
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = (Key, &Row)> {
        self.rows.iter().map(|(key, row)| (*key, row))
    }

    pub fn is_used(&self, key: Key) -> bool {
        self.rows.get(&key).is_some_and(|row| row.used)
    }

    pub fn item(&self, key: Key) -> Item {
        Item { key: Some(key), name: self.rows.get(&key).map(|row| row.name.clone()).unwrap_or_default() }
    }

    /// An entry of the SPIR-V, or one of its leaves, by the reflection's name if it has one.
    pub fn declared(&self, declared: &Declaration, leaf: Option<usize>) -> Item {
        let Declaration { entry, claimed, counterparts, .. } = declared;
        match (*claimed, leaf, leaf.and_then(|leaf| counterparts[leaf]).map(Counterpart::index)) {
            (Some(index), None, _) => self.item(Key::Entry(index, None)),
            (Some(index), _, claimed @ Some(_)) => self.item(Key::Entry(index, claimed)),
            (_, None, _) => Item { key: None, name: entry.name() },
            (_, Some(leaf), _) => Item { key: None, name: entry.leaf_name(&entry.leaves[leaf]) },
        }
    }

    pub fn port(port: &Port) -> Item {
        Item { key: port.claimed.map(|index| Key::Port(port.side, index)), name: port.variable.label() }
    }

    /// Records what a part showed of a row. Of several results the worst stays.
    pub fn mark(&mut self, key: impl Into<Option<Key>>, part: Part, proof: Proof) {
        let Some(row) = key.into().and_then(|key| self.rows.get_mut(&key)) else { return };
        match row.proofs.binary_search_by_key(&part, |(part, _)| *part) {
            Ok(at) if proof > row.proofs[at].1 => row.proofs[at].1 = proof,
            Ok(_) => {}
            Err(at) => row.proofs.insert(at, (part, proof)),
        }
    }

    /// Marks each row in use that a part has left without a result.
    pub fn mark_rest(&mut self, part: Part, proof: &Proof) {
        let is_open = |(_, row): &(Key, &Row)| row.used && row.proof(part).is_none();
        for key in self.rows().filter(is_open).map(|(key, _)| key).collect::<Vec<_>>() {
            self.mark(key, part, proof.clone());
        }
    }

    /// Adds a finding. An error also fails the rows of its items, unless it is waived.
    pub fn report(&mut self, part: Part, items: &[&Item], diagnostic: Diagnostic) {
        self.add(Finding::new(part, diagnostic), items);
    }

    pub fn add(&mut self, mut finding: Finding, items: &[&Item]) {
        finding.program = Some(self.name.clone());
        if finding.variables.is_empty() {
            finding.variables = items.iter().map(|item| item.name.clone()).collect();
            finding.variables.dedup();
        }
        if finding.is_fault() {
            let mut proof = if finding.part == Part::Coverage { Proof::Unproved } else { Proof::Failed };
            self.is_unsound |= finding.part != Part::Coverage;
            if let Some(reason) = self.waiver_of(&finding) {
                let message = format!("{}; waived: {reason}", finding.diagnostic.message);
                finding.diagnostic = Diagnostic { message, help: None, ..finding.diagnostic }.warning();
                proof = Proof::Waived(reason);
            }
            items.iter().for_each(|item| self.mark(item.key, finding.part, proof.clone()));
        }
        self.findings.push(finding);
    }

    /// The reason for which a finding is waived. Those of coverage are a scene's own to waive.
    fn waiver_of(&self, finding: &Finding) -> Option<String> {
        let is_named = |waiver: &&Waiver| {
            let is_within = |name: &String| {
                name.strip_prefix(&waiver.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            finding.id.as_ref() == Some(&waiver.name) || finding.variables.iter().any(is_within)
        };
        let waiver = self.waivers.iter().filter(|_| finding.part != Part::Coverage).find(is_named)?;
        Some(waiver.reason.clone())
    }

    /// Reports a disagreement, which is harmless where the code does not use what it is about.
    pub fn fault_if(&mut self, is_used: bool, items: &[&Item], message: String) {
        if is_used { self.fault(items, message) } else { self.warn(items, message) }
    }

    /// Reports what Vulkan allows, and is seldom meant.
    pub fn clash(&mut self, items: &[&Item], message: String) {
        let name = items.last().map_or("", |item| &item.name);
        let help = format!("if it is meant, say why: `waive.\"{name}\" = \"REASON\"` in shaderproof.toml, or --waive");
        self.report(Part::Agreement, items, Diagnostic::new(message).help(help));
    }

    /// Reports a disagreement.
    pub fn fault(&mut self, items: &[&Item], message: String) {
        self.report(Part::Agreement, items, Diagnostic::new(message));
    }

    /// Reports a harmless disagreement.
    pub fn warn(&mut self, items: &[&Item], message: String) {
        self.report(Part::Agreement, items, Diagnostic::new(message).warning());
    }

    pub fn has_faults(&self) -> bool {
        self.findings.iter().any(Finding::is_fault)
    }

    /// A varying's two ends become one row, where they say the same.
    pub fn finish(mut self, subject: &Subject) -> (ProgramAudit, Vec<Finding>) {
        for (key, input) in self.rows.clone() {
            let Key::Port(Side::In(stage), _) = key else { continue };
            let Some(before) = subject.before(stage) else { continue };
            let outputs = Key::Port(Side::Out(before), 0)..=Key::Port(Side::Out(before), usize::MAX);
            let same =
                |output: &Row| (&output.name, &output.kind, &output.place) == (&input.name, &input.kind, &input.place);
            let found = self.rows.range(outputs).find(|(_, output)| same(output)).map(|(key, _)| *key);
            if let Some(output) = found.and_then(|key| self.rows.remove(&key)) {
                output.proofs.into_iter().for_each(|(part, proof)| self.mark(key, part, proof));
                self.rows.entry(key).and_modify(|row| row.stages.insert(0, before));
            }
        }
        let mut seen = std::collections::HashSet::new();
        self.findings.retain(|finding| seen.insert(finding.diagnostic.to_string()));
        let rows = self.rows.into_values().collect();
        let table =
            ProgramAudit { name: self.name, second_reader: self.second_reader, validated: self.is_validated, rows };
        (table, self.findings)
    }
}
