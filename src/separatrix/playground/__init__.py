"""The playground: a page that draws, and Python that trains and proves, on a loopback server or in the browser.

Python keeps nothing between questions. The page sends the points, the settings and the weights each time,
so tabs cannot disturb one another.
"""
