//! Binding coverage: renders a scene again with each input changed, and with each pair swapped.
//!
//! Only a failed golden or expectation proves a binding. Reads goldens, and writes nothing.

mod edit;
mod inputs;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Instant;

use super::result::{Coverage, Finding, Part, Proof};
use super::sheet::{Item, Key, Sheet};
use super::subject::Subject;
use crate::check::golden::{Mismatch, golden_picture};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::Access;
use crate::emitter::source::Spanned;
use crate::goldens::GoldenFolder;
use crate::gpu::PipelineCache;
use crate::harness::{Execution, Halt, Harness};
use crate::picture::{Picture, Stored};
use crate::plan::Plan;
use crate::scene::{Scene, Waiver};
use edit::ATTEMPTS;
use inputs::{Pass, Wire};

/// The most pairs that are swapped in one scene. Past it, the scene fails with a message that says so.
pub const MAX_SWAPS: usize = 10_000;

/// A scene's goldens, by name, or why one cannot be had.
pub(super) struct Goldens(HashMap<String, Result<Picture, String>>);

impl Goldens {
    /// Reads those that `execution` is to be compared with.
    pub fn read(folder: Option<&Path>, device: &str, execution: &Execution) -> Self {
        let folder = folder.map(GoldenFolder::open);
        let read = execution.captures.iter().map(|capture| {
            let path = folder.as_ref().map(|folder| folder.find(&capture.name, device, &capture.picture));
            let path = path.filter(|path| path.exists()).ok_or_else(|| Mismatch::Missing.to_string());
            let file = path.and_then(|path| Stored::read(&path).map_err(|error| error.message));
            (capture.name.clone(), file.map(|file| golden_picture(file, &capture.picture)))
        });
        Self(read.collect())
    }

    /// Each check that fails, by a short name and with the reason.
    pub fn failures<'a>(&'a self, execution: &'a Execution) -> impl Iterator<Item = (String, Diagnostic)> {
        let probes = execution.failures.iter().map(|failure| {
            let line = failure.diagnostic.place.as_ref().and_then(|place| place.line);
            (format!("line {}", line.unwrap_or(0)), failure.diagnostic.clone())
        });
        let goldens = execution.captures.iter().filter_map(|capture| {
            let reason = match self.0.get(&capture.name)? {
                Ok(golden) => capture.compare(golden)?.to_string(),
                Err(reason) => reason.clone(),
            };
            Some((format!("golden {}", capture.name), capture.span.error(format!("`{}`: {reason}", capture.name))))
        });
        probes.chain(goldens)
    }
}

/// What the scene's checks made of an edited plan.
enum Verdict {
    /// This check failed.
    Noticed(String),
    Passed,
    /// It did not run cleanly, for this reason.
    Void(String),
}

/// A scene that has been run once.
pub(super) struct Trials<'a> {
    pub harness: &'a mut Harness,
    pub pipelines: &'a mut PipelineCache,
    pub scene: &'a Scene,
    pub plan: &'a Plan,
    pub goldens: Goldens,
}

/// The programs of a scene, by their ids.
pub(super) type Programs = [Option<(Subject, Sheet)>];

/// Each pair of wires that have one type.
fn pairs<'a>(wires: &[(Key, Wire<'a>)]) -> impl Iterator<Item = [(Key, Wire<'a>); 2]> + use<'a> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    wires.iter().for_each(|wire| groups.entry(wire.1.type_name()).or_default().push(*wire));
    groups.into_values().flat_map(|group| {
        let length = group.len();
        (0..length).flat_map(move |a| (a + 1..length).map(move |b| (a, b))).map(move |(a, b)| [group[a], group[b]])
    })
}

/// A path without its indices: `lights[0].power` and `lights[].power` are one input.
fn without_indices(path: &str) -> String {
    path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect()
}

/// A waiver names an input or a struct or block around it, after the name of a pass if it is for that alone.
fn covers(waiver: &Waiver, pass: &Pass, name: &str, wire: Wire) -> bool {
    let mut names = vec![name.to_owned()];
    if let Wire::Member(entry, leaf) = wire {
        names.extend([leaf.name().into(), format!("{}.{}", entry.name(), leaf.name())]);
    }
    let wanted = without_indices(&waiver.name);
    let names = names.iter().flat_map(|name| [name.clone(), format!("{}.{name}", pass.name)]);
    wanted != pass.name
        && names
            .map(|name| without_indices(&name))
            .any(|name| name.strip_prefix(&wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        || wanted == name
}

fn advice(wire: Wire, name: &str) -> String {
    let what = match wire {
        Wire::Member(..) => "bind values that let it show, and check a pixel that depends on it",
        Wire::Resource(entry) if entry.resource.kind.access() != Access::Read => "check what the pass writes to it",
        Wire::Resource(_) => "bind values that let it show, and check a pixel that reads it",
        Wire::Attribute(..) | Wire::Output(_) => "draw a mesh on which it shows, and check a pixel that depends on it",
    };
    format!("{what}; or say why not: `waive.\"{name}\" = \"REASON\"`")
}

impl Trials<'_> {
    fn judge(&mut self, plan: Option<Plan>) -> Result<Verdict, Halt> {
        let Some(plan) = plan else { return Ok(Verdict::Void("the plan does not allow it".into())) };
        let execution = self.harness.run_plan(&plan, self.pipelines)?;
        // A failure with no place is Vulkan's, not a check's.
        let broken = execution.failures.iter().find(|failure| failure.diagnostic.place.is_none());
        Ok(match (execution.messages.iter().find(|message| message.fails()), broken) {
            (Some(message), _) => Verdict::Void(format!("it draws the validation error {}", message.id)),
            (_, Some(failure)) => Verdict::Void(failure.diagnostic.message.clone()),
            _ => self.goldens.failures(&execution).next().map_or(Verdict::Passed, |(check, _)| Verdict::Noticed(check)),
        })
    }

    /// For a scene that fails: reports a swap that makes it pass, if there is one.
    pub fn find_crossed(&mut self, programs: &mut Programs) -> Result<(), Halt> {
        let mut swaps = 0..MAX_SWAPS;
        for pass in inputs::passes(self.scene, self.plan) {
            let Some((subject, sheet)) = &mut programs[pass.program.0] else { continue };
            for ([a, b], _) in pairs(&inputs::wires(subject, sheet)).zip(&mut swaps) {
                if let Verdict::Passed = self.judge(edit::swapped(self.plan, &pass, a.1, b.1))? {
                    let (a, b) = (sheet.item(a.0), sheet.item(b.0));
                    let message =
                        format!("`{}` and `{}` are crossed: the scene passes if they trade places", a.name, b.name);
                    [&a, &b].iter().for_each(|item| sheet.mark(item.key, Part::Coverage, Proof::Failed));
                    sheet.report(Part::Coverage, &[&a, &b], pass.span.error(message));
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// For a scene that passes: the totals, and what is wrong with its waivers.
    pub fn measure(&mut self, programs: &mut Programs) -> Result<(Coverage, Vec<Finding>), Halt> {
        let waivers = &self.scene.unproved_inputs;
        let mut tally =
            Tally { totals: Coverage::default(), waivers, uses: vec![Use::None; waivers.len()], names: Vec::new() };
        for pass in inputs::passes(self.scene, self.plan) {
            if let Some((subject, sheet)) = &mut programs[pass.program.0] {
                self.pass(&pass, subject, sheet, &mut tally)?;
            }
        }
        let stale = waivers.iter().zip(&tally.uses).filter_map(|(waiver, used)| match used {
            Use::None => {
                let error =
                    waiver.span.error(format!("no pass reads an input `{}`, so it cannot be waived", waiver.name));
                Some(error.suggest(&waiver.name, &tally.names))
            }
            Use::Needless => {
                Some(waiver.span.error(format!("the scene proves `{}`, and needs no waiver", waiver.name)).warning())
            }
            Use::Needed => None,
        });
        let mut findings: Vec<_> = stale.map(|diagnostic| Finding::new(Part::Coverage, diagnostic)).collect();
        if tally.totals.swaps > MAX_SWAPS {
            let message = format!("the scene has more than the limit of {MAX_SWAPS} pairs to swap");
            findings.push(Finding::new(Part::Coverage, Diagnostic::new(message).help("split it into smaller scenes")));
        }
        Ok((tally.totals, findings))
    }

    fn pass(&mut self, pass: &Pass, subject: &Subject, sheet: &mut Sheet, tally: &mut Tally) -> Result<(), Halt> {
        let wires = inputs::wires(subject, sheet);
        let mut ledger = Ledger { pass, sheet, tally, proofs: HashMap::new() };
        let inert = self.change_each(&wires, &mut ledger)?;
        let started = Instant::now();
        self.swap_each(pairs(&wires).filter(|[a, b]| !(inert.contains(&a.0) && inert.contains(&b.0))), &mut ledger)?;
        ledger.tally.totals.swap_seconds += started.elapsed().as_secs_f64();
        ledger.close(&wires);
        Ok(())
    }

    /// Changes each input until a check notices, and gives those that none does.
    fn change_each(&mut self, wires: &[(Key, Wire)], ledger: &mut Ledger) -> Result<Vec<Key>, Halt> {
        let (pass, mut inert) = (ledger.pass, Vec::new());
        for &(key, wire) in wires.iter().filter(|(_, wire)| wire.is_input()) {
            let (name, mut verdict) = (ledger.sheet.item(key).name, Verdict::Passed);
            for attempt in 0..ATTEMPTS {
                ledger.tally.totals.changes += 1;
                verdict = self.judge(edit::changed(self.plan, pass, wire, attempt))?;
                if matches!(verdict, Verdict::Noticed(_)) {
                    break;
                }
            }
            let outcome = match verdict {
                Verdict::Noticed(check) => Ok(check),
                Verdict::Passed => Err(format!("`{name}` is unproved: the scene passes with other values in it")),
                Verdict::Void(reason) => Err(format!("`{name}` is unproved, as it cannot be changed: {reason}")),
            };
            inert.extend(outcome.is_err().then_some(key));
            ledger
                .settle(&[(key, wire)], outcome.map_err(|message| pass.span.error(message).help(advice(wire, &name))));
            ledger.tally.names.push(name);
        }
        Ok(inert)
    }

    fn swap_each<'w>(
        &mut self,
        pairs: impl Iterator<Item = [(Key, Wire<'w>); 2]>,
        ledger: &mut Ledger,
    ) -> Result<(), Halt> {
        let pass = ledger.pass;
        for both @ [a, b] in pairs {
            ledger.tally.totals.swaps += 1;
            if ledger.tally.totals.swaps > MAX_SWAPS {
                break;
            }
            let (first, second) = (ledger.sheet.item(a.0).name, ledger.sheet.item(b.0).name);
            let outcome = match self.judge(edit::swapped(self.plan, pass, a.1, b.1))? {
                Verdict::Noticed(check) => Ok(check),
                Verdict::Passed => {
                    Err(format!("`{first}` and `{second}` are unproved: the scene passes if they trade places"))
                }
                Verdict::Void(reason) => {
                    Err(format!("`{first}` and `{second}` are unproved, as they cannot be swapped: {reason}"))
                }
            };
            let help = format!(
                "give them different values, in roles that differ; or say why not: `waive.\"{second}\" = \"REASON\"`"
            );
            ledger.settle(&both, outcome.map_err(|message| pass.span.error(message).help(help)));
        }
        Ok(())
    }
}

/// What the trials of one pass have shown so far.
struct Ledger<'a, 'scene> {
    pass: &'a Pass,
    sheet: &'a mut Sheet,
    tally: &'a mut Tally<'scene>,
    /// The worst of each wire's trials.
    proofs: HashMap<Key, Proof>,
}

impl Ledger<'_, '_> {
    /// Notes a trial of one wire or two: the check that noticed it, or the fault unless a waiver covers it.
    fn settle(&mut self, tried: &[(Key, Wire)], outcome: Result<String, Diagnostic>) {
        let items: Vec<Item> = tried.iter().map(|(key, _)| self.sheet.item(*key)).collect();
        let need = if outcome.is_ok() { Use::Needless } else { Use::Needed };
        let reasons: Vec<_> =
            tried.iter().zip(&items).map(|((_, wire), item)| self.tally.waiver(self.pass, item, *wire, need)).collect();
        if let Some(error) = outcome.as_ref().err().filter(|_| reasons.iter().all(Option::is_none)) {
            self.sheet.report(Part::Coverage, &Vec::from_iter(&items), error.clone());
        }
        for ((key, _), reason) in tried.iter().zip(&reasons) {
            let proof = match (&outcome, reason) {
                (Ok(check), _) => Proof::Proved(Some(check.clone())),
                (Err(_), Some(reason)) => Proof::Waived(reason.clone()),
                (Err(_), None) if reasons.iter().any(Option::is_some) => continue,
                (Err(_), None) => Proof::Unproved,
            };
            let known = self.proofs.entry(*key).or_insert(proof.clone());
            if !matches!(proof, Proof::Proved(_)) && proof > *known {
                *known = proof;
            }
        }
    }

    /// Enters the proofs in the sheet and the totals.
    fn close(mut self, wires: &[(Key, Wire)]) {
        let totals = &mut self.tally.totals;
        for &(key, wire) in wires {
            let Some(proof) = self.proofs.remove(&key) else { continue };
            if wire.is_input() {
                totals.inputs += 1;
                totals.proved += usize::from(matches!(proof, Proof::Proved(_)));
                totals.waived += usize::from(matches!(proof, Proof::Waived(_)));
            }
            self.sheet.mark(key, Part::Coverage, proof);
        }
    }
}

/// What has become of a waiver.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    None,
    Needless,
    Needed,
}

struct Tally<'a> {
    totals: Coverage,
    waivers: &'a [Spanned<Waiver>],
    uses: Vec<Use>,
    /// Every input, for suggestions.
    names: Vec<String>,
}

impl Tally<'_> {
    /// The reason for which a wire is waived, if it is.
    fn waiver(&mut self, pass: &Pass, item: &Item, wire: Wire, need: Use) -> Option<String> {
        let own = self.waivers.iter().zip(&mut self.uses).filter(|(waiver, _)| covers(waiver, pass, &item.name, wire));
        own.fold(None, |_, (waiver, used)| {
            *used = need.max(*used);
            Some(waiver.reason.clone())
        })
    }
}
