//! The first phase: one draw whose picture is worth keeping.

use super::Search;
use super::moves::{ANY_RANK, with};
use super::sight::Sight;
use crate::draft::Values;
use crate::harness::Halt;

/// A picture this good is left as it is.
const GOOD: f32 = 0.72;
/// One below this shows next to nothing, so single changes may give no lead.
const BLANK: f32 = 0.08;
/// How much better a picture must get, for a likelier value to be given up.
const WORTHWHILE: f32 = 1.15;
/// What is left of the quality of a picture that drivers may differ on.
const UNSTABLE: f32 = 0.4;
/// What is left of it if an index leaves its array.
const OUT_OF_RANGE: f32 = 0.01;
const SWEEPS: usize = 3;
const MIXES: u32 = 40;

/// The best draw so far.
pub(super) struct Best {
    pub values: Values,
    pub sight: Sight,
    pub quality: f32,
    pub is_stable: bool,
    pub is_in_range: bool,
}

impl Search<'_> {
    /// The error is that of the first guess, if nothing else can be drawn either.
    pub(super) fn find_picture(&mut self) -> Result<Best, Halt> {
        let draft = self.draft;
        let first = draft.first_values();
        let mut best = match self.judges.draw(&first) {
            Ok(sight) => self.rated(first, sight)?,
            Err(Halt::Refused(refusal)) => self.any_that_draws(&first)?.ok_or(refusal)?,
            Err(halt) => return Err(halt),
        };
        // Several outputs are most likely a G-buffer, with positions and normals.
        if best.sight.pictures() > 1 && best.sight.share_clipped() > 0.25 {
            self.choice.is_wide = true;
            best = self.rated(best.values, best.sight)?;
        }
        let limit = draft.renders * 3 / 5;
        for sweep in 0..SWEEPS {
            let before = best.quality;
            self.sweep(&mut best, limit)?;
            for seed in (0..MIXES).map(|mix| sweep as u32 * MIXES + mix) {
                if best.quality < BLANK && self.judges.renders < limit {
                    self.offer(draft.mixed(&best.values, seed, ANY_RANK, |knob| !knob.is_settled), &mut best)?;
                }
            }
            if best.quality == before {
                break;
            }
        }
        if best.sight.share_clipped() > 0.5 && !self.choice.is_wide {
            self.choice.is_wide = true;
            best = self.rated(best.values, best.sight)?;
        }
        Ok(best)
    }

    fn any_that_draws(&mut self, values: &Values) -> Result<Option<Best>, Halt> {
        for values in
            self.draft.moves(values, false, |_| true).into_iter().take(MIXES as usize).map(|it| with(values, &it))
        {
            if let Some(sight) = self.judges.try_draw(&values)? {
                return self.rated(values, sight).map(Some);
            }
        }
        Ok(None)
    }

    /// Tries each change alone, and then makes those that gain, the greatest gain first.
    fn sweep(&mut self, best: &mut Best, limit: u32) -> Result<(), Halt> {
        let mut gains = Vec::new();
        let enough = self.judges.renders + limit.saturating_sub(self.judges.renders) * 2 / 3;
        for change in self.draft.moves(&best.values, false, |knob| !knob.is_settled) {
            let has_found_one = gains.iter().any(|(quality, _)| *quality >= GOOD) && best.is_stable && best.is_in_range;
            if best.quality >= GOOD || has_found_one || self.judges.renders >= enough {
                break;
            }
            let sight = self.judges.try_draw(&with(&best.values, &change))?;
            let quality = sight.map_or(0.0, |sight| sight.quality(self.choice.is_wide));
            gains.extend((quality > best.quality * WORTHWHILE).then_some((quality, change)));
        }
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (rank, (_, change)) in gains.into_iter().enumerate() {
            if best.quality < GOOD && (rank == 0 || self.judges.renders < limit) {
                self.offer(with(&best.values, &change), best)?;
            }
        }
        Ok(())
    }

    fn offer(&mut self, values: Values, best: &mut Best) -> Result<(), Halt> {
        let needed = best.quality * WORTHWHILE;
        if let Some(sight) = self.judges.try_draw(&values)?.filter(|it| it.quality(self.choice.is_wide) > needed) {
            let rival = self.rated(values, sight)?;
            if rival.quality > needed {
                *best = rival;
            }
        }
        Ok(())
    }

    fn rated(&mut self, values: Values, sight: Sight) -> Result<Best, Halt> {
        let is_stable = self.judges.is_stable(&values, &sight, self.choice.is_wide)?;
        let is_in_range = self.judges.is_in_range(&values)?;
        let stability = if is_stable { 1.0 } else { UNSTABLE };
        let quality = sight.quality(self.choice.is_wide) * stability * if is_in_range { 1.0 } else { OUT_OF_RANGE };
        Ok(Best { values, sight, quality, is_stable, is_in_range })
    }
}
