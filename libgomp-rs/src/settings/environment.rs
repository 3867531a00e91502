//! From the variables and a description of the machine to [`Settings`], as a pure function.

mod kmp;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use host_process::diagnostic;
use host_process::fork::Lazy;

use super::machine::Machine;
use super::syntax::{self, INT_MAX, Words};
use super::{Clients, Devices, Habits, TargetOffload, Verbosity, affinity, allocator, places};
use super::{Icvs, Place, ProcBind, Schedule, Scheduler, Settings};

pub const TRACE: &str = "GOMP_RS_TRACE";
const SAMPLES: &str = "GOMP_RS_SAMPLES";

/// Gives the value of a variable.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The settings, and a warning for each variable that could not be followed.
pub fn read(lookup: Lookup, machine: &Machine, clients: Clients) -> (Settings, Vec<String>) {
    let mut reader = Reader {
        lookup,
        clients,
        warnings: Vec::new(),
    };
    let subset = clients
        .libomp
        .then(|| reader.hardware_subset(machine))
        .flatten();
    let machine = subset.as_ref().unwrap_or(machine);
    let mut settings = reader.settings(machine);
    if clients.libomp {
        reader.apply_kmp(
            &mut settings,
            machine,
            subset.as_ref().map(|it| it.cpus.clone()),
        );
    }
    (settings, reader.warnings)
}

/// [`Settings::samples`] if a trace or a leader asks for one now. It fixes no setting and gives no warning.
pub fn samples_if_recorded(is_in_block: bool) -> Option<Option<bool>> {
    let mut reader = Reader {
        clients: Clients::default(),
        lookup: &|name| std::env::var_os(name),
        warnings: Vec::new(),
    };
    (is_in_block || reader.trace().is_some()).then(|| reader.samples())
}

/// Gives `read` the variables that only a GPU needs, once there is one.
fn read_for_gpu<T>(read: impl FnOnce(&mut Reader) -> T) -> T {
    let mut reader = Reader {
        clients: Clients::default(),
        lookup: &super::snapshot::variable,
        warnings: Vec::new(),
    };
    let value = read(&mut reader);
    reader.warnings.iter().for_each(diagnostic::warn);
    value
}

/// The value of the variable `name` for one device.
pub fn for_device(name: &str, device: i32) -> Option<u32> {
    let names = [
        format!("{name}_DEV_{device}"),
        format!("{name}_DEV"),
        format!("{name}_ALL"),
    ];
    read_for_gpu(|reader| names.iter().find_map(|name| reader.int(name, 0)))
}

/// Whether `GOMP_DEBUG` asks GCC's plugins to say what they do.
pub fn debugs_plugins() -> bool {
    static IS_SET: Lazy<bool> = Lazy::new(|| read_for_gpu(|it| it.int("GOMP_DEBUG", 0) > Some(0)));
    *IS_SET
}

struct Reader<'a> {
    lookup: Lookup<'a>,
    clients: Clients,
    warnings: Vec<String>,
}

impl Reader<'_> {
    fn settings(&mut self, machine: &Machine) -> Settings {
        let nested_num_threads = self.num_threads();
        let nested_proc_bind = self.proc_bind();
        let (proc_bind, places) = self.binding(nested_proc_bind.first().copied(), machine);
        let listed_levels = nested_num_threads.len().max(nested_proc_bind.len());
        let target_offload = (self.word("OMP_TARGET_OFFLOAD", syntax::TARGET_OFFLOADS))
            .unwrap_or(TargetOffload::Default);
        let allocator = (self.text("OMP_ALLOCATOR", allocator::VALID, allocator::parse))
            .unwrap_or_else(allocator::Choice::default_memory);
        Settings {
            habits: self.clients.habits(),
            icvs: Icvs {
                num_threads: *nested_num_threads.first().unwrap_or(&machine.usable_cpus),
                thread_limit: self.thread_limit(),
                max_active_levels: self.max_active_levels(listed_levels),
                dynamic: self.flag("OMP_DYNAMIC"),
                proc_bind,
                schedule: self.schedule(),
                default_device: self.default_device(target_offload),
                default_allocator: allocator.handle,
                emulated_device: None,
            },
            nested_num_threads,
            nested_proc_bind,
            places,
            available_cpus: machine.cpus.count(),
            usable_cpus: machine.usable_cpus,
            stack_size: self.stack_size(),
            least_stack_size: self.stack_size_for_later(),
            wait_policy: self.word("OMP_WAIT_POLICY", syntax::WAIT_POLICIES),
            spin_count: self.spin_count(),
            block_time: None,
            library: None,
            league_threads: machine.usable_cpus,
            league_bind: ProcBind::Spread,
            unbinds_between_regions: false,
            spread: (self.word("GOMP_RS_SPREAD", syntax::SWITCHES))
                .unwrap_or(machine.allows_any_call),
            keeps_work_arrays: (self.word("GOMP_RS_KEEP_HEAP", syntax::SWITCHES))
                .unwrap_or(machine.allows_any_call),
            has_cut_off: true,
            deterministic_reductions: false,
            cancellation: self.flag("OMP_CANCELLATION"),
            max_task_priority: (self.int("OMP_MAX_TASK_PRIORITY", 0)).map_or(0, u32::cast_signed),
            display_affinity: self.flag("OMP_DISPLAY_AFFINITY"),
            target_offload,
            devices: (self.text("GOMP_RS_DEVICES", syntax::VALID_DEVICES, syntax::devices))
                .unwrap_or(Devices::Auto),
            hybrid: (self.word("GOMP_RS_HYBRID", syntax::SWITCHES)).unwrap_or(false),
            allocator_traits: allocator.traits,
            scheduler: (self.word("GOMP_RS_SCHEDULER", syntax::SCHEDULERS))
                .unwrap_or(Scheduler::Steal),
            trace: self.trace(),
            trace_detail: (self.word("GOMP_RS_TRACE_DETAIL", syntax::TRACE_DETAILS))
                .unwrap_or(instr::Detail::Auto),
            mpi_sync: (self.word("GOMP_RS_MPI_SYNC", syntax::SWITCHES)).unwrap_or(true),
            trace_limit: self.trace_limit(),
            samples: self.samples(),
            process_cpus: machine.cpus.clone(),
            allocator_name: allocator.name,
            affinity_format: self.affinity_format(),
            num_teams: self.int("OMP_NUM_TEAMS", 1).unwrap_or(0),
            teams_thread_limit: self.int("OMP_TEAMS_THREAD_LIMIT", 1).unwrap_or(0),
            display_env: self.display_env(),
        }
    }

    /// The value of `name`, or else, unless it is one of ours, of `name_ALL`.
    fn bytes<T>(
        &mut self,
        name: &str,
        valid: &str,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Option<T> {
        const LONGEST_QUOTE: usize = 80;
        let all = (!name.starts_with("GOMP_RS_")).then_some("_ALL");
        std::iter::once("").chain(all).find_map(|suffix| {
            let name = format!("{name}{suffix}");
            let value = (self.lookup)(&name)?;
            let parsed = parse(value.as_bytes());
            if parsed.is_none() {
                let text = value.to_string_lossy();
                let quote: String = text.chars().take(LONGEST_QUOTE).collect();
                let more = if quote.len() < text.len() { "..." } else { "" };
                let warning = format!("ignoring {name}={quote:?}{more}: expected {valid}");
                self.warnings.push(warning);
            }
            parsed
        })
    }

    fn text<T>(&mut self, name: &str, valid: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        self.bytes(name, valid, |bytes| {
            parse(String::from_utf8_lossy(bytes).to_ascii_lowercase().trim())
        })
    }

    fn word<T: Copy>(&mut self, name: &str, words: Words<T>) -> Option<T> {
        let valid = syntax::alternatives(words);
        self.text(name, &valid, |text| syntax::word(text, words))
    }

    /// `text`, in the usual spelling if it is one of libomp's for true or false.
    fn respelled(clients: Clients, text: &str) -> &str {
        let truth = syntax::word(text, syntax::LENIENT_BOOLEANS).filter(|_| clients.libomp);
        truth.map_or(text, |truth| syntax::word_for(truth, syntax::BOOLEANS))
    }

    /// For `words` that include true and false.
    fn switch<T: Copy>(&mut self, name: &str, words: Words<T>) -> Option<T> {
        let (clients, valid) = (self.clients, syntax::alternatives(words));
        self.text(name, &valid, |text| {
            syntax::word(Self::respelled(clients, text), words)
        })
    }

    fn boolean(&mut self, name: &str) -> Option<bool> {
        self.switch(name, syntax::BOOLEANS)
    }

    fn flag(&mut self, name: &str) -> bool {
        self.boolean(name).unwrap_or(false)
    }

    fn display_env(&mut self) -> Option<Verbosity> {
        self.switch("OMP_DISPLAY_ENV", syntax::VERBOSITIES)
            .flatten()
    }

    fn int(&mut self, name: &str, least: u32) -> Option<u32> {
        let valid = format!("a whole number from {least} to {INT_MAX}");
        self.text(name, &valid, |text| syntax::number(text, least..=INT_MAX))
    }

    /// A limit, for which any large number is as good as none.
    fn limit(&mut self, name: &str, least: u64) -> Option<u64> {
        let valid = format!("a whole number from {least} up");
        self.text(name, &valid, |text| syntax::number(text, least..=u64::MAX))
    }

    fn num_threads(&mut self) -> Vec<u32> {
        let valid = "a positive whole number, or one for each nesting level, as in 8,2";
        (self.text("OMP_NUM_THREADS", valid, syntax::num_threads)).unwrap_or_default()
    }

    fn proc_bind(&mut self) -> Vec<ProcBind> {
        let valid = "true, false, or one of primary, close and spread for each nesting level";
        let clients = self.clients;
        let parse = |text: &str| syntax::proc_bind(Self::respelled(clients, text));
        (self.text("OMP_PROC_BIND", valid, parse)).unwrap_or_default()
    }

    fn thread_limit(&mut self) -> u32 {
        let limit = self.limit("OMP_THREAD_LIMIT", 1);
        let limit = limit.and_then(|limit| i32::try_from(limit).ok());
        limit.map_or(u32::MAX, i32::cast_unsigned)
    }

    fn max_active_levels(&mut self, listed_levels: usize) -> u8 {
        let nested = self.boolean("OMP_NESTED");
        match self.limit("OMP_MAX_ACTIVE_LEVELS", 0) {
            Some(levels) => Icvs::supported_levels(levels),
            None if nested.unwrap_or(listed_levels > 1) => Icvs::SUPPORTED_ACTIVE_LEVELS,
            None => 1,
        }
    }

    fn schedule(&mut self) -> Option<Schedule> {
        let valid = "[monotonic:|nonmonotonic:]static|dynamic|guided|auto[,CHUNK]";
        let habits = self.clients.habits();
        self.text("OMP_SCHEDULE", valid, |text| syntax::schedule(text, habits))
    }

    fn default_device(&mut self, offload: TargetOffload) -> i32 {
        match self.int("OMP_DEFAULT_DEVICE", 0) {
            Some(device) => device.cast_signed(),
            None if offload == TargetOffload::Mandatory => Icvs::INVALID_DEVICE,
            None => 0,
        }
    }

    fn stack_size(&mut self) -> Option<usize> {
        let valid = format!(
            "a size of at least {}K with the unit B, K (the default), M or G, as in 64M",
            libc::PTHREAD_STACK_MIN / 1024
        );
        let parse = |text: &str| syntax::stack_size(text, 1 << 10);
        let standard = self.text("OMP_STACKSIZE", &valid, parse);
        standard.or(self.text("GOMP_STACKSIZE", &valid, parse))
    }

    fn spin_count(&mut self) -> Option<u64> {
        let valid = "infinite, or a whole number that may end in k, M, G or T";
        self.text("GOMP_SPINCOUNT", valid, syntax::spin_count)
    }

    fn trace(&self) -> Option<PathBuf> {
        let value = (self.lookup)(TRACE)?;
        let path = value.as_bytes().trim_ascii();
        (!path.is_empty()).then(|| OsStr::from_bytes(path).into())
    }

    fn samples(&mut self) -> Option<bool> {
        self.word(SAMPLES, syntax::SAMPLES).flatten()
    }

    fn trace_limit(&mut self) -> u64 {
        let valid = "none, or a size of at least 1M with the unit M, G or T, as in 500M";
        (self.text("GOMP_RS_TRACE_LIMIT", valid, syntax::trace_limit)).unwrap_or(1 << 30)
    }

    /// The format is the user's own text, so its case and spaces are kept.
    fn affinity_format(&mut self) -> Vec<u8> {
        let habits = self.clients.habits();
        let parse = |format: &[u8]| affinity::is_valid(format, habits).then(|| format.to_vec());
        (self.bytes("OMP_AFFINITY_FORMAT", affinity::VALID, parse))
            .unwrap_or_else(|| affinity::default_format(habits).to_vec())
    }

    /// Naming places turns binding on, unless `OMP_PROC_BIND` turns it off.
    fn binding(&mut self, bind: Option<ProcBind>, machine: &Machine) -> (ProcBind, Vec<Place>) {
        let standard = self.places("OMP_PLACES", places::VALID_PLACES, machine, |text| {
            places::parse_places(text, machine)
        });
        let gnu = self.places(
            "GOMP_CPU_AFFINITY",
            places::VALID_CPU_AFFINITY,
            machine,
            places::parse_cpu_affinity,
        );
        let (when_true, unit) = match self.clients.habits() {
            Habits::Libgomp => (ProcBind::True, places::Unit::Threads),
            Habits::Libomp if standard.is_none() && gnu.is_some() => {
                (ProcBind::RoundRobin, places::Unit::Threads)
            }
            Habits::Libomp => (ProcBind::Spread, places::Unit::Cores),
        };
        let policy = bind.filter(|&it| it != ProcBind::True).unwrap_or(when_true);
        match (bind, standard.or(gnu)) {
            (Some(ProcBind::False), _) | (None, None) => (ProcBind::False, Vec::new()),
            (_, places) => (policy, places.unwrap_or_else(|| machine.places(unit))),
        }
    }

    /// The places that `name` lists, cut down to the CPUs that the process may use.
    fn places(
        &mut self,
        name: &str,
        valid: &str,
        machine: &Machine,
        parse: impl Fn(&str) -> Option<Vec<Place>>,
    ) -> Option<Vec<Place>> {
        let listed = self.text(name, valid, parse)?;
        let usable = listed.iter().map(|place| place.within(&machine.cpus));
        let usable: Vec<_> = usable.filter(|place| place.count() > 0).collect();
        if usable.len() < listed.len() {
            self.warnings.push(format!(
                "ignoring {} of the {} places in {name}: this process may only use CPUs {}",
                listed.len() - usable.len(),
                listed.len(),
                machine.cpus,
            ));
        }
        (!usable.is_empty()).then_some(usable)
    }
}

#[cfg(test)]
mod tests;
