//! `fill_halos`, against the cell that each one should repeat.

use foehn::Boundary::{Keep, Periodic, Value, ZeroGradient};
use foehn::ndarray::{Array1, Array3, Array4, s};
use foehn::{Boundary, Domain, Halo};

foehn::stencil! {
    pub fn edges<T: Float>(wide: &Field<T>, along: &Field<i16, J>, out: &mut Field<T>) {
        for k in .. {
            out = wide[[i - 3, j + 4, k - 1]] + wide[[i + 2, j - 1, k + 1]] + along[j - 2] as T;
        }
    }
}

const HALO: Halo = Halo { low: [4, 2, 1], high: [2, 5, 2] };
const READ: [(i64, i64); 3] = [(3, 2), (1, 4), (1, 1)];

fn domain(points: [usize; 3]) -> Domain {
    Domain::new([0, 1, 2].map(|it| HALO.low[it] + points[it] + HALO.high[it])).with_halo(HALO)
}

fn label([i, j, k]: [i64; 3]) -> f64 {
    (i + 100 * j + 10_000 * k) as f64
}

/// `at` counts from the first interior point.
fn expected(mut at: [i64; 3], points: [i64; 3], along: [Boundary; 3]) -> f64 {
    if !(0..3).all(|axis| (-READ[axis].0..points[axis] + READ[axis].1).contains(&at[axis])) {
        return label(at);
    }
    for axis in (0..3).rev() {
        match along[axis] {
            Value(value) if !(0..points[axis]).contains(&at[axis]) => return value,
            Periodic => at[axis] = at[axis].rem_euclid(points[axis]),
            ZeroGradient => at[axis] = at[axis].clamp(0, points[axis] - 1),
            _ => {}
        }
    }
    label(at)
}

#[test]
fn exactly_the_cells_that_are_read_are_filled() {
    let inner = |(i, j, k): (usize, usize, usize)| [i as i64 - 4, j as i64 - 2, k as i64 - 1];
    for points in [[6, 5, 3], [2, 3, 1], [1, 1, 2]] {
        let dom = domain(points);
        let op = Edges::<f64>::new(&dom).unwrap();
        for choice in 0..64 {
            let kinds = |axis| [Keep, Periodic, ZeroGradient, Value(0.5 + axis as f64)];
            let along = [0, 1, 2].map(|axis: usize| kinds(axis)[choice >> (2 * axis) & 3]);
            let mut wide = Array3::from_shape_fn(dom.size(), |at| label(inner(at)));
            op.fill_halos(along, wide.view_mut(), None, None).unwrap();
            let want = |at| expected(inner(at), points.map(|it| it as i64), along);
            assert_eq!(wide, Array3::from_shape_fn(dom.size(), want), "{along:?}");
        }
    }
}

#[test]
fn a_field_that_is_too_small_is_refused_before_any_is_written() {
    let dom = domain([2, 3, 1]);
    let op = Edges::<f32>::new(&dom).unwrap();
    let (mut wide, mut row) = (Array3::zeros(dom.size()), Array1::zeros(10));
    let refusal = op.fill_halos(Value(1e9), wide.view_mut(), row.slice_mut(s![..4]), None);
    let words =
        "edges: field `along` is too small along j: the stencil reaches 1 beyond its high end";
    assert_eq!((refusal.unwrap_err().to_string().as_str(), wide.sum()), (words, 0.0));

    // No level above the interior is needed, since k is kept.
    op.fill_halos(Value(1e9), wide.slice_mut(s![.., .., ..2]), row.view_mut(), None).unwrap();
    assert_eq!((wide[[1, 1, 0]], wide[[4, 2, 0]]), (1e9, 0.0));
    assert_eq!(row.slice(s![..3]).to_vec(), [i16::MAX, i16::MAX, 0]);
}

#[test]
fn a_cell_is_filled_with_all_its_elements_and_a_column_on_all_its_levels() {
    foehn::stencil! {
        pub fn surface(q: &Field<[f64; 2]>, weights: &[f64], p: &Field<f64>, out: &mut Field<f64>) {
            for k in .. { out = q[i - 1][1] * weights[0] + p[[i - 1, k_end + 1]]; }
        }
    }
    let op = Surface::new(&Domain::new([3, 1, 2]).with_halo(Surface::HALO)).unwrap();
    let mut q = Array4::from_shape_fn((3, 1, 2, 2), |(i, _, k, m)| (100 * i + 10 * k + m) as f64);
    let mut p = Array3::from_shape_fn((3, 1, 4), |(i, _, k)| (100 * i + k) as f64);
    let refusal = op.fill_halos(Periodic, q.slice_mut(s![.., .., .., ..1]), p.view_mut(), None);
    assert!(refusal.unwrap_err().to_string().contains("`q` has 1 elements") && p[[0, 0, 0]] == 0.0);

    op.fill_halos(Periodic, q.view_mut(), p.view_mut(), None).unwrap();
    assert_eq!(Vec::from_iter(q.slice(s![0, 0, .., ..])), [&200.0, &201.0, &210.0, &211.0]);
    assert_eq!(p.slice(s![0, 0, ..]).to_vec(), [200.0, 201.0, 202.0, 203.0]);
    op.fill_halos([Keep, Keep, ZeroGradient], None, p.view_mut(), None).unwrap();
    assert_eq!(p.slice(s![1, 0, ..]).to_vec(), [100.0, 101.0, 101.0, 101.0]);
}
