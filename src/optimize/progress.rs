//! A bar on the terminal, for searches that take long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::Settings;

/// A search that ends sooner than this shows nothing.
const QUIET: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new(settings: &Settings, work: u64) -> Self {
        let style =
            || ProgressStyle::with_template("Searching {wide_bar} {percent}% {elapsed}").expect("is a valid template");
        let bar = || ProgressBar::with_draw_target(Some(work), ProgressDrawTarget::hidden()).with_style(style());
        Self(settings.search.progress.then(|| bar().with_finish(ProgressFinish::AndClear)))
    }

    pub fn advance(&self, work: u64) {
        let Some(bar) = &self.0 else { return };
        if bar.is_hidden() && bar.elapsed() > QUIET {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.inc(work);
    }
}
