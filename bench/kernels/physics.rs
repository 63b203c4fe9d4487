// Pairs of stencils for bench/physics.py. In each, the second should cost little more than the first.
foehn::stencil! {
    fn root(x: f64, most_trips: i32) -> f64 {
        let mut root = 0.5 * (1.0 + x);
        for _ in 0..most_trips {
            let step = 0.5 * (root - x / root);
            root -= step;
            if step.abs() < 1e-6 { break; }
        }
        root
    }

    pub fn low_cap(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. { y = root(x, 8); }
    }

    pub fn high_cap(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. { y = root(x, 100); }
    }

    pub fn without_arm(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. { y = 0.9 * x + 0.1; }
    }

    pub fn with_arm(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. {
            y = 0.9 * x + 0.1;
            if x > 100.0 { y += x.powf(1.7) * (-x).exp(); }
        }
    }

    fn laplacian(f: Field<f64>) -> f64 {
        f[i + 1] + f[i - 1] + f[j + 1] + f[j - 1] - 4.0 * f
    }

    pub fn from_constant(x: &Field<f64>, y: &mut Field<f64>) {
        let mut lap: Field<f64>;
        for k in 2.. { lap = laplacian(x); }
        for k in 2.. { y = x - 0.02 * laplacian(lap); }
    }

    pub fn from_level(x: &Field<f64>, y: &mut Field<f64>, top: i32) {
        let mut lap: Field<f64>;
        for k in top.. { lap = laplacian(x); }
        for k in top.. { y = x - 0.02 * laplacian(lap); }
    }

    pub fn formula(x: &Field<f64>, y: &mut Field<f64>) {
        for k in .. { y = (-x).exp() * x.powf(1.7) + x.ln() * x.tanh(); }
    }
}
