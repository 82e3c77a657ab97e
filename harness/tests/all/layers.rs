//! Modules depend one way: each may use only those that come before it in its crate's list.

use std::fs;
use std::path::Path;

use regex::Regex;

const EMITTER: &str = "stack source reflection reading program syntax spirv front link lower back translate opengl files function \
    cache compiler coverage target reflection::json build_script fuzzing";
const HARNESS: &str = "emitter files parallel texel scene stand_ins picture assets goldens readable formats project resolve capture plan check gpu executor gl via trial harness \
    instrumented line_coverage overruns judge against audit draft runner report window testing cli fuzzing";

/// The paths of a `use` tree such as `a::{b, c::{d, e}}`.
fn expand(tree: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut open = Vec::new();
    let mut path = String::new();
    for character in tree.chars().filter(|character| !character.is_whitespace()) {
        match character {
            '{' => open.push(path.clone()),
            ',' | '}' => {
                let prefix = if character == '}' { open.pop() } else { open.last().cloned() }.unwrap_or_default();
                let whole = std::mem::replace(&mut path, open.last().cloned().unwrap_or_default());
                paths.extend((whole.len() > prefix.len()).then_some(whole));
            }
            _ => path.push(character),
        }
    }
    paths.extend((!path.is_empty()).then_some(path));
    paths
}

/// What breaks the order in the crate whose sources are in `root`. Tests may use anything.
fn violations(root: &Path, layers: &str) -> Vec<String> {
    let layers: Vec<_> = layers.split_whitespace().collect();
    let layer_of = |path: &str| {
        let holding = (0..layers.len()).filter(|&at| format!("{path}::").starts_with(&format!("{}::", layers[at])));
        holding.max_by_key(|&at| layers[at].len())
    };
    let library = fs::read_to_string(root.join("lib.rs")).unwrap();
    let exports = Regex::new(r"(?m)^pub use ([^;]+);").unwrap();
    let exported: Vec<_> = exports.captures_iter(&library).flat_map(|found| expand(&found[1])).collect();
    let uses = Regex::new(r"\buse crate::([^;]+);|\bcrate::((?:\w+::)*\w+)").unwrap();

    let mut wrong = Vec::new();
    for file in walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = file.strip_prefix(root).unwrap().to_string_lossy().replace(['/', '\\'], "::");
        let Some(module) = name.strip_suffix(".rs").filter(|name| !name.contains("tests")) else { continue };
        let Some(own) = layer_of(module) else {
            wrong.extend((!["lib", "main"].contains(&module)).then(|| format!("{module} is in no layer")));
            continue;
        };
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
        let code: String = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        let trees = uses.captures_iter(&code).map(|found| found.get(1).or(found.get(2)).unwrap().as_str());
        for path in trees.flat_map(expand) {
            let item = format!("::{}", path.split("::").next().unwrap());
            let home = layer_of(&path).or_else(|| layer_of(exported.iter().find(|own| own.ends_with(&item))?));
            wrong.extend(home.is_none_or(|home| home > own).then(|| format!("{module} uses {path}")));
        }
    }
    wrong
}

#[test]
fn modules_use_only_the_layers_below_them() {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(violations(&harness.join("../emitter/src"), EMITTER), [""; 0]);
    assert_eq!(violations(&harness.join("src"), HARNESS), [""; 0]);
    let crossed = violations(&harness.join("src"), &HARNESS.replace("plan check gpu", "gpu check plan"));
    assert!(crossed.iter().any(|line| line.starts_with("gpu::") && line.contains(" uses plan::")));
}
