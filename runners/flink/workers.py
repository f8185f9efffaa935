"""A pool of Python workers that several TaskManagers can share, on loopback.

Beam's own pool is made for one: it tells workers apart by ids that repeat between TaskManagers, so that
one of them stops another's worker.
"""

import logging
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from apache_beam.portability.api import beam_fn_api_pb2 as messages
from apache_beam.portability.api import beam_fn_api_pb2_grpc as services
from apache_beam.portability.api import beam_provision_api_pb2 as provision
from apache_beam.portability.api import beam_provision_api_pb2_grpc as provision_services
from apache_beam.runners.worker.sdk_worker_main import create_harness
from google.protobuf.json_format import MessageToJson

from groundswell.runners.flink.processes import LOOPBACK

_PROCESSES = multiprocessing.get_context("forkserver")
_SLOW_IMPORTS = ["apache_beam", "numba", "pyarrow.compute", "pyarrow.parquet"]


class _Pool:
    def StartWorker(self, request: messages.StartWorkerRequest, _: object) -> messages.StartWorkerResponse:
        with grpc.insecure_channel(request.provision_endpoint.url) as channel:
            provided = provision_services.ProvisionServiceStub(channel).GetProvisionInfo(
                provision.GetProvisionInfoRequest(), metadata=[("worker_id", request.worker_id)]
            )
        environment = {
            "WORKER_ID": request.worker_id,
            "CONTROL_API_SERVICE_DESCRIPTOR": str(request.control_endpoint),
            "PIPELINE_OPTIONS": MessageToJson(provided.info.pipeline_options),
        }
        _PROCESSES.Process(target=_work, args=[environment]).start()
        return messages.StartWorkerResponse()

    def StopWorker(self, request: messages.StopWorkerRequest, _: object) -> messages.StopWorkerResponse:
        return messages.StopWorkerResponse()  # a worker ends by itself when its TaskManager hangs up


def _work(environment: dict[str, str]) -> None:
    try:
        _, harness, _ = create_harness(environment)
        harness.run()
    except Exception:
        logging.exception("A worker ended")
    finally:
        os._exit(0)  # threads that wait for a dead TaskManager would keep the process alive


if __name__ == "__main__":
    _PROCESSES.set_forkserver_preload(_SLOW_IMPORTS)
    server = grpc.server(ThreadPoolExecutor())
    services.add_BeamFnExternalWorkerPoolServicer_to_server(_Pool(), server)
    server.add_insecure_port(f"{LOOPBACK}:{sys.argv[1]}")
    server.start()
    server.wait_for_termination()
