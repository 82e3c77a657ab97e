//! Source files, spans in them, and the diagnostics that point at spans.

mod diagnostic;
mod file;

pub use diagnostic::{Diagnostic, ErrorKind, Place, Severity};
pub use file::{Confinement, MAX_FILE_BYTES, SourceFile, Span, Spanned, read_bytes};
