//! Finding one's way in the HTML report: links, history, reloads, filters, marks and keys.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use serde_json::json;
use shaderproof::texel::Named;
use shaderproof::{Format, Picture};

use crate::browser::Browser;
use crate::report::{open, shown_at};
use crate::support::{Sandbox, assert_has};

/// Waits until the page shows a case, and requires that the address names it.
#[track_caller]
fn is_at(browser: &mut Browser, name: &str) {
    browser.until(&format!("document.querySelector('main h2')?.textContent === {name:?}"));
    assert_eq!(browser.eval("decodeURIComponent(location.hash.slice(1))"), name);
}

fn place(browser: &mut Browser) -> String {
    browser.until("document.querySelector('.readout td')");
    browser.texts(".readout th").remove(0)
}

#[test]
fn the_address_names_the_case_on_screen_and_history_moves_between_cases() {
    let sandbox = Sandbox::project();
    for (name, passes) in [("a", false), ("b é 50%", false), ("c", true)] {
        sandbox.probe_scene(name, passes);
    }
    sandbox.expect(1, "run");
    let [a, b, c] = ["scenes/a.toml", "scenes/b é 50%.toml", "scenes/c.toml"];
    let mut browser = open(&sandbox);
    is_at(&mut browser, a);
    assert_eq!(place(&mut browser), "Pixel (0, 7), mark 1 of 1");
    browser.type_text("j");
    is_at(&mut browser, b);
    browser.click("#filters .passed");
    is_at(&mut browser, c);
    for (step, name) in [("back", b), ("back", a), ("forward", b)] {
        browser.eval(&format!("history.{step}()"));
        is_at(&mut browser, name);
    }
    browser.type_text("/s/a.");
    is_at(&mut browser, a);
    browser.type_text("zzz");
    assert_eq!(browser.eval("location.hash"), "");

    browser.eval(&format!("location.hash = {b:?}"));
    is_at(&mut browser, b);
    browser.eval("location.hash = 'scenes/gone.toml'");
    browser.until("document.querySelector('main').innerText.includes('no case called scenes/gone.toml')");
    browser.assert_quiet();
}

/// Serves a folder on this machine, and lets a browser keep its files for an hour, as a store of CI artifacts does.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/index.html", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let folder = folder.clone();
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(path) = request.first().and_then(|line| line.split([' ', '?']).nth(1)) else { return };
                let body = std::fs::read(folder.join(&path[1..])).unwrap();
                let head =
                    format!("HTTP/1.0 200 OK\r\nCache-Control: max-age=3600\r\nContent-Length: {}\r\n\r\n", body.len());
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            });
        }
    });
    address
}

#[test]
fn a_reload_over_http_shows_the_pictures_of_the_new_run() {
    let sandbox = Sandbox::project();
    sandbox.gradient_scene("sky", 0.2, "");
    sandbox.expect(1, "run");
    let mut browser = open(&sandbox);
    let shows_blue = |blue| format!("document.querySelectorAll('.readout .actual small')[2]?.textContent === '{blue}'");
    browser.call("Page.navigate", json!({ "url": serve(sandbox.path("shaderproof-out")) }));
    browser.until(&format!("location.protocol === 'http:' && {}", shows_blue(51)));
    sandbox.gradient_scene("sky", 0.8, "");
    sandbox.expect(1, "run");
    browser.call("Page.reload", json!({}));
    browser.until(&shows_blue(204));
    browser.assert_quiet();
}

#[test]
fn five_wrong_pixels_are_ringed_and_can_be_visited_and_pinned() {
    let sandbox = Sandbox::new();
    let mut frame = image::RgbImage::new(1920, 1080);
    frame.save(sandbox.path("golden.png")).unwrap();
    let wrong = [(1900, 30), (960, 540), (100, 700), (101, 700), (5, 1075)];
    wrong.into_iter().zip(20..).for_each(|(at, level)| frame[at].0[1] = level);
    frame.save(sandbox.path("frame.png")).unwrap();
    sandbox.expect(1, "compare golden.png frame.png");
    let mut browser = open(&sandbox);
    assert_eq!(place(&mut browser), "Pixel (5, 1075), the worst");
    browser.type_text("5");
    let width = browser.eval("document.querySelector('.pane canvas').width").as_f64().unwrap();
    let on_ring = [0.5 + 9.0 / width, 0.5];
    assert_eq!(shown_at(&mut browser, on_ring)[0], 255);
    browser.type_text("m");
    assert_eq!(shown_at(&mut browser, on_ring), json!([0, 0, 0]));

    for (key, seen) in [("n", "(1900, 30), mark 1"), ("n", "(960, 540), mark 2"), ("nnN", "(100, 700), mark 3")] {
        browser.type_text(key);
        assert_eq!(place(&mut browser), format!("Pixel {seen} of 5, pinned"));
    }
    browser.type_text("0");
    let [left, right] = [0.4, 0.6].map(|x| browser.point_in(".stage", [x, 0.4]));
    browser.drag(left, left);
    let pinned = place(&mut browser);
    browser.hover(right);
    browser.type_text("++++++");
    assert!(pinned.ends_with("pinned") && place(&mut browser) == pinned, "{pinned}");
    browser.press("Escape");
    browser.hover(left);
    browser.until("!document.querySelector('.readout th').textContent.includes('pinned')");
    browser.assert_quiet();
}

#[test]
fn the_list_counts_kinds_and_keys_act_on_the_output_in_view() {
    let sandbox = Sandbox::project();
    sandbox
        .write("scenes/many.frag", "#version 330\nuniform vec4 u;\nout vec4 a, b, c;\nvoid main() { a = b = c = u; }");
    let scene = |red| {
        format!(
            "size = [8, 8]\n[[pass]]\nshader = ['quad.vert', 'many.frag']\nmesh = 'quad'\nbind.u = [{red}, 0, 0, 1]"
        )
    };
    sandbox.write("scenes/many.toml", scene(0.5));
    sandbox.expect(0, "bless");
    sandbox.write("scenes/many.toml", scene(0.9));
    sandbox.gradient_scene("new", 0.5, "");
    sandbox.probe_scene("probe", false);
    sandbox.write("scenes/typo.toml", format!("{} = 1", "long_".repeat(40)));
    sandbox.expect(1, "run");

    let mut browser = open(&sandbox);
    assert_eq!(browser.texts("#kinds button"), ["1 changed picture", "1 no golden", "1 expectation", "1 error"]);
    assert_has(&browser.texts(".row .reason")[0], "3 outputs changed; a: 64 of 64 pixels differ");
    let is_whole = "node => node.scrollWidth <= node.clientWidth && node.scrollHeight <= node.clientHeight";
    assert_eq!(browser.eval(&format!("[...document.querySelectorAll('.row, .reason')].every({is_whole})")), true);

    place(&mut browser);
    browser.press("PageDown");
    browser.until("document.querySelector('.viewer.active:not(:first-of-type) .readout td')");
    browser.type_text("c");
    let channel = |viewer| format!("{viewer} [aria-label=Channel] [aria-pressed=true]");
    assert_eq!(browser.texts(&channel(".viewer.active")), ["RGBA"]);
    assert_eq!(browser.texts(&channel(".viewer:first-of-type")), ["RGB"]);
    browser.click("#kinds .expectation");
    assert_eq!(browser.texts(".row .file"), ["probe.toml"]);
    browser.assert_quiet();
}

#[test]
fn values_are_short_whole_and_in_view_on_a_narrow_screen() {
    let sandbox = Sandbox::new();
    let format = Format::from_name("R16G16B16A16_SFLOAT").unwrap();
    for (name, pixel) in [("golden.exr", [0.01, -1234.0, 6.1e-5, 1.0]), ("frame.exr", [0.3, 1234.0, -6.1e-5, 0.5])] {
        let mut texels = Vec::new();
        (0..40 * 40).for_each(|_| format.encode(pixel, &mut texels));
        Picture { width: 40, height: 40, format, texels }.write(&sandbox.path(name)).unwrap();
    }
    assert_has(&sandbox.expect(1, "compare golden.exr frame.exr"), "golden (0.01, -1234.0, 6.1e-5, 1.0)");
    let mut browser = open(&sandbox);
    let metrics = json!({ "width": 400, "height": 700, "deviceScaleFactor": 1, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", metrics);
    place(&mut browser);
    assert_eq!(browser.texts(".readout .golden td"), ["0.01", "-1234", "0.000061", "1"]);
    browser.eval("document.querySelector('.toolbar').scrollIntoView()");
    let fits = "node => node.scrollWidth <= node.clientWidth && node.getBoundingClientRect().right <= 400 \
                && node.getBoundingClientRect().bottom <= 700";
    assert_eq!(browser.eval(&format!("[...document.querySelectorAll('.readout td')].every({fits})")), true);
    browser.assert_quiet();
}
