//! A field laid out in memory, as compiled code takes it.

use foehn_middle::interp::Array;
use foehn_middle::scalar::{Constant, Scalar};

use super::Pages;
use super::cuda::{Device, DeviceBytes};
use crate::Result;

/// What lies between the elements, so that a stray store shows.
const FILLER: u8 = 0xa5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// i is contiguous, and each row's first compute point starts a cache line.
    Fastest,
    /// i is contiguous, with no padding and no alignment.
    Fortran,
    /// k is contiguous, with no padding and no alignment.
    C,
    /// j is contiguous, then k.
    Rotated,
    /// Every other element, backward along i and k.
    Sparse,
}

impl Arrangement {
    pub const ALL: [Arrangement; 5] = {
        use Arrangement::*;
        [Fastest, Fortran, C, Rotated, Sparse]
    };
}

impl std::fmt::Display for Arrangement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Arrangement::Fastest => "i is contiguous and rows are aligned",
            Arrangement::Fortran => "i is contiguous",
            Arrangement::C => "k is contiguous",
            Arrangement::Rotated => "j is contiguous",
            Arrangement::Sparse => "the elements have gaps and run backward along i and k",
        })
    }
}

pub struct Memory {
    bytes: Pages,
    /// A copy, which runs use instead.
    on_device: Option<DeviceBytes>,
    /// The byte of the element at index 0, 0, 0.
    first: usize,
    pub element: Scalar,
    pub shape: [usize; 3],
    /// In elements.
    pub strides: [isize; 3],
    /// The lengths and strides of its data dimensions.
    pub dims: Vec<(usize, isize)>,
}

impl Memory {
    /// `halo` is the width of the low halo along i.
    pub fn new(array: &Array, arrangement: Arrangement, halo: usize) -> Result<Memory> {
        let (element, shape) = (array.element(), array.shape());
        let (size, line) = (element.bytes(), 64 / element.bytes());
        let lengths = [&shape[..], array.dims()].concat();
        let data = 3..lengths.len();
        let (order, mut next): (Vec<_>, _) = match arrangement {
            Arrangement::Fastest | Arrangement::Fortran => ((0..3).chain(data).collect(), 1),
            Arrangement::C => ((0..3).chain(data).rev().collect(), 1),
            Arrangement::Rotated => ([1, 2].into_iter().chain(data).chain([0]).collect(), 1),
            Arrangement::Sparse => ([0, 2, 1].into_iter().chain(data.rev()).collect(), 2),
        };
        let (mut strides, mut first) = (vec![0; lengths.len()], 0);
        for axis in order {
            let is_backward = arrangement == Arrangement::Sparse && axis != 1;
            strides[axis] = if is_backward { -(next as isize) } else { next as isize };
            first += if is_backward { next * lengths[axis].saturating_sub(1) } else { 0 };
            let is_padded = arrangement == Arrangement::Fastest && axis == 0 && shape[0] > 1;
            next *= if is_padded { shape[0].next_multiple_of(line) } else { lengths[axis] };
        }
        let bytes = Pages::filled((next + 2 * line) * size, FILLER)?;
        let lead = if arrangement == Arrangement::Fastest { line - halo % line } else { 1 };
        let first = (lead + first) * size;
        let dims = array.dims().iter().copied().zip(strides.split_off(3)).collect();
        let strides = [0, 1, 2].map(|axis| strides[axis]);
        let mut memory = Memory { bytes, on_device: None, first, element, shape, strides, dims };
        for (at, number) in memory.elements() {
            let (start, value) =
                (memory.position(at, number), array.get_element(at, number).to_bits());
            memory.bytes[start..start + size].copy_from_slice(&native_bytes(value, size)[..size]);
        }
        Ok(memory)
    }

    pub fn data(&mut self) -> *mut u8 {
        let start = self.on_device.as_ref().map_or(self.bytes.as_mut_ptr(), DeviceBytes::start);
        start.wrapping_add(self.first)
    }

    pub fn move_to(&mut self, device: Device) -> Result<()> {
        self.on_device.insert(device.allocate(self.bytes.len())?).upload(&self.bytes)
    }

    pub fn move_to_host(&mut self) -> Result<()> {
        self.on_device.take().map_or(Ok(()), |copy| copy.download(&mut self.bytes))
    }

    pub fn to_array(&self) -> Array {
        let size = self.element.bytes();
        let dims = Vec::from_iter(self.dims.iter().map(|&(length, _)| length));
        Array::from_elements(self.element, self.shape, &dims, |at, number| {
            let mut bytes = [0; 8];
            bytes[..size].copy_from_slice(&self.bytes[self.position(at, number)..][..size]);
            let shift = if cfg!(target_endian = "big") { 64 - 8 * size } else { 0 };
            Constant::from_bits(self.element, u64::from_ne_bytes(bytes) >> shift)
        })
    }

    /// Whether nothing but its elements has been written.
    pub fn is_intact(mut self) -> bool {
        for (at, number) in self.elements() {
            let start = self.position(at, number);
            self.bytes[start..][..self.element.bytes()].fill(FILLER);
        }
        self.bytes.iter().all(|&byte| byte == FILLER)
    }

    /// Each cell, with the number of each of its elements.
    fn elements(&self) -> impl Iterator<Item = ([usize; 3], usize)> + use<> {
        let count = self.dims.iter().map(|&(length, _)| length).product();
        Array::indices(self.shape).flat_map(move |at| (0..count).map(move |number| (at, number)))
    }

    fn position(&self, at: [usize; 3], mut number: usize) -> usize {
        let mut elements: isize =
            at.iter().zip(self.strides).map(|(&index, stride)| index as isize * stride).sum();
        for &(length, stride) in self.dims.iter().rev() {
            (elements, number) = (elements + (number % length) as isize * stride, number / length);
        }
        self.first.wrapping_add_signed(elements * self.element.bytes() as isize)
    }
}

/// The first `size` bytes hold the value.
fn native_bytes(bits: u64, size: usize) -> [u8; 8] {
    (bits << if cfg!(target_endian = "big") { 64 - 8 * size } else { 0 }).to_ne_bytes()
}
