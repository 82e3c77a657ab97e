//! The identity of a program: hashes of everything, includes aside, that decides what it compiles to.

use std::sync::LazyLock;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Rebuild;
use crate::source::Span;
use crate::{Code, Options, ProgramSource};

pub(super) type Digest = [u8; 32];

/// Stands for the build of this compiler, glslang included: the running program's size and time.
static COMPILER: LazyLock<Digest> = LazyLock::new(|| {
    let program = std::env::current_exe().and_then(|path| path.metadata()).ok();
    // A program that cannot be found, as after an upgrade in mid-run, shares entries with no other.
    let stamp =
        program.map_or_else(|| (0, Some(SystemTime::now())), |program| (program.len(), program.modified().ok()));
    digest(&(env!("CARGO_PKG_VERSION"), shaderc::get_spirv_version(), stamp))
});

/// The hash of a value's serialised form.
pub(crate) fn hash_of(value: &impl Serialize) -> blake3::Hash {
    // Only paths that are not UTF-8 fail to serialise, and callers pass paths as bytes.
    blake3::hash(&postcard::to_stdvec(value).unwrap_or_default())
}

fn digest(value: &impl Serialize) -> Digest {
    hash_of(value).into()
}

/// The place is part of the identity, since warnings name it and includes are found from it.
fn text(span: &Span) -> (&[u8], usize, Digest) {
    (path_of(span), span.line(), blake3::hash(span.text().as_bytes()).into())
}

fn path_of(span: &Span) -> &[u8] {
    span.file().path().as_os_str().as_encoded_bytes()
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Which program of which files this is, whatever they hold.
    pub(super) subject: Digest,
    compiler: Digest,
    source: Digest,
    defines: Digest,
    flags: Digest,
}

impl Identity {
    /// `tools` are the identities of the other programs that compile it.
    pub fn new(source: &ProgramSource, options: &Options, tools: &[Digest]) -> Self {
        let (subject, source) = match source {
            ProgramSource::Shader { file, program, variant } => {
                let whole = file.whole();
                (digest(&(path_of(&whole), program, variant)), digest(&text(&whole)))
            }
            ProgramSource::Semantic { name, files } => {
                let wholes: Vec<_> = files.iter().map(|file| file.whole()).collect();
                let paths: Vec<_> = wholes.iter().map(path_of).collect();
                (digest(&(name, paths)), digest(&wholes.iter().map(text).collect::<Vec<_>>()))
            }
            ProgramSource::Stages { name, stages } => {
                let paths: Vec<_> = stages.iter().map(|s| s.code.path().as_os_str().as_encoded_bytes()).collect();
                let stages: Vec<_> =
                    stages.iter().map(|s| (s.stage, &s.entry_point, s.spirv_version, code(&s.code))).collect();
                (digest(&(name, paths)), digest(&stages))
            }
        };
        let virtual_files: Vec<_> = options.virtual_files.iter().map(|(name, span)| (name, text(span))).collect();
        let folders: Vec<_> = options.include_dirs.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        let flags = Options { defines: Vec::new(), include_dirs: Vec::new(), ..options.clone() };
        Self {
            subject,
            compiler: digest(&(*COMPILER, tools)),
            source: digest(&(source, virtual_files)),
            defines: digest(&options.defines),
            flags: digest(&(flags, folders)),
        }
    }

    /// What changed since `earlier`; `None` if nothing did.
    pub(super) fn change_since(&self, earlier: &Self) -> Option<Rebuild> {
        [
            (self.source != earlier.source, Rebuild::Source),
            (self.defines != earlier.defines, Rebuild::Defines),
            (self.flags != earlier.flags, Rebuild::Flags),
            (self.compiler != earlier.compiler, Rebuild::Compiler),
        ]
        .into_iter()
        .find_map(|(changed, reason)| changed.then_some(reason))
    }
}

fn code(code: &Code) -> Digest {
    match code {
        Code::Glsl(units) => digest(&("glsl", units.iter().map(text).collect::<Vec<_>>())),
        Code::Hlsl(span) => digest(&("hlsl", text(span))),
        Code::Slang(span) => digest(&("slang", text(span))),
        Code::Wgsl(span) => digest(&("wgsl", text(span))),
        Code::Assembly(span) => digest(&("assembly", text(span))),
        Code::Binary { words, .. } => digest(&("binary", words)),
    }
}
