//! The plot of time against size.

use std::path::Path;

use plotters::prelude::*;

/// A name, and milliseconds by number of pods.
pub type Line = (String, Vec<(f64, f64)>);

pub fn growth(path: &Path, lines: &[Line]) {
    let area = SVGBackend::new(path, (760, 460)).into_drawing_area();
    area.fill(&WHITE).unwrap();
    let mut builder = ChartBuilder::on(&area);
    builder.margin(16).x_label_area_size(40).y_label_area_size(64);
    let mut chart = builder.build_cartesian_2d((400.0..60_000.0).log_scale(), (0.5..20_000.0).log_scale()).unwrap();
    let whole = |number: &f64| format!("{number:.0}");
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc("pods")
        .y_desc("solve, ms")
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .draw()
        .unwrap();
    for (index, (name, points)) in lines.iter().enumerate() {
        let style = Palette99::pick(index).stroke_width(2);
        let series = chart.draw_series(LineSeries::new(points.iter().copied(), style)).unwrap();
        series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).background_style(WHITE).draw().unwrap();
    area.present().unwrap();
}
