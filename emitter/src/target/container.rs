//! The checksum of a Direct3D shader container, which DXBC and DXIL share.
//!
//! The checksum has no key, and says nothing about whether the shader is valid.

use crate::Diagnostic;

/// Where a container has its checksum.
pub const CHECKSUM: std::ops::Range<usize> = 4..20;
const SIZE_AT: usize = 24;
const PART_COUNT_AT: usize = 28;
const HEADER_BYTES: usize = 32;

/// The part that Direct3D leaves to the application.
const PRIVATE_PART: &[u8] = b"PRIV";

/// What the checksum field of a container holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// The checksum of its contents.
    Correct,
    /// Zeros.
    Unsigned,
    /// The bypass or preview marker, which only newer Direct3D runtimes accept.
    Marker,
    /// Anything else.
    Wrong,
}

/// Compares a container's checksum with its contents.
pub fn verify(container: &[u8]) -> Result<Signature, Diagnostic> {
    let expected = checksum(container)?;
    let found = &container[CHECKSUM];
    Ok(if found == expected {
        Signature::Correct
    } else if found == [0; 16] {
        Signature::Unsigned
    } else if found == [1; 16] || found == [2; 16] {
        Signature::Marker
    } else {
        Signature::Wrong
    })
}

/// Writes a container's checksum.
pub fn sign(container: &mut [u8]) -> Result<(), Diagnostic> {
    let checksum = checksum(container)?;
    container[CHECKSUM].copy_from_slice(&checksum);
    Ok(())
}

fn check_structure(container: &[u8]) -> Result<(), Diagnostic> {
    if !container.starts_with(b"DXBC") || container.len() < HEADER_BYTES {
        return Err(Diagnostic::new("this is not a DXIL or DXBC container: it has no whole `DXBC` header"));
    }
    let stated = word(container, SIZE_AT).unwrap_or(0);
    if stated != container.len() {
        return Err(Diagnostic::new(format!(
            "the container says that it has {stated} bytes, but it has {}",
            container.len()
        )));
    }
    match (0..part_count(container)).find(|&number| part(container, number).is_none()) {
        Some(number) => Err(Diagnostic::new(format!("part {number} of the container lies outside it"))),
        None => Ok(()),
    }
}

fn word(container: &[u8], at: usize) -> Option<usize> {
    container.get(at..)?.first_chunk().map(|bytes| u32::from_le_bytes(*bytes) as usize)
}

fn part_count(container: &[u8]) -> usize {
    word(container, PART_COUNT_AT).unwrap_or(0)
}

/// The four letters that name a part, and its data.
fn part(container: &[u8], number: usize) -> Option<(&[u8], &[u8])> {
    let part = container.get(word(container, HEADER_BYTES + 4 * number)?..)?;
    Some((part.get(..4)?, part.get(8..)?.get(..word(part, 4)?)?))
}

pub(super) fn private_data(container: &[u8]) -> Option<&[u8]> {
    check_structure(container).ok()?;
    let mut parts = (0..part_count(container)).filter_map(|number| part(container, number));
    parts.find_map(|(name, data)| (name == PRIVATE_PART).then_some(data))
}

/// Adds private data, unless there is some. A correct checksum stays correct, and any other stays as it is.
pub(super) fn with_private_data(container: &[u8], data: &[u8]) -> Option<Vec<u8>> {
    let signature = verify(container).ok().filter(|_| private_data(container).is_none())?;
    let count = part_count(container);
    let starts = (0..count).filter_map(|number| word(container, HEADER_BYTES + 4 * number));
    // The table of parts grows by one entry, which moves them all.
    let starts = starts.chain([container.len()]).map(|start| start + 4);
    let size = container.len() + 4 + 8 + data.len();
    let mut grown = container[..SIZE_AT].to_vec();
    grown.extend([size, count + 1].into_iter().chain(starts).flat_map(|number| (number as u32).to_le_bytes()));
    grown.extend(&container[HEADER_BYTES + 4 * count..]);
    grown.extend([PRIVATE_PART, &(data.len() as u32).to_le_bytes(), data].concat());
    if signature == Signature::Correct {
        sign(&mut grown).ok()?;
    }
    Some(grown)
}

/// MD5's block function over all that follows the checksum, with Direct3D's own padding.
fn checksum(container: &[u8]) -> Result<[u8; 16], Diagnostic> {
    check_structure(container)?;
    let message = &container[CHECKSUM.end..];
    let (blocks, rest) = message.as_chunks::<64>();
    let length = message.len() as u32;
    let (bits, last) = (length.wrapping_mul(8).to_le_bytes(), (length.wrapping_mul(2) | 1).to_le_bytes());
    let mut padded = if rest.len() < 56 { [&bits, rest, &[0x80]].concat() } else { [rest, &[0x80]].concat() };
    if rest.len() >= 56 {
        padded.resize(64, 0);
        padded.extend(bits);
    }
    padded.resize(padded.len().next_multiple_of(64) - 4, 0);
    padded.extend(last);
    let mut state = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
    md5::block_api::compress(&mut state, blocks);
    md5::block_api::compress(&mut state, padded.as_chunks().0);
    Ok(std::array::from_fn(|at| state[at / 4].to_le_bytes()[at % 4]))
}
