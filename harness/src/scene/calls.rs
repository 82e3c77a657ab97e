//! What a table of calls expects of one function.

use super::{Margin, Plane};
use crate::emitter::function::Slot;
use crate::emitter::source::Span;
use crate::texel::Number;

/// The results of a [`Caller`](crate::emitter::function::Caller) are those that its rows expect.
#[derive(Clone, Debug)]
pub struct CallProbe {
    /// The image of the results.
    pub plane: Plane,
    /// The pixels from one result to the next, across and down.
    pub spacing: u32,
    /// The row of pixels that the first results lie in.
    pub first_row: u32,
    /// The function's name.
    pub function: String,
    /// What goes in.
    pub inputs: Vec<Slot>,
    /// What comes out.
    pub outputs: Vec<Slot>,
    /// The calls, in order.
    pub rows: Vec<CallRow>,
}

/// One call.
#[derive(Clone, Debug)]
pub struct CallRow {
    /// Where it is written.
    pub span: Span,
    /// Its name in messages: "row 3".
    pub title: String,
    /// Each scalar of the inputs.
    pub arguments: Vec<Number>,
    /// Each scalar of the outputs, or `None` for one that is not checked. Empty if the call must discard.
    pub expected: Vec<Option<Number>>,
    /// How far a float may be off. Integers are exact.
    pub margin: Margin,
    /// A float also passes within so many units in the last place of its type.
    pub ulps: Option<u64>,
}
