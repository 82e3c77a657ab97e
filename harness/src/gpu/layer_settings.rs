//! The validation layer's settings: those that shaderproof gives it, and those from outside that would mute it.
//!
//! The layer puts the environment first, then its settings file, and the program's own settings last. So the
//! command starts its workers with neither, and any other process refuses to run with a layer that they mute.
//! Nothing here changes this process's environment.

use std::env;
use std::ffi::CStr;
use std::path::PathBuf;

use ash::vk;

use super::validation::{LAYER, Validation};

/// A setting `name` is read from each of these followed by `NAME`.
const VARIABLE_PREFIXES: [&str; 4] = ["VK_KHRONOS_VALIDATION_", "VK_VALIDATION_", "VK_LAYER_", "VK_"];
const FILE_PREFIX: &str = "khronos_validation.";
const FILE_NAME: &str = "vk_layer_settings.txt";
const FILE_VARIABLE: &str = "VK_LAYER_SETTINGS_PATH";

/// Tells the loader to leave layers out.
pub(crate) const LOADER_FILTER: &str = "VK_LOADER_LAYERS_DISABLE";

/// The first layer that takes settings through `VK_EXT_layer_settings`. Older ones need none.
const TAKES_SETTINGS: u32 = vk::make_api_version(0, 1, 3, 272);

/// The values of a setting with which the layer hides something.
#[derive(Clone, Copy)]
enum MutesWhen {
    Off,
    On,
    /// It is a list of things to hide.
    Listed,
}

fn mutes(setting: &str, validation: Validation) -> Option<MutesWhen> {
    let (gpu_assisted, best_practices) = match validation {
        Validation::Extended { gpu_assisted, best_practices } => (gpu_assisted, best_practices),
        Validation::On | Validation::Off => (false, false),
    };
    Some(match setting {
        "check_command_buffer"
        | "check_image_layout"
        | "check_object_in_use"
        | "check_query"
        | "check_shaders"
        | "object_lifetime"
        | "stateless_param"
        | "thread_safety"
        | "validate_core"
        | "validate_sync"
        | "syncval_shader_accesses_heuristic"
        | "syncval_submit_time_validation" => MutesWhen::Off,
        "debug_disable_spirv_val" | "duplicate_message_limit" | "enable_message_limit" | "printf_only_preset" => {
            MutesWhen::On
        }
        "custom_stype_list" | "disables" | "message_id_filter" => MutesWhen::Listed,
        "validate_best_practices" if best_practices => MutesWhen::Off,
        "gpuav_buffer_address_oob"
        | "gpuav_buffers_validation"
        | "gpuav_descriptor_checks"
        | "gpuav_shader_instrumentation"
            if gpu_assisted =>
        {
            MutesWhen::Off
        }
        "gpuav_debug_disable_all" | "gpuav_select_instrumented_shaders" if gpu_assisted => MutesWhen::On,
        _ => return None,
    })
}

fn is_muting(setting: &str, value: &str, validation: Validation) -> bool {
    let is_off = value.eq_ignore_ascii_case("false") || value == "0";
    !value.is_empty()
        && match mutes(setting, validation) {
            // The layer takes a word that it cannot read as off.
            Some(MutesWhen::Off) => is_off || !(value.eq_ignore_ascii_case("true") || value.parse::<u32>().is_ok()),
            Some(MutesWhen::On) => !is_off,
            Some(MutesWhen::Listed) => true,
            None => false,
        }
}

/// The setting that a variable would be, if the layer has one of that name.
fn setting_of(variable: &str) -> Option<String> {
    VARIABLE_PREFIXES.iter().find_map(|prefix| variable.strip_prefix(prefix)).map(str::to_ascii_lowercase)
}

fn variables() -> impl Iterator<Item = (String, String)> {
    env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_string_lossy().into_owned())))
}

/// The user's data folder, if vkconfig has left a settings file there, and that file.
fn vkconfig_file() -> Option<(PathBuf, PathBuf)> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = set("XDG_DATA_HOME").or_else(|| Some(set("HOME")?.join(".local/share")))?;
    let file = folder.join("vulkan/settings.d").join(FILE_NAME);
    (cfg!(unix) && file.is_file()).then_some((folder, file))
}

/// The one settings file that the layer tries.
fn settings_file() -> PathBuf {
    let named = || env::var_os(FILE_VARIABLE).map(PathBuf::from).filter(|path| path.exists());
    let named = || named().map(|path| if path.is_dir() { path.join(FILE_NAME) } else { path });
    vkconfig_file().map(|(_, file)| file).or_else(named).unwrap_or_else(|| FILE_NAME.into())
}

/// Each variable, and each line of a settings file, that would mute the layer in this process.
pub(crate) fn muting_settings(validation: Validation) -> Vec<String> {
    let is_muting_variable = |(name, value): &(String, String)| {
        setting_of(name).is_some_and(|setting| is_muting(&setting, value, validation))
    };
    let mut found: Vec<_> =
        variables().filter(is_muting_variable).map(|(name, value)| format!("{name}={value}")).collect();
    let file = settings_file();
    let bytes = if file.is_file() { std::fs::read(&file).unwrap_or_default() } else { Vec::new() };
    for line in String::from_utf8_lossy(&bytes).lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        if let Some((setting, value)) = line.strip_prefix(FILE_PREFIX).and_then(|rest| rest.split_once('='))
            && is_muting(setting.trim(), value.trim(), validation)
        {
            found.push(format!("`{line}` in {}", file.display()));
        }
    }
    found
}

/// Starts `command` where no variable or file changes what the layer does.
#[cfg(feature = "cli")]
pub(crate) fn shield_layer(command: &mut std::process::Command) {
    const NOTHING: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
    let strictest = Validation::Extended { gpu_assisted: true, best_practices: true };
    for (name, _) in variables() {
        // Behind the bare prefix are the variables of the loader and of drivers too.
        let is_layers = VARIABLE_PREFIXES[..3].iter().any(|prefix| name.starts_with(prefix)) && name != "VK_LAYER_PATH";
        let can_mute = setting_of(&name).is_some_and(|setting| mutes(&setting, strictest).is_some());
        if is_layers || can_mute || name == LOADER_FILTER {
            command.env_remove(name);
        }
    }
    command.env(FILE_VARIABLE, NOTHING);
    if let Some((folder, _)) = vkconfig_file() {
        // The loader also finds drivers and layers in that folder, so it moves to the next place in the search.
        let others = env::var_os("XDG_DATA_DIRS").filter(|value| !value.is_empty());
        let mut folders = folder.into_os_string();
        folders.push(":");
        folders.push(others.unwrap_or_else(|| "/usr/local/share:/usr/share".into()));
        command.env("XDG_DATA_HOME", NOTHING).env("XDG_DATA_DIRS", folders);
    }
}

/// Our settings for a layer of this version. By default it mutes an id after ten reports, and ignores what
/// shaders access.
pub(super) fn own_settings(layer_version: u32) -> Vec<vk::LayerSettingEXT<'static>> {
    let switch = |name: &'static CStr, value: &'static vk::Bool32| vk::LayerSettingEXT {
        value_count: 1,
        p_values: std::ptr::from_ref(value).cast(),
        ..vk::LayerSettingEXT::default().layer_name(LAYER).setting_name(name).ty(vk::LayerSettingTypeEXT::BOOL32)
    };
    if layer_version < TAKES_SETTINGS {
        return Vec::new();
    }
    vec![switch(c"enable_message_limit", &vk::FALSE), switch(c"syncval_shader_accesses_heuristic", &vk::TRUE)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_that_hides_something_is_muting() {
        let muting = |variable, value| is_muting(&setting_of(variable).unwrap(), value, Validation::On);
        assert!(muting("VK_VALIDATE_CORE", "false") && muting("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "off"));
        assert!(muting("VK_LAYER_DUPLICATE_MESSAGE_LIMIT", "10") && muting("VK_LAYER_MESSAGE_ID_FILTER", "0x1"));
        assert!(!muting("VK_VALIDATE_CORE", "TRUE") && !muting("VK_LAYER_DUPLICATE_MESSAGE_LIMIT", "0"));
        assert!(!muting("VK_LAYER_DISABLES", "") && !muting("VK_LAYER_PATH", "/opt"));
        assert!(!muting("VK_LAYER_GPUAV_DESCRIPTOR_CHECKS", "false"));
    }
}
