//! Writes a scene for a program.
//!
//! `code` reads hints from the SPIR-V, and `guess` turns those, the types and the names into a
//! [`Draft`]: the lines of a scene, each with a few values that a person might write. `search`
//! renders the draft and chooses among them. Nothing here writes a file, or reads a clock.

mod code;
mod guess;
mod search;
mod text;

use serde::{Deserialize, Serialize};

pub(crate) use self::guess::{GENERATED_MARK, Guess, guess};
pub(crate) use self::search::{Host, Outcome, search};
pub(crate) use self::text::{key, quoted};

/// Drivers round a filter's weights to 1/256 of a texel, which shows less the less two texels differ.
const FINE_TEXTURE: &str = "size = [256, 256]";

/// A scene whose values are still open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Draft {
    /// The width and height of one draw.
    side: u32,
    /// How many renders a search may take.
    renders: u32,
    /// How many draws it should have, even if fewer prove it.
    looks: usize,
    layout: Layout,
    /// Whole `[[pass]]` tables that draw what the program reads.
    earlier_passes: String,
    /// The keys that choose the format of each output of floats.
    format_keys: Vec<String>,
    knobs: Vec<Knob>,
}

/// How several draws share the picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Layout {
    /// There are none: the program is dispatched.
    Dispatch,
    /// There can be only one.
    Single,
    /// Each has a viewport of its own.
    Tiles,
    /// Each shows a part of one frame, since the program knows where its pixels are.
    Scissors,
}

impl Layout {
    fn has_room(self) -> bool {
        matches!(self, Self::Tiles | Self::Scissors)
    }
}

/// One line or table of a scene.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Knob {
    /// Its key, or the name of its table.
    key: String,
    scope: Scope,
    /// The shader's name for the input that it sets, if it sets one.
    input: Option<String>,
    /// The comment after it.
    note: String,
    /// TOML text, the likeliest first. An empty one leaves the line out.
    choices: Vec<String>,
    /// Whether the code branches on it.
    is_switch: bool,
    /// Whether its first value is what it means, and so is not given up for a better picture.
    is_settled: bool,
}

/// Where a [`Knob`] stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Scope {
    /// In a table of its own.
    Table,
    /// In the pass.
    Pass,
    /// In the pass, or in any of its draws.
    Draw,
    /// Likewise, but a draw that changes one such line must repeat them all.
    Vertices,
}

impl Scope {
    fn differs_by_draw(self) -> bool {
        matches!(self, Self::Draw | Self::Vertices)
    }
}

impl Knob {
    fn new(scope: Scope, key: impl Into<String>, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut distinct: Vec<String> = Vec::new();
        for choice in choices.into_iter().map(Into::into) {
            if !distinct.contains(&choice) {
                distinct.push(choice);
            }
        }
        Self {
            key: key.into(),
            scope,
            input: None,
            note: String::new(),
            choices: distinct,
            is_switch: false,
            is_settled: false,
        }
    }

    fn setting(self, input: &str) -> Self {
        Self { input: Some(input.into()), ..self }
    }
}

/// The value of each knob in one draw.
type Values = Vec<String>;

/// A draft with every value chosen.
#[derive(Clone, Default, PartialEq)]
struct Choice {
    draws: Vec<Values>,
    /// How many pixels each draw's viewport is narrower and lower than its square; none where this ends.
    insets: Vec<u32>,
    /// Whether its targets hold floats, and not 8 bits from 0 to 1.
    is_wide: bool,
    /// Whether it asks the device to make an access past a buffer harmless.
    is_robust: bool,
}

impl Draft {
    fn first_values(&self) -> Values {
        self.knobs.iter().map(|knob| knob.choices.first().cloned().unwrap_or_default()).collect()
    }

    /// The scene with the likeliest value of everything.
    pub fn first_guess(&self) -> String {
        self.text(&Choice { draws: vec![self.first_values()], ..Choice::default() })
    }
}
