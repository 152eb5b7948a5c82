"""Tables as text cells, from delimited files and workbooks."""
