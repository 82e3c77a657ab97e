//! Enters the outcomes of one pass's trials in its program's sheet, and in the totals.

use std::collections::BTreeMap;

use super::edit::Obstacle;
use super::elements::Input;
use super::inputs::{Pass, Wire};
use super::trials::Outcome;
use super::waivers::{Need, Waivers};
use crate::audit::result::{Finding, Gaps, Part, Proof};
use crate::audit::sheet::{Key, Sheet};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Access;
use crate::scene::Unproved;

/// What the passes of a scene add to.
pub(super) struct Tally<'a> {
    pub gaps: Gaps,
    pub waivers: Waivers<'a>,
    pub unproved: Unproved,
}

pub(super) struct Ledger<'a, 'scene> {
    pub pass: &'a Pass<'a>,
    pub sheet: &'a mut Sheet,
    pub tally: &'a mut Tally<'scene>,
    /// For each wire that is an input, the worst that the trials have shown of each of its elements.
    pub proofs: BTreeMap<Key, Vec<Proof>>,
}

fn advice(wire: Wire) -> &'static str {
    match wire {
        Wire::Member(..) | Wire::Constant(_) => "bind values that let it show, and check a pixel that depends on it",
        Wire::Resource(entry) if entry.resource.kind.access() != Access::Read => "check what the pass writes to it",
        Wire::Resource(_) => "bind values that let it show, and check a pixel that reads it",
        Wire::Attribute(..) | Wire::Output(_) => "draw a mesh on which it shows, and check a pixel that depends on it",
    }
}

fn quoted(names: &[String]) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    match quoted.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last} are", others.join(", ")),
        _ => quoted.concat() + " is",
    }
}

impl Ledger<'_, '_> {
    fn report(&mut self, variables: Vec<String>, message: String, advice: &str) {
        let name = variables.last().map_or("", String::as_str);
        let error = self.pass.span.error(format!("{} unproved{message}", quoted(&variables)));
        let diagnostic: Diagnostic = match self.tally.unproved {
            Unproved::Fail => error.help(format!("{advice}; or say why not: `waive.\"{name}\" = \"REASON\"`")),
            Unproved::List => error.warning(),
        };
        self.sheet.add(Finding { variables, ..Finding::new(Part::Coverage, diagnostic) }, &[]);
    }

    /// Notes how the change of each input of a wire came out.
    pub fn changed(&mut self, key: Key, wire: Wire, outcomes: Vec<(Input, Outcome)>) {
        let mut unproved: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (Input { name, behind, .. }, outcome) in outcomes {
            let need = if matches!(outcome, Outcome::Noticed(_)) { Need::Needless } else { Need::Needed };
            let waiver = self.tally.waivers.reason(self.pass, &name, wire, need);
            let mut fault = |message: String| {
                unproved.entry(message).or_default().push(name.clone());
                Proof::Unproved
            };
            let proof = match (outcome, waiver) {
                (Outcome::Noticed(check), _) => Proof::Proved(Some(check)),
                // It is null.
                (Outcome::NotMade(Obstacle::NothingThere), _) if !behind.is_empty() => continue,
                (_, Some(reason)) => Proof::Waived(reason),
                (Outcome::NotMade(Obstacle::WrittenAddresses), None) => {
                    self.sheet.mark(key, Part::Coverage, Proof::NotRun("the device writes its addresses".into()));
                    continue;
                }
                (Outcome::NotMade(_), None) => fault(", as the pass is given nothing there to change".into()),
                (Outcome::Void(reason), None) => fault(format!(", as it cannot be changed: {reason}")),
                (Outcome::Unnoticed, None) => fault(": the scene passes with other values in it".into()),
            };
            self.proofs.entry(key).or_default().push(proof);
        }
        for (message, names) in unproved {
            self.tally.gaps.inert.extend(names.iter().cloned());
            self.report(names, message, advice(wire));
        }
    }

    /// Notes a wire that feeds only varyings which nothing reads.
    pub fn stranded(&mut self, key: Key, wire: Wire) {
        self.tally.waivers.reason(self.pass, &self.sheet.item(key).name, wire, Need::Needless);
        self.sheet.mark(key, Part::Coverage, Proof::NotRun("it feeds only varyings that are never read".into()));
    }

    /// Whether no change of a wire was noticed.
    pub fn is_inert(&self, key: Key) -> bool {
        self.proofs.get(&key).is_some_and(|proofs| !proofs.iter().any(|proof| matches!(proof, Proof::Proved(_))))
    }

    /// Notes how the swap of two wires came out.
    pub fn swapped(&mut self, both: [(Key, Wire); 2], outcome: Outcome) {
        let names = both.map(|(key, _)| self.sheet.item(key).name);
        let message = match &outcome {
            Outcome::NotMade(_) => return,
            Outcome::Noticed(_) => None,
            Outcome::Unnoticed => Some(": the scene passes if they trade places".to_owned()),
            Outcome::Void(reason) => Some(format!(", as they cannot be swapped: {reason}")),
        };
        self.tally.gaps.totals.swaps += 1;
        let need = if message.is_some() { Need::Needed } else { Need::Needless };
        let reasons = [0, 1].map(|at| self.tally.waivers.reason(self.pass, &names[at], both[at].1, need));
        let is_waived = reasons.iter().any(Option::is_some);
        for ((key, wire), reason) in both.into_iter().zip(reasons) {
            let proof = match (&outcome, reason) {
                (Outcome::Noticed(check), _) => Proof::Proved(Some(check.clone())),
                (_, Some(reason)) => Proof::Waived(reason),
                (_, None) if is_waived => continue,
                (_, None) => Proof::Unproved,
            };
            if !wire.is_input() {
                self.sheet.mark(key, Part::Coverage, proof);
            } else if message.is_some() {
                let known = self.proofs.get_mut(&key).into_iter().flatten();
                known.for_each(|known| *known = proof.clone().max(known.clone()));
            }
        }
        if let Some(message) = message.filter(|_| !is_waived) {
            self.tally.gaps.alike.push(names.clone());
            self.report(names.into(), message, "give them different values, in roles that differ");
        }
    }

    /// Enters the proofs in the sheet and the totals.
    pub fn close(self) {
        let totals = &mut self.tally.gaps.totals;
        for (key, proof) in self.proofs.into_iter().flat_map(|(key, all)| all.into_iter().map(move |own| (key, own))) {
            totals.inputs += 1;
            totals.proved += usize::from(matches!(proof, Proof::Proved(_)));
            totals.waived += usize::from(matches!(proof, Proof::Waived(_)));
            self.sheet.mark(key, Part::Coverage, proof);
        }
    }
}
