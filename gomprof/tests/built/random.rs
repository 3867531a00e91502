//! Records in any order, as lost chunks can leave them, must never crash a command.

use crate::number;
use crate::script::Script;
use instr::event::Kind;

#[test]
fn senseless_traces_are_survived() {
    for seed in 1..=25_u64 {
        let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut below = |limit: u64| {
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
            (state >> 8) % limit
        };
        let mut script = Script::new(3);
        let mut open: [Vec<Kind>; 3] = Default::default();
        for _ in 0..1500 {
            let lane = below(3) as usize;
            let kind = Kind::from_code(1 + below(27)).unwrap();
            let fields = [(); 6].map(|()| match below(40) {
                0 => u64::MAX,
                _ => below(4),
            });
            script.on(lane).pass(below(3) as f64);
            match below(5) {
                0 => _ = script.instant(kind, &fields),
                1 | 2 => {
                    script.begin(kind, &fields);
                    open[lane].push(kind);
                }
                _ => _ = script.end(open[lane].pop().unwrap_or(kind), &fields),
            }
        }
        let built = script.cut();
        let report = built.report();
        let most = number(&report, "/elapsed_seconds");
        assert!(number(&report, "/span_seconds") <= most, "seed {seed}");
        built.text("report", &["--sites"]);
        built.text("export", &["--format", "perfetto"]);
    }
}
