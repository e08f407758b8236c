//! What the splitter does where the window has no whole record: damage, trailers and the input's end.

use std::mem;

use super::{LONG_LINE_BYTES, Splitter, State};
use crate::Error;
use crate::framing::cut::{self, Cut};
use crate::framing::resync::Review;
use crate::framing::source::End;
use crate::framing::{CaptureError, Reject, framing_error};

/// How many failed calls are told of.
const MAX_WARNINGS: usize = 10;

impl Splitter {
    /// Passes over the damage that starts `rest`, or finds out how far its frames can be trusted.
    pub(super) fn review(&mut self, rest: &[u8]) {
        if self.to_pass > 0 {
            let size = mem::take(&mut self.to_pass);
            let error = match cut::cut(self.framing, rest, true, self.limit) {
                Cut::Large { error, .. } | Cut::Lost(error) => error,
                _ => framing_error("the frame's length doesn't fit its contents"),
            };
            let cause = format!("{}; {size} bytes were passed over to find the next frame", error.cause());
            self.reject(&rest[..size], Error::new(error.kind(), cause));
            self.summary.passed_bytes += size as u64;
            (self.index, self.position) = (self.index + 1, self.position + size);
            return;
        }
        match self.resync.as_mut().map(|resync| resync.review(rest, self.edge)) {
            Some(Review::Go { trusted, passed }) => {
                (self.trusted, self.to_pass) = (self.offset() + trusted as u64, passed)
            }
            Some(Review::More(size)) => {
                self.refill(rest, Some(size));
                // Growing by half keeps the reviews of one stretch linear.
                if let State::Filling(goal) = &mut self.state
                    && rest.len() > self.chunk.max(LONG_LINE_BYTES)
                {
                    *goal = (*goal).max(rest.len() + rest.len() / 2);
                }
            }
            None => self.trusted = u64::MAX,
        }
    }

    #[cold]
    pub(super) fn trailer(&mut self, frame: &[u8]) {
        match self.bodies.trailer(frame) {
            Ok(warning) if self.summary.warnings.len() < MAX_WARNINGS => self.summary.warnings.extend(warning),
            Ok(_) => {}
            Err(error) => {
                self.reject(&frame[5..], error);
                self.index += 1;
            }
        }
        self.position += frame.len();
    }

    /// The window has only `rest` left, which is less than a frame.
    pub(super) fn run_out(&mut self, rest: &[u8], body: usize, length: Option<usize>) {
        let cause = match (self.end.clone(), length) {
            (None, _) => {
                return self.refill(rest, length.map(|length| body + length + cut::trailer_bytes(self.framing)));
            }
            (Some(End::Failed(error)), _) => return self.fail(&error),
            (Some(_), _) if self.to_skip > 0 => {
                let warning = "the input ends inside a record that is over the limit: if its length is damaged, \
                               the records after it are lost";
                self.summary.warnings.push(warning.to_owned());
                return self.stop();
            }
            (Some(End::Whole), _) if rest.is_empty() => return self.stop(),
            (Some(_), Some(length)) if rest.len() - body < length => {
                format!("the record is cut off: the input ends after {} of its {length} bytes", rest.len() - body)
            }
            (Some(_), Some(_)) => "the record is cut off: the input ends inside its checksum".to_owned(),
            (Some(End::Whole), None) => "the record is cut off: the input ends inside its length".to_owned(),
            (Some(End::CutOff(compression)), None) => format!("the {compression} stream is cut off"),
        };
        let payload = &rest[body..length.map_or(rest.len(), |length| rest.len().min(body + length))];
        let reject = self.rejected(payload, framing_error(cause).at(payload.len()));
        self.pending = Some(CaptureError::Record(reject.incomplete()));
        self.stop();
    }

    #[cold]
    pub(super) fn reject(&mut self, payload: &[u8], error: Error) {
        self.pending = Some(CaptureError::Record(self.rejected(payload, error)));
    }

    fn rejected(&self, payload: &[u8], error: Error) -> Reject {
        Reject::new(&self.labels.source, self.index, self.offset(), payload.to_vec(), error)
    }

    #[cold]
    pub(super) fn fail(&mut self, error: &Error) {
        let cause = format!("record {} at offset {}: {}", self.index, self.offset(), error.cause());
        self.pending = Some(CaptureError::Input(Error::new(error.kind(), cause)));
        self.stop();
    }
}
