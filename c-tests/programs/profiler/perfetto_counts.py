"""Decodes a Perfetto export against Perfetto's published schema, and prints its counts as JSON."""

import json
import sys
from collections import Counter
from pathlib import Path

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def main() -> None:
    """Fails unless every field is known, every track declared, and every slice closed."""
    trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
    counts: Counter[str] = Counter()
    depths: dict[int, int] = {}
    flows: set[int] = set()
    for packet in trace.packet:
        event, track = packet.track_event, packet.track_descriptor
        parts = [packet, event, track, track.process, *event.debug_annotations]
        assert not any(UnknownFieldSet(part) for part in parts), packet
        if packet.HasField("track_descriptor"):
            depths[track.uuid] = 0
    # Perfetto sorts by time, and keeps the order of packets with the same one.
    for packet in sorted(trace.packet, key=lambda packet: packet.timestamp):
        if not packet.HasField("track_event"):
            continue
        event = packet.track_event
        depths[event.track_uuid] += 1 if event.type == TrackEvent.TYPE_SLICE_BEGIN else -1
        assert depths[event.track_uuid] >= 0, packet
        counts.update(event.categories)
        flows.update(event.flow_ids)
        for flow in event.terminating_flow_ids:
            flows.remove(flow)
            counts["arrows"] += 1
    assert not any(depths.values()), depths
    print(json.dumps(counts))


main()
