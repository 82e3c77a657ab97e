//! Stores the components of an initialiser. JSON has no numbers for infinity and NaN, so there
//! they are the strings `"Infinity"`, `"-Infinity"` and `"NaN"`.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, \"Infinity\", \"-Infinity\" or \"NaN\"")]
enum Component {
    Finite(f64),
    Named(String),
    /// The `null` that release 0.1.0 wrote for all three.
    Unknown,
}

impl Component {
    fn new(value: f64) -> Self {
        match value {
            f64::INFINITY => Self::Named("Infinity".into()),
            f64::NEG_INFINITY => Self::Named("-Infinity".into()),
            _ if value.is_nan() => Self::Named("NaN".into()),
            _ => Self::Finite(value),
        }
    }

    fn value<E: Error>(self) -> Result<f64, E> {
        match self {
            Self::Finite(value) => Ok(value),
            Self::Named(name) => name.parse().map_err(|_| E::custom(format!("`{name}` is not a number"))),
            Self::Unknown => Ok(f64::NAN),
        }
    }
}

pub(super) fn serialize<S: Serializer>(values: &Option<Vec<f64>>, serializer: S) -> Result<S::Ok, S::Error> {
    if !serializer.is_human_readable() {
        return values.serialize(serializer);
    }
    let components: Option<Vec<_>> = values.as_ref().map(|values| values.iter().copied().map(Component::new).collect());
    components.serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<f64>>, D::Error> {
    if !deserializer.is_human_readable() {
        return Deserialize::deserialize(deserializer);
    }
    let components = Option::<Vec<Component>>::deserialize(deserializer)?;
    components.map(|components| components.into_iter().map(Component::value).collect()).transpose()
}
