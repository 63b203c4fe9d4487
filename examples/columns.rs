//! Column physics on ordinary ndarrays: integrates pressure down each column, finds the level of
//! 500 hPa, and interpolates the temperature to it.
//!
//!     cargo run --release --example columns

use foehn::Domain;
use foehn::ndarray::{Array2, Array3};

foehn::stencil! {
    const GRAVITY: f64 = 9.80665;
    const GAS_CONSTANT: f64 = 287.05;

    /// The temperature on a pressure surface. Level 0 is the top, and levels are `dz` apart.
    pub fn on_pressure(t: &Field<f64>, out: &mut Field<f64, IJ>, p_top: f64, dz: f64, target: f64) {
        let mut log_p: Field<f64>;
        let mut above: Field<i32, IJ>;
        for k in k_start..=k_start {
            log_p = p_top.ln();
        }
        for k in k_start + 1..=k_end {
            log_p = log_p[k - 1] + GRAVITY * dz / (GAS_CONSTANT * 0.5 * (t + t[k - 1]));
            if log_p < target.ln() && k < k_end {
                above = k;
            }
        }
        for k in k_end..=k_end {
            let share = (target.ln() - log_p.at(above)) / (log_p.at(above + 1) - log_p.at(above));
            out = t.at(above) + share * (t.at(above + 1) - t.at(above));
        }
    }
}

fn main() -> Result<(), foehn::Error> {
    // The standard atmosphere below 11 km, a little warmer to the east.
    let t =
        Array3::from_shape_fn((16, 16, 45), |(i, _, k)| 216.65 + 1.625 * k as f64 + 0.1 * i as f64);
    let mut t500 = Array2::zeros((16, 16));
    on_pressure(&Domain::new([16, 16, 45]), t.view(), t500.view_mut(), 22_632.0, 250.0, 50_000.0)?;
    println!(
        "at 500 hPa it is {:.2} K in the west and {:.2} K in the east",
        t500[[0, 0]],
        t500[[15, 0]]
    );
    // There the temperature follows a power of the pressure.
    assert!((t500[[0, 0]] - 288.15 * (50_000.0f64 / 101_325.0).powf(0.190_263)).abs() < 0.01);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
