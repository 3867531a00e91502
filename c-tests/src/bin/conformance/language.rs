//! The languages that tests are built in.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::C, Self::Cxx, Self::Fortran];

    /// The compiler of the release that the tests come from.
    pub fn compiler(self) -> &'static str {
        match self {
            Self::C => "gcc-12",
            Self::Cxx => "g++-12",
            Self::Fortran => "gfortran-12",
        }
    }
}
