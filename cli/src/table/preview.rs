//! The first rows of a table, drawn for a terminal.

use std::io::Write;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use console::{Alignment, Term, measure_text_width, pad_str};
use zeroparser_tables::internal::{Cells, flat_names};

use crate::output::Output;
use crate::report::Report;
use crate::terminal::{self, counted};

const WIDEST_CELL: usize = 32;
const GAP: &str = "  ";

/// Gathers rows, and draws the columns that fit when the last has come.
pub struct Preview {
    columns: Vec<Column>,
    report: Report,
}

struct Column {
    name: String,
    cells: Vec<String>,
    has_values: bool,
}

impl Preview {
    /// How many rows are shown unless `--limit` says otherwise.
    pub const ROWS: usize = 20;

    pub fn new(schema: &SchemaRef, report: &Report) -> Self {
        let column = |name: &String| Column { name: terminal::safe(name).into(), cells: Vec::new(), has_values: false };
        Self { columns: flat_names(schema.fields()).iter().map(column).collect(), report: report.clone() }
    }

    /// The table in lines of at most `room` characters. Columns with no values are the first to go.
    fn draw(&self, room: usize) -> String {
        let mut by_worth: Vec<_> = self.columns.iter().enumerate().collect();
        by_worth.sort_by_key(|(_, column)| !column.has_values);
        let mut shown = Vec::new();
        let mut used = 0;
        for (index, column) in by_worth {
            let width = column.width().min(room);
            if used + width > room {
                break;
            }
            used += width + GAP.len();
            shown.push((index, column, width));
        }
        shown.sort_by_key(|&(index, ..)| index);

        let line = |cell: &dyn Fn(&Column, usize) -> String| {
            let cells: Vec<_> = shown.iter().map(|&(_, column, width)| fit(&cell(column, width), width)).collect();
            format!("{}\n", cells.join(GAP).trim_end())
        };
        let mut table = line(&|column, _| column.name.clone()) + &line(&|_, width| "─".repeat(width));
        for row in 0..self.columns.first().map_or(0, |column| column.cells.len()) {
            table += &line(&|column, _| column.cells[row].clone());
        }
        if shown.len() < self.columns.len() {
            let hidden = counted((self.columns.len() - shown.len()) as u64, "more column");
            table += &format!("and {hidden}; choose with --select\n");
        }
        table
    }
}

fn fit(text: &str, width: usize) -> String {
    let tail = (measure_text_width(text) > width).then_some("…");
    pad_str(text, width, Alignment::Left, tail).into_owned()
}

impl Column {
    fn width(&self) -> usize {
        let widest = self.cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
        widest.min(WIDEST_CELL).max(measure_text_width(&self.name))
    }
}

impl Preview {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for (column, cells) in self.columns.iter_mut().zip(Cells::flat(batch.columns())?) {
            for row in 0..batch.num_rows() {
                let mut text = String::new();
                cells.write_text(row, &mut text, 8 * WIDEST_CELL);
                column.has_values |= !matches!(text.as_str(), "" | "[]" | "{}");
                let head = &text[..text.floor_char_boundary(8 * WIDEST_CELL)];
                column.cells.push(if cells.is_null(row) { "null".into() } else { terminal::safe(head).into() });
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.report.hide_progress();
        let mut output = Output::stdout()?;
        output.write_all(self.draw(Term::stdout().size().1.into()).as_bytes())?;
        output.commit()
    }
}
