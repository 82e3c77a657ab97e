//! The words in the name of an input.

/// A path such as `lights[1].viewPos`.
pub(super) struct Name {
    /// The words of its last part, in lower case.
    words: Vec<String>,
    /// Its last part, and all of it, in lower case.
    last: String,
    whole: String,
    /// The sum of its indices, which tells the elements of an array apart.
    pub element: u32,
}

impl Name {
    pub fn new(path: &str) -> Self {
        let last = path.rsplit('.').next().unwrap_or(path);
        let mut words = vec![String::new()];
        let mut follows_lower = false;
        for letter in last.chars() {
            if !letter.is_alphabetic() || (letter.is_uppercase() && follows_lower) {
                words.push(String::new());
            }
            follows_lower = letter.is_lowercase();
            if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
                word.extend(letter.to_lowercase());
            }
        }
        let indices = path.split('[').skip(1).filter_map(|rest| rest.split(']').next()?.parse::<u32>().ok());
        let element = indices.fold(0, u32::saturating_add);
        Self { words, last: last.to_lowercase(), whole: path.to_lowercase(), element }
    }

    /// Whether its last part has one of these stems, which are parted by spaces. A short one must start or end a word.
    pub fn has(&self, stems: &str) -> bool {
        stems.split(' ').any(|stem| match stem.len() {
            ..=2 => self.words.iter().any(|word| word == stem),
            3 => self
                .words
                .iter()
                .any(|word| word.starts_with(stem) || (word.ends_with(stem) && !word.ends_with("vertex"))),
            _ => self.last.contains(stem),
        })
    }

    /// Whether any of its parts has one of these stems.
    pub fn mentions(&self, stems: &str) -> bool {
        stems.split(' ').any(|stem| self.whole.contains(stem))
    }
}
