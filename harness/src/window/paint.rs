//! Lays out a frame: a heading, the picture, any faults, the pixel readout and the keys.

use std::ops::Range;

use super::canvas::{Canvas, Color};
use super::view::{Placement, Role, View};
use crate::check::golden::spell_pixel;
use crate::picture::Picture;
use crate::runner::Status;
use crate::texel::Format;

const BACKGROUND: Color = [15, 17, 21, 255];
const BAR: Color = [28, 32, 40, 255];
const FAULT_BAR: Color = [52, 24, 29, 255];
const TEXT: Color = [228, 231, 238, 255];
const DIM: Color = [152, 161, 178, 255];
const ABSENT: Color = [76, 83, 97, 255];
const ACCENT: Color = [169, 155, 255, 255];
const RED: Color = [255, 112, 121, 255];
const GREEN: Color = [76, 200, 138, 255];
const AMBER: Color = [229, 176, 75, 255];
const NAN: Color = [255, 0, 255, 255];

const KEYS: &str = "o output  space flip  c channel  e/E exposure  s stretch  +/- zoom  q quit";

/// A line of text, in runs of one colour.
type Line = Vec<(String, Color)>;

/// The pixels of a window of this size.
pub(super) fn frame(view: &mut View, size: [u32; 2], density: f64) -> Vec<Color> {
    let mut canvas = Canvas::new(size, density, BACKGROUND);
    let [cell_width, cell_height] = canvas.cell();
    let height_of = |lines: usize| if lines == 0 { 0 } else { lines * cell_height + cell_height / 2 };
    let area = height_of(2)..canvas.height.saturating_sub(height_of(3)).max(height_of(2));
    picture(view, &mut canvas, area.clone());

    let mut faults = faults(view, (canvas.width / cell_width).saturating_sub(2).max(1));
    faults.truncate(area.len() / cell_height / if view.output().is_some() { 2 } else { 1 });
    let keys = vec![(format!("{}  ", view.keys), TEXT), (KEYS.into(), DIM)];
    let bars = [
        (area.end.saturating_sub(height_of(faults.len())), FAULT_BAR, faults),
        (0, BAR, heading(view)),
        (area.end, BAR, readout(view).into_iter().chain([keys]).collect()),
    ];
    for (top, color, lines) in bars {
        canvas.fill(0..canvas.width, top..top + height_of(lines.len()), color);
        for (number, line) in lines.iter().enumerate() {
            let top = top + cell_height / 4 + number * cell_height;
            line.iter().fold(cell_width, |left, (text, color)| canvas.text([left, top], text, *color));
        }
    }
    canvas.pixels
}

fn picture(view: &mut View, canvas: &mut Canvas, rows: Range<usize>) {
    let Some((role, picture)) = view.picture() else { return };
    let (width, height) = (picture.width, picture.height);
    if view.colors.is_none() {
        view.colors = Some(if role == Role::Diff { colors(picture, None, [0.0, 1.0]) } else { toned(view, picture) });
    }
    view.middle = [canvas.width as f64 / 2.0, (rows.start + rows.end) as f64 / 2.0];
    if !view.placement.1 {
        let fit = (canvas.width as f64 / f64::from(width)).min(rows.len().max(1) as f64 / f64::from(height));
        // At a whole scale, every pixel has the same size.
        let scale = if fit >= 1.0 { fit.floor() } else { fit };
        let origin =
            [(0, width), (1, height)].map(|(axis, side)| (view.middle[axis] - f64::from(side) * scale / 2.0).floor());
        view.placement.0 = Placement { origin, scale };
    }
    let placement = view.placement.0;
    let colors = view.colors.as_deref().unwrap_or_default();
    let columns: Vec<_> = (0..canvas.width).map(|x| placement.index(0, x as f64 + 0.5, width)).collect();
    let mut line = Vec::new();
    let mut line_row = None;
    for (y, target) in canvas.pixels.chunks_exact_mut(canvas.width).enumerate().take(rows.end).skip(rows.start) {
        let Some(row) = placement.index(1, y as f64 + 0.5, height) else { continue };
        if line_row.replace(row) != Some(row) {
            let source = &colors[row as usize * width as usize..];
            line = columns.iter().map(|column| column.map_or(BACKGROUND, |x| source[x as usize])).collect();
        }
        target.copy_from_slice(&line);
    }
    view.mark_seen();
}

/// The golden and the actual picture get the same black and white, so that they can be compared.
fn toned(view: &View, picture: &Picture) -> Vec<Color> {
    let channel = view.tone.channel.or((picture.format.channels().len() == 1).then_some(0));
    let mut least = f64::INFINITY;
    let mut most = f64::NEG_INFINITY;
    let both = view.output().into_iter().flat_map(|output| output.golden.iter().chain([&output.actual]));
    for Picture { format, texels, .. } in both.filter(|_| view.is_stretched()) {
        let shown = texels.chunks_exact(format.size()).flat_map(|texel| shown(*format, texel, channel));
        for value in shown.filter(|value| value.is_finite()) {
            (least, most) = (least.min(value), most.max(value));
        }
    }
    let [black, white] = if most > least { [least, most] } else { [0.0, if most > 0.0 { most } else { 1.0 }] };
    colors(picture, channel, [black, black + (white - black) / f64::from(view.tone.stops).exp2()])
}

/// The values that are shown as red, green and blue.
fn shown(format: Format, texel: &[u8], channel: Option<usize>) -> [f64; 3] {
    let pixel = format.decode(texel);
    channel.map_or([pixel[0], pixel[1], pixel[2]], |channel| [pixel[channel]; 3])
}

fn colors(picture: &Picture, channel: Option<usize>, [black, white]: [f64; 2]) -> Vec<Color> {
    if picture.format == Format::RGBA8 && channel.is_none() && [black, white] == [0.0, 1.0] {
        return picture.texels.as_chunks().0.iter().map(|&[red, green, blue, _]| [red, green, blue, 255]).collect();
    }
    let color = |texel| {
        let values = shown(picture.format, texel, channel);
        let [red, green, blue] = values.map(|value| ((value - black) / (white - black) * 255.0).round() as u8);
        if values.iter().any(|value| value.is_nan()) { NAN } else { [red, green, blue, 255] }
    };
    picture.texels.chunks_exact(picture.format.size()).map(color).collect()
}

fn heading(view: &View) -> Vec<Line> {
    let Some(shot) = &view.shot else { return vec![vec![("rendering...".into(), DIM)], Vec::new()] };
    let color = match shot.status {
        Status::Pass => GREEN,
        Status::Skip | Status::Missing => AMBER,
        Status::Fail | Status::Crash | Status::Timeout => RED,
    };
    let mut first =
        vec![(format!("{} ", shot.status), color), (shot.name.clone(), TEXT), (format!("  {}", view.progress), DIM)];
    let (Some(output), Some((role, _))) = (view.output(), view.picture()) else {
        return vec![first, vec![(view.notice.clone(), AMBER)]];
    };
    let count = if shot.outputs.len() > 1 {
        format!(" ({} of {})", view.output + 1, shot.outputs.len())
    } else {
        String::new()
    };
    first.push((format!("  {}{count}", output.name), ACCENT));
    let [golden, actual] = output.sides;
    let tabs = [
        (format!("1 {golden}  "), Role::Golden, output.golden.is_some()),
        (format!("2 {actual}  "), Role::Actual, true),
        ("3 diff    ".into(), Role::Diff, output.diff.is_some()),
    ];
    let tab_color = |own, exists| {
        if own == role {
            ACCENT
        } else if exists {
            DIM
        } else {
            ABSENT
        }
    };
    let mut second = Line::from(tabs.map(|(label, own, exists)| (label, tab_color(own, exists))));
    second.push(match () {
        () if !view.notice.is_empty() => (view.notice.clone(), AMBER),
        () if view.is_stale => ("this is the last good picture".into(), AMBER),
        () => (output.verdict.clone(), TEXT),
    });
    vec![first, second]
}

/// Cut into lines of at most `columns` characters.
fn faults(view: &View, columns: usize) -> Vec<Line> {
    let text = view.shot.as_ref().map(|shot| shot.faults.replace('\t', "    ")).unwrap_or_default();
    let pieces =
        |line: &str| line.chars().collect::<Vec<_>>().chunks(columns).map(String::from_iter).collect::<Vec<_>>();
    text.lines().flat_map(pieces).map(|piece| vec![(piece, TEXT)]).collect()
}

/// The picture's format and tone, and the values under the pointer.
fn readout(view: &View) -> [Line; 2] {
    let Some(output) = view.output() else { return Default::default() };
    let Picture { width, height, format, .. } = &output.actual;
    let placement = view.placement.0;
    let mut about = format!("{width}x{height} {format}  {:.0}%", placement.scale * 100.0);
    if let Some(channel) = format.channels().iter().find(|channel| Some(channel.index()) == view.tone.channel) {
        about += &format!("  channel {}", channel.letter);
    }
    if view.tone.stops != 0 {
        about += &format!("  exposure {:+}", view.tone.stops);
    }
    if view.is_stretched() {
        about += "  stretched";
    }
    let mut values = Line::new();
    let [golden, actual] = output.sides;
    for (label, picture) in [(actual, Some(&output.actual)), (golden, output.golden.as_ref())] {
        let (Some([x, y]), Some(picture)) = (view.pointer, picture) else { continue };
        if let (Some(x), Some(y)) =
            (placement.index(0, x + 0.5, picture.width), placement.index(1, y + 0.5, picture.height))
        {
            values.extend(values.is_empty().then(|| (format!("({x}, {y})"), ACCENT)));
            values.extend([(format!("  {label} "), DIM), (spell_pixel(picture, x, y), TEXT)]);
        }
    }
    [values, vec![(about, DIM)]]
}
