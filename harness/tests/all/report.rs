//! The HTML report, opened from disk in Chromium.

use serde_json::{Value, json};
use shaderproof::texel::Named;
use shaderproof::{Format, Picture};

use crate::browser::Browser;
use crate::support::{Sandbox, assert_has};

const HOSTILE: &str = "<script>alert(1)<!--&amp; #?%41 <img src=x onerror=alert(2)>";

pub fn open(sandbox: &Sandbox) -> Browser {
    Browser::open(&sandbox.path("shaderproof-out/index.html"))
}

/// The colour that the first pane shows, these shares across and down it.
pub fn shown_at(browser: &mut Browser, [x, y]: [f64; 2]) -> Value {
    browser.eval(&format!(
        "{{ const from = document.querySelector('.pane canvas'), to = new OffscreenCanvas(1, 1).getContext('2d');
            to.drawImage(from, -Math.floor(from.width * {x}), -Math.floor(from.height * {y}));
            [...to.getImageData(0, 0, 1, 1).data].slice(0, 3) }}"
    ))
}

#[test]
fn a_failed_run_can_be_searched_compared_and_read() {
    let sandbox = Sandbox::project();
    for name in ["a-good", "sky", HOSTILE] {
        sandbox.gradient_scene(name, 0.2, "");
    }
    sandbox.expect(0, "bless");
    sandbox.gradient_scene("sky", 0.8, "");
    sandbox.gradient_scene(HOSTILE, 0.6, "");
    sandbox.write("scenes/z-broken.toml", "size = '</script><b>'");
    assert_has(&sandbox.expect(1, "run"), "report: shaderproof-out/index.html\n");

    let mut browser = open(&sandbox);
    let hostile = format!("{HOSTILE}.toml");
    assert_eq!(browser.texts(".row .file"), [&hostile, "sky.toml", "z-broken.toml", "a-good.toml"]);
    browser.until("document.querySelectorAll('.pane').length === 3");
    assert_eq!(browser.texts("main h2"), [format!("scenes/{hostile}")]);
    assert_eq!(browser.texts(".readout .actual td")[2], "0.600153");
    browser.type_text("jj");
    assert_has(&browser.texts(".diagnostic pre")[0], "'</script><b>'");
    assert_eq!(browser.eval("document.querySelectorAll('img, main script, pre b').length"), 0);

    browser.click("#filters .passed");
    assert_eq!(browser.texts(".row .file"), ["a-good.toml"]);
    browser.click("#filters .failed");
    browser.type_text("/SKY");
    assert_eq!(browser.texts(".row .file"), ["sky.toml"]);
    browser.press("Enter");
    browser.until("document.querySelector('.readout td')");
    assert_eq!(browser.texts(".command code"), ["shaderproof bless scenes/sky.toml"]);
    assert_eq!(browser.texts("tr.inner"), ["uColor vec4 +0"]);
    assert_has(&browser.texts("#about")[0], "Vulkan 1.");
    browser.eval("document.querySelector('.body details:last-child').open = true");
    browser.until("document.querySelector('.code')?.innerText.includes('gl_FragCoord.xy / vec2(16.0, 8.0)')");

    // The golden's blue is 51 and the actual one 204.
    browser.type_text("2");
    let blues = |browser: &mut Browser| [0.4, 0.6].map(|x| shown_at(browser, [x, 0.1])[2].clone());
    browser.type_text("cccc");
    assert_eq!(shown_at(&mut browser, [0.4, 0.1]), json!([51, 51, 51]));
    assert_eq!(blues(&mut browser), [51, 204]);
    let (handle, right) = (browser.point_in(".handle", [0.5, 0.5]), browser.point_in(".stage", [0.7, 0.5]));
    browser.drag(handle, right);
    assert_eq!(blues(&mut browser), [51, 51]);
    browser.type_text(&"[".repeat(20));
    assert_eq!(blues(&mut browser), [204, 204]);

    browser.type_text("3");
    for caption in ["Actual", "Golden"] {
        browser.until(&format!("document.querySelector('.caption').textContent === '{caption}'"));
    }

    browser.type_text("5");
    let near_centre = browser.point_in(".stage", [0.505, 0.51]);
    browser.hover(near_centre);
    browser.until("document.querySelector('.readout th').textContent.startsWith('Pixel (8, 4)')");
    let rows = ["Golden 0.529135 0.439112 0.20051 1.000255", "Actual 0.529135 0.439112 0.800204 1.000255"];
    assert_eq!(browser.texts(".readout tbody tr"), [rows[0], rows[1], "Difference 0 0 +0.6+153 0"]);
    browser.type_text("w");
    browser.press("ArrowRight");
    assert_eq!(browser.texts(".readout th")[0], "Pixel (1, 0), pinned");

    let background = "getComputedStyle(document.body).backgroundColor";
    let before = browser.eval(background);
    browser.type_text("t");
    assert_ne!(browser.eval(background), before);
    browser.assert_quiet();
}

#[test]
fn every_kind_of_target_shows_its_exact_values() {
    let cases: [(&str, [f64; 4], &[&str]); 9] = [
        ("A2B10G10R10_UNORM_PACK32", [1.0, 0.25, 0.0, 1.0], &["1.00001023", "0.2502256", "0.00000", "1.03"]),
        ("B10G11R11_UFLOAT_PACK32", [1.5, 40.0, 0.25, 1.0], &["1.5", "40", "0.25"]),
        ("B8G8R8A8_UNORM", [0.2, 0.4, 0.6, 0.0], &["0.20051", "0.400102", "0.600153", "0.0000"]),
        ("R16G16B16A16_SFLOAT", [-2.5, 1000.0, f64::NAN, f64::INFINITY], &["-2.5", "1000", "NaN", "Infinity"]),
        ("R16_UNORM", [0.5; 4], &["0.50000832768"]),
        ("R32G32_SINT", [-7.0, 2_000_000_001.0, 0.0, 0.0], &["-7", "2000000001"]),
        ("R32_SFLOAT", [3.1; 4], &["3.1"]),
        ("R32_UINT", [4_294_967_295.0; 4], &["4294967295"]),
        ("R8G8B8A8_UNORM", [0.2, 0.4, 0.6, 0.0], &["0.20051", "0.400102", "0.600153", "0.0000"]),
    ];
    let sandbox = Sandbox::new();
    for (name, odd, _) in cases {
        let format = Format::from_name(name).unwrap();
        for (folder, odd) in [("golden", [0.0; 4]), ("actual", odd)] {
            let mut texels = Vec::new();
            (0..35).for_each(|at| format.encode(if at == 17 { odd } else { [f64::from(at % 2); 4] }, &mut texels));
            let picture = Picture { width: 7, height: 5, format, texels };
            picture.write(&sandbox.path(format!("{folder}/{name}.{}", picture.extension()))).unwrap();
        }
    }
    sandbox.expect(1, "compare golden actual");

    let mut browser = open(&sandbox);
    for (name, _, values) in cases {
        browser.until(&format!("document.querySelector('.viewer h3 span')?.textContent.endsWith('{name}')"));
        assert_eq!(browser.texts(".readout th")[0], "Pixel (3, 2), the worst");
        assert_eq!(browser.texts(".readout .actual td"), values, "{name}");
        if name == "R32_SFLOAT" {
            browser.type_text("5EE");
            assert_eq!(shown_at(&mut browser, [0.5, 0.445]), json!([198, 198, 198]));
        }
        browser.type_text("j");
    }
    browser.assert_quiet();
}

#[test]
fn a_golden_without_alpha_is_opaque() {
    let sandbox = Sandbox::new();
    let colors = image::RgbImage::from_fn(32, 32, |x, y| [8 * x, 8 * y, x * y].map(|level| level as u8).into());
    let mut frame = image::DynamicImage::from(colors.clone()).into_rgba8();
    frame[(20, 9)].0[3] = 0;
    colors.save(sandbox.path("golden.png")).and(frame.save(sandbox.path("frame.png"))).unwrap();
    sandbox.expect(1, "compare golden.png frame.png");
    let mut browser = open(&sandbox);
    browser.until("document.querySelector('.readout td')");
    assert_eq!(browser.texts(".readout .golden small"), ["160", "72", "180", "255"]);
    assert_eq!(browser.texts(".readout .actual small"), ["160", "72", "180", "0"]);
    assert_eq!(browser.texts("[aria-label=Channel] [aria-pressed=true]"), ["A"]);
    browser.assert_quiet();
}

#[test]
fn an_audit_shows_what_proved_each_binding() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("gradient", true);
    sandbox.expect(0, "audit scenes/gradient.toml --coverage off --out shaderproof-out");
    let mut browser = open(&sandbox);
    assert_eq!(browser.texts("#title"), ["audit"]);
    browser.type_text("/gradient");
    let rows = browser.texts("tr");
    assert!(rows.iter().any(|row| row.starts_with("uColor uniform vec4") && row.ends_with("✓ ✓ ✓")), "{rows:?}");
    assert_has(&browser.texts(".legend")[0], "Sentinel A distinct value arrived");
    browser.assert_quiet();
}

#[test]
fn twenty_thousand_cases_make_only_the_rows_in_sight() {
    let sandbox = Sandbox::project();
    sandbox.probe_scene("fails", false);
    sandbox.expect(1, "run");
    let mut run: Value = serde_json::from_str(&sandbox.read("shaderproof-out/results.json")).unwrap();
    let failure = run["cases"][0].take();
    let mut suite = blake3::Hasher::new();
    let case = |number| {
        let name = format!("case-{number:05}");
        suite.update(format!("{name}\n").as_bytes());
        let (status, verdict) = if number % 100 == 99 { ("Fail", "unexpected") } else { ("Pass", "expected") };
        let problems = if status == "Fail" { failure["problems"].clone() } else { json!([]) };
        json!({ "name": name, "status": status, "verdict": verdict, "seconds": 0.0, "checks": 1, "problems": problems })
    };
    run["cases"] = (0..20_000).map(case).collect();
    run["suite"] = suite.finalize().to_hex()[..16].into();
    sandbox.write("large.json", run.to_string());
    assert_has(&sandbox.expect(1, "report large.json"), "19800 passed, 200 failed");

    let mut browser = open(&sandbox);
    assert_eq!(browser.texts(".row .file")[0], "case-00099");
    assert!(browser.eval("document.querySelectorAll('*').length").as_u64().unwrap() < 500);
    browser.press("End");
    assert_eq!(browser.texts(".row[aria-selected=true] .file"), ["case-19998"]);
    browser.type_text("/19999");
    assert_eq!(browser.texts("#shown"), ["1 of 20,000 shown"]);
    assert_has(&browser.texts(".diagnostic")[0], "scenes/fails.toml:");
    browser.assert_quiet();
}
