//! The seam between a resolved scene and whatever draws it. Probes and captures are judged here, once for all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::check::golden::Mark;
use crate::check::golden::{self, Mismatch};
use crate::check::{buffer, calls, probe, uniforms};
use crate::emitter::source::Span;
use crate::emitter::{Diagnostic, Program};
use crate::gpu::{Message, PassTime};
use crate::picture::Picture;
use crate::resolve::{BufferLayout, Contents, Raster, Read, Readback, Resolved, ResolvedCheck, Sink, Test};
use crate::scene::{Margin, Refusal, RowOrder, RowOrigin, Scene, Shaders, Strictness, Tolerance};
use crate::texel::{Encoding, flip_rows, linear_to_srgb};

/// Runs resolved scenes through one API. It judges nothing.
pub(crate) trait Executor {
    /// Hands `sink` the bytes of each read. `messages` gets what the API's validation says, even if the run then fails.
    /// Gives the times of the scene's timed steps, if it measures them.
    fn run(&mut self, resolved: &Resolved, sink: Sink, messages: &mut Vec<Message>) -> Result<Vec<PassTime>, Fault>;
}

/// Why an executor stopped.
pub(crate) enum Fault {
    /// There is no [`Execution`].
    Halt(Halt),
    /// A call failed, which fails the scene.
    Failed(Diagnostic),
}

impl<T: Into<Refusal>> From<T> for Fault {
    fn from(refusal: T) -> Self {
        Self::Halt(Halt::Refused(refusal.into()))
    }
}

/// Runs a scene and judges its probes. With `keeps_pictures`, those of probes that hold are kept too.
pub(crate) fn execute(
    executor: &mut dyn Executor,
    resolved: &Resolved,
    keeps_pictures: bool,
) -> Result<Execution, Halt> {
    let scene = resolved.scene;
    let judged = judge(keeps_pictures, |sink, messages| executor.run(resolved, sink, messages));
    let mut execution = judged.map_err(|halt| match halt {
        Halt::Refused(refusal) => Halt::Refused(scene.rules.unsupported.apply(refusal)),
        halt => halt,
    })?;
    let emptiness = execution.emptiness(scene);
    execution.failures.extend(emptiness.map(|diagnostic| ProbeFailure { diagnostic, picture: None }));
    Ok(execution)
}

/// Judges what `run` reads back.
pub(crate) fn judge(
    keeps_pictures: bool,
    run: impl FnOnce(Sink, &mut Vec<Message>) -> Result<Vec<PassTime>, Fault>,
) -> Result<Execution, Halt> {
    let mut execution = Execution::new(keeps_pictures);
    let mut messages = Vec::new();
    match run(&mut |read, contents| execution.judge(read, contents), &mut messages) {
        Ok(times) => execution.times = times,
        Err(Fault::Halt(halt)) => return Err(halt),
        Err(Fault::Failed(diagnostic)) => execution.failures.push(ProbeFailure { diagnostic, picture: None }),
    }
    Ok(Execution { messages, ..execution })
}

/// Why a scene gave no [`Execution`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    /// It is wrong, or needs what is not there.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The device was lost.
    #[error("{0}")]
    Lost(String),
    /// The device did not finish in time, and may still be working.
    #[error("the device did not finish in time")]
    TimedOut,
}

/// An expectation that did not hold.
#[derive(Clone, Debug)]
pub struct ProbeFailure {
    /// Its line, with the expected and actual values.
    pub diagnostic: Diagnostic,
    /// The image that it looked at. Of several failures on one read, only the first has it.
    pub picture: Option<Picture>,
}

/// A picture that awaits comparison with its golden.
#[derive(Clone, Debug)]
pub struct Capture {
    /// The golden's name within the scene.
    pub name: String,
    /// What was rendered.
    pub picture: Picture,
    /// How far the golden may be from it.
    pub tolerance: Tolerance,
    /// What asked for the comparison.
    pub span: Span,
    /// If the picture is the words of a buffer, what they stand for.
    pub(crate) layout: Option<Arc<BufferLayout>>,
}

impl Capture {
    /// Why it does not match what an earlier run, or another executor, gave for it; `None` if it does.
    pub(crate) fn compare(&self, other: &Picture) -> Option<Mismatch> {
        match &self.layout {
            Some(layout) => buffer::compare(layout, other, &self.picture, self.tolerance),
            None => golden::compare(other, &self.picture, self.tolerance),
        }
    }
}

/// What running a scene showed, goldens aside.
#[derive(Clone, Debug)]
#[must_use]
pub struct Execution {
    /// Its compiled programs.
    pub programs: Vec<Arc<Program>>,
    /// The probes that were judged, whether or not they held.
    pub checks: usize,
    /// Those that did not hold, up to [`Execution::MAX_FAILURES`], and any failure of Vulkan itself.
    pub failures: Vec<ProbeFailure>,
    /// The pictures to compare with goldens.
    pub captures: Vec<Capture>,
    /// What the validation layer said.
    pub messages: Vec<Message>,
    /// The time that the device spent on each pass, if it has timestamps.
    pub times: Vec<PassTime>,
    /// The last state of each image that a probe read, by name, if the harness keeps pictures.
    pub(crate) probed: Option<BTreeMap<String, Picture>>,
    /// Whether a capture can be told from its cleared target.
    shows_something: bool,
    /// Where probes of pixels failed, each after the index of the failure that has its picture.
    misses: Vec<(usize, Mark)>,
}

impl Execution {
    /// The most failed probes that are reported for one scene.
    pub const MAX_FAILURES: usize = 20;
    /// Once their pictures take this much, further failures come without one.
    const MAX_FAILURE_BYTES: usize = 256 << 20;

    /// One that has shown nothing yet.
    pub(crate) fn new(keeps_pictures: bool) -> Self {
        Self {
            programs: Vec::new(),
            checks: 0,
            failures: Vec::new(),
            captures: Vec::new(),
            messages: Vec::new(),
            times: Vec::new(),
            probed: keeps_pictures.then(BTreeMap::new),
            shows_something: false,
            misses: Vec::new(),
        }
    }

    /// Keeps a scene's compiled programs, and judges what it expects of their reflections.
    pub(crate) fn take_programs(&mut self, scene: &Scene, programs: &[Option<Arc<Program>>]) {
        for (shaders, program) in scene.programs.iter().zip(programs) {
            program.iter().for_each(|program| self.judge_uniforms(shaders, program));
        }
        self.programs = programs.iter().flatten().cloned().collect();
    }

    fn judge_uniforms(&mut self, shaders: &Shaders, program: &Program) {
        for check in &shaders.uniform_checks {
            self.checks += 1;
            if let Err(fault) = uniforms::judge(&program.reflection, check)
                && self.failures.len() < Self::MAX_FAILURES
            {
                self.failures.push(ProbeFailure { diagnostic: check.span.error(fault), picture: None });
            }
        }
    }

    /// Where probes failed in a picture.
    pub(crate) fn probe_marks(&self, picture: &Picture) -> Vec<Mark> {
        let is_of_it = |failure: usize| self.failures.get(failure).and_then(|it| it.picture.as_ref()) == Some(picture);
        self.misses.iter().filter(|(failure, _)| is_of_it(*failure)).map(|(_, mark)| *mark).collect()
    }

    /// The failure of a scene that would pass whatever its shaders did.
    pub(crate) fn emptiness(&self, scene: &Scene) -> Option<Diagnostic> {
        // A script may only ask that its programs compile, or that its steps run.
        let must_check =
            scene.rules.strictness == Strictness::Strict || (scene.programs.is_empty() && scene.steps.is_empty());
        if !must_check || self.checks > 0 || !self.failures.is_empty() || self.shows_something {
            return None;
        }
        Some(match self.captures.first() {
            Some(Capture { layout: Some(_), span, name, .. }) => span
                .error(format!("the scene checks nothing: it has no expectation, and `{name}` still holds what it started with"))
                .help("look for why no pass writes it; or add an `[[expect]]`"),
            Some(capture) => (capture.span)
                .error("the scene checks nothing: it has no expectation, and its pictures are as blank as the cleared targets")
                .help("look for what hides its draws, such as `cull`, a matrix or the depth test; or add an `[[expect]]`"),
            None => {
                let error = Diagnostic::new("the scene checks nothing: no output has a golden or an expectation");
                scene.steps.last().into_iter().fold(error, |error, step| error.at(&step.span))
            }
        })
    }

    fn judge(&mut self, read: &Read, contents: &[Contents]) {
        let mut pictured = BTreeMap::new();
        let mut kept = BTreeSet::new();
        for ResolvedCheck { span, subject, test } in &read.checks {
            let seen = Seen::new(read.origin, subject, contents);
            let mut missed = None;
            let outcome = match (test, seen.raster) {
                (Test::Golden { name, tolerance, blank, is_opaque }, Some(raster)) => {
                    let picture = probe::picture(raster, seen.bytes);
                    let picture = if *is_opaque { picture.opaque() } else { picture };
                    self.shows_something = self.shows_something || !is_blank(&picture, *blank, *tolerance);
                    self.captures.push(Capture {
                        name: name.clone(),
                        picture,
                        tolerance: *tolerance,
                        span: span.clone(),
                        layout: None,
                    });
                    continue;
                }
                (Test::BufferGolden { name, tolerance, layout, initial }, _) => {
                    let picture = buffer::picture(layout, seen.bytes);
                    self.shows_something = self.shows_something || picture != buffer::picture(layout, initial);
                    let layout = Some(Arc::clone(layout));
                    self.captures.push(Capture {
                        name: name.clone(),
                        picture,
                        tolerance: *tolerance,
                        span: span.clone(),
                        layout,
                    });
                    continue;
                }
                (&Test::Pixels { rect, expected, margins, linear }, Some(raster)) => {
                    let from_top = read.origin == RowOrigin::Picture;
                    probe::pixels(raster, seen.bytes, rect, from_top, expected, margins, linear).map_err(|miss| {
                        missed = Some(miss.mark);
                        miss.message
                    })
                }
                (Test::Calls(table), Some(raster)) => {
                    let results = probe::picture(raster, seen.bytes);
                    let room = Self::MAX_FAILURES.saturating_sub(self.failures.len());
                    let failures = calls::failures(table, &results).take(room);
                    self.failures.extend(failures.map(|diagnostic| ProbeFailure { diagnostic, picture: None }));
                    self.checks += table.rows.len();
                    continue;
                }
                (Test::Golden { .. } | Test::Pixels { .. } | Test::Calls(_), None) => Err("is not an image".into()),
                (Test::Values { fields, comparison, expected }, _) => {
                    probe::values(&seen.counted(), fields, comparison, expected)
                }
                (Test::Alike(other, metric), _) => {
                    let others = Seen::new(read.origin, other, contents);
                    probe::alike(seen.raster, &seen.counted(), &others.counted(), metric)
                        .map_err(|fault| format!("is not like `{}`: {fault}", other.name))
                }
            };
            self.checks += 1;
            let place = (subject.source, subject.start);
            if let Some(probed) = &mut self.probed
                && kept.insert(place)
            {
                probed.extend(seen.picture().map(|picture| (subject.name.clone(), picture)));
            }
            if let Err(fault) = outcome
                && self.failures.len() < Self::MAX_FAILURES
            {
                let held =
                    self.failures.iter().flat_map(|failure| &failure.picture).map(|picture| picture.texels.len());
                let has_room = held.sum::<usize>() < Self::MAX_FAILURE_BYTES;
                let first = *pictured.entry(place).or_insert(self.failures.len());
                let picture = if has_room && first == self.failures.len() { seen.picture() } else { None };
                self.misses.extend(missed.map(|mark| (first, mark)));
                let diagnostic = span.error(format!("`{}` {fault}", subject.name));
                self.failures.push(ProbeFailure { diagnostic, picture });
            }
        }
    }
}

/// The bytes that one check looks at.
struct Seen<'b> {
    origin: RowOrigin,
    bytes: &'b [u8],
    raster: Option<Raster>,
}

impl<'b> Seen<'b> {
    fn new(origin: RowOrigin, readback: &Readback, contents: &[Contents<'b>]) -> Self {
        let Contents { bytes, order } = contents[readback.source];
        let order = if let RowOrigin::Stored(stored) = origin { stored } else { order };
        let raster = readback.raster.map(|raster| Raster { order, ..raster });
        let bytes = &bytes[readback.start as usize..];
        Self { origin, bytes: raster.map_or(bytes, |raster| &bytes[..raster.bytes() as usize]), raster }
    }

    fn picture(&self) -> Option<Picture> {
        self.raster.map(|raster| probe::picture(raster, self.bytes))
    }

    /// The bytes in the order in which the scene counts them.
    fn counted(&self) -> std::borrow::Cow<'b, [u8]> {
        match self.raster {
            Some(Raster { format, width, layer_height, order: RowOrder::BottomUp, .. })
                if self.origin == RowOrigin::Picture =>
            {
                flip_rows(self.bytes, format.size(), [width, layer_height, 1]).into()
            }
            _ => self.bytes.into(),
        }
    }
}

/// Whether a target that was only cleared to `blank` would pass for this picture.
fn is_blank(picture: &Picture, blank: Option<[f64; 4]>, tolerance: Tolerance) -> bool {
    let format = picture.format;
    let Some(mut color) = blank else { return false };
    if format.encoding() == Encoding::Srgb {
        color[..3].iter_mut().for_each(|channel| *channel = linear_to_srgb(*channel));
    }
    let mut cleared = Vec::new();
    format.encode(color, &mut cleared);
    let color = format.decode(&cleared);
    // A device may round a clear value the other way.
    let step = if format.is_normalized() { 1.0 / (f64::from(format.channels()[0].bits).exp2() - 1.0) } else { 0.0 };
    let margin = tolerance
        .margin
        .unwrap_or(Margin { absolute: 2.0 * step, relative: if format.is_integer() { 0.0 } else { 1e-3 } });
    let differs = |texel: &&[u8]| {
        **texel != cleared[..]
            && format.decode(texel).iter().zip(color).any(|(drawn, blank)| !margin.admits(*drawn, blank))
    };
    let is_near = picture.texels.chunks_exact(format.size()).filter(differs).nth(tolerance.pixels as usize).is_none();
    // The default margin narrows to what a deep picture holds, such as a distant object's depth.
    let all_cleared = || Picture { texels: cleared.repeat(picture.texels.len() / cleared.len()), ..*picture };
    is_near && golden::compare(picture, &all_cleared(), Tolerance { flip: None, ..tolerance }).is_none()
}
