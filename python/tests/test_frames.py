"""The lines of Python and the spans that time is charged to."""

from collections import Counter

import pytest
from support import Python, build_library, finding, sites

SHAPES = """
    import asyncio, kernels, threading
    class Modèle:
        def __init__(self):
            kernels.spin()  # constructor
        def fit(self):
            for _ in range(3):
                kernels.spin(
                    0)
            kernels.spin()  # method
    def 生成():
        yield kernels.spin()  # generator
    def deep(depth):
        return deep(depth - 1) if depth else kernels.spin()  # recursion
    async def later():
        await asyncio.sleep(0)
        kernels.spin()  # coroutine
    def far():
        pass
        <GAP>
        kernels.spin()  # far
    for _ in range(100):
        Modèle()
    Modèle().fit(), list(生成()), deep(600), asyncio.run(later()), far()
    thread = threading.Thread(target=lambda: kernels.spin())  # thread
    thread.start(), thread.join()
    [kernels.spin() for _ in range(2)]  # comprehension
    kernels.spin()  # top
""".replace("<GAP>", "\n" * 5000)


@pytest.mark.every_version
def test_each_region_has_the_scripts_own_line(python: Python) -> None:
    report = python.record(SHAPES)
    once = ["method", "generator", "recursion", "coroutine", "far", "thread", "top"]
    expected = {"constructor": 101, "": 3, "comprehension": 2} | dict.fromkeys(once, 1)
    assert python.regions(report) == expected
    names = {site["name"] for site in sites(report, "region")}
    assert f"生成 script.py:{python.line('generator')} via spin" in names
    assert f"script.py:{python.line('top')} via spin" in names


@pytest.mark.every_version
def test_code_that_takes_the_memory_of_earlier_code_has_its_own_lines(python: Python) -> None:
    report = python.record("""
        import kernels
        for number in range(1, 40):
            for file in "a.py", "b.py":
                exec(compile("\\n" * number + "kernels.spin()", file, "exec"))
    """)
    found = {(site["file"], site["line"]): site["count"] for site in sites(report, "region")}
    assert found == {(file, line): 1 for file in ("a.py", "b.py") for line in range(2, 41)}


@pytest.mark.every_version
def test_serial_code_is_charged_to_the_line_that_ran(python: Python) -> None:
    report = python.run("""
        import gomp_rs, kernels
        with gomp_rs.profile() as p:
            kernels.spin()
            kernels.compute(0.02)
            kernels.compute(0.3)  # slow
            kernels.spin()
        show(p.report)
    """)
    serial = next(it for it in report["sites"] if it["functions"] and it["work_seconds"] > 0.3)
    assert serial["functions"][0]["line"] == python.line("slow")
    names = {function["name"] for function in report["functions"]}
    assert {"<module>", "compute"} <= names and not any("PyEval" in it for it in names)


@pytest.mark.every_version
def test_a_wait_is_charged_to_the_line_that_waited(python: Python) -> None:
    report = python.record("""
        import kernels, threading, time
        kernels.spin()
        time.sleep(0.02)
        threading.Event().wait(1)  # wait
        kernels.spin()
    """)
    [serial] = sites(report, "serial_before")
    assert serial["blocked_at"]["line"] == python.line("wait")
    text = python.command("gomprof", "report", "--sites", "run.gomptrace")
    assert f"(longest at script.py:{python.line('wait')})" in text


@pytest.mark.every_version
def test_samples_may_interrupt_any_state_of_the_interpreter(python: Python) -> None:
    report = python.record("""
        import kernels, threading, time
        def numbers(depth):
            yield from numbers(depth - 1) if depth else range(3)
        def fail(depth):
            return fail(depth - 1) if depth else 1 / 0
        def churn():
            kernels.spin()
            end = time.thread_time() + 0.3
            while time.thread_time() < end:
                exec("class C: pass\\nC(), list(numbers(30))")
                try:
                    fail(800)
                except ZeroDivisionError:
                    pass
        def endless():
            while True:
                kernels.spin()
        threading.Thread(target=endless, daemon=True).start()
        churn()
    """)
    assert {"fail", "churn"} <= {function["name"] for function in report["functions"]}


def test_start_up_has_lines_and_the_flame_graph_reads_as_calls(python: Python) -> None:
    python.record("""
        import kernels
        def prepare():
            kernels.compute(0.1)
        prepare()
        kernels.spin(50_000)
    """)
    stacks = python.command("gomprof", "export", "run.gomptrace", "--format", "folded").splitlines()
    for start in "<module>;prepare;compute", "<module>;spin;":
        assert any(stack.startswith(start) for stack in stacks), stacks


def test_the_frames_of_an_import_are_one(python: Python) -> None:
    (python.folder / "slow.py").write_text("import kernels; kernels.compute(0.1)")
    python.record("\nimport slow, kernels; kernels.spin()")
    stacks = python.command("gomprof", "export", "run.gomptrace", "--format", "folded").splitlines()
    assert any(it.startswith("<module>;import;<module>;compute") for it in stacks), stacks


def test_a_forked_worker_that_only_limits_its_threads_has_its_lines(python: Python) -> None:
    report = python.record("""
        import ctypes, kernels, multiprocessing
        def load():
            ctypes.CDLL(None).omp_set_num_threads(1)
            kernels.compute(0.3)
        kernels.spin()
        worker = multiprocessing.get_context("fork").Process(target=load)
        worker.start(), worker.join()
    """)
    assert [it["region_count"] for it in report["processes"]] == [1, 0]
    assert "load" in {function["name"] for function in report["functions"]}
    assert not any("made no OpenMP call" in it for it in report["notices"])


def test_a_librarys_function_is_one_site_and_needs_no_debug_information(python: Python) -> None:
    report = python.record("""
        import kernels
        kernels.count_twice()  # call
    """)
    [site] = sites(report, "region")
    assert (site["line"], site["count"]) == (python.line("call"), 2)
    assert sites(report, "lock") and not any("-g" in it.split() for it in report["notices"])


def test_an_extension_with_its_source_at_hand_keeps_its_own_line(python: Python) -> None:
    build_library("kernels.c", python.folder / "own.so", "-g")
    report = python.record("""
        import ctypes
        ctypes.CDLL("./own.so").spin(0)  # call
    """)
    [site] = sites(report, "region")
    assert site["file"].endswith("kernels.c") and site["caller"]["line"] == python.line("call")


@pytest.mark.parametrize("slow", ["kernels.compute", "time.sleep"])
@pytest.mark.parametrize("last", ["kernels.spin()", "pass"])
def test_a_finding_has_the_line_of_the_serial_code(python: Python, slow: str, last: str) -> None:
    report = python.run(f"""
        import gomp_rs, kernels, time
        with gomp_rs.profile() as p:
            kernels.spin()
            {slow}(0.4)  # slow
            {last}
        show(p.report)
    """)
    found = finding(report, "serial_stretch")
    assert (found["file"], found["line"]) == (str(python.script), python.line("slow"))


def test_sites_and_findings_have_the_names_of_spans(python: Python) -> None:
    report = python.run("""
        import gomp_rs, kernels, time
        step = lambda: kernels.spin()
        @gomp_rs.span("fit; <b>")
        def fit():
            step()
            with gomp_rs.span("inner"):
                step()
            step()
        with gomp_rs.profile() as p:
            with gomp_rs.span("load"):  # load
                time.sleep(0.5)
            fit()
            step()
        show(p.report)
    """)
    counts = {site["span"]: site["count"] for site in sites(report, "region")}
    assert counts == {"fit; <b>": 2, "inner": 1, None: 1}
    assert {site["function"] for site in sites(report, "user")} == {"load", "fit; <b>", "inner"}
    found = finding(report, "serial_stretch")
    assert found["message"].startswith(f"Serial code in load script.py:{python.line('load')}")


def test_the_lines_of_a_pools_workers_add_up(python: Python) -> None:
    report = python.record("""
        import kernels, multiprocessing
        def work(_):
            kernels.spin()  # first
            kernels.compute(0.2)  # long
            kernels.compute(0.1)  # short
            kernels.spin()  # second
        def work_as_cloudpickle_sends_it(number):
            work.__code__ = work.__code__.replace(co_filename="<dynamic-code>")
            work(number)
        if __name__ == "__main__":
            for function in work, work_as_cloudpickle_sends_it:
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    pool.map(function, [0])
    """)
    assert len(report["processes"]) == 2
    assert python.regions(report) == {"first": 2, "second": 2}
    (serial,) = sites(report, "serial_before")
    lines = [it["line"] for it in serial["functions"]]
    assert lines[:2] == [python.line("long"), python.line("short")]


def test_a_span_follows_a_suspended_function_and_a_pickled_one(python: Python) -> None:
    report = python.run("""
        import asyncio, gomp_rs, inspect, kernels, multiprocessing
        @gomp_rs.span("generator")
        def numbers():
            assert (yield kernels.spin()) == "sent"
            try:
                yield
            except KeyError:
                yield kernels.spin()
        @gomp_rs.span("coroutine")
        async def later():
            await asyncio.sleep(0)
            return kernels.spin()
        async def other():
            kernels.spin()
        async def both():
            return await asyncio.gather(later(), other())
        def work(span):
            with gomp_rs.span("the worker's own"), span:
                kernels.spin()
        if __name__ == "__main__":
            assert inspect.iscoroutinefunction(later) and inspect.isgeneratorfunction(numbers)
            gomp_rs.span("the parent's own")
            gomp_rs.span("another")
            with gomp_rs.profile() as p, multiprocessing.get_context("spawn").Pool(1) as pool:
                steps = numbers()
                next(steps), kernels.spin(), steps.send("sent"), steps.throw(KeyError)
                assert asyncio.run(both()) == [3, None]
                pool.apply(work, [gomp_rs.span("pickled")])
            show(p.report)
    """)
    counts = Counter[object]()
    for site in sites(report, "region"):
        counts[site["span"]] += site["count"]
    assert counts == {"generator": 2, "coroutine": 1, "pickled": 1, None: 2}


@pytest.mark.every_version
def test_a_sample_asks_the_loader_for_no_thread_local(python: Python) -> None:
    watcher = python.folder / "watcher.so"
    build_library("thread_local_watcher.c", watcher)
    python.variables["LD_PRELOAD"] = str(watcher)
    report = python.run("""
        import gomp_rs, kernels
        with gomp_rs.profile() as p, gomp_rs.span("work"):
            kernels.spin(50_000)
        kernels.spin(50_000)
        with gomp_rs.profile():
            pass
        kernels.compute(0.05)
        show(p.report)
    """)
    assert report["samples"]["seconds"] > 0
