//! DDS files, with the header of Direct3D 9 or of Direct3D 10.

use ash::vk::Format as Vk;
use ddsfile::{Caps2, D3D10ResourceDimension, DxgiFormat, FourCC, Header10, MiscFlag, PixelFormat, PixelFormatFlags};

use super::layout::{Header, Layout, Texels, cut_short};
use crate::assets::unsupported;
use crate::emitter::Diagnostic;
use crate::scene::{Image, RowOrder};
use crate::texel::{Channel, Encoding, Format};

pub(super) fn parse(bytes: &[u8]) -> Result<Image, Diagnostic> {
    let invalid = |error| match error {
        ddsfile::Error::Io(_) => cut_short(),
        error => Diagnostic::new(format!("it is no DDS file: {error}")),
    };
    let mut rest = &bytes[4..];
    let header = ddsfile::Header::read(&mut rest).map_err(invalid)?;
    let is_extended = header.spf.fourcc == Some(FourCC(FourCC::DX10));
    let extension = is_extended.then(|| Header10::read(&mut rest)).transpose().map_err(invalid)?;

    let texels = match &extension {
        Some(Header10 { dxgi_format, .. }) => {
            of_dxgi(*dxgi_format).ok_or_else(|| unsupported(format!("its format, {dxgi_format:?}, is not read")))?
        }
        None => of_legacy(&header.spf)
            .ok_or_else(|| unsupported(format!("its format is not read: {}", spelled(&header.spf))))?,
    };
    let faces = match &extension {
        Some(extension) if extension.misc_flag.contains(MiscFlag::TEXTURECUBE) => 6,
        None if header.caps2.contains(Caps2::CUBEMAP) => (header.caps2 & Caps2::CUBEMAP_ALLFACES).bits().count_ones(),
        _ => 1,
    };
    let is_line = extension.as_ref().is_some_and(|it| it.resource_dimension == D3D10ResourceDimension::Texture1D);
    let mut layout = Layout::new(Header {
        texels,
        extent: [header.width, if is_line { 0 } else { header.height }, header.depth.unwrap_or(0)],
        layers: extension.map_or(0, |extension| extension.array_size),
        faces,
        levels: header.mip_map_count.unwrap_or(0),
    })?;

    // Each layer has all of its levels together.
    let mut levels = vec![Vec::new(); layout.image.mips as usize];
    for _ in 0..layout.image.layers {
        for (mip, level) in (0..).zip(&mut levels) {
            level.extend_from_slice(rest.split_off(..layout.layer_bytes(mip)).ok_or_else(cut_short)?);
        }
    }
    levels.into_iter().try_for_each(|level| layout.push(level))?;
    layout.finish(RowOrder::TopDown)
}

fn spelled(format: &PixelFormat) -> String {
    match format.fourcc {
        Some(FourCC(code)) => format!("FourCC `{}`", code.to_le_bytes().escape_ascii()),
        None => format!("flags {:#x}", format.flags.bits()),
    }
}

fn of_legacy(format: &PixelFormat) -> Option<Texels> {
    let Some(FourCC(code)) = format.fourcc else { return of_masks(format) };
    let format = match (&code.to_le_bytes(), code) {
        (b"DXT1", _) => Vk::BC1_RGBA_UNORM_BLOCK,
        (b"DXT2" | b"DXT3", _) => Vk::BC2_UNORM_BLOCK,
        (b"DXT4" | b"DXT5", _) => Vk::BC3_UNORM_BLOCK,
        (b"ATI1" | b"BC4U", _) => Vk::BC4_UNORM_BLOCK,
        (b"BC4S", _) => Vk::BC4_SNORM_BLOCK,
        (b"ATI2" | b"BC5U", _) => Vk::BC5_UNORM_BLOCK,
        (b"BC5S", _) => Vk::BC5_SNORM_BLOCK,
        (_, FourCC::A16B16G16R16) => Vk::R16G16B16A16_UNORM,
        (_, FourCC::Q16W16V16U16) => Vk::R16G16B16A16_SNORM,
        (_, FourCC::R16F) => Vk::R16_SFLOAT,
        (_, FourCC::G16R16F) => Vk::R16G16_SFLOAT,
        (_, FourCC::A16B16G16R16F) => Vk::R16G16B16A16_SFLOAT,
        (_, FourCC::R32F) => Vk::R32_SFLOAT,
        (_, FourCC::G32R32F) => Vk::R32G32_SFLOAT,
        (_, FourCC::A32B32G32R32F) => Vk::R32G32B32A32_SFLOAT,
        _ => return None,
    };
    Format::from_vk(format).map(Texels::Native)
}

/// Texels that the header describes by the bits of each channel.
fn of_masks(format: &PixelFormat) -> Option<Texels> {
    let alpha = format.a_bit_mask.unwrap_or(0);
    if format.flags.contains(PixelFormatFlags::RGB) {
        let [red, green, blue] =
            [format.r_bit_mask, format.g_bit_mask, format.b_bit_mask].map(Option::unwrap_or_default);
        masked(format.rgb_bit_count?, [red, green, blue, alpha], Encoding::Unorm)
    } else if format.flags.contains(PixelFormatFlags::LUMINANCE) {
        let bits = format.rgb_bit_count?;
        let all = u32::MAX.checked_shr(32u32.checked_sub(bits)?)?;
        masked(bits, [all & !alpha, all & !alpha, all & !alpha, alpha & all], Encoding::Unorm)
    } else {
        masked(8, [0, 0, 0, format.a_bit_mask?], Encoding::Unorm)
    }
}

fn masked(bits: u32, masks: [u32; 4], encoding: Encoding) -> Option<Texels> {
    let channel = |mask: u32| Channel { letter: 'R', shift: mask.trailing_zeros(), bits: mask.count_ones(), encoding };
    let sources = masks.map(|mask| (mask != 0).then(|| channel(mask)));
    let channels = || sources.iter().flatten();
    let widest = channels().map(|channel| channel.bits).max()?;
    if !matches!(bits, 8 | 16 | 24 | 32) || channels().any(|channel| channel.shift + channel.bits > bits) {
        return None;
    }
    let format = Format::array(encoding, if widest > 8 { 16 } else { 8 }, 4)?;
    Some(Texels::Widened { size: bits as usize / 8, sources, format })
}

/// A typeless format is taken as the one that viewers show.
fn of_dxgi(format: DxgiFormat) -> Option<Texels> {
    use DxgiFormat as Dx;
    const BGRX: [u32; 4] = [0xff_0000, 0xff00, 0xff, 0];
    let format = match format {
        Dx::B8G8R8X8_UNorm | Dx::B8G8R8X8_Typeless => return masked(32, BGRX, Encoding::Unorm),
        Dx::B8G8R8X8_UNorm_sRGB => return masked(32, BGRX, Encoding::Srgb),
        Dx::B4G4R4A4_UNorm => return masked(16, [0xf00, 0xf0, 0xf, 0xf000], Encoding::Unorm),
        Dx::A8_UNorm => return masked(8, [0, 0, 0, 0xff], Encoding::Unorm),
        Dx::R32G32B32A32_Float => Vk::R32G32B32A32_SFLOAT,
        Dx::R32G32B32A32_UInt => Vk::R32G32B32A32_UINT,
        Dx::R32G32B32A32_SInt => Vk::R32G32B32A32_SINT,
        Dx::R32G32B32_Float => Vk::R32G32B32_SFLOAT,
        Dx::R32G32B32_UInt => Vk::R32G32B32_UINT,
        Dx::R32G32B32_SInt => Vk::R32G32B32_SINT,
        Dx::R32G32_Float => Vk::R32G32_SFLOAT,
        Dx::R32G32_UInt => Vk::R32G32_UINT,
        Dx::R32G32_SInt => Vk::R32G32_SINT,
        Dx::R32_Float => Vk::R32_SFLOAT,
        Dx::R32_UInt => Vk::R32_UINT,
        Dx::R32_SInt => Vk::R32_SINT,
        Dx::R16G16B16A16_Float => Vk::R16G16B16A16_SFLOAT,
        Dx::R16G16B16A16_UNorm => Vk::R16G16B16A16_UNORM,
        Dx::R16G16B16A16_UInt => Vk::R16G16B16A16_UINT,
        Dx::R16G16B16A16_SNorm => Vk::R16G16B16A16_SNORM,
        Dx::R16G16B16A16_SInt => Vk::R16G16B16A16_SINT,
        Dx::R16G16_Float => Vk::R16G16_SFLOAT,
        Dx::R16G16_UNorm => Vk::R16G16_UNORM,
        Dx::R16G16_UInt => Vk::R16G16_UINT,
        Dx::R16G16_SNorm => Vk::R16G16_SNORM,
        Dx::R16G16_SInt => Vk::R16G16_SINT,
        Dx::R16_Float => Vk::R16_SFLOAT,
        Dx::R16_UNorm => Vk::R16_UNORM,
        Dx::R16_UInt => Vk::R16_UINT,
        Dx::R16_SNorm => Vk::R16_SNORM,
        Dx::R16_SInt => Vk::R16_SINT,
        Dx::R8G8B8A8_UNorm | Dx::R8G8B8A8_Typeless => Vk::R8G8B8A8_UNORM,
        Dx::R8G8B8A8_UInt => Vk::R8G8B8A8_UINT,
        Dx::R8G8B8A8_SNorm => Vk::R8G8B8A8_SNORM,
        Dx::R8G8B8A8_SInt => Vk::R8G8B8A8_SINT,
        Dx::R8G8_UNorm => Vk::R8G8_UNORM,
        Dx::R8G8_UInt => Vk::R8G8_UINT,
        Dx::R8G8_SNorm => Vk::R8G8_SNORM,
        Dx::R8G8_SInt => Vk::R8G8_SINT,
        Dx::R8_UNorm => Vk::R8_UNORM,
        Dx::R8_UInt => Vk::R8_UINT,
        Dx::R8_SNorm => Vk::R8_SNORM,
        Dx::R8_SInt => Vk::R8_SINT,
        Dx::R8G8B8A8_UNorm_sRGB => Vk::R8G8B8A8_SRGB,
        Dx::B8G8R8A8_UNorm | Dx::B8G8R8A8_Typeless => Vk::B8G8R8A8_UNORM,
        Dx::B8G8R8A8_UNorm_sRGB => Vk::B8G8R8A8_SRGB,
        Dx::R10G10B10A2_UNorm => Vk::A2B10G10R10_UNORM_PACK32,
        Dx::R10G10B10A2_UInt => Vk::A2B10G10R10_UINT_PACK32,
        Dx::R11G11B10_Float => Vk::B10G11R11_UFLOAT_PACK32,
        Dx::R9G9B9E5_SharedExp => Vk::E5B9G9R9_UFLOAT_PACK32,
        Dx::B5G6R5_UNorm => Vk::R5G6B5_UNORM_PACK16,
        Dx::B5G5R5A1_UNorm => Vk::A1R5G5B5_UNORM_PACK16,
        Dx::D16_UNorm => Vk::D16_UNORM,
        Dx::D32_Float => Vk::D32_SFLOAT,
        Dx::BC1_UNorm | Dx::BC1_Typeless => Vk::BC1_RGBA_UNORM_BLOCK,
        Dx::BC1_UNorm_sRGB => Vk::BC1_RGBA_SRGB_BLOCK,
        Dx::BC2_UNorm | Dx::BC2_Typeless => Vk::BC2_UNORM_BLOCK,
        Dx::BC2_UNorm_sRGB => Vk::BC2_SRGB_BLOCK,
        Dx::BC3_UNorm | Dx::BC3_Typeless => Vk::BC3_UNORM_BLOCK,
        Dx::BC3_UNorm_sRGB => Vk::BC3_SRGB_BLOCK,
        Dx::BC4_UNorm | Dx::BC4_Typeless => Vk::BC4_UNORM_BLOCK,
        Dx::BC4_SNorm => Vk::BC4_SNORM_BLOCK,
        Dx::BC5_UNorm | Dx::BC5_Typeless => Vk::BC5_UNORM_BLOCK,
        Dx::BC5_SNorm => Vk::BC5_SNORM_BLOCK,
        Dx::BC7_UNorm | Dx::BC7_Typeless => Vk::BC7_UNORM_BLOCK,
        Dx::BC7_UNorm_sRGB => Vk::BC7_SRGB_BLOCK,
        Dx::BC6H_UF16 | Dx::BC6H_Typeless => Vk::BC6H_UFLOAT_BLOCK,
        Dx::BC6H_SF16 => Vk::BC6H_SFLOAT_BLOCK,
        _ => return None,
    };
    Format::from_vk(format).map(Texels::of)
}
