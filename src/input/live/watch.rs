//! Following one feed for ever.
//!
//! kube's own watcher is silent when a watch resumes, so it cannot tell a quiet kind from one that is out of reach.

use std::time::Duration;

use futures_util::{AsyncBufReadExt, StreamExt};
use kube::api::WatchParams;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Discovery, Endpoint, Feed, Item, Key, connection::code, discovery::FRESH_FOR, explain, feed::Head, list,
    sharing::Sharing,
};
use crate::api::Str;

/// A watch is renewed this often, which is how a connection that died in silence is found out.
const WATCH_SECONDS: u32 = 60;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What happens to a feed.
#[derive(Debug)]
pub enum Update {
    /// A list begins.
    Listing,
    /// These are new, changed, or listed again.
    Items(Vec<Item>),
    /// Whatever was not among the items since the list began is gone.
    Listed,
    /// This one is gone.
    Deleted(Key),
    /// From now on, changes arrive as they happen.
    Current,
    /// They no longer do, for this reason.
    Lost(String),
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    #[serde(rename = "type")]
    kind: Str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// Reports the feed's objects and then their changes, through outages, expired watches and CRDs that come and go.
pub async fn follow(discovery: &Discovery, feed: &Feed, report: impl FnMut(Update)) {
    let mut follower = Follower { discovery, feed, report, sharing: Sharing::default(), place: None, absence: None };
    let mut pause = FIRST_PAUSE;
    loop {
        let started = tokio::time::Instant::now();
        let outcome = follower.step().await;
        pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        match outcome {
            // A server that ends every watch at once must not be asked in a tight loop.
            Ok(()) => tokio::time::sleep_until(started + FIRST_PAUSE).await,
            Err(error) => {
                follower.fail(&error);
                tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
            }
        }
    }
}

struct Follower<'a, R> {
    discovery: &'a Discovery,
    feed: &'a Feed,
    report: R,
    sharing: Sharing,
    /// Where to watch, and the version that has been seen.
    place: Option<(Endpoint, String)>,
    /// What was last reported, while the kind is not served.
    absence: Option<Option<String>>,
}

impl<R: FnMut(Update)> Follower<'_, R> {
    async fn step(&mut self) -> kube::Result<()> {
        if self.place.is_none() {
            match self.feed.locate(self.discovery).await? {
                Ok(endpoint) => self.list(endpoint).await?,
                Err(remark) => self.wait_for_kind(remark).await,
            }
        }
        self.watch().await
    }

    fn fail(&mut self, error: &kube::Error) {
        self.absence = None;
        // The version has expired or lies ahead of a restored etcd, or the kind has moved.
        if matches!(code(error), Some(404 | 410 | 500 | 504)) {
            self.place = None;
        }
        (self.report)(Update::Lost(explain(error)));
    }

    async fn wait_for_kind(&mut self, remark: Option<String>) {
        if self.absence.as_ref() != Some(&remark) {
            let items = remark.iter().map(|remark| Err((Key::default(), remark.clone()))).collect();
            let emptied = [Update::Listing, Update::Items(items), Update::Listed, Update::Current];
            emptied.into_iter().for_each(&mut self.report);
            self.absence = Some(remark);
        }
        tokio::time::sleep(FRESH_FOR).await;
    }

    async fn list(&mut self, endpoint: Endpoint) -> kube::Result<()> {
        self.absence = None;
        (self.report)(Update::Listing);
        let each = |items, _| (self.report)(Update::Items(items));
        let version = list::pages(&self.discovery.client, (self.feed, &endpoint), &mut self.sharing, each).await?;
        (self.report)(Update::Listed);
        self.place = Some((endpoint, version));
        Ok(())
    }

    async fn watch(&mut self) -> kube::Result<()> {
        let Some((endpoint, version)) = &mut self.place else { return Ok(()) };
        let (field_selector, label_selector) = self.feed.selectors();
        let params = WatchParams { field_selector, label_selector, ..WatchParams::default() }.timeout(WATCH_SECONDS);
        let request = kube::core::Request::new(endpoint.path("")).watch(&params, version);
        let mut request = request.map_err(kube::Error::BuildRequest)?;
        // Newer servers compress each event apart, which the client cannot undo.
        request.headers_mut().insert(http::header::ACCEPT_ENCODING, http::HeaderValue::from_static("identity"));
        let mut lines = std::pin::pin!(self.discovery.client.request_stream(request).await?.lines());
        (self.report)(Update::Current);
        while let Some(line) = lines.next().await {
            let line = line.map_err(kube::Error::ReadEvents)?;
            let WatchEvent { kind, object } = parse(&line)?;
            if kind == "ERROR" {
                return Err(kube::Error::Api(parse(object.get())?));
            }
            let Head { mut metadata } = parse(object.get())?;
            *version = std::mem::take(&mut metadata.resource_version);
            match kind.as_str() {
                "BOOKMARK" => {}
                "DELETED" => (self.report)(Update::Deleted(self.feed.key(metadata))),
                _ => {
                    let item = self.feed.decode(endpoint, object.get()).map(|object| self.sharing.apply(object));
                    (self.report)(Update::Items(vec![item]));
                }
            }
        }
        Ok(())
    }
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> kube::Result<T> {
    serde_json::from_str(text).map_err(kube::Error::SerdeError)
}
