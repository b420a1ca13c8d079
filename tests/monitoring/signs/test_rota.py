import pytest
import sqlalchemy as sa

from app.doors.worker.signs import Rota
from tests.monitoring.faces.bench import BenchFace


@pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)
def test_due_faces_go_first_the_others_take_turns_and_one_that_fails_holds_up_none(bench):
    faces, seen, period = [BenchFace(bench) for _ in range(6)], [], [0]
    broken, unfinished, *calm = (one.id for one in faces)

    def visit(face_id):
        seen.append(face_id)
        if face_id == broken:
            raise ValueError
        return face_id != unfinished

    rota = Rota(bench.runtime.database, sa.true(), lambda: period[0], visit)

    def look():
        seen.clear()
        with pytest.raises(ValueError):
            rota.look()
        return set(seen) - {broken}

    assert look() == {unfinished, *calm}
    first, second = look(), look()
    assert (first & second, first | second) == ({unfinished}, {unfinished, *calm})
    faces[-1].edit(name="renamed")
    look()
    assert faces[-1].id in seen[:3]
    period[0] += 1
    assert look() == {unfinished, *calm}
