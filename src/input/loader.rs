//! Reads inputs in order, each applied over those before it.

use std::{io::Read, path::Path};

use serde_json::Value;

use super::{Objects, compression};
use crate::{Error, Result, api::*};

/// Reads inputs in order, each applied over those before it.
#[derive(Debug)]
pub struct Loader {
    objects: Objects,
    namespace: Str,
}

impl Loader {
    /// Starts from an empty cluster. Objects that name no namespace get `default_namespace`.
    pub fn new(default_namespace: &str) -> Self {
        Self::onto(Objects::default(), default_namespace)
    }

    /// Starts from objects that were read before.
    pub fn onto(objects: Objects, default_namespace: &str) -> Self {
        Self { objects, namespace: default_namespace.into() }
    }

    /// Reads a file, a folder, or standard input for `-`.
    pub fn load_path(&mut self, path: &Path) -> Result<()> {
        let name = path.display().to_string();
        let failed = |source| Error::Io { file: name.clone(), source };
        if path.is_dir() {
            for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
                let file = entry.map_err(|error| failed(error.into()))?.into_path();
                let mut extensions = ["yaml", "yml", "json"].iter().chain(&compression::EXTENSIONS);
                if extensions.any(|known| file.extension().is_some_and(|extension| extension == *known)) {
                    self.load_path(&file)?;
                }
            }
            return Ok(());
        }
        let path = if name == "-" { Path::new("/dev/stdin") } else { path };
        self.load_bytes(&name, &std::fs::read(path).map_err(failed)?)
    }

    /// Reads the content of a file, which messages call `name`.
    pub fn load_bytes(&mut self, name: &str, mut bytes: &[u8]) -> Result<()> {
        let failed = |problem: String| Error::File { file: name.into(), problem };
        if let Some(mut decoder) = compression::decoder(&mut bytes).map_err(|error| failed(error.to_string()))? {
            let mut plain = Vec::new();
            decoder.read_to_end(&mut plain).map_err(|error| failed(error.to_string()))?;
            return self.load_bytes(name, &plain);
        }
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let documents = match serde_json::from_str(&text) {
            Ok(document) => vec![document],
            Err(_) => serde_saphyr::from_multiple(&text).map_err(|error| failed(error.to_string()))?,
        };
        documents.into_iter().try_for_each(|document| self.load_value(name, document)).map_err(failed)
    }

    fn load_value(&mut self, file: &str, mut value: Value) -> Result<(), String> {
        if let Some(Value::Array(items)) = value.get_mut("items").map(Value::take) {
            self.objects.recorded_at = value["recordedAt"].as_str().and_then(|time| time.parse().ok());
            return items.into_iter().try_for_each(|item| self.load_value(file, item));
        }
        let text = |key| value[key].as_str().unwrap_or_default();
        let Some(kind) = Kind::find(group_of(text("apiVersion")), text("kind")) else { return Ok(()) };
        macro_rules! parse {
            ($(($type:ident, $($rest:tt)*),)*) => {
                match kind {
                    $(_ if *kind == $type::KIND => serde_path_to_error::deserialize(&value).map(Object::$type),)*
                    _ => return Ok(()),
                }
            };
        }
        let mut object = for_each_kind!(parse).map_err(|error| format!("{}: {error}", kind.name))?;
        let namespace = &mut object.metadata_mut().namespace;
        match kind.scope {
            Scope::Cluster => namespace.clear(),
            Scope::Namespaced if namespace.is_empty() => namespace.clone_from(&self.namespace),
            Scope::Namespaced => {}
        }
        self.objects.apply(object, file);
        Ok(())
    }

    /// Everything that was read.
    pub fn finish(self) -> Result<Objects> {
        Ok(self.objects)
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
