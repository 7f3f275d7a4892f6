# The image for kuberay.yaml. From the repository's root:
#
#   docker build -f cluster/Dockerfile -t REGISTRY/crmt:cpu .
#   docker build -f cluster/Dockerfile -t REGISTRY/crmt:gpu --build-arg FLAVOUR=gpu .
ARG FLAVOUR=cpu
FROM rayproject/ray:2.61.0-py311-${FLAVOUR}

# Jobs' paths are resolved in the folder where the head starts.
WORKDIR /home/ray/crmt
COPY --chown=ray pyproject.toml constraints.txt README.md ./
COPY --chown=ray crmt crmt
COPY --chown=ray jobs jobs
COPY --chown=ray tune_spaces tune_spaces
RUN pip install --no-cache-dir --constraint constraints.txt ".[neural]"
