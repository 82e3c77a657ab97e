//! What is done with a recorded frame besides replaying it. Makes no Vulkan call.

mod audit;
mod compare;
pub(crate) mod folder;
mod tie;

use shaderproof_layer::protocol::Pixels;

pub(crate) use self::audit::audit;
pub(crate) use self::compare::first_difference;
pub(crate) use self::tie::tie_shaders;
use crate::emitter::Diagnostic;
use crate::files;
pub(crate) use crate::formats::capture::Recording;
use crate::formats::capture::aspect_of;
use crate::picture::Picture;
use crate::texel::Format;

/// A picture of the program's own, as its golden holds it.
pub(crate) fn picture(pixels: &Pixels) -> Result<Picture, Diagnostic> {
    let format = Format::from_vk(pixels.format.0).and_then(|format| format.plane(aspect_of(pixels.aspect.0)));
    let format = format
        .ok_or_else(|| Diagnostic::new(format!("`{}` is {}, which no golden can be", pixels.name, pixels.format)))?;
    let texels = std::fs::read(&pixels.file).map_err(|error| files::cannot_read(&pixels.file, &error))?;
    let picture = Picture { width: pixels.width, height: pixels.height, format, texels };
    picture.check_length()?;
    Ok(if pixels.opaque { picture.opaque() } else { picture })
}
