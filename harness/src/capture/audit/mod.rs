//! Holds what a program really bound against its SPIR-V, draw by draw, in the shader's names.

mod descriptors;
mod interfaces;
mod texels;

use std::collections::HashMap;

use shaderproof_layer::format::{Call, Step};

use self::texels::Texels;
use super::Recording;
use crate::emitter::Diagnostic;
use crate::emitter::source::Severity;

/// The most different findings that are reported.
const MAX_FINDINGS: usize = 50;

/// One draw or dispatch, and what is wrong with it so far.
struct Subject<'a> {
    recording: &'a Recording,
    call: &'a Call,
    texels: &'a Texels<'a>,
    findings: Vec<Diagnostic>,
}

impl Subject<'_> {
    fn fault(&mut self, message: String) {
        self.findings.push(Diagnostic::new(message));
    }

    /// What Vulkan allows, and is seldom meant.
    fn doubt(&mut self, message: String) {
        self.findings.push(Diagnostic::new(message).warning());
    }
}

/// Each finding once, at the first call that has it. A warning fails nothing.
pub(crate) fn audit(recording: &Recording) -> Vec<Diagnostic> {
    let mut texels = Texels::new(recording);
    let mut pass = None;
    let mut draws = 0;
    let mut dispatches = 0;
    let mut found: Vec<(Diagnostic, usize)> = Vec::new();
    let mut places = HashMap::new();
    for (index, step) in recording.description.steps.iter().enumerate() {
        let (place, findings) = match (step.call(), step) {
            (None, _) => ("a copy".into(), texels.of_transfer(step)),
            (Some(call), _) => {
                let mut subject = Subject { recording, call, texels: &texels, findings: Vec::new() };
                subject.descriptors();
                subject.push_constants();
                let place = if let (Step::Draw(draw), Some(pass)) = (step, pass) {
                    subject.attributes(draw);
                    subject.attachments(draw, pass);
                    draws += 1;
                    format!("draw {draws}")
                } else {
                    dispatches += 1;
                    format!("dispatch {dispatches}")
                };
                (labelled(place, recording, call), subject.findings)
            }
        };
        for finding in findings {
            let key = (step.call().map(|call| call.program), finding.message.clone());
            let known = *places.entry(key).or_insert(found.len());
            if known == found.len() {
                let place = if matches!(step, Step::Picture(_)) { "the picture" } else { &place };
                let message = format!("{place}: {}", finding.message);
                found.push((Diagnostic { message, ..finding }.at(&recording.step_span(index)), 0));
            } else {
                found[known].1 += 1;
            }
        }
        if let Step::BeginPass(begun) = step {
            pass = Some(&**begun);
        }
        texels.follow(step, pass);
    }
    found.sort_by_key(|(finding, _)| finding.severity == Severity::Warning);
    let counted = |(finding, repeats): (Diagnostic, usize)| match repeats {
        0 => finding,
        _ => Diagnostic { message: format!("{} (and in {repeats} more)", finding.message), ..finding },
    };
    found.into_iter().take(MAX_FINDINGS).map(counted).collect()
}

/// With the program's debug label, or else its name for the pipeline.
fn labelled(place: String, recording: &Recording, call: &Call) -> String {
    let names = [&call.label, &recording.description.programs[call.program].name];
    names
        .into_iter()
        .find(|name| !name.is_empty())
        .map_or_else(|| place.clone(), |name| format!("{place} in \"{name}\""))
}
