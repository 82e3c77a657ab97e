//! Has each output of Vulkan judged, with OpenGL's as its golden.

use std::collections::HashSet;

use super::outputs::{Content, Output};
use crate::check::golden::Mismatch;
use crate::check::{calls, probe};
use crate::emitter::Diagnostic;
use crate::executor::Execution;
use crate::judge::{Evidence, Golden};
use crate::picture::Picture;
use crate::resolve::{Contents, Raster};
use crate::scene::{CallProbe, RowOrigin, Tolerance};

/// One image, as each drew it.
pub(crate) struct Pair {
    pub name: String,
    pub opengl: Picture,
    pub vulkan: Picture,
    pub tolerance: Tolerance,
    pub mismatch: Option<Mismatch>,
}

/// What comparing a scene's outputs has shown.
pub(crate) struct Agreement {
    /// The comparisons made, whether or not they held.
    pub checks: usize,
    /// That of a picture that both drew alike.
    pub evidence: Option<Evidence>,
    /// The first difference of each image, and if pictures are kept, the first look at each that agrees.
    pub pairs: Vec<Pair>,
    /// Buffers that differ, and what OpenGL refused.
    pub problems: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    keeps_pictures: bool,
    /// The names of the outputs that have differed.
    differing: HashSet<String>,
}

impl Agreement {
    pub(super) fn new(keeps_pictures: bool) -> Self {
        Self {
            checks: 0,
            evidence: None,
            pairs: Vec::new(),
            problems: Vec::new(),
            warnings: Vec::new(),
            keeps_pictures,
            differing: HashSet::new(),
        }
    }

    /// Whether no difference has been found.
    pub fn holds(&self) -> bool {
        self.problems.is_empty() && self.differing.is_empty()
    }

    pub(super) fn compare(&mut self, output: &Output, opengl: Contents, vulkan: Contents) {
        if output.is_exempt || self.differing.contains(&output.name) || self.differing.len() >= Execution::MAX_FAILURES
        {
            return;
        }
        self.checks += 1;
        match output.content {
            Content::Image(raster, origin) => {
                let [opengl, vulkan] = [opengl, vulkan].map(|contents| picture(raster, origin, contents));
                match output.calls {
                    Some(table) => self.calls(table, &opengl, &vulkan),
                    None => self.pictures(output, opengl, vulkan),
                }
            }
            Content::Buffer(layouts) => {
                match Evidence::of_twin_buffers(layouts, opengl.bytes, vulkan.bytes, output.tolerance.margin) {
                    Ok(evidence) => self.evidence = Some(evidence),
                    Err(difference) => {
                        self.differing.insert(output.name.clone());
                        self.problems.push(output.span.error(format!("`{}` differs: {difference}", output.name)));
                    }
                }
            }
        }
    }

    /// The rows say how near is near enough, so they must hold on both. Vulkan's failures are reported already.
    fn calls(&mut self, table: &CallProbe, opengl: &Picture, vulkan: &Picture) {
        if calls::failures(table, vulkan).next().is_none() {
            let on_opengl =
                |error: Diagnostic| Diagnostic { message: format!("on OpenGL, {}", error.message), ..error };
            self.problems.extend(calls::failures(table, opengl).take(Execution::MAX_FAILURES).map(on_opengl));
        }
    }

    fn pictures(&mut self, output: &Output, mut opengl: Picture, mut vulkan: Picture) {
        if !output.has_golden {
            clear_shared_nan(&mut opengl, &mut vulkan);
        }
        let golden = Golden::Read(opengl);
        let mismatch = golden.judge(&vulkan, output.tolerance).map(|evidence| self.evidence = Some(evidence)).err();
        if mismatch.is_some() {
            self.differing.insert(output.name.clone());
        } else if !self.keeps_pictures {
            return;
        }
        if let Golden::Read(opengl) = golden {
            self.pairs.retain(|pair| pair.name != output.name);
            self.pairs.push(Pair { name: output.name.clone(), opengl, vulkan, tolerance: output.tolerance, mismatch });
        }
    }
}

fn picture(raster: Raster, origin: RowOrigin, contents: Contents) -> Picture {
    let order = match origin {
        RowOrigin::Picture => contents.order,
        RowOrigin::Stored(order) => order,
    };
    probe::picture(Raster { order, ..raster }, &contents.bytes[..raster.bytes() as usize])
}

/// Zeroes each channel that is NaN in both. An image on the way to a picture may hold some that nothing samples.
fn clear_shared_nan(a: &mut Picture, b: &mut Picture) {
    let format = a.format;
    if format.is_normalized() || format.is_integer() {
        return;
    }
    for (a, b) in a.texels.chunks_exact_mut(format.size()).zip(b.texels.chunks_exact_mut(format.size())) {
        for channel in format.channels() {
            if channel.value(channel.load(a)).is_nan() && channel.value(channel.load(b)).is_nan() {
                channel.store(0, a);
                channel.store(0, b);
            }
        }
    }
}
