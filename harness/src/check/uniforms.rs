//! Holds a reflection to what OpenGL says of a program's uniforms.

use crate::emitter::reflection::{Reflection, Resource, ResourceKind, Type};
use crate::resolve::Part;
use crate::scene::{UniformCheck, UniformFact};

/// Fails with what the reflection says instead.
pub(crate) fn judge(reflection: &Reflection, check: &UniformCheck) -> Result<(), String> {
    let name = &check.name;
    let found = reflection.resources.iter().find_map(|resource| Some((resource, find(resource, name)?)));
    let Some((resource, part @ Part { ty: &Type::Numeric(ty), .. })) = found else {
        return Err(format!("the reflection has no uniform `{name}`"));
    };
    let is_loose = resource.name == Resource::GLOBALS;
    let in_block = |value: i64| if is_loose { -1 } else { value };
    let array = part.arrays.last().filter(|_| part.path.ends_with(']'));
    let matrix = part.member.matrix;
    let actual = match check.fact {
        UniformFact::Type(_) => UniformFact::Type(ty),
        UniformFact::Size(_) => UniformFact::Size(array.and_then(|array| array.length).unwrap_or(1).into()),
        UniformFact::Offset(_) => UniformFact::Offset(in_block(part.offset as i64)),
        UniformFact::ArrayStride(_) => UniformFact::ArrayStride(in_block(array.map_or(0, |it| it.stride.into()))),
        UniformFact::MatrixStride(_) => UniformFact::MatrixStride(in_block(matrix.map_or(0, |it| it.stride.into()))),
        UniformFact::RowMajor(_) => UniformFact::RowMajor(!is_loose && matrix.is_some_and(|it| it.row_major)),
    };
    if actual != check.fact {
        return Err(format!("`{name}` has {actual} in the reflection, not {}", check.fact));
    }
    Ok(())
}

/// The part of a uniform block that OpenGL calls `name`. The name of an array stands for its first element.
fn find<'r>(resource: &'r Resource, name: &str) -> Option<Part<'r>> {
    let ResourceKind::UniformBuffer(block) = &resource.kind else { return None };
    let has_prefix = resource.instance.is_some() && resource.name != Resource::GLOBALS;
    let path = if has_prefix { name.strip_prefix(&resource.name)?.strip_prefix('.')? } else { name };
    let (member, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    let index = block.members.iter().position(|known| known.name == member)?;
    let part = Part::member(&block.members, index).follow(rest).ok()?;
    if matches!(part.ty, Type::Array { .. }) { part.follow("[0]").ok() } else { Some(part) }
}
