//! Input past a limit is refused within a cap on memory and processor time.
#![cfg(unix)]

use std::{io::Write, process::Command};

use itertools::Itertools;
use nodecast::input::limits;

use super::*;

/// Runs the calling test again, in a process of its own with 600 MB and 20 processor seconds.
fn capped(test: impl FnOnce()) {
    const INSIDE: &str = "NODECAST_TEST_IS_CAPPED";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -d 600000 && ulimit -t 20 && exec "$0" --exact "$1""#])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .envs([(INSIDE, "1"), ("RAYON_NUM_THREADS", "2")])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{}\n{report}{}", output.status, String::from_utf8_lossy(&output.stderr));
}

#[test]
fn file_size() {
    capped(|| {
        let sparse = tempfile::NamedTempFile::new().unwrap();
        sparse.as_file().set_len(limits::FILE_BYTES + 1).unwrap();
        let message = load_path(sparse.path()).unwrap_err().to_string();
        assert_eq!(message, format!("{}: is past the limit of 4 GiB for one input", sparse.path().display()));
    });
}

#[test]
fn decompressed_size() {
    capped(|| {
        let spaces = vec![b' '; 4 << 20];
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        gzip.write_all(&spaces).unwrap();
        for (frame, count) in [(zstd::encode_all(&spaces[..], 0).unwrap(), 2000), (gzip.finish().unwrap(), 100)] {
            assert!(refusal(frame.repeat(count)).contains("its content is past the limit of 256 MiB"));
        }
    });
}

#[test]
fn nesting() {
    capped(|| {
        let nested = |depth: usize| {
            let lists = "[".repeat(depth - 1) + &"]".repeat(depth - 1);
            format!(r#"{{"apiVersion": "v1", "kind": "ConfigMap", "data": {lists}}}"#)
        };
        assert_eq!(contents(nested(limits::NESTING)), []);
        let by_alias = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).join("");
        for text in
            [nested(limits::NESTING + 1), nested(1_000_000), "- ".repeat(100_000), format!("a: &a0 []\n{by_alias}")]
        {
            let message = refusal(text);
            assert!(message.contains("nest past the limit of 127 levels"), "{message}");
        }
    });
}

#[test]
fn alias_expansion() {
    capped(|| {
        let bomb = |levels: usize| {
            let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
            format!("apiVersion: v1\nkind: ConfigMap\na0: &a0 {{k: v}}\n{}", (1..=levels).map(level).join(""))
        };
        assert_eq!(contents(bomb(4)), []);
        let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(10_000));
        for text in [bomb(20), vec![bomb(4); 5000].join("---\n"), long_text] {
            assert!(refusal(text).starts_with("input: its aliases expand past the limit"));
        }
    });
}
