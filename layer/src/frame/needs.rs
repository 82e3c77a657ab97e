//! Works out all that a submit reads and writes, in order.

use ash::vk;
use rustc_hash::{FxHashMap as Map, FxHashSet as Set};

use super::flatten::Item;
use super::ranges::Ranges;
use super::reader::Source;
use super::{Fault, Frame, Reader};
use crate::format::{Access, Block, Call, Counts, Descriptor, Draw, Place, Step};
use crate::track::Objects;

#[derive(Clone, Copy)]
pub enum Need {
    Access(Access),
    /// These bytes of a buffer get query results, which a replay does not have.
    Spoil(usize, [u64; 2]),
}

impl Need {
    pub fn access(&self) -> Option<Access> {
        if let Self::Access(access) = self { Some(*access) } else { None }
    }
}

/// Index data, by buffer and by the offset of each run.
type IndexData = Map<usize, Vec<(u64, Vec<u8>)>>;

pub fn accesses(items: &[Item], frame: &Frame, objects: &Objects, reader: &Reader<'_>) -> Result<Vec<Need>, Fault> {
    let all =
        |indices: &IndexData| items.iter().flat_map(|item| of_item(item, frame, objects, indices)).collect::<Vec<_>>();
    // Which vertices a draw reads depends on its indices, which can be known only if the submit leaves them alone.
    let written: Set<_> = (all(&IndexData::default()).into_iter())
        .filter_map(|need| match need {
            Need::Access(Access::WriteBytes(buffer, _)) | Need::Spoil(buffer, _) => Some(buffer),
            Need::Access(_) => None,
        })
        .collect();
    let mut wanted: Map<usize, Ranges> = Map::default();
    for item in items {
        if let Item::Step(Step::Draw(draw)) = item
            && let Some((from, size)) = index_bytes(draw)
            && let Some(buffer) = objects.buffers.get(&from.buffer)
            && !written.contains(&from.buffer)
            && buffer.unrecordable.is_none()
        {
            wanted.entry(from.buffer).or_default().add(from.range(size).map(|offset| offset.min(buffer.size)));
        }
    }
    let runs: Vec<_> =
        wanted.iter().flat_map(|(&buffer, ranges)| ranges.iter().map(move |range| (buffer, range))).collect();
    let sources: Vec<_> =
        runs.iter().map(|&(buffer, range)| Source::Bytes(objects.buffers[&buffer].handle, range)).collect();
    let mut indices = IndexData::default();
    for ((buffer, [start, _]), bytes) in runs.into_iter().zip(reader.read(&sources)?) {
        indices.entry(buffer).or_default().push((start, bytes));
    }
    Ok(all(&indices))
}

fn of_item(item: &Item, frame: &Frame, objects: &Objects, indices: &IndexData) -> Vec<Need> {
    let accesses = match item {
        Item::QueryResults(place, size) => return vec![Need::Spoil(place.buffer, place.range(*size))],
        Item::Write(place, bytes) => vec![place.write(bytes.len() as u64)],
        Item::Step(Step::Draw(draw)) => {
            let restarts = frame.states[draw.state].primitive_restart;
            [of_vertices(draw, restarts, indices), of_call(&draw.call, frame)].concat()
        }
        Item::Step(Step::Dispatch(dispatch)) => {
            dispatch.indirect.map(|groups| groups.read(12)).into_iter().chain(of_call(&dispatch.call, frame)).collect()
        }
        Item::Step(step) => step.accesses(|serial| objects.described(serial)),
    };
    accesses.into_iter().map(Need::Access).collect()
}

/// A shader may leave any of what it can write as it was, so it reads that too.
fn of_call(call: &Call, frame: &Frame) -> Vec<Access> {
    let usage = frame.pipelines[&call.program].usage();
    let mut reads = Vec::new();
    let mut writes = Vec::new();
    for binding in &call.bindings {
        let stores = binding.is_storage() && usage.bindings[&(binding.set, binding.binding)];
        for descriptor in &binding.descriptors {
            match descriptor {
                Descriptor::Buffer { from, range } | Descriptor::TexelBuffer { from, range, .. } => {
                    reads.push(from.read(*range));
                    writes.extend(stores.then(|| from.write(*range)));
                }
                Descriptor::Image { view, .. } if stores => writes.push(Access::ChangeTexels(view.into())),
                Descriptor::Image { view, .. } => reads.push(Access::ReadTexels(view.into())),
                Descriptor::Unset | Descriptor::Null | Descriptor::Sampler(_) => {}
            }
        }
    }
    [reads, writes].concat()
}

/// Where the indices of a direct draw are, and their size.
fn index_bytes(draw: &Draw) -> Option<(Place, u64)> {
    let Counts::Direct { first, count, .. } = draw.counts else { return None };
    let indices = draw.indices?;
    let from = Place { offset: indices.from.offset + u64::from(first) * indices.size(), ..indices.from };
    Some((from, u64::from(count) * indices.size()))
}

/// The first and last vertex of a direct draw, if they can be known.
fn vertices(draw: &Draw, restarts: bool, data: &IndexData) -> Option<[u64; 2]> {
    let Counts::Direct { first, count, .. } = draw.counts else { return None };
    let Some(indices) = draw.indices else { return Some([first.into(), u64::from(first) + u64::from(count) - 1]) };
    let (from, size) = index_bytes(draw)?;
    let (start, run) = data.get(&from.buffer)?.iter().rfind(|(start, _)| *start <= from.offset)?;
    let bytes = run.get((from.offset - start) as usize..)?.get(..size as usize)?;
    let restart = (1 << (8 * indices.size())) - 1;
    let values = bytes
        .chunks_exact(indices.size() as usize)
        .map(|index| index.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte)));
    let values = values.filter(|&index| !(restarts && index == restart));
    let extremes = values.fold([i64::MAX, 0], |[least, greatest], index| [least.min(index), greatest.max(index)]);
    Some(extremes.map(|index| index.saturating_add(indices.vertex_offset.into()).max(0) as u64))
}

fn of_vertices(draw: &Draw, restarts: bool, data: &IndexData) -> Vec<Access> {
    let mut reads = Vec::new();
    reads.extend(index_bytes(draw).map(|(from, size)| from.read(size)));
    if let Counts::Indirect { commands, draws, stride, count } = draw.counts {
        let size = if draw.indices.is_some() {
            size_of::<vk::DrawIndexedIndirectCommand>()
        } else {
            size_of::<vk::DrawIndirectCommand>()
        };
        reads.push(commands.read(u64::from(draws - 1) * u64::from(stride) + size as u64));
        reads.extend(count.map(|count| count.read(4)));
        reads.extend(draw.indices.map(|indices| indices.from.read(vk::WHOLE_SIZE)));
    }
    let vertices = vertices(draw, restarts, data);
    for attribute in &draw.attributes {
        let values = match (attribute.divisor, draw.counts) {
            (None, _) => vertices,
            (Some(divisor), Counts::Direct { first_instance, instances, .. }) => Some(
                [0, (instances - 1).checked_div(divisor).unwrap_or(0)]
                    .map(|step| u64::from(first_instance) + u64::from(step)),
            ),
            (Some(_), Counts::Indirect { .. }) => None,
        };
        let size = Block::of(attribute.format.0, vk::ImageAspectFlags::COLOR).map_or(0, |block| u64::from(block.bytes));
        reads.push(match values {
            Some(values) => {
                let [first, last] = values
                    .map(|value| attribute.from.offset.saturating_add(value.saturating_mul(attribute.stride.into())));
                Access::ReadBytes(attribute.from.buffer, [first, last.saturating_add(size)])
            }
            None => attribute.from.read(vk::WHOLE_SIZE),
        });
    }
    reads
}
