//! The command as a citizen of a shell: pipes, completions, kubectl and limits.

use std::process::{Command, Stdio};

const NODECAST: &str = env!("CARGO_BIN_EXE_nodecast");

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for arguments in [&["catalog", "list", "-o", "json"][..], &["completions", "zsh"]] {
        let mut child =
            Command::new(NODECAST).args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap().as_str()), (Some(0), ""));
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Command::new(NODECAST).args(["completions", shell]).output().unwrap().stdout;
        assert!(String::from_utf8(script).unwrap().contains("fail-on"), "{shell}");
    }
}

#[test]
fn no_color_turns_colour_off() {
    let has_colour = |variable| {
        let help = Command::new(NODECAST)
            .arg("--help")
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", "1")
            .env(variable, "1")
            .output();
        help.unwrap().stdout.contains(&0x1b)
    };
    assert_eq!((has_colour("CLICOLOR"), has_colour("NO_COLOR")), (true, false));
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn it_runs_as_a_kubectl_plugin() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(NODECAST, folder.path().join("kubectl-nodecast")).unwrap();
    let kubectl = std::path::Path::new(&std::env::var_os("KUBEBUILDER_ASSETS").unwrap()).join("kubectl");
    let output = Command::new(kubectl)
        .args(["nodecast", "plan", "scenarios/shop.yaml"])
        .env("PATH", folder.path())
        .output()
        .unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().starts_with("Launch "));
}

#[test]
fn absurd_counts_are_refused_under_a_cap_on_memory_and_time() {
    let template =
        "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app}]}}";
    let rows = [
        ("apps/v1", "Deployment", format!("replicas: 2000000000, {template}"), "replicas"),
        ("batch/v1", "Job", format!("parallelism: 2000000000, {template}"), "parallelism"),
        ("karpenter.sh/v1", "NodePool", "replicas: 2000000000".to_owned(), "replicas"),
    ];
    for (api_version, kind, spec, field) in rows {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: huge}}, spec: {{{spec}}}}}"),
        )
        .unwrap();
        let capped = "ulimit -v 4000000; ulimit -t 10; exec \"$0\" plan \"$1\"";
        let output = Command::new("sh")
            .args(["-c", capped, NODECAST])
            .arg(file.path())
            .env("RAYON_NUM_THREADS", "2")
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!([file.path().to_str().unwrap(), "huge", field].iter().all(|part| message.contains(part)), "{message}");
    }
}
