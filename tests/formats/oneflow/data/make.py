"""Make the files in this folder by running two nn.Graphs on two CPU ranks of OneFlow 0.9.0.

usage: RANK=R LOCAL_RANK=R WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=P \\
    GLOG_log_dir=LOG python make.py, once for each rank

The debug dumps are saved again in binary, which is far smaller, by OneFlow's own schema, with the
folders taken out of the source locations.
"""

import os
import re
from pathlib import Path
from typing import Any

import oneflow as flow
from google.protobuf import text_format
from oneflow.core.job import job_pb2, plan_pb2

# Set before the import, this also makes OneFlow record Python stacks, which crashes on Python 3.10.
os.environ["ONEFLOW_DEBUG_MODE"] = "1"
FIRST, SECOND, BOTH = (flow.placement("cpu", ranks) for ranks in ([0], [1], [0, 1]))
WHOLE = flow.sbp.broadcast


class DataParallel(flow.nn.Graph):
    def __init__(self) -> None:
        super().__init__()
        self.layer = flow.nn.Linear(4, 2, bias=False).to_global(BOTH, WHOLE)
        self.add_optimizer(flow.optim.SGD(self.layer.parameters(), lr=0.1))

    def build(self, x: Any) -> Any:
        loss = self.layer(x).sum()
        loss.backward()
        return loss


class Pipeline(flow.nn.Graph):
    def __init__(self) -> None:
        super().__init__()
        self.first = flow.nn.Linear(4, 3, bias=False).to_global(FIRST, WHOLE)
        self.second = flow.nn.Linear(3, 2, bias=False).to_global(SECOND, WHOLE)
        parameters = [*self.first.parameters(), *self.second.parameters()]
        self.first.to(flow.nn.graph.GraphModule).set_stage(0, FIRST)
        self.second.to(flow.nn.graph.GraphModule).set_stage(1, SECOND)
        self.config.set_gradient_accumulation_steps(4)
        self.add_optimizer(flow.optim.SGD(parameters, lr=0.1))

    def build(self, x: Any) -> Any:
        loss = self.second(self.first(x)).sum()
        loss.backward()
        return loss


def shorten(folder: re.Match[str]) -> str:
    return "'site-packages/" if folder[0].endswith("site-packages/") else "'"


def save(dump: str, message: Any, name: str) -> None:
    text = next(Path(os.environ["GLOG_log_dir"]).glob(f"*/{dump}")).read_text()
    text_format.Parse(re.sub(r"'/[^']*/site-packages/|'/[^']*/", shorten, text), message)
    (Path(__file__).parent / name).write_bytes(message.SerializePartialToString())


for graph, placement, sbp in (DataParallel(), BOTH, flow.sbp.split(0)), (Pipeline(), FIRST, WHOLE):
    for _ in range(3):
        graph(flow.ones(8, 4, placement=placement, sbp=sbp)).to_local().numpy()
if flow.env.get_rank() == 0:
    save("optimized_job0", job_pb2.Job(), "data_parallel.job")
    save("job_DataParallel_0_plan", plan_pb2.Plan(), "data_parallel.plan")
    save("job_Pipeline_0_plan", plan_pb2.Plan(), "pipeline.plan")
