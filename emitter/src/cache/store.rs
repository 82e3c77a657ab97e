//! A folder of checksummed entries, bounded in size and safe to share between processes.
//!
//! Entries appear by rename, so a reader sees a whole one or none. Nothing here reports an
//! error: whatever cannot be read is a miss, and whatever cannot be written is dropped.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use blake3::Hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Entries are spread over this many folders, each with its share of the size limit.
const BUCKETS: u8 = 16;

/// Ends the name of every file that the store makes, and so of every file that it may delete.
const SUFFIX: &str = ".shaderproof";

/// An entry's time, which orders eviction, is renewed on a hit at most this often.
const RENEWAL: Duration = Duration::from_secs(3600);

/// What a file takes on disk at the least.
const BLOCK_BYTES: u64 = 4096;

pub(super) enum Miss {
    Absent,
    Damaged,
}

pub(super) struct Store {
    pub folder: PathBuf,
    pub limit: u64,
}

impl Store {
    fn bucket(&self, key: &Hash) -> PathBuf {
        self.folder.join(format!("{:x}", key.as_bytes()[0] % BUCKETS))
    }

    fn path(&self, key: &Hash) -> PathBuf {
        self.bucket(key).join(format!("{key}{SUFFIX}"))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Hash) -> Result<T, Miss> {
        let mut file = File::open(self.path(key)).map_err(|_| Miss::Absent)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|_| Miss::Damaged)?;
        let (checksum, payload) = bytes.split_first_chunk().ok_or(Miss::Damaged)?;
        if blake3::keyed_hash(key.as_bytes(), payload) != *checksum as [u8; 32] {
            return Err(Miss::Damaged);
        }
        let age = file.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > RENEWAL) {
            // Windows sets a time only through a handle that may write.
            let _ =
                File::options().write(true).open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now()));
        }
        postcard::from_bytes(payload).map_err(|_| Miss::Damaged)
    }

    pub fn put(&self, key: &Hash, value: &impl Serialize) {
        let Ok(payload) = postcard::to_stdvec(value) else { return };
        let share = self.limit / u64::from(BUCKETS);
        let size = (payload.len() as u64).max(BLOCK_BYTES);
        if size > share || self.write(key, &payload).is_err() {
            return;
        }
        // Listing a bucket is slow, so it is done about once for each eighth of it that is written.
        let [_, a, b, c, d, ..] = *key.as_bytes();
        if u64::from(u32::from_le_bytes([a, b, c, d])) % (share / 8).max(1) < size {
            let _ = trim(&self.bucket(key), share - share / 8);
        }
    }

    fn write(&self, key: &Hash, payload: &[u8]) -> io::Result<()> {
        let bucket = self.bucket(key);
        fs::create_dir_all(&bucket)?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).make_in(bucket, |path| File::create_new(path))?;
        file.write_all(&[blake3::keyed_hash(key.as_bytes(), payload).as_bytes(), payload].concat())?;
        file.persist(self.path(key))?;
        Ok(())
    }
}

/// Deletes the oldest entries, and what killed writers left, until the rest fit in `bytes`.
fn trim(bucket: &Path, bytes: u64) -> io::Result<()> {
    let mut entries: Vec<_> = (fs::read_dir(bucket)?.flatten())
        .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()))
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().max(BLOCK_BYTES), entry.path()))
        })
        .collect();
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries.iter().rev() {
        total += size;
        if total > bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
