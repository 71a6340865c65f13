//! Two plots side by side: how far each plan is above the bound, and saving against evictions.

use std::path::Path;

use plotters::{coord::Shift, prelude::*};

/// An input, and the percent above the bound of Karpenter, Karpenter with the suggestions, and `cheapest`.
pub type Bars = (String, [f64; 3]);
/// Evictions and percent saved: at each of our stages, and at Karpenter's end.
pub type Curve = (Vec<(f64, f64)>, (f64, f64));

const SOLVERS: [(&str, RGBColor); 3] = [
    ("Karpenter", RGBColor(213, 94, 0)),
    ("Karpenter, patched", RGBColor(230, 159, 0)),
    ("cheapest", RGBColor(0, 114, 178)),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub fn draw(path: &Path, bars: &[Bars], curves: &[Curve]) {
    let area = SVGBackend::new(path, (1080, 420)).into_drawing_area();
    area.fill(&WHITE).unwrap();
    let (left, right) = area.split_horizontally(660);
    above_the_bound(&left, bars);
    tradeoff(&right, curves);
    area.present().unwrap();
}

fn above_the_bound(area: &Area, bars: &[Bars]) {
    let highest = bars.iter().flat_map(|(_, heights)| *heights).fold(0.0, f64::max);
    let mut builder = ChartBuilder::on(area);
    builder.caption("plan", ("sans-serif", 18)).margin(12).x_label_area_size(36).y_label_area_size(48);
    let mut chart = builder.build_cartesian_2d(-0.5..bars.len() as f64 - 0.5, 0.0..highest * 1.1).unwrap();
    let name = |at: &f64| bars.get(at.round() as usize).map_or(String::new(), |bars| bars.0.clone());
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh()
        .max_light_lines(0)
        .x_labels(bars.len())
        .x_label_formatter(&name)
        .y_desc("% above the bound")
        .draw()
        .unwrap();
    for (solver, (name, colour)) in SOLVERS.into_iter().enumerate() {
        let bar = |(input, bars): (usize, &Bars)| {
            let left = input as f64 - 0.39 + 0.26 * solver as f64;
            Rectangle::new([(left, 0.0), (left + 0.26, bars.1[solver])], colour.filled())
        };
        let series = chart.draw_series(bars.iter().enumerate().map(bar)).unwrap();
        series.label(name).legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled()));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).draw().unwrap();
}

fn tradeoff(area: &Area, curves: &[Curve]) {
    let points = curves.iter().flat_map(|(ours, theirs)| ours.iter().chain([theirs]));
    let (evictions, saved) = points.fold((0.0, 0.0), |most: (f64, f64), it| (most.0.max(it.0), most.1.max(it.1)));
    let mut builder = ChartBuilder::on(area);
    builder.caption("consolidate", ("sans-serif", 18)).margin(12).x_label_area_size(36).y_label_area_size(48);
    let mut chart = builder.build_cartesian_2d(0.0..evictions * 1.05, 0.0..saved * 1.1).unwrap();
    let whole = |number: &f64| format!("{number:.0}");
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_label_formatter(&whole)
        .x_desc("evictions")
        .y_desc("% saved")
        .draw()
        .unwrap();
    for (ours, theirs) in curves {
        chart.draw_series(LineSeries::new(ours.iter().copied(), SOLVERS[2].1.filled()).point_size(2)).unwrap();
        chart.draw_series([Circle::new(*theirs, 4, SOLVERS[0].1.filled())]).unwrap();
    }
}
