//! The answers that users ask for, built on the planners.

pub(crate) mod after;
pub(crate) mod amend;
mod blind_spots;
mod consolidate;
mod diff;
mod dry_run;
mod explain;
pub(crate) mod facts;
mod fill;
mod missed;
mod money;
mod optimality;
mod overhead;
mod placeholders;
mod plan;
mod rollout;
mod suggest;
mod suggest_edits;

pub use amend::Amendments;
pub use blind_spots::StockForecast;
pub use consolidate::{Action, Consolidation, Kept, Move, RankedBlocker, consolidate};
pub use diff::{Diff, Drifted, diff};
pub use explain::*;
pub use fill::{NodeFill, Shares};
pub use rollout::ShortNode;

pub use crate::disrupt::Blocker;
pub use dry_run::{DryRun, Removal, dry_run};
pub use facts::{NewClaim, NodeFacts, Overcommitted, Placement, Refused, Unschedulable, Violation};
pub use missed::MissedBy;
pub use money::Costs;
pub use optimality::{Optimality, Rival, Stage};
pub use overhead::{DaemonShare, Load, Overhead, OverheadFilter, OverheadRow, overcommitted, overhead};
pub use placeholders::{Bridged, PLACEHOLDER_LABEL, Placeholder, is_advanced_daemon_set, name_for, reference_to};
pub use plan::{Plan, plan};
pub use suggest::Suggestion;

use crate::{input::Objects, provision::Engine};

/// A result, and the cluster that it leaves behind.
#[derive(Debug)]
pub struct Answer<T> {
    /// What the command prints.
    pub result: T,
    engine: Engine,
}

impl<T> Answer<T> {
    fn new(result: T, engine: Engine) -> Self {
        Self { result, engine }
    }

    fn with_result<U>(self, result: U) -> Answer<U> {
        Answer::new(result, self.engine)
    }

    /// The time at which it holds.
    pub fn now(&self) -> jiff::Timestamp {
        self.engine.truth().now
    }

    /// The nodes that there are afterwards.
    pub fn nodes(&self) -> Vec<NodeFill> {
        NodeFill::list(self.engine.truth())
    }

    /// The cluster as it stands afterwards, which is an input again.
    pub fn objects_after(&self) -> Objects {
        after::objects(self.engine.truth())
    }
}
