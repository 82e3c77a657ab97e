//! The table of one program, while the parts of the audit fill it in.

use std::collections::BTreeMap;

use super::result::{Finding, Part, ProgramAudit, Proof, Row};
use super::subject::{Declared, Entry, Port, Side, Subject};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Numeric, ResourceKind, Stage, Variable};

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
    pub fn new(subject: &Subject) -> Self {
        let row = |stages: &[Stage], name, kind, place| Row {
            name,
            kind,
            place,
            stages: stages.to_vec(),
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
            let (kind, place) = (Numeric::vector(constant.scalar, 1), format!("constant {}", constant.id));
            let name = if constant.name.is_empty() { place.clone() } else { constant.name.clone() };
            rows.insert(Key::Constant(index), row(&constant.stages, name, format!("constant {kind}"), place));
        }
        let mut sheet = Self {
            name: subject.name.clone(),
            rows,
            findings: Vec::new(),
            second_reader: Vec::new(),
            is_past_limits: false,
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
        sheet
    }

    pub fn set_used(&mut self, key: Option<Key>) {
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
    pub fn declared(&self, declared: &Declared, leaf: Option<usize>) -> Item {
        let Declared { entry, claimed, claimed_leaves, .. } = declared;
        match (*claimed, leaf, leaf.and_then(|leaf| claimed_leaves[leaf])) {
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

    /// Adds a finding. An error also fails the rows of its items.
    pub fn report(&mut self, part: Part, items: &[&Item], diagnostic: Diagnostic) {
        let mut variables: Vec<_> = items.iter().map(|item| item.name.clone()).collect();
        variables.dedup();
        let finding = Finding { program: Some(self.name.clone()), variables, ..Finding::new(part, diagnostic) };
        if finding.is_fault() {
            let proof = if part == Part::Coverage { Proof::Unproved } else { Proof::Failed };
            items.iter().for_each(|item| self.mark(item.key, part, proof.clone()));
        }
        self.findings.push(finding);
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
        (ProgramAudit { name: self.name, second_reader: self.second_reader, rows }, self.findings)
    }
}
