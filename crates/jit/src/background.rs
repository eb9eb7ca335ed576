//! The compiler's thread. It is started by the first job, and touches no Python objects.

use std::cell::RefCell;
use std::io::Write;
use std::sync::mpsc::{Receiver, Sender, channel};

use scoria_object::Global;
use scoria_object::thread::poll::{self, Request};

use crate::counters::COUNTERS;
use crate::ir::Graph;
use crate::lower::{self, Compiled, Target};
use crate::{Options, passes, reclaim, unit};

pub struct Job {
    pub unit: u64,
    pub graph: Graph,
    pub target: Target,
    pub name: String,
    pub options: Options,
}

/// A unit's id, and its code unless that could not be made.
type Finished = (u64, Option<Compiled>);

struct Worker {
    jobs: Sender<Job>,
    finished: Receiver<Finished>,
    /// The units that have been sent and not received.
    outstanding: Vec<u64>,
}

static WORKER: Global<RefCell<Option<Worker>>> = Global::new(RefCell::new(None));

impl Job {
    fn run(mut self) -> Finished {
        let started = std::time::Instant::now();
        passes::optimize(&mut self.graph);
        let compiled = lower::compile(&self.graph, self.target);
        if self.options.dumps {
            let size = compiled.as_ref().map_or(0, |compiled| compiled.size);
            eprintln!("compiled {} to {size} bytes in {:?}\n{}", self.name, started.elapsed(), self.graph);
        }
        if let Some(Compiled { address, size, .. }) = compiled.as_ref().filter(|_| self.options.writes_perf_map) {
            let map = std::fs::File::options()
                .create(true)
                .append(true)
                .open(format!("/tmp/perf-{}.map", std::process::id()));
            // A profile without names is no reason to stop the program.
            let _ = map.and_then(|mut map| {
                map.write_all(format!("{address:x} {size:x} {}\n", self.name.escape_debug()).as_bytes())
            });
        }
        (self.unit, compiled)
    }
}

fn work(jobs: &Receiver<Job>, finished: &Sender<Finished>) {
    scoria_object::thread::block_signals();
    for job in jobs {
        if finished.send(job.run()).is_ok() {
            poll::request(Request::InstallCode);
        }
    }
}

fn start_worker() -> Option<Worker> {
    let ((jobs, inbox), (outbox, finished)) = (channel(), channel());
    std::thread::Builder::new()
        .name("scoria-jit".into())
        .stack_size(1 << 20)
        .spawn(move || work(&inbox, &outbox))
        .ok()?;
    Some(Worker { jobs, finished, outstanding: Vec::new() })
}

/// Where no thread can be started, the job is dropped and the interpreter carries on.
pub fn submit(job: Job) {
    if job.options.is_eager {
        return install(job.run());
    }
    let mut worker = WORKER.borrow_mut();
    *worker = worker.take().or_else(start_worker);
    if let Some(worker) = worker.as_mut() {
        worker.outstanding.push(job.unit);
        worker.jobs.send(job).expect("the worker runs for as long as its channel is open");
    }
}

fn install((id, compiled): Finished) {
    let Some(compiled) = compiled else { return };
    COUNTERS.code_bytes.set(COUNTERS.code_bytes.get() + compiled.size as u64);
    match unit::with_id(id) {
        Some(unit) => unit.install(compiled),
        None => reclaim::free_later(Some(compiled.address..compiled.address + compiled.size), Vec::new()),
    }
}

/// Answers [`Request::InstallCode`].
pub fn install_finished() {
    let take = |worker: &mut Worker| {
        let finished: Vec<_> = worker.finished.try_iter().collect();
        worker.outstanding.drain(..finished.len());
        finished
    };
    let finished = WORKER.borrow_mut().as_mut().map(take);
    finished.into_iter().flatten().for_each(install);
    reclaim::free_unused();
}

/// After a fork: the thread is gone, and may have left its channels in any state.
pub fn forget_worker() {
    if let Some(worker) = WORKER.take() {
        worker.outstanding.iter().filter_map(|&id| unit::with_id(id)).for_each(|unit| unit.abandon());
        std::mem::forget(worker);
    }
}
