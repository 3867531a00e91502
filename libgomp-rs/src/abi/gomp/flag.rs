//! A `bool` argument from GCC.

/// GCC defines only the low byte of its register, as the psABI allows. Rust takes a `bool` or `u8`
/// argument to be extended to 32 bits, and so may test the garbage above it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Flag(u32);

impl Flag {
    #[inline]
    pub fn is_set(self) -> bool {
        self.0 as u8 != 0
    }
}
