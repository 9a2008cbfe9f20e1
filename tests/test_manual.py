"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import nbformat
import pytest
import typer
from nbclient import NotebookClient

import separatrix as sx
from separatrix.cli import app, main

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh|text)\n(.*?)^```", re.S | re.M)
DECIMAL = re.compile(r"(\d+\.\d+)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))


def is_shown_in(shown, printed):
    """Word for word, however the lines are wrapped. Decimals may differ a little between machines."""
    printed = " ".join(printed.split())
    for part in re.split(r"^…$", shown, flags=re.M):
        pieces = DECIMAL.split(" ".join(part.split()))
        pattern = re.compile(DECIMAL.pattern.join(map(re.escape, pieces[::2])))
        expected = pytest.approx(list(map(float, pieces[1::2])), rel=0.02, abs=0.011)
        found = next((each for each in pattern.finditer(printed) if list(map(float, each.groups())) == expected), None)
        if not found:
            return False
        printed = printed[found.end() :]
    return True


def test_the_comparison_of_outputs_can_fail():
    printed = "AUC 0.738 in\n5 folds. Done"
    assert is_shown_in("AUC 0.739 in 5\n…\nDone", printed)
    assert not any(is_shown_in(shown, printed) for shown in ("AUC 0.8", "in 6 folds", "Done\n…\nAUC"))


def run_block(language, code, names):
    """Of an `sh` block, the `separatrix` commands, but for the server."""
    if language == "python":
        exec(code, names)
        return
    for command in re.findall(r"^separatrix (?!play)(.*)", code, re.M):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(command, comments=True))
        assert ended.value.code == 0, command


@each_page
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "text":
            assert is_shown_in(block, printed), f"The page shows\n{block}\nbut the output is\n{printed}"
        else:
            run_block(language, block, names)
            printed = "".join(capsys.readouterr())


@each_page
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_notebook_can_show_the_signature_of_every_function():
    functions = [each for name in sx.__all__ if inspect.isfunction(each := getattr(sx, name))]
    assert functions and all(
        inspect.signature(each).return_annotation is not inspect.Signature.empty for each in functions
    )


def test_the_generated_reference_has_every_function_and_option():
    listed = re.findall(r":: separatrix\.(\w+)", (PROJECT / "docs/reference/python.md").read_text(encoding="utf-8"))
    assert [name for name in sx.__all__ if name not in listed or not getattr(sx, name).__doc__] == []
    commands = typer.main.get_command(app).commands.values()
    assert [parameter.name for command in commands for parameter in command.params if not parameter.help] == []


def test_the_notebook_runs_and_shows_a_report(tmp_path):
    shutil.copytree(PROJECT / "examples", tmp_path, dirs_exist_ok=True)
    notebook = nbformat.read(tmp_path / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert any("A line is not enough" in data.get("text/html", "") for data in shown)
