//! What can be wrong with an input or a request.

use std::io;

/// The result of anything that reads users' input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why nodecast cannot answer. A pod that fits nowhere is an answer, not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{file}: {source}")]
    Io {
        /// The file.
        file: String,
        /// The cause.
        source: io::Error,
    },
    /// A file is not something that nodecast reads.
    #[error("{file}: {problem}")]
    File {
        /// The file.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
    /// One field of one object is invalid.
    #[error("{file}: {object}: {field}: {problem}")]
    Field {
        /// The file that holds the object.
        file: String,
        /// The object, as `Kind/namespace/name`.
        object: String,
        /// The path to the field.
        field: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The request makes no sense for these inputs.
    #[error("{0}")]
    Usage(String),
}
