//! A matrix that changes from frame to frame.

use std::fmt;
use std::sync::Arc;

use crate::emitter::reflection::Dialect;

/// Gives a 4x4 matrix by column, for a program's dialect and a frame counted from 0.
#[derive(Clone)]
pub struct Motion(Arc<dyn Fn(Dialect, u32) -> [f64; 16] + Send + Sync>);

impl Motion {
    /// `matrix` is asked for each frame as that is drawn, and may be asked again.
    pub fn new(matrix: impl Fn(Dialect, u32) -> [f64; 16] + Send + Sync + 'static) -> Self {
        Self(Arc::new(matrix))
    }

    /// The matrix of one frame.
    pub fn at(&self, dialect: Dialect, frame: u32) -> [f64; 16] {
        self.0(dialect, frame)
    }
}

impl fmt::Debug for Motion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Motion").finish_non_exhaustive()
    }
}
