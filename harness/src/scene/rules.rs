//! The policies in which the file formats differ. A format picks them, and nothing below asks which it was.

use super::Refusal;

/// The [`Rules`] of one of the file formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// TOML scenes.
    Scene,
    /// Amber and VkRunner.
    VulkanScript,
    /// piglit.
    GlScript,
}

/// How a scene is to be understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rules {
    pub rows: RowOrigin,
    pub unset: UnsetInputs,
    pub strictness: Strictness,
    pub naming: Naming,
    pub unsupported: OnUnsupported,
    pub unproved: Unproved,
}

impl From<Style> for Rules {
    fn from(style: Style) -> Self {
        match style {
            Style::Scene => Self {
                rows: RowOrigin::Picture,
                unset: UnsetInputs::Refused,
                strictness: Strictness::Strict,
                naming: Naming::Shader,
                unsupported: OnUnsupported::Fail,
                unproved: Unproved::Fail,
            },
            Style::VulkanScript => Self {
                rows: RowOrigin::Stored(RowOrder::TopDown),
                unset: UnsetInputs::Zero,
                strictness: Strictness::Trusting,
                naming: Naming::Shader,
                unsupported: OnUnsupported::Skip,
                unproved: Unproved::Fail,
            },
            Style::GlScript => Self {
                rows: RowOrigin::Stored(RowOrder::BottomUp),
                unset: UnsetInputs::GlDefaults,
                strictness: Strictness::OpenGl,
                naming: Naming::OpenGl,
                unsupported: OnUnsupported::Skip,
                unproved: Unproved::Fail,
            },
        }
    }
}

/// Which row of a picture comes first in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowOrder {
    /// As a Vulkan program draws.
    TopDown,
    /// As a GL program draws.
    BottomUp,
}

impl RowOrder {
    /// The other order.
    #[must_use]
    pub fn flipped(self) -> Self {
        match self {
            Self::TopDown => Self::BottomUp,
            Self::BottomUp => Self::TopDown,
        }
    }
}

/// Where image data and coordinates start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowOrigin {
    /// At the top of the picture. Each program sees images upright by its own dialect.
    Picture,
    /// At row 0 as stored, whatever the program. Only a saved picture is turned upright, from this order.
    Stored(RowOrder),
}

/// What becomes of an input that a shader reads and nothing sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnsetInputs {
    /// It is an error.
    Refused,
    /// Push constants and attributes get defaults. A binding with no descriptor at all is an error.
    Zero,
    /// Everything has OpenGL's default.
    GlDefaults,
}

/// How closely values, formats and state are held to the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// Whatever would be clamped, ignored or undefined is an error, and so is checking nothing.
    Strict,
    /// As in OpenGL: a texture must suit its sampler's type, the sampler's state follows that type,
    /// and what OpenGL has in core needs no requirement.
    OpenGl,
    /// All is handed to the device as written.
    Trusting,
}

/// How binds address a program's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// As the shader does, and each takes all of its components.
    Shader,
    /// Also as OpenGL's API does: an array's name stands for its first element, a list may be short,
    /// and a number bound to a sampler or image picks its unit.
    OpenGl,
}

/// What becomes of an input that binding coverage cannot prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unproved {
    /// It fails the audit, unless it is waived: the scene was written to test it.
    Fail,
    /// It is listed, since a real frame need not show all that it is given.
    List,
}

/// What becomes of a scene that needs what shaderproof itself lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnUnsupported {
    /// It fails, since it would be skipped on every device.
    Fail,
    /// It is skipped, since it was written for another tool.
    Skip,
}

impl OnUnsupported {
    /// Makes a failure of a refusal that may not be a skip.
    pub(crate) fn apply(self, refusal: Refusal) -> Refusal {
        match (self, refusal) {
            (Self::Fail, Refusal::Unsupported(gap)) => Refusal::Invalid(gap),
            (_, refusal) => refusal,
        }
    }
}
