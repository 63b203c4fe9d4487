#![deny(warnings)]

foehn::stencil! {
    pub fn lag(q: &Field<f64>, spare: &Field<f64>, out: &mut Field<f64>) {
        let mut t: Field<f64>;
        for k in k_start + 1..=k_end {
            t = q;
        }
        for k in k_start..=k_end {
            out = t;
        }
    }
}

fn main() {}
