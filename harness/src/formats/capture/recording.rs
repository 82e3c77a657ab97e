//! Opens a capture, and reads its data as that is asked for.

use std::path::Path;
use std::sync::Arc;

use ash::vk;
use shaderproof_layer::format::{self, Blob, Contents, DESCRIPTION_FILE, Description, Offsets, ParseError, VERSION};

use super::soundness;
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Reflection, Stage};
use crate::emitter::source::{Confinement, ErrorKind, MAX_FILE_BYTES, SourceFile, Span};
use crate::emitter::spirv::{self, StageReflection};
use crate::files;

type Result<T> = std::result::Result<T, Diagnostic>;

/// A capture whose numbers all refer to something, and whose sizes are within the limits.
pub(crate) struct Recording {
    pub description: Description,
    pub(super) file: Arc<SourceFile>,
    pub(super) offsets: Offsets,
    pub(super) confinement: Confinement,
    /// The words of each shader, as recorded.
    pub(super) code: Vec<Arc<[u32]>>,
    programs: Vec<Reflected>,
}

struct Reflected {
    whole: Arc<Reflection>,
    stages: Vec<StageReflection>,
}

pub(in crate::formats) fn read_description(folder: &Path, confinement: &Confinement) -> Result<Arc<SourceFile>> {
    let path = folder.join(DESCRIPTION_FILE);
    if folder.is_file() {
        return Err(Diagnostic::in_file(folder, format!("a capture is a folder that holds `{DESCRIPTION_FILE}`")));
    }
    confinement.admit(&path)?;
    SourceFile::read(&path)
}

pub(super) fn stage_of(flag: vk::ShaderStageFlags) -> Option<Stage> {
    Some(match flag {
        vk::ShaderStageFlags::VERTEX => Stage::Vertex,
        vk::ShaderStageFlags::TESSELLATION_CONTROL => Stage::TessellationControl,
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => Stage::TessellationEvaluation,
        vk::ShaderStageFlags::GEOMETRY => Stage::Geometry,
        vk::ShaderStageFlags::FRAGMENT => Stage::Fragment,
        vk::ShaderStageFlags::COMPUTE => Stage::Compute,
        _ => return None,
    })
}

impl Recording {
    #[cfg(feature = "cli")]
    pub fn open(folder: &Path, confinement: &Confinement) -> Result<Self> {
        Self::parse(&read_description(folder, confinement)?, confinement)
    }

    pub fn parse(file: &Arc<SourceFile>, confinement: &Confinement) -> Result<Self> {
        let (description, offsets) = Description::parse(file.text()).map_err(|error| match error {
            ParseError::Version(version) => {
                let message =
                    format!("the capture has version {version}, and this shaderproof reads version {VERSION}");
                Diagnostic::in_file(file.path(), message).of_kind(ErrorKind::Unsupported).help("upgrade shaderproof")
            }
            ParseError::Malformed(error) => {
                file.line(error.line().max(1)).error(format!("the capture is malformed: {error}"))
            }
        })?;
        let mut recording = Self {
            description,
            file: file.clone(),
            offsets,
            confinement: confinement.clone(),
            code: Vec::new(),
            programs: Vec::new(),
        };
        soundness::check(&recording)?;
        let mut room = super::MAX_DESCRIPTION_BYTES * 4;
        for (shader, &offset) in recording.description.shaders.iter().zip(&recording.offsets.shaders) {
            let bytes = recording.blob(&shader.code, MAX_FILE_BYTES.min(room))?;
            room -= bytes.len() as u64;
            let words = spirv::words_from_bytes(&bytes).map_err(|error| error.at(&recording.span_at(offset)))?;
            recording.code.push(words.into());
        }
        recording.programs =
            (0..recording.description.programs.len()).map(|index| recording.reflect(index)).collect::<Result<_>>()?;
        Ok(recording)
    }

    /// The reflection is of the code with its specialization constants in place, which may size its arrays.
    fn reflect(&self, index: usize) -> Result<Reflected> {
        let span = self.span_at(self.offsets.programs[index]);
        let read = |given: &format::Stage| {
            let stage =
                stage_of(given.stage.0).ok_or_else(|| span.error(format!("`{}` is not one stage", given.stage)))?;
            let bits = |id| {
                let (_, bytes) = given.constants.iter().find(|(own, _)| *own == id)?;
                Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            };
            let code = &self.code[given.shader];
            let specialized = (!given.constants.is_empty()).then(|| spirv::specialize(code, bits)).transpose()?;
            spirv::read(specialized.as_deref().unwrap_or(code), stage, &given.entry)
        };
        let stages = self.description.programs[index].stages.iter().map(read);
        let stages: Vec<_> = stages.collect::<Result<_>>().map_err(|error| error.at(&span))?;
        Ok(Reflected { whole: Arc::new(spirv::merge(&self.program_name(index), &stages)), stages })
    }

    pub fn folder(&self) -> &Path {
        self.file.folder()
    }

    /// The first word of the item at `offset`. A whole line would fill a screen.
    pub(super) fn span_at(&self, offset: usize) -> Span {
        let rest = &self.file.text()[offset..];
        self.file.span(offset..offset + rest.find([':', '\n']).unwrap_or(0))
    }

    pub fn step_span(&self, step: usize) -> Span {
        self.span_at(self.offsets.steps[step])
    }

    pub fn reflection(&self, program: usize) -> &Arc<Reflection> {
        &self.programs[program].whole
    }

    /// In the order of [`format::Program::stages`].
    pub fn stages(&self, program: usize) -> &[StageReflection] {
        &self.programs[program].stages
    }

    /// The name that the program gave a thing, or else its kind and number.
    fn name(given: &str, kind: &str, index: usize) -> String {
        if given.is_empty() { format!("{kind} {index}") } else { given.into() }
    }

    pub fn program_name(&self, index: usize) -> String {
        Self::name(&self.description.programs[index].name, "program", index)
    }

    pub fn buffer_name(&self, index: usize) -> String {
        Self::name(&self.description.buffers[index].name, "buffer", index)
    }

    pub fn image_name(&self, index: usize) -> String {
        Self::name(&self.description.images[index].name, "image", index)
    }

    fn blob(&self, blob: &Blob, limit: u64) -> Result<Vec<u8>> {
        let path = blob.path(self.folder());
        self.confinement.admit(&path)?;
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Diagnostic::in_file(&path, "it is not a regular file"));
        }
        blob.read(self.folder(), limit).map_err(|error| files::cannot_read(&path, &error))
    }

    /// Data that must have exactly `size` bytes.
    pub(super) fn sized_blob(&self, blob: &Blob, size: u64) -> Result<Vec<u8>> {
        let bytes = self.blob(blob, size)?;
        if (bytes.len() as u64) < size {
            let message = format!("it holds {} bytes, and the capture needs {size}", bytes.len());
            return Err(Diagnostic::in_file(&blob.path(self.folder()), message));
        }
        Ok(bytes)
    }

    /// The bytes of each range, one after another.
    pub fn data(&self, contents: &Contents) -> Result<Vec<u8>> {
        self.sized_blob(&contents.data, contents.ranges.iter().map(|[start, end]| end - start).sum())
    }

    /// All that a buffer starts with.
    pub fn buffer(&self, index: usize) -> Result<Vec<u8>> {
        let buffer = &self.description.buffers[index];
        let mut bytes = vec![0; buffer.size as usize];
        if let Some(contents) = &buffer.contents {
            let data = self.data(contents)?;
            let mut rest = &data[..];
            for &[start, end] in &contents.ranges {
                let run = rest.split_off(..(end - start) as usize).unwrap_or_default();
                bytes[start as usize..end as usize].copy_from_slice(run);
            }
        }
        Ok(bytes)
    }
}
