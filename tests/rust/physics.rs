//! Data dimensions, tables, open loops, computed levels and structs, compiled and held to plain
//! loops. The rows are long enough for whole vectors and a remainder.

use foehn::ndarray::{Array2, Array3, Array4, Array5, ShapeBuilder, s};
use foehn::{Domain, Field};

const SIZE: [usize; 3] = [21, 3, 6];

foehn::stencil! {
    pub fn bin(q: &mut Field<[f64; 3]>, edges: &[f64], x: &Field<f64>) {
        for k in .. {
            let mut n = 0;
            while edges[n] < x { n += 1; }
            for m in 0..3 { q[m] += edges[n] * m as f64; }
        }
    }

    /// Its loop keeps no variable.
    pub fn stamp(q: &mut Field<[f64; 3]>, x: &Field<f64>, times: i32) {
        for k in .. {
            for _ in 0..times { q[1] = x; }
        }
    }

    pub fn look_up(rows: &[[i32; 3]], cube: &[[[i32; 2]; 3]; 2], ragged: &[[i32]], out: &mut Field<i32>) {
        for k in .. { out = rows[i][j] + cube[k][j][i % 2] + ragged[j][k] * ragged[0].len(); }
    }

    fn slope(f: Field<f64>) -> f64 { f[i + 1] - f }

    pub fn spread(q: &Field<[f64]>, limit: &Field<f64>, out: &mut Field<[f64]>) {
        for k in .. {
            for m in 0..q.len() {
                if q[m] > limit { break; }
                let flux = limit * slope(q[m]);
                out[m] = flux - flux[i - 1];
            }
        }
    }

    /// Solves `a x = b` at each point by elimination.
    pub fn solve(a: &Field<[[f64; 5]; 5]>, b: &mut Field<[f64; 5]>) {
        for k in .. {
            let mut m = a;
            for p in 0..5 {
                for r in p + 1..5 {
                    let factor = m[r][p] / m[p][p];
                    for c in p..5 { m[r][c] -= factor * m[p][c]; }
                    b[r] -= factor * b[p];
                }
            }
            for r in (0..5).rev() {
                for c in r + 1..5 { b[r] -= m[r][c] * b[c]; }
                b[r] /= m[r][r];
            }
        }
    }

    /// Each level from the top down drops a part of its water some levels, or onto the ground.
    pub fn fall(q: &mut Field<f64>, total: &mut Field<f64>, speed: &Field<i32>, top: &Field<i32, IJ>) {
        for k in top.. {
            let part = 0.25 * q;
            q -= part;
            q[k + speed] += part;
        }
        for k in .. { total[k + 1] = total + q / q[k_end + 1]; }
    }
}

foehn::stencil! {
    #[derive(Clone, Copy)]
    struct Newton<T: Float> { tolerance: T, most: i32 }
    struct Params<T: Float> { newton: Newton<T>, scale: [T; 2] }

    fn root<T: Float>(x: T, p: &Newton<T>) -> (T, i32) {
        let (mut y, mut steps) = (x, 0);
        loop {
            let step = (y - x / y) * 0.5;
            if step.abs() < p.tolerance || steps == p.most { return (y, steps); }
            y -= step;
            steps += 1;
        }
    }

    fn add<T: Float>(sum: &mut T, x: T) { *sum += x; }

    fn roots<T: Float>(x: &mut Field<T>, p: &Params<T>) {
        for k in .. {
            let (y, steps) = if x > 0.0 { root(x, &p.newton) } else { (0.0, 0) };
            assert!(steps <= p.newton.most);
            add(&mut x, y * p.scale[steps % 2]);
        }
    }
}

fn noise(i: usize, j: usize, k: usize, m: usize) -> f64 {
    ((i * 31 + j * 17 + k * 7 + m * 43 + i * j) % 101) as f64 / 7.0
}

/// Runs a test with i contiguous, and with the last axis contiguous.
fn in_both_layouts(test: impl Fn(bool)) {
    [true, false].into_iter().for_each(test);
}

fn volume(is_fortran: bool, levels: usize) -> Array3<f64> {
    let shape = (SIZE[0], SIZE[1], levels).set_f(is_fortran);
    Array3::from_shape_fn(shape, |(i, j, k)| noise(i, j, k, 99))
}

fn tracers(is_fortran: bool, count: usize) -> Array4<f64> {
    let shape = (SIZE[0], SIZE[1], SIZE[2], count).set_f(is_fortran);
    Array4::from_shape_fn(shape, |(i, j, k, m)| noise(i, j, k, m))
}

#[test]
fn a_search_through_a_table() {
    let edges: Vec<_> = (0..600).map(|n| f64::from(n) / 40.0).collect();
    in_both_layouts(|is_fortran| {
        let (mut q, x) = (tracers(is_fortran, 3), volume(is_fortran, SIZE[2]));
        let mut expected = q.clone();
        for ((i, j, k, m), q) in expected.indexed_iter_mut() {
            *q += edges.iter().find(|&&edge| edge >= x[[i, j, k]]).unwrap() * m as f64;
        }
        bin(&Domain::new(SIZE), q.view_mut(), &edges, x.view()).unwrap();
        assert_eq!(q, expected);
    });
}

#[test]
fn a_loop_that_only_stores() {
    let (mut q, x) = (tracers(true, 3), volume(true, SIZE[2]));
    let mut expected = q.clone();
    for times in [0, 2] {
        stamp(&Domain::new(SIZE), q.view_mut(), x.view(), times).unwrap();
        assert_eq!(q, expected);
        expected.slice_mut(s![.., .., .., 1]).assign(&x);
    }
}

#[test]
fn tables_of_several_dimensions() {
    let rows = [[1, 2, 3], [4, 5, 6]];
    let cube = [[[10, 20], [30, 40], [50, 60]], [[70, 80], [90, 100], [110, 120]]];
    let ragged = Array2::from_shape_fn((4, 3), |(k, j)| 1000 * (3 * k + j) as i32).reversed_axes();
    let mut out = Field::<i32>::zeros(&Domain::new(SIZE));
    look_up(&Domain::new(SIZE), &rows, &cube, ragged.view(), out.view_mut()).unwrap();
    for ((i, j, k), &found) in out.indexed_iter() {
        assert_eq!(found, rows[i.min(1)][j] + cube[k.min(1)][j][i % 2] + ragged[[j, k.min(3)]] * 4);
    }
}

#[test]
fn wrong_data_dimensions_are_refused_by_name() {
    let (domain, x) = (Domain::new(SIZE), volume(true, SIZE[2]));
    for (count, edges, name) in [(4, &[99.0][..], "`q`"), (3, &[], "`edges`")] {
        let mut q = Field::<f64>::zeros_with_data(&domain, count);
        let error = bin(&domain, q.view_mut(), edges, x.view()).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains("data dimension"), "{error}");
        assert!(q.iter().all(|&it| it == 0.0));
    }
}

#[test]
fn the_halos_of_all_tracers_are_filled() {
    let (domain, mut q) = (Domain::new(SIZE).with_halo(Spread::HALO), tracers(true, 4));
    let periodic = foehn::Boundary::Periodic;
    Spread::new(&domain).unwrap().fill_halos(periodic, q.view_mut(), None, None).unwrap();
    assert_eq!(q.slice(s![0, .., .., ..]), q.slice(s![SIZE[0] - 2, .., .., ..]));
}

#[test]
fn a_loop_over_tracers_that_points_leave_at_different_trips() {
    in_both_layouts(|is_fortran| {
        let (q, limit) = (tracers(is_fortran, 11), volume(is_fortran, SIZE[2]) + 4.0);
        let (mut out, mut expected) = (q.clone(), q.clone());
        let flux = |i, j, k, m| limit[[i, j, k]] * (q[[i + 1, j, k, m]] - q[[i, j, k, m]]);
        for ((i, j, k), &limit) in
            limit.indexed_iter().filter(|it| (1..SIZE[0] - 1).contains(&it.0.0))
        {
            for m in (0..11).take_while(|&m| q[[i, j, k, m]] <= limit) {
                expected[[i, j, k, m]] = flux(i, j, k, m) - flux(i - 1, j, k, m);
            }
        }
        spread(&Domain::new(SIZE).with_halo(Spread::HALO), q.view(), limit.view(), out.view_mut())
            .unwrap();
        assert_eq!(out, expected);
    });
}

#[test]
fn a_matrix_at_each_point() {
    in_both_layouts(|is_fortran| {
        let entry = |(i, j, k, r, c)| noise(i, j, k, 5 * r + c) + if r == c { 80.0 } else { 0.0 };
        let a = Array5::from_shape_fn((SIZE[0], SIZE[1], SIZE[2], 5, 5).set_f(is_fortran), entry);
        let (b, mut x) = (tracers(is_fortran, 5), tracers(is_fortran, 5));
        solve(&Domain::new(SIZE), a.view(), x.view_mut()).unwrap();
        for ((i, j, k, r), b) in b.indexed_iter() {
            let product: f64 = (0..5).map(|c| a[[i, j, k, r, c]] * x[[i, j, k, c]]).sum();
            assert!((product - b).abs() < 1e-13, "{product} is not {b}");
        }
    });
}

#[test]
fn writes_at_other_levels_between_the_bounds_of_each_column() {
    let [ni, nj, nk] = SIZE;
    in_both_layouts(|is_fortran| {
        let (mut q, mut total) = (volume(is_fortran, nk + 1) + 1.0, volume(is_fortran, nk + 1));
        let speed = volume(is_fortran, nk).mapv(|x| x as i32 % 4);
        let top =
            Array2::from_shape_fn((ni, nj).set_f(is_fortran), |(i, j)| (i + j) as i32 % 9 - 1);
        let mut expected = (q.clone(), total.clone());
        for ((i, j), &top) in top.indexed_iter() {
            let mut q = expected.0.slice_mut(s![i, j, ..]);
            let mut total = expected.1.slice_mut(s![i, j, ..]);
            for k in top.max(0) as usize..nk {
                let part = 0.25 * q[k];
                q[k] -= part;
                q[nk.min(k + speed[[i, j, k]] as usize)] += part;
            }
            (0..nk).for_each(|k| total[k + 1] = total[k] + q[k] / q[nk]);
        }
        fall(&Domain::new(SIZE), q.view_mut(), total.view_mut(), speed.view(), top.view()).unwrap();
        assert_eq!((q, total), expected);
    });
}

#[test]
fn a_generic_struct_steers_an_iteration() {
    let p = Params { newton: Newton { tolerance: 1e-3_f32, most: 4 }, scale: [2.0, -3.0] };
    in_both_layouts(|is_fortran| {
        let mut x = volume(is_fortran, SIZE[2]).mapv(|x| x as f32 - 2.0);
        let expected = x.mapv(|x| {
            let (mut y, mut steps) = (x.max(0.0), 0);
            while x > 0.0 && steps < 4 && ((y - x / y) * 0.5).abs() >= 1e-3 {
                y -= (y - x / y) * 0.5;
                steps += 1;
            }
            x + y * p.scale[steps % 2]
        });
        roots(&Domain::new(SIZE), x.view_mut(), &p).unwrap();
        assert_eq!(x, expected);
    });
}
