//! Chooses among the entry points of some files, and sorts them into programs. Opens nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::name::stage_of_word;
use super::opened::MAIN;
use crate::reflection::{PipelineKind, Stage};
use crate::{Diagnostic, EntryPoint};

/// One entry point of one of the files.
#[derive(Clone)]
pub(super) struct Offer {
    /// The index of its file.
    pub file: usize,
    pub stage: Stage,
    pub name: String,
    /// Whether other files of its stage are further compilation units, as in GLSL, and no rivals.
    pub is_unit: bool,
}

impl Offer {
    pub fn is(&self, choice: &EntryPoint) -> bool {
        self.name == choice.name && choice.stage.is_none_or(|stage| stage == self.stage)
    }
}

/// Keeps the chosen entry points, and those of the other stages of the same pipeline.
pub(super) fn narrow(offers: &mut Vec<Offer>, choices: &[EntryPoint]) {
    let is_chosen = |offer: &Offer| choices.iter().any(|choice| offer.is(choice));
    let settled: BTreeSet<Stage> = offers.iter().filter(|offer| is_chosen(offer)).map(|offer| offer.stage).collect();
    let goes_with_them =
        |stage: Stage| !settled.contains(&stage) && settled.iter().any(|other| other.pipeline() == stage.pipeline());
    offers.retain(|offer| settled.is_empty() || is_chosen(offer) || goes_with_them(offer.stage));
}

/// Refuses a choice that is none of the offers.
pub(super) fn check_choices(offers: &[Offer], choices: &[EntryPoint]) -> Result<(), Diagnostic> {
    let Some(choice) = choices.iter().find(|choice| !offers.iter().any(|offer| offer.is(choice))) else {
        return Ok(());
    };
    let stage = choice.stage.map(|stage| format!("{stage} ")).unwrap_or_default();
    let error = Diagnostic::new(format!("there is no {stage}entry point named `{}`", choice.name));
    let rivals = offers.iter().filter(|offer| choice.stage.is_none_or(|stage| stage == offer.stage));
    Err(error.suggest(&choice.name, rivals.map(|offer| &offer.name)))
}

/// Where one file has several entry points for a stage, keeps only `main`, if that is one of them.
pub(super) fn prefer_main(offers: &mut Vec<Offer>) {
    let mains: BTreeSet<_> = offers.iter().filter(|it| it.name == MAIN).map(|it| (it.file, it.stage)).collect();
    offers.retain(|offer| offer.name == MAIN || !mains.contains(&(offer.file, offer.stage)));
}

/// The programs that the offers make. Each offer is in at least one.
pub(super) fn programs(offers: Vec<Offer>) -> Vec<Vec<Offer>> {
    let mut programs = Vec::new();
    for (pipeline, offers) in grouped(offers, |offer| offer.stage.pipeline()) {
        match pipeline {
            PipelineKind::RayTracing => programs.push(offers),
            PipelineKind::Compute if has_rivals(&offers) => programs.extend(each_alone(offers)),
            PipelineKind::Compute => programs.push(offers),
            PipelineKind::Graphics if has_rivals(&offers) => {
                for namesakes in grouped(offers, |offer| without_stage(&offer.name)).into_values() {
                    programs.extend(if has_rivals(&namesakes) { each_alone(namesakes) } else { pipelines(namesakes) });
                }
            }
            PipelineKind::Graphics => programs.extend(pipelines(offers)),
        }
    }
    programs
}

fn grouped<K: Ord>(offers: Vec<Offer>, key: impl Fn(&Offer) -> K) -> BTreeMap<K, Vec<Offer>> {
    let mut groups: BTreeMap<K, Vec<Offer>> = BTreeMap::new();
    for offer in offers {
        groups.entry(key(&offer)).or_default().push(offer);
    }
    groups
}

fn has_rivals(offers: &[Offer]) -> bool {
    let mut stages = BTreeSet::new();
    offers.iter().any(|offer| !stages.insert(offer.stage) && !offer.is_unit)
}

fn each_alone(offers: Vec<Offer>) -> Vec<Vec<Offer>> {
    offers.into_iter().map(|offer| vec![offer]).collect()
}

/// A vertex stage and a mesh stage make a program each, with the same fragment stage.
fn pipelines(offers: Vec<Offer>) -> Vec<Vec<Offer>> {
    let has = |stage| offers.iter().any(|offer| offer.stage == stage);
    if !(has(Stage::Vertex) && has(Stage::Mesh)) {
        return vec![offers];
    }
    let only = |wanted: fn(Stage) -> bool| offers.iter().filter(|offer| wanted(offer.stage)).cloned().collect();
    vec![only(Stage::in_opengl), only(|stage| !stage.in_opengl() || stage == Stage::Fragment)]
}

/// `sky` for `vs_sky`, `skyPS` and `fragmentSky`.
fn without_stage(function: &str) -> String {
    let name = function.to_ascii_lowercase().replace('_', "");
    let is_stage = |word: &str| stage_of_word(word).is_some() || word == "pixel";
    // The longest word is taken off, so that `vertex` does not leave `ex`.
    let rests = (1..=name.len().min("fragment".len())).rev().flat_map(|length| {
        let leading = name.split_at_checked(length).filter(|(word, _)| is_stage(word));
        let trailing = name.split_at_checked(name.len() - length).filter(|(_, word)| is_stage(word));
        [leading.map(|(_, rest)| rest), trailing.map(|(rest, _)| rest)]
    });
    let mut rests = rests.flatten();
    rests.next().unwrap_or(&name).to_owned()
}
