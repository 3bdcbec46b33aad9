"""What it costs just to have a node."""

import time

from tests.benchmarks.meter import peak_memory, settle
from tests.benchmarks.model import Row, Sample, expect, workload
from tests.benchmarks.stage import WAKING


@workload(Row("Start, until the control socket answers", target=1), rounds=15)
def start(stage):
    host = stage.host("laptop")
    stage.launch(host)  # The first start in a home makes its databases.
    while True:
        expect(host.client.node_id(), host.nid, "the node's id")
        host.client.shutdown()
        expect(host.wait(), 0, "the exit status")
        sample = stage.launch(host)
        time.sleep(WAKING)
        settle(host)
        yield [sample]


@workload(Row("Peak memory at rest", "bytes", target=1), rounds=3)
def memory(stage):
    while True:
        host = stage.host("laptop")
        with stage.running(host):
            time.sleep(0.3)
            sample = Sample(peak_memory(host.process.pid))
        yield [sample]
