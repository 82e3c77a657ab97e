//! Reads baselines and lists of cases in the formats of deqp-runner 0.24.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::Regex;
use ruzstd::decoding::StreamingDecoder;

use super::{Expectations, Listed};
use crate::emitter::source::{Confinement, MAX_FILE_BYTES, SourceFile, Span, Spanned, read_bytes};
use crate::emitter::{Diagnostic, ErrorKind};
use crate::runner::Status;
use crate::{files, readable};

/// The most files that one list of cases may take in, itself included.
const MAX_LIST_FILES: usize = 256;

impl Expectations {
    pub fn read(baseline: Option<&Path>, skips: &[PathBuf], flakes: &[PathBuf]) -> Result<Self, Diagnostic> {
        let baseline = baseline.map(read_baseline).transpose()?;
        Ok(Self { baseline, skips: read_patterns(skips)?, flakes: read_patterns(flakes)? })
    }

    /// The names in the baseline, each with its line.
    pub fn lines(&self) -> impl Iterator<Item = (&str, &Span)> {
        self.baseline.iter().flatten().map(|(name, line)| (name.as_str(), &line.span))
    }

    /// A hash of what each of the three flags says, for those that were given.
    pub fn digests(&self) -> impl Iterator<Item = (&'static str, String)> {
        let baseline = self
            .baseline
            .as_ref()
            .map(|baseline| digest(baseline.iter().map(|(name, line)| format!("{name},{:?}", line.value))));
        let list = |patterns: &[Spanned<Regex>]| {
            (!patterns.is_empty()).then(|| digest(patterns.iter().map(|pattern| pattern.to_string())))
        };
        let all = [("--baseline", baseline), ("--skips", list(&self.skips)), ("--flakes", list(&self.flakes))];
        all.into_iter().filter_map(|(flag, digest)| Some((flag, digest?)))
    }
}

fn digest(entries: impl Iterator<Item = String>) -> String {
    let mut entries: Vec<_> = entries.collect();
    entries.sort();
    format!("with hash {}", &blake3::hash(entries.join("\n").as_bytes()).to_hex()[..8])
}

/// The lines of a file that are neither blank nor comments.
fn entries(file: &Arc<SourceFile>) -> impl Iterator<Item = Span> {
    let lines = (1..=file.text().lines().count()).map(|number| file.line(number));
    lines.filter(|line| !matches!(line.text().trim_start().chars().next(), None | Some('#')))
}

fn read_patterns(paths: &[PathBuf]) -> Result<Vec<Spanned<Regex>>, Diagnostic> {
    let mut patterns = Vec::new();
    for path in paths {
        let confinement = Confinement::new(readable::opened_by(path).iter().chain([path]));
        let mut lists = vec![read_list(path, &confinement)?];
        let mut files_read = 1;
        while let Some(list) = lists.pop() {
            for line in entries(&list) {
                let text = line.text().trim();
                if !text.ends_with(".txt") && !text.ends_with(".txt.zst") {
                    patterns.push(line.with(pattern(&line)?));
                    continue;
                }
                files_read += 1;
                if files_read > MAX_LIST_FILES {
                    let error = line.error(format!("the list takes in more than the limit of {MAX_LIST_FILES} files"));
                    return Err(error.of_kind(ErrorKind::Limit).help("does a list name itself?"));
                }
                let inner = read_list(&list.folder().join(text), &confinement);
                lists.push(inner.map_err(|error| error.note(&line, "a line that ends in .txt names another list"))?);
            }
        }
    }
    Ok(patterns)
}

/// Reads a list, or the compressed one that stands beside it.
fn read_list(path: &Path, confinement: &Confinement) -> Result<Arc<SourceFile>, Diagnostic> {
    let mut compressed = path.as_os_str().to_owned();
    compressed.push(".zst");
    let path = Some(Path::new(&compressed)).filter(|path| path.exists()).unwrap_or(path);
    confinement.admit(path)?;
    if !files::has_extension(path, &["zst"]) {
        return SourceFile::read(path);
    }
    let mut text = Vec::new();
    let unpacked = read_bytes(path).and_then(|bytes| {
        let decoder = StreamingDecoder::new(&bytes[..]).map_err(std::io::Error::other)?;
        match decoder.take(MAX_FILE_BYTES).read_to_end(&mut text)? as u64 {
            MAX_FILE_BYTES => Err(std::io::ErrorKind::FileTooLarge.into()),
            _ => Ok(()),
        }
    });
    unpacked.map_err(|error| files::cannot_read(path, &error))?;
    Ok(SourceFile::new(path, &String::from_utf8_lossy(&text)))
}

/// The dots of a line are literal, unless something else in it belongs to a regular expression.
fn pattern(line: &Span) -> Result<Regex, Diagnostic> {
    let text = line.text().trim();
    if text.rsplit(',').next().and_then(statuses).is_some() {
        return Err(line
            .error("this line has a status, as a baseline's do")
            .help("a list has names or patterns alone"));
    }
    let is_plain = !text.contains(|c| r"*+?()[]{}|^$\".contains(c));
    Regex::new(&if is_plain { text.replace('.', r"\.") } else { text.into() }).map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        line.error(format!("this is not a regular expression: {cause}"))
    })
}

/// What a baseline expects by each word that a results.csv can hold.
fn statuses(word: &str) -> Option<Listed> {
    Some(match word {
        "Fail" => &[Status::Fail],
        "Crash" => &[Status::Crash],
        "Timeout" => &[Status::Timeout],
        "Skip" => &[Status::Skip],
        "Missing" => &[Status::Missing],
        "ExpectedFail" => &[Status::Fail, Status::Crash],
        "Pass" | "UnexpectedPass" | "Warn" | "Flake" | "KnownFlake" | "Unchanged" => &[Status::Pass],
        _ => {
            let improved = word.strip_prefix("UnexpectedImprovement(")?.strip_suffix(')')?;
            ["Pass", "Fail", "Crash", "Skip", "Warn", "Timeout"].contains(&improved).then_some(&[Status::Pass])?
        }
    })
}

fn read_baseline(path: &Path) -> Result<BTreeMap<String, Spanned<Listed>>, Diagnostic> {
    let mut baseline = BTreeMap::new();
    for line in entries(&SourceFile::read(path)?) {
        let (name, rest) = split_name(line.text().trim())
            .ok_or_else(|| line.error("a baseline's line is `name,status`").help("a comment starts with `#`"))?;
        let word = rest.split([',', '#']).next().unwrap_or_default().trim().trim_matches('"');
        let listed = statuses(word).ok_or_else(|| {
            line.error(format!("`{word}` is not a status")).suggest(word, ["Fail", "Crash", "Timeout", "Skip"])
        })?;
        if let Some(earlier) = baseline.insert(name, line.with(listed)).filter(|earlier| earlier[0] != listed[0]) {
            return Err(line.error(format!("an earlier line expects {} of this case", earlier[0])));
        }
    }
    Ok(baseline)
}

/// A case's name as the first field of a line. A leading `./` keeps it from being a comment or a formula.
pub(crate) fn csv_name(name: &str) -> String {
    let guard = if name.starts_with(['#', '=', '+', '-', '@', ' ']) { "./" } else { "" };
    if name.contains([',', '"']) || name.ends_with(' ') {
        format!("\"{guard}{}\"", name.replace('"', "\"\""))
    } else {
        format!("{guard}{name}")
    }
}

/// Undoes [`csv_name`] at the start of a line, and gives what follows its comma.
fn split_name(line: &str) -> Option<(String, &str)> {
    let mut quoted = false;
    let comma = line.find(|c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    })?;
    let field = line[..comma].trim_end();
    let name = field.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(field);
    Some((name.strip_prefix("./").unwrap_or(name).replace("\"\"", "\""), &line[comma + 1..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::scratch::Sandbox;

    #[test]
    fn any_name_survives_a_baseline() {
        for name in ["a/b.amber", "#1.amber", "=cmd().toml", "a,b.toml", "\"q\", r.toml", " lead.toml", "é \"\".toml"]
        {
            let line = format!("{},Fail # why, \"quoted", csv_name(name));
            assert!(!line.starts_with(['#', '=', ' ']));
            assert_eq!(split_name(&line), Some((name.into(), "Fail # why, \"quoted")));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_list_is_read_or_refused_at_a_line(text in r#"([a",#(\[\\*. é\r\n]|Fail|\./){0,20}"#) {
            let sandbox = Sandbox::new();
            sandbox.write("list", text);
            let path = [sandbox.path("list")];
            for error in [read_baseline(&path[0]).err(), read_patterns(&path).err()].into_iter().flatten() {
                prop_assert!(error.place.is_some_and(|place| place.line.is_some()));
            }
        }
    }
}
