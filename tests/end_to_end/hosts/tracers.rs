foehn::stencil! {
    /// Two data dimensions, in a field that is read in its halo and in a table.
    pub fn carry(q: &Field<[[f64; 2]]>, rate: &Field<[f32], IJ>, table: &[[f64; 2]], out: &mut Field<[[f64; 2]]>) {
        for k in .. {
            for m in 0..q.len() {
                for n in 0..2 {
                    out[m][n] = q[i + 1][m][n] - q[j - 1][m][1 - n] * rate[m] as f64 + table[m][n];
                }
            }
        }
    }
}
