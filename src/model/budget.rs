//! What keeps a pod from being evicted: its own annotation, and the budgets that cover it.

use smallvec::SmallVec;

use super::{BudgetId, Matcher, Mobility, Model, Pod, PodId, Selector, ids_of};
use crate::{
    HashMap,
    api::{
        Duration, IntOrString, LabelSelector, PodDisruptionBudget, PodUnavailableBudget, Resource, Rounding, Str,
        Taint, UnhealthyPodEvictionPolicy, condition, group_of, keys,
    },
    workload::{Namespaces, Owner, Role},
};

/// A PodDisruptionBudget or a PodUnavailableBudget.
#[derive(Clone, Debug)]
pub struct Budget {
    /// `Kind/namespace/name`.
    pub id: String,
    /// How many more of its pods may be down at once.
    pub allowed: i64,
    /// Whether its spec alone rules out every eviction.
    pub never: bool,
    /// Whether the Eviction API enforces it, and refuses a pod that two such budgets cover.
    pub native: bool,
    terms: Terms,
}

#[derive(Clone, Debug, Default)]
struct Terms {
    min_available: Option<IntOrString>,
    max_unavailable: Option<IntOrString>,
    recorded: Option<i64>,
    total: Option<i64>,
    frees_unready: bool,
    ignored: Option<LabelSelector>,
}

#[derive(Clone, Debug, Default)]
pub struct Budgets {
    pub all: Vec<Budget>,
    selectors: Matcher,
    /// The budgets that name a workload, by its namespace, group, kind and name.
    targeting: HashMap<[Str; 4], SmallVec<[BudgetId; 1]>>,
    /// The budgets whose selector matches each identity.
    selecting: Vec<SmallVec<[BudgetId; 2]>>,
}

impl Model {
    /// Whether the pod is annotated not to be disrupted, for good or for a time that has not run out.
    pub fn is_protected(&self, pod: PodId) -> bool {
        let (state, source) = (&self.pods[pod], &self.pods[pod].source.pod);
        let lasts = |text: &str| match text.parse::<Duration>().ok().and_then(Duration::finite) {
            Some(time) if time.is_positive() => {
                source.status.start_time.is_none_or(|start| self.now.duration_since(start) < time)
            }
            _ => false,
        };
        state.asks_protection
            && !state.terminating
            && source.metadata.annotations.text(keys::DO_NOT_DISRUPT).is_some_and(|it| it == "true" || lasts(it))
    }

    /// Whether a drain evicts the pod, so that budgets have a say.
    fn is_evictable(&self, pod: PodId) -> bool {
        !self.pods[pod].terminating && self.pods[pod].is_drained() && !self.is_protected(pod)
    }
}

impl Pod {
    /// Whether a drain waits for it to go.
    pub fn is_drained(&self) -> bool {
        let disrupted = Taint::no_schedule(keys::DISRUPTED_TAINT);
        self.source.role != Role::Mirror && !self.source.pod.spec.tolerations.iter().any(|it| it.tolerates(&disrupted))
    }

    /// A pod that a planner has placed counts as running and ready.
    pub fn is_healthy(&self) -> bool {
        self.node.is_some() && !self.terminating && (self.is_fresh() || self.source.pod.is_ready())
    }

    /// Kruise also takes a pod for unavailable if a label says so.
    fn is_available(&self) -> bool {
        let marked = || self.metadata().labels.keys().any(|key| key.starts_with("unavailable-pod.kruise.io/"));
        self.is_healthy() && (self.is_fresh() || !marked())
    }

    fn is_fresh(&self) -> bool {
        self.evicted || self.source.pod.spec.node_name.is_empty()
    }

    fn reports_unready(&self) -> bool {
        !self.is_fresh()
            && condition(&self.source.pod.status.conditions, "Ready").is_some_and(|ready| ready.status == "False")
    }
}

impl Budgets {
    pub fn compile(model: &Model) -> Self {
        let (objects, mut budgets) = (&model.cluster.objects, Self::default());
        objects.disruption_budgets.iter().for_each(|source| budgets.add_native(source));
        if !model.quirks.kruise_budgets_unseen && objects.unavailable_budgets.iter().next().is_some() {
            let namespaces = Namespaces::new(objects);
            let enforced =
                objects.unavailable_budgets.iter().filter(|it| !namespaces.is_exempt(&it.metadata.namespace));
            enforced.filter(|it| guards_eviction(it)).for_each(|source| budgets.add_kruise(source));
        }
        budgets.refresh(model);
        budgets
    }

    fn add_native(&mut self, source: &PodDisruptionBudget) {
        let (spec, status) = (&source.spec, &source.status);
        let has_status = !crate::api::is_default(status);
        let terms = Terms {
            min_available: spec.min_available.clone(),
            max_unavailable: spec.max_unavailable.clone(),
            recorded: has_status.then(|| status.disruptions_allowed.unwrap_or(0)),
            frees_unready: spec.unhealthy_pod_eviction_policy == UnhealthyPodEvictionPolicy::AlwaysAllow,
            ..Terms::default()
        };
        self.add(source.id(), Selector::within(&source.metadata.namespace, spec.selector.as_ref()), true, terms);
    }

    fn add_kruise(&mut self, source: &PodUnavailableBudget) {
        let (spec, meta) = (&source.spec, &source.metadata);
        if let Some(target) = &spec.target_ref {
            let workload =
                [meta.namespace.as_str(), group_of(&target.api_version), &target.kind, &target.name].map(Str::from);
            self.targeting.entry(workload).or_default().push(self.all.len().into());
        }
        let annotated =
            meta.annotations.text("pub.kruise.io/protect-total-replicas").and_then(|total| total.parse().ok());
        let terms = Terms {
            min_available: spec.min_available.clone(),
            max_unavailable: spec.max_unavailable.clone(),
            // With nothing desired, Kruise lets every pod go.
            recorded: if source.status.desired_available == Some(0) {
                Some(i64::MAX)
            } else {
                source.status.unavailable_allowed
            },
            total: spec.protect_total_replicas.or(annotated),
            frees_unready: true,
            ignored: spec.ignored_pod_selector.clone().filter(|selector| !selector.is_empty()),
        };
        self.add(
            source.id(),
            Selector::within(&meta.namespace, spec.selector.as_ref().filter(|it| !it.is_empty())),
            false,
            terms,
        );
    }

    fn add(&mut self, id: String, selector: Selector, native: bool, terms: Terms) {
        let is = |value: &Option<IntOrString>, count| {
            value.as_ref().is_some_and(|it| it.scaled(100, Rounding::Up) == Some(count))
        };
        let never = is(&terms.max_unavailable, 0) || terms.min_available == Some(IntOrString::Text("100%".into()));
        self.selectors.add(selector);
        self.all.push(Budget { id, allowed: terms.recorded.unwrap_or(0), never, native, terms });
    }

    /// Matches the labels of new pods.
    pub fn take_in(&mut self, model: &Model) {
        let unmatched = model.topology.identities.iter().skip(self.selecting.len()).filter(|_| !self.all.is_empty());
        let matching = unmatched.map(|(namespace, labels)| self.selectors.matching(namespace, labels));
        self.selecting.extend(matching.map(|budgets| budgets.into_iter().map(BudgetId).collect()));
    }

    /// Takes in new pods, and works out the allowance of each budget that has none recorded.
    pub fn refresh(&mut self, model: &Model) {
        self.take_in(model);
        if self.all.iter().all(|budget| budget.terms.recorded.is_some()) {
            return;
        }
        let mut counts = vec![Headcount::default(); self.all.len()];
        for id in ids_of::<PodId, _>(&model.pods).filter(|id| !model.pods[*id].gone && !model.pods[*id].terminating) {
            self.covering(model, id)
                .into_iter()
                .for_each(|budget| counts[budget].add(&model.pods[id], &self.all[budget]));
        }
        for (budget, count) in self.all.iter_mut().zip(counts).filter(|(budget, _)| budget.terms.recorded.is_none()) {
            budget.allowed = count.allowance(budget);
        }
    }

    /// The budgets that count a pod.
    pub fn covering(&self, model: &Model, pod: PodId) -> SmallVec<[BudgetId; 2]> {
        let pod = &model.pods[pod];
        let mut budgets = self.selecting.get(pod.profile.identity.index()).cloned().unwrap_or_default();
        if let (false, Some(it)) = (self.targeting.is_empty(), &pod.source.owner) {
            let workload = [&it.namespace, &it.group, &it.kind, &it.name].map(Str::clone);
            budgets.extend(self.targeting.get(&workload).into_iter().flatten().copied());
        }
        budgets
    }

    /// The budgets that evicting a pod draws on.
    pub fn charged_for(&self, model: &Model, pod: PodId) -> SmallVec<[BudgetId; 2]> {
        self.charged_among(model, pod, self.covering(model, pod))
    }

    fn charged_among(&self, model: &Model, id: PodId, mut budgets: SmallVec<[BudgetId; 2]>) -> SmallVec<[BudgetId; 2]> {
        let pod = &model.pods[id];
        let several = budgets.iter().filter(|budget| self.all[**budget].native).count() > 1;
        let exempt = |budget: &Budget| match budget.native {
            true => budget.terms.frees_unready && pod.reports_unready() && !several,
            false => {
                !pod.is_available()
                    || pod.metadata().annotations.text("pub.kruise.io/no-protect") == Some("true")
                    || budget.terms.ignored.as_ref().is_some_and(|selector| selector.matches(&pod.metadata().labels))
            }
        };
        budgets.retain(|budget| model.is_evictable(id) && !exempt(&self.all[*budget]));
        budgets
    }

    /// The budgets that refuse a pod's eviction now. Two native ones refuse it whatever they allow.
    pub fn blocking(&self, model: &Model, pod: PodId) -> SmallVec<[BudgetId; 2]> {
        let covering = self.covering(model, pod);
        if covering.len() <= 1 && covering.iter().all(|budget| self.all[*budget].allowed > 0) {
            return SmallVec::new();
        }
        let mut budgets = self.charged_among(model, pod, covering);
        let several = budgets.iter().filter(|budget| self.all[**budget].native).count() > 1;
        budgets.retain(|budget| self.all[*budget].allowed <= 0 || (several && self.all[*budget].native));
        budgets
    }

    /// Whether no amount of waiting would let the pod be evicted.
    pub fn never_allow(&self, model: &Model, pod: PodId) -> bool {
        let budgets = self.charged_for(model, pod);
        budgets.iter().any(|budget| self.all[*budget].never)
            || budgets.iter().filter(|it| self.all[**it].native).count() > 1
    }
}

fn guards_eviction(budget: &PodUnavailableBudget) -> bool {
    let annotated = budget.metadata.annotations.text("kruise.io/pub-protect-operations");
    let listed = &budget.spec.protect_operations;
    listed.iter().any(|operation| operation == "EVICT")
        || (listed.is_empty() && annotated.is_none_or(|it| it.contains("EVICT")))
}

/// The pods that one budget covers.
#[derive(Clone, Default)]
struct Headcount<'a> {
    pods: i64,
    healthy: i64,
    /// The pods that count towards a Kruise budget's total although their workload's scale is unknown.
    unscaled: i64,
    owners: crate::HashSet<&'a Owner>,
}

impl<'a> Headcount<'a> {
    fn add(&mut self, pod: &'a Pod, budget: &Budget) {
        let healthy = if budget.native { pod.is_healthy() } else { pod.is_available() };
        (self.pods, self.healthy) = (self.pods + 1, self.healthy + i64::from(healthy));
        match pod.source.owner.as_deref() {
            Some(owner) if owner.replicas.is_some() => drop(self.owners.insert(owner)),
            owner => self.unscaled += i64::from(owner.is_some() && pod.mobility != Mobility::Fixed),
        }
    }

    fn allowance(&self, budget: &Budget) -> i64 {
        let scale =
            || self.unscaled + self.owners.iter().filter_map(|owner| owner.replicas).map(i64::from).sum::<i64>();
        budget.allowance(if budget.native { self.pods } else { scale() }, self.healthy)
    }
}

impl Budget {
    /// How many more may be down when this many pods are expected, and this many are healthy.
    pub fn allowance(&self, expected: i64, healthy: i64) -> i64 {
        let (terms, total) = (&self.terms, self.terms.total.unwrap_or(expected));
        let scaled = |value: &IntOrString| value.scaled(total, Rounding::Up).unwrap_or(0);
        let desired = match (&terms.max_unavailable, &terms.min_available) {
            (Some(most), _) => total.saturating_sub(scaled(most)),
            (_, least) => least.as_ref().map_or(0, scaled),
        };
        if desired <= 0 && !self.native { i64::MAX } else { (healthy - desired.max(0)).max(0) }
    }
}
