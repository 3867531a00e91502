//! The tools that hear of one thread's events.

use crate::trace::Tracer;

/// A new subscriber gets a field here, and a line in [`announce`].
pub struct Subscribers {
    pub recorder: Tracer,
}

/// Tells the thread's subscribers of an event of [`Tool`](crate::tool::Tool). With none, it costs
/// one branch, and the arguments are not evaluated.
macro_rules! announce {
    (to $subscribers:expr, $event:ident($($argument:expr),* $(,)?)) => {{
        $crate::tool::Tool::$event(&$subscribers.recorder, $($argument),*);
    }};
    ($thread:expr, $event:ident($($argument:expr),* $(,)?)) => {
        if let Some(subscribers) = $thread.subscribers() {
            std::hint::cold_path();
            $crate::thread::announce!(to subscribers, $event($($argument),*));
        }
    };
}
pub(crate) use announce;
