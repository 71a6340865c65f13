//! Finds the files of an input and reads their bytes.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::{compression, limits};

/// The path that stands for standard input.
pub(super) const STDIN: &str = "-";

/// The YAML and JSON files in and below a folder, in the order of their names.
pub(super) fn manifests_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    // Hidden entries are version control, editors' drafts, and the second copy inside a mounted ConfigMap.
    let visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_manifest(entry.path()) => files.push(entry.into_path()),
            Err(error) if hides_a_manifest(&error) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(files)
}

/// Support bundles are full of links to logs that were not collected.
fn hides_a_manifest(error: &walkdir::Error) -> bool {
    match error.io_error().map(io::Error::kind) {
        Some(io::ErrorKind::NotFound) => error.path().is_some_and(is_manifest),
        // Without a cause, it is a link back to a folder that is being read already.
        cause => cause.is_some(),
    }
}

fn is_manifest(path: &Path) -> bool {
    let has = |path: &Path, extensions: [&str; 3]| {
        path.extension()
            .and_then(OsStr::to_str)
            .is_some_and(|own| extensions.iter().any(|e| e.eq_ignore_ascii_case(own)))
    };
    let plain = if has(path, compression::EXTENSIONS) { &path.with_extension("") } else { path };
    has(plain, ["yaml", "yml", "json"])
}

/// The bytes of a file, or of standard input.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path == Path::new(STDIN) {
        return read_within_limit(io::stdin().lock(), 0);
    }
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_within_limit(file, size)
}

fn read_within_limit(source: impl Read, known_size: u64) -> io::Result<Vec<u8>> {
    let check = |size: u64| match size {
        ..=limits::FILE_BYTES => Ok(()),
        _ => Err(io::Error::other(format!("is past the limit of {} GiB for one input", limits::FILE_BYTES >> 30))),
    };
    check(known_size)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(known_size as usize)?;
    check(source.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

/// How many lines of `text` end before its slice `part`.
pub(super) fn lines_before(text: &str, part: &str) -> usize {
    text[..part.as_ptr().addr() - text.as_ptr().addr()].matches('\n').count()
}
