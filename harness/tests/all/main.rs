//! The integration tests, in one binary since linking is slow.

mod compile;
mod scripts;
mod starting;
mod support;
mod toml;
