//! FROSTT's `.tns` files: a line for each entry, with its indices from 1 and its value.

use foehn_driver::Result;
use foehn_middle::scalar::Scalar;

use super::lines::{Lines, entry_lines};
use crate::run::data::{Caveat, Content, Data, MAX_LENGTH};

/// Nothing states the shape, so the largest indices stand in for it.
pub fn read(mut lines: Lines, rank: usize) -> Result<Data> {
    let (mut shape, mut indices, mut values) = (vec![0; rank], vec![Vec::new(); rank], Vec::new());
    let (mut longest, mut origin) = (0, lines.file().to_owned());
    while lines.advance()? {
        let fields = lines.fields(rank + 1, "the indices and the value of an entry")?;
        for mode in 0..rank {
            let index = lines.index(fields[mode], MAX_LENGTH)?;
            indices[mode].push(index as i32);
            shape[mode] = shape[mode].max(index + 1);
            if index >= longest {
                (longest, origin) = (index + 1, lines.place());
            }
        }
        values.push(lines.value(fields[rank])?);
    }
    let caveat = values.is_empty().then_some(Caveat::NoEntries);
    Ok(Data {
        origin,
        caveat,
        may_grow: true,
        ..Data::new(shape, Content::Entries { indices, values })
    })
}

pub fn encode(data: &Data, element: Scalar) -> String {
    entry_lines(data, data.shape.len(), element).1
}
