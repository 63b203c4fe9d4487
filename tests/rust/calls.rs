//! The calling convention: layouts, refusals, results and threads.

use foehn::ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder, s};
use foehn::{Domain, Field, Halo};

foehn::stencil! {
    pub fn slope(h: &Field<f64>, weight: &Field<f64, IJ>, out: &mut Field<f64>, dx: f64) {
        for k in k_start..=k_end {
            let mean = 0.5 * (h + h[k + 1]);
            out = weight * (mean[i + 1] - mean[[i - 2, j - 1]]) / dx;
        }
    }

    pub fn statistics<T: Float>(q: &Field<T>, wet: &Field<bool, IJ>) -> (T, T, i64) {
        let mut total: Sum<T>;
        let mut peak: Max<T>;
        let mut count: Sum<i64>;
        for k in .. {
            if wet { total += q; peak.include(q); count += 1; }
        }
        (total, peak, count)
    }

    pub fn classify(q: &Field<f32>, class: &mut Field<i16>, is_high: &mut Field<bool>, top: i32) {
        for k in top.. {
            class = q as i16 + j as i16;
            is_high = q > q.at(top);
        }
    }
}

fn value((i, j, k): (usize, usize, usize)) -> f64 {
    ((i * 31 + j * 17 + k * 7 + i * j * k) % 101) as f64 / 7.0
}

fn domain() -> Domain {
    Domain::new([23, 6, 4]).with_halo(Halo { low: [2, 1, 0], high: [1, 0, 0] })
}

fn expected_slope() -> Array3<f64> {
    let mean = |i, j, k| 0.5 * (value((i, j, k)) + value((i, j, k + 1)));
    Array3::from_shape_fn((23, 6, 4), |(i, j, k)| match (i, j) {
        (2..22, 1..) => 3.0 * (mean(i + 1, j, k) - mean(i - 2, j - 1, k)) / 0.7,
        _ => 0.0,
    })
}

#[test]
fn every_layout_gives_the_same_values() {
    let weight = Array1::from_elem(1, 3.0);
    let weight = weight.broadcast((23, 6)).unwrap();
    let mut op = Slope::new(&domain()).unwrap();
    for (h_is_fortran, out_is_fortran) in [(false, false), (true, true), (true, false)] {
        let h = Array3::from_shape_fn((23, 6, 5).set_f(h_is_fortran), value);
        let mut out = Array3::zeros((23, 6, 4).set_f(out_is_fortran));
        op.run(h.view(), weight, out.view_mut(), 0.7).unwrap();
        assert_eq!(out, expected_slope());
    }

    // The input and the output interleave in one array, and both run backward along j.
    let mut both = Array3::zeros((46, 6, 5));
    let (mut h, mut out) = both.multi_slice_mut((s![0..;2, ..;-1, ..], s![1..;2, ..;-1, ..4]));
    h.assign(&Array3::from_shape_fn((23, 6, 5), value));
    op.run(h.view(), weight, out.view_mut(), 0.7).unwrap();
    assert_eq!(out, expected_slope());

    let h: Field<f64> = Field::from_fn(&Domain::new([23, 6, 5]), value);
    let mut out: Field<f64> = Field::zeros(&domain());
    slope(&domain(), h.view(), weight, out.view_mut(), 0.7).unwrap();
    assert_eq!(out.view(), expected_slope());
}

#[test]
fn a_faulty_call_is_refused_by_name_and_writes_nothing() {
    let refusal = |domain: Domain, h: (usize, usize, usize), weight: (usize, usize)| {
        let (h, weight, mut out) =
            (Array3::ones(h), Array2::ones(weight), Array3::ones((23, 6, 4)));
        let error = slope(&domain, h.view(), weight.view(), out.view_mut(), 1.0).unwrap_err();
        assert!(out.iter().all(|&cell| cell == 1.0));
        error.to_string()
    };
    let too_small = |field: &str, axis: &str, amount: &str, end: &str| {
        format!(
            "slope: field `{field}` is too small along {axis}: the stencil reaches {amount} beyond its {end} end"
        )
    };
    assert_eq!(refusal(domain(), (23, 6, 4), (23, 6)), too_small("h", "k", "1", "high"));
    assert_eq!(refusal(domain(), (23, 6, 5), (0, 6)), too_small("weight", "i", "22", "high"));
    assert_eq!(
        refusal(domain().with_halo([1, 1, 0]), (23, 6, 5), (23, 6)),
        too_small("h", "i", "1", "low")
    );
    assert_eq!(
        refusal(domain().with_halo([2, 3, 0]), (23, 6, 5), (23, 6)),
        "slope: the size along j is 6, which halos of 3 and 3 use up"
    );
    assert!(refusal(domain().with_halo([usize::MAX; 3]), (1, 1, 1), (1, 1)).contains("use up"));
    assert!(refusal(Domain::new([1 << 30; 3]), (1, 1, 1), (1, 1)).contains("too large"));
}

#[test]
fn the_halo_and_the_c_are_constants() {
    const HALO: Halo = Slope::HALO;
    assert_eq!(HALO, Halo { low: [2, 1, 0], high: [1, 0, 1] });
    assert!(Slope::C_HEADER.contains("int slope_run(slope_object *self"));
    assert!(Slope::C_SOURCE.contains("#include \"slope.h\""));
    assert!(
        ["f32", "f64"]
            .iter()
            .all(|ty| Statistics::<f32>::C_HEADER.contains(&format!("statistics_{ty}_run(")))
    );
}

#[test]
fn reductions_have_the_same_bits_on_any_number_of_threads() {
    let domain = Domain::new([37, 29, 11]);
    let q = Array3::from_shape_fn((37, 29, 11), |at| value(at) as f32);
    let wet = Array2::from_shape_fn((37, 29), |(i, j)| (i + j) % 3 > 0);
    let columns = || q.lanes(Axis(2)).into_iter().zip(&wet).filter(|it| *it.1).map(|it| it.0);
    let total: f32 = columns().map(|column| column.iter().sum::<f32>()).sum();
    let expected = (total, 100.0 / 7.0, 11 * columns().count() as i64);
    // The object is made for one thread, and then finds itself in larger pools.
    let pool = |threads| rayon_core::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let mut op = pool(1).install(|| Statistics::new(&domain).unwrap());
    for threads in [1, 2, 7] {
        assert_eq!(pool(threads).install(|| op.run(q.view(), wet.view())), Ok(expected));
    }
    let dry = Array2::from_elem((37, 29), false);
    assert_eq!(
        statistics(&domain, q.mapv(f64::from).view(), dry.view()),
        Ok((0.0, f64::NEG_INFINITY, 0))
    );
}

#[test]
fn integer_and_boolean_fields_and_a_level_that_the_caller_gives() {
    let domain = Domain::new([2, 2, 3]);
    let q: Field<f32> = Field::from_fn(&domain, |(_, _, k)| [9.0, 1.5, 2.5][k]);
    let (mut class, mut is_high) = (Field::<i16>::zeros(&domain), Field::<bool>::zeros(&domain));
    let mut run = |top| classify(&domain, q.view(), class.view_mut(), is_high.view_mut(), top);
    assert_eq!(run(3).unwrap_err().to_string(), "classify: level `top` is 3, outside 0 to 2");
    run(1).unwrap();
    assert_eq!(class.slice(s![0, 1, ..]).to_vec(), [0, 2, 3]);
    assert_eq!(is_high.slice(s![0, 1, ..]).to_vec(), [false, false, true]);
}
