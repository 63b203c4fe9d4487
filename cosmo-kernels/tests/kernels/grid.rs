//! A cube of air at any resolution, and the calculus to check kernels on it.

use std::f64::consts::TAU;
use std::ops::Range;

use foehn::ndarray::{Array1, Array2, Array3, ShapeBuilder};
use foehn::{Domain, Halo};

pub const WIDTH: f64 = 16e3;
pub const LID: f64 = 8e3;
pub const HALO: usize = 3;
/// Of a planet so small that its curvature matters.
pub const RADIUS: f64 = 40e3;

pub type Field = Array3<f64>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Mass,
    U,
    V,
    W,
}

/// x is the distance along the equator.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub ground: f64,
}

impl Point {
    /// 0 at the ground, 1 at the lid, and constant along a level.
    pub fn sigma(self) -> f64 {
        (self.z - self.ground) / (LID - self.ground)
    }

    /// A smooth pattern between -1 and 1, periodic in x and y. Each seed gives another.
    pub fn wave(self, seed: f64) -> f64 {
        self.ripple(seed) * (2.0 * self.z / LID + seed).cos()
    }

    /// The same for differences along the levels.
    pub fn level_wave(self, seed: f64) -> f64 {
        self.ripple(seed) * (2.0 * self.sigma() + seed).cos()
    }

    pub fn ripple(self, seed: f64) -> f64 {
        0.6 * (TAU * self.x / WIDTH + seed).sin() + 0.4 * (TAU * self.y / WIDTH + 2.0 * seed).cos()
    }
}

pub trait Function: Fn(Point) -> f64 + Copy {}

impl<F: Fn(Point) -> f64 + Copy> Function for F {}

/// Far more exact than any kernel.
fn derivative(f: impl Fn(f64) -> f64) -> f64 {
    (8.0 * (f(2.0) - f(-2.0)) - (f(4.0) - f(-4.0))) / 24.0
}

pub fn d_dy(f: impl Function, p: Point) -> f64 {
    derivative(|step| f(Point { y: p.y + step, ..p }))
}

pub fn d_dz(f: impl Function, p: Point) -> f64 {
    derivative(|step| f(Point { z: p.z + step, ..p }))
}

/// n cells along each axis. The levels thicken with height.
pub struct Grid {
    pub n: usize,
    pub domain: Domain,
    pub hhl: Field,
    pub rdx: Array1<f64>,
    pub rdx_v: Array1<f64>,
    pub rdy: f64,
    hills: f64,
    is_sphere: bool,
}

impl Grid {
    /// Hills on a sphere.
    pub fn new(n: usize) -> Grid {
        Grid::with(n, 400.0, true)
    }

    pub fn plane(n: usize) -> Grid {
        Grid::with(n, 0.0, false)
    }

    pub fn with(n: usize, hills: f64, is_sphere: bool) -> Grid {
        let domain = Domain::new([n + 2 * HALO, n + 2 * HALO, n + 1])
            .with_halo(Halo { low: [HALO, HALO, 0], high: [HALO, HALO, 1] });
        let (hhl, rdx, rdx_v) = Default::default();
        let mut grid = Grid { n, domain, hhl, rdx, rdx_v, rdy: n as f64 / WIDTH, hills, is_sphere };
        grid.hhl = grid.field(Place::W, |p| p.z);
        [grid.rdx, grid.rdx_v] = [Place::Mass, Place::V].map(|place| {
            let rdx = |j| grid.rdy / grid.cos_latitude(grid.point(place, [0, j, 0]));
            Array1::from_shape_fn(n + 2 * HALO, rdx)
        });
        grid
    }

    pub fn ground(&self, x: f64, y: f64) -> f64 {
        self.hills * (1.0 + (TAU * x / WIDTH).sin() * (TAU * y / WIDTH + 1.0).cos())
    }

    pub fn cos_latitude(&self, p: Point) -> f64 {
        if self.is_sphere { latitude(p).cos() } else { 1.0 }
    }

    pub fn point(&self, place: Place, [i, j, k]: [usize; 3]) -> Point {
        let along = |index: usize, face: Place| {
            (index as f64 - HALO as f64 + if place == face { 1.0 } else { 0.5 }) / self.rdy
        };
        let (x, y) = (along(i, Place::U), along(j, Place::V));
        let half_level = |k: usize| {
            let s = 1.0 - k as f64 / self.n as f64;
            s * (0.7 + 0.3 * s)
        };
        let sigma = (half_level(k) + half_level(k + usize::from(place != Place::W))) / 2.0;
        let ground = self.ground(x, y);
        Point { x, y, z: ground + sigma * (LID - ground), ground }
    }

    /// The index of the half level through a point, as a real number.
    pub fn level(&self, p: Point) -> f64 {
        self.n as f64 * (1.0 - ((0.49 + 1.2 * p.sigma()).sqrt() - 0.7) / 0.6)
    }

    /// Only half levels reach the ground, so any other field is NaN there.
    pub fn field(&self, place: Place, f: impl Fn(Point) -> f64) -> Field {
        Field::from_shape_fn(self.domain.size().f(), |(i, j, k)| {
            if k == self.n && place != Place::W {
                f64::NAN
            } else {
                f(self.point(place, [i, j, k]))
            }
        })
    }

    pub fn constant(&self, value: f64) -> Field {
        Field::from_elem(self.domain.size().f(), value)
    }

    /// For results, so that a point which a kernel misses fails its test.
    pub fn unset<const N: usize>(&self) -> [Field; N] {
        std::array::from_fn(|_| self.constant(f64::NAN))
    }

    /// Between 0 and 1, with no order from one point to the next.
    pub fn noise(&self, seed: f64) -> Field {
        let hash = |p: Point| (1e4 * (1.3 * p.x + 2.9 * p.y + p.z + seed).sin()).rem_euclid(1.0);
        self.periodic(self.field(Place::W, hash))
    }

    pub fn periodic(&self, field: Field) -> Field {
        let inside = |index: usize| HALO + (index + self.n - HALO) % self.n;
        Field::from_shape_fn(self.domain.size().f(), |(i, j, k)| field[[inside(i), inside(j), k]])
    }

    pub fn surface(&self, f: impl Fn(Point) -> f64) -> Array2<f64> {
        let [ni, nj, _] = self.domain.size();
        Array2::from_shape_fn([ni, nj].f(), |(i, j)| f(self.point(Place::W, [i, j, self.n])))
    }

    /// For air that crosses the levels at `upward` metres a second.
    pub fn wcon(&self, upward: impl Function) -> Field {
        self.field(Place::W, |p| upward(p) * d_dz(|p| self.level(p), p))
    }

    pub fn d_dx(&self, f: impl Function, p: Point) -> f64 {
        derivative(|step| f(Point { x: p.x + step, ..p })) / self.cos_latitude(p)
    }

    pub fn horizontal_divergence(&self, u: impl Function, v: impl Function, p: Point) -> f64 {
        self.d_dx(u, p) + d_dy(|p| v(p) * self.cos_latitude(p), p) / self.cos_latitude(p)
    }

    pub fn indices(&self, levels: Range<usize>) -> impl Iterator<Item = [usize; 3]> + use<> {
        let n = self.n;
        levels.flat_map(move |k| (0..n * n).map(move |at| [HALO + at % n, HALO + at / n, k]))
    }

    pub fn cells(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        self.indices(0..self.n)
    }

    pub fn thickness(&self, [i, j, k]: [usize; 3]) -> f64 {
        self.hhl[[i, j, k]] - self.hhl[[i, j, k + 1]]
    }

    /// The sum of a field times the area of its cells.
    pub fn area_sum(&self, field: &Field) -> f64 {
        self.cells().map(|at| field[at] / (self.rdx[at[1]] * self.rdy)).sum()
    }

    pub fn volume_sum(&self, field: &Field) -> f64 {
        self.cells().map(|at| field[at] * self.thickness(at) / (self.rdx[at[1]] * self.rdy)).sum()
    }

    /// The largest error over the largest exact value, between the lid and the ground.
    pub fn error(&self, place: Place, found: &Field, exact: impl Fn(Point) -> f64) -> f64 {
        self.error_on(usize::from(place == Place::W)..self.n, place, found, exact)
    }

    pub fn error_on(
        &self,
        levels: Range<usize>,
        place: Place,
        found: &Field,
        exact: impl Fn(Point) -> f64,
    ) -> f64 {
        let pairs: Vec<_> =
            self.indices(levels).map(|at| (found[at], exact(self.point(place, at)))).collect();
        largest(pairs.iter().map(|(found, exact)| found - exact))
            / largest(pairs.iter().map(|pair| pair.1))
    }

    /// The largest difference over the largest expected value.
    pub fn distance(&self, found: &Field, expected: &Field) -> f64 {
        largest(self.cells().map(|at| found[at] - expected[at]))
            / largest(self.cells().map(|at| expected[at]))
    }
}

pub fn latitude(p: Point) -> f64 {
    0.5 + p.y / RADIUS
}

/// In magnitude. It is NaN if any value is.
pub fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).max_by(f64::total_cmp).expect("there are values")
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_small(error: f64) {
    assert!(error.abs() < 1e-11, "{error} is more than rounding");
}

/// Each error must fall at least at this order when the grid's spacing is halved.
#[track_caller]
pub fn assert_order<const N: usize>(order: f64, errors: impl Fn(usize) -> [f64; N]) {
    let (coarse, fine) = (errors(16), errors(32));
    let found: [f64; N] = std::array::from_fn(|it| (coarse[it] / fine[it]).log2());
    assert!(found.iter().all(|&it| it > order - 0.25), "orders {found:?} with errors {fine:?}");
}
