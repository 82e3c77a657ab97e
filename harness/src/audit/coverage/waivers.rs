//! Matches a scene's waivers with its inputs, and finds those that are of no use.

use super::inputs::{Pass, Wire};
use crate::emitter::Diagnostic;
use crate::emitter::source::Spanned;
use crate::scene::Waiver;

/// What has become of a waiver.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Unmatched,
    Needless,
    Needed,
}

pub(super) struct Waivers<'a> {
    all: &'a [Spanned<Waiver>],
    needs: Vec<Need>,
    /// Every input, for suggestions.
    names: Vec<String>,
}

/// The names and indices along a path: `lights`, `[2`, `power` for `lights[2].power`. A range has a colon.
fn steps(path: &str) -> Vec<String> {
    let spaced = path.replace("..", ":").replace("->", ".").replace('[', ".[").replace(']', "");
    spaced.split('.').map(String::from).collect()
}

/// Whether the brackets `[`, `[2`, `[2:` or `[2:5` of a waiver hold an input's index. No index is any.
fn holds(wanted: &str, own: &str) -> bool {
    let Ok(index) = own[1..].parse::<u32>() else { return true };
    match wanted[1..].split_once(':') {
        None => wanted == "[" || wanted == own,
        Some((from, to)) => (from.parse().unwrap_or(0)..to.parse().unwrap_or(u32::MAX)).contains(&index),
    }
}

/// Whether `wanted` names an input, or an array, struct or block around it. It may leave indices out.
fn leads_to(wanted: &[String], own: &[String]) -> bool {
    let is_index = |step: &String| step.starts_with('[');
    match (wanted.split_first(), own.split_first()) {
        (None, _) => true,
        (Some((first, rest)), Some((step, others))) if is_index(first) && is_index(step) => {
            holds(first, step) && leads_to(rest, others)
        }
        (Some((first, rest)), _) if is_index(first) => leads_to(rest, own),
        (Some(_), Some((step, others))) if is_index(step) => leads_to(wanted, others),
        (Some((first, rest)), Some((step, others))) => first == step && leads_to(rest, others),
        (Some(_), None) => false,
    }
}

/// A waiver may start with the name of a pass, and is then for that alone.
fn covers(waiver: &Waiver, pass: &Pass, name: &str, wire: Wire) -> bool {
    let mut names = vec![name.to_owned()];
    if let Wire::Member(entry, _) = wire {
        let instance = entry.resource.instance.as_ref().and_then(|instance| name.strip_prefix(instance));
        let rest = instance.map_or(format!(".{name}"), String::from);
        names.extend(rest.split_once('.').map(|(_, bare)| bare.to_owned()));
        names.push(entry.name() + &rest);
    }
    let in_pass = waiver.name.strip_prefix(&pass.name).and_then(|rest| rest.strip_prefix('.'));
    let mut wanted = [Some(waiver.name.as_str()), in_pass].into_iter().flatten();
    wanted.any(|wanted| names.iter().any(|name| leads_to(&steps(wanted), &steps(name))))
}

impl<'a> Waivers<'a> {
    pub fn new(all: &'a [Spanned<Waiver>]) -> Self {
        Self { all, needs: vec![Need::Unmatched; all.len()], names: Vec::new() }
    }

    /// The reason for which an input is waived, if it is.
    pub fn reason(&mut self, pass: &Pass, name: &str, wire: Wire, need: Need) -> Option<String> {
        if !self.all.is_empty() && self.names.last().is_none_or(|last| last != name) {
            self.names.push(name.into());
        }
        let mut reason = None;
        for (waiver, known) in self.all.iter().zip(&mut self.needs).filter(|(own, _)| covers(own, pass, name, wire)) {
            *known = need.max(*known);
            reason = Some(waiver.reason.clone());
        }
        reason
    }

    /// An error for each waiver that matched nothing, and a warning for each that was not needed.
    pub fn stale(&self) -> impl Iterator<Item = Diagnostic> {
        self.all.iter().zip(&self.needs).filter_map(|(Spanned { value: Waiver { name, .. }, span }, need)| match need {
            Need::Unmatched => Some(
                span.error(format!("no pass reads an input `{name}`, so it cannot be waived"))
                    .suggest(name, &self.names),
            ),
            Need::Needless => Some(span.error(format!("`{name}` is not unproved, and needs no waiver")).warning()),
            Need::Needed => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{leads_to, steps};

    #[test]
    fn a_waiver_names_an_element_a_range_or_all() {
        let covers = |wanted| leads_to(&steps(wanted), &steps("lights[3].power"));
        let covering = ["lights", "lights.power", "lights[].power", "lights[3]", "lights[2..].power", "lights[1..4]"];
        assert_eq!(covering.map(covers), [true; 6]);
        let others = ["light", "lights[2]", "lights[4..]", "lights[1..3].power", "lights.tint", "lights.power.x"];
        assert_eq!(others.map(covers), [false; 6]);
    }
}
