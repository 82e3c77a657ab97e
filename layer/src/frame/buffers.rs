//! What a frame knows of each buffer: the bytes that it must start with, and those that a replay has by now.

use std::ops::Range;

use rustc_hash::{FxHashMap as Map, FxHashSet as Set};

use super::flatten::{INLINE_BLOCKS, Item};
use super::needs::Need;
use super::ranges::Ranges;
use super::reader::Source;
use super::{Fault, Reader};
use crate::format::{Access, Blob, Contents, Place, Step};
use crate::track::{Binding, Objects};

#[derive(Default)]
pub struct UsedBuffer {
    pub name: String,
    /// The end of the last range that is used.
    pub end: u64,
    /// The bytes that it must start with, by the offset of each run.
    pub initial: Vec<(u64, Vec<u8>)>,
    /// Its device address and size, if the program knows the address.
    pub addressed: Option<[u64; 2]>,
    binding: Binding,
    /// Where a replay has what the program has.
    known: Ranges,
    /// Where a replay has been given or has written anything.
    touched: Ranges,
    /// Where the frame's own commands have written.
    written: Ranges,
    /// If the host can write the buffer: its bytes as last seen, to notice when it has.
    seen: Vec<u8>,
    /// Where the current submit writes, which `seen` has yet to follow.
    unseen: Ranges,
}

#[derive(Default)]
pub struct Buffers {
    pub used: Map<usize, UsedBuffer>,
    /// The bytes of each [`Step::Write`].
    pub writes: Map<Blob, Vec<u8>>,
}

fn bytes_of([start, end]: [u64; 2]) -> Range<usize> {
    start as usize..end as usize
}

impl Buffers {
    /// The buffer, and `range` cut to its size.
    fn touch(
        &mut self,
        serial: usize,
        range: [u64; 2],
        objects: &Objects,
    ) -> Result<(&mut UsedBuffer, [u64; 2]), Fault> {
        let used = self.used.entry(serial).or_default();
        let mut size = u64::MAX;
        if serial == INLINE_BLOCKS {
            used.name = "inline uniform blocks".into();
        } else {
            let buffer =
                objects.buffers.get(&serial).ok_or(Fault::Unrecordable("a command whose buffer has been destroyed"))?;
            let is_unbound = !objects.memories.contains_key(&buffer.binding.memory);
            if let Some(what) = buffer.unrecordable.or(is_unbound.then_some("a buffer with no memory")) {
                return Err(Fault::Resource(what, buffer.name.clone()));
            }
            size = buffer.size;
            used.name.clone_from(&buffer.name);
            used.binding = buffer.binding;
            used.addressed = buffer.address.map(|address| [address, size]);
            if buffer.binding.is_host_visible && used.seen.is_empty() {
                used.seen = vec![0; size as usize];
            }
        }
        let range = range.map(|offset| offset.min(size));
        used.end = used.end.max(range[1]);
        Ok((used, range))
    }

    /// Reads what a submit needs, and returns the writes that bring a replay up to date with the host.
    pub fn prepare(&mut self, needs: &[Need], objects: &Objects, reader: &Reader<'_>) -> Result<Vec<Item>, Fault> {
        let mut reads: Map<usize, Ranges> = Map::default();
        let mut spoiled: Map<usize, Ranges> = Map::default();
        let mut written = Set::default();
        for &need in needs {
            match need {
                Need::Access(Access::ReadBytes(serial, range)) => {
                    let (used, range) = self.touch(serial, range, objects)?;
                    if spoiled.get(&serial).is_some_and(|spoiled| !spoiled.within(range).is_empty()) {
                        return Err(Fault::Resource(
                            "a read of query results in the submit that copies them",
                            used.name.clone(),
                        ));
                    }
                    used.unseen.gaps(range).into_iter().for_each(|gap| reads.entry(serial).or_default().add(gap));
                    self.refuse_aliases(serial, range, &written)?;
                }
                Need::Access(Access::WriteBytes(serial, range)) => {
                    let (used, range) = self.touch(serial, range, objects)?;
                    used.unseen.add(range);
                    used.written.add(range);
                    written.insert(serial);
                    spoiled.entry(serial).or_default().remove(range);
                }
                Need::Spoil(serial, range) => spoiled.entry(serial).or_default().add(range),
                Need::Access(_) => {}
            }
        }
        reads.remove(&INLINE_BLOCKS);
        let changes = self.fetch(reads, objects, reader)?;
        for (serial, used) in &mut self.used {
            for range in used.unseen.iter() {
                used.known.add(range);
                used.touched.add(range);
            }
            spoiled.get(serial).into_iter().flat_map(Ranges::iter).for_each(|range| used.known.remove(range));
        }
        Ok(changes)
    }

    /// Two buffers on the same memory would be apart in a replay. The submit has `written` these so far.
    fn refuse_aliases(&self, serial: usize, range: [u64; 2], written: &Set<usize>) -> Result<(), Fault> {
        let own = &self.used[&serial];
        let is_aliased = |&other_serial: &usize| {
            let other = &self.used[&other_serial];
            let in_other = |offset: u64| (own.binding.offset + offset).saturating_sub(other.binding.offset);
            other_serial != serial
                && other.binding.memory == own.binding.memory
                && own.unseen.gaps(range).iter().any(|gap| !other.unseen.within(gap.map(in_other)).is_empty())
        };
        if serial != INLINE_BLOCKS && written.iter().any(is_aliased) {
            return Err(Fault::Resource(
                "a read of memory that the same submit writes through another buffer",
                own.name.clone(),
            ));
        }
        Ok(())
    }

    fn fetch(&mut self, reads: Map<usize, Ranges>, objects: &Objects, reader: &Reader<'_>) -> Result<Vec<Item>, Fault> {
        let mut runs = Vec::new();
        let written: Vec<_> = self.used.values().filter(|used| used.written.iter().next().is_some()).collect();
        for (&serial, ranges) in &reads {
            let used = &self.used[&serial];
            let is_shared = |&other: &&UsedBuffer| {
                !std::ptr::eq(used, other) && other.binding.memory == used.binding.memory && other.overlaps(used)
            };
            let is_aliased = used.seen.is_empty() && written.iter().any(is_shared);
            for range in ranges.iter() {
                let wanted = if used.seen.is_empty() && !is_aliased { used.known.gaps(range) } else { vec![range] };
                runs.extend(wanted.into_iter().map(|range| (serial, range)));
            }
        }
        runs.sort_unstable();
        let sources: Vec<_> =
            runs.iter().map(|&(serial, range)| Source::Bytes(objects.buffers[&serial].handle, range)).collect();
        let mut changes = Vec::new();
        for ((serial, range), bytes) in runs.into_iter().zip(reader.read(&sources)?) {
            let Some(used) = self.used.get_mut(&serial) else { continue };
            let slice = |part: [u64; 2]| &bytes[bytes_of(part.map(|offset| offset - range[0]))];
            used.initial.extend(used.touched.gaps(range).into_iter().map(|gap| (gap[0], slice(gap).to_vec())));
            for part in used.touched.within(range) {
                if !used.known.gaps(part).is_empty() || used.seen.get(bytes_of(part)) != Some(slice(part)) {
                    changes.push(Item::Write(Place { buffer: serial, offset: part[0] }, slice(part).to_vec()));
                }
            }
            if let Some(seen) = used.seen.get_mut(bytes_of(range)) {
                seen.copy_from_slice(&bytes);
            }
            used.known.add(range);
            used.touched.add(range);
        }
        Ok(changes)
    }

    /// Takes note of what the submit has written where the host can write too.
    pub fn refresh(&mut self, objects: &Objects, reader: &Reader<'_>) -> Result<(), Fault> {
        let mut runs = Vec::new();
        for (&serial, used) in &mut self.used {
            let unseen = std::mem::take(&mut used.unseen);
            runs.extend(unseen.iter().filter(|_| !used.seen.is_empty()).map(|range| (serial, range)));
        }
        let sources: Vec<_> =
            runs.iter().map(|&(serial, range)| Source::Bytes(objects.buffers[&serial].handle, range)).collect();
        for ((serial, range), bytes) in runs.into_iter().zip(reader.read(&sources)?) {
            self.used.entry(serial).or_default().seen[bytes_of(range)].copy_from_slice(&bytes);
        }
        Ok(())
    }

    pub fn write_step(&mut self, place: Place, bytes: Vec<u8>) -> Step {
        let data = Blob::of(&bytes);
        let contents =
            Contents { ranges: vec![place.range(bytes.len() as u64)], data: data.clone(), addresses: Vec::new() };
        self.writes.insert(data, bytes);
        Step::Write { buffer: place.buffer, contents }
    }
}

impl UsedBuffer {
    /// Whether the frame has written, through this buffer, memory that is in use through `other`.
    fn overlaps(&self, other: &Self) -> bool {
        let range = [0, other.end].map(|offset| (other.binding.offset + offset).saturating_sub(self.binding.offset));
        !self.written.within(range).is_empty()
    }
}
