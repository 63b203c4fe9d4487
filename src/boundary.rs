//! What fills a halo.

/// What `fill_halos` puts into the halos at both ends of an axis.
///
/// ```
/// use foehn::{Boundary, Domain, Field};
///
/// foehn::stencil! {
///     pub fn slope(h: &Field<f64>, out: &mut Field<f64>) {
///         for k in .. { out = h[i + 1] - h; }
///     }
/// }
///
/// let dom = Domain::new([5, 1, 1]).with_halo(Slope::HALO);
/// let mut h: Field<f64> = Field::from_fn(&dom, |(i, _, _)| 10.0 + i as f64);
/// Slope::new(&dom)?.fill_halos(Boundary::Periodic, h.view_mut(), None)?;
/// assert_eq!(h[[4, 0, 0]], 10.0);
/// # Ok::<(), foehn::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Boundary {
    /// The halos stay as they are.
    Keep,
    /// They repeat the points at the other end of the interior.
    Periodic,
    /// They repeat the nearest point of the interior.
    ZeroGradient,
    /// They get this number, converted to the field's type as a stencil would convert it.
    Value(f64),
}

/// One boundary for both i and j, which keeps the halos along k.
impl From<Boundary> for [Boundary; 3] {
    fn from(horizontal: Boundary) -> Self {
        [horizontal, horizontal, Boundary::Keep]
    }
}
