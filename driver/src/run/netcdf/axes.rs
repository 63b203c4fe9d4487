//! Finds the axis that each dimension lies along, since conventions differ on their order.

use foehn_middle::geometry::{Axes, Axis};
use foehn_middle::signature::FieldParam;
use netcdf_reader::{NcGroup, NcVariable};

use super::super::npz::layout;
use super::Role;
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

/// One entry for each dimension. Each of the field's axes must occur once. Its data dimensions are
/// among those that lie along no axis, and any other dimension must have length 1.
pub fn of(
    variable: &NcVariable,
    field: &FieldParam,
    root: &NcGroup,
    named: &[(String, Role)],
) -> Result<Vec<Option<Role>>, Fault> {
    let dimensions = &variable.dimensions;
    let claim = |name: &String| {
        let given = named.iter().rfind(|it| it.0 == *name).map(|it| it.1);
        given.or_else(|| axis_of(name, variable, root).map(Role::Axis))
    };
    let claims: Vec<_> = dimensions.iter().map(|it| claim(&it.name)).collect();
    let mut roles = vec![None; dimensions.len()];
    for role in field.axes.iter().map(|axis| Some(Role::Axis(axis))) {
        // A single height beside the model's levels leaves the axis to them.
        let rivals = (0..claims.len()).filter(|&at| claims[at] == role);
        rivals.max_by_key(|&at| dimensions[at].size).inspect(|&at| roles[at] = role);
    }
    // A table may well lie along the levels. Of dimensions of length 1, such as time, the last serve.
    let is_free =
        |&at: &usize| field.axes == Axes::NONE || !matches!(claims[at], Some(Role::Axis(_)));
    let mut free: Vec<_> = (0..claims.len()).filter(is_free).collect();
    free.sort_by_key(|&at| (claims[at] == Some(Role::Data), dimensions[at].size != 1));
    free.iter().rev().take(field.dims.rank()).for_each(|&at| roles[at] = Some(Role::Data));

    let sizes = || dimensions.iter().map(|it| it.size as usize).zip(&roles);
    let data: Vec<_> = sizes().filter(|it| *it.1 == Some(Role::Data)).map(|it| it.0).collect();
    if sizes().all(|(size, role)| role.is_some() || size == 1)
        && field.axes.iter().all(|axis| roles.contains(&Some(Role::Axis(axis))))
        && field.dims.check(&field.name, &data).is_ok()
    {
        return Ok(roles);
    }
    let found: Vec<_> = dimensions.iter().map(|it| format!("{} = {}", it.name, it.size)).collect();
    Err(format!("has the dimensions ({}), but the field has {}", found.join(", "), layout(field)))
}
