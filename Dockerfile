# Any Debian-based image with Python 3.11 to 3.14, which the pins have wheels for, and its venv module will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/fitserve
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY fitserve fitserve
COPY models models
COPY service service
COPY examples/*.csv examples/
ARG EXTRAS=dask,onnx,postgres
RUN /opt/fitserve/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home fitserve \
    && install --directory --owner fitserve --group fitserve /data
COPY --from=build /opt/fitserve /opt/fitserve
ENV PATH=/opt/fitserve/bin:$PATH \
    FITSERVE_HOME=/data \
    FITSERVE_HOST=0.0.0.0 \
    FITSERVE_PORT=8000
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-I", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['FITSERVE_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["fitserve"]
CMD ["serve"]
