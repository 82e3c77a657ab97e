//! Gives each attribute its stream.

use std::collections::BTreeMap;

use super::members::{Slot, slots};
use super::textures::holds;
use super::{Attribute, Result};
use crate::emitter::Diagnostic;
use crate::emitter::reflection::{Dialect, Location, Reflection};
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Draw, Input, Rules, Stream, Strictness, UnsetInputs};

type Feeds<'a> = BTreeMap<Location, (Span, &'a Stream)>;

pub(super) fn resolve<'a>(
    span: &Span,
    draw: &'a Draw,
    reflection: &Reflection,
    rules: Rules,
) -> Result<Vec<Attribute<'a>>> {
    let slots: Vec<_> = slots(reflection.attributes()).collect();
    let mut feeds = mapped_feeds(draw, reflection, &slots, rules)?;
    feed_in_order(span, draw, &slots, &mut feeds)?;
    let mut attributes = Vec::new();
    for slot in slots {
        let feed = feeds.get(&slot.location);
        match feed {
            Some((span, stream)) if rules.strictness == Strictness::Strict => check_type(span, &slot, stream)?,
            None if slot.variable.used && rules.unset == UnsetInputs::Refused => {
                let program = &reflection.program;
                let message =
                    format!("the program `{program}` reads the attribute `{}`, which nothing feeds", slot.name);
                let help = "give the draw a `mesh` with a stream for it, and name that in `attributes`";
                return Err(span.error(message).help(help).into());
            }
            _ => {}
        }
        let Slot { variable, name, column, location, ty } = slot;
        let stream = feed.map(|(span, stream)| span.with(for_dialect(stream, draw, reflection.dialect)));
        attributes.push(Attribute { name, column, location, ty, is_used: variable.used, stream });
    }
    Ok(attributes)
}

/// The location that an input stands for, unless the program lacks it.
pub(super) fn location_of(input: &Input, slots: &[Slot]) -> Option<Location> {
    match input {
        Input::Location(location) => Some(*location),
        Input::Name { name, column, .. } => slots
            .iter()
            .find(|slot| (slot.name == *name || slot.variable.name == *name) && slot.column == *column)
            // piglit also counts the elements of an array as columns.
            .or_else(|| slots.iter().filter(|slot| slot.variable.name == *name).nth(*column as usize))
            .map(|slot| slot.location),
    }
}

/// The error for an input that the program lacks.
pub(super) fn missing(input: &Spanned<Input>, reflection: &Reflection) -> Diagnostic {
    let (name, column) = match &input.value {
        Input::Name { name, column, .. } => (name.clone(), *column),
        Input::Location(location) => (location.to_string(), 0),
    };
    let column = if column > 0 { format!(" with a column {column}") } else { String::new() };
    let error = input.span.error(format!("the program `{}` has no attribute `{name}`{column}", reflection.program));
    error.suggest(&name, slots(reflection.attributes()).map(|slot| slot.name))
}

/// A constant stays as it is, whatever it is called.
fn for_dialect<'a>(stream: &'a Stream, draw: &'a Draw, dialect: Dialect) -> &'a Stream {
    let twin = draw.vertices.bottom_up.iter().find(|twin| twin.name == stream.name && stream.stride > 0);
    twin.filter(|_| dialect == Dialect::Gl).unwrap_or(stream)
}

fn mapped_feeds<'a>(draw: &'a Draw, reflection: &Reflection, slots: &[Slot], rules: Rules) -> Result<Feeds<'a>> {
    let mut feeds = Feeds::new();
    for (input, stream) in &draw.vertices.mapped {
        let location = location_of(input, slots);
        // In a scene, it has been shown to serve another draw or another case.
        let is_required =
            rules.strictness != Strictness::Strict && matches!(input.value, Input::Name { optional: false, .. });
        if location.is_none() && is_required {
            return Err(missing(input, reflection).into());
        }
        feeds.extend(location.map(|location| (location, (input.span.clone(), stream))));
    }
    Ok(feeds)
}

/// Gives the remaining streams to the remaining attributes, where their components fit.
fn feed_in_order<'a>(span: &Span, draw: &'a Draw, slots: &[Slot], feeds: &mut Feeds<'a>) -> Result<()> {
    let taken = |stream: &&Stream| feeds.values().any(|(_, fed)| fed.name == stream.name);
    let streams: Vec<_> = draw.vertices.in_order.iter().filter(|stream| !taken(stream)).collect();
    let unfed: Vec<_> = slots.iter().filter(|slot| !feeds.contains_key(&slot.location)).collect();
    let spare = streams.get(unfed.len()..).unwrap_or_default();
    let width = |stream: &Stream| stream.format.channels().len() as u32;
    for (slot, &stream) in unfed.into_iter().zip(&streams) {
        let components = width(stream);
        let help = || format!("say which stream feeds it: `attributes = {{ {} = \"...\" }}`", slot.variable.name);
        // Otherwise `aOffset` would take the normals of a cube, and the instances' `offset` go unused.
        if let Some(rival) = spare.iter().find(|spare| spare.is_per_instance() && width(spare) == slot.ty.rows)
            && slot.variable.used
            && !stream.is_per_instance()
            && !feeds.values().all(|(_, fed)| fed.is_per_instance())
        {
            let message = format!(
                "the attribute `{}` could take the mesh's `{}` or the instances' `{}`",
                slot.name, stream.name, rival.name
            );
            return Err(span.error(message).help(help()).into());
        }
        // A model's tangents are made only where they are seen to be wanted, and its colours would fit.
        if stream.name == "color" && slot.variable.used && slot.name.to_lowercase().contains("tangent") {
            let message = format!("the attribute `{}` would take the mesh's `color`", slot.name);
            return Err(span.error(message).help(help()).into());
        }
        if components == slot.ty.rows
            || (stream.name == "position" && slot.ty.rows > 1)
            || (stream.name == "tangent" && slot.ty.rows == 3)
        {
            feeds.insert(slot.location, (span.clone(), stream));
        } else if slots.iter().any(|later| later.variable.used && !feeds.contains_key(&later.location)) {
            let message = format!(
                "the attribute `{}` is a {}, and the mesh's next stream, `{}`, has {components} components",
                slot.name, slot.ty, stream.name
            );
            return Err(span.error(message).help(help()).into());
        }
    }
    Ok(())
}

/// Whether a stream has the type and the components that an attribute reads.
fn check_type(span: &Span, slot: &Slot, stream: &Stream) -> Result<()> {
    let name = &slot.name;
    let format = stream.format;
    let first = slot.variable.component;
    if !holds(format, slot.ty.scalar) {
        let message = format!("the attribute `{name}` is a {}, and the stream `{}` is {format}", slot.ty, stream.name);
        return Err(span.error(message).into());
    }
    if first > 0 && slot.variable.used && first + slot.ty.rows > format.channels().len() as u32 {
        let message = format!(
            "the attribute `{name}` starts at component {first} of its location, and the stream `{}` is {format}",
            stream.name
        );
        return Err(span.error(message).help("one stream feeds all the attributes at a location").into());
    }
    Ok(())
}
