//! Holds what the reflection claims against the SPIR-V of each stage: bytes and descriptors, not spelling.

use super::{Difference, difference, difference_behind, same_shape};
use crate::audit::leaf::{Leaf, same_kind, stored};
use crate::audit::result::{Part, Proof};
use crate::audit::sheet::{Item, Key, Sheet, place_of};
use crate::audit::subject::{Constant, Counterpart, Declaration, Entry, Port, Spelling, Subject};
use crate::emitter::reflection::{Access, Dialect, ImageType, Numeric, ResourceKind, Stage, Variable};
use crate::resolve::{Slot, describe_image, slots};

pub(super) fn check(subject: &Subject, sheet: &mut Sheet) {
    for own in subject.stages.iter().map(|own| &own.interface) {
        let stage = own.stage;
        let mut of_stage = subject.claim().stages.iter().filter(|claimed| claimed.stage == stage);
        match subject.claim().stage(stage) {
            None => sheet.fault(&[], format!("the reflection has no {stage} stage")),
            Some(claimed) if of_stage.all(|claimed| claimed.entry_point != own.entry_point) => {
                let names = ("entry point", claimed.entry_point.clone(), own.entry_point.clone());
                let item = Item { key: None, name: format!("{stage} stage") };
                Comparison { sheet, stage, item, is_used: true }.settle(Some(names));
            }
            Some(_) => {}
        }
    }
    for declared in &subject.declared {
        let item = sheet.declared(declared, None);
        let mut comparison = Comparison { sheet, stage: declared.stage, item, is_used: declared.entry.resource.used };
        match declared.claimed.map(|index| &subject.claimed[index]) {
            Some(claimed) => {
                descriptor(subject, declared, claimed, &mut comparison);
                members(subject, declared, claimed, sheet);
            }
            None => comparison.unclaimed(declared.entry.noun(), &declared.entry.place()),
        }
    }
    subject.ports.iter().for_each(|port| variable(subject, port, sheet));
    subject.constants.iter().for_each(|own| constant(subject, own, sheet));
}

/// One item of the SPIR-V, while it is held to its claim.
struct Comparison<'a> {
    sheet: &'a mut Sheet,
    stage: Stage,
    item: Item,
    /// What the code never refers to can do no harm.
    is_used: bool,
}

impl Comparison<'_> {
    fn describe(&self, (property, claimed, actual): Difference) -> String {
        let Self { item, stage, .. } = self;
        format!("`{}` has {property} {claimed} in the reflection, and {actual} in the {stage} SPIR-V", item.name)
    }

    fn settle(&mut self, difference: Option<Difference>) {
        match difference {
            Some(difference) => self.sheet.fault_if(self.is_used, &[&self.item], self.describe(difference)),
            None => self.sheet.mark(self.item.key, Part::Agreement, Proof::Proved(None)),
        }
    }

    /// Reports a difference that Vulkan allows.
    fn note(&mut self, difference: Option<Difference>) {
        if let Some(difference) = difference.filter(|_| self.is_used) {
            self.sheet.warn(&[&self.item], self.describe(difference));
        }
    }

    /// `fault` completes "the reflection ...".
    fn misdescribed(&mut self, fault: &str) {
        if self.is_used {
            let message = format!("the {} SPIR-V uses `{}`, and the reflection {fault}", self.stage, self.item.name);
            self.sheet.fault(&[&self.item], message);
        }
    }

    fn unclaimed(&mut self, noun: &str, place: &str) {
        let Self { item, stage, .. } = &*self;
        if self.is_used {
            let message =
                format!("the {stage} SPIR-V uses the {noun} `{}` ({place}), which the reflection lacks", item.name);
            self.sheet.fault(&[&self.item], message);
        }
    }
}

fn image_properties(image: &ImageType) -> [(&'static str, String); 2] {
    [
        ("the shape of", describe_image(image.dimension, image.arrayed, image.multisampled)),
        ("texels of", Numeric::vector(image.sampled, 1).to_string()),
    ]
}

/// What keeps the claimed descriptors from serving those of the SPIR-V.
fn unserved(claimed: &Entry, actual: &Entry) -> Option<Difference> {
    let [stated, own] = [&claimed.resource, &actual.resource];
    let place =
        |entry: &Entry| [("set", entry.resource.set.to_string()), ("binding", entry.resource.binding.to_string())];
    let kinds = (!claimed.serves(actual)).then(|| ("type", claimed.noun().into(), actual.noun().into()));
    let images = stated.kind.image().zip(own.kind.image());
    let images = images.and_then(|(stated, own)| difference(image_properties(stated), image_properties(own)));
    let indices = stated.input_attachment_index.zip(own.input_attachment_index).filter(|(stated, own)| stated != own);
    let indices = indices.map(|(stated, own)| ("input attachment index", stated.to_string(), own.to_string()));
    // A count of 0 is left to run time.
    let is_short = (1..own.count()).contains(&stated.count());
    let counts = is_short.then(|| ("count", stated.count().to_string(), own.count().to_string()));
    difference(place(claimed), place(actual)).or(kinds).or(images).or(indices).or(counts)
}

fn descriptor(subject: &Subject, declared: &Declaration, claimed: &Entry, comparison: &mut Comparison) {
    let [stated, own] = [&claimed.resource, &declared.entry.resource];
    let is_foreign = subject.spelling == Spelling::Foreign;
    let [stated_format, own_format] = [stated, own].map(|resource| resource.kind.image()?.format.clone());
    let formats = stated_format.zip(own_format).filter(|(stated, own)| stated != own);
    let formats = formats.map(|(stated, own)| ("format", stated, own));
    // HLSL's compilers guess a format from the type of a texel.
    let (guessed, formats) = if is_foreign { (formats, None) } else { (None, formats) };
    comparison.settle(unserved(claimed, &declared.entry).or(formats));
    comparison.note(guessed);

    let [stated_shadow, own_shadow] = [stated, own].map(|resource| resource.kind.image().map(|image| image.shadow));
    let sharers = || subject.claimed.iter().filter(|other| other.at == claimed.at && other.serves(&declared.entry));
    let is_listed = |entry: &Entry| entry.resource.stages.contains(&declared.stage);
    if !is_listed(claimed) && !sharers().any(is_listed) {
        comparison.misdescribed("does not list that stage for it");
    } else if !stated.used {
        comparison.misdescribed("calls it unused");
    } else if own.kind.access() != Access::Read && stated.kind.access() == Access::Read && !is_foreign {
        comparison.misdescribed("calls it read-only, although it is written");
    } else if (stated_shadow, own_shadow) == (Some(false), Some(true)) && !is_foreign {
        comparison.misdescribed("does not call it a shadow sampler");
    }
    if is_foreign {
        return;
    }
    let Comparison { sheet, stage, item, .. } = comparison;
    // SPIR-V need not say that an image is one of depths.
    if own.used && (stated_shadow, own_shadow) == (Some(true), Some(false)) {
        let message = format!("the reflection calls `{}` a shadow sampler, and the {stage} SPIR-V does not", item.name);
        sheet.warn(&[item], message);
    }
    let is_renamed = ![&stated.name, ""].contains(&own.name.as_str()) && own.kind != ResourceKind::Sampler;
    if is_renamed && subject.claim().dialect == Dialect::Vulkan {
        sheet.warn(&[item], format!("`{}` is called `{}` in the {stage} SPIR-V", item.name, own.name));
    }
}

fn members(subject: &Subject, declared: &Declaration, claimed: &Entry, sheet: &mut Sheet) {
    let actual = &declared.entry;
    let Some((stated, own)) = claimed.resource.kind.block().zip(actual.resource.kind.block()) else { return };
    if claimed.noun() != actual.noun() {
        return;
    }
    let block = sheet.declared(declared, None);
    let known = sheet.findings.len();
    for (index, (leaf, counterpart)) in actual.leaves.iter().zip(&declared.counterparts).enumerate() {
        let item = sheet.declared(declared, Some(index));
        let mut comparison = Comparison { sheet, stage: declared.stage, item, is_used: declared.reads(leaf) };
        match *counterpart {
            Some(Counterpart::Alike(at) | Counterpart::Respelt(at)) => {
                match difference_behind(&claimed.leaves[at], leaf, subject.spelling) {
                    Some((path, found)) => {
                        comparison.item.name += &path;
                        comparison.settle(Some(found));
                    }
                    None => comparison.settle(None),
                }
            }
            Some(Counterpart::Unlike(at)) => comparison.settle(misplacement(&claimed.leaves[at], leaf)),
            None => comparison.unclaimed("member", &format!("offset {} of `{}`", leaf.offset(), block.name)),
        }
    }
    let mut ends = actual.leaves.iter().filter(|leaf| declared.reads(leaf)).filter_map(Leaf::end);
    if known == sheet.findings.len() && ends.any(|end| end > stated.size.into()) {
        let sizes = ("size", stated.size.to_string(), own.size.to_string());
        Comparison { sheet, stage: declared.stage, item: block, is_used: true }.settle(Some(sizes));
    }
}

/// How two members differ. Where they lie says more than how they are spelt.
fn misplacement(claimed: &Leaf, actual: &Leaf) -> Option<Difference> {
    let [claimed, actual] = [claimed, actual].map(|leaf| {
        let mut layout = leaf.layout();
        layout.sort_by_key(|(property, _)| !["offset", "array stride"].contains(property));
        layout
    });
    difference(claimed, actual)
}

fn variable(subject: &Subject, port: &Port, sheet: &mut Sheet) {
    let actual = &port.variable;
    let mut comparison = Comparison { sheet, stage: port.side.stage(), item: Sheet::port(port), is_used: actual.used };
    let variables = port.side.variables(subject.claim());
    // A vertex format may have more or fewer components than its attribute, and so may a target.
    let fits = |own: &Slot, claimed: &Slot| {
        (own.location, own.variable.component) == (claimed.location, claimed.variable.component)
            && own.ty.scalar.is_float() == claimed.ty.scalar.is_float()
            && (own.ty.scalar.size() == 8) == (claimed.ty.scalar.size() == 8)
            && own.ty.scalar.is_signed() == claimed.ty.scalar.is_signed()
    };
    let is_fed = || slots(std::slice::from_ref(actual)).all(|own| slots(variables).any(|claimed| fits(&own, &claimed)));
    let Some(claimed) = port.claimed.map(|index| &variables[index]) else {
        if !is_fed() {
            comparison.unclaimed(port.side.noun(), &place_of(actual));
        }
        return;
    };
    let numbers = |variable: &Variable| {
        [
            ("location", variable.location.to_string()),
            ("component", variable.component.to_string()),
            ("index", variable.index.to_string()),
            ("`patch`", variable.patch.to_string()),
            ("`used`", (variable.used || !actual.used).to_string()),
        ]
    };
    let types = (!same_shape(&claimed.ty, &actual.ty)).then(|| ("type", claimed.ty.to_string(), actual.ty.to_string()));
    let is_harmless = types.is_some() && !port.side.has_varyings() && is_fed();
    let (harmless, types) = if is_harmless { (types, None) } else { (None, types) };
    comparison.settle(difference(numbers(claimed), numbers(actual)).or(types));
    comparison.note(harmless);
}

fn constant(subject: &Subject, constant: &Constant, sheet: &mut Sheet) {
    let Constant { stage, actual, .. } = constant;
    let Some(index) = constant.claimed else {
        let name = if actual.name.is_empty() { format!("constant {}", actual.id) } else { actual.name.clone() };
        let message = format!("the reflection lacks `{name}` of the {stage} SPIR-V, so that keeps its default");
        return sheet.warn(&[&Item { key: None, name }], message);
    };
    let claimed = &subject.claim().specialization_constants[index];
    let ids = (claimed.id != actual.id).then(|| ("id", claimed.id.to_string(), actual.id.to_string()));
    let [stated, own] = [claimed, actual].map(|constant| Numeric::vector(constant.scalar, 1).to_string());
    let types = (!same_kind(stored(claimed.scalar), stored(actual.scalar))).then_some(("type", stated, own));
    let item = sheet.item(Key::Constant(index));
    let mut comparison = Comparison { sheet, stage: *stage, item, is_used: true };
    comparison.settle(ids.or(types));
    if !actual.name.is_empty() && claimed.name == actual.name && !claimed.stages.contains(stage) {
        let item = comparison.item;
        let message =
            format!("the {stage} SPIR-V has `{}`, and the reflection does not list that stage for it", item.name);
        // A language that has all its stages in one file declares each constant in every one.
        sheet.fault_if(subject.spelling == Spelling::Shared, &[&item], message);
    }
}
