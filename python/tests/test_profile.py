"""`profile()`: what a block holds, and what its result offers."""

import pytest
from support import THREADS, Python


def test_each_block_has_just_its_own_regions(python: Python) -> None:
    reports, growth = python.run("""
        import gomp_rs, kernels, os, time
        held = lambda: len(os.listdir("/proc/self/fd")) + len(os.listdir("/proc/self/task"))
        profiles, counts = [], []
        for count in range(40):
            kernels.spin()
            with gomp_rs.profile() as p:
                for _ in range(count):
                    kernels.spin()  # inside
            profiles.append(p)
            counts.append(held())
        show([[profiles[at].report for at in (0, 1, 39)], min(counts[-9:]) - max(counts[:9])])
    """)
    assert [python.regions(it) for it in reports] == [{}, {"inside": 1}, {"inside": 39}]
    assert all(it["finished"] for it in reports) and reports[2]["threads"] == THREADS
    assert growth <= 0
    assert list(python.temporary.iterdir()) == []


def test_the_text_and_the_saved_trace_are_those_of_the_report(python: Python) -> None:
    text, report = python.run("""
        import gomp_rs, kernels, pathlib
        with gomp_rs.profile() as p:
            kernels.spin(5000)  # work
        p.save(pathlib.Path("50%p é.gomptrace"))
        show([str(p), p.report])
    """)
    assert f"script.py:{python.line('work')} via spin" in text
    assert python.report("50%p é.gomptrace")["sites"] == report["sites"]


def test_an_exception_passes_and_the_block_is_kept(python: Python) -> None:
    report = python.run("""
        import gomp_rs, kernels
        try:
            with gomp_rs.profile() as p, gomp_rs.span("step"):
                kernels.spin()  # before
                raise KeyError
        except KeyError:
            kernels.spin()
            show(p.report)
    """)
    assert python.regions(report) == {"before": 1}


def test_misuse_gets_a_clear_error(python: Python) -> None:
    messages = python.run("""
        import gomp_rs
        def error(action):
            try:
                action()
            except (gomp_rs.ProfileError, TypeError, OSError) as it:
                return str(it)
        with gomp_rs.profile() as p:
            early = error(lambda: p.report)
        show([early, error(p.__enter__), error(lambda: gomp_rs.span(error)),
              error(lambda: p.save("no/where"))])
    """)
    for message, part in zip(messages, ["has ended", "one block", "needs a name", "no/where"]):
        assert part in message


def test_a_folder_that_cannot_be_written_is_named(python: Python) -> None:
    python.variables["TMPDIR"] = str(python.folder / "missing")
    message, threads = python.run("""
        import gomp_rs, kernels
        try:
            with gomp_rs.profile():
                pass
        except gomp_rs.ProfileError as error:
            show([str(error), kernels.spin()])
    """)
    assert "missing" in message and threads == THREADS


@pytest.mark.parametrize("launcher", [[], ["gomprof", "run", "--"]])
def test_blocks_nest_in_each_other_and_in_a_run(python: Python, launcher: list[str]) -> None:
    source = """
        import gomp_rs, kernels
        kernels.spin()
        with gomp_rs.profile() as outer:
            kernels.spin()  # first
            with gomp_rs.profile() as inner:
                kernels.spin()  # second
            early = inner.report
            kernels.spin()  # third
        kernels.spin()
        show([outer.report, early])
    """
    outer, inner = map(python.regions, python.run(source, *launcher))
    assert (outer, inner) == ({"first": 1, "second": 1, "third": 1}, {"second": 1})


def test_a_block_in_a_run_may_follow_the_first_workers(python: Python) -> None:
    source = """
        import gomp_rs, kernels, multiprocessing
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(kernels.spin)
            with gomp_rs.profile() as p:
                kernels.spin()  # inside
            kernels.spin()
        show(p.report)
    """
    assert python.regions(python.run(source, "gomprof", "run", "--")) == {"inside": 1}


def test_blocks_begin_and_end_while_other_threads_are_in_regions(python: Python) -> None:
    reports = python.run("""
        import gomp_rs, kernels, threading
        done = threading.Event()
        def serve():
            while not done.is_set():
                assert kernels.spin(20) == 3  # other
        threads = [threading.Thread(target=serve) for _ in range(4)]
        for thread in threads:
            thread.start()
        profiles = []
        for _ in range(30):
            with gomp_rs.profile() as p:
                kernels.spin(200)  # own
            profiles.append(p)
        done.set()
        show([it.report for it in profiles[::6]])
    """)
    assert [python.regions(it)["own"] for it in reports] == [1] * 5


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_that_outlives_blocks_is_in_each(python: Python, method: str) -> None:
    first, second = python.run(f"""
        import multiprocessing
        def work(_):
            import kernels
            return kernels.spin(100)  # worker
        if __name__ == "__main__":
            import gomp_rs
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                pool.map(work, range(3))
                with gomp_rs.profile() as first:
                    pool.map(work, range(5))
                pool.map(work, range(3))
                with gomp_rs.profile() as second:
                    pool.map(work, range(8))
            second.save("pool.gomptrace")
            show([first.report, second.report])
    """)
    counts = map(python.regions, [first, second, python.report("pool.gomptrace")])
    assert [it["worker"] for it in counts] == [5, 8, 8]


def test_a_pool_that_is_terminated_within_the_block_loses_nothing(python: Python) -> None:
    report = python.run("""
        import gomp_rs, kernels, multiprocessing
        def work(_):
            return kernels.spin(100)  # worker
        with gomp_rs.profile() as p, multiprocessing.get_context("fork").Pool(3) as pool:
            pool.map(work, range(20))
        show(p.report)
    """)
    assert report["region_count"] == 20 and python.regions(report) == {"worker": 20}
    assert report["finished"]
    assert list(python.temporary.iterdir()) == []


def test_a_block_that_only_waits_for_its_pool_has_no_work_of_its_own(python: Python) -> None:
    report = python.run("""
        import gomp_rs, kernels, multiprocessing
        def work(_):
            return kernels.spin(300_000)
        with multiprocessing.get_context("fork").Pool(2) as pool, gomp_rs.profile() as p:
            pool.map(work, range(2))
        show(p.report)
    """)
    (parent,) = [it for it in report["processes"] if it["pid"] == report["pid"]]
    assert parent["waiting_seconds"] > parent["work_seconds"]
    assert not [it for it in report["notices"] if "marks" in it]


def test_blocks_that_overlap_each_have_all_of_their_time(python: Python) -> None:
    first, second = python.run("""
        import gomp_rs, kernels
        first, second = gomp_rs.profile(), gomp_rs.profile()
        first.__enter__()
        kernels.spin()  # first
        second.__enter__()
        kernels.spin()  # both
        first.__exit__()
        kernels.spin()  # second
        second.__exit__()
        show([first.report, second.report])
    """)
    assert python.regions(first) == {"first": 1, "both": 1}
    assert python.regions(second) == {"both": 1, "second": 1}
    assert list(python.temporary.iterdir()) == []


def test_a_block_in_a_run_is_saved_as_a_finished_trace(python: Python) -> None:
    report = python.record("""
        import gomp_rs, kernels
        with gomp_rs.profile() as p:
            kernels.spin()  # inside
        p.save("part.gomptrace")
        assert p.report["finished"]
        kernels.spin()  # after
    """)
    part = python.report("part.gomptrace")
    assert part["finished"] and python.regions(part) == {"inside": 1}
    assert python.regions(report) == {"inside": 1, "after": 1}


@pytest.mark.parametrize("call", ["begin", "position", "end"])
def test_an_interrupt_at_a_blocks_edge_ends_the_recording(python: Python, call: str) -> None:
    report = python.run(f"""
        import gomp_rs, kernels
        original = gomp_rs._runtime.{call}
        def interrupted():
            gomp_rs._runtime.{call} = original
            original()
            raise KeyboardInterrupt
        gomp_rs._runtime.{call} = interrupted
        try:
            with gomp_rs.profile():
                pass
        except KeyboardInterrupt:
            with gomp_rs.profile() as p:
                kernels.spin()  # next
            show(p.report)
    """)
    assert report["window_seconds"] is None and python.regions(report) == {"next": 1}
    assert list(python.temporary.iterdir()) == []


def test_ctrl_c_in_a_block_still_kills_by_its_signal(python: Python) -> None:
    source = "import gomp_rs\nwith gomp_rs.profile() as p: raise KeyboardInterrupt"
    python.script.write_text(source)
    assert python.command("sh", "-c", "python script.py; echo $?") == "130\n"
    assert list(python.temporary.iterdir()) == []


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_that_profiles_itself_is_in_later_blocks(python: Python, method: str) -> None:
    alone, within, parent = python.run(f"""
        import gomp_rs, kernels, multiprocessing
        def work():
            with gomp_rs.profile() as p:
                kernels.spin()  # worker
            return p.report
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                alone = pool.apply(work)
                with gomp_rs.profile() as p:
                    within = [pool.apply(work) for _ in range(2)]
            show([alone, within[1], p.report])
    """)
    assert [python.regions(it)["worker"] for it in (alone, within, parent)] == [1, 1, 2]
