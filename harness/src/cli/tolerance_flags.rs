//! The flags that say how far a picture may be from its golden.

use crate::formats::toml::fraction;
use crate::scene::{Margin, Tolerance};

#[derive(clap::Args)]
pub(super) struct ToleranceFlags {
    /// How far each channel may be off, such as 3/255 or 0.01 [default: 2/255; 0.001 for floats; less
    /// where a deep golden holds little; 0 for integers]
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    tolerance: Option<f64>,
    /// How much further, as a share of the golden's value [default: 0.001 for floats]
    #[arg(long, value_name = "AMOUNT", value_parser = amount, requires = "tolerance")]
    relative: Option<f64>,
    /// How many pixels may be past the tolerance
    #[arg(long, value_name = "N", default_value_t = 0)]
    pixels: u64,
    /// Judge colour by NVIDIA's FLIP instead: the greatest mean error, from 0 to 1. A small patch may have its
    /// square root
    #[arg(long, value_name = "MEAN", value_parser = amount)]
    flip: Option<f64>,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().or_else(|| fraction(text));
    amount
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("an amount is a number or a fraction, such as 0.01 or 3/255, and not negative")
}

impl ToleranceFlags {
    pub fn tolerance(&self) -> Tolerance {
        let margin = self.tolerance.map(|absolute| Margin { absolute, relative: self.relative.unwrap_or(0.0) });
        Tolerance { margin, pixels: self.pixels, flip: self.flip }
    }
}
