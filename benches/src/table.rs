//! Results as a Markdown table.

use crate::groups::Group;
use crate::race::Outcome;

/// Every contender that has a time, in order of appearance.
fn contenders(outcomes: &[Outcome]) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (name, _) in outcomes.iter().flat_map(|outcome| &outcome.seconds) {
        if !names.contains(name) {
            names.push(*name);
        }
    }
    names
}

/// A group's speeds in MB/s, each with its time over the first column's, then the geometric means and targets.
pub fn table(group: Group, outcomes: &[Outcome]) -> String {
    let names = contenders(outcomes);
    let Some(&first) = names.first() else { return String::new() };
    let ratio = |outcome: &Outcome, name| Some(outcome.speed(first)? / outcome.speed(name)?).filter(|_| name != first);
    let row = |label: &str, cell: &dyn Fn(&'static str) -> Option<String>| -> Vec<String> {
        [label.to_owned()].into_iter().chain(names.iter().map(|name| cell(name).unwrap_or_default())).collect()
    };
    let mut rows = vec![row("MB/s", &|name| Some(name.into()))];
    for outcome in outcomes {
        rows.push(row(&outcome.label, &|name| {
            let ratio = ratio(outcome, name).map(|ratio| format!(" ({ratio:.2}x)")).unwrap_or_default();
            Some(format!("{:.0}{ratio}", outcome.speed(name)?))
        }));
    }
    if outcomes.len() > 1 {
        rows.push(row("geometric mean", &|name| {
            let logs = outcomes.iter().map(|outcome| Some(ratio(outcome, name)?.ln())).sum::<Option<f64>>()?;
            Some(format!("{:.2}x", (logs / outcomes.len() as f64).exp()))
        }));
    }
    let targets = row("target", &|name| group.target(name).filter(|_| name != first).map(Into::into));
    if targets[1..].iter().any(|target| !target.is_empty()) {
        rows.push(targets);
    }
    let notes: String = outcomes.iter().flat_map(|outcome| &outcome.notes).map(|note| format!("\n{note}\n")).collect();
    format!("### {}\n\n{}{notes}\n", group.title(), aligned(rows))
}

fn aligned(mut rows: Vec<Vec<String>>) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let rule = |(column, width): (usize, &usize)| "-".repeat(width - 1) + if column == 0 { "-" } else { ":" };
    rows.insert(1, widths.iter().enumerate().map(rule).collect());
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).skip(1).map(|(cell, width)| format!(" {cell:>width$} |")).collect();
        format!("| {:1$} |{cells}\n", row[0], widths[0])
    };
    rows.iter().map(line).collect()
}
