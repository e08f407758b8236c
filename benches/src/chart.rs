//! Results as an SVG bar chart.

use crate::groups::{DEFAULT_BATCHES, Group, MEMCPY, OURS};
use crate::race::Outcome;

const COLUMNS: usize = 3;
const PANEL_WIDTH: usize = 310;
const LABEL_WIDTH: usize = 125;
const LONGEST_BAR: f64 = 130.0;
const LINE: usize = 18;
const MARGIN: usize = 16;

/// A panel of bars for each race against peers. Each panel has its own scale, and leaves out `memcpy`,
/// which would flatten the rest.
pub fn chart(results: &[(Group, Vec<Outcome>)]) -> String {
    let (mut body, mut top) = (String::new(), MARGIN);
    for (group, outcomes) in results {
        if !matches!(group, Group::Arrow | Group::Borrowed | Group::Encode) || outcomes.is_empty() {
            continue;
        }
        top += LINE;
        body += &text(MARGIN, top, r#"font-size="15" font-weight="bold""#, &format!("{} (MB/s)", group.title()));
        for row in outcomes.chunks(COLUMNS) {
            let mut bottom = top;
            for (column, outcome) in row.iter().enumerate() {
                bottom = bottom.max(panel(&mut body, MARGIN + column * PANEL_WIDTH, top + LINE * 3 / 2, outcome));
            }
            top = bottom;
        }
        top += LINE;
    }
    let width = COLUMNS * PANEL_WIDTH + 2 * MARGIN;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}" viewBox="0 0 {width} {top}" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>Speed of zeroparser and its peers on one thread</title>
<rect width="100%" height="100%" fill="#ffffff"/>
{body}</svg>
"##
    )
}

/// Draws one race from the baseline `y`, and returns its last baseline.
fn panel(body: &mut String, x: usize, mut y: usize, outcome: &Outcome) -> usize {
    let names = outcome.seconds.iter().map(|&(name, _)| name).filter(|&name| name != MEMCPY && name != DEFAULT_BATCHES);
    let speeds: Vec<_> = names.filter_map(|name| Some((name, outcome.speed(name)?))).collect();
    let fastest = speeds.iter().map(|&(_, speed)| speed).fold(0.0, f64::max);
    let left = x + LABEL_WIDTH;
    *body += &text(left, y, r#"font-weight="bold""#, &outcome.label);
    for (name, speed) in speeds {
        y += LINE;
        let length = (speed / fastest * LONGEST_BAR).ceil() as usize;
        let colour = if name == OURS { "#0969da" } else { "#afb8c1" };
        *body += &text(left - 6, y, r#"text-anchor="end""#, name);
        *body += &format!("<rect x=\"{left}\" y=\"{}\" width=\"{length}\" height=\"13\" fill=\"{colour}\"/>\n", y - 11);
        *body += &text(left + length + 5, y, r##"fill="#59636e""##, &format!("{speed:.0}"));
    }
    y
}

fn text(x: usize, y: usize, attributes: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x=\"{x}\" y=\"{y}\" {attributes}>{content}</text>\n")
}
