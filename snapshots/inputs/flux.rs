foehn::stencil! {
    /// The upwind flux along i.
    pub fn flux(q: &Field<f32>, u: &Field<f32, J>, out: &mut Field<f32>, dt: f32) {
        for k in k_start..=k_end {
            out = dt * u * if u > 0.0 { q } else { q[i + 1] };
        }
    }
}

foehn::stencil! {
    pub(crate) fn peak<T: Float>(q: &Field<T>, top: i32) -> T {
        let mut largest: Max<T>;
        for k in top..=k_end {
            largest.include(q.abs());
        }
        largest
    }
}
