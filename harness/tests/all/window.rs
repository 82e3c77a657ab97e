//! `view`, on an X server of its own and with validation on, which fails the command if the window draws an error.

#![cfg(all(target_os = "linux", feature = "window"))]

use std::process::Command;

use shaderproof::Picture;

use crate::support::{Running, Sandbox, assert_has, eventually, exited};

struct Desktop<'a> {
    sandbox: &'a Sandbox,
    server: Running,
    display: String,
    window: String,
}

impl<'a> Desktop<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", "exec Xvfb -displayfd 1 -screen 0 1000x760x24 -nolisten tcp -noreset 2>/dev/null"]);
        let server = Running::start(command);
        let display = format!(":{}", server.until("\n").trim());
        Self { sandbox, server, display, window: String::new() }
    }

    #[track_caller]
    fn tool(&self, line: &str) -> String {
        let words = shlex::split(&line.replace("WINDOW", &self.window)).unwrap();
        exited(0, Command::new(&words[0]).args(&words[1..]).env("DISPLAY", &self.display).output().unwrap())
    }

    /// Starts the command, and gives its window the keyboard once it shows a scene.
    fn open(&mut self, arguments: &str) -> Running {
        let mut command = self.sandbox.command(arguments);
        command.env("DISPLAY", &self.display).env_remove("WAYLAND_DISPLAY");
        let view = Running::start(command);
        self.window = self.tool("timeout 120 xdotool search --sync --name 'toml - shaderproof'").trim().into();
        self.tool("xdotool windowfocus --sync WINDOW");
        view
    }

    fn keys(&self, keys: &str) {
        self.tool(&format!("xdotool key {keys}"));
    }

    fn screenshot(&self) -> Picture {
        let path = self.sandbox.path(".screen/shot.png");
        self.sandbox.write(".screen/shot.png", "");
        self.tool(&format!("import -silent -window WINDOW 'PNG24:{}'", path.display()));
        Picture::read(&path).unwrap()
    }

    /// Waits until the window shows all of a 16 by 8 picture at this scale, pixel for pixel.
    #[track_caller]
    fn shows(&self, picture: &Picture, scale: usize) {
        let (texels, _) = picture.texels.as_chunks::<4>();
        let row = |y: usize| -> Vec<u8> { (0..16 * scale).flat_map(|x| texels[y * 16 + x / scale]).collect() };
        let rows: Vec<_> = (0..8).map(row).collect();
        eventually("the picture on the screen", || {
            let screen = self.screenshot();
            let left = (screen.width as usize).saturating_sub(16 * scale) / 2 * 4;
            let lines: Vec<_> = screen.texels.chunks(screen.width as usize * 4).map(|line| &line[left..]).collect();
            let is_picture =
                |lines: &[&[u8]]| lines.iter().enumerate().all(|(y, line)| line.starts_with(&rows[y / scale]));
            lines.windows(8 * scale).any(is_picture)
        });
    }
}

impl Drop for Desktop<'_> {
    /// A server that is asked to end removes its socket.
    fn drop(&mut self) {
        self.server.terminate();
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
}

/// What a headless run draws for the gradient with this blue.
fn headless(blue: f64) -> Picture {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", blue, "");
    sandbox.expect(0, "bless");
    golden(&sandbox, "a")
}

fn golden(sandbox: &Sandbox, scene: &str) -> Picture {
    Picture::read(&sandbox.path(format!("golden-images/{scene}/color.png"))).unwrap()
}

#[test]
fn the_window_shows_each_save_and_accepts_it() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("a", 0.2, "");
    sandbox.expect(0, "bless");
    let (before, after) = (golden(&sandbox, "a"), headless(0.8));
    let mut desktop = Desktop::new(&sandbox);
    let view = desktop.open("view scenes/a.toml");
    assert_has(&view.until("Pass    scenes/a.toml"), "validation layer");
    desktop.shows(&before, 60);

    sandbox.save("scenes/a.toml", sandbox.read("scenes/a.toml").replace("0.2", "0.8"));
    view.until("128 of 128 pixels differ");
    desktop.shows(&after, 60);
    desktop.keys("1");
    desktop.shows(&before, 60);
    desktop.tool("xdotool mousemove --window WINDOW 480 200 key 2 minus minus");
    desktop.shows(&after, 15);

    // The error is drawn below the picture, which stays.
    let (shader, clean) = (sandbox.read("scenes/gradient.frag"), desktop.screenshot());
    sandbox.save("scenes/gradient.frag", shader.replace("= uColor", "= uColour"));
    view.until("scenes/gradient.frag:4: error");
    eventually("the error", || desktop.screenshot().pixel(2, 630) != clean.pixel(2, 630));
    desktop.shows(&after, 15);
    desktop.keys("a 0");
    desktop.tool("xdotool windowsize WINDOW 1 1 sleep 0.2 windowsize WINDOW 800 700");
    assert_eq!(golden(&sandbox, "a"), before);
    sandbox.save("scenes/gradient.frag", shader);
    view.until("128 of 128 pixels differ");
    desktop.shows(&after, 50);

    desktop.tool("xdotool windowunmap --sync WINDOW windowsize WINDOW 640 600 windowmap --sync WINDOW");
    desktop.shows(&after, 40);
    let unread = desktop.screenshot();
    desktop.tool("xdotool windowfocus --sync WINDOW mousemove --window WINDOW 300 300");
    eventually("the pixel readout", || desktop.screenshot() != unread);

    desktop.keys("a");
    view.until("wrote golden-images/a/color.png");
    assert_eq!(golden(&sandbox, "a"), after);
    view.until("Pass    scenes/a.toml");
    desktop.keys("q");
    assert_eq!(view.ends(0), "");
}

#[test]
fn a_save_ends_a_render_that_hangs() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    sandbox.slow_scene();
    let (quick, slow) = (sandbox.read("scenes/a.toml"), sandbox.read("scenes/slow.toml"));
    let mut desktop = Desktop::new(&sandbox);
    let view = desktop.open("view scenes/a.toml --timeout 1000");
    view.until("Pass    scenes/a.toml");
    sandbox.save("scenes/a.toml", slow);
    std::thread::sleep(std::time::Duration::from_millis(500));
    sandbox.save("scenes/a.toml", quick);
    assert!(view.until("scenes/a.toml").starts_with("Pass "));
    desktop.keys("q");
    view.ends(0);
}

#[test]
fn a_review_accepts_only_what_was_seen_and_is_not_stale() {
    let sandbox = Sandbox::project();
    let names = ["a", "b", "c"];
    names.iter().for_each(|name| sandbox.gradient_scene(name, 0.2, ""));
    sandbox.expect(0, "bless");
    let (before, after) = (golden(&sandbox, "a"), headless(0.8));
    names.iter().for_each(|name| sandbox.gradient_scene(name, 0.8, ""));
    sandbox.expect(1, "run");

    let mut desktop = Desktop::new(&sandbox);
    let view = desktop.open("view");
    desktop.shows(&after, 60);
    desktop.keys("a");
    view.until("wrote golden-images/a/color.png");
    desktop.keys("r");
    view.until("rejected scenes/b.toml");
    desktop.tool("timeout 120 xdotool search --sync --name scenes/c.toml");
    sandbox.gradient_scene("c", 0.6, "");
    sandbox.expect(1, "run scenes/c.toml");
    desktop.keys("a");
    view.until("refused scenes/c.toml");
    desktop.keys("q");
    assert_has(&view.ends(1), "1 accepted, 1 rejected, 1 undecided");
    assert_has(&sandbox.expect(1, "bless scenes/b.toml"), "was rejected");
    assert_eq!(names.map(|name| golden(&sandbox, name)), [after, before.clone(), before]);
}

#[test]
fn every_changed_output_is_shown_before_any_is_accepted() {
    let sandbox = Sandbox::project();
    let shader = "#version 330\nout vec4 one;\nout vec4 two;\nvoid main() { one = vec4(0.2); two = vec4(0.6); }\n";
    sandbox.write("scenes/two.frag", shader);
    sandbox.write("scenes/a.toml", "size = [16, 8]\n[[pass]]\nshader = ['quad.vert', 'two.frag']\nmesh = 'quad'\n");
    let grey = |level| Picture { texels: [level, level, level, 255].repeat(128), ..headless(0.0) };
    let mut desktop = Desktop::new(&sandbox);
    let view = desktop.open("view scenes/a.toml");
    desktop.shows(&grey(51), 60);
    desktop.keys("a");
    desktop.shows(&grey(153), 60);
    assert!(!sandbox.path("golden-images").exists());
    desktop.keys("a");
    assert_has(&view.until("wrote golden-images/a/two.png"), "wrote golden-images/a/one.png");
    view.until("Pass    scenes/a.toml");

    // A scene without goldens shows what its expectations read.
    std::fs::remove_dir_all(sandbox.path("golden-images")).unwrap();
    sandbox.probe_scene("a", true);
    desktop.shows(&headless(0.5), 60);
    view.terminate();
    view.ends(0);
}

#[test]
fn without_a_display_view_says_so() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("a", true);
    let without = |arguments, code| {
        let mut command = sandbox.command(arguments);
        exited(code, command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").output().unwrap())
    };
    assert_has(&without("view scenes/a.toml", 3), "there is no display");
    without("run", 0);
}
