//! A thread that runs slow jobs one at a time, so that they hold up no ordinary request. Namespaces
//! take turns, so a job waits for at most one job of each other namespace.
//!
//! A pool would run several at once, and the allocator would keep each thread's peak memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::{io, thread};

use tokio::sync::oneshot;

use super::fair_queue::FairQueue;
use super::lock;
use crate::placement::Text;

/// A waiting job holds its request's connection, so one namespace must leave most of those free.
const MAX_WAITING_IN_NAMESPACE: usize = 128;
const MAX_WAITING: usize = 384;

type Job = Box<dyn FnOnce() + Send>;

/// The handle by which jobs are given to the thread.
#[derive(Clone)]
pub struct SideThread(Arc<Jobs>);

#[derive(Default)]
struct Jobs {
    queue: Mutex<FairQueue<Text, Job>>,
    filled: Condvar,
}

impl SideThread {
    /// Starts the thread, which lasts as long as the process.
    pub fn start(name: &str) -> io::Result<Self> {
        let jobs = Arc::<Jobs>::default();
        let this = Self(jobs.clone());
        thread::Builder::new().name(name.into()).spawn(move || {
            loop {
                // A bug in one job must not leave all later ones waiting. The panic hook logs it.
                let _ = catch_unwind(AssertUnwindSafe(jobs.next()));
            }
        })?;
        Ok(this)
    }

    /// Queues a job. The future gives `None` if the queue was full or the job panicked, and the
    /// job is skipped if the future is dropped before its turn.
    pub fn run<T: Send + 'static>(
        &self,
        namespace: Text,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Option<T>> {
        let (done, result) = oneshot::channel();
        let wanted_job = move || {
            if !done.is_closed() {
                let _ = done.send(job());
            }
        };
        let mut queue = lock(&self.0.queue);
        if queue.waiting_in(&namespace) < MAX_WAITING_IN_NAMESPACE && queue.waiting() < MAX_WAITING
        {
            queue.push(namespace, Box::new(wanted_job));
            self.0.filled.notify_one();
        }
        async { result.await.ok() }
    }
}

impl Jobs {
    fn next(&self) -> Job {
        let mut queue = lock(&self.queue);
        loop {
            match queue.pop() {
                Some(job) => return job,
                None => queue = self.filled.wait(queue).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn a_flood_is_bounded_and_another_namespace_waits_for_only_one_of_its_jobs() {
        static TURNS: AtomicUsize = AtomicUsize::new(0);
        static GATE: Barrier = Barrier::new(2);
        let thread = SideThread::start("test").unwrap();
        let _holds_the_thread = thread.run("first".into(), || [GATE.wait(), GATE.wait()]);
        GATE.wait();
        let take_turn =
            |namespace: &str| thread.run(namespace.into(), || TURNS.fetch_add(1, Relaxed));
        let flood: Vec<_> = (0..1000).map(|_| take_turn("tenant")).collect();
        let other = take_turn("other");
        GATE.wait();
        assert_eq!(other.await, Some(1));
        assert_eq!(join_all(flood).await.into_iter().flatten().count(), MAX_WAITING_IN_NAMESPACE);
    }
}
