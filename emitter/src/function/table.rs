//! How the numbers of a table lie in images, which every version of GLSL can read and write.
//!
//! Each scalar is one texel of four floats. A float is its red. Any other is split into whole numbers that floats
//! hold exactly. Alpha is 1 in a result that was written.

use crate::reflection::Scalar;

/// The most scalars that go into the rows of a table, and the most that come out.
pub const MAX_TABLE_SCALARS: usize = (MOST_COLUMNS * MOST_COLUMNS) as usize;

const MOST_COLUMNS: u32 = 2048;
/// The low bits of each half of a 64-bit number, which have a channel of their own.
const LOW_BITS: u32 = 22;
const LOW_MASK: u64 = (1 << LOW_BITS) - 1;
const HIGH_BITS: u32 = 32 - LOW_BITS;

/// Things in rows, from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Grid {
    pub columns: u32,
    pub rows: u32,
}

impl Grid {
    /// One with room for so many things, and for at least one.
    pub fn holding(count: usize) -> Self {
        let count = count.max(1) as u32;
        Self { columns: count.min(MOST_COLUMNS), rows: count.div_ceil(MOST_COLUMNS) }
    }
}

/// The texel of a scalar. `bits` are those of its type, or of a `float` for a narrower one; signed ones are extended.
pub fn encode(scalar: Scalar, bits: u64) -> [f32; 4] {
    match scalar {
        Scalar::F16 | Scalar::F32 => [f32::from_bits(bits as u32), 0.0, 0.0, 1.0],
        Scalar::F64 | Scalar::I64 | Scalar::U64 => {
            let [low, high] = [bits & 0xffff_ffff, bits >> 32];
            let tops = (low >> LOW_BITS) | (high >> LOW_BITS) << HIGH_BITS;
            [(low & LOW_MASK) as f32, (high & LOW_MASK) as f32, tops as f32, 1.0]
        }
        _ if scalar.is_signed() => [(bits as i32 / 65536) as f32, (bits as i32 % 65536) as f32, 0.0, 1.0],
        _ => [(bits as u32 / 65536) as f32, (bits as u32 % 65536) as f32, 0.0, 1.0],
    }
}

/// The bits that [`encode`] takes. `None` if the texel was not written.
pub fn decode(scalar: Scalar, [red, green, blue, alpha]: [f32; 4]) -> Option<u64> {
    (alpha == 1.0).then(|| match scalar {
        Scalar::F16 | Scalar::F32 => red.to_bits().into(),
        Scalar::F64 | Scalar::I64 | Scalar::U64 => {
            let tops = blue as u64;
            let low = red as u64 | (tops & ((1 << HIGH_BITS) - 1)) << LOW_BITS;
            let high = green as u64 | (tops >> HIGH_BITS) << LOW_BITS;
            low | high << 32
        }
        _ => (red as i64).wrapping_mul(65536).wrapping_add(green as i64) as u64,
    })
}

/// The GLSL type, and the bodies of the functions that read it from `vec4 t` and make a texel of `v`.
pub(super) fn conversions(scalar: Scalar) -> [String; 2] {
    let ty = crate::reflection::Numeric::vector(scalar, 1);
    let halves = format!(
        "uvec2 h = uvec2(t.xy) | uvec2(uint(t.z) & {}u, uint(t.z) >> {HIGH_BITS}) << {LOW_BITS};",
        (1 << HIGH_BITS) - 1
    );
    let parts = format!(
        "return vec4(vec2(h & {LOW_MASK}u), float(h.x >> {LOW_BITS} | (h.y >> {LOW_BITS}) << {HIGH_BITS}), 1.0);"
    );
    match scalar {
        Scalar::F16 | Scalar::F32 => [format!("return {ty}(t.x);"), "return vec4(float(v), 0.0, 0.0, 1.0);".into()],
        Scalar::F64 => {
            [format!("{halves} return packDouble2x32(h);"), format!("uvec2 h = unpackDouble2x32(v); {parts}")]
        }
        Scalar::I64 | Scalar::U64 => [
            format!("{halves} return {ty}(uint64_t(h.x) | uint64_t(h.y) << 32);"),
            format!("uvec2 h = uvec2(uint(uint64_t(v)), uint(uint64_t(v) >> 32)); {parts}"),
        ],
        _ => {
            let wide = if scalar.is_signed() || scalar == Scalar::Bool { "int" } else { "uint" };
            let base = format!("{wide}(65536)");
            [
                format!("return {ty}({wide}(t.x) * {base} + {wide}(t.y));"),
                format!(
                    "{wide} w = {wide}(v), top = w / {base}; return vec4(float(top), float(w - top * {base}), 0.0, 1.0);"
                ),
            ]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bit_comes_back() {
        for (scalar, bits) in [
            (Scalar::F32, f32::MIN_POSITIVE.to_bits().into()),
            (Scalar::F64, std::f64::consts::PI.to_bits()),
            (Scalar::U64, u64::MAX - 5),
            (Scalar::I32, i64::from(i32::MIN + 1) as u64),
            (Scalar::U32, u32::MAX.into()),
        ] {
            assert_eq!(decode(scalar, encode(scalar, bits)), Some(bits));
        }
        assert_eq!(decode(Scalar::F32, [0.0; 4]), None);
    }
}
