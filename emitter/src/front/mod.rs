//! Reads each input language into stages of syntax trees.

pub(crate) mod entry_points;
pub(crate) mod glsl;
pub(crate) mod semantic;
pub(crate) mod shader;

use crate::reflection::Stage;
use crate::syntax::{Origin, Token};

/// One stage that a front end has put together, and not yet preprocessed.
pub(crate) struct AssembledStage<'a> {
    pub stage: Stage,
    pub tokens: Vec<Token<'a>>,
    /// Its macros: the variant's, the stage's and those of the options.
    pub defines: Vec<(String, String)>,
    /// Where messages about the stage as a whole point.
    pub origin: Origin<'a>,
}
