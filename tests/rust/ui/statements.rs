foehn::stencil! {
    pub fn smooth(phi: &Field<f64>, row: &Field<f32, J>, out: &mut Field<f64>, n: i32) {
        for k in k_start..=k_end {
            phi = 0.0;
            out = 4 * phi;
            out = phi * row;
            out = row[i + 1] as f64;
            out = phi[i + n];
            out = laplacian(phi);
            while out > 1.0 {}
        }
    }
}

fn main() {}
