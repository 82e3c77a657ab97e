//! bgfx's shader binary, version 11, as a value and as bytes.

use crate::Diagnostic;
use crate::reflection::Stage;

const VERSION: u8 = 11;

/// The bgfx renderer that a package is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Renderer {
    Spirv,
    Essl,
    Metal,
}

impl Renderer {
    /// Every renderer.
    pub const ALL: [Self; 3] = [Self::Spirv, Self::Essl, Self::Metal];

    /// The name of the folder in which bgfx's own tools keep its shaders.
    pub fn name(self) -> &'static str {
        ["spirv", "essl", "metal"][self as usize]
    }
}

/// A uniform, sampler or storage resource in a package's table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Its name.
    pub name: String,
    /// Its type in the low four bits, and flags above them.
    pub kind: u8,
    /// Its array length.
    pub count: u8,
    /// A value's offset in bytes, or a resource's binding.
    pub register: u16,
    /// A value's rows of 16 bytes, or a storage resource's descriptor type.
    pub register_count: u16,
    /// A texture's component type, then its dimension.
    pub texture: [u8; 2],
}

impl Record {
    pub(crate) const STORAGE: u8 = 0x01;
    pub(crate) const FRAGMENT: u8 = 0x10;
    pub(crate) const SAMPLER: u8 = 0x20;
    pub(crate) const READ_ONLY: u8 = 0x40;
    pub(crate) const COMPARISON: u8 = 0x80;
}

/// One stage, packaged for one renderer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    /// The renderer.
    pub renderer: Renderer,
    /// Vertex, fragment or compute.
    pub stage: Stage,
    /// The hashes of the names of its incoming and outgoing varyings.
    pub hashes: [u32; 2],
    /// What it binds.
    pub records: Vec<Record>,
    /// The workgroup size of a Metal compute shader.
    pub workgroup: [u16; 3],
    /// SPIR-V or source text.
    pub payload: Vec<u8>,
    /// The id of the attribute at each location. Not stored for ESSL.
    pub attributes: Vec<u16>,
    /// The bytes in its uniform block. Not stored for ESSL.
    pub uniform_bytes: u16,
}

const MAGIC: [(Stage, &[u8]); 3] = [(Stage::Vertex, b"VSH"), (Stage::Fragment, b"FSH"), (Stage::Compute, b"CSH")];

impl Package {
    /// What `bgfx::createShader` takes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let magic = MAGIC.iter().find(|(stage, _)| *stage == self.stage).map_or(&b"VSH"[..], |(_, magic)| magic);
        let mut bytes = [magic, &[VERSION]].concat();
        bytes.extend(self.hashes.iter().flat_map(|hash| hash.to_le_bytes()));
        let shorts =
            |bytes: &mut Vec<u8>, values: &[u16]| bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        shorts(&mut bytes, &[self.records.len() as u16]);
        for record in &self.records {
            bytes.push(record.name.len() as u8);
            bytes.extend(record.name.as_bytes());
            bytes.extend([record.kind, record.count]);
            shorts(&mut bytes, &[record.register, record.register_count, u16::from_le_bytes(record.texture), 0]);
        }
        if (self.renderer, self.stage) == (Renderer::Metal, Stage::Compute) {
            shorts(&mut bytes, &self.workgroup);
        }
        bytes.extend((self.payload.len() as u32).to_le_bytes());
        bytes.extend(&self.payload);
        bytes.push(0);
        if self.renderer != Renderer::Essl {
            bytes.push(self.attributes.len() as u8);
            shorts(&mut bytes, &self.attributes);
            shorts(&mut bytes, &[self.uniform_bytes]);
        }
        bytes
    }

    /// Reads a package, which does not itself say which renderer it is for.
    pub fn from_bytes(bytes: &[u8], renderer: Renderer) -> Result<Self, Diagnostic> {
        let mut cursor = Cursor(bytes);
        let package = cursor.package(renderer).filter(|_| cursor.0.is_empty());
        package.ok_or_else(|| {
            Diagnostic::new(format!("this is not a whole version {VERSION} bgfx shader for {}", renderer.name()))
        })
    }
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn short(&mut self) -> Option<u16> {
        Some(u16::from_le_bytes(self.take(2)?.try_into().ok()?))
    }

    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?))
    }

    fn record(&mut self) -> Option<Record> {
        let length = self.byte()?.into();
        let record = Record {
            name: str::from_utf8(self.take(length)?).ok()?.into(),
            kind: self.byte()?,
            count: self.byte()?,
            register: self.short()?,
            register_count: self.short()?,
            texture: self.short()?.to_le_bytes(),
        };
        self.short().and(Some(record))
    }

    fn package(&mut self, renderer: Renderer) -> Option<Package> {
        let magic = self.take(3)?;
        let &(stage, _) = MAGIC.iter().find(|(_, known)| *known == magic)?;
        self.byte().filter(|&version| version == VERSION)?;
        let hashes = [self.word()?, self.word()?];
        let records = (0..self.short()?).map(|_| self.record()).collect::<Option<_>>()?;
        let has_workgroup = (renderer, stage) == (Renderer::Metal, Stage::Compute);
        let workgroup = if has_workgroup { [self.short()?, self.short()?, self.short()?] } else { [0; 3] };
        let size = self.word()? as usize;
        let payload = self.take(size)?.to_vec();
        self.byte()?;
        let (attributes, uniform_bytes) = match renderer {
            Renderer::Essl => (Vec::new(), 0),
            _ => ((0..self.byte()?).map(|_| self.short()).collect::<Option<_>>()?, self.short()?),
        };
        Some(Package { renderer, stage, hashes, records, workgroup, payload, attributes, uniform_bytes })
    }
}

/// 32-bit MurmurHash2A of the sorted and joined names, by which bgfx matches two stages.
pub fn varying_hash(names: &[impl AsRef<str>]) -> u32 {
    const M: u32 = 0x5bd1_e995;
    let mut names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    names.sort_unstable();
    let joined = names.concat();
    let (words, rest) = joined.as_bytes().as_chunks();
    let tail = rest.iter().rev().fold(0, |tail, &byte| tail << 8 | u32::from(byte));
    let words = words.iter().map(|&word| u32::from_le_bytes(word)).chain([tail, joined.len() as u32]);
    let hash = words.fold(0u32, |hash, word| {
        let word = word.wrapping_mul(M);
        hash.wrapping_mul(M) ^ (word ^ word >> 24).wrapping_mul(M)
    });
    let hash = (hash ^ hash >> 13).wrapping_mul(M);
    hash ^ hash >> 15
}
