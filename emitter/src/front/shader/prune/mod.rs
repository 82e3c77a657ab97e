//! Deletes the functions, varyings and declarations that a stage does not mention.
//!
//! What is left decides the order of the reflection and every location, so these rules are part
//! of the language. They work on mentions, not scopes, and see every branch of an `#if`.

mod items;
mod stores;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use self::items::{Item, Kind};
use super::conditionals::pair_up;
use super::text::{append_line, code, directive, is_mention, lines};
use crate::syntax::Token;

/// What a varying loses when it becomes a private global.
const OUTPUT_QUALIFIERS: [&str; 6] = ["out", "flat", "smooth", "noperspective", "centroid", "sample"];

/// Prunes the vertex and the fragment stage. `given` are the macros from outside the file.
pub(super) fn prune<'a>(stages: [Vec<Token<'a>>; 2], given: &[(String, String)]) -> [Vec<Token<'a>>; 2] {
    let mut stages = stages.map(Stage::new);
    stages.iter_mut().for_each(|stage| stage.prune_functions("main"));
    let [vertex, fragment] = &mut stages;
    prune_varyings(vertex, fragment);
    prune_declarations(&mut stages);
    // A deleted macro may have been all that kept a function which this stage cannot compile.
    stages.iter_mut().for_each(|stage| stage.prune_functions("main"));
    stages.iter_mut().for_each(|stage| stage.restore_reachable_macros(given));
    stages.map(Stage::into_tokens)
}

/// `tokens` without the functions that `entry` never reaches.
pub(crate) fn reachable_from<'a>(tokens: Vec<Token<'a>>, entry: &str) -> Vec<Token<'a>> {
    let mut stage = Stage::new(tokens);
    stage.prune_functions(entry);
    stage.into_tokens()
}

struct Stage<'a> {
    tokens: Vec<Token<'a>>,
    deleted: Vec<bool>,
    items: Vec<Item<'a>>,
    /// For each item, how often it mentions each of its own names.
    own_mentions: Vec<HashMap<&'a str, usize>>,
    /// The items that declare each name.
    declarers: HashMap<&'a str, Vec<usize>>,
    /// Where each name was mentioned before any deletion.
    mentions: HashMap<&'a str, Vec<usize>>,
    /// How many of those mentions are left.
    counts: HashMap<&'a str, usize>,
}

impl<'a> Stage<'a> {
    fn new(tokens: Vec<Token<'a>>) -> Self {
        let items = items::split(&tokens);
        let mut mentions = HashMap::<_, Vec<_>>::new();
        let mut declarers = HashMap::<_, Vec<_>>::new();
        for at in (0..tokens.len()).filter(|&at| is_mention(&tokens, at)) {
            mentions.entry(tokens[at].text).or_default().push(at);
        }
        let mut own_mentions = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let mut own: HashMap<_, _> = item.names.iter().map(|&name| (name, 0)).collect();
            own.keys().for_each(|&name| declarers.entry(name).or_default().push(index));
            for at in item.range.clone().filter(|&at| is_mention(&tokens, at)) {
                own.entry(tokens[at].text).and_modify(|count| *count += 1);
            }
            own_mentions.push(own);
        }
        let counts = mentions.iter().map(|(&name, places)| (name, places.len())).collect();
        Self { deleted: vec![false; tokens.len()], tokens, items, own_mentions, declarers, mentions, counts }
    }

    fn count(&self, name: &str) -> usize {
        self.counts.get(name).copied().unwrap_or(0)
    }

    fn is_present(&self, item: usize) -> bool {
        !self.deleted[self.items[item].range.start]
    }

    /// The items of one kind that are still there.
    fn present(&self, kind: Kind) -> Vec<usize> {
        (0..self.items.len()).filter(|&item| self.items[item].kind == kind && self.is_present(item)).collect()
    }

    /// Whether none of its names is mentioned outside it.
    fn is_idle(&self, item: usize) -> bool {
        self.own_mentions[item].iter().all(|(name, &own)| self.count(name) <= own)
    }

    /// Deletes tokens, and gives the names that lost a mention. The lines of a conditional that
    /// reaches outside them stay.
    fn delete(&mut self, range: Range<usize>) -> Vec<&'a str> {
        let tokens = &self.tokens[range.clone()];
        let mut touched = Vec::new();
        let is_balanced = pair_up(tokens).is_ok();
        for line in lines(tokens).filter(|line| is_balanced || directive(&tokens[line.clone()]).is_none()) {
            for at in range.start + line.start..range.start + line.end {
                if !std::mem::replace(&mut self.deleted[at], true) && is_mention(&self.tokens, at) {
                    self.counts.entry(self.tokens[at].text).and_modify(|count| *count -= 1);
                    touched.push(self.tokens[at].text);
                }
            }
        }
        touched
    }

    fn delete_item(&mut self, item: usize) -> Vec<&'a str> {
        self.delete(self.items[item].range.clone())
    }

    fn prune_functions(&mut self, entry: &str) {
        let mut functions: HashMap<&str, (Vec<usize>, usize)> = HashMap::new();
        for item in self.present(Kind::Function) {
            let name = self.items[item].names[0];
            let (overloads, own) = functions.entry(name).or_default();
            overloads.push(item);
            *own += self.own_mentions[item][name];
        }
        functions.remove(entry);
        let mut pending: Vec<_> = functions.keys().copied().collect();
        while let Some(name) = pending.pop() {
            if functions.get(name).is_some_and(|(_, own)| self.count(name) <= *own) {
                for item in functions.remove(name).unwrap_or_default().0 {
                    pending.extend(self.delete_item(item));
                }
            }
        }
    }

    /// The statements that hold every other mention of an output's names, if all are pure stores.
    fn stores_to(&self, output: usize, follows_statement: &[bool]) -> Option<Vec<Range<usize>>> {
        let Item { names, range, .. } = &self.items[output];
        // A second declaration is no store. Saying so first keeps many of them from costing their square.
        if names.iter().any(|name| self.declarers[name].len() > 1) {
            return None;
        }
        let places = names.iter().filter_map(|name| self.mentions.get(name)).flatten();
        let places: BTreeSet<usize> = places.copied().filter(|at| !self.deleted[*at] && !range.contains(at)).collect();
        let mut statements: Vec<Range<usize>> = Vec::new();
        for at in places {
            if statements.last().is_none_or(|last| !last.contains(&at)) {
                let length = follows_statement[at].then(|| stores::pure_store(&self.tokens[at..]))??;
                statements.push(at..at + length);
            }
        }
        Some(statements)
    }

    /// `##` and the value of a given macro can name a macro that the text never mentions, which
    /// `#if` would then take as 0. A macro that nothing expands changes nothing by coming back.
    fn restore_reachable_macros(&mut self, given: &[(String, String)]) {
        let mut macros: Vec<_> =
            self.items.iter().filter(|item| self.tokens[item.range.start].starts_directive()).collect();
        macros.retain(|item| self.deleted[item.range.start] && given.iter().all(|(name, _)| name != item.names[0]));
        let is_break = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        let words: BTreeSet<_> = given.iter().flat_map(|(_, value)| value.split(is_break)).collect();
        let pastes = self.tokens.iter().zip(&self.deleted).any(|(token, deleted)| !deleted && token.text == "##");
        if pastes || macros.iter().any(|item| words.contains(item.names[0])) {
            macros.iter().for_each(|item| self.deleted[item.range.clone()].fill(false));
        }
    }

    fn into_tokens(self) -> Vec<Token<'a>> {
        let mut kept = Vec::new();
        let mut line_pending = false;
        for (token, deleted) in self.tokens.into_iter().zip(self.deleted) {
            match (deleted, line_pending) {
                (true, _) => {}
                (false, true) => append_line(&mut kept, &[token]),
                (false, false) => kept.push(token),
            }
            line_pending = deleted && (line_pending || token.starts_line());
        }
        kept
    }
}

fn prune_varyings(vertex: &mut Stage, fragment: &mut Stage) {
    for input in fragment.present(Kind::Input) {
        if fragment.is_idle(input) {
            fragment.delete_item(input);
        }
    }
    let mut follows_statement = vec![false; vertex.tokens.len() + 1];
    for at in code(&vertex.tokens, 0) {
        follows_statement[at + 1] = matches!(vertex.tokens[at].text, "{" | "}" | ";");
    }
    for output in vertex.present(Kind::Output) {
        if vertex.items[output].names.iter().any(|name| fragment.count(name) > 0) {
            continue;
        }
        let range = vertex.items[output].range.clone();
        let doomed = match vertex.stores_to(output, &follows_statement) {
            Some(statements) => [statements, vec![range]].concat(),
            None => {
                range.filter(|&at| OUTPUT_QUALIFIERS.contains(&vertex.tokens[at].text)).map(|at| at..at + 1).collect()
            }
        };
        for range in doomed {
            vertex.delete(range);
        }
    }
}

fn prune_declarations(stages: &mut [Stage; 2]) {
    let uniforms = stages.each_ref().map(|stage| {
        let plain = stage.present(Kind::Uniform).into_iter().filter(|&item| !stage.items[item].is_conditional);
        plain.map(|item| (stage.items[item].names.clone(), item)).collect::<HashMap<_, _>>()
    });
    // Deleting only ever makes items idle, so a round need judge only those that lost a mention.
    let mut candidates = stages.each_ref().map(|stage| (0..stage.items.len()).collect::<BTreeSet<_>>());
    while candidates.iter().any(|items| !items.is_empty()) {
        let doomed = [0, 1].map(|own| {
            let (stage, other) = (&stages[own], &stages[1 - own]);
            let is_doomed = |&item: &usize| {
                let Item { kind, names, is_conditional, .. } = &stage.items[item];
                let other_needs_it =
                    || uniforms[1 - own].get(names).is_some_and(|&twin| other.is_present(twin) && !other.is_idle(twin));
                !is_conditional
                    && stage.is_present(item)
                    && stage.is_idle(item)
                    && (*kind == Kind::Private || (*kind == Kind::Uniform && other_needs_it()))
            };
            candidates[own].iter().copied().filter(is_doomed).collect::<Vec<_>>()
        });
        for ((stage, doomed), candidates) in stages.iter_mut().zip(doomed).zip(&mut candidates) {
            let touched: BTreeSet<_> = doomed.into_iter().flat_map(|item| stage.delete_item(item)).collect();
            *candidates = touched.into_iter().filter_map(|name| stage.declarers.get(name)).flatten().copied().collect();
        }
    }
}
