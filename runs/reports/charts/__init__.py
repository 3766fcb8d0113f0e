"""Plotly figures, as plain dictionaries: building them with `graph_objects` is far slower."""
