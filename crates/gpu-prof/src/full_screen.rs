//! The whole terminal, for as long as `top` runs.

use std::io::{self, Write};

use crossterm::style::{Attribute, Print, SetAttribute};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use gpu_prof_strings::text;
use gpu_prof_terminal::Screen;

use crate::show::top::{Row, Style};

/// Puts the terminal back as it was when it is dropped.
pub struct FullScreen(());

impl FullScreen {
    pub fn enter() -> io::Result<FullScreen> {
        terminal::enable_raw_mode()?;
        let entered = FullScreen(());
        execute!(io::stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)?;
        Ok(entered)
    }

    /// `COLUMNS` does not follow a window that is resized.
    pub fn size(&self) -> Screen {
        let size = terminal::window_size().ok().filter(|own| own.columns > 0 && own.rows > 0);
        size.map_or(Screen { columns: 80, rows: 24 }, |own| Screen {
            columns: own.columns.into(),
            rows: own.rows.into(),
        })
    }

    /// In one write, and over what is there, so that nothing flickers.
    pub fn draw(&self, rows: &[Row], screen: Screen) -> io::Result<()> {
        let mut out = Vec::new();
        for at in 0..screen.rows {
            let (line, style) = rows.get(at).map_or(("", Style::Plain), |own| (&*own.text, own.style));
            let attribute = match style {
                Style::Plain => Attribute::Reset,
                Style::Heading => Attribute::Bold,
                Style::Chosen => Attribute::Reverse,
            };
            let line = text::fit(line, screen.columns);
            queue!(out, cursor::MoveTo(0, at as u16), SetAttribute(attribute), Print(&line))?;
            queue!(out, SetAttribute(Attribute::Reset))?;
            // After a full line, this would take its last character.
            if text::width(&line) < screen.columns {
                queue!(out, Clear(ClearType::UntilNewLine))?;
            }
        }
        let mut stdout = io::stdout().lock();
        stdout.write_all(&out).and_then(|()| stdout.flush())
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}
