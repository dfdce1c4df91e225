import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "specs" / "sardine" / "download.py"


def download(source, folder):
    return subprocess.run([sys.executable, SCRIPT, source], cwd=folder, capture_output=True, text=True)


def test_the_authors_file_becomes_the_reference_table(shared, tmp_path):
    result = download(shared / "sardine" / "industrial_artisanal_tonnes.RData", tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "landings.csv").read_text() == (shared / "sardine" / "landings.csv").read_text()


def test_another_file_is_refused_and_an_earlier_table_kept(tmp_path):
    (tmp_path / "other.RData").write_text("something else")
    (tmp_path / "landings.csv").write_text("earlier")
    result = download("other.RData", tmp_path)
    assert result.returncode == 1
    assert "SHA-256" in result.stderr and "Traceback" not in result.stderr
    assert (tmp_path / "landings.csv").read_text() == "earlier"
