//! Prints structs, uniforms, buffers, inputs and outputs, with the linker's numbers.

use std::collections::HashMap;

use super::Printer;
use crate::link::{Gathered, count, leaves, packing};
use crate::lower::vulkan_type_name;
use crate::reflection::{Binding, Packing};
use crate::source::Diagnostic;
use crate::syntax::{Field, Length, Qualifiers, Storage, Struct, Symbol, SymbolId, SymbolKind, Token, Ty};

const PACKINGS: [&str; 4] = ["std140", "std430", "shared", "packed"];

pub(super) fn storage_word(storage: Storage) -> &'static str {
    match storage {
        Storage::In => "in",
        Storage::Out => "out",
        Storage::Buffer => "buffer",
        _ => "uniform",
    }
}

/// A `layout(...)` of the `first` entries, then the user's but for those `left_out`; nothing if empty.
pub(super) fn layout(first: &[String], qualifiers: &Qualifiers, left_out: &[&str]) -> String {
    let kept = qualifiers.layout.iter().filter(|entry| !left_out.contains(&entry.name));
    let kept = kept.map(|entry| entry.value.map_or(entry.name.to_owned(), |value| format!("{} = {value}", entry.name)));
    let entries: Vec<String> = first.iter().cloned().chain(kept).collect();
    if entries.is_empty() { String::new() } else { format!("layout({}) ", entries.join(", ")) }
}

/// Vulkan GLSL has `invariant` only on outputs.
fn words(qualifiers: &Qualifiers, storage: Storage) -> String {
    let kept = qualifiers.words.iter().filter(|word| **word != "invariant" || storage == Storage::Out);
    kept.flat_map(|word| [word, " "]).collect()
}

fn descriptor(binding: Binding) -> String {
    format!("set = 0, binding = {binding}")
}

fn flat_dimension(lengths: &[Length]) -> String {
    let total = lengths.iter().map(|length| length.count()).reduce(u32::saturating_mul);
    total.map(|total| format!("[{total}]")).unwrap_or_default()
}

impl<'a> Printer<'_, 'a> {
    pub(super) fn interface(&mut self) -> Result<(), Diagnostic> {
        let names = &self.lowered.names;
        for definition in names.structs().iter().filter(|&definition| !Ty::Struct(definition.clone()).is_all_opaque()) {
            let origin = definition.fields[0].name.origin;
            self.line(origin, &format!("struct {} {{", names.structure(definition)));
            for field in definition.fields.iter().filter(|field| !field.ty.is_all_opaque()) {
                self.member(field, names.member(field.name.text), Storage::Private, None)?;
            }
            self.line(origin, "};");
        }
        for gathered in &self.linked.gathered {
            self.gathered(gathered)?;
        }
        for (id, symbol) in self.tree.interface() {
            match (symbol.qualifiers.storage, symbol.block()) {
                (Storage::In | Storage::Out, _) => self.varying(id, symbol)?,
                (_, Some(block)) => self.buffer(id, symbol, block)?,
                (_, None) => self.opaque(id, symbol),
            }
            self.check_size(symbol.name.origin)?;
        }
        Ok(())
    }

    fn type_name(&self, ty: &Ty) -> String {
        match ty.innermost() {
            Ty::Struct(definition) => self.lowered.names.structure(definition).to_owned(),
            other => other.to_string(),
        }
    }

    /// The brackets of an array. `outermost` replaces the size of the first.
    fn dimensions(&self, ty: &Ty, name: &Token, outermost: Option<&str>) -> Result<String, Diagnostic> {
        let sizes = ty.lengths().into_iter().enumerate().map(|(level, length)| match (outermost, length) {
            (Some(size), _) if level == 0 => Ok(format!("[{size}]")),
            (_, Length::Batch) => Ok(format!("[{}]", self.linked.batch_size)),
            _ => Ok(format!("[{}]", count(length, name)?)),
        });
        sizes.collect()
    }

    fn member(
        &mut self,
        field: &Field<'a>,
        name: &str,
        storage: Storage,
        outermost: Option<&str>,
    ) -> Result<(), Diagnostic> {
        let Field { ty, qualifiers, .. } = field;
        let qualifiers = layout(&[], qualifiers, &[]) + &words(qualifiers, storage);
        let dimensions = self.dimensions(ty, &field.name, outermost)?;
        self.line(field.name.origin, &format!("    {qualifiers}{} {name}{dimensions};", self.type_name(ty)));
        self.check_size(field.name.origin)
    }

    fn gathered(&mut self, Gathered { name, storage, binding, fields }: &Gathered<'a>) -> Result<(), Diagnostic> {
        let origin = self.source.origin;
        let packing = if *storage == Storage::Uniform { "std140" } else { "std430" };
        self.line(origin, &format!("layout({}, {packing}) {} {name} {{", descriptor(*binding), storage_word(*storage)));
        // This stage's own declaration has this stage's name for a struct.
        let own: HashMap<_, _> = (self.tree.interface())
            .filter(|(_, symbol)| symbol.is_loose_uniform() && !symbol.ty.is_counter())
            .map(|(_, symbol)| (symbol.name.text, symbol))
            .collect();
        for field in fields {
            let field = own.get(field.name.text).map_or(field.clone(), |symbol| Field {
                name: symbol.name,
                ty: symbol.ty.clone(),
                ..field.clone()
            });
            self.member(&field, self.lowered.names.gathered(field.name.text), *storage, None)?;
        }
        self.line(origin, "};");
        Ok(())
    }

    /// The members of a block, between its `opening` and its instance name with these `dimensions`.
    fn block(&mut self, id: SymbolId, block: &Struct<'a>, opening: &str, dimensions: &str) -> Result<(), Diagnostic> {
        let (symbol, names) = (&self.tree[id], &self.lowered.names);
        let (storage, has_instance) =
            (symbol.qualifiers.storage, symbol.kind == SymbolKind::Block { has_instance: true });
        self.line(symbol.name.origin, &format!("{opening} {} {{", names.member(block.name)));
        for (index, field) in block.fields.iter().enumerate() {
            let name = if has_instance { names.member(field.name.text) } else { names.symbol(id.member(index)) };
            let is_last = index + 1 == block.fields.len();
            let is_runtime_sized =
                storage == Storage::Buffer && is_last && matches!(field.ty, Ty::Array(_, Length::Open(_)));
            self.member(field, name, storage, is_runtime_sized.then_some(""))?;
        }
        let instance = if has_instance { format!(" {}{dimensions}", names.symbol(id)) } else { String::new() };
        self.line(symbol.name.origin, &format!("}}{instance};"));
        Ok(())
    }

    fn buffer(
        &mut self,
        id: SymbolId,
        Symbol { qualifiers, ty, .. }: &Symbol<'a>,
        block: &Struct<'a>,
    ) -> Result<(), Diagnostic> {
        let packing = if packing(qualifiers) == Packing::Std430 { "std430" } else { "std140" };
        let first = [descriptor(self.numbers.bindings[&id][0]), packing.to_owned()];
        let layout = layout(&first, qualifiers, &[&PACKINGS[..], &["binding", "set"]].concat());
        let opening = layout + &words(qualifiers, qualifiers.storage) + storage_word(qualifiers.storage);
        self.block(id, block, &opening, &flat_dimension(&ty.lengths()))
    }

    fn opaque(&mut self, id: SymbolId, Symbol { name, ty, qualifiers, .. }: &Symbol<'a>) {
        for (leaf, &binding) in leaves(ty).iter().zip(self.numbers.bindings.get(&id).into_iter().flatten()) {
            let layout = layout(&[descriptor(binding)], qualifiers, &["binding", "set", "location"]);
            let (words, ty) = (words(qualifiers, Storage::Uniform), vulkan_type_name(leaf.opaque));
            let variable = self.lowered.names.leaf(id, &leaf.fields);
            self.line(
                name.origin,
                &format!("{layout}{words}uniform {ty} {variable}{};", flat_dimension(&leaf.lengths)),
            );
        }
    }

    fn varying(&mut self, id: SymbolId, symbol: &Symbol<'a>) -> Result<(), Diagnostic> {
        let Symbol { name, ty, qualifiers, .. } = symbol;
        if let Some(lines) = self.lowered.declarations.get(&id) {
            lines.iter().for_each(|line| self.line(name.origin, line));
            return Ok(());
        }
        let Some(&(location, component)) = self.numbers.locations.get(&id) else { return self.unconnected(id, symbol) };
        let mut first = vec![format!("location = {location}")];
        first.extend((component > 0).then(|| format!("component = {component}")));
        let layout = layout(&first, qualifiers, &["location", "component"]);
        let opening = layout + &words(qualifiers, qualifiers.storage) + storage_word(qualifiers.storage);
        let dimensions = self.dimensions(ty, name, symbol.is_per_vertex(self.source.stage).then_some(""))?;
        if let Some(block) = symbol.block() {
            return self.block(id, block, &opening, &dimensions);
        }
        self.line(
            name.origin,
            &format!("{opening} {} {}{dimensions};", self.type_name(ty), self.lowered.names.symbol(id)),
        );
        Ok(())
    }

    /// An input that nothing writes, or an output that nothing can read, as plain globals.
    fn unconnected(&mut self, id: SymbolId, symbol: &Symbol<'a>) -> Result<(), Diagnostic> {
        let (Symbol { name, ty, .. }, names) = (symbol, &self.lowered.names);
        let vertices = symbol.is_per_vertex(self.source.stage).then_some("gl_in.length()");
        let dimensions = self.dimensions(ty, name, vertices)?;
        let Some(block) = symbol.block() else {
            let zero = ty.numeric().map(|ty| format!(" = {ty}(0)")).unwrap_or_default();
            self.line(name.origin, &format!("{} {}{dimensions}{zero};", self.type_name(ty), names.symbol(id)));
            return Ok(());
        };
        let has_instance = symbol.kind == SymbolKind::Block { has_instance: true };
        self.line(name.origin, if has_instance { "struct {" } else { "" });
        for (index, field) in block.fields.iter().enumerate() {
            let name = if has_instance { names.member(field.name.text) } else { names.symbol(id.member(index)) };
            self.member(&Field { qualifiers: Qualifiers::default(), ..field.clone() }, name, Storage::Private, None)?;
        }
        if has_instance {
            self.line(name.origin, &format!("}} {}{dimensions};", names.symbol(id)));
        }
        Ok(())
    }
}
