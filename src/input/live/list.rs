//! Paged lists, and reading a whole cluster once.

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Connection, Discovery, Endpoint, Feed, Item, ORIGIN, connection::code, explain, sharing::Sharing};
use crate::{
    Error, Result,
    api::{Pod, Resource},
    input::Objects,
};

const PAGE_SIZE: u32 = 500;
const LISTS_AT_ONCE: usize = 8;
/// How often a list is begun, if the server forgets its place in it.
const ATTEMPTS: usize = 3;

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

/// Hands on each page with the number of items still to come, and returns the version that the list was at.
pub(super) async fn pages(
    client: &kube::Client,
    (feed, endpoint): (&Feed, &Endpoint),
    sharing: &mut Sharing,
    mut each: impl FnMut(Vec<Item>, u64),
) -> kube::Result<String> {
    let (field_selector, label_selector) = feed.selectors();
    let mut params = ListParams { field_selector, label_selector, limit: Some(PAGE_SIZE), ..ListParams::default() };
    loop {
        let request = kube::core::Request::new(endpoint.path("")).list(&params).map_err(kube::Error::BuildRequest)?;
        let text = client.request_text(request).await?;
        let Page { metadata, items } = serde_json::from_str(&text).map_err(kube::Error::SerdeError)?;
        let decode = |item: &RawValue| feed.decode(endpoint, item.get()).map(|object| sharing.apply(object));
        let remaining = metadata.remaining_item_count.unwrap_or_default().unsigned_abs();
        each(items.into_iter().flatten().map(decode).collect(), remaining);
        params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(metadata.resource_version.unwrap_or_default());
        }
    }
}

/// Reads a cluster as it is now.
pub struct Reader {
    pub(crate) runtime: tokio::runtime::Runtime,
    pub(crate) discovery: Discovery,
    progress: indicatif::ProgressBar,
}

/// Why a feed could not be read.
enum Failure {
    /// The resource that may not be listed.
    Forbidden(String),
    Other(String),
}

impl Reader {
    /// Connects. While lists are read, `progress` counts their objects.
    pub fn new(connection: &Connection, progress: indicatif::ProgressBar) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|source| Error::Io { file: ORIGIN.into(), source })?;
        let discovery = Discovery::new(runtime.block_on(connection.client())?);
        Ok(Self { runtime, discovery, progress })
    }

    /// Everything that nodecast reads of any cluster.
    pub fn read(&self) -> Result<Objects> {
        let mut objects = Objects { recorded_at: Some(Timestamp::now()), ..Objects::default() };
        // Pods come first, so that the nodes, claims and owners that they name are there by the time those are listed.
        let (pods, others) = Feed::standard().partition(|feed| *feed.kind() == Pod::KIND);
        self.runtime.block_on(self.add(&[pods, others], &mut objects))?;
        Ok(objects)
    }

    /// Adds the kinds that the Configs among `objects` name. Those that `objects` has already stay as they are.
    pub fn read_configured(&self, objects: &mut Objects) -> Result<()> {
        let mut found = Objects::default();
        self.runtime.block_on(self.add(&[Feed::configured(objects)], &mut found))?;
        for object in found.iter() {
            if objects.get(object.kind(), &object.metadata().namespace, &object.metadata().name).is_none() {
                objects.set(object, ORIGIN);
            }
        }
        objects.warnings.append(&mut found.warnings);
        Ok(())
    }

    /// Lists some feeds, stage after stage.
    pub(crate) async fn add(&self, stages: &[Vec<Feed>], objects: &mut Objects) -> Result<()> {
        let refuse = |problem| Error::File { file: ORIGIN.into(), problem };
        let (origin, mut forbidden) = (std::sync::Arc::<str>::from(ORIGIN), Vec::<String>::new());
        for feeds in stages {
            let mut lists = stream::iter(feeds).map(|feed| self.items(feed)).buffered(LISTS_AT_ONCE);
            while let Some(list) = lists.next().await {
                match list {
                    Ok(items) => items.into_iter().for_each(|item: Item| match item {
                        Ok(object) => objects.set(object, origin.clone()),
                        Err((_, warning)) => objects.warnings.push(warning),
                    }),
                    Err(Failure::Forbidden(resource)) => forbidden.push(resource),
                    Err(Failure::Other(problem)) => return Err(refuse(problem)),
                }
            }
        }
        match forbidden.iter().unique().join(", ").as_str() {
            "" => Ok(()),
            all => Err(refuse(format!(
                "the permission to list {all} in all namespaces is missing. deploy/base/reader.yaml has a ClusterRole \
                 with what nodecast needs"
            ))),
        }
    }

    async fn items(&self, feed: &Feed) -> Result<Vec<Item>, Failure> {
        let endpoint = match feed.locate(&self.discovery).await.map_err(|error| Failure::Other(explain(&error)))? {
            Ok(endpoint) => endpoint,
            Err(remark) => return Ok(remark.map(|remark| Err((Default::default(), remark))).into_iter().collect()),
        };
        let mut attempts = 1..ATTEMPTS;
        loop {
            let (mut items, mut announced) = (Vec::new(), 0_u64);
            let keep = |page: Vec<Item>, remaining: u64| {
                let expected = (items.len() + page.len()) as u64 + remaining;
                self.progress.inc_length(expected.saturating_sub(announced));
                announced = announced.max(expected);
                self.progress.set_message(endpoint.resource());
                self.progress.inc(page.len() as u64);
                items.extend(page);
            };
            let listed = pages(&self.discovery.client, (feed, &endpoint), &mut Sharing::default(), keep).await;
            let Err(error) = listed else { return Ok(items) };
            match code(&error) {
                Some(410) if attempts.next().is_some() => {}
                Some(403) => return Err(Failure::Forbidden(endpoint.resource())),
                _ => return Err(Failure::Other(format!("cannot list {}: {}", endpoint.resource(), explain(&error)))),
            }
        }
    }
}
