//! The one trace here that is not built by hand, which every later version must still read.
//!
//! `format-1.bin` is `gomprof run --baseline` of `c-tests/programs/profiler/lines.c`.

use crate::assert_figures;
use crate::script::Script;

#[test]
fn a_real_trace_of_format_1_reads_the_same_without_its_binary() {
    let copy = Script::new(0).finish();
    std::fs::write(&copy.path, include_bytes!("format-1.bin")).unwrap();
    let report = copy.report();
    assert_figures(
        &report,
        &[
            ("/threads", 2.0),
            ("/sequential_seconds", 1.660674e-3),
            ("/parallel_seconds", 2.425197e-3),
            ("/thread_seconds", 2.0 * 2.425197e-3),
            ("/work_seconds", 3.349632e-3),
            ("/tasks/enqueued", 6.0),
        ],
    );
    assert_eq!(report["notices"], serde_json::json!([]));
    let text = copy.text("report", &["--sites"]);
    for name in [
        "constructs lines.c:32",
        "take lines.c:25",
        "walk lines.c:17",
    ] {
        assert!(text.contains(name), "{text}");
    }
}
