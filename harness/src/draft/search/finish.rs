//! The last phase: each draw gets a size at which drivers agree on it, and a scene with room gets further draws.

use super::Search;
use super::judges::JITTER;
use super::moves::with;
use super::picture::Best;
use crate::draft::{Choice, Knob, Layout, Values};
use crate::harness::Halt;

/// What a draw should bear, with a margin for the rounding of a filter's weights and of a varying.
const WIDE_JITTER: f64 = 1.5 * JITTER;
/// A draw that cannot is kept clear of at least the nearest edges, which drivers most often cross.
const NARROW_JITTERS: [f64; 2] = [JITTER / 2.0, JITTER / 8.0];
const MIXES_FOR_A_LOOK: u32 = 10;
/// The choices that a further draw takes from. Later ones are negative or vast, and often make a result undefined.
const MILD_RANKS: usize = 4;
/// What it takes, of a search's renders, to try one draw in the place of another.
const RENDERS_FOR_A_STAND_IN: u32 = 25;

impl Search<'_> {
    pub(super) fn finish(&mut self, best: &Best) -> Result<(), Halt> {
        if self.draft.layout == Layout::Dispatch {
            return Ok(());
        }
        let mut choice = Choice { insets: vec![0; self.choice.draws.len()], ..self.choice.clone() };
        self.choice = choice.clone();
        for at in 0..choice.draws.len() {
            if let Some(inset) = self.judges.steady_inset(&choice.draws[at], &choice, WIDE_JITTER)? {
                choice.insets[at] = inset;
            } else if self.replace_draw(&choice, at)? {
                choice = self.choice.clone();
            } else {
                choice.insets[at] = self.least_unsteady_inset(&choice, at)?;
            }
        }
        // A constant or a term may matter only for other values.
        for values in self.further_looks(best)?.into_iter().take(2 * self.draft.looks) {
            if choice.draws.len() < self.draft.looks
                && !choice.draws.contains(&values)
                && self.judges.is_in_range(&values)?
                && let Some(inset) = self.judges.steady_inset(&values, &choice, WIDE_JITTER)?
            {
                choice.draws.push(values);
                choice.insets.push(inset);
            }
        }
        if choice != self.choice {
            self.adopt_choice(choice, |new, old| !old.is_less_than(new))?;
        }
        Ok(())
    }

    /// Adopts `choice` with a steady draw in the place of one that is steady at no size, if one proves as much.
    fn replace_draw(&mut self, choice: &Choice, at: usize) -> Result<bool, Halt> {
        let draft = self.draft;
        let unsteady = &choice.draws[at];
        let needed = 0.5 * self.quality(unsteady)?;
        // A curved mesh has slivers along its outline.
        let meshes = draft.moves(unsteady, false, |knob| knob.key == "mesh");
        let mut stand_ins = Vec::from_iter(meshes.iter().map(|mesh| with(unsteady, mesh)));
        let bases = [stand_ins.as_slice(), std::slice::from_ref(unsteady)].concat();
        let is_free = |knob: &Knob| knob.scope.differs_by_draw() && !knob.is_settled && !knob.is_switch;
        for (seed, base) in (0..draft.renders / RENDERS_FOR_A_STAND_IN).zip(bases.iter().cycle()) {
            let values = draft.mixed(base, seed, MILD_RANKS, is_free);
            if !stand_ins.contains(&values) {
                stand_ins.push(values);
            }
        }
        for values in stand_ins.into_iter().filter(|values| !choice.draws.contains(values)) {
            if self.quality(&values)? > needed
                && let Some(inset) = self.judges.steady_inset(&values, choice, WIDE_JITTER)?
            {
                let mut rival = choice.clone();
                rival.draws[at] = values;
                rival.insets[at] = inset;
                if self.adopt_choice(rival, |new, old| !old.is_less_than(new))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn least_unsteady_inset(&mut self, choice: &Choice, at: usize) -> Result<u32, Halt> {
        for jitter in NARROW_JITTERS {
            if let Some(inset) = self.judges.steady_inset(&choice.draws[at], choice, jitter)? {
                return Ok(inset);
            }
        }
        Ok(0)
    }

    /// How good a golden one draw makes; 0 if it is refused, or has a result that is not finite.
    fn quality(&mut self, values: &Values) -> Result<f32, Halt> {
        let sight = self.judges.try_draw(values)?.filter(|sight| sight.is_finite());
        Ok(sight.map_or(0.0, |sight| sight.quality(self.choice.is_wide)))
    }

    /// Draws with good pictures, those that differ most from the present ones first.
    fn further_looks(&mut self, best: &Best) -> Result<Vec<Values>, Halt> {
        let draws = self.choice.draws.clone();
        let is_possible = self.draft.layout == Layout::Tiles && best.is_stable && best.is_in_range;
        let wanted = if is_possible { self.draft.looks.saturating_sub(draws.len()) as u32 } else { 0 };
        let mut rivals = Vec::new();
        for seed in 0..MIXES_FOR_A_LOOK * wanted {
            let base = &draws[seed as usize % draws.len()];
            let values = self.draft.mixed(base, seed, MILD_RANKS, |it| it.scope.differs_by_draw() && !it.is_settled);
            let changes = values.iter().zip(base).filter(|(new, old)| new != old).count();
            let quality = if changes > 0 { self.quality(&values)? } else { 0.0 };
            rivals.extend((quality > 0.5 * best.quality).then(|| (quality * (changes as f32).sqrt(), values)));
        }
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(rivals.into_iter().map(|(_, values)| values).collect())
    }
}
