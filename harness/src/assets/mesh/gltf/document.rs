//! A glTF file with its buffers, and the numbers that its accessors name.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use gltf::json::accessor::{ComponentType, Type};
use gltf::json::buffer::View;
use gltf::json::root::Get;
use gltf::json::validation::{Checked, USize64};
use gltf::json::{Accessor, Index, Root};

use crate::assets::{check_unpacked, unsupported};
use crate::emitter::Diagnostic;

/// Gives the bytes of a file that a model refers to, if that may be read.
pub(crate) type Opener<'a> = &'a mut dyn FnMut(&Path) -> Result<Vec<u8>, Diagnostic>;

/// Required extensions that are read, or that change no vertex or picture, by the start of their names.
const KNOWN_EXTENSIONS: [&str; 4] = ["KHR_mesh_quantization", "KHR_materials_", "KHR_lights_", "KHR_texture_transform"];
/// A file need not require it, and is not whole without it.
const INSTANCING: &str = "EXT_mesh_gpu_instancing";

pub(crate) struct Gltf {
    pub(super) root: Root,
    buffers: Vec<Vec<u8>>,
    pub(super) path: PathBuf,
}

/// What a URI stands for.
pub(super) enum Linked {
    Data(Vec<u8>),
    File(PathBuf),
}

impl Gltf {
    pub fn parse(bytes: &[u8], path: &Path, open: Opener) -> Result<Self, Diagnostic> {
        let invalid = |error: &dyn std::fmt::Display| Diagnostic::new(format!("it is no glTF 2.0 file: {error}"));
        let (json, mut chunk) = match *bytes {
            [b'g', b'l', b'T', b'F', _, _, _, _, 0..12, 0, 0, 0, ..] => {
                return Err(invalid(&"its length is too small"));
            }
            [b'g', b'l', b'T', b'F', ..] => {
                gltf::Glb::from_slice(bytes).map(|glb| (glb.json, glb.bin)).map_err(|error| invalid(&error))?
            }
            _ => (bytes.into(), None),
        };
        let root = Root::from_str(String::from_utf8_lossy(&json).trim_end_matches('\0'));
        let mut gltf = Self { root: root.map_err(|error| invalid(&error))?, buffers: Vec::new(), path: path.into() };
        if !gltf.root.asset.version.starts_with("2.") {
            return Err(invalid(&format!("its version is {}", gltf.root.asset.version)));
        }
        let is_known = |name: &&String| KNOWN_EXTENSIONS.iter().any(|start| name.starts_with(start));
        let mut needed = gltf.root.extensions_required.iter().filter(|name| !is_known(name));
        if let Some(name) = needed.next().or(gltf.root.extensions_used.iter().find(|name| *name == INSTANCING)) {
            return Err(unsupported(format!("it needs {name}, which is not read")).help("export it without that"));
        }
        let mut total = 0;
        for buffer in &gltf.root.buffers {
            let bytes = match buffer.uri.as_deref().map(|uri| gltf.linked(uri)).transpose()? {
                Some(Linked::Data(bytes)) => bytes,
                Some(Linked::File(path)) => open(&path)?,
                None => chunk.take().unwrap_or_default().into_owned(),
            };
            total += bytes.len() as u64;
            check_unpacked(total)?;
            gltf.buffers.push(bytes);
        }
        Ok(gltf)
    }

    pub(super) fn linked(&self, uri: &str) -> Result<Linked, Diagnostic> {
        if let Some(data) = uri.strip_prefix("data:") {
            let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
            let digits = data.split_once(";base64,").map_or(data, |(_, digits)| digits);
            let bytes = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(digits);
            return bytes
                .map(Linked::Data)
                .map_err(|error| Diagnostic::new(format!("a data URI is no Base64: {error}")));
        }
        if uri.contains("://") {
            return Err(unsupported(format!("it refers to `{uri}`, and only files are read")));
        }
        let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
        Ok(Linked::File(self.path.parent().unwrap_or(Path::new("")).join(&*name)))
    }

    pub(super) fn get<T>(&self, index: Index<T>) -> Result<&T, Diagnostic>
    where
        Root: Get<T>,
    {
        let noun = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default().to_lowercase();
        self.root.get(index).ok_or_else(|| Diagnostic::new(format!("it refers to {noun} {index}, which it lacks")))
    }

    pub(super) fn view_bytes(&self, index: Index<View>) -> Result<&[u8], Diagnostic> {
        let view = self.get(index)?;
        let buffer = self.buffers.get(view.buffer.value()).map_or(&[][..], Vec::as_slice);
        let bytes = buffer.get(size(view.byte_offset)..).and_then(|rest| rest.get(..size(view.byte_length)));
        bytes.ok_or_else(|| {
            let message = format!("view {index} runs past buffer {}, which has {} bytes", view.buffer, buffer.len());
            Diagnostic::new(message)
        })
    }

    /// The numbers in each of an accessor's values, and the type of those.
    pub(super) fn layout(&self, index: Index<Accessor>) -> Result<(usize, ComponentType), Diagnostic> {
        match self.get(index).map(|accessor| (accessor.type_, accessor.component_type))? {
            (Checked::Valid(ty @ (Type::Scalar | Type::Vec2 | Type::Vec3 | Type::Vec4)), Checked::Valid(component)) => {
                Ok((ty.multiplicity(), component.0))
            }
            _ => Err(Diagnostic::new(format!("accessor {index} holds no scalars or vectors"))),
        }
    }

    pub(super) fn floats(&self, index: Index<Accessor>) -> Result<Vec<f32>, Diagnostic> {
        let is_normalized = self.get(index)?.normalized;
        let scaled = |value: f32, most: f32| if is_normalized { (value / most).max(-1.0) } else { value };
        match self.layout(index)?.1 {
            ComponentType::F32 => self.numbers(index, f32::from_le_bytes),
            ComponentType::I8 => self.numbers(index, |bytes| scaled(i8::from_le_bytes(bytes).into(), 127.0)),
            ComponentType::U8 => self.numbers(index, |bytes| scaled(u8::from_le_bytes(bytes).into(), 255.0)),
            ComponentType::I16 => self.numbers(index, |bytes| scaled(i16::from_le_bytes(bytes).into(), 32_767.0)),
            ComponentType::U16 => self.numbers(index, |bytes| scaled(u16::from_le_bytes(bytes).into(), 65_535.0)),
            ComponentType::U32 => self.numbers(index, |bytes| u32::from_le_bytes(bytes) as f32),
        }
    }

    pub(super) fn indices(&self, index: Index<Accessor>) -> Result<Vec<u32>, Diagnostic> {
        match self.layout(index)? {
            (1, ComponentType::U8) => self.numbers(index, |[byte]| byte.into()),
            (1, ComponentType::U16) => self.numbers(index, |bytes| u16::from_le_bytes(bytes).into()),
            (1, ComponentType::U32) => self.numbers(index, u32::from_le_bytes),
            _ => Err(Diagnostic::new(format!("accessor {index} holds no indices"))),
        }
    }

    /// Every number of an accessor whose components have `N` bytes.
    fn numbers<T: Copy + Default, const N: usize>(
        &self,
        index: Index<Accessor>,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>, Diagnostic> {
        let accessor = self.get(index)?;
        let (width, _) = self.layout(index)?;
        check_unpacked(accessor.count.0.saturating_mul((width * size_of::<T>()) as u64))?;
        let count = size(accessor.count);
        let mut numbers = vec![T::default(); count * width];
        let put = |value: &mut [T], bytes: &[u8]| {
            value.iter_mut().zip(bytes.as_chunks().0).for_each(|(number, bytes)| *number = decode(*bytes));
        };
        if let Some(view) = accessor.buffer_view {
            let values = self.values(index, view, size(accessor.byte_offset), count, width * N)?;
            numbers.chunks_exact_mut(width).zip(values).for_each(|(value, bytes)| put(value, bytes));
        }
        if let Some(sparse) = &accessor.sparse {
            let broken = || Diagnostic::new(format!("the sparse indices of accessor {index} name no value of it"));
            let Checked::Valid(ty) = sparse.indices.component_type else { return Err(broken()) };
            let count = size(sparse.count);
            let places =
                self.values(index, sparse.indices.buffer_view, size(sparse.indices.byte_offset), count, ty.0.size())?;
            let values =
                self.values(index, sparse.values.buffer_view, size(sparse.values.byte_offset), count, width * N)?;
            for (place, bytes) in places.zip(values) {
                let place = place.iter().rev().fold(0, |place, &byte| place << 8 | usize::from(byte));
                put(numbers.chunks_exact_mut(width).nth(place).ok_or_else(broken)?, bytes);
            }
        }
        Ok(numbers)
    }

    /// The bytes of `count` values in a view, each of `length`.
    fn values(
        &self,
        accessor: Index<Accessor>,
        view: Index<View>,
        offset: usize,
        count: usize,
        length: usize,
    ) -> Result<impl Iterator<Item = &[u8]>, Diagnostic> {
        let stride = self.get(view)?.byte_stride.map(|stride| stride.0).filter(|&stride| stride > 0).unwrap_or(length);
        let needed = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(length));
        let bytes = self.view_bytes(view)?.get(offset..).filter(|bytes| bytes.len() >= needed);
        let bytes = bytes.ok_or_else(|| Diagnostic::new(format!("accessor {accessor} runs past view {view}")))?;
        Ok((0..count).map(move |at| &bytes[at * stride..][..length]))
    }
}

/// A count or offset. One that is absent is zero.
pub(super) fn size(number: impl Into<Option<USize64>>) -> usize {
    number.into().map_or(0, |number| usize::try_from(number.0).unwrap_or(usize::MAX))
}
