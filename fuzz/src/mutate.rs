//! Changes text by words and lines, which gets past a parser more often than changing bytes does.

use std::sync::LazyLock;

/// Numbers at which arithmetic and limits go wrong.
const EDGES: &str = "0 1 -1 2 3 7 255 256 1024 4096 32768 65535 65536 1000000 16777216 268435456 1073741824 \
    2147483647 2147483648 -2147483648 4294967295 4294967296 0xffffffff 9223372036854775807 -9223372036854775808 \
    18446744073709551615 0.0 -0.5 1e38 1e308 nan inf";

/// The words that the parser knows, which `fuzz/run` gathers from its source.
static KEYWORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    std::fs::read_to_string("target/keywords").expect("the keywords").lines().map(String::from).collect()
});

/// One random change, or `None` if the text has no place for the kind that was drawn.
pub fn mutate(text: &str, seed: u32) -> Option<String> {
    let random = &mut fastrand::Rng::with_seed(seed.into());
    let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut any = |all: Vec<&'_ str>| {
        let part = random.choice(all)?;
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Some(start..start + part.len())
    };
    let lines = || text.split_inclusive('\n').skip(1).collect();
    let (place, new) = match seed % 8 {
        0 | 1 => {
            let place = any(words().filter(|word| word.as_bytes()[0].is_ascii_digit()).collect())?;
            (place, random.choice(EDGES.split(' ').collect::<Vec<_>>())?)
        }
        2 => (any(words().collect())?, random.choice(&*KEYWORDS)?.as_str()),
        3 => (any(words().collect())?, &text[any(words().collect())?]),
        4 => (any(lines())?, ""),
        5 => (any(lines()).map(|line| line.start..line.start)?, &text[any(lines())?]),
        _ => return None,
    };
    Some([&text[..place.start], new, &text[place.end..]].concat())
}
