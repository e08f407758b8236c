//! Compresses one page.

use std::io::{self, Write};

use parquet::basic::{Compression, GzipLevel, ZstdLevel};

use crate::error::Result;
use crate::write::Codec;

/// The level of pyarrow and of the `parquet` crate. Faster settings either save little time, or make files of short
/// strings a tenth to a half larger.
const ZSTD_LEVEL: i32 = 1;

/// The name of `codec` in a file's footer.
pub fn compression(codec: Codec) -> Compression {
    match codec {
        Codec::None => Compression::UNCOMPRESSED,
        Codec::Zstd => Compression::ZSTD(ZstdLevel::default()),
        Codec::Lz4 => Compression::LZ4_RAW,
        Codec::Snappy => Compression::SNAPPY,
        Codec::Gzip => Compression::GZIP(GzipLevel::default()),
    }
}

/// One thread's compressor, which serves every column.
#[derive(Default)]
pub struct Compressor {
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Compressor {
    pub fn compress(&mut self, codec: Codec, page: &[u8]) -> Result<Vec<u8>> {
        Ok(match codec {
            Codec::None => page.to_vec(),
            Codec::Zstd => match &mut self.zstd {
                Some(zstd) => zstd.compress(page)?,
                none => none.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?).compress(page)?,
            },
            Codec::Lz4 => lz4_flex::block::compress(page),
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(page).map_err(io::Error::from)?,
            Codec::Gzip => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
                gzip.write_all(page)?;
                gzip.finish()?
            }
        })
    }
}
