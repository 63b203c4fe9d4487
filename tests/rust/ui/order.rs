foehn::stencil! {
    pub fn ahead(q: &Field<f64>, out: &mut Field<f64>) {
        for k in k_start..k_end {
            let flux = 2.0 * q;
            out = flux[k + 1] - flux;
        }
    }
}

foehn::stencil! {
    pub fn feedback(q: &mut Field<f64>) {
        for k in k_start + 1..k_end {
            q = q[k - 1] + q[k + 1];
        }
    }
}

foehn::stencil! {
    fn shift(q: &mut Field<f64>) {
        if q > 0.0 {
            q = q[i - 1];
        }
    }

    pub fn race(q: &mut Field<f64>) {
        for k in k_start..=k_end {
            shift(q);
        }
    }
}

fn main() {}
