//! Turns the shorthand of `tests/cases/common/words.yaml` into manifests.

use std::collections::BTreeMap;

use regex_lite::{Captures, Regex};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

type Arguments = Map<String, Value>;

#[derive(Deserialize)]
pub struct Words {
    abbreviations: BTreeMap<String, String>,
    pub world: Value,
    templates: BTreeMap<String, Template>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Template {
    #[serde(default)]
    defaults: Arguments,
    is: Value,
}

impl Words {
    pub fn read(text: &str) -> Self {
        let abbreviated: Self = serde_saphyr::from_str(text).unwrap();
        Self { abbreviations: abbreviated.abbreviations.clone(), ..abbreviated.parse(text).unwrap() }
    }

    /// Reads YAML, with its abbreviations spelt out.
    pub fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T, String> {
        let spell = |word: &Captures| self.abbreviations.get(&word[0]).cloned().unwrap_or_else(|| word[0].into());
        let text = Regex::new(r"\b[A-Z]{2,}\b").unwrap().replace_all(text, spell);
        serde_saphyr::from_str(&text).map_err(|error| error.to_string())
    }

    /// Replaces each `Template name: arguments` by what it stands for. Lists within lists are spliced in.
    pub fn expand(&self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().flat_map(|item| elements(self.expand(item))).collect(),
            Value::Object(fields) => self
                .call(fields)
                .unwrap_or_else(|| fields.iter().map(|(key, field)| (key.clone(), self.expand(field))).collect()),
            plain => plain.clone(),
        }
    }

    fn call(&self, fields: &Arguments) -> Option<Value> {
        let (head, given) = fields.iter().next().filter(|_| fields.len() == 1)?;
        let (word, name) = head.split_once(' ').unwrap_or((head, ""));
        let template = self.templates.get(word)?;
        let mut given =
            given.as_object().cloned().unwrap_or_else(|| [("value".into(), given.clone())].into_iter().collect());
        let patch = given.remove("patch");
        let body = template.is.to_string();
        let is_named = |key: &str| body.contains(&format!("\"${key}\"")) || body.contains(&format!("${{{key}}}"));
        let rest: Arguments = given.clone().into_iter().filter(|(key, _)| !is_named(key)).collect();
        assert!(rest.is_empty() || is_named("rest"), "{head} takes none of {rest:?}");
        let name = name.parse::<i64>().map_or_else(|_| name.into(), Value::from);
        let implied = [("name".into(), name), ("rest".into(), rest.into())];
        let arguments = template.defaults.clone().into_iter().chain(implied).chain(given).collect();
        let mut result = self.expand(&fill(&template.is, &arguments).unwrap_or(Value::Array(Vec::new())));
        patch.iter().for_each(|patch| merge(&mut result, &self.expand(patch)));
        Some(result)
    }
}

/// A template with its arguments put in. What stands for an absent argument is left out.
fn fill(template: &Value, arguments: &Arguments) -> Option<Value> {
    let interpolate = |text: &str| {
        let parts = arguments.iter().filter(|_| text.contains("${"));
        parts.fold(text.to_owned(), |text, (key, value)| text.replace(&format!("${{{key}}}"), &plain(value)))
    };
    match template {
        Value::String(text) => match text.strip_prefix('$').filter(|key| !key.starts_with('{')) {
            Some(key) => arguments.get(key).filter(|value| !value.is_null()).cloned(),
            None => Some(interpolate(text).into()),
        },
        Value::Array(items) => Some(items.iter().filter_map(|item| fill(item, arguments)).collect()),
        Value::Object(fields) if fields.get("when").is_some_and(|it| fill(it, arguments).is_none()) => None,
        Value::Object(fields) => {
            let own = fields.iter().filter(|(key, _)| !["when", "..."].contains(&key.as_str()));
            let mut filled = own.filter_map(|(key, field)| Some((interpolate(key), fill(field, arguments)?))).collect();
            fields.get("...").and_then(|more| fill(more, arguments)).iter().for_each(|more| merge(&mut filled, more));
            Some(filled).filter(|filled| fields.len() != 1 || filled.as_object().is_some_and(|it| !it.is_empty()))
        }
        other => Some(other.clone()),
    }
}

fn merge(into: &mut Value, more: &Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value))
        }
        (into, more) => *into = more.clone(),
    }
}

/// A list's elements, or else the value alone.
pub fn elements(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        other => vec![other],
    }
}

/// A string without its quotes, or anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
