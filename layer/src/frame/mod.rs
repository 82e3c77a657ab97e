//! Records a chosen frame, submit by submit.
//!
//! Before a submit runs, its commands become steps, and whatever they read that the frame has not yet produced is
//! copied from the device. The submit is then waited for, so that the next one finds everything settled.

mod addresses;
mod buffers;
mod flatten;
mod images;
mod needs;
mod output;
mod pictures;
mod ranges;
mod reader;

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use ash::vk;
use rustc_hash::FxHashMap as Map;

pub use flatten::Submit;
pub use reader::Reader;

use crate::format::{Access, State, Step};
use crate::process::{fault, tell};
use crate::protocol::{Event, Pixels, Request};
use crate::track::pipelines::Pipeline;
use crate::track::{Objects, Unrecordable};
use buffers::Buffers;
use flatten::Item;
use images::Images;
use pictures::ReadBack;

/// The most steps in a frame. A scene has no more.
const MAX_STEPS: usize = 200_000;

/// Why a frame has no recording.
pub enum Fault {
    Unrecordable(Unrecordable),
    /// So is this use of the resource with this name, which may be empty.
    Resource(Unrecordable, String),
    Device(vk::Result),
    File(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::File(error)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(what, name) if !name.is_empty() => write!(f, "it has {what}, `{name}`"),
            Self::Unrecordable(what) | Self::Resource(what, _) => write!(f, "it has {what}"),
            Self::Device(vk::Result::TIMEOUT) => {
                write!(f, "a submit did not finish; one that waits for the host cannot")
            }
            Self::Device(error) => write!(f, "reading from the device gave {error:?}"),
            Self::File(error) => write!(f, "writing it failed: {error}"),
        }
    }
}

pub struct Frame {
    pub number: u32,
    request: &'static Request,
    folder: PathBuf,
    has_failed: bool,
    /// Whether this is known to be the only device that makes the frame.
    is_claimed: bool,
    /// They refer to buffers, images and programs by serial number.
    steps: Vec<Step>,
    states: Vec<State>,
    pipelines: Map<usize, Arc<Pipeline>>,
    buffers: Buffers,
    images: Images,
    /// What has been read back so far.
    pictures: Vec<Pixels>,
}

/// What is left to do once a submit has run.
pub struct Started {
    read_backs: Vec<ReadBack>,
}

impl Frame {
    pub fn new(request: &'static Request, number: u32) -> Self {
        Self {
            number,
            request,
            folder: request.recording(number),
            has_failed: false,
            is_claimed: false,
            steps: Vec::new(),
            states: Vec::new(),
            pipelines: Map::default(),
            buffers: Buffers::default(),
            images: Images::default(),
            pictures: Vec::new(),
        }
    }

    /// Does `work` unless the frame has failed, and reports its fault.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Option<T> {
        if self.has_failed {
            return None;
        }
        // It stays so if `work` panics.
        self.has_failed = true;
        let result =
            work(self).inspect_err(|reason| fault(format!("frame {} cannot be recorded: {reason}", self.number)));
        self.has_failed = result.is_err();
        result.ok()
    }

    pub fn before_submit(&mut self, submit: &Submit<'_>, reader: &Reader<'_>) -> Result<Started, Fault> {
        let objects = submit.objects;
        let mut items = submit.flatten(&mut self.states, &mut self.pipelines)?;
        let mut accesses = needs::accesses(&items, self, objects, reader)?;
        if self.pipelines.values().any(|pipeline| pipeline.usage().addresses) {
            addresses::follow(&mut items, &mut accesses, self, objects, reader)?;
        }
        self.images.prepare(accesses.iter().filter_map(needs::Need::access), objects, reader)?;
        let changes = self.buffers.prepare(&accesses, objects, reader)?;

        let mut read_backs = Vec::new();
        for item in changes.into_iter().chain(items) {
            let step = match item {
                Item::Step(step) => step,
                Item::Write(place, bytes) => self.buffers.write_step(place, bytes),
                Item::QueryResults(..) => continue,
            };
            let found = if self.number == 1 {
                ReadBack::all_of(&step, self.pictures.len() + read_backs.len(), objects)
            } else {
                Vec::new()
            };
            self.steps.push(step);
            self.steps.extend(found.iter().map(|read_back| Step::Picture(read_back.picture.clone())));
            read_backs.extend(found);
        }
        if self.steps.len() > MAX_STEPS {
            return Err(Fault::Unrecordable("more than the limit of 200,000 commands"));
        }
        Ok(Started { read_backs })
    }

    pub fn after_submit(&mut self, started: Started, objects: &Objects, reader: &Reader<'_>) -> Result<(), Fault> {
        reader.finish()?;
        self.buffers.refresh(objects, reader)?;
        if started.read_backs.is_empty() {
            return Ok(());
        }
        self.claim()?;
        for read_back in started.read_backs {
            self.pictures.push(read_back.save(&self.request.folder, objects, reader)?);
        }
        self.write(objects, reader)?;
        tell(&Event::Frame { number: self.number, presented: false, pictures: self.pictures.clone() });
        Ok(())
    }

    /// Ends the frame with these images of these swapchains. Their pixels are saved even if nothing else can be.
    pub fn present(&mut self, shown: &[(vk::SwapchainKHR, u32)], objects: &Objects, reader: &Reader<'_>) {
        let had_failed = std::mem::take(&mut self.has_failed);
        let Some((read_backs, pictures)) = self.attempt(|frame| {
            frame.claim()?;
            let presented = shown
                .iter()
                .enumerate()
                .map(|(index, &image)| ReadBack::presented(image, frame.number, index, objects));
            let read_backs: Vec<_> = presented.collect::<Result<_, _>>()?;
            let pictures = read_backs.iter().map(|read_back| read_back.save(&frame.request.folder, objects, reader));
            let pictures = pictures.collect::<Result<_, _>>()?;
            Ok((read_backs, pictures))
        }) else {
            return;
        };
        self.has_failed = had_failed;
        self.attempt(|frame| {
            frame.steps.retain(|step| !matches!(step, Step::Picture(_)));
            for ReadBack { picture, .. } in read_backs {
                if !frame.images.is_drawn(picture.from.image) {
                    return Err(Fault::Unrecordable(
                        "no command since the last present that writes the image presented",
                    ));
                }
                frame.images.prepare([Access::ReadTexels((&picture.from).into())].into_iter(), objects, reader)?;
                frame.steps.push(Step::Picture(picture));
            }
            frame.write(objects, reader)
        });
        tell(&Event::Frame { number: self.number, presented: true, pictures });
    }

    /// Nothing could say which of two devices' or processes' pictures a golden is of.
    fn claim(&mut self) -> Result<(), Fault> {
        if !self.is_claimed {
            std::fs::create_dir(&self.folder).map_err(|error| match error.kind() {
                io::ErrorKind::AlreadyExists => Fault::Unrecordable("pictures from more than one device or process"),
                _ => error.into(),
            })?;
        }
        self.is_claimed = true;
        Ok(())
    }
}
