//! Merges the uniforms and buffers of all stages, and binds them in the contract's order.

use std::collections::{BTreeMap, HashMap};

use super::{Gathered, Linked, Rules, layout, leaves, opaque};
use crate::front::glsl::ParsedStage;
use crate::reflection::{Access, Binding, Numeric, Resource, ResourceKind, Scalar, Set};
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{
    Field, Language, MAX_PROGRAM_FIELDS, Opaque, Qualifiers, Storage, Symbol, SymbolId, SymbolKind, Token, Ty,
};

/// A uniform or block, over all the stages that declare it.
struct Merged<'a> {
    symbol: Symbol<'a>,
    /// The index of each stage, and its symbol there.
    declarations: Vec<(usize, SymbolId)>,
}

/// Where a kind of resource comes in the numbering.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Globals,
    UniformBlock,
    CombinedSampler,
    StorageBlock,
    Counters,
    StorageImage,
    Texture,
    Sampler,
}

/// Who must learn a resource's binding.
enum Owner<'a> {
    Gathered(Storage, Vec<Field<'a>>),
    /// A block, or the leaf with this index of a variable.
    Declared(Vec<(usize, SymbolId)>, usize),
}

type Unbound<'a> = (Rank, Resource, Owner<'a>);

pub(super) fn differs(name: &Token, earlier: &Token) -> Diagnostic {
    name.conflict(earlier, format!("`{}` is declared differently in two stages", name.text))
}

pub(super) fn assign<'a>(
    stages: &mut [ParsedStage<'a>],
    rules: &Rules,
    linked: &mut Linked<'a>,
) -> Result<(), Diagnostic> {
    let merged = merge(stages)?;
    let (blocks, loose): (Vec<_>, Vec<_>) = merged.iter().partition(|entry| entry.symbol.kind != SymbolKind::Variable);
    linked.batch_size = batch_size(&blocks, &mut linked.declared.batched_blocks)?;
    let binder = Binder { stages, rules, batch_size: linked.batch_size };
    let mut unbound: Vec<Unbound> = binder.globals(&loose)?.into_iter().collect();
    for block in blocks {
        unbound.push(binder.block(block)?);
    }
    unbound.extend(binder.counters(&loose)?);
    for uniform in loose {
        unbound.extend(binder.opaque(uniform)?);
    }
    unbound.sort_by_key(|(rank, ..)| *rank);
    for ((_, resource, owner), binding) in unbound.into_iter().zip((0..).map(Binding)) {
        match owner {
            Owner::Gathered(storage, fields) => {
                linked.gathered.push(Gathered { name: resource.name.clone(), storage, binding, fields });
            }
            Owner::Declared(declarations, leaf) => {
                for (stage, id) in declarations {
                    let bindings = linked.numbers[stage].bindings.entry(id).or_default();
                    bindings.resize(bindings.len().max(leaf + 1), binding);
                    bindings[leaf] = binding;
                }
            }
        }
        linked.reflection.resources.push(Resource { binding, ..resource });
    }
    Ok(())
}

/// The first stage's declarations, then each later stage's new ones.
fn merge<'a>(stages: &mut [ParsedStage<'a>]) -> Result<Vec<Merged<'a>>, Diagnostic> {
    let mut merged = Vec::<Merged>::new();
    let mut positions = HashMap::new();
    let mut fields = 0;
    for (index, stage) in stages.iter().enumerate() {
        for (id, symbol) in stage.tree.interface() {
            let storage = symbol.qualifiers.storage;
            if !matches!(storage, Storage::Uniform | Storage::Buffer) {
                continue;
            }
            fields += symbol.ty.nodes();
            if fields > MAX_PROGRAM_FIELDS {
                return Err(symbol
                    .name
                    .error(format!("the uniforms have more than the limit of {MAX_PROGRAM_FIELDS} fields"))
                    .of_kind(ErrorKind::Limit));
            }
            if storage == Storage::Buffer && symbol.block().is_none() {
                return Err(symbol.name.error("a `buffer` variable must be in a block"));
            }
            let key = symbol.block().map_or((None, symbol.name.text), |block| (Some(storage), block.name));
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                Some(entry) => entry.absorb(symbol)?,
                None => merged.push(Merged { symbol: symbol.clone(), declarations: Vec::new() }),
            }
            merged[position].declarations.push((index, id));
        }
    }
    for entry in &merged {
        for &(stage, id) in &entry.declarations {
            let own = &mut stages[stage].tree.symbols[id.0].ty;
            *own = own.merge(&entry.symbol.ty).unwrap_or_else(|| own.clone());
        }
    }
    Ok(merged)
}

impl<'a> Merged<'a> {
    fn absorb(&mut self, other: &Symbol<'a>) -> Result<(), Diagnostic> {
        let ours = &mut self.symbol;
        let agrees = !ours.qualifiers.contradicts(&other.qualifiers)
            && ours.value.as_ref().zip(other.value.as_ref()).is_none_or(|(a, b)| a.values == b.values);
        ours.ty = ours.ty.merge(&other.ty).filter(|_| agrees).ok_or_else(|| differs(&other.name, &ours.name))?;
        ours.value = ours.value.take().or_else(|| other.value.clone());
        ours.used |= other.used;
        // A stage may do more with it than the others do.
        ours.qualifiers.words.retain(|word| other.qualifiers.has(word));
        for name in ["binding", "location"] {
            if let Some(value) = other.qualifiers.value(name) {
                ours.qualifiers.set(name, Some(value));
            }
        }
        Ok(())
    }
}

/// Each element of an array, and each field of a struct, takes one explicit uniform location.
fn check_uniform_locations(loose: &[&Merged]) -> Result<(), Diagnostic> {
    fn slots(ty: &Ty) -> u32 {
        match ty {
            Ty::Array(element, length) => slots(element).saturating_mul(length.count()),
            Ty::Struct(definition) => {
                definition.fields.iter().fold(0, |sum, field| slots(&field.ty).saturating_add(sum))
            }
            _ => 1,
        }
    }
    let symbols = loose.iter().map(|entry| &entry.symbol);
    let mut located: Vec<_> =
        symbols.filter_map(|symbol| Some((symbol.qualifiers.value("location")?, symbol))).collect();
    located.sort_by_key(|(location, _)| *location);
    for ((first, earlier), (location, later)) in located.iter().zip(located.iter().skip(1)) {
        if location - first < slots(&earlier.ty) {
            let message =
                format!("`{}` and `{}` both take uniform location {location}", later.name.text, earlier.name.text);
            return Err(later
                .name
                .error(message)
                .of_kind(ErrorKind::Unlinkable)
                .note(&earlier.name.span(), "this is the other one"));
        }
    }
    Ok(())
}

/// `counters` are those of one binding point, in the order of their offsets.
fn check_counter_offsets(counters: &[Field]) -> Result<(), Diagnostic> {
    let offset = |counter: &Field| counter.qualifiers.value("offset").unwrap_or(0) as usize;
    for (earlier, later) in counters.iter().zip(counters.iter().skip(1)) {
        if (offset(later) - offset(earlier)) / 4 < earlier.ty.components() {
            let message = format!("the counters `{}` and `{}` overlap", later.name.text, earlier.name.text);
            return Err(later.name.conflict(&earlier.name, message));
        }
    }
    Ok(())
}

fn batch_size(blocks: &[&Merged], batched: &mut Vec<String>) -> Result<u32, Diagnostic> {
    let mut least = None;
    for Merged { symbol, .. } in blocks {
        if let Some(block) = symbol.block()
            && let Some(capacity) = layout::batch_capacity(&block.fields, &symbol.qualifiers)?
        {
            batched.push(block.name.to_owned());
            least = Some(capacity.min(least.unwrap_or(capacity)));
        }
    }
    Ok(least.unwrap_or(1))
}

struct Binder<'b, 'a> {
    stages: &'b [ParsedStage<'a>],
    rules: &'b Rules<'b>,
    batch_size: u32,
}

impl<'a> Binder<'_, 'a> {
    /// A resource that every stage declares.
    fn resource(&self, name: String, kind: ResourceKind, used: bool) -> Resource {
        let stages = self.stages.iter().map(|stage| stage.stage).collect();
        Resource { stages, used, ..Resource::new(name, Set(0), Binding(0), kind) }
    }

    fn declared_resource(&self, entry: &Merged, name: String, kind: ResourceKind) -> Resource {
        Resource {
            stages: entry.declarations.iter().map(|&(stage, _)| self.stages[stage].stage).collect(),
            unit: entry.symbol.qualifiers.value("binding").filter(|_| self.rules.language == Language::Glsl),
            ..self.resource(name, kind, entry.symbol.used)
        }
    }

    fn globals(&self, loose: &[&Merged<'a>]) -> Result<Option<Unbound<'a>>, Diagnostic> {
        let symbols: Vec<_> =
            loose.iter().map(|entry| &entry.symbol).filter(|symbol| !symbol.ty.is_all_opaque()).collect();
        let field = |symbol: &&Symbol<'a>| Field {
            name: symbol.name,
            ty: symbol.ty.clone(),
            qualifiers: Qualifiers::default(),
        };
        let fields: Vec<_> = symbols.iter().map(field).collect();
        let mut block = layout::uniform_block(&fields)?;
        for (member, symbol) in block.members.iter_mut().zip(&symbols) {
            member.initializer = symbol.value.as_ref().map(|value| value.values.to_vec());
            member.uniform_location = symbol.qualifiers.value("location");
        }
        check_uniform_locations(loose)?;
        let used = symbols.iter().any(|symbol| symbol.used);
        let resource = self.resource(Resource::GLOBALS.to_owned(), ResourceKind::UniformBuffer(block), used);
        Ok((!fields.is_empty()).then_some((Rank::Globals, resource, Owner::Gathered(Storage::Uniform, fields))))
    }

    fn block(&self, entry: &Merged<'a>) -> Result<Unbound<'a>, Diagnostic> {
        let symbol = &entry.symbol;
        let fields = |symbol: &Symbol<'a>| symbol.block().map_or(Vec::new(), |block| block.fields.clone());
        let name = symbol.block().map_or("", |block| block.name);
        if name == Resource::GLOBALS {
            return Err(symbol
                .name
                .error("the block name `_Globals` is kept for the loose uniforms")
                .of_kind(ErrorKind::Unsupported));
        }
        if symbol.ty.has_opaque() {
            return Err(symbol
                .name
                .error(format!("the block `{name}` holds a sampler or image, which Vulkan forbids"))
                .of_kind(ErrorKind::Unsupported));
        }
        let block = layout::block(&fields(symbol), &symbol.qualifiers, self.batch_size)?;
        let declarations = || entry.declarations.iter().map(|&(stage, id)| &self.stages[stage].tree[id]);
        for other in declarations().skip(1) {
            let theirs = layout::block(&fields(other), &other.qualifiers, self.batch_size)?;
            if theirs.size != block.size || block.misfit(&theirs).is_some() {
                return Err(differs(&other.name, &symbol.name));
            }
        }
        let (rank, kind) = if symbol.qualifiers.storage == Storage::Buffer {
            let says = |word: &str, symbol: &Symbol<'a>| {
                symbol.qualifiers.has(word) || fields(symbol).iter().all(|field| field.qualifiers.has(word))
            };
            let access = opaque::access(|word| declarations().all(|symbol| says(word, symbol)));
            (Rank::StorageBlock, ResourceKind::StorageBuffer { block, access })
        } else {
            (Rank::UniformBlock, ResourceKind::UniformBuffer(block))
        };
        let instance = declarations().find(|symbol| symbol.kind == SymbolKind::Block { has_instance: true });
        let resource = Resource {
            instance: instance.map(|symbol| symbol.name.text.to_owned()),
            array: opaque::array(&symbol.ty.lengths(), &symbol.name)?,
            ..self.declared_resource(entry, name.to_owned(), kind)
        };
        Ok((rank, resource, Owner::Declared(entry.declarations.clone(), 0)))
    }

    /// One storage buffer for the atomic counters of each binding point.
    fn counters(&self, loose: &[&Merged<'a>]) -> Result<Vec<Unbound<'a>>, Diagnostic> {
        let mut by_unit: BTreeMap<u32, Vec<Field>> = BTreeMap::new();
        for Merged { symbol, .. } in loose.iter().filter(|entry| entry.symbol.ty.is_counter()) {
            let mut qualifiers = Qualifiers::default();
            qualifiers.set("offset", symbol.qualifiers.value("offset"));
            let ty = Ty::Numeric(Numeric::vector(Scalar::U32, 1)).arrays(&symbol.ty.lengths());
            let unit = symbol.qualifiers.value("binding").unwrap_or(0);
            by_unit.entry(unit).or_default().push(Field { name: symbol.name, ty, qualifiers });
        }
        let mut qualifiers = Qualifiers { storage: Storage::Buffer, ..Qualifiers::default() };
        qualifiers.set("std430", None);
        let buffers = by_unit.into_iter().map(|(unit, mut fields)| {
            fields.sort_by_key(|field| field.qualifiers.value("offset"));
            check_counter_offsets(&fields)?;
            let kind = ResourceKind::StorageBuffer {
                block: layout::block(&fields, &qualifiers, 1)?,
                access: Access::ReadWrite,
            };
            let resource =
                Resource { unit: Some(unit), ..self.resource(format!("{}{unit}", Resource::COUNTERS), kind, true) };
            Ok((Rank::Counters, resource, Owner::Gathered(Storage::Buffer, fields)))
        });
        buffers.collect()
    }

    fn opaque(&self, entry: &Merged<'a>) -> Result<Vec<Unbound<'a>>, Diagnostic> {
        let Symbol { name, ty, qualifiers, .. } = &entry.symbol;
        let mut resources = Vec::new();
        for (index, leaf) in leaves(ty).into_iter().enumerate() {
            let Some(kind) = opaque::kind(leaf.opaque, qualifiers) else { continue };
            let rank = match Opaque::parse(leaf.opaque) {
                Some(Opaque::Image(_)) => Rank::StorageImage,
                Some(Opaque::Texture(_)) => Rank::Texture,
                Some(Opaque::Sampler) => Rank::Sampler,
                _ => Rank::CombinedSampler,
            };
            let mut resource = self.declared_resource(entry, format!("{}{}", name.text, leaf.suffix), kind);
            resource.array = opaque::array(&leaf.lengths, name)?;
            resource.unit = self.rules.units.get(&resource.name).copied().or(qualifiers.value("binding"));
            resources.push((rank, resource, Owner::Declared(entry.declarations.clone(), index)));
        }
        Ok(resources)
    }
}
