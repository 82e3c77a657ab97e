//! piglit's `probe` commands.

use super::{Test, unknown};
use crate::formats::script::{Result, Words, colour_probe};
use crate::formats::shader_test::probe::{self, Region};
use crate::scene::{Check, ImageRef, Margin, PixelProbe, Step};

impl Test<'_> {
    pub(super) fn probe(&mut self, words: &mut Words, relative: bool) -> Result<()> {
        let check = if words.eat("ssbo") {
            Check::Values(self.buffers.probe_storage(words, self.margins[0])?)
        } else if words.eat("atomic counter") {
            Check::Values(self.buffers.probe_counter(words)?)
        } else {
            Check::Pixels(self.probe_pixels(words, relative)?)
        };
        Ok(self.scene.push(&words.statement(), Step::Check(Box::new(check)))?)
    }

    fn probe_pixels(&mut self, words: &mut Words, relative: bool) -> Result<PixelProbe> {
        // What piglit would only warn of fails here.
        words.eat("warn");
        let region = Region::read(words);
        let channels = match words.take() {
            Some("depth") => 1,
            Some("rgb") => 3,
            Some("rgba") => 4,
            _ => return unknown(words),
        };
        let margins = if words.eat("int") { [Margin::EXACT; 4] } else { self.margins };
        let size = self.targets.read_size();
        let mut rect = region.pixels(words, relative, size)?;
        if relative && region == Region::Point {
            (rect.x, rect.y) = (rect.x.min(size[0] - 1), rect.y.min(size[1] - 1));
        }
        let expected = probe::numbers(words, channels)?;
        let image = match self.targets.read_images(&words.statement(), &mut self.scene) {
            (color, _) if channels > 1 => color,
            (_, Some(depth)) => depth,
            (_, None) => return words.fail("the framebuffer has no depth"),
        };
        Ok(PixelProbe { linear: false, ..colour_probe(ImageRef::Declared(image).into(), rect, &expected, &margins) })
    }
}
