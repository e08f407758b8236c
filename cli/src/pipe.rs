//! Reading a pipe in pieces as large as its producer's pace allows.

use std::io::{self, Cursor, Read};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};

use crate::interrupt;

/// How long a read waits for more once it has something to give.
const PATIENCE: Duration = Duration::from_millis(50);
/// What the system's pipes hold.
const PIECE_BYTES: usize = 64 << 10;
const PIECES_AHEAD: usize = 16;

/// A pipe whose reads come back short only when its producer is slow. A fast one is read like a file.
pub struct Pipe {
    pieces: Receiver<io::Result<Vec<u8>>>,
    piece: Cursor<Vec<u8>>,
    /// A failure that comes after bytes which have yet to be given.
    failure: Option<io::Error>,
    /// Whether the end has been given. After a signal more may still arrive, and must not follow it.
    has_ended: bool,
}

impl Pipe {
    /// Starts a thread that reads `input` until it ends or this is dropped.
    pub fn new(mut input: impl Read + Send + 'static) -> io::Result<Self> {
        let (sender, pieces) = bounded(PIECES_AHEAD);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; PIECE_BYTES];
            while !interrupt::cuts_input() {
                let piece = match input.read(&mut buffer) {
                    Ok(0) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    outcome => outcome.map(|size| buffer[..size].to_vec()),
                };
                let has_failed = piece.is_err();
                if sender.send(piece).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(Self { pieces, piece: Cursor::default(), failure: None, has_ended: false })
    }

    /// The next piece, unless the pipe ends or a signal cuts it off.
    fn wait(&self) -> Option<io::Result<Vec<u8>>> {
        loop {
            match self.pieces.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) if !interrupt::cuts_input() => {}
                outcome => return outcome.ok(),
            }
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut filled, mut deadline) = (self.piece.read(buffer)?, None);
        while filled < buffer.len() && self.failure.is_none() && !self.has_ended {
            let next = match filled {
                0 => self.wait(),
                _ => self.pieces.recv_deadline(*deadline.get_or_insert_with(|| Instant::now() + PATIENCE)).ok(),
            };
            match next {
                Some(Ok(piece)) => self.piece = Cursor::new(piece),
                Some(Err(error)) => self.failure = Some(error),
                None if filled == 0 => self.has_ended = true,
                None => break,
            }
            filled += self.piece.read(&mut buffer[filled..])?;
        }
        self.failure.take_if(|_| filled == 0).map_or(Ok(filled), Err)
    }
}
