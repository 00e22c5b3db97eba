# From the repository's root: docker build --file deploy/Dockerfile --tag herdless:0.2.0 .
# The full image has a C compiler, which Faust needs on Arm.
FROM python:3.14-trixie AS build
WORKDIR /source
COPY . .
# Such as --build-arg EXTRAS=msk,avro
ARG EXTRAS=""
RUN python -m venv /opt/herdless && /opt/herdless/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.14-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /tmp herdless
COPY --from=build /opt/herdless /opt/herdless
# Beyond loopback the worker also needs HERDLESS_HTTP_TOKEN or HERDLESS_PRIVATE_NETWORK, which is the operator's choice.
ENV PATH=/opt/herdless/bin:$PATH PYTHONUNBUFFERED=1 HERDLESS_HTTP_HOST=0.0.0.0
USER 10001
WORKDIR /tmp
EXPOSE 6066
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('HERDLESS_HTTP_PORT', 6066))); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
# A worker is several processes. tini reaps orphans, and signals only the first, which stops the others in order.
ENTRYPOINT ["tini", "--", "herdless"]
CMD ["worker"]
