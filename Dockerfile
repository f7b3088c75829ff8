FROM python:3.12-slim-bookworm

# libseccomp2 is for the Landlock sandbox, which confines commands within the container too.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git libseccomp2 tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home agent \
    && install -d -o agent -g agent /workspace /state

COPY requirements.txt /app/
RUN pip install --no-cache-dir -r /app/requirements.txt pytest

# .dockerignore lists what comes in. A .env never does.
COPY . /app
RUN chmod -R a+rX /app && python -m compileall -q /app/config /app/core /app/tools /app/ui

ENV AGENT_CODE_HOME=/state LANG=C.UTF-8
USER agent
WORKDIR /workspace
ENTRYPOINT ["sh", "/app/docker/entrypoint.sh"]
