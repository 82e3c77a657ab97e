//! What a driver is expected to do, in deqp-runner's file formats.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{Status, Verdict};
use crate::emitter::Diagnostic;
use crate::emitter::source::{SourceFile, Span};

/// A baseline, and lists of cases to skip and of known flakes. The default expects every case to pass or skip.
#[derive(Debug, Default)]
pub(crate) struct Expectations {
    baseline: Option<HashMap<String, Status>>,
    skips: Vec<(Regex, Span)>,
    flakes: Vec<(Regex, Span)>,
}

impl Expectations {
    pub fn read(baseline: Option<&Path>, skips: &[PathBuf], flakes: &[PathBuf]) -> Result<Self, Diagnostic> {
        let baseline = baseline.map(read_baseline).transpose()?;
        Ok(Self { baseline, skips: read_patterns(skips)?, flakes: read_patterns(flakes)? })
    }

    /// The status that the baseline gives a case.
    pub fn listed(&self, name: &str) -> Option<Status> {
        self.baseline.as_ref()?.get(name).copied()
    }

    pub fn verdict(&self, name: &str, status: Status) -> Verdict {
        let is_free_skip = status == Status::Skip && self.baseline.is_none();
        if is_free_skip || status == self.listed(name).unwrap_or(Status::Pass) {
            Verdict::Expected
        } else {
            Verdict::Unexpected
        }
    }

    /// The line of a skips file that names a case.
    pub fn exclusion(&self, name: &str) -> Option<&Span> {
        self.skips.iter().find(|(pattern, _)| pattern.is_match(name)).map(|(_, line)| line)
    }

    pub fn is_flaky(&self, name: &str) -> bool {
        self.flakes.iter().any(|(pattern, _)| pattern.is_match(name))
    }
}

/// The lines of a file that are neither blank nor comments.
fn entries(path: &Path) -> Result<Vec<Span>, Diagnostic> {
    let file = SourceFile::read(path)?;
    let lines = (1..=file.text().lines().count()).map(|number| file.line(number));
    Ok(lines.filter(|line| !matches!(line.text().trim_start().chars().next(), None | Some('#'))).collect())
}

fn read_patterns(paths: &[PathBuf]) -> Result<Vec<(Regex, Span)>, Diagnostic> {
    let mut patterns = Vec::new();
    for path in paths {
        for line in entries(path)? {
            let pattern = Regex::new(line.text().trim()).map_err(|error| {
                let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
                line.error(format!("this is not a regular expression: {cause}"))
            })?;
            patterns.push((pattern, line));
        }
    }
    Ok(patterns)
}

fn read_baseline(path: &Path) -> Result<HashMap<String, Status>, Diagnostic> {
    let mut baseline = HashMap::new();
    for line in entries(path)? {
        let (name, rest) = split_name(line.text().trim())
            .ok_or_else(|| line.error("a baseline's line is `name,status`").help("a comment starts with `#`"))?;
        let status = match rest.split([',', '#']).next().unwrap_or_default().trim() {
            "Fail" | "ExpectedFail" => Status::Fail,
            "Crash" => Status::Crash,
            "Timeout" => Status::Timeout,
            "Skip" => Status::Skip,
            "Pass" | "UnexpectedPass" => Status::Pass,
            other => {
                let error = line.error(format!("`{other}` is not a status"));
                return Err(error.suggest(other, ["Fail", "Crash", "Timeout", "Skip"]));
            }
        };
        if let Some(earlier) = baseline.insert(name, status).filter(|&earlier| earlier != status) {
            return Err(line.error(format!("an earlier line expects {earlier} of this case")));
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
