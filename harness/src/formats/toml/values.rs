//! The kinds of value that scene keys take, each with its reader and its JSON Schema.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use crate::texel::Number;

/// Implements `JsonSchema` with a schema that is written in place wherever the type is used.
macro_rules! inline_schema {
    ([$($generics:tt)*] $ty:ty, |$generator:pat_param| $schema:expr) => {
        impl<$($generics)*> JsonSchema for $ty {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}
pub(super) use inline_schema;

/// A value and its bytes in the scene file.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct At<T> {
    spanned: toml::Spanned<T>,
}

impl<T> At<T> {
    pub fn range(&self) -> Range<usize> {
        self.spanned.span()
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.spanned.get_ref()
    }
}

inline_schema!([T: JsonSchema] At<T>, |generator| generator.subschema_for::<T>());

/// A key with a short form and a long one. Unlike an untagged enum it keeps the error, and
/// the place, of the form that was written.
pub(super) enum Either<S, L, const LISTS_ARE_LONG: bool> {
    Short(S),
    Long(L),
}

/// A table, or else an `S`.
pub(super) type OrTable<S, L> = Either<S, L, false>;
/// A list or table, or else an `S`.
pub(super) type OrList<S, L> = Either<S, L, true>;

pub(super) type OneOrMore<T> = OrList<T, Vec<T>>;

impl<T> OneOrMore<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::Short(one) => std::slice::from_ref(one),
            Self::Long(many) => many,
        }
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>, const LISTS: bool> Deserialize<'de> for Either<S, L, LISTS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<S, L, const LISTS: bool>(PhantomData<(S, L)>);

        macro_rules! short {
            ($($visit:ident: $ty:ty),*) => {$(
                fn $visit<E: de::Error>(self, value: $ty) -> Result<Self::Value, E> {
                    S::deserialize(value.into_deserializer()).map(Either::Short)
                }
            )*};
        }

        impl<'de, S: Deserialize<'de>, L: Deserialize<'de>, const LISTS: bool> Visitor<'de> for Forms<S, L, LISTS> {
            type Value = Either<S, L, LISTS>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a value or a table")
            }

            short!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

            fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
                let list = SeqAccessDeserializer::new(seq);
                if LISTS { L::deserialize(list).map(Either::Long) } else { S::deserialize(list).map(Either::Short) }
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                L::deserialize(MapAccessDeserializer::new(map)).map(Either::Long)
            }
        }

        deserializer.deserialize_any(Forms(PhantomData))
    }
}

inline_schema!([S: JsonSchema, L: JsonSchema, const LISTS: bool] Either<S, L, LISTS>, |generator| {
    json_schema!({ "anyOf": [generator.subschema_for::<S>(), generator.subschema_for::<L>()] })
});

/// A list of exactly `N` items. serde's arrays pass over any that follow.
#[derive(Clone, Copy)]
pub(super) struct List<T, const N: usize>(pub [T; N]);

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for List<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wrong = |items: Vec<T>| de::Error::custom(format!("expected {N} values, found {}", items.len()));
        Vec::deserialize(deserializer)?.try_into().map(Self).map_err(wrong)
    }
}

inline_schema!([T: JsonSchema, const N: usize] List<T, N>, |generator| {
    json_schema!({ "type": "array", "items": generator.subschema_for::<T>(), "minItems": N, "maxItems": N })
});

/// A number, a boolean, a `#rrggbb` or `#rrggbbaa` colour, a fraction such as `"3/255"`, or
/// lists of them to any depth, flattened.
pub(super) struct Numbers(pub Vec<Number>);

impl Numbers {
    /// Whether a string is meant as numbers, not as a name.
    pub fn is_meant_by(text: &str) -> bool {
        text.starts_with('#') || fraction(text).is_some()
    }

    pub fn floats(&self) -> impl ExactSizeIterator<Item = f64> {
        self.0.iter().map(|number| number.to_f64())
    }
}

/// The value of text such as `3/255`.
pub(crate) fn fraction(text: &str) -> Option<f64> {
    let (above, below) = text.split_once('/')?;
    Some(above.trim().parse::<f64>().ok()? / below.trim().parse::<f64>().ok()?).filter(|value| value.is_finite())
}

fn hex_color(text: &str) -> Option<Vec<f64>> {
    let digits: Vec<u32> = text.strip_prefix('#')?.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    matches!(digits.len(), 6 | 8)
        .then(|| digits.chunks(2).map(|pair| f64::from(pair[0] * 16 + pair[1]) / 255.0).collect())
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Flatten;

        impl<'de> Visitor<'de> for Flatten {
            type Value = Vec<Number>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("numbers, a colour such as \"#ff8040\" or a fraction such as \"3/255\"")
            }

            fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
                Ok(vec![Number::Int(value.into())])
            }

            fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
                Ok(vec![Number::Int(value.into())])
            }

            fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
                Ok(vec![Number::Int(value.into())])
            }

            fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
                Ok(vec![Number::Float(value)])
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                let values = hex_color(text).or_else(|| Some(vec![fraction(text)?]));
                let values = values.ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))?;
                Ok(values.into_iter().map(Number::Float).collect())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
                let mut all = Vec::new();
                while let Some(Numbers(more)) = seq.next_element()? {
                    all.extend(more);
                }
                Ok(all)
            }
        }

        deserializer.deserialize_any(Flatten).map(Self)
    }
}

inline_schema!([] Numbers, |_| json_schema!({ "type": ["number", "boolean", "string", "array"] }));

/// One to four channels; the rest are 0, with alpha 1.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Numbers")]
pub(super) struct Color(pub [f64; 4]);

impl TryFrom<Numbers> for Color {
    type Error = String;

    fn try_from(numbers: Numbers) -> Result<Self, String> {
        if !(1..=4).contains(&numbers.0.len()) {
            return Err(format!("a colour has 1 to 4 channels, not {}", numbers.0.len()));
        }
        let mut color = [0.0, 0.0, 0.0, 1.0];
        color.iter_mut().zip(numbers.floats()).for_each(|(channel, value)| *channel = value);
        Ok(Self(color))
    }
}

inline_schema!([] Color, |_| json_schema!({ "type": ["number", "string", "array"] }));

/// A finite number that is not negative, or a fraction such as `"3/255"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Numbers")]
pub(super) struct Amount(pub f64);

impl TryFrom<Numbers> for Amount {
    type Error = &'static str;

    fn try_from(numbers: Numbers) -> Result<Self, Self::Error> {
        match numbers.0[..] {
            [number] if (0.0..f64::INFINITY).contains(&number.to_f64()) => Ok(Self(number.to_f64())),
            _ => Err("expected one finite number that is not negative"),
        }
    }
}

inline_schema!([] Amount, |_| json_schema!({ "type": ["number", "string"] }));
