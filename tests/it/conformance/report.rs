//! Prints what the comparisons measured. With `REPORT=1` it also goes into reports/agreement.md and its plot.

use itertools::Itertools;
use plotters::prelude::*;

use super::{Comparison, PATIENCE, RUNS};

const PAGE: &str = "reports/agreement.md";
const PLOT: &str = "reports/agreement.svg";

type Survey<'a> = (&'a str, Vec<Comparison>);

fn wanted() -> bool {
    std::env::var_os("REPORT").is_some()
}

/// The seeds to try: few, unless the report is wanted.
pub fn seeds(quick: u64, full: u64) -> std::ops::Range<u64> {
    crate::support::random::seeds(if wanted() { full } else { quick })
}

/// Puts a table between the page's two markers of this name.
pub fn publish(name: &str, table: &str) {
    println!("{table}");
    if wanted() {
        let (page, marker) = (std::fs::read_to_string(PAGE).unwrap(), format!("<!-- {name} -->\n"));
        let (before, _, after) = page.splitn(3, &marker).collect_tuple().expect("the page has both markers");
        std::fs::write(PAGE, format!("{before}{marker}{table}\n{marker}{after}")).unwrap();
    }
}

pub(super) fn karpenter(surveys: &[Survey]) {
    let head = format!(
        "| Command | Seeds | Agree within {RUNS} runs | Equal a later run, up to {PATIENCE} | Equal none | \
         Counted apart: Karpenter warned |\n|---|---|---|---|---|---|"
    );
    publish("karpenter", &[head].into_iter().chain(surveys.iter().map(row)).join("\n"));
    if wanted() {
        plot(surveys).unwrap();
    }
}

fn row((command, survey): &Survey) -> String {
    let (warned, counted): (Vec<_>, Vec<_>) = survey.iter().partition(|it| it.warned);
    let agreeing = |some: &[&Comparison]| some.iter().filter(|it| it.agrees_within(RUNS)).count();
    let late = counted.iter().filter(|it| it.runs > Some(RUNS)).count();
    let never = counted.iter().filter(|it| it.runs.is_none()).map(|it| it.seed).collect_vec();
    let named = if never.is_empty() { String::new() } else { format!(" (seeds {})", never.iter().join(", ")) };
    let apart =
        if warned.is_empty() { "0".into() } else { format!("{}, of which {} agree", warned.len(), agreeing(&warned)) };
    format!(
        "| `{command}` | {} to {} | **{:.1}%** ({} of {}) | {late} | {}{named} | {apart} |",
        survey[0].seed,
        survey[survey.len() - 1].seed,
        percent(survey, RUNS),
        agreeing(&counted),
        counted.len(),
        never.len(),
    )
}

fn percent(survey: &[Comparison], runs: usize) -> f64 {
    let counted = survey.iter().filter(|it| !it.warned);
    100.0 * counted.clone().filter(|it| it.agrees_within(runs)).count() as f64 / counted.count() as f64
}

fn plot(surveys: &[Survey]) -> Result<(), Box<dyn std::error::Error>> {
    let canvas = SVGBackend::new(PLOT, (720, 360)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let lowest = surveys.iter().map(|it| percent(&it.1, 1)).fold(95.0, f64::min);
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(1..RUNS, (lowest - 1.0).floor()..100.0)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style(("sans-serif", 15))
        .x_desc("Runs of Karpenter")
        .y_desc("Forecasts that equal one of them, %")
        .draw()?;
    for ((command, survey), colour) in surveys.iter().zip([RGBColor(0, 114, 178), RGBColor(213, 94, 0)]) {
        let stroke = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new((1..=RUNS).map(|runs| (runs, percent(survey, runs))), stroke))?
            .label(*command)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], stroke));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).label_font(("sans-serif", 15)).background_style(WHITE).draw()?;
    Ok(canvas.present()?)
}
