//! Finds a Vulkan enum value by its name, from the names that `ash` prints.

use std::fmt::Debug;

use ash::vk;

/// A Vulkan enum whose values scenes and scripts write by name.
pub trait Named: Copy + Debug {
    /// Every value that shaderproof can use.
    fn all() -> impl Iterator<Item = Self>;

    /// Its name without prefix or vendor suffix, in lower case: `one_minus_src_alpha`.
    fn name(self) -> String {
        format!("{self:?}").trim_end_matches("_EXT").to_ascii_lowercase()
    }

    /// The value of a [`name`](Self::name), in either case.
    fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|value| value.name().eq_ignore_ascii_case(name))
    }
}

macro_rules! named {
    ($($ty:ident: $values:expr;)*) => {$(
        impl Named for vk::$ty {
            fn all() -> impl Iterator<Item = Self> {
                $values.map(Self::from_raw)
            }
        }
    )*};
}

named! {
    BlendFactor: 0..=18;
    BlendOp: (0..=4).chain(vk::BlendOp::ZERO_EXT.as_raw()..=vk::BlendOp::BLUE_EXT.as_raw());
    BorderColor: 0..=5;
    CompareOp: 0..=7;
    Filter: 0..=1;
    FrontFace: 0..=1;
    LogicOp: 0..=15;
    PolygonMode: 0..=2;
    PrimitiveTopology: 0..=10;
    SamplerAddressMode: 0..=4;
    SamplerMipmapMode: 0..=1;
    StencilOp: 0..=7;
}
