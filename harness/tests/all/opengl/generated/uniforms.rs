//! Uniforms, blocks and samplers of many shapes, and the scene's values for them.

use super::language::NEVER;
use super::program::Generator;
use super::types::{Numeric, Scalar, Type};

/// A declaration that any stage may have.
pub struct Uniform {
    pub declaration: String,
    /// A `vec4` for each vector or texture in it.
    pub values: Vec<String>,
}

impl Generator {
    pub fn numeric(&mut self, scalars: &[Scalar]) -> Numeric {
        let scalar = self.dice.pick(scalars);
        if !matches!(scalar, Scalar::Float | Scalar::Double) || !self.dice.one_in(3) {
            return Numeric { scalar, rows: 1 + self.dice.below(4), columns: 1 };
        }
        let rows = 2 + self.dice.below(3);
        let columns = if self.version.has(120, 300) { 2 + self.dice.below(3) } else { rows };
        Numeric { scalar, rows, columns }
    }

    /// A struct, which every stage defines.
    pub fn structure(&mut self, mut field: impl FnMut(&mut Self) -> Type) -> Type {
        let fields: Vec<_> = (0..1 + self.dice.below(3)).map(|_| (self.name(), field(self))).collect();
        let name = self.name();
        let members: String = fields.iter().map(|(name, ty)| format!("{}; ", ty.declare(name))).collect();
        self.structs += &format!("struct {name} {{ {members}}};\n");
        Type::Struct(name, fields)
    }

    fn data_type(&mut self, depth: usize, with_samplers: bool) -> Type {
        let mut scalars = vec![Scalar::Float, Scalar::Float, Scalar::Int, Scalar::Bool];
        scalars.extend(self.version.has(130, 300).then_some(Scalar::Uint));
        scalars.extend(self.version.has(400, NEVER).then_some(Scalar::Double));
        let mut ty = match self.dice.below(6) {
            0 if depth > 0 => self.structure(|generator| generator.data_type(depth - 1, with_samplers)),
            1 if with_samplers => Type::Sampler,
            _ => Type::Numeric(self.numeric(&scalars)),
        };
        for is_allowed in [true, self.version.has(430, 310)] {
            if is_allowed && self.dice.one_in(4) {
                ty = Type::Array(Box::new(ty), 1 + self.dice.below(3));
            }
        }
        ty
    }

    /// A type of no more than so many vectors and samplers.
    fn small_type(&mut self, most_samplers: usize) -> Type {
        loop {
            let before = self.structs.len();
            let ty = self.data_type(2, most_samplers > 0);
            let samplers = ty.leaves("").iter().filter(|(_, numeric)| numeric.is_none()).count();
            if ty.vectors("").len() <= 24 && samplers <= most_samplers {
                return ty;
            }
            self.structs.truncate(before);
        }
    }

    /// Mesa 22.3 misplaces the fields of a struct with doubles outside a block, so there is none.
    fn loose_type(&mut self, most_samplers: usize) -> Type {
        loop {
            let ty = self.small_type(most_samplers);
            if !ty.vectors("").iter().any(|(path, vector)| path.contains('.') && vector.scalar == Scalar::Double) {
                return ty;
            }
        }
    }

    /// Has the scene set all of a variable, and gives a `vec4` for each part. The scene knows it as `bound`.
    fn bind(&mut self, ty: &Type, variable: &str, bound: &str) -> Vec<String> {
        let mut values = Vec::new();
        for ((path, numeric), (key, _)) in ty.leaves(variable).into_iter().zip(ty.leaves(bound)) {
            let value = match numeric {
                Some(numeric) => {
                    values.extend(numeric.vectors(&path).iter().map(|(vector, ty)| ty.widened(vector)));
                    format!("[{}]", numeric.value(&mut self.dice))
                }
                None => {
                    let function = if self.version.has(130, 300) { "texture" } else { "texture2D" };
                    values.push(format!("{function}({path}, vec2(0.5, 0.25))"));
                    let [top, bottom] = [0; 2].map(|_| self.dice.below(1 << 24));
                    format!("{{ texels = [['#{top:06x}'], ['#{bottom:06x}']] }}")
                }
            };
            self.scene += &format!("bind.\"{key}\" = {value}\n");
        }
        values
    }

    pub fn uniform(&mut self, index: usize) -> Uniform {
        if self.version.has(140, 300) && self.dice.one_in(3) { self.block() } else { self.loose(index) }
    }

    fn loose(&mut self, index: usize) -> Uniform {
        let name = self.uniform_name();
        if self.version.has(120, NEVER) && self.dice.one_in(4) {
            let ty = self.loose_type(0);
            let declaration = format!("uniform {} = {};\n", ty.declare(&name), ty.constant(&mut self.dice));
            let values = match self.dice.one_in(3) {
                true => self.bind(&ty, &name, &name),
                false => ty.vectors(&name).iter().map(|(vector, ty)| ty.widened(vector)).collect(),
            };
            return Uniform { declaration, values };
        }
        let ty = self.loose_type(2);
        let mut values = self.bind(&ty, &name, &name);
        let mut declaration = format!("uniform {}", ty.declare(&name));
        if self.version.has(430, 310) && self.dice.one_in(4) {
            declaration = format!("layout(location = {}) {declaration}", 32 * index);
        } else if matches!(ty, Type::Numeric(_)) && self.dice.one_in(3) {
            let second = self.uniform_name();
            declaration += &format!(", {second}[2]");
            values.extend(self.bind(&Type::Array(Box::new(ty), 2), &second, &second));
        }
        Uniform { declaration: declaration + ";\n", values }
    }

    fn block(&mut self) -> Uniform {
        let mut openings = vec!["layout(std140) uniform", "layout(std140, row_major) uniform", "uniform"];
        if self.version.has(430, NEVER) {
            openings.extend(["layout(std430) readonly buffer", "layout(std430, row_major) buffer", "buffer"]);
        }
        let opening = self.dice.pick(&openings);
        let block = self.uniform_name();
        let instance = (self.version.has(150, 300) && self.dice.one_in(2)).then(|| self.name());
        let elements = if instance.is_some() && self.dice.one_in(3) { vec!["[0]", "[1]"] } else { vec![""] };

        let mut members = String::new();
        let mut values = Vec::new();
        for _ in 0..1 + self.dice.below(4) {
            let name = self.name();
            let ty = self.small_type(0);
            let has_matrix = ty.leaves("").iter().any(|(_, numeric)| numeric.is_some_and(|it| it.columns > 1));
            let layout = self.dice.pick(&["", "", "layout(row_major) ", "layout(column_major) "]);
            members += &format!("    {}{};\n", if has_matrix { layout } else { "" }, ty.declare(&name));
            for element in &elements {
                let variable = instance.as_ref().map_or(name.clone(), |instance| format!("{instance}{element}.{name}"));
                values.extend(self.bind(&ty, &variable, &format!("{block}{element}.{name}")));
            }
        }
        let size = if elements.len() > 1 { "[2]" } else { "" };
        let declaration = format!("{opening} {block} {{\n{members}}} {}{size};\n", instance.unwrap_or_default());
        Uniform { declaration, values }
    }
}
