//! Judges a picture against its golden, and makes the evidence that a pass needs.
//!
//! Every command and the library judge here. It reads golden files, and writes nothing.

use std::path::Path;

use crate::check::golden::{Difference, Mismatch, compare, golden_picture};
use crate::check::twin_buffers::{self, Layout};
use crate::emitter::Diagnostic;
use crate::harness::{Capture, Execution};
use crate::picture::{Origin, Picture, Stored, Unread};
use crate::scene::{Margin, Scene, Tolerance};

/// Shows that something was checked, and held. Only this module makes it.
#[derive(Debug)]
#[must_use]
pub(crate) struct Evidence(());

impl Evidence {
    /// That of an execution whose probes all held, if it had any.
    pub fn of_probes(execution: &Execution) -> Option<Self> {
        (execution.checks > 0 && execution.failures.is_empty()).then_some(Self(()))
    }

    /// That of a script whose programs built, or were refused, as it says. To its own tool that is a check too.
    pub fn of_programs(script: &Scene, execution: &Execution) -> Option<Self> {
        (!script.programs.is_empty() && execution.failures.is_empty()).then_some(Self(()))
    }

    /// That of an earlier pass, if all that it rested on is as it was.
    #[cfg(feature = "cli")]
    pub fn of_earlier_pass<T: Eq>(then: &T, now: &T) -> Option<Self> {
        (then == now).then_some(Self(()))
    }

    /// That of a buffer which OpenGL and Vulkan left alike. The error says how it differs.
    pub fn of_twin_buffers(
        layouts: &[Layout],
        opengl: &[u8],
        vulkan: &[u8],
        margin: Option<Margin>,
    ) -> Result<Self, String> {
        twin_buffers::difference(layouts, opengl, vulkan, margin).map_or(Ok(Self(())), Err)
    }

    /// That of an audit which proved so many rows, if it proved any.
    #[cfg(feature = "cli")]
    pub fn of_proofs(proved: usize) -> Option<Self> {
        (proved > 0).then_some(Self(()))
    }
}

/// What a picture is held to.
pub(crate) enum Golden {
    Missing,
    /// Its file cannot be read, for this reason.
    Unusable(String),
    Read(Picture),
    /// Another device or driver drew it, so it may differ although nothing changed.
    Foreign(Picture, Origin),
}

/// Whether two captures do the same. Gives their first difference, or why one cannot be read.
#[cfg(feature = "cli")]
pub(crate) fn judge_recording(
    golden: &crate::capture::Recording,
    actual: &crate::capture::Recording,
) -> Result<Evidence, crate::emitter::Diagnostic> {
    crate::capture::first_difference(golden, actual)?.map_or(Ok(Evidence(())), Err)
}

#[allow(clippy::result_large_err, reason = "it is returned once for a whole picture")]
impl Golden {
    /// Reads the golden of `actual`, which lends its format to a file that has lost its own.
    pub fn read(path: &Path, actual: &Picture) -> Self {
        Self::read_for(path, actual, None)
    }

    /// The same, for a picture whose origin may be known.
    pub fn read_for(path: &Path, actual: &Picture, origin: Option<&Origin>) -> Self {
        if path.symlink_metadata().is_err() {
            return Self::Missing;
        }
        match Stored::read(path) {
            Ok(file) if matches!(file.unread(), Some(Unread::Frames)) => Self::Unusable("it is an animation".into()),
            Ok(file) if matches!(file.unread(), Some(Unread::Levels)) => Self::Unusable("it has mip levels".into()),
            Ok(file) => {
                let own = file.origin().cloned();
                Self::new(golden_picture(file, actual), own, origin)
            }
            Err(error) => Self::Unusable(error.message),
        }
    }

    /// A golden of one origin, for a picture of another or of the same.
    pub fn new(picture: Picture, own: Option<Origin>, of_actual: Option<&Origin>) -> Self {
        match own.filter(|own| of_actual.is_some_and(|other| other != own)) {
            Some(own) => Self::Foreign(picture, own),
            None => Self::Read(picture),
        }
    }

    pub fn picture(&self) -> Option<&Picture> {
        match self {
            Self::Read(picture) | Self::Foreign(picture, _) => Some(picture),
            Self::Missing | Self::Unusable(_) => None,
        }
    }

    #[cfg(feature = "cli")]
    pub fn into_picture(self) -> Option<Picture> {
        match self {
            Self::Read(picture) | Self::Foreign(picture, _) => Some(picture),
            Self::Missing | Self::Unusable(_) => None,
        }
    }

    /// Whether an output of a scene matches it, be that an image or a buffer.
    pub fn judge_capture(&self, capture: &Capture) -> Result<Evidence, Mismatch> {
        match self.picture().filter(|_| capture.layout.is_some()) {
            Some(golden) => capture.compare(golden).map_or(Ok(Evidence(())), Err),
            None => self.judge(&capture.picture, capture.tolerance),
        }
    }

    /// Whether `actual` matches it. A tolerance that would admit any picture admits none.
    pub fn judge(&self, actual: &Picture, tolerance: Tolerance) -> Result<Evidence, Mismatch> {
        let incomparable = |reason| Mismatch::Incomparable { reason };
        let pixels = u64::from(actual.width) * u64::from(actual.height);
        if let Err(Diagnostic { message, help, .. }) = tolerance.check(actual.format, pixels, Diagnostic::new) {
            return Err(incomparable(message + &help.map(|help| format!("\n{help}")).unwrap_or_default()));
        }
        match self {
            Self::Missing => Err(Mismatch::Missing),
            Self::Unusable(reason) => Err(incomparable(format!("the golden is unusable: {reason}"))),
            Self::Read(golden) => compare(golden, actual, tolerance).map_or(Ok(Evidence(())), Err),
            Self::Foreign(golden, origin) => match compare(golden, actual, tolerance) {
                None => Ok(Evidence(())),
                Some(Mismatch::Pixels(difference)) => {
                    Err(Mismatch::Pixels(Difference { golden_device: Some(origin.to_string()), ..difference }))
                }
                Some(other) => Err(other),
            },
        }
    }
}
