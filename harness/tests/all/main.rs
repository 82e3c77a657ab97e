//! The integration tests, in one binary since linking is slow.

mod assets;
mod audit;
mod blessing;
#[cfg(unix)]
mod browser;
mod calls;
mod captures;
mod compare;
mod compile;
#[cfg(unix)]
mod confinement;
mod destinations;
mod device_needs;
mod embedding;
mod expectations;
mod false_passes;
mod faults;
mod found_files;
mod goldens;
mod hlsl;
mod layers;
#[cfg(target_os = "linux")]
mod limits;
mod line_coverage;
mod lost_objects;
mod manual;
#[cfg(target_os = "linux")]
mod opengl;
mod overruns;
mod porting;
#[cfg(target_os = "linux")]
mod programs;
#[cfg(unix)]
mod rays;
mod renderers;
mod report;
mod report_use;
mod reuse;
mod runner;
mod saved_variants;
mod scene_keys;
mod scratch;
mod scripts;
mod searching;
mod starting;
#[cfg(target_os = "linux")]
mod storage;
mod stored;
mod support;
mod toml;
mod tutorial;
mod validation;
#[cfg(feature = "cross")]
mod via;
mod warm_runs;
#[cfg(unix)]
mod watch;
mod window;
mod workers;
