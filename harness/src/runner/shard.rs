//! Splits work between machines by name alone.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Part K of N, written `K/N` with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// All of the work.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// K.
    pub fn number(self) -> u32 {
        self.number
    }

    /// N.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Whether `name` falls in this part. That depends on no other name, machine or release.
    pub fn contains(self, name: &str) -> bool {
        self.count == 1 || {
            let [a, b, c, d, e, f, g, h, ..] = *blake3::hash(name.as_bytes()).as_bytes();
            u64::from_le_bytes([a, b, c, d, e, f, g, h]) % u64::from(self.count) == u64::from(self.number - 1)
        }
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (text.split_once('/'))
            .and_then(|(number, count)| Some(Self { number: number.parse().ok()?, count: count.parse().ok()? }))
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or_else(|| "a shard is K/N with K from 1 to N, such as 2/4".into())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_shard() {
        // The published BLAKE3 hash of the empty string starts with af 13 49 b9 f5 f9 a1 a6.
        let number = (0xa6a1_f9f5_b949_13af_u64 % 7 + 1) as u32;
        let holders: Vec<_> = (1..=7).filter(|&number| Shard { number, count: 7 }.contains("")).collect();
        assert_eq!(holders, [number]);
    }

    #[test]
    fn shards_count_from_one() {
        assert_eq!("2/4".parse(), Ok(Shard { number: 2, count: 4 }));
        for text in ["0/4", "5/4", "1/0", "4", "a/b"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
