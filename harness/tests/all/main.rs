//! The integration tests, in one binary since linking is slow.

mod compare;
mod compile;
mod faults;
mod goldens;
mod planning;
mod porting;
mod runner;
mod scene_keys;
mod scripts;
mod starting;
mod support;
mod toml;
mod validation;
#[cfg(unix)]
mod watch;
mod window;
mod workers;
