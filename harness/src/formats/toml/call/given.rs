//! A value as a row writes it, before it meets the type of a parameter.

use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use crate::emitter::reflection::Scalar;
use crate::formats::toml::values::Numbers;
use crate::texel::Number;

#[derive(Clone, Copy)]
pub(in crate::formats::toml) enum Literal {
    Flag(bool),
    Number(Number),
}

#[derive(Clone)]
pub(in crate::formats::toml) enum Given {
    One(Literal),
    List(Vec<Given>),
    /// The fields of a struct.
    Table(Vec<(String, Given)>),
}

impl Literal {
    pub fn number(self) -> Number {
        match self {
            Self::Flag(flag) => Number::Int(flag.into()),
            Self::Number(number) => number,
        }
    }

    /// How far a type is from the one that GLSL would give this literal. The nearest overload is called.
    pub fn distance_to(self, scalar: Scalar) -> u32 {
        match (self, scalar) {
            (Self::Flag(_), Scalar::Bool) => 0,
            (Self::Flag(_), _) | (_, Scalar::Bool) => 8,
            (Self::Number(Number::Int(_)), Scalar::I32) | (Self::Number(Number::Float(_)), Scalar::F32) => 0,
            (Self::Number(Number::Int(_)), Scalar::F32) => 2,
            (Self::Number(Number::Int(_)), _) if scalar.is_float() => 3,
            (Self::Number(Number::Float(_)), _) if !scalar.is_float() => 6,
            _ => 1,
        }
    }
}

impl Given {
    /// All its literals, in order. `None` if it holds a table.
    pub fn flattened(&self) -> Option<Vec<Literal>> {
        match self {
            Self::One(literal) => Some(vec![*literal]),
            Self::List(items) => Some(items.iter().map(Self::flattened).collect::<Option<Vec<_>>>()?.concat()),
            Self::Table(_) => None,
        }
    }

    /// A cell of a CSV file: literals with blanks between them.
    pub fn from_cell(cell: &str) -> Option<Self> {
        let word = |word: &str| {
            let flag = word.to_lowercase().parse().ok().map(Literal::Flag);
            let number = || word.parse().map(Number::Int).or_else(|_| word.parse().map(Number::Float)).ok();
            let literal = flag.or_else(|| number().map(Literal::Number));
            literal.map(Self::One).or_else(|| Self::from_text::<de::value::Error>(word).ok())
        };
        let words = cell.split(|character: char| character.is_whitespace() || ",;()[]".contains(character));
        words.filter(|word| !word.is_empty()).map(word).collect::<Option<_>>().map(Self::List)
    }

    /// A colour or a fraction.
    fn from_text<E: de::Error>(text: &str) -> Result<Self, E> {
        let Numbers(numbers) = Numbers::deserialize(text.into_deserializer())?;
        Ok(Self::List(numbers.into_iter().map(|number| Self::One(Literal::Number(number))).collect()))
    }
}

impl<'de> Deserialize<'de> for Given {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Forms)
    }
}

struct Forms;

impl<'de> Visitor<'de> for Forms {
    type Value = Given;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("numbers, or a table of fields")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Given, E> {
        Ok(Given::One(Literal::Flag(value)))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Given, E> {
        Ok(Given::One(Literal::Number(Number::Int(value.into()))))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Given, E> {
        Ok(Given::One(Literal::Number(Number::Int(value.into()))))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Given, E> {
        Ok(Given::One(Literal::Number(Number::Float(value))))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Given, E> {
        Given::from_text(text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Given, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Given::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Given, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Given::Table)
    }
}

impl JsonSchema for Given {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Given".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["number", "boolean", "string", "array", "object"] })
    }
}
