//! The host as OpenACC's only device, which shares the program's memory and has nothing to queue.
//!
//! An error has libgomp's words, which programs' own tests look for. A call that merely crashes
//! libgomp, such as a wait before the device is in use, is harmless here.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

use host_process::diagnostic::fatal;

use super::profiling::{self, Construct, Event, Span};
use super::{DeviceType, delegation, environment};

const UNUSED: u8 = 0;
const STARTING: u8 = 1;
const ACTIVE: u8 = 2;
/// Constructs still run, but only a routine makes the device active again.
const SHUT_DOWN: u8 = 3;

/// Changed only in [`profiling::exclusively`], so that no tool hears of a device that is not ready.
static STATE: AtomicU8 = AtomicU8::new(UNUSED);
/// A routine has asked for the host, so libgomp would not be using a GPU either.
static IS_CHOSEN: AtomicBool = AtomicBool::new(false);

/// Why a type names no device, if it does not.
fn absence(kind: DeviceType) -> Option<String> {
    let unsupported = |name: &str| Some(format!("OpenACC's device type {name} not supported"));
    match kind {
        DeviceType::HOST => None,
        DeviceType::DEFAULT => match environment::get().device_type.as_deref() {
            None | Some("host") => None,
            Some(name) => unsupported(&format!("{name:.80}, from ACC_DEVICE_TYPE,")),
        },
        DeviceType::NOT_HOST => Some("no device found for OpenACC".to_owned()),
        DeviceType::NONE => unsupported("none"),
        DeviceType::NVIDIA => unsupported("nvidia"),
        DeviceType::RADEON => unsupported("radeon"),
        DeviceType(number @ 0..=8) => unsupported(&number.to_string()),
        DeviceType(number) => fatal(format_args!(
            "unknown device type {} in a call of OpenACC",
            number.cast_unsigned()
        )),
    }
}

/// Ends the program unless these name the host. A negative number is the default one.
pub fn require(kind: DeviceType, number: i32) {
    if let Some(absence) = absence(kind) {
        fatal(format_args!("{absence}: its only device is the host"));
    }
    let (number, source) = match number {
        ..0 => (default_number(), ", from ACC_DEVICE_NUM,"),
        _ => (number, ""),
    };
    if number != 0 {
        fatal(format_args!(
            "OpenACC's device {number}{source} out of range: its only device is the host"
        ));
    }
}

/// Once the device has been in use, it can only be 0.
pub fn default_number() -> i32 {
    match STATE.load(Acquire) {
        UNUSED => environment::get().device_number,
        _ => 0,
    }
}

pub fn count(kind: DeviceType) -> i32 {
    absence(kind).is_none().into()
}

pub fn current_type() -> DeviceType {
    match STATE.load(Acquire) {
        // A tool may ask this, and OpenACC lets it hear that no type is selected yet.
        STARTING if profiling::is_exclusive() => return DeviceType::NONE,
        UNUSED => require(DeviceType::DEFAULT, 0),
        _ => {}
    }
    DeviceType::HOST
}

/// [`DeviceType::NONE`] stands for the type that is in use, or for all of them.
fn choose(kind: DeviceType, number: i32) -> DeviceType {
    IS_CHOSEN.fetch_or(kind == DeviceType::HOST, Relaxed);
    let kind = if kind == DeviceType::NONE {
        DeviceType::HOST
    } else {
        kind
    };
    require(kind, number);
    kind
}

/// `acc_set_device_type` and `acc_set_device_num`, of which tools hear nothing.
pub fn select(kind: DeviceType, number: i32) {
    choose(kind, number);
    profiling::exclusively(|| STATE.store(ACTIVE, Release));
}

/// False if the device was active already.
pub fn initialize(kind: DeviceType, number: i32, cause: Construct) -> bool {
    let kind = choose(kind, number);
    profiling::exclusively(|| {
        let is_inactive = matches!(STATE.load(Acquire), UNUSED | SHUT_DOWN);
        is_inactive.then(|| start(kind, cause)).is_some()
    })
}

/// What any use of the device begins with.
#[inline]
pub fn initialize_implicitly() {
    if STATE.load(Acquire) < ACTIVE {
        profiling::exclusively(|| {
            if STATE.load(Acquire) == UNUSED {
                require(DeviceType::DEFAULT, -1);
                start(DeviceType::DEFAULT, Construct::Parallel);
            }
        });
    }
}

fn start(kind: DeviceType, cause: Construct) {
    STATE.store(STARTING, Release);
    let span = Span::new(Event::DEVICE_INIT, cause).on(kind);
    span.implicit(cause == Construct::Parallel).around(|| ());
    STATE.store(ACTIVE, Release);
}

/// False if the device was not active.
pub fn shut_down(kind: DeviceType, number: i32) -> bool {
    if kind != DeviceType::NONE {
        require(kind, number.max(0));
    }
    let shut_down = || STATE.compare_exchange(ACTIVE, SHUT_DOWN, Release, Relaxed);
    profiling::exclusively(shut_down).is_ok()
}

/// Comes before anything that would use the device's copies of the variables at `addresses`.
#[inline]
pub fn use_data(addresses: impl IntoIterator<Item = usize>) {
    initialize_implicitly();
    if !IS_CHOSEN.load(Relaxed) {
        delegation::check_fallback(addresses);
    }
}
