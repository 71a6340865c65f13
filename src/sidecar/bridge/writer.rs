//! Taking steps. The view that they were decided on is always a little old, so each one checks what it relies on.

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    lease::Lease,
    steps::{LIVE_LABEL, Step, daemon_of},
};
use crate::{
    analyse::{PLACEHOLDER_LABEL, Placeholder},
    api::{AdvancedDaemonSet, ObjectMeta, Pod, Resource},
    input::live::{Discovery, explain},
};

const WRITES_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub discovery: &'a Discovery,
    pub lease: &'a Lease,
}

/// Why a step was not taken.
enum Untaken {
    /// The cluster has moved on. The next round decides afresh.
    Overtaken,
    Failed(String),
}

impl From<kube::Error> for Untaken {
    fn from(error: kube::Error) -> Self {
        match &error {
            kube::Error::Api(status) if matches!(status.code, 404 | 409) => Self::Overtaken,
            // A JSON patch whose test fails. An object that is refused comes with causes.
            kube::Error::Api(status) if status.code == 422 && status.details.iter().all(|it| it.causes.is_empty()) => {
                Self::Overtaken
            }
            _ => Self::Failed(explain(&error)),
        }
    }
}

fn in_apps(plural: &str, object: &ObjectMeta) -> String {
    format!("/apis/apps/v1/namespaces/{}/{plural}/{}", object.namespace, object.name)
}

impl Writer<'_> {
    /// Returns the steps that were taken, and why others failed.
    pub async fn take(self, steps: &[Step]) -> (Vec<&Step>, Vec<String>) {
        let attempts: Vec<_> = steps.iter().map(|step| self.attempt(step)).collect();
        let outcomes: Vec<_> = stream::iter(attempts).buffered(WRITES_AT_ONCE).collect().await;
        let (mut done, mut failures) = (Vec::new(), Vec::new());
        for (step, outcome) in steps.iter().zip(outcomes) {
            match outcome {
                Ok(()) => done.push(step),
                Err(Untaken::Overtaken) => {}
                Err(Untaken::Failed(why)) => failures.push(format!("cannot {step}: {why}")),
            }
        }
        (done, failures)
    }

    async fn attempt(self, step: &Step) -> Result<(), Untaken> {
        let until = self.lease.held_until().ok_or(Untaken::Overtaken)?;
        let write = async {
            match step {
                Step::Write(placeholder, daemon) => self.write(placeholder, daemon).await,
                Step::Link(pod, owner) => {
                    let controller = pod.metadata.controller().ok_or(Untaken::Overtaken)?;
                    let owner = json!({"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid});
                    let add = |_: &str| json!({"op": "add", "path": "/metadata/ownerReferences/-", "value": owner});
                    self.edit_owners(pod, &controller.uid, add).await
                }
                Step::Unlink(pod, placeholder) => {
                    self.confirm_daemon_of(placeholder).await?;
                    self.edit_owners(pod, &placeholder.uid, |path| json!({"op": "remove", "path": path})).await
                }
                Step::Delete(placeholder) => self.delete("daemonsets", placeholder, "Orphan").await,
                Step::Sweep(revision) => self.delete("controllerrevisions", revision, "Background").await,
            }
        };
        tokio::time::timeout_at(until.into(), write).await.unwrap_or(Err(Untaken::Overtaken))
    }

    async fn call(self, method: &str, path: &str, body: Option<Value>) -> kube::Result<Value> {
        let media = if method == "PATCH" { "application/json-patch+json" } else { "application/json" };
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let path = format!("{path}?fieldManager=nodecast-bridge");
        let request = http::Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, media);
        self.discovery.client.request(request.body(body).map_err(kube::Error::HttpError)?).await
    }

    /// Asks the server whether an Advanced DaemonSet is alive, and returns a reference to it.
    async fn confirm_daemon(self, namespace: &str, name: &str, uid: &str) -> Result<Value, Untaken> {
        let kind = AdvancedDaemonSet::KIND;
        let endpoint = self.discovery.locate(kind.group, kind.name, kind.versions).await?.ok_or(Untaken::Overtaken)?;
        let daemon = self.call("GET", &format!("{}/{name}", endpoint.path(namespace)), None).await?;
        if daemon["metadata"]["uid"] != uid || !daemon["metadata"]["deletionTimestamp"].is_null() {
            return Err(Untaken::Overtaken);
        }
        Ok(json!({"apiVersion": endpoint.api_version, "kind": kind.name, "name": name, "uid": uid}))
    }

    async fn confirm_daemon_of(self, placeholder: &ObjectMeta) -> Result<(), Untaken> {
        let Some(owner) = daemon_of(placeholder) else { return Ok(()) };
        self.confirm_daemon(&placeholder.namespace, &owner.name, &owner.uid).await.map(drop)
    }

    async fn write(self, placeholder: &Placeholder, daemon: &ObjectMeta) -> Result<(), Untaken> {
        let (path, wanted) = (in_apps("daemonsets", &placeholder.set.metadata), placeholder.manifest());
        let (method, path, mut set) = match self.call("GET", &path, None).await.map_err(Untaken::from) {
            Ok(stored) if stored["metadata"]["labels"][PLACEHOLDER_LABEL].is_null() => return Err(Untaken::Overtaken),
            Ok(stored) => ("PUT", path.as_str(), stored),
            Err(Untaken::Overtaken) => ("POST", path.rsplit_once('/').map_or("", |it| it.0), wanted.clone()),
            Err(failure) => return Err(failure),
        };
        // Giving a placeholder back to an owner that was just deleted with `--cascade=orphan` would have its pods
        // collected. In this order, either the owner is seen to be going, or the update meets a conflict.
        let owner = self.confirm_daemon(&daemon.namespace, &daemon.name, &daemon.uid).await?;
        set["metadata"]["ownerReferences"] = json!([owner]);
        set["metadata"]["labels"][LIVE_LABEL] = "true".into();
        set["spec"]["template"] = wanted["spec"]["template"].clone();
        Ok(self.call(method, path, Some(set)).await.map(drop)?)
    }

    /// Patches a pod's owners, provided that the one with `uid` is still where it was. `edit` is given that place.
    async fn edit_owners(self, pod: &Pod, uid: &str, edit: impl FnOnce(&str) -> Value) -> Result<(), Untaken> {
        let ObjectMeta { namespace, name, owner_references, .. } = &pod.metadata;
        let at = owner_references.iter().position(|owner| owner.uid == uid).ok_or(Untaken::Overtaken)?;
        let place = format!("/metadata/ownerReferences/{at}");
        let patch = json!([{"op": "test", "path": format!("{place}/uid"), "value": uid}, edit(&place)]);
        Ok(self.call("PATCH", &format!("/api/v1/namespaces/{namespace}/pods/{name}"), Some(patch)).await.map(drop)?)
    }

    async fn delete(self, plural: &str, object: &ObjectMeta, propagation: &str) -> Result<(), Untaken> {
        let options = json!({"propagationPolicy": propagation, "preconditions": {"uid": object.uid}});
        Ok(self.call("DELETE", &in_apps(plural, object), Some(options)).await.map(drop)?)
    }
}
