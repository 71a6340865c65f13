//! A stand-in for an API server, which lists the objects of a file and sends whatever events it is given.
//!
//! A real one with this many pods would take the cores that are being measured.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{Query, State},
    http::Uri,
    response::{IntoResponse, Response},
};
use itertools::Itertools;
use nodecast::api::{KINDS, Kind, group_of};
use serde_json::{Value, json, value::RawValue};
use tokio::sync::broadcast;

/// The items of one kind, and the lines for those who watch it.
pub struct Collection {
    pub items: Vec<Box<RawValue>>,
    events: broadcast::Sender<String>,
}

pub struct ApiServer(HashMap<&'static Kind, Collection>);

fn kinds() -> impl Iterator<Item = &'static Kind> {
    KINDS.iter().filter(|kind| kind.group != "nodecast")
}

impl ApiServer {
    /// Also returns the items that no cluster holds.
    pub fn new(items: Vec<Box<RawValue>>) -> (Self, Vec<Box<RawValue>>) {
        let empty = |kind| (kind, Collection { items: Vec::new(), events: broadcast::Sender::new(1 << 14) });
        let (mut collections, mut others): (HashMap<_, _>, _) = (kinds().map(empty).collect(), Vec::new());
        for item in items {
            let head: HashMap<&str, &RawValue> = serde_json::from_str(item.get()).unwrap();
            let [version, kind] = ["apiVersion", "kind"].map(|key| head[key].get().trim_matches('"'));
            let collection = Kind::find(group_of(version), kind).and_then(|kind| collections.get_mut(kind));
            collection.map_or(&mut others, |it| &mut it.items).push(item);
        }
        (Self(collections), others)
    }

    pub fn items(&self, kind: &Kind) -> &[Box<RawValue>] {
        &self.0[kind].items
    }

    /// Whether anybody was watching.
    pub fn send(&self, kind: &Kind, event: &str, object: &Value) -> bool {
        self.0[kind].events.send(json!({"type": event, "object": object}).to_string() + "\n").is_ok()
    }

    pub fn routes(self: Arc<Self>) -> Router {
        Router::new().fallback(answer).with_state(self)
    }
}

async fn answer(State(server): State<Arc<ApiServer>>, uri: Uri, query: Query<HashMap<String, String>>) -> Response {
    let within = uri.path().trim_start_matches("/apis").trim_start_matches("/api").trim_start_matches('/');
    let Some(kind) = kinds().find(|kind| within == format!("{}/{}", kind.api_version(), kind.plural)) else {
        return Json(discovery(within)).into_response();
    };
    let collection = &server.0[kind];
    if query.contains_key("watch") {
        let next =
            async |mut lines: broadcast::Receiver<_>| Some((Ok::<_, Infallible>(lines.recv().await.unwrap()), lines));
        return Body::from_stream(futures_util::stream::unfold(collection.events.subscribe(), next)).into_response();
    }
    let number = |key: &str| query.get(key).map_or(0, |text| text.parse::<usize>().unwrap());
    let all = if query.contains_key("labelSelector") { &[] } else { collection.items.as_slice() };
    let end = all.len().min(number("continue") + number("limit"));
    let metadata = json!({"resourceVersion": "1", "continue": (end < all.len()).then(|| end.to_string())});
    format!(r#"{{"metadata":{metadata},"items":[{}]}}"#, all[number("continue")..end].iter().join(",")).into_response()
}

/// One document that does for the list of groups, a group's resources, and the version.
fn discovery(api_version: &str) -> Value {
    let group = |kind: &Kind| json!({"name": kind.group, "versions": [{"groupVersion": kind.api_version()}]});
    let groups = kinds().filter(|kind| !kind.group.is_empty()).unique_by(|kind| kind.api_version()).map(group);
    let resources = kinds().filter(|kind| kind.api_version() == api_version);
    let resources = resources.map(|kind| json!({"name": kind.plural, "kind": kind.name}));
    json!({"groups": groups.collect_vec(), "resources": resources.collect_vec()})
}
