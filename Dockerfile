# Debian's SQLite has the WAL-reset fault, which can damage a database that several processes write.
FROM mambaorg/micromamba:2 AS sqlite
RUN micromamba create --yes --prefix /tmp/sqlite --channel conda-forge libsqlite=3.53.4

FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/seamwatch \
    && /opt/seamwatch/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim-bookworm
COPY --from=sqlite /tmp/sqlite/lib /opt/sqlite
ENV PATH="/opt/seamwatch/bin:$PATH" \
    LD_PRELOAD=/opt/sqlite/libsqlite3.so.0 \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/seamwatch \
    SEAMWATCH_DATA_DIR=/data \
    HEALTH_PORT=8000
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin seamwatch \
    && install -d -o seamwatch -g seamwatch -m 700 /data /var/cache/seamwatch
COPY --from=build /opt/seamwatch /opt/seamwatch
USER 10001
WORKDIR /data
# Compile now rather than in every new container. Another kind of processor compiles again, into the same folder.
RUN python -c "import app.forecasting.forecaster, app.learning.build, app.learning.similarity as s; s.warm_up()" \
    && python -c "import sqlite3; assert sqlite3.sqlite_version_info >= (3, 51, 3), sqlite3.sqlite_version"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=120s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1:' + os.environ['HEALTH_PORT']); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["seamwatch"]
CMD ["serve", "--host", "0.0.0.0"]
