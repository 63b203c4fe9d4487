//! Runs a tensor program: binds its arguments, and shares each loop nest between threads.

mod frame;
mod storage;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub use ndarray::{ArrayView1, ArrayView2, ArrayView3, ArrayView4, ArrayView5, ArrayView6};
pub use ndarray::{ArrayViewD, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3, ArrayViewMut4};
pub use ndarray::{ArrayViewMut5, ArrayViewMut6, ArrayViewMutD};

pub use self::frame::{Cells, Frame};
pub use self::storage::{Builder, Format, Workspace};
pub(crate) use self::storage::{MAX_RANK, Storage};
pub use crate::{Error, Sparse};

use self::frame::Slot;
use self::storage::{Level, zeros};
use super::team;
use crate::Float;

/// A nest with fewer entries than this runs on one thread.
const SERIAL_ENTRIES: usize = 1 << 14;

pub struct Program<T: 'static> {
    pub name: &'static str,
    pub size_count: usize,
    pub containers: &'static [Container],
    pub steps: &'static [Step<T>],
}

pub struct Container {
    pub name: &'static str,
    pub format: Format,
    /// For each mode, which of the program's sizes it has.
    pub sizes: &'static [usize],
}

/// It mirrors the tensor nests of the loop IR.
pub struct Step<T> {
    pub nest: unsafe fn(&Frame<T>, i64, i64, &mut Builder<T>, &mut Workspace<T>),
    pub target: usize,
    pub assembly: Assembly,
    pub split: Option<usize>,
    pub operands: &'static [usize],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Assembly {
    InPlace,
    Zeroed,
    Ordered,
    Workspace,
    Unordered,
}

pub enum Argument<'a, T> {
    Read(ArrayViewD<'a, T>),
    Write(ArrayViewMutD<'a, T>),
    Sparse(&'a Sparse<T>),
    Assembled(&'a mut Sparse<T>),
}

impl<'a, T: Float> Argument<'a, T> {
    pub fn scalar(value: &'a T) -> Self {
        Argument::Read(ndarray::aview0(value).into_dyn())
    }

    pub fn cell(value: &'a mut T) -> Self {
        let view = ArrayViewMutD::from_shape(&[][..], std::slice::from_mut(value));
        Argument::Write(view.expect("a scalar has one element"))
    }

    fn shape(&self) -> Option<&[usize]> {
        match self {
            Argument::Read(view) => Some(view.shape()),
            Argument::Write(view) => Some(view.shape()),
            Argument::Sparse(sparse) => Some(sparse.shape()),
            Argument::Assembled(_) => None,
        }
    }
}

impl<T: Float> Program<T> {
    /// # Safety
    ///
    /// The tables must be true to the nests. `arguments` must give each input and output once, with
    /// its index, and as a view only if its format is dense.
    pub unsafe fn run(&self, arguments: &mut [(usize, Argument<'_, T>)]) -> Result<(), Error> {
        let slots = self.containers.iter().map(|_| None).collect();
        let mut frame = Frame { sizes: self.sizes(arguments)?, slots };
        for (tensor, argument) in &mut *arguments {
            let slot = bind(self.containers[*tensor].format, argument);
            frame.slots[*tensor] = slot.map_err(|fault| self.refuse(*tensor, fault))?;
        }
        for step in self.steps {
            // SAFETY: The shapes agree, and the frame holds each operand in its format.
            unsafe { self.step(step, &mut frame) }.map_err(|it| self.refuse(step.target, it))?;
        }
        for (tensor, argument) in arguments {
            let Slot { storage, buffer, .. } = frame.slots[*tensor].take().expect("it was made");
            let (format, shape) = (self.containers[*tensor].format, self.shape(*tensor, &frame));
            match argument {
                Argument::Write(view) if !buffer.is_empty() => {
                    let mut view = view.view_mut().permuted_axes(format.modes);
                    let result = ArrayViewD::from_shape(view.raw_dim(), &buffer).expect("it fits");
                    view.assign(&result);
                }
                Argument::Assembled(sparse) => {
                    let levels = vec![Level::default(); shape.len()];
                    let dense = || Arc::new(Storage { format, shape, levels, values: buffer });
                    **sparse = Sparse::of(storage.unwrap_or_else(dense));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn refuse(&self, tensor: usize, fault: impl std::fmt::Display) -> Error {
        Error::new(format!("{}: `{}` {fault}", self.name, self.containers[tensor].name))
    }

    fn sizes(&self, arguments: &[(usize, Argument<'_, T>)]) -> Result<Vec<Option<usize>>, Error> {
        let mut found = vec![None; self.size_count];
        for (tensor, shape) in arguments.iter().filter_map(|(at, it)| Some((*at, it.shape()?))) {
            let Container { name, sizes, .. } = self.containers[tensor];
            if shape.len() != sizes.len() || shape.iter().any(|&it| it > i32::MAX as usize) {
                let fault = format!(
                    "has the shape {shape:?}, but needs {} lengths below 2^31",
                    sizes.len()
                );
                return Err(self.refuse(tensor, fault));
            }
            for (mode, (&size, &length)) in sizes.iter().zip(shape).enumerate() {
                let (known, other) = *found[size].get_or_insert((length, name));
                if known != length {
                    let fault = format!(
                        "has the length {length} along mode {mode}, but must match the {known} of `{other}`"
                    );
                    return Err(self.refuse(tensor, fault));
                }
            }
        }
        Ok(found.into_iter().map(|it| it.map(|(length, _)| length)).collect())
    }

    fn shape(&self, tensor: usize, frame: &Frame<T>) -> Vec<usize> {
        self.containers[tensor].sizes.iter().map(|&size| frame.size(size) as usize).collect()
    }

    unsafe fn step(&self, step: &Step<T>, frame: &mut Frame<T>) -> Result<(), &'static str> {
        let (format, shape) = (self.containers[step.target].format, self.shape(step.target, frame));
        if format.is_dense() && frame.slots[step.target].is_none() {
            let count = shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length));
            frame.slots[step.target] = Slot::dense(zeros(count)?);
        } else if step.assembly == Assembly::Zeroed {
            let cells = frame.values(step.target);
            // SAFETY: These are the target's elements.
            (0..cells.count as i64).for_each(|at| unsafe { cells.set(at, T::default()) });
        }
        let involved = step.operands.iter().chain([&step.target]).flat_map(|&it| &frame.slots[it]);
        let is_small = involved.map(|slot| slot.values.count).sum::<usize>() < SERIAL_ENTRIES;
        let length = step.split.map_or(1, |size| frame.size(size));
        let threads =
            if is_small { 1 } else { super::guest::threads().min(length.max(1) as usize) };
        // Rows differ, so there are more parts than threads.
        let count = if threads == 1 { 1 } else { 8 * threads };
        let parts: Vec<_> = (0..count).map(|_| Mutex::new(Builder::new(shape.len()))).collect();
        let last = format.modes.last().filter(|_| step.assembly == Assembly::Workspace);
        let (next, failure, shared) = (AtomicUsize::new(0), OnceLock::new(), &*frame);
        team::run(threads, &|_| match Workspace::new(last.map_or(0, |&mode| shape[mode])) {
            Err(fault) => _ = failure.set(fault),
            Ok(mut work) => loop {
                let part = next.fetch_add(1, Ordering::Relaxed);
                let Some(Ok(mut out)) = parts.get(part).map(Mutex::lock) else { break };
                let [first, end] = [part, part + 1].map(|it| length * it as i64 / count as i64);
                // SAFETY: The caller vouches for the frame, and the parts write different elements.
                unsafe { (step.nest)(shared, first, end, &mut out, &mut work) }
            },
        });
        failure.into_inner().map_or(Ok(()), Err)?;
        if !format.is_dense() {
            let parts = parts.into_iter().flat_map(Mutex::into_inner);
            let all = parts.reduce(Builder::join).expect("there is a part");
            let sorted = if step.assembly == Assembly::Unordered { all.sorted() } else { all };
            frame.slots[step.target] = Slot::stored(Arc::new(sorted.assemble(format, &shape)?));
        }
        Ok(())
    }
}

/// A view is used in place if it is contiguous in the format's order, and else through a copy.
fn bind<T: Float>(
    format: Format,
    argument: &mut Argument<'_, T>,
) -> Result<Option<Slot<T>>, &'static str> {
    Ok(match argument {
        Argument::Read(view) => {
            let view = view.view().permuted_axes(format.modes);
            if let Some(slice) = view.as_slice() {
                return Ok(Slot::borrowed(Cells::to_read(slice)));
            }
            let mut copy = zeros(view.len())?;
            ArrayViewMutD::from_shape(view.raw_dim(), &mut copy).expect("it fits").assign(&view);
            Slot::dense(copy)
        }
        Argument::Write(view) => {
            let slice = view.view_mut().permuted_axes(format.modes).into_slice();
            slice.and_then(|slice| Slot::borrowed(Cells::to_write(slice)))
        }
        Argument::Sparse(sparse) => Slot::stored(sparse.stored_as(format)?),
        Argument::Assembled(_) => None,
    })
}
