//! Chooses a draft's values by rendering it. It counts renders and not seconds, so it ends alike each time.

mod finish;
mod judges;
mod moves;
mod picture;
mod proof;
mod sight;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::judges::{Judges, Site};
use super::{Choice, Draft, Values};
use crate::audit::Gaps;
use crate::harness::{Halt, Harness};
use crate::scene::{Refusal, Scene};

/// A scene that `run` accepts.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub text: String,
    /// What it falls short in, a line for each.
    pub notes: Vec<String>,
}

/// What a search needs of its caller.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    /// Reads the text of a scene as `run` would.
    pub load: &'a dyn Fn(&str) -> Result<Scene, Refusal>,
    /// Takes each scene that is better than the last, so that a crash later on does not lose it.
    pub keep: &'a dyn Fn(Outcome) -> Result<(), Halt>,
    /// Is called for each render, so that a long search can be told from a hang.
    pub on_progress: &'a dyn Fn(),
}

/// What a scene leaves unproved.
#[derive(Default)]
struct Shortfall {
    gaps: Gaps,
    missed: BTreeSet<Site>,
}

impl Shortfall {
    /// Inputs count before lines.
    fn is_less_than(&self, other: &Self) -> bool {
        let size = |of: &Self| (of.gaps.inert.len() + of.gaps.alike.len(), of.missed.len());
        size(self) < size(other)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let inert = Vec::from_iter(self.gaps.inert.iter().map(|name| format!("`{name}`")));
        notes.extend((!inert.is_empty()).then(|| format!("unproved: {}", inert.join(", "))));
        notes.extend(self.gaps.alike.iter().map(|[a, b]| format!("unproved: `{a}` and `{b}` can trade places")));
        let mut files: BTreeMap<&PathBuf, Vec<String>> = BTreeMap::new();
        for (path, line, _) in self.missed.iter().filter(|(_, _, branch)| branch.is_none()) {
            files.entry(path).or_default().push(line.to_string());
        }
        for (path, lines) in files {
            notes.push(format!("never run: {}:{}", path.file_name().unwrap_or_default().display(), lines.join(", ")));
        }
        notes
    }
}

struct Search<'a> {
    draft: &'a Draft,
    judges: Judges<'a>,
    /// The best scene so far, and what it leaves.
    choice: Choice,
    shortfall: Shortfall,
}

pub(crate) fn search(draft: &Draft, harness: &mut Harness, host: Host) -> Result<(), Halt> {
    let keep = host.keep;
    let choice = Choice::default();
    let mut search =
        Search { draft, judges: Judges::new(draft, harness, host), choice, shortfall: Shortfall::default() };
    let best = search.find_picture()?;
    search.choice.draws = vec![best.values.clone()];
    search.choice.is_robust = !best.is_in_range;
    search.judges.accept(&search.choice)?;
    let flaws = [
        (best.sight.is_flat(), "the picture has just one colour"),
        (!best.sight.is_finite(), "some results are infinite or not a number"),
        (!best.is_in_range, "an index leaves its array"),
        (!best.is_stable, "the picture has noise or edges that drivers may differ on"),
    ];
    let flaws = Vec::from_iter(flaws.into_iter().filter(|(holds, _)| *holds).map(|(_, flaw)| flaw.to_owned()));
    let outcome = |search: &Search, rest: Vec<String>| Outcome {
        text: draft.text(&search.choice),
        notes: [flaws.clone(), rest].concat(),
    };
    keep(outcome(&search, vec!["what it proves has not been measured".into()]))?;

    if search.adopt(vec![best.values.clone()], |_, _| true)? {
        keep(outcome(&search, search.shortfall.notes()))?;
        search.prove(&best)?;
        search.widen()?;
        search.drop_idle_elements()?;
        search.finish(&best)?;
        keep(outcome(&search, search.shortfall.notes()))?;
    }
    Ok(())
}

impl Search<'_> {
    fn adopt(&mut self, draws: Vec<Values>, is_better: impl Fn(&Shortfall, &Shortfall) -> bool) -> Result<bool, Halt> {
        self.adopt_choice(Choice { draws, ..self.choice.clone() }, is_better)
    }

    /// Has the judges measure a whole scene, and takes it if its shortfall `is_better` than the present one.
    fn adopt_choice(
        &mut self,
        choice: Choice,
        is_better: impl Fn(&Shortfall, &Shortfall) -> bool,
    ) -> Result<bool, Halt> {
        let Some(gaps) = self.judges.gaps(&choice)? else { return Ok(false) };
        let shortfall = Shortfall { gaps, missed: self.judges.missed(&choice.draws)?.unwrap_or_default() };
        let is_taken = is_better(&shortfall, &self.shortfall) && self.judges.try_accept(&choice)?;
        if is_taken {
            self.choice = choice;
            self.shortfall = shortfall;
        }
        Ok(is_taken)
    }
}
