//! Scenes that show whether a device handles a format that it does not list.
//!
//! A driver may read such a format as zeros, and a script that compares two such reads would then
//! pass. So the script runs only once known values have come through whole.

use std::sync::Arc;

use crate::emitter::reflection::{Scalar, Stage};
use crate::emitter::source::{SourceFile, Span};
use crate::emitter::{Code, Options, ProgramSource, StageSource};
use crate::plan::Unlisted;
use crate::scene::{
    Bind, BindTarget, Buffer, Check, Comparison, Data, Descriptor, Dispatch, Image, ImageRef, Margin, SamplerState,
    Scene, Shaders, Step, Style, TextureView, Value, ValueProbe, ValuesAt,
};
use crate::texel::{Encoding, Format, Number, srgb_to_linear};

/// The texels of a trial's texture or texel buffer.
const TEXELS: u32 = 4;

/// A scene with one probe, which holds if the device gives back the values that it was given.
pub(crate) fn scene(span: &Span, unlisted: Unlisted) -> Scene {
    let (format, count) = match unlisted {
        Unlisted::Texture(format) | Unlisted::TexelBuffer(format) => (format, TEXELS),
        Unlisted::Samples(format, samples) => (format, samples),
    };
    let texels = pattern(format, count);
    let expected: Vec<_> = texels.chunks(format.size()).flat_map(|texel| as_sampled(format, texel)).collect();
    let given = expected.iter().flat_map(|value| (*value as f32).to_le_bytes()).collect();

    let mut scene = Scene::new(Style::VulkanScript);
    let mut image = |image: Image| {
        let image = ImageRef::Declared(scene.add_image(span.with(image)));
        Descriptor::Texture(TextureView::new(image, SamplerState::default()))
    };
    let subject = match unlisted {
        Unlisted::Texture(_) => {
            image(Image { levels: vec![Arc::new(texels)], ..Image::new("trial", format, [count, 1]) })
        }
        Unlisted::Samples(..) => image(Image { samples: count, ..Image::new("trial", format, [1, 1]) }),
        Unlisted::TexelBuffer(_) => {
            Descriptor::TexelBuffer(scene.add_buffer(span.with(Buffer::new("trial", texels))), format)
        }
    };
    let values = scene.add_buffer(span.with(Buffer::new("values", given)));
    let bind = |name: &str, to| Bind::new(span, BindTarget::Name(name.into()), Value::Descriptors(vec![to]));
    let binds = vec![bind("subject", subject), bind("Values", Descriptor::Buffer(values.into()))];

    let code = Code::Glsl(vec![SourceFile::new("trial.comp", &shader(unlisted, format, count)).whole()]);
    let source = ProgramSource::Stages { name: "trial".into(), stages: vec![StageSource::new(Stage::Compute, code)] };
    let program = scene.add_program(span.with(Shaders::new(source, Options::default())));
    let probe = ValueProbe {
        data: Data::Buffer(values),
        at: ValuesAt::Offsets((0..expected.len() as u64).map(|index| (Scalar::F32, 4 * index)).collect()),
        comparison: Comparison::Near(vec![Margin::for_format(format)]),
        expected: expected.into_iter().map(Number::Float).collect(),
    };
    let steps = [
        Step::Dispatch(Dispatch { program, binds, groups: [1; 3], indirect: None }),
        Step::Check(Check::Values(probe).into()),
    ];
    scene.steps.extend(steps.map(|step| span.with(step)));
    scene
}

/// Texels whose channels are not zero, and differ from their neighbours'.
fn pattern(format: Format, count: u32) -> Vec<u8> {
    let scale =
        if matches!(format.encoding(), Encoding::Unorm | Encoding::Snorm | Encoding::Srgb) { 72.0 } else { 1.0 };
    let mut texels = Vec::new();
    for texel in 0..count {
        let value = |channel: usize| f64::from(4 + (texel * 29 + channel as u32 * 13) % 67) / scale;
        format.encode(std::array::from_fn(value), &mut texels);
    }
    texels
}

fn as_sampled(format: Format, texel: &[u8]) -> [f64; 4] {
    let [red, green, blue, alpha] = format.decode(texel);
    let color = if format.encoding() == Encoding::Srgb { srgb_to_linear } else { |value| value };
    [color(red), color(green), color(blue), alpha]
}

/// It replaces each of `values` with what it reads from `subject`.
fn shader(unlisted: Unlisted, format: Format, count: u32) -> String {
    let (kind, suffix) = match format.encoding() {
        Encoding::Uint => ("u", "ui"),
        Encoding::Sint => ("i", "i"),
        Encoding::Sfloat => ("", "f"),
        Encoding::Snorm => ("", "_snorm"),
        _ => ("", ""),
    };
    let each = format!("for (int at = 0; at < {count}; at++)");
    let (declaration, store, load) = match unlisted {
        Unlisted::Texture(_) => {
            (format!(") uniform {kind}sampler2D"), String::new(), "texelFetch(subject, ivec2(at, 0), 0)")
        }
        Unlisted::TexelBuffer(_) => {
            (format!(") uniform {kind}samplerBuffer"), String::new(), "texelFetch(subject, at)")
        }
        Unlisted::Samples(..) => {
            let letters = &"rgba"[..format.channels().len()];
            let bits = format.channels()[0].bits;
            (
                format!(", {letters}{bits}{suffix}) coherent uniform {kind}image2DMS"),
                format!("{each} imageStore(subject, ivec2(0), at, {kind}vec4(values[at]));\nmemoryBarrierImage();"),
                "imageLoad(subject, ivec2(0), at)",
            )
        }
    };
    format!(
        "#version 450
layout(set = 0, binding = 0{declaration} subject;
layout(set = 0, binding = 1) buffer Values {{ vec4 values[]; }};
void main() {{
{store}
{each} values[at] = vec4({load});
}}"
    )
}
