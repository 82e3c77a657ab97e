//! A probe while it is written: what it is fed, what it reads, and what it must leave out.

use super::assembler::{Assembler, Id};
use super::feed::{Feed, Spot};
use super::stage::StageProbe;
use super::values::{MAX_READINGS, Sent};
use crate::audit::result::{Part, Proof};
use crate::audit::sheet::{Item, Sheet};
use crate::audit::subject::Subject;
use crate::emitter::reflection::{Location, Scalar, Stage};

/// One scalar that the probe reads.
pub(super) struct Reading {
    pub item: Item,
    /// The scalar's own name, such as `lights[1].tint.y`.
    pub name: String,
    /// The stage under audit that declares it.
    pub stage: Stage,
    pub scalar: Scalar,
}

/// One component of a fragment output that the probe writes.
pub(super) struct Channel {
    pub item: Item,
    pub name: String,
    /// The location and channel in which the reflection expects it.
    pub claimed: Option<(Location, u32)>,
    /// Whether it is wide enough to show the readings, as well as its own number.
    pub shows_words: bool,
}

pub(super) struct Draft<'a> {
    pub subject: &'a Subject,
    pub sheet: &'a mut Sheet,
    pub feed: Feed,
    /// How many probes of the same stages have come before it.
    pub turn: usize,
    pub has_ray_queries: bool,
    pub readings: Vec<(Reading, Sent)>,
    /// Channel N shows the number N + 1.
    pub channels: Vec<Channel>,
}

impl Draft<'_> {
    pub fn not_run(&mut self, item: &Item, reason: &str) {
        self.sheet.mark(item.key, Part::Sentinel, Proof::NotRun(reason.into()));
    }

    /// Reads what the feed has put at `spot`. `read` gives the word for it.
    pub fn read_spot(
        &mut self,
        probe: &mut StageProbe,
        reading: Reading,
        spot: Spot,
        read: impl FnOnce(&mut Assembler) -> Id,
    ) {
        match self.feed.sent.get(&spot) {
            Some(&sent) => self.read(probe, reading, sent, read),
            None => self.not_run(&reading.item, "it could not be given a value of its own"),
        }
    }

    pub fn read(
        &mut self,
        probe: &mut StageProbe,
        reading: Reading,
        expected: Sent,
        read: impl FnOnce(&mut Assembler) -> Id,
    ) {
        if self.readings.len() == MAX_READINGS {
            return self.not_run(&reading.item, &format!("the program has more than {MAX_READINGS} values"));
        }
        probe.words.push(read(&mut probe.code));
        self.readings.push((reading, expected));
    }

    /// The columns of the probe's picture.
    pub fn width(&self) -> u32 {
        self.readings.len().max(1) as u32
    }
}
