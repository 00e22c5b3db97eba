"""One module for each part of the page. `measure(bench)` gives plain data, and `report(data)` turns it into text."""
