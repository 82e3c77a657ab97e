//! What the command asks of the layer, and what the layer tells it. They share a folder and two variables.

use std::env;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use ash::vk;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::format::Vk;

const FOLDER: &str = "SHADERPROOF_LAYER_FOLDER";
const FRAMES: &str = "SHADERPROOF_LAYER_FRAMES";
const EVENTS: &str = "events.jsonl";

const LISTENER: &str = "VK_LAYER_SHADERPROOF_listener";
const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
const RECORDER: &str = "VK_LAYER_SHADERPROOF_recorder";
const VALIDATING: &str = "VK_LAYER_SHADERPROOF_validating";

/// The frames to record of one run of a program.
#[derive(Clone, Debug)]
pub struct Request {
    /// An empty folder, for all that the layer writes.
    pub folder: PathBuf,
    /// They count from 1.
    pub frames: Vec<u32>,
    /// Whether the validation layer sees the program's calls.
    pub validate: bool,
}

/// Something that happened in the program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Event {
    /// It made an instance. The layer says so once with `false`, and again with `true` if validation answers.
    Instance { validated: bool },
    /// It asked for a device's extensions, or the loader did on its behalf, and these were left out.
    Hidden { extensions: Vec<String> },
    /// It made a device.
    Device { name: String },
    /// The validation layer reported this.
    Message { id: String, is_error: bool, text: String },
    /// It did what cannot be recorded.
    Fault { text: String },
    /// A frame has ended, and has a recording unless there was a fault. Until the program presents, each read-back
    /// ends frame 1 anew.
    Frame { number: u32, presented: bool, pictures: Vec<Pixels> },
    /// The last frame asked for has been presented.
    Done,
}

/// A picture that the program presented or read back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Pixels {
    /// The name of its golden.
    pub name: String,
    pub format: Vk<vk::Format>,
    /// The aspect of that format which it holds.
    pub aspect: Vk<vk::ImageAspectFlags>,
    pub width: u32,
    pub height: u32,
    /// The window ignores its alpha.
    pub opaque: bool,
    /// Its rows, tightly packed.
    pub file: PathBuf,
}

impl Request {
    /// Writes the manifests of the layer in `library`, and returns the environment that enables it.
    pub fn prepare(&self, library: &Path) -> io::Result<Vec<(OsString, OsString)>> {
        let folder = path::absolute(&self.folder)?;
        let manifests = folder.join("manifests");
        fs::create_dir_all(&manifests)?;
        let library = path::absolute(library)?;
        let library = library.to_str().ok_or_else(|| io::Error::other("the layer's path is not UTF-8"))?;
        let write = |name: &str, mut layer: serde_json::Value| {
            layer["name"] = name.into();
            layer["type"] = "GLOBAL".into();
            layer["api_version"] = "1.3.0".into();
            layer["implementation_version"] = "1".into();
            layer["description"] = "shaderproof".into();
            let manifest = json!({ "file_format_version": "1.1.2", "layer": layer });
            fs::write(manifests.join(format!("{name}.json")), manifest.to_string())
        };
        for (name, symbol) in [(LISTENER, "shaderproof_listener"), (RECORDER, "shaderproof_recorder")] {
            let functions = json!({ "vkNegotiateLoaderLayerInterfaceVersion": symbol });
            write(name, json!({ "library_path": library, "functions": functions }))?;
        }
        // Only a meta-layer fixes the order with every loader. Validation sees none of the recorder's own work.
        if self.validate {
            write(VALIDATING, json!({ "component_layers": [LISTENER, VALIDATION, RECORDER] }))?;
        }

        // The loader ignores the added path while the other is set.
        let search = if env::var_os("VK_LAYER_PATH").is_some() { "VK_LAYER_PATH" } else { "VK_ADD_LAYER_PATH" };
        let frames: Vec<_> = self.frames.iter().map(u32::to_string).collect();
        Ok(vec![
            appended(search, manifests.into()),
            appended("VK_INSTANCE_LAYERS", if self.validate { VALIDATING } else { RECORDER }.into()),
            (FOLDER.into(), folder.into()),
            (FRAMES.into(), frames.join(",").into()),
        ])
    }

    /// What has happened so far, up to [`Event::Done`].
    pub fn events(&self) -> io::Result<Vec<Event>> {
        let bytes = match fs::read(self.folder.join(EVENTS)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other?,
        };
        let mut events = Vec::new();
        for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            events.push(serde_json::from_slice(line)?);
            if events.last() == Some(&Event::Done) {
                break;
            }
        }
        Ok(events)
    }

    /// The capture of a frame.
    pub fn recording(&self, frame: u32) -> PathBuf {
        self.folder.join(format!("frame-{frame}.capture"))
    }

    /// The request that this process was started with.
    pub(crate) fn inherited() -> Option<Self> {
        let frames = env::var(FRAMES).ok()?.split(',').map(|frame| frame.parse().ok()).collect::<Option<_>>()?;
        Some(Self { folder: env::var_os(FOLDER)?.into(), frames, validate: false })
    }

    /// Appends in one write, so that the lines of several threads and processes do not mix.
    pub(crate) fn tell(&self, event: &Event) -> io::Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        OpenOptions::new().create(true).append(true).open(self.folder.join(EVENTS))?.write_all(&line)
    }
}

/// A list in the environment, with one more item.
fn appended(variable: &str, item: OsString) -> (OsString, OsString) {
    let mut list = env::var_os(variable).unwrap_or_default();
    if !list.is_empty() {
        list.push(":");
    }
    list.push(item);
    (variable.into(), list)
}
