//! Versions of GLSL and ESSL, and the awkward names that each leaves free.

use super::dice::Dice;

/// Later than any version.
pub const NEVER: u32 = 999;

#[derive(Clone, Copy)]
pub struct Version {
    pub number: u32,
    pub profile: &'static str,
}

#[rustfmt::skip]
const VERSIONS: [(u32, &str); 20] = [
    (110, ""), (120, ""), (120, ""), (130, ""), (140, ""), (150, ""), (150, "compatibility"), (330, ""), (330, "core"),
    (400, ""), (410, "core"), (420, "compatibility"), (430, ""), (440, ""), (450, "core"),
    (100, ""), (100, ""), (300, "es"), (310, "es"), (320, "es"),
];

/// Names, after the first versions of GLSL and of ESSL that take them for themselves.
const NAMES: [(u32, u32, &str); 13] = [
    (120, 300, "transpose outerProduct mat2x3 mat4x2 centroid"),
    (130, 300, "texture textureLod textureSize texelFetch round trunc modf isnan sinh smooth uint uvec2 isampler2D"),
    (130, 300, "noperspective common partition active filter image2D samplerBuffer"),
    (140, 300, "inverse determinant layout"),
    (150, 300, "floatBitsToInt EmitVertex sampler2DMS"),
    (400, 300, "sample patch subroutine packHalf2x16"),
    (400, 310, "fma frexp ldexp bitCount findLSB precise textureGather barrier"),
    (420, 300, "coherent restrict readonly writeonly resource atomic_uint"),
    (420, 310, "buffer shared imageLoad imageSize"),
    (450, NEVER, "dFdxFine textureSamples"),
    // Vulkan's words, and those of its extensions.
    (NEVER, NEVER, "sampler samplerShadow subpassInput subpassLoad texture2DMS itexture2D textureBuffer VULKAN"),
    (
        NEVER,
        NEVER,
        "push_constant set binding location std140 max3 average pack32 demote float16_t int8_t i64vec2 nonuniformEXT",
    ),
    // What a translator might make up, and what other languages keep.
    (
        NEVER,
        NEVER,
        "_Globals _FragColor _Vertex _Color _main main_ sample_ texture_ _Counters0 _0 _ float4 register half4 constant",
    ),
];

impl Version {
    pub fn pick(dice: &mut Dice) -> Self {
        let (number, profile) = dice.pick(&VERSIONS);
        Self { number, profile }
    }

    pub fn is_es(self) -> bool {
        self.number == 100 || self.profile == "es"
    }

    /// Whether it is at least the given version of its own family.
    pub fn has(self, desktop: u32, es: u32) -> bool {
        self.number >= if self.is_es() { es } else { desktop }
    }

    /// Whether it has `gl_Vertex`, `gl_TexCoord` and their kin.
    pub fn has_fixed_state(self) -> bool {
        !self.is_es() && (self.number < 140 || self.profile == "compatibility")
    }

    pub fn header(self) -> String {
        let precision = if self.is_es() { "precision mediump float;\nprecision mediump int;\n" } else { "" };
        format!("#version {} {}\n{precision}", self.number, self.profile)
    }
}

/// Hands out each name once.
pub struct Names {
    awkward: Vec<&'static str>,
    count: usize,
}

impl Names {
    pub fn new(version: Version, dice: &mut Dice) -> Self {
        let free = NAMES.iter().filter(|(desktop, es, _)| !version.has(*desktop, *es));
        let mut awkward: Vec<_> = free.flat_map(|(.., names)| names.split(' ')).collect();
        dice.shuffle(&mut awkward);
        Self { awkward, count: 0 }
    }

    pub fn next(&mut self, dice: &mut Dice) -> String {
        self.count += 1;
        let awkward = if dice.one_in(2) { self.awkward.pop() } else { None };
        awkward.map_or_else(|| format!("n{}", self.count), str::to_owned)
    }

    /// The reflection keeps one name for the block of the loose uniforms.
    pub fn next_uniform(&mut self, dice: &mut Dice) -> String {
        let name = self.next(dice);
        if name == "_Globals" { self.next(dice) } else { name }
    }
}
