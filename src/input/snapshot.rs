//! The snapshot format: a versioned JSON list of slim objects, which is an input again.

use std::{
    fs,
    io::{self, BufWriter, Write},
    path::Path,
};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{Objects, compression};
use crate::{Error, Result, api::*};

/// The version that is written, and the newest that is read.
pub const FORMAT_VERSION: u64 = 1;

/// What a snapshot says of itself, beside its items.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    pub recorded_at: Timestamp,
    kinds: Vec<String>,
}

impl Header {
    /// Reads the header of a document, if that is a snapshot.
    pub fn of(document: &Value) -> Result<Option<Self>, String> {
        if document["kind"] != "Snapshot" || document["apiVersion"].as_str().map(group_of) != Some("nodecast") {
            return Ok(None);
        }
        match document["formatVersion"].as_u64() {
            Some(1..=FORMAT_VERSION) => {
                Self::deserialize(document).map(Some).map_err(|error| format!("snapshot: {error}"))
            }
            Some(version @ 1..) => Err(format!(
                "this snapshot has format version {version}, and this nodecast reads up to {FORMAT_VERSION}: upgrade nodecast"
            )),
            _ => Err("this snapshot has no valid formatVersion".into()),
        }
    }

    /// The kinds of a cluster that are read now, but were not when the snapshot was made.
    pub fn unrecorded(&self) -> Vec<String> {
        let of_a_cluster = KINDS.iter().filter(|kind| kind.group != "nodecast");
        of_a_cluster.map(Kind::qualified_name).filter(|kind| !self.kinds.contains(kind)).collect()
    }
}

/// Writes the objects as they stand at `now`, one to a line and uncompressed.
pub fn write(objects: &Objects, now: Timestamp, sink: impl Write) -> io::Result<()> {
    let mut sink = BufWriter::with_capacity(1 << 16, sink);
    let kinds = serde_json::to_string(&KINDS.iter().map(Kind::qualified_name).collect::<Vec<_>>())?;
    write!(sink, r#"{{"apiVersion":"nodecast/v1","kind":"Snapshot","formatVersion":{FORMAT_VERSION},"#)?;
    write!(sink, r#""recordedAt":"{now}","kinds":{kinds},"items":["#)?;
    let mut body = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        sink.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        body.clear();
        serialize(&object, &mut body)?;
        write_item(object.kind(), &body, &mut sink)?;
    }
    sink.write_all(b"\n]}\n")?;
    sink.flush()
}

/// Writes a snapshot file, compressed if its name ends in `.zst` or `.gz`.
///
/// An earlier file is replaced only once the new one is whole.
pub fn save(objects: &Objects, now: Timestamp, path: &Path) -> Result<()> {
    replace(path, |file| compression::encode(path, file, |sink| write(objects, now, sink)))
        .map_err(|source| Error::Io { file: path.display().to_string(), source })
}

fn replace(path: &Path, fill: impl FnOnce(&fs::File) -> io::Result<()>) -> io::Result<()> {
    let earlier = fs::metadata(path).ok();
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        // A rename would take the place of the pipe or device.
        return fill(&fs::File::create(path)?);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let draft = tempfile::Builder::new()
        .prefix(".nodecast-")
        .make_in(target.parent().unwrap_or(&target), |draft| fs::File::create_new(draft))?;
    if let Some(earlier) = earlier {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(target)?;
    Ok(())
}

/// Writes the JSON object `body` with its type in front.
fn write_item(kind: &Kind, body: &[u8], sink: &mut impl Write) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Version {
        #[serde(rename = "apiVersion")]
        own: Option<Str>,
    }

    sink.write_all(b"{")?;
    // A kind whose meaning differs by version carries its own.
    if kind.group.is_empty() || serde_json::from_slice::<Version>(body)?.own.is_none() {
        write!(sink, r#""apiVersion":"{}","#, kind.api_version())?;
    }
    write!(sink, r#""kind":"{}"{}"#, kind.name, if body == b"{}" { "" } else { "," })?;
    sink.write_all(&body[1..])
}

macro_rules! declare_serialize {
    ($(($type:ident, $($rest:tt)*),)*) => {
        fn serialize(object: &Object, into: &mut Vec<u8>) -> serde_json::Result<()> {
            match object { $(Object::$type(object) => serde_json::to_writer(into, object),)* }
        }
    };
}
for_each_kind!(declare_serialize);
