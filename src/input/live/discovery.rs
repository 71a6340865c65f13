//! Which kinds an API server has, and in which versions.

use std::time::{Duration, Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use tokio::sync::Mutex;

use super::connection::code;
use crate::HashMap;

/// How long an answer is reused, and so about how soon a new CRD is noticed.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(3);

/// Where a kind is served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// As in `apps/v1`.
    pub api_version: String,
    /// As in `daemonsets`.
    pub plural: String,
    /// Whether the version is one of those that were asked for.
    pub is_read: bool,
}

impl Endpoint {
    /// The path of the collection in one namespace, or for an empty one across all.
    pub fn path(&self, namespace: &str) -> String {
        let within = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("{}{within}/{}", root(&self.api_version), self.plural)
    }

    /// `plural.group`, as RBAC and kubectl name it.
    pub fn resource(&self) -> String {
        [&self.plural, crate::api::group_of(&self.api_version)].join(".").trim_end_matches('.').into()
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// A client that remembers what is served for a moment, since many kinds ask at once.
pub struct Discovery {
    /// The client.
    pub client: kube::Client,
    known: Mutex<Option<Known>>,
}

struct Known {
    since: Instant,
    groups: Vec<APIGroup>,
    resources: HashMap<String, Vec<APIResource>>,
}

impl Discovery {
    /// Knows nothing yet.
    pub fn new(client: kube::Client) -> Self {
        Self { client, known: Mutex::default() }
    }

    /// Where a kind is served: in the first of `versions` that has it, else in any. Without `versions`, any is read.
    pub async fn locate(&self, group: &str, kind: &str, versions: &[&str]) -> kube::Result<Option<Endpoint>> {
        let mut guard = self.known.lock().await;
        let known = match guard.take().filter(|known| known.since.elapsed() < FRESH_FOR) {
            Some(known) => guard.insert(known),
            None => {
                let groups = self.client.list_api_groups().await?.groups;
                guard.insert(Known { since: Instant::now(), groups, resources: HashMap::default() })
            }
        };
        let rank = |api_version: &String| versions.iter().position(|it| api_version.rsplit('/').next() == Some(it));
        let served = known.groups.iter().filter(|it| it.name == group).flat_map(|it| &it.versions);
        let core = group.is_empty().then(|| "v1".to_owned());
        let mut served: Vec<_> = served.map(|it| it.group_version.clone()).chain(core).collect();
        served.sort_by_key(|api_version| rank(api_version).unwrap_or(usize::MAX));
        for api_version in served {
            if !known.resources.contains_key(&api_version) {
                known.resources.insert(api_version.clone(), self.resources(&api_version).await?);
            }
            let is_it = |resource: &&APIResource| resource.kind == kind && !resource.name.contains('/');
            if let Some(resource) = known.resources[&api_version].iter().find(is_it) {
                let is_read = versions.is_empty() || rank(&api_version).is_some();
                return Ok(Some(Endpoint { plural: resource.name.clone(), api_version, is_read }));
            }
        }
        Ok(None)
    }

    async fn resources(&self, api_version: &str) -> kube::Result<Vec<APIResource>> {
        let list = match api_version {
            "v1" => self.client.list_core_api_resources(api_version).await,
            _ => self.client.list_api_group_resources(api_version).await,
        };
        match list {
            // The group's last CRD has just been deleted.
            Err(error) if code(&error) == Some(404) => Ok(Vec::new()),
            list => list.map(|list| list.resources),
        }
    }
}
