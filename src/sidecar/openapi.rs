//! The description of the API. The schemas come from the result types themselves.

use std::borrow::Cow;

use clap::ValueEnum;
use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};
use serde_json::{Value, json};

use super::api::Problem;
use crate::{
    analyse::{Consolidation, Overhead, Plan},
    api::{CapacityType, DisruptionReason, Labels, Money, ResourceList},
    catalog::Bill,
    settings::Planner,
    workload::Owner,
};

/// Schemas for the types that are not written as they are declared.
macro_rules! schemas {
    ($($type:ident => $schema:tt,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Money => {"type": "number", "description": "US dollars."},
    Bill => {"type": "object", "description": "US dollars an hour: list, billed and unused.", "additionalProperties": {"type": "number"}},
    Owner => {"type": "string", "description": "A workload, as Kind/namespace/name."},
    Labels => {"type": "object", "additionalProperties": {"type": "string"}},
    ResourceList => {"type": "object", "description": "Kubernetes quantities.", "additionalProperties": {"type": "string"}},
    CapacityType => {"type": "string", "enum": CapacityType::value_variants()},
    DisruptionReason => {"type": "string", "enum": [Self::Empty, Self::Drifted, Self::Underutilized]},
}

/// The OpenAPI 3.1 document.
pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut types = settings.with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    let problem = types.subschema_for::<Problem>();
    let body = |description: &str, schema: &Schema| json!({"description": description, "content": {"application/json": {"schema": schema}}});
    let text = |summary: &str| {
        let answer = json!({"description": summary, "content": {"text/plain": {"schema": {"type": "string"}}}});
        json!({"get": {"summary": summary, "responses": {"200": answer}}})
    };
    let parameter = |name: &str, schema: Schema| json!({"name": name, "in": "query", "schema": schema});
    let filters = ["nodePool", "instanceType"].map(|name| parameter(name, json_schema!({"type": "string"})));
    let planner = parameter("planner", types.subschema_for::<Planner>());
    let not_ready = body("The cluster has not been read yet", &problem);
    let what_if = |summary: &str, result: &Schema, more: &[Value]| {
        let manifests = json!({"application/yaml": {"schema": {"type": "string"}}, "application/json": {"schema": {"type": "object"}}});
        json!({
            "summary": summary,
            "parameters": std::iter::once(&planner).chain(more).collect::<Vec<_>>(),
            "requestBody": {"description": "Manifests to apply to a copy of the served cluster", "content": manifests},
            "responses": {
                "200": body("The answer", result),
                "400": body("The manifests or the parameters are invalid, or ask for too many replicas", &problem),
                "408": body("The body did not arrive in time", &problem),
                "413": body("The body is too large", &problem),
                "429": body("Too many what-ifs are waiting", &problem),
                "503": not_ready,
                "504": body("Solving took too long, and was stopped", &problem),
            },
        })
    };
    let overhead = types.subschema_for::<Overhead>();
    let mut readiness = text("Whether the cluster has been read. The text says if the view is stale");
    readiness["get"]["responses"]["503"] = not_ready.clone();
    let paths = json!({
        "/v1/overhead": {
            "get": {
                "summary": "What daemons take on each NodePool and instance type",
                "parameters": filters,
                "responses": {"200": body("The answer", &overhead), "503": not_ready},
            },
            "post": what_if("What daemons would take", &overhead, &filters),
        },
        "/v1/plan": {"post": what_if("Which nodes would be launched", &types.subschema_for::<Plan>(), &[])},
        "/v1/consolidate": {"post": what_if("Which nodes would go", &types.subschema_for::<Consolidation>(), &[])},
        "/healthz": text("Whether the process answers"),
        "/readyz": readiness,
        "/metrics": text("Prometheus metrics"),
        "/openapi.json": {"get": {"responses": {"200": body("This document", &json_schema!({"type": "object"}))}}},
    });
    json!({
        "openapi": "3.1.0",
        "info": {"title": "nodecast", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {"schemas": types.take_definitions(true)},
    })
}
