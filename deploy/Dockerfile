# From the top of the clone:  docker build --file deploy/Dockerfile --tag nbstream .
# The base needs glibc, and Python 3.11 to 3.14 with its venv module.
ARG BASE_IMAGE=docker.io/library/python:3.14-slim

FROM ${BASE_IMAGE} AS base
ENV PATH=/opt/nbstream/bin:/opt/nbstream/venv/bin:$PATH

FROM base AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY deploy/image/requirements.txt ./
RUN python3 -m venv /opt/nbstream/venv \
    && /opt/nbstream/venv/bin/pip install --quiet --no-deps --only-binary :all: --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY nbstream nbstream
RUN pip install --quiet --no-deps . && pip check
COPY deploy/image image
RUN cp -R image/bin /opt/nbstream/ \
    && . /opt/nbstream/bin/choose-cpu.sh \
    && NUMBA_CACHE_DIR=/opt/nbstream/kernels python image/compile_kernels.py

FROM base
COPY --from=build /opt/nbstream /opt/nbstream
RUN install --directory --owner 10001 --group 10001 /data
ENV NBSTREAM_HTTP__HOST=0.0.0.0 NUMBA_CACHE_DIR=/tmp/kernels
USER 10001:10001
WORKDIR /data
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["probe", "live"]
ENTRYPOINT ["nbstream"]
CMD ["run"]
