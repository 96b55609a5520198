"""`fetch` against a server on loopback."""

import io
import os
import platform
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from drlnd.tasks import builds
from drlnd.tasks.builds import fetch

TWENTY = "/P2/Reacher/Reacher_Windows_x86_64.zip"
ONE = "/P2/Reacher/one_agent/Reacher_Windows_x86_64.zip"


def archive(files, executable=()):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as contents:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o755 if name in executable else 0o644) << 16
            contents.writestr(member, text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def windows_build(text="twenty", **more):
    files = {"Reacher.exe": text, "UnityCrashHandler64.exe": "", "Reacher_Data/level0": "scene"}
    return archive({f"Reacher_Windows_x86_64/{name}": files[name] for name in files} | more)


def pretend(monkeypatch, system, processor):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: processor)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            return self.send_error(404)
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: self.server.cut_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.cut_at = {TWENTY: windows_build()}, [], None
        monkeypatch.setattr(builds, "ADDRESS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        pretend(monkeypatch, "Windows", "AMD64")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_two_reachers_are_kept_apart_and_fetched_once(server, tmp_path, capsys):
    server.files[ONE] = windows_build("one")
    twenty, one = fetch("reacher20", tmp_path), fetch("reacher1", tmp_path)
    assert twenty == tmp_path / "Reacher_Windows_x86_64" / "Reacher.exe"
    assert (twenty.read_text(), one.read_text()) == ("twenty", "one")
    assert (one.parent / "Reacher_Data" / "level0").read_text() == "scene"
    assert names(tmp_path) == ["Reacher_One_Windows_x86_64", "Reacher_Windows_x86_64"]
    assert "100%" in capsys.readouterr().err
    assert (fetch("reacher20", tmp_path), fetch("reacher1", tmp_path)) == (twenty, one)
    assert server.requests == [TWENTY, ONE]


@pytest.mark.parametrize(
    ("task", "system", "display", "url", "program"),
    [
        ("banana", "Linux", ":0", "P1/Banana/Banana_Linux", "Banana.x86_64"),
        ("tennis", "Linux", "", "P3/Tennis/Tennis_Linux_NoVis", "Tennis.x86_64"),
        ("reacher1", "Darwin", "", "P2/Reacher/one_agent/Reacher.app", "Contents/MacOS/Reacher"),
    ],
)
def test_each_system_gets_its_build_ready_to_run(
    server, tmp_path, monkeypatch, task, system, display, url, program
):
    pretend(monkeypatch, system, "x86_64")
    monkeypatch.setenv("DISPLAY", display)
    top = Path(url).name
    files = {f"{top}/{program}": "program", f"{top}/helper": "", f"__MACOSX/{top}/._junk": ""}
    server.files[f"/{url}.zip"] = archive(files, executable=[f"{top}/helper"])
    fetched = fetch(task, tmp_path / "new folder")
    (build,) = (tmp_path / "new folder").iterdir()
    assert fetched == build / program
    assert os.access(fetched, os.X_OK)
    assert os.access(build / "helper", os.X_OK)
    assert fetch(task, tmp_path / "new folder") == fetched


def test_the_readme_in_the_folder_survives(tmp_path):
    folder = tmp_path / "Reacher_Windows_x86_64"
    folder.mkdir()
    (folder / "README.md").write_text("mine")
    assert fetch("reacher20", tmp_path).read_text() == "twenty"
    assert (folder / "README.md").read_text() == "mine"


def test_files_in_the_way_are_not_replaced(tmp_path):
    folder = tmp_path / "Reacher_Windows_x86_64"
    (folder / "Reacher_Data").mkdir(parents=True)
    with pytest.raises(OSError, match="Reacher_Data is in the way"):
        fetch("reacher20", tmp_path)
    assert names(folder) == ["Reacher_Data"]


def test_an_interrupt_while_moving_in_takes_everything_back(tmp_path, monkeypatch):
    def rename(path, target):
        if path.name == "Reacher.exe":
            assert (target.parent / "Reacher_Data").exists()
            raise KeyboardInterrupt
        return path.replace(target)

    (tmp_path / "Reacher_Windows_x86_64").mkdir()
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KeyboardInterrupt):
        fetch("reacher20", tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["Reacher_Windows_x86_64"]


def test_a_cut_off_download_leaves_nothing_and_can_be_tried_again(server, tmp_path):
    server.cut_at = 100
    with pytest.raises(OSError, match=r"The download of .* failed"):
        fetch("reacher20", tmp_path)
    assert names(tmp_path) == []
    server.cut_at = None
    assert fetch("reacher20", tmp_path).read_text() == "twenty"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<html>Please log in</html>", "not a zip file"),
        (archive({"notes/readme.txt": "hello"}), "no program for this system"),
        (archive({}), "no program for this system"),
        (windows_build().replace(zipfile.crc32(b"scene").to_bytes(4, "little"), b"oops"), "CRC"),
        (windows_build(**{"../../outside": ""}), "leads out of the folder"),
        (windows_build(**{"a\\..\\..\\outside": ""}), "leads out of the folder"),
        (windows_build(**{"C:outside": ""}), "leads out of the folder"),
        (windows_build(zeros="0" * 20_000), "more than .* 10,000 bytes"),
    ],
    ids=["page", "other", "empty", "corrupt", "climbs", "backslashes", "drive", "swells"],
)
def test_a_wrong_file_is_refused_and_leaves_nothing(server, tmp_path, monkeypatch, body, cause):
    monkeypatch.setattr(builds, "MAX_BYTES", 10_000)
    server.files[TWENTY] = body
    with pytest.raises(ValueError, match=cause):
        fetch("reacher20", tmp_path)
    assert names(tmp_path) == []


def test_an_absolute_path_in_the_archive_is_refused(server, tmp_path):
    server.files[TWENTY] = windows_build(**{str(tmp_path / "outside"): ""})
    with pytest.raises(ValueError, match="leads out of the folder"):
        fetch("reacher20", tmp_path)
    assert names(tmp_path) == []


def test_a_missing_or_oversized_file_is_named(tmp_path, monkeypatch):
    with pytest.raises(OSError, match=r"Tennis_Windows_x86_64\.zip failed: 404"):
        fetch("tennis", tmp_path)
    monkeypatch.setattr(builds, "MAX_BYTES", 100)
    with pytest.raises(OSError, match="larger than 100 bytes"):
        fetch("reacher20", tmp_path)
    assert names(tmp_path) == []


def test_an_unknown_task_or_system_is_refused_before_any_download(server, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="'walker'; choose from reacher20, reacher1"):
        fetch("walker", tmp_path)
    pretend(monkeypatch, "Linux", "aarch64")
    with pytest.raises(ValueError, match="no build for Linux on aarch64"):
        fetch("banana", tmp_path)
    assert server.requests == []
