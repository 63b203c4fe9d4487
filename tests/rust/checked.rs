//! `#![checked]` reports a planted fault with its point and its lines of this file.

use foehn::{Domain, Field};

foehn::stencil! {
    #![checked]

    fn ratio(a: f64, b: f64) -> f64 { a / b } // the fault

    pub fn thin(mass: &Field<f64>, depth: &Field<f64>, out: &mut Field<f64>) {
        for k in .. {
            out = if depth > 1.0 { 0.0 } else { ratio(mass, depth) }; // the call
        }
    }
}

fn thinned(holes: &[(usize, usize, usize)]) -> Result<Field<f64>, foehn::Error> {
    let dom = Domain::new([37, 64, 5]);
    let mass: Field<f64> = Field::from_fn(&dom, |_| 3.0);
    let depth: Field<f64> = Field::from_fn(&dom, |at| if holes.contains(&at) { 0.0 } else { 0.5 });
    let mut out = Field::zeros(&dom);
    thin(&dom, mass.view(), depth.view(), out.view_mut()).map(|()| out)
}

#[test]
fn a_run_without_a_fault_gives_its_results() {
    assert!(thinned(&[]).unwrap().iter().all(|&it| it == 6.0));
}

#[test]
fn the_first_fault_is_the_same_on_any_number_of_threads() {
    let line_of =
        |end| 1 + include_str!("checked.rs").lines().position(|it| it.ends_with(end)).unwrap();
    for threads in [1, 2, 7] {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let holes = [(0, 0, 3), (36, 1, 2), (35, 60, 2)];
        let said = pool.install(|| thinned(&holes)).unwrap_err().to_string();
        assert!(said.contains("a NaN or an infinity at i = 35, j = 60, k = 2"), "{said}");
        assert!(said.contains("{ a / b }"), "{said}");
        for end in ["// the fault", "// the call"] {
            assert!(said.contains(&format!("checked.rs:{}:", line_of(end))), "{said}");
        }
    }
}
