//! Small typed indexes into the model's tables.

use std::{
    hash::Hash,
    ops::{Index, IndexMut},
};

use crate::IndexSet;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl<T> Index<$name> for Vec<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for Vec<T> {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }

        impl<T> Index<$name> for Interner<T> {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self.0[id.index()]
            }
        }
    )*};
}

ids! {
    /// A label key.
    Key,
    /// A value of one label key.
    Value,
    /// A conjunction of requirements.
    TermId,
    TaintsId,
    TolerationsId,
    MenuId,
    PoolId,
    DaemonId,
    /// A node. During a pass, the ids past the last node stand for its claims.
    NodeId,
    PodId,
    ClassId,
    IdentityId,
    MembershipId,
    FilterId,
    TallyId,
    CensusId,
    /// The constraints that Karpenter takes for one.
    GroupId,
    /// A PersistentVolumeClaim.
    PvcId,
    /// A PersistentVolume.
    VolumeId,
    /// Something that takes one attach slot.
    DiskId,
    StorageClassId,
    ReservationId,
    ShapeId,
    /// The offerings that a daemon is charged on.
    ReachId,
    BudgetId,
}

/// Gives equal values one id.
#[derive(Clone, Debug)]
pub struct Interner<T>(IndexSet<T>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(IndexSet::default())
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn intern<Id: From<usize>>(&mut self, value: T) -> Id {
        self.0.insert_full(value).0.into()
    }

    /// As [`Self::intern`], copying the value only if it is new.
    pub fn intern_ref<Id: From<usize>, Q>(&mut self, value: &Q) -> Id
    where
        Q: Hash + indexmap::Equivalent<T> + ?Sized,
        T: for<'a> From<&'a Q>,
    {
        self.find(value).unwrap_or_else(|| self.intern(value.into()))
    }

    pub fn find<Id: From<usize>, Q: Hash + indexmap::Equivalent<T> + ?Sized>(&self, value: &Q) -> Option<Id> {
        self.0.get_index_of(value).map(Id::from)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> {
        self.0.iter()
    }
}

/// Every id of a table.
pub fn ids_of<Id: From<usize>, T>(table: &[T]) -> impl ExactSizeIterator<Item = Id> + Clone + use<Id, T> {
    (0..table.len()).map(Id::from)
}
