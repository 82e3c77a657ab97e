//! The second phase: further draws, until every input is proved and every line has run.

use std::collections::{BTreeSet, VecDeque};

use super::judges::Site;
use super::moves::{ANY_RANK, with};
use super::picture::Best;
use super::sight::Sight;
use super::{Search, Shortfall};
use crate::draft::{Choice, Knob, Values};
use crate::harness::Halt;

const MAX_DRAWS: usize = 9;
const MIXES: u32 = 40;
/// A change of a channel that a golden is sure to notice.
const NOTICEABLE: f32 = 5.0 / 255.0;

/// What no draw has shown so far, by the indices of knobs.
struct Open {
    inert: Vec<usize>,
    alike: Vec<[usize; 2]>,
    missed: BTreeSet<Site>,
}

impl Open {
    fn count(&self) -> usize {
        self.inert.len() + self.alike.len() + self.missed.len()
    }
}

impl Search<'_> {
    /// Starts from the one draw of `best`, which leaves `self.shortfall`.
    pub(super) fn prove(&mut self, best: &Best) -> Result<(), Halt> {
        let draft = self.draft;
        let is_single = !draft.layout.has_room();
        let is_free = |knob: &Knob| is_single || knob.scope.differs_by_draw();
        let changes = |values: &Values, of_switches: bool| -> Vec<Values> {
            let moves = draft.moves(values, true, |knob| is_free(knob) && knob.is_switch == of_switches);
            moves.into_iter().map(|change| with(values, &change)).collect()
        };
        let mut queue = VecDeque::from(changes(&best.values, true));
        let first_switches = queue.len();
        let mut others = changes(&best.values, false).into_iter();
        let mut mixes = 0..MIXES;
        let mut tried = BTreeSet::from([best.values.clone()]);
        let mut draws = self.choice.draws.clone();
        let mut open = self.open();
        while open.count() > 0 && draws.len() < MAX_DRAWS && self.judges.renders < draft.renders {
            // Switches come first, and then take turns with other values, so that neither uses up the renders.
            let next = if tried.len() > first_switches && tried.len().is_multiple_of(2) { others.next() } else { None };
            let mix =
                || mixes.next().map(|seed| draft.mixed(&draws[seed as usize % draws.len()], seed, ANY_RANK, is_free));
            let Some(values) = next.or_else(|| queue.pop_front()).or_else(|| others.next()).or_else(mix) else { break };
            if !tried.insert(values.clone()) {
                continue;
            }
            let Some(left) = self.left_after(&values, &open, best)? else { continue };
            // What this draw has opened up may hold further branches.
            queue.extend(changes(&values, true));
            if !is_single {
                draws.push(values);
                open = left;
            } else if self.adopt(vec![values.clone()], Shortfall::is_less_than)? {
                others = changes(&values, false).into_iter();
                draws = vec![values];
                open = self.open();
            }
        }
        if draws.len() > 1 && self.adopt(draws.clone(), Shortfall::is_less_than)? {
            // The later draws may show all that the first does.
            let later = &draws[1..];
            let is_good =
                self.judges.try_draw(&later[0])?.is_some_and(|it| it.quality(self.choice.is_wide) > 0.8 * best.quality);
            if is_good && self.judges.missed(later)?.as_ref() == Some(&self.shortfall.missed) {
                self.adopt(later.to_vec(), |new, old| !old.is_less_than(new))?;
            }
        }
        Ok(())
    }

    /// Has the targets hold floats, if that proves inputs whose effect 8 bits clip or round away.
    pub(super) fn widen(&mut self) -> Result<(), Halt> {
        if self.choice.is_wide || self.shortfall.gaps.inert.is_empty() || self.draft.format_keys.is_empty() {
            return Ok(());
        }
        let wide = Choice { is_wide: true, ..self.choice.clone() };
        if self.judges.try_scene(&wide)?.is_some_and(|sight| sight.is_finite()) {
            self.adopt_choice(wide, Shortfall::is_less_than)?;
        }
        Ok(())
    }

    /// Leaves out the elements of arrays that no draw reaches, where another element is proved.
    pub(super) fn drop_idle_elements(&mut self) -> Result<(), Halt> {
        let knobs = &self.draft.knobs;
        let inert = self.open().inert;
        let array = |at: usize| knobs[at].array();
        let is_element = |at: usize| knobs[at].key.contains('[') && knobs[at].scope.differs_by_draw();
        let has_proved_kin =
            |at: usize| (0..knobs.len()).any(|other| !inert.contains(&other) && array(other) == array(at));
        let idle: Vec<usize> = inert.iter().copied().filter(|at| is_element(*at) && has_proved_kin(*at)).collect();
        let Some(before) = self.judges.try_scene(&self.choice)?.filter(|_| !idle.is_empty()) else { return Ok(()) };
        let mut choice = self.choice.clone();
        for at in idle {
            let without = Choice {
                draws: choice.draws.iter().map(|values| with(values, &[(at, "")])).collect(),
                ..choice.clone()
            };
            let sight = self.judges.try_scene(&without)?;
            if sight.is_some_and(|it| it.is_finite() == before.is_finite() && it.differing(&before, 0.0, true) == 0) {
                choice = without;
            }
        }
        self.adopt(choice.draws, Shortfall::is_less_than).map(drop)
    }

    fn open(&self) -> Open {
        let knob_of = |name: &String| {
            let is_within =
                |outer: &str, inner: &str| outer.strip_suffix(inner).is_some_and(|rest| rest.ends_with('.'));
            let position = |fits: &dyn Fn(&str) -> bool| {
                self.draft.knobs.iter().position(|it| it.input.as_deref().is_some_and(fits))
            };
            position(&|input| input == name)
                .or_else(|| position(&|input| is_within(input, name) || is_within(name, input)))
        };
        let gaps = &self.shortfall.gaps;
        Open {
            inert: gaps.inert.iter().filter_map(knob_of).collect(),
            alike: gaps.alike.iter().filter_map(|[a, b]| Some([knob_of(a)?, knob_of(b)?])).collect(),
            missed: self.shortfall.missed.clone(),
        }
    }

    /// What would stay open with this draw; `None` if it shows nothing new, or is unsound.
    fn left_after(&mut self, values: &Values, open: &Open, best: &Best) -> Result<Option<Open>, Halt> {
        let knobs = &self.draft.knobs;
        let changed = Vec::from_iter((0..values.len()).filter(|at| values[*at] != best.values[*at]));
        let is_switched = changed.iter().any(|at| knobs[*at].is_switch);
        let may_part = |pair: &[usize; 2]| is_switched || pair.iter().any(|at| changed.contains(at));
        if open.inert.is_empty() && open.missed.is_empty() && !open.alike.iter().any(may_part) {
            return Ok(None);
        }
        let missed = match open.missed.is_empty() {
            true => BTreeSet::new(),
            false => {
                self.judges.missed(std::slice::from_ref(values))?.map_or(open.missed.clone(), |own| &own & &open.missed)
            }
        };
        if missed.len() == open.count() {
            return Ok(None);
        }
        let Some(sight) = self.judges.try_draw(values)? else { return Ok(None) };
        let is_poor = !is_switched && sight.quality(self.choice.is_wide) < 0.2 * best.quality;
        if is_poor || (best.sight.is_finite() && !sight.is_finite()) {
            return Ok(None);
        }
        let mut left = Open { inert: self.still_inert(values, &sight, &open.inert)?, alike: Vec::new(), missed };
        for pair in &open.alike {
            let mut swapped = values.clone();
            swapped.swap(pair[0], pair[1]);
            if !may_part(pair) || self.notices(&sight, &swapped)? != Some(true) {
                left.alike.push(*pair);
            }
        }
        let is_worth_it = left.count() < open.count()
            && (!best.is_stable || self.judges.is_stable(values, &sight, self.choice.is_wide)?)
            && (!best.is_in_range || self.judges.is_in_range(values)?);
        Ok(is_worth_it.then_some(left))
    }

    /// Those of the knobs whose change a draw does not show. It changes all at once, and then each half.
    fn still_inert(&mut self, values: &Values, sight: &Sight, knobs: &[usize]) -> Result<Vec<usize>, Halt> {
        let mut changed = values.clone();
        for &at in knobs {
            if let Some(other) = self.draft.knobs[at].choices.iter().find(|it| **it != values[at] && !it.is_empty()) {
                changed[at].clone_from(other);
            }
        }
        let is_noticed = if changed == *values { Some(false) } else { self.notices(sight, &changed)? };
        Ok(match (is_noticed, knobs) {
            (Some(true), [_]) => Vec::new(),
            (Some(false), _) | (None, [_]) => knobs.to_vec(),
            _ => {
                let (first, second) = knobs.split_at(knobs.len() / 2);
                [self.still_inert(values, sight, first)?, self.still_inert(values, sight, second)?].concat()
            }
        })
    }

    /// Whether the golden of `sight` fails with these values; `None` if they are refused.
    fn notices(&mut self, sight: &Sight, values: &Values) -> Result<Option<bool>, Halt> {
        let other = self.judges.try_draw(values)?;
        Ok(other.map(|other| sight.differing(&other, NOTICEABLE, self.choice.is_wide) > 0))
    }
}
