//! The objects of the cluster as the watches last reported them, and how far those can be trusted.

use std::{
    collections::BTreeMap,
    hash::BuildHasher,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::watch;

use super::{Sidecar, sketch};
use crate::{
    HashSet,
    api::{Kind, Object},
    input::{
        Objects,
        live::{self, Discovery, Feed, Item, Key, ORIGIN, Update},
    },
};

const HEARTBEAT: Duration = Duration::from_secs(3);

/// How many changes there have been, by what they bear on. Each includes those above it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    /// To daemons, pools and admission.
    pub overhead: u64,
    /// To the pods of daemons.
    pub daemon_pods: u64,
    pub any: u64,
}

/// Whether the mirror follows the cluster.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Whether everything has been listed once.
    pub synced: bool,
    /// Since when something has been out of reach, and why.
    pub outage: Option<(Instant, String)>,
}

pub struct Mirror {
    feeds: Vec<Feed>,
    /// What is applied over the cluster's objects.
    overlay: Objects,
    state: Mutex<State>,
    pub revision: watch::Sender<Revision>,
    pub health: watch::Sender<Health>,
}

#[derive(Default)]
struct State {
    objects: Objects,
    /// One for each feed, and a last one for the heartbeat.
    feeds: Vec<FeedState>,
}

#[derive(Default)]
struct FeedState {
    /// The hashes of the keys that the list in progress has had.
    listed: Option<HashSet<u64>>,
    unreadable: BTreeMap<Key, String>,
    has_been_current: bool,
    outage: Option<(Instant, String)>,
}

fn hash(namespace: &str, name: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one((namespace, name))
}

impl Mirror {
    pub fn new(files: Objects, live: bool) -> Self {
        let (feeds, overlay, objects) = match live {
            true => (Feed::standard().chain(Feed::configured(&files)).collect(), files, Objects::default()),
            false => (Vec::new(), Objects::default(), files),
        };
        let state = State { objects, feeds: (0..=feeds.len()).map(|_| FeedState::default()).collect() };
        let health = watch::Sender::new(Health { synced: !live, outage: None });
        Self { feeds, overlay, state: Mutex::new(state), revision: watch::Sender::default(), health }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Copies some of the cluster's objects, and applies the files over them.
    pub fn copy(&self, select: impl FnOnce(&Objects) -> Objects) -> Objects {
        self.copy_with(select, |_| true)
    }

    /// The same, with only some kinds of the files.
    pub fn copy_with(&self, select: impl FnOnce(&Objects) -> Objects, applies: impl Fn(&Kind) -> bool) -> Objects {
        let state = self.lock();
        let mut objects = select(&state.objects);
        objects.warnings.extend(state.feeds.iter().flat_map(|feed| feed.unreadable.values().cloned()));
        drop(state);
        let file = Arc::<str>::from("the input files");
        self.overlay.iter().filter(|it| applies(it.kind())).for_each(|object| objects.apply(object, file.clone()));
        objects.warnings.extend(self.overlay.warnings.iter().cloned());
        let unfollowed = live::karpenter::settings(&objects).1;
        objects.warnings.extend(unfollowed);
        objects
    }

    /// Waits until everything has been listed once.
    pub async fn synced(&self) {
        drop(self.health.subscribe().wait_for(|health| health.synced).await);
    }

    /// Waits until one of the counts differs from `seen`, and notes it there.
    pub async fn changed(&self, count: fn(&Revision) -> u64, seen: &mut Option<u64>) {
        let mut revisions = self.revision.subscribe();
        *seen = revisions.wait_for(|revision| Some(count(revision)) != *seen).await.ok().map(|it| count(&it));
    }

    fn apply(&self, at: usize, update: Update) {
        let (feed, mut state) = (&self.feeds[at], self.lock());
        match update {
            Update::Listing => state.feeds[at].listed = Some(HashSet::default()),
            Update::Items(items) => {
                let origin = ORIGIN.into();
                items.into_iter().for_each(|item| self.store(&mut state, at, item, &origin));
            }
            Update::Listed => {
                let listed = state.feeds[at].listed.take().unwrap_or_default();
                let of_its_kind = sketch::of_kinds(&state.objects, |kind| kind == feed.kind());
                let stored = of_its_kind.iter().filter(|object| feed.yields(object));
                let known = stored.map(|it| (it.metadata().namespace.clone(), it.metadata().name.clone()));
                let known = known.chain(state.feeds[at].unreadable.keys().cloned());
                let gone: Vec<_> = known.filter(|(namespace, name)| !listed.contains(&hash(namespace, name))).collect();
                gone.iter().for_each(|key| self.forget(&mut state, at, key));
            }
            Update::Deleted(key) => self.forget(&mut state, at, &key),
            Update::Current => self.set_outage(&mut state, at, None),
            Update::Lost(why) => self.set_outage(&mut state, at, Some(why)),
        }
    }

    fn store(&self, state: &mut State, at: usize, item: Item, origin: &Arc<str>) {
        let key = match &item {
            Ok(object) => (object.metadata().namespace.clone(), object.metadata().name.clone()),
            Err((key, _)) => key.clone(),
        };
        if let Some(listed) = &mut state.feeds[at].listed {
            listed.insert(hash(&key.0, &key.1));
        }
        let earlier = state.objects.get(self.feeds[at].kind(), &key.0, &key.1);
        match item {
            // Most updates are to fields that are not read.
            Ok(object) if earlier.as_ref() == Some(&object) => {}
            Ok(object) => {
                state.feeds[at].unreadable.remove(&key);
                self.count(at, earlier.iter().chain([&object]));
                state.objects.set(object, origin.clone());
            }
            Err((_, warning)) => {
                tracing::warn!("{}", crate::report::printable(&warning));
                self.forget(state, at, &key);
                state.feeds[at].unreadable.insert(key, warning);
            }
        }
    }

    fn forget(&self, state: &mut State, at: usize, key: &Key) {
        state.feeds[at].unreadable.remove(key);
        self.count(at, state.objects.remove(self.feeds[at].kind(), &key.0, &key.1).iter());
    }

    /// Counts a change, given the object before and after it.
    fn count<'a>(&self, at: usize, mut versions: impl Iterator<Item = &'a Object>) {
        let overhead = sketch::decides_overhead(self.feeds[at].kind());
        let daemon_pod = versions.any(|it| matches!(it, Object::Pod(pod) if sketch::has_daemon_set_owner(pod)));
        self.revision.send_modify(|revision| {
            revision.overhead += u64::from(overhead);
            revision.daemon_pods += u64::from(overhead || daemon_pod);
            revision.any += 1;
        });
    }

    fn set_outage(&self, state: &mut State, at: usize, why: Option<String>) {
        let feed = &mut state.feeds[at];
        feed.has_been_current |= why.is_none();
        feed.outage = why.map(|why| (feed.outage.as_ref().map_or_else(Instant::now, |(since, _)| *since), why));
        let health = Health {
            synced: state.feeds.iter().all(|feed| feed.has_been_current),
            outage: state.feeds.iter().filter_map(|feed| feed.outage.as_ref()).min().cloned(),
        };
        let before = self.health.send_replace(health.clone());
        match (before.outage, health.outage) {
            (None, Some((_, why))) => tracing::warn!("cannot follow the cluster: {why}"),
            (Some(_), None) => tracing::info!("following the cluster again"),
            _ if health.synced && !before.synced => tracing::info!(pods = state.objects.pods.len(), "synced"),
            _ => {}
        }
    }
}

/// Follows every feed, for ever.
pub(super) async fn keep_current(sidecar: Arc<Sidecar>, discovery: Arc<Discovery>) {
    for at in 0..sidecar.mirror.feeds.len() {
        let (sidecar, discovery) = (sidecar.clone(), discovery.clone());
        tokio::spawn(async move {
            live::follow(&discovery, &sidecar.mirror.feeds[at], |update| sidecar.mirror.apply(at, update)).await
        });
    }
    // Watches on a connection that has died in silence look like those of a quiet cluster.
    let mirror = &sidecar.mirror;
    loop {
        let why = match tokio::time::timeout(HEARTBEAT, discovery.client.apiserver_version()).await {
            Ok(answer) => answer.err().map(|error| live::explain(&error)),
            Err(_) => Some("the API server does not answer".into()),
        };
        mirror.set_outage(&mut mirror.lock(), mirror.feeds.len(), why);
        tokio::time::sleep(HEARTBEAT).await;
    }
}
