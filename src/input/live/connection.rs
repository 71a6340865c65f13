//! Finding the API server.

use std::{error, path::PathBuf, time::Duration};

use itertools::Itertools;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server takes over any list, and than a watch lasts.
const READ_TIMEOUT: Duration = Duration::from_secs(75);

/// Which cluster to talk to.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Connection {
    /// The kubeconfig [default: as kubectl finds it, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context of the kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    /// A client. Nothing is sent yet.
    pub async fn client(&self) -> Result<kube::Client> {
        let unusable = |error: &dyn error::Error| Error::Usage(format!("no usable kubeconfig: {}", causes(error)));
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => {
                let file = Kubeconfig::read_from(path).map_err(|error| unusable(&error))?;
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(|error| unusable(&error))
            }
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(|error| unusable(&error)),
            (None, None) => kube::Config::infer().await.map_err(|error| unusable(&error)),
        }?;
        (config.connect_timeout, config.read_timeout) = (Some(CONNECT_TIMEOUT), Some(READ_TIMEOUT));
        kube::Client::try_from(config).map_err(|error| unusable(&error))
    }
}

/// What went wrong with a request, in one line.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => causes(other),
    }
}

/// The status code of the API server's answer, if it gave one.
pub(super) fn code(error: &kube::Error) -> Option<u16> {
    if let kube::Error::Api(status) = error { Some(status.code) } else { None }
}

fn causes(error: &dyn error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
    // Some errors quote their cause, and some do not.
    chain.coalesce(|said, cause| if said.contains(&cause) { Ok(said) } else { Err((said, cause)) }).join(": ")
}
