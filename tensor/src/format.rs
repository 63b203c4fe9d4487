//! Storage formats: a tree of coordinates with one level for each mode.

use std::fmt;

use foehn_middle::text::commas;

/// The most modes that a tensor may have.
pub const MAX_RANK: usize = 8;

/// How a level stores the children of each position of the level above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    /// Every coordinate, and no array.
    Dense,
    /// Position `p` has the coordinates `crd[pos[p]..pos[p + 1]]`, in rising order.
    Compressed,
    /// Position `p` has the one coordinate `crd[p]`. So a sparse level above it repeats its own.
    Singleton,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["dense", "compressed", "singleton"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// From the outermost, each with the mode that it stores.
    pub levels: Vec<(Level, usize)>,
}

impl Format {
    /// These levels, for the modes in their own order.
    pub fn of(levels: impl IntoIterator<Item = Level>) -> Format {
        Format { levels: levels.into_iter().zip(0..).collect() }
    }

    pub fn dense(rank: usize) -> Format {
        Format::led_by(Level::Dense, Level::Dense, rank)
    }

    pub fn led_by(first: Level, rest: Level, rank: usize) -> Format {
        Format::of((0..rank).map(|level| if level == 0 { first } else { rest }))
    }

    /// `csr` for a matrix and `csf` for any other tensor.
    pub fn usual_sparse(rank: usize) -> Format {
        let first = if rank == 2 { Level::Dense } else { Level::Compressed };
        Format::led_by(first, Level::Compressed, rank)
    }

    /// Reads a name or a list of levels, and then perhaps `:` and the mode of each level.
    pub fn parse(text: &str, rank: usize) -> Result<Format, String> {
        use Level::{Compressed, Dense, Singleton};
        let lower = text.to_ascii_lowercase();
        let (name, order) = lower.split_once(':').map_or((&*lower, None), |(a, b)| (a, Some(b)));
        let level = |word: &str| {
            [Dense, Compressed, Singleton].into_iter().find(|it| it.name() == word.trim()).ok_or(
                "a format is dense, csr, csc, dcsr, coo, csf or a list of dense, compressed and \
                 singleton levels",
            )
        };
        let mut format = match name.trim() {
            "dense" => Format::dense(rank),
            _ if rank == 0 => return Err("it is a scalar".into()),
            "csr" => Format::of([Dense, Compressed]),
            "csc" if order.is_some() => return Err("csc has an order of its own".into()),
            "csc" => Format { levels: vec![(Dense, 1), (Compressed, 0)] },
            "dcsr" => Format::of([Compressed, Compressed]),
            "csf" => Format::led_by(Compressed, Compressed, rank),
            "coo" => Format::led_by(Compressed, Singleton, rank),
            list => Format::of(list.split(',').map(level).collect::<Result<Vec<_>, _>>()?),
        };
        if format.levels.len() != rank {
            return Err(format!("it has rank {rank}, and the format {}", format.levels.len()));
        }
        if let Some(order) = order {
            let modes: Vec<_> = order.split(',').map(|it| it.trim().parse().ok()).collect();
            if modes.len() != rank || !(0..rank).all(|mode| modes.contains(&Some(mode))) {
                return Err(format!("the order must list each of its {rank} modes once, from 0"));
            }
            let levels = format.levels.iter_mut().zip(modes.into_iter().flatten());
            levels.for_each(|(level, mode)| level.1 = mode);
        }
        Ok(format)
    }

    pub fn is_dense(&self) -> bool {
        self.levels.iter().all(|&(level, _)| level == Level::Dense)
    }

    pub fn modes(&self) -> impl Iterator<Item = usize> {
        self.levels.iter().map(|&(_, mode)| mode)
    }

    /// `dc` for `csr`: how the run times name the levels.
    pub fn initials(&self) -> String {
        self.levels.iter().map(|(level, _)| &level.name()[..1]).collect()
    }
}

/// The shortest spelling that [`Format::parse`] reads back.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank = self.levels.len();
        let names = ["dense", "csr", "csc", "dcsr", "csf", "coo"].into_iter();
        let mut named = names.filter_map(|name| Some((name, Format::parse(name, rank).ok()?)));
        if rank != 1 || self.is_dense() {
            if let Some((name, _)) = named.clone().find(|(_, format)| format == self) {
                return f.write_str(name);
            }
            if let Some((name, _)) = named.find(|(_, it)| it.initials() == self.initials()) {
                return write!(f, "{name}:{}", commas(self.modes()).replace(' ', ""));
            }
        }
        let mut text = commas(self.levels.iter().map(|(level, _)| level.name()));
        if !self.modes().is_sorted() {
            text = format!("{text}:{}", commas(self.modes()));
        }
        f.write_str(&text.replace(' ', ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_print_in_their_shortest_spelling() {
        for (text, rank, shown) in [
            ("CSR", 2, "csr"),
            ("dense, compressed:1,0", 2, "csc"),
            ("compressed,singleton,singleton", 3, "coo"),
            ("csf:2,0,1", 3, "csf:2,0,1"),
            ("coo", 1, "compressed"),
            ("compressed,dense:1,0", 2, "compressed,dense:1,0"),
            ("dense", 0, "dense"),
        ] {
            let format = Format::parse(text, rank).unwrap();
            assert_eq!(format.to_string(), shown);
            assert_eq!(Format::parse(shown, rank), Ok(format));
        }
    }

    #[test]
    fn malformed_formats_are_refused() {
        for (text, rank) in [("csr", 3), ("ell", 2), ("", 1), ("csf:0,0", 2), ("coo", 0)] {
            assert!(Format::parse(text, rank).is_err(), "{text}");
        }
    }
}
