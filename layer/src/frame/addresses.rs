//! Finds the device addresses in what a frame reads, so that a capture holds places in buffers instead.
//!
//! Any eight bytes whose value lies in a buffer are taken for an address, in a frame whose shaders use addresses.

use std::collections::{BTreeMap, BTreeSet};

use super::flatten::Item;
use super::needs::Need;
use super::reader::Source;
use super::{Fault, Frame, Reader};
use crate::format::{Access, Call, Place, Pointer, Step};
use crate::track::Objects;

/// The buffers whose addresses the program knows: by address, the serial number and size.
pub struct AddressBook(BTreeMap<u64, (usize, u64)>);

impl AddressBook {
    /// Of buffers given by serial number, with the address and size of each.
    pub fn new(buffers: impl Iterator<Item = (usize, [u64; 2])>) -> Self {
        Self(buffers.map(|(serial, [address, size])| (address, (serial, size))).collect())
    }

    fn place(&self, address: u64) -> Option<Place> {
        let (start, &(buffer, size)) = self.0.range(..=address).next_back()?;
        (address - start < size).then(|| Place { buffer, offset: address - start })
    }

    /// Zeroes the addresses in `bytes`, which start at `offset`, and returns them.
    pub fn extract(&self, bytes: &mut [u8], offset: u64) -> Vec<Pointer> {
        let mut pointers = Vec::new();
        let mut at = (offset.next_multiple_of(4) - offset) as usize;
        while let Some(word) = bytes.get_mut(at..).and_then(|rest| rest.first_chunk_mut::<8>()) {
            match self.place(u64::from_le_bytes(*word)) {
                Some(to) => {
                    *word = [0; 8];
                    pointers.push(Pointer { at: offset + at as u64, to });
                    at += 8;
                }
                None => at += 4,
            }
        }
        pointers
    }

    fn extract_pushed(&self, call: &mut Call) {
        let mut bytes: Vec<_> = call.push.iter().flat_map(|word| word.unwrap_or(0).to_le_bytes()).collect();
        call.push_addresses = self.extract(&mut bytes, 0);
        for pointer in &call.push_addresses {
            call.push[pointer.at as usize / 4..][..2].fill(Some(0));
        }
    }
}

/// Takes the addresses out of push constants, and adds to `needs` every buffer that an address leads to. A shader may
/// read and write the whole of such a buffer.
pub fn follow(
    items: &mut [Item],
    needs: &mut Vec<Need>,
    frame: &Frame,
    objects: &Objects,
    reader: &Reader<'_>,
) -> Result<(), Fault> {
    let book = AddressBook::new(
        objects.buffers.iter().filter_map(|(&serial, buffer)| Some((serial, [buffer.address?, buffer.size]))),
    );
    let mut found = Vec::new();
    for item in items {
        let call = match item {
            Item::Step(Step::Draw(draw)) => &mut draw.call,
            Item::Step(Step::Dispatch(dispatch)) => &mut dispatch.call,
            Item::Write(place, bytes) => {
                found.extend(book.extract(&mut bytes.clone(), place.offset));
                continue;
            }
            _ => continue,
        };
        book.extract_pushed(call);
        found.extend(&call.push_addresses);
    }
    // An earlier submit may have copied an address to where this one reads it.
    for (offset, bytes) in frame.buffers.used.values().flat_map(|used| &used.initial) {
        found.extend(book.extract(&mut bytes.clone(), *offset));
    }

    let mut pending: BTreeSet<_> = (needs.iter())
        .filter_map(|need| {
            if let Need::Access(Access::ReadBytes(serial, range)) = *need { Some((serial, range)) } else { None }
        })
        .collect();
    let mut reached = BTreeSet::new();
    while !(pending.is_empty() && found.is_empty()) {
        let new = found.drain(..).map(|pointer| pointer.to.buffer).filter(|&serial| reached.insert(serial));
        pending.extend(new.map(|serial| (serial, [0, u64::MAX])));
        let runs: Vec<_> = (std::mem::take(&mut pending).into_iter())
            .filter_map(|(serial, range)| {
                let buffer = objects.buffers.get(&serial).filter(|buffer| buffer.unrecordable.is_none())?;
                let [start, end] = range.map(|offset| offset.min(buffer.size));
                (start < end && objects.memories.contains_key(&buffer.binding.memory))
                    .then_some((start, Source::Bytes(buffer.handle, [start, end])))
            })
            .collect();
        let sources: Vec<_> = runs.iter().map(|&(_, source)| source).collect();
        for ((start, _), mut bytes) in runs.into_iter().zip(reader.read(&sources)?) {
            found.extend(book.extract(&mut bytes, start));
        }
    }
    let whole = |serial| Place { buffer: serial, offset: 0 };
    needs.splice(0..0, reached.iter().map(|&serial| Need::Access(whole(serial).read(u64::MAX))));
    needs.extend(reached.iter().map(|&serial| Need::Access(whole(serial).write(u64::MAX))));
    Ok(())
}
