"""Pictures. Each is first computed as a `Scene`, a plain record of marks, and only then drawn.

Most modules here compute scenes, and need no Matplotlib. `painter` draws
one on Matplotlib axes, and `separatrix.views.report.svg` draws the same record into a page.
"""
