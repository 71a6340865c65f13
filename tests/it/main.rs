//! The integration tests, in one binary so that they link once.

mod blueprints;
mod bridge;
mod bridge_live;
mod cases;
mod catalog;
mod catalog_billing;
mod catalog_commands;
mod catalog_node_class;
mod commands;
mod conformance;
mod finish;
mod html;
mod input;
mod live;
mod properties;
mod run;
mod run_files;
mod scheduler;
mod sidecar;
mod sidecar_live;
mod support;
mod workload;
mod workload_admission;
mod workload_kruise;
mod workload_real;
mod workload_support;
