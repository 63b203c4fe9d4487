//! Finds the axis that each dimension lies along, since conventions differ on their order.

use foehn_middle::geometry::Axis;
use foehn_middle::signature::FieldParam;
use netcdf_reader::{NcGroup, NcVariable};

use super::variable::{Fault, find, text};

/// For i, j and k: the `units` of a coordinate. Along k they are those of pressure, and COARDS's.
const UNITS: [&str; 3] = [
    "degrees_east degree_east degrees_E degree_E degreesE degreeE",
    "degrees_north degree_north degrees_N degree_N degreesN degreeN",
    "Pa hPa kPa pascal pascals hectopascal hectopascals bar bars dbar decibar decibars mb mbar \
     millibar millibars atm atmosphere atmospheres level layer sigma_level",
];

/// Its `standard_name`. Those of the parametric vertical coordinates are known by their form.
const STANDARD_NAMES: [&str; 3] = [
    "longitude grid_longitude projection_x_coordinate projection_x_angular_coordinate",
    "latitude grid_latitude projection_y_coordinate projection_y_angular_coordinate",
    "air_pressure sea_water_pressure altitude height depth geopotential_height model_level_number \
     height_above_mean_sea_level height_above_reference_ellipsoid height_above_geopotential_datum \
     height_above_sea_floor depth_below_geoid air_potential_temperature",
];

/// What the dimension itself is commonly called, up to a first `_` or digit.
const USUAL_NAMES: [&str; 3] = [
    "i x lon longitude rlon srlon",
    "j y lat latitude rlat srlat",
    "k z lev level ilev plev height depth",
];

fn listed(lists: [&str; 3], word: &str) -> Option<Axis> {
    let has_it = |&axis: &Axis| lists[axis].split(' ').any(|it| it.eq_ignore_ascii_case(word));
    Axis::ALL.into_iter().find(has_it)
}

/// What the attributes of a coordinate say of it.
fn marked(coordinate: &NcVariable) -> Option<Axis> {
    let said = |name| text(&coordinate.attributes, name).unwrap_or_default();
    let name = said("standard_name");
    let is_parametric = (name.starts_with("atmosphere_") || name.starts_with("ocean_"))
        && name.contains("_coordinate");
    let has_sense = ["up", "down"].iter().any(|it| said("positive").eq_ignore_ascii_case(it));
    listed(["X", "Y", "Z"], &said("axis"))
        .or_else(|| listed(UNITS, &said("units")))
        .or_else(|| listed(STANDARD_NAMES, &name))
        .or((has_sense || is_parametric).then_some(Axis::K))
}

fn axis_of(dimension: &str, user: &NcVariable, root: &NcGroup) -> Option<Axis> {
    let marked_by = |name: &str| {
        let coordinate = find(root, name)?;
        matches!(&coordinate.dimensions[..], [only] if only.name == dimension)
            .then(|| marked(coordinate))?
    };
    let stem = dimension.split(|c: char| c == '_' || c.is_ascii_digit()).next()?;
    marked_by(dimension).or_else(|| listed(USUAL_NAMES, stem)).or_else(|| {
        let auxiliary = text(&user.attributes, "coordinates")?;
        // A list of stations has both a longitude and a latitude, and so no one axis.
        let mut axes = auxiliary.split_whitespace().filter_map(marked_by);
        axes.next().filter(|&first| axes.all(|it| it == first))
    })
}

/// One entry for each dimension. Each of the field's axes must occur once, and any other dimension
/// must have length 1.
pub fn of(
    variable: &NcVariable,
    field: &FieldParam,
    root: &NcGroup,
    named: &[(String, Axis)],
) -> Result<Vec<Option<Axis>>, Fault> {
    let dimensions = &variable.dimensions;
    let claim = |name: &String| {
        let given = named.iter().rfind(|it| it.0 == *name).map(|it| it.1);
        given.or_else(|| axis_of(name, variable, root))
    };
    let claims: Vec<_> = dimensions.iter().map(|it| claim(&it.name)).collect();
    let mut axes = vec![None; dimensions.len()];
    for axis in field.axes.iter() {
        // A single height beside the model's levels leaves the axis to them.
        let rivals = (0..claims.len()).filter(|&at| claims[at] == Some(axis));
        rivals.max_by_key(|&at| dimensions[at].size).inspect(|&at| axes[at] = Some(axis));
    }
    let is_placed = dimensions.iter().zip(&axes).all(|(it, axis)| axis.is_some() || it.size == 1);
    if is_placed && field.axes.iter().all(|axis| axes.contains(&Some(axis))) {
        return Ok(axes);
    }
    let found: Vec<_> = dimensions.iter().map(|it| format!("{} = {}", it.name, it.size)).collect();
    let wanted: Vec<_> = field.axes.iter().map(Axis::name).collect();
    Err(format!(
        "has the dimensions ({}), but the field has the axes ({})",
        found.join(", "),
        wanted.join(", ")
    ))
}
