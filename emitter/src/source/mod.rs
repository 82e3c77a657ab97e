//! Source files, spans in them, and the diagnostics that point at spans.

mod confinement;
mod diagnostic;
mod file;

pub use confinement::Confinement;
pub use diagnostic::{Diagnostic, ErrorKind, Place, Severity};
pub use file::{MAX_FILE_BYTES, SourceFile, Span, Spanned, read_bytes};
