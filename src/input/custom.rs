//! Objects of the daemon-like kinds that a Config names. The Config may come last, so they wait until all is read.

use compact_str::format_compact;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Objects, decode::TypeMeta, lenient};
use crate::{Error, Result, api::*};

/// An object of a kind that is not in the table, which holds containers somewhere.
#[derive(Debug)]
pub(super) struct Candidate {
    file: String,
    namespace: Str,
    api_version: Str,
    kind: Str,
    document: Value,
}

fn holds_containers(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.contains_key("containers") || fields.values().any(holds_containers))
}

impl Candidate {
    pub fn new(document: Value, TypeMeta { api_version, kind }: TypeMeta, file: &str, namespace: &Str) -> Option<Self> {
        holds_containers(&document).then(|| Self {
            file: file.into(),
            namespace: namespace.clone(),
            api_version,
            kind,
            document,
        })
    }

    /// Applies the object as a daemon if a Config names its kind, and says whether one does.
    pub fn apply_to(self, objects: &mut Objects) -> Result<bool> {
        let group = group_of(&self.api_version);
        let kinds = objects.configs.iter().flat_map(|config| &config.daemon_kinds);
        let Some(known) = kinds.filter(|known| known.group == group && known.kind == self.kind).last() else {
            return Ok(false);
        };
        let path = Some(known.template_path.trim_start_matches('.')).filter(|path| !path.is_empty());
        let template = self.read(path.unwrap_or("spec.template"))?;
        let mut metadata: ObjectMeta = self.read("metadata")?;
        if metadata.namespace.is_empty() {
            metadata.namespace = self.namespace;
        }
        let qualified = format_compact!("{}.{}.{group}", metadata.name, self.kind.to_ascii_lowercase());
        let name = std::mem::replace(&mut metadata.name, qualified);
        let source = TargetRef { api_version: self.api_version, kind: self.kind, name };
        objects.apply(CustomDaemon { metadata, source, template }.into(), self.file);
        Ok(true)
    }

    fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let read = match path.split('.').try_fold(&self.document, |value, key| value.get(key)) {
            Some(value) => T::deserialize(lenient::Reader::new(value, &lenient::Remarks::default())),
            None => Err(Invalid::new("", "is required of a kind that a Config names in daemonKinds")),
        };
        read.map_err(|invalid| {
            let text = |key| self.document["metadata"][key].as_str();
            let object = format!(
                "{}/{}/{}",
                self.kind,
                text("namespace").unwrap_or(&self.namespace),
                text("name").unwrap_or_default()
            );
            let Invalid { field, problem } = invalid.under(path);
            Error::Field { file: self.file.clone(), object, field, problem }
        })
    }
}
