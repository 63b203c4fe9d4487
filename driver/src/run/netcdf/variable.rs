//! A variable as a file stores it, with no convention applied.

use netcdf_reader::{NcAttribute, NcFile, NcGroup, NcType, NcVariable};

/// Numbers of one of NetCDF's types. The library has this form for attributes, and it suits data too.
pub use netcdf_reader::NcAttrValue as Values;

/// What is wrong with a variable, as a predicate.
pub type Fault = String;

pub struct Variable {
    pub name: String,
    pub dimensions: Vec<(String, usize)>,
    pub attributes: Vec<NcAttribute>,
    pub values: Values,
    /// Whether the values are the bytes of characters.
    pub is_text: bool,
}

pub fn find<'a>(group: &'a NcGroup, name: &str) -> Option<&'a NcVariable> {
    group.variables.iter().find(|it| it.name == name)
}

pub fn attribute(name: &str, value: Values) -> NcAttribute {
    NcAttribute { name: name.into(), value }
}

pub fn value_of<'a>(attributes: &'a [NcAttribute], name: &str) -> Option<&'a Values> {
    attributes.iter().find(|it| it.name == name).map(|it| &it.value)
}

/// An attribute's text, without the padding that Fortran and C programs leave.
pub fn text(attributes: &[NcAttribute], name: &str) -> Option<String> {
    let text = value_of(attributes, name)?.as_string()?;
    Some(text.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
}

/// Whether the classic formats can hold it. They have no empty variables and no types of the user's.
pub fn is_classic(header: &NcVariable) -> bool {
    use NcType::*;
    let is_integer =
        matches!(header.dtype, Byte | UByte | Short | UShort | Int | UInt | Int64 | UInt64);
    (is_integer || matches!(header.dtype, Float | Double | Char | String))
        && header.dimensions.iter().all(|it| it.size > 0)
}

fn padded(rows: Vec<String>, width: usize) -> Vec<u8> {
    let pad = |row: String| row.into_bytes().into_iter().chain(std::iter::repeat(0)).take(width);
    rows.into_iter().flat_map(pad).collect()
}

impl Variable {
    /// Strings become rows of characters. `file_size` is in bytes.
    pub fn read(file: &NcFile, header: &NcVariable, file_size: usize) -> Result<Variable, Fault> {
        // A header may promise any size. No compression packs more than this into a byte.
        let count = header.num_elements().ok().filter(|it| it >> 12 <= file_size as u64);
        let count = count.ok_or("is far larger than the file")?;
        let (name, mut attributes) = (header.name.clone(), header.attributes.clone());
        let mut dimensions: Vec<_> =
            header.dimensions.iter().map(|it| (it.name.clone(), it.size as usize)).collect();
        let unreadable = |cause| format!("cannot be read: {cause}");
        fn whole<T>(items: Vec<T>, count: u64) -> Result<Vec<T>, &'static str> {
            let is_whole = items.len() as u64 == count;
            is_whole.then_some(items).ok_or("does not hold the data for its dimensions")
        }
        macro_rules! numbers {
            ($case:ident) => {{
                let array = file.read_variable(&name).map_err(unreadable)?;
                Values::$case(whole(array.into_iter().collect(), count)?)
            }};
        }
        let values = match header.dtype {
            NcType::Byte => numbers!(Bytes),
            NcType::UByte => numbers!(UBytes),
            NcType::Short => numbers!(Shorts),
            NcType::UShort => numbers!(UShorts),
            NcType::Int => numbers!(Ints),
            NcType::UInt => numbers!(UInts),
            NcType::Int64 => numbers!(Int64s),
            NcType::UInt64 => numbers!(UInt64s),
            NcType::Float => numbers!(Floats),
            NcType::Double => numbers!(Doubles),
            // The library gives the bytes of NetCDF-4's characters, and rows of a classic file's.
            NcType::Char if file.as_classic().is_some() => {
                let rows = file.read_variable_as_strings(&name).map_err(unreadable)?;
                let width = dimensions.last().map_or(1, |it| it.1);
                Values::UBytes(whole(padded(rows, width), count)?)
            }
            NcType::Char => {
                let bytes = file.read_variable_raw_bytes(&name).map_err(unreadable)?;
                Values::UBytes(whole(bytes, count)?)
            }
            NcType::String => {
                let rows = whole(file.read_variable_as_strings(&name).map_err(unreadable)?, count)?;
                let width = rows.iter().map(String::len).fold(1, usize::max);
                dimensions.push((format!("{name}_characters"), width));
                attributes.retain(|it| !it.name.starts_with('_'));
                attributes.push(attribute("_Encoding", Values::Chars("utf-8".into())));
                Values::UBytes(padded(rows, width))
            }
            _ => return Err("has a user-defined type".into()),
        };
        let is_text = matches!(header.dtype, NcType::Char | NcType::String);
        Ok(Variable { name, dimensions, attributes, values, is_text })
    }
}
