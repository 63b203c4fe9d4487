//! Matrix Market files.

use std::collections::HashSet;

use foehn_driver::Result;
use foehn_driver::run::exceeds_memory;
use foehn_middle::scalar::Scalar;

use super::lines::{Lines, entry_lines, push_value};
use crate::run::data::{Content, Data, MAX_LENGTH};

struct Banner {
    is_array: bool,
    is_pattern: bool,
    /// For a file that holds one triangle, the factor that gives the other.
    mirror: Option<f64>,
}

fn banner(lines: &mut Lines) -> Result<Banner> {
    let line = lines.next_raw()?.unwrap_or_default().to_lowercase();
    let ["%%matrixmarket" | "%matrixmarket", "matrix", layout, field, symmetry] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        let example = "%%MatrixMarket matrix coordinate real general";
        return Err(lines.refuse(format!("must start with a line such as `{example}`")));
    };
    let choose = |word: &str, known: &[&str]| {
        let fault =
            format!("is `{}`, but must be one of {}", word.escape_debug(), known.join(", "));
        known.iter().position(|it| *it == word).ok_or_else(|| lines.refuse(fault))
    };
    let is_array = choose(layout, &["coordinate", "array"])? == 1;
    let fields = ["pattern", "real", "double", "integer", "unsigned-integer"];
    choose(field, &fields[usize::from(is_array)..])?;
    let symmetry = choose(symmetry, &["general", "symmetric", "hermitian", "skew-symmetric"])?;
    let mirror = [None, Some(1.0), Some(1.0), Some(-1.0)][symmetry];
    Ok(Banner { is_array, is_pattern: field == "pattern", mirror })
}

/// Nothing is allocated on the header's word: memory grows with the lines that are there.
pub fn read(mut lines: Lines) -> Result<Data> {
    let banner = banner(&mut lines)?;
    if !lines.advance()? {
        return Err(lines.refuse("is truncated: the file ends before the sizes"));
    }
    let (fields, origin) =
        (lines.fields(3 - usize::from(banner.is_array), "its sizes")?, lines.place());
    let [rows, columns] = [lines.count(fields[0])?, lines.count(fields[1])?];
    if rows.max(columns) > MAX_LENGTH as u128 {
        return Err(lines
            .refuse(format!("is too large: {rows} by {columns}, where {MAX_LENGTH} is the most")));
    }
    if banner.mirror.is_some() && rows != columns {
        return Err(lines.refuse(format!("is {rows} by {columns}, so it cannot be symmetric")));
    }
    let promised = match banner.mirror {
        _ if !banner.is_array => lines.count(fields[2])?,
        None => rows * columns,
        Some(sign) => rows * (rows + 1) / 2 - if sign < 0.0 { rows } else { 0 },
    };
    if exceeds_memory(16.0 * promised as f64) {
        return Err(lines.refuse(format!("promises {promised} entries, more than memory holds")));
    }
    let shape = [rows as usize, columns as usize];
    let (mut indices, mut values) = (vec![Vec::new(); 2], Vec::new());
    let mut triangles = Triangles::default();
    for count in 0..promised {
        if !lines.advance()? {
            let fault = format!(
                "is truncated after {count} of the {promised} entries that {origin} promises"
            );
            return Err(lines.refuse(fault));
        }
        if banner.is_array {
            values.push(lines.value(lines.fields(1, "a value")?[0])?);
            continue;
        }
        let (at, value) = entry(&lines, &banner, shape)?;
        if banner.mirror.is_some() && at[0] != at[1] && triangles.has_mirror_image(at, &indices) {
            let [row, column] = at.map(|index| index + 1);
            let fault = format!(
                "should list one triangle, but has both ({row}, {column}) and ({column}, {row})"
            );
            return Err(lines
                .refuse(fault)
                .help("if it lists the whole matrix, its first line must end in `general`"));
        }
        let mirrored =
            banner.mirror.filter(|_| at[0] != at[1]).map(|it| ([at[1], at[0]], it * value));
        for (at, value) in [(at, value)].into_iter().chain(mirrored) {
            indices.iter_mut().zip(at).for_each(|(all, index)| all.push(index as i32));
            values.push(value);
        }
    }
    if lines.advance()? {
        return Err(
            lines.refuse(format!("has more than the {promised} entries that {origin} promises"))
        );
    }
    let content = match banner.mirror {
        _ if !banner.is_array => Content::Entries { indices, values },
        None => Content::Dense { order: vec![1, 0], values },
        Some(sign) => Content::Dense { order: vec![1, 0], values: unfold(&values, shape[0], sign) },
    };
    Ok(Data { origin, ..Data::new(shape.into(), content) })
}

/// Finds a symmetric file that lists an entry in both triangles, which would count twice.
#[derive(Default)]
struct Triangles {
    /// Whether the first entry off the diagonal lay below it.
    is_lower: Option<bool>,
    /// The entries off the diagonal. They are kept only once both triangles have occurred.
    listed: Option<HashSet<[usize; 2]>>,
}

impl Triangles {
    /// In `earlier`, each entry off the diagonal is followed by its mirror image.
    fn has_mirror_image(&mut self, [row, column]: [usize; 2], earlier: &[Vec<i32>]) -> bool {
        let is_usual = *self.is_lower.get_or_insert(row > column) == (row > column);
        if is_usual && self.listed.is_none() {
            return false;
        }
        let listed = self.listed.get_or_insert_with(|| {
            let all = earlier[0].iter().zip(&earlier[1]).map(|(&i, &j)| [i as usize, j as usize]);
            all.filter(|[i, j]| i != j).step_by(2).collect()
        });
        listed.insert([row, column]);
        listed.contains(&[column, row])
    }
}

fn entry(lines: &Lines, banner: &Banner, shape: [usize; 2]) -> Result<([usize; 2], f64)> {
    let fields = lines.fields(3 - usize::from(banner.is_pattern), "an entry")?;
    let at = [lines.index(fields[0], shape[0])?, lines.index(fields[1], shape[1])?];
    let value = if banner.is_pattern { 1.0 } else { lines.value(fields[2])? };
    if banner.mirror == Some(-1.0) && at[0] == at[1] && value != 0.0 {
        return Err(lines.refuse("is skew-symmetric, but has an entry on its diagonal"));
    }
    Ok((at, value))
}

/// The whole matrix by columns, from its lower triangle. A skew one leaves out the diagonal.
fn unfold(triangle: &[f64], n: usize, sign: f64) -> Vec<f64> {
    let mut values = vec![0.0; n * n];
    let cells = (0..n).flat_map(|j| (j + usize::from(sign < 0.0)..n).map(move |i| (i, j)));
    for ((i, j), &value) in cells.zip(triangle) {
        (values[j * n + i], values[i * n + j]) = (value, sign * value);
    }
    values
}

/// A vector is one column.
pub fn encode(data: &Data, element: Scalar) -> std::io::Result<String> {
    let [rows, columns] = [0, 1].map(|mode| data.shape.get(mode).copied().unwrap_or(1));
    if data.is_sparse() {
        let (count, lines) = entry_lines(data, 2, element);
        let banner = "%%MatrixMarket matrix coordinate real general";
        return Ok(format!("{banner}\n{rows} {columns} {count}\n{lines}"));
    }
    let mut text = format!("%%MatrixMarket matrix array real general\n{rows} {columns}\n");
    let by_columns: Vec<_> = (0..data.shape.len()).rev().collect();
    let values = data.dense(&by_columns).ok_or(std::io::ErrorKind::OutOfMemory)?;
    values.into_iter().for_each(|value| push_value(&mut text, value, element));
    Ok(text)
}
