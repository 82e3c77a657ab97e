//! The other cases that a scene's file makes.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Scene;
use crate::emitter::Diagnostic;

type Visitor<'v> = &'v mut dyn FnMut(&Scene) -> ControlFlow<()>;
type Reader = dyn Fn(Visitor) -> Result<(), Diagnostic> + Send + Sync;

/// They are read only when asked for, as few scenes need them and there may be thousands.
#[derive(Clone)]
pub(crate) struct Siblings(Arc<Reader>);

impl Siblings {
    pub fn new(read: impl Fn(Visitor) -> Result<(), Diagnostic> + Send + Sync + 'static) -> Self {
        Self(Arc::new(read))
    }

    /// Shows each to `visit`, until that breaks off or one cannot be read.
    pub fn visit(&self, visit: Visitor) -> Result<(), Diagnostic> {
        self.0(visit)
    }
}

impl fmt::Debug for Siblings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Siblings").finish_non_exhaustive()
    }
}
