//! The limits past which an input is refused.

/// The size of one input, both as stored and decompressed.
pub const FILE_BYTES: u64 = 4 << 30;

/// How many times its own size a compressed file may grow, once past [`DECOMPRESSED_BYTES_FLOOR`].
pub const COMPRESSION_RATIO: u64 = 500;

/// What even the smallest compressed file may grow to.
pub const DECOMPRESSED_BYTES_FLOOR: u64 = 256 << 20;

/// How deep maps and lists may nest. It is serde_json's own limit.
pub const NESTING: usize = 127;

/// How many values the anchors and aliases of a small YAML file may copy.
pub const ALIASED_VALUES_FLOOR: usize = 2_000_000;

/// What a compressed file of that size may grow to.
pub(super) fn decompressed_bytes(compressed: u64) -> u64 {
    compressed.saturating_mul(COMPRESSION_RATIO).clamp(DECOMPRESSED_BYTES_FLOOR, FILE_BYTES)
}

/// How many values the anchors and aliases of a YAML file of that size may copy: about as many more as it holds.
pub(super) fn aliased_values(file_bytes: usize) -> usize {
    ALIASED_VALUES_FLOOR + file_bytes / 8
}

pub(super) fn too_deep() -> String {
    format!("maps and lists nest past the limit of {NESTING} levels")
}
