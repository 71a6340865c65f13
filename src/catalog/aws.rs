//! Menus for a catalog that carries EC2 specs: one for each distinct node class.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Menu, Supply,
    class::{Class, domain_of},
    embedded::{self, ZoneOffer},
    fleet::{Fleet, Observed},
    labels::{self, Domain, Subject},
    reservations::{self, Reservation},
    sizing::{self, POD_ENI, Sizing},
    zones,
};
use crate::{
    HashMap, IndexMap, IndexSet, Result, Settings,
    api::{Expression, InstanceCatalog, InstanceType, Labels, Map, NodePool, Resource, Str, keys},
    input::Objects,
};

/// Everything that a menu is made from. Pools with equal recipes share one.
#[derive(PartialEq, Eq, Hash)]
struct Recipe {
    sizing: Sizing,
    dedicated: bool,
    /// A type must suit one of these AMIs, if there are any.
    amis: Vec<Vec<Expression>>,
    zones: Vec<Str>,
    reservations: Vec<Reservation>,
    observed: Arc<Observed>,
}

/// Fills in the menus and the provider's keys, and points each pool at its menu.
pub fn add_menus(catalog: &InstanceCatalog, objects: &Objects, settings: &Settings, supply: &mut Supply) -> Result<()> {
    let fleet = Fleet::new(objects);
    let (classes, class_of_pool) = find_classes(objects, supply)?;
    let observed = observe(&classes, &class_of_pool, &fleet, objects, supply);
    let own_zones = zones::offered(catalog);
    let mut recipes = IndexSet::default();
    for (index, &number) in class_of_pool.iter().enumerate() {
        let class = &classes[number];
        let mut zones = if settings.zones.is_empty() { zones::of_subnets(class) } else { settings.zones.clone() };
        if zones.is_empty() && catalog.embedded {
            let reason;
            (zones, reason) = zones::assumed(&own_zones, &fleet, &classes, supply);
            supply.assume(format!("Nodes launch in {}, {reason}; --zones changes that.", zones.iter().join(", ")));
        }
        let recipe = Recipe {
            sizing: class.sizing.clone(),
            dedicated: needs_dedicated(&supply.pools[index].pool, class.sizing.domain),
            amis: class.status.amis.iter().map(|ami| ami.requirements.clone()).collect(),
            zones,
            reservations: reservations::of(class, &fleet, settings, supply)?,
            observed: observed[number].clone(),
        };
        supply.pools[index].menu = recipes.insert_full(recipe).0;
    }

    let in_use = zones::in_use(recipes.iter().flat_map(|recipe| &recipe.zones), &fleet, &classes);
    let (present, lacking): (Vec<_>, Vec<_>) = in_use.into_iter().partition(|zone| own_zones.contains(&zone.name));
    note_lacking_zones(catalog, &lacking, supply);
    let added = lacking.iter().filter(|_| catalog.embedded).map(ZoneOffer::new).collect_vec();
    for recipe in &recipes {
        let catalog = Arc::new(recipe.cook(catalog, &present, &added, &fleet, supply));
        supply.menus.push(Menu { catalog, zones: recipe.zones.clone() });
    }

    let domains = classes.iter().map(|class| class.sizing.domain).chain([Domain::Karpenter]);
    supply.provider_keys.extend(domains.unique().flat_map(labels::well_known));
    warn_of_pod_interfaces(objects, supply);
    Ok(())
}

/// The distinct classes, and which of them each pool uses.
fn find_classes(objects: &Objects, supply: &mut Supply) -> Result<(Vec<Class>, Vec<usize>)> {
    let mut classes: IndexMap<(Domain, Str), Class> = IndexMap::default();
    let mut class_of_pool = Vec::new();
    for index in 0..supply.pools.len() {
        let pool = supply.pools[index].pool.clone();
        let reference = &pool.spec.template.spec.node_class_ref;
        let domain = domain_of(reference);
        let key = (domain.unwrap_or_default(), reference.name.clone());
        if !classes.contains_key(&key) {
            // A foreign pool's menu only prices its nodes, so its stand-in class is not worth a remark.
            let remarks = if domain.is_some() { &mut *supply } else { &mut Supply::default() };
            classes.insert(key.clone(), Class::find(key.0, &key.1, objects, remarks)?);
        }
        supply.pools[index].unusable = match domain {
            Some(_) => classes[&key].unusable(),
            None => Some(format!(
                "its node class is of kind {} and the catalog is AWS's: add an InstanceCatalog of that provider's types",
                reference.kind
            )),
        };
        class_of_pool.extend(classes.get_index_of(&key));
    }
    Ok((classes.into_values().collect(), class_of_pool))
}

/// What the Nodes show for each class. Classes that launch the same machine share it.
fn observe(
    classes: &[Class],
    of_pool: &[usize],
    fleet: &Fleet,
    objects: &Objects,
    supply: &mut Supply,
) -> Vec<Arc<Observed>> {
    let mut seen: HashMap<_, Observed> = HashMap::default();
    for (it, &number) in supply.pools.iter().zip(of_pool) {
        let class = &classes[number];
        fleet.observe(&it.pool.metadata.name, class, objects, seen.entry((&class.sizing, &class.image)).or_default());
    }
    if seen.values().any(|types| !types.is_empty()) {
        supply.assume("Where Nodes show a type's real allocatable, the least that they show replaces the estimate.");
    }
    classes.iter().map(|class| Arc::new(seen[&(&class.sizing, &class.image)].clone())).collect()
}

/// Every type comes with either tenancy, so the label follows what the pool asks for.
fn needs_dedicated(pool: &NodePool, domain: Domain) -> bool {
    let (key, template) = (labels::TENANCY.under(domain), &pool.spec.template);
    let shared: Labels = [(key.clone(), Str::from("default"))].into_iter().collect();
    template.metadata.labels.text(&key) == Some("dedicated")
        || template.spec.requirements.iter().any(|it| it.key == key && !it.matches(&shared))
}

fn note_lacking_zones(catalog: &InstanceCatalog, lacking: &[zones::Zone], supply: &mut Supply) {
    let names = lacking.iter().map(|zone| &zone.name);
    if !catalog.embedded {
        if !lacking.is_empty() {
            let names = names.format(", ");
            supply.warn(format!("{} offers nothing in {names}: no node there is launched or priced.", catalog.id()));
        }
        return;
    }
    for region in names.clone().filter_map(|zone| zones::region_of(zone)).filter(|it| *it != embedded::REGION).unique()
    {
        supply.assume(format!(
            "Prices in {region} are estimates taken from {}, and every type is taken to be offered there. For the \
             real ones, run these and add catalog.json to the inputs:\n{}",
            embedded::REGION,
            super::import::commands(region)
        ));
    }
    let is_unknown = |zone: &&Str| {
        zones::region_of(zone).is_none_or(|it| it == embedded::REGION)
            && !embedded::zones().iter().any(|it| it.name == **zone)
    };
    let unknown = names.filter(is_unknown).join(", ");
    if !unknown.is_empty() {
        supply.warn(format!("The embedded catalog does not know {unknown}: every type is taken to be offered there."));
    }
}

fn warn_of_pod_interfaces(objects: &Objects, supply: &mut Supply) {
    // The webhook that adds this resource puts it on the first container.
    let asks = |pod: &&Arc<crate::api::Pod>| {
        pod.spec.containers.first().is_some_and(|it| it.resources.limits.contains_key(POD_ENI))
    };
    if let Some(pod) = objects.pods.iter().find(asks) {
        let pod = pod.id();
        supply
            .warn(format!("{pod} asks for {POD_ENI}, which is known only for the instance types whose Nodes show it."));
    }
}

impl Recipe {
    /// `present` are the zones in use that `base` has offerings in, and `added` those that it is to gain.
    fn cook(
        &self,
        base: &InstanceCatalog,
        present: &[zones::Zone],
        added: &[ZoneOffer],
        fleet: &Fleet,
        supply: &mut Supply,
    ) -> InstanceCatalog {
        let region = self.zones.iter().find_map(|zone| zones::region_of(zone));
        let mut shaper = Shaper::new(&self.sizing, self.dedicated, region);
        let reserved_in = fleet.running.iter().filter(|it| *it.1).map(|it| *it.0).sorted().into_group_map();
        let mut reservations = self.reservations.iter().into_group_map_by(|it| it.instance_type.as_str());
        let cook_type = |base: &InstanceType| {
            let mut it = shaper.shape(base);
            it.offerings =
                embedded::offerings(&base.name, added, |zone| fleet.running.contains_key(&(&base.name, zone)));
            it.offerings.splice(..0, base.offerings.iter().map(|offering| zones::identified(offering, present)));
            reservations
                .remove(base.name.as_str())
                .into_iter()
                .flatten()
                .for_each(|reservation| reservation.offer(&mut it));
            reserved_in
                .get(base.name.as_str())
                .into_iter()
                .flatten()
                .for_each(|zone| reservations::price_running(&mut it, zone));
            if let Some(measured) = self.observed.get(&it.name) {
                measured.correct(&mut it);
            }
            if !self.admits(&it) {
                it.offerings.iter_mut().for_each(|offering| offering.available = false);
            }
            it
        };
        let instance_types = base.instance_types.iter().map(cook_type).collect();
        for name in reservations.keys().sorted() {
            supply.warn(format!("The catalog lacks {name}, so its capacity reservations are not used."));
        }
        InstanceCatalog {
            metadata: base.metadata.clone(),
            notes: base.notes.clone(),
            embedded: base.embedded,
            instance_types,
        }
    }

    fn admits(&self, it: &InstanceType) -> bool {
        let suits = |ami: &Vec<Expression>| ami.iter().all(|requirement| requirement.matches(&it.labels));
        it.ec2.as_ref().is_none_or(|spec| {
            self.sizing.admits(&it.name, spec) && (self.amis.is_empty() || self.amis.iter().any(suits))
        })
    }
}

/// Works out the labels, resources and limits of types from their specs.
pub struct Shaper<'a> {
    sizing: &'a Sizing,
    dedicated: bool,
    region: Option<&'a str>,
    /// A handful of limits serve a thousand types.
    volume_limits: HashMap<u32, Map<u32>>,
}

impl<'a> Shaper<'a> {
    /// Without a `region`, each type keeps its own region label.
    pub fn new(sizing: &'a Sizing, dedicated: bool, region: Option<&'a str>) -> Self {
        Self { sizing, dedicated, region, volume_limits: HashMap::default() }
    }

    /// The type without its offerings. Whatever `base` has that no spec decides is kept.
    pub fn shape(&mut self, base: &InstanceType) -> InstanceType {
        let Some(spec) = &base.ec2 else { return InstanceType { offerings: Vec::new(), ..base.clone() } };
        let (sizing, subject) = (self.sizing, Subject { name: &base.name, spec, dedicated: self.dedicated });
        let region = self.region.or(base.labels.text(keys::REGION));
        let labels = subject.labels(sizing.domain, sizing::windows_build(sizing.family), region);
        let (capacity, reserved) = sizing.resources(spec);
        let limits = self
            .volume_limits
            .entry(sizing.attach_limit(spec))
            .or_insert_with_key(|limit| sizing.volume_limits(*limit));
        InstanceType {
            name: base.name.clone(),
            labels: keeping(labels, &base.labels, labels::is_derived),
            capacity: keeping(capacity, &base.capacity, sizing::is_derived),
            reserved: keeping(reserved, &base.reserved, sizing::is_derived),
            volume_limits: keeping(limits.clone(), &base.volume_limits, |driver| driver.starts_with("ebs.csi.")),
            offerings: Vec::new(),
            ec2: base.ec2.clone(),
        }
    }
}

fn keeping<V: Clone>(derived: Map<V>, given: &Map<V>, is_derived: fn(&str) -> bool) -> Map<V> {
    let mut own = given.entries().iter().filter(|(key, _)| !is_derived(key)).cloned().peekable();
    if own.peek().is_some() { derived.with(own) } else { derived }
}
