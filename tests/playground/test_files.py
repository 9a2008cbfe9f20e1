"""Tables, as uploads and on the command line."""

import socket

import httpx
import numpy as np
import pytest

PETS = b"name,age,gap,mass,kind\nA,1,,4.5,cat\nB,2,1,,cat\nC,3,,30,dog\nD,4,2,25,dog\nE,5,3,0.1,mouse\n"


def test_any_target_class_and_two_columns_can_be_picked(playground):
    unsettled = playground.upload(PETS)
    assert "has 3 values" in unsettled["error"]
    assert unsettled["choices"]["classes"] == ["cat", "dog", "mouse"]

    answer = playground.upload(PETS, target="kind", positive="dog", x1="mass", x2="age")
    # Row 2 lacks a mass. The gaps in the column that is not drawn cost nothing.
    assert answer["points"] == [[4.5, 1, 0, 0, 1], [30, 3, 1, 0, 3], [25, 4, 1, 0, 4], [0.1, 5, 0, 0, 5]]
    assert list(answer["columns"].values())[:3] == [["mass", "age"], "kind", ["not dog", "dog"]]


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b,y\n", b"a,b,y\n1,2,1\n3,4,1\n", b"a,b,y\n1,2,0\n3,4,1\n5,oops,1\n", bytes(range(256))],
)
def test_a_bad_file_gets_the_command_lines_message(playground, command, tmp_path, content):
    path = tmp_path / "bad.csv"
    path.write_bytes(content)
    message = f"Error: {playground.upload(content, str(path))['error']}\n"
    assert command("check", path) == command("play", path) == (2, "", message)


def test_a_long_file_is_sampled_keeps_a_rare_class_and_says_so(playground):
    answer = playground.upload("a,b,y\n" + "".join(f"{row},{-row},{int(row == 777)}\n" for row in range(1, 50_001)))
    a, b, y, _, number = np.array(answer["points"]).T
    assert len(set(number)) == 2000
    assert (a == number).all() and (b == -number).all() and number[y == 1].tolist() == [777]
    assert "sample of 2,000 of the 50,000 rows" in answer["notes"][-1]


def test_what_cannot_be_drawn_is_explained(playground):
    assert "two columns of numbers" in playground.upload(b"a,y\n1,0\n2,1\n")["error"]
    assert "up to ±1e+100" in playground.upload(b"a,b,y\n1e200,1,0\n2e200,2,1\n")["error"]


def test_columns_without_a_header_get_names_that_are_not_numbers(playground):
    assert playground.upload(b"1,2,0\n3,4,1\n")["columns"]["names"] == ["column 1", "column 2"]


def test_an_uploads_name_is_never_opened(playground, tmp_path):
    (tmp_path / "secret.csv").write_bytes(PETS)
    for name in (str(tmp_path / "secret.csv"), "iris", "-"):
        assert list(playground.upload(b"", name)) == ["error"]
    assert playground.upload(b"", source=str(tmp_path / "secret.csv")) == {"error": "There is no such table."}


def test_the_command_line_hands_its_data_and_options_to_the_page(playing, tmp_path):
    (tmp_path / "pets.csv").write_bytes(PETS)
    with (
        (tmp_path / "pets.csv").open() as pets,
        playing("-", "--positive", "cat", "--drop", "gap", stdin=pets) as url,
    ):
        answer = httpx.post(f"{url}api/table?source=given", timeout=120, trust_env=False).json()
    assert list(answer["columns"].values())[:3] == [["age", "mass"], "kind", ["not cat", "cat"]]


def test_a_port_in_use_is_one_message(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, complaint = command("play", "--port", port, "--no-browser")
    assert (status, complaint) == (
        2,
        f"Error: Cannot listen on port {port}: it is in use. Name another with --port.\n",
    )


def test_a_missing_label_is_not_offered_as_a_class(playground):
    assert playground.upload(b"a,b,y\n1,2,m\n3,4,f\n5,1,NA\n2,2,m\n")["choices"]["classes"] == ["f", "m"]
