"""Has a pool open 600 regions, and then opens 7 itself.

usage: pools.py LIBRARY joblib|fork|spawn|forkserver with|close|leave
"""

import ctypes
import multiprocessing
import sys


def work(call: tuple[str, int]) -> int:
    library, regions = call
    return int(ctypes.CDLL(library).open_regions(regions))


def run_pool(calls: list[tuple[str, int]], method: str, ending: str) -> list[int]:
    if method == "joblib":
        import joblib

        return list(joblib.Parallel(n_jobs=3)(joblib.delayed(work)(call) for call in calls))
    pool = multiprocessing.get_context(method).Pool(3)
    if ending == "with":
        with pool:
            return pool.map(work, calls, chunksize=1)
    results = pool.map(work, calls, chunksize=1)
    if ending == "close":
        pool.close()
        pool.join()
    return results


def main(library: str, method: str, ending: str) -> None:
    assert run_pool([(library, 50)] * 12, method, ending) == [100] * 12
    assert work((library, 7)) == 14


if __name__ == "__main__":
    main(*sys.argv[1:])
