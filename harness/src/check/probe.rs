//! Judges probes on plain bytes. An error is the message for the user.

use super::golden::Mark;
use crate::emitter::reflection::Scalar;
use crate::picture::Picture;
use crate::resolve::Raster;
use crate::scene::{BufferMetric, Comparison, Margin, Rect, RowOrder};
use crate::texel::{Encoding, Number, flip_rows, srgb_to_linear};

/// Nothing, or what is wrong.
type Finding = Result<(), String>;

/// What a probe of pixels found wrong, and where in the upright picture.
pub(crate) struct Miss {
    pub message: String,
    pub mark: Mark,
}

/// The upright picture in an image's bytes.
pub(crate) fn picture(raster: Raster, bytes: &[u8]) -> Picture {
    let Raster { format, width, height, layer_height, order } = raster;
    let texels = if order == RowOrder::BottomUp {
        flip_rows(bytes, format.size(), [width, layer_height, 1])
    } else {
        bytes.to_vec()
    };
    Picture { width, height, format, texels }
}

/// Judges a rectangle that lies inside the image. `from_top` counts rows from the top of the picture.
pub(crate) fn pixels(
    raster: Raster,
    bytes: &[u8],
    rect: Rect,
    from_top: bool,
    expected: [Option<f64>; 4],
    margins: [Margin; 4],
    linear: bool,
) -> Result<(), Miss> {
    let format = raster.format;
    let size = format.size();
    let decode = |texel: &[u8]| {
        let mut pixel = format.decode(texel);
        if linear && format.encoding() == Encoding::Srgb {
            pixel[..3].iter_mut().for_each(|value| *value = srgb_to_linear(*value));
        }
        pixel
    };
    let admits = |pixel: [f64; 4]| {
        (0..4).all(|channel| expected[channel].is_none_or(|value| margins[channel].admits(value, pixel[channel])))
    };
    let mut wrong = 0u64;
    let mut first_wrong = None;
    // Runs of equal texels and equal rows are the usual case, and are judged once.
    let mut right_texel: &[u8] = &[];
    let mut right_row: &[u8] = &[];
    for y in rect.y..rect.y + rect.height {
        let within = y % raster.layer_height;
        let stored = if from_top && raster.order == RowOrder::BottomUp {
            y - within + (raster.layer_height - 1 - within)
        } else {
            y
        };
        let row =
            &bytes[(stored as usize * raster.width as usize + rect.x as usize) * size..][..rect.width as usize * size];
        if row == right_row {
            continue;
        }
        let before = wrong;
        for (x, texel) in (rect.x..).zip(row.chunks_exact(size)) {
            if texel == right_texel || admits(decode(texel)) {
                right_texel = texel;
            } else {
                wrong += 1;
                first_wrong.get_or_insert((x, y, texel));
            }
        }
        if wrong == before {
            right_row = row;
        }
    }
    let Some((x, y, texel)) = first_wrong else { return Ok(()) };
    let list = |values: [f64; 4]| {
        let checked = (0..4).filter(|&channel| expected[channel].is_some());
        checked.map(|channel| short(values[channel])).collect::<Vec<_>>().join(", ")
    };
    let mut actual = decode(texel);
    for channel in format.channels().iter().filter(|channel| channel.encoding.is_float()) {
        actual[channel.index()] = channel.shortest(actual[channel.index()]);
    }
    let mut message = format!(
        "at pixel ({x}, {y}): expected ({}), actual ({})",
        list(expected.map(Option::unwrap_or_default)),
        list(actual)
    );
    if rect.width > 1 || rect.height > 1 {
        message += &format!("; {wrong} of {} pixels differ", u64::from(rect.width) * u64::from(rect.height));
    }
    let within = y % raster.layer_height;
    let is_flipped = !from_top && raster.order == RowOrder::BottomUp;
    let row = if is_flipped { y - within + (raster.layer_height - 1 - within) } else { y };
    Err(Miss { message, mark: Mark { at: [x, row], pixels: wrong, is_probe: true } })
}

/// A value to six significant digits, or whole.
fn short(value: f64) -> String {
    let rounded = format!("{value:.5e}").parse().unwrap_or(value);
    (if value.fract() == 0.0 { value } else { rounded }).to_string()
}

/// How far apart two numbers are. Integers are subtracted exactly.
pub(super) fn distance(a: Number, b: Number) -> f64 {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => a.abs_diff(b) as f64,
        _ => (a.to_f64() - b.to_f64()).abs(),
    }
}

/// How far from `expected` a margin reaches.
pub(super) fn reach(margin: Margin, expected: Number) -> f64 {
    margin.absolute + margin.relative * expected.to_f64().abs()
}

pub(crate) fn values(bytes: &[u8], fields: &[(Scalar, u64)], comparison: &Comparison, expected: &[Number]) -> Finding {
    for (index, (&(scalar, offset), &expected)) in fields.iter().zip(expected).enumerate() {
        let actual = usize::try_from(offset).ok().and_then(|offset| Number::read(scalar, bytes, offset));
        let actual = actual.ok_or_else(|| format!("at byte {offset}: there are only {} bytes", bytes.len()))?;
        let expected = if scalar.is_float() { expected.cast(scalar) } else { expected };
        let same = actual == expected || (actual.to_f64().is_nan() && expected.to_f64().is_nan());
        let (holds, relation) = match comparison {
            Comparison::Equal => (same, ""),
            Comparison::NotEqual => (!same, "anything but "),
            Comparison::Less => (actual < expected, "less than "),
            Comparison::LessOrEqual => (actual <= expected, "at most "),
            Comparison::Greater => (actual > expected, "more than "),
            Comparison::GreaterOrEqual => (actual >= expected, "at least "),
            Comparison::Near(margins) => {
                let default = if scalar.is_float() { Margin::for_float(expected.to_f64()) } else { Margin::EXACT };
                let margin = margins.get(index % margins.len().max(1)).copied().unwrap_or(default);
                let is_near = match (expected, actual) {
                    // Large integers that differ may be equal as floats.
                    (Number::Int(_), Number::Int(_)) => distance(expected, actual) <= reach(margin, expected),
                    _ => margin.admits(expected.to_f64(), actual.to_f64()),
                };
                (same || is_near, "about ")
            }
        };
        if !holds {
            return Err(format!(
                "at byte {offset} (value {} of {}): expected {relation}{expected}, actual {actual}",
                index + 1,
                fields.len()
            ));
        }
    }
    Ok(())
}

/// `raster` is that of `a`, if it is an image.
pub(crate) fn alike(raster: Option<Raster>, a: &[u8], b: &[u8], metric: &BufferMetric) -> Finding {
    if raster.is_some_and(|raster| raster.format.vk() == ash::vk::Format::X8_D24_UNORM_PACK32) {
        // A copy of 24-bit depth leaves each fourth byte undefined.
        let depth =
            |bytes: &[u8]| Vec::from_iter((1..).zip(bytes).map(|(at, &byte)| if at % 4 == 0 { 0 } else { byte }));
        return alike(None, &depth(a), &depth(b), metric);
    }
    if a.len() != b.len() {
        return Err(format!("they have {} and {} bytes", a.len(), b.len()));
    }
    let (name, distance, limit) = match metric {
        BufferMetric::Equal if a == b => return Ok(()),
        BufferMetric::Equal => {
            let mut differing = a.iter().zip(b).enumerate().filter(|(_, (a, b))| a != b);
            let (offset, (first, second)) = differing.next().ok_or("they differ")?;
            return Err(format!(
                "{} of {} bytes differ; byte {offset} is {first} and {second}",
                differing.count() + 1,
                a.len()
            ));
        }
        BufferMetric::Rmse { fields, stride, limit } => {
            ("root mean square error", rmse(a, b, fields, *stride as usize), limit)
        }
        BufferMetric::HistogramEmd(limit) => {
            ("earth mover's distance between their histograms", histogram_distance(a, b), limit)
        }
    };
    if distance <= *limit {
        Ok(())
    } else {
        Err(format!("the {name} is {}, and at most {limit} is allowed", short(distance)))
    }
}

fn rmse(a: &[u8], b: &[u8], fields: &[(Scalar, u64)], stride: usize) -> f64 {
    let mut sum = 0.0;
    let mut count = 0u64;
    for (a, b) in a.chunks(stride.max(1)).zip(b.chunks(stride.max(1))) {
        for &(scalar, offset) in fields {
            if let (Some(a), Some(b)) =
                (Number::read(scalar, a, offset as usize), Number::read(scalar, b, offset as usize))
            {
                sum += distance(a, b).powi(2);
                count += 1;
            }
        }
    }
    (sum / count as f64).sqrt()
}

/// The greatest distance over the four channels. In one dimension it is the area between the cumulative histograms.
fn histogram_distance(a: &[u8], b: &[u8]) -> f64 {
    const BINS: usize = 256;
    let of_channel = |channel: usize| {
        let mut surplus = [0i64; BINS];
        a.iter().skip(channel).step_by(4).for_each(|&value| surplus[usize::from(value)] += 1);
        b.iter().skip(channel).step_by(4).for_each(|&value| surplus[usize::from(value)] -= 1);
        let carried = surplus.iter().scan(0, |carried, surplus| {
            *carried += surplus;
            Some(*carried)
        });
        carried.map(i64::abs).sum::<i64>() as f64 / (BINS * (a.len() / 4).max(1)) as f64
    };
    (0..4).map(of_channel).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::texel::{Format, Named};

    fn raster(format: &str) -> Raster {
        Raster {
            format: Format::from_name(format).unwrap(),
            width: 1,
            height: 1,
            layer_height: 1,
            order: RowOrder::TopDown,
        }
    }

    #[test]
    fn the_spare_byte_of_24_bit_depth_is_not_compared() {
        let depth = Some(raster("X8_D24_UNORM_PACK32"));
        assert_eq!(alike(depth, &[1, 2, 3, 4], &[1, 2, 3, 9], &BufferMetric::Equal), Ok(()));
        assert!(alike(depth, &[1, 2, 3, 4], &[1, 2, 9, 4], &BufferMetric::Equal).is_err());
        assert!(alike(None, &[1, 2, 3, 4], &[1, 2, 3, 9], &BufferMetric::Equal).is_err());
    }

    #[test]
    fn integers_past_what_a_double_holds_are_subtracted_exactly() {
        let large = u64::MAX - 1000;
        let fields = [(Scalar::U64, 0)];
        let within_one = Comparison::Near(vec![Margin::absolute(1.0)]);
        let judge = |off: u64| values(&large.to_le_bytes(), &fields, &within_one, &[Number::Int((large + off).into())]);
        assert!(judge(1).is_ok() && judge(2).is_err());
        let rmse = BufferMetric::Rmse { fields: fields.into(), stride: 8, limit: 0.5 };
        assert!(alike(None, &large.to_le_bytes(), &(large + 1).to_le_bytes(), &rmse).is_err());
    }

    #[test]
    fn a_nan_meets_no_margin_and_no_bound() {
        let nan = f32::NAN.to_le_bytes();
        let wide = Margin { absolute: f64::MAX, relative: 1.0 };
        let rect = Rect { x: 0, y: 0, width: 1, height: 1 };
        assert!(
            pixels(raster("R32_SFLOAT"), &nan, rect, true, [Some(0.0), None, None, None], [wide; 4], false).is_err()
        );
        use Comparison::*;
        for comparison in [Equal, Less, LessOrEqual, Greater, GreaterOrEqual, Near(vec![wide])] {
            assert!(values(&nan, &[(Scalar::F32, 0)], &comparison, &[Number::Float(0.0)]).is_err(), "{comparison:?}");
        }
        let rmse = BufferMetric::Rmse { fields: vec![(Scalar::F32, 0)], stride: 4, limit: f64::MAX };
        assert!(alike(None, &nan, &[0; 4], &rmse).is_err());
    }
}
