//! Regridding weights in NetCDF files, as ESMF, SCRIP and CDO write them.
//!
//! A file lists *links*: a destination cell, a source cell and their weight. Cells are counted
//! from 1 along a grid whose first dimension varies fastest.

use foehn_driver::run::exceeds_memory;
use foehn_driver::run::netcdf;
use netcdf_reader::NcFile;

use super::Outcome;
use crate::run::data::{Caveat, Content, Data, MAX_LENGTH};

/// What a convention calls things. Each pair is for the destination and the source.
struct Convention {
    weights: &'static str,
    /// Holds the weights after the first of each link, if `weights` does not.
    more_weights: Option<&'static str>,
    cells: [&'static str; 2],
    sizes: [&'static str; 2],
    covered_fraction: &'static str,
}

const ESMF: Convention = Convention {
    weights: "S",
    more_weights: Some("S2"),
    cells: ["row", "col"],
    sizes: ["n_b", "n_a"],
    covered_fraction: "frac_b",
};

const SCRIP: Convention = Convention {
    weights: "remap_matrix",
    more_weights: None,
    cells: ["dst_address", "src_address"],
    sizes: ["dst_grid_size", "src_grid_size"],
    covered_fraction: "dst_grid_frac",
};

const GRID_DIMS: [&str; 2] = ["dst_grid_dims", "src_grid_dims"];

/// The weights as they are stored. The modes are the destination's, then the source's, and last
/// perhaps one for the several weights of a link. `rank` decides whether a grid is one mode.
pub fn read(bytes: Vec<u8>, rank: usize) -> Outcome<Data> {
    let reader = Reader::new(bytes)?;
    let destination = reader.grid(0)?;
    let source = reader.grid(1)?;
    let links = destination.cells.len();
    if source.cells.len() != links {
        return Err(format!(
            "has {links} destination cells for {} source cells",
            source.cells.len()
        ));
    }
    let mut terms = reader.terms(links)?;
    let layout = reader.layout(&[&destination, &source], terms.len(), rank)?;
    let may_grow = !destination.is_size_stated || !source.is_size_stated;
    let caveat = if may_grow { Some(Caveat::NoSizes) } else { reader.normalisation()? };

    let (mut shape, mut indices) = (Vec::new(), Vec::new());
    for grid in [destination, source] {
        let lengths = if layout.has_grid_modes { grid.shape } else { vec![grid.size] };
        for (mode, &length) in lengths.iter().enumerate() {
            let stride: usize = lengths[mode + 1..].iter().product();
            indices.push(Vec::from_iter(grid.cells.iter().map(|it| (it / stride % length) as i32)));
        }
        shape.extend(lengths);
    }
    if layout.has_term_mode {
        let numbers = (0..terms.len() as i32).flat_map(|it| std::iter::repeat_n(it, links));
        indices.iter_mut().for_each(|it| *it = it.repeat(terms.len()));
        indices.push(numbers.collect());
        shape.push(terms.len());
    } else {
        terms.truncate(1);
    }
    let content = Content::Entries { indices, values: terms.concat() };
    Ok(Data { may_grow, caveat, ..Data::new(shape, content) })
}

struct Grid {
    /// For each link, counted from 0.
    cells: Vec<usize>,
    size: usize,
    /// If not, `size` is the last cell that has a link.
    is_size_stated: bool,
    /// The slowest dimension first, as NetCDF and NumPy order them.
    shape: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Layout {
    /// Each dimension of a grid is a mode.
    has_grid_modes: bool,
    /// The last mode runs over the weights of a link.
    has_term_mode: bool,
}

struct Reader {
    file: NcFile,
    convention: &'static Convention,
}

impl Reader {
    fn new(bytes: Vec<u8>) -> Outcome<Reader> {
        let unreadable = |cause| format!("cannot be read as NetCDF: {cause}");
        let file = netcdf::open(bytes).map_err(unreadable)?;
        let convention = [&ESMF, &SCRIP].into_iter().find(|it| file.variable(it.weights).is_ok());
        let convention = convention.ok_or(
            "is in a NetCDF file that has neither ESMF's weights `S` nor SCRIP's `remap_matrix`",
        )?;
        let reader = Reader { file, convention };
        if reader.attribute("map_method").starts_with("largest") {
            return Err("picks the largest area fraction, which no matrix product does".into());
        }
        Ok(reader)
    }

    /// In lower case and without Fortran's padding. It is empty if the file lacks it.
    fn attribute(&self, name: &str) -> String {
        let text = self.file.global_attribute(name).ok().and_then(|it| it.value.as_string());
        text.unwrap_or_default().trim_matches([' ', '\0']).to_lowercase()
    }

    fn is_conservative(&self) -> bool {
        self.attribute("map_method").starts_with("conserv")
    }

    fn has(&self, name: &str) -> bool {
        self.file.variable(name).is_ok()
    }

    fn numbers(&self, name: &str) -> Outcome<Vec<f64>> {
        let variable =
            self.file.variable(name).map_err(|_| format!("needs a variable `{name}`"))?;
        if variable.num_elements().ok().is_none_or(|count| exceeds_memory(16.0 * count as f64)) {
            return Err(format!("has a variable `{name}` that is larger than memory"));
        }
        let values = (self.file.read_variable_unpacked_masked(name))
            .map_err(|cause| format!("has a variable `{name}` that cannot be read: {cause}"))?;
        Ok(values.iter().copied().collect())
    }

    /// Whole numbers from 1 to `most`.
    fn counts(&self, name: &str, most: usize) -> Outcome<Vec<usize>> {
        let check = |(at, number): (usize, f64)| match number as usize {
            whole if whole as f64 == number && (1..=most).contains(&whole) => Ok(whole),
            _ => Err(format!(
                "has {number} at position {at} of `{name}`, out of the range 1 to {most}"
            )),
        };
        self.numbers(name)?.into_iter().enumerate().map(check).collect()
    }

    /// Side 0 is the destination, and 1 the source.
    fn grid(&self, side: usize) -> Outcome<Grid> {
        let (size_name, dims_name) = (self.convention.sizes[side], GRID_DIMS[side]);
        let dims = self.has(dims_name).then(|| self.counts(dims_name, MAX_LENGTH)).transpose()?;
        let of_dims =
            dims.as_ref().map(|it| it.iter().fold(1, |all: usize, &n| all.saturating_mul(n)));
        let stated = self.file.dimension(size_name).ok().map(|it| it.size as usize).or(of_dims);
        if let Some(size) = stated.filter(|&size| size > MAX_LENGTH) {
            return Err(format!("has a grid of {size} cells, where {MAX_LENGTH} is the most"));
        }
        let mut cells = self.counts(self.convention.cells[side], stated.unwrap_or(MAX_LENGTH))?;
        let size = stated.unwrap_or_else(|| cells.iter().copied().max().unwrap_or(0));
        cells.iter_mut().for_each(|cell| *cell -= 1);
        // Dimensions that do not describe the cells, as with a mosaic of tiles, are of no use.
        let shape = match dims.filter(|it| !it.is_empty() && of_dims == Some(size)) {
            Some(dims) => dims.into_iter().rev().collect(),
            None => vec![size],
        };
        Ok(Grid { cells, size, is_size_stated: stated.is_some(), shape })
    }

    /// The first weight of every link, then the second, and so on.
    fn terms(&self, links: usize) -> Outcome<Vec<Vec<f64>>> {
        /// What NetCDF leaves in a float that was never written.
        const DEFAULT_FILL: f64 = 9.969_209_968_386_869e36;
        let Convention { weights, more_weights, .. } = *self.convention;
        let mut terms = Vec::new();
        for name in [weights].into_iter().chain(more_weights.filter(|it| self.has(it))) {
            let values = self.numbers(name)?;
            let shape = self.file.variable(name).map(|it| it.shape()).unwrap_or_default();
            let count = match shape[..] {
                [length] if length == links as u64 => 1,
                [length, count @ 1..=16] if length == links as u64 => count as usize,
                _ => {
                    return Err(format!("has {links} links, but `{name}` has the shape {shape:?}"));
                }
            };
            if let Some(at) = values.iter().position(|&it| !it.is_finite() || it == DEFAULT_FILL) {
                return Err(format!("has no finite weight at position {} of `{name}`", at / count));
            }
            terms.extend(
                (0..count).map(|it| values.iter().skip(it).step_by(count).copied().collect()),
            );
        }
        Ok(terms)
    }

    /// The further weights of a link multiply gradients of the field. Only a conservative method
    /// is whole without them, as its first-order form.
    fn layout(&self, grids: &[&Grid], terms: usize, rank: usize) -> Outcome<Layout> {
        let order = self.file.global_attribute("remap_order").ok().and_then(|it| it.value.as_f64());
        let is_first_enough =
            terms == 1 || self.is_conservative() && order.is_none_or(|it| it < 2.0);
        let rank_of = |layout: &Layout| {
            let modes = |grid: &&Grid| if layout.has_grid_modes { grid.shape.len() } else { 1 };
            grids.iter().map(modes).sum::<usize>() + usize::from(layout.has_term_mode)
        };
        let layouts = [(false, false), (true, false), (false, true), (true, true)]
            .map(|(has_grid_modes, has_term_mode)| Layout { has_grid_modes, has_term_mode });
        let mut layouts = Vec::from(layouts);
        layouts.retain(|it| if it.has_term_mode { terms > 1 } else { is_first_enough });
        layouts.iter().copied().find(|it| rank_of(it) == rank).ok_or_else(|| {
            let ranks = crate::distinct(layouts.iter().map(|it| rank_of(it).to_string()));
            let reason = match is_first_enough {
                true => String::new(),
                false => format!(
                    ": each link has {terms} weights, for the field and its gradients, and the last \
                     index must run over them"
                ),
            };
            format!("has rank {rank}, but these weights need rank {}{reason}", ranks.join(" or "))
        })
    }

    /// Conservative weights give means only if they are divided by the area that they cover.
    fn normalisation(&self) -> Outcome<Option<Caveat>> {
        let fraction = self.convention.covered_fraction;
        Ok(match &*self.attribute("normalization") {
            _ if !self.is_conservative() => None,
            "none" => Some(Caveat::Areas),
            "destarea" | "dstarea" if self.has(fraction) => {
                let is_partial = |it: &&f64| 0.0 < **it && **it < 1.0 - 1e-6;
                let count = self.numbers(fraction)?.iter().filter(is_partial).count();
                (count > 0).then_some(Caveat::PartlyCovered(count))
            }
            _ => None,
        })
    }
}
