//! The offerings on which Karpenter charges each daemon.

use super::{DaemonId, Model, OfferingSet, PoolId, TermId, ids_of};

/// Karpenter decides this once for each NodePool and instance type, before it packs anything.
#[derive(Clone, Debug, Default)]
pub struct KarpenterReach {
    /// For daemons with several terms: by pool and daemon, the offerings. Empty for the others.
    alternated: crate::HashMap<(PoolId, DaemonId), OfferingSet>,
    /// How many leading terms each daemon has lost by the end.
    discarded: Vec<usize>,
}

impl KarpenterReach {
    /// The only term that Karpenter tries on running nodes.
    pub fn first_term(&self, daemon: DaemonId) -> usize {
        self.discarded[daemon]
    }
}

impl Model {
    /// The offerings of a pool on which Karpenter counts a daemon, or `None` for none.
    pub fn charged_by_karpenter(&self, pool: PoolId, daemon: DaemonId) -> Option<OfferingSet> {
        let class = &self.classes[self.daemons[daemon].seen.as_ref()?.class];
        match class.terms.as_slice() {
            _ if self.untolerated(self.pools[pool].taints, class.tolerations, false).is_some() => None,
            [term] => self.types_meeting(pool, *term),
            _ => self.karpenter_reach().alternated.get(&(pool, daemon)).cloned(),
        }
    }

    /// Every offering of the types that could meet a term in some zone or capacity type.
    fn types_meeting(&self, pool: PoolId, term: TermId) -> Option<OfferingSet> {
        let (menu, term) = (self.menu_of(pool), &self.terms[term]);
        if !term.iter().all(|wanted| self.pools[pool].requirements.can_meet(wanted, &self.symbols)) {
            return None;
        }
        let mut all = menu.everything();
        for requirement in term.iter() {
            let mut meeting = menu.listed.clone();
            menu.filter(&mut meeting, requirement, &self.symbols);
            all.intersect_with(&menu.of_types(menu.types_in(&meeting)));
        }
        Some(all)
    }

    pub fn karpenter_reach(&self) -> &KarpenterReach {
        self.karpenter_reach.get_or_init(|| {
            let mut reach = KarpenterReach { discarded: vec![0; self.daemons.len()], ..KarpenterReach::default() };
            ids_of(&self.daemons).for_each(|daemon| self.walk_terms(daemon, &mut reach));
            reach
        })
    }

    /// A leading term that fails on one type is lost for every later type, pool and node.
    fn walk_terms(&self, daemon: DaemonId, reach: &mut KarpenterReach) {
        let seen = self.daemons[daemon].seen.as_ref().map(|seen| &self.classes[seen.class]);
        let Some(class) = seen.filter(|class| class.terms.len() > 1) else { return };
        let first = &mut reach.discarded[daemon];
        for id in ids_of::<PoolId, _>(&self.pools) {
            let (pool, menu) = (&self.pools[id], self.menu_of(id));
            if pool.idle.is_some() || self.untolerated(pool.taints, class.tolerations, false).is_some() {
                continue;
            }
            let mut options = menu.available.clone();
            pool.requirements.iter().for_each(|requirement| menu.filter(&mut options, requirement, &self.symbols));
            let meeting: Vec<_> = class.terms.iter().map(|term| self.types_meeting(id, *term)).collect();
            let charged = menu.types_in(&options).filter(|&instance_type| {
                let meets =
                    |term: usize| meeting[term].as_ref().is_some_and(|set| set[menu.offerings_of(instance_type).start]);
                *first = (*first..meeting.len()).find(|term| meets(*term)).unwrap_or(meeting.len() - 1);
                meets(*first)
            });
            reach.alternated.insert((id, daemon), menu.of_types(charged));
        }
    }
}
