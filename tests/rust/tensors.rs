//! Tensor functions as their callers meet them. Random programs are tested in `fuzz/`.

use foehn::Sparse;
use foehn::ndarray::{Array1, Array2, arr1, arr2, s};

foehn::stencil! {
    #[tensor(a = "csc", t = "compressed")]
    fn residual(a: &Sparse<f32>, x: &Array<f32>, scale: f32, r: &mut Array<f32>, norm: &mut f32) {
        let t(i) = a(i, j) * x(j);
        r(i) = scale * (x(i) - t(i)) / 2;
        norm = r(i) * r(i);
    }

    #[tensor(turned = "coo")]
    fn square(a: &Sparse<f64>, b: &mut Sparse<f64>, turned: &mut Sparse<f64>, y: &mut Array<f64>) {
        b(i, k) = a(i, j) * a(j, k);
        turned(k, i) = b(i, k);
        y(i) = b(i, k);
    }

    #[tensor]
    fn apply(a: &Sparse<f64>, x: &Array<f64>, y: &mut Array<f64>) {
        y(i) = a(i, j) * x(j);
    }

    #[tensor(r#type = "dense,singleton")]
    fn pick(r#type: &Sparse<f64>, out: &Array<f64>, first: &mut Array<f64>) {
        first(end, r#loop) = r#type(end, work) * out(work, r#loop);
    }
}

#[test]
fn views_may_have_any_strides() {
    let a = Sparse::from_entries([2, 2], [([0, 1], 2.0), ([1, 1], -1.0)]).unwrap();
    let (x, mut r, mut norm) = (arr1(&[3.0, 9.0, 1.0]), Array1::from_elem(4, 7.0), 0.0);
    residual(&a, x.slice(s![..;-2]), 4.0, r.slice_mut(s![..;2]), &mut norm).unwrap();
    assert_eq!((r, norm), (arr1(&[-10.0, 7.0, 12.0, 7.0]), 244.0));
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let outside = Sparse::from_entries([2, 2], [([0, 0], 1.0), ([0, 2], 1.0)]).unwrap_err();
    assert_eq!(outside.to_string(), "entry 1 at [0, 2] lies outside the shape [2, 2]");
    let call = |weights: &Sparse<f64>, rows| {
        let mut picked = Array2::zeros((rows, 1));
        let outcome = pick(weights, arr2(&[[5.0], [7.0]]).view(), picked.view_mut());
        outcome.map(|()| picked).map_err(|error| error.to_string())
    };
    let one = Sparse::from_entries([2, 2], [([0, 1], 2.0)]).unwrap();
    assert_eq!(call(&one, 2), Ok(arr2(&[[14.0], [0.0]])));
    let said = "pick: `first` has the length 3 along mode 0, but must match the 2 of `type`";
    assert_eq!(call(&one, 3), Err(said.into()));
    let two = Sparse::from_entries([2, 2], [([0, 1], 2.0), ([0, 0], 1.0)]).unwrap();
    assert!(call(&two, 2).unwrap_err().contains("`type` does not fit its format"));
    assert!(call(&Sparse::default(), 2).unwrap_err().contains("`type` has the shape [0]"));
}

#[test]
fn threads_assemble_the_same_result() {
    const N: usize = 10_000;
    let entries = (0..N).flat_map(|i| [([i, i], 1.0), ([i, (i + 7) % N], 2.0)]);
    let a = Sparse::from_entries([N, N], entries).unwrap();
    let row =
        |i: usize| [(0, 1.0), (7, 4.0), (14, 4.0)].map(|(by, it)| (vec![i, (i + by) % N], it));
    let mut expected: Vec<_> = (0..N).flat_map(row).collect();
    expected.sort_by(|a, b| a.0.cmp(&b.0));
    let (mut b, mut turned, mut y) = (Sparse::default(), Sparse::default(), Array1::zeros(N));
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| square(&a, &mut b, &mut turned, y.view_mut())).unwrap();
    assert_eq!((b.entries(), y), (expected.clone(), Array1::from_elem(N, 9.0)));
    expected.iter_mut().for_each(|(at, _)| at.reverse());
    expected.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(turned.entries(), expected);
}

/// Enough rows for threads. Storing the matrix adds 1e-20 to 1, and a row multiplies 1 + 2^-52 by
/// itself. Both round down to the nearest number.
pub fn rounds_to_nearest() -> bool {
    const N: usize = 20_000;
    let above_one = 1.0 + f64::EPSILON;
    let entries = (0..N).flat_map(|i| [([i, i], above_one), ([i, i], 1e-20)]);
    let a = Sparse::from_entries([N, N], entries).unwrap();
    let mut y = Array1::zeros(N);
    apply(&a, Array1::from_elem(N, above_one).view(), y.view_mut()).unwrap();
    y.iter().all(|it| it.to_bits() == 1f64.to_bits() + 2)
}
