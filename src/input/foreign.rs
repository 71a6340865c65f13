//! Kinds that are not read: ignored if they take no capacity, refused if outdated, and otherwise named in a warning.

use itertools::Itertools;

use super::{decode::TypeMeta, lint};
use crate::api::{Invalid, KINDS, Kind, group_of};

/// Groups of which no kind makes pods or bears on scheduling. Their subgroups count too.
#[rustfmt::skip]
const INERT_GROUPS: &[&str] = &[
    "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "apiserver.k8s.io",
    "audit.k8s.io", "authentication.k8s.io", "authorization.k8s.io", "certificates.k8s.io", "coordination.k8s.io",
    "discovery.k8s.io", "events.k8s.io", "meta.k8s.io", "metrics.k8s.io", "networking.k8s.io",
    "snapshot.storage.k8s.io", "cert-manager.io", "cilium.io", "crd.projectcalico.org", "elbv2.k8s.aws",
    "networking.k8s.aws", "vpcresources.k8s.aws", "external-secrets.io", "secrets-store.csi.x-k8s.io",
    "networking.istio.io", "security.istio.io", "telemetry.istio.io", "traefik.io", "troubleshoot.sh",
];

/// The same for single kinds, by group.
#[rustfmt::skip]
const INERT_KINDS: &[(&str, &[&str])] = &[
    ("", &[
        "APIGroup", "APIVersions", "Binding", "ComponentStatus", "ConfigMap", "Endpoints", "Event",
        "Secret", "Service", "ServiceAccount",
    ]),
    
    ("apps.kruise.io", &["ContainerRecreateRequest", "ImageListPullJob", "ImagePullJob", "NodeImage", "NodePodProbe", "PodProbeMarker"]),
    ("bitnami.com", &["SealedSecret"]),
    ("extensions", &["Ingress", "NetworkPolicy", "PodSecurityPolicy"]),
    ("monitoring.coreos.com", &["AlertmanagerConfig", "PodMonitor", "Probe", "PrometheusRule", "ScrapeConfig", "ServiceMonitor"]),
    ("policy", &["PodSecurityPolicy"]),
    ("storage.k8s.io", &["VolumeAttributesClass"]),
];

/// The warning, if any, for an object whose type is not in the table.
pub(super) fn judge(meta: &TypeMeta) -> Result<Option<String>, Invalid> {
    let TypeMeta { api_version, kind } = meta;
    let group = group_of(api_version);
    if let Some(problem) = outdated(meta) {
        return Err(Invalid::new("apiVersion", problem));
    }
    if is_inert(group, kind) {
        return Ok(None);
    }
    let advice = match similar(meta) {
        Some(known) => format!(". Did you mean {} {}?", known.api_version(), known.name),
        None if group == "kustomize.config.k8s.io" => ". Give the output of `kustomize build` instead".into(),
        None => String::new(),
    };
    let dot = if group.is_empty() { "" } else { "." };
    Ok(Some(format!(
        "{kind}{dot}{group} is not modelled, so any pods that it would create or change are left out{advice}"
    )))
}

fn is_inert(group: &str, kind: &str) -> bool {
    let is_within = |inert: &&str| group.strip_suffix(inert).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    INERT_GROUPS.iter().any(is_within) || INERT_KINDS.iter().any(|(own, kinds)| *own == group && kinds.contains(&kind))
}

fn outdated(TypeMeta { api_version, kind }: &TypeMeta) -> Option<String> {
    let group = group_of(api_version);
    let successor = match (group, kind.as_str()) {
        ("karpenter.sh", "Provisioner" | "NodePool") => "karpenter.sh/v1 NodePool",
        ("karpenter.sh", "Machine" | "NodeClaim") => "karpenter.sh/v1 NodeClaim",
        ("karpenter.k8s.aws", "AWSNodeTemplate" | "EC2NodeClass") => "karpenter.k8s.aws/v1 EC2NodeClass",
        _ => {
            let versions = Kind::find(group, kind)?.versions.iter().join(" or ");
            return Some(format!("{api_version} is not a version of {kind} that nodecast reads: use {versions}"));
        }
    };
    Some(format!(
        "{api_version} {kind} is not Karpenter's v1 API, the only one that nodecast reads. Convert it to a {successor}, as \
         Karpenter's migration guides describe"
    ))
}

/// The kind that was probably meant, where the group is Kubernetes' own or one in the table.
fn similar(meta: &TypeMeta) -> Option<&'static Kind> {
    let group = group_of(&meta.api_version);
    let may_be_meant =
        |known: &&Kind| known.group == group || !group.contains('.') || lint::is_slip(group, known.group);
    KINDS.iter().filter(may_be_meant).find(|known| lint::is_slip(&meta.kind, known.name))
}
