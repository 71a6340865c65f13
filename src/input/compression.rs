//! zstd and gzip: told by content when reading, and by the file's extension when writing.

use std::{
    io::{self, BufRead, Read, Write},
    path::Path,
};

/// The extensions of compressed files.
pub(super) const EXTENSIONS: [&str; 3] = ["zst", "zstd", "gz"];

/// A reader of what `source` decompresses to, or `None` if it is not compressed.
pub(super) fn decoder<'a>(source: &'a mut impl BufRead) -> io::Result<Option<Box<dyn Read + 'a>>> {
    Ok(match source.fill_buf()? {
        // The second form is a skippable frame, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(Box::new(zstd::Decoder::with_buffer(source)?))
        }
        [0x1f, 0x8b, ..] => Some(Box::new(flate2::bufread::MultiGzDecoder::new(source))),
        _ => None,
    })
}

/// Passes what `write` writes on to `sink`, compressed as the name of `path` asks.
pub(super) fn encode(
    path: &Path,
    mut sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("zst" | "zstd") => {
            let mut encoder = zstd::Encoder::new(sink, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            write(&mut encoder)?;
            encoder.finish().map(drop)
        }
        Some("gz") => {
            let mut encoder = flate2::write::GzEncoder::new(sink, flate2::Compression::default());
            write(&mut encoder)?;
            encoder.finish().map(drop)
        }
        _ => write(&mut sink),
    }
}
