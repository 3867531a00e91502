//! The time of each function and line, and the functions of each site, from the samples.

use super::sample_sum::Sum;
use super::samples::Samples;
use crate::input::Input;
use crate::report::{Function, LineTime, Report, SiteFunction, SiteId};
use crate::sites::{ByConstruct, Sites, function_name};
use crate::stacks::{Frame, FunctionId, Stack};
use crate::symbols::COPY_FUNCTION;
use instr::event::Sampling;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::hash::Hash;

pub const FUNCTIONS_PER_SITE: usize = 5;

#[derive(Default)]
struct Times {
    own: Sum,
    total: Sum,
    /// Own and total nanoseconds.
    lines: BTreeMap<u32, [f64; 2]>,
    /// For a function with no name, the nanoseconds by its nearest caller that has one.
    named_callers: FxHashMap<FunctionId, f64>,
}

#[derive(Default)]
pub struct Functions {
    times: FxHashMap<FunctionId, Times>,
    /// The nanoseconds of each site, by the innermost frame that is not the system's.
    by_site: FxHashMap<SiteId, FxHashMap<Frame, f64>>,
    /// Those of each site that spans several constructs, by the construct's line.
    constructs: FxHashMap<SiteId, ByConstruct>,
    in_runtime: f64,
    overhead_in_work: f64,
    start_up: f64,
}

/// The key with the largest value, and of equal ones the smallest.
fn largest<K: Copy + Ord + Hash>(values: &FxHashMap<K, f64>) -> Option<(K, f64)> {
    let pairs = values.iter().map(|(&key, &value)| (key, value));
    pairs.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))
}

/// The order of a report's functions.
pub fn by_time(a: &Function, b: &Function) -> std::cmp::Ordering {
    let by_time = (b.self_seconds.total_cmp(&a.self_seconds))
        .then(b.total_seconds.total_cmp(&a.total_seconds));
    by_time.then_with(|| (&a.name, &a.file).cmp(&(&b.name, &b.file)))
}

fn makes_tasks(stack: &Stack, sites: &Sites) -> bool {
    let name = |frame: &Frame| sites.function(frame.0).function.as_deref();
    let mut names = stack.frames.iter().filter_map(name);
    stack.is_in_runtime || names.any(|name| name.ends_with(COPY_FUNCTION))
}

impl Functions {
    /// Also narrows each site that spans several constructs to the one that has its time.
    pub fn of(samples: &Samples, input: &mut Input) -> Self {
        let (mut functions, sites) = (Self::default(), &mut input.sites);
        for (key, sum) in samples.all(&input.trace, input.window.is_none()) {
            let stack = sites.stack(key.sample);
            if key.sample.is_work && key.site != 0 && makes_tasks(&stack, sites) {
                functions.overhead_in_work += sum.nanoseconds;
            }
            if stack.is_in_runtime {
                functions.in_runtime += sum.nanoseconds;
                continue;
            }
            if key.is_early {
                functions.start_up += sum.nanoseconds;
            }
            functions.add(&stack, sum, sites);
            functions.add_to_site(key.site, &stack, sum.nanoseconds, sites);
        }
        for (&site, constructs) in &functions.constructs {
            sites.narrow(site, constructs);
        }
        functions
    }

    fn add(&mut self, stack: &Stack, sum: Sum, sites: &Sites) {
        // A recursion counts once.
        let (mut functions, mut lines) = (FxHashSet::default(), FxHashSet::default());
        let mut named = None;
        for (at, &frame @ Frame(function, line)) in stack.frames.iter().enumerate() {
            let (times, is_leaf) = (
                self.times.entry(function).or_default(),
                at + 1 == stack.frames.len(),
            );
            let has_name = sites.function(function).function.is_some();
            if functions.insert(function) {
                times.total += sum;
                if let Some(caller) = named.filter(|_| !has_name) {
                    *times.named_callers.entry(caller).or_default() += sum.nanoseconds;
                }
            }
            if is_leaf {
                times.own += sum;
            }
            if let Some([own, total]) = line.map(|line| times.lines.entry(line).or_default()) {
                *own += if is_leaf { sum.nanoseconds } else { 0.0 };
                *total += if lines.insert(frame) {
                    sum.nanoseconds
                } else {
                    0.0
                };
            }
            named = has_name.then_some(function).or(named);
        }
    }

    fn add_to_site(&mut self, site: SiteId, stack: &Stack, nanoseconds: f64, sites: &Sites) {
        let own = stack.frames[..stack.own.min(stack.frames.len())].last();
        let own = own.or(stack.frames.last()).copied();
        if let Some(frame) = sites.line_within(site, stack).or(own) {
            *self
                .by_site
                .entry(site)
                .or_default()
                .entry(frame)
                .or_default() += nanoseconds;
        }
        if sites.spans_constructs(site) {
            let construct = sites.construct_within(site, stack);
            *self
                .constructs
                .entry(site)
                .or_default()
                .entry(construct)
                .or_default() += nanoseconds;
        }
    }

    pub fn fill(&self, report: &mut Report, Input { trace, sites, .. }: &Input) {
        let mut list: Vec<_> = (self.times.iter())
            .map(|(&id, times)| (id, times.describe(id, report.threads, sites)))
            .collect();
        list.sort_by(|a, b| by_time(&a.1, &b.1));
        let indices: FxHashMap<_, _> = list.iter().map(|it| it.0).zip(0..).collect();
        for (&site, frames) in &self.by_site {
            report.sites[site as usize].functions = site_functions(frames, &indices, sites);
        }
        report.functions = list.into_iter().map(|it| it.1).collect();
        let sampling = trace.resources().sampling;
        report.samples = (sampling == Some(Sampling::On)).then(|| crate::report::Samples {
            seconds: report
                .functions
                .iter()
                .fold(0.0, |sum, it| sum + it.self_seconds),
            start_up_seconds: self.start_up / 1e9,
            overhead_in_work_seconds: self.overhead_in_work / 1e9,
            runtime_seconds: self.in_runtime / 1e9,
        });
        report.notices.extend(sampling.and_then(why_no_samples));
    }
}

impl Times {
    fn describe(&self, id: FunctionId, threads: u32, sites: &Sites) -> Function {
        let idle = |sum: &Sum| sum.all_idle(threads) / 1e9;
        let line = |(&line, [own, total]): (&u32, &[f64; 2])| LineTime {
            line,
            self_seconds: own / 1e9,
            total_seconds: total / 1e9,
        };
        let (at, lines) = (
            sites.function(id),
            Vec::from_iter(self.lines.iter().map(line)),
        );
        let hottest = lines
            .iter()
            .max_by(|a, b| a.total_seconds.total_cmp(&b.total_seconds));
        Function {
            name: function_name(at),
            file: at.file.clone(),
            line: hottest.map(|it| it.line),
            module: at.module.clone(),
            called_from: largest(&self.named_callers).map(|it| function_name(sites.function(it.0))),
            self_seconds: self.own.nanoseconds / 1e9,
            total_seconds: self.total.nanoseconds / 1e9,
            idle_caused_seconds: idle(&self.own),
            total_idle_caused_seconds: idle(&self.total),
            lines,
        }
    }
}

fn site_functions(
    frames: &FxHashMap<Frame, f64>,
    indices: &FxHashMap<FunctionId, usize>,
    sites: &Sites,
) -> Vec<SiteFunction> {
    let mut by_function: BTreeMap<_, FxHashMap<Option<u32>, f64>> = BTreeMap::new();
    for (&Frame(function, line), &time) in frames {
        // A script may be all one function, so each of its lines has a share.
        let own_line = line.filter(|_| sites.function(function).is_python());
        by_function
            .entry((indices[&function], own_line))
            .or_default()
            .insert(line, time);
    }
    let all = frames.values().sum::<f64>().max(1.0);
    let describe = |((function, _), lines): (_, FxHashMap<_, _>)| SiteFunction {
        function,
        line: largest(&lines).and_then(|it| it.0),
        share: lines.values().sum::<f64>() / all,
    };
    let mut list: Vec<_> = by_function.into_iter().map(describe).collect();
    list.sort_by(|a, b| b.share.total_cmp(&a.share));
    list.truncate(FUNCTIONS_PER_SITE);
    list
}

pub fn why_no_samples(sampling: Sampling) -> Option<String> {
    let reason = match sampling {
        Sampling::On | Sampling::Off => return None,
        Sampling::OldKernel => {
            "on this version of Linux a sample could end a call such as poll with EINTR. If the \
             program can bear that, set GOMP_RS_SAMPLES=1"
        }
        Sampling::Sanitizer => "the program's sanitizer cannot bear their signal",
        Sampling::Valgrind => "the program ran under Valgrind",
    };
    Some(format!(
        "There are no samples, and so no times by function: {reason}."
    ))
}
