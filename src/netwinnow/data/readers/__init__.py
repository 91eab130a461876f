"""One module for each file format. Each gives a frame of typed columns."""
