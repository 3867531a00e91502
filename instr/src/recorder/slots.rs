//! Two places in the file that take turns to hold the latest totals. The file thus stops growing,
//! and one of them is whole however the process ends.

use crate::format::chunk::{Label, content};
use crate::writer::Output;

const SMALLEST_BYTES: usize = 4096;

#[derive(Default)]
pub struct Slots {
    /// The one to write next comes first.
    offsets: [u64; 2],
    bytes: usize,
}

impl Slots {
    pub fn write(&mut self, output: &mut Output, payload: &[u8]) {
        output.place_chunk(Label::of(content::TOTALS), payload, |sink, chunk| {
            if chunk.len() > self.bytes {
                self.bytes = (2 * chunk.len()).max(SMALLEST_BYTES);
                sink.write_all(&vec![0; 2 * self.bytes])?;
                let (end, bytes) = (sink.position()?, self.bytes as u64);
                self.offsets = [2 * bytes, bytes].map(|back| end.saturating_sub(back));
            }
            sink.overwrite(self.offsets[0], chunk)?;
            self.offsets.reverse();
            Ok(())
        });
    }
}
