//! What comparison admits and refuses.

use super::text::round_up;
use super::*;
use crate::texel::{Format, Named};

/// 70 by 3 pixels of `fill`, but for `odd` at (66, 1).
fn picture(format: &str, fill: [f64; 4], odd: [f64; 4]) -> Picture {
    let format = Format::from_name(format).unwrap();
    let mut texels = Vec::new();
    (0..210).for_each(|at| format.encode(if at == 136 { odd } else { fill }, &mut texels));
    Picture { width: 70, height: 3, format, texels }
}

fn difference(format: &str, fill: [f64; 4], odd: [f64; 4], tolerance: Tolerance) -> Option<Difference> {
    compare(&picture(format, fill, fill), &picture(format, fill, odd), tolerance).map(|mismatch| match mismatch {
        Mismatch::Pixels(difference) => difference,
        other => panic!("{other}"),
    })
}

#[test]
fn each_channel_may_be_off_by_two_and_no_more() {
    for format in ["R8G8B8A8_UNORM", "B8G8R8A8_SRGB", "R16G16B16A16_UNORM"] {
        for channel in 0..4 {
            let off_by = |steps: f64| {
                let mut odd = [0.4; 4];
                odd[channel] += steps / 255.0;
                difference(format, [0.4; 4], odd, Tolerance::default())
            };
            assert_eq!([off_by(2.0), off_by(-2.0)], [None, None], "{format}");
            let found = off_by(-3.0).unwrap();
            assert_eq!((found.worst, found.differing, found.beyond), ([66, 1], 1, 1), "{format}");
        }
    }
}

#[test]
fn no_tolerance_that_checks_nothing_is_suggested() {
    for (format, fill, odd, offer) in [
        ("R8_UNORM", 0.0, 0.2, Some("tolerance = \"51/255\", or with pixels = 1")),
        ("R8_UNORM", 0.0, 1.0, Some("pixels = 1")),
        ("R16_UNORM", 0.0, 0.9999, Some("pixels = 1")),
        ("R8_UNORM", 0.2, 0.2, Some("tolerance = \"51/255\"")),
        ("R8_UNORM", 1.0, 1.0, None),
        ("R8_UINT", 9.0, 9.0, Some("tolerance = 9")),
    ] {
        let golden = picture(format, [0.0; 4], [0.0; 4]);
        let actual = picture(format, [fill; 4], [odd; 4]);
        let Some(Mismatch::Pixels(found)) = compare(&golden, &actual, Tolerance::default()) else { panic!() };
        assert!(!found.to_string().contains("would pass"));
        let text = Difference { golden_device: Some("another".into()), ..found }.to_string();
        assert_eq!(text.split_once("it would pass with ").map(|(_, offer)| offer), offer, "{text}");
    }
}

#[test]
fn the_suggested_tolerances_pass() {
    for (format, odd) in [("R8G8B8A8_UNORM", 0.77), ("R8_SNORM", -0.3), ("R32_SFLOAT", 1234.5), ("R16_UINT", 9.0)] {
        let check = |tolerance| difference(format, [0.0; 4], [odd; 4], tolerance);
        let needed = round_up(check(Tolerance::default()).unwrap().needed.unwrap());
        assert_eq!(check(Tolerance { margin: Some(Margin::absolute(needed)), ..Tolerance::default() }), None);
        assert!(check(Tolerance { margin: Some(Margin::absolute(needed * 0.98)), ..Tolerance::default() }).is_some());
        assert_eq!(check(Tolerance { pixels: 1, ..Tolerance::default() }), None);
    }
}

#[test]
fn the_suggested_margin_covers_what_the_relative_one_admitted() {
    let [golden, actual] =
        [(1000.0, 0.0), (1000.5, 0.25)].map(|(fill, odd)| picture("R32_SFLOAT", [fill; 4], [odd; 4]));
    let found = compare(&golden, &actual, Tolerance::default());
    assert!(matches!(found, Some(Mismatch::Pixels(Difference { beyond: 1, worst: [66, 1], needed: Some(0.5), .. }))));
}

#[test]
fn integers_are_exact() {
    for format in ["R8G8B8A8_UINT", "R32_SINT"] {
        assert!(difference(format, [7.0; 4], [8.0; 4], Tolerance::default()).is_some());
    }
    let wide = |bits: u64| Picture {
        width: 1,
        height: 1,
        format: Format::from_name("R64_UINT").unwrap(),
        texels: bits.to_le_bytes().into(),
    };
    assert!(compare(&wide(1 << 60), &wide((1 << 60) + 1), Tolerance::default()).is_some());
}

#[test]
fn nan_differs_even_from_itself() {
    for format in ["R16G16B16A16_SFLOAT", "R32_SFLOAT", "B10G11R11_UFLOAT_PACK32"] {
        let nan = picture(format, [0.5; 4], [f64::NAN, 0.5, 0.5, 0.5]);
        let found = compare(&nan, &nan, Tolerance::default());
        assert!(matches!(found, Some(Mismatch::Pixels(Difference { beyond: 1, needed: None, .. }))), "{format}");
        let infinite = picture(format, [0.5; 4], [f64::INFINITY; 4]);
        assert_eq!(compare(&infinite, &infinite, Tolerance::default()), None);
    }
}

#[cfg(feature = "flip")]
#[test]
fn flip_forgives_a_speck_but_not_a_tint_or_alpha() {
    let flip = Tolerance { flip: Some(0.05), ..Tolerance::default() };
    let grey = [0.5, 0.5, 0.5, 1.0];
    assert_eq!(difference("R8G8B8A8_UNORM", grey, [0.6, 0.6, 0.6, 1.0], flip), None);
    assert!(difference("R8G8B8A8_UNORM", grey, [0.5, 0.5, 0.5, 0.9], flip).is_some());
    assert!(difference("R32G32B32A32_SFLOAT", grey, [f64::NAN, 0.5, 0.5, 1.0], flip).is_some());
    for (format, tint) in [("R8G8B8A8_UNORM", [0.7, 0.5, 0.5, 1.0]), ("R16G16B16A16_SFLOAT", [2.0, 0.5, 0.5, 1.0])] {
        assert!(compare(&picture(format, grey, grey), &picture(format, tint, tint), flip).is_some());
    }
}

fn painted(format: &str, side: u32, color: impl Fn(f64, f64) -> [f64; 4]) -> Picture {
    let format = Format::from_name(format).unwrap();
    let mut texels = Vec::new();
    for at in 0..side * side {
        format.encode(color((at % side).into(), (at / side).into()), &mut texels);
    }
    Picture { width: side, height: side, format, texels }
}

fn is_in_square(x: f64, y: f64) -> bool {
    (20.0..24.0).contains(&x) && (20.0..24.0).contains(&y)
}

#[test]
fn the_default_notices_a_lost_object_whatever_its_scale() {
    // The format, the object's channel, its value, the value behind it, and that of something else in the channel.
    for (format, channel, object, behind, other) in [
        ("D32_SFLOAT", 0, 0.99995, 1.0, 1.0),
        ("D32_SFLOAT", 0, 0.9985, 0.9988, 0.3),
        ("D32_SFLOAT", 0, 0.00001, 0.0, 0.0),
        ("X8_D24_UNORM_PACK32", 0, 0.9995, 1.0, 0.0),
        ("D16_UNORM", 0, 0.9998, 1.0, 1.0),
        ("R32_SFLOAT", 0, 0.9995, 1.0, 1.0),
        ("R32_SFLOAT", 0, 1e-9, 0.0, 0.0),
        ("R32_SFLOAT", 0, 0.0005, 0.0, 500.0),
        ("R16G16B16A16_SFLOAT", 1, -0.0001, 0.0, 0.0),
        ("R16G16B16A16_SFLOAT", 3, 0.0005, 0.0, 0.0),
        ("B10G11R11_UFLOAT_PACK32", 2, 0.0005, 0.0, 0.0),
        ("R16G16B16A16_UNORM", 2, 0.0005, 0.0, 0.0),
        ("R16G16_UNORM", 1, 0.502, 0.5, 0.5),
        ("R16_SNORM", 0, -0.001, 0.0, 0.0),
        ("A2B10G10R10_UNORM_PACK32", 0, 0.006, 0.0, 0.0),
    ] {
        let [with, without] = [object, behind].map(|inside| {
            painted(format, 32, |x, y| {
                let mut color = [x / 32.0, y / 32.0, 0.5, 1.0];
                color[channel] = if x < 8.0 {
                    other
                } else if is_in_square(x, y) {
                    inside
                } else {
                    behind
                };
                color
            })
        });
        let Some(Mismatch::Pixels(found)) = compare(&with, &without, Tolerance::default()) else {
            panic!("{object} was lost unnoticed from {format}");
        };
        assert_eq!((found.beyond, found.worst, found.narrowed), (16, [20, 20], true), "{format}: {found}");
        let stated = Tolerance { margin: Some(Margin::for_format(with.format)), ..Tolerance::default() };
        assert_eq!(compare(&with, &without, stated), None, "a stated margin is not narrowed");
    }
}

#[test]
fn the_default_admits_what_drivers_differ_by_whatever_the_scale() {
    for format in ["R32G32B32A32_SFLOAT", "R16G16B16A16_SFLOAT", "R16G16B16A16_SNORM"] {
        for scale in [1.0, 1e-2, 1e-4] {
            let wave = |x: f64, y: f64| [(x * 0.1).sin() * scale, y / 32.0 * scale, 0.0, 1.0];
            let golden = painted(format, 32, wave);
            // Vertices that snap elsewhere, a pass in half floats, and noise where there should be nothing.
            let actual = painted(format, 32, |x, y| {
                let [red, green, ..] = wave(x + 1.0 / 256.0, y - 1.0 / 256.0);
                [red * 1.0005, green * 0.9995, 1e-6 * scale, 1.0 - 1e-7]
            });
            assert_eq!(compare(&golden, &actual, Tolerance::default()), None, "{format} at {scale}");
        }
    }
    for (format, error) in [("D32_SFLOAT", 1e-6), ("X8_D24_UNORM_PACK32", 1e-6), ("D16_UNORM", 2.0 / 65535.0)] {
        for slope in [0.0, 1e-4] {
            let golden = painted(format, 32, |x, _| [0.99 + x * slope; 4]);
            let actual = painted(format, 32, |x, _| [0.99 + (x + 1.0 / 16.0) * slope + error; 4]);
            assert_eq!(compare(&golden, &actual, Tolerance::default()), None, "{format} at {slope}");
        }
    }
    let [golden, actual] =
        [0.5, 0.5 + 1.0 / 64.0].map(|value| painted("B10G11R11_UFLOAT_PACK32", 4, |_, _| [value; 4]));
    assert_eq!(compare(&golden, &actual, Tolerance::default()), None);
}

#[cfg(feature = "flip")]
fn flip_of(golden: &Picture, actual: &Picture, limit: f64) -> Option<Difference> {
    match compare(golden, actual, Tolerance { flip: Some(limit), ..Tolerance::default() })? {
        Mismatch::Pixels(difference) => Some(difference),
        other => panic!("{other}"),
    }
}

#[cfg(feature = "flip")]
#[test]
fn flip_sees_a_small_strong_change() {
    let grey = [0.8, 0.8, 0.8, 1.0];
    let golden = painted("R8G8B8A8_UNORM", 64, |_, _| grey);
    let blot = painted("R8G8B8A8_UNORM", 64, |x, y| if is_in_square(x, y) { [1.0, 0.0, 0.0, 1.0] } else { grey });
    let found = flip_of(&golden, &blot, 0.02).unwrap();
    let (patch, at) = found.flip_patch.unwrap();
    // The figures are those of NVIDIA's flip-evaluator 1.7.
    assert!((found.flip.unwrap() - 0.0106).abs() < 1e-4 && (patch - 0.271).abs() < 1e-3, "{found}");
    assert_eq!(at, [22, 22]);
    assert_eq!(flip_of(&golden, &blot, round_up(patch * patch)), None);
}

#[cfg(feature = "flip")]
#[test]
fn flip_sees_bright_dim_and_negative_floats_and_leaves_depth_to_the_margin() {
    let ramp = |scale: f64| painted("R32G32B32_SFLOAT", 32, |x, _| [scale * (1.0 + x / 31.0); 4]);
    for scale in [200.0, 1e-5, -0.5] {
        let mean = flip_of(&ramp(scale), &ramp(10.0 * scale), 0.02).unwrap().flip.unwrap();
        // flip-evaluator 1.7 gives this for the positive ones.
        assert!((mean - 0.3236).abs() < 0.002, "{scale}: {mean}");
        assert_eq!(flip_of(&ramp(scale), &ramp(1.0005 * scale), 0.02), None);
        assert!(flip_of(&ramp(scale), &ramp(-scale), 0.02).is_some());
        assert!(flip_of(&ramp(0.0), &ramp(scale), 0.02).is_some());
    }
    let [near, far] = [0.999, 1.0].map(|depth| painted("D32_SFLOAT", 4, |_, _| [depth; 4]));
    assert_eq!(flip_of(&near, &far, 0.02).map(|found| (found.beyond, found.flip)), Some((16, None)));
}
