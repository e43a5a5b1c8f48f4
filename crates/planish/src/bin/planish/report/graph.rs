//! Draws a control-flow graph: each block one row below the lowest block that leads forward to it.

use std::fmt::Write;

use planish::Graph;

use super::escaped;

const WIDTH: usize = 132;
const HEIGHT: usize = 28;
const COLUMN: usize = WIDTH + MARGIN;
const ROW: usize = HEIGHT + 32;
const LABEL_CHARS: usize = 15;
/// Room beside the blocks for the edges that go round them.
const MARGIN: usize = 60;

/// The column and the row of each block.
fn layout(graph: &Graph) -> Vec<(usize, usize)> {
    let count = graph.blocks.len();
    let (mut seen, mut finished) = (vec![false; count], Vec::new());
    let mut path = Vec::new();
    for root in 0..count {
        path.extend(
            (!std::mem::replace(&mut seen[root], true))
                .then(|| (root, graph.blocks[root].1.iter().rev())),
        );
        while let Some((block, successors)) = path.last_mut() {
            match successors.find(|&&next| !std::mem::replace(&mut seen[next], true)) {
                Some(&next) => path.push((next, graph.blocks[next].1.iter().rev())),
                None => {
                    finished.push(*block);
                    path.pop();
                }
            }
        }
    }
    let (mut places, mut filled, mut placed) =
        (vec![(0, 0); count], vec![0; count], vec![false; count]);
    for &block in finished.iter().rev() {
        let row = places[block].1;
        (places[block].0, placed[block]) = (filled[row], true);
        filled[row] += 1;
        graph.blocks[block]
            .1
            .iter()
            .filter(|&&next| !placed[next])
            .for_each(|&next| places[next].1 = places[next].1.max(row + 1));
    }
    places
}

/// The label that a block's text starts with, cut to what fits. Labels are ASCII, and hold no bare
/// quote.
fn label(text: &str) -> String {
    let parts = text
        .strip_prefix('"')
        .map_or(text.split_once(':'), |quoted| quoted.split_once('"'));
    match parts
        .map(|parts| parts.0)
        .filter(|_| !text.starts_with(' '))
    {
        None => "entry".into(),
        Some(label) if label.len() > LABEL_CHARS => format!("{}…", &label[..LABEL_CHARS - 1]),
        Some(label) => label.into(),
    }
}

pub(super) fn svg(graph: &Graph) -> String {
    let corners: Vec<_> = layout(graph)
        .into_iter()
        .map(|(column, row)| (MARGIN + column * COLUMN, 4 + row * ROW))
        .collect();
    let (right, bottom) = corners.iter().fold((0, 0), |far, corner| {
        (far.0.max(corner.0), far.1.max(corner.1))
    });
    let mut svg = format!(
        "<div class=graph><svg width={} height={}>",
        right + WIDTH + MARGIN,
        bottom + HEIGHT + 4
    );
    for ((text, successors), &(x, y)) in graph.blocks.iter().zip(&corners) {
        successors
            .iter()
            .for_each(|&next| edge(&mut svg, (x, y), corners[next]));
        _ = write!(
            svg,
            "<g><title>{}</title><rect x={x} y={y} width={WIDTH} height={HEIGHT} rx=4 /><text x={} y={}>{}</text></g>",
            escaped(text),
            x + WIDTH / 2,
            y + 18,
            escaped(&label(text))
        );
    }
    svg + "</svg></div>"
}

/// An edge to the next row goes from bottom to top. A longer one bows to the left, and one that
/// goes back to the right.
fn edge(svg: &mut String, (x, y): (usize, usize), (to_x, to_y): (usize, usize)) {
    let bow = (20 + y.abs_diff(to_y) / 8).min(MARGIN);
    let (start, end) = (y + HEIGHT / 2 + 5, to_y + HEIGHT / 2 - 5);
    _ = if to_y == y + ROW {
        let (x, to_x, y) = (x + WIDTH / 2, to_x + WIDTH / 2, y + HEIGHT);
        write!(
            svg,
            "<path d='M{x} {y}C{x} {} {to_x} {y} {to_x} {to_y}m-4 -6l4 6l4 -6' />",
            to_y - 8
        )
    } else if to_y > y {
        write!(
            svg,
            "<path d='M{x} {start}C{} {start} {} {end} {to_x} {end}m-6 -4l6 4l-6 4' />",
            x - bow,
            to_x - bow
        )
    } else {
        let (x, to_x) = (x + WIDTH, to_x + WIDTH);
        write!(
            svg,
            "<path class=back d='M{x} {start}C{} {start} {} {end} {to_x} {end}m6 -4l-6 4l6 4' />",
            x + bow,
            to_x + bow
        )
    };
}
