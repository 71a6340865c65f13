//! The Lease that lets one process at a time write the bridge.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use k8s_openapi::{
    api::coordination::v1::{self, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::api::{Api, DeleteParams, ObjectMeta, PostParams, Preconditions};

use crate::input::live::explain;

/// It is the same for every installation, since they would all write the same placeholders.
const NAMESPACE: &str = "kube-system";
const NAME: &str = "nodecast-bridge";
/// How long others wait for a holder that has gone silent.
const DURATION: Duration = Duration::from_secs(15);
/// How long the holder relies on a renewal. The difference allows for slow writes and for clocks' rates.
const RELIED_ON: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);

pub struct Lease {
    api: Api<v1::Lease>,
    identity: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held_until: Option<Instant>,
    /// Another holder's record, and when it was first seen. Their clock is never compared with ours.
    observed: Option<(LeaseSpec, Instant)>,
}

impl Lease {
    pub fn new(client: kube::Client) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "nodecast".into());
        let identity = format!("{host}_{:08x}", rand::random::<u32>());
        Self { api: Api::namespaced(client, NAMESPACE), identity, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Until when writing is safe, if it is now.
    pub fn held_until(&self) -> Option<Instant> {
        self.state().held_until.filter(|until| *until > Instant::now())
    }

    pub fn is_held(&self) -> bool {
        self.held_until().is_some()
    }

    /// Takes the Lease when it can and renews it, for ever. `report` hears whether it is held.
    pub async fn keep(&self, report: impl Fn(bool)) {
        let mut said = String::new();
        loop {
            let news = match tokio::time::timeout(RELIED_ON, self.claim()).await {
                Ok(Ok(None)) => "holding the Lease".into(),
                Ok(Ok(Some(holder))) => format!("standing by while {holder} holds the Lease"),
                Ok(Err(error)) => format!("cannot claim the Lease: {}", explain(&error)),
                Err(_) => "cannot claim the Lease: the API server does not answer".into(),
            };
            if news != said {
                tracing::info!("bridge: {news}");
                said = news;
            }
            report(self.is_held());
            tokio::time::sleep(RENEWAL).await;
        }
    }

    /// Takes the Lease, unless its holder shows signs of life.
    pub async fn wait_for(&self) -> Result<(), String> {
        let mut first = None;
        while let Some(holder) = self.claim().await.map_err(|error| explain(&error))? {
            let record = self.state().observed.as_ref().map(|(record, _)| record.clone());
            if *first.get_or_insert(record.clone()) != record {
                return Err(format!("{holder} is running the bridge, and would put it back: stop it first"));
            }
            tokio::time::sleep(RENEWAL / 4).await;
        }
        Ok(())
    }

    /// One attempt to take or renew it. Returns who else holds it.
    async fn claim(&self) -> kube::Result<Option<String>> {
        let (asked, now) = (Instant::now(), Some(MicroTime(jiff::Timestamp::now())));
        let metadata = ObjectMeta { name: Some(NAME.into()), ..ObjectMeta::default() };
        let mut lease = self.api.get_opt(NAME).await?.unwrap_or(v1::Lease { metadata, spec: None });
        let record = lease.spec.take().unwrap_or_default();
        let is_ours = record.holder_identity.as_ref() == Some(&self.identity);
        if let Some(holder) = record.holder_identity.clone().filter(|it| !is_ours && !it.is_empty()) {
            let mut state = self.state();
            let since = state.observed.take().filter(|(seen, _)| *seen == record).map_or_else(Instant::now, |it| it.1);
            *state = State { held_until: None, observed: Some((record.clone(), since)) };
            let lasts =
                record.lease_duration_seconds.map_or(DURATION, |it| Duration::from_secs(it.unsigned_abs().into()));
            if since.elapsed() < lasts {
                return Ok(Some(holder));
            }
        }
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION.as_secs() as i32),
            acquire_time: if is_ours { record.acquire_time } else { now.clone() },
            renew_time: now,
            ..LeaseSpec::default()
        });
        // An update also creates a Lease, and unlike a create it can be allowed for one name only.
        self.api.replace(NAME, &PostParams::default(), &lease).await?;
        self.state().held_until = Some(asked + RELIED_ON);
        Ok(None)
    }

    /// The Lease, if it names this process, which from now on does not rely on it.
    async fn resign(&self) -> kube::Result<Option<v1::Lease>> {
        self.state().held_until = None;
        let is_ours = |spec: &LeaseSpec| spec.holder_identity.as_ref() == Some(&self.identity);
        Ok(self.api.get_opt(NAME).await?.filter(|lease| lease.spec.as_ref().is_some_and(is_ours)))
    }

    /// Lets the next process take over at once.
    pub async fn give_up(&self) -> kube::Result<()> {
        let Some(lease) = self.resign().await? else { return Ok(()) };
        self.api.replace(NAME, &PostParams::default(), &v1::Lease { spec: None, ..lease }).await.map(drop)
    }

    pub async fn delete(&self) -> kube::Result<()> {
        let Some(lease) = self.resign().await? else { return Ok(()) };
        let preconditions = Some(Preconditions { uid: lease.metadata.uid, resource_version: None });
        self.api.delete(NAME, &DeleteParams { preconditions, ..DeleteParams::default() }).await.map(drop)
    }
}
