//! The integration tests, in one binary since linking is slow.

mod audit;
#[cfg(unix)]
mod browser;
mod compare;
mod compile;
mod false_passes;
mod faults;
mod goldens;
mod layers;
mod manual;
mod porting;
#[cfg(unix)]
mod report;
mod runner;
mod scene_keys;
mod scratch;
mod scripts;
mod starting;
mod stored;
mod support;
mod toml;
mod tutorial;
mod validation;
#[cfg(feature = "cross")]
mod via;
#[cfg(unix)]
mod watch;
mod window;
mod workers;
