//! Vulkan's enums and flags, stored by the names that the specification gives them.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use ash::vk;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A Vulkan enum or set of flags, stored as `"LESS_OR_EQUAL"` or `"R | G"`. Only a known name parses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Vk<T>(pub T);

impl<T: fmt::Debug> fmt::Display for Vk<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: fmt::Debug> Serialize for Vk<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The first value of the extension with this number.
const fn extension(number: i32) -> i32 {
    1_000_000_000 + (number - 1) * 1000
}

/// Those of `values` that have a name. ash prints the others as numbers.
fn by_name<T: fmt::Debug>(values: impl Iterator<Item = T>) -> HashMap<String, T> {
    let named = values.map(|value| (format!("{value:?}"), value));
    named.filter(|(name, _)| name.parse::<i64>().is_err()).collect()
}

macro_rules! enums {
    ($($ty:ident: $core:expr $(, $extension:expr)*;)*) => {$(
        impl<'de> Deserialize<'de> for Vk<vk::$ty> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                static NAMES: LazyLock<HashMap<String, vk::$ty>> =
                    LazyLock::new(|| by_name(($core)$(.chain($extension))*.map(vk::$ty::from_raw)));
                let name = String::deserialize(deserializer)?;
                let ty = stringify!($ty);
                let unknown = || D::Error::custom(format!("`{name}` is no Vk{ty} that a capture can hold"));
                NAMES.get(&name).copied().map(Vk).ok_or_else(unknown)
            }
        }
    )*};
}

enums! {
    BlendFactor: 0..19;
    BlendOp: 0..5;
    BorderColor: 0..6;
    CompareOp: 0..8;
    ComponentSwizzle: 0..7;
    DescriptorType: 0..11, [extension(139)];
    Filter: 0..2;
    Format: 0..185, extension(341)..extension(341) + 2, extension(471)..extension(471) + 2;
    FrontFace: 0..2;
    ImageType: 0..3;
    ImageViewType: 0..7;
    IndexType: 0..2, [extension(266)];
    LineRasterizationModeKHR: 0..4;
    LogicOp: 0..16;
    PolygonMode: 0..3;
    PrimitiveTopology: 0..11;
    SamplerAddressMode: 0..5;
    SamplerMipmapMode: 0..2;
    SamplerReductionMode: 0..3;
    StencilOp: 0..8;
}

macro_rules! flags {
    ($($ty:ident: $bits:literal;)*) => {$(
        impl<'de> Deserialize<'de> for Vk<vk::$ty> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                static NAMES: LazyLock<HashMap<String, vk::$ty>> =
                    LazyLock::new(|| by_name((0..$bits).map(|bit| vk::$ty::from_raw(1 << bit))));
                let text = String::deserialize(deserializer)?;
                let mut flags = vk::$ty::empty();
                for name in text.split('|').map(str::trim).filter(|name| !name.is_empty()) {
                    let unknown = || D::Error::custom(format!("`{name}` is not among the Vk{}", stringify!($ty)));
                    flags |= *NAMES.get(name).ok_or_else(unknown)?;
                }
                Ok(Vk(flags))
            }
        }
    )*};
}

flags! {
    ColorComponentFlags: 4;
    CullModeFlags: 2;
    ImageAspectFlags: 3;
    ResolveModeFlags: 4;
    ShaderStageFlags: 8;
}
