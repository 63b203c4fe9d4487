//! Attributes that name other variables. An output holds those variables too, or drops the names.

use netcdf_reader::{NcAttribute, NcGroup, NcVariable};

use super::output::Field;
use super::variable::{Values, attribute, find, is_classic};

const REFERRING: &str = "coordinates bounds climatology grid_mapping cell_measures formula_terms \
    ancillary_variables geometry node_coordinates node_count part_node_count interior_ring nodes \
    quantization";

/// Words that stand or fall together: `lat`, `area: cell_area` or `crs: x y`.
struct Clause {
    text: String,
    variables: Vec<String>,
}

/// None, unless it is an attribute that refers.
fn clauses(NcAttribute { name, value }: &NcAttribute) -> Option<Vec<Clause>> {
    REFERRING.split(' ').find(|it| it == name)?;
    let text = match value {
        Values::Strings(words) => words.join(" "),
        _ => value.as_string()?,
    };
    let text = text.replace(':', ": ");
    let words: Vec<_> = text.split_whitespace().collect();
    let clause = |words: &[&str]| {
        // Only a grid mapping has a variable before the colon.
        let names = words.iter().filter(|it| !it.ends_with(':') || name == "grid_mapping");
        Clause { text: words.join(" "), variables: names.map(|it| it.replace(':', "")).collect() }
    };
    Some(words.chunk_by(|_, next| text.contains(':') && !next.ends_with(':')).map(clause).collect())
}

fn named_by(attributes: &[NcAttribute]) -> impl Iterator<Item = String> {
    attributes.iter().filter_map(clauses).flatten().flat_map(|it| it.variables)
}

/// The variables that the fields need beside them, directly or not, in the order of the file.
pub fn companions<'a>(root: &'a NcGroup, fields: &[Field]) -> Vec<&'a NcVariable> {
    let mut pending: Vec<_> = named_by(&root.attributes).collect();
    for Field { dimensions, attributes, .. } in fields {
        pending.extend(dimensions.iter().map(|it| it.0.clone()).chain(named_by(attributes)));
    }
    let mut needed = std::collections::HashSet::new();
    while let Some(name) = pending.pop() {
        if let Some(found) = find(root, &name).filter(|it| is_classic(it))
            && fields.iter().all(|field| field.name != name)
            && needed.insert(name)
        {
            let dimensions = found.dimensions.iter().map(|it| it.name.clone());
            pending.extend(dimensions.chain(named_by(&found.attributes)));
        }
    }
    root.variables.iter().filter(|it| needed.contains(&it.name)).collect()
}

/// The attribute without the clauses that name an absent variable, if any are left.
pub fn pruned(given: &NcAttribute, is_present: impl Fn(&str) -> bool) -> Option<NcAttribute> {
    let Some(all) = clauses(given) else { return Some(given.clone()) };
    let kept = all.into_iter().filter(|it| it.variables.iter().all(|name| is_present(name)));
    let text = kept.map(|it| it.text).collect::<Vec<_>>().join(" ");
    (!text.is_empty()).then(|| attribute(&given.name, Values::Chars(text)))
}
