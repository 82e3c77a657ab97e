//! The checksum of a Direct3D shader container, which DXBC and DXIL share.
//!
//! The checksum has no key, and says nothing about whether the shader is valid.

use crate::Diagnostic;

const CHECKSUM: std::ops::Range<usize> = 4..20;
const HEADER_BYTES: usize = 32;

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
    let word = |at: usize| container.get(at..)?.first_chunk().map(|bytes| u32::from_le_bytes(*bytes) as usize);
    let stated = word(24).unwrap_or(0);
    if stated != container.len() {
        return Err(Diagnostic::new(format!(
            "the container says that it has {stated} bytes, but it has {}",
            container.len()
        )));
    }
    let end_of = |part: usize| {
        let start = word(HEADER_BYTES + 4 * part)?;
        start.checked_add(8)?.checked_add(word(start.checked_add(4)?)?)
    };
    match (0..word(28).unwrap_or(0)).find(|&part| end_of(part).is_none_or(|end| end > stated)) {
        Some(part) => Err(Diagnostic::new(format!("part {part} of the container lies outside it"))),
        None => Ok(()),
    }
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
