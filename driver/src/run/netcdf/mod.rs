//! The fields of a stencil in NetCDF files, by the CF conventions.

mod axes;
mod encoding;
mod output;
mod references;
mod variable;

use std::io::Read;
use std::path::Path;

use foehn_middle::diagnostic::Code;
use foehn_middle::interp::Array;
use foehn_middle::signature::Signature;
use netcdf_reader::{NcFile, NcMetadataMode, NcOpenOptions};

use crate::{Error, Result};
use output::Field;
pub use output::{Description, Role};
use variable::{Fault, Variable};

/// Goes by how a file starts, since models often write theirs with no extension, or else by its name.
pub fn holds_netcdf(path: &Path) -> bool {
    let mut start = [0; 4];
    if path.is_file() {
        // The reader of either format reports a file that cannot be read.
        let _ = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    }
    matches!(&start, [b'C', b'D', b'F', _] | b"\x89HDF") || is_netcdf(path)
}

pub fn is_netcdf(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| ["nc", "nc4", "cdf"].iter().any(|known| it.eq_ignore_ascii_case(known)))
}

/// Opens a file and reads its header. In NetCDF-4, an attribute whose text is not UTF-8 is left out.
pub fn open(bytes: Vec<u8>) -> netcdf_reader::Result<NcFile> {
    let bytes = std::sync::Arc::<[u8]>::from(bytes);
    let open = |metadata_mode| {
        let options = NcOpenOptions { metadata_mode, ..NcOpenOptions::default() };
        let file = NcFile::from_owner(bytes.clone(), options)?;
        file.root_group()?;
        Ok(file)
    };
    // The lenient mode also guesses the dimensions of a damaged variable, so it comes second.
    open(NcMetadataMode::Strict).or_else(|cause: netcdf_reader::Error| {
        let said = cause.to_string().to_lowercase();
        let is_about_text = said.contains("could not be decoded") && said.contains("string");
        if is_about_text { open(NcMetadataMode::Lossy) } else { Err(cause) }
    })
}

/// Reads one variable for each field. `named` gives the roles of dimensions that nothing else marks.
pub fn read(
    path: &Path,
    signature: &Signature,
    named: &[(String, Role)],
) -> Result<(Vec<Array>, Description)> {
    let bytes = std::fs::read(path).map_err(|it| Error::io("read", path, it))?;
    let refuse =
        |fault: String| Error::new(Code::BadInput, format!("`{}` {fault}", path.display()));
    let about = |name: &str, fault: Fault| refuse(format!("has a variable `{name}` that {fault}"));
    let unreadable = |cause| refuse(format!("cannot be read as NetCDF: {cause}"));
    let (size, file) = (bytes.len(), open(bytes).map_err(unreadable)?);
    let root = file.root_group().map_err(unreadable)?;
    if let Some((name, _)) = named.iter().find(|it| root.dimension(&it.0).is_none()) {
        return Err(refuse(format!("has no dimension `{name}`")));
    }

    let (mut arrays, mut fields) = (Vec::new(), Vec::new());
    for (index, param) in signature.fields.iter_enumerated() {
        let name = &param.name;
        let Some(header) = variable::find(root, name) else {
            let names: Vec<_> = root.variables.iter().map(|it| format!("`{}`", it.name)).collect();
            let held = if names.is_empty() { "no variables".into() } else { names.join(", ") };
            return Err(refuse(format!("has no variable `{name}`")).help(format!("it has {held}")));
        };
        let roles = axes::of(header, param, root, named).map_err(|fault| {
            about(name, fault)
                .help("say which axis a dimension lies along, as in --dim west_east=i")
        })?;
        let stored = Variable::read(&file, header, size).map_err(|it| about(name, it))?;
        let (values, mut attributes) =
            encoding::decode(&stored, param.element).map_err(|it| about(name, it))?;
        if signature.writes(index) {
            // Error estimates and quality flags describe the old values.
            attributes.retain(|it| it.name != "ancillary_variables");
        }
        let field = Field { name: stored.name, dimensions: stored.dimensions, roles, attributes };
        let value = |at, number| values[field.position(at, number)];
        arrays.push(Array::from_elements(param.element, field.shape(), &field.dims(), value));
        fields.push(field);
    }

    let companions = references::companions(root, &fields).into_iter();
    let read = |header| Variable::read(&file, header, size).map_err(|it| about(&header.name, it));
    let companions = companions.map(read).collect::<Result<_>>()?;
    Ok((arrays, Description::new(root, fields, companions)))
}
