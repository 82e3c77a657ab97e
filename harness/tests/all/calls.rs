//! `[[call]]` tests one function from a table.

use crate::manual::Page;
use crate::support::{Sandbox, assert_has};

const LIBRARY: &str = "struct Light { vec3 color; float power; };
vec3 fogged(vec3 color, float depth) { return mix(color, vec3(0.25), depth / 20.0); }
float third(float x) { return x * 0.333; }
float twice(float x) { return 2.0 * x; }
int twice(int x) { return 2 * x + 1; }
float first(vec4 v) { return v.x; }
float first(mat2 m) { return m[0][0]; }
Light dimmed(Light light, out int steps) { steps = 2; light.power *= 0.5; return light; }
uint hash(uint x) { return x * 2654435761u; }
";

/// Runs one `[[call]]` of the library, and requires this exit code.
#[track_caller]
fn call(code: i32, function: &str, keys: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("lib.glsl", LIBRARY);
    sandbox.write("a.toml", format!("[[call]]\nsource = 'lib.glsl'\nfunction = '{function}'\n{keys}\n"));
    sandbox.expect(code, "run a.toml --retries 0")
}

#[test]
fn a_failure_names_the_row_its_arguments_and_both_values() {
    let rows = "cases = [
        { args = [[1, 0, 0], 0], value = [1, 0, 0] },
        { name = 'half way', args = [[1, 0, 0], 10], value = [0.5, 0.125, 0.125] },
    ]";
    let output = call(1, "fogged", rows);
    assert_has(&output, "a.toml:6: error: row 2, `half way`: fogged(color = (1.0, 0.0, 0.0), depth = 10.0) ");
    assert_has(&output, "returns (0.625, 0.125, 0.125), expected (0.5, 0.125, 0.125)");
    assert!(!output.contains("row 1"), "{output}");

    let row = "cases = [{ args = [{ color = [1, 1, 1], power = 4 }], value.power = 3, out = [1] }]";
    assert_has(&call(1, "dimmed", row), "(`value.power` is 2.0, not 3), and sets `steps` to 2, expected 1");
}

#[test]
fn integers_are_exact_and_floats_may_be_held_to_ulps() {
    call(0, "hash", "cases = [{ args = [4000000000], value = 369010688 }]");
    call(1, "hash", "tolerance = 5\ncases = [{ args = [4000000000], value = 369010689 }]");
    let two_off = f32::from_bits(6.0f32.to_bits() + 2);
    let rows = format!("cases = [{{ args = [3.0], value = {two_off} }}]");
    call(0, "twice", &format!("tolerance.ulps = 2\n{rows}"));
    assert_has(&call(1, "twice", &format!("tolerance.ulps = 1\n{rows}")), "(2 ULPs off)");
    call(0, "third", "cases = [{ args = [1], value = '1/3' }]");
    call(1, "third", "cases = [{ args = [1], value = '1/3', tolerance = 1e-5 }]");
}

#[test]
fn a_row_that_does_not_fit_is_refused() {
    for (function, row, message) in [
        ("foged", "args = [1], value = 1", "did you mean `fogged`"),
        ("fogged", "args = [[1, 0, 0]], value = [1, 0, 0]", "the row has 1 arguments, and the function takes 2"),
        ("fogged", "args = [[1, 0], 0], value = [1, 0, 0]", "`color` has 3 numbers, and the row gives 2"),
        ("fogged", "args.color = [1, 0, 0], value = [1, 0, 0]", "no value for `depth`"),
        ("fogged", "args = [[1, 0, 0], 0]", "this row checks nothing"),
        ("hash", "args = [-1], value = 0", "`x` cannot hold -1"),
        ("first", "args = [[1, 2, 3, 4]], value = 1", "fits both `first(vec4)` and `first(mat2)`"),
        ("twice", "args = [[1, 2]], value = 1", "fits no overload"),
        ("twice(bool)", "args = [1], value = 1", "there is `twice(float)`, and `twice(int)`"),
    ] {
        assert_has(&call(1, function, &format!("cases = [{{ {row} }}]")), message);
    }
    assert_has(&call(1, "twice", "cases = []"), "it has no rows");
}

#[test]
fn rows_come_from_a_csv_file_as_a_spreadsheet_saves_it() {
    let sandbox = Sandbox::new();
    sandbox.write("lib.glsl", LIBRARY);
    sandbox.write("a.toml", "[[call]]\nsource = 'lib.glsl'\nfunction = 'fogged'\ncases = 'rows.csv'");
    let rows: String =
        (0..3000).map(|row| format!("\"{row}, 0, 0\",10,{}\r\n", f64::from(row) / 2.0 + 0.125)).collect();
    let table = format!("\u{feff}color,depth,value.r\r\n{rows}\r\n");
    sandbox.write("rows.csv", &table);
    sandbox.expect(0, "run a.toml");
    sandbox.write("rows.csv", table.clone() + "1 0 0,0,7\r\n");
    assert_has(&sandbox.expect(1, "run a.toml --retries 0"), "rows.csv:3003: error: row 3001: fogged(");
    sandbox.write("rows.csv", table + "1 0 0,far,7\r\n");
    assert_has(&sandbox.expect(1, "run a.toml"), "`far`, under `depth`, is not a number");
}

#[test]
fn a_fault_in_an_include_is_at_its_own_line_and_an_edit_there_counts() {
    let sandbox = Sandbox::new();
    sandbox.write("lib.glsl", "#include \"parts/gain.glsl\"\nfloat f(float x) { return gain() * x; }\n");
    sandbox.write("a.toml", "[[call]]\nsource = 'lib.glsl'\nfunction = 'f'\ncases = [{ args = [2], value = 6 }]");
    for (code, value, part) in [(0, "3.0", "1 passed"), (1, "4.0", "returns 8.0"), (1, "vec2(1)", "parts/gain.glsl:3")]
    {
        sandbox.write("parts/gain.glsl", format!("// Gain.\nfloat gain() {{\n    return {value};\n}}\n"));
        assert_has(&sandbox.expect(code, "run a.toml --retries 0"), part);
    }
}

#[test]
fn the_file_is_read_as_its_host_reads_it() {
    let sandbox = Sandbox::new();
    let staged = "#version 330\n#pragma stage vertex\nfloat f(float x) { return x + HOST; }\nvoid main() {}
        #pragma stage fragment\nfloat g(float x) { return x * missing; }\nvoid main() {}";
    sandbox.write("staged.glsl", staged);
    sandbox.write("tab.glsl", "void mainImage(out vec4 color, in vec2 at) { color = vec4(at, iTime, 1.0); }");
    let scene = "[[call]]\nsource = 'tab.glsl'\nfunction = 'mainImage'\nbind.iTime = 3
        cases = [{ args = [[1, 2]], out.color = [1, 2, 3, 1] }]
        [[call]]\nsource = 'staged.glsl'\nfunction = 'f'\nprelude.text = '#define HOST 4.0'
        cases = [{ args = [1], value = 5 }]";
    sandbox.write("a.toml", scene);
    sandbox.expect(0, "run a.toml --against gl");
    sandbox.write("a.toml", scene.replace("'f'", "'g'"));
    assert_has(&sandbox.expect(1, "run a.toml"), "staged.glsl:6: error");
}

#[test]
fn the_manuals_example_passes() {
    let page = Page::read("docs/calls.md");
    let sandbox = Sandbox::new();
    sandbox.write("fog.glsl", page.blocks("glsl")[0]);
    sandbox.write("fog.csv", page.blocks("csv")[0]);
    for scene in page.blocks("toml") {
        sandbox.write("fog.toml", scene);
        sandbox.expect(0, "run fog.toml");
    }
}
