//! Turns a fuzzer's bytes into a trace's stacks and resources.

use fuzzing::{byte, number};
use instr::Resources;
use instr::event::Sampling;
use instr::stacks::{Callers, Node, OPENER, SampleSum, Stacks};

/// One row of each table.
pub fn stacks(input: &mut &[u8]) -> Stacks {
    let (earlier_nodes, flags) = (u32::from(byte(input)), byte(input));
    let (parent, node) = (byte(input).into(), earlier_nodes + 1);
    let address = number(input) | if flags & 1 == 0 { 0 } else { OPENER };
    let [id, site, ticks, nanoseconds] = [(); 4].map(|()| number(input));
    let sums = vec![SampleSum {
        node,
        address: site,
        nanoseconds,
    }];
    Stacks {
        earlier_nodes,
        nodes: vec![Node { parent, address }],
        callers: vec![Callers {
            id,
            node,
            kind: flags >> 1,
            address: site,
            ticks,
        }],
        early: sums.clone(),
        late: sums,
        blocked: Vec::new(),
    }
}

pub fn resources(input: &mut &[u8]) -> Resources {
    Resources {
        sampling: Sampling::from_code(byte(input).into()),
        usable_cpus: number(input) as u32,
        elapsed_nanoseconds: number(input),
        cpu_nanoseconds: number(input),
        busy_nanoseconds: number(input),
        peak_pages: number(input),
        default_threads: byte(input).into(),
    }
}
