//! The time that some samples stand for.

#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    pub nanoseconds: f64,
    /// Other threads' idle time meanwhile, in teams.
    pub idle: f64,
    /// The part of `nanoseconds` in which no region ran, so that all other threads were idle.
    pub serial: f64,
}

impl Sum {
    /// Other threads' idle time, in teams or not, in a run of so many `threads`.
    pub fn all_idle(&self, threads: u32) -> f64 {
        self.idle + self.serial * f64::from(threads.saturating_sub(1))
    }
}

impl std::ops::AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.nanoseconds += other.nanoseconds;
        self.idle += other.idle;
        self.serial += other.serial;
    }
}
