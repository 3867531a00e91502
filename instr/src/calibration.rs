//! What `gomprof calibrate` found about a device, on its way to the runtime and into traces.

use std::path::PathBuf;
use std::{env, fs, io};

const NAMES: [&str; 5] = [
    "launch_nanoseconds",
    "bytes_per_second_to",
    "bytes_per_second_from",
    "one_core_nanoseconds",
    "all_cores_nanoseconds",
];

/// The fields of a [`Kind::Calibration`](crate::event::Kind::Calibration) record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Calibration {
    pub launch_nanoseconds: u64,
    pub bytes_per_second_to: u64,
    pub bytes_per_second_from: u64,
    pub one_core_nanoseconds: u64,
    pub all_cores_nanoseconds: u64,
}

/// Where this project keeps what it can make again. A set-user-id program has no such place, since
/// whoever starts it must not choose what it reads and writes.
pub fn cache_folder() -> Option<PathBuf> {
    if host_process::is_privileged() {
        return None;
    }
    let folder = |name| Some(PathBuf::from(env::var_os(name)?)).filter(|it| it.is_absolute());
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    Some(cache?.join("gomp-rs"))
}

fn path(uid: &str) -> Option<PathBuf> {
    Some(cache_folder()?.join("calibration").join(uid))
}

impl Calibration {
    pub fn fields(self) -> [u64; 5] {
        [
            self.launch_nanoseconds,
            self.bytes_per_second_to,
            self.bytes_per_second_from,
            self.one_core_nanoseconds,
            self.all_cores_nanoseconds,
        ]
    }

    pub fn from_fields(fields: [u64; 5]) -> Self {
        Self {
            launch_nanoseconds: fields[0],
            bytes_per_second_to: fields[1],
            bytes_per_second_from: fields[2],
            one_core_nanoseconds: fields[3],
            all_cores_nanoseconds: fields[4],
        }
    }

    /// What was saved for the device with this unique identifier.
    pub fn load(uid: &str) -> Option<Self> {
        Self::parse(&fs::read_to_string(path(uid)?).ok()?)
    }

    /// Gives the file's path.
    pub fn save(self, uid: &str) -> io::Result<PathBuf> {
        let path = path(uid).ok_or(io::Error::other("neither XDG_CACHE_HOME nor HOME is set"))?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, self.text())?;
        Ok(path)
    }

    fn text(self) -> String {
        let line = |(name, value)| format!("{name} {value}\n");
        NAMES.into_iter().zip(self.fields()).map(line).collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let mut fields = [0; 5];
        for (field, name) in fields.iter_mut().zip(NAMES) {
            let value = text.lines().find_map(|line| line.trim().strip_prefix(name));
            *field = value?.trim().parse().ok()?;
        }
        Some(Self::from_fields(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_read_back_unless_it_lacks_a_line() {
        let calibration = Calibration::from_fields([1, 2, 3, 4, 5]);
        let text = calibration.text();
        assert_eq!(
            Calibration::parse(&text.replace('\n', " \r\n")),
            Some(calibration)
        );
        assert_eq!(Calibration::parse(&text[..text.len() - 3]), None);
    }
}
