//! The binding audit.

mod claims;
mod command;
mod coverage;
mod sentinel;
mod sharing;

use shaderproof::Config;
use shaderproof::audit::{Audit, Part, Proof};
use shaderproof::harness::Harness;

fn harness() -> Harness {
    Harness::new(&Config { cache: None, ..Config::default() }).unwrap()
}

/// Each fault, as the command would print it.
fn faults(audit: &Audit) -> String {
    audit.faults().map(|fault| format!("{}\n", fault.labelled())).collect()
}

/// What a part showed of the row with this name.
#[track_caller]
fn proof<'a>(audit: &'a Audit, name: &str, part: Part) -> Option<&'a Proof> {
    let mut rows = audit.programs.iter().flat_map(|program| &program.rows);
    rows.find(|row| row.name == name).unwrap_or_else(|| panic!("no row `{name}` in {audit:#?}")).proof(part)
}
