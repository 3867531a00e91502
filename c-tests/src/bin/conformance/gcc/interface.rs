//! The two interfaces that libgomp has tests for.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interface {
    OpenMp,
    /// On the host, as GCC's harness runs it after `-foffload=disable`.
    OpenAcc,
}

impl Interface {
    /// How the names of its folders of tests begin.
    pub fn folder_prefix(self) -> &'static str {
        match self {
            Self::OpenMp => "libgomp.",
            Self::OpenAcc => "libgomp.oacc-",
        }
    }

    /// Flags that every test gets before its own, and that `dg-skip-if` may ask about.
    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::OpenMp => &["-fopenmp"],
            Self::OpenAcc => &[
                "-fopenacc",
                "-DACC_DEVICE_TYPE_host=1",
                "-DACC_MEM_SHARED=1",
            ],
        }
    }

    pub fn environment(self) -> Vec<(String, String)> {
        let device = ("ACC_DEVICE_TYPE".to_owned(), "host".to_owned());
        Vec::from_iter((self == Self::OpenAcc).then_some(device))
    }
}
