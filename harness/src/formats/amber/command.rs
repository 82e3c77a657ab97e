//! The commands that run in order: `RUN`, `EXPECT`, `COPY`, the clears, and `REPEAT` around them.

use ash::vk;

use super::{Script, rays};
use crate::emitter::reflection::{PipelineKind, Scalar};
use crate::emitter::source::{Span, Spanned};
use crate::formats::script::{
    AMBER_PIXEL_MARGIN, Corners, MAX_PUSH_BYTES, Result, Words, invalid, margins, position_stream, topology,
    value_margins,
};
use crate::scene::{BufferId, BufferMetric, Comparison, Data, MAX_STEPS, Margin, RayTables, Rect, Stream, ValueProbe};

const COMMANDS: [&str; 7] = ["CLEAR", "CLEAR_COLOR", "CLEAR_DEPTH", "CLEAR_STENCIL", "COPY", "EXPECT", "RUN"];

/// What a draw reads.
pub(super) struct Geometry {
    pub topology: vk::PrimitiveTopology,
    /// Stands in for the pipeline's vertex data.
    pub rectangle: Option<Stream>,
    pub indexed: bool,
    pub first: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
}

impl Geometry {
    fn new(topology: vk::PrimitiveTopology, rectangle: Option<Stream>, count: u32) -> Self {
        Self { topology, rectangle, indexed: false, first: 0, count, first_instance: 0, instances: 1 }
    }
}

/// A command. The first number is the index of its pipeline or buffer.
pub(super) enum Command {
    ClearColor(usize, [f64; 4]),
    ClearDepth(usize, f32),
    ClearStencil(usize, u32),
    Clear(usize),
    Dispatch(usize, [u32; 3]),
    Trace(usize, Box<RayTables>, [u32; 3]),
    /// A run whose time is reported under this name.
    Timed(String, Box<Command>),
    Draw(usize, Box<Geometry>),
    Copy {
        from: usize,
        to: usize,
    },
    Pixels(usize, Rect, Box<[f64]>, Box<[Margin]>),
    /// The probe's `data` is filled in when the command runs.
    Values(usize, Box<ValueProbe>),
    Alike(usize, usize, BufferMetric),
}

fn channel(words: &mut Words) -> Result<f64> {
    Ok(f64::from(words.integer::<u8>()?) / 255.0)
}

impl Script<'_> {
    /// Counts work against [`MAX_STEPS`] before any of it is unrolled.
    pub(super) fn count_steps(&mut self, steps: usize, span: &Span) -> Result<()> {
        self.unrolled = self.unrolled.saturating_add(steps);
        if self.unrolled > MAX_STEPS {
            return invalid(span, format!("the script has more than the limit of {MAX_STEPS} steps"));
        }
        Ok(())
    }

    /// How many steps a command counts as.
    fn weight(&self, command: &Command) -> usize {
        // A step that carries much counts as several, so that the limit also bounds memory.
        match command {
            Command::Timed(_, run) => self.weight(run),
            Command::Draw(pipeline, _) | Command::Dispatch(pipeline, _) | Command::Trace(pipeline, ..) => {
                let pipeline = &self.pipelines.items[*pipeline];
                let pushed = pipeline.push_constants.as_ref().map_or(0, |push| self.buffers.items[push.value].size());
                1 + pipeline.binding_count() / 8 + pushed.min(MAX_PUSH_BYTES) as usize / 512
            }
            Command::Values(buffer, probe) => {
                1 + (probe.expected.len() + self.buffers.items[*buffer].element.fields.len()) / 32
            }
            Command::Alike(_, _, BufferMetric::Rmse { fields, .. }) => 1 + fields.len() / 32,
            _ => 1,
        }
    }

    pub(super) fn run_once(&mut self, command: Spanned<Command>) -> Result<()> {
        self.count_steps(self.weight(&command), &command.span)?;
        self.commands.push((1, vec![command]));
        Ok(())
    }

    pub(super) fn repeat(&mut self, words: &mut Words) -> Result<()> {
        let times = words.positive()?;
        let opened = words.statement();
        let mut commands = Vec::new();
        while let Some(name) = words.in_block(&opened)? {
            let command = self.command(name, words, &[])?;
            self.count_steps(self.weight(&command).saturating_mul(times as usize), &opened)?;
            commands.push(command);
            words.end_line()?;
        }
        self.commands.extend((!commands.is_empty()).then_some((times, commands)));
        Ok(())
    }

    /// Takes the rest of a command; `others` are what else could stand in its place.
    pub(super) fn command(&mut self, name: &str, words: &mut Words, others: &[&str]) -> Result<Spanned<Command>> {
        let command = match name {
            "CLEAR" => Command::Clear(self.graphics(words)?),
            "CLEAR_COLOR" => Command::ClearColor(self.graphics(words)?, words.several(channel)?),
            "CLEAR_DEPTH" => Command::ClearDepth(self.graphics(words)?, words.float()?),
            "CLEAR_STENCIL" => Command::ClearStencil(self.graphics(words)?, words.integer::<u8>()?.into()),
            "COPY" => self.copy(words)?,
            "EXPECT" => self.expect(words)?,
            "RUN" => self.run(words)?,
            _ => return Err(words.unknown("command", COMMANDS.iter().chain(others))),
        };
        Ok(words.statement().with(command))
    }

    fn graphics(&self, words: &mut Words) -> Result<usize> {
        let pipeline = self.pipelines.find(words)?;
        if self.pipelines.items[pipeline].kind != PipelineKind::Graphics {
            return words.fail("this command needs a graphics pipeline");
        }
        Ok(pipeline)
    }

    fn copy(&mut self, words: &mut Words) -> Result<Command> {
        let from = self.buffers.find(words)?;
        words.expect("TO")?;
        let to = self.buffers.find(words)?;
        let Ok([source, target]) = self.buffers.items.get_disjoint_mut([from, to]) else {
            return words.fail("a buffer cannot be copied to itself");
        };
        if source.element.stride != target.element.stride {
            return words.fail(format!("`{}` and `{}` have elements of different sizes", source.name, target.name));
        }
        (target.count, target.extent, target.shape) = (source.count, source.extent, source.shape);
        Ok(Command::Copy { from, to })
    }

    fn run(&mut self, words: &mut Words) -> Result<Command> {
        let is_timed = words.eat("TIMED_EXECUTION");
        let index = self.pipelines.find(words)?;
        let pipeline = &self.pipelines.items[index];
        let timer = is_timed.then(|| format!("{} (line {})", pipeline.name, words.here().line()));
        let run = match pipeline.kind {
            PipelineKind::Compute => Command::Dispatch(index, words.several(Words::integer)?),
            PipelineKind::RayTracing => {
                Command::Trace(index, rays::tables(pipeline, words)?.into(), words.several(Words::integer)?)
            }
            PipelineKind::Graphics => self.draw(index, words)?,
        };
        Ok(match timer {
            Some(name) => Command::Timed(name, run.into()),
            None => run,
        })
    }

    fn draw(&mut self, pipeline: usize, words: &mut Words) -> Result<Command> {
        let geometry = match words.word("a kind of draw")? {
            "DRAW_RECT" => self.rectangle(pipeline, words, false)?,
            "DRAW_GRID" => self.rectangle(pipeline, words, true)?,
            "DRAW_ARRAY" => self.array(pipeline, words)?,
            _ => return Err(words.unknown("kind of draw", ["DRAW_RECT", "DRAW_GRID", "DRAW_ARRAY"])),
        };
        Ok(Command::Draw(pipeline, geometry.into()))
    }

    fn rectangle(&mut self, pipeline: usize, words: &mut Words, is_grid: bool) -> Result<Geometry> {
        let pipeline = &self.pipelines.items[pipeline];
        if pipeline.vertex_data.len() > usize::from(!is_grid) {
            return words.fail("this draw makes its own vertices, and would leave the pipeline's `VERTEX_DATA` unread");
        }
        words.expect("POS")?;
        let [x, y] = words.several(Words::float)?;
        words.expect("SIZE")?;
        let [width, height] = words.several(Words::float)?;
        let corners = Corners::from_pixels([x, y, width, height], pipeline.size);
        let (topology, points) = if is_grid {
            words.expect("CELLS")?;
            let [columns, rows] = words.several(Words::positive)?;
            let cells = u64::from(columns) * u64::from(rows);
            self.budget.spend(&words.here(), cells.saturating_mul(2 * size_of::<[[f32; 2]; 6]>() as u64))?;
            let points = if self.budget.is_measuring() { Vec::new() } else { grid(corners, columns, rows) };
            (vk::PrimitiveTopology::TRIANGLE_LIST, points)
        } else {
            (vk::PrimitiveTopology::TRIANGLE_STRIP, corners.amber_strip().to_vec())
        };
        let stream = position_stream(&mut self.scene, &words.statement(), &points);
        Ok(Geometry::new(topology, Some(stream), points.len() as u32))
    }

    fn array(&self, pipeline: usize, words: &mut Words) -> Result<Geometry> {
        let pipeline = &self.pipelines.items[pipeline];
        let Some(first_data) = pipeline.vertex_data.first() else {
            return words.fail("the pipeline has no `VERTEX_DATA`");
        };
        words.expect("AS")?;
        let mut geometry = Geometry::new(topology(words)?, None, 0);
        let mut count = None;
        let mut counted = first_data.buffer;
        while let Some(option) = words.take() {
            match (option, pipeline.index_data) {
                ("INDEXED", Some(indices)) => (geometry.indexed, counted) = (true, indices),
                ("INDEXED", None) => return words.fail("the pipeline has no `INDEX_DATA`"),
                ("START_IDX", _) => geometry.first = words.integer()?,
                ("COUNT", _) => count = Some(words.positive()?),
                ("START_INSTANCE", _) => geometry.first_instance = words.integer()?,
                ("INSTANCE_COUNT", _) => geometry.instances = words.positive()?,
                _ => {
                    let options = ["INDEXED", "START_IDX", "COUNT", "START_INSTANCE", "INSTANCE_COUNT"];
                    return Err(words.unknown("draw option", options));
                }
            }
        }
        let counted = &self.buffers.items[counted];
        let left = counted.count.checked_sub(geometry.first.into()).map(|left| left as u32);
        match left.filter(|&left| count.unwrap_or(0) <= left) {
            Some(left) => Ok(Geometry { count: count.unwrap_or(left), ..geometry }),
            None => words.fail(format!("the draw runs past the {} elements of `{}`", counted.count, counted.name)),
        }
    }

    fn expect(&self, words: &mut Words) -> Result<Command> {
        let buffer = self.buffers.find(words)?;
        let kinds = ["IDX", "EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER"];
        let kind = words.choice("expectation", &kinds.map(|kind| (kind, kind)))?;
        if kind != "IDX" {
            return self.expect_alike(buffer, kind, words);
        }
        let x = words.integer()?;
        if words.at_number() {
            return expect_pixels(buffer, x, words);
        }
        let element = &self.buffers.items[buffer].element;
        if u64::from(x) % element.stride != 0 {
            return words.fail(format!("the offset is not a multiple of the element's {} bytes", element.stride));
        }
        let margins = if words.eat("TOLERANCE") { margins(words)? } else { Vec::new() };
        let comparison = match words.word("a comparison")? {
            "EQ" => value_margins(&margins, element),
            _ if !margins.is_empty() => return words.fail("a tolerance goes only with `EQ`"),
            "NE" => Comparison::NotEqual,
            "LT" => Comparison::Less,
            "LE" => Comparison::LessOrEqual,
            "GT" => Comparison::Greater,
            "GE" => Comparison::GreaterOrEqual,
            _ => return Err(words.unknown("comparison", ["EQ", "NE", "LT", "LE", "GT", "GE"])),
        };
        Ok(Command::Values(buffer, element.read_probe(words, Data::Buffer(BufferId(0)), x.into(), comparison)?.into()))
    }

    fn expect_alike(&self, buffer: usize, kind: &str, words: &mut Words) -> Result<Command> {
        let other = self.buffers.find(words)?;
        let a = &self.buffers.items[buffer];
        let b = &self.buffers.items[other];
        if (a.format, &a.element) != (b.format, &b.element) {
            return words.fail(format!("`{}` and `{}` have different types", a.name, b.name));
        }
        if kind == "EQ_BUFFER" {
            return Ok(Command::Alike(buffer, other, BufferMetric::Equal));
        }
        words.expect("TOLERANCE")?;
        let limit = f64::from(words.float()?);
        let metric = match &*a.element.fields {
            fields if kind == "RMSE_BUFFER" => {
                BufferMetric::Rmse { fields: fields.to_vec(), stride: a.element.stride, limit }
            }
            [(Scalar::U8, 0), (Scalar::U8, 1), (Scalar::U8, 2), (Scalar::U8, 3)] => BufferMetric::HistogramEmd(limit),
            _ => return invalid(&words.statement(), "histograms need four unsigned 8-bit channels"),
        };
        Ok(Command::Alike(buffer, other, metric))
    }
}

fn expect_pixels(buffer: usize, x: u32, words: &mut Words) -> Result<Command> {
    let y = words.integer()?;
    words.expect("SIZE")?;
    let [width, height] = words.several(Words::positive)?;
    let channels = words.choice("comparison", &[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
    let colour = (0..channels).map(|_| channel(words)).collect::<Result<_>>()?;
    let margins = if words.eat("TOLERANCE") { margins(words)? } else { vec![AMBER_PIXEL_MARGIN] };
    if margins.len() > channels {
        return words.fail("there are more tolerances than channels");
    }
    Ok(Command::Pixels(buffer, Rect { x, y, width, height }, colour, margins.into()))
}

/// Two triangles for each cell, row by row.
fn grid(Corners([x, y, width, height]): Corners, columns: u32, rows: u32) -> Vec<[f32; 2]> {
    let at =
        |column: u32, row: u32| [x + width / columns as f32 * column as f32, y + height / rows as f32 * row as f32];
    let cell = |column, row| {
        [(1, 1), (0, 1), (0, 0), (1, 1), (0, 0), (1, 0)].map(|(right, down)| at(column + right, row + down))
    };
    (0..rows).flat_map(|row| (0..columns).flat_map(move |column| cell(column, row))).collect()
}
