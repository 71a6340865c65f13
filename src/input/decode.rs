//! Turns parsed documents into objects: opens lists, finds each item's kind, and checks it.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{custom::Candidate, foreign, lenient, snapshot, validate};
use crate::{Error, Result, api::*};

/// What one stretch of a file holds.
#[derive(Default)]
pub(super) struct Batch {
    pub objects: Vec<Object>,
    pub notes: Vec<Note>,
    /// Each with the warning that applies unless a Config names its kind.
    pub candidates: Vec<(Candidate, Option<Note>)>,
    pub recorded_at: Option<Timestamp>,
    /// Whether anything in it was Kubernetes', be it only an empty list or an ignored kind.
    pub has_documents: bool,
}

/// A warning. Those with the same remark are reported as one.
#[derive(Debug)]
pub(super) struct Note {
    pub place: String,
    pub remark: String,
    /// Set for an object of a kind that is not modelled: its name, and a digest of its spec.
    pub unmodelled: Option<(String, Digest)>,
}

/// The type that an object gives itself, or that its list gives it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TypeMeta {
    pub api_version: Str,
    pub kind: Str,
}

impl TypeMeta {
    fn of(document: &Value) -> Self {
        let text = |key| document[key].as_str().unwrap_or_default().into();
        Self { api_version: text("apiVersion"), kind: text("kind") }
    }

    /// The type of those items of a list that name none.
    pub fn of_items(list: &Value) -> Self {
        let Self { api_version, kind } = Self::of(list);
        let kind = kind.strip_suffix("List").filter(|kind| !kind.is_empty());
        kind.map_or_else(Self::default, |kind| Self { api_version, kind: kind.into() })
    }

    fn is_list(&self) -> bool {
        self.kind.ends_with("List") || (self.kind == "Snapshot" && group_of(&self.api_version) == "nodecast")
    }

    /// Fills in what is missing from `implied`.
    pub fn or(self, implied: &Self) -> Self {
        let or = |own: Str, implied: &Str| if own.is_empty() { implied.clone() } else { own };
        Self { api_version: or(self.api_version, &implied.api_version), kind: or(self.kind, &implied.kind) }
    }

    /// The kind, if it is read in this version.
    pub fn known(&self) -> Option<&'static Kind> {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        Kind::find(group, &self.kind).filter(|kind| kind.versions.contains(&version))
    }
}

/// Decodes the documents of one file.
pub(super) struct Decoder<'a> {
    pub file: &'a str,
    pub namespace: &'a Str,
    /// The file was found rather than named, so it may be something else altogether.
    pub in_folder: bool,
}

impl Decoder<'_> {
    /// The error for a file that cannot be read.
    pub fn refuse(&self, problem: impl Display) -> Error {
        Error::File { file: self.file.into(), problem: problem.to_string() }
    }

    /// Decodes whole documents, or the items of a list of the type `implied`.
    pub fn batch(&self, documents: impl IntoIterator<Item = Result<Value>>, implied: &TypeMeta) -> Result<Batch> {
        let mut batch = Batch::default();
        documents.into_iter().try_for_each(|document| self.document(document?, implied, &mut batch))?;
        Ok(batch)
    }

    /// Decodes an object or a list.
    pub fn document(&self, mut document: Value, implied: &TypeMeta, batch: &mut Batch) -> Result<()> {
        let is_list = TypeMeta::of(&document).is_list();
        let (items, implied) = match &mut document {
            Value::Null => return Ok(()),
            Value::Array(items) => (std::mem::take(items), implied.clone()),
            Value::Object(fields) => match fields.get_mut("items") {
                Some(Value::Array(items)) => (std::mem::take(items), TypeMeta::of_items(&document)),
                Some(Value::Object(_)) if is_list => return Err(self.refuse("the `items` of a list must be a list")),
                _ if is_list => (Vec::new(), TypeMeta::default()),
                _ => return self.object(document, implied, batch),
            },
            _ => return self.object(document, implied, batch),
        };
        self.list_header(&document, batch)?;
        items.into_iter().try_for_each(|item| self.document(item, &implied, batch))
    }

    /// Decodes what a list says beside its items.
    pub fn list_header(&self, list: &Value, batch: &mut Batch) -> Result<()> {
        batch.has_documents |= list["kind"].is_string();
        let Some(header) = snapshot::Header::of(list).map_err(|problem| self.refuse(problem))? else { return Ok(()) };
        batch.recorded_at = Some(header.recorded_at);
        let missing = header.unrecorded().join(", ");
        if !missing.is_empty() {
            let remark = format!("this snapshot was made before nodecast read {missing}, so it holds none of them");
            batch.notes.push(Note { place: self.file.into(), remark, unmodelled: None });
        }
        Ok(())
    }

    fn object(&self, mut document: Value, implied: &TypeMeta, batch: &mut Batch) -> Result<()> {
        let meta = TypeMeta::of(&document).or(implied);
        if meta.kind.is_empty() || meta.api_version.is_empty() {
            return self.untyped(&document, &meta, batch);
        }
        batch.has_documents = true;
        let Some(kind) = meta.known() else {
            let remark = foreign::judge(&meta).map_err(|invalid| self.invalid(&document, &meta, invalid))?;
            let note = remark.map(|remark| {
                let unmodelled = Some((self.id(&document, &meta), Digest::of(document["spec"].clone())));
                Note { unmodelled, ..self.note(&document, &meta, remark) }
            });
            match Candidate::new(document, meta, self.file, self.namespace) {
                Some(candidate) => batch.candidates.push((candidate, note)),
                None => batch.notes.extend(note),
            }
            return Ok(());
        };
        if let Value::Object(fields) = &mut document {
            // Kinds whose meaning differs by version read it, and the items of a typed list have none.
            fields.entry("apiVersion").or_insert_with(|| meta.api_version.as_str().into());
        }
        let remarks = lenient::Remarks::default();
        let object =
            deserialize(kind, lenient::Reader::new(&document, &remarks)).and_then(|object| self.complete(object));
        let mut remarks =
            remarks.into_inner().into_iter().map(|Invalid { field, problem }| format!("{field}: {problem}"));
        batch.objects.push(object.map_err(|mut invalid| {
            // A misspelling is the likely reason for a missing field.
            let cause = remarks.next().filter(|remark| !remark.starts_with(&format!("{}: is not a", invalid.field)));
            invalid.problem.extend(cause.map(|remark| format!(" (also {remark})")));
            self.invalid(&document, &meta, invalid)
        })?);
        batch.notes.extend(remarks.map(|remark| self.note(&document, &meta, remark)));
        Ok(())
    }

    /// Gives a freshly read object its namespace, and checks it.
    pub fn complete(&self, mut object: Object) -> Result<Object, Invalid> {
        let scope = object.kind().scope;
        let namespace = &mut object.metadata_mut().namespace;
        match scope {
            Scope::Cluster => namespace.clear(),
            Scope::Namespaced if namespace.is_empty() => namespace.clone_from(self.namespace),
            Scope::Namespaced => {}
        }
        validate::object(&object)?;
        Ok(object)
    }

    /// Deals with a document that lacks its `kind` or `apiVersion`.
    fn untyped(&self, document: &Value, meta: &TypeMeta, batch: &mut Batch) -> Result<()> {
        let is_named = document["metadata"]["name"].is_string();
        let is_half_typed = !meta.kind.is_empty() || !meta.api_version.is_empty();
        match (self.in_folder, is_named, is_half_typed) {
            (true, false, _) => {}
            (true, true, false) => batch.notes.push(self.note(document, meta, "has no kind, so it is left out".into())),
            (false, false, false) => {
                return Err(
                    self.refuse("holds something that is not a Kubernetes object: it has no apiVersion or kind")
                );
            }
            _ => {
                let field = if meta.kind.is_empty() { "kind" } else { "apiVersion" };
                return Err(self.invalid(document, meta, Invalid::new(field, "is required")));
            }
        }
        Ok(())
    }

    fn invalid(&self, document: &Value, meta: &TypeMeta, Invalid { field, problem }: Invalid) -> Error {
        Error::Field { file: self.file.into(), object: self.id(document, meta), field, problem }
    }

    fn note(&self, document: &Value, meta: &TypeMeta, remark: String) -> Note {
        Note { place: format!("{}: {}", self.file, self.id(document, meta)), remark, unmodelled: None }
    }

    /// `Kind/namespace/name`, as far as the document gives them.
    fn id(&self, document: &Value, meta: &TypeMeta) -> String {
        let text = |key| document["metadata"][key].as_str().filter(|text| !text.is_empty());
        let namespace = match meta.known().map(|kind| kind.scope) {
            Some(Scope::Cluster) => None,
            Some(Scope::Namespaced) => text("namespace").or(Some(self.namespace)),
            None => text("namespace"),
        };
        let parts = [Some(meta.kind.as_str()), namespace, text("name").or(text("generateName"))];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }
}

macro_rules! declare_deserialize {
    ($(($type:ident, $table:ident, $group:literal, $name:literal, $($rest:tt)*),)*) => {
        /// Reads an object of a kind in the table.
        pub(super) fn deserialize<'de, D: Deserializer<'de>>(kind: &Kind, from: D) -> Result<Object, D::Error> {
            match (kind.name, kind.group) {
                $(($name, $group) => <$type as Deserialize>::deserialize(from).map(Object::from),)*
                _ => Err(serde::de::Error::custom("not a kind that is read")),
            }
        }
    };
}
for_each_kind!(declare_deserialize);
