//! Holds what a probe has shown against what was sent, and marks the rows.

use std::collections::BTreeMap;

use super::draft::{Draft, Reading};
use super::feed::Feed;
use super::stage::ROWS;
use super::staging::targets;
use super::values::Sent;
use crate::audit::result::{Part, Proof};
use crate::audit::sheet::Item;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Location, Numeric, PipelineKind, Scalar};
use crate::harness::Capture;
use crate::picture::Picture;

/// A word that is not the one that was sent.
#[derive(Clone, Copy)]
struct Stray {
    round: usize,
    word: u32,
}

/// An error says why the pictures show nothing.
pub(super) fn judge(draft: &mut Draft, captures: &[Capture]) -> Result<(), &'static str> {
    let per_round = captures.len() / (draft.feed.rounds.len() + 1);
    if per_round == 0 {
        return Err("no output shows its readings");
    }
    let mut strays: Vec<Option<Stray>> = vec![None; draft.readings.len()];
    for (round, captures) in captures.chunks(per_round).enumerate() {
        let words = match draft.feed.reflection.pipeline() {
            PipelineKind::Graphics => shown_words(draft, captures)?,
            _ => (0..draft.width()).map(|x| captures[0].picture.pixel(x, 0)[0] as u32).collect(),
        };
        for (((reading, sent), word), stray) in draft.readings.iter().zip(words).zip(&mut strays) {
            // Another bool's 1 says more than a missing 1.
            if word != sent.word(reading.scalar, round) && stray.is_none_or(|known| known.word == 0 && word != 0) {
                *stray = Some(Stray { round, word });
            }
        }
    }
    let mut reported: Vec<&Item> = Vec::new();
    for ((reading, sent), stray) in draft.readings.iter().zip(strays) {
        match stray {
            None => draft.sheet.mark(reading.item.key, Part::Sentinel, Proof::Proved(None)),
            Some(_) if reported.contains(&&reading.item) => {}
            Some(stray) => {
                reported.push(&reading.item);
                let message = describe(&draft.feed, reading, *sent, stray);
                draft.sheet.report(Part::Sentinel, &[&reading.item], Diagnostic::new(message));
            }
        }
    }
    Ok(())
}

fn describe(feed: &Feed, reading: &Reading, sent: Sent, Stray { round, word }: Stray) -> String {
    let Reading { name, stage, scalar, .. } = reading;
    let bool_of_round = round.checked_sub(1).filter(|_| word == 1).map(|at| feed.rounds[at].name.as_str());
    let arrived = match (feed.values.owner(word).or(bool_of_round), sent) {
        (Some(owner), _) if owner == name => {
            let ty = Numeric::vector(*scalar, 1);
            return format!("the {stage} stage reads `{name}` as {ty}, and its value arrived as another type");
        }
        (Some(owner), _) => format!("the value of `{owner}`"),
        (None, Sent::TrueIn(_)) if word == 0 => "false, although it was true,".into(),
        (None, _) if word == 0 || (*scalar == Scalar::F32 && word == 1f32.to_bits()) => "nothing".into(),
        (None, _) => format!("the unknown value {word:#010x}"),
    };
    format!("{arrived} arrived in the place of `{name}`, in the {stage} stage")
}

/// What one channel of a target shows.
struct Shown {
    /// An index into the probe's channels.
    channel: usize,
    words: Vec<u32>,
}

/// Judges the fragment outputs, and gives the words that they show.
fn shown_words(draft: &mut Draft, captures: &[Capture]) -> Result<Vec<u32>, &'static str> {
    let picture_of = |name: &str| captures.iter().find(|capture| capture.name == name).map(|capture| &capture.picture);
    let pictures: BTreeMap<_, _> =
        targets(&draft.feed).iter().filter_map(|slot| Some((slot.location, picture_of(&slot.name)?))).collect();
    let width = draft.width();
    let row = |picture: &Picture, channel: u32, row: u32| -> Vec<u32> {
        // Row 0 is the picture's last.
        let value = |x| picture.pixel(x, ROWS - 1 - row).get(channel as usize).map_or(0, |value| *value as u32);
        (0..width).map(value).collect()
    };
    let channels = &draft.channels;
    let shown = |(location, channel): (Location, u32)| {
        let picture = pictures.get(&location)?;
        let [low, high, numbers] = [0, 1, 2].map(|at| row(picture, channel, at));
        let number = Some(numbers[0]).filter(|first| numbers.iter().all(|number| number == first))?;
        let channel = (number as usize).checked_sub(1).filter(|index| *index < channels.len())?;
        Some(Shown { channel, words: low.into_iter().zip(high).map(|(low, high)| high << 16 | low).collect() })
    };
    let anywhere = pictures.keys().flat_map(|&location| (0..4).map(move |channel| (location, channel)));
    let places = channels.iter().filter_map(|channel| channel.claimed).chain(anywhere);
    let words = places.filter_map(shown).find(|own| channels[own.channel].shows_words).map(|own| own.words);
    let mut reported: Vec<&Item> = Vec::new();
    for (index, channel) in channels.iter().enumerate() {
        let Some(place) = channel.claimed else { continue };
        let arrived = match shown(place) {
            Some(own) if own.channel != index => format!("the value of `{}`", channels[own.channel].name),
            Some(own) if channel.shows_words && Some(&own.words) != words.as_ref() => {
                "other values than in the other outputs".into()
            }
            Some(_) => {
                draft.sheet.mark(channel.item.key, Part::Sentinel, Proof::Proved(None));
                continue;
            }
            None => "nothing".into(),
        };
        if !reported.contains(&&channel.item) {
            reported.push(&channel.item);
            let message = format!("{arrived} arrived in the target of `{}`", channel.name);
            draft.sheet.report(Part::Sentinel, &[&channel.item], Diagnostic::new(message));
        }
    }
    words.ok_or("no output shows its readings")
}
