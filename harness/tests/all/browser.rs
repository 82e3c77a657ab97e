//! Drives headless Chromium over its DevTools pipe, with real key and mouse events.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1400,1000";

/// Finds Chromium, and gives it standard input and output as the descriptors 3 and 4 that it expects.
const LAUNCH: &str = r#"exec "$(command -v chromium || command -v chromium-browser || command -v google-chrome)" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// Exceptions, and whatever reached the console.
    complaints: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let mut process = (Command::new("sh").args(["-c", LAUNCH, "sh"]).args(FLAGS.split_whitespace()))
            .args(is_root.then_some("--no-sandbox"))
            .args([&format!("--user-data-dir={}", profile.path().display()), "about:blank"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, calls: 0, complaints: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let session = browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.session = Some(session["sessionId"].clone());
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        browser.until("document.querySelector('#shown')?.textContent");
        browser
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").expect("Chromium is on PATH and running");
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium is not on PATH, or has ended");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{request}: {message}");
                return message["result"].take();
            }
            if let Some("Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded") =
                message["method"].as_str()
            {
                self.complaints.push(message);
            }
        }
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let params = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}\n{:?}", self.complaints);
        reply["result"]["value"].take()
    }

    /// Waits until a condition holds in the page.
    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        crate::support::eventually(condition, || self.eval(&format!("Boolean({condition})")) == true);
    }

    /// The text of each element that a selector matches, with its white space collapsed.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let each = "node => node.innerText.trim().replace(/\\s+/g, ' ')";
        serde_json::from_value(self.eval(&format!("Array.from(document.querySelectorAll({selector:?}), {each})")))
            .unwrap()
    }

    /// Types each character.
    pub fn type_text(&mut self, text: &str) {
        for key in text.chars() {
            self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key, "text": key }));
        }
    }

    /// Presses a key such as `Enter`.
    pub fn press(&mut self, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key }));
    }

    /// The point that lies these shares across and down an element.
    #[track_caller]
    pub fn point_in(&mut self, selector: &str, [x, y]: [f64; 2]) -> [f64; 2] {
        let bounds = self.eval(&format!("document.querySelector({selector:?}).getBoundingClientRect().toJSON()"));
        [("x", "width", x), ("y", "height", y)]
            .map(|(start, length, share)| bounds[start].as_f64().unwrap() + bounds[length].as_f64().unwrap() * share)
    }

    pub fn hover(&mut self, [x, y]: [f64; 2]) {
        self.call("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y }));
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        for (kind, [x, y]) in [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let centre = self.point_in(selector, [0.5, 0.5]);
        self.drag(centre, centre);
    }

    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.eval("0");
        assert_eq!(self.complaints, [] as [Value; 0]);
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = std::io::copy(&mut self.replies, &mut std::io::sink());
        let _ = self.process.wait();
    }
}
