import subprocess
import sys

import dask.array
import distributed


def job(address):
    offset = 10
    with distributed.Client(address) as client:
        squares = client.map(lambda n: sum(i * i for i in range(n)) + offset, range(0, 5000, 500))
        print(client.submit(sum, squares).result())
        print(dask.array.arange(100_000, chunks=10_000).map_blocks(lambda block: block % 7).sum().compute())


if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**options) as cluster:
        # Another Python 3.14 can be named, to be the client.
        client = sys.argv[1] if len(sys.argv) > 1 else sys.executable
        code = f"import runpy; runpy.run_path({__file__!r})['job']({cluster.scheduler_address!r})"
        subprocess.run([client, "-c", code], check=True)
