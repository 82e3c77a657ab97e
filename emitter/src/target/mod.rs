//! Everything made from a compiled [`Program`](crate::Program): other shading languages, bgfx
//! packages, Direct3D containers and embeddable source.
//!
//! Each target takes its numbers from the one reflection, through [`Slots`]. Translation needs
//! the `cross` feature, and works in memory.

#[cfg(feature = "cross")]
pub mod bgfx;
pub mod container;
#[cfg(feature = "cross")]
mod cross;
#[cfg(feature = "cross")]
mod editor;
pub mod embed;
mod external;
mod json;
pub mod mark;
mod names;
#[cfg(feature = "cross")]
mod passes;
#[cfg(feature = "cross")]
mod round_trip;
mod slots;

use std::fmt;

use serde::{Deserialize, Serialize};

#[cfg(feature = "cross")]
pub use cross::{StageText, Translation, essl::essl, hlsl::fxc_warning, hlsl::hlsl, msl::msl};
pub use external::{ExternalCompiler, ExternalKind};
#[cfg(feature = "cross")]
pub use round_trip::Exported;
pub use slots::bgfx::{UniformKind, UniformSlot};
pub use slots::{Descriptor, InterfaceSlot, Slot, Slots};

pub use crate::compiler::tool::{EXTERNAL_TIMEOUT, command_words};

/// An API with numbering of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Target {
    Hlsl,
    Msl,
    Essl,
    Bgfx,
}

impl Target {
    /// Every target.
    pub const ALL: [Self; 4] = [Self::Hlsl, Self::Msl, Self::Essl, Self::Bgfx];

    fn cannot_express(self, what: impl fmt::Display) -> crate::Diagnostic {
        crate::Diagnostic::new(format!("the {self} target cannot express {what}"))
            .of_kind(crate::ErrorKind::Unsupported)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["HLSL", "MSL", "ESSL", "bgfx"][*self as usize])
    }
}

/// Which way up a program draws on Direct3D, Metal and bgfx, whose clip y = +1 is row 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClipY {
    /// The vertex stage negates y, so that every pixel lands in the row that it has on Vulkan and
    /// OpenGL, and `gl_FragCoord`, `dFdy` and rendered textures keep their meaning.
    #[default]
    SameRows,
    /// y is left alone: a GL program is upright in the window, and its rows are mirrored.
    Keep,
}
