//! The last phase: each draw gets a size at which drivers agree on it, and a scene with room gets further draws.

use super::Search;
use super::picture::Best;
use crate::draft::{Choice, Layout, Values};
use crate::harness::Halt;

const MIXES_FOR_A_LOOK: u32 = 10;
/// The choices that a further draw takes from. Later ones are negative or vast, and often make a result undefined.
const MILD_RANKS: usize = 4;

impl Search<'_> {
    pub(super) fn finish(&mut self, best: &Best) -> Result<(), Halt> {
        if self.draft.layout == Layout::Single {
            return Ok(());
        }
        let mut choice = self.choice.clone();
        for values in &self.choice.draws {
            choice.insets.push(self.judges.steady_inset(values, &self.choice)?.unwrap_or(0));
        }
        // A constant or a term may matter only for other values.
        for values in self.further_looks(best)?.into_iter().take(2 * self.draft.looks) {
            if choice.draws.len() < self.draft.looks
                && !choice.draws.contains(&values)
                && self.judges.is_in_range(&values)?
                && let Some(inset) = self.judges.steady_inset(&values, &self.choice)?
            {
                choice.draws.push(values);
                choice.insets.push(inset);
            }
        }
        if choice.draws.len() > self.choice.draws.len() || choice.insets.iter().any(|inset| *inset > 0) {
            self.adopt_choice(choice, |new, old| !old.is_less_than(new))?;
        }
        Ok(())
    }

    /// Draws with good pictures, those that differ most from the present ones first.
    fn further_looks(&mut self, best: &Best) -> Result<Vec<Values>, Halt> {
        let Choice { draws, is_wide, .. } = &self.choice;
        let is_possible = self.draft.layout == Layout::Tiles && best.is_stable && best.is_in_range;
        let wanted = if is_possible { self.draft.looks.saturating_sub(draws.len()) as u32 } else { 0 };
        let mut rivals = Vec::new();
        for seed in 0..MIXES_FOR_A_LOOK * wanted {
            let base = &draws[seed as usize % draws.len()];
            let values = self.draft.mixed(base, seed, MILD_RANKS, |it| it.scope.differs_by_draw() && !it.is_settled);
            let changes = values.iter().zip(base).filter(|(new, old)| new != old).count();
            let sight = if changes > 0 { self.judges.try_draw(&values)? } else { None };
            let quality = sight.filter(|sight| sight.is_finite()).map_or(0.0, |sight| sight.quality(*is_wide));
            rivals.extend((quality > 0.5 * best.quality).then(|| (quality * (changes as f32).sqrt(), values)));
        }
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(rivals.into_iter().map(|(_, values)| values).collect())
    }
}
