//! zstd and gzip: told by content when reading, and by the file's extension when writing.

use std::{
    io::{self, Read, Write},
    path::Path,
};

use super::limits;

/// The extensions of compressed files.
pub(super) const EXTENSIONS: [&str; 3] = ["zst", "zstd", "gz"];

/// Past this size, the rest is measured before it is kept, so that a bomb is refused without taking the memory.
const TRUSTED_BYTES: u64 = limits::DECOMPRESSED_BYTES_FLOOR;

fn decoder(bytes: &[u8]) -> io::Result<Option<Box<dyn Read + '_>>> {
    Ok(match bytes {
        // The second form is a skippable frame, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(Box::new(zstd::Decoder::with_buffer(bytes)?))
        }
        [0x1f, 0x8b, ..] => Some(Box::new(flate2::bufread::MultiGzDecoder::new(bytes))),
        _ => None,
    })
}

/// What `bytes` decompress to, or `None` if they are not compressed.
pub(super) fn decode(bytes: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let Some(mut source) = decoder(bytes)? else { return Ok(None) };
    let mut plain = Vec::with_capacity(bytes.len().saturating_mul(64).min(TRUSTED_BYTES as usize));
    if source.by_ref().take(TRUSTED_BYTES).read_to_end(&mut plain)? < TRUSTED_BYTES as usize {
        return Ok(Some(plain));
    }
    drop(plain);
    let limit = limits::decompressed_bytes(bytes.len() as u64);
    let size = TRUSTED_BYTES + io::copy(&mut source.take(limit - TRUSTED_BYTES + 1), &mut io::sink())?;
    if size > limit {
        return Err(io::Error::other(format!(
            "its content is past the limit of {} MiB for a file of its size",
            limit >> 20
        )));
    }
    let mut plain = Vec::with_capacity(size as usize);
    decoder(bytes)?.map(|mut source| source.read_to_end(&mut plain)).transpose()?;
    Ok(Some(plain))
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
