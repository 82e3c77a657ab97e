//! Finds the kind of an error that glslang gives for the translation of a GL-style program.
//!
//! glslang has no error codes, so this reads its words. The units of a stage reach it as one text,
//! which is why it finds some of OpenGL's link errors. An error that is not listed here may come of
//! the translation as well as of the source, and so never counts as one of those.

use crate::{Diagnostic, ErrorKind};

/// What OpenGL has, and Vulkan or the emitted version lacks.
const UNSUPPORTED: [&str; 5] = [
    "extension not supported",
    "not supported for this version or the enabled extensions",
    "when using GLSL for Vulkan",
    "when generating SPIR-V",
    "only allowed when targeting",
];

/// What OpenGL's linker refuses too.
const UNLINKABLE: [&str; 10] = [
    "At least one shader must specify",
    "No function definition (body) found",
    "Recursion detected",
    "function already has a body",
    "cannot change previously set",
    "all redeclarations must use the same depth layout",
    "the aliases sharing the location",
    "overlapping use of location",
    "array index out of range",
    "array must be sized by a redeclaration or layout qualifier",
];

pub(super) fn classify(error: Diagnostic) -> Diagnostic {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.message.contains(phrase));
    match error.kind {
        ErrorKind::Invalid if says(&UNSUPPORTED) => error.of_kind(ErrorKind::Unsupported),
        ErrorKind::Invalid if says(&UNLINKABLE) => error.of_kind(ErrorKind::Unlinkable),
        _ => error,
    }
}
