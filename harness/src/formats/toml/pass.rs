//! Reads each `[[pass]]`: what kind it is, how often it is repeated, and its draws.

use schemars::JsonSchema;
use serde::Deserialize;

use super::table::Table;
use super::targets::Targets;
use super::values::At;
use super::{Builder, file_safe};
use crate::emitter::Diagnostic;
use crate::emitter::source::{Span, Spanned};
use crate::scene::{Check, Colors, Framebuffer, FramebufferId, Step, Surface};

#[derive(Deserialize, JsonSchema)]
pub(super) struct PassName {
    /// What other passes and expectations call it.
    name: Option<At<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Graphics,
    /// Of a compute or ray-tracing program.
    Dispatch,
    Transfer,
}

/// A pass. All are declared before the first is read, since one may name a later one's frame before.
pub(super) struct Pass {
    pub label: String,
    kind: Kind,
    /// That of its last round, if it draws.
    pub framebuffer: Option<FramebufferId>,
    /// What it does.
    pub steps: Vec<Spanned<Step>>,
    /// What is checked after that.
    pub checks: Vec<Spanned<Check>>,
    /// The parts of named textures that it draws or copies into.
    pub written: Vec<Surface>,
}

/// One run through a pass that draws.
#[derive(Clone, Copy)]
pub(super) struct Round {
    pub framebuffer: FramebufferId,
    /// Whether its pass is the last that draws.
    pub is_final: bool,
    /// Whether its pass has an `each`.
    pub is_repeated: bool,
}

impl Builder<'_> {
    pub(super) fn read_passes(&mut self, mut tables: Vec<Table>) -> Result<(), Diagnostic> {
        tables.iter_mut().try_for_each(|table| self.declare_pass(table))?;
        let last_drawn = self.passes.iter().rposition(|pass| pass.kind == Kind::Graphics);
        for table in tables {
            self.read_pass(table, last_drawn == Some(self.passes_read))?;
            self.passes_read += 1;
        }
        Ok(())
    }

    /// The pass that is being read.
    pub(super) fn current_pass(&mut self) -> &mut Pass {
        &mut self.passes[self.passes_read]
    }

    fn declare_pass(&mut self, table: &mut Table) -> Result<(), Diagnostic> {
        let PassName { name } = table.take()?;
        let index = self.passes.len();
        let label = name.as_ref().map_or_else(|| format!("pass{}", index + 1), |name| name.to_string());
        if let Some(name) = name {
            file_safe(&self.span(&name), &name)?;
            if self.pass_names.insert(label.clone(), index).is_some() {
                return Err(self.span(&name).error(format!("an earlier pass is called `{label}` too")));
            }
        } else {
            self.pass_names.entry(label.clone()).or_insert(index);
        }
        let kind = self.kind_of(table)?;
        let span = table.span.clone();
        let framebuffer = (kind == Kind::Graphics).then(|| self.reserve_framebuffer(&span, &label));
        self.passes.push(Pass { label, kind, framebuffer, steps: Vec::new(), checks: Vec::new(), written: Vec::new() });
        Ok(())
    }

    fn kind_of(&mut self, table: &Table) -> Result<Kind, Diagnostic> {
        Ok(if table.has("copy") || table.has("blit") {
            Kind::Transfer
        } else if table.has("dispatch") && !table.has("draw") && !self.has_mesh_stage(table)? {
            Kind::Dispatch
        } else {
            Kind::Graphics
        })
    }

    /// A framebuffer that has no attachments until its pass is read.
    fn reserve_framebuffer(&mut self, span: &Span, name: &str) -> FramebufferId {
        let colors = Colors::Located(Vec::new());
        self.scene.add_framebuffer(span.with(Framebuffer {
            name: name.into(),
            size: self.size,
            colors,
            depth_stencil: None,
        }))
    }

    fn read_pass(&mut self, table: Table, is_final: bool) -> Result<(), Diagnostic> {
        let rounds = self.rounds(table)?;
        let Pass { kind, framebuffer: last, ref label, .. } = *self.current_pass();
        let label = label.clone();
        for index in 0..rounds.count {
            let table = self.round(&rounds, index)?;
            match kind {
                Kind::Dispatch => self.dispatch_pass(table)?,
                Kind::Transfer => self.transfer_pass(table)?,
                Kind::Graphics => {
                    let reserved = last.filter(|_| index + 1 == rounds.count);
                    let framebuffer = reserved.unwrap_or_else(|| self.reserve_framebuffer(&table.span, &label));
                    self.graphics_pass(table, Round { framebuffer, is_final, is_repeated: rounds.is_repeated() })?;
                }
            }
        }
        Ok(())
    }

    fn graphics_pass(&mut self, mut table: Table, round: Round) -> Result<(), Diagnostic> {
        let Targets { size, blends, multiview, depth } = self.targets(&mut table, round)?;
        let draw_tables = table.list("draw")?;
        let mut own = self.draw_table(table, size)?;
        own.blends = blends;

        let mut draws = Vec::new();
        if draw_tables.is_empty() {
            draws.push(own.span.with(self.draw(&own, None, round.framebuffer)?));
        }
        for table in draw_tables {
            let rounds = self.rounds(table)?;
            for index in 0..rounds.count {
                let table = self.round(&rounds, index)?;
                let table = self.draw_table(table, size)?;
                draws.push(table.span.with(self.draw(&table, Some(&own), round.framebuffer)?));
            }
        }
        self.attach_depth(&own.span, &depth, &draws, round)?;
        for Spanned { value: mut draw, span } in draws {
            draw.multiview = multiview;
            self.current_pass().steps.push(span.with(Step::Draw(draw.into())));
        }
        Ok(())
    }
}
