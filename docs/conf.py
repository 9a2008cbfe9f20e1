"""Settings for Sphinx, which builds the manual as a site."""

import re
import subprocess
import sys

from separatrix import __version__

project, release = "separatrix", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_site"]
html_theme, html_show_copyright = "furo", False
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 3
default_role = "code"
napoleon_use_ivar = True
autodoc_typehints, autodoc_member_order = "none", "bysource"


def add_the_commands(app, page, source):
    """Typer writes each command's help as Markdown."""
    if page == "reference/commands":
        command = [sys.executable, "-X", "utf8", "-m", "typer", "separatrix.cli", "utils", "docs", "--name", project]
        written = subprocess.check_output(command, encoding="utf-8")
        source[0] += "\n" + written[re.search("^## ", written, re.M).start() :]


def setup(app):
    app.connect("source-read", add_the_commands)
