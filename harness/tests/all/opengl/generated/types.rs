//! The types of generated variables, and values for them that every type holds exactly.

use super::dice::Dice;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Float,
    Double,
    Int,
    Uint,
    Bool,
}

impl Scalar {
    /// A value as both GLSL and TOML write it.
    pub fn value(self, dice: &mut Dice) -> String {
        let number = dice.below(63) as i32 - 31;
        match self {
            Self::Float | Self::Double => format!("{:?}", f64::from(number) / 8.0),
            Self::Int => number.to_string(),
            Self::Uint => number.abs().to_string(),
            Self::Bool => (number > 0).to_string(),
        }
    }
}

/// A scalar, vector or matrix.
#[derive(Clone, Copy)]
pub struct Numeric {
    pub scalar: Scalar,
    pub rows: usize,
    pub columns: usize,
}

impl Numeric {
    pub fn name(self) -> String {
        let (scalar, prefix) = match self.scalar {
            Scalar::Float => ("float", ""),
            Scalar::Double => ("double", "d"),
            Scalar::Int => ("int", "i"),
            Scalar::Uint => ("uint", "u"),
            Scalar::Bool => ("bool", "b"),
        };
        match (self.columns, self.rows) {
            (1, 1) => scalar.into(),
            (1, rows) => format!("{prefix}vec{rows}"),
            (columns, rows) if columns == rows => format!("{prefix}mat{rows}"),
            (columns, rows) => format!("{prefix}mat{columns}x{rows}"),
        }
    }

    /// Its components, with commas between them.
    pub fn value(self, dice: &mut Dice) -> String {
        (0..self.rows * self.columns).map(|_| self.scalar.value(dice)).collect::<Vec<_>>().join(", ")
    }

    /// The expression and type of each column of the variable at `path`.
    pub fn vectors(self, path: &str) -> Vec<(String, Self)> {
        let column = |index| if self.columns > 1 { format!("{path}[{index}]") } else { path.to_owned() };
        (0..self.columns).map(|index| (column(index), Self { columns: 1, ..self })).collect()
    }

    /// A `vec4` that shows a vector of this type.
    pub fn widened(self, vector: &str) -> String {
        let floats = Self { scalar: Scalar::Float, ..self }.name();
        format!("vec4({floats}({vector}){})", ", 0.5".repeat(4 - self.rows))
    }
}

#[derive(Clone)]
pub enum Type {
    Numeric(Numeric),
    Sampler,
    Array(Box<Type>, usize),
    Struct(String, Vec<(String, Type)>),
}

impl Type {
    /// Its name, and its array sizes.
    pub fn spelling(&self) -> (String, String) {
        match self {
            Self::Numeric(numeric) => (numeric.name(), String::new()),
            Self::Sampler => ("sampler2D".into(), String::new()),
            Self::Struct(name, _) => (name.clone(), String::new()),
            Self::Array(element, length) => {
                let (name, sizes) = element.spelling();
                (name, format!("[{length}]{sizes}"))
            }
        }
    }

    pub fn declare(&self, variable: &str) -> String {
        let (name, sizes) = self.spelling();
        format!("{name} {variable}{sizes}")
    }

    /// The path of each part of a variable that is no array or struct, with its type unless it is a sampler.
    pub fn leaves(&self, path: &str) -> Vec<(String, Option<Numeric>)> {
        match self {
            Self::Numeric(numeric) => vec![(path.into(), Some(*numeric))],
            Self::Sampler => vec![(path.into(), None)],
            Self::Array(element, length) => {
                (0..*length).flat_map(|at| element.leaves(&format!("{path}[{at}]"))).collect()
            }
            Self::Struct(_, fields) => {
                fields.iter().flat_map(|(name, ty)| ty.leaves(&format!("{path}.{name}"))).collect()
            }
        }
    }

    pub fn vectors(&self, path: &str) -> Vec<(String, Numeric)> {
        self.leaves(path).into_iter().flat_map(|(path, ty)| ty.map(|ty| ty.vectors(&path))).flatten().collect()
    }

    /// A constant of this type, which holds no sampler.
    pub fn constant(&self, dice: &mut Dice) -> String {
        let arguments: Vec<_> = match self {
            Self::Numeric(numeric) => vec![numeric.value(dice)],
            Self::Array(element, length) => (0..*length).map(|_| element.constant(dice)).collect(),
            Self::Struct(_, fields) => fields.iter().map(|(_, ty)| ty.constant(dice)).collect(),
            Self::Sampler => unreachable!("a sampler has no constant"),
        };
        let (name, sizes) = self.spelling();
        format!("{name}{sizes}({})", arguments.join(", "))
    }
}
