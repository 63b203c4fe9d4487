//! A table that is searched at each point, and a field with three elements in each cell.
//! It prints the bits of the result.

use foehn::Domain;
use foehn::ndarray::{Array3, Array4};

foehn::stencil! {
    /// Adds multiples of the first edge that is not below `x`.
    pub fn bin(q: &mut Field<[f64; 3]>, edges: &[f64], x: &Field<f64>) {
        for k in .. {
            let mut n = 0;
            while edges[n] < x { n += 1; }
            for m in 0..3 { q[m] += edges[n] * m as f64; }
        }
    }
}

fn main() -> Result<(), foehn::Error> {
    let edges = [0, 1, 4, 9, 16, 25, 36].map(|n| f64::from(n) / 7.0);
    let x = Array3::from_shape_fn((19, 4, 3), |(i, j, k)| ((i + 5 * j + 3 * k) % 16) as f64 / 3.0);
    let mut q = Array4::from_shape_fn((19, 4, 3, 3), |(i, j, k, m)| (i + j + k + m) as f64 / 11.0);

    bin(&Domain::new([19, 4, 3]), q.view_mut(), &edges, x.view())?;
    q.iter().for_each(|it| println!("{:016X}", it.to_bits()));
    Ok(())
}
