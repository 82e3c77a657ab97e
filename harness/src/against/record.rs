//! Keeps what an executor reads back, until the other has drawn.

use std::collections::HashMap;
use std::rc::Rc;

use crate::emitter::{Diagnostic, ErrorKind};
use crate::executor::{Executor, Fault};
use crate::gpu::{Message, PassTime};
use crate::resolve::{Contents, Read, Resolved, Sink, Source};
use crate::scene::{Refusal, RowOrder};

/// The most bytes that are kept for one scene.
const MAX_BYTES: usize = 2 << 30;

/// The contents of one source at one read.
pub(super) struct Kept {
    bytes: Rc<[u8]>,
    order: RowOrder,
}

impl Kept {
    pub fn contents(&self) -> Contents<'_> {
        Contents { bytes: &self.bytes, order: self.order }
    }
}

/// An executor that runs another.
pub(super) struct Recorder<'e> {
    executor: &'e mut dyn Executor,
    record: Record,
    has_finished: bool,
}

#[derive(Default)]
struct Record {
    kept: Vec<Kept>,
    /// A script often reads the same picture many times.
    latest: HashMap<Source, Rc<[u8]>>,
    bytes: usize,
}

impl Record {
    fn add(&mut self, read: &Read, contents: &[Contents]) {
        for (source, &Contents { bytes, order }) in read.sources.iter().zip(contents) {
            let known = self.latest.get(source).filter(|known| known[..] == *bytes).cloned();
            if known.is_none() {
                self.bytes += bytes.len();
            }
            if self.bytes > MAX_BYTES {
                return;
            }
            let bytes = known.unwrap_or_else(|| bytes.into());
            self.latest.insert(*source, Rc::clone(&bytes));
            self.kept.push(Kept { bytes, order });
        }
    }
}

impl<'e> Recorder<'e> {
    pub fn new(executor: &'e mut dyn Executor) -> Self {
        Self { executor, record: Record::default(), has_finished: false }
    }

    /// Each source of each read, in order. `None` if the run stopped before its end.
    pub fn finish(self) -> Result<Option<Vec<Kept>>, Refusal> {
        if self.record.bytes > MAX_BYTES {
            let message = format!("its outputs are past the limit of {} GiB that can be compared", MAX_BYTES >> 30);
            return Err(Diagnostic::new(message).of_kind(ErrorKind::Limit).into());
        }
        Ok(self.has_finished.then_some(self.record.kept))
    }
}

impl Executor for Recorder<'_> {
    fn run(&mut self, resolved: &Resolved, sink: Sink, messages: &mut Vec<Message>) -> Result<Vec<PassTime>, Fault> {
        let mut both = |read: &Read, contents: &[Contents]| {
            self.record.add(read, contents);
            sink(read, contents);
        };
        let times = self.executor.run(resolved, &mut both, messages)?;
        self.has_finished = true;
        Ok(times)
    }
}
