"""`headstart verify`: the results file, the site's sources, its build, and outside articles."""

EXTENSION = "headstart.report.extension"
