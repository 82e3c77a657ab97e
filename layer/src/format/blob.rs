//! The data of a capture: gzip files in `data/`, each named by the hash of what it holds.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

/// Bytes, by the first 128 bits of their BLAKE3 hash.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Blob(String);

const DIGITS: usize = 32;

impl TryFrom<String> for Blob {
    type Error = String;

    fn try_from(hash: String) -> Result<Self, String> {
        let is_hash = hash.len() == DIGITS && hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        if is_hash { Ok(Self(hash)) } else { Err(format!("data is named by {DIGITS} hexadecimal digits")) }
    }
}

impl Blob {
    /// The name of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_hex()[..DIGITS].into())
    }

    /// Its file in the capture at `folder`.
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join("data").join(format!("{}.gz", self.0))
    }

    /// Stores `bytes` in the capture at `folder`, unless they are there already.
    pub fn write(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        let blob = Self::of(bytes);
        let path = blob.path(folder);
        if !path.exists() {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
            encoder.write_all(bytes)?;
            fs::create_dir_all(folder.join("data"))?;
            fs::write(path, encoder.finish()?)?;
        }
        Ok(blob)
    }

    /// Reads it from the capture at `folder`. It must hold at most `limit` bytes, and match its name.
    pub fn read(&self, folder: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        GzDecoder::new(File::open(self.path(folder))?).take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit {
            return Err(io::Error::other(format!("it holds more than {limit} bytes")));
        }
        if Self::of(&bytes) != *self {
            return Err(io::Error::other("its content does not match its name"));
        }
        Ok(bytes)
    }
}
