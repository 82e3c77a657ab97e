//! Has drivers keep their shader caches beside ours, so that one folder holds all that a warm run needs.

use std::env;
use std::path::Path;
use std::process::Command;

const FOLDER: &str = "driver";

/// How one family of drivers is told about its cache.
struct Variables {
    folder: &'static str,
    /// With any of these set, the user has placed or disabled it.
    others: &'static [&'static str],
}

const DRIVERS: [Variables; 2] = [
    Variables {
        folder: "MESA_SHADER_CACHE_DIR",
        others: &["MESA_SHADER_CACHE_DISABLE", "MESA_GLSL_CACHE_DIR", "MESA_GLSL_CACHE_DISABLE"],
    },
    Variables { folder: "__GL_SHADER_DISK_CACHE_PATH", others: &["__GL_SHADER_DISK_CACHE"] },
];

/// Points the drivers of `command` into our `cache` folder, unless the user has a say.
pub(crate) fn keep_driver_cache(command: &mut Command, cache: &Path) {
    let folder = crate::files::absolute(&cache.join(FOLDER));
    // Neither family makes a folder's parents.
    if std::fs::create_dir_all(&folder).is_err() {
        return;
    }
    for driver in DRIVERS {
        if driver.others.iter().chain([&driver.folder]).all(|name| env::var_os(name).is_none()) {
            command.env(driver.folder, &folder);
        }
    }
}
