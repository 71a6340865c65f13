//! The integration tests, in one binary so that they link once.

mod catalog;
mod catalog_billing;
mod catalog_commands;
mod catalog_node_class;
mod conformance;
mod input;
mod live;
mod scheduler;
mod support;
mod workload;
mod workload_admission;
mod workload_kruise;
mod workload_real;
mod workload_support;
