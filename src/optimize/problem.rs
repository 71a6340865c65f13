//! The packing problem: items, the offers that each may use, and who may share a host.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{
    access::Access,
    items::{Bundle, Cap, Company},
    lines::{self, Line},
    offers::{Market, Offer, Source, quotas},
    relaxation::{self, Kind},
    size::{Lanes, Size},
};
use crate::{
    HashMap, IndexSet,
    api::Money,
    model::{Domain, Launch, Model, NodeId, Shapes, TallyId},
    rules::ports,
};

/// This much of an item's value comes from its bulk, so that one that the relaxation lets ride free still counts.
const BULK_SHARE: f64 = 0.003;

#[derive(Clone, Debug)]
pub struct Item {
    pub size: Size,
    /// What it would cost in a perfect packing, in dollars.
    pub value: f64,
    pub access: usize,
    /// The least weight of a pool in which it may open a node.
    pub opens: u32,
    /// The offer that it is running on, and leaves only if that goes.
    pub home: Option<usize>,
    /// Fingerprints of the tallies and ports that it counts in, and of those that it minds.
    shows: u64,
    minds: u64,
}

/// A node, and the items on it.
#[derive(Clone, Debug)]
pub struct Bin {
    pub offer: usize,
    pub items: Vec<u32>,
    pub load: Size,
    pub value: f64,
}

#[derive(Debug)]
pub struct Problem<'a> {
    /// With no item bound.
    pub model: &'a Model,
    pub bundles: Vec<Bundle>,
    pub items: Vec<Item>,
    pub lanes: Lanes,
    pub market: Market,
    /// Those for sale, the cheapest first, then those that the arrangement came with.
    pub offers: Vec<Offer>,
    pub for_sale: usize,
    /// For each offer for sale, the most value that a dollar buys from it.
    pub yields: Vec<f64>,
    pub quotas: Vec<i128>,
    /// The arrangement that it was made from, with a bin for every running node.
    pub given: Vec<Bin>,
}

impl<'a> Problem<'a> {
    /// Bundles sit on the model's nodes, or on the `launches` that follow them.
    pub fn new(model: &'a mut Model, (bundles, accesses): (Vec<Bundle>, Vec<Access>), launches: &[Launch]) -> Self {
        let mut shapes = Shapes::default();
        let given = launches.iter().map(|launch| (launch.pool, launch.labels.clone()));
        let labels: IndexSet<_> =
            lines::wanted_labels(model, &mut shapes, &accesses).into_iter().chain(given).collect();
        let lines =
            labels.iter().map(|(pool, labels)| Line::decided(model, &mut shapes, *pool, labels.clone())).collect();
        let (model, lanes) = (&*model, Lanes::of(bundles.iter().map(|bundle| &bundle.need)));
        let items = bundles.iter().map(|bundle| Item::new(bundle, &lanes)).collect_vec();
        let demand: Size = items.iter().map(|item| item.size).sum();
        let market = Market::new(model, &mut shapes, lines, &accesses, |room| lanes.size(room).zip(&demand, f64::min));
        let mut offers = market.best_offers(model, |_| {});
        offers.iter_mut().for_each(|offer| market.trim(model, offer));
        let (for_sale, mut bin_of) = (offers.len(), HashMap::<NodeId, usize>::default());
        for node in model.present_nodes().filter(|node| model.nodes[*node].is_open()) {
            bin_of.insert(node, offers.len() - for_sale);
            offers.push(Offer::running(model, node, &lanes, &accesses));
        }
        for (node, launch) in (model.nodes.len()..).zip(launches) {
            let line = labels.get_index_of(&(launch.pool, launch.labels.clone())).expect("every launch has a line");
            bin_of.insert(node.into(), offers.len() - for_sale);
            offers.push(market.offer(model, line, launch.offering));
        }
        let mut problem = Self {
            model,
            bundles,
            items,
            lanes,
            market,
            offers,
            for_sale,
            yields: Vec::new(),
            quotas: quotas(model),
            given: Vec::new(),
        };
        problem.appraise();
        problem.given = (for_sale..problem.offers.len()).map(Bin::new).collect();
        for (item, bundle) in (0..).zip(&problem.bundles) {
            problem.given[bin_of[&bundle.node]].put(item, &problem.items);
        }
        problem
    }

    /// Gives each item its value, and the weight of the heaviest pool that is sure to take it.
    fn appraise(&mut self) {
        let (kinds, kind_of) = relaxation::kinds(self.items.iter().map(|item| (item.size, item.access)));
        let for_sale = &self.offers[..self.for_sale];
        let is_priced = |offer: &&Offer| offer.cost.dollars() > 1e-5;
        let sellers = for_sale.iter().filter(is_priced).map(Offer::seller).collect_vec();
        let rates = relaxation::solve(&kinds, &sellers);
        self.yields =
            std::iter::repeat_n(1.0, for_sale.len() - sellers.len()).chain(rates.yields.iter().copied()).collect();
        let values = kinds.iter().map(|kind| rates.value(&sellers, kind)).collect_vec();
        let total: f64 = kinds.iter().zip(&values).map(|(kind, value)| kind.count * value.unwrap_or(0.0)).sum();
        let demand: Size = self.items.iter().map(|item| item.size).sum();
        let lanes = demand.0.iter().filter(|amount| **amount > 0.0).count() as f64;
        let appraisal = |(kind, value): (&Kind, Option<f64>)| {
            let bulk = total.max(1e-3) * kind.size.share_of(&demand).0.iter().sum::<f64>() / lanes;
            let sure = for_sale
                .iter()
                .filter(|it| it.weight > 0 && it.charges.is_empty() && it.takes(kind.access, &kind.size));
            (
                value.map_or(bulk, |value| value + BULK_SHARE * (bulk - value)),
                sure.map(|it| it.weight).max().unwrap_or(0),
            )
        };
        let appraisals = kinds.iter().zip(values).map(appraisal).collect_vec();
        self.items.iter_mut().zip(kind_of).for_each(|(item, kind)| (item.value, item.opens) = appraisals[kind]);
    }

    pub fn item(&self, item: u32) -> &Item {
        &self.items[item as usize]
    }

    pub fn cost(&self, bins: &[Bin]) -> Money {
        bins.iter().map(|bin| self.offers[bin.offer].cost).sum()
    }

    /// Whether an item gets on with a bin's items, less those that are `leaving`, and with another that is `joining`.
    #[inline]
    pub fn is_welcome(&self, item: u32, bin: &Bin, leaving: &[u32], joining: Option<u32>) -> bool {
        let own = self.item(item);
        own.shows | own.minds == 0
            || self.gets_on(
                item,
                bin.offer,
                bin.items.iter().copied().filter(|it| !leaving.contains(it)).chain(joining),
            )
    }

    fn gets_on(&self, item: u32, offer: usize, others: impl Iterator<Item = u32>) -> bool {
        let (own, company) = (self.item(item), |item: u32| -> &Company { &self.bundles[item as usize].company });
        let others: SmallVec<[u32; 16]> =
            others.filter(|it| self.item(*it).shows | self.item(*it).minds != 0).collect();
        let node = if let Source::Running(node) = self.offers[offer].source { Some(node) } else { None };
        let holds = |cap: &Cap| {
            let running = node.map_or(0, |node| self.model.topology.tallies[cap.tally].count(Domain::Host(node)));
            let shown = others.iter().chain([&item]).filter(|it| self.item(**it).shows & fingerprint(cap.tally) != 0);
            let earlier = shown
                .flat_map(|it| &company(*it).marks)
                .filter(|(tally, turn)| *tally == cap.tally && *turn < cap.turn);
            i64::from(running) + earlier.count() as i64 <= cap.most
        };
        let is_moved = |cap: &&Cap| company(item).marks.iter().any(|(tally, _)| *tally == cap.tally);
        let minds_it = |other: u32| {
            ports::check(&company(item).ports, &company(other).held).is_err()
                || !company(other).caps.iter().filter(is_moved).all(holds)
        };
        company(item).caps.iter().all(holds)
            && node.is_none_or(|node| ports::check(&company(item).ports, &self.model.nodes[node].ports).is_ok())
            && !others.iter().any(|other| self.item(*other).minds & own.shows != 0 && minds_it(*other))
    }

    /// Whether an offer could be launched for some items: one of them may open its pool, and `minValues` holds.
    pub fn is_launchable(&self, offer: usize, items: &[u32], load: &Size) -> bool {
        let Offer { source: Source::New { line, .. }, weight, .. } = self.offers[offer] else { return true };
        items.iter().any(|item| self.item(*item).opens <= weight)
            && self.market.is_flexible(self.model, line, load, items.iter().map(|item| self.item(*item).access))
    }
}

impl Offer {
    #[inline]
    pub fn takes(&self, access: usize, size: &Size) -> bool {
        size.fits(&self.room) && self.serves.contains(access)
    }
}

/// Ports have the lowest bit to themselves.
fn fingerprint(tally: TallyId) -> u64 {
    2 << (tally.0 % 63)
}

impl Item {
    fn new(bundle: &Bundle, lanes: &Lanes) -> Self {
        let Company { marks, caps, ports, .. } = &bundle.company;
        let ports = u64::from(!ports.is_empty());
        Self {
            size: lanes.size(&bundle.need),
            value: 0.0,
            // No offer serves an item whose needs are not all in view, so it stays where it is.
            access: if lanes.cover(&bundle.need) { bundle.access } else { u32::MAX as usize },
            opens: 0,
            home: None,
            shows: marks.iter().fold(ports, |all, (tally, _)| all | fingerprint(*tally)),
            minds: caps.iter().fold(ports, |all, cap| all | fingerprint(cap.tally)),
        }
    }
}

impl Bin {
    pub fn new(offer: usize) -> Self {
        Self { offer, items: Vec::new(), load: Size::default(), value: 0.0 }
    }

    pub fn put(&mut self, item: u32, items: &[Item]) {
        self.items.push(item);
        self.load += items[item as usize].size;
        self.value += items[item as usize].value;
    }

    pub fn take(&mut self, item: u32, items: &[Item]) {
        self.items.retain(|it| *it != item);
        self.load -= items[item as usize].size;
        self.value -= items[item as usize].value;
    }
}
