//! Keeps compiled programs under their identity.
//!
//! An entry lists every path that its includes tried, with the hash of what was there. A hit
//! checks that list against the disk, and so needs neither the preprocessor nor glslang.

mod identity;
mod store;

use std::fmt;
use std::path::{Path, PathBuf};

use identity::Digest;
pub(crate) use identity::{Identity, hash_of};
use store::{Miss, Store};

use crate::Program;
use crate::source::SourceFile;
use crate::syntax::Dependencies;

/// The size past which the cache drops its least recently used entries.
pub const DEFAULT_CACHE_BYTES: u64 = 512 << 20;

/// The folder named by `SHADERPROOF_CACHE_DIR`, or else `shaderproof` in the user's cache folder.
pub fn default_cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("SHADERPROOF_CACHE_DIR").filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("shaderproof")))
}

/// Why a program was compiled, not taken from the cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rebuild {
    /// The compiler has no cache.
    NoCache,
    /// The cache has no entry for it.
    NotCached,
    /// Its entry failed its checksum.
    Damaged,
    /// Its own text changed.
    Source,
    /// An included file changed or went away.
    Include(PathBuf),
    /// A new file is found before the one that was included.
    Shadowed(PathBuf),
    /// The macros given to it changed.
    Defines,
    /// Another option changed.
    Flags,
    /// The compiler is another build.
    Compiler,
}

impl fmt::Display for Rebuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCache => f.write_str("the cache is off"),
            Self::NotCached => f.write_str("it is not in the cache"),
            Self::Damaged => f.write_str("its cache entry was damaged"),
            Self::Source => f.write_str("its source changed"),
            Self::Include(path) => write!(f, "the include {} changed", path.display()),
            Self::Shadowed(path) => write!(f, "the new file {} shadows an include", path.display()),
            Self::Defines => f.write_str("a define changed"),
            Self::Flags => f.write_str("a flag changed"),
            Self::Compiler => f.write_str("the compiler changed"),
        }
    }
}

pub(crate) struct Cache(Store);

impl Cache {
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self(Store { folder, limit })
    }

    pub fn load(&self, identity: &Identity) -> Result<Program, Rebuild> {
        let (tried, program): (Vec<(PathBuf, Option<Digest>)>, Program) =
            self.0.get(&hash_of(identity)).map_err(|miss| match miss {
                Miss::Absent => Rebuild::NotCached,
                Miss::Damaged => Rebuild::Damaged,
            })?;
        for (path, earlier) in tried {
            match earlier {
                None if path.exists() => return Err(Rebuild::Shadowed(path)),
                Some(_) if SourceFile::read(&path).ok().map(|file| contents(&file)) != earlier => {
                    return Err(Rebuild::Include(path));
                }
                _ => {}
            }
        }
        Ok(program)
    }

    pub fn store(&self, identity: &Identity, dependencies: &Dependencies, program: &Program) {
        let found = dependencies.found.iter().map(|file| (file.path(), Some(contents(file))));
        let tried: Vec<(&Path, _)> =
            found.chain(dependencies.missing.iter().map(|path| (path.as_path(), None))).collect();
        self.0.put(&hash_of(identity), &(tried, program));
    }

    pub fn bytes<E>(
        &self,
        identity: &impl serde::Serialize,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<(Vec<u8>, bool), E> {
        let key = hash_of(&("bytes", identity));
        if let Ok(bytes) = self.0.get(&key) {
            return Ok((bytes, false));
        }
        let bytes = make()?;
        self.0.put(&key, &bytes);
        Ok((bytes, true))
    }

    /// Sharpens the reason for a miss by comparing with the identity last explained, and records this one.
    pub fn explain(&self, identity: &Identity, reason: Rebuild) -> Rebuild {
        let key = hash_of(&("last", identity.subject));
        let earlier = self.0.get(&key).ok().filter(|_| reason == Rebuild::NotCached);
        self.0.put(&key, identity);
        earlier.and_then(|earlier| identity.change_since(&earlier)).unwrap_or(reason)
    }
}

fn contents(file: &SourceFile) -> Digest {
    blake3::hash(file.text().as_bytes()).into()
}
