from netwinnow.data.gathering import gather
from netwinnow.data.settling import Settler
from netwinnow.data.table import Table


def read_frame(source):
    """Every column of a table, typed. It needs no label, and leaves nothing out."""
    table = gather(source)
    return Table.from_columns(map(Settler(table, ()).settle, table.columns.values())).to_frame()
