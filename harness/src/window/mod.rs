//! The window of `shaderproof view`. It shows pictures that workers have saved, and renders no scene itself.
//!
//! A frame is painted on the CPU, so that each pixel on the screen is exactly that of the picture.

mod canvas;
mod paint;
mod shot;
mod view;

use std::sync::Arc;

use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{ElementState, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop, EventLoopProxy};
use winit::keyboard::{Key, ModifiersState, NamedKey};
use winit::window::{Window, WindowId};

pub(crate) use shot::Shot;
pub(crate) use view::View;

use crate::gpu::{Message, Presented, Presenter, Validation};

/// What decides which pictures the window shows, and what becomes of them.
pub(crate) trait Director {
    /// Acts on a key that the view has no use for. Says whether the window stays open.
    fn press(&mut self, key: char, view: &mut View) -> bool;
}

/// What another thread tells the window.
pub(crate) enum Update {
    /// Show this render. The text is printed once it is on the screen.
    Shot(Box<Shot>, String),
    Close,
}

/// A connection to the display.
pub(crate) struct Display(EventLoop<Update>);

impl Display {
    /// Fails with a message for the user.
    pub fn connect() -> Result<Self, String> {
        let advice = "`shaderproof run --watch` and the HTML report need none";
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if cfg!(all(unix, not(target_os = "macos")))
            && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
        {
            return Err(format!("there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set. {advice}"));
        }
        // winit panics when one of the libraries that it loads is missing.
        match std::panic::catch_unwind(|| EventLoop::with_user_event().build()) {
            Ok(Ok(events)) => Ok(Self(events)),
            Ok(Err(error)) => {
                // winit starts its messages with a place in its own source.
                let text = error.to_string();
                Err(format!("the display cannot be opened: {}. {advice}", text.rsplit(": ").next().unwrap_or_default()))
            }
            Err(_) => Err("the display cannot be opened. On Debian or Ubuntu: apt install libxkbcommon-x11-0".into()),
        }
    }

    pub fn sender(&self) -> EventLoopProxy<Update> {
        self.0.create_proxy()
    }

    /// Opens the window, and returns when it has closed. `say` gets the texts of [`Update::Shot`].
    ///
    /// Gives what the validation layer said of the window, or why it failed.
    pub fn run(
        self,
        view: &mut View,
        director: &mut dyn Director,
        validation: Validation,
        say: &dyn Fn(&str),
    ) -> Result<Vec<Message>, String> {
        let mut app = App {
            view,
            director,
            validation,
            say,
            screen: None,
            unsaid: String::new(),
            modifiers: ModifiersState::empty(),
            outcome: Ok(Vec::new()),
        };
        self.0.run_app(&mut app).map_err(|error| format!("the display was lost: {error}"))?;
        app.outcome
    }
}

struct App<'a> {
    view: &'a mut View,
    director: &'a mut dyn Director,
    validation: Validation,
    say: &'a dyn Fn(&str),
    screen: Option<(Presenter, Arc<Window>)>,
    unsaid: String,
    modifiers: ModifiersState,
    outcome: Result<Vec<Message>, String>,
}

impl App<'_> {
    fn open(&self, events: &ActiveEventLoop) -> Result<(Presenter, Arc<Window>), String> {
        let attributes =
            Window::default_attributes().with_title("shaderproof").with_inner_size(LogicalSize::new(960, 720));
        let window = Arc::new(events.create_window(attributes).map_err(|error| error.to_string())?);
        Ok((Presenter::new(&window, self.validation).map_err(|error| error.to_string())?, window))
    }

    fn fail(&mut self, events: &ActiveEventLoop, reason: String) {
        self.outcome = Err(format!("the window failed: {reason}"));
        events.exit();
    }

    fn redraw(&mut self, events: &ActiveEventLoop) {
        let Some((presenter, window)) = &mut self.screen else { return };
        let presented = presenter.present(|size| paint::frame(self.view, size, window.scale_factor()));
        if let Ok(messages) = &mut self.outcome {
            messages.extend(presenter.messages());
        }
        match presented {
            Ok(Presented::Again) => window.request_redraw(),
            Ok(Presented::Shown | Presented::Hidden) => {
                window.set_title(&self.view.title());
                (self.say)(&std::mem::take(&mut self.unsaid));
            }
            Err(error) => self.fail(events, error.to_string()),
        }
    }

    /// Says whether the window stays open.
    fn press(&mut self, KeyEvent { logical_key, repeat, .. }: KeyEvent) -> bool {
        let key = match logical_key {
            _ if self.modifiers.intersects(!ModifiersState::SHIFT) => None,
            Key::Character(text) => text.chars().next(),
            Key::Named(NamedKey::Escape) => Some('q'),
            Key::Named(NamedKey::Tab) => Some('o'),
            Key::Named(NamedKey::Space) => Some(' '),
            Key::Named(NamedKey::ArrowRight) => Some('n'),
            Key::Named(NamedKey::ArrowLeft) => Some('p'),
            _ => None,
        };
        match key {
            Some('q') => false,
            // A key that is held down must not accept pictures that nobody has seen.
            Some(key) => self.view.press(key) || repeat || self.director.press(key, self.view),
            None => true,
        }
    }

    fn invalidate(&self) {
        if let Some((_, window)) = &self.screen {
            window.request_redraw();
        }
    }
}

impl ApplicationHandler<Update> for App<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.screen.is_none() {
            match self.open(events) {
                Ok(screen) => self.screen = Some(screen),
                Err(reason) => self.fail(events, reason),
            }
            self.invalidate();
        }
    }

    fn user_event(&mut self, events: &ActiveEventLoop, update: Update) {
        match update {
            Update::Shot(shot, text) => {
                self.view.update(*shot);
                self.unsaid += &text;
                self.invalidate();
            }
            Update::Close => events.exit(),
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::RedrawRequested if !events.exiting() => return self.redraw(events),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => return events.exit(),
            WindowEvent::ModifiersChanged(modifiers) => return self.modifiers = modifiers.state(),
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } if event.state.is_pressed() => {
                if !self.press(event) {
                    events.exit();
                }
            }
            WindowEvent::CursorMoved { position, .. } => self.view.move_pointer([position.x, position.y]),
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => {
                self.view.is_dragging = state == ElementState::Pressed;
            }
            WindowEvent::MouseWheel { delta, .. } => self.view.zoom(match delta {
                MouseScrollDelta::LineDelta(_, lines) => (f64::from(lines) / 4.0).exp2(),
                MouseScrollDelta::PixelDelta(moved) => (moved.y / 200.0).exp2(),
            }),
            WindowEvent::Resized(_) | WindowEvent::ScaleFactorChanged { .. } | WindowEvent::Occluded(false) => {}
            _ => return,
        }
        self.invalidate();
    }

    /// The swapchain must go while the display is still connected.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
        (self.say)(&self.unsaid);
    }
}
