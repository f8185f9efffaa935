# The Python worker. Not run by this project's tests: see docs/flink.md.
# From the repository's root: docker build -f runners/flink/deploy/Dockerfile -t groundswell-worker .
FROM apache/beam_python3.11_sdk:2.79.0

COPY . /opt/groundswell
RUN pip install --no-cache-dir "/opt/groundswell[kafka]" "apache-beam==2.79.0"

# Compiles the kernels, so that a new worker on the same kind of processor need not.
RUN groundswell demo --out /tmp/demo && rm -r /tmp/demo
