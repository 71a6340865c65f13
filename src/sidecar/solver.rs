//! Where long work runs: a few at a time, at low priority, and until a deadline.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use tokio::sync::{Semaphore, oneshot};

use crate::{Error, Result, settings::OutOfTime};

pub struct Solver {
    threads: rayon::ThreadPool,
    turns: Arc<Semaphore>,
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
pub enum Unsolved {
    #[error("it took longer than --solve-timeout allows")]
    OutOfTime,
    #[error("nodecast failed on it; its log says where")]
    Crashed,
    #[error(transparent)]
    Refused(#[from] Error),
}

impl Solver {
    pub fn new(at_once: usize) -> Result<Self> {
        // A thread keeps the memory that it frees for a while, so a second one for the same solve would double it.
        let threads = rayon::ThreadPoolBuilder::new().num_threads(at_once);
        let threads = threads.thread_name(|_| "solver".into()).start_handler(|_| give_way());
        let threads = threads.build().map_err(|error| Error::Usage(format!("cannot start threads: {error}")))?;
        Ok(Self { threads, turns: Arc::new(Semaphore::new(at_once)) })
    }

    /// Waits for a turn, and then does the work that `prepare` returns, which must have the deadline in its settings.
    ///
    /// `prepare` runs at the usual priority, so it is where locks are taken. The turn lasts until the work has really
    /// ended, whether or not anybody still waits for it.
    pub async fn run<T: Send + 'static, W: FnOnce() -> Result<T> + Send + 'static>(
        &self,
        deadline: Instant,
        prepare: impl FnOnce() -> W + Send + 'static,
    ) -> Result<T, Unsolved> {
        let solve = async {
            let turn = self.turns.clone().acquire_owned().await;
            let (work, turn) = super::finished(tokio::task::spawn_blocking(|| (prepare(), turn))).await;
            let (sender, answer) = oneshot::channel();
            self.threads.spawn(move || {
                let outcome = catch_unwind(AssertUnwindSafe(work));
                drop((turn, sender.send(outcome)));
            });
            match answer.await {
                Ok(Ok(result)) => Ok(result?),
                Ok(Err(panic)) if panic.is::<OutOfTime>() => Err(Unsolved::OutOfTime),
                _ => Err(Unsolved::Crashed),
            }
        };
        tokio::time::timeout_at(deadline.into(), solve).await.unwrap_or(Err(Unsolved::OutOfTime))
    }
}

/// Lets every other thread go first. Only on Linux is that a property of one thread.
fn give_way() {
    // SAFETY: the call takes no pointer, and changes only how this thread is scheduled.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(10);
    }
}
