//! Everything that was read.

use std::sync::Arc;

use jiff::Timestamp;

use super::Table;
use crate::api::*;

macro_rules! declare_objects {
    ($(($type:ident, $table:ident, $group:literal, $name:literal, $plural:literal, $scope:ident, $versions:expr),)*) => {
        /// The objects of a cluster, a table for each kind.
        #[derive(Clone, Debug, Default)]
        pub struct Objects {
            $(#[doc = concat!("Every ", $name, ".")] pub $table: Table<$type>,)*
            /// When the cluster was recorded, if a snapshot was among the inputs.
            pub recorded_at: Option<Timestamp>,
            /// What was read but cannot be modelled.
            pub warnings: Vec<String>,
            /// The objects of kinds that may create pods and are not modelled, each with a digest of its spec.
            pub unmodelled: Vec<(String, Digest)>,
        }

        impl Objects {
            /// Stores an object as `kubectl apply` would. Its namespace is taken as it stands.
            pub fn apply(&mut self, object: Object, file: impl Into<Arc<str>>) {
                if let Object::InstanceCatalog(catalog) = &object {
                    // The last one given is the one in force.
                    self.catalogs.move_to_end("", &catalog.metadata.name);
                }
                match object { $(Object::$type(object) => self.$table.apply(object, file.into()),)* }
            }

            /// Stores an object as it is, forgetting any earlier one of its name.
            pub fn set(&mut self, object: Object, file: impl Into<Arc<str>>) {
                match object { $(Object::$type(object) => self.$table.set(object, file.into()),)* }
            }

            /// The object of that kind and name. The namespace of a cluster-scoped one is empty.
            pub fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Option<Object> {
                match (kind.group, kind.name) {
                    $(($group, $name) => self.$table.get(namespace, name).cloned().map(Object::$type),)*
                    _ => None,
                }
            }

            /// Removes an object, and nothing that it owns.
            pub fn remove(&mut self, kind: &Kind, namespace: &str, name: &str) -> Option<Object> {
                match (kind.group, kind.name) {
                    $(($group, $name) => self.$table.remove(namespace, name).map(|entry| Object::$type(entry.object)),)*
                    _ => None,
                }
            }

            /// Every object with the file that it came from, kind by kind.
            pub fn with_files(&self) -> impl Iterator<Item = (Object, Arc<str>)> {
                let tables: [Box<dyn Iterator<Item = (Object, Arc<str>)>>; KINDS.len()] =
                    [$(Box::new(self.$table.entries().map(|it| (Object::$type(it.object.clone()), it.file.clone()))),)*];
                tables.into_iter().flatten()
            }

            /// Every object, kind by kind.
            pub fn iter(&self) -> impl Iterator<Item = Object> {
                self.with_files().map(|(object, _)| object)
            }
        }
    };
}
for_each_kind!(declare_objects);
