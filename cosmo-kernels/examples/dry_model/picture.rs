//! Draws a section as filled contours, with a tick at every kilometre.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use foehn::ndarray::Array2;

use crate::Result;
use crate::grid::Grid;

/// The part of the box to show, from the ground up.
pub struct View {
    pub x: Range<f64>,
    pub top: f64,
    /// The anomaly that gets the darkest colour.
    pub extreme: f64,
}

const METRES_A_PIXEL: f64 = 1e3 / 64.0;
const BANDS: u8 = 10;
/// The palette has the bands, from no anomaly to the extreme, and then this.
const INK: u8 = BANDS + 1;
const COLD: [[u8; 3]; 3] = [[224, 243, 248], [62, 146, 204], [14, 24, 88]];
const WARM: [[u8; 3]; 3] = [[255, 240, 190], [240, 120, 50], [110, 8, 36]];

pub fn draw(grid: &Grid, anomaly: &Array2<f64>, view: &View) -> Result<Vec<u8>> {
    let [width, height] =
        [view.x.end - view.x.start, view.top].map(|it| (it / METRES_A_PIXEL) as u32);
    let pixel = |right: u32, up: u32| {
        if (right.is_multiple_of(64) && up < 6)
            || (up.is_multiple_of(64) && right < 6)
            || right == 0
            || up == 0
        {
            return INK;
        }
        let [x, z] = [right, up].map(|it| (f64::from(it) + 0.5) * METRES_A_PIXEL);
        let column = (view.x.start + x - grid.x(0.0)) / grid.spacing;
        let level = (grid.z(0.0) - z) / grid.spacing;
        let share = interpolate(anomaly, [column, level]) / view.extreme;
        (share.clamp(0.0, 1.0) * f64::from(BANDS)).round() as u8
    };
    let rows = (0..height).rev();
    let pixels: Vec<_> =
        rows.flat_map(|up| (0..width).map(move |right| pixel(right, up))).collect();

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette(if view.extreme < 0.0 { COLD } else { WARM }));
    // With this, two frames are the same only if every bit behind them is.
    let mut hasher = DefaultHasher::new();
    anomaly.iter().for_each(|it| hasher.write_u64(it.to_bits()));
    encoder.add_text_chunk("Checksum".into(), format!("{:016x}", hasher.finish()))?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(bytes)
}

fn interpolate(values: &Array2<f64>, at: [f64; 2]) -> f64 {
    let [(i, right), (k, down)] = [0, 1].map(|axis| {
        let first = (at[axis] as usize).min(values.shape()[axis] - 2);
        (first, (at[axis] - first as f64).clamp(0.0, 1.0))
    });
    let along = |k: usize| blend(values[[i, k]], values[[i + 1, k]], right);
    blend(along(k), along(k + 1), down)
}

fn blend(from: f64, to: f64, share: f64) -> f64 {
    from + share * (to - from)
}

fn palette([light, middle, dark]: [[u8; 3]; 3]) -> Vec<u8> {
    let bands = (0..BANDS).flat_map(|band| {
        let share = 2.0 * f64::from(band) / f64::from(BANDS - 1);
        let (from, to, share) =
            if share < 1.0 { (light, middle, share) } else { (middle, dark, share - 1.0) };
        [0, 1, 2].map(|it| blend(from[it].into(), to[it].into(), share) as u8)
    });
    [255; 3].into_iter().chain(bands).chain([70; 3]).collect()
}
