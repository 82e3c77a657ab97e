//! Runs the user's program once under our layer, and gathers what the layer saw.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use shaderproof_layer::protocol::{Event, Pixels, Request};

use super::process::{self, End, Watch};
use crate::emitter::Diagnostic;
use crate::gpu::{DeviceInfo, Message, SetupError, list_devices, shield_layer};
use crate::runner::CaseResult;
use crate::runner::pool::{Cut, keep_driver_cache};

/// The layer's library, which is installed beside the command.
const LIBRARY: &str = "shaderproof-layer";

/// A program, and what is wanted of it.
pub(crate) struct Launch<'a> {
    /// The program, and then its arguments.
    pub command: &'a [OsString],
    /// In rising order.
    pub frames: &'a [u32],
    pub validate: bool,
    /// Part of the name of the device that it must draw on.
    pub device: Option<&'a str>,
    pub cache: Option<&'a Path>,
    pub watch: Watch<'a>,
}

/// What one run of a program showed.
pub(crate) struct Observed {
    request: Request,
    end: End,
    printed: String,
    has_instance: bool,
    is_validated: bool,
    device_name: Option<String>,
    pub device: Option<DeviceInfo>,
    /// The extensions that it was not offered.
    hidden: BTreeSet<String>,
    has_presented: bool,
    /// The pictures of each frame that it reached.
    pub frames: BTreeMap<u32, Vec<Pixels>>,
    pub messages: Vec<Message>,
    /// What it did that cannot be recorded.
    pub faults: Vec<Diagnostic>,
}

impl Launch<'_> {
    /// The name of the program's file.
    pub fn program(&self) -> String {
        let path = Path::new(&self.command[0]);
        path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
    }

    /// Runs it, with `folder` for all that the layer writes.
    pub fn run(&self, folder: PathBuf) -> Result<Observed, Cut> {
        let cannot = |what: &str, error: std::io::Error| Cut::CannotStart(format!("cannot {what}: {error}"));
        let request = Request { folder, frames: self.frames.into(), validate: self.validate };
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        shield_layer(&mut command);
        command.envs(request.prepare(&library()?).map_err(|error| cannot("set up the layer", error))?);
        if let Some(cache) = self.cache {
            keep_driver_cache(&mut command, cache);
        }

        let is_done = || request.events().is_ok_and(|events| events.last() == Some(&Event::Done));
        let (end, printed) = process::run(command, self.watch, is_done)
            .map_err(|error| cannot(&format!("run `{}`", self.program()), error))?;
        if end == End::Interrupted {
            return Err(Cut::Interrupted);
        }
        let events = request.events().map_err(|error| cannot("read what the layer wrote", error))?;
        let mut observed = Observed::new(request, end, printed, events);
        observed.device = observed.device_name.as_deref().map(|name| self.describe(name)).transpose()?;
        self.check_machine(&observed).map_err(Cut::CannotStart)?;
        Ok(observed)
    }

    /// The layer knows only the name of the program's device, since an instance of Vulkan 1.0 cannot ask for more.
    fn describe(&self, name: &str) -> Result<DeviceInfo, Cut> {
        let survey = list_devices().map_err(|error| Cut::CannotStart(error.to_string()))?;
        let device = survey.devices.into_iter().find(|device| device.name == name).ok_or_else(|| {
            Cut::CannotStart(format!(
                "the program draws on {name}, which shaderproof cannot find: give both the same VK_DRIVER_FILES"
            ))
        })?;
        Ok(DeviceInfo { layer: survey.layer.filter(|_| self.validate), ..device })
    }

    fn check_machine(&self, observed: &Observed) -> Result<(), String> {
        if self.validate && observed.device.is_some() && !observed.is_validated {
            return Err(SetupError::LayerDeaf("anything of the program").to_string());
        }
        match observed.device.as_ref().zip(self.device) {
            Some((device, wanted)) if !device.matches(wanted) => Err(format!(
                "the program draws on {}, which does not match `{wanted}`. VK_DRIVER_FILES chooses its driver",
                device.name
            )),
            _ => Ok(()),
        }
    }
}

fn library() -> Result<PathBuf, Cut> {
    let path = std::env::current_exe().unwrap_or_default().with_file_name(LIBRARY);
    if !path.is_file() {
        return Err(Cut::CannotStart(format!("{} is missing: install it beside the command", path.display())));
    }
    Ok(path)
}

impl Observed {
    fn new(request: Request, end: End, printed: String, events: Vec<Event>) -> Self {
        let mut observed = Self {
            request,
            end,
            printed,
            has_instance: false,
            is_validated: false,
            device_name: None,
            device: None,
            hidden: BTreeSet::new(),
            has_presented: false,
            frames: BTreeMap::new(),
            messages: Vec::new(),
            faults: Vec::new(),
        };
        events.into_iter().for_each(|event| observed.take(event));
        observed
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Instance { validated } => {
                self.has_instance = true;
                self.is_validated |= validated;
            }
            Event::Hidden { extensions } => self.hidden.extend(extensions),
            Event::Device { name } => self.device_name = Some(name),
            Event::Message { id, is_error, text } => {
                self.messages.push(Message { id, text, is_error, allowed: false, place: None });
            }
            Event::Fault { text } => self.faults.push(Diagnostic::new(text)),
            Event::Frame { number, presented, pictures } => {
                self.has_presented |= presented;
                self.frames.insert(number, pictures);
            }
            Event::Done => {}
        }
    }

    /// The capture of a frame, if it could be recorded.
    pub fn recording(&self, frame: u32) -> Option<PathBuf> {
        Some(self.request.recording(frame)).filter(|folder| self.faults.is_empty() && folder.is_dir())
    }

    /// The result of a program that did not draw all that was wanted, or did not end well.
    pub fn shortfall(&self, case: &str) -> Option<CaseResult> {
        let lacking = self.request.frames.iter().find(|frame| !self.frames.contains_key(frame));
        let when = match lacking {
            _ if !self.has_instance => " without reaching Vulkan".into(),
            Some(frame) => format!(" before frame {frame}"),
            None => String::new(),
        };
        let problem = |deed: String| self.advised(Diagnostic::new(format!("the program {deed}{when}")));
        let mut result = match self.end {
            End::Done | End::Interrupted if lacking.is_none() => return None,
            End::Exited(status) if status.success() && lacking.is_none() => return None,
            End::Done | End::Interrupted => CaseResult::failed(case, [problem("was ended".into())]),
            End::Exited(status) => match status.code() {
                Some(code) => CaseResult::failed(case, [problem(format!("exited with code {code}"))]),
                None => CaseResult::crashed(case, problem(format!("crashed ({status})"))),
            },
            End::TimedOut => {
                let problem = problem("ran out of time".into()).help("--timeout gives it longer");
                CaseResult { problems: vec![problem], ..CaseResult::timed_out(case) }
            }
        };
        result.problems.extend(self.faults.iter().cloned());
        Some(CaseResult { driver_output: self.printed.clone(), ..result })
    }

    fn advised(&self, problem: Diagnostic) -> Diagnostic {
        if !self.has_instance {
            problem.help("it must use the system's Vulkan loader, and keep the environment that it is started with")
        } else if !self.has_presented && !self.frames.is_empty() && self.request.frames != [1] {
            problem.help("a program that never presents has one frame")
        } else if !self.hidden.is_empty() && self.frames.is_empty() {
            let hidden = Vec::from_iter(self.hidden.iter().map(String::as_str)).join(" ");
            problem.help(format!("the layer cannot record these extensions, and hid them: {hidden}"))
        } else {
            problem
        }
    }
}
