//! `serve` on files.

use serde_json::{Value, json};

use crate::support::served::{SUPPLY, Served, agent, arg, file, kruise_pod, node, refusal, result, web, workload};

const NOW: &str = "--now=2030-01-01T00:00:00Z";

/// Only a daemon holds n1. n2 is overcommitted, and has a stateful pod on its way out.
fn cluster() -> tempfile::NamedTempFile {
    let leaving = kruise_pod("StatefulSet", "db", "n2", "1500m");
    let leaving = leaving.replace("labels:", "deletionTimestamp: '2030-01-01T00:00:00Z', labels:");
    let staying = kruise_pod("CloneSet", "shop", "n2", "1200m");
    let daemons = ["n1", "n2"].map(|name| node(name) + &kruise_pod("DaemonSet", "agent", name, "1")).concat();
    let native = workload("apps/v1", "DaemonSet", "proxy", "100m", ["", ""]);
    file(&[SUPPLY, &agent("agent", "1"), &native, &daemons, &leaving, &staying].concat())
}

#[test]
fn answers_are_those_of_the_commands() {
    let (cluster, change) = (cluster(), web(3, "1500m") + &agent("agent", "500m"));
    let served = Served::ready(&[arg(&cluster), NOW]);
    let overhead = result(&["overhead", arg(&cluster), NOW]);
    assert_eq!(overhead["overcommitted"][0]["node"], "n2");
    for planner in ["aware", "stock"] {
        for question in ["plan", "consolidate", "overhead"] {
            let expected = result(&[question, arg(&cluster), arg(&file(&change)), "--planner", planner, NOW]);
            assert_eq!(served.post(&format!("/v1/{question}?planner={planner}"), &change), (200, expected));
        }
    }
    assert_eq!(served.post("/v1/plan", ""), (200, result(&["plan", arg(&cluster), NOW])));
    assert_eq!(served.json("/v1/overhead"), overhead, "a what-if changes nothing");
}

#[test]
fn overhead_is_filtered() {
    let cluster = cluster();
    let served = Served::ready(&[arg(&cluster)]);
    for (query, types, overcommitted) in [
        ("nodePool=&instanceType=", vec!["c2", "c4", "c8"], 1),
        ("nodePool=main", vec!["c2", "c4", "c8"], 1),
        ("nodePool=main&instanceType=c2", vec!["c2"], 1),
        ("instanceType=c4", vec!["c4"], 0),
        ("nodePool=other&instanceType=c2", vec![], 0),
    ] {
        let answer = served.json(&format!("/v1/overhead?{query}"));
        let found: Vec<_> = answer["rows"].as_array().unwrap().iter().map(|row| &row["instanceType"]).collect();
        assert_eq!(found, types, "{query}");
        assert_eq!(answer["overcommitted"].as_array().unwrap().len(), overcommitted, "{query}");
    }
    for (query, warning) in [
        ("nodePool=other", "there is no NodePool other, only main"),
        ("nodePool=main&instanceType=c3", "NodePool main cannot launch the type c3"),
    ] {
        assert_eq!(served.json(&format!("/v1/overhead?{query}"))["warnings"], json!([warning]));
    }
}

#[test]
fn karpenter_is_known_to_size_a_daemon_by_its_newest_pod() {
    let pod = |node: &str, cpu: &str, day: u8| {
        let native = kruise_pod("DaemonSet", "proxy", node, cpu).replace("apps.kruise.io/v1alpha1", "apps/v1");
        self::node(node)
            + &native.replace("labels:", &format!("creationTimestamp: '2029-01-0{day}T00:00:00Z', labels:"))
    };
    let set = workload("apps/v1", "DaemonSet", "proxy", "900m", ["updateStrategy: {type: OnDelete}", ""]);
    let cluster = file(&[SUPPLY, &set, &pod("n1", "100m", 1), &pod("n2", "200m", 3), &pod("n3", "300m", 2)].concat());
    let answer = Served::ready(&[arg(&cluster)]).json("/v1/overhead");
    assert_eq!(answer["rows"][0]["unseenByKarpenter"]["cpu"], "700m");
    assert_eq!(answer, result(&["overhead", arg(&cluster)]));
}

#[test]
fn metrics_have_a_listener_of_their_own() {
    let cluster = cluster();
    let mut served = Served::ready(&[arg(&cluster), "--metrics-listen=127.0.0.1:0"]);
    served.url = served.listener(1);
    assert_eq!([served.get("/healthz").0, served.get("/readyz").0, served.get("/v1/overhead").0], [200, 200, 404]);
    for (series, value) in [
        (r#"daemon_overhead{node_pool="main",resource="cpu"}"#, 1.1),
        (r#"daemon_overhead_unseen{node_pool="main",resource="cpu"}"#, 1.0),
        ("overcommitted_nodes", 1.0),
        ("nodes_held_by_kruise_daemons", 1.0),
        ("unplanned_stateful_pods", 1.0),
        ("view_age_seconds", 0.0),
    ] {
        assert_eq!(served.metric(series), Some(value), "{series}");
    }
    assert!(served.terminate().success());
}

#[test]
fn the_savings_are_what_consolidation_finds() {
    let cluster =
        file(&[SUPPLY, &agent("agent", "1"), &node("n1"), &kruise_pod("DaemonSet", "agent", "n1", "1")].concat());
    let served = Served::ready(&[arg(&cluster)]);
    served.wait_for_metric("savings_dollars_per_hour", 0.1);
    assert_eq!(served.metric("savings_complete"), Some(1.0));
}

#[test]
fn what_is_invalid_or_too_large_is_refused() {
    let cluster = cluster();
    let served = Served::ready(&[arg(&cluster), "--max-body=2000", "--max-replicas=50"]);
    for (path, body, status, named) in [
        ("/v1/plan", web(1, "lots").into_bytes(), 400, "the request: Deployment/default/web: spec.template"),
        ("/v1/plan", web(51, "1").into_bytes(), 400, "--max-replicas"),
        ("/v1/plan", zstd::encode_all(web(1, "1").as_bytes(), 0).unwrap(), 400, "UTF-8"),
        ("/v1/plan", vec![b' '; 2001], 413, "--max-body"),
        ("/v1/plan?planner=best", vec![], 400, "aware"),
        ("/v1/plans", vec![], 404, "/openapi.json"),
    ] {
        let (got, answer) = served.post(path, body);
        assert!(got == status && answer["error"].as_str().unwrap().contains(named), "{got} {answer}");
    }
    assert_eq!(served.post("/v1/plan", web(50, "1")).0, 200);
    assert_eq!(served.metric(r#"what_ifs_total{question="plan",code="413"}"#), Some(1.0));
    assert_eq!(Served::ready(&[arg(&cluster), "--solve-timeout=1ms"]).post("/v1/plan", web(20_000, "1")).0, 504);
    assert!(refusal(&["serve", "--listen=127.0.0.1:0", arg(&cluster), "--bridge"]).contains("--live"));
}

#[test]
fn a_planner_stops_at_its_deadline() {
    use nodecast::{Cluster, Settings, analyse, settings::OutOfTime};
    let objects = crate::support::objects(&[SUPPLY, &web(3, "1")].concat());
    let cluster = Cluster::new(objects, Settings { deadline: Some(std::time::Instant::now()), ..Settings::default() });
    let plan = std::panic::AssertUnwindSafe(|| analyse::plan(&cluster.unwrap()));
    assert!(std::panic::catch_unwind(plan).unwrap_err().is::<OutOfTime>());
}

/// Checks that a schema knows every field of a value, and gives each the right type.
fn assert_describes(document: &Value, schema: &Value, value: &Value, path: &str) {
    let mut choices = schema["anyOf"].as_array().filter(|_| schema["properties"].is_null()).into_iter().flatten();
    if let Some(choice) = choices.find(|it| (it["type"] == "null") == value.is_null()) {
        return assert_describes(document, choice, value, path);
    } else if let Some(target) = schema["$ref"].as_str() {
        return assert_describes(document, document.pointer(&target[1..]).unwrap(), value, path);
    } else if let Some(names) = schema["oneOf"].as_array() {
        let allows = |it: &Value| it["const"] == *value || it["enum"].as_array().is_some_and(|all| all.contains(value));
        return assert!(names.iter().any(allows), "{path}: {value} is not {schema}");
    }
    let types: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(_) => &["number", "integer"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    assert!(types.iter().any(|it| schema["type"].to_string().contains(it)), "{path}: {value} is not {schema}");
    assert!(schema["enum"].as_array().is_none_or(|all| all.contains(value)), "{path}: {value}");
    for key in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(key.as_str().unwrap()).is_some(), "{path} lacks {key}");
    }
    value.as_array().into_iter().flatten().for_each(|item| assert_describes(document, &schema["items"], item, path));
    for (key, field) in value.as_object().into_iter().flatten() {
        let schema = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
        assert_describes(document, schema, field, &format!("{path}.{key}"));
    }
}

#[test]
fn openapi_describes_the_real_answers() {
    let cluster = cluster();
    let served = Served::ready(&[arg(&cluster)]);
    let document = served.json("/openapi.json");
    let check = |path: &str, method: &str, (status, answer): (u16, Value)| {
        let described = &document["paths"][path][method]["responses"][status.to_string()];
        assert_describes(&document, &described["content"]["application/json"]["schema"], &answer, path);
    };
    check("/v1/overhead", "get", (200, served.json("/v1/overhead")));
    for path in ["/v1/overhead", "/v1/plan", "/v1/consolidate"] {
        for body in [web(2, "1500m"), web(1, "100"), web(1, "lots")] {
            check(path, "post", served.post(path, body));
        }
    }
    assert_eq!(document["openapi"], json!("3.1.0"));
}
