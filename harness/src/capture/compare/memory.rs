//! Follows what a capture's buffers and images hold from step to step, without drawing.
//!
//! Buffers are kept as bytes. Texels are known only by a hash of where they came from, which is the same in
//! two captures however those number their images or place their data.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use shaderproof_layer::format::{
    Blob, Block, BufferImageCopy, Contents, Place, Pointer, Step, Subresource, Subresources, span,
};

use crate::capture::Recording;
use crate::emitter::Diagnostic;

/// An image, and one aspect of one layer of one level of it.
type Plane = (usize, Subresource);

pub(super) fn hash_of(parts: impl std::fmt::Debug) -> Blob {
    Blob::of(format!("{parts:?}").as_bytes())
}

pub(super) struct Memory<'a> {
    recording: &'a Recording,
    buffers: HashMap<usize, Vec<u8>>,
    /// The addresses in each buffer.
    pointers: HashMap<usize, Vec<Pointer>>,
    texels: HashMap<Plane, Blob>,
}

impl<'a> Memory<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let description = &recording.description;
        let mut texels = HashMap::new();
        for (image, given) in description.images.iter().enumerate() {
            for own in &given.contents {
                texels.insert(
                    (image, Subresource { aspect: own.aspect.0, level: own.level, layer: own.layer }),
                    own.data.clone(),
                );
            }
        }
        let contents = description.buffers.iter().map(|buffer| buffer.contents.as_ref());
        let pointers = contents.enumerate().filter_map(|(id, contents)| Some((id, contents?.addresses.clone())));
        Self { recording, buffers: HashMap::new(), pointers: pointers.collect(), texels }
    }

    fn each(&self, planes: Subresources) -> impl Iterator<Item = Plane> + use<> {
        planes.each(&self.recording.description.images[planes.image]).map(move |own| (planes.image, own))
    }

    fn buffer(&mut self, id: usize) -> Result<&mut Vec<u8>, Diagnostic> {
        Ok(match self.buffers.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => free.insert(self.recording.buffer(id)?),
        })
    }

    /// So many bytes from a place, or as many as there are.
    pub fn bytes(&mut self, from: Place, size: u64) -> Result<&mut [u8], Diagnostic> {
        let buffer = self.buffer(from.buffer)?;
        let start = from.offset.min(buffer.len() as u64);
        let end = start.saturating_add(size).min(buffer.len() as u64);
        Ok(&mut buffer[start as usize..end as usize])
    }

    /// The hash of those bytes. A capture has zeros for what its frame does not read, so those at the end are left out.
    pub fn hash(&mut self, from: Place, size: u64) -> Result<Blob, Diagnostic> {
        let bytes = self.bytes(from, size)?;
        Ok(Blob::of(&bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]))
    }

    /// Where the addresses within so many bytes from a place lead.
    pub fn targets(&self, from: Place, size: u64) -> Vec<Place> {
        let within = |pointer: &&Pointer| (from.offset..from.offset.saturating_add(size)).contains(&pointer.at);
        self.pointers.get(&from.buffer).into_iter().flatten().filter(within).map(|pointer| pointer.to).collect()
    }

    /// The hash of all that can be reached from these addresses.
    pub fn hash_reachable(&mut self, mut pending: Vec<Place>) -> Result<Blob, Diagnostic> {
        let mut seen = BTreeSet::new();
        let mut hashes = Vec::new();
        while let Some(place) = pending.pop() {
            if seen.insert(place.buffer) {
                hashes.push(self.hash(place, u64::MAX)?);
                pending.extend(self.targets(place, u64::MAX));
            }
        }
        Ok(hash_of(hashes))
    }

    pub fn texels(&self, planes: Subresources) -> Blob {
        hash_of(self.each(planes).map(|plane| self.texels.get(&plane)).collect::<Vec<_>>())
    }

    /// Notes that `cause` has changed some texels of these planes, or with `is_whole` all.
    pub fn overwrite(&mut self, planes: Subresources, cause: impl std::fmt::Debug, is_whole: bool) {
        let cause = hash_of(cause);
        for (index, plane) in self.each(planes).enumerate() {
            let kept = self.texels.get(&plane).filter(|_| !is_whole);
            self.texels.insert(plane, hash_of((&cause, index, kept)));
        }
    }

    /// Carries out a step that only moves data.
    pub fn transfer(&mut self, step: &Step) -> Result<(), Diagnostic> {
        match step {
            Step::Write { buffer, contents } => self.write(*buffer, contents)?,
            &Step::Fill { to, size, word } => {
                let pattern = word.to_le_bytes().into_iter().cycle();
                self.bytes(to, size)?.iter_mut().zip(pattern).for_each(|(byte, new)| *byte = new);
            }
            &Step::CopyBuffer { from, to, size } => {
                let bytes = self.bytes(from, size)?.to_vec();
                self.bytes(to, size)?.iter_mut().zip(bytes).for_each(|(byte, new)| *byte = new);
            }
            Step::Upload(copy) => self.upload(copy)?,
            Step::CopyImage(copy) | Step::Resolve(copy) => {
                let source = self.texels((&copy.from).into());
                self.overwrite((&copy.to).into(), (source, copy.from.offset, copy.to.offset, copy.extent), false);
            }
            Step::ResolveDepth { copy, modes } => {
                let source = self.texels((&copy.from).into());
                let cause = (source, copy.from.offset, copy.to.offset, copy.extent, modes);
                self.overwrite((&copy.to).into(), cause, false);
            }
            Step::Blit { from, from_end, to, to_end, filter } => {
                let source = self.texels(from.into());
                self.overwrite(to.into(), (source, from.offset, from_end, to.offset, to_end, filter), false);
            }
            Step::Discard(view) => self.each(view.into()).for_each(|plane| drop(self.texels.remove(&plane))),
            Step::BeginPass(_) | Step::EndPass | Step::Draw(_) | Step::Dispatch(_) | Step::Clear(_) => {}
            Step::Download(_) | Step::Picture(_) => {}
        }
        Ok(())
    }

    fn write(&mut self, id: usize, contents: &Contents) -> Result<(), Diagnostic> {
        let mut data = self.recording.data(contents)?.into_iter();
        let pointers = self.pointers.entry(id).or_default();
        pointers.retain(|pointer| !contents.ranges.iter().any(|&range| span(range).contains(&pointer.at)));
        pointers.extend(&contents.addresses);
        for &[offset, end] in &contents.ranges {
            let bytes = self.bytes(Place { buffer: id, offset }, end.saturating_sub(offset))?;
            bytes.iter_mut().zip(&mut data).for_each(|(byte, new)| *byte = new);
        }
        Ok(())
    }

    /// A whole plane gets the hash that it would have if the frame had started with it.
    fn upload(&mut self, copy: &BufferImageCopy) -> Result<(), Diagnostic> {
        let image = &self.recording.description.images[copy.image.image];
        let is_whole = copy.extent == image.level_extent(copy.image.level);
        let Some(block) = Block::of(image.format.0, copy.image.aspects.0) else { return Ok(()) };
        let [row_pitch, slice_pitch] = block.pitches(copy.extent, copy.row_length, copy.image_height);
        let [width, height, depth] = copy.extent;
        let mut slice_start = copy.buffer.offset;
        for plane in self.each((&copy.image).into()) {
            let mut packed = Vec::new();
            for _ in 0..depth {
                for row in 0..u64::from(height.div_ceil(block.height)) {
                    let offset = slice_start.saturating_add(row.saturating_mul(row_pitch));
                    packed.extend_from_slice(self.bytes(Place { offset, ..copy.buffer }, block.packed([width, 1, 1]))?);
                }
                slice_start = slice_start.saturating_add(slice_pitch);
            }
            let new = Blob::of(&packed);
            let patched = || hash_of((self.texels.get(&plane), &new, copy.image.offset, copy.extent));
            self.texels.insert(plane, if is_whole { new.clone() } else { patched() });
        }
        Ok(())
    }
}
