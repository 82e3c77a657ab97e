//! `shaderproof doctor`.

use std::env;
use std::path::Path;
use std::process::Command;

use super::{Exit, Stop, print};
use crate::emitter::default_cache_folder;
use crate::gl::OpenGl;
use crate::gpu::{LOADER_FILTER, Validation, list_devices, muting_settings, shield_layer};
use crate::harness::{Config, Harness};
use crate::project::{Flags, Project};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The device to try: its index or part of its name
    #[arg(long, value_name = "NAME|INDEX", env = "SHADERPROOF_DEVICE")]
    device: Option<String>,
    /// The environment is already that of a worker
    #[arg(long, hide = true)]
    shielded: bool,
}

pub(super) fn run(args: Args) -> Result<Exit, Stop> {
    let muting = muting_settings(Validation::On);
    if !args.shielded && (!muting.is_empty() || env::var_os(LOADER_FILTER).is_some()) {
        return as_a_worker_would(&muting);
    }
    let or_none = |path: Option<std::path::PathBuf>| path.map_or("none".into(), |path| path.display().to_string());
    let project = Project::find(Path::new(""));
    print(format!(
        "shaderproof {}\nproject: {}\nshader cache: {}\n",
        env!("CARGO_PKG_VERSION"),
        or_none(project.as_ref().map(|project| project.root.clone())),
        or_none(default_cache_folder()),
    ))?;

    let survey = list_devices().map_err(|error| Exit::Setup.because(error))?;
    let mut text = format!("validation layer: {}\ndevices:\n", survey.layer.as_deref().unwrap_or("none that loads"));
    for device in &survey.devices {
        let note = match &device.unusable {
            Some(reason) => format!(" [unusable: {reason}]"),
            None if survey.default == Some(device.index) => " [default]".into(),
            None => String::new(),
        };
        text += &format!("  {}: {device}{note}\n", device.index);
    }
    print(text)?;

    // What a run would say is missing, and how to install it.
    let config = Config { device: args.device, validation: Validation::On, ..Config::default() };
    let harness = Harness::new(&config).map_err(|error| Exit::Setup.because(error))?;
    match OpenGl::open(harness.device()) {
        Ok(opengl) => print(format!("for --against gl: {}\n", opengl.driver))?,
        Err(error) => print(format!("for --against gl: {error}\n"))?,
    }
    Flags::default().options_of(Path::new(""))?;
    print(format!("ready to run on {}\n", harness.device().name))?;
    Ok(Exit::Passed)
}

/// Starts over in the environment that workers get, where those settings are gone.
fn as_a_worker_would(muting: &[String]) -> Result<Exit, Stop> {
    for setting in muting {
        print(format!("overridden, as it would mute the validation layer (the library refuses it): {setting}\n"))?;
    }
    let mut command = Command::new(env::current_exe().map_err(|error| Exit::Setup.because(error))?);
    shield_layer(command.args(env::args_os().skip(1)).arg("--shielded"));
    let status = command.status().map_err(|error| Exit::Setup.because(error))?;
    let exits = [Exit::Passed, Exit::Failed, Exit::Usage];
    Ok(exits.into_iter().find(|exit| Some(*exit as i32) == status.code()).unwrap_or(Exit::Setup))
}
