from udf_registry.functions import lockfile
from udf_registry.inference.spec import Checkpoint


def test_the_hub_is_asked_once_and_its_answer_is_kept(tmp_path, monkeypatch):
    commits = iter(["1" * 40, "2" * 40])
    monkeypatch.setattr(lockfile, "from_hub", lambda name, revision: Checkpoint(name, next(commits)))
    versions = [lockfile.locked(tmp_path, "a/b", revision).version for revision in (None, None, "v2", None, "v2")]
    assert versions == [digit * 40 for digit in "11212"]
    assert "a/b@v2" in (tmp_path / "runner.lock").read_text()
