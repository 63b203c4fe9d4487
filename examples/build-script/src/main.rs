//! Solves Laplace's equation with stencils that build.rs compiled to C.
//!
//!     cargo run --release -p foehn-example-build-script

use foehn::{Domain, Field};

foehn::include_stencils!("kernels");

fn main() -> Result<(), foehn::Error> {
    let dom = Domain::new([14, 12, 2]).with_halo(Relax::HALO);
    // It solves the equation, so it is what its own boundary values lead to.
    let exact: Field<f64> = Field::from_fn(&dom, |(i, j, _)| (i * j) as f64);
    let [is, js, _] = dom.interior();
    let mut phi = exact.clone();
    phi.slice_mut(foehn::ndarray::s![is, js, ..]).fill(0.0);
    let mut next = phi.clone();

    let (mut step, mut steps) = (Relax::new(&dom)?, 0);
    while distance(&dom, phi.view(), exact.view())? > 1e-6 && steps < 2_000 {
        step.run(phi.view(), next.view_mut(), 0.9, &mut steps)?;
        std::mem::swap(&mut phi, &mut next);
    }
    println!("converged in {steps} steps");
    assert!((100..2_000).contains(&steps));

    let stations = foehn::Sparse::from_entries([14, 12], [([3, 4], 0.5), ([10, 2], 0.5)])?;
    let mut profile = foehn::ndarray::Array1::zeros(2);
    probe(&stations, phi.view(), profile.view_mut())?;
    assert!(profile.iter().all(|mean| (mean - 16.0).abs() < 1e-4));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}

#[test]
fn a_field_that_is_too_small_is_refused() {
    let dom = Domain::new([4, 4, 1]);
    let (phi, mut out) = (Field::<f64>::zeros(&dom), Field::<f64>::zeros(&dom));
    let error = relax(&dom, phi.view(), out.view_mut(), 1.0, &mut 0).unwrap_err().to_string();
    assert!(error.starts_with("relax: field `phi` is too small along i"), "{error}");
}

#[test]
#[cfg(debug_assertions)]
fn a_debug_build_finds_an_overflow() {
    let dom = Domain::new([4, 4, 1]).with_halo(Relax::HALO);
    let phi: Field<f64> = Field::from_fn(&dom, |at| if at == (2, 2, 0) { f64::MAX } else { 0.0 });
    let mut out = phi.clone();
    let error = relax(&dom, phi.view(), out.view_mut(), 2.0, &mut 0).unwrap_err().to_string();
    assert!(error.contains("at i = 1, j = 1, k = 0") && error.contains("relax.cpp:13:"), "{error}");
}
