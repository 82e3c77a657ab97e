//! Numbers attributes, varyings and fragment outputs, and connects each stage to the next.

use std::collections::{BTreeMap, HashMap};

use super::rules::check_varying;
use super::{Linked, Rules, layout};
use crate::OutputOrder;
use crate::front::glsl::{ParsedStage, varying_name};
use crate::reflection::{Location, Stage, StageInterface, Type, Variable};
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Language, MAX_PROGRAM_FIELDS, Storage, Symbol, SymbolId, Token, Ty};

/// The number of locations that inputs and outputs may take. A device has far fewer.
pub const MAX_LOCATIONS: u32 = 4096;

/// One declared input or output.
struct Port<'a> {
    id: SymbolId,
    symbol: Symbol<'a>,
    /// What it is matched by: a block's name, or else the variable's.
    name: String,
    /// Without the per-vertex array.
    ty: Ty<'a>,
    /// The location that it asks for, or has been given.
    location: Option<u32>,
    component: u32,
    is_explicit: bool,
    /// Whether OpenGL would let it share its location, as it does attributes before ESSL 3.00.
    may_alias: bool,
}

impl Port<'_> {
    /// What it is in the reflection when it starts at `location`: a block gives its members.
    fn variables(&self, location: u32) -> Result<Vec<Variable>, Diagnostic> {
        let Symbol { qualifiers, used, .. } = &self.symbol;
        let variable = |name: String, ty: Type, location: u32, component: u32| Variable {
            name,
            ty,
            location: Location(location),
            component,
            index: qualifiers.value("index").unwrap_or(0),
            patch: self.symbol.is_patch(),
            used: *used,
        };
        let (Ty::Struct(block), Some(_)) = (&self.ty, self.symbol.block()) else {
            let ty = layout::plain(&self.ty, &self.symbol.name)?;
            return Ok(vec![variable(self.name.clone(), ty, location, self.component)]);
        };
        let mut next = location;
        let members = block.fields.iter().map(|member| {
            let ty = layout::plain(&member.ty, &member.name)?;
            let location = member.qualifiers.value("location").unwrap_or(next);
            next = location.saturating_add(ty.locations());
            let name = format!("{}.{}", self.name, member.name.text);
            Ok(variable(name, ty, location, member.qualifiers.value("component").unwrap_or(0)))
        });
        members.collect()
    }

    fn slots(&self) -> Result<u32, Diagnostic> {
        Ok(layout::plain(&self.ty, &self.symbol.name)?.locations())
    }
}

fn ports<'a>(stage: &ParsedStage<'a>, storage: Storage) -> Result<Vec<Port<'a>>, Diagnostic> {
    let declared = stage.tree.interface().filter(|(_, symbol)| symbol.qualifiers.storage == storage);
    let is_attribute = stage.stage == Stage::Vertex && storage == Storage::In;
    let may_alias = is_attribute && !stage.version.at_least(u32::MAX, 300);
    let mut fields = 0;
    let ports = declared.map(|(id, symbol)| {
        fields += symbol.ty.nodes();
        if fields > MAX_PROGRAM_FIELDS {
            return Err(symbol
                .name
                .error(format!("the stage has more than the limit of {MAX_PROGRAM_FIELDS} varyings"))
                .of_kind(ErrorKind::Limit));
        }
        let ty = match &symbol.ty {
            _ if stage.stage == Stage::Compute => {
                return Err(symbol.name.error("a compute shader has no inputs or outputs"));
            }
            ty if !symbol.is_per_vertex(stage.stage) => ty.clone(),
            Ty::Array(element, _) => Ty::clone(element),
            _ => return Err(symbol.name.error(format!("`{}` must be an array, over the vertices", symbol.name.text))),
        };
        let first_member = symbol.block().and_then(|block| block.fields.first());
        let location =
            symbol.qualifiers.value("location").or(first_member.and_then(|m| m.qualifiers.value("location")));
        let name =
            symbol.block().map_or_else(|| varying_name(stage.stage, symbol.name.text), |block| block.name.into());
        let component = symbol.qualifiers.value("component").unwrap_or(0);
        Ok(Port {
            id,
            symbol: symbol.clone(),
            name,
            ty,
            location,
            component,
            is_explicit: location.is_some(),
            may_alias,
        })
    });
    ports.collect()
}

pub(super) fn assign<'a>(
    stages: &mut [ParsedStage<'a>],
    rules: &Rules,
    linked: &mut Linked<'a>,
) -> Result<(), Diagnostic> {
    let mut all = Vec::new();
    for stage in &*stages {
        all.push([ports(stage, Storage::In)?, ports(stage, Storage::Out)?]);
    }
    for (index, stage) in stages.iter().map(|stage| stage.stage).enumerate() {
        let (current, later) = all[index..].split_at_mut(1);
        let [inputs, outputs] = &mut current[0];
        if stage == Stage::Vertex {
            let located = inputs.iter().filter(|port| port.is_explicit);
            linked.declared.located_attributes = located.map(|port| port.name.clone()).collect();
            number(
                inputs,
                if rules.language == Language::Shader { Implicit::Position } else { Implicit::FromPosition },
            )?;
        } else if index == 0 {
            number(inputs, Implicit::NextFree)?;
        }
        if stage == Stage::Fragment {
            forget_output_locations(outputs, rules, &mut linked.warnings);
        }
        let next_inputs = later.first_mut().map_or(&mut [][..], |[inputs, _]| inputs);
        let sources = pair(outputs, next_inputs, stage)?;
        for (input, source) in next_inputs.iter().zip(&sources) {
            let output = match *source {
                Source::Output(output) => Some(&outputs[output]),
                Source::SameLocation(output) => output.map(|output| &outputs[output]),
                Source::Nothing => None,
            };
            if let Some(output) = output {
                let strict = rules.options.gl_linker.is_some();
                check_varying((&stages[index], output.id), (&stages[index + 1], input.id), strict)?;
            }
            linked.warnings.extend(doubt(input, source, output).filter(|_| rules.language == Language::Glsl));
        }
        number(outputs, Implicit::NextFree)?;
        for (input, source) in next_inputs.iter_mut().zip(sources) {
            (input.location, input.component) = match source {
                Source::Output(output) => (outputs[output].location, outputs[output].component),
                Source::SameLocation(_) => (input.location, input.component),
                Source::Nothing => (None, 0),
            };
        }
    }
    for ((stage, numbers), ports) in stages.iter_mut().zip(&mut linked.numbers).zip(all) {
        let mut lists = [Vec::new(), Vec::new()];
        for (list, ports) in lists.iter_mut().zip(ports) {
            for port in ports {
                let Some(location) = port.location else { continue };
                list.extend(port.variables(location)?);
                numbers.locations.insert(port.id, (Location(location), port.component));
                stage.tree.symbols[port.id.0].ty = match port.symbol.ty {
                    Ty::Array(_, vertices) if port.symbol.is_per_vertex(stage.stage) => port.ty.array(vertices),
                    _ => port.ty,
                };
            }
        }
        let [inputs, outputs] = lists;
        linked.reflection.stages.push(StageInterface {
            stage: stage.stage,
            entry_point: "main".into(),
            inputs,
            outputs,
            work_group: None,
        });
    }
    Ok(())
}

fn forget_output_locations(outputs: &mut [Port], rules: &Rules, warnings: &mut Vec<Diagnostic>) {
    let is_shader = rules.language == Language::Shader;
    outputs.sort_by_key(|port| is_shader && port.name == "COLOR");
    if !is_shader && rules.options.outputs == OutputOrder::Explicit {
        return;
    }
    // The second source of dual-source blending has no location of its own to give up.
    let is_free = |port: &&mut Port| !port.name.starts_with("gl_") && port.symbol.qualifiers.value("index") != Some(1);
    for port in outputs.iter_mut().filter(is_free) {
        port.component = 0;
        if port.location.take().is_some() && is_shader {
            let message = format!("the location of `{}` is not honoured: outputs are numbered in order", port.name);
            warnings.push(port.symbol.name.error(message).warning());
        }
    }
}

/// What feeds an input.
enum Source {
    Output(usize),
    /// Outputs whose explicit location is the input's, and the one that starts there, if any.
    SameLocation(Option<usize>),
    Nothing,
}

/// A warning for an input that links, and that OpenGL may leave undefined.
fn doubt(input: &Port, source: &Source, output: Option<&Port>) -> Option<Diagnostic> {
    let message = match (source, output) {
        _ if !input.symbol.used => return None,
        (Source::Nothing, _) if input.is_explicit => "the previous stage has no output for `$`, so it is undefined",
        (Source::Output(_), Some(output)) if input.is_explicit != output.is_explicit => {
            "`$` has a location in only one of two stages, which some OpenGL drivers then leave unconnected"
        }
        _ => return None,
    };
    Some(input.symbol.name.error(message.replace('$', &input.name)).warning())
}

/// Matches inputs to outputs, and gives each pair the array sizes that either implies.
fn pair<'a>(outputs: &mut [Port<'a>], inputs: &mut [Port<'a>], producer: Stage) -> Result<Vec<Source>, Diagnostic> {
    let key = |port: &Port| (port.symbol.block().is_some(), port.name.clone());
    let by_name: HashMap<_, _> = outputs.iter().enumerate().map(|(index, port)| (key(port), index)).collect();
    let start = |port: &Port| (port.location, port.component);
    let by_start: HashMap<_, _> = outputs.iter().enumerate().map(|(index, port)| (start(port), index)).collect();
    let explicit = Occupied::explicit(outputs)?;
    let mut located = HashMap::new();
    for (output, location) in outputs.iter().filter_map(|port| Some((port, port.location?))) {
        located
            .extend(output.variables(location)?.into_iter().map(|found| ((found.location, found.component), found.ty)));
    }
    let sources = inputs.iter_mut().map(|input| {
        let name = &input.symbol.name;
        if input.location.is_some_and(|location| explicit.0.contains_key(&(0, location))) {
            return check_same_types(input, &located)
                .map(|()| Source::SameLocation(by_start.get(&start(input)).copied()));
        }
        let Some(&index) = by_name.get(&key(input)) else {
            if input.symbol.used && !input.is_explicit && !name.text.starts_with("gl_") {
                let error = name
                    .error(format!("the {producer} shader has no output named `{}`", input.name))
                    .of_kind(ErrorKind::Unlinkable);
                return Err(error.suggest(&input.name, outputs.iter().map(|port| &port.name)));
            }
            return Ok(Source::Nothing);
        };
        let output = &mut outputs[index];
        if let Some((there, here)) = output.location.zip(input.location).filter(|_| input.symbol.used) {
            let message = format!("`{}` is read at location {here}, and written at location {there}", input.name);
            return Err(name.conflict(&output.symbol.name, message));
        }
        let Some((written, read)) = output.ty.merge(&input.ty).zip(input.ty.merge(&output.ty)) else {
            let error = name
                .error(format!("`{}` is declared differently in two stages: here it is `{}`", input.name, input.ty))
                .of_kind(ErrorKind::Unlinkable);
            return Err(error.note(&output.symbol.name.span(), format!("the {producer} shader has `{}`", output.ty)));
        };
        (output.ty, input.ty) = (written, read);
        Ok(Source::Output(index))
    });
    sources.collect()
}

/// An input that is matched by location must start where an output of its type does.
fn check_same_types(input: &Port, outputs: &HashMap<(Location, u32), Type>) -> Result<(), Diagnostic> {
    let is_alike = |a: &Type, b: &Type| match (a.innermost(), b.innermost()) {
        (Type::Struct { .. }, Type::Struct { .. }) => a.locations() == b.locations(),
        _ => a == b,
    };
    for Variable { name, ty, location, component, used, .. } in input.variables(input.location.unwrap_or(0))? {
        if used && !outputs.get(&(location, component)).is_some_and(|output| is_alike(output, &ty)) {
            let message =
                format!("`{name}` is a `{ty}`, and the previous stage has no such output at location {location}");
            return Err(input.symbol.name.error(message).of_kind(ErrorKind::Unlinkable));
        }
    }
    Ok(())
}

/// Where a declaration without a location goes.
#[derive(Clone, Copy, PartialEq)]
enum Implicit {
    /// At the first free location after the last such declaration.
    NextFree,
    /// After the slots of all declarations before it, wherever those are.
    Position,
    /// There, or at the first free location after.
    FromPosition,
}

fn number(ports: &mut [Port], implicit: Implicit) -> Result<(), Diagnostic> {
    let mut occupied = Occupied::explicit(ports)?;
    let mut position = 0_u32;
    let mut next = 0;
    for port in ports {
        let slots = port.slots()?;
        if port.location.is_none() {
            let location = match implicit {
                Implicit::NextFree => occupied.first_free(next, slots),
                Implicit::Position => position,
                Implicit::FromPosition => occupied.first_free(next.max(position), slots),
            };
            occupied.take(port, location)?;
            port.location = Some(location);
            next = location + slots;
        }
        position = position.saturating_add(slots);
    }
    Ok(())
}

/// By output index and location: the components in use, and the last to take any.
struct Occupied<'a>(BTreeMap<(u32, u32), (u32, Token<'a>)>);

impl<'a> Occupied<'a> {
    fn explicit(ports: &[Port<'a>]) -> Result<Self, Diagnostic> {
        let mut occupied = Self(BTreeMap::new());
        for port in ports {
            if let Some(location) = port.location {
                occupied.take(port, location)?;
            }
        }
        Ok(occupied)
    }

    fn first_free(&self, mut location: u32, slots: u32) -> u32 {
        while let Some((&(_, taken), _)) = self.0.range((0, location)..(0, location.saturating_add(slots))).next_back()
        {
            location = taken + 1;
        }
        location
    }

    fn take(&mut self, port: &Port<'a>, location: u32) -> Result<(), Diagnostic> {
        let name = port.symbol.name;
        for Variable { ty, location: Location(first), component, index, .. } in port.variables(location)? {
            let end = first.saturating_add(ty.locations());
            if end > MAX_LOCATIONS {
                return Err(name
                    .error(format!("`{}` reaches past the limit of {MAX_LOCATIONS} locations", port.name))
                    .of_kind(ErrorKind::Limit));
            }
            let width = match ty.innermost() {
                Type::Numeric(numeric) => numeric.rows * numeric.scalar.size().div_ceil(4),
                _ => 4,
            };
            for location in first..end {
                // A wide vector of doubles spills into every second location.
                let here = if width > 4 && (location - first) % 2 == 1 { width - 4 } else { width.min(4) };
                let components = ((1 << here) - 1) << component.min(4);
                let (taken, owner) = self.0.entry((index, location)).or_insert((0, name));
                if *taken & components != 0 {
                    let error =
                        name.error(format!("`{}` and `{}` both take location {location}", name.text, owner.text));
                    let kind = if port.may_alias { ErrorKind::Unsupported } else { ErrorKind::Unlinkable };
                    return Err(error.of_kind(kind).note(&owner.span(), "this is the other one"));
                }
                (*taken, *owner) = (*taken | components, name);
            }
        }
        Ok(())
    }
}
