//! What the window shows, and how keys and the pointer change that. Knows nothing of winit or Vulkan.

use super::canvas::Color;
use super::shot::{Output, Shot};
use crate::picture::Picture;
use crate::runner::saved::Render;

/// The least and the most screen pixels to one of the picture.
const SCALES: (f64, f64) = (1.0 / 64.0, 256.0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    Golden,
    #[default]
    Actual,
    Diff,
}

/// Where the picture lies in the window.
#[derive(Clone, Copy, Default)]
pub(super) struct Placement {
    /// Its top left corner.
    pub origin: [f64; 2],
    pub scale: f64,
}

impl Placement {
    /// The column (axis 0) or row (1) of a picture with `count` of them that lies at `at` in the window.
    pub fn index(self, axis: usize, at: f64, count: u32) -> Option<u32> {
        let index = ((at - self.origin[axis]) / self.scale).floor();
        (0.0..f64::from(count)).contains(&index).then_some(index as u32)
    }
}

/// How a picture's values become colours.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Tone {
    /// The one channel that is shown, as grey.
    pub channel: Option<usize>,
    pub stops: i32,
    /// Whether the least value is black and the greatest white, where that is not the format's default.
    pub stretched: Option<bool>,
}

#[derive(Default)]
pub(crate) struct View {
    pub(super) shot: Option<Shot>,
    /// The pictures are those of an earlier render, since the last one gave none.
    pub(super) is_stale: bool,
    pub(super) output: usize,
    role: Role,
    pub(super) tone: Tone,
    /// Where the picture was last painted, and whether the user put it there.
    pub(super) placement: (Placement, bool),
    /// The middle of the picture's part of the window.
    pub(super) middle: [f64; 2],
    pub(super) pointer: Option<[f64; 2]>,
    pub(super) is_dragging: bool,
    /// The colours of the picture on show, once they have been worked out.
    pub(super) colors: Option<Vec<Color>>,
    /// The answer to the last key.
    pub notice: String,
    /// Where this case stands among others, such as `2 of 5`.
    pub progress: String,
    /// The director's keys.
    pub keys: &'static str,
}

impl View {
    /// Shows a render. Of the same case, it keeps the output, zoom and tone, and the last pictures if it has none.
    pub fn update(&mut self, mut shot: Shot) {
        let before = self.shot.take().filter(|before| before.name == shot.name);
        if before.is_none() {
            (self.tone, self.role, self.placement.1) = Default::default();
        }
        let mut before = before.map(|before| before.outputs).unwrap_or_default();
        let shown = before.get(self.output).map(|output| output.name.clone());
        self.is_stale = shot.outputs.is_empty() && !before.is_empty();
        if self.is_stale {
            shot.outputs.append(&mut before);
        }
        self.output = shot.outputs.iter().position(|output| Some(&output.name) == shown.as_ref()).unwrap_or(0);
        (self.shot, self.colors) = (Some(shot), None);
        self.notice.clear();
    }

    /// The record of the pictures on show, if the user has had each of them on the screen. Else shows
    /// the next that they have not, or says why there is nothing to accept.
    pub fn seen_render(&mut self) -> Option<&Render> {
        let shot = self.shot.as_ref()?;
        if shot.render.is_none() {
            self.notice = "there is no picture to accept".into();
        } else if let Some(unseen) = shot.outputs.iter().position(|output| output.awaits_a_look) {
            self.notice = format!("look at `{}` first; press a again to accept", shot.outputs[unseen].name);
            (self.output, self.role, self.colors) = (unseen, Role::Actual, None);
            return None;
        }
        shot.render.as_ref()
    }

    /// The record of the pictures on show, if they could become goldens.
    pub fn render(&self) -> Option<&Render> {
        self.shot.as_ref()?.render.as_ref()
    }

    pub(super) fn title(&self) -> String {
        self.shot.as_ref().map_or("shaderproof".into(), |shot| format!("{} {} - shaderproof", shot.status, shot.name))
    }

    pub(super) fn output(&self) -> Option<&Output> {
        self.shot.as_ref()?.outputs.get(self.output)
    }

    /// The picture on show. Where the chosen one does not exist, that is the actual one.
    pub(super) fn picture(&self) -> Option<(Role, &Picture)> {
        let output = self.output()?;
        Some(match (self.role, &output.golden, &output.diff) {
            (Role::Golden, Some(golden), _) => (Role::Golden, golden),
            (Role::Diff, _, Some(diff)) => (Role::Diff, diff),
            _ => (Role::Actual, &output.actual),
        })
    }

    /// Notes that the picture on show has been painted.
    pub(super) fn mark_seen(&mut self) {
        let role = self.picture().map(|(role, _)| role);
        if let (Some(shot), Some(Role::Actual | Role::Diff)) = (&mut self.shot, role) {
            shot.outputs[self.output].awaits_a_look = false;
        }
    }

    /// Acts on a key, and says whether it is one of the view's.
    pub(super) fn press(&mut self, key: char) -> bool {
        let outputs = self.shot.as_ref().map_or(1, |shot| shot.outputs.len().max(1));
        let channels = self.output().map_or(0, |output| output.actual.format.channels().len());
        match key {
            '1' => self.role = Role::Golden,
            '2' => self.role = Role::Actual,
            '3' => self.role = Role::Diff,
            ' ' => self.role = if self.role == Role::Golden { Role::Actual } else { Role::Golden },
            'o' => (self.output, self.tone) = ((self.output + 1) % outputs, Tone::default()),
            'c' => self.tone.channel = Some(self.tone.channel.map_or(0, |at| at + 1)).filter(|&at| at < channels),
            'e' => self.tone.stops = (self.tone.stops + 1).min(32),
            'E' => self.tone.stops = (self.tone.stops - 1).max(-32),
            's' => self.tone.stretched = Some(!self.is_stretched()),
            '+' | '=' => self.zoom(2.0),
            '-' => self.zoom(0.5),
            '0' => self.placement.1 = false,
            _ => return false,
        }
        self.colors = None;
        self.notice.clear();
        true
    }

    /// Integers and depths say little until they are stretched.
    pub(super) fn is_stretched(&self) -> bool {
        let format = self.output().map(|output| output.actual.format);
        let by_default = format.is_some_and(|format| format.is_integer() || format.channels()[0].letter == 'D');
        self.tone.stretched.unwrap_or(by_default)
    }

    /// Zooms about the pointer.
    pub(super) fn zoom(&mut self, factor: f64) {
        let Placement { origin, scale: before } = self.placement.0;
        let anchor = self.pointer.unwrap_or(self.middle);
        if before > 0.0 {
            let scale = (before * factor).clamp(SCALES.0, SCALES.1);
            let origin = [0, 1].map(|axis| anchor[axis] + (origin[axis] - anchor[axis]) * scale / before);
            self.placement = (Placement { origin, scale }, true);
        }
    }

    pub(super) fn move_pointer(&mut self, to: [f64; 2]) {
        let Placement { origin, scale } = self.placement.0;
        if let (Some(from), true) = (self.pointer.replace(to), self.is_dragging && scale > 0.0) {
            let origin = [0, 1].map(|axis| origin[axis] + to[axis] - from[axis]);
            self.placement = (Placement { origin, scale }, true);
        }
    }
}
