//! `BUFFER` and `IMAGE`. To Amber they are one thing, which a pipeline may use as either.

use super::Script;
use super::types::DataType;
use crate::emitter::reflection::Packing;
use crate::emitter::source::Span;
use crate::formats::script::{Element, Literals, Result, Words, amber_data};
use crate::picture::Picture;
use crate::scene::Shape;
use crate::texel::{Format, Number};

/// What a buffer starts as. It is laid out only once every size has been checked.
enum Contents {
    /// These bytes, then zeros.
    Bytes(Vec<u8>),
    /// The bits of each number in turn.
    Listed(Vec<u64>),
    /// Every number of element N is `start + N * step`.
    Series { start: Number, step: Number },
}

/// A `BUFFER` or an `IMAGE`.
pub(super) struct Storage {
    pub name: String,
    pub span: Span,
    pub element: Element,
    pub format: Option<Format>,
    /// The number of elements.
    pub count: u64,
    /// Width, height and depth, once something has given them.
    pub extent: Option<[u32; 3]>,
    pub shape: Shape,
    pub mips: u32,
    pub samples: u32,
    contents: Contents,
}

impl Storage {
    pub fn new(name: String, span: Span, ty: &DataType, packing: Packing) -> Self {
        let element = ty.element(packing);
        let format = ty.format();
        let contents = Contents::Bytes(Vec::new());
        Self { name, span, element, format, count: 0, extent: None, shape: Shape::D2, mips: 1, samples: 1, contents }
    }

    /// Drops the padding after three channels, which a buffer's elements have and texels do not.
    fn pack_as_texels(&mut self) {
        if self.format.is_some() {
            self.element.stride = self.element.placement.size.into();
        }
    }

    pub fn size(&self) -> u64 {
        self.count.saturating_mul(self.element.stride)
    }

    pub fn set_extent(&mut self, extent: [u32; 3]) {
        self.count = extent.iter().fold(1, |count, &size| count.saturating_mul(size.into()));
        self.extent = Some(extent);
    }

    /// Its first bytes; the rest are zero.
    pub fn initial_bytes(&self) -> Vec<u8> {
        let (start, step) = match self.contents {
            Contents::Bytes(ref bytes) => return bytes[..bytes.len().min(self.size() as usize)].to_vec(),
            Contents::Listed(ref numbers) => {
                let mut bytes = Vec::new();
                let kept = self.count as usize * self.element.fields.len();
                (0..kept).zip(numbers).for_each(|(index, &bits)| self.element.store(index, bits, &mut bytes));
                return bytes;
            }
            Contents::Series { start, step } => (start, step),
        };
        let element = |value: Number, bytes: &mut Vec<u8>| {
            let at = bytes.len();
            bytes.resize(at + self.element.stride as usize, 0);
            self.element
                .fields
                .iter()
                .for_each(|&(scalar, offset)| amber_data(value, scalar).write(scalar, bytes, at + offset as usize));
        };
        let mut bytes = Vec::new();
        if step == Number::Int(0) {
            element(start, &mut bytes);
            return bytes.repeat(if bytes.iter().all(|&byte| byte == 0) { 0 } else { self.count as usize });
        }
        let mut value = start;
        for _ in 0..self.count {
            element(value, &mut bytes);
            value = match (value, step) {
                (Number::Int(value), Number::Int(step)) => Number::Int(value.wrapping_add(step)),
                _ => Number::Float(value.to_f64() + step.to_f64()),
            };
        }
        bytes
    }

    /// Takes `FILL` or `SERIES_FROM`, if one comes next.
    fn pattern(&mut self, words: &mut Words) -> Result<bool> {
        self.contents = if words.eat("FILL") {
            Contents::Series { start: words.number()?, step: Number::Int(0) }
        } else if words.eat("SERIES_FROM") {
            if self.element.fields.len() > 1 {
                return words.fail("a series needs a type with a single number");
            }
            let start = words.number()?;
            words.expect("INC_BY")?;
            Contents::Series { start, step: words.number()? }
        } else {
            return Ok(false);
        };
        Ok(true)
    }

    /// Takes numbers up to `END`, or in a file of their own up to its end.
    fn list(&mut self, words: &mut Words, in_script: bool) -> Result<()> {
        let mut listed = Vec::new();
        loop {
            match words.next_statement() {
                false if in_script => return Err(self.span.error("this block has no `END`").into()),
                more if !more || words.eat("END") => break,
                _ => listed.push(words.data_bits(self.element.field(listed.len()).0)?),
            }
        }
        let numbers = listed.len();
        let each = self.element.fields.len();
        if numbers % each != 0 {
            return words.fail(format!("`{}` has {numbers} numbers, and each element takes {each}", self.name));
        }
        self.count = (numbers / each) as u64;
        self.contents = Contents::Listed(listed);
        Ok(())
    }

    /// Takes the value of `MIP_LEVELS` or `SAMPLES`, if one comes next.
    fn image_option(words: &mut Words, mips: &mut u32, samples: &mut u32) -> Result<bool> {
        if words.eat("MIP_LEVELS") {
            *mips = words.positive()?;
            if *mips > 32 {
                return words.fail("no image has more than 32 levels");
            }
        } else if words.eat("SAMPLES") {
            *samples = words.positive()?;
            if !samples.is_power_of_two() || *samples > 64 {
                return words.fail("a sample count is 1, 2, 4, 8, 16, 32 or 64");
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

impl Script<'_> {
    pub(super) fn buffer(&mut self, words: &mut Words) -> Result<()> {
        let name = self.buffers.new_name(words)?;
        let is_format = words.choice("kind of buffer", &[("DATA_TYPE", false), ("FORMAT", true)])?;
        let ty = self.data_type(words)?;
        let packing = if !words.eat("STD430") && words.eat("STD140") { Packing::Std140 } else { Packing::Std430 };
        let mut buffer = Storage::new(name, words.statement(), &ty, packing);
        if is_format {
            buffer.pack_as_texels();
            while words.peek().is_some() {
                if !Storage::image_option(words, &mut buffer.mips, &mut buffer.samples)? {
                    words.expect("FILE")?;
                    self.load(&mut buffer, words)?;
                }
            }
        } else if words.eat("SIZE") {
            buffer.count = words.integer()?;
            if words.eat("FILE") {
                self.load(&mut buffer, words)?;
            } else if !buffer.pattern(words)? {
                words.word("`FILL`, `SERIES_FROM` or `FILE`")?;
                return Err(words.unknown("initializer", ["FILL", "SERIES_FROM", "FILE"]));
            }
        } else if words.eat("WIDTH") {
            let width = words.positive()?;
            words.expect("HEIGHT")?;
            buffer.set_extent([width, words.positive()?, 1]);
            buffer.pattern(words)?;
        } else {
            words.expect("DATA")?;
            buffer.list(words, true)?;
        }
        self.add_buffer(buffer)
    }

    pub(super) fn image(&mut self, words: &mut Words) -> Result<()> {
        const OPTIONS: [&str; 10] =
            ["DATA_TYPE", "FORMAT", "DIM_1D", "DIM_2D", "DIM_3D", "WIDTH", "HEIGHT", "DEPTH", "MIP_LEVELS", "SAMPLES"];
        let name = self.buffers.new_name(words)?;
        let mut ty = None;
        let mut shape = None;
        let mut extent = [None; 3];
        let mut mips = 1;
        let mut samples = 1;
        while !matches!(words.peek(), None | Some("DATA" | "FILL" | "SERIES_FROM")) {
            if Storage::image_option(words, &mut mips, &mut samples)? {
                continue;
            }
            match words.word("an option")? {
                "DATA_TYPE" | "FORMAT" => ty = Some(self.data_type(words)?),
                "DIM_1D" => shape = Some(Shape::D1),
                "DIM_2D" => shape = Some(Shape::D2),
                "DIM_3D" => shape = Some(Shape::D3),
                "WIDTH" => extent[0] = Some(words.positive()?),
                "HEIGHT" => extent[1] = Some(words.positive()?),
                "DEPTH" => extent[2] = Some(words.positive()?),
                _ => return Err(words.unknown("image option", OPTIONS)),
            }
        }
        let needed = 1 + usize::from(shape == Some(Shape::D2)) + 2 * usize::from(shape == Some(Shape::D3));
        if let Some(missing) = extent[..needed].iter().position(Option::is_none) {
            return words.fail(format!("the image needs a `{}`", ["WIDTH", "HEIGHT", "DEPTH"][missing]));
        }
        let Some(ty) = ty else { return words.fail("the image needs a `FORMAT` or `DATA_TYPE`") };
        let shape = shape.unwrap_or(Shape::D2);
        let mut image = Storage { shape, mips, samples, ..Storage::new(name, words.statement(), &ty, Packing::Std430) };
        image.pack_as_texels();
        image.set_extent(extent.map(|size| size.unwrap_or(1)));
        let texels = image.count;
        if !image.pattern(words)? && words.eat("DATA") {
            image.list(words, true)?;
            if image.count != texels {
                return words.fail(format!("the image has {texels} texels, and its data has {}", image.count));
            }
        }
        self.add_buffer(image)
    }

    fn add_buffer(&mut self, buffer: Storage) -> Result<()> {
        self.declared_bytes = self.declared_bytes.saturating_add(buffer.size());
        self.budget.admit(&buffer.span, self.declared_bytes)?;
        self.buffers.add(buffer.name.clone(), buffer);
        Ok(())
    }

    /// Takes what follows `FILE`. The file decides the buffer's size.
    fn load(&mut self, buffer: &mut Storage, words: &mut Words) -> Result<()> {
        if words.eat("TEXT") {
            let text = self.read_text(words)?.whole();
            return buffer.list(&mut Words::new(&text, Literals::Amber), false);
        }
        if words.eat("BINARY") {
            let bytes = self.read(words)?;
            buffer.count = bytes.len() as u64 / buffer.element.stride;
            buffer.contents = Contents::Bytes(bytes);
            return Ok(());
        }
        words.eat("PNG");
        let path = self.path(words)?;
        let Some(format) = buffer.format.filter(|format| format.size() as u64 == buffer.element.stride) else {
            return words.fail("a picture needs a buffer with a `FORMAT`");
        };
        if let Some([width, height]) = self.budget.spend_on_picture(&words.here(), &path)? {
            buffer.set_extent([width, height, 1]);
            return Ok(());
        }
        let picture = Picture::read(&path).map_err(|error| error.note(&words.here(), "named here"))?;
        buffer.set_extent([picture.width, picture.height, 1]);
        self.budget.admit(&words.here(), buffer.size())?;
        // As in Amber, four bytes are the file's red, green, blue and alpha, whatever the format calls them.
        let bytewise = format.size() == 4 && format.channels().iter().all(|channel| channel.bits == 8);
        buffer.contents = Contents::Bytes(picture.convert(if bytewise { Format::RGBA8 } else { format }).texels);
        Ok(())
    }
}
