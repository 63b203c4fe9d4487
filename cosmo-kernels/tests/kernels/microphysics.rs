use cosmo_kernels::microphysics;
use foehn::Domain;
use foehn::ndarray::{Array2, Array3, Axis};

use crate::air::{CP, L, R, R_VAPOUR};

const L_FUSION: f64 = 0.334e6;
const SHAPE: [usize; 3] = [23, 2, 30];
const DEPTH: f64 = 400.0;

/// Columns in an atmosphere with the standard lapse rate.
#[derive(Clone)]
struct Sky {
    p: Array3<f64>,
    rho: Array3<f64>,
    t: Array3<f64>,
    /// Vapour, cloud water, cloud ice, rain, snow and graupel.
    q: [Array3<f64>; 6],
    /// What has reached the ground as ice, rain, snow and graupel (kg/m^2).
    fallen: [Array2<f64>; 4],
}

/// Between 0 and 1, without any pattern.
fn noise(class: usize, (i, j, k): (usize, usize, usize)) -> f64 {
    (43758.5 * ((class + 7 * i + 191 * j + 401 * k) as f64).sin()).rem_euclid(1.0)
}

/// From Buck's formula for water, which the kernel does not use.
fn saturation(t: f64, p: f64) -> f64 {
    let e = 611.21 * (17.502 * (t - 273.15) / (t - 32.18)).exp();
    R / R_VAPOUR * e / (p - (1.0 - R / R_VAPOUR) * e)
}

impl Sky {
    fn clear(t_ground: f64, humidity: impl Fn((usize, usize, usize)) -> f64) -> Sky {
        let height = |k: usize| DEPTH * ((SHAPE[2] - k) as f64 - 0.5);
        let t = Array3::from_shape_fn(SHAPE, |(_, _, k)| t_ground - 0.0065 * height(k));
        let p = t.mapv(|t| 1e5 * (t / t_ground).powf(5.256));
        let mut q = std::array::from_fn(|_| Array3::zeros(SHAPE));
        q[0] = Array3::from_shape_fn(SHAPE, |at| humidity(at) * saturation(t[at], p[at]));
        let fallen = std::array::from_fn(|_| Array2::zeros([SHAPE[0], SHAPE[1]]));
        Sky { rho: &p / (R * &t), p, t, q, fallen }
    }

    /// Every mixture of classes occurs on every level, in dry and in supersaturated air.
    fn stormy() -> Sky {
        let mut sky = Sky::clear(300.0, |at| 0.4 + 0.7 * noise(0, at));
        for class in 1..6 {
            let amount = |at| (noise(class, at) - 0.4).max(0.0).powi(4) * 0.01;
            sky.q[class] = Array3::from_shape_fn(SHAPE, amount);
        }
        sky
    }

    fn step(&mut self, dt: f64) {
        let [ni, nj, nk] = SHAPE;
        let hhl = Array3::from_shape_fn([ni, nj, nk + 1], |(_, _, k)| DEPTH * (nk - k) as f64);
        let mut fluxes = self.fallen.clone();
        let [qv, qc, qi, qr, qs, qg] = self.q.each_mut().map(|it| it.view_mut());
        let [ice, rain, snow, graupel] = fluxes.each_mut().map(|it| it.view_mut());
        let (domain, p, rho, t) =
            (Domain::new(SHAPE), self.p.view(), self.rho.view(), self.t.view_mut());
        microphysics(
            &domain,
            hhl.view(),
            p,
            rho,
            t,
            qv,
            qc,
            qi,
            qr,
            qs,
            qg,
            ice,
            rain,
            snow,
            graupel,
            dt,
        )
        .unwrap();
        self.fallen.iter_mut().zip(fluxes).for_each(|(sum, flux)| *sum += &(dt * flux));
    }

    fn column_sum(&self, per_mass: Array3<f64>) -> Array2<f64> {
        (per_mass * &self.rho * DEPTH).sum_axis(Axis(2))
    }

    fn water(&self) -> Array2<f64> {
        let ([qv, qc, qi, qr, qs, qg], [ice, rain, snow, graupel]) = (&self.q, &self.fallen);
        self.column_sum(qv + qc + qi + qr + qs + qg) + ice + rain + snow + graupel
    }

    fn enthalpy(&self) -> Array2<f64> {
        let ([qv, _, qi, _, qs, qg], [ice, _, snow, graupel]) = (&self.q, &self.fallen);
        self.column_sum(CP * &self.t + L * qv - L_FUSION * (qi + qs + qg))
            - L_FUSION * (ice + snow + graupel)
    }
}

#[test]
fn it_conserves_water_and_enthalpy_and_makes_nothing_negative() {
    for dt in [1.0, 30.0, 900.0] {
        let (start, mut sky) = (Sky::stormy(), Sky::stormy());
        (0..20).for_each(|_| sky.step(dt));
        for ratio in [sky.water() / start.water(), sky.enthalpy() / start.enthalpy()] {
            assert!(ratio.iter().all(|it| (it - 1.0).abs() < 1e-13), "{dt} s: {ratio}");
        }
        assert!(sky.q.iter().flatten().all(|&q| q >= 0.0), "{dt} s");
        assert!((&sky.t - &start.t).iter().all(|change| change.abs() < 12.0), "{dt} s");
        assert!(sky.fallen[1].iter().all(|&rain| rain > 0.0), "{dt} s");
    }
}

#[test]
fn it_leaves_clear_dry_air_alone() {
    let start = Sky::clear(300.0, |_| 0.4);
    let mut sky = start.clone();
    sky.step(60.0);
    assert_eq!((sky.t, sky.q, sky.fallen), (start.t, start.q, start.fallen));
}

/// Marshall and Palmer found 0.089 R^0.84 g of water in a cubic metre of rain of R mm an hour.
#[test]
fn rain_falls_at_the_observed_rate() {
    for rate in [1.0f64, 5.0, 25.0] {
        let mut sky = Sky::clear(290.0, |_| 0.4);
        sky.q[3] = 0.089e-3 * rate.powf(0.84) / &sky.rho;
        sky.step(0.01);
        let found = sky.fallen[1][[0, 0]] / 0.01 * 3600.0;
        assert!((found / rate - 1.0).abs() < 0.3, "{found} for {rate}");
    }
}

#[test]
fn snow_reaches_cold_ground_as_snow_and_warm_ground_as_rain() {
    for (t_ground, class) in [(265.0, 2), (290.0, 1)] {
        let mut sky = Sky::clear(t_ground, |(_, _, k)| if k > 17 { 0.95 } else { 0.4 });
        sky.q[4].index_axis_mut(Axis(2), 20).fill(5e-4);
        (0..150).for_each(|_| sky.step(60.0));
        let fallen = sky.fallen.each_ref().map(|it| it[[0, 0]]);
        assert!(
            fallen[class] > 0.95 * fallen.iter().sum::<f64>() && fallen[class] > 0.01,
            "{fallen:?}"
        );
    }
}
