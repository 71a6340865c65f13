//! Reads inputs in order, each applied over those before it.

use std::{borrow::Cow, path::Path, sync::Arc};

use compact_str::format_compact;
use rayon::prelude::*;

use super::{
    Objects, compression,
    custom::Candidate,
    decode::{Batch, Decoder, Note},
    json, source, yaml,
};
use crate::{
    Error, IndexMap, Result,
    api::{Object, Str},
};

/// Reads inputs in order, each applied over those before it.
#[derive(Debug)]
pub struct Loader {
    objects: Objects,
    namespace: Str,
    /// Each remark, with where it first applied and how often it did.
    notes: IndexMap<String, (String, usize)>,
    generated_names: u64,
    candidates: Vec<(Candidate, Option<Note>)>,
}

impl Loader {
    /// Starts from an empty cluster. Objects that name no namespace get `default_namespace`.
    pub fn new(default_namespace: &str) -> Self {
        Self::onto(Objects::default(), default_namespace)
    }

    /// Starts from objects that were read before.
    pub fn onto(objects: Objects, default_namespace: &str) -> Self {
        Self {
            objects,
            namespace: default_namespace.into(),
            notes: IndexMap::default(),
            generated_names: 0,
            candidates: Vec::new(),
        }
    }

    /// Reads a file, a folder, or standard input for `-`. If that fails, nothing of it is applied.
    pub fn load_path(&mut self, path: &Path) -> Result<()> {
        self.read(path).map(|files| self.apply(&name_of(path), files))
    }

    fn read(&self, path: &Path) -> Result<Vec<(String, Vec<Batch>)>> {
        let in_folder = path != Path::new(source::STDIN) && path.is_dir();
        let files = if in_folder { source::manifests_in(path).map_err(unreadable(path))? } else { vec![path.into()] };
        let read = |path: &Path| {
            let decoder = Decoder { file: &name_of(path), namespace: &self.namespace, in_folder };
            parse(&decoder, source::read(path).map_err(unreadable(path))?.into())
        };
        // Collected whole, so that the error is that of the first bad file, whichever thread met one first.
        let results: Vec<_> = files.par_iter().map(|path| read(path)).collect();
        let contents: Vec<_> = results.into_iter().collect::<Result<_>>()?;
        Ok(files.iter().map(|path| name_of(path)).zip(contents).collect())
    }

    /// Reads each file of an input on its own.
    pub fn each_file(path: &Path, default_namespace: &str) -> Result<Vec<Objects>> {
        let read = Self::new(default_namespace).read(path)?.into_iter().map(|file| {
            let mut loader = Self::new(default_namespace);
            loader.apply(&file.0.clone(), [file]);
            loader.finish()
        });
        read.collect()
    }

    /// Reads the content of a file, which messages call `name`. If that fails, nothing of it is applied.
    pub fn load_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let batches = parse(&Decoder { file: name, namespace: &self.namespace, in_folder: false }, bytes.into())?;
        self.apply(name, [(name.into(), batches)]);
        Ok(())
    }

    /// Everything that was read.
    pub fn finish(mut self) -> Result<Objects> {
        for (candidate, note) in std::mem::take(&mut self.candidates) {
            if let (false, Some(note)) = (candidate.apply_to(&mut self.objects)?, note) {
                self.note(note);
            }
        }
        for (remark, (place, count)) in self.notes {
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            self.objects.warnings.push(format!("{place}{others}: {remark}"));
        }
        Ok(self.objects)
    }

    fn apply(&mut self, input: &str, files: impl IntoIterator<Item = (String, Vec<Batch>)>) {
        let mut is_blank = true;
        for (file, batches) in files {
            let file = Arc::<str>::from(file);
            for batch in batches {
                is_blank &= !batch.has_documents;
                self.objects.recorded_at = batch.recorded_at.or(self.objects.recorded_at);
                batch.notes.into_iter().for_each(|note| self.note(note));
                self.candidates.extend(batch.candidates);
                for mut object in batch.objects {
                    self.generate_name(&mut object);
                    self.objects.apply(object, file.clone());
                }
            }
        }
        if is_blank {
            self.objects.warnings.push(format!("{input}: holds no Kubernetes objects"));
        }
    }

    fn note(&mut self, note: Note) {
        self.objects.unmodelled.extend(note.unmodelled);
        self.notes.entry(note.remark).or_insert((note.place, 0)).1 += 1;
    }

    /// Completes a `generateName` by counting, so that every run gives the same names.
    fn generate_name(&mut self, object: &mut Object) {
        let kind = object.kind();
        while object.metadata().name.is_empty() {
            self.generated_names += 1;
            let metadata = object.metadata_mut();
            let prefix = metadata.generate_name.as_deref().unwrap_or_default();
            let name = format_compact!("{prefix}{:05}", self.generated_names);
            if self.objects.get(kind, &metadata.namespace, &name).is_none() {
                metadata.name = name;
            }
        }
    }
}

impl Objects {
    /// Reads YAML or JSON text, with `default` as the default namespace.
    pub fn from_yaml(text: &str) -> Result<Self> {
        let mut loader = Loader::new("default");
        loader.load_bytes("input", text.as_bytes())?;
        loader.finish()
    }
}

fn name_of(path: &Path) -> String {
    if path == Path::new(source::STDIN) { "standard input".into() } else { path.display().to_string() }
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |source| Error::Io { file: name_of(path), source }
}

/// The objects of one file. Its bytes are freed before they are stored.
fn parse(decoder: &Decoder, bytes: Cow<[u8]>) -> Result<Vec<Batch>> {
    let plain =
        compression::decode(&bytes).map_err(|error| decoder.refuse(format!("cannot be decompressed: {error}")))?;
    let bytes = plain.map_or(bytes, Cow::Owned);
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let batches = if text.bytes().take(1024).any(|byte| byte == 0) {
        Err(decoder.refuse("is not YAML or JSON text. If it is an archive, unpack it and give the folder"))
    } else {
        json::read(decoder, &text).unwrap_or_else(|| yaml::read(decoder, &text))
    };
    match batches {
        // Whatever else lies in a folder need not even parse.
        Err(Error::File { .. }) if decoder.in_folder && !text.contains("apiVersion") => Ok(Vec::new()),
        batches => batches,
    }
}
