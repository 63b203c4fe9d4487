//! Constructs that are hard on the compiler, compiled and held to plain loops.

use foehn::Domain;
use foehn::ndarray::{Array2, Array3, s};

foehn::stencil! {
    pub fn cascade(depth: &Field<i32, IJ>, q: &mut Field<f64>) {
        for k in 3.. {
            q = 2.0 * q.at(k - depth) - q.at(5);
        }
    }

    pub fn damp(q: &mut Field<f64>, n: i32) {
        for k in 0..n {
            q *= 0.5;
        }
    }

    fn f(q: Field<f64>) -> f64 {
        0.5 * q + 0.125 * (q[i + 1] + q[i - 1] + q[j + 1] + q[j - 1])
    }

    pub fn smooth(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. {
            y = f(f(f(f(f(f(f(f(x))))))));
        }
    }
}

fn noise(shape: [usize; 3]) -> Array3<f64> {
    Array3::from_shape_fn(shape, |(i, j, k)| ((i * 31 + j * 17 + k * 7 + i * j) % 101) as f64 / 7.0)
}

#[test]
fn a_computed_level_sees_what_the_sweep_has_written() {
    let mut q = noise([9, 3, 8]);
    let depth = Array2::from_shape_fn([9, 3], |(i, j)| ((i + j) % 4) as i32);
    let mut expected = q.clone();
    for ((i, j), &depth) in depth.indexed_iter() {
        let mut column = expected.slice_mut(s![i, j, ..]);
        (3..8).for_each(|k| column[k] = 2.0 * column[k - depth as usize] - column[5]);
    }
    cascade(&Domain::new([9, 3, 8]), depth.view(), q.view_mut()).unwrap();
    assert_eq!(q, expected);
}

#[test]
fn an_exclusive_bound_counts_from_no_level_to_all() {
    for n in 0..=4 {
        let (mut q, mut expected) = (noise([2, 2, 4]), noise([2, 2, 4]));
        expected.slice_mut(s![.., .., ..n]).mapv_inplace(|q| q * 0.5);
        damp(&Domain::new([2, 2, 4]), q.view_mut(), n).unwrap();
        assert_eq!(q, expected);
    }
    assert!(damp(&Domain::new([2, 2, 4]), noise([2, 2, 4]).view_mut(), 5).is_err());
}

#[test]
fn a_five_point_function_nests_eight_deep() {
    let x = noise([21, 19, 2]);
    // Each round loses one point on every side.
    let expected = (0..8).fold(x.clone(), |q, _| {
        let (ni, nj, nk) = q.dim();
        Array3::from_shape_fn([ni - 2, nj - 2, nk], |(i, j, k)| {
            let at = |di, dj| q[[i + di, j + dj, k]];
            0.5 * at(1, 1) + 0.125 * (at(2, 1) + at(0, 1) + at(1, 2) + at(1, 0))
        })
    });
    let mut y = x.clone();
    smooth(&Domain::new([21, 19, 2]).with_halo(Smooth::HALO), x.view(), y.view_mut()).unwrap();
    assert_eq!(y.slice(s![8..13, 8..11, ..]), expected);
}
