//! What an MPI launcher tells a process through its environment.

/// The variables that hold a rank and the number of ranks. A launcher comes before those that may
/// have started it, whose variables number its daemons: Slurm's do under `mpirun` in a batch job.
const RANK_VARIABLES: [(&str, &[&str]); 9] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]),
    // MPICH's launcher under `-pmi-port`.
    ("PMI_ID", &[]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("PALS_RANKID", &[]),
    ("JSM_NAMESPACE_RANK", &["JSM_NAMESPACE_SIZE"]),
    ("PMIX_RANK", SLURM_SIZES),
    (SLURM_RANK, SLURM_SIZES),
];
const SLURM_RANK: &str = "SLURM_PROCID";
const SLURM_SIZES: &[&str] = &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"];
/// Together, those of these that are set name a job.
const JOB_VARIABLES: [&str; 5] = [
    "PMIX_NAMESPACE",
    "FLUX_JOB_ID",
    "PALS_APID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
];

/// A process's place in a job. All is empty if no launcher started it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    pub job: String,
    /// Whether it is a rank of a job. Slurm gives a batch script a rank too, but no step, and
    /// may give a step of one task all of a launcher's variables.
    pub is_job: bool,
}

impl Launch {
    pub fn current() -> Self {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
        let mut launchers = RANK_VARIABLES.iter();
        let Some((name, sizes)) = launchers.find(|(name, _)| number(name).is_some()) else {
            return Self::default();
        };
        let ranks = sizes.iter().find_map(|name| number(name));
        let job: Vec<_> = JOB_VARIABLES.into_iter().filter_map(&variable).collect();
        Self {
            rank: number(name),
            ranks,
            job: job.join("."),
            is_job: match number(SLURM_SIZES[0]) {
                Some(1) if ranks == Some(1) => false,
                step => *name != SLURM_RANK || step.is_some(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> (Option<u32>, Option<u32>, String, bool) {
        let launch = Launch::read(|name| {
            let mut pairs = variables.split(',').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
        });
        (launch.rank, launch.ranks, launch.job, launch.is_job)
    }

    #[test]
    fn the_innermost_launcher_gives_the_rank() {
        let slurm = "SLURM_PROCID=1,SLURM_NTASKS=8,SLURM_STEP_NUM_TASKS=2,SLURM_JOB_ID=77";
        assert_eq!(read(slurm), (Some(1), Some(2), "77".into(), true));
        let hydra = format!("{slurm},PMI_RANK= 5 ,PMI_SIZE=8");
        assert_eq!(read(&hydra), (Some(5), Some(8), "77".into(), true));
        let open_mpi = "OMPI_COMM_WORLD_RANK=0,OMPI_COMM_WORLD_SIZE=1,PMIX_NAMESPACE=9";
        assert_eq!(read(open_mpi), (Some(0), Some(1), "9".into(), true));
    }

    #[test]
    fn other_launchers_give_the_rank_within_a_step_of_slurms() {
        for (variables, ranks, job) in [
            ("PMI_ID=3", None, ""),
            (
                "FLUX_TASK_RANK=3,FLUX_JOB_SIZE=6,FLUX_JOB_ID=f",
                Some(6),
                "f",
            ),
            ("PALS_RANKID=3,PALS_APID=a-1", None, "a-1"),
            ("JSM_NAMESPACE_RANK=3,JSM_NAMESPACE_SIZE=6", Some(6), ""),
        ] {
            let expected = (Some(3), ranks, job.into(), true);
            assert_eq!(read(variables), expected);
            let step = "PMIX_RANK=0,SLURM_PROCID=0,SLURM_STEP_NUM_TASKS=1";
            assert_eq!(read(&format!("{step},{variables}")), expected);
        }
    }

    #[test]
    fn a_shell_is_no_job() {
        assert!(!read("SLURM_PROCID=0,SLURM_NTASKS=1").3);
        assert!(!read("SLURM_PROCID=0,SLURM_NTASKS=8").3 && !read("SLURM_PROCID=0").3);
        assert!(!read("PMIX_RANK=0,SLURM_PROCID=0,SLURM_STEP_NUM_TASKS=1").3);
        assert!(!read("PMI_RANK=0,PMI_SIZE=1,SLURM_STEP_NUM_TASKS=1").3);
        assert!(read("PMI_RANK=0,PMI_SIZE=4,SLURM_STEP_NUM_TASKS=1").3);
        assert_eq!(read("PMI_RANK=x"), (None, None, String::new(), false));
    }
}
