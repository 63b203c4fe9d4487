//! How the test talks to the library that it builds. Both compile this file.

#[repr(C)]
pub struct Call {
    pub size: [usize; 3],
    pub halo: [[usize; 3]; 2],
    pub fields: *const Field,
    /// The bits of each scalar parameter, in the first bytes of its word.
    pub scalars: *mut u64,
    pub threads: usize,
    /// 0 for the baseline, 1 for AVX2 and 2 for AVX-512.
    pub level: usize,
    pub is_large: bool,
}

#[repr(C)]
pub struct Field {
    pub data: *mut u8,
    /// The length and the stride of each axis that it has, and then of each data dimension.
    pub dimensions: *const [isize; 2],
    pub rank: usize,
}
