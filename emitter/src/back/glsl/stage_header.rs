//! Prints what opens a stage: its version, extensions, layout and built-in blocks.

use super::Printer;
use super::interface::{layout, storage_word};
use crate::lower::PerVertex;
use crate::reflection::Stage;
use crate::source::{Diagnostic, ErrorKind};
use crate::syntax::{Field, OUTPUT_DEFAULTS, Qualifiers, Storage, is_absorbed_extension};

impl Printer<'_, '_> {
    pub(super) fn stage_header(&mut self) -> Result<(), Diagnostic> {
        let (source, origin) = (self.source, self.source.origin);
        self.line(origin, "#version 450");
        for extension in &self.lowered.extensions {
            self.line(origin, &format!("#extension {extension} : require"));
        }
        for (name, required) in source.extensions.iter().filter(|(name, _)| !is_absorbed_extension(name.text)) {
            self.line(
                name.origin,
                &format!("#extension {} : {}", name.text, if *required { "require" } else { "enable" }),
            );
        }
        if source.all_invariant {
            self.line(origin, "#pragma STDGL invariant(all)");
        }
        // In Vulkan, advanced blending is the pipeline's alone.
        let is_needed = |found: &Qualifiers| found.layout.iter().any(|entry| !entry.name.starts_with("blend_support_"));
        for (first, qualifiers) in self.tree.stage_layouts.iter().filter(|(_, found)| is_needed(found)) {
            self.line(first.origin, &format!("{}{};", layout(&[], qualifiers, &[]), storage_word(qualifiers.storage)));
        }
        // Those statements have moved up, past outputs that they did not govern.
        for default in OUTPUT_DEFAULTS.into_iter().filter(|name| source.tree.has_stage_layout(Storage::Out, name)) {
            self.line(origin, &format!("layout({default} = 0) out;"));
        }
        self.per_vertex();
        self.tree.redeclared.iter().try_for_each(|field| self.redeclaration(field))
    }

    fn per_vertex(&mut self) {
        let (stage, origin) = (self.source.stage, self.source.origin);
        for (block, storage) in self.lowered.per_vertex.into_iter().zip(["in", "out"]) {
            let Some(PerVertex { point_size, clip, cull }) = block else { continue };
            let arrays = [("gl_ClipDistance", clip), ("gl_CullDistance", cull)].into_iter().filter(|array| array.1 > 0);
            let arrays: Vec<_> = arrays.map(|(name, length)| format!("float {name}[{length}];")).collect();
            if stage == Stage::Fragment {
                arrays.iter().for_each(|array| self.line(origin, &format!("in {array}")));
            } else {
                let instance = match (storage, stage) {
                    ("in", _) => " gl_in[]",
                    (_, Stage::TessellationControl) => " gl_out[]",
                    _ => "",
                };
                let size = point_size.then(|| "float gl_PointSize;".to_owned());
                let members: Vec<_> = ["vec4 gl_Position;".to_owned()].into_iter().chain(size).chain(arrays).collect();
                let members = members.join(" ");
                self.line(origin, &format!("{storage} gl_PerVertex {{ {members} }}{instance};"));
            }
        }
    }

    fn redeclaration(&mut self, Field { name, qualifiers, .. }: &Field<'_>) -> Result<(), Diagnostic> {
        let origin = self.source.origin;
        if qualifiers.layout.iter().any(|entry| entry.name == "xfb_offset") {
            return Err(name
                .error(format!("capturing `{}` with transform feedback is not supported", name.text))
                .of_kind(ErrorKind::Unsupported));
        }
        if name.text == "gl_FragDepth" && !qualifiers.layout.is_empty() {
            self.line(origin, &format!("{}out float gl_FragDepth;", layout(&[], qualifiers, &[])));
        }
        let is_plain_output = qualifiers.storage != Storage::In
            && !matches!(self.source.stage, Stage::TessellationControl | Stage::Fragment)
            && matches!(name.text, "gl_Position" | "gl_PointSize");
        for word in ["invariant", "precise"].into_iter().filter(|word| is_plain_output && qualifiers.has(word)) {
            self.line(origin, &format!("{word} {};", name.text));
        }
        Ok(())
    }
}
