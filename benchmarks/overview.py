"""What one refresh of the overview costs, with 1,000 faces in a mine: its bytes, and the service's CPU.

python -m benchmarks.overview [--database postgres].
"""

import argparse
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

import psutil

from benchmarks.readings import CALM, SURVEY
from tests.conftest import empty_database
from tests.service import Service, ok

MOST_BYTES, MOST_MS, REFRESHES = 200_000, 50, 40


def send(service, faces, **values):
    for face in faces:
        now = datetime.now(UTC).isoformat()
        readings = [
            {"sensor": name, "factor": name, "value": one, "time": now, "status": "ok"}
            for name, one in values.items()
        ]
        ok(service.api.post(f"/faces/{face}/readings", json={"readings": readings}))


def cpu_seconds(service):
    """The API's, and that of the processes of a PostgreSQL server on this machine that serve its database."""
    database = service.database_url and service.database_url.rpartition("/")[2]
    backends = [
        one
        for one in psutil.process_iter(["name", "cmdline"])
        if database and one.info["name"] == "postgres" and database in " ".join(one.info["cmdline"])
    ]
    return sum(sum(one.cpu_times()[:2]) for one in [psutil.Process(service.process.pid), *backends])


def measure(service, case):
    def refresh():
        return len(service.api.get("/overview").raise_for_status().content)

    size, before = refresh(), cpu_seconds(service)
    for _ in range(REFRESHES):
        refresh()
    spent = 1000 * (cpu_seconds(service) - before) / REFRESHES
    print(f"{case}: {size / 1000:.0f} KB, {spent:.0f} ms of CPU", flush=True)
    return size < MOST_BYTES and spent < MOST_MS


def run(service, count):
    faces = [f"face-{number}" for number in range(count)]
    for number, face in enumerate(faces):
        setup = {"name": f"{number} 综采工作面", "factors": SURVEY | CALM, "stale_after_s": 86_400}
        ok(service.api.put(f"/faces/{face}", json=setup))
    send(service, faces, **CALM)
    met = [measure(service, "All calm")]
    send(service, faces, gas_pressure=0.9)
    met.append(measure(service, "An alert on each"))
    ids = [one["id"] for one in ok(service.api.get("/alerts", params={"limit": 1000}))["items"]]
    ok(service.api.post("/alerts/acknowledge", json={"alerts": ids, "action": "已停止作业，撤出人员。"}))
    send(service, faces, gas_content=12, diffusion_velocity=20)
    live = ok(service.api.get("/alerts", params={"state": "live", "limit": 1}))["total"]
    met.append(measure(service, f"{live:,} alerts, {len(ids):,} of them acknowledged"))
    ok(service.api.put("/mines/second"))
    met.append(measure(service, "The same, seen by a group of two mines"))
    service.api.params = {"mine": "default"}
    met.append(measure(service, "The same, with that mine chosen"))
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--faces", type=int, default=1000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, empty_database(options.database) as url:
        service = Service(folder, url)
        try:
            raise SystemExit(0 if run(service.start(), options.faces) else "A target was missed.")
        finally:
            service.kill()
