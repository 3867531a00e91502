//! A titled table, drawn for a terminal or as Markdown.

use comfy_table::{CellAlignment, presets};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Terminal,
    Markdown,
}

pub struct Table {
    pub title: &'static str,
    pub header: Vec<String>,
    /// How many columns hold text. Numbers follow, aligned right.
    pub text_columns: usize,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &'static str, text_columns: &[&str], number_columns: &[&str]) -> Self {
        let names = text_columns.iter().chain(number_columns);
        Self {
            title,
            header: names.map(|&name| name.to_owned()).collect(),
            text_columns: text_columns.len(),
            rows: Vec::new(),
        }
    }

    /// The table under its title, or nothing if it has no rows.
    pub fn draw(&self, style: Style) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let (heading, gap) = match style {
            Style::Terminal => ("", ""),
            Style::Markdown => ("### ", "\n"),
        };
        format!("\n{heading}{}\n{gap}{}\n", self.title, self.body(style))
    }

    /// Leaves out columns with nothing in them.
    pub fn body(&self, style: Style) -> String {
        let is_used = |&column: &usize| self.rows.iter().any(|row| !row[column].is_empty());
        let columns: Vec<usize> = (0..self.header.len()).filter(is_used).collect();
        let cells = |row: &[String]| -> Vec<String> {
            columns.iter().map(|&c| escape(&row[c], style)).collect()
        };
        let mut table = comfy_table::Table::new();
        table.set_header(cells(&self.header));
        table.add_rows(self.rows.iter().map(|row| cells(row)));
        for (column, &index) in table.column_iter_mut().zip(&columns) {
            if index >= self.text_columns {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let preset = match style {
            Style::Terminal => presets::NOTHING,
            Style::Markdown => presets::ASCII_MARKDOWN,
        };
        table.load_style(preset).trim_fmt()
    }
}

/// Keeps file names and programs' messages from acting as markup or terminal commands.
pub fn escape(text: &str, style: Style) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
            continue;
        }
        if style == Style::Markdown && r"\`*_[]<>|&~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_empty_columns_go() {
        let mut table = Table::new("Title", &["row", "unused"], &["n"]);
        table
            .rows
            .push(["a|<b>\x1b", "", "1"].map(String::from).into());
        let drawn = table.draw(Style::Markdown);
        assert!(drawn.contains(r"| a\|\<b\>\u{1b} | 1 |"), "{drawn}");
        assert!(!drawn.contains("unused"));
    }
}
