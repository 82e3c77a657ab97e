//! Damaged copies of the reference scenes' files are loaded or refused, and never panic.

use std::path::Path;

use super::{load, with_shaders};

#[test]
fn no_damaged_file_panics() {
    let sandbox = with_shaders();
    let mut noise = blake3::Hasher::new().finalize_xof();
    let mut below = |limit: usize| {
        let mut bytes = [0; 4];
        noise.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % limit
    };
    for name in ["arrow.obj", "windmill.glb", "tiles.ktx2", "room.dds", "fog.ktx", "sunrise.hdr"] {
        let whole = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenes/assets").join(name)).unwrap();
        let is_model = name.ends_with(".obj") || name.ends_with(".glb");
        let keys = match is_model {
            true => format!("mesh = '{name}'\nattributes.t = 'tangent'"),
            false => format!("mesh = 'quad'\nbind.picture.image = '{name}'"),
        };
        let digits: Vec<_> = (0..whole.len()).filter(|&at| whole[at].is_ascii_digit()).collect();
        let mut refused = 0;
        for round in 0..240 {
            let mut bytes = whole.clone();
            match round % 8 {
                0 => bytes.truncate(below(whole.len())),
                1 | 2 => bytes[below(whole.len())] = below(256) as u8,
                _ if is_model => bytes[digits[below(digits.len())]] = b'0' + below(10) as u8,
                _ => bytes[below(160)] = [0, 1, 2, 6, 127, 255][below(6)],
            }
            sandbox.write(&format!("scenes/{name}"), bytes);
            refused += usize::from(load(&sandbox, &keys).is_err());
        }
        assert!((20..240).contains(&refused), "{refused} copies of {name} were refused");
    }
}
