//! Diffuses a hot spot, and checks with a reduction that its heat is conserved.
//!
//!     cargo run --release --example smooth

use foehn::{Domain, Field};

foehn::stencil! {
    fn laplacian<T: Float>(f: Field<T>) -> T {
        f[i + 1] + f[i - 1] + f[j + 1] + f[j - 1] - 4.0 * f
    }

    /// One explicit step of the heat equation.
    pub fn diffuse<T: Float>(now: &Field<T>, next: &mut Field<T>, rate: T) {
        for k in k_start..=k_end {
            next = now + rate * laplacian(now);
        }
    }

    /// The sum and the largest value.
    pub fn measure(q: &Field<f64>) -> (f64, f64) {
        let mut total: Sum<f64>;
        let mut peak: Max<f64>;
        for k in k_start..=k_end {
            total += q;
            peak.include(q);
        }
        (total, peak)
    }
}

fn main() -> Result<(), foehn::Error> {
    let dom = Domain::new([66, 66, 8]).with_halo(Diffuse::<f64>::HALO);
    let mut now: Field<f64> = Field::from_fn(&dom, |(i, j, _)| f64::from((i, j) == (33, 33)));
    let mut next = Field::<f64>::zeros(&dom);

    let mut step = Diffuse::new(&dom)?;
    for _ in 0..30 {
        step.run(now.view(), next.view_mut(), 0.125)?;
        std::mem::swap(&mut now, &mut next);
    }

    let (total, peak) = measure(&dom, now.view())?;
    println!("after 30 steps the heat is {total:.6} and the peak {peak:.6}");
    assert!((total - 8.0).abs() < 1e-12 && peak < 0.03);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
