//! Binding coverage: renders a scene again with each input changed, and with pairs of them swapped.
//!
//! Only a failed golden or expectation proves a binding. Reads goldens, and writes nothing.

mod edit;
mod elements;
mod inputs;
mod ledger;
mod pairs;
mod stranded;
mod trials;
mod waivers;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

pub use elements::MAX_ELEMENTS;
pub use pairs::MAX_FULL_GROUP;
pub(super) use trials::{Goldens, Trials};

use super::result::{Finding, Gaps, Part, Proof};
use super::sheet::{Key, Sheet};
use super::subject::{Spelling, Subject};
use crate::emitter::Diagnostic;
use crate::harness::{Execution, Halt};
use crate::plan::Plan;
use crate::resolve::Resolved;
use crate::scene::Refusal;
use edit::{Attempt, Change};
use elements::Input;
use inputs::{Pass, Wire};
use ledger::{Ledger, Tally};
use pairs::Effect;
use trials::Outcome;
use waivers::Waivers;

/// The most pairs that are swapped in one scene. Past it, the scene fails with a message that says so.
pub const MAX_SWAPS: usize = 10_000;

/// The programs of a scene, by their ids.
pub(super) type Programs = [Option<(Subject, Sheet)>];

type Keyed<'a> = (Key, Wire<'a>);

/// The program of a pass with the array sizes that its constants give, if those are others.
fn resized(subject: &Subject, pass: &Pass) -> Result<Option<Subject>, Refusal> {
    let program = &pass.fed[0].program;
    let is_same = Arc::ptr_eq(program, &subject.program) || program.reflection == subject.program.reflection;
    Ok(if is_same { None } else { Some(Subject::new(Arc::clone(program), Spelling::Shared)?) })
}

/// The greatest index that every array of descriptors which the code indexes freely has in a pass.
fn ceiling(subject: &Subject, plan: &Plan, pass: &Pass) -> Option<i128> {
    let indexed = subject.declared.iter().filter(|declared| declared.is_indexed_freely());
    let places: HashSet<_> = indexed.filter_map(|declared| declared.entry.at).collect();
    let layouts = pass.calls(plan).flat_map(|bindings| &plan.pipelines[bindings.pipeline].bindings);
    layouts.filter(|own| places.contains(&(own.set, own.binding))).map(|own| i128::from(own.count) - 1).min()
}

impl Trials<'_> {
    /// For a scene that fails: reports a swap that makes it pass, if there is one.
    pub fn find_crossed(&mut self, resolved: &Resolved, programs: &mut Programs) -> Result<(), Halt> {
        for pass in inputs::passes(resolved, self.plan) {
            let Some((subject, sheet)) = &mut programs[pass.program()] else { continue };
            let resized = resized(subject, &pass)?;
            let subject = resized.as_ref().unwrap_or(subject);
            let ceiling = ceiling(subject, self.plan, &pass);
            for group in pairs::groups(&inputs::wires(subject, sheet, &pass)) {
                let suspects = self.suspects(&pass, group, ceiling)?;
                for both in pairs::all(suspects.len()).into_iter().map(|pair| pair.map(|at| suspects[at])) {
                    let swapped = edit::swapped(self.plan, &pass, both.map(|(_, wire)| wire), ceiling);
                    if let (Outcome::Unnoticed, _) = self.judge(swapped)? {
                        let [a, b] = both.map(|(key, _)| sheet.item(key));
                        let message =
                            format!("`{}` and `{}` are crossed: the scene passes if they trade places", a.name, b.name);
                        [&a, &b].iter().for_each(|item| sheet.mark(item.key, Part::Coverage, Proof::Failed));
                        sheet.report(Part::Coverage, &[&a, &b], pass.span.error(message));
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// Of a large group, the wires whose change is most like the way in which the pictures are wrong.
    fn suspects<'w>(
        &mut self,
        pass: &Pass,
        group: Vec<Keyed<'w>>,
        ceiling: Option<i128>,
    ) -> Result<Vec<Keyed<'w>>, Halt> {
        if group.len() <= MAX_FULL_GROUP {
            return Ok(group);
        }
        let error = self.goldens.distance_of(self.baseline);
        let mut ranked = Vec::new();
        for (key, wire) in group {
            let whole = Input { wire, element: None, behind: Vec::new(), name: String::new() };
            let (_, execution) =
                self.judge(edit::changed(self.plan, pass, &whole, Change { attempt: Attempt::Half, ceiling }))?;
            ranked.push((execution.map_or(0.0, |execution| self.effect(&execution).likeness(&error)), (key, wire)));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut suspects: Vec<_> = ranked.into_iter().take(MAX_FULL_GROUP).map(|(_, keyed)| keyed).collect();
        suspects.sort_by_key(|(key, _)| *key);
        Ok(suspects)
    }

    /// For a scene that passes: what it leaves unproved, and what is wrong with its waivers.
    pub fn measure(&mut self, resolved: &Resolved, programs: &mut Programs) -> Result<(Gaps, Vec<Finding>), Halt> {
        let scene = resolved.scene;
        let waivers = Waivers::new(&scene.unproved_inputs);
        let mut tally = Tally { gaps: Gaps::default(), waivers, unproved: scene.rules.unproved };
        for pass in inputs::passes(resolved, self.plan) {
            let Some((subject, sheet)) = &mut programs[pass.program()] else { continue };
            let resized = resized(subject, &pass)?;
            let mut ledger = Ledger { pass: &pass, sheet, tally: &mut tally, proofs: BTreeMap::new() };
            let is_within_limit = self.pass(resolved, resized.as_ref().unwrap_or(subject), &mut ledger)?;
            ledger.close();
            if !is_within_limit {
                let message = format!("the scene has more than the limit of {MAX_SWAPS} pairs to swap");
                let error = Diagnostic::new(message).help("split it into smaller scenes");
                return Ok((tally.gaps, vec![Finding::new(Part::Coverage, error)]));
            }
        }
        let stale = tally.waivers.stale().map(|diagnostic| Finding::new(Part::Coverage, diagnostic)).collect();
        Ok((tally.gaps, stale))
    }

    /// Says whether its swaps are within the limit.
    fn pass(&mut self, resolved: &Resolved, subject: &Subject, ledger: &mut Ledger) -> Result<bool, Halt> {
        let pass = ledger.pass;
        let ceiling = ceiling(subject, self.plan, pass);
        let stranded = stranded::rows(subject);
        let (idle, wires): (Vec<_>, Vec<_>) =
            inputs::wires(subject, ledger.sheet, pass).into_iter().partition(|(key, _)| stranded.contains(key));
        idle.into_iter().for_each(|(key, wire)| ledger.stranded(key, wire));
        let groups = pairs::groups(&wires);
        let in_large_groups = groups.iter().filter(|group| group.len() > MAX_FULL_GROUP).flatten();
        let mut effects: HashMap<Key, Option<Effect>> = in_large_groups.map(|(key, _)| (*key, None)).collect();
        for &(key, wire) in wires.iter().filter(|(_, wire)| wire.is_input()) {
            let mut outcomes = Vec::new();
            for input in elements::inputs(resolved.scene, subject, pass, (key, wire), &ledger.sheet.item(key).name) {
                let (outcome, execution) = self.change(ledger, &input, ceiling)?;
                if let (Some(effect @ None), Some(execution)) = (effects.get_mut(&key), execution) {
                    *effect = Some(self.effect(&execution));
                }
                outcomes.push((input, outcome));
            }
            ledger.changed(key, wire, outcomes);
        }

        let mut swaps = Vec::new();
        for group in groups {
            let picked = if group.len() <= MAX_FULL_GROUP {
                pairs::all(group.len())
            } else {
                let value = |(_, wire): &Keyed| pairs::value(self.plan, pass, *wire).unwrap_or_default();
                let effects: Vec<_> = group.iter().map(|(key, _)| effects[key].as_ref()).collect();
                pairs::likeliest(&Vec::from_iter(group.iter().map(value)), &effects)
            };
            swaps.extend(picked.into_iter().map(|pair| pair.map(|at| group[at])));
        }
        swaps.retain(|both| !both.iter().all(|(key, _)| ledger.is_inert(*key)));
        if ledger.tally.gaps.totals.swaps + swaps.len() > MAX_SWAPS {
            return Ok(false);
        }
        let started = Instant::now();
        for both in swaps {
            let (outcome, _) = self.judge(edit::swapped(self.plan, pass, both.map(|(_, wire)| wire), ceiling))?;
            ledger.swapped(both, outcome);
        }
        ledger.tally.gaps.totals.swap_seconds += started.elapsed().as_secs_f64();
        Ok(true)
    }

    /// Changes an input in one way after another, until a check notices. It gives what that one drew.
    fn change(
        &mut self,
        ledger: &mut Ledger,
        input: &Input,
        ceiling: Option<i128>,
    ) -> Result<(Outcome, Option<Execution>), Halt> {
        let is_attribute = matches!(input.wire, Wire::Attribute(..));
        let mut last = Outcome::Unnoticed;
        for attempt in Attempt::ALL.into_iter().filter(|attempt| is_attribute || *attempt != Attempt::Flat) {
            let (outcome, execution) =
                self.judge(edit::changed(self.plan, ledger.pass, input, Change { attempt, ceiling }))?;
            ledger.tally.gaps.totals.changes += usize::from(execution.is_some());
            if matches!(outcome, Outcome::Noticed(_) | Outcome::NotMade(_)) {
                return Ok((outcome, execution));
            }
            last = outcome;
        }
        Ok((last, None))
    }
}
