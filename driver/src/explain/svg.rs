//! Draws the data flow: a card for each field, with the footprint at which it is read.

use foehn_middle::explain::{Explanation, Fate, Life, Role};
use foehn_middle::geometry::{Axes, Axis, Extent};

use super::layout::{Place, layout};
use super::text::halo;

const MARGIN: f64 = 20.0;
const TITLE: f64 = 56.0;
const COLUMN_GAP: f64 = 56.0;
/// The height of a card's two lines of text.
const LABEL: f64 = 40.0;
/// The side of a footprint's cell, unless the footprint would then be larger than `LARGEST`.
const CELL: f64 = 11.0;
const LARGEST: f64 = 88.0;

const STYLE: &str = "\
text { font: 11px sans-serif; fill: #445 }
.title { font: bold 16px sans-serif; fill: #112 }
.name { font: bold 13px monospace; fill: #112; text-anchor: middle }
.role { text-anchor: middle }
.card { stroke: #667 }
.edge { fill: none; stroke: #aab; stroke-width: 1.2 }
.shifted { fill: none; stroke: #c43; stroke-width: 1.6 }
.reach { fill: #fff; stroke: #99a; stroke-width: 0.6 }
.grid { stroke: #ccd; stroke-width: 0.6 }
.here { fill: #dde }
.read { fill: #c43 }";

/// One drawing, with the stencils one below another.
pub fn svg(explanations: &[Explanation]) -> String {
    let mut canvas = Canvas::default();
    explanations.iter().for_each(|it| canvas.stencil(it));
    let (width, height) = (canvas.width.ceil(), canvas.height.ceil());
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}'>\n<style>\n{STYLE}\n</style>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n{}\n</svg>\n",
        canvas.elements.join("\n")
    )
}

fn escaped(text: &str) -> String {
    let printable =
        text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "?");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn caption(life: &Life) -> String {
    let role = match life.role {
        Role::Input => "input".to_owned(),
        Role::Output => "output".to_owned(),
        Role::Temporary(fate) => fate.to_string(),
    };
    if life.axes == Axes::IJK { role } else { format!("{role} ({})", life.axes) }
}

fn colour(role: Role) -> &'static str {
    match role {
        Role::Input => "#dceafb",
        Role::Output => "#d7f0da",
        Role::Temporary(Fate::Removed | Fate::Registers) => "#f6f6f6",
        Role::Temporary(Fate::Recomputed) => "#ece2f7",
        Role::Temporary(Fate::Private { .. }) => "#fdf0c8",
        Role::Temporary(Fate::Shared { .. }) => "#fbd9c8",
    }
}

/// The side of a cell, and how many lie along each axis.
fn grid(reach: Extent) -> (f64, [f64; 3]) {
    let cells = Axis::ALL.map(|axis| f64::from(reach.growth(axis) + 1));
    (CELL.min(LARGEST / cells.into_iter().fold(1.0, f64::max)), cells)
}

fn height(life: &Life) -> f64 {
    let (cell, [_, nj, nk]) = grid(life.reach);
    if life.reach == Extent::ZERO { LABEL } else { LABEL + cell * nj.max(nk) + 8.0 }
}

fn width(life: &Life) -> f64 {
    let (cell, [ni, ..]) = grid(life.reach);
    let [name, caption] = [&life.name, &caption(life)].map(|text| text.chars().count() as f64);
    (8.0 * name).max(6.0 * caption).max(cell * ni + 5.0 * CELL) + 16.0
}

#[derive(Default)]
struct Canvas {
    elements: Vec<String>,
    width: f64,
    height: f64,
}

impl Canvas {
    fn text(&mut self, class: &str, [x, y]: [f64; 2], text: &str) {
        let text = escaped(text);
        self.elements.push(format!("<text class='{class}' x='{x:.1}' y='{y:.1}'>{text}</text>"));
    }

    fn rectangle(&mut self, attributes: &str, [x, y]: [f64; 2], [width, height]: [f64; 2]) {
        self.elements.push(format!(
            "<rect {attributes} x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}'/>"
        ));
    }

    fn path(&mut self, class: &str, steps: String) {
        self.elements.push(format!("<path class='{class}' d='{steps}'/>"));
    }

    fn stencil(&mut self, Explanation { signature, flow, .. }: &Explanation) {
        const KEY: &str = "Data flows to the right. Red: read at an offset. Grids: the halo, with i to the right and j up.";
        let title = format!("{}, halo {}", signature.name, halo(signature.halo(None)));
        self.text("title", [MARGIN, self.height + MARGIN + 12.0], &title);
        self.text("key", [MARGIN, self.height + MARGIN + 30.0], KEY);
        let (top, layout) = (self.height + MARGIN + TITLE, layout(flow, height));

        let mut widths = vec![0.0f64; layout.columns.iter().max().map_or(0, |last| last + 1)];
        for (life, &column) in flow.iter().zip(&layout.columns) {
            widths[column] = widths[column].max(width(life));
        }
        let mut lefts = vec![MARGIN];
        widths.iter().for_each(|width| lefts.push(lefts[lefts.len() - 1] + width + COLUMN_GAP));
        let point = |place: Place| (lefts[place.0], top + layout.middles[&place]);

        for &(from, to) in &layout.edges {
            let ((left, y0), (x1, y1)) = (point(from), point(to));
            let (x0, bend) = (left + widths[from.0], x1 - COLUMN_GAP / 2.0);
            let curve =
                format!("M{x0:.1} {y0:.1}C{bend:.1} {y0:.1} {bend:.1} {y1:.1} {x1:.1} {y1:.1}");
            match flow[to.1].sources.get(&from.1) {
                Some(true) => self.path("shifted", curve),
                Some(false) => self.path("edge", curve),
                None => self.path("edge", format!("{curve}h{:.1}", widths[to.0])),
            }
        }
        for (index, (life, &column)) in flow.iter().zip(&layout.columns).enumerate() {
            let (left, middle) = point((column, index));
            self.card(life, [left, middle - height(life) / 2.0], widths[column]);
        }
        let texts = (10.0 * title.chars().count() as f64).max(6.0 * KEY.len() as f64);
        let right = (lefts[widths.len()] - COLUMN_GAP).max(MARGIN + texts);
        (self.width, self.height) = (self.width.max(right + MARGIN), top + layout.height + MARGIN);
    }

    fn card(&mut self, life: &Life, [left, top]: [f64; 2], width: f64) {
        let look = format!("class='card' rx='6' fill='{}'", colour(life.role));
        self.rectangle(&look, [left, top], [width, height(life)]);
        let centre = left + width / 2.0;
        self.text("name", [centre, top + 17.0], &life.name);
        self.text("role", [centre, top + 32.0], &caption(life));

        // The plane and the column stand side by side, each only if it is more than one cell.
        let (cell, [ni, nj, nk]) = grid(life.reach);
        let (has_plane, has_column) = (ni * nj > 1.0, nk > 1.0);
        let plane = if has_plane { ni * cell } else { 0.0 };
        let gap = if has_plane && has_column { CELL } else { 0.0 };
        let left = centre - (plane + gap + if has_column { cell + CELL } else { 0.0 }) / 2.0;
        let corner = |x: f64, rows: f64| [x, top + LABEL + (nj.max(nk) - rows) * cell / 2.0];
        let (low, high) = (life.reach.low.0, life.reach.high.0);
        if has_plane {
            let at = |[i, j, _]: [i32; 3]| [i - low[Axis::I], high[Axis::J] - j];
            let reads = life.footprint.iter().map(|offset| at(offset.0));
            self.footprint(corner(left, nj), cell, [ni, nj], at([0; 3]), reads);
        }
        if has_column {
            let at = |[.., k]: [i32; 3]| [0, high[Axis::K] - k];
            let [x, y] = corner(left + plane + gap, nk);
            let reads = life.footprint.iter().map(|offset| at(offset.0));
            self.footprint([x, y], cell, [1.0, nk], at([0; 3]), reads);
            self.text("key", [x + cell + 3.0, y + 9.0], "k");
        }
    }

    fn footprint(
        &mut self,
        [left, top]: [f64; 2],
        cell: f64,
        [columns, rows]: [f64; 2],
        here: [i32; 2],
        reads: impl Iterator<Item = [i32; 2]>,
    ) {
        let corner = |[x, y]: [i32; 2]| [left + f64::from(x) * cell, top + f64::from(y) * cell];
        let [width, height] = [columns * cell, rows * cell];
        self.rectangle("class='reach'", [left, top], [width, height]);
        self.rectangle("class='here'", corner(here), [cell; 2]);
        if cell > 4.0 {
            let down = (1..columns as i32).map(|x| (corner([x, 0]), 'v', height));
            let across = (1..rows as i32).map(|y| (corner([0, y]), 'h', width));
            let line = |([x, y], way, length): ([f64; 2], char, f64)| {
                format!("M{x:.1} {y:.1}{way}{length:.1}")
            };
            self.path("grid", down.chain(across).map(line).collect());
        }
        let radius = (0.3 * cell).max(1.5);
        for read in std::collections::BTreeSet::from_iter(reads) {
            let [x, y] = corner(read).map(|it| it + cell / 2.0);
            self.elements
                .push(format!("<circle class='read' cx='{x:.1}' cy='{y:.1}' r='{radius:.1}'/>"));
        }
    }
}
