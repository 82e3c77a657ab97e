//! Withdraws the older verdict after wrong usage, when the arguments may not even parse.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::project::Flags;
use crate::report::{Destination, Extras, RESULTS_FILE};
use crate::runner::{default_out, default_out_of, discover};

/// What a command line says of files, as far as that can be told.
#[derive(Default)]
struct Files {
    out: Option<PathBuf>,
    extras: Extras,
    operands: Vec<PathBuf>,
    /// The values of the other flags.
    values: Vec<PathBuf>,
    only_lists: bool,
}

/// Removes the reports that the command line `words` would have replaced.
pub(super) fn withdraw_verdict(cli: &clap::Command, mut words: impl Iterator<Item = OsString>) {
    let Some(command) = words.next().and_then(|name| cli.find_subcommand(name)) else { return };
    let files = Files::named(command, words);
    let first_cases = || {
        let cases = discover(files.operands.get(..1).unwrap_or_default(), &Flags::default()).unwrap_or_default();
        match files.operands.first() {
            Some(path) if cases.is_empty() => default_out(path),
            _ => default_out_of(&cases),
        }
    };
    let out = match command.get_name() {
        "run" if !files.only_lists => files.out.clone().unwrap_or_else(first_cases),
        "audit" => files.out.clone().unwrap_or_else(|| first_cases().join(super::audit::FOLDER)),
        "compare" | "report" | "exec" | "capture" => files.out.clone().unwrap_or_else(|| default_out(Path::new(""))),
        _ => return,
    };
    let mut inputs = [&files.operands[..], &files.values].concat();
    if command.get_name() == "report" {
        let shards = if files.operands.is_empty() { std::slice::from_ref(&out) } else { &files.operands };
        inputs.extend(shards.iter().map(|shard| shard.join(RESULTS_FILE)));
    }
    Destination { out: &out, extras: &files.extras, inputs: &inputs }.withdraw();
}

impl Files {
    fn named(command: &clap::Command, mut words: impl Iterator<Item = OsString>) -> Self {
        let mut files = Self::default();
        while let Some(word) = words.next() {
            let Some(flag) = word.to_str().filter(|word| word.starts_with('-')) else {
                files.operands.push(word.into());
                continue;
            };
            let (flag, value) = match flag.split_once('=') {
                Some((flag, value)) => (flag, Some(value.into())),
                None if takes_value(command, flag) => (flag, words.next().map(PathBuf::from)),
                None => (flag, None),
            };
            match flag {
                "--out" => files.out = value,
                "--json" => files.extras.json = value,
                "--junit" => files.extras.junit = value,
                "--list" => files.only_lists = true,
                _ => files.values.extend(value),
            }
        }
        files
    }
}

fn takes_value(command: &clap::Command, flag: &str) -> bool {
    command.get_arguments().filter(|argument| argument.get_action().takes_values()).any(|argument| {
        argument.get_long().is_some_and(|long| flag == format!("--{long}"))
            || argument.get_short().is_some_and(|short| flag == format!("-{short}"))
    })
}
