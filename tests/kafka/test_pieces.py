"""Parts and snapshots are cut up for a runner's shuffle."""

from groundswell.transforms import hourly, parts
from support import rows, run_batch, stream


def test_cutting_parts_and_snapshots_into_pieces_changes_nothing(monkeypatch):
    posts = sorted(stream(), key=lambda post: post["created_at"])
    whole = run_batch([posts])
    for module in (hourly, parts):
        monkeypatch.setattr(module, "PIECE_BYTES", 4096)
    first = run_batch([posts[:600]])
    carried = [part for part in first if part.name in ("snapshot", "open posts")]
    assert max(part.table.nbytes for part in carried if part.name == "snapshot") > 3 * 4096
    resumed = [part for part in first if not part.provisional] + run_batch([posts[600:]], None, carried)
    for name in ("posts", "candidates"):
        assert rows(resumed, name) == rows(whole, name) != []
