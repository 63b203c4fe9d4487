//! Physical constants, and a smooth state of the air that many tests share.

use std::f64::consts::PI;

use crate::grid::{Field, Grid, Place, Point};

pub const G: f64 = 9.80665;
pub const R: f64 = 287.05;
pub const R_VAPOUR: f64 = 461.51;
pub const CP: f64 = 1005.0;
pub const CV: f64 = CP - R;
pub const L: f64 = 2.501e6;
pub const LAPSE_RATE: f64 = 0.0065;

pub fn u(p: Point) -> f64 {
    5.0 + 10.0 * p.wave(1.0)
}

pub fn v(p: Point) -> f64 {
    -2.0 + 8.0 * p.wave(2.0)
}

/// Zero at the lid and the ground.
pub fn updraught(p: Point) -> f64 {
    (1.0 + 3.0 * p.ripple(3.0)) * (PI * p.sigma()).sin()
}

pub fn pp(p: Point) -> f64 {
    200.0 * p.wave(4.0)
}

pub fn tp(p: Point) -> f64 {
    3.0 * p.wave(5.0)
}

pub fn t0(p: Point) -> f64 {
    288.15 - LAPSE_RATE * p.z
}

pub fn p0(p: Point) -> f64 {
    101325.0 * (t0(p) / 288.15).powf(G / (R * LAPSE_RATE))
}

pub fn rho0(p: Point) -> f64 {
    p0(p) / (R * t0(p))
}

pub fn pressure(p: Point) -> f64 {
    p0(p) + pp(p)
}

pub fn temperature(p: Point) -> f64 {
    t0(p) + tp(p)
}

pub fn rho(p: Point) -> f64 {
    pressure(p) / (R * temperature(p))
}

pub fn exner(pressure: f64) -> f64 {
    (pressure / 1e5).powf(R / CP)
}

/// That state on a grid.
pub struct Air {
    pub u: Field,
    pub v: Field,
    pub w: Field,
    pub pp: Field,
    pub tp: Field,
    pub p: Field,
    pub t: Field,
    pub rho: Field,
    pub rho0: Field,
    pub dt0dz: Field,
}

impl Air {
    pub fn new(grid: &Grid) -> Air {
        let [pp, tp, p, t, rho, rho0] =
            [pp, tp, pressure, temperature, rho, rho0].map(|f| grid.field(Place::Mass, f));
        let (u, v) = (grid.field(Place::U, u), grid.field(Place::V, v));
        let (w, dt0dz) = (grid.field(Place::W, updraught), grid.constant(-LAPSE_RATE));
        Air { u, v, w, pp, tp, p, t, rho, rho0, dt0dz }
    }
}
