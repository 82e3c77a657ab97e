//! Why OpenGL did not take a step.

use crate::emitter::source::Span;
use crate::scene::Refusal;

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug)]
pub(super) enum Fault {
    /// This driver lacks what another may have.
    Lacks(String),
    /// OpenGL has no way to do it.
    Cannot(String),
    /// The driver refused a call, in these words.
    Refused(String),
}

impl Fault {
    pub fn at(self, span: &Span) -> Refusal {
        match self {
            Self::Lacks(what) => Refusal::Lacking(span.error(format!("the OpenGL driver lacks {what}"))),
            Self::Cannot(what) => Refusal::Lacking(span.error(format!("OpenGL cannot {what}"))),
            Self::Refused(words) => span.error(format!("OpenGL refuses this: {words}")).into(),
        }
    }
}

/// `glow`'s error when it cannot make an object.
impl From<String> for Fault {
    fn from(words: String) -> Self {
        Self::Refused(words)
    }
}
