//! The `ACC_*` variables, and `GOMP_DEBUG`.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

use host_process::diagnostic;
use host_process::fork::Lazy;

use crate::settings;

pub struct Environment {
    /// In lower case.
    pub device_type: Option<String>,
    pub device_number: i32,
    pub tools: Vec<CString>,
    pub is_debugging: bool,
}

pub fn get() -> &'static Environment {
    static ENVIRONMENT: Lazy<Environment> = Lazy::new(read);
    &ENVIRONMENT
}

fn read() -> Environment {
    let tools = settings::variable("ACC_PROFLIB").unwrap_or_default();
    let tools = tools.as_bytes().split(|&byte| byte == b';');
    Environment {
        device_type: word("ACC_DEVICE_TYPE"),
        device_number: word("ACC_DEVICE_NUM").map_or(0, |text| device_number(&text)),
        is_debugging: word("GOMP_DEBUG").is_some_and(|it| it != "0"),
        tools: (tools.filter(|path| !path.is_empty()))
            .filter_map(|path| CString::new(path).ok())
            .collect(),
    }
}

fn word(name: &str) -> Option<String> {
    let value = settings::variable(name)?;
    Some(value.to_string_lossy().trim().to_ascii_lowercase()).filter(|it| !it.is_empty())
}

fn device_number(text: &str) -> i32 {
    let number = text.parse().ok().filter(|&number| number >= 0);
    number.unwrap_or_else(|| {
        diagnostic::warn(format_args!(
            "ignoring ACC_DEVICE_NUM={text:.80?}: expected a whole number from 0 to {}",
            i32::MAX
        ));
        0
    })
}
