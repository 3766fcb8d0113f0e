"""The results of a benchdash server as pandas DataFrames and Plotly figures."""

from benchdash_client.client import Client
from benchdash_client.comparison import Comparison
from benchdash_client.errors import BenchdashError, BenchdashWarning
from benchdash_client.uploading import Receipt

__all__ = ["BenchdashError", "BenchdashWarning", "Client", "Comparison", "Receipt"]
__version__ = "0.2.0"
