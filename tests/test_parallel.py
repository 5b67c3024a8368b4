import os
import socket
import subprocess
import sys

import pytest

from geoloc import parallel
from geoloc.errors import GeolocError, ServiceError
from geoloc.parallel import executor


def test_results_come_in_order_and_tasks_are_drawn_no_faster():
    tasks = iter(range(-50, 0))
    with executor(2) as pool:
        results = pool.in_order(abs, tasks)
        assert next(results) == (-50, 50)
        assert tasks.__length_hint__() >= 45
        assert [result for _, result in results] == list(range(49, 0, -1))


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from geoloc.parallel import executor\n"
        "with executor(2) as pool:\n"
        "    print(sum(pool.map(lambda x: x * x, range(4))))\n"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True).stdout == "14\n"


def test_a_killed_worker_is_one_sentence():
    with pytest.raises(GeolocError, match="worker was killed"), executor(2) as pool:
        pool.submit(os._exit, 1).result()


def test_a_scheduler_that_does_not_answer_is_one_sentence(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CLUSTER_WAIT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ServiceError, match="No Dask scheduler"), executor(scheduler=address):
            pass
