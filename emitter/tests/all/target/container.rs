//! The checksum of Direct3D containers, and the process that makes them. `ci/bgfx` checks real ones.

use shaderproof_emitter::target::container::{Signature, sign, verify};

/// An unsigned container of `size` bytes, with one part.
fn container(size: u32) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let data: Vec<u8> = (0..size as u8 - 44).collect();
    [b"DXBC", &[0; 16][..], &words(&[1, size, 1, 36]), b"SHEX", &words(&[size - 44]), &data].concat()
}

/// The values come from a separate implementation of the recipe. The sizes leave 0, 55, 56 and 63
/// bytes after the last whole block.
#[test]
fn the_padding_is_right_at_each_boundary() {
    for (size, checksum) in [
        (84, 0x07f7e307021914dd977421fd4951720e_u128),
        (75, 0x70b8a595e7ca7079ce878301fbcf12b7),
        (76, 0x58984c2a8498968825093c6a587c559b),
        (83, 0xcdc3a9bec27b7254da81541d3aaf10d8),
    ] {
        let mut bytes = container(size);
        assert_eq!(verify(&bytes), Ok(Signature::Unsigned));
        sign(&mut bytes).unwrap();
        assert_eq!((&bytes[4..20], verify(&bytes)), (&checksum.to_be_bytes()[..], Ok(Signature::Correct)));
        bytes[50] ^= 1;
        assert_eq!(verify(&bytes), Ok(Signature::Wrong));
    }
}

#[test]
fn a_broken_container_is_not_signed() {
    let mut bytes = container(84);
    assert!((0..84).all(|length| sign(&mut bytes[..length]).is_err()));
    bytes[40] += 1;
    assert_eq!(sign(&mut bytes).unwrap_err().message, "part 0 of the container lies outside it");
}

#[cfg(unix)]
#[test]
fn a_compiler_that_hangs_is_stopped() {
    use shaderproof_emitter::reflection::Stage;
    use shaderproof_emitter::target::{ExternalCompiler, ExternalKind};

    let tool = ExternalCompiler::new(ExternalKind::Dxc, &["sh", "-c", "exec sleep 600"]).unwrap();
    let tool = tool.with_timeout(std::time::Duration::from_millis(20));
    let error = tool.compile(&crate::support::COMPILER, Stage::Vertex, "").unwrap_err();
    crate::support::assert_contains(&error.message, "did not finish");
}
