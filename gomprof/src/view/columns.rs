//! Packs columns of numbers for a page. `viewer/src/columns.js` unpacks them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::{Compression, write::ZlibEncoder};
use serde::Serialize;
use std::io::Write;

/// Numbers as LEB128, deflated, in base 64. The page reads them exactly up to 2^53.
#[derive(Serialize)]
pub struct Column {
    length: usize,
    packed: String,
}

impl FromIterator<u64> for Column {
    fn from_iter<I: IntoIterator<Item = u64>>(values: I) -> Self {
        let (mut bytes, mut length) = (Vec::new(), 0);
        for value in values {
            prost::encoding::encode_varint(value, &mut bytes);
            length += 1;
        }
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
        let deflated = encoder.write_all(&bytes).and_then(|()| encoder.finish());
        Self {
            length,
            packed: STANDARD.encode(deflated.expect("writing to memory cannot fail")),
        }
    }
}
