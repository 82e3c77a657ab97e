//! Spells a draft as TOML.

use super::{Choice, Draft, Knob, Layout, Scope, Values};

pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A TOML key, in quotes unless it is bare.
pub(crate) fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.into() } else { quoted(name) }
}

/// A float with at most three digits that count.
pub(super) fn float(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    format!("{:?}", rounded + 0.0)
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

impl Knob {
    fn line(&self, value: &str) -> String {
        match self.scope {
            _ if value.is_empty() => String::new(),
            Scope::Table => format!("[{}]\n{value}\n\n", self.key),
            _ if self.note.is_empty() => format!("{} = {value}\n", self.key),
            _ => format!("{} = {value}  # {}\n", self.key, self.note.escape_debug()),
        }
    }
}

impl Draft {
    pub(super) fn text(&self, choice: &Choice) -> String {
        let draws = &choice.draws;
        let columns = (1..).find(|columns| columns * columns >= draws.len() as u32).unwrap_or(1);
        let rows = (draws.len() as u32).div_ceil(columns);
        let [width, height] = match self.layout {
            Layout::Tiles => [self.side * columns, self.side * rows],
            Layout::Dispatch | Layout::Single | Layout::Scissors => [self.side; 2],
        };
        let robustness = if choice.is_robust { "requires = [\"robustBufferAccess\"]\n" } else { "" };
        let mut text = format!("size = [{width}, {height}]\n{robustness}\n");
        text += &self.lines(&draws[0], |_, knob| knob.scope == Scope::Table);
        text += &self.earlier_passes;
        text += "[[pass]]\n";
        text += &self.lines(&draws[0], |_, knob| knob.scope == Scope::Pass);
        if choice.is_wide {
            text.extend(self.format_keys.iter().map(|key| format!("{key} = \"rgba16f\"\n")));
        }
        // A draw cannot take back what its pass has set.
        let is_shared = |at: usize| draws.iter().all(|values| !values[at].is_empty());
        text += &self.lines(&draws[0], |at, knob| knob.scope.differs_by_draw() && is_shared(at));
        let side_of = |index: u32| self.side - choice.insets.get(index as usize).copied().unwrap_or(0);
        let viewport = |[x, y]: [u32; 2], side: u32| format!("viewport = [{x}, {y}, {side}, {side}]\n");
        let inset_viewport = |index: u32| (side_of(index) < self.side).then(|| viewport([0, 0], side_of(index)));
        if draws.len() == 1 {
            text.extend(inset_viewport(0));
            return text;
        }
        for (index, values) in (0..).zip(draws) {
            let [cell_width, cell_height] = [width / columns, height / rows];
            let [x, y] = [index % columns * cell_width, index / columns * cell_height];
            text += "\n[[pass.draw]]\n";
            if self.layout == Layout::Tiles {
                text += &viewport([x, y], side_of(index));
            } else {
                text += &format!("scissor = [{x}, {y}, {cell_width}, {cell_height}]\n");
                text.extend(inset_viewport(index));
            }
            let differs = |at: usize| values[at] != draws[0][at] || !is_shared(at);
            let has_own_vertices = (0..values.len()).any(|at| self.knobs[at].scope == Scope::Vertices && differs(at));
            text += &self.lines(values, |at, knob| match knob.scope {
                Scope::Draw => differs(at),
                Scope::Vertices => has_own_vertices,
                Scope::Table | Scope::Pass => false,
            });
        }
        text
    }

    fn lines(&self, values: &Values, is_wanted: impl Fn(usize, &Knob) -> bool) -> String {
        let wanted = self.knobs.iter().enumerate().filter(|(at, knob)| is_wanted(*at, knob));
        wanted.map(|(at, knob)| knob.line(&values[at])).collect()
    }
}
