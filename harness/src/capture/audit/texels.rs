//! Follows which parts of each image hold anything, to find a read of texels that nothing wrote.

use std::collections::HashSet;

use shaderproof_layer::format::{Access, Descriptor, Pass, Step, Subresource, Subresources};

use super::Recording;
use crate::emitter::Diagnostic;

pub(super) struct Texels<'a> {
    recording: &'a Recording,
    written: HashSet<(usize, Subresource)>,
    /// Those that held something until the frame gave it up.
    discarded: HashSet<(usize, Subresource)>,
}

impl<'a> Texels<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let images = recording.description.images.iter().enumerate();
        let written = images.flat_map(|(index, image)| {
            image.contents.iter().map(move |texels| {
                (index, Subresource { aspect: texels.aspect.0, level: texels.level, layer: texels.layer })
            })
        });
        Self { recording, written: written.collect(), discarded: HashSet::new() }
    }

    fn each(&self, range: Subresources) -> impl Iterator<Item = (usize, Subresource)> + use<> {
        range.each(&self.recording.description.images[range.image]).map(move |subresource| (range.image, subresource))
    }

    /// Such as "`shadow`, which nothing has written".
    ///
    /// A shader need not read all that it is shown, so one written part will do.
    pub fn undefined(&self, range: Subresources) -> Option<String> {
        if self.each(range).any(|part| self.written.contains(&part)) {
            return None;
        }
        let why = match self.each(range).any(|part| self.discarded.contains(&part)) {
            true => "whose contents were discarded, by DONT_CARE or a transition from UNDEFINED",
            false => "which nothing has written",
        };
        Some(format!("`{}`, {why}", self.recording.image_name(range.image)))
    }

    fn accesses(&self, step: &Step) -> Vec<Access> {
        step.accesses(|image| self.recording.description.images.get(image))
    }

    pub fn of_transfer(&self, step: &Step) -> Vec<Diagnostic> {
        let read = |access| if let Access::ReadTexels(range) = access { self.undefined(range) } else { None };
        let findings =
            self.accesses(step).into_iter().filter_map(read).map(|image| Diagnostic::new(format!("it reads {image}")));
        // A copy of undefined texels harms nothing until they are used.
        findings.map(|finding| if matches!(step, Step::Picture(_)) { finding } else { finding.warning() }).collect()
    }

    /// Takes note of what a step writes. `pass` is the last that has begun.
    pub fn follow(&mut self, step: &Step, pass: Option<&Pass>) {
        let mut accesses = if matches!(step, Step::BeginPass(_)) { Vec::new() } else { self.accesses(step) };
        if let (Step::Draw(_), Some(pass)) = (step, pass) {
            accesses.extend(pass.attachments().map(|view| Access::ChangeTexels(view.into())));
        }
        if let Some(call) = step.call() {
            let stored = call.bindings.iter().filter(|binding| self.recording.stores(call, binding));
            for descriptor in stored.flat_map(|binding| &binding.descriptors) {
                if let Descriptor::Image { view, .. } = descriptor {
                    accesses.push(Access::ChangeTexels(view.into()));
                }
            }
        }
        for access in accesses {
            match access {
                Access::ChangeTexels(range) | Access::ReplaceTexels(range) => self.written.extend(self.each(range)),
                Access::DiscardTexels(range) => {
                    for part in self.each(range) {
                        if self.written.remove(&part) {
                            self.discarded.insert(part);
                        }
                    }
                }
                Access::ReadBytes(..) | Access::WriteBytes(..) | Access::ReadTexels(_) => {}
            }
        }
    }
}
