# Build in a folder with model.py, requirements.txt and the wheel from `make wheel`.
ARG BASE=pytorch/pytorch:2.8.0-cuda12.8-cudnn9-runtime
FROM ${BASE}

# torch.compile needs a compiler. tini reaps the processes that a crashed worker leaves.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --non-unique --uid 1000 app

COPY requirements.txt worldtick-*.whl /tmp/install/
RUN pip install --no-cache-dir /tmp/install/*.whl -r /tmp/install/requirements.txt

COPY --chown=1000 . /app
WORKDIR /app
USER 1000
# Mount a volume at /home/app/.cache to keep weights and compiled kernels.
RUN mkdir /home/app/.cache
ENV HOME=/home/app \
    TORCHINDUCTOR_CACHE_DIR=/home/app/.cache/torchinductor \
    TRITON_CACHE_DIR=/home/app/.cache/triton \
    WORLDTICK_LISTEN=0.0.0.0:8080

EXPOSE 8080/tcp 8080/udp
ENTRYPOINT ["tini", "--"]
CMD ["worldtick", "serve", "--", "python", "model.py"]
