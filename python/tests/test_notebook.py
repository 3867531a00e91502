"""A real Jupyter kernel, and its inline pages in Chromium."""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from typing import Any

import pytest
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect, sync_playwright
from support import TIMEOUT_SECONDS, Python

CELLS = [
    "import gomp_rs, kernels\nwith gomp_rs.profile() as p:\n    kernels.spin(9000)\np",
    "with gomp_rs.profile() as q, gomp_rs.span('\"></iframe><b>'):\n\n\n    kernels.spin(9000)\nq",
]


@pytest.fixture
def kernel(python: Python) -> Iterator[Any]:
    # The kernel is this interpreter's, with the wheel of the fresh environment.
    packages = next(python.environment.glob("lib/python*/site-packages"))
    assert not os.path.exists(os.path.join(sysconfig.get_path("purelib"), "gomp_rs"))
    variables = python.variables | {"PYTHONPATH": str(packages), "IPYTHONDIR": str(python.folder)}
    manager, client = start_new_kernel(env=variables, cwd=str(python.folder))
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def result_of(kernel: Any, cell: str) -> dict[str, str]:
    messages: list[dict[str, Any]] = []
    reply = kernel.execute_interactive(cell, output_hook=messages.append, timeout=TIMEOUT_SECONDS)
    assert reply["content"]["status"] == "ok", reply["content"]
    [result] = [it for it in messages if it["msg_type"] == "execute_result"]
    return dict(result["content"]["data"])


def test_each_cell_shows_its_own_page(kernel: Any) -> None:
    results = [result_of(kernel, cell) for cell in CELLS]
    names = ["In[1]:3 via spin", 'In[2]:4 via spin in "></iframe><b>']
    errors: list[object] = []
    with sync_playwright() as playwright:
        chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=chromium, args=offline).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.set_content("".join(result["text/html"] for result in results))
        assert (page.locator("iframe").count(), page.locator("b").count()) == (2, 0)
        for at, (result, name) in enumerate(zip(results, names)):
            assert name in result["text/plain"]
            frame = page.frame_locator("iframe").nth(at)
            named = frame.get_by_text(name).locator("visible=true")
            expect(named.first).to_be_visible(timeout=TIMEOUT_SECONDS * 1000)
            expect(frame.get_by_text(names[1 - at])).to_have_count(0)
            frame.locator('[href="#timeline"]').first.click()
            expect(frame.locator("canvas").locator("visible=true").first).to_be_visible()
            frame.locator('[href="#sites"]').first.click()
            frame.get_by_role("button", name=name, exact=True).first.click()
            expect(frame.locator(".source .here")).to_have_text("kernels.spin(9000)")
    assert errors == []
