"""The playground without a server: the same Python, run by Pyodide in a worker of the page."""
