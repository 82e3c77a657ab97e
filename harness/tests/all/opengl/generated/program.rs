//! One generated program: its stages, and the scene that draws it.

use super::dice::Dice;
use super::language::{NEVER, Names, Version};
use super::types::{Numeric, Scalar, Type};
use super::uniforms::Uniform;

/// The values that a picture shows, one to a column.
const COLUMNS: usize = 32;
/// The locations that the attributes may take, and the varyings.
const MOST_LOCATIONS: usize = 12;

pub struct Generator {
    pub dice: Dice,
    pub version: Version,
    names: Names,
    /// The definitions of structs.
    pub structs: String,
    /// The keys of the scene's pass.
    pub scene: String,
}

/// A stage in the making.
#[derive(Default)]
struct Stage {
    declarations: Vec<String>,
    /// A `vec4` for each thing that it can read.
    values: Vec<String>,
    body: String,
}

/// The extension and text of each file.
pub fn generate(seed: u64) -> [(&'static str, String); 3] {
    let mut dice = Dice::new(seed);
    let version = Version::pick(&mut dice);
    let names = Names::new(version, &mut dice);
    let mut generator = Generator { dice, version, names, structs: String::new(), scene: String::new() };
    let [vertex, fragment] = generator.stages();
    // ESSL 1.00 declares its outputs `mediump`, which is exact to one part in 1,024.
    let relative = if version.number == 100 { 0.001 } else { 0.0 };
    let scene = format!(
        "size = [{COLUMNS}, 4]\ndialect = 'gl'\ntolerance = {{ absolute = 0.004, relative = {relative:?} }}\n\n[[pass]]\n\
         shader = ['{seed}.vert', '{seed}.frag']\nformat = 'rgba32f'\ntopology = 'triangle_strip'\n{}",
        generator.scene
    );
    [("toml", scene), ("vert", vertex), ("frag", fragment)]
}

impl Generator {
    pub fn name(&mut self) -> String {
        self.names.next(&mut self.dice)
    }

    pub fn uniform_name(&mut self) -> String {
        self.names.next_uniform(&mut self.dice)
    }

    fn stages(&mut self) -> [String; 2] {
        let mut vertex = Stage::default();
        let mut fragment = Stage::default();
        for index in 0..1 + self.dice.below(5) {
            let Uniform { declaration, values } = self.uniform(index);
            let users = self.dice.pick(&[[true, false], [false, true], [false, true], [true, true]]);
            for (stage, _) in [&mut vertex, &mut fragment].into_iter().zip(users).filter(|(_, is_user)| *is_user) {
                stage.declarations.push(declaration.clone());
                stage.values.extend(values.iter().cloned());
            }
        }
        self.attributes(&mut vertex);
        self.helper(&mut vertex);
        self.varyings(&mut vertex, &mut fragment);
        if self.version.has_fixed_state() && self.dice.one_in(2) {
            self.legacy_varyings(&mut vertex, &mut fragment);
        }
        self.helper(&mut fragment);
        self.output(&mut fragment);
        [vertex, fragment].map(|stage| {
            let declarations = stage.declarations.concat();
            format!("{}{}{declarations}void main() {{\n{}}}\n", self.version.header(), self.structs, stage.body)
        })
    }

    fn attributes(&mut self, vertex: &mut Stage) {
        let storage = if self.version.has(130, 300) { "in" } else { "attribute" };
        let is_legacy = self.version.has_fixed_state() && self.dice.one_in(3);
        let position = if is_legacy { "gl_Vertex".into() } else { self.name() };
        let mut declarations = Vec::from_iter((!is_legacy).then(|| format!("{storage} vec4 {position};\n")));
        vertex.body += &format!("    gl_Position = {position};\n");
        vertex.values.push(position.clone());
        self.scene += "mesh.corner = [[-1, -1, 0, 1], [2, -2, -1, 2], [-1, 1, 0.5, 1], [1.5, 1.5, 0, 1.5]]\n";
        self.scene += &format!("attributes.{position} = 'corner'\n");

        let scalars =
            if self.version.has(130, 300) { &[Scalar::Float, Scalar::Int, Scalar::Uint][..] } else { &[Scalar::Float] };
        for index in 0..self.dice.below(3) {
            let mut name = self.name();
            let mut ty = self.numeric(scalars);
            // A stream is a matrix only by its 9 or 16 numbers.
            ty.columns = if ty.columns > 1 && ty.rows > 2 { ty.rows } else { 1 };
            if is_legacy && index == 0 {
                name = self.dice.pick(&["gl_Color", "gl_MultiTexCoord0", "gl_MultiTexCoord3"]).into();
                ty = Numeric { scalar: Scalar::Float, rows: 4, columns: 1 };
                // Only a mention declares it.
                vertex.body += &format!("    {name};\n");
            } else if self.version.has(330, 300) && !is_legacy && self.dice.one_in(3) {
                declarations.push(format!("layout(location = {}) in {} {name};\n", 4 * index, ty.name()));
            } else {
                declarations.push(format!("{storage} {} {name};\n", ty.name()));
            }
            let rows: Vec<_> = (0..4).map(|_| format!("[{}]", ty.value(&mut self.dice))).collect();
            let data = format!("[{}]", rows.join(", "));
            let channels = ["r", "rg", "rgb", "rgba"][ty.rows - 1];
            let stream = match ty.scalar {
                Scalar::Int => format!("{{ format = '{channels}32i', data = {data} }}"),
                Scalar::Uint => format!("{{ format = '{channels}32ui', data = {data} }}"),
                _ => data,
            };
            self.scene += &format!("mesh.stream{index} = {stream}\nattributes.{name} = 'stream{index}'\n");
            vertex.values.extend(ty.vectors(&name).iter().map(|(vector, ty)| ty.widened(vector)));
        }
        self.dice.shuffle(&mut declarations);
        vertex.declarations.extend(declarations);
    }

    /// Adds a function, a macro and a global, with a value that passes through them all.
    fn helper(&mut self, stage: &mut Stage) {
        self.dice.shuffle(&mut stage.declarations);
        let [function, parameter, local, global, constant, alias] = [0; 6].map(|_| self.name());
        let factor = Scalar::Float.value(&mut self.dice);
        stage.declarations.push(format!(
            "const float {constant} = {factor} / 4.0;\nvec4 {global};\n#define {alias}(x) ((x).yzwx)\n\
             vec4 {function}(vec4 {parameter}) {{\n    {global} = {parameter};\n\
             \x20   for (int {local} = 0; {local} < 2; {local}++) {{\n\
             \x20       vec4 {parameter} = {alias}({global});\n        {global} = {parameter} * {constant};\n    }}\n\
             \x20   return {global} + {parameter};\n}}\n"
        ));
        let value = if stage.values.is_empty() { "vec4(1, 2, 3, 4)".into() } else { self.dice.pick(&stage.values) };
        stage.values.push(format!("{function}({value})"));
    }

    fn varying_type(&mut self, scalars: &[Scalar], may_be_struct: bool) -> Type {
        if may_be_struct && self.dice.one_in(5) {
            return self.structure(|generator| Type::Numeric(generator.numeric(scalars)));
        }
        let ty = Type::Numeric(self.numeric(scalars));
        if self.dice.one_in(4) { Type::Array(Box::new(ty), 1 + self.dice.below(3)) } else { ty }
    }

    fn varyings(&mut self, vertex: &mut Stage, fragment: &mut Stage) {
        let is_modern = self.version.has(130, 300);
        let [out, into] = if is_modern { ["out", "in"] } else { ["varying"; 2] };
        let has_locations = self.version.has(410, 310) && self.dice.one_in(3);
        let mut inputs = Vec::new();
        let mut taken = 0;
        for _ in 0..1 + self.dice.below(5) {
            let mut modes = vec![""];
            modes.extend(is_modern.then_some(["flat ", "smooth "]).into_iter().flatten());
            modes.extend(self.version.has(130, NEVER).then_some("noperspective "));
            let mode = self.dice.pick(&modes);
            let scalars =
                if mode == "flat " { &[Scalar::Float, Scalar::Int, Scalar::Uint][..] } else { &[Scalar::Float] };
            let ty = self.varying_type(scalars, self.version.has(150, 300));
            let name = self.name();
            let locations = ty.vectors("").len();
            if taken + locations > MOST_LOCATIONS {
                continue;
            }
            let layout = if has_locations {
                format!("layout(location = {}) ", MOST_LOCATIONS - taken - locations)
            } else {
                String::new()
            };
            taken += locations;

            let mut paths = [name.clone(), name.clone()];
            let mut declarations =
                [out, into].map(|storage| format!("{layout}{mode}{storage} {};\n", ty.declare(&name)));
            if self.version.has(150, 320) && self.dice.one_in(4) {
                let block = self.name();
                for (side, storage) in [out, into].into_iter().enumerate() {
                    let instance = self.name();
                    declarations[side] =
                        format!("{layout}{storage} {block} {{ {mode}{}; }} {instance};\n", ty.declare(&name));
                    paths[side] = format!("{instance}.{name}");
                }
            }
            for (vector, ty) in ty.vectors(&paths[0]) {
                // A negative float has no defined `uint`. The offset keeps each driver's rounding away from a whole number.
                let value = self.dice.pick(&vertex.values);
                let value = if ty.scalar == Scalar::Float { value } else { format!("abs({value}) + 0.0011") };
                vertex.body += &format!("    {vector} = {}({value});\n", ty.name());
            }
            let [output, input] = declarations;
            vertex.declarations.push(output);
            if !self.dice.one_in(6) {
                inputs.push(input);
                fragment.values.extend(ty.vectors(&paths[1]).iter().map(|(vector, ty)| ty.widened(vector)));
            }
        }
        fragment.declarations.extend(inputs);
    }

    fn legacy_varyings(&mut self, vertex: &mut Stage, fragment: &mut Stage) {
        let coordinate = format!("gl_TexCoord[{}]", self.dice.below(3));
        for [output, input] in [["gl_FrontColor", "gl_Color"], [coordinate.as_str(); 2]] {
            vertex.body += &format!("    {output} = {};\n", self.dice.pick(&vertex.values));
            fragment.values.push(input.into());
        }
    }

    fn output(&mut self, fragment: &mut Stage) {
        let output = match self.version.has(130, 300) {
            true => self.name(),
            false => self.dice.pick(&["gl_FragColor", "gl_FragData[0]"]).into(),
        };
        if self.version.has(130, 300) {
            fragment.declarations.push(format!("out vec4 {output};\n"));
        }
        let [column, shown] = [0; 2].map(|_| self.name());
        fragment.body += &format!("    int {column} = int(gl_FragCoord.x);\n    vec4 {shown} = gl_FragCoord;\n");
        self.dice.shuffle(&mut fragment.values);
        for (index, value) in fragment.values.iter().take(COLUMNS - 1).enumerate() {
            fragment.body += &format!("    if ({column} == {index}) {shown} = {value};\n");
        }
        fragment.body += &format!("    {output} = {shown};\n");
    }
}
