//! The HTML pages, as text and in headless Chromium.

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use serde_json::{Value, json};

use crate::{
    run::{file, pool, web, workload},
    run_files::{folder_with, printed},
};

const COMMANDS: [&str; 4] =
    ["run test.yaml", "plan test.yaml", "consolidate test.yaml", "diff test.yaml --change test.yaml"];

/// A cluster of full 2-core nodes, half of each taken by daemons.
fn cluster(nodes: u32, scenario: &str) -> String {
    let daemons = [workload("DaemonSet", "cni", "200m", "", ""), workload("KruiseDaemonSet", "agent", "800m", "", "")];
    file(&[&[pool("c2", ""), web(nodes, "1")], &daemons[..]].concat(), scenario)
}

/// What a script returns when it runs at the end of a page. It has `$` and `$$` to select with.
fn evaluate(page: &str, script: &str, flags: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let probe = format!(
        "<script>const $ = (it) => document.querySelector(it), $$ = (it) => [...document.querySelectorAll(it)];
         document.documentElement.textContent = JSON.stringify((() => {{ {script} }})());</script></body>"
    );
    fs::write(folder.path().join("page.html"), page.replace("</body>", &probe)).unwrap();
    let is_root = folder.path().metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .args(flags)
        .arg(format!("--user-data-dir={}/profile", folder.path().display()))
        .arg(format!("file://{}/page.html", folder.path().display()))
        .output()
        .expect("chromium is on PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let answer = dom.split_once("lang=\"en\">").and_then(|(_, rest)| rest.split(['<', '\n']).next());
    serde_json::from_str(answer.unwrap_or_default()).unwrap_or_else(|_| panic!("the script failed: {dom:.300}"))
}

#[test]
fn a_page_leads_with_the_answer_has_a_map_and_needs_no_other_file() {
    let folder = folder_with(&cluster(3, "duration: 1h"));
    for command in COMMANDS {
        let page = printed(&folder, &format!("{command} -o html"));
        let answer = printed(&folder, command).lines().next().unwrap().to_owned();
        assert!(page.contains(&format!("<h1>{answer}</h1>")), "{command}");
        assert_eq!(page.matches("--c1:0%;--c2:10%;--c3:50%;--c4:100%;").count(), 3, "{command}");
        assert!(["src=", "href=", "url(", "@import"].iter().all(|link| !page.contains(link)), "{command}");
    }
}

#[test]
fn users_text_stays_text() {
    let markup = r#"'"><blink x="'"#;
    let scenario = format!("duration: 1h, description: {markup}, variants: [{{name: {markup}}}, {{name: b}}]");
    let text = cluster(1, &scenario)
        .replace("name: web", &format!("name: {markup}"))
        .replace("zone: a", &format!("zone: {markup}"));
    for command in &COMMANDS[..3] {
        let page = printed(folder_with(&text), &format!("{command} -o html"));
        assert!(page.contains("blink") && !page.contains("<blink") && !page.contains(" x=\""), "{command}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn five_thousand_nodes_are_drawn_and_their_decisions_filtered() {
    let page = printed(folder_with(&cluster(5000, "duration: 10m")), "run test.yaml -o html");
    let script = "
        const shown = () => $$('.log tbody tr').filter((row) => row.offsetHeight > 0).length;
        const enter = (it, value) => { $(it).value = value; $(it).dispatchEvent(new Event('input', {bubbles: true})); };
        const [first, paint] = [shown(), () => getComputedStyle($('.node')).backgroundImage];
        $('.log button').click();
        const [more, byCpu] = [shown(), paint()];
        enter('.log input', 'NEW0499 web');
        $('[value=memory]').click();
        const plot = $('svg').getBoundingClientRect();
        $('svg').dispatchEvent(new PointerEvent('pointermove', {clientX: plot.right}));
        return {first, more, filtered: shown(), repainted: paint() != byCpu, reading: $('figure output').value,
                nodes: $$('.node').filter((node) => node.offsetWidth > 0).length,
                lines: $$('.line').filter((line) => line.getBBox().width == 1000).length};";
    let expected = json!({"first": 200, "more": 600, "filtered": 10, "repainted": true, "reading": "9m57s: $500", "nodes": 5000, "lines": 3});
    assert_eq!(evaluate(&page, script, &[]), expected);
}

#[test]
#[ignore = "needs chromium"]
fn a_page_follows_the_colour_scheme() {
    let page = printed(folder_with(&cluster(3, "duration: 1h")), "run test.yaml -o html");
    let script = "const style = getComputedStyle($('html')), isLight = (colour) => colour.match(/[0-9]+/)[0] > 128;
                  return [isLight(style.backgroundColor), isLight(style.color)];";
    assert_eq!(evaluate(&page, script, &["--blink-settings=preferredColorScheme=1"]), json!([true, false]));
    assert_eq!(evaluate(&page, script, &["--blink-settings=preferredColorScheme=0"]), json!([false, true]));
}
