//! Writes a frame as a capture. Everything is numbered in the order of its first use, so equal frames give equal files.

use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap as Map, FxHashSet as Set};

use super::addresses::AddressBook;
use super::ranges::Ranges;
use super::{Fault, Frame, Reader};
use crate::format::{
    Blob, Buffer, Contents, DESCRIPTION_FILE, Description, Image, LayoutBinding, List, Program, Shader, Stage, Step,
    Texels, VERSION, Vk,
};
use crate::process::lock;
use crate::track::Objects;
use crate::track::pipelines::Pipeline;

/// Serial numbers, in the order in which they were met.
#[derive(Default)]
struct Numbering {
    serials: Vec<usize>,
    numbers: Map<usize, usize>,
}

#[derive(Default)]
struct Numberings {
    buffers: Numbering,
    images: Numbering,
    samplers: Numbering,
    programs: Numbering,
    states: Numbering,
}

impl Numberings {
    fn renumber(&mut self, list: List, serial: &mut usize) {
        let Numbering { serials, numbers } = match list {
            List::Buffers => &mut self.buffers,
            List::Images => &mut self.images,
            List::Samplers => &mut self.samplers,
            List::Programs => &mut self.programs,
            List::States => &mut self.states,
        };
        *serial = *numbers.entry(*serial).or_insert_with(|| {
            serials.push(*serial);
            serials.len() - 1
        });
    }
}

struct Writer<'a> {
    folder: &'a Path,
    book: Option<AddressBook>,
    files: Set<PathBuf>,
}

impl Frame {
    /// Writes what there is so far, in place of what was written before.
    pub(super) fn write(&self, objects: &Objects, reader: &Reader<'_>) -> Result<(), Fault> {
        let uses_addresses = self.pipelines.values().any(|pipeline| pipeline.usage().addresses);
        let addressed = self.buffers.used.iter().filter_map(|(&serial, used)| Some((serial, used.addressed?)));
        let mut writer = Writer {
            folder: &self.folder,
            book: uses_addresses.then(|| AddressBook::new(addressed)),
            files: Set::default(),
        };
        let mut description = Description {
            shaderproof_capture: VERSION,
            frame: self.number,
            features: reader.device.features.clone(),
            ..Description::default()
        };
        let mut numbers = Numberings::default();
        for mut step in self.telling_steps() {
            if let Step::Write { contents, .. } = &mut step {
                *contents = writer.contents(&[(contents.ranges[0][0], self.buffers.writes[&contents.data].clone())])?;
            }
            step.visit(&mut |list, serial| numbers.renumber(list, serial));
            description.steps.push(step);
        }
        // An address in one buffer may number another.
        while let Some(serial) = numbers.buffers.serials.get(description.buffers.len()) {
            let used = &self.buffers.used[serial];
            let mut contents = (!used.initial.is_empty()).then(|| writer.contents(&used.initial)).transpose()?;
            contents.iter_mut().for_each(|contents| contents.visit(&mut |list, serial| numbers.renumber(list, serial)));
            description.buffers.push(Buffer { size: used.end, name: used.name.clone(), contents });
        }
        for used in numbers.images.serials.iter().map(|serial| &self.images.used[serial]) {
            let mut contents = Vec::new();
            for (at, bytes) in &used.initial {
                contents.push(Texels {
                    aspect: Vk(at.aspect),
                    data: writer.blob(bytes)?,
                    level: at.level,
                    layer: at.layer,
                });
            }
            description.images.push(Image { contents, ..used.description.clone() });
        }
        for serial in &numbers.programs.serials {
            description.programs.push(writer.program(&self.pipelines[serial], &mut description.shaders)?);
        }
        description.samplers =
            numbers.samplers.serials.iter().flat_map(|&number| objects.samplers[number].clone()).collect();
        description.states = numbers.states.serials.iter().map(|&number| self.states[number].clone()).collect();

        // The command may read it at any time.
        let unfinished = self.folder.with_extension("unfinished");
        fs::write(&unfinished, description.to_json())?;
        fs::rename(unfinished, self.folder.join(DESCRIPTION_FILE))?;
        let stored = fs::read_dir(self.folder.join("data")).into_iter().flatten().flatten().map(|entry| entry.path());
        Ok(stored.filter(|path| !writer.files.contains(path)).try_for_each(fs::remove_file)?)
    }

    /// The steps up to the last picture, without the discards of images that are not otherwise used.
    fn telling_steps(&self) -> Vec<Step> {
        let end = self.steps.iter().rposition(|step| matches!(step, Step::Picture(_))).map_or(0, |last| last + 1);
        let mut steps = self.steps[..end].to_vec();
        let mut used = Set::default();
        for step in steps.iter_mut().filter(|step| !matches!(step, Step::Discard(_))) {
            step.visit(&mut |list, serial| used.extend((list == List::Images).then_some(*serial)));
        }
        steps.retain(|step| !matches!(step, Step::Discard(view) if !used.contains(&view.image)));
        steps
    }
}

impl Writer<'_> {
    fn blob(&mut self, bytes: &[u8]) -> Result<Blob, Fault> {
        let blob = Blob::write(self.folder, bytes)?;
        self.files.insert(blob.path(self.folder));
        Ok(blob)
    }

    /// Of runs of bytes that do not overlap, each with its offset.
    fn contents(&mut self, runs: &[(u64, Vec<u8>)]) -> Result<Contents, Fault> {
        let mut sorted: Vec<_> = runs.iter().collect();
        sorted.sort_by_key(|(offset, _)| offset);
        let mut ranges = Ranges::default();
        let mut bytes = Vec::new();
        for (offset, run) in sorted {
            ranges.add([*offset, offset + run.len() as u64]);
            bytes.extend_from_slice(run);
        }
        let mut addresses = Vec::new();
        let mut rest = &mut bytes[..];
        for [start, end] in ranges.iter() {
            let run = rest.split_off_mut(..(end - start) as usize).unwrap_or_default();
            addresses.extend(self.book.iter().flat_map(|book| book.extract(run, start)));
        }
        Ok(Contents { ranges: ranges.iter().collect(), data: self.blob(&bytes)?, addresses })
    }

    fn program(&mut self, pipeline: &Pipeline, shaders: &mut Vec<Shader>) -> Result<Program, Fault> {
        let mut stages = Vec::new();
        for (stage, module) in &pipeline.stages {
            let code = self.blob(&module.words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
            let shader = shaders.iter().position(|shader| shader.code == code).unwrap_or_else(|| {
                shaders.push(Shader { code, name: lock(&module.name).clone(), file: None });
                shaders.len() - 1
            });
            stages.push(Stage { shader, ..stage.clone() });
        }
        let mut bindings = Vec::new();
        for (set, layout) in (0..).zip(&pipeline.layout.sets) {
            for (&binding, own) in
                layout.0.iter().filter(|&(&binding, _)| pipeline.usage().bindings.contains_key(&(set, binding)))
            {
                bindings.push(LayoutBinding { set, binding, ty: Vk(own.ty), count: own.count, stages: Vk(own.stages) });
            }
        }
        Ok(Program {
            stages,
            name: lock(&pipeline.name).clone(),
            bindings,
            push_ranges: pipeline.layout.push_ranges.clone(),
        })
    }
}
