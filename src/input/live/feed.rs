//! What is asked of an API server, and how its items become objects.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{Discovery, Endpoint, ORIGIN, karpenter};
use crate::{
    api::{Config, DaemonKind, KEEP_REASONS, KINDS, KarpenterSettings, Kind, Object, Resource, Str},
    api::{CustomDaemon, Deployment, Event},
    input::{Loader, Objects, decode, validate},
};

/// A namespace and a name.
pub type Key = (Str, Str);

/// One list of the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Feed {
    /// Every object of a kind in the table.
    Whole(&'static Kind),
    /// The events with one reason.
    Events(&'static str),
    /// Karpenter's own Deployment, of which the settings are kept.
    Karpenter,
    /// A daemon-like kind that a Config names.
    Daemons(DaemonKind),
}

/// An item of a list, or the warning for one that cannot be read.
pub type Item = Result<Object, (Key, String)>;

/// What every item starts with.
#[derive(Default, Deserialize)]
pub(super) struct Head {
    pub metadata: HeadMeta,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HeadMeta {
    pub namespace: Str,
    pub name: Str,
    pub resource_version: String,
}

impl Feed {
    /// Everything that nodecast reads of any cluster.
    pub fn standard() -> impl Iterator<Item = Self> {
        let whole = KINDS.iter().filter(|kind| kind.group != "nodecast" && **kind != Event::KIND);
        whole.map(Self::Whole).chain(KEEP_REASONS.map(Self::Events)).chain([Self::Karpenter])
    }

    /// What the Configs among some objects add to that.
    pub fn configured(objects: &Objects) -> Vec<Self> {
        let kinds = objects.configs.iter().flat_map(|config| &config.daemon_kinds);
        let kinds = kinds.filter(|it| Kind::find(&it.group, &it.kind).is_none());
        let last_of_each: crate::IndexMap<_, _> = kinds.map(|it| ((&it.group, &it.kind), it)).collect();
        last_of_each.into_values().cloned().map(Self::Daemons).collect()
    }

    /// The kind that its objects are stored as.
    pub fn kind(&self) -> &'static Kind {
        match self {
            Self::Whole(kind) => kind,
            Self::Events(_) => &Event::KIND,
            Self::Karpenter => &KarpenterSettings::KIND,
            Self::Daemons(_) => &CustomDaemon::KIND,
        }
    }

    /// The group, kind and versions that are asked for.
    fn source(&self) -> (&str, &str, &[&str]) {
        let kind = match self {
            Self::Daemons(custom) => return (&custom.group, &custom.kind, &[]),
            Self::Karpenter => &Deployment::KIND,
            _ => self.kind(),
        };
        (kind.group, kind.name, kind.versions)
    }

    /// The field selector and the label selector.
    pub(super) fn selectors(&self) -> (Option<String>, Option<String>) {
        match self {
            Self::Events(reason) => (Some(format!("reason={reason}")), None),
            Self::Karpenter => (None, Some(karpenter::SELECTOR.into())),
            _ => (None, None),
        }
    }

    /// Whether an object of its kind comes from this feed, since some share a kind.
    pub fn yields(&self, object: &Object) -> bool {
        match (self, object) {
            (Self::Events(reason), Object::Event(event)) => event.reason == *reason,
            (Self::Daemons(custom), Object::CustomDaemon(daemon)) => {
                daemon.source.kind == custom.kind && crate::api::group_of(&daemon.source.api_version) == custom.group
            }
            _ => object.kind() == self.kind(),
        }
    }

    /// Where it is served. If it is not, there may be something to say about that.
    pub(super) async fn locate(&self, discovery: &Discovery) -> kube::Result<Result<Endpoint, Option<String>>> {
        let (group, kind, versions) = self.source();
        Ok(match discovery.locate(group, kind, versions).await? {
            Some(endpoint) if endpoint.is_read => Ok(endpoint),
            Some(Endpoint { api_version, .. }) => Err(Some(format!(
                "{ORIGIN} serves {kind} as {api_version}, and nodecast reads only {}: they are all left out",
                versions.join(" and ")
            ))),
            None => Err(matches!(self, Self::Daemons(_))
                .then(|| format!("a Config names {kind}.{group}, which {ORIGIN} does not serve"))),
        })
    }

    /// The key that an item is stored under.
    pub(super) fn key(&self, HeadMeta { namespace, name, .. }: HeadMeta) -> Key {
        let Self::Daemons(DaemonKind { group, kind, .. }) = self else { return (namespace, name) };
        let namespace = if namespace.is_empty() { "default".into() } else { namespace };
        (namespace, compact_str::format_compact!("{name}.{}.{group}", kind.to_ascii_lowercase()))
    }

    /// Cuts an item's JSON to what is read.
    pub(super) fn decode(&self, endpoint: &Endpoint, item: &str) -> Item {
        let decoded = match self {
            Self::Karpenter => karpenter::record(item).map(Object::from).map_err(|error| error.to_string()),
            _ => self.decode_directly(endpoint, item).map_or_else(|| self.decode_as_a_file(endpoint, item), Ok),
        };
        decoded.map_err(|problem| {
            let head: Head = serde_json::from_str(item).unwrap_or_default();
            (self.key(head.metadata), format!("{problem}; the object is left out"))
        })
    }

    /// The quick way, which gives up on anything unusual.
    fn decode_directly(&self, endpoint: &Endpoint, item: &str) -> Option<Object> {
        // Items of the built-in kinds do not name their version, so they are taken for the first.
        let is_usual = |kind: &&Kind| endpoint.api_version.strip_suffix(kind.versions[0]).is_some();
        let kind = Some(self.kind()).filter(|kind| kind.group != "nodecast").filter(is_usual)?;
        let object = decode::deserialize(kind, &mut serde_json::Deserializer::from_str(item)).ok()?;
        validate::object(&object).is_ok().then_some(object)
    }

    fn decode_as_a_file(&self, endpoint: &Endpoint, item: &str) -> Result<Object, String> {
        let mut fields: serde_json::Map<_, _> = serde_json::from_str(item).map_err(|error| error.to_string())?;
        fields.insert("apiVersion".into(), endpoint.api_version.as_str().into());
        fields.insert("kind".into(), self.source().1.into());
        let mut known = Objects::default();
        if let Self::Daemons(custom) = self {
            known.configs.set(Arc::new(Config { daemon_kinds: vec![custom.clone()], ..Config::default() }), "".into());
        }
        let mut loader = Loader::onto(known, "default");
        let loaded = loader.load_bytes(ORIGIN, Value::Object(fields).to_string().as_bytes());
        let objects = loaded.and_then(|()| loader.finish()).map_err(|error| error.to_string())?;
        objects.iter().find(|object| object.kind() == self.kind()).ok_or_else(|| objects.warnings.join("; "))
    }
}
