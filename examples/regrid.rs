//! Regrids a 3-D field with sparse bilinear weights, and diffuses the result.
//!
//!     cargo run --release --example regrid

use foehn::{Domain, Field, Sparse};

foehn::stencil! {
    /// The format is all that says how the weights are stored. This one has j outside, as fields do.
    #[tensor(weights = "dense,dense,compressed,singleton:1,0,3,2")]
    fn regrid(weights: &Sparse<f64>, coarse: &Field<f64>, fine: &mut Field<f64>) {
        fine(i, j, k) = weights(i, j, p, q) * coarse(p, q, k);
    }

    fn diffuse(phi: &Field<f64>, out: &mut Field<f64>, rate: f64) {
        for k in .. {
            out = phi + rate * (phi[i + 1] + phi[i - 1] + phi[j + 1] + phi[j - 1] - 4.0 * phi);
        }
    }
}

const COARSE: usize = 17;
const REFINEMENT: usize = 4;
const FINE: usize = (COARSE - 1) * REFINEMENT + 1;
const LEVELS: usize = 10;

/// The two coarse points around a fine one, with their weights.
fn neighbours(fine: usize) -> [(usize, f64); 2] {
    let left = (fine / REFINEMENT).min(COARSE - 2);
    let share = fine as f64 / REFINEMENT as f64 - left as f64;
    [(left, 1.0 - share), (left + 1, share)]
}

fn main() -> Result<(), foehn::Error> {
    let along_one_axis = || (0..FINE).flat_map(|i| neighbours(i).map(|(p, weight)| (i, p, weight)));
    let entries = along_one_axis()
        .flat_map(|(i, p, a)| along_one_axis().map(move |(j, q, b)| ([i, j, p, q], a * b)));
    let weights = Sparse::from_entries([FINE, FINE, COARSE, COARSE], entries)?;

    // A ridge along j that grows with height.
    let ridge = |(p, _, k): (usize, usize, usize)| if p == COARSE / 2 { k as f64 } else { 0.0 };
    let coarse: Field<f64> = Field::from_fn(&Domain::new([COARSE, COARSE, LEVELS]), ridge);
    let dom = Domain::new([FINE, FINE, LEVELS]).with_halo(Diffuse::HALO);
    let (mut fine, mut smooth) = (Field::<f64>::zeros(&dom), Field::<f64>::zeros(&dom));

    regrid(&weights, coarse.view(), fine.view_mut())?;
    diffuse(&dom, fine.view(), smooth.view_mut(), 0.125)?;

    let (crest, flank) = ([FINE / 2, 20, 8], [FINE / 2 + 1, 20, 8]);
    println!("the crest falls from {} to {}", fine[crest], smooth[crest]);
    assert_eq!((fine[crest], fine[flank]), (8.0, 6.0));
    assert_eq!((smooth[crest], smooth[flank]), (7.5, 6.0));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
