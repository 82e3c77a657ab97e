//! Reads attributes of doubles as pairs of `uint`s, for devices without 64-bit vertex formats.
//!
//! Each location keeps its number and its bytes. The attribute becomes a global that unpacks them.

use super::Lowering;
use crate::link::StageNumbers;
use crate::reflection::{Numeric, Scalar, Stage};
use crate::syntax::{Storage, Ty};

/// One attribute on its way to being split.
struct Split<'s, 'l, 'a> {
    lowering: &'s mut Lowering<'l, 'a>,
    name: String,
    location: u32,
    component: u32,
    lines: Vec<String>,
}

pub(super) fn split(lowering: &mut Lowering, numbers: &StageNumbers) {
    if !lowering.options.split_double_attributes || lowering.stage != Stage::Vertex {
        return;
    }
    for (id, symbol) in lowering.tree.interface().filter(|(_, symbol)| symbol.qualifiers.storage == Storage::In) {
        if let Some(Numeric { scalar: Scalar::F64, .. }) = symbol.ty.innermost().numeric()
            && let Some(&(location, component)) = numbers.locations.get(&id)
        {
            let name = lowering.out.names.symbol(id).to_owned();
            let mut split = Split { lowering, name, location: location.0, component, lines: Vec::new() };
            let value = split.value(&symbol.ty);
            let Split { name, mut lines, .. } = split;
            lines.extend(symbol.used.then(|| format!("{} {name} = {value};", symbol.ty)));
            lowering.out.declarations.insert(id, lines);
        }
    }
}

impl Split<'_, '_, '_> {
    /// Declares the inputs that the next part takes, and gives the constructor that joins them.
    fn value(&mut self, ty: &Ty) -> String {
        let parts: Vec<String> = match ty {
            Ty::Array(element, length) => (0..length.count()).map(|_| self.value(element)).collect(),
            Ty::Numeric(Numeric { rows, columns, .. }) => {
                let widths = (0..*columns).flat_map(|_| (0..*rows).step_by(2).map(|row| (rows - row).min(2)));
                widths.map(|doubles| self.location(doubles)).collect()
            }
            _ => Vec::new(),
        };
        format!("{ty}({})", parts.join(", "))
    }

    /// The one or two doubles at the next location.
    fn location(&mut self, doubles: u32) -> String {
        let (location, component) = (self.location, self.component);
        self.location += 1;
        let input = self.lowering.out.names.fresh(&format!("{}_bits", self.name.trim_end_matches('_')));
        self.lines
            .push(format!("layout(location = {location}, component = {component}) in uvec{} {input};", 2 * doubles));
        let definition = match doubles {
            1 => "double $(uvec2 bits) { return packDouble2x32(bits); }",
            _ => "dvec2 $(uvec4 bits) { return dvec2(packDouble2x32(bits.xy), packDouble2x32(bits.zw)); }",
        };
        format!("{}({input})", self.lowering.helper("_doubles", definition))
    }
}
