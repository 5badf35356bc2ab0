FROM python:3.12-slim

# Add connect for Matrix, Discord and Discourse, train for the workbench's learning pages, and
# images (with Tesseract) to read images.
ARG EXTRAS=serve
ARG APT_PACKAGES=""

RUN if [ -n "$APT_PACKAGES" ]; then \
        apt-get update \
        && apt-get install -y --no-install-recommends $APT_PACKAGES \
        && rm -rf /var/lib/apt/lists/*; \
    fi
RUN --mount=target=/source pip install --no-cache-dir "/source[$EXTRAS]"

RUN useradd --uid 1000 --create-home comity && install -d -o comity -m 700 /data
USER 1000
WORKDIR /home/comity
ENV COMITY_HOST=0.0.0.0 COMITY_DATA=/data NUMBA_CACHE_DIR=/home/comity/kernels

# Compiles the kernels, so that a container on the same kind of processor starts in seconds.
RUN comity check "what an idiot"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=120s CMD ["python", "-c", "import os, http.client; \
server = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('COMITY_PORT', 8000))); \
server.request('GET', '/healthz'); assert server.getresponse().status == 200"]
ENTRYPOINT ["comity"]
CMD ["serve"]
