//! The stencils of bench/transport.py.

foehn::stencil! {
    /// The third-order upwind flux through the lower face along `d`.
    fn flux(q: Field<f64>, wind: Field<f64>, d: Axis) -> f64 {
        let centred = 7.0 * (q + q[d - 1]) - (q[d + 1] + q[d - 2]);
        let damping = (q[d + 1] - q[d - 2]) - 3.0 * (q - q[d - 1]);
        (wind * centred + wind.abs() * damping) * (1.0 / 12.0)
    }

    /// One step in flux form, with the winds on the faces and the density at the centres.
    fn advected(q: Field<f64>, u: Field<f64>, v: Field<f64>, rho: Field<f64>, dt: f64) -> f64 {
        let along_i = flux(q, u * 0.5 * (rho + rho[i - 1]), i);
        let along_j = flux(q, v * 0.5 * (rho + rho[j - 1]), j);
        q - dt / rho * (along_i[i + 1] - along_i + along_j[j + 1] - along_j)
    }

    pub fn one_tracer(q: &Field<f64>, u: &Field<f64>, v: &Field<f64>, rho: &Field<f64>, next: &mut Field<f64>) {
        for k in .. {
            next = advected(q, u, v, rho, 0.01);
        }
    }

    pub fn all_tracers(q: &Field<[f64]>, u: &Field<f64>, v: &Field<f64>, rho: &Field<f64>, next: &mut Field<[f64]>) {
        for k in .. {
            for m in 0..q.len() {
                next[m] = advected(q[m], u, v, rho, 0.01);
            }
        }
    }

    /// Remaps the means `q` of the layers between the interfaces `from` to those between `to`, and
    /// keeps each column's mass. Within a layer `q` is linear, with a limited slope.
    pub fn remap(q: &Field<f64>, from: &Field<f64>, to: &Field<f64>, out: &mut Field<f64>) {
        let mut slope: Field<f64>;
        let mut layer: Field<i32, IJ>;
        for k in k_start..=k_start { (slope, layer) = (0.0, 0); }
        for k in k_start + 1..k_end {
            let (below, above) = (q - q[k - 1], q[k + 1] - q);
            let least = if below.abs() < above.abs() { below } else { above };
            slope = if below * above > 0.0 { least / (from[k + 1] - from) } else { 0.0 };
        }
        for k in k_end..=k_end { slope = 0.0; }
        for k in .. {
            let (mut n, mut start, mut mass) = (layer, to, 0.0);
            loop {
                let (low, high) = (from[k_start + n], from[k_start + n + 1]);
                let end = high.min(to[k + 1]);
                let middle = 0.5 * ((start + end) - (low + high));
                mass += (end - start) * (q[k_start + n] + slope[k_start + n] * middle);
                if high >= to[k + 1] || n == k_end { break; }
                start = end;
                n += 1;
            }
            layer = n;
            out = mass / (to[k + 1] - to);
        }
    }
}
