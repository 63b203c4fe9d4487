foehn::stencil! {
    pub fn copy(from: &Field<f64>, to: &mut Field<f64>) {
        for k in k_start..=k_end {
            to = from[i + 1];
        }
    }
}

fn main() {
    let domain = foehn::Domain::new([4, 4, 4]).with_halo(Copy::HALO);
    let mut q = foehn::ndarray::Array3::zeros((4, 4, 4));
    copy(&domain, q.view(), q.view_mut()).unwrap();
}
