foehn::stencil! {
    /// Reads `wide` at i -3 to 2, j -1 to 4 and k -1 to 1.
    pub fn edges(
        wide: &Field<f64>,
        row: &Field<f32, J>,
        count: &Field<i16, IK>,
        on: &Field<bool, IJ>,
        present: &Field<f64>,
        value: &mut Field<f64>,
    ) {
        for k in .. {
            let far = wide[[i - 3, j + 4, k - 1]] + wide[[i + 2, j - 1, k + 1]];
            value = far + row[j - 2] as f64 + count[i + 1] as f64 + present;
            if on[j + 1] { value = 0.0; }
        }
    }
}
