//! One chart: for each job, how many times less CPU planish takes than LLVM, on a logarithmic axis.

use std::fmt::Write;

use super::Row;
use super::tables::geometric_mean;

const WIDTH: f64 = 760.0;
const LEFT: f64 = 110.0;
const RIGHT: f64 = 70.0;
const TOP: f64 = 62.0;
const ROW: f64 = 28.0;
const TICKS: [f64; 12] = [
    0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0,
];

pub(super) fn svg(jobs: &[&[Row]]) -> String {
    let gains = |rows: &[Row]| {
        rows.iter()
            .filter_map(|row| Some((row.gain(|cost| cost.cpu)?, row.label())))
            .collect()
    };
    let jobs: Vec<(&str, Vec<_>)> = jobs
        .iter()
        .map(|rows| (rows[0].job.name, gains(rows)))
        .collect();
    let all = jobs.iter().flat_map(|job| &job.1).map(|point| point.0);
    let (low, high) = all.fold((1.0, 10.0), |(low, high), gain| {
        (gain.min(low), gain.max(high))
    });
    let x = |gain: f64| {
        (LEFT + (WIDTH - LEFT - RIGHT) * (gain / low).ln() / (1.05 * high / low).ln()).round()
    };
    let bottom = TOP + ROW * jobs.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {}' font-family='sans-serif' font-size='13' fill='#222'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='12' y='24' font-size='16' font-weight='bold'>How many times less CPU planish takes than LLVM 22</text>\n\
         <text x='12' y='44' fill='#666'>A dot is one input, and a bar the geometric mean. The axis is logarithmic.</text>\n",
        bottom + 28.0
    );
    for tick in TICKS.into_iter().filter(|tick| (low..=high).contains(tick)) {
        let (x, below, colour) = (
            x(tick),
            bottom + 18.0,
            if tick == 1.0 { "#666" } else { "#ddd" },
        );
        _ = writeln!(
            svg,
            "<path d='M{x} {TOP}V{bottom}' stroke='{colour}'/><text x='{x}' y='{below}' text-anchor='middle' fill='#666'>{tick}x</text>"
        );
    }
    for (index, (name, points)) in jobs.iter().enumerate() {
        let Some(mean) = geometric_mean(points.iter().map(|point| point.0)) else {
            continue;
        };
        let y = TOP + ROW * (index as f64 + 0.5);
        _ = writeln!(
            svg,
            "<text x='12' y='{y}' dy='4'>{name}</text><path d='M{} {y}H{}' stroke='#a9cbe8' stroke-width='18'/>\
             <text x='{}' y='{y}' dy='4' text-anchor='end' font-weight='bold'>{mean:.1}x</text>",
            x(1.0),
            x(mean),
            WIDTH - 12.0
        );
        for (gain, label) in points {
            _ = writeln!(
                svg,
                "<circle cx='{}' cy='{y}' r='3' fill='#17466e'><title>{label}: {gain:.1}x</title></circle>",
                x(*gain)
            );
        }
    }
    svg + "</svg>\n"
}
