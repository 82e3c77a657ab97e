//! OpenGL's built-in variables that Vulkan lacks, as ordinary declarations.
//!
//! A stage gets the declarations of just the names that it mentions, so from the parser on
//! they are attributes, uniforms and varyings like the user's own.

use std::collections::HashMap;

use crate::GlState;
use crate::reflection::Stage;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Origin, Store, Token, Unit, gl_in_member, lex_text};

/// The varyings that OpenGL clamps to 0..1: the fragment stage's name, the front's and the back's.
pub(crate) const COLORS: [[&str; 3]; 2] = [
    ["gl_Color", "gl_FrontColor", "gl_BackColor"],
    ["gl_SecondaryColor", "gl_FrontSecondaryColor", "gl_BackSecondaryColor"],
];

/// Each entry is a declaration with `$` for the name, and the names, without `gl_`, that it serves.
type Table = &'static [(&'static str, &'static str)];

const ATTRIBUTES: Table = &[
    ("in vec4 $;", "Vertex"),
    ("in vec3 $;", "Normal"),
    ("in vec4 $;", "Color SecondaryColor"),
    ("in float $;", "FogCoord"),
    ("in vec4 $;", "MultiTexCoord0 MultiTexCoord1 MultiTexCoord2 MultiTexCoord3"),
    ("in vec4 $;", "MultiTexCoord4 MultiTexCoord5 MultiTexCoord6 MultiTexCoord7"),
];

/// Without their storage qualifier.
const VARYINGS: Table = &[
    ("vec4 $;", "FrontColor BackColor FrontSecondaryColor BackSecondaryColor"),
    ("vec4 $[];", "TexCoord"),
    ("float $;", "FogFragCoord"),
    ("vec4 $;", "ClipVertex"),
];

const FRAGMENT: Table = &[
    ("in vec4 $;", "Color SecondaryColor"),
    ("layout(location = 0) out vec4 $;", "FragColor"),
    ("layout(location = 0, index = 1) out vec4 $;", "SecondaryFragColorEXT"),
    ("vec4 $[];", "FragData"),
    ("uniform int $ = 1;", "NumSamples"),
];

const EVERY_STAGE: Table = &[
    ("struct $ { float near; float far; float diff; };", "DepthRangeParameters"),
    ("uniform gl_DepthRangeParameters $ = gl_DepthRangeParameters(0.0, 1.0, 1.0);", "DepthRange"),
    (
        "uniform mat4 $ = mat4(1.0);",
        "ModelViewMatrix ProjectionMatrix ModelViewProjectionMatrix
         ModelViewMatrixInverse ProjectionMatrixInverse ModelViewProjectionMatrixInverse
         ModelViewMatrixTranspose ProjectionMatrixTranspose ModelViewProjectionMatrixTranspose
         ModelViewMatrixInverseTranspose ProjectionMatrixInverseTranspose ModelViewProjectionMatrixInverseTranspose",
    ),
    ("uniform mat3 $ = mat3(1.0);", "NormalMatrix"),
    ("uniform float $ = 1.0;", "NormalScale"),
    (
        "uniform mat4 $[8] = { mat4(1), mat4(1), mat4(1), mat4(1), mat4(1), mat4(1), mat4(1), mat4(1) };",
        "TextureMatrix TextureMatrixInverse TextureMatrixTranspose TextureMatrixInverseTranspose",
    ),
    (
        "uniform vec4 $[8];",
        "ClipPlane TextureEnvColor EyePlaneS EyePlaneT EyePlaneR EyePlaneQ
         ObjectPlaneS ObjectPlaneT ObjectPlaneR ObjectPlaneQ",
    ),
    ("struct $ { vec4 color; float density; float start; float end; float scale; };", "FogParameters"),
    ("uniform gl_FogParameters $ = gl_FogParameters(vec4(0.0), 1.0, 0.0, 1.0, 1.0);", "Fog"),
    (
        "struct $ { float size; float sizeMin; float sizeMax; float fadeThresholdSize;
         float distanceConstantAttenuation; float distanceLinearAttenuation; float distanceQuadraticAttenuation; };",
        "PointParameters",
    ),
    ("uniform gl_PointParameters $ = gl_PointParameters(1.0, 0.0, 64.0, 1.0, 1.0, 0.0, 0.0);", "Point"),
    // Only a hint to tiling GPUs.
    ("vec4 $[2];", "BoundingBox BoundingBoxEXT BoundingBoxOES"),
    // Limits, at about the least that OpenGL and Vulkan both promise.
    ("const int $ = 1;", "MaxDualSourceDrawBuffersEXT"),
    ("const int $ = 7;", "MaxProgramTexelOffset"),
    ("const int $ = -8;", "MinProgramTexelOffset"),
    (
        "const int $ = 8;",
        "MaxLights MaxClipPlanes MaxTextureUnits MaxTextureCoords MaxDrawBuffers MaxClipDistances MaxCullDistances
         MaxCombinedClipAndCullDistances MaxImageUnits",
    ),
    ("const int $ = 15;", "MaxVaryingVectors MaxFragmentInputVectors"),
    (
        "const int $ = 16;",
        "MaxVertexAttribs MaxTextureImageUnits MaxVertexTextureImageUnits MaxGeometryTextureImageUnits
         MaxTessControlTextureImageUnits MaxTessEvaluationTextureImageUnits MaxComputeTextureImageUnits
         MaxVertexOutputVectors MaxViewports",
    ),
    ("const int $ = 32;", "MaxPatchVertices"),
    ("const int $ = 60;", "MaxVaryingFloats MaxVaryingComponents"),
    (
        "const int $ = 64;",
        "MaxVertexOutputComponents MaxGeometryInputComponents MaxGeometryOutputComponents
         MaxGeometryVaryingComponents MaxFragmentInputComponents MaxTessGenLevel MaxTessPatchComponents
         MaxTessControlInputComponents MaxTessControlOutputComponents
         MaxTessEvaluationInputComponents MaxTessEvaluationOutputComponents",
    ),
    ("const int $ = 96;", "MaxCombinedTextureImageUnits"),
    ("const int $ = 256;", "MaxVertexUniformVectors MaxFragmentUniformVectors MaxGeometryOutputVertices"),
    (
        "const int $ = 1024;",
        "MaxVertexUniformComponents MaxFragmentUniformComponents MaxGeometryUniformComponents
         MaxGeometryTotalOutputComponents MaxTessControlUniformComponents MaxTessEvaluationUniformComponents
         MaxComputeUniformComponents",
    ),
];

/// Fixed-function lighting. OpenGL derives much of it, so none has an initialiser that could go stale.
const LIGHTING: Table = &[
    (
        "struct $ { vec4 ambient; vec4 diffuse; vec4 specular; vec4 position; vec4 halfVector; vec3 spotDirection;
         float spotExponent; float spotCutoff; float spotCosCutoff;
         float constantAttenuation; float linearAttenuation; float quadraticAttenuation; };",
        "LightSourceParameters",
    ),
    ("uniform gl_LightSourceParameters $[8];", "LightSource"),
    ("struct $ { vec4 emission; vec4 ambient; vec4 diffuse; vec4 specular; float shininess; };", "MaterialParameters"),
    ("uniform gl_MaterialParameters $;", "FrontMaterial BackMaterial"),
    ("struct $ { vec4 ambient; };", "LightModelParameters"),
    ("uniform gl_LightModelParameters $;", "LightModel"),
    ("struct $ { vec4 sceneColor; };", "LightModelProducts"),
    ("uniform gl_LightModelProducts $;", "FrontLightModelProduct BackLightModelProduct"),
    ("struct $ { vec4 ambient; vec4 diffuse; vec4 specular; };", "LightProducts"),
    ("uniform gl_LightProducts $[8];", "FrontLightProduct BackLightProduct"),
];

/// What reads the target's pixel, besides an `inout` output.
const FETCHES: [&str; 4] = ["LastFragData", "LastFragColorARM", "LastFragDepthARM", "LastFragStencilARM"];

/// The name under which a stage's input meets the previous stage's output.
pub(crate) fn varying_name(stage: Stage, name: &str) -> String {
    let color = COLORS.iter().find(|color| stage == Stage::Fragment && color[0] == name);
    match (color, name.strip_prefix("gl_in_")) {
        (Some(color), _) => color[1].to_owned(),
        (_, Some(member)) => format!("gl_{member}"),
        _ => name.to_owned(),
    }
}

fn entries(table: Table) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.iter().flat_map(|&(declaration, names)| names.split_whitespace().map(move |name| (declaration, name)))
}

/// The declarations that the units need. Rewrites their shorthands in terms of those.
pub(super) fn prelude<'a>(
    store: &'a Store,
    stage: Stage,
    units: &mut [Unit<'a>],
    state: GlState,
) -> Result<Vec<Token<'a>>, Diagnostic> {
    let mut mentions: HashMap<&str, Origin> = HashMap::new();
    let mut global_inout = None;
    for unit in units {
        global_inout = global_inout.or_else(|| find_global_inout(&unit.tokens));
        expand_ftransform(store, &mut unit.tokens)?;
        join_unsigned_int(&mut unit.tokens);
        unpack_per_vertex(store, &mut unit.tokens);
        for token in &unit.tokens {
            if let Some(name) = token.text.strip_prefix("gl_") {
                mentions.entry(name).or_insert(token.origin);
            }
        }
    }
    // A uniform needs the struct that is its type.
    for (declaration, name) in entries(EVERY_STAGE).chain(entries(LIGHTING)) {
        let ty = declaration.strip_prefix("uniform gl_").and_then(|rest| rest.split(' ').next());
        if let Some((ty, &at)) = ty.zip(mentions.get(name)) {
            mentions.entry(ty).or_insert(at);
        }
    }
    if let Some((name, at)) = FETCHES.into_iter().find_map(|name| mentions.get_key_value(name)) {
        return Err(framebuffer_fetch(*at, &format!("`gl_{name}`")));
    }
    if let Some(at) = global_inout.filter(|_| stage == Stage::Fragment) {
        return Err(framebuffer_fetch(at, "an `inout` output"));
    }
    let mut prelude = Vec::new();
    let mut declare = |storage: &str, declaration: &str, name: &str, shape: &str, mention: &str| {
        let Some(&at) = mentions.get(name).or(mentions.get(mention)) else { return Ok(()) };
        let text = format!("{storage} {}", declaration.replace('$', &format!("gl_{name}{shape}")));
        lex_text(store, &text, at).map(|tokens| prelude.extend(tokens))
    };
    let own = match stage {
        Stage::Vertex => ATTRIBUTES,
        Stage::Fragment => FRAGMENT,
        _ => &[],
    };
    for (declaration, name) in [own, EVERY_STAGE, LIGHTING].into_iter().flat_map(entries) {
        declare("", declaration, name, "", "")?;
    }
    for (declaration, name) in entries(VARYINGS) {
        if stage == Stage::Fragment {
            let color = COLORS.iter().find(|color| color[2][3..] == *name && state.two_sided_color);
            declare("in", declaration, name, "", color.map_or(name, |color| &color[0][3..]))?;
        } else if stage != Stage::Compute {
            declare("in", declaration, &format!("in_{name}"), "[]", "")?;
            declare("out", declaration, name, if stage == Stage::TessellationControl { "[]" } else { "" }, "")?;
        }
    }
    Ok(prelude)
}

fn framebuffer_fetch(at: Origin, what: &str) -> Diagnostic {
    at.error(format!("{what} belongs to framebuffer fetch, which Vulkan does not have"))
        .of_kind(ErrorKind::Unsupported)
        .help("blend instead, or read the earlier picture as a texture or an input attachment")
}

/// The first `inout` that is not in a list of parameters.
fn find_global_inout<'a>(tokens: &[Token<'a>]) -> Option<Origin<'a>> {
    let mut depth = 0usize;
    for token in tokens {
        match token.text {
            "(" | "{" => depth += 1,
            ")" | "}" => depth = depth.saturating_sub(1),
            "inout" if depth == 0 => return Some(token.origin),
            _ => {}
        }
    }
    None
}

fn expand_ftransform<'a>(store: &'a Store, tokens: &mut Vec<Token<'a>>) -> Result<(), Diagnostic> {
    let is_declared = tokens.windows(2).any(|pair| pair[1].text == "ftransform" && pair[0].text == "vec4");
    if is_declared || !tokens.iter().any(|token| token.text == "ftransform") {
        return Ok(());
    }
    let written = std::mem::take(tokens);
    let mut rest = &written[..];
    while let Some(first) = rest.split_off_first() {
        if let ("ftransform", [Token { text: "(", .. }, Token { text: ")", .. }, after @ ..]) = (first.text, rest) {
            let mut product = lex_text(store, "(gl_ModelViewProjectionMatrix * gl_Vertex)", first.origin)?;
            product[0].gap = first.gap;
            tokens.extend(product);
            rest = after;
        } else {
            tokens.push(*first);
        }
    }
    Ok(())
}

/// `unsigned int` is `GL_EXT_gpu_shader4`'s name for `uint`.
fn join_unsigned_int(tokens: &mut Vec<Token>) {
    tokens.dedup_by(|second, first| {
        let is_pair = (first.text, second.text) == ("unsigned", "int");
        first.text = if is_pair { "uint" } else { first.text };
        is_pair
    });
}

/// Turns `gl_in[i].gl_FrontColor` into `gl_in_FrontColor[i]`, and `gl_out[i].gl_FrontColor` into
/// `gl_FrontColor[i]`.
fn unpack_per_vertex<'a>(store: &'a Store, tokens: &mut Vec<Token<'a>>) {
    let is_varying = |member: &str| entries(VARYINGS).any(|(_, name)| member.strip_prefix("gl_") == Some(name));
    let mut open = Vec::new();
    let mut kept = 0;
    let mut at = 0;
    while let Some(&token) = tokens.get(at) {
        tokens[kept] = token;
        if token.text == "[" {
            open.push(kept.saturating_sub(1));
        } else if token.text == "]"
            && let Some(array) = open.pop()
            && let ("gl_in" | "gl_out", &[Token { text: ".", .. }, member, ..]) =
                (tokens[array].text, &tokens[at + 1..])
            && is_varying(member.text)
        {
            let is_input = tokens[array].text == "gl_in";
            tokens[array].text = if is_input { store.text(&gl_in_member(member.text)) } else { member.text };
            at += 2;
        }
        (kept, at) = (kept + 1, at + 1);
    }
    tokens.truncate(kept);
}
