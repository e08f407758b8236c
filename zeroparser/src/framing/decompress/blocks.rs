//! Raw Snappy and LZ4 blocks, as Hadoop, Java's libraries and TensorFlow set them apart.
//!
//! | Layout | Bytes, with lengths of four |
//! |---|---|
//! | Xerial | A magic and two versions, then each block after its big-endian length. The header may come again |
//! | TensorFlow | Each block after its big-endian length |
//! | Hadoop | A big-endian size, then blocks as above until they have given that much. And so on |
//! | lz4-java | Each block after a magic, a method, and its little-endian length, size and checksum |

use std::io::{self, BufRead, Read};

use super::{Blocks, Compression, Container, Decompressor, XERIAL_MAGIC};

/// No writer's buffer is larger, so a false length takes no more memory than this.
const MAX_BLOCK_BYTES: usize = 64 << 20;

pub(in crate::framing) struct BlockReader<R> {
    layout: Blocks,
    input: R,
    packed: Vec<u8>,
    /// The block is `plain[served..size]`. The vector keeps its length, so that it is zeroed once.
    plain: Vec<u8>,
    served: usize,
    size: usize,
    /// What is still to come of Hadoop's last size.
    owed: usize,
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

impl<R: BufRead> BlockReader<R> {
    pub fn new(layout: Blocks, input: R) -> Self {
        Self { layout, input, packed: Vec::new(), plain: Vec::new(), served: 0, size: 0, owed: 0 }
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }

    fn read_packed(&mut self, length: u32) -> io::Result<()> {
        if length as usize > MAX_BLOCK_BYTES {
            return Err(invalid(format!("a block claims {length} bytes, and the limit is 64 MiB")));
        }
        self.packed.clear();
        let count = self.input.by_ref().take(length.into()).read_to_end(&mut self.packed)?;
        if count < length as usize { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// Decompresses the packed block, which must give no more than `most` bytes.
    fn unpack(&mut self, most: usize) -> io::Result<()> {
        let most = most.min(MAX_BLOCK_BYTES);
        match Container::Blocks(self.layout).compression() {
            #[cfg(feature = "lz4")]
            Compression::Lz4 => {
                // At best one byte of LZ4 stands for 255.
                let room = most.min(self.packed.len().saturating_mul(255));
                self.plain.resize(self.plain.len().max(room), 0);
                self.size = lz4_flex::block::decompress_into(&self.packed, &mut self.plain[..room]).map_err(invalid)?;
            }
            _ => {
                self.plain.clear();
                let outcome = Decompressor::default().run(Compression::Snappy, &self.packed, most, &mut self.plain);
                self.size = outcome.map(|()| self.plain.len()).map_err(|_| invalid("a block is damaged"))?;
            }
        }
        Ok(())
    }

    /// Reads one header or block, which may give nothing.
    fn advance(&mut self) -> io::Result<()> {
        (self.served, self.size) = (0, 0);
        let word = self.bytes::<4>()?;
        match self.layout {
            Blocks::Xerial if word == XERIAL_MAGIC[..4] => self.bytes::<12>().map(drop),
            Blocks::Xerial | Blocks::TensorFlow => {
                self.read_packed(u32::from_be_bytes(word)).and_then(|()| self.unpack(usize::MAX))
            }
            Blocks::HadoopSnappy | Blocks::HadoopLz4 if self.owed == 0 => {
                self.owed = u32::from_be_bytes(word) as usize;
                Ok(())
            }
            Blocks::HadoopSnappy | Blocks::HadoopLz4 => {
                self.read_packed(u32::from_be_bytes(word))?;
                self.unpack(self.owed).map(|()| self.owed -= self.size)
            }
            #[cfg(feature = "lz4")]
            Blocks::Lz4Java => self.read_lz4_java(word),
            #[cfg(not(feature = "lz4"))]
            Blocks::Lz4Java => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    #[cfg(feature = "lz4")]
    fn read_lz4_java(&mut self, start: [u8; 4]) -> io::Result<()> {
        const SEED: u32 = 0x9747_b28c;
        const CHECKSUM_BITS: u32 = 0x0fff_ffff;
        const STORED: u8 = 1;
        let [magic @ .., method] = self.bytes::<5>()?;
        if [start, magic].as_flattened() != super::LZ4_JAVA_MAGIC {
            return Err(invalid("a block lacks its magic"));
        }
        let [length, size, checksum] = [self.bytes()?, self.bytes()?, self.bytes()?].map(u32::from_le_bytes);
        self.read_packed(length)?;
        if method >> 4 == STORED {
            self.size = self.packed.len();
            std::mem::swap(&mut self.plain, &mut self.packed);
        } else {
            self.unpack(size as usize)?;
        }
        let is_right =
            size == 0 || twox_hash::XxHash32::oneshot(SEED, &self.plain[..self.size]) & CHECKSUM_BITS == checksum;
        if is_right && self.size == size as usize {
            return Ok(());
        }
        self.size = 0;
        Err(invalid("the checksum of a block is wrong"))
    }
}

impl<R: BufRead> Read for BlockReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.served == self.size {
            if self.owed == 0 && self.input.fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.advance()?;
        }
        (&self.plain[self.served..self.size]).read(buffer).inspect(|count| self.served += count)
    }
}
