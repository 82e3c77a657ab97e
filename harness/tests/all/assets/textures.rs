//! KTX, DDS and the other kinds of file that a texture can name.

use std::sync::Arc;

use ash::vk::Format as Vk;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use shaderproof::formats::toml::parse_str;
use shaderproof::harness::Harness;
use shaderproof::scene::{Image, Shape};
use shaderproof::texel::Compression;
use shaderproof::{Config, Format};

use super::{load, upright_scenes, with_shaders};
use crate::compare::exr;
use crate::support::{Sandbox, assert_has};

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `shape` is the width, height, depth, layers and faces.
fn ktx2(format: Vk, shape: [u32; 5], levels: &[Vec<u8>], is_packed: bool) -> Vec<u8> {
    let descriptor = 80 + 24 * levels.len() as u32;
    let mut file = ::ktx2::MAGIC.to_vec();
    file.extend(words(&[format.as_raw() as u32, 1]).into_iter().chain(words(&shape)));
    file.extend(words(&[levels.len() as u32, 2 * u32::from(is_packed), descriptor, 4, 0, 0, 0, 0, 0, 0]));
    let mut data = words(&[4]);
    for level in levels {
        let stored = if is_packed { compress_to_vec(&level[..], CompressionLevel::Fastest) } else { level.clone() };
        file.extend(words(&[descriptor + data.len() as u32, 0, stored.len() as u32, 0, level.len() as u32, 0]));
        data.extend(stored);
    }
    [file, data].concat()
}

/// `pixel_format` is the flags, FourCC, bits and four masks.
fn dds([width, height, levels]: [u32; 3], pixel_format: [u32; 7], caps2: u32, rest: &[u8]) -> Vec<u8> {
    let start = words(&[124, 0x2_1007, height, width, 0, 0, levels]);
    [b"DDS ", &start[..], &[0; 44], &words(&[32]), &words(&pixel_format), &words(&[0x1000, caps2, 0, 0, 0]), rest]
        .concat()
}

fn image_of(sandbox: &Sandbox, name: &str, bytes: &[u8], keys: &str) -> Result<Image, String> {
    sandbox.write(&format!("scenes/{name}"), bytes);
    let scene = load(sandbox, &format!("mesh = 'quad'\n[texture.t]\nimage = '{name}'\n{keys}"))?;
    Ok(scene.images.iter().find(|image| image.name == "t").unwrap().value.clone())
}

/// A Vulkan program reads the blocks as they are, and a GL program reads them flipped or decoded.
#[test]
fn every_bc_format_gives_one_picture_in_both_dialects() {
    let sandbox = with_shaders();
    let mut harness = Harness::new(&Config::default()).unwrap();
    let mut noise = blake3::Hasher::new().finalize_xof();
    for format in Format::every().filter(|format| format.compression() == Some(Compression::Bc)) {
        for [width, height] in [[12, 8], [7, 6], [8, 2]] {
            let mut blocks = vec![0; format.bytes_in([width, height, 1]) as usize];
            noise.fill(&mut blocks);
            // BC6H and BC7 reserve some modes.
            blocks.chunks_mut(16).for_each(|block| block[0] = block[0] & 0xfc | 1);
            sandbox.write("scenes/a.ktx2", ktx2(format.vk(), [width, height, 0, 0, 1], &[blocks], true));
            let [gl, vulkan] = ["gl", "vulkan"].map(|dialect| {
                let text = format!(
                    "size = [{width}, {height}]\n[[pass]]\nshader = ['{dialect}.vert', '{dialect}.frag']\nmesh = 'quad'\n\
                     format = 'rgba32f'\nbind.picture.image = 'a.ktx2'"
                );
                let mut execution = harness.execute(&parse_str(sandbox.path("scenes/s.toml"), &text).unwrap()).unwrap();
                assert!(execution.messages.is_empty(), "{format}: {:?}", execution.messages);
                execution.captures.remove(0).picture
            });
            for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
                let [a, b] = [gl.pixel(x, y), vulkan.pixel(x, y)];
                let is_near = a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 0.03);
                assert!(is_near, "{format}, {width}x{height}, at ({x}, {y}): {a:?} and {b:?}");
            }
        }
    }
}

#[test]
fn levels_layers_and_faces_are_a_files_own() {
    let sandbox = with_shaders();
    let levels = [(0..48).collect::<Vec<u8>>(), (100..112).collect()];
    let cubes = image_of(&sandbox, "a.ktx2", &ktx2(Vk::R8_UNORM, [2, 2, 0, 2, 6], &levels, true), "").unwrap();
    assert_eq!((cubes.shape, cubes.layers, cubes.mips), (Shape::Cube, 12, 2));
    assert_eq!(cubes.levels, levels.clone().map(Arc::new));

    // A DDS file has each layer's levels together.
    let layers: Vec<_> =
        levels[0].chunks(4).zip(&levels[1]).map(|(large, small)| [large, &[*small]].concat()).collect();
    let rest = [words(&[61, 3, 4, 2, 0]), layers.concat()].concat();
    let same =
        image_of(&sandbox, "a.dds", &dds([2, 2, 2], [4, u32::from_le_bytes(*b"DX10"), 0, 0, 0, 0, 0], 0, &rest), "");
    assert_eq!(same.map(|same| (same.shape, same.format, same.levels)), Ok((cubes.shape, cubes.format, cubes.levels)));

    let volume = ktx2(Vk::R16_UINT, [1, 1, 2, 0, 1], &[vec![0, 1, 0, 3]], false);
    let volume = image_of(&sandbox, "a.ktx2", &volume, "format = 'r16'\nmips = true").unwrap();
    assert_eq!((volume.shape, volume.levels), (Shape::D3, [vec![0, 1, 0, 3], vec![0, 2]].map(Arc::new).into()));
}

#[test]
fn texels_that_few_devices_take_are_widened() {
    let sandbox = with_shaders();
    for (pixel_format, stored, wide) in [
        ([0x40, 0, 24, 0xff_0000, 0xff00, 0xff, 0], &[1, 2, 3][..], [3, 2, 1, 255]),
        ([0x41, 0, 16, 0xf00, 0xf0, 0xf, 0xf000], &[0x21, 0x43], [0x33, 0x22, 0x11, 0x44]),
        ([0x2_0001, 0, 16, 0xff, 0, 0, 0xff00], &[7, 9], [7, 7, 7, 9]),
    ] {
        let image = image_of(&sandbox, "a.dds", &dds([1, 1, 1], pixel_format, 0, stored), "").unwrap();
        assert_eq!((image.format, &image.levels[0][..]), (Format::RGBA8, &wide[..]));
    }
    let shared = ktx2(Vk::E5B9G9R9_UFLOAT_PACK32, [1, 1, 0, 0, 1], &[words(&[25 << 27 | 3 << 18 | 511])], false);
    let image = image_of(&sandbox, "a.ktx2", &shared, "").unwrap();
    assert_eq!(image.format.decode(&image.levels[0]), [1022.0, 0.0, 6.0, 1.0]);
}

#[test]
fn a_ktx_1_file_may_be_padded_upside_down_and_big_endian() {
    let sandbox = with_shaders();
    let header = [0x0403_0201, 0x1403, 2, 0x1907, 0x8054, 0x1907, 1, 2, 0, 0, 1, 1, 28, 23].map(u32::swap_bytes);
    let rows = [[0, 0, 0, 0, 255, 250, 9, 9], [255, 250, 0, 0, 0, 0, 9, 9]];
    let parts = [
        b"\xabKTX 11\xbb\r\n\x1a\n",
        &words(&header)[..],
        b"KTXorientation\0S=r,T=u\0\0",
        &[0, 0, 0, 16],
        rows.as_flattened(),
    ];
    let image = image_of(&sandbox, "a.ktx", &parts.concat(), "").unwrap();
    assert_eq!(image.levels[0][..8], [250, 255, 0, 0, 0, 0, 255, 255]);
    sandbox.write("scenes/a.obj", "v -1 -1 0\nv 3 -1 0\nv -1 3 0\nvt 0 0\nvt 2 0\nvt 0 2\nf 1/1 2/2 3/3");
    upright_scenes(&sandbox, "'a.obj'", "{ image = 'a.ktx' }");
    assert_has(&sandbox.expect(0, "run"), "2 passed");
}

#[test]
fn a_broken_or_vast_texture_is_refused_with_its_fault() {
    let sandbox = with_shaders();
    let block = |shape, is_packed| ktx2(Vk::BC7_UNORM_BLOCK, shape, &[vec![1; 16]], is_packed);
    let whole = block([4, 4, 0, 0, 1], false);
    let dxt1 = [4, u32::from_le_bytes(*b"DXT1"), 0, 0, 0, 0, 0];
    for (bytes, keys, fault) in [
        (whole[..whole.len() - 1].to_vec(), "", "the file is cut short"),
        (block([8, 4, 0, 0, 1], true), "", "level 0 has 16 bytes, and needs 32"),
        (block([32_768, 32_768, 0, 2, 1], true), "", "limit of 1024 MiB"),
        (block([1 << 31, 1, 0, 0, 1], true), "", "limit of 32768 texels"),
        (ktx2(Vk::UNDEFINED, [4, 4, 0, 0, 1], &[vec![1; 16]], false), "", "Basis Universal"),
        (dds([4, 4, 9], dxt1, 0, &[0; 99]), "", "it has 9 levels"),
        (dds([4, 4, 1], dxt1, 0xe00, &[0; 99]), "", "it has 2 faces"),
        (dds([4, 4, 3], dxt1, 0, &[0; 23]), "", "the file is cut short"),
        (b"version https://git-lfs.github.com/spec/v1".to_vec(), "", "Git LFS pointer"),
        (whole.clone(), "mips = true", "the file has 1 of the texture's 3 levels"),
        (whole.clone(), "format = 'rgba16f'", "cannot become R16G16B16A16_SFLOAT"),
    ] {
        assert_has(&image_of(&sandbox, "a.dds", &bytes, keys).unwrap_err(), fault);
    }
    assert_eq!(image_of(&sandbox, "a.ktx2", &whole, "format = 'srgb'").unwrap().format.vk(), Vk::BC7_SRGB_BLOCK);
}

#[test]
fn an_exr_texture_is_its_colour_or_a_named_layer_in_its_place() {
    let sandbox = with_shaders();
    let color = [("View.Combined.R", 0.25), ("View.Combined.G", 0.5), ("View.Mist.R", 9.0)];
    exr(&sandbox, "scenes/a.exr", 4, &[("depth", &[("Z", 7.0)]), ("View", &color)]);
    for (name, value) in [("a.exr", [0.25, 0.5]), ("a.exr#View.Mist", [9.0, 0.0]), ("a.exr#depth.Z", [7.0, 7.0])] {
        let scene = load(&sandbox, &format!("mesh = 'quad'\nbind.picture.image = '{name}'")).unwrap();
        let image = &scene.images[0];
        let pixel = |at: usize| image.format.decode(&image.levels[0][16 * at..]);
        assert_eq!((image.extent, &pixel(0)[..2], &pixel(63)[..2]), ([8, 8, 1], &[0.0; 2][..], &value[..]), "{name}");
    }
}
