//! Where a printer's text goes: into a vector, or through one to a writer.

use std::io::{self, Write};

/// The text that a printer has made so far.
pub(crate) struct Printed<'a> {
    pub text: &'a mut Vec<u8>,
    /// The length at which the text is handed over, and what takes it.
    drain: Option<(usize, Drain<'a>)>,
}

type Drain<'a> = &'a mut dyn FnMut(&[u8]);

impl<'a> Printed<'a> {
    /// All the text is appended to `text`.
    pub fn kept(text: &'a mut Vec<u8>) -> Self {
        Self { text, drain: None }
    }

    /// The text goes to `drain` whenever there are `most` bytes of it. The rest stays in `text`.
    pub fn drained(text: &'a mut Vec<u8>, most: usize, drain: Drain<'a>) -> Self {
        text.clear();
        Self { text, drain: Some((most, drain)) }
    }

    /// Marks a point before which the printer will change nothing.
    #[inline]
    pub fn checkpoint(&mut self) {
        if let Some((most, drain)) = &mut self.drain
            && self.text.len() >= *most
        {
            drain(self.text);
            self.text.clear();
        }
    }
}

/// Sends what `print` makes to `out`, a piece at a time.
pub(crate) fn stream<T>(buffer: &mut Vec<u8>, out: &mut dyn Write, print: impl FnOnce(Printed) -> T) -> io::Result<T> {
    const PIECE: usize = 64 << 10;
    let mut written = Ok(());
    let outcome = print(Printed::drained(buffer, PIECE, &mut |text| {
        if written.is_ok() {
            written = out.write_all(text);
        }
    }));
    written.and_then(|()| out.write_all(buffer)).map(|()| outcome)
}
