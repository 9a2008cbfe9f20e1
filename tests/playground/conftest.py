"""One real `separatrix play` for all these tests, asked over HTTP or through a browser."""

import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

COMMAND = [sys.executable, "-m", "separatrix"]
PATIENCE = 60  # seconds
SETTINGS = {
    "model": "perceptron",
    "inputs": ["x1", "x2"],
    "standardize": False,
    "hidden": [3, 2],
    "activation": "tanh",
    "learning_rate": 1,
    "batch_size": 7,
    "l2": 0,
    "seed": 3,
}


@contextmanager
def _playing(*arguments, stdin=subprocess.DEVNULL):
    command = [*COMMAND, "play", *map(str, arguments), "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


class Playground:
    """Asks what the page would ask."""

    def __init__(self, client):
        self.client = client

    def ask(self, question, **request):
        response = self.client.post(f"api/{question}", json=request)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, question, **request):
        response = self.client.post(f"api/{question}", json=request)
        assert response.status_code == 400, response.text
        return response.json()["error"]

    def upload(self, content, name="data.csv", **choice):
        return self.client.post("api/table", params={"name": name, **choice}, content=content).json()

    def frame(self, setup, progress=None, epochs=None, view=(-2, 2, -2, 2)):
        view = dict(zip(("left", "right", "bottom", "top"), view, strict=True))
        return self.ask("frame", setup=setup, progress=progress, epochs=epochs, view=view)

    def train(self, setup, schedule, progress=None):
        """The last frame, after one for each number of epochs in `schedule`."""
        for epochs in schedule:
            frame = self.frame(setup, progress, epochs)
            progress = frame["progress"]
        return frame

    @staticmethod
    def drawn(rows, **settings):
        """A setup of the rows (x1, x2, label)."""
        return {
            "points": [[*row, 0, number] for number, row in enumerate(rows, 1)],
            "columns": {"names": ["x1", "x2"], "target": "y", "labels": ["0", "1"]},
            "settings": SETTINGS | settings,
        }

    def generated(self, name, rows=60, noise=0.2, share=0.25, **settings):
        made = self.ask("generated", recipe={"name": name, "rows": rows, "noise": noise}, seed=0)
        parted = self.ask("split", points=made["points"], share=share, seed=0)
        return made | parted | {"settings": SETTINGS | settings}


@pytest.fixture(scope="session")
def playing():
    """A context manager that runs `separatrix play ARGUMENTS` and gives its address."""
    return _playing


@pytest.fixture(scope="session")
def address():
    with _playing() as found:
        yield found


@pytest.fixture(scope="session")
def playground(address):
    with httpx.Client(base_url=address, timeout=PATIENCE, trust_env=False) as client:
        yield Playground(client)


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and gives its exit status, output and complaints."""
    from separatrix.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        return ending.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def open_page(browser, address):
    """Opens a tab on the playground. No tab may raise an error, or ask any other host for anything."""
    contexts, faults = [], []

    def open_one(url=address, **options):
        options.setdefault("viewport", {"width": 1440, "height": 900})
        contexts.append(browser.new_context(**options))
        # A clipboard of its own, as each browser guards the real one in another way.
        contexts[-1].add_init_script("(navigator.clipboard ?? {}).writeText = async (text) => (window.copied = text)")
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        # Firefox would also report the failures that the page has dealt with.
        page.add_init_script("addEventListener('error', (it) => console.log('Uncaught:', it.message))")
        page.on("console", lambda said: said.text.startswith("Uncaught:") and faults.append(said.text))
        page.on(
            "request",
            lambda sent: url.split("/")[2] in sent.url or sent.url.startswith("data:") or faults.append(sent.url),
        )
        page.goto(url)
        page.wait_for_selector("#verdict[data-verdict]:not([data-verdict=unknown])")
        page.wait_for_selector("#rule input")
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert not faults
