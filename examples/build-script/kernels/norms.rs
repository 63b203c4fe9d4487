foehn::stencil! {
    /// The largest difference between two fields.
    pub fn distance<T: Float>(a: &Field<T>, b: &Field<T>) -> T {
        let mut largest: Max<T>;
        for k in k_start..=k_end {
            largest.include((a - b).abs());
        }
        largest
    }
}
