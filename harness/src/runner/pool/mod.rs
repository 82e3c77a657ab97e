//! A few long-lived worker processes, so that a crash or hang costs one case.
//!
//! This process loads neither Vulkan nor glslang. A worker is handed its next case before it
//! finishes the last, and so never waits for the runner.

mod driver_cache;
mod process;
mod protocol;
mod serve;

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

pub(super) use driver_cache::keep_driver_cache;
pub(crate) use process::WORKER_COMMAND;
use process::{Process, WorkerEvent};
pub(crate) use protocol::Settings;
use protocol::{Reply, Request, Task, line};
pub(crate) use serve::serve;

use super::attempt::{Attempt, Ending};
use super::passes::Passes;
use super::schedule::{Batch, Job, Schedule};
use super::{Case, CaseResult};
use crate::emitter::Diagnostic;
use crate::gpu::DeviceInfo;

/// The default number of workers on a GPU. Processes start there one after another, a fifth of a second
/// each, so the cores go to threads within them.
const GPU_WORKERS: usize = 2;
/// A worker is replaced after so many cases, which bounds what a driver or layer can leak.
const CASES_PER_WORKER: u32 = 2000;
/// How long a device may take to start, unless the timeout is longer.
const START_UP: Duration = Duration::from_secs(60);
/// How long workers get to close their devices. Drivers write their shader caches then.
const SHUT_DOWN: Duration = Duration::from_secs(5);
/// How often the clock, the interrupt flag and the memory in use are read.
const TICK: Duration = Duration::from_millis(50);

/// What a pool tells of a run as it goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event<'a> {
    /// The device is known. This comes first, unless no case reaches a worker.
    Device(&'a DeviceInfo),
    /// A case has its final result.
    Finished(&'a CaseResult),
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cut {
    Interrupted,
    /// No worker could be started, for this reason.
    CannotStart(String),
}

/// Why a worker is ended.
enum Failure {
    Crashed,
    Hung,
    TooLarge,
    /// Its reply could not be read, for this reason.
    Unreadable(String),
}

struct Worker {
    process: Process,
    /// What it has been sent. The first `threads` are running.
    jobs: VecDeque<Job>,
    threads: usize,
    /// How many more jobs it may be sent.
    allowance: u32,
    /// When it started, or last finished a job or was given one while idle.
    since: Instant,
    /// When it was first seen to be late.
    late: Option<Instant>,
    ready: bool,
    overlap: bool,
    /// The cases that it had in flight when a device was lost.
    suspects: Vec<usize>,
}

/// Workers that stay alive from one [`Pool::run`] to the next.
pub(crate) struct Pool {
    settings: Settings,
    jobs: Option<NonZeroUsize>,
    threads: Option<NonZeroUsize>,
    cores: usize,
    echo: bool,
    workers: BTreeMap<u64, Worker>,
    spawned: u64,
    /// Events of the workers, each with its worker's number.
    events: Receiver<(u64, WorkerEvent)>,
    sender: Sender<(u64, WorkerEvent)>,
    device: Option<DeviceInfo>,
    /// Workers that died while starting, since one last came up.
    failed_starts: u32,
    /// A case that has not changed since its pass here does not run.
    passes: Passes,
}

fn not_utf8(case: &Case) -> Diagnostic {
    Diagnostic::in_file(&case.path, "its path, or that of one of its files, is not UTF-8").help("rename it")
}

impl Pool {
    /// Starts nothing yet. `jobs` and `threads` default by the kind of device; `echo` shows all that drivers print.
    pub fn new(settings: Settings, jobs: Option<NonZeroUsize>, threads: Option<NonZeroUsize>, echo: bool) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            settings,
            jobs,
            threads,
            cores: crate::parallel::cores(),
            echo,
            workers: BTreeMap::new(),
            spawned: 0,
            events,
            sender,
            device: None,
            failed_starts: 0,
            passes: Passes::new(),
        }
    }

    /// Has each case audited, instead of run.
    pub fn auditing(mut self, audit: super::audit::AuditSettings) -> Self {
        self.settings.audit = Some(audit);
        self
    }

    /// Has each case's lines found, instead of the case run.
    pub fn with_line_work(mut self, work: super::lines::LineWork) -> Self {
        self.settings.lines = Some(work);
        self
    }

    /// Has each case passed over that is as it was at one of these passes.
    pub fn passing_over(mut self, passes: Passes) -> Self {
        self.passes = passes;
        self
    }

    /// Has each case's draft searched, instead of the case run.
    pub fn drafting(mut self) -> Self {
        self.settings.drafts = true;
        self
    }

    pub fn device(&self) -> Option<&DeviceInfo> {
        self.device.as_ref()
    }

    /// Runs a batch until it ends or `interrupt` is set. Gives a result for every case, in no order.
    pub fn run(
        &mut self,
        batch: Batch<'_>,
        interrupt: &AtomicBool,
        mut observe: impl FnMut(Event<'_>),
    ) -> (Vec<CaseResult>, Option<Cut>) {
        let mut schedule = Schedule::new(batch);
        let mut announced = false;
        let mut reported = 0;
        let cut = loop {
            if interrupt.load(Ordering::Relaxed) {
                break Some(Cut::Interrupted);
            }
            if let Err(reason) = self.hand_out(batch, &mut schedule) {
                break Some(Cut::CannotStart(reason));
            }
            if let Some(device) = &self.device {
                if !std::mem::replace(&mut announced, true) {
                    observe(Event::Device(device));
                }
                schedule.finished[reported..].iter().for_each(|result| observe(Event::Finished(result)));
                reported = schedule.finished.len();
            }
            if self.in_flight() == 0 {
                break None;
            }
            let event = self.events.recv_timeout(TICK).ok();
            // Where workers get the Ctrl-C too, their deaths are no crashes.
            let event = event.filter(|_| !interrupt.load(Ordering::Relaxed));
            let handled =
                event.map_or(Ok(()), |(number, event)| self.handle_event(number, event, batch, &mut schedule));
            if let Err(reason) = handled.and_then(|()| self.end_late_workers(batch, &mut schedule)) {
                break Some(Cut::CannotStart(reason));
            }
        };
        if cut.is_some() {
            self.workers.clear();
        }
        schedule.close();
        let mut results = schedule.finished;
        results[reported..].iter().for_each(|result| observe(Event::Finished(result)));
        if results.len() < batch.cases.len() {
            let done: std::collections::HashSet<_> = results.iter().map(|result| result.name.clone()).collect();
            let missing = batch.cases.iter().filter(|case| !done.contains(&case.name));
            results.extend(missing.map(|case| CaseResult::missing(&case.name)));
        }
        (results, cut)
    }

    /// Tells the workers to close their devices. Dropping the pool waits for that.
    pub fn finish(&mut self) {
        self.tell_all(&Request::Finish);
    }

    /// Has idle workers start their compilers, which a run from the cache has not.
    pub fn warm_up(&mut self) {
        self.tell_all(&Request::WarmUp);
    }

    fn tell_all(&mut self, request: &Request) {
        let line = line(request).unwrap_or_default();
        self.workers.values_mut().for_each(|worker| worker.process.send(&line));
    }

    fn in_flight(&self) -> usize {
        self.workers.values().map(Worker::running).sum()
    }

    fn limit(&self) -> usize {
        let is_cpu = self.device.as_ref().is_some_and(DeviceInfo::is_cpu);
        self.jobs.map_or(if is_cpu { self.cores } else { self.cores.min(GPU_WORKERS) }, NonZeroUsize::get)
    }

    fn hand_out(&mut self, batch: Batch<'_>, schedule: &mut Schedule<'_>) -> Result<(), String> {
        loop {
            // Jobs for each of its threads.
            let open = self.workers.iter().filter(|(_, worker)| worker.allowance > 0);
            let loads = open.map(|(&number, worker)| (number, worker.jobs.len() / worker.threads));
            let least_busy = loads.min_by_key(|(_, load)| *load);
            let (job, number) = match least_busy {
                _ if schedule.waiting() == 0 && self.in_flight() == 0 => {
                    // Any worker's device may have been lost with the others'.
                    (schedule.next_alone().inspect(|_| self.workers.clear()), None)
                }
                Some((number, 0)) => (schedule.next_shared(), Some(number)),
                _ if self.workers.len() < self.limit() => (schedule.next_shared(), None),
                // The last few cases wait for whichever worker is free first.
                Some((number, 1)) if schedule.waiting() >= self.in_flight() => (schedule.next_shared(), Some(number)),
                _ => (None, None),
            };
            let Some(job) = job else { return Ok(()) };
            let case = &batch.cases[job.case];
            let request = Request::Run(Box::new(Task {
                index: job.case,
                case: case.clone(),
                save: batch.save && job.retry == 0,
                last_pass: self.passes.get(&case.name).cloned(),
            }));
            let Ok(request) = line(&request) else {
                let result = CaseResult::failed(&case.name, [not_utf8(case)]);
                schedule.record(job, Attempt { result, ending: Ending::Refused }, false);
                continue;
            };
            let number =
                number.map_or_else(|| self.spawn(), Ok).map_err(|error| format!("cannot start a worker: {error}"))?;
            if let Some(worker) = self.workers.get_mut(&number) {
                if worker.jobs.is_empty() {
                    worker.restart_clock();
                }
                worker.allowance -= 1;
                worker.jobs.push_back(job);
                worker.process.send(&request);
            }
        }
    }

    fn spawn(&mut self) -> std::io::Result<u64> {
        // A death at start-up could be the first case's doing, so the next worker keeps the two apart.
        let overlap = self.failed_starts == 0;
        // The audit has the layer refuse calls, whichever thread makes them.
        let can_share = self.settings.audit.is_none() && self.settings.config.validation.tells_threads_apart();
        let asked = if can_share { self.threads.map(NonZeroUsize::get).or(self.jobs.map(|_| 1)) } else { Some(1) };
        let threads = asked.unwrap_or(self.cores.div_ceil(GPU_WORKERS));
        let cpu_threads = asked.unwrap_or(1);
        let start = line(&Request::Start { settings: self.settings.clone(), overlap, threads, cpu_threads })?;
        self.spawned += 1;
        let cache = self.settings.config.cache.as_deref();
        let mut process = Process::spawn(self.spawned, self.sender.clone(), self.echo, cache)?;
        process.send(&start);
        let worker = Worker {
            process,
            jobs: VecDeque::new(),
            threads: 1,
            allowance: CASES_PER_WORKER,
            since: Instant::now(),
            late: None,
            ready: false,
            overlap,
            suspects: Vec::new(),
        };
        self.workers.insert(self.spawned, worker);
        Ok(self.spawned)
    }

    fn handle_event(
        &mut self,
        number: u64,
        event: WorkerEvent,
        batch: Batch<'_>,
        schedule: &mut Schedule<'_>,
    ) -> Result<(), String> {
        let Some(worker) = self.workers.get_mut(&number) else { return Ok(()) };
        match event {
            WorkerEvent::Replied(Reply::Ready(device, threads)) => {
                worker.ready = true;
                worker.threads = threads.max(1);
                worker.restart_clock();
                self.failed_starts = 0;
                self.device.get_or_insert(device);
                Ok(())
            }
            WorkerEvent::Replied(Reply::Progress) => {
                worker.restart_clock();
                Ok(())
            }
            WorkerEvent::Replied(Reply::CannotStart(reason)) => Err(reason),
            WorkerEvent::Replied(Reply::Done(index, attempt)) => {
                self.finish_job(number, index, *attempt, schedule);
                Ok(())
            }
            WorkerEvent::Replied(Reply::TooLarge) => self.reap(number, Failure::TooLarge, batch, schedule),
            WorkerEvent::Unreadable(reason) => self.reap(number, Failure::Unreadable(reason), batch, schedule),
            WorkerEvent::Closed => self.reap(number, Failure::Crashed, batch, schedule),
        }
    }

    /// Takes a worker's attempt at the case of this index, and removes the worker if it is of no more use.
    fn finish_job(&mut self, number: u64, index: usize, mut attempt: Attempt, schedule: &mut Schedule<'_>) {
        let lost_in_company = attempt.ending == Ending::DeviceLost && self.in_flight() > 1;
        let Some(worker) = self.workers.get_mut(&number) else { return };
        let has_company = worker.running() > 1;
        let position = worker.jobs.iter().position(|job| job.case == index);
        let Some(job) = position.and_then(|position| worker.jobs.remove(position)) else { return };
        worker.restart_clock();
        let is_fatal = attempt.ending.is_fatal();
        let suspect = worker.take_suspicion(job) || lost_in_company || (is_fatal && has_company);
        if is_fatal {
            attempt.result.driver_output = worker.process.end().1;
            let running = worker.jobs.len().min(worker.threads - 1);
            worker.jobs.drain(..running).for_each(|job| schedule.isolate(job));
            worker.jobs.drain(..).for_each(|job| schedule.put_back(job));
            self.workers.remove(&number);
        } else if worker.allowance == 0 && worker.jobs.is_empty() {
            worker.process.send(&line(&Request::Finish).unwrap_or_default());
            worker.process.wait_until(Instant::now() + SHUT_DOWN);
            self.workers.remove(&number);
        }
        if lost_in_company {
            for other in self.workers.values_mut().filter(|other| other.ready) {
                other.suspects = other.jobs.iter().take(other.threads).map(|job| job.case).collect();
            }
        }
        schedule.record(job, attempt, suspect);
    }

    fn end_late_workers(&mut self, batch: Batch<'_>, schedule: &mut Schedule<'_>) -> Result<(), String> {
        let timeout = self.settings.config.timeout;
        let mut late = Vec::new();
        for (&number, worker) in self.workers.iter_mut().filter(|(_, worker)| !worker.jobs.is_empty()) {
            // If this process was itself suspended, a reply may be waiting: look twice.
            if worker.since.elapsed() > if worker.ready { timeout } else { timeout.max(START_UP) }
                && worker.late.get_or_insert_with(Instant::now).elapsed() >= TICK
            {
                late.push(number);
            }
        }
        late.into_iter().try_for_each(|number| self.reap(number, Failure::Hung, batch, schedule))
    }

    /// Removes a worker, and blames its running case. Several run again, each alone.
    fn reap(
        &mut self,
        number: u64,
        failure: Failure,
        batch: Batch<'_>,
        schedule: &mut Schedule<'_>,
    ) -> Result<(), String> {
        let Some(mut worker) = self.workers.remove(&number) else { return Ok(()) };
        let (exit, driver_output) = worker.process.end();
        let deed = match &failure {
            Failure::Hung => "hung".into(),
            Failure::Crashed => format!("died, with {exit}"),
            Failure::TooLarge => format!("took more than the limit of {} MiB of memory", self.settings.memory),
            Failure::Unreadable(reason) => format!("sent a reply that cannot be read: {reason}"),
        };
        let problem = Diagnostic::new(format!("its worker process {deed}"));
        let blame = |name: &str| match failure {
            Failure::Hung => CaseResult::timed_out(name),
            Failure::Crashed => CaseResult::crashed(name, problem.clone()),
            Failure::TooLarge => CaseResult::crashed(name, problem.clone().help("--memory allows more")),
            Failure::Unreadable(_) => {
                CaseResult::failed(name, [problem.clone().help("this is a fault of shaderproof")])
            }
        };
        let running: Vec<_> = worker.jobs.drain(..if worker.ready { worker.running() } else { 0 }).collect();
        worker.jobs.drain(..).for_each(|job| schedule.put_back(job));
        let has_company = running.len() > 1;
        let seconds = worker.since.elapsed().as_millis() as f64 / 1000.0;
        for job in running {
            let result = blame(&batch.cases[job.case].name);
            let result = CaseResult { seconds, driver_output: driver_output.clone(), ..result };
            let suspect = worker.take_suspicion(job) || has_company;
            schedule.record(job, Attempt { result, ending: Ending::Aborted }, suspect);
        }
        if !worker.ready {
            self.failed_starts += 1;
            if !worker.overlap {
                return Err(format!("while starting the Vulkan driver, a worker {deed}\n{driver_output}")
                    .trim_end()
                    .into());
            }
        }
        Ok(())
    }
}

impl Worker {
    fn running(&self) -> usize {
        self.jobs.len().min(self.threads)
    }

    fn take_suspicion(&mut self, job: Job) -> bool {
        self.suspects.extract_if(.., |case| *case == job.case).count() > 0
    }

    fn restart_clock(&mut self) {
        self.since = Instant::now();
        self.late = None;
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.finish();
        let deadline = Instant::now() + SHUT_DOWN;
        self.workers.values_mut().for_each(|worker| worker.process.wait_until(deadline));
    }
}
