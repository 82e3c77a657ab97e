//! A few long-lived worker processes, so that a crash or hang costs one case.
//!
//! This process loads neither Vulkan nor glslang. A worker is handed its next case before it
//! finishes the last, and so never waits for the runner.

mod process;
mod protocol;
mod schedule;
mod serve;

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

pub(crate) use process::WORKER_COMMAND;
use process::{News, Process};
pub(crate) use protocol::Settings;
use protocol::{Reply, Request, line};
pub(crate) use schedule::Batch;
use schedule::{Job, Schedule};
pub(crate) use serve::serve;

use super::attempt::{Attempt, Ending, timed_out};
use super::{Case, CaseResult, Status};
use crate::emitter::Diagnostic;
use crate::gpu::DeviceInfo;

/// The default number of workers on a GPU, where each one's start is slow and they share one queue.
const GPU_WORKERS: usize = 4;
/// How long a device may take to start, unless the timeout is longer.
const START_UP: Duration = Duration::from_secs(60);
/// How long workers get to close their devices. Drivers write their shader caches then.
const SHUT_DOWN: Duration = Duration::from_secs(5);
/// How often the clock and the interrupt flag are read.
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

struct Worker {
    process: Process,
    /// What it has been sent. The first is running.
    jobs: VecDeque<Job>,
    /// When it started, or its running job did.
    since: Instant,
    /// When it was first seen to be late.
    late: Option<Instant>,
    ready: bool,
    overlap: bool,
    /// Its running job was in flight when a device was lost.
    suspect: bool,
}

/// Workers that stay alive from one [`Pool::run`] to the next.
pub(crate) struct Pool {
    settings: Settings,
    jobs: Option<NonZeroUsize>,
    cores: usize,
    echo: bool,
    workers: BTreeMap<u64, Worker>,
    spawned: u64,
    news: (Sender<News>, Receiver<News>),
    device: Option<DeviceInfo>,
    /// Workers that died while starting, since one last came up.
    failed_starts: u32,
}

fn not_utf8(case: &Case) -> Diagnostic {
    Diagnostic::in_file(&case.path, "its path, or that of one of its files, is not UTF-8").help("rename it")
}

impl Pool {
    /// Starts nothing yet. `jobs` defaults by the kind of device; `echo` shows all that drivers print.
    pub fn new(settings: Settings, jobs: Option<NonZeroUsize>, echo: bool) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let (workers, news) = (BTreeMap::new(), mpsc::channel());
        Self { settings, jobs, cores, echo, workers, spawned: 0, news, device: None, failed_starts: 0 }
    }

    /// Has each case audited, instead of run.
    pub fn auditing(mut self, audit: super::audit::AuditSettings) -> Self {
        self.settings.audit = Some(audit);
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
        let (mut schedule, mut announced, mut reported) = (Schedule::new(batch), false, 0);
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
            let news = self.news.1.recv_timeout(TICK).ok();
            // Where workers get the Ctrl-C too, their deaths are no crashes.
            let news = news.filter(|_| !interrupt.load(Ordering::Relaxed));
            let heard = news.map_or(Ok(()), |news| self.hear(news, batch, &mut schedule));
            if let Err(reason) = heard.and_then(|()| self.end_late_workers(batch, &mut schedule)) {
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
            results.extend(missing.map(|case| CaseResult::new(&case.name, Status::Missing)));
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
        self.workers.values().filter(|worker| !worker.jobs.is_empty()).count()
    }

    fn limit(&self) -> usize {
        let is_cpu = self.device.as_ref().is_some_and(DeviceInfo::is_cpu);
        self.jobs.map_or(if is_cpu { self.cores } else { self.cores.min(GPU_WORKERS) }, NonZeroUsize::get)
    }

    fn hand_out(&mut self, batch: Batch<'_>, schedule: &mut Schedule<'_>) -> Result<(), String> {
        loop {
            let least_busy = self.workers.iter().min_by_key(|(_, worker)| worker.jobs.len());
            let least_busy = least_busy.map(|(&number, worker)| (number, worker.jobs.len()));
            let (job, number) = match least_busy {
                _ if schedule.waiting() == 0 && self.in_flight() == 0 => {
                    // Any worker's device may have been lost with the others'.
                    (schedule.next_alone().inspect(|_| self.workers.clear()), None)
                }
                Some((number, 0)) => (schedule.next_shared(), Some(number)),
                _ if self.workers.len() < self.limit() => (schedule.next_shared(), None),
                // The last few cases wait for whichever worker is free first.
                Some((number, 1)) if schedule.waiting() >= self.workers.len() => (schedule.next_shared(), Some(number)),
                _ => (None, None),
            };
            let Some(job) = job else { return Ok(()) };
            let case = &batch.cases[job.case];
            let Ok(request) = line(&Request::Run { case: case.clone(), save: batch.save && job.retry == 0 }) else {
                let result = CaseResult::because(&case.name, Status::Fail, not_utf8(case));
                schedule.record(job, Attempt { result, ending: Ending::Refused }, false);
                continue;
            };
            let number =
                number.map_or_else(|| self.spawn(), Ok).map_err(|error| format!("cannot start a worker: {error}"))?;
            if let Some(worker) = self.workers.get_mut(&number) {
                if worker.jobs.is_empty() {
                    worker.restart_clock();
                }
                worker.jobs.push_back(job);
                worker.process.send(&request);
            }
        }
    }

    fn spawn(&mut self) -> std::io::Result<u64> {
        // A death at start-up could be the first case's doing, so the next worker keeps the two apart.
        let overlap = self.failed_starts == 0;
        let start = line(&Request::Start { settings: self.settings.clone(), overlap })?;
        self.spawned += 1;
        let mut process = Process::spawn(self.spawned, self.news.0.clone(), self.echo)?;
        process.send(&start);
        let (jobs, since) = (VecDeque::new(), Instant::now());
        self.workers
            .insert(self.spawned, Worker { process, jobs, since, late: None, ready: false, overlap, suspect: false });
        Ok(self.spawned)
    }

    fn hear(&mut self, (number, reply): News, batch: Batch<'_>, schedule: &mut Schedule<'_>) -> Result<(), String> {
        let others_in_flight = self.in_flight() > 1;
        let Some(worker) = self.workers.get_mut(&number) else { return Ok(()) };
        match reply {
            Some(Reply::Ready(device)) => {
                worker.ready = true;
                worker.restart_clock();
                self.failed_starts = 0;
                self.device.get_or_insert(device);
            }
            Some(Reply::CannotStart(reason)) => return Err(reason),
            Some(Reply::Done(mut attempt)) => {
                let Some(job) = worker.jobs.pop_front() else { return Ok(()) };
                worker.restart_clock();
                let lost_in_company = attempt.ending == Ending::DeviceLost && others_in_flight;
                let suspect = std::mem::take(&mut worker.suspect) || lost_in_company;
                if matches!(attempt.ending, Ending::DeviceLost | Ending::Aborted) {
                    attempt.result.driver_output = worker.process.end().1;
                    worker.jobs.drain(..).for_each(|job| schedule.put_back(job));
                    self.workers.remove(&number);
                }
                if lost_in_company {
                    self.workers.values_mut().for_each(|other| other.suspect |= other.ready && !other.jobs.is_empty());
                }
                schedule.record(job, *attempt, suspect);
            }
            None => return self.bury(number, Status::Crash, batch, schedule),
        }
        Ok(())
    }

    fn end_late_workers(&mut self, batch: Batch<'_>, schedule: &mut Schedule<'_>) -> Result<(), String> {
        let (timeout, mut late) = (self.settings.config.timeout, Vec::new());
        for (&number, worker) in self.workers.iter_mut().filter(|(_, worker)| !worker.jobs.is_empty()) {
            // If this process was itself suspended, a reply may be waiting: look twice.
            if worker.since.elapsed() > if worker.ready { timeout } else { timeout.max(START_UP) }
                && worker.late.get_or_insert_with(Instant::now).elapsed() >= TICK
            {
                late.push(number);
            }
        }
        late.into_iter().try_for_each(|number| self.bury(number, Status::Timeout, batch, schedule))
    }

    /// Removes a worker that died or hung, and gives its running case this status.
    fn bury(
        &mut self,
        number: u64,
        status: Status,
        batch: Batch<'_>,
        schedule: &mut Schedule<'_>,
    ) -> Result<(), String> {
        let Some(mut worker) = self.workers.remove(&number) else { return Ok(()) };
        let (how, driver_output) = worker.process.end();
        let running = if worker.ready { worker.jobs.pop_front() } else { None };
        worker.jobs.drain(..).for_each(|job| schedule.put_back(job));
        if let Some(job) = running {
            let problem = if status == Status::Timeout {
                timed_out()
            } else {
                Diagnostic::new(format!("its worker process died, with {how}"))
            };
            let seconds = worker.since.elapsed().as_millis() as f64 / 1000.0;
            let result = CaseResult::because(&batch.cases[job.case].name, status, problem);
            let result = CaseResult { seconds, driver_output, ..result };
            schedule.record(job, Attempt { result, ending: Ending::Aborted }, worker.suspect);
        } else if !worker.ready {
            self.failed_starts += 1;
            if !worker.overlap {
                let what = if status == Status::Timeout { "hung".into() } else { format!("crashed ({how})") };
                return Err(format!("the Vulkan driver {what} while starting\n{driver_output}").trim_end().into());
            }
        }
        Ok(())
    }
}

impl Worker {
    fn restart_clock(&mut self) {
        (self.since, self.late) = (Instant::now(), None);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.finish();
        let deadline = Instant::now() + SHUT_DOWN;
        self.workers.values_mut().for_each(|worker| worker.process.wait_until(deadline));
    }
}
