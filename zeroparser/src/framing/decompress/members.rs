//! Compressed members one after another, as `cat` joins them, with any zeros that pad them to a block.

use std::io::{self, BufRead, Read};

/// A decoder that stops at the end of one member, and takes no input past it.
pub(in crate::framing) trait Member: Read {
    type Input: BufRead;

    fn start(input: Self::Input) -> Self;
    fn input(&mut self) -> &mut Self::Input;
    fn into_input(self) -> Self::Input;
}

/// The decoder is absent only between two members.
pub(in crate::framing) struct Members<M>(Option<M>);

impl<M: Member> Members<M> {
    pub fn boxed(input: M::Input) -> Box<Self> {
        Box::new(Self(Some(M::start(input))))
    }
}

impl<M: Member> Read for Members<M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() || !skip_zeros(member.input())? {
                return Ok(count);
            }
            self.0 = self.0.take().map(|member| M::start(member.into_input()));
        }
        Ok(0)
    }
}

/// Whether anything follows the zeros.
fn skip_zeros(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        match input.fill_buf()?.iter().enumerate().find(|&(_, &byte)| byte != 0).map(|(zeros, _)| zeros) {
            Some(zeros) => {
                input.consume(zeros);
                return Ok(true);
            }
            None => match input.fill_buf()?.len() {
                0 => return Ok(false),
                zeros => input.consume(zeros),
            },
        }
    }
}

macro_rules! member {
    ($feature:literal, $($decoder:ident)::+) => {
        #[cfg(feature = $feature)]
        impl<R: BufRead> Member for $($decoder)::+<R> {
            type Input = R;

            fn start(input: R) -> Self {
                Self::new(input)
            }

            fn input(&mut self) -> &mut R {
                self.get_mut()
            }

            fn into_input(self) -> R {
                self.into_inner()
            }
        }
    };
}

member!("gzip", flate2::bufread::GzDecoder);
member!("gzip", flate2::bufread::ZlibDecoder);
member!("gzip", flate2::bufread::DeflateDecoder);
member!("bzip2", bzip2::bufread::BzDecoder);

#[cfg(feature = "lz4")]
pub(in crate::framing) use lz4::Lz4Frame;

#[cfg(feature = "lz4")]
mod lz4 {
    use super::{BufRead, Member, Read, io};

    /// `lz4_flex` takes the end of its input between two blocks for the end of the frame.
    pub(in crate::framing) struct Lz4Frame<R: Read> {
        decoder: lz4_flex::frame::FrameDecoder<Watched<R>>,
        is_done: bool,
    }

    struct Watched<R> {
        input: R,
        has_ended: bool,
    }

    impl<R: Read> Read for Watched<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.input.read(buffer).inspect(|&count| self.has_ended |= count == 0 && !buffer.is_empty())
        }
    }

    impl<R: Read> Read for Lz4Frame<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = if self.is_done { 0 } else { self.decoder.read(buffer)? };
            self.is_done |= count == 0 && !buffer.is_empty();
            if self.decoder.get_ref().has_ended { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(count) }
        }
    }

    impl<R: BufRead> Member for Lz4Frame<R> {
        type Input = R;

        fn start(input: R) -> Self {
            Self { decoder: lz4_flex::frame::FrameDecoder::new(Watched { input, has_ended: false }), is_done: false }
        }

        fn input(&mut self) -> &mut R {
            &mut self.decoder.get_mut().input
        }

        fn into_input(self) -> R {
            self.decoder.into_inner().input
        }
    }
}
